/* The scan for any GPU: a team of work-items takes one part of a line, and a group holds teams for
 * neighbouring lines.
 *
 * Lines of several parts take two launches. The first only leaves each part's total. */

__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
scan_teams(SCAN_PARAMETERS, global scan_state *totals, const index_t lines, const index_t length,
           const index_t inner, const index_t parts, const index_t share, const int writes,
           const int team)
{
    local scan_state shared[GROUP];
    /* Neighbouring work-items get neighbouring memory: along a row, or else across columns. */
    const int id = get_local_id(0), teams = GROUP / team, spacing = inner == 1 ? 1 : teams;
    const int member = inner == 1 ? id % team : id / teams;
    const index_t group = get_group_id(0), part = group % parts;
    const index_t wanted = group / parts * teams + (inner == 1 ? id / team : id % teams);
    const index_t line = min(wanted, lines - 1);
    const index_t first = line / inner * length * inner + line % inner;
    const index_t end = min(length, part * share + share);

    const index_t earlier = writes ? part : 0, each = (earlier + team - 1) / team;
    scan_state carry = SCAN_NOTHING, before = SCAN_NOTHING;
    for (index_t other = member * each; other < min(earlier, member * each + each); other++)
        carry = scan_join(carry, totals[line * parts + other]);
    group_scan(shared, carry, member, team, spacing, &before, &carry);

    for (index_t start = part * share; start < end; start += team * SCAN_RUNS * SCAN_WIDTH) {
        scan_state running[SCAN_RUNS][SCAN_WIDTH], mine = SCAN_NOTHING, total;
        const index_t own = start + member * SCAN_RUNS * SCAN_WIDTH;
#pragma unroll
        for (int run = 0; run < SCAN_RUNS; run++) {
            const index_t i = min(own + run * SCAN_WIDTH, end);
            scan_load_run(SCAN_ARGUMENTS, first + i * inner, i, inner, wanted < lines ? end - i : 0,
                          running[run]);
            mine = scan_join(mine, running[run][SCAN_WIDTH - 1]);
        }
        before = SCAN_NOTHING;
        group_scan(shared, mine, member, team, spacing, &before, &total);
#pragma unroll
        for (int run = 0; run < SCAN_RUNS; run++) {
            const index_t i = min(own + run * SCAN_WIDTH, end);
            if (writes && wanted < lines)
                scan_store_run(SCAN_ARGUMENTS, first + i * inner, i, length, inner, end - i,
                               scan_join(carry, before), running[run]);
            before = scan_join(before, running[run][SCAN_WIDTH - 1]);
        }
        carry = scan_join(carry, total);
    }
    if (!writes && member == 0 && wanted < lines)
        totals[line * parts + part] = carry;
}
