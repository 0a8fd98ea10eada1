/* Prints loads, stores and positions. The position of step 3's first lane is p3. */
#include "codegen/print.h"

#define line(a, ...) qi_text_line(&(a)->writer->code, __VA_ARGS__)

typedef struct access {
    qi_writer *writer;
    const qi_plan *plan;
    const qi_statement *statement;
    const qi_step *step;
    const qi_map_class *class;
    int width;
    uint32_t varying; /* the derived axes whose index differs from lane to lane */
    char buffer[16];
} access;

static qi_operand value_of(const access *a, int step)
{
    return qi_step_operand(a->plan, step, a->statement->lanes, a->statement->lane_axis);
}

/* Appends " + index * stride" for an axis. */
static void add_term(qi_text *sum, const access *a, int axis, const char *index)
{
    if (a->class->unit >> axis & 1)
        qi_text_add(sum, " + %s", index);
    else if (!(a->class->zero >> axis & 1))
        qi_text_add(sum, " + %s * stride%d_%d", index, a->step->map, axis);
}

/* The position leaves out the axes that vary by lane. */
static void print_position(access *a)
{
    const qi_shaping *shaping = &a->plan->shaping;
    qi_text sum = {0};
    for (int axis = 0; axis < shaping->axis_count; axis++) {
        qi_operand index = axis < shaping->rank ? qi_operand_named(QN_I32, 1, "i%d", axis)
                                                : value_of(a, shaping->derived[axis]);
        if (index.width == 1)
            add_term(&sum, a, axis, index.name);
        else if (!(a->class->zero >> axis & 1))
            a->varying |= 1U << axis;
    }
    line(a, "const index_t p%d = offset%d%s;", a->statement->number, a->step->map,
         qi_text_string(&sum));
    a->writer->code.failed |= sum.failed;
    qi_text_free(&sum);
}

static qi_operand lane_position(const access *a, int lane)
{
    if (a->step->kind == QI_STEP_FETCH) {
        qi_operand positions = value_of(a, a->step->inputs[0]);
        return qi_operand_lane(&positions, lane);
    }
    qi_text sum = {0};
    if (lane > 0)
        add_term(&sum, a, a->statement->lane_axis, qi_operand_named(QN_I32, 1, "%d", lane).name);
    for (uint32_t axes = a->varying; axes; axes &= axes - 1) {
        qi_operand index = value_of(a, a->plan->shaping.derived[qi_first_axis(axes)]);
        add_term(&sum, a, qi_first_axis(axes), qi_operand_lane(&index, lane).name);
    }
    qi_operand position =
        qi_operand_named(qi_index_type(a->plan), 1, sum.length ? "(p%d%s)" : "p%d%s",
                         a->statement->number, qi_text_string(&sum));
    a->writer->code.failed |= sum.failed;
    qi_text_free(&sum);
    return position;
}

static bool is_contiguous(const access *a)
{
    return a->step->kind != QI_STEP_FETCH && !a->varying &&
           (a->width == 1 || a->class->unit >> a->statement->lane_axis & 1);
}

/* A roll along the lanes leaves them neighbours, except in the vector that holds its seam. This
 * gives the axis that it derives, if that is all that varies; otherwise -1. */
static int rolled_axis(const access *a)
{
    const qi_plan *plan = a->plan;
    int lane_axis = a->statement->lane_axis;
    if (!a->varying || a->varying & (a->varying - 1) || !(a->class->unit & a->varying) ||
        !(a->class->zero >> lane_axis & 1))
        return -1;
    int axis = qi_first_axis(a->varying);
    const qi_step *before = &plan->steps[plan->steps[plan->shaping.derived[axis]].inputs[0]];
    const qi_map_class *class = &plan->map_classes[before->map];
    for (int other = plan->shaping.rank; other < plan->shaping.axis_count; other++)
        if (!(class->zero >> other & 1))
            return -1;
    return class->unit >> lane_axis & 1 ? axis : -1;
}

/* Whether the elements can be moved as one aligned vector. */
static bool is_aligned(const access *a, int width)
{
    return !a->plan->buffer_classes[a->step->slot].unaligned &&
           (width == 1 || (a->class->aligned && !a->varying));
}

