/* Packs one factor as float16 for gemm_ring.cl: the left one if IS_LEFT.
 *
 * The result is panels of 128 lines, each cut into slabs 64 deep, which lie exactly as the tensor
 * cores want them in local memory (gemm_wgmma.cl).
 *
 * With SCALED, the factor is float32. Each line is multiplied by the power of two that brings its
 * largest value just under 2^15. If TERMS is 2, each slab is followed by a slab of what rounding
 * lost, times 2^11. A record of each line tells gemm_judge.cl what that did to it.
 *
 * A complex product is a real one of twice the depth and twice the columns: column z of the right
 * factor becomes the lines (z.x, -z.y) and (z.y, z.x). */

#define GROUP_SIZE 256
#define PIECE (8 / PARTS)              /* elements in a piece */
#define SHARERS (GROUP_SIZE / LINES)   /* work-items on one line; a group takes LINES lines */
#define COPIES (IS_LEFT ? 1 : PARTS)   /* packed lines for each line */
#define BATCH 4                        /* pieces that are read before any is used */

/* With zeros past `depth`. */
INLINE float8 read_piece(SOURCE_PARAMETERS, factor matrix, index_t line, int piece, int depth)
{
    run halves[2];
#pragma unroll
    for (int h = 0; h < 2; h++) {
        int k = piece * PIECE + h * RUN;
        halves[h].whole = 0;
        if (has_runs(IS_LEFT) && lies_along_depth(IS_LEFT)) {
            if (k < depth)
                halves[h].whole = read_run(SOURCES, IS_LEFT, position_in(matrix, IS_LEFT, line, k));
            continue;
        }
#pragma unroll
        for (int i = 0; i < RUN; i++)
            if (k + i < depth)
                halves[h].at[i] =
                    read_element(SOURCES, IS_LEFT, position_in(matrix, IS_LEFT, line, k + i));
    }
    return (float8)(halves[0].whole, halves[1].whole);
}

INLINE uint to_pair(float2 values)
{
    uint bits;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(values.y), "f"(values.x));
    return bits;
}

INLINE uint4 to_halves(float8 values)
{
    return (uint4)(to_pair(values.s01), to_pair(values.s23), to_pair(values.s45),
                   to_pair(values.s67));
}

INLINE void write_piece(global uint4 *panels, int slabs, index_t line, uint piece, float8 values)
{
    uint place = IS_LEFT ? line % 128 : place_of_column(line % 128);
    global uint4 *slab = panels + ((size_t)(line / 128) * slabs + piece / 8) * TERMS * 1024;
    global uint4 *at = slab + place * 8 + (piece ^ place) % 8;
    uint4 high = to_halves(values);
    at[0] = high;
    if (TERMS == 2) {
        float8 rounded = (float8)(from_halves(high.lo), from_halves(high.hi));
        at[1024] = to_halves((values - rounded) * 0x1p11f);
    }
}

INLINE uint largest_of(uint8 values)
{
    uint4 four = max(values.lo, values.hi);
    return max(max(four.x, four.y), max(four.z, four.w));
}

INLINE int count_of(int8 truths)
{
    int4 four = truths.lo + truths.hi;
    return -(four.x + four.y + four.z + four.w);
}

/* A group packs `span` pieces of its lines, which with SCALED is all of them. `padded_lines` fill
 * whole tiles. */
kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
pack_panels(SOURCE_PARAMETERS, index_t offset, index_t lines, index_t line_stride, index_t step,
            index_t outer_stride, index_t inner_stride, index_t inner_batches, index_t padded_lines,
            int depth, int span, global uint4 *panels, global int4 *records, global char *exponents)
{
    int slabs = (PARTS * depth + 63) / 64, spans = (8 * slabs + span - 1) / span;
    index_t bands = padded_lines / LINES, group = get_group_id(0), batch = group / bands / spans;
    uint item = get_local_id(0);
    uint member = lies_along_depth(IS_LEFT) ? item / SHARERS : item % LINES;
    uint sharer = lies_along_depth(IS_LEFT) ? item % SHARERS : item / LINES;
    index_t line = group % bands * LINES + member;
    index_t packed_line = (batch * padded_lines + line) * COPIES;
    int first = group / bands % spans * span, end = min(first + span, 8 * slabs);
    int length = line < lines ? depth : 0;
    factor matrix = {offset + batch / inner_batches * outer_stride +
                         batch % inner_batches * inner_stride,
                     line_stride, step};
    float8 pieces[BATCH];

#if SCALED
    local uint largest[LINES], mantissas[LINES], large_counts[LINES], tiny_counts[LINES];
    if (sharer == 0)
        largest[member] = mantissas[member] = large_counts[member] = tiny_counts[member] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint8 most = 0, bits = 0;
    for (int piece = sharer; piece < end; piece += BATCH * SHARERS) {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            pieces[i] = read_piece(SOURCES, matrix, line, piece + i * SHARERS, length);
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            most = max(most, as_uint8(pieces[i]) & 0x7fffffff);
            bits |= as_uint8(pieces[i]);
        }
    }
    uint4 some_bits = bits.lo | bits.hi;
    atomic_max(&largest[member], largest_of(most));
    atomic_or(&mantissas[member], some_bits.x | some_bits.y | some_bits.z | some_bits.w);
    barrier(CLK_LOCAL_MEM_FENCE);
    int exponent = (int)(largest[member] >> 23) - 127 - 14;
    bool is_zero = largest[member] == 0;
    bool is_in_range = is_zero || (exponent >= -124 && largest[member] < as_uint(INFINITY));
    exponent = is_zero || !is_in_range ? 0 : exponent;
    float scale = as_float((127 - exponent) << 23);
    int large_count = 0, tiny_count = 0;
#endif

    for (int piece = first + sharer; piece < end; piece += BATCH * SHARERS) {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            pieces[i] = read_piece(SOURCES, matrix, line, piece + i * SHARERS,
                                   min(length, end * PIECE));
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            float8 values = pieces[i];
#if SCALED
            values *= scale;
            large_count += count_of(fabs(values) >= 0x1p4f);
            tiny_count += count_of(fabs(values) < 0x1p-14f && pieces[i] != 0);
#endif
            if (piece + i * SHARERS >= end)
                continue;
            if (COPIES == 2) {
                write_piece(panels, slabs, packed_line + 1, piece + i * SHARERS, values.s10325476);
                values.odd = -values.odd;
            }
            write_piece(panels, slabs, packed_line, piece + i * SHARERS, values);
        }
    }

#if SCALED
    atomic_add(&large_counts[member], large_count);
    atomic_add(&tiny_counts[member], tiny_count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (sharer < COPIES) {
        exponents[packed_line + sharer] = exponent;
        records[packed_line + sharer] =
            (int4)(is_in_range ? mantissas[member] & 0x7fffff : -1,
                   is_zero ? 0 : PARTS * depth - large_counts[member], tiny_counts[member], 0);
    }
#endif
}
