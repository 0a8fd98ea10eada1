/* A matrix product for GPUs: a group stages slices of both factors in local memory, and each of its
 * ACROSS by DOWN work-items keeps part of a TILE by TILE result in registers.
 *
 * Where local memory gains nothing, ACROSS and DOWN are 1: each work-item has a small tile to
 * itself and stages in registers, in groups of any size. */

#define RUN (LANES / PARTS) /* elements in a vector */
#define ITEMS (ACROSS * DOWN)
#define FETCHES (TILE * SLICE / RUN / ITEMS)
#define ROWS (TILE / DOWN)
#define COLUMNS (TILE / ACROSS)

#if ITEMS > 1
#define STAGING local
#define GROUP_SIZE __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
#define TILE_NUMBER get_group_id(0)
#define ITEM (int)get_local_id(0)
#define SETS 2                 /* so that one barrier a turn keeps writers behind readers */
#define PITCH (TILE / RUN + 1) /* in vectors; the spare one spreads a column over the banks */
#else
#define STAGING private
#define GROUP_SIZE
#define TILE_NUMBER get_global_id(0)
#define ITEM 0
#define SETS 1
#define PITCH (TILE / RUN)
#endif

typedef union {
    vector whole;
    element at[RUN];
} run;

static inline element add_product(element sum, element a, element b)
{
#if PARTS == 2
    return (element)(sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x);
#else
    return sum + a * b;
#endif
}

/* Where in a slice the work-item's fetch number `i` starts: (line, depth). */
static inline int2 place_of(int i, bool along_depth)
{
    int at = (i * ITEMS + ITEM) * RUN;
    return along_depth ? (int2)(at / SLICE, at % SLICE) : (int2)(at % TILE, at / TILE);
}

/* Reads the work-item's share of a slice, with zeros past its `lines` and its `depth`. */
static inline void fetch(run *share, global const real *slice, index_t line_stride,
                         index_t depth_stride, int lines, int depth, bool along_depth, bool runs)
{
    if (runs && lines == TILE && depth >= SLICE) {
#pragma unroll
        for (int i = 0; i < FETCHES; i++) {
            int2 place = place_of(i, along_depth);
            index_t at = along_depth ? place.x * line_stride + place.y
                                     : place.x + place.y * depth_stride;
            share[i].whole = *(global const vector *)(slice + PARTS * at);
        }
        return;
    }
#pragma unroll
    for (int i = 0; i < FETCHES; i++) {
#pragma unroll
        for (int j = 0; j < RUN; j++) {
            int2 place = place_of(i, along_depth) + (along_depth ? (int2)(0, j) : (int2)(j, 0));
            element value = 0;
            if (place.x < lines && place.y < depth) {
                global const real *at =
                    slice + PARTS * (place.x * line_stride + place.y * depth_stride);
#if PARTS == 2
                value = vload2(0, at);
#else
                value = *at;
#endif
            }
            share[i].at[j] = value;
        }
    }
}

static inline void stage(STAGING run *slice, const run *share, bool along_depth)
{
#pragma unroll
    for (int i = 0; i < FETCHES; i++) {
        int2 place = place_of(i, along_depth);
        if (along_depth) {
#pragma unroll
            for (int j = 0; j < RUN; j++)
                slice[(place.y + j) * PITCH + place.x / RUN].at[place.x % RUN] = share[i].at[j];
        } else {
            slice[place.y * PITCH + place.x / RUN].whole = share[i].whole;
        }
    }
}