/* The expression for `width` neighbours. Several halves come as their bits, because PoCL's
 * vload_halfN and vstore_halfN fault on an address that is not aligned to the whole vector. */
static qi_operand loaded(const access *a, const char *position, int width)
{
    qn_dtype dtype = (qn_dtype)a->step->dtype;
    const char *twice = qi_is_complex(dtype) ? "2 * (size_t)" : "";
    int reals = *twice ? 2 * width : width;
    if (dtype == QN_F16 && width == 1)
        return qi_operand_named(dtype, 1, "vload_half(0, %s + %s)", a->buffer, position);
    if (dtype == QN_F16 && is_aligned(a, width))
        return qi_operand_named(QN_U16, width, "*(global const ushort%d *)(%s + %s)", width,
                                a->buffer, position);
    if (dtype == QN_F16)
        return qi_operand_named(QN_U16, width, "vload%d(0, (global const ushort *)(%s + %s))",
                                width, a->buffer, position);
    if (reals == 1)
        return qi_operand_named(dtype, 1, "%s[%s]", a->buffer, position);
    if (is_aligned(a, width))
        return qi_operand_named(dtype, width, "*(global const %s *)(%s + %s%s)",
                                qi_vector_type(dtype, width).text, a->buffer, twice, position);
    if (a->plan->shaping.loose)
        return qi_operand_named(dtype, width, QI_LOOSE("global") "(%s + %s%s))->v",
                                qi_vector_type(dtype, width).text, a->buffer, twice, position);
    return qi_operand_named(dtype, width, "vload%d(0, %s + %s%s)", reals, a->buffer, twice,
                            position);
}

static void add_neighbours(qi_text *value, const access *a)
{
    qi_operand elements = loaded(a, lane_position(a, 0).name, a->width);
    int number = a->statement->number;
    if (elements.dtype == (qn_dtype)a->step->dtype) {
        qi_text_put(value, elements.name);
        return;
    }
    line(a, "const ushort%d bits%d = %s;", a->width, number, elements.name);
    qi_text_add(value, "vload_half%d(0, (private const half *)&bits%d)", a->width, number);
}

static void add_lanes(qi_text *value, const access *a, const char *type)
{
    qi_text_add(value, "(%s)(", type);
    for (int lane = 0; lane < a->width; lane++) {
        qi_operand position = lane_position(a, lane);
        qi_text_add(value, "%s%s", lane ? ", " : "",
                    a->step->kind == QI_STEP_POSITION ? position.name
                                                      : loaded(a, position.name, 1).name);
    }
    qi_text_put(value, ")");
}

/* A load, a fetch or a position. */
static void print_source(const access *a, const qi_operand *result)
{
    qi_type_text type = qi_vector_type(result->dtype, a->width);
    qi_text value = {0};
    int rolled = a->step->kind == QI_STEP_LOAD && result->dtype != QN_F16 && a->plan->shaping.chunks
                     ? rolled_axis(a)
                     : -1;
    if (rolled >= 0) {
        qi_operand index = value_of(a, a->plan->shaping.derived[rolled]);
        qi_text_add(&value, "%s - %s == %d ? ", qi_operand_lane(&index, a->width - 1).name,
                    qi_operand_lane(&index, 0).name, a->width - 1);
        add_neighbours(&value, a);
        qi_text_put(&value, " : ");
        /* Outside its part of a join, a whole vector is clamped to one element. */
        if (a->plan->steps[a->plan->shaping.derived[rolled]].op == &qi_ops[QI_MASKED]) {
            qi_operand element = loaded(a, lane_position(a, 0).name, 1);
            qi_operand enclosed = qi_operand_named(element.dtype, 1, "(%s)", element.name);
            qi_text_add(&value, "%s == %s ? %s : ", qi_operand_lane(&index, a->width - 1).name,
                        qi_operand_lane(&index, 0).name,
                        qi_operand_spread(&enclosed, a->width).name);
        }
        add_lanes(&value, a, type.text);
    } else if (a->step->kind == QI_STEP_LOAD && is_contiguous(a)) {
        add_neighbours(&value, a);
    } else if (a->step->kind == QI_STEP_POSITION && a->width > 1 && is_contiguous(a)) {
        qi_text_add(&value, "p%d + (%s)(0", a->statement->number, type.text);
        for (int lane = 1; lane < a->width; lane++)
            qi_text_add(&value, ", %d", lane);
        qi_text_put(&value, ")");
    } else {
        add_lanes(&value, a, type.text);
    }
    line(a, "const %s %s = %s;", type.text, result->name, qi_text_string(&value));
    a->writer->code.failed |= value.failed;
    qi_text_free(&value);
}

