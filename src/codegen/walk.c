/* Builds the loops that share a space of indices among workers: one nest for CPUs, on which a
 * worker has a stretch of the space, and one for GPUs, on which neighbours take neighbours. */
#include "codegen/steps.h"

enum {
    RUN_LENGTH = 256, /* steps that a reduction adds up on their own, before its total gets them */
    LEAST_STREAMED = 1024, /* steps */
    MOST_UNROLLED = 64     /* steps of a plan */
};

/* One of a walk's two parts: the whole vectors, or the elements that they leave. */
typedef struct part {
    const qi_walker *walker;
    uint32_t axes;
    int last; /* axis */
    int step; /* along it, from one place to the next */
    char scaled[48];
    bool has_turns;
} part;

static void open_run(qi_ir *ir, const part *p)
{
    if (p->walker->open_run)
        p->walker->open_run(ir, p->walker);
}

static void close_run(qi_ir *ir, const part *p)
{
    if (p->walker->close_run)
        p->walker->close_run(ir, p->walker);
}

/* Visits `run` places from the present index on, taking one from each stream in turn. */
static void add_streams(qi_ir *ir, const part *p)
{
    int streams = p->walker->streams;
    qi_ir_index(ir, "start = i%d, part = run < %d ? 0 : run / %d", p->last, LEAST_STREAMED,
                streams);
    qi_ir_for(ir, 0, "uindex_t turn = 0; turn < run;");
    open_run(ir, p);
    qi_ir_for(ir, 0, "const uindex_t end = min(turn + %d, (uindex_t)run); turn < end; turn++",
              RUN_LENGTH);
    qi_ir_set(ir, "i%d = start + %d * (turn < %d * part ? turn %% %d * part + turn / %d : turn)",
              p->last, p->step, streams, streams, streams);
    p->walker->visit(ir, p->walker);
    qi_ir_end(ir);
    close_run(ir, p);
    qi_ir_end(ir);
}

static bool shifts_cheaply(const qi_plan *plan)
{
    bool shifts = false;
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->kind == QI_STEP_OP && step->op->cost >= QI_COST_FUNCTION)
            return false;
        shifts |= step->kind == QI_STEP_OP &&
                  (step->op == &qi_ops[QI_WRAPPED] || step->op == &qi_ops[QI_MASKED]);
    }
    return shifts && plan->step_count <= MOST_UNROLLED;
}

static void add_stretch(qi_ir *ir, const part *p)
{
    bool streams = p->walker->streams > 1 && p->step > 1;
    qi_ir_index(ir, "share = (places + workers - 1) / workers");
    qi_ir_for(ir, 0, "index_t at = worker * share, left = min(share, places - at); left > 0;");
    qi_ir_index(ir, "run = left");
    if (p->walker->close_run && !streams)
        qi_ir_set(ir, "run = min(run, (index_t)%d)", RUN_LENGTH);
    /* A lone worker takes whole rows. Saying so changes no value, but where the lengths are
     * constants, as in a looping kernel, the compiler can unroll a row and work out its shifts. */
    bool has_rows = p->axes & (p->axes - 1);
    bool whole_rows = has_rows && !p->walker->close_run && p->step > 1 && shifts_cheaply(ir->plan);
    if (whole_rows)
        qi_ir_set(ir, "at = workers == 1 ? (uindex_t)at / (uindex_t)in_row * in_row : at");
    qi_ir_indices(ir, p->axes, "at", "in_row", p->scaled);
    if (has_rows)
        qi_ir_set(ir, "run = %smin(run, (above%d + 1) * in_row - at)",
                  whole_rows ? "workers == 1 ? in_row : " : "", p->last);
    qi_ir_set(ir, "at += run");
    qi_ir_set(ir, "left -= run");
    if (streams) {
        add_streams(ir, p);
    } else {
        open_run(ir, p);
        qi_ir_for(ir, whole_rows ? QI_UNROLLED_IF_LOOPING : 0, "; run > 0; run--, i%d += %d",
                  p->last, p->step);
        if (p->has_turns)
            qi_ir_index(ir, "turn%d = (uindex_t)i%d / %d", p->walker->loop.space, p->last, p->step);
        p->walker->visit(ir, p->walker);
        qi_ir_end(ir);
        close_run(ir, p);
    }
    qi_ir_end(ir);
}

