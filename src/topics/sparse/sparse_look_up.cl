/* Reads elements of a sparse matrix by their places. `bits` is any type of a value's size. */

/* The whole matrix in row order, or with a `width` of 0, the diagonal from (row, column). */
QI_KERNEL(GROUP) sparse_look_up(QI_TASK global const int *offsets, global const int *indices,
                                global const bits *values, global bits *out, index_t count,
                                int width, int first_row, int first_column)
{
#if QI_CHUNKS
    index_t share = count / (index_t)QI_GROUPS + 1, step = 1;
    index_t at = share * (index_t)QI_GROUP, end = min(at + share, count);
#else
    index_t at = (index_t)QI_GROUP * GROUP + (index_t)get_local_id(0);
    index_t end = count, step = (index_t)QI_GROUPS * GROUP;
#endif
    for (; at < end; at += step) {
        int row = width ? at / width : first_row + at;
        int column = width ? at % width : first_column + at;
        int low = offsets[row], row_end = offsets[row + 1];
        for (int high = row_end; low < high;) {
            int middle = low + (high - low) / 2;
            if (indices[middle] < column)
                low = middle + 1;
            else
                high = middle;
        }
        out[at] = low < row_end && indices[low] == column ? values[low] : (bits)0;
    }
}
