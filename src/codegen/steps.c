/* Places steps, with the inner loops of their folds and the arrays that hold them. */
#include "codegen/steps.h"

#include <string.h>

/* A longer loop keeps its operands in memory, and its turns need not be constants. */
enum { MOST_UNROLLED = 64 };

static const qi_reducer *reducer_of(const qi_ir *ir, int fold)
{
    return &qi_reducers[ir->plan->steps[fold].slot];
}

int qi_running_values(const qi_ir *ir, int fold, const char *name, const char *suffix, int width,
                      qi_operand *values)
{
    const qi_step *step = &ir->plan->steps[fold];
    for (int i = 0; i < step->input_count; i++)
        values[i] = qi_operand_named((qn_dtype)ir->plan->steps[step->inputs[i]].dtype, width,
                                     "%s%d%s%s", name, fold, i ? "_place" : "", suffix);
    return step->input_count;
}

void qi_start_fold(qi_ir *ir, qi_statement_kind kind, int fold, const qi_operand *running)
{
    const qi_reducer *reducer = reducer_of(ir, fold);
    uint32_t features = (uint32_t)ir->plan->shaping.features;
    qi_ir_copy(ir, kind, running[0],
               qi_operand_literal(qi_reducer_identity(reducer, running[0].dtype, features)));
    if (reducer->gives_place)
        qi_ir_copy(ir, kind, running[1],
                   qi_operand_literal(qi_integer_limit(running[1].dtype, true)));
}

/* Where arithmetic bounds the kernel, a sum of real products is worth its multiply-adds. */
static const qi_step *summed_product(const qi_ir *ir, int fold)
{
    const qi_step *term = &ir->plan->steps[ir->plan->steps[fold].inputs[0]];
    bool is_product = term->op == &qi_ops[QI_MULTIPLY] || term->op == &qi_ops[QI_SQUARE];
    bool suits = ir->plan->shaping.is_nested && reducer_of(ir, fold)->combine == QI_ADD &&
                 qi_is_float((qn_dtype)term->dtype);
    return suits && is_product ? term : NULL;
}

void qi_accumulate(qi_ir *ir, int fold, const qi_operand *running)
{
    const qi_step *product = summed_product(ir, fold);
    const qi_step *step = product ? product : &ir->plan->steps[fold];
    qi_operand values[2];
    for (int i = 0; i < step->input_count; i++)
        qi_need(ir, step->inputs[i]);
    for (int i = 0; i < 2; i++)
        values[i] = qi_ir_value(ir, step->inputs[qi_min(i, step->input_count - 1)]);
    if (!product) {
        qi_ir_combine(ir, reducer_of(ir, fold), running, values);
        return;
    }
    qi_statement *statement = qi_ir_bare(ir, QI_ADD_PRODUCT);
    statement->to[0] = running[0];
    memcpy(statement->from, values, sizeof values);
}

void qi_end_fold(qi_ir *ir, int fold, const qi_operand *running)
{
    qi_operand result = qi_ir_value(ir, fold), total = running[reducer_of(ir, fold)->gives_place];
    /* A fold of something that is the same in all lanes is too. */
    qi_ir_copy(ir, QI_VARIABLE, result, result.width > 1 ? total : qi_operand_lane(&total, 0));
    ir->known[fold] = (uint8_t)ir->depth;
}

int qi_open_serial_loops(qi_ir *ir, int index)
{
    const qi_space *space = &ir->plan->shaping.spaces[index];
    int axis = qi_first_axis(space->axes);
    bool turns = space->turns && !space->is_shared,
         unrolled = turns && space->turns <= MOST_UNROLLED;
    int opened = 0;
    ir->bound |= space->axes;
    ir->turning = turns ? ir->turning | space->axes : ir->turning & ~space->axes;
    if (unrolled) {
        qi_ir_for(ir, -1, "index_t i%d = 0; i%d < %d; i%d++", axis, axis, space->turns, axis);
        if (!space->is_exact)
            qi_ir_if(ir, "i%d < n%d", axis, axis);
        opened = 1 + !space->is_exact;
    }
    for (; !unrolled && axis <= qi_last_axis(space->axes); axis++, opened++) {
        /* A GPU needs many loads in flight. */
        int together = !ir->plan->shaping.chunks && axis == qi_last_axis(space->axes) ? 8 : 0;
        qi_ir_for(ir, together, "index_t i%d = 0; i%d < n%d; i%d++", axis, axis, axis, axis);
    }
    if (turns)
        qi_ir_index(ir, "turn%d = i%d", index, qi_first_axis(space->axes));
    return opened;
}

