/* Arithmetic on the elements of vectors, real or complex.
 *
 * The preamble defines the types of qi_add_types after `number_`, IS_COMPLEX, and GROUP,
 * the most work-items in a group. A launch may have any smaller power of two. */
#pragma OPENCL FP_CONTRACT ON

typedef number_element number;
typedef number_real real;

#if QI_CHUNKS
#define ITEM 0
#define ITEMS 1
#define BARRIER()
#else
#define ITEM ((int)get_local_id(0))
#define ITEMS ((int)get_local_size(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif
#define THIS_GROUP ((int)get_group_id(0))
#define GROUPS ((int)get_num_groups(0))

/* A loop over this work-item's share of 0 to count - 1, and one over its group's share. */
#if QI_CHUNKS
#define SHARE(count) ((count) / GROUPS + 1)
#define SHARE_START(count) (SHARE(count) * THIS_GROUP)
#define SHARE_END(count) min(SHARE_START(count) + SHARE(count), count)
#define FOR_ITEM_SHARE(i, count) \
    for (int i = SHARE_START(count), i##_end = SHARE_END(count); i < i##_end; i++)
#define FOR_GROUP_SHARE(i, count) FOR_ITEM_SHARE(i, count)
#else
#define FOR_ITEM_SHARE(i, count) \
    for (int i = get_global_id(0); i < (count); i += (int)get_global_size(0))
#define FOR_GROUP_SHARE(i, count) for (int i = THIS_GROUP; i < (count); i += GROUPS)
#endif

number times(number a, number b)
{
#if IS_COMPLEX
    return (number)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
#else
    return a * b;
#endif
}

/* For group.cl, which follows. */
#define GROUP_VALUE number
#define GROUP_JOIN(a, b) ((a) + (b))
