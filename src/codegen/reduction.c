/* Writes the kernel of a reduction.
 *
 * A slot is one result, or in columns a vector of results. Each work-item folds its share of a slot
 * into `total`, in short runs so that long float sums stay accurate. A team combines its totals in
 * local memory. Where several teams share a slot, each leaves a partial result, and these are
 * merged in a fixed order: by a second launch, or by the group that draws the last ticket. */
#include "codegen/steps.h"

/* A set of running values: `name`0, `name`1, ... each followed by `suffix`. */
typedef struct running {
    const char *name;
    const char *suffix;
    int width;
} running;

static int channels_of(const qi_emitter *emitter, running set, qi_operand *operands)
{
    qn_dtype dtypes[2 * QI_MAX_FOLDS] = {QN_DEFAULT_DTYPE};
    int count = qi_plan_channels(emitter->plan, dtypes);
    for (int i = 0; i < count; i++)
        operands[i] = qi_operand_named(dtypes[i], set.width, "%s%d%s", set.name, i, set.suffix);
    return count;
}

/* `to` takes the value and place of `from` if that is better, or as good and earlier. */
static void emit_best(qi_emitter *emitter, const qi_op *beats, const qi_operand *to,
                      const qi_operand *from)
{
    qi_writer *writer = &emitter->writer;
    int width = to->width;
    qi_operand better = qi_operand_named(QN_BOOL, width, "better"),
               worse = qi_operand_named(QN_BOOL, width, "worse");
    qi_operand earlier = qi_operand_named(QN_BOOL, width, "earlier"),
               take = qi_operand_named(QN_BOOL, width, "take");
    qi_emit(emitter, "{");
    qi_write_operation(writer, beats, (qi_operand[]){from[0], to[0]}, &better, QI_DECLARE);
    qi_write_operation(writer, beats, (qi_operand[]){to[0], from[0]}, &worse, QI_DECLARE);
    qi_write_operation(writer, &qi_ops[QI_LESS], (qi_operand[]){from[1], to[1]}, &earlier,
                       QI_DECLARE);
    qi_emit(emitter, "const %s take = better | (earlier & ~worse);",
            qi_vector_type(QN_BOOL, width).text);
    for (int i = 0; i < 2; i++)
        qi_write_operation(writer, &qi_ops[QI_WHERE], (qi_operand[]){take, from[i], to[i]}, &to[i],
                           QI_UPDATE);
    qi_emit(emitter, "}");
}

static void emit_combine(qi_emitter *emitter, const qi_operand *to, const qi_operand *from)
{
    for (int i = 0, channel = 0; i < emitter->plan->fold_count; i++) {
        const qi_reducer *reducer = &qi_reducers[emitter->plan->folds[i].reducer];
        const qi_op *op = &qi_ops[reducer->combine];
        if (reducer->gives_place)
            emit_best(emitter, op, &to[channel], &from[channel]);
        else
            qi_write_operation(&emitter->writer, op, (qi_operand[]){to[channel], from[channel]},
                               &to[channel], QI_UPDATE);
        channel += 1 + reducer->gives_place;
    }
}

static void emit_merge(qi_emitter *emitter, running to, running from)
{
    qi_operand targets[2 * QI_MAX_FOLDS] = {{.width = 1}}, sources[2 * QI_MAX_FOLDS];
    channels_of(emitter, to, targets);
    channels_of(emitter, from, sources);
    emit_combine(emitter, targets, sources);
}

static void emit_copy(qi_emitter *emitter, running to, running from)
{
    qi_operand targets[2 * QI_MAX_FOLDS], sources[2 * QI_MAX_FOLDS];
    int count = channels_of(emitter, to, targets);
    channels_of(emitter, from, sources);
    for (int i = 0; i < count; i++)
        qi_emit(emitter, "%s = %s;", targets[i].name, sources[i].name);
}

static void emit_identities(qi_emitter *emitter, running set, qi_binding binding)
{
    const qi_plan *plan = emitter->plan;
    qi_operand operands[2 * QI_MAX_FOLDS] = {{.width = 1}};
    channels_of(emitter, set, operands);
    for (int i = 0, channel = 0; i < plan->fold_count; i++) {
        const qi_reducer *reducer = &qi_reducers[plan->folds[i].reducer];
        for (int part = 0; part <= reducer->gives_place; part++) {
            const qi_operand *operand = &operands[channel++];
            qi_operand identity =
                qi_operand_literal(part ? qi_integer_limit(operand->dtype, true)
                                        : qi_reducer_identity(reducer, operand->dtype,
                                                              (uint32_t)plan->shaping.features));
            qi_emit(emitter, "%s%s%s = %s;",
                    binding == QI_DECLARE ? qi_vector_type(operand->dtype, set.width).text : "",
                    binding == QI_DECLARE ? " " : "", operand->name,
                    qi_operand_spread(&identity, set.width).name);
        }
    }
}

static running totals(const qi_emitter *emitter)
{
    return (running){"total", "", qi_channel_width(emitter->plan)};
}

