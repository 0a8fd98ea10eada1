/* Sorts rows that fit in local memory, as many to a group as fit.
 *
 * Keys stay in registers and only their places change. A key first counts the keys before it in a
 * short run. Then runs are merged in pairs, with each key searching the other run for its rank. */

#define FIRST_RUN 16

__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void sort_rows(SORT_PARAMETERS,
                                                                         const place_t rows)
{
    local order_t shared[GROUP * ITEMS];
    const uint id = get_local_id(0), size = length, most_rows = GROUP * ITEMS / size;
    const size_t first_row = get_group_id(0) * most_rows, first = first_row * size;
    const uint count = (uint)min((size_t)most_rows, (size_t)rows - first_row) * size;
    order_t orders[ITEMS];
    uint starts[ITEMS], places[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const uint at = k * GROUP + id;
        starts[k] = at / size * size;
        places[k] = at - starts[k];
        orders[k] = at < count ? order_of(keys_in[first + at], flip) : 0;
        shared[at] = orders[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const uint run = places[k] / FIRST_RUN * FIRST_RUN;
        const uint end = k * GROUP + id < count ? min(size, run + FIRST_RUN) : 0;
        uint place = run;
#pragma unroll 4
        for (uint other = run; other < end; other++) {
            const order_t order = shared[starts[k] + other];
            place += other < places[k] ? order <= orders[k] : order < orders[k];
        }
        places[k] = place;
    }

    for (uint width = FIRST_RUN; width < size; width *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (k * GROUP + id < count)
                shared[starts[k] + places[k]] = orders[k];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            /* Equal keys of the earlier run go first. */
            const uint later = places[k] & width, other = (places[k] & -width) ^ width;
            const uint end = k * GROUP + id < count ? min(size, other + width) : 0;
            uint low = other, high = end;
            while (low < high) {
                const uint middle = (low + high) / 2;
                const order_t order = shared[starts[k] + middle];
                const bool before = later ? order <= orders[k] : order < orders[k];
                low = before ? middle + 1 : low;
                high = before ? high : middle;
            }
            places[k] += low - other - later;
        }
    }

#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const uint at = k * GROUP + id;
        if (at >= count)
            continue;
        keys_out[first + starts[k] + places[k]] = keys_in[first + at];
        if (CARRIES)
            loads_out[first + starts[k] + places[k]] =
                load_at(loads_in, first + starts[k], at - starts[k]);
    }
}
