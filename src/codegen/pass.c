/* Builds one pass over a shared space.
 *
 * Each work-item folds its share in short runs, so that long float sums stay accurate. */
#include "codegen/pass.h"

enum {
    CORE_STREAMS = 4, /* a CPU's core reads memory fastest at this many places side by side */
    MOST_HELD = 4     /* arrays of one kind in a kernel */
};

static bool comes_before(qi_loop a, qi_loop b)
{
    return a.pass < b.pass || (a.pass == b.pass && a.space < b.space);
}

static void add_members(const qi_plan *plan, qi_pass *pass, qi_step_kind kind)
{
    qi_loop loop;
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].kind == (int16_t)kind && qi_step_loop(plan, &plan->steps[i], &loop) &&
            loop.pass == pass->loop.pass && loop.space == pass->loop.space)
            pass->steps[pass->count++] = i;
}

bool qi_find_next_pass(const qi_plan *plan, qi_pass *pass)
{
    qi_loop next = {INT16_MAX, 0}, loop;
    for (int i = 0; i < plan->step_count; i++)
        if (qi_step_loop(plan, &plan->steps[i], &loop) && comes_before(pass->loop, loop) &&
            comes_before(loop, next))
            next = loop;
    pass->loop = next;
    pass->count = 0;
    add_members(plan, pass, QI_STEP_FOLD);
    pass->fold_count = pass->count;
    add_members(plan, pass, QI_STEP_STORE);
    return pass->count > 0;
}

static int values_of(const qi_ir *ir, int fold, qi_channels set, qi_operand *values)
{
    return qi_running_values(ir, fold, set.name, set.suffix, qi_channel_width(ir->plan), values);
}

void qi_start_totals(qi_ir *ir, const qi_pass *pass, qi_statement_kind kind)
{
    for (int i = 0; i < pass->fold_count; i++) {
        qi_operand totals[2];
        values_of(ir, pass->steps[i], QI_TOTALS, totals);
        qi_start_fold(ir, kind, pass->steps[i], totals);
    }
}

void qi_copy_channels(qi_ir *ir, const qi_pass *pass, qi_channels to, qi_channels from)
{
    for (int i = 0; i < pass->fold_count; i++) {
        qi_operand targets[2], sources[2];
        values_of(ir, pass->steps[i], from, sources);
        for (int j = 0, count = values_of(ir, pass->steps[i], to, targets); j < count; j++)
            qi_ir_copy(ir, QI_ASSIGN, targets[j], sources[j]);
    }
}

static const qi_reducer *reducer_of(const qi_ir *ir, int fold)
{
    return &qi_reducers[ir->plan->steps[fold].slot];
}

void qi_add_to_totals(qi_ir *ir, const qi_pass *pass, qi_channels from)
{
    for (int i = 0; i < pass->fold_count; i++) {
        qi_operand totals[2], sources[2];
        values_of(ir, pass->steps[i], QI_TOTALS, totals);
        values_of(ir, pass->steps[i], from, sources);
        qi_ir_combine(ir, reducer_of(ir, pass->steps[i]), totals, sources);
    }
}

void qi_declare_channels(qi_ir *ir, const qi_pass *pass, qi_statement_kind kind, const char *name,
                         const char *pitch)
{
    for (int i = 0, channel = 0; i < pass->fold_count; i++) {
        qi_operand arrays[2];
        int count = values_of(ir, pass->steps[i], (qi_channels){name, ""}, arrays);
        for (int j = 0; j < count; j++)
            qi_ir_add(ir, kind, "%d * %s", channel++, pitch)->to[0] = arrays[j];
    }
}

void qi_end_pass(qi_ir *ir, const qi_pass *pass)
{
    for (int i = 0; i < pass->fold_count; i++) {
        qi_operand totals[2];
        values_of(ir, pass->steps[i], QI_TOTALS, totals);
        qi_end_fold(ir, pass->steps[i], totals);
    }
}

/* A walker whose callbacks can find their pass. */
typedef struct pass_walker {
    qi_walker walker;
    const qi_pass *pass;
} pass_walker;

static const qi_pass *pass_of(const qi_walker *walker)
{
    return ((const pass_walker *)walker)->pass;
}

