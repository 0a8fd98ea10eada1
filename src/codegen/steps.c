/* Writes a plan's parameters and steps. */
#include "codegen/steps.h"

static void add_type(qi_text *out, const qi_plan *plan, const qi_parameter *parameter)
{
    qn_dtype dtypes[2 * QI_MAX_FOLDS];
    switch (parameter->kind) {
    case QI_PARAMETER_BUFFER: {
        const qi_slot_class *class = &plan->buffer_classes[parameter->number];
        /* As reals, complex numbers need only the alignment that a host gives them. */
        qi_text_add(out, "global %s%s *restrict ", class->written ? "" : "const ",
                    qi_types[qi_types[class->dtype].component].stored);
        break;
    }
    case QI_PARAMETER_SCALAR:
        qi_text_add(out, "const %s ", qi_vector_type((qn_dtype)parameter->value, 1).text);
        break;
    case QI_PARAMETER_PARTIALS:
        qi_plan_channels(plan, dtypes);
        qi_text_add(out, "global %s *",
                    qi_vector_type(dtypes[parameter->number], qi_channel_width(plan)).text);
        break;
    case QI_PARAMETER_TICKETS:
    case QI_PARAMETER_FAULTS:
        qi_text_put(out, "global int *");
        break;
    default:
        qi_text_put(out, "const index_t ");
    }
}

void qi_add_parameters(qi_text *out, const qi_plan *plan, bool typed, const char *separator)
{
    qi_parameters parameters;
    qi_plan_parameters(plan, 8, &parameters);
    for (int i = 0; i < parameters.count; i++) {
        const qi_parameter *parameter = &parameters.list[i];
        qi_text_put(out, i ? separator : "");
        if (typed)
            add_type(out, plan, parameter);
        qi_text_put(out, parameter->name);
        if (parameter->number >= 0)
            qi_text_add(out, "%d", parameter->number);
        if (parameter->axis >= 0)
            qi_text_add(out, "_%d", parameter->axis);
    }
}

void qi_emit_signature(qi_emitter *emitter, const char *name)
{
    qi_text *code = &emitter->writer.code;
    qi_text_add(code,
                "#define GROUP %d\n\n__attribute__((reqd_work_group_size(GROUP, 1, 1)))\nkernel "
                "void %s(\n    ",
                emitter->plan->shaping.group, name);
    qi_add_parameters(code, emitter->plan, true, ",\n    ");
    qi_text_put(code, ")\n");
    qi_emit(emitter, "{");
}

void qi_emit_position(qi_emitter *emitter, int map)
{
    const qi_map_class *class = &emitter->plan->map_classes[map];
    qi_text sum = {0};
    for (int axis = 0; axis < emitter->plan->shaping.rank; axis++) {
        if (class->unit >> axis & 1)
            qi_text_add(&sum, " + i%d", axis);
        else if (!(class->zero >> axis & 1))
            qi_text_add(&sum, " + i%d * stride%d_%d", axis, map, axis);
    }
    qi_emit(emitter, "const index_t p%d = offset%d%s;", map, map, qi_text_string(&sum));
    emitter->writer.code.failed |= sum.failed;
    qi_text_free(&sum);
}

qi_operand qi_step_value(const qi_emitter *emitter, int step)
{
    const qi_step *source = &emitter->plan->steps[step];
    if (source->kind == QI_STEP_RESULT)
        return emitter->results[source->slot];
    if (source->kind == QI_STEP_CONSTANT)
        return qi_operand_literal(emitter->plan->scalars[source->slot]);
    if (source->kind == QI_STEP_ARGUMENT)
        return qi_operand_named((qn_dtype)source->dtype, 1, "scalar%d", source->slot);
    return qi_operand_named((qn_dtype)source->dtype, emitter->widths[step], "v%d", step);
}

/* Whether the elements can be moved as one aligned vector. */
static bool is_aligned(const qi_plan *plan, const qi_step *step, int width)
{
    return !plan->buffer_classes[step->slot].unaligned &&
           (width == 1 || plan->map_classes[step->map].aligned);
}

/* The expression for `width` neighbours. Several halves come as their bits, because PoCL's
 * vload_halfN and vstore_halfN fault on an address that is not aligned to the whole vector. */
