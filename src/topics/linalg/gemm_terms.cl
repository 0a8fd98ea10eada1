/* A float32 product on Hopper's tensor cores that packs nothing, for factors that are used too
 * few times to earn that back.
 *
 * Each number is split, as it is read, into a high and a low term of 11 significant bits (TF32).
 * Then low * high, high * low and high * high give its full precision. The left factor goes
 * straight to registers, and the right one to local memory, a slab 32 deep at a time. A tile
 * that the terms do not serve is not written, and its verdict leaves it to gemm_tiles.cl.
 *
 * A lane reads whole runs along the depth. So of every 16 depths, number 4t + e is piece e's
 * word t. */

#define TILE 64
#define GROUP_SIZE 128
#define TERM_PIECES (TILE * 8) /* of one term of a slab */
#define ITEM (uint)get_local_id(0)

#define START(c, left, right, adds)                                                                \
    asm volatile("//HOPPER wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 {"                  \
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, "     \
                 "%17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"       \
                 "}, {%32, %33, %34, %35}, %36, %37, 1, 1;"                                        \
                 : THIRTY_TWO(c, 0)                                                                \
                 : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "l"(right), "n"(adds))

/* What a work-item has seen: each factor's mantissas, twice the bits of the smallest size other
 * than zero, less one, and whether some sum is not finite. */
typedef struct {
    uint left_bits, right_bits, least, overflowed;
} survey;

/* Adding a number to 2^13 times itself rounds it to 11 bits. This is done in floats, which have
 * twice the rate of integers. The cores ignore the low term's last bit. */
INLINE void split(float4 values, bool is_left, survey *seen, uint4 *high, uint4 *low)
{
    float4 rounded = fma(values, (float4)-0x1p13f, fma(values, (float4)0x1p13f, values));
    *high = as_uint4(rounded);
    *low = as_uint4(values - rounded);
    uint4 words = as_uint4(values), sizes = 2 * words - 1;
    uint bits = words.x | words.y | words.z | words.w;
    seen->left_bits |= is_left ? bits : 0;
    seen->right_bits |= is_left ? 0 : bits;
    seen->least = min(min(min(min(seen->least, sizes.x), sizes.y), sizes.z), sizes.w);
}

/* No low term may underflow. A number that is infinite, NaN or too large to split shows in the
 * sums. */
INLINE bool terms_serve(survey seen)
{
    if (seen.least < 2 * as_uint(0x1p-100f) || seen.overflowed)
        return false;
    return !spoils_exact_products(seen.left_bits, seen.right_bits);
}

/* Four neighbours along the depth, or along the lines, with zeros past `lines` and `depth`. */
INLINE float4 read_four(SOURCE_PARAMETERS, bool is_left, bool along_depth, factor matrix, int line,
                        int k, int lines, int depth)
{
    run values = {(float4)0};
    index_t at = position_in(matrix, is_left, line, k);
    index_t step = along_depth ? matrix.depth_stride : matrix.line_stride;
    if (has_runs(is_left) && lies_along_depth(is_left) == along_depth) {
        if (line < lines && k < depth)
            values.whole = read_run(SOURCES, is_left, at);
        return values.whole;
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (line + (along_depth ? 0 : i) < lines && k + (along_depth ? i : 0) < depth)
            values.at[i] = read_element(SOURCES, is_left, at + i * step);
    return values.whole;
}

INLINE int upper_row(void)
{
    return ITEM / 32 * 16 + ITEM % 32 / 4;
}

/* On the right, a work-item reads the same run of four lines, or the same piece of four. */
INLINE void fetch(SOURCE_PARAMETERS, task at, float4 *left, float4 *right)
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        left[i] = read_four(SOURCES, true, true, at.left, upper_row() + i % 2 * 8,
                            i / 2 * 16 + ITEM % 4 * 4, at.height, at.length);
        int column = RIGHT_ALONG_DEPTH ? column_at_place(16 * i + ITEM / 8) : ITEM / 8 * 4;
        int k = RIGHT_ALONG_DEPTH ? ITEM % 8 * 4 : ITEM % 8 / 4 * 16 + 4 * i + ITEM % 4;
        right[i] = read_four(SOURCES, false, RIGHT_ALONG_DEPTH, at.right, column, k, at.width,
                             at.length);
    }
}

INLINE uint word_of(uint4 words, int i)
{
    return i == 0 ? words.x : i == 1 ? words.y : i == 2 ? words.z : words.w;
}

INLINE void stage(local uint4 *term, const uint4 *values)
{
#pragma unroll
    for (uint i = 0; i < 4; i++) {
#if RIGHT_ALONG_DEPTH
        uint place = 16 * i + ITEM / 8;
#pragma unroll
        for (uint e = 0; e < 4; e++) {
            local uint4 *piece = term + 8 * place + ((ITEM & 4) + e ^ place) % 8;
            ((local uint *)piece)[ITEM % 4] = word_of(values[i], e);
        }
#else
        uint place = place_of_column(ITEM / 8 * 4 + i);
        term[8 * place + (ITEM ^ place) % 8] =
            (uint4)(word_of(values[0], i), word_of(values[1], i), word_of(values[2], i),
                    word_of(values[3], i));
#endif
    }
}