static running runs(const qi_emitter *emitter, int step)
{
    return (running){"run", "", (int)qi_max(step, qi_channel_width(emitter->plan))};
}

static void open_run(qi_emitter *emitter, int step)
{
    emit_identities(emitter, runs(emitter, step), QI_DECLARE);
}

static void visit(qi_emitter *emitter, int step)
{
    const qi_plan *plan = emitter->plan;
    qi_operand targets[2 * QI_MAX_FOLDS] = {{.width = 1}}, values[2 * QI_MAX_FOLDS];
    qi_emit_stage(emitter, QI_STAGE_BODY, runs(emitter, step).width);
    channels_of(emitter, runs(emitter, step), targets);
    for (int i = 0, channel = 0; i < plan->fold_count; i++) {
        values[channel++] = qi_step_value(emitter, plan->folds[i].value);
        if (plan->folds[i].place >= 0)
            values[channel++] = qi_step_value(emitter, plan->folds[i].place);
    }
    emit_combine(emitter, targets, values);
}

/* In rows, the lanes of a run are folded in halves first. */
static void close_run(qi_emitter *emitter, int step)
{
    qi_operand lower[2 * QI_MAX_FOLDS] = {{.width = 1}}, upper[2 * QI_MAX_FOLDS] = {{.width = 1}};
    int count = channels_of(emitter, runs(emitter, step), lower);
    for (int width = step / 2; width >= 1; width /= 2) {
        for (int i = 0; i < count; i++) {
            upper[i] = qi_operand_half(&lower[i], true);
            qi_operand whole = lower[i];
            lower[i] = qi_operand_named(whole.dtype, width, "run%d_%d", i, width);
            qi_emit(emitter, "%s %s = %s;", qi_vector_type(whole.dtype, width).text, lower[i].name,
                    qi_operand_half(&whole, false).name);
        }
        emit_combine(emitter, lower, upper);
    }
    channels_of(emitter, totals(emitter), upper);
    emit_combine(emitter, upper, lower);
}

static void emit_kept_indices(qi_emitter *emitter)
{
    const qi_shaping *shaping = &emitter->plan->shaping;
    int last = shaping->kept - 1, width = qi_channel_width(emitter->plan);
    char count[64], scaled[16];
    qi_print(count, sizeof count, "((n%d + %d) / %d)", last, width - 1, width);
    qi_print(scaled, sizeof scaled, " * %d", width);
    qi_emit_indices(emitter, 0, shaping->kept, "slot", count, scaled);
    /* The last vector of a row steps back to fit, and does not store the lanes that it repeats. */
    if (width > 1) {
        qi_emit(emitter, "const index_t repeated = max(i%d + %d - n%d, (index_t)0);", last, width,
                last);
        qi_emit(emitter, "i%d -= repeated;", last);
    }
}

static void emit_fold(qi_emitter *emitter)
{
    const qi_shaping *shaping = &emitter->plan->shaping;
    const qi_walker walker = {open_run, close_run, visit};
    qi_emit_walk(emitter, shaping->kept, shaping->width, false, &walker);
    if (shaping->form == QI_FORM_ROWS && shaping->width > 1)
        qi_emit_walk(emitter, shaping->kept, shaping->width, true, &walker);
}

static void emit_gather_partials(qi_emitter *emitter)
{
    running partials = {"partials", "[part * slots + slot]", totals(emitter).width};
    qi_emit(emitter, emitter->plan->shaping.chunks
                         ? "for (index_t part = 0; part < splits; part++) {"
                         : "for (index_t part = member; part < splits; part += team) {");
    emit_merge(emitter, totals(emitter), partials);
    qi_emit(emitter, "}");
}

static void emit_leave_partial(qi_emitter *emitter)
{
    emit_copy(emitter, (running){"partials", "[split * slots + slot]", totals(emitter).width},
              totals(emitter));
}

static void emit_finish(qi_emitter *emitter)
{
    qi_operand channels[2 * QI_MAX_FOLDS];
    channels_of(emitter, totals(emitter), channels);
    for (int i = 0, channel = 0; i < emitter->plan->fold_count; i++) {
        channel += emitter->plan->folds[i].place >= 0;
        emitter->results[i] = channels[channel++];
    }
    qi_emit_stage(emitter, QI_STAGE_FINISH, totals(emitter).width);
}

static void emit_for_chunks(qi_emitter *emitter)
{
    qi_emit(emitter,
            "const index_t tasks = merging ? slots : slots * splits, items = get_global_size(0);");
    qi_emit(emitter, "const index_t each = (tasks + items - 1) / items, first = "
                     "(index_t)get_global_id(0) * each;");
    qi_emit(emitter, "for (index_t task = first; task < min(tasks, first + each); task++) {");
    qi_emit(emitter,
            "const index_t split = task < slots ? 0 : task / slots, slot = task - split * slots;");
    qi_emit(emitter, "const index_t worker = split, workers = splits;");
    emit_kept_indices(emitter);
    emit_identities(emitter, totals(emitter), QI_DECLARE);
    qi_emit(emitter, "if (merging) {");
    emit_gather_partials(emitter);
    qi_emit(emitter, "} else {");
    emit_fold(emitter);
    qi_emit(emitter, "}");
    qi_emit(emitter, "if (splits > 1 && !merging) {");
    emit_leave_partial(emitter);
    qi_emit(emitter, "} else {");
    emit_finish(emitter);
    qi_emit(emitter, "}");
    qi_emit(emitter, "}");
}

