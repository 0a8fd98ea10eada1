/* A pass of Stockham's method with a large radix, `length`. It transforms the second axis of
 * (outer, length, rest, done), multiplies by the twiddle factors for the `rest` that later passes
 * will transform, and stores the results as (outer, rest, length, done).
 *
 * A group takes a tile of lines through stages of small radices, in place in local memory, by
 * decimation in frequency. That leaves the rows in digit-reversed order, which the write undoes.
 * An inverse is a forward transform with the real and imaginary parts swapped before and after.
 *
 * The preamble defines the butterflies, dft2 and so on, and:
 *   TILE                   optional: a constant `tiling`, which specialises the kernel to it
 *   TILE_ELEMENTS          with TILE, its lines times their length
 *   FIRST, LAST            with TILE, the radices of stages that go straight from global memory to
 *                          registers, and back; 1 where the tile is only copied
 *   FIRST_DFT, LAST_DFT    their butterflies
 *   ROUNDS                 the first stage splits the lines into FIRST independent blocks. If local
 *                          memory cannot hold them all, they wait in registers for their round
 *   STAGES                 STAGE(radix, butterfly) for each stage between those two. Without TILE,
 *                          for each radix with a butterfly, and the table says which to run
 *   READ_RUN, WRITE_RUN    how many neighbouring elements a copy moves at once: 1 or LANES
 *   READS_ALONG, WRITES_ALONG   whether such a run of several lies along a line
 *   READ(at), WRITE(at, run)   move such a run */

#define INLINE static inline __attribute__((always_inline))

#define BLOCKS (FIRST / ROUNDS)

#if defined(TILE) && !QI_CHUNKS
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("nounroll")
#endif

/* A loop up to `radix`. Its constant bound lets a compiler unroll it before inlining it, which
 * keeps the butterfly's values in registers. */
#define FOR_RADIX(k, start) \
    _Pragma("unroll") for (int k = start; k < MOST_RADIX; k++) if (k < radix)

/* Row r of line l lies at r / block * block_pitch + r % block * row_pitch + l * line_pitch in local
 * memory, where a block is length / FIRST rows. The host picks pitches that spread the work-items
 * over the banks. */
typedef struct {
    int length;
    int shift; /* the tile has LANES << shift lines */
    int row_pitch, block_pitch, line_pitch;
    int reads_along, writes_along; /* neighbours in memory lie along a line, not across the lines */
    int inverse, is_last;
} tiling;

/* n / d for a small n. */
INLINE int quotient(int n, int d)
{
#ifdef TILE
    return (uint)n / (uint)d;
#else
    return (int)((n + 0.5f) * (1.0f / d));
#endif
}

/* A task as (line, part), of 1 << shift lines with `parts` tasks each. Work-items that run in step
 * take neighbouring addresses. */
INLINE int2 split_task(int task, int along, int parts, int shift)
{
    if (QI_CHUNKS || !along)
        return (int2)(task & ((1 << shift) - 1), task >> shift);
    int line = quotient(task, parts);
    return (int2)(line, task - line * parts);
}

/* Multiplies v[k] by w^k, given those powers of w that are below 4 or a multiple of it. The others
 * are quicker to multiply together than to load. */
INLINE void twiddle(vector *v, int radix, const element *powers)
{
    FOR_RADIX(k, 1)
        v[k] = times(v[k],
                     k < 4 || k % 4 == 0 ? powers[k] : product(powers[k & 3], powers[k & ~3]));
}

/* The same with factors from a table, where they lie `stride` apart. */
INLINE void twiddle_from(vector *v, int radix, global const element *roots, int stride)
{
#ifdef TILE
    if (stride == 1)
        return;
#endif
#if QI_CHUNKS
    FOR_RADIX(k, 1)
        v[k] = times(v[k], roots[k * stride]);
#else
    element powers[MOST_RADIX];
    FOR_RADIX(k, 1)
        powers[k] = roots[k * stride];
    twiddle(v, radix, powers);
#endif
}

INLINE void scatter(local element *to, int step, const vector *v, int radix)
{
    FOR_RADIX(k, 0)
        *(local vector *)(to + k * step) = v[k];
}

INLINE void gather(vector *v, int radix, local const element *from, int step)
{
    FOR_RADIX(j, 0)
        v[j] = *(local const vector *)(from + j * step);
}

/* A task's first place in the tile and its column of twiddle factors, in a stage that splits
 * transforms of radix * stride rows. */
INLINE int2 locate(tiling t, int task, int radix, int stride)
{
    int2 place = split_task(task, FIRST > 1 && t.reads_along, t.length / ROUNDS / radix, t.shift);
    int block = (uint)place.y % BLOCKS, butterfly = (uint)place.y / BLOCKS;
    int before = quotient(butterfly, stride) * stride, row = butterfly + before * (radix - 1);
    return (int2)(block * t.block_pitch + row * t.row_pitch + place.x * LANES * t.line_pitch,
                  butterfly - before);
}

/* A butterfly of any odd radix. Outputs k and radix - k share their sums of cosines and sines. */
INLINE void odd_butterfly(local element *at, int step, int radix, global const element *roots,
                          int stride, global const element *circle)
{
    vector sums[LARGEST_PRIME / 2 + 1], differences[LARGEST_PRIME / 2 + 1];
    vector start = *(local vector *)at, total = start;
#pragma nounroll
    for (int j = 1; 2 * j < radix; j++) {
        vector a = *(local vector *)(at + j * step), b = *(local vector *)(at + (radix - j) * step);
        sums[j] = a + b;
        differences[j] = times_minus_i(a - b);
        total += sums[j];
    }
    *(local vector *)at = total;
#pragma nounroll
    for (int k = 1; 2 * k < radix; k++) {
        vector cosines = start, sines = 0;
#pragma nounroll
        for (int j = 1, power = k; 2 * j < radix; j++) {
            cosines += sums[j] * circle[power].x;
            sines += differences[j] * circle[power].y;
            power += power + k < radix ? k : k - radix;
        }
        *(local vector *)(at + k * step) = times(cosines - sines, roots[k * stride]);
        *(local vector *)(at + (radix - k) * step) =
            times(cosines + sines, roots[(radix - k) * stride]);
    }
}

