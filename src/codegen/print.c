/* Prints the statements of the loop IR as OpenCL C. access.c has those that touch buffers. */
#include "codegen/print.h"

#define line(writer, ...) qi_text_line(&(writer)->code, __VA_ARGS__)

static void add_type(qi_text *out, const qi_plan *plan, const qi_parameter *parameter)
{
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
        qi_text_put(out, "global uint4 *");
        break;
    case QI_PARAMETER_SCRATCH:
        qi_text_put(out, "local uint4 *");
        break;
    case QI_PARAMETER_TICKETS:
    case QI_PARAMETER_FAULTS:
        qi_text_put(out, "global int *");
        break;
    default:
        qi_text_add(out, "const %s ", qi_types[qi_index_type(plan)].value);
    }
}

void qi_print_parameters(qi_text *out, const qi_plan *plan, bool typed, const char *prefix,
                         const char *separator)
{
    qi_parameters parameters;
    qi_plan_parameters(plan, 8, &parameters);
    for (int i = 0; i < parameters.count; i++) {
        const qi_parameter *parameter = &parameters.list[i];
        qi_text_put(out, i ? separator : "");
        if (typed)
            add_type(out, plan, parameter);
        qi_text_add(out, "%s%s", prefix, parameter->name);
        if (parameter->number >= 0)
            qi_text_add(out, "%d", parameter->number);
        if (parameter->axis >= 0)
            qi_text_add(out, "_%d", parameter->axis);
    }
}

static qi_type_text type_of(const qi_operand *operand)
{
    return qi_vector_type(operand->dtype, operand->width);
}

static void print_heading(qi_writer *writer, const qi_plan *plan, const qi_statement *s)
{
    qi_text *code = &writer->code;
    if (s->kind == QI_ENTRY)
        qi_text_add(code, "QI_KERNEL(%d) %s(QI_TASK\n    ", plan->shaping.group, s->text);
    else
        qi_text_add(code, "static inline %s %s(", s->to->dtype ? type_of(s->to).text : "void",
                    s->text);
    qi_print_parameters(code, plan, true, "", s->kind == QI_ENTRY ? ",\n    " : ", ");
    if (s->kind == QI_FUNCTION)
        qi_text_put(code,
                    s->number ? ", const index_t i0, const index_t i1" : ", const index_t at");
    if (s->from->dtype)
        qi_text_add(code, ", const %s %s", type_of(s->from).text, s->from->name);
    qi_text_put(code, ")\n");
    line(writer, "{");
}

static void print_lane_calls(qi_writer *writer, const qi_plan *plan, const qi_statement *s)
{
    qi_text arguments = {0};
    qi_print_parameters(&arguments, plan, false, "", ", ");
    const char *list = qi_text_string(&arguments);
    if (s->to->dtype)
        line(writer, "return (%s)(", type_of(s->to).text);
    for (int lane = 0; s->to->dtype && lane < s->to->width; lane++)
        line(writer, "    %s(%s, at + %d)%s", s->text, list, lane,
             lane + 1 < s->to->width ? "," : ");");
    for (int lane = 0; s->from->dtype && lane < s->from->width; lane++)
        line(writer, "%s(%s, at + %d, %s);", s->text, list, lane,
             qi_operand_lane(s->from, lane).name);
    if (s->from->dtype)
        line(writer, "return;");
    writer->code.failed |= arguments.failed;
    qi_text_free(&arguments);
}

static void print_step(qi_writer *writer, const qi_plan *plan, const qi_statement *s)
{
    const qi_step *step = &plan->steps[s->number];
    qi_operand operands[QI_MAX_OPERANDS] = {{.width = 1}};
    qi_operand result = qi_step_operand(plan, s->number, s->lanes, s->lane_axis);
    for (int i = 0; i < step->input_count; i++)
        operands[i] = qi_step_operand(plan, step->inputs[i], s->lanes, s->lane_axis);
    if (step->kind == QI_STEP_OP)
        qi_write_operation(writer, step->op, operands, &result, QI_DECLARE);
    else if (step->kind == QI_STEP_CAST)
        qi_write_cast(writer, operands, &result, (uint32_t)plan->shaping.features);
    else if (step->kind == QI_STEP_GIVEN)
        line(writer, "const %s %s = value;", type_of(&result).text, result.name);
    else
        qi_print_access(writer, plan, s);
}

