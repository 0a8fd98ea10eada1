/* Appends statements to the loop IR, and keeps track of which values its open blocks have. */
#include "codegen/ir.h"

static void close_block(qi_ir *ir)
{
    for (int step = 0; step < ir->plan->step_count; step++)
        if (ir->known[step] == ir->depth)
            ir->known[step] = 0;
    ir->depth--;
}

qi_statement *qi_ir_bare(qi_ir *ir, qi_statement_kind kind)
{
    if (kind == QI_ELSE || kind == QI_END)
        close_block(ir);
    ir->depth += kind < QI_END;
    qi_statement *grown = qi_grow(ir->statements, &ir->room, ir->count + 1, sizeof *grown);
    ir->failed |= !grown;
    ir->statements = grown ? grown : ir->statements;
    qi_statement *statement = grown ? &grown[ir->count++] : &ir->spare;
    *statement = (qi_statement){kind, .lanes = ir->lanes, .lane_axis = ir->lane_axis};
    return statement;
}

qi_statement *qi_ir_add(qi_ir *ir, qi_statement_kind kind, const char *format, ...)
{
    qi_statement *statement = qi_ir_bare(ir, kind);
    va_list values;
    va_start(values, format);
    qi_vprint(statement->text, sizeof statement->text, format, values);
    va_end(values);
    return statement;
}

qi_statement *qi_ir_copy(qi_ir *ir, qi_statement_kind kind, qi_operand to, qi_operand from)
{
    qi_statement *statement = qi_ir_bare(ir, kind);
    statement->to[0] = to;
    statement->from[0] = from;
    return statement;
}

void qi_ir_combine(qi_ir *ir, const qi_reducer *reducer, const qi_operand *to,
                   const qi_operand *from)
{
    qi_statement *statement = qi_ir_bare(ir, QI_COMBINE);
    statement->reducer = reducer;
    for (int i = 0; i <= reducer->gives_place; i++) {
        statement->to[i] = to[i];
        statement->from[i] = from[i];
    }
}

void qi_ir_indices(qi_ir *ir, uint32_t axes, const char *flat, const char *count,
                   const char *scaled)
{
    char rest[112], length[16];
    qi_print(rest, sizeof rest, "%s", flat);
    ir->bound |= axes;
    for (int axis = axes ? qi_last_axis(axes) : -1; axis >= 0 && axes >> axis & 1; axis--) {
        bool is_last = axis == qi_last_axis(axes);
        qi_print(length, sizeof length, "n%d", axis);
        const char *places = is_last ? count : length, *suffix = is_last ? scaled : "";
        if (axis == qi_first_axis(axes)) {
            qi_ir_index(ir, "i%d = %s%s", axis, rest, suffix);
        } else {
            qi_ir_index(ir, "above%d = (uindex_t)%s / (uindex_t)%s", axis, rest, places);
            qi_ir_index(ir, "i%d = (%s - above%d * %s)%s", axis, rest, axis, places, suffix);
            qi_print(rest, sizeof rest, "above%d", axis);
        }
    }
}

qi_operand qi_step_operand(const qi_plan *plan, int step, int lanes, int lane_axis)
{
    const qi_step *source = &plan->steps[step];
    if (source->kind == QI_STEP_CONSTANT)
        return qi_operand_literal(plan->scalars[source->slot]);
    if (source->kind == QI_STEP_ARGUMENT)
        return qi_operand_named((qn_dtype)source->dtype, 1, "scalar%d", source->slot);
    int width = lanes > 1 && source->axes >> lane_axis & 1 ? lanes : 1;
    return qi_operand_named((qn_dtype)source->dtype, width, "v%d", step);
}