static void open_run(qi_ir *ir, const qi_walker *walker)
{
    const qi_pass *pass = pass_of(walker);
    for (int i = 0; i < pass->fold_count; i++) {
        qi_operand run[2];
        qi_running_values(ir, pass->steps[i], "run", "", ir->lanes, run);
        qi_start_fold(ir, QI_VARIABLE, pass->steps[i], run);
    }
}

static void visit(qi_ir *ir, const qi_walker *walker)
{
    const qi_pass *pass = pass_of(walker);
    for (int i = 0; i < pass->fold_count; i++) {
        qi_operand run[2];
        qi_running_values(ir, pass->steps[i], "run", "", ir->lanes, run);
        qi_accumulate(ir, pass->steps[i], run);
    }
    for (int i = pass->fold_count; i < pass->count; i++)
        qi_need(ir, pass->steps[i]);
}

/* In rows, the lanes of a run are folded in halves first. */
static void close_run(qi_ir *ir, const qi_walker *walker)
{
    const qi_pass *pass = pass_of(walker);
    for (int i = 0; i < pass->fold_count; i++) {
        int fold = pass->steps[i];
        qi_operand lower[2], upper[2];
        int count = qi_running_values(ir, fold, "run", "", ir->lanes, lower);
        for (int width = ir->lanes / 2; width >= qi_channel_width(ir->plan); width /= 2) {
            for (int j = 0; j < count; j++) {
                qi_operand whole = lower[j];
                upper[j] = qi_operand_half(&whole, true);
                lower[j] = qi_operand_named(whole.dtype, width, "half%d_%d_%d", fold, j, width);
                qi_ir_copy(ir, QI_VARIABLE, lower[j], qi_operand_half(&whole, false));
            }
            qi_ir_combine(ir, reducer_of(ir, fold), lower, upper);
        }
        values_of(ir, fold, QI_TOTALS, upper);
        qi_ir_combine(ir, reducer_of(ir, fold), upper, lower);
    }
}

/* Marks the steps that a loop computes for `index`. It stops at those that are held. */
static void mark_used(const qi_ir *ir, int index, bool *used)
{
    const qi_step *step = &ir->plan->steps[index];
    if (used[index] || qi_step_is_outer(ir->plan, step))
        return;
    used[index] = true;
    int inputs[QI_MAX_STEP_INPUTS], count = qi_step_inputs(ir->plan, step, inputs);
    for (int i = 0; ir->holding[index] != QI_HELD && i < count; i++)
        mark_used(ir, inputs[i], used);
}

static void mark_pass(const qi_ir *ir, const qi_pass *pass, bool *used)
{
    for (int i = 0; i < pass->count; i++) {
        const qi_step *step = &ir->plan->steps[pass->steps[i]];
        for (int j = 0; j < step->input_count; j++)
            mark_used(ir, step->inputs[j], used);
    }
}

static bool depends_only_on(const qi_plan *plan, const qi_step *step, int space)
{
    uint32_t axes = plan->shaping.spaces[space].axes;
    return step->axes & axes && !(step->axes & ~(axes | qi_outer_axes(plan)));
}

/* Searches down from a step of a later pass for the last values that an earlier one computed.
 * A CPU's caches keep the row anyway, so there only costly values are worth a store and a load. */
static void hold_frontier(qi_ir *ir, int index, int space, const bool *computed, bool *seen,
                          int *room)
{
    const qi_step *step = &ir->plan->steps[index];
    if (seen[index] || ir->holding[index] || qi_step_is_outer(ir->plan, step))
        return;
    seen[index] = true;
    int least = ir->plan->shaping.chunks ? QI_COST_FUNCTION : QI_COST_LOAD;
    if (computed[index] && *room > 0 && step->cost >= least &&
        depends_only_on(ir->plan, step, space)) {
        --*room;
        qi_plan_to_hold(ir, index, space);
        return;
    }
    for (int i = 0; i < step->input_count; i++)
        hold_frontier(ir, step->inputs[i], space, computed, seen, room);
}

