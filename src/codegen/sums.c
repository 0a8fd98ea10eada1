/* Builds the row of sums of a kernel that adds up its rows. Space 1 runs along the row, and each
 * work-item has a sum for each of its turns. */
#include "codegen/pass.h"

static const qi_step *store_of(const qi_ir *ir)
{
    return &ir->plan->steps[ir->plan->shaping.totalled - 1];
}

static qi_operand sum_at(const qi_ir *ir, const char *name)
{
    return qi_operand_named((qn_dtype)store_of(ir)->dtype, ir->plan->shaping.width, "%s", name);
}

static void open_turns(qi_ir *ir)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    if (shaping->chunks)
        qi_ir_for(ir, 0, "index_t turn = 0; turn < n1 / %d; turn++", shaping->width);
    else
        qi_ir_for(ir, -1, "int turn = 0; turn < %d; turn++", shaping->spaces[1].turns);
}

void qi_start_sums(qi_ir *ir)
{
    if (!ir->plan->shaping.totalled)
        return;
    qi_statement *array = qi_ir_bare(ir, QI_ARRAY);
    array->to[0] = sum_at(ir, "sums");
    array->number = ir->plan->shaping.spaces[1].turns;
    open_turns(ir);
    qi_scalar zero = {.dtype = (qn_dtype)store_of(ir)->dtype};
    qi_ir_copy(ir, QI_ASSIGN, sum_at(ir, "sums[turn]"), qi_operand_literal(zero));
    qi_ir_end(ir);
}

/* Leaves a block open in which the first team has the sums of all. */
static void add_teams(qi_ir *ir)
{
    qi_ir_add(ir, QI_LOCAL_ARRAY, "0")->to[0] = sum_at(ir, "shared");
    qi_ir_bare(ir, QI_BARRIER);
    qi_ir_copy(ir, QI_ASSIGN, sum_at(ir, "shared[item]"), sum_at(ir, "sums[turn]"));
    qi_ir_bare(ir, QI_BARRIER);
    qi_ir_index(ir, "i1 = (item + turn * team) * %d", ir->plan->shaping.width);
    qi_ir_if(ir, "item < team && i1 < n1");
    qi_ir_for(ir, 0, "int other = item + team; other < %d; other += team", ir->plan->shaping.group);
    qi_operand sum = sum_at(ir, "sums[turn]"), other = sum_at(ir, "shared[other]");
    qi_ir_combine(ir, &qi_reducers[QI_REDUCE_SUM], &sum, &other);
    qi_ir_end(ir);
}

void qi_store_sums(qi_ir *ir)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    if (!shaping->totalled)
        return;
    open_turns(ir);
    if (shaping->chunks)
        qi_ir_index(ir, "i1 = turn * %d", shaping->width);
    else
        add_teams(ir);
    qi_ir_index(ir, "i0 = QI_GROUP");
    ir->lanes = shaping->width;
    ir->lane_axis = 1;
    int value = store_of(ir)->inputs[0];
    qi_ir_copy(ir, QI_VARIABLE, qi_ir_value(ir, value), sum_at(ir, "sums[turn]"));
    ir->known[value] = (uint8_t)ir->depth;
    qi_need(ir, shaping->totalled - 1);
    if (!shaping->chunks)
        qi_ir_end(ir);
    qi_ir_end(ir);
}
