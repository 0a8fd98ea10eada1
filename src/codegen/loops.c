/* Builds the kernels that have loops.
 *
 * A slot is one index of space 0, or in columns a vector of them. A team of work-items makes each
 * pass over a slot together. If there is just one pass, several teams may share it. Each then
 * leaves a partial result, and these are merged in a fixed order: by a second launch, or by the
 * group that draws the last ticket. */
#include "codegen/pass.h"

static void declare_outer_indices(qi_ir *ir, const char *slot)
{
    uint32_t outer = qi_outer_axes(ir->plan);
    if (!outer)
        return;
    int last = qi_last_axis(outer), width = qi_channel_width(ir->plan);
    char count[64], scaled[16];
    qi_print(count, sizeof count, "((n%d + %d) / %d)", last, width - 1, width);
    qi_print(scaled, sizeof scaled, " * %d", width);
    qi_ir_indices(ir, outer, slot, count, scaled);
    ir->lanes = width;
    ir->lane_axis = last;
    /* The last vector of a row steps back to fit, and does not store the lanes that it repeats. */
    if (width > 1) {
        qi_ir_index(ir, "repeated = max(i%d + %d - n%d, (index_t)0)", last, width, last);
        qi_ir_set(ir, "i%d -= repeated", last);
    }
}

static void declare_partials(qi_ir *ir, const qi_pass *pass)
{
    char pitch[48];
    qi_print(pitch, sizeof pitch, "slots * splits * %d", qi_channel_bytes(ir->plan));
    qi_declare_channels(ir, pass, QI_PARTIALS, "partials", pitch);
}

static void gather_partials(qi_ir *ir, const qi_pass *pass)
{
    if (ir->plan->shaping.chunks)
        qi_ir_for(ir, 0, "index_t part = 0; part < splits; part++");
    else
        qi_ir_for(ir, 0, "index_t part = member; part < splits; part += team");
    qi_add_to_totals(ir, pass, (qi_channels){"partials", "[part * slots + slot]"});
    qi_ir_end(ir);
}

static void leave_partials(qi_ir *ir, const qi_pass *pass)
{
    qi_copy_channels(ir, pass, (qi_channels){"partials", "[split * slots + slot]"}, QI_TOTALS);
}

/* Work-items past the last slot go along to the barriers, with nothing to fold. */
static void add_passes(qi_ir *ir)
{
    bool chunks = ir->plan->shaping.chunks;
    qi_hold_between_passes(ir);
    for (qi_pass pass = {{0, 0}}; qi_find_next_pass(ir->plan, &pass);) {
        qi_start_totals(ir, &pass, QI_VARIABLE);
        if (chunks)
            qi_ir_bare(ir, QI_BLOCK);
        else
            qi_ir_if(ir, "slot < slots");
        qi_run_pass(ir, &pass);
        qi_ir_end(ir);
        if (!chunks && pass.fold_count)
            qi_reduce_team(ir, &pass, true);
        qi_end_pass(ir, &pass);
    }
}

static void build_for_chunks(qi_ir *ir, const qi_pass *only)
{
    if (only)
        declare_partials(ir, only);
    qi_start_sums(ir);
    qi_ir_index(ir, "tasks = %s, items = QI_GROUPS",
                only ? "merging ? slots : slots * splits" : "slots");
    qi_ir_index(ir, "each = (tasks + items - 1) / items, first = (index_t)QI_GROUP * each");
    qi_ir_for(ir, 0, "index_t task = first; task < min(tasks, first + each); task++");
    if (!only) {
        qi_ir_index(ir, "worker = 0, workers = 1");
        declare_outer_indices(ir, "task");
        add_passes(ir);
        qi_store_results(ir);
        qi_ir_end(ir);
        qi_store_sums(ir);
        return;
    }
    qi_ir_index(ir, "split = task < slots ? 0 : task / slots, slot = task - split * slots");
    qi_ir_index(ir, "worker = split, workers = splits");
    declare_outer_indices(ir, "slot");
    qi_start_totals(ir, only, QI_VARIABLE);
    qi_ir_if(ir, "merging");
    gather_partials(ir, only);
    qi_ir_else(ir);
    qi_run_pass(ir, only);
    qi_ir_end(ir);
    qi_ir_if(ir, "splits > 1 && !merging");
    leave_partials(ir, only);
    qi_ir_else(ir);
    qi_end_pass(ir, only);
    qi_store_results(ir);
    qi_ir_end(ir);
    qi_ir_end(ir);
}

