/* Writes the loops that share a space of indices among workers. */
#include "codegen/steps.h"

enum {
    RUN_LENGTH = 256, /* steps that a reduction adds up on their own, before its total gets them */
    CORE_STREAMS = 4, /* a CPU's core reads memory fastest at this many places side by side */
    LEAST_STREAMED = 1024 /* steps */
};

void qi_emit_indices(qi_emitter *emitter, int first, int end, const char *flat, const char *count,
                     const char *scaled)
{
    qi_operand rest = qi_operand_named(QN_I32, 1, "%s", flat);
    for (int axis = end - 1; axis >= first; axis--) {
        bool last = axis == end - 1;
        qi_operand length = qi_operand_named(QN_I32, 1, "n%d", axis);
        const char *places = last ? count : length.name, *suffix = last ? scaled : "";
        if (axis == first) {
            qi_emit(emitter, "index_t i%d = %s%s;", axis, rest.name, suffix);
        } else {
            qi_emit(emitter, "const index_t above%d = (uindex_t)%s / (uindex_t)%s;", axis,
                    rest.name, places);
            qi_emit(emitter, "index_t i%d = (%s - above%d * %s)%s;", axis, rest.name, axis, places,
                    suffix);
            rest = qi_operand_named(QN_I32, 1, "above%d", axis);
        }
    }
}

/* The parts of a stretch that a reduction on a CPU should read in turn. */
static int stream_count(const qi_plan *plan, int step)
{
    int loads = 0;
    for (int i = 0; i < plan->step_count; i++)
        loads += plan->steps[i].kind == QI_STEP_LOAD &&
                 plan->map_classes[plan->steps[i].map].unit >> qi_vector_axis(plan) & 1;
    /* Keeping a place costs more than the memory does. */
    bool suits = plan->shaping.chunks && plan->shaping.form == QI_FORM_ROWS && step > 1 &&
                 plan->folds[0].place < 0;
    return suits && loads ? (int)qi_max(1, CORE_STREAMS / loads) : 1;
}

/* Visits `run` places from the present index on, taking one from each part in turn. */
static void emit_streams(qi_emitter *emitter, int streams, int step, const qi_walker *walker)
{
    int last = emitter->plan->shaping.rank - 1;
    qi_emit(emitter, "const uindex_t start = i%d, part = run < %d ? 0 : run / %d;", last,
            LEAST_STREAMED, streams);
    qi_emit(emitter, "for (uindex_t turn = 0; turn < run;) {");
    walker->open_run(emitter, step);
    qi_emit(emitter,
            "for (const uindex_t end = min(turn + %d, (uindex_t)run); turn < end; turn++) {",
            RUN_LENGTH);
    qi_emit(emitter,
            "i%d = start + %d * (turn < %d * part ? turn %% %d * part + turn / %d : turn);", last,
            step, streams, streams, streams);
    walker->visit(emitter, step);
    qi_emit(emitter, "}");
    walker->close_run(emitter, step);
    qi_emit(emitter, "}");
}

static void emit_run(qi_emitter *emitter, int first, int step, const char *scaled,
                     const qi_walker *walker)
{
    const qi_shaping *shaping = &emitter->plan->shaping;
    if (walker->open_run)
        walker->open_run(emitter, step);
    if (shaping->chunks) {
        qi_emit(emitter, "for (; run > 0; run--, i%d += %d) {", shaping->rank - 1, step);
    } else {
        if (shaping->unroll)
            qi_emit(emitter, "#pragma unroll %d", step == shaping->width ? shaping->unroll : 1);
        qi_emit(emitter, "for (; run > 0; run--, at += workers) {");
        qi_emit_indices(emitter, first, shaping->rank, "at", "in_row", scaled);
    }
    walker->visit(emitter, step);
    qi_emit(emitter, "}");
    if (walker->close_run)
        walker->close_run(emitter, step);
}

/* With chunks a worker has one stretch of the places, and otherwise every `workers`th place. */
static void emit_runs(qi_emitter *emitter, int first, int step, const char *scaled,
                      const qi_walker *walker)
{
    const qi_shaping *shaping = &emitter->plan->shaping;
    int rank = shaping->rank, streams = stream_count(emitter->plan, step);
    if (shaping->chunks) {
        qi_emit(emitter, "const index_t share = (places + workers - 1) / workers;");
        qi_emit(emitter, "index_t at = worker * share, left = min(share, places - at);");
    } else {
        qi_emit(emitter, "index_t at = worker, left = (uindex_t)(places - worker + workers - 1) / "
                         "(uindex_t)workers;");
    }
    qi_emit(emitter, "while (left > 0) {");
    qi_emit(emitter, "index_t run = left;");
    if (walker->close_run && streams == 1)
        qi_emit(emitter, "run = min(run, (index_t)%d);", RUN_LENGTH);
    if (shaping->chunks) {
        qi_emit_indices(emitter, first, rank, "at", "in_row", scaled);
        if (rank - first > 1)
            qi_emit(emitter, "run = min(run, (above%d + 1) * in_row - at);", rank - 1);
        qi_emit(emitter, "at += run;");
    }
    qi_emit(emitter, "left -= run;");
    if (streams > 1)
        emit_streams(emitter, streams, step, walker);
    else
        emit_run(emitter, first, step, scaled, walker);
    qi_emit(emitter, "}");
}

void qi_emit_walk(qi_emitter *emitter, int first, int width, bool tail, const qi_walker *walker)
{
    const qi_shaping *shaping = &emitter->plan->shaping;
    int last = shaping->rank - 1;
    /* Columns walk single places, each of which holds a vector. */
    int step = tail || shaping->form == QI_FORM_COLUMNS ? 1 : width;
    char scaled[48] = "";
    if (tail)
        qi_print(scaled, sizeof scaled, " + (n%d - in_row)", last);
    else if (step > 1)
        qi_print(scaled, sizeof scaled, " * %d", step);
    qi_emit(emitter, tail ? "if (n%d %% %d) {" : "if (n%d >= %d) {", last, tail ? width : step);
    qi_emit(emitter,
            tail ? "const index_t in_row = n%d %% %d;" : "const index_t in_row = n%d / %d;", last,
            tail ? width : step);
    qi_emit(emitter, "index_t places = in_row;");
    for (int axis = first; axis < last; axis++)
        qi_emit(emitter, "places *= n%d;", axis);
    if (shaping->chunks || walker->close_run) {
        emit_runs(emitter, first, step, scaled, walker);
    } else {
        qi_emit(emitter, "#pragma unroll 1");
        qi_emit(emitter, "for (index_t at = worker; at < places; at += workers) {");
        qi_emit_indices(emitter, first, last + 1, "at", "in_row", scaled);
        walker->visit(emitter, step);
        qi_emit(emitter, "}");
    }
    qi_emit(emitter, "}");
}