/* The four operands of each step of eight depths, from the runs of rows g and g + 8. */
INLINE void arrange(uint4 *steps, uint4 upper, uint4 lower)
{
    steps[0] = (uint4)(upper.x, lower.x, upper.y, lower.y);
    steps[1] = (uint4)(upper.z, lower.z, upper.w, lower.w);
}

INLINE void multiply_slab(float *terms, const uint4 *high, const uint4 *low, local uint4 *slab)
{
    ulong right_high = describe((uint)(size_t)slab), right_low = right_high + TERM_PIECES;
    FENCE(THIRTY_TWO(terms, 0));
    START(terms, low[0], right_high, 0);
#pragma unroll
    for (int step = 1; step < 4; step++)
        START(terms, low[step], right_high + 2 * step, 1);
#pragma unroll
    for (int step = 0; step < 4; step++)
        START(terms, high[step], right_low + 2 * step, 1);
#pragma unroll
    for (int step = 0; step < 4; step++)
        START(terms, high[step], right_high + 2 * step, 1);
    COMMIT();
    WAIT_FOR_ALL(THIRTY_TWO(terms, 0));
}

INLINE survey combine(local survey *all, survey seen)
{
    asm volatile("redux.sync.or.b32 %0, %0, -1; redux.sync.or.b32 %1, %1, -1; "
                 "redux.sync.min.u32 %2, %2, -1; redux.sync.or.b32 %3, %3, -1;"
                 : "+r"(seen.left_bits), "+r"(seen.right_bits), "+r"(seen.least),
                   "+r"(seen.overflowed));
    if (ITEM % 32 == 0)
        all[ITEM / 32] = seen;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int warp = 0; warp < GROUP_SIZE / 32; warp++)
        seen = (survey){seen.left_bits | all[warp].left_bits,
                        seen.right_bits | all[warp].right_bits,
                        min(seen.least, all[warp].least),
                        seen.overflowed | all[warp].overflowed};
    return seen;
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
multiply_terms(WRITER_PARAMETERS, SOURCE_PARAMETERS, PRODUCT_PARAMETERS, global uchar *verdicts)
{
    local uint4 slabs[2][2 * TERM_PIECES] __attribute__((aligned(1024)));
    local survey surveys[GROUP_SIZE / 32];
    task at = task_at(get_group_id(0), TILE, TILE, PRODUCT_ARGUMENTS);
    survey seen = {0, 0, UINT_MAX, 0};
    float sums[32], terms[32];
#pragma unroll
    for (int i = 0; i < 32; i++)
        sums[i] = terms[i] = 0;

    float4 left[4], right[4];
    fetch(SOURCES, at, left, right);
    for (int turn = 0; at.length > 0; turn ^= 1) {
        uint4 high[4], low[4], highs[2], lows[2];
#pragma unroll
        for (int i = 0; i < 4; i++)
            split(right[i], false, &seen, &high[i], &low[i]);
        stage(slabs[turn], high);
        stage(slabs[turn] + TERM_PIECES, low);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#pragma unroll
        for (int i = 0; i < 4; i += 2) {
            split(left[i], true, &seen, &highs[0], &lows[0]);
            split(left[i + 1], true, &seen, &highs[1], &lows[1]);
            arrange(high + i, highs[0], highs[1]);
            arrange(low + i, lows[0], lows[1]);
        }
        at.length -= 32;
        at.left.start += 32 * left_step;
        at.right.start += 32 * right_step;
        fetch(SOURCES, at, left, right);
        barrier(CLK_LOCAL_MEM_FENCE);
        /* The cores round toward zero, which would bias a long sum, so theirs end with each
         * slab. */
        multiply_slab(terms, high, low, slabs[turn]);
#pragma unroll
        for (int i = 0; i < 32; i++)
            sums[i] += terms[i];
    }

#pragma unroll
    for (int i = 0; i < 32; i++)
        seen.overflowed |= !isfinite(sums[i]);
    bool is_served = terms_serve(combine(surveys, seen));
    if (ITEM == 0)
        verdicts[get_group_id(0)] = is_served;
    if (!is_served)
        return;
#pragma unroll
    for (int j = 0; j < 4; j++) {
#pragma unroll
        for (int h = 0; h < 2; h++) {
            int row = upper_row() + 8 * h, column = 16 * j + ITEM % 4 * 4;
            run values = {four_sums(sums, j, h)};
            if (row < at.height && column < at.width)
                WRITE_RUN(at.corner + row * columns + column, values, at.width - column);
        }
    }
}