void qi_hold_between_passes(qi_ir *ir)
{
    const qi_plan *plan = ir->plan;
    int room = MOST_HELD;
    for (int space = 1; space < plan->shaping.space_count; space++) {
        bool computed[QI_MAX_STEPS] = {false};
        qi_pass pass = {{0, 0}};
        while (plan->shaping.spaces[space].turns && qi_find_next_pass(plan, &pass)) {
            if (pass.loop.space != space)
                continue;
            bool seen[QI_MAX_STEPS] = {false};
            for (int i = 0; i < pass.count; i++)
                hold_frontier(ir, plan->steps[pass.steps[i]].inputs[0], space, computed, seen,
                              &room);
            mark_pass(ir, &pass, computed);
        }
    }
}

static void load_held(qi_ir *ir, const qi_walker *walker)
{
    const qi_pass *loads = pass_of(walker);
    for (int i = 0; i < loads->count; i++)
        qi_need(ir, loads->steps[i]);
}

/* On a GPU, a row's loads go ahead of all arithmetic, so that they are in flight together. */
static void load_row(qi_ir *ir, const qi_pass *pass, const bool *used)
{
    qi_pass loads = {pass->loop};
    for (int i = 0; i < ir->plan->step_count; i++)
        if (used[i] && ir->holding[i] == QI_TO_BE_HELD && ir->plan->steps[i].kind == QI_STEP_LOAD &&
            depends_only_on(ir->plan, &ir->plan->steps[i], pass->loop.space))
            loads.steps[loads.count++] = i;
    if (loads.count)
        qi_walk(ir, &(pass_walker){{.visit = load_held, .loop = pass->loop}, &loads}.walker);
    for (int i = 0; i < loads.count; i++)
        ir->holding[loads.steps[i]] = QI_HELD;
}

/* Loads the operands that an inner loop would read again at each turn of the pass. */
static void load_operands(qi_ir *ir, int space, const bool *used)
{
    const qi_plan *plan = ir->plan;
    int loads[MOST_HELD], count = 0;
    for (int i = 0; i < plan->step_count && count < MOST_HELD; i++) {
        const qi_step *step = &plan->steps[i];
        if (!used[i] || step->kind != QI_STEP_LOAD || !(step->axes & qi_outer_axes(plan)) ||
            !depends_only_on(plan, step, space))
            continue;
        qi_plan_to_hold(ir, i, space);
        loads[count++] = i;
    }
    uint32_t bound = ir->bound, turning = ir->turning;
    int opened = count ? qi_open_serial_loops(ir, space) : 0;
    for (int i = 0; i < count; i++)
        qi_need(ir, loads[i]);
    while (opened-- > 0)
        qi_ir_end(ir);
    ir->bound = bound;
    ir->turning = turning;
    for (int i = 0; i < count; i++)
        ir->holding[loads[i]] = QI_HELD;
}

static int stream_count(const qi_plan *plan, const qi_pass *pass)
{
    int loads = 0, last = qi_last_axis(plan->shaping.spaces[pass->loop.space].axes);
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        loads += step->kind == QI_STEP_LOAD && plan->map_classes[step->map].unit >> last & 1;
    /* Keeping a place costs more than the memory does. */
    bool suits = plan->shaping.chunks && plan->shaping.loop_count == 1 &&
                 plan->steps[pass->steps[0]].input_count == 1;
    return suits && loads ? (int)qi_max(1, CORE_STREAMS / loads) : 1;
}

void qi_run_pass(qi_ir *ir, const qi_pass *pass)
{
    const qi_plan *plan = ir->plan;
    bool used[QI_MAX_STEPS] = {false};
    mark_pass(ir, pass, used);
    for (int i = 0; i < pass->count; i++)
        for (int j = 0; j < plan->steps[pass->steps[i]].input_count; j++)
            qi_hoist(ir, plan->steps[pass->steps[i]].inputs[j], qi_outer_axes(plan));
    for (int space = 1; space < plan->shaping.space_count; space++)
        if (plan->shaping.spaces[space].turns && !plan->shaping.spaces[space].is_shared)
            load_operands(ir, space, used);
    if (!plan->shaping.chunks)
        load_row(ir, pass, used);

    pass_walker walk = {{NULL, NULL, visit, pass->loop, stream_count(plan, pass)}, pass};
    if (pass->fold_count) {
        walk.walker.open_run = open_run;
        walk.walker.close_run = close_run;
    }
    size_t start = ir->count;
    qi_walk(ir, &walk.walker);
    qi_end_holding(ir, start);
}
