/* What the kernels share that use Hopper's tensor cores, with PTX's wgmma.
 *
 * Four warps start an instruction together, on 64 rows, and it runs while they go on. Lane 4g +
 * t of each has rows g and g + 8 of its 16, and of every eight lines on the right, the sums of
 * lines 2t and 2t + 1. OpenCL's compiler refuses these instructions, so they are comments here,
 * and tensor_cores.c edits the PTX. */

#define EIGHT(c, i)                                                                             \
    "+f"(c[i]), "+f"(c[i + 1]), "+f"(c[i + 2]), "+f"(c[i + 3]), "+f"(c[i + 4]), "+f"(c[i + 5]), \
        "+f"(c[i + 6]), "+f"(c[i + 7])
#define THIRTY_TWO(c, i) EIGHT(c, i), EIGHT(c, i + 8), EIGHT(c, i + 16), EIGHT(c, i + 24)

/* These take the operands of the sums, so that the compiler moves no use of them across. */
#define FENCE(sums) asm volatile("//HOPPER wgmma.fence.sync.aligned;" : sums::"memory")
#define WAIT_FOR_ALL(sums) \
    asm volatile("//HOPPER wgmma.wait_group.sync.aligned 0;" : sums::"memory")
#define COMMIT() asm volatile("//HOPPER wgmma.commit_group.sync.aligned;" ::: "memory")
#define WAIT_FOR_ALL_BUT_LAST() \
    asm volatile("//HOPPER wgmma.wait_group.sync.aligned 1;" ::: "memory")

/* Tells the cores that a slab is at `address` in local memory. Each line is eight pieces of 16
 * bytes, permuted by an XOR with the line's number. Adding 2 moves a description on by two
 * pieces. */
INLINE ulong describe(uint address)
{
    return (address & 0x3ffff) >> 4 | 1ul << 16 | 64ul << 32 | 1ul << 62;
}

/* The right factor's lines are permuted in sixteens, so that the two pairs of sums that a lane
 * holds among them are four neighbouring columns. */
INLINE uint place_of_column(uint column)
{
    return (column & ~14u) | (column & 12) >> 1 | (column & 2) << 2;
}

INLINE uint column_at_place(uint place)
{
    return (place & ~14u) | (place & 6) << 1 | (place & 8) >> 2;
}

/* Of the columns from 16j + 4t on, in row g + 8h. */
INLINE float4 four_sums(const float *sums, int j, int h)
{
    const float *pairs = sums + 8 * j + 2 * h;
    return (float4)(pairs[0], pairs[1], pairs[4], pairs[5]);
}

INLINE int significant_bits(uint mantissas)
{
    uint bits = mantissas | 1 << 23;
    return clz(bits & -bits) - 7;
}

/* Whether splitting into two terms of 11 bits would spoil exact products, given the OR of each
 * factor's mantissas. Plain products of short numbers, such as whole ones, are exact. Those of the
 * terms are only if one number fits a term, and the other fits two. */
INLINE bool spoils_exact_products(uint left_mantissas, uint right_mantissas)
{
    int left = significant_bits(left_mantissas), right = significant_bits(right_mantissas);
    bool terms_are_exact = min(left, right) <= 11 && max(left, right) <= 22;
    return left + right <= 25 && !terms_are_exact;
}

