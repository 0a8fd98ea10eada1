/* The scan for CPUs: a work-item takes one part of up to SCAN_COLUMNS neighbouring lines at a time.
 *
 * Lines of several parts take two launches. The first only leaves each part's total. A run is
 * scanned apart from its part's carry, and that apart from the earlier parts, so a core overlaps
 * many runs, and long float sums stay accurate. */

__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
scan_chunks(SCAN_PARAMETERS, global scan_state *totals, const index_t lines, const index_t length,
            const index_t inner, const index_t parts, const index_t share, const int writes)
{
    const index_t bands = (inner + SCAN_COLUMNS - 1) / SCAN_COLUMNS;
    const index_t tasks = lines / inner * bands * parts;
    const index_t each = (tasks + get_global_size(0) - 1) / get_global_size(0);
    const index_t first_task = get_global_id(0) * each;
    for (index_t task = first_task; task < min(tasks, first_task + each); task++) {
        const index_t part = task % parts, row = task / parts / bands;
        const index_t left = task / parts % bands * SCAN_COLUMNS;
        const index_t first = row * length * inner + left, line = row * inner + left;
        const index_t start = part * share, end = min(length, start + share);
        const int columns = min(inner - left, (index_t)SCAN_COLUMNS);
        scan_state bases[SCAN_COLUMNS], carries[SCAN_COLUMNS], running[SCAN_WIDTH];
        for (int column = 0; column < columns; column++) {
            bases[column] = carries[column] = SCAN_NOTHING;
            for (index_t earlier = 0; writes && earlier < part; earlier++)
                bases[column] = scan_join(bases[column], totals[(line + column) * parts + earlier]);
        }

        index_t i = start;
        if (inner == 1 && (first + start) % SCAN_WIDTH == 0) {
            /* The same steps with constants, which leave a loop of straight vector code. */
            scan_state carry = carries[0];
            for (; i + SCAN_WIDTH <= end; i += SCAN_WIDTH) {
                const index_t at = (first + i) & -SCAN_WIDTH;
                scan_load_run(SCAN_ARGUMENTS, at, i, 1, SCAN_WIDTH, running);
                if (writes)
                    scan_store_run(SCAN_ARGUMENTS, at, i, length, 1, SCAN_WIDTH,
                                   scan_join(bases[0], carry), running);
                carry = scan_join(carry, running[SCAN_WIDTH - 1]);
            }
            carries[0] = carry;
        }
        for (; i < end; i += SCAN_WIDTH) {
            scan_state runs[SCAN_COLUMNS];
            for (int column = 0; column < columns; column++)
                runs[column] = SCAN_NOTHING;
#pragma unroll 1
            for (index_t j = i; j < min(end, i + SCAN_WIDTH); j++) {
                for (int column = 0; column < columns; column++) {
                    const index_t at = first + j * inner + column;
                    const scan_state entry = scan_join(bases[column], carries[column]);
                    const scan_state before = scan_join(entry, runs[column]);
                    runs[column] = scan_join(runs[column], scan_load(SCAN_ARGUMENTS, at, j));
                    if (writes)
                        scan_store(SCAN_ARGUMENTS, at, j, length, inner, before,
                                   scan_join(entry, runs[column]));
                }
            }
            for (int column = 0; column < columns; column++)
                carries[column] = scan_join(carries[column], runs[column]);
        }
        for (int column = 0; !writes && column < columns; column++)
            totals[(line + column) * parts + part] = carries[column];
    }
}
