/* Counts the digits of one part of a row, for the passes of sort_pass.cl.
 *
 * With LOOKS_BACK it counts for all passes at once, and adds to the row's zeroed counts. Otherwise
 * it counts the digit at `shift`, and each part has counts of its own. */

#define COUNTED (LOOKS_BACK ? KEY_BITS / 8 : 1)
#define BATCH 8

__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
sort_count(SORT_PARAMETERS, PASS_PARAMETERS)
{
    local uint tally[COUNTED * DIGITS], seen[2];
    /* The first count also finds the digits that vary. */
    const uint id = get_local_id(0), passes = shift ? running_passes(varying, even) : 1;
    if (!is_running(passes, shift))
        return;
    const size_t group = get_group_id(0), row = group / parts;
    const place_t start = group % parts * share, end = min(length, start + share);
    for (uint at = id; at < COUNTED * DIGITS; at += GROUP)
        tally[at] = 0;
    if (id == 0)
        seen[0] = seen[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    global const raw_t *keys = PASS_SOURCE(keys_in, keys_out, keys_spare) + row * length;
    const order_t model = order_of(keys[0], flip);
    order_t bits = 0;
    for (place_t first = start + id; first < end; first += BATCH * GROUP) {
        raw_t batch[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            batch[k] = keys[min(first + k * GROUP, end - 1)];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const order_t order = order_of(batch[k], flip);
            bits |= order ^ model;
            if (first + k * GROUP < end) {
#pragma unroll
                for (int pass = 0; pass < COUNTED; pass++)
                    atomic_inc(&tally[pass * DIGITS +
                                      (uint)(order >> (LOOKS_BACK ? 8 * pass : shift)) % DIGITS]);
            }
        }
    }
    atomic_or(&seen[0], (uint)bits);
    atomic_or(&seen[1], (uint)(bits >> 16 >> 16));
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint at = id; at < COUNTED * DIGITS; at += GROUP) {
        if (LOOKS_BACK)
            atomic_add(&counts[row * COUNTED * DIGITS + at], tally[at]);
        else
            counts[group * DIGITS + at] = tally[at];
    }
    if (varying && !shift && id == 0)
        note_varying(varying, (order_t)seen[1] << 16 << 16 | seen[0]);
}