static void merge_by_ticket(qi_ir *ir, const qi_pass *pass)
{
    qi_ir_if(ir, "splits > 1");
    qi_ir_add(ir, QI_LOCAL_ARRAY, "%d", (int)ir->plan->local_bytes - 16)->to[0] =
        qi_operand_named(QN_U8, 1, "is_last");
    qi_ir_if(ir, "leads");
    leave_partials(ir, pass);
    qi_ir_end(ir);
    qi_ir_bare(ir, QI_BARRIER)->number = 1;
    qi_ir_if(ir, "item == 0");
    qi_ir_bare(ir, QI_TICKET)->to[0] = qi_operand_named(QN_U8, 1, "is_last[0]");
    qi_ir_end(ir);
    qi_ir_bare(ir, QI_BARRIER)->number = 1;
    qi_ir_if(ir, "!is_last[0]");
    qi_ir_bare(ir, QI_RETURN);
    qi_ir_end(ir);
    qi_start_totals(ir, pass, QI_ASSIGN);
    qi_ir_if(ir, "slot < slots");
    gather_partials(ir, pass);
    qi_ir_end(ir);
    qi_reduce_team(ir, pass, false);
    qi_ir_end(ir);
}

/* Leaves a block open in which the first member of the team has the totals. */
static void add_only_pass(qi_ir *ir, const qi_pass *pass)
{
    bool tickets = ir->plan->shaping.ptx;
    declare_partials(ir, pass);
    qi_start_totals(ir, pass, QI_VARIABLE);
    qi_ir_if(ir, "slot < slots");
    if (!tickets) {
        qi_ir_if(ir, "merging");
        gather_partials(ir, pass);
        qi_ir_else(ir);
    }
    qi_run_pass(ir, pass);
    if (!tickets)
        qi_ir_end(ir);
    qi_ir_end(ir);
    qi_reduce_team(ir, pass, false);
    if (tickets) {
        merge_by_ticket(ir, pass);
    } else {
        qi_ir_if(ir, "leads && splits > 1 && !merging");
        leave_partials(ir, pass);
        qi_ir_set(ir, "leads = 0");
        qi_ir_end(ir);
    }
    qi_ir_if(ir, "leads");
    qi_end_pass(ir, pass);
}

static void build_for_teams(qi_ir *ir, const qi_pass *only)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    qi_ir_index(ir, "item = get_local_id(0), team = 1 << team_bits, across = %d >> team_bits",
                shaping->group);
    if (only) {
        qi_ir_index(ir, "blocks = (uindex_t)(slots + across - 1) / (uindex_t)across");
        qi_ir_index(
            ir, "split = (uindex_t)QI_GROUP / (uindex_t)blocks, block = QI_GROUP - split * blocks");
    } else if (shaping->totalled) {
        qi_start_sums(ir);
        qi_ir_index(ir, "split = 0, splits = 1");
        qi_ir_for(ir, 1, "index_t block = QI_GROUP; block * across < slots; block += QI_GROUPS");
    } else {
        qi_ir_index(ir, "split = 0, splits = 1, block = QI_GROUP");
    }
    if (shaping->form == QI_FORM_COLUMNS)
        qi_ir_index(ir, "member = item / across, slot = block * across + (item & (across - 1))");
    else
        qi_ir_index(ir, "member = item & (team - 1), slot = block * across + (item >> team_bits)");
    qi_ir_index(ir, "worker = split * team + member, workers = splits * team");
    qi_ir_index(ir, "leads = member == 0 && slot < slots");
    declare_outer_indices(ir, "slot");
    if (only) {
        add_only_pass(ir, only);
    } else {
        add_passes(ir);
        qi_ir_if(ir, "leads");
    }
    qi_store_results(ir);
    qi_ir_end(ir);
    if (shaping->totalled)
        qi_ir_end(ir);
    qi_store_sums(ir);
}

void qi_build_loops(qi_ir *ir)
{
    qi_pass first = {{0, 0}};
    qi_find_next_pass(ir->plan, &first);
    const qi_pass *only = ir->plan->shaping.loop_count == 1 ? &first : NULL;
    if (ir->plan->shaping.chunks)
        build_for_chunks(ir, only);
    else
        build_for_teams(ir, only);
}