static void visit_at(qi_ir *ir, const part *p)
{
    qi_ir_indices(ir, p->axes, "at", "in_row", p->scaled);
    p->walker->visit(ir, p->walker);
}

/* The turns are constants, so that held values stay in registers. */
static void add_turns(qi_ir *ir, const part *p)
{
    int space = p->walker->loop.space;
    open_run(ir, p);
    qi_ir_for(ir, -1, "int turn%d = 0; turn%d < %d; turn%d++", space, space,
              ir->plan->shaping.spaces[space].turns, space);
    qi_ir_index(ir, "at = worker + turn%d * workers", space);
    qi_ir_if(ir, "at < places");
    visit_at(ir, p);
    qi_ir_end(ir);
    qi_ir_end(ir);
    close_run(ir, p);
}

static void add_strided_runs(qi_ir *ir, const part *p)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    qi_ir_index(ir, "turns = (uindex_t)(places - worker + workers - 1) / (uindex_t)workers");
    qi_ir_for(ir, 0, "index_t at = worker, left = turns; left > 0;");
    qi_ir_index(ir, "run = min(left, (index_t)%d)", RUN_LENGTH);
    qi_ir_set(ir, "left -= run");
    open_run(ir, p);
    qi_ir_for(ir, p->step == shaping->width ? shaping->unroll : shaping->unroll > 0,
              "; run > 0; run--, at += workers");
    visit_at(ir, p);
    qi_ir_end(ir);
    close_run(ir, p);
    qi_ir_end(ir);
}

static void add_part(qi_ir *ir, const part *p)
{
    qi_ir_index(ir, "places = in_row");
    for (int axis = qi_first_axis(p->axes); axis < p->last; axis++)
        qi_ir_set(ir, "places *= n%d", axis);
    uint32_t turning = ir->turning, bound = ir->bound;
    ir->turning |= p->has_turns ? p->axes : 0;
    if (ir->plan->shaping.chunks) {
        add_stretch(ir, p);
    } else if (p->has_turns) {
        add_turns(ir, p);
    } else if (p->walker->close_run) {
        add_strided_runs(ir, p);
    } else {
        qi_ir_for(ir, 1, "index_t at = worker; at < places; at += workers");
        visit_at(ir, p);
        qi_ir_end(ir);
    }
    ir->turning = turning;
    ir->bound = bound;
}

void qi_walk(qi_ir *ir, const qi_walker *walker)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    const qi_space *space = &shaping->spaces[walker->loop.space];
    part p = {walker, space->axes, qi_last_axis(space->axes), 1, "", space->turns > 0};
    /* Columns walk single places, each of which holds a vector. */
    bool has_lanes = shaping->form != QI_FORM_COLUMNS;
    if (has_lanes) {
        ir->lanes = p.step = shaping->width;
        ir->lane_axis = p.last;
    }
    if (p.step > 1)
        qi_print(p.scaled, sizeof p.scaled, " * %d", p.step);
    qi_ir_if(ir, "n%d >= %d", p.last, p.step);
    qi_ir_index(ir, "in_row = n%d / %d", p.last, p.step);
    add_part(ir, &p);
    qi_ir_end(ir);
    if (has_lanes)
        ir->lanes = 1;
    /* With several passes on a GPU, vectors were chosen only if they leave nothing. */
    if (p.step == 1 || (!shaping->chunks && shaping->loop_count > 1))
        return;
    qi_ir_if(ir, "n%d %% %d", p.last, p.step);
    qi_ir_index(ir, "in_row = n%d %% %d", p.last, p.step);
    qi_print(p.scaled, sizeof p.scaled, " + (n%d - in_row)", p.last);
    p.step = 1;
    p.has_turns = false;
    add_part(ir, &p);
    qi_ir_end(ir);
}
