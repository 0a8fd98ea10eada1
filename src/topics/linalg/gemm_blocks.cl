/* A matrix product for CPUs: one work-item packs a block of the left factor and a panel of the
 * right one so that they stay in the caches, and sums STRIP rows of one vector in registers.
 *
 * A complex product is a real one of twice the depth: each row of the panel is followed by that row
 * times i, which meets the imaginary parts of the block. */

#define WIDTH (LANES / PARTS) /* elements in a vector */

/* Strip after strip, with the STRIP values of each depth together. Spare rows repeat the last. */
static void pack_block(local real *block, global const real *left, index_t row_stride, index_t step,
                       int height, int depth)
{
    for (int top = 0; top < height; top += STRIP) {
        global const real *rows[STRIP];
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            rows[i] = left + PARTS * min(top + i, height - 1) * row_stride;
#pragma nounroll
        for (int k = 0; k < PARTS * depth; k++, block += STRIP) {
#pragma unroll
            for (int i = 0; i < STRIP; i++)
                block[i] = rows[i][k / PARTS * PARTS * step + k % PARTS];
        }
    }
}

static void pack_panel(local real *panel, global const real *right, index_t column_stride,
                       index_t step, int width, int depth)
{
#pragma nounroll
    for (int k = 0; k < depth; k++, panel += PARTS * LANES, right += PARTS * step) {
        if (column_stride == 1 && width == WIDTH) {
            STORE(LOAD(right), panel);
        } else {
#pragma unroll
            for (int i = 0; i < LANES; i++)
                panel[i] = right[PARTS * min(i / PARTS, width - 1) * column_stride + i % PARTS];
        }
#if PARTS == 2
        vector row = LOAD(panel), turned;
        turned.even = -row.odd;
        turned.odd = row.even;
        STORE(turned, panel + LANES);
#endif
    }
}

static void multiply_strip(global real *out, index_t pitch, local const real *strip,
                           local const real *panel, int height, int width, int steps, bool is_first)
{
    vector sums[STRIP];
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        sums[i] = 0;
#pragma unroll 2
    for (int k = 0; k < steps; k++, strip += STRIP, panel += LANES) {
        vector row = LOAD(panel);
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            sums[i] += strip[i] * row;
    }
    if (height == STRIP && width == WIDTH) {
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            STORE(is_first ? sums[i] : sums[i] + LOAD(out + i * pitch), out + i * pitch);
        return;
    }
    real edge[STRIP * LANES];
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        STORE(sums[i], edge + i * LANES);
    for (int i = 0; i < height; i++, out += pitch)
#pragma nounroll
        for (int j = 0; j < PARTS * width; j++)
            out[j] = is_first ? edge[i * LANES + j] : edge[i * LANES + j] + out[j];
}

kernel void multiply_blocks(global const real *left, index_t left_offset, index_t rows,
                            index_t row_stride, index_t left_step, index_t left_outer,
                            index_t left_inner, global const real *right, index_t right_offset,
                            index_t columns, index_t column_stride, index_t right_step,
                            index_t right_outer, index_t right_inner, global real *out,
                            index_t depth, index_t batches, index_t inner_batches, int span,
                            int block_rows, int block_columns, int slice, local real *panel)
{
    local real *block = panel + PARTS * slice * LANES;
    index_t blocks_across = (columns + block_columns - 1) / block_columns;
    index_t blocks_down = (rows + block_rows - 1) / block_rows;
    index_t group = get_group_id(0), matrix = group / blocks_across / blocks_down;
    index_t first_row = group / blocks_across % blocks_down * block_rows;
    index_t first_column = group % blocks_across * block_columns;
    index_t start = matrix / batches * span, batch = matrix % batches;
    index_t outer = batch / inner_batches, inner = batch % inner_batches;
    int height = min(rows - first_row, (index_t)block_rows);
    int width = min(columns - first_column, (index_t)block_columns);
    int length = min(depth - start, (index_t)span);
    left += PARTS * (left_offset + outer * left_outer + inner * left_inner +
                     first_row * row_stride + start * left_step);
    right += PARTS * (right_offset + outer * right_outer + inner * right_inner +
                      first_column * column_stride + start * right_step);
    out += PARTS * ((matrix * rows + first_row) * columns + first_column);

    for (int k = 0; k < length; k += slice) {
        int thickness = min(slice, length - k);
        pack_block(block, left + PARTS * k * left_step, row_stride, left_step, height, thickness);
        for (int x = 0; x < width; x += WIDTH) {
            pack_panel(panel, right + PARTS * (k * right_step + x * column_stride), column_stride,
                       right_step, min(WIDTH, width - x), thickness);
            for (int y = 0; y < height; y += STRIP)
                multiply_strip(out + PARTS * (y * columns + x), PARTS * columns,
                               block + y * PARTS * thickness, panel, min(STRIP, height - y),
                               min(WIDTH, width - x), PARTS * thickness, k == 0);
        }
    }
}
