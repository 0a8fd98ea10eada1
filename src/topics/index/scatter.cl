/* Writes or adds value i at position i, both from a reader. A negative position is skipped.
 *
 * The preamble gives the reader, the values' types, place_t, and IS_HALF. Adding also has:
 *   T                  the type in which one real is summed
 *   WIDTH              of the reader; STORE_PLACES and STORE_VALUES copy its vectors to arrays
 *   IS_FLOAT, T_BITS   T is float, double, uint or ulong
 *   ATOMIC             work-items may meet at a position
 *   WIDE_ATOMICS       the device has them for 64 bits
 *   SUMS_LOCALLY       each group first sums into `extent` positions of local memory */

#define WORKER ((index_t)QI_GROUP * GROUP + (index_t)get_local_id(0))
#define WORKERS ((index_t)QI_GROUPS * GROUP)

#ifndef WIDTH

#if IS_HALF
#define PUT(value, at) ((global stored *)target)[at] = to_stored(value)
#elif PARTS == 2
#define PUT(value, at) vstore2(value, at, target)
#else
#define PUT(value, at) target[at] = value
#endif

/* For the last value to win, positions are first released, then claimed, then written. */
#define WRITE_ALL 0
#define RELEASE 1
#define CLAIM 2

/* With IN_ORDER, one work-item writes them all. */
#define IN_ORDER 4

QI_KERNEL(GROUP) put(QI_TASK READER_PARAMETERS, global real *target, global int *claims,
                     const index_t count, const int phase)
{
    if (phase == IN_ORDER && WORKER > 0)
        return;
    for (index_t i = WORKER; i < count; i += phase == IN_ORDER ? 1 : WORKERS) {
        const place_t at = read0(READER_ARGUMENTS, i);
        if (at < 0)
            continue;
        if (phase == RELEASE)
            atomic_xchg(claims + at, -1);
        else if (phase == CLAIM)
            atomic_max(claims + at, (int)i);
        else if (phase == WRITE_ALL || phase == IN_ORDER || claims[at] == i)
            PUT(read1(READER_ARGUMENTS, i), at);
    }
}

#else

#if WIDE_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

/* Tries until no other work-item came between the read and the write. */
#define ADD_BY_SWAPS(space, word, swap)                                      \
    word seen = 0, assumed;                                                  \
    do {                                                                     \
        assumed = seen;                                                      \
        seen = swap((volatile space word *)to, assumed, TO_BITS(TO_FLOAT(assumed) + value)); \
    } while (seen != assumed)

#ifdef __ENDIAN_LITTLE__
#define LOW 0
#else
#define LOW 1
#endif

#if !ATOMIC
#define ADD(space) *to += value
#elif IS_FLOAT && T_BITS == 32
#define TO_BITS as_uint
#define TO_FLOAT as_float
#define ADD(space) ADD_BY_SWAPS(space, uint, atomic_cmpxchg)
#elif IS_FLOAT
#define TO_BITS as_ulong
#define TO_FLOAT as_double
#define ADD(space) ADD_BY_SWAPS(space, ulong, atom_cmpxchg)
#elif T_BITS == 32
#define ADD(space) atomic_add(to, value)
#else
/* Whoever makes the low word wrap carries into the high one. */
#define ADD(space)                                                                  \
    const uint low = (uint)value, old = atomic_add((space uint *)to + LOW, low);    \
    const uint high = (uint)(value >> 32) + (old + low < low);                      \
    if (high)                                                                       \
    atomic_add((space uint *)to + (1 - LOW), high)
#endif

static void add_global(global T *to, T value)
{
#if ATOMIC && QI_PTX && IS_FLOAT && T_BITS == 32
    /* This instruction takes subnormal numbers for 0, which matters only beside tiny values. */
    if (fabs(value) > 0x1p-100f) {
        asm volatile("red.global.add.f32 [%0], %1;" ::"l"(to), "f"(value) : "memory");
        return;
    }
#endif
#if ATOMIC && QI_PTX && IS_FLOAT && T_BITS == 64
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(to), "d"(value) : "memory");
#elif ATOMIC && WIDE_ATOMICS && !IS_FLOAT
    atom_add(to, value);
#else
    ADD(global);
#endif
}

#if SUMS_LOCALLY
#define SPACE local
#define add_one add_local
static void add_local(local T *to, T value)
{
    ADD(local);
}
#else
#define SPACE global
#define add_one add_global
#endif

/* Adds every `step`th vector from `first` up to `end`, and with `tail` what vectors leave over. */
static void add_share(READER_PARAMETERS, SPACE T *sums, index_t first, index_t end, index_t step,
                      index_t count, bool tail)
{
    place_t at[WIDTH];
    T values[WIDTH * PARTS];
    for (index_t i = first; i < end; i += step) {
        STORE_PLACES(read0_wide(READER_ARGUMENTS, i * WIDTH), at);
        STORE_VALUES(read1_wide(READER_ARGUMENTS, i * WIDTH), values);
#pragma unroll
        for (int lane = 0; lane < WIDTH; lane++)
            for (int part = 0; part < PARTS && at[lane] >= 0; part++)
                add_one(sums + PARTS * (size_t)at[lane] + part, values[PARTS * lane + part]);
    }
    for (index_t i = count - count % WIDTH; tail && i < count; i++) {
        const place_t place = read0(READER_ARGUMENTS, i);
#if PARTS == 2
        vstore2(read1(READER_ARGUMENTS, i), 0, values);
#else
        values[0] = read1(READER_ARGUMENTS, i);
#endif
        for (int part = 0; part < PARTS && place >= 0; part++)
            add_one(sums + PARTS * (size_t)place + part, values[part]);
    }
}

#if QI_CHUNKS

/* One worker adds to the target in order. Several sum a stretch each into `copies` of their own,
 * which a last launch adds to the target. */
QI_KERNEL(GROUP) add(QI_TASK READER_PARAMETERS, global T *target, const index_t count,
                     const place_t extent, global T *copies, const int copy_count,
                     const int merging)
{
    const size_t size = PARTS * (size_t)extent;
    const index_t worker = WORKER, workers = WORKERS, vectors = count / WIDTH;
    if (merging) {
        for (int copy = 0; copy < copy_count; copy++)
            for (size_t i = 0; i < size; i++)
                if (copies[copy * size + i] != 0)
                    target[i] += copies[copy * size + i];
        return;
    }
    global T *sums = copy_count ? copies + worker * size : target;
    for (size_t i = 0; copy_count && i < size; i++)
        sums[i] = 0;
    const index_t share = (vectors + workers - 1) / workers;
    add_share(READER_ARGUMENTS, sums, worker * share, min(vectors, (worker + 1) * share), 1, count,
              worker == workers - 1);
}

#else

QI_KERNEL(GROUP) add(QI_TASK READER_PARAMETERS, global T *target, const index_t count,
                     const place_t extent, local T *sums)
{
    const index_t worker = WORKER, workers = WORKERS;
#if SUMS_LOCALLY
    for (int i = get_local_id(0); i < PARTS * extent; i += GROUP)
        sums[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    add_share(READER_ARGUMENTS, sums, worker, count / WIDTH, workers, count, worker == 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < PARTS * extent; i += GROUP)
        if (sums[i] != 0)
            add_global(target + i, sums[i]);
#else
    add_share(READER_ARGUMENTS, target, worker, count / WIDTH, workers, count, worker == 0);
#endif
}

#endif
#endif
