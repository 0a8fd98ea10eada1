/* Substitution over some levels of a sparse triangular matrix; see solve/triangle.h. A launch of
 * several groups has one level. */

kernel void triangle_levels(global const int *restrict starts, global const int *restrict order,
                            global const int *restrict offsets, global const int *restrict indices,
                            global const number *restrict values,
                            global const number *restrict scale, global const number *b,
                            global number *x, int first_level, int end_level)
{
    for (int level = first_level; level < end_level; level++) {
        int first = starts[level], count = starts[level + 1] - first;
        FOR_ITEM_SHARE(i, count) {
            int row = order[first + i];
            number sum = scale ? times(scale[row], b[row]) : b[row];
            for (int at = offsets[first + i], end = offsets[first + i + 1]; at < end; at++)
                sum -= times(values[at], x[indices[at]]);
            x[row] = sum;
        }
#if !QI_CHUNKS
        barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    }
}
