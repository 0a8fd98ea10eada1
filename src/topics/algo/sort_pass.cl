/* One pass of the radix sort for GPUs: moves keys by one 8-bit digit, a tile at a time.
 *
 * A warp holds consecutive keys. It counts their digits, learns where its keys of each digit start
 * in the tile, and ranks them 32 at a time among the lanes with the same digit. The tile is put in
 * order in local memory, so that it goes out in runs.
 *
 * With VOTES those lanes are found by PTX, and otherwise through local memory. With LOOKS_BACK a
 * group has one tile, and learns its place from the posts of earlier tiles (Adinets and Merrill's
 * Onesweep). Otherwise it has a part of a row, and sort_count.cl has counted every part. */

#define LANES (GROUP < 32 ? GROUP : 32)
#define WARPS (GROUP / LANES)
#define TILE (GROUP * ITEMS)
/* The first OWNERS work-items each look after OWNED consecutive digits. */
#define OWNERS (GROUP < DIGITS ? GROUP : DIGITS)
#define OWNED (DIGITS / OWNERS)

#if VOTES
#define SCRATCH (OWNERS / 32)

/* The sum over the owners before this one. A barrier must pass before `scratch` is used again. */
static place_t sum_before(local place_t *scratch, const place_t mine)
{
    const uint id = get_local_id(0);
    place_t sum = mine;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const place_t other = warp_up(sum, distance);
        sum += id % 32 >= distance ? other : 0;
    }
    if (id % 32 == 31 && id < OWNERS)
        scratch[id / 32] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int warp = 0; warp < SCRATCH - 1; warp++)
        sum += warp < id / 32 ? scratch[warp] : 0;
    return sum - mine;
}

/* Takes the next place of this digit from the warp's counters, in the order of the lanes. */
static uint take_place(local uint *counters, local uint *masks, const uint digit, const uint lane)
{
    uint peers = warp_agreeing(digit, 1);
#pragma unroll
    for (int bit = 1; bit < 8; bit++)
        peers &= warp_agreeing(digit, 1u << bit);
    const uint place = counters[digit] + popcount(peers & ((1u << lane) - 1));
    warp_barrier();
    if (peers >> lane == 1)
        counters[digit] = place + 1;
    warp_barrier();
    return place;
}
#else
#define SCRATCH GROUP

/* Not static, for the reason in group.cl. */
place_t sum_before(local place_t *scratch, const place_t mine)
{
    place_t before = 0, total;
    group_scan(scratch, mine, get_local_id(0), GROUP, 1, &before, &total);
    return before;
}