kernel GROUP_SIZE void
multiply_tiles(global const real *restrict left, index_t left_offset, index_t rows,
               index_t row_stride, index_t left_step, index_t left_outer, index_t left_inner,
               global const real *restrict right, index_t right_offset, index_t columns,
               index_t column_stride, index_t right_step, index_t right_outer, index_t right_inner,
               global element *restrict out, index_t depth, index_t batches, index_t inner_batches,
               int span)
{
    STAGING run left_slices[SETS][SLICE * PITCH], right_slices[SETS][SLICE * PITCH];

    index_t tiles_across = (columns + TILE - 1) / TILE, tiles_down = (rows + TILE - 1) / TILE;
    index_t group = TILE_NUMBER, matrix = group / tiles_across / tiles_down;
    index_t first_row = group / tiles_across % tiles_down * TILE;
    index_t first_column = group % tiles_across * TILE;
    index_t start = matrix / batches * span, batch = matrix % batches;
#if ITEMS == 1
    if (start >= depth)
        return;
#endif
    index_t outer = batch / inner_batches, inner = batch % inner_batches;
    int height = min(rows - first_row, (index_t)TILE);
    int width = min(columns - first_column, (index_t)TILE);
    int remaining = min(depth - start, (index_t)span);
    left += PARTS * (left_offset + outer * left_outer + inner * left_inner +
                     first_row * row_stride + start * left_step);
    right += PARTS * (right_offset + outer * right_outer + inner * right_inner +
                      first_column * column_stride + start * right_step);

    /* Neighbours form blocks eight wide, which share more of their reads than a row would. */
    int item = ITEM;
#if ACROSS > 8
    int x = item % 8 + item / (8 * DOWN) * 8, y = item / 8 % DOWN;
#else
    int x = item % ACROSS, y = item / ACROSS;
#endif

    element sums[ROWS][COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            sums[i][j] = 0;

    run left_share[FETCHES], right_share[FETCHES];
    fetch(left_share, left, row_stride, left_step, height, remaining, LEFT_ALONG_DEPTH, LEFT_RUNS);
    fetch(right_share, right, column_stride, right_step, width, remaining, RIGHT_ALONG_DEPTH,
          RIGHT_RUNS);
    for (int turn = 0; remaining > 0; turn ^= SETS - 1) {
        stage(left_slices[turn], left_share, LEFT_ALONG_DEPTH);
        stage(right_slices[turn], right_share, RIGHT_ALONG_DEPTH);
#if ITEMS > 1
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        remaining -= SLICE;
        left += PARTS * SLICE * left_step;
        right += PARTS * SLICE * right_step;
        fetch(left_share, left, row_stride, left_step, height, remaining, LEFT_ALONG_DEPTH,
              LEFT_RUNS);
        fetch(right_share, right, column_stride, right_step, width, remaining, RIGHT_ALONG_DEPTH,
              RIGHT_RUNS);
#pragma unroll
        for (int k = 0; k < SLICE; k++) {
            run a[ROWS / RUN], b[COLUMNS / RUN];
#pragma unroll
            for (int i = 0; i < ROWS / RUN; i++)
                a[i].whole = left_slices[turn][k * PITCH + i * DOWN + y].whole;
#pragma unroll
            for (int j = 0; j < COLUMNS / RUN; j++)
                b[j].whole = right_slices[turn][k * PITCH + j * ACROSS + x].whole;
#pragma unroll
            for (int i = 0; i < ROWS; i++)
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    sums[i][j] =
                        add_product(sums[i][j], a[i / RUN].at[i % RUN], b[j / RUN].at[j % RUN]);
        }
    }

    out += (matrix * rows + first_row) * columns + first_column;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        int row = (i / RUN * DOWN + y) * RUN + i % RUN;
#pragma unroll
        for (int j = 0; j < COLUMNS; j += RUN) {
            int column = j * ACROSS + x * RUN;
            run part;
#pragma unroll
            for (int k = 0; k < RUN; k++)
                part.at[k] = sums[i][j + k];
            if (row < height && column < width && columns % RUN == 0) {
                *(global vector *)(out + row * columns + column) = part.whole;
            } else if (row < height) {
#pragma unroll
                for (int k = 0; k < RUN; k++)
                    if (column + k < width)
                        out[row * columns + column + k] = part.at[k];
            }
        }
    }
}
