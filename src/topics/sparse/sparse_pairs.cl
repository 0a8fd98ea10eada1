/* The values of a product of two sparse matrices, whose pattern is known. Each entry is the dot
 * product of a row of the first with a row of the second's transpose, so no two work-items write to
 * one place, and the order of each sum is fixed. */

/* The first position from `low` up to `high` whose value is at least `wanted`. */
int lower_bound(global const int *list, int low, int high, int wanted)
{
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (list[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

kernel void sparse_times_sparse(global const int *a_offsets, global const int *a_indices,
                                global const number *a_values, global const int *b_offsets,
                                global const int *b_indices, global const number *b_values,
                                global const int *rows, global const int *columns,
                                global number *restrict values, int count)
{
    FOR_ITEM_SHARE(at, count) {
        int i = a_offsets[rows[at]], a_end = a_offsets[rows[at] + 1];
        int j = b_offsets[columns[at]], b_end = b_offsets[columns[at] + 1];
        number sum = 0;
        /* Searching, not stepping, lets a short row pass a very long one quickly. */
        while (i < a_end && j < b_end) {
            int left = a_indices[i], right = b_indices[j];
            if (left == right)
                sum += times(a_values[i++], b_values[j++]);
            else if (left < right)
                i = lower_bound(a_indices, i + 1, a_end, right);
            else
                j = lower_bound(b_indices, j + 1, b_end, left);
        }
        values[at] = sum;
    }
}