/* `to` takes the value and place of `from` if that is better, or as good and earlier. */
static void print_best(qi_writer *writer, const qi_op *beats, const qi_operand *to,
                       const qi_operand *from)
{
    int width = to->width;
    qi_operand better = qi_operand_named(QN_BOOL, width, "better");
    qi_operand worse = qi_operand_named(QN_BOOL, width, "worse");
    qi_operand earlier = qi_operand_named(QN_BOOL, width, "earlier");
    qi_operand take = qi_operand_named(QN_BOOL, width, "take");
    line(writer, "{");
    qi_write_operation(writer, beats, (qi_operand[]){from[0], to[0]}, &better, QI_DECLARE);
    qi_write_operation(writer, beats, (qi_operand[]){to[0], from[0]}, &worse, QI_DECLARE);
    qi_write_operation(writer, &qi_ops[QI_LESS], (qi_operand[]){from[1], to[1]}, &earlier,
                       QI_DECLARE);
    line(writer, "const %s take = better | (earlier & ~worse);", type_of(&take).text);
    for (int i = 0; i < 2; i++)
        qi_write_operation(writer, &qi_ops[QI_WHERE], (qi_operand[]){take, from[i], to[i]}, &to[i],
                           QI_UPDATE);
    line(writer, "}");
}

/* A running extreme on a CPU is bound by the time from one total to the next. In this form that is
 * one instruction, since only the new element is tested for NaN: a total that is NaN loses no
 * comparison, and stays. Were the element itself chosen, LLVM would merge the two choices. */
static bool print_running_extreme(qi_writer *writer, const qi_statement *s)
{
    const qi_op_id combine = s->reducer->combine;
    const char *total = s->to->name, *value = s->from->name;
    if (!writer->quick || (combine != QI_MAXIMUM && combine != QI_MINIMUM) ||
        (s->to->dtype != QN_F32 && s->to->dtype != QN_F64) || s->to->width != s->from->width)
        return false;
    line(writer, "%s = %s %c %s ? %s : %s;", total, value, combine == QI_MAXIMUM ? '>' : '<', total,
         value, total);
    line(writer, "%s = %s != %s ? (%s)NAN : %s;", total, value, value, type_of(s->to).text, total);
    return true;
}

static void print_combine(qi_writer *writer, const qi_statement *s)
{
    const qi_op *op = &qi_ops[s->reducer->combine];
    if (s->reducer->gives_place)
        print_best(writer, op, s->to, s->from);
    else if (!print_running_extreme(writer, s))
        qi_write_operation(writer, op, (qi_operand[]){s->to[0], s->from[0]}, s->to, QI_UPDATE);
}

static void print_add_product(qi_writer *writer, const qi_statement *s)
{
    line(writer, "{");
    line(writer, "#pragma OPENCL FP_CONTRACT ON");
    line(writer, "%s = %s * %s + %s;", s->to->name, s->from[0].name, s->from[1].name, s->to->name);
    line(writer, "}");
}

static void print_shuffle(qi_writer *writer, const qi_statement *s)
{
    int words = (qi_types[qi_computed_as(s->to->dtype)].size + 3) / 4;
    line(writer, "%s %s;", type_of(s->to).text, s->to->name);
    line(writer, "{");
    line(writer, "union { uint words[%d]; %s value; } passed = {{0}};", words, type_of(s->to).text);
    line(writer, "passed.value = %s;", s->from->name);
    for (int word = 0; word < words; word++)
        line(writer,
             "asm volatile(\"shfl.sync.bfly.b32 %%0, %%0, %%1, 31, -1;\" : "
             "\"+r\"(passed.words[%d]) : \"r\"(%s));",
             word, s->text);
    line(writer, "%s = passed.value;", s->to->name);
    line(writer, "}");
}

/* NVIDIA's mem_fence does not reach other groups, so this takes the fence from PTX. */
static void print_ticket(qi_writer *writer, const qi_statement *s)
{
    static const char FENCE[] = "asm volatile(\"fence.acq_rel.gpu;\" ::: \"memory\");";
    line(writer, "%s", FENCE);
    line(writer, "%s = atomic_inc(tickets + block) == splits - 1;", s->to->name);
    line(writer, "if (%s) {", s->to->name);
    line(writer, "tickets[block] = 0;");
    line(writer, "%s", FENCE);
    line(writer, "}");
}