uint take_place(local uint *counters, local uint *masks, const uint digit, const uint lane)
{
    atomic_or(&masks[digit], 1u << lane);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint peers = masks[digit];
    const uint place = counters[digit] + popcount(peers & ((1u << lane) - 1));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (peers >> lane == 1) {
        counters[digit] = place + 1;
        masks[digit] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return place;
}
#endif

#if LOOKS_BACK
/* A post is a count, above two bits. The passes alternate in PARITY, which tells a new post from
 * the last pass's. WHOLE marks a count that covers all the keys that go before the tile's end. */
enum { WHOLE = 1, PARITY = 2 };
#define LOOK 4 /* posts that are asked for at once */

/* The place of the first key with this digit in a tile, whose post is at `own`. */
static uint look_back(global const uint *own, const int tile, const uint parity)
{
    uint place = 0;
    for (int back = 1;; back += LOOK) {
        uint posts[LOOK];
#pragma unroll
        for (int k = 0; k < LOOK; k++)
            posts[k] = peek_word(own - min(back + k, tile) * DIGITS);
#pragma unroll
        for (int k = 0; k < LOOK; k++) {
            while ((posts[k] & PARITY) != parity)
                posts[k] = peek_word(own - (back + k) * DIGITS);
            place += posts[k] >> 2;
            if (posts[k] & WHOLE)
                return place;
        }
    }
}
#endif

/* `board` holds a ticket counter for each pass, and from DIGITS on, the tiles' posts. */
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
sort_pass(SORT_PARAMETERS, PASS_PARAMETERS, global uint *board)
{
    local union {
        raw_t keys[TILE];
        load_t loads[CARRIES ? TILE : 1];
    } staged;
    local uint counters[WARPS * DIGITS], masks[VOTES ? 1 : WARPS * DIGITS];
    local place_t moves[DIGITS], scratch[SCRATCH];
    /* The pass's buffers wait here until they are needed: in registers, they would leave room for
     * fewer groups. */
    global raw_t *local keys_to;
    global const load_t *local loads_from;
    global load_t *local loads_to;
    const uint id = get_local_id(0), lane = id % LANES, warp = id / LANES;
    const bool owns = id < OWNERS;
    local uint *warp_counters = counters + warp * DIGITS;
    local uint *warp_masks = masks + (VOTES ? 0 : warp * DIGITS);

    uint group = get_group_id(0);
    const uint passes = running_passes(varying, even);
#if LOOKS_BACK
    /* Tiles are handed out by ticket, so each one that is waited for is running. */
    if (id == 0)
        moves[0] = atomic_inc(&board[shift / 8]);
    barrier(CLK_LOCAL_MEM_FENCE);
    group = moves[0];
#endif
    if (!is_running(passes, shift))
        return;
    const uint row = group / parts, part = group - row * parts;
    const size_t row_start = (size_t)row * length;
    keys_in = PASS_SOURCE(keys_in, keys_out, keys_spare) + row_start;
    if (id == 0) {
        keys_to = PASS_TARGET(keys_out, keys_spare) + row_start;
        if (CARRIES && (loads_in || passes_before(passes, shift)))
            loads_from = PASS_SOURCE(loads_in, loads_out, loads_spare) + row_start;
        else
            loads_from = 0;
        loads_to = CARRIES ? PASS_TARGET(loads_out, loads_spare) + row_start : 0;
    }

    /* Where the next key of each owned digit goes. */
    place_t next[OWNED];
#if LOOKS_BACK
    const uint parity = passes_before(passes, shift) % 2 ? 0 : PARITY;
    global uint *post = board + ((size_t)group + 1) * DIGITS + id;
    next[0] = 0;
    if (part == 0)
        next[0] = sum_before(
            scratch, owns ? counts[((size_t)row * (KEY_BITS / 8) + shift / 8) * DIGITS + id] : 0);
    const place_t start = part * TILE;
#else
    place_t owned_total = 0;
    for (int j = 0; owns && j < OWNED; j++) {
        global const uint *column = counts + (size_t)row * parts * DIGITS + id * OWNED + j;
        place_t earlier = owned_total;
        for (uint other = 0; other < parts; other++) {
            const uint count = column[other * DIGITS];
            owned_total += count;
            earlier += other < part ? count : 0;
        }
        next[j] = earlier;
    }
    const place_t lower_digits = sum_before(scratch, owned_total);
    for (int j = 0; owns && j < OWNED; j++)
        next[j] += lower_digits;
    for (place_t start = part * share; start < min(length, part * share + share); start += TILE)
#endif
    {
        /* The last tile is filled with keys that stay at its end. */
        const uint valid = min(length - start, (place_t)TILE), first = warp * LANES * ITEMS + lane;
        raw_t keys[ITEMS];
        global const raw_t *own_keys = keys_in + start + first;
        if (valid == TILE) {
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                keys[k] = own_keys[k * LANES];
        } else {
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                keys[k] = first + k * LANES < valid ? own_keys[k * LANES] : last_key(flip);
        }
#pragma unroll
        for (int k = 0; k < DIGITS / LANES; k++) {
            warp_counters[k * LANES + lane] = 0;
            if (!VOTES)
                warp_masks[k * LANES + lane] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            atomic_inc(&warp_counters[digit_of(keys[k], flip, shift)]);
        barrier(CLK_LOCAL_MEM_FENCE);

        uint totals[OWNED], owned_sum = 0;
        for (int j = 0; j < OWNED; j++) {
            totals[j] = 0;
            if (owns) {
#pragma unroll
                for (int other = 0; other < WARPS; other++)
                    totals[j] += counters[other * DIGITS + id * OWNED + j];
            }
            owned_sum += totals[j];
        }
#if LOOKS_BACK
        if (owns)
            post_word(post, (next[0] + totals[0]) << 2 | parity | (part == 0 ? WHOLE : 0));
#endif
        const uint owned_start = sum_before(scratch, owned_sum);
        uint place = owned_start;
        for (int j = 0; owns && j < OWNED; j++) {
#pragma unroll
            for (int other = 0; other < WARPS; other++) {
                const uint count = counters[other * DIGITS + id * OWNED + j];
                counters[other * DIGITS + id * OWNED + j] = place;
                place += count;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        uint places[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            places[k] = take_place(warp_counters, warp_masks, digit_of(keys[k], flip, shift), lane);
            staged.keys[places[k]] = keys[k];
        }
#if LOOKS_BACK
        if (owns && part > 0) {
            next[0] = look_back(post, part, parity);
            post_word(post, (next[0] + totals[0]) << 2 | parity | WHOLE);
        }
#endif
        place = owned_start;
        for (int j = 0; owns && j < OWNED; j++) {
            moves[id * OWNED + j] = next[j] - place;
            next[j] += totals[j];
            place += totals[j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        place_t targets[ITEMS];
        keys_out = keys_to;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const uint at = k * GROUP + id;
            const raw_t key = staged.keys[at];
            targets[k] = moves[digit_of(key, flip, shift)] + at;
            if (at < valid)
                keys_out[targets[k]] = key;
        }
#if CARRIES
        barrier(CLK_LOCAL_MEM_FENCE);
        loads_in = loads_from;
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            staged.loads[places[k]] =
                load_at(loads_in, 0, start + min(first + k * LANES, valid - 1));
        barrier(CLK_LOCAL_MEM_FENCE);
        loads_out = loads_to;
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (k * GROUP + id < valid)
                loads_out[targets[k]] = staged.loads[k * GROUP + id];
#endif
    }
}
