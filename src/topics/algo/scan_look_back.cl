/* The scan of one long line in a single pass, by Merrill and Garland's decoupled look-back.
 *
 * A group scans its tile and posts the total, then reads earlier tiles' posts until it meets one
 * that covers everything before it. Tiles are handed out by ticket, so each one that is waited for
 * is running. Every word of a post travels with its kind in one 64-bit store, and needs no fence. */

#define SCAN_WORDS ((sizeof(scan_state) + 3) / 4)
#define SCAN_WARP_ELEMENTS (32 * SCAN_RUNS * SCAN_WIDTH)
#define SCAN_FIRST_PAUSE 1000 /* nanoseconds */
#define SCAN_PAUSE 400
enum { SCAN_UNPOSTED, SCAN_OWN_TOTAL, SCAN_WHOLE_TOTAL };

typedef union {
    scan_state state;
    uint words[SCAN_WORDS];
} scan_words;

static scan_state scan_from(const scan_state state, const int lane)
{
    scan_words moved = {.words = {0}};
    moved.state = state;
#pragma unroll
    for (int k = 0; k < SCAN_WORDS; k++)
        moved.words[k] = warp_from(moved.words[k], lane);
    return moved.state;
}

static scan_state scan_warp(scan_state state, const int lane)
{
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const scan_state other = scan_from(state, lane - distance);
        if (lane >= distance)
            state = scan_join(other, state);
    }
    return state;
}

static void scan_post(global ulong *post, const scan_state state, const uint kind)
{
    scan_words sent = {.words = {0}};
    sent.state = state;
#pragma unroll
    for (int k = 0; k < SCAN_WORDS; k++)
        post_pair(post + k, upsample(kind, sent.words[k]));
}

/* A post that is being overwritten counts as not there yet. */
static uint scan_peek(global const ulong *post, scan_words *seen)
{
    uint kinds = 0;
#pragma unroll
    for (int k = 0; k < SCAN_WORDS; k++) {
        const ulong pair = peek_pair(post + k);
        seen->words[k] = (uint)pair;
        kinds |= 1u << (uint)(pair >> 32);
    }
    return kinds == 1 << SCAN_OWN_TOTAL     ? SCAN_OWN_TOTAL
           : kinds == 1 << SCAN_WHOLE_TOTAL ? SCAN_WHOLE_TOTAL
                                            : SCAN_UNPOSTED;
}

/* All that comes before the tile. One warp calls it, and looks at 32 tiles at a time, of which it
 * needs those from the last whole total on. Asking too often slows the posts that it waits for. */
static scan_state scan_earlier(global const ulong *posts, const int tile, const int lane)
{
    scan_state before = SCAN_NOTHING;
    warp_sleep(SCAN_FIRST_PAUSE);
    for (int other = tile - 32 + lane;; other -= 32) {
        scan_words seen;
        seen.state = SCAN_NOTHING;
        uint kind = other < 0 ? SCAN_WHOLE_TOTAL : SCAN_UNPOSTED, whole;
        for (;; warp_sleep(SCAN_PAUSE)) {
            if (kind == SCAN_UNPOSTED)
                kind = scan_peek(posts + other * SCAN_WORDS, &seen);
            whole = warp_vote(kind == SCAN_WHOLE_TOTAL);
            if (!warp_vote(whole >> lane <= 1 && kind == SCAN_UNPOSTED))
                break;
        }
        if (whole >> lane > 1)
            seen.state = SCAN_NOTHING;
        before = scan_join(scan_from(scan_warp(seen.state, lane), 31), before);
        if (whole)
            return before;
    }
}

static void scan_park(local scan_state *row, const scan_state *running)
{
#pragma unroll
    for (int k = 0; k < SCAN_WIDTH; k++)
        row[k * GROUP + get_local_id(0)] = running[k];
}

