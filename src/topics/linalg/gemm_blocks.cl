/* A matrix product for CPUs. One work-item computes a block of the result, a slice of the depth
 * at a time, and keeps STRIP rows of VECTORS vectors in registers. Sums wait in local memory for
 * the next slice, and are written after the last.
 *
 * A factor is packed into local memory so that it stays in the caches, unless the preamble says
 * LEFT_IN_PLACE (its rows are runs already) or RIGHT_IN_PLACE (few rows read it).
 *
 * In a complex product, the real parts of the left factor meet a row of the right one, and the
 * imaginary parts meet that row times i. */

#define PANEL (VECTORS * RUN) /* columns that are summed together */

/* PoCL compiles a kernel's body several times over, but a function that is kept apart only once. */
#define APART static __attribute__((noinline))

#define LOCAL_VECTOR(at) (*(local loose_vector *)(at))

#if LEFT_IN_PLACE
#define LEFT_SPACE global
#define LEFT_STEP PARTS
#else
#define LEFT_SPACE local
#define LEFT_STEP (BAND * PARTS)
#endif

#if RIGHT_IN_PLACE
#define RIGHT_SPACE global
#else
#define RIGHT_SPACE local
#endif

INLINE void transpose(vector *square)
{
#pragma unroll
    for (int round = 1; round < RUN; round *= 2) {
        vector mixed[RUN];
#pragma unroll
        for (int i = 0; i < RUN / 2; i++) {
            mixed[i] = (vector)(square[2 * i].even, square[2 * i + 1].even);
            mixed[i + RUN / 2] = (vector)(square[2 * i].odd, square[2 * i + 1].odd);
        }
#pragma unroll
        for (int i = 0; i < RUN; i++)
            square[i] = mixed[i];
    }
}

/* Where a run of lines starts in a packed factor. It is made of bands of `width` lines, and in a
 * band the values of each depth lie together. */
INLINE local real *packed_at(local real *packed, uint width, int depth, uint line, int k)
{
    return packed + PARTS * ((line / width * depth + k) * width + line % width);
}

/* Packs some lines, and fills the spare ones that will be multiplied too. What the memory held
 * before might be denormal, and so slow. */
INLINE void pack(SOURCE_PARAMETERS, bool is_left, local real *packed, factor matrix, int lines,
                 int depth)
{
    const int width = is_left ? BAND : PANEL;
    const int unit = is_left ? STRIP : PANEL, used_lines = (lines + unit - 1) / unit * unit;
    int whole_lines = lines / RUN * RUN, whole_depth = 0;
    if (has_runs(is_left) && !lies_along_depth(is_left)) {
        whole_depth = depth;
#pragma nounroll
        for (int k = 0; k < depth; k++)
#pragma nounroll
            for (int line = 0; line < whole_lines; line += RUN)
                LOCAL_VECTOR(packed_at(packed, width, depth, line, k)) =
                    read_run(SOURCES, is_left, position_in(matrix, is_left, line, k));
    } else if (has_runs(is_left) && PARTS == 1) {
        whole_depth = depth / RUN * RUN;
        whole_lines = used_lines;
#pragma nounroll
        for (int line = 0; line < used_lines; line += RUN) {
#pragma nounroll
            for (int k = 0; k < whole_depth; k += RUN) {
                vector square[RUN];
#pragma nounroll
                for (int i = 0; i < RUN; i++)
                    square[i] = read_run(SOURCES, is_left,
                                         position_in(matrix, is_left, min(line + i, lines - 1), k));
                transpose(square);
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    LOCAL_VECTOR(packed_at(packed, width, depth, line, k) + i * width) = square[i];
            }
        }
    }
#pragma nounroll
    for (int line = 0; line < used_lines; line += RUN) {
#pragma nounroll
        for (int k = line < whole_lines ? whole_depth : 0; k < depth; k++) {
            local element *to = (local element *)packed_at(packed, width, depth, line, k);
            LOCAL_VECTOR(to) = 0;
#pragma nounroll
            for (int i = 0; i < min(RUN, lines - line); i++)
                to[i] = read_element(SOURCES, is_left, position_in(matrix, is_left, line + i, k));
        }
    }
}

APART void pack_left(SOURCE_PARAMETERS, local real *packed, factor matrix, int lines, int depth)
{
    pack(SOURCES, true, packed, matrix, lines, depth);
}

APART void pack_right(SOURCE_PARAMETERS, local real *packed, factor matrix, int lines, int depth)
{
    pack(SOURCES, false, packed, matrix, lines, depth);
}

INLINE vector times_i(vector values)
{
    vector turned;
    turned.even = -values.odd;
    turned.odd = values.even;
    return turned;
}