static void print_stored_vector(const access *a, const char *position, const qi_operand *value)
{
    bool is_pair = qi_is_complex(value->dtype);
    qi_type_text type = qi_vector_type(value->dtype, value->width);
    qi_operand address = qi_operand_named(value->dtype, 1, "(%s + %s%s)", a->buffer,
                                          is_pair ? "2 * (size_t)" : "", position);
    if (is_aligned(a, value->width)) {
        line(a, "*(global %s *)%s = %s;", type.text, address.name, value->name);
    } else if (a->plan->shaping.loose) {
        line(a, "{");
        line(a, "typedef %s __attribute__((aligned(1))) loose;", type.text);
        line(a, "*(global loose *)%s = %s;", address.name, value->name);
        line(a, "}");
    } else {
        line(a, "vstore%d(%s, 0, %s%s);", value->width << is_pair, value->name,
             a->step->dtype == QN_F16 ? "(global ushort *)" : "", address.name);
    }
}

static void print_stored(const access *a, const char *position, const qi_operand *value)
{
    int width = value->width;
    if (value->dtype == QN_F16 && width > 1) {
        qi_operand bits = qi_operand_named(QN_U16, width, "bits");
        line(a, "{");
        line(a, "ushort%d bits;", width);
        line(a, "vstore_half%d(%s, 0, (private half *)&bits);", width, value->name);
        print_stored_vector(a, position, &bits);
        line(a, "}");
    } else if (value->dtype == QN_F16) {
        line(a, "vstore_half(%s, 0, %s + %s);", value->name, a->buffer, position);
    } else if (width > 1 || qi_is_complex(value->dtype)) {
        print_stored_vector(a, position, value);
    } else {
        line(a, "%s[%s] = %s;", a->buffer, position, value->name);
    }
}

static void print_store(const access *a)
{
    qi_operand value = value_of(a, a->step->inputs[0]);
    bool whole = is_contiguous(a);
    bool may_repeat =
        a->plan->shaping.form == QI_FORM_COLUMNS && a->width > 1 && !a->class->aligned;
    if (whole) {
        qi_operand vector = qi_operand_spread(&value, a->width);
        if (may_repeat)
            line(a, "if (!repeated) {");
        print_stored(a, lane_position(a, 0).name, &vector);
        if (!may_repeat)
            return;
        line(a, "} else {");
    }
    for (int lane = whole; lane < a->width; lane++) {
        qi_operand element = qi_operand_lane(&value, lane);
        if (may_repeat)
            line(a, "if (repeated <= %d)", lane);
        a->writer->code.indent += may_repeat;
        print_stored(a, lane_position(a, lane).name, &element);
        a->writer->code.indent -= may_repeat;
    }
    if (whole)
        line(a, "}");
}

void qi_print_access(qi_writer *writer, const qi_plan *plan, const qi_statement *statement)
{
    const qi_step *step = &plan->steps[statement->number];
    access a = {writer, plan, statement, step, &plan->map_classes[step->map]};
    qi_operand result = value_of(&a, statement->number);
    a.width = result.width;
    if (step->kind != QI_STEP_POSITION)
        qi_print(a.buffer, sizeof a.buffer, "%s%d",
                 plan->buffer_classes[step->slot].written ? "out" : "in", step->slot);
    if (qi_step_has_map(step))
        print_position(&a);
    if (step->kind == QI_STEP_STORE)
        print_store(&a);
    else
        print_source(&a, &result);
}