/* `board` is zeroed, and holds the ticket counter and then the posts. A lone tile has none. */
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
scan_look_back(SCAN_PARAMETERS, global ulong *board, const index_t length)
{
    local scan_state warp_totals[GROUP / 32], warp_carries[GROUP / 32];
    local scan_state parked[SCAN_PARKED][SCAN_WIDTH * GROUP];
    local int ticket;
    const int id = get_local_id(0), lane = id % 32, warp = id / 32;
    if (id == 0)
        ticket = board ? atomic_inc((global int *)board) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int tile = ticket;
    const index_t first =
        ((index_t)tile * (GROUP / 32) + warp) * SCAN_WARP_ELEMENTS + lane * SCAN_WIDTH;
    const bool full = ((index_t)tile + 1) * (GROUP / 32) * SCAN_WARP_ELEMENTS <= length;

    scan_state running[SCAN_RUNS][SCAN_WIDTH], before[SCAN_RUNS], total = SCAN_NOTHING;
    /* The first runs are parked in local memory. Without a branch between them, all the loads of a
     * full tile are in flight at once. A costly input keeps its loop, and so one copy of its code. */
    if (full && SCAN_RUNS > SCAN_PARKED) {
#pragma unroll
        for (int run = 0; run < SCAN_RUNS; run++) {
            const index_t at = first + run * 32 * SCAN_WIDTH;
            scan_load_run(SCAN_ARGUMENTS, at, at, 1, SCAN_WIDTH, running[run]);
            if (run < SCAN_PARKED)
                scan_park(parked[run], running[run]);
        }
    } else {
#pragma unroll 1
        for (int run = 0; run < SCAN_PARKED; run++) {
            const index_t at = first + run * 32 * SCAN_WIDTH;
            scan_load_run(SCAN_ARGUMENTS, at, at, 1, length - at, running[0]);
            scan_park(parked[run], running[0]);
        }
#pragma unroll
        for (int run = SCAN_PARKED; run < SCAN_RUNS; run++) {
            const index_t at = first + run * 32 * SCAN_WIDTH;
            scan_load_run(SCAN_ARGUMENTS, at, at, 1, length - at, running[run]);
        }
    }
#pragma unroll
    for (int run = 0; run < SCAN_RUNS; run++) {
        if (run < SCAN_PARKED)
            running[run][SCAN_WIDTH - 1] = parked[run][(SCAN_WIDTH - 1) * GROUP + id];
        const scan_state through = scan_join(total, scan_warp(running[run][SCAN_WIDTH - 1], lane));
        before[run] = scan_from(through, lane - 1);
        if (lane == 0)
            before[run] = total;
        total = scan_from(through, 31);
    }
    if (lane == 0)
        warp_totals[warp] = total;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (warp == 0) {
        scan_state through = SCAN_NOTHING, carry = SCAN_NOTHING;
        if (lane < GROUP / 32)
            through = warp_totals[lane];
        through = scan_warp(through, lane);
        if (board) {
            global ulong *posts = board + 1;
            if (lane == 31)
                scan_post(posts + tile * SCAN_WORDS, through, SCAN_OWN_TOTAL);
            carry = scan_earlier(posts, tile, lane);
            through = scan_join(carry, through);
            if (lane == 31)
                scan_post(posts + tile * SCAN_WORDS, through, SCAN_WHOLE_TOTAL);
        }
        if (lane == 0)
            warp_carries[0] = carry;
        if (lane + 1 < GROUP / 32)
            warp_carries[lane + 1] = through;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const scan_state carry = warp_carries[warp];
#pragma unroll
    for (int run = SCAN_RUNS - 1; run >= 0; run--) {
        const index_t at = first + run * 32 * SCAN_WIDTH;
#pragma unroll
        for (int k = 0; k < SCAN_WIDTH; k++)
            if (run < SCAN_PARKED)
                running[run][k] = parked[run][k * GROUP + id];
        scan_store_run(SCAN_ARGUMENTS, at, at, length, 1, length - at,
                       scan_join(carry, before[run]), running[run]);
    }
}
