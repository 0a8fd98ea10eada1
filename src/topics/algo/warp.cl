/* NVIDIA's warp operations, for which its OpenCL has no functions. All 32 lanes must take part. */

static uint warp_up(const uint word, const int distance)
{
    uint result;
    asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, -1;" : "=r"(result) : "r"(word), "r"(distance));
    return result;
}

static uint warp_from(const uint word, const int lane)
{
    uint result;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(word), "r"(lane));
    return result;
}

/* A bit for each lane whose `word` is not zero. */
static uint warp_vote(const uint word)
{
    uint lanes;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                 : "=r"(lanes)
                 : "r"(word));
    return lanes;
}

/* A bit for each lane whose `word` agrees with this lane's in the one bit of `mask`. */
static uint warp_agreeing(const uint word, const uint mask)
{
    uint lanes;
    asm volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
                 "vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
                 : "=r"(lanes)
                 : "r"(word), "r"(mask));
    return lanes;
}

static void warp_barrier(void)
{
    asm volatile("bar.warp.sync -1;" ::: "memory");
}

static void warp_sleep(const uint nanoseconds)
{
    asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
}

/* These pass whole words between running groups, and order nothing else. */
static void post_word(global uint *place, const uint word)
{
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(place), "r"(word) : "memory");
}

static uint peek_word(global const uint *place)
{
    uint word;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(place) : "memory");
    return word;
}

static void post_pair(global ulong *place, const ulong pair)
{
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(place), "l"(pair) : "memory");
}

static ulong peek_pair(global const ulong *place)
{
    ulong pair;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(pair) : "l"(place) : "memory");
    return pair;
}