static qi_operand loaded(const qi_plan *plan, const qi_step *step, const char *position, int width)
{
    qn_dtype dtype = (qn_dtype)step->dtype;
    const char *twice = qi_is_complex(dtype) ? "2 * (size_t)" : "";
    int reals = *twice ? 2 * width : width;
    if (dtype == QN_F16 && width == 1)
        return qi_operand_named(dtype, 1, "vload_half(0, in%d + %s)", step->slot, position);
    if (dtype == QN_F16 && is_aligned(plan, step, width))
        return qi_operand_named(QN_U16, width, "*(global const ushort%d *)(in%d + %s)", width,
                                step->slot, position);
    if (dtype == QN_F16)
        return qi_operand_named(QN_U16, width, "vload%d(0, (global const ushort *)(in%d + %s))",
                                width, step->slot, position);
    if (reals == 1)
        return qi_operand_named(dtype, 1, "in%d[%s]", step->slot, position);
    if (is_aligned(plan, step, width))
        return qi_operand_named(dtype, width, "*(global const %s *)(in%d + %s%s)",
                                qi_vector_type(dtype, width).text, step->slot, twice, position);
    return qi_operand_named(dtype, width, "vload%d(0, in%d + %s%s)", reals, step->slot, twice,
                            position);
}

qi_operand qi_emit_neighbours(qi_emitter *emitter, int index, int width)
{
    const qi_step *step = &emitter->plan->steps[index];
    qn_dtype dtype = (qn_dtype)step->dtype;
    qi_operand elements =
        loaded(emitter->plan, step, qi_operand_named(QN_I32, 1, "p%d", step->map).name, width);
    if (elements.dtype == dtype)
        return elements;
    qi_emit(emitter, "const ushort%d bits%d = %s;", width, index, elements.name);
    return qi_operand_named(dtype, width, "vload_half%d(0, (private const half *)&bits%d)", width,
                            index);
}

static void emit_stored_vector(qi_emitter *emitter, const qi_step *step, const char *position,
                               const qi_operand *value)
{
    bool is_pair = qi_is_complex(value->dtype);
    qi_type_text type = qi_vector_type(value->dtype, value->width);
    qi_operand address = qi_operand_named(value->dtype, 1, "(out%d + %s%s)", step->slot,
                                          is_pair ? "2 * (size_t)" : "", position);
    if (is_aligned(emitter->plan, step, value->width)) {
        qi_emit(emitter, "*(global %s *)%s = %s;", type.text, address.name, value->name);
    } else if (emitter->plan->shaping.loose) {
        qi_emit(emitter, "{");
        qi_emit(emitter, "typedef %s __attribute__((aligned(1))) loose;", type.text);
        qi_emit(emitter, "*(global loose *)%s = %s;", address.name, value->name);
        qi_emit(emitter, "}");
    } else {
        qi_emit(emitter, "vstore%d(%s, 0, %s%s);", value->width << is_pair, value->name,
                step->dtype == QN_F16 ? "(global ushort *)" : "", address.name);
    }
}

static void emit_stored(qi_emitter *emitter, const qi_step *step, const char *position,
                        const qi_operand *value)
{
    int width = value->width;
    if (value->dtype == QN_F16 && width > 1) {
        qi_operand bits = qi_operand_named(QN_U16, width, "bits");
        qi_emit(emitter, "{");
        qi_emit(emitter, "ushort%d bits;", width);
        qi_emit(emitter, "vstore_half%d(%s, 0, (private half *)&bits);", width, value->name);
        emit_stored_vector(emitter, step, position, &bits);
        qi_emit(emitter, "}");
    } else if (value->dtype == QN_F16) {
        qi_emit(emitter, "vstore_half(%s, 0, out%d + %s);", value->name, step->slot, position);
    } else if (width > 1 || qi_is_complex(value->dtype)) {
        emit_stored_vector(emitter, step, position, value);
    } else {
        qi_emit(emitter, "out%d[%s] = %s;", step->slot, position, value->name);
    }
}

static bool is_contiguous(const qi_plan *plan, const qi_step *step, int width)
{
    return step->kind != QI_STEP_FETCH &&
           (width == 1 || plan->map_classes[step->map].unit >> qi_vector_axis(plan) & 1);
}

static qi_operand lane_position(const qi_emitter *emitter, const qi_step *step, int lane)
{
    const qi_plan *plan = emitter->plan;
    if (step->kind == QI_STEP_FETCH) {
        qi_operand positions = qi_step_value(emitter, step->inputs[0]);
        return qi_operand_lane(&positions, lane);
    }
    if (lane == 0)
        return qi_operand_named(qi_index_type(plan), 1, "p%d", step->map);
    if (is_contiguous(plan, step, 2))
        return qi_operand_named(qi_index_type(plan), 1, "(p%d + %d)", step->map, lane);
    return qi_operand_named(qi_index_type(plan), 1, "(p%d + %d * stride%d_%d)", step->map, lane,
                            step->map, qi_vector_axis(plan));
}