/* An inner loop may reuse the axes of a loop around it, whose values it must then not see. */
static void add_inner_fold(qi_ir *ir, int fold)
{
    const qi_step *step = &ir->plan->steps[fold];
    uint32_t axes = ir->plan->shaping.spaces[step->space].axes;
    for (int i = 0; i < step->input_count; i++)
        qi_hoist(ir, step->inputs[i], ir->bound & ~axes);
    qi_operand running[2] = {0};
    qi_running_values(ir, fold, "total", "", qi_ir_value(ir, fold).width, running);
    qi_start_fold(ir, QI_VARIABLE, fold, running);

    uint8_t known[QI_MAX_STEPS];
    memcpy(known, ir->known, sizeof known);
    uint32_t bound = ir->bound, turning = ir->turning;
    int lanes = ir->lanes;
    for (int i = 0; i < ir->plan->step_count; i++)
        ir->known[i] = ir->plan->steps[i].axes & axes ? 0 : ir->known[i];
    ir->lanes = axes >> ir->lane_axis & 1 ? 1 : lanes;
    int opened = qi_open_serial_loops(ir, step->space);
    qi_accumulate(ir, fold, running);
    while (opened-- > 0)
        qi_ir_end(ir);
    memcpy(ir->known, known, sizeof known);
    ir->bound = bound;
    ir->turning = turning;
    ir->lanes = lanes;
    qi_end_fold(ir, fold, running);
}

/* The element of a held step's array for the present turn. It has no type if there is none. */
static qi_operand held_element(const qi_ir *ir, int step)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    qi_operand value = qi_ir_value(ir, step);
    for (int space = 1; ir->holding[step] && space < shaping->space_count; space++)
        if (ir->plan->steps[step].axes & shaping->spaces[space].axes & ir->turning)
            return qi_operand_named(value.dtype, value.width, "held%d[turn%d]", step, space);
    return (qi_operand){.width = 1};
}

static void add_to_row_of_sums(qi_ir *ir, const qi_step *store)
{
    qi_operand sum = qi_operand_named((qn_dtype)store->dtype, ir->lanes, "sums[turn1]");
    qi_operand value = qi_ir_value(ir, store->inputs[0]);
    qi_ir_combine(ir, &qi_reducers[QI_REDUCE_SUM], &sum, &value);
}

void qi_need(qi_ir *ir, int index)
{
    const qi_step *step = &ir->plan->steps[index];
    if (ir->known[index] || step->kind == QI_STEP_ARGUMENT || step->kind == QI_STEP_CONSTANT)
        return;
    qi_operand held = held_element(ir, index);
    if (held.dtype && ir->holding[index] == QI_HELD) {
        qi_ir_copy(ir, QI_VARIABLE, qi_ir_value(ir, index), held);
    } else if (step->kind == QI_STEP_FOLD) {
        add_inner_fold(ir, index);
    } else {
        int inputs[QI_MAX_STEP_INPUTS];
        for (int i = 0, count = qi_step_inputs(ir->plan, step, inputs); i < count; i++)
            qi_need(ir, inputs[i]);
        if (index + 1 == ir->plan->shaping.totalled && ir->turning)
            add_to_row_of_sums(ir, step);
        else
            qi_ir_bare(ir, QI_STEP)->number = index;
    }
    if (held.dtype && ir->holding[index] == QI_TO_BE_HELD)
        qi_ir_copy(ir, QI_ASSIGN, held, qi_ir_value(ir, index))->number = index + 1;
    ir->known[index] = (uint8_t)ir->depth;
}

static void hoist(qi_ir *ir, int index, uint32_t bound, bool *seen)
{
    const qi_step *step = &ir->plan->steps[index];
    if (seen[index] || (ir->holding[index] == QI_HELD && step->axes & ~bound))
        return;
    seen[index] = true;
    if (step->kind != QI_STEP_STORE && !(step->axes & ~bound)) {
        qi_need(ir, index);
        return;
    }
    if (step->kind == QI_STEP_FOLD)
        bound &= ~ir->plan->shaping.spaces[step->space].axes;
    int inputs[QI_MAX_STEP_INPUTS];
    for (int i = 0, count = qi_step_inputs(ir->plan, step, inputs); i < count; i++)
        hoist(ir, inputs[i], bound, seen);
}

void qi_hoist(qi_ir *ir, int step, uint32_t bound)
{
    bool seen[QI_MAX_STEPS] = {false};
    hoist(ir, step, bound, seen);
}

void qi_store_results(qi_ir *ir)
{
    const qi_plan *plan = ir->plan;
    for (int storing = 0; storing < 2; storing++)
        for (int i = 0; i < plan->step_count; i++)
            if (plan->steps[i].kind == QI_STEP_STORE && qi_step_is_outer(plan, &plan->steps[i]))
                qi_need(ir, storing ? i : plan->steps[i].inputs[0]);
}

void qi_plan_to_hold(qi_ir *ir, int step, int index)
{
    const qi_plan *plan = ir->plan;
    const qi_space *space = &plan->shaping.spaces[index];
    uint32_t along = plan->shaping.form == QI_FORM_ROWS ? space->axes : qi_outer_axes(plan);
    qi_operand value = qi_step_operand(plan, step, plan->shaping.width, qi_last_axis(along));
    qi_statement *array = qi_ir_bare(ir, QI_ARRAY);
    array->to[0] = qi_operand_named(value.dtype, value.width, "held%d", step);
    array->number = space->turns;
    ir->holding[step] = QI_TO_BE_HELD;
}

void qi_end_holding(qi_ir *ir, size_t start)
{
    for (size_t i = start; i < ir->count; i++)
        if (ir->statements[i].kind == QI_ASSIGN && ir->statements[i].number)
            ir->holding[ir->statements[i].number - 1] = QI_HELD;
}
