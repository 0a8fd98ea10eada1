/* Compaction in two steps: a mask is packed to bits, and once the words' counts have been scanned,
 * each selected element is moved to its rank. */

#if PACKS
static uint single_bits(READER_PARAMETERS, const index_t at, const index_t count)
{
    uint bits = 0;
    for (int k = 0; k < count; k++)
        bits |= (uint)(read0(READER_ARGUMENTS, at + k) != 0) << k;
    return bits;
}

/* Bit k of the result is the lowest bit of byte k. */
static uint gather_bits(const uchar4 truths)
{
#ifdef __ENDIAN_LITTLE__
    return as_uint(truths) * 0x01020408u >> 24;
#else
    return as_uint(truths.wzyx) * 0x01020408u >> 24;
#endif
}
#endif

#if PACKS && QI_CHUNKS
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
pack_mask(READER_PARAMETERS, global uint *restrict words, const index_t size)
{
    const index_t count = (size + 31) / 32;
    const index_t share = (count + get_global_size(0) - 1) / get_global_size(0);
    const index_t first = get_global_id(0) * share, end = min(count, first + share);
    for (index_t word = first; word < end; word++) {
        uint bits = 0;
        if (word * 32 + 32 <= size) {
            for (int k = 0; k < 32; k += 8) {
                const uchar8 truths = min(read0_wide(READER_ARGUMENTS, word * 32 + k), (uchar8)1);
                bits |= (gather_bits(truths.lo) | gather_bits(truths.hi) << 4) << k;
            }
        } else {
            bits = single_bits(READER_ARGUMENTS, word * 32, size - word * 32);
        }
        words[word] = bits;
    }
}
#elif PACKS
/* Neighbours read neighbouring vectors, and pass their four bits on through local memory. */
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
pack_mask(READER_PARAMETERS, global uint *restrict words, const index_t size)
{
    local uchar quarters[GROUP * 8];
    const int id = get_local_id(0);
    const index_t first = (index_t)get_group_id(0) * GROUP * 32;
    if (first + GROUP * 32 <= size) {
        uchar4 truths[8];
#pragma unroll
        for (int k = 0; k < 8; k++)
            truths[k] = read0_wide(READER_ARGUMENTS, first + (k * GROUP + id) * 4);
#pragma unroll
        for (int k = 0; k < 8; k++)
            quarters[k * GROUP + id] = gather_bits(min(truths[k], (uchar4)1));
    } else {
        for (int k = id; k < GROUP * 8; k += GROUP)
            quarters[k] =
                single_bits(READER_ARGUMENTS, first + k * 4, min(size - first - k * 4, (index_t)4));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint bits = 0;
#pragma unroll
    for (int k = 0; k < 8; k++)
        bits |= (uint)quarters[id * 8 + k] << 4 * k;
    if (first + id * 32 < size)
        words[first / 32 + id] = bits;
}
#else
/* ends[w] counts the bits up to the end of word w. With PARTITIONS, the other elements follow the
 * selected ones. */
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
compact(READER_PARAMETERS, global stored *restrict out, global const uint *restrict words,
        global const rank_t *restrict ends, const index_t size)
{
    const index_t selected = PARTITIONS ? ends[(size - 1) / 32] : 0;
#if QI_CHUNKS
    const index_t count = (size + 31) / 32;
    const index_t share = (count + get_global_size(0) - 1) / get_global_size(0);
    const index_t first = get_global_id(0) * share, end = min(count, first + share);
    for (index_t word = first; word < end; word++) {
        const uint bits = words[word];
        index_t rank = ends[word] - popcount(bits), other = selected + word * 32 - rank;
        for (uint left = bits; left; left &= left - 1)
            out[rank++] = to_stored(read0(READER_ARGUMENTS, word * 32 + popcount(~left & (left - 1))));
        for (uint left = ~bits; PARTITIONS && left && other < size; left &= left - 1) {
            const index_t at = word * 32 + popcount(~left & (left - 1));
            if (at < size)
                out[other++] = to_stored(read0(READER_ARGUMENTS, at));
        }
    }
#else
    /* All the loads come before the first store, so that they overlap. */
    stored values[ITEMS];
    index_t ranks[ITEMS];
    const index_t first = (index_t)get_group_id(0) * GROUP * ITEMS + get_local_id(0);
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const uindex_t at = min(first + k * GROUP, size - 1);
        const uint bits = words[at / 32] >> at % 32;
        const index_t rank = ends[at / 32] - popcount(bits);
        ranks[k] = bits & 1 ? rank : PARTITIONS ? selected + (index_t)at - rank : -1;
        values[k] = to_stored(read0(READER_ARGUMENTS, at));
    }
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        if (ranks[k] >= 0 && first + k * GROUP < size)
            out[ranks[k]] = values[k];
#endif
}
#endif