static void emit_store(qi_emitter *emitter, const qi_step *step, int width)
{
    const qi_plan *plan = emitter->plan;
    qi_operand value = qi_step_value(emitter, step->inputs[0]);
    bool whole = is_contiguous(plan, step, width);
    bool may_repeat =
        plan->shaping.form == QI_FORM_COLUMNS && width > 1 && !plan->map_classes[step->map].aligned;
    if (whole) {
        qi_operand vector = qi_operand_spread(&value, width);
        if (may_repeat)
            qi_emit(emitter, "if (!repeated) {");
        emit_stored(emitter, step, lane_position(emitter, step, 0).name, &vector);
        if (!may_repeat)
            return;
        qi_emit(emitter, "} else {");
    }
    for (int lane = whole; lane < width; lane++) {
        qi_operand element = qi_operand_lane(&value, lane);
        if (may_repeat)
            qi_emit(emitter, "if (repeated <= %d)", lane);
        emitter->writer.code.indent += may_repeat;
        emit_stored(emitter, step, lane_position(emitter, step, lane).name, &element);
        emitter->writer.code.indent -= may_repeat;
    }
    if (whole)
        qi_emit(emitter, "}");
}

/* A load, a fetch or a position. */
static void emit_source(qi_emitter *emitter, int index, const qi_operand *result)
{
    const qi_plan *plan = emitter->plan;
    const qi_step *step = &plan->steps[index];
    qi_type_text type = qi_vector_type(result->dtype, result->width);
    qi_text value = {0};
    if (plan->shaping.form == QI_FORM_TILED && qi_step_is_tiled(plan, step)) {
        qi_text_add(&value, "(%s)(tile%d[x][y]", type.text, index);
        for (int lane = 1; lane < result->width; lane++)
            qi_text_add(&value, ", tile%d[x + %d][y]", index, lane);
        qi_text_put(&value, ")");
    } else if (step->kind == QI_STEP_LOAD && is_contiguous(plan, step, result->width)) {
        qi_text_put(&value, qi_emit_neighbours(emitter, index, result->width).name);
    } else if (step->kind == QI_STEP_POSITION && result->width > 1 &&
               is_contiguous(plan, step, 2)) {
        qi_text_add(&value, "p%d + (%s)(0", step->map, type.text);
        for (int lane = 1; lane < result->width; lane++)
            qi_text_add(&value, ", %d", lane);
        qi_text_put(&value, ")");
    } else {
        qi_text_add(&value, "(%s)(", type.text);
        for (int lane = 0; lane < result->width; lane++) {
            qi_operand position = lane_position(emitter, step, lane);
            qi_text_add(&value, "%s%s", lane ? ", " : "",
                        step->kind == QI_STEP_POSITION ? position.name
                                                       : loaded(plan, step, position.name, 1).name);
        }
        qi_text_put(&value, ")");
    }
    qi_emit(emitter, "const %s %s = %s;", type.text, result->name, qi_text_string(&value));
    emitter->writer.code.failed |= value.failed;
    qi_text_free(&value);
}

static void emit_step(qi_emitter *emitter, int index, int width)
{
    const qi_plan *plan = emitter->plan;
    const qi_step *step = &plan->steps[index];
    qi_operand operands[QI_MAX_OPERANDS];
    bool varies =
        qi_step_has_map(step) && !(plan->map_classes[step->map].zero >> qi_vector_axis(plan) & 1);
    for (int i = 0; i < step->input_count; i++) {
        operands[i] = qi_step_value(emitter, step->inputs[i]);
        varies |= operands[i].width > 1;
    }
    emitter->widths[index] = varies ? width : 1;
    qi_operand result = qi_step_value(emitter, index);
    if (step->kind == QI_STEP_OP)
        qi_write_operation(&emitter->writer, step->op, operands, &result, QI_DECLARE);
    else if (step->kind == QI_STEP_CAST)
        qi_write_cast(&emitter->writer, operands, &result, (uint32_t)plan->shaping.features);
    else if (step->kind == QI_STEP_STORE)
        emit_store(emitter, step, width);
    else if (qi_step_has_map(step) || step->kind == QI_STEP_FETCH)
        emit_source(emitter, index, &result);
}

void qi_emit_stage(qi_emitter *emitter, qi_stage stage, int width)
{
    bool declared[QI_MAX_MAPS] = {false};
    for (int i = 0; i < emitter->plan->step_count; i++) {
        const qi_step *step = &emitter->plan->steps[i];
        if (step->stage != (int16_t)stage)
            continue;
        if (qi_step_has_map(step) && !declared[step->map]) {
            declared[step->map] = true;
            qi_emit_position(emitter, step->map);
        }
        emit_step(emitter, i, width);
    }
}