/* Sets a strip of one panel of `sums` to a product, or adds the product to it. */
APART void multiply_strip(local real *sums, int pitch, LEFT_SPACE const real *const *strip,
                           RIGHT_SPACE const real *panel, index_t right_step, int depth,
                           bool is_first)
{
    const index_t panel_step = PARTS * (RIGHT_IN_PLACE ? right_step : PANEL);
    vector totals[STRIP][VECTORS];
#pragma unroll
    for (int i = 0; i < STRIP; i++)
#pragma unroll
        for (int j = 0; j < VECTORS; j++)
            totals[i][j] = 0;
#pragma nounroll
    for (size_t k = 0; k < depth * LEFT_STEP; k += LEFT_STEP, panel += panel_step) {
        vector row[VECTORS];
#pragma unroll
        for (int j = 0; j < VECTORS; j++)
            row[j] = ((RIGHT_SPACE const loose_vector *)panel)[j];
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
#pragma unroll
            for (int i = 0; i < STRIP; i++)
#pragma unroll
                for (int j = 0; j < VECTORS; j++)
                    totals[i][j] += strip[i][k + part] * (part ? times_i(row[j]) : row[j]);
        }
    }
#pragma unroll
    for (int i = 0; i < STRIP; i++) {
#pragma unroll
        for (int j = 0; j < VECTORS; j++) {
            local real *at = sums + i * pitch + j * PARTS * RUN;
            LOCAL_VECTOR(at) = is_first ? totals[i][j] : totals[i][j] + LOCAL_VECTOR(at);
        }
    }
}

APART void write_rows(WRITER_PARAMETERS, index_t at, index_t columns, local const real *sums,
                      int pitch, int height, int width)
{
#pragma nounroll
    for (int i = 0; i < height; i++, at += columns, sums += pitch) {
#pragma nounroll
        for (int j = 0; j < width;) {
            if (j + RUN <= width && (at + j) % RUN == 0) {
                WRITE_VECTOR(at + j, LOCAL_VECTOR(sums + PARTS * j));
                j += RUN;
            } else {
                WRITE_ELEMENT(at + j, ((local const element *)sums)[j]);
                j++;
            }
        }
    }
}

/* `block_rows` is a multiple of STRIP, and `block_columns` of PANEL. The memory holds a slice of
 * the right factor, a band of the left one, and the sums: of the whole block, or with one slice,
 * of a strip. */
QI_KERNEL(1)
multiply_blocks(QI_TASK WRITER_PARAMETERS, SOURCE_PARAMETERS, PRODUCT_PARAMETERS, int block_rows,
                int block_columns, int slice, local vector *memory)
{
    local real *panels = (local real *)memory;
    local real *band = panels + !RIGHT_IN_PLACE * PARTS * slice * block_columns;
    local real *block = band + !LEFT_IN_PLACE * PARTS * slice * BAND;
    const int pitch = PARTS * block_columns;

    task at = task_at(QI_GROUP, block_rows, block_columns, PRODUCT_ARGUMENTS);
    factor left = at.left, right = at.right;
    const int height = at.height, width = at.width, length = at.length;
    /* Panels that are read in place must be whole, so the last block reaches back into the one
     * before, and does not write those columns. */
    const int overlap = RIGHT_IN_PLACE ? -width & (PANEL - 1) : 0;
    right.start -= overlap;

#pragma nounroll
    for (int k = 0; k < length; k += slice) {
        int thickness = min(slice, length - k);
        if (!RIGHT_IN_PLACE)
            pack_right(SOURCES, panels, right, width, thickness);
#pragma nounroll
        for (int y = 0; y < height; y += STRIP) {
            LEFT_SPACE const real *strip[STRIP];
#if LEFT_IN_PLACE
#pragma unroll
            for (int i = 0; i < STRIP; i++)
                strip[i] = left_data + PARTS * position_in(left, true, min(y + i, height - 1), 0);
#else
            factor lower = {left.start + y * row_stride, row_stride, left_step};
            if (y % BAND == 0)
                pack_left(SOURCES, band, lower, min(height - y, BAND), thickness);
#pragma unroll
            for (int i = 0; i < STRIP; i++)
                strip[i] = band + PARTS * (y % BAND + i);
#endif
            local real *sums = block + (length > slice ? y * pitch : 0);
#pragma nounroll
            for (int x = 0; x < width; x += PANEL) {
#if RIGHT_IN_PLACE
                global const real *panel = right_data + PARTS * (right.start + x);
#else
                local const real *panel = panels + PARTS * x * thickness;
#endif
                multiply_strip(sums + PARTS * x, pitch, strip, panel, right_step, thickness,
                               k == 0);
            }
            if (k + slice >= length)
                write_rows(WRITER_ARGUMENTS, at.corner + y * columns, columns,
                           sums + PARTS * overlap, pitch, min(STRIP, height - y), width);
        }
        left.start += slice * left_step;
        right.start += slice * right_step;
    }
}
