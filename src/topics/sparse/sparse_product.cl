/* A sparse matrix times a vector, or times a dense matrix of `width` columns in row order. */

kernel void sparse_times_vector(MATRIX_PARAMETERS, global const number *restrict x,
                                global number *restrict y)
{
    local number scratch[MATRIX_SCRATCH];
    sink out = y;
    multiply_rows(MATRIX_ARGUMENTS, x, scratch, &out);
}

/* The grid's second axis takes the columns in bands. */
kernel void sparse_times_matrix(MATRIX_PARAMETERS, global const number *restrict x,
                                global number *restrict y, int width, int band)
{
    int left = get_group_id(1) * band, columns = min(band, width - left);
    FOR_GROUP_SHARE(block, block_count) {
        int4 first = blocks[block], next = blocks[block + 1];
        for (int i = ITEM; i < (next.x - first.x) * columns; i += ITEMS) {
            int row = first.x + i / columns, column = left + i % columns;
            number sum = 0;
            for (int piece = first.z; piece < next.z; piece++)
                sum += piece_sums[(size_t)piece * width + column];
            for (int at = offsets[row], end = next.z > first.z ? at : offsets[row + 1]; at < end;
                 at++)
                sum += ENTRY_TIMES(values[at], x[(size_t)indices[at] * width + column]);
            y[(size_t)row * width + column] = sum;
        }
    }
}

/* Sums the pieces of long rows; the grid's second axis takes the columns. */
kernel void sparse_pieces(global const int2 *restrict pieces, global const int *restrict indices,
                          global const entry *restrict values, global const number *restrict x,
                          global number *restrict piece_sums, int piece_count, int width)
{
    local number scratch[GROUP];
    for (int column = get_group_id(1); column < width; column += get_num_groups(1)) {
        FOR_GROUP_SHARE(piece, piece_count) {
            int2 span = pieces[piece];
            number sum = 0;
#pragma unroll 4
            for (int at = span.x + ITEM; at < span.y; at += ITEMS)
                sum += ENTRY_TIMES(values[at], x[(size_t)indices[at] * width + column]);
            sum = group_reduce(scratch, sum, ITEMS);
            if (ITEM == 0)
                piece_sums[(size_t)piece * width + column] = sum;
        }
    }
}