/* Leaves the team's total with its first member. */
static void emit_team_total(qi_emitter *emitter)
{
    int width = totals(emitter).width;
    running own = {"shared", "[item]", width};
    running other = {"shared",
                     emitter->plan->shaping.form == QI_FORM_COLUMNS ? "[item + reach * across]"
                                                                    : "[item + reach]",
                     width};
    emit_copy(emitter, own, totals(emitter));
    qi_emit(emitter, "for (int reach = team / 2; reach > 0; reach /= 2) {");
    qi_emit(emitter, "barrier(CLK_LOCAL_MEM_FENCE);");
    qi_emit(emitter, "if (member < reach) {");
    emit_merge(emitter, totals(emitter), other);
    emit_copy(emitter, own, totals(emitter));
    qi_emit(emitter, "}");
    qi_emit(emitter, "}");
}

/* NVIDIA's mem_fence does not reach other groups, so this takes the fence from PTX. */
static void emit_last_ticket(qi_emitter *emitter)
{
    qi_emit(emitter, "if (splits > 1) {");
    qi_emit(emitter, "if (leads) {");
    emit_leave_partial(emitter);
    qi_emit(emitter, "}");
    qi_emit(emitter, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
    qi_emit(emitter, "if (item == 0) {");
    qi_emit(emitter, "asm volatile(\"fence.acq_rel.gpu;\" ::: \"memory\");");
    qi_emit(emitter, "is_last = atomic_inc(tickets + block) == splits - 1;");
    qi_emit(emitter, "if (is_last) {");
    qi_emit(emitter, "tickets[block] = 0;");
    qi_emit(emitter, "asm volatile(\"fence.acq_rel.gpu;\" ::: \"memory\");");
    qi_emit(emitter, "}");
    qi_emit(emitter, "}");
    qi_emit(emitter, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
    qi_emit(emitter, "if (!is_last)");
    qi_emit(emitter, "    return;");
    emit_identities(emitter, totals(emitter), QI_UPDATE);
    qi_emit(emitter, "if (slot < slots) {");
    emit_gather_partials(emitter);
    qi_emit(emitter, "}");
    emit_team_total(emitter);
    qi_emit(emitter, "}");
    qi_emit(emitter, "if (leads) {");
}

static void emit_for_teams(qi_emitter *emitter)
{
    const qi_shaping *shaping = &emitter->plan->shaping;
    qi_operand shared[2 * QI_MAX_FOLDS];
    int count = channels_of(emitter, (running){"shared", "[GROUP]", totals(emitter).width}, shared);
    for (int i = 0; i < count; i++)
        qi_emit(emitter, "local %s %s;", qi_vector_type(shared[i].dtype, shared[i].width).text,
                shared[i].name);
    if (shaping->tickets)
        qi_emit(emitter, "local int is_last;");
    qi_emit(
        emitter,
        "const int item = get_local_id(0), team = 1 << team_bits, across = GROUP >> team_bits;");
    qi_emit(emitter, "const uindex_t blocks = (uindex_t)(slots + across - 1) / across;");
    qi_emit(emitter, "const index_t split = (uindex_t)get_group_id(0) / blocks, block = "
                     "get_group_id(0) - split * blocks;");
    if (shaping->form == QI_FORM_COLUMNS)
        qi_emit(
            emitter,
            "const index_t member = item / across, slot = block * across + (item & (across - 1));");
    else
        qi_emit(emitter, "const index_t member = item & (team - 1), slot = block * across + (item "
                         ">> team_bits);");
    qi_emit(emitter, "const index_t worker = split * team + member, workers = splits * team;");
    qi_emit(emitter, "const bool leads = member == 0 && slot < slots;");
    emit_kept_indices(emitter);
    emit_identities(emitter, totals(emitter), QI_DECLARE);
    if (!shaping->tickets) {
        qi_emit(emitter, "if (slot < slots && merging) {");
        emit_gather_partials(emitter);
    }
    qi_emit(emitter, shaping->tickets ? "if (slot < slots) {" : "} else if (slot < slots) {");
    emit_fold(emitter);
    qi_emit(emitter, "}");
    emit_team_total(emitter);
    if (shaping->tickets) {
        emit_last_ticket(emitter);
    } else {
        qi_emit(emitter, "if (leads && splits > 1 && !merging) {");
        emit_leave_partial(emitter);
        qi_emit(emitter, "} else if (leads) {");
    }
    emit_finish(emitter);
    qi_emit(emitter, "}");
}

void qi_emit_reduction(qi_emitter *emitter, const char *name)
{
    qi_emit_signature(emitter, name);
    if (emitter->plan->shaping.chunks)
        emit_for_chunks(emitter);
    else
        emit_for_teams(emitter);
    qi_emit(emitter, "}");
}