/* The most partly unrolled loops that nest in the block that *at opens, which counts too. It leaves
 * *at on the block's end. */
static int unrolled_nesting(const qi_statement **at)
{
    int own = (*at)->kind == QI_FOR && (*at)->number > 1, inside = 0;
    while ((++*at)->kind != QI_END)
        if ((*at)->kind < QI_ELSE)
            inside = (int)qi_max(inside, unrolled_nesting(at));
    return own + inside;
}

/* Each unrolled loop multiplies the code inside it, and four of them kept a compiler busy for
 * minutes. So only the innermost two are unrolled. */
static void print_loop(qi_writer *writer, const qi_statement *s)
{
    const qi_statement *end = s;
    if (s->number == QI_UNROLLED_IF_LOOPING) {
        line(writer, "#ifdef QI_LOOPING");
        line(writer, "#pragma unroll 8");
        line(writer, "#endif");
    }
    if (s->number == -1)
        line(writer, "#pragma unroll");
    else if (s->number > 0)
        line(writer, "#pragma unroll %d", unrolled_nesting(&end) > 2 ? 1 : s->number);
    line(writer, "for (%s) {", s->text);
}

static void print_copy(qi_writer *writer, const qi_statement *s)
{
    qi_operand value = qi_operand_spread(s->from, s->from->dtype ? s->to->width : 1);
    if (s->kind == QI_ASSIGN)
        line(writer, "%s = %s;", s->to->name, value.name);
    else if (s->from->dtype)
        line(writer, "%s %s = %s;", type_of(s->to).text, s->to->name, value.name);
    else
        line(writer, "%s %s;", type_of(s->to).text, s->to->name);
}

static void print_carved(qi_writer *writer, const qi_statement *s)
{
    const char *space = s->kind == QI_PARTIALS ? "global" : "local";
    qi_type_text type = type_of(s->to);
    line(writer, "%s %s *%s = (%s %s *)((%s char *)%s + %s);", space, type.text, s->to->name, space,
         type.text, space, s->kind == QI_PARTIALS ? "partials" : "scratch", s->text);
}

static void print_statement(qi_writer *writer, const qi_plan *plan, const qi_statement *s)
{
    switch (s->kind) {
    case QI_ENTRY:
    case QI_FUNCTION:
        print_heading(writer, plan, s);
        break;
    case QI_BLOCK:
        line(writer, "{");
        break;
    case QI_FOR:
        print_loop(writer, s);
        break;
    case QI_IF:
        line(writer, "if (%s) {", s->text);
        break;
    case QI_ELSE:
        line(writer, "} else {");
        break;
    case QI_END:
        line(writer, "}");
        break;
    case QI_INDICES:
        line(writer, "index_t %s;", s->text);
        break;
    case QI_SET:
        line(writer, "%s;", s->text);
        break;
    case QI_EACH_LANE:
        print_lane_calls(writer, plan, s);
        break;
    case QI_RETURN:
        line(writer, "return%s%s;", s->from->dtype ? " " : "", s->from->name);
        break;
    case QI_ARRAY:
        line(writer, "%s %s[%d];", type_of(s->to).text, s->to->name, s->number);
        break;
    case QI_LOCAL_ARRAY:
    case QI_PARTIALS:
        print_carved(writer, s);
        break;
    case QI_STEP:
        print_step(writer, plan, s);
        break;
    case QI_VARIABLE:
    case QI_ASSIGN:
        print_copy(writer, s);
        break;
    case QI_COMBINE:
        print_combine(writer, s);
        break;
    case QI_ADD_PRODUCT:
        print_add_product(writer, s);
        break;
    case QI_SHUFFLE:
        print_shuffle(writer, s);
        break;
    case QI_BARRIER:
        line(writer, "barrier(CLK_LOCAL_MEM_FENCE%s);", s->number ? " | CLK_GLOBAL_MEM_FENCE" : "");
        break;
    case QI_TICKET:
        print_ticket(writer, s);
        break;
    }
}

void qi_print_ir(const qi_ir *ir, qi_text *source)
{
    qi_writer writer = {.quick = ir->plan->shaping.quick};
    for (size_t i = 0; !ir->failed && i < ir->count; i++)
        print_statement(&writer, ir->plan, &ir->statements[i]);
    source->failed |= ir->failed;
    qi_text_absorb(source, &writer.functions);
    qi_text_absorb(source, &writer.code);
}
