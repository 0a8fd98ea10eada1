/* A matrix product for GPUs: a group stages slices of both factors (gemm_stage.cl), and each of its
 * work-items keeps part of a tile of the result in registers. */

#define SET (SLICE_RUNS(TILE_ROWS) + SLICE_RUNS(TILE_COLUMNS)) /* the runs of both slices */

INLINE element add_product(element sum, element a, element b)
{
#if PARTS == 2
    return (element)(sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x);
#else
    return sum + a * b;
#endif
}

INLINE void multiply_slice(element sums[ROWS][COLUMNS], STAGING const run *left,
                           STAGING const run *right)
{
    uint first = SEAT / (DOWN * ACROSS) % LAYERS * (SLICE / LAYERS);
#pragma unroll
    for (int k = 0; k < SLICE / LAYERS; k++) {
        run a[ROWS / RUN], b[COLUMNS / RUN];
#pragma unroll
        for (int i = 0; i < ROWS / RUN; i++)
            a[i].whole = left[cell_of(true, first + k, row_run(i))].whole;
#pragma unroll
        for (int j = 0; j < COLUMNS / RUN; j++)
            b[j].whole = right[cell_of(false, first + k, column_run(j))].whole;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int j = 0; j < COLUMNS; j++)
                sums[i][j] =
                    add_product(sums[i][j], a[i / RUN].at[i % RUN], b[j / RUN].at[j % RUN]);
    }
}

INLINE run run_of(const element *values)
{
    run result;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        result.at[i] = values[i];
    return result;
}

#if LAYERS == 1

INLINE void write_tile(WRITER_PARAMETERS, element sums[ROWS][COLUMNS], STAGING run *memory,
                       index_t corner, index_t columns, int height, int width)
{
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        int row = row_run(i / RUN) * RUN + i % RUN;
#pragma unroll
        for (int j = 0; j < COLUMNS; j += RUN) {
            int column = column_run(j / RUN) * RUN;
            run values = run_of(&sums[i][j]);
            if (row < height && column < width)
                WRITE_RUN(corner + row * columns + column, values, width - column);
        }
    }
}

#else

/* Adds up the layers in a fixed order, with the results spread over the whole group. */
INLINE void write_tile(WRITER_PARAMETERS, element sums[ROWS][COLUMNS], local run *memory,
                       index_t corner, index_t columns, int height, int width)
{
    const uint area = TILE_ROWS * TILE_COLUMNS;
    local run *layer = memory + SEAT / (DOWN * ACROSS) * (area / RUN);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < ROWS; i++)
#pragma unroll
        for (int j = 0; j < COLUMNS; j += RUN)
            layer[(row_run(i / RUN) * RUN + i % RUN) * (TILE_COLUMNS / RUN) + column_run(j / RUN)]
                .whole = run_of(&sums[i][j]).whole;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = ITEM; at < area; at += ITEMS) {
        element total = ((local element *)memory)[at];
#pragma unroll
        for (int other = 1; other < LAYERS; other++)
            total += ((local element *)memory)[other * area + at];
        int row = at / TILE_COLUMNS, column = at % TILE_COLUMNS;
        if (row < height && column < width)
            WRITE_ELEMENT(corner + row * columns + column, total);
    }
}

#endif

#if JUDGED
#define JUDGED_PARAMETERS , global const uchar *verdicts
#else
#define JUDGED_PARAMETERS
#endif

/* The memory holds two sets of slices, so that one barrier a turn keeps writers behind readers.
 * With JUDGED, this computes only the tiles that the tensor cores have left. */
QI_KERNEL(GROUP_SIZE)
multiply_tiles(QI_TASK WRITER_PARAMETERS, SOURCE_PARAMETERS, PRODUCT_PARAMETERS JUDGED_PARAMETERS,
               local run *memory)
{
#if ITEMS > 1
    index_t tile = QI_GROUP;
    local run *sets = memory;
#else
    index_t tile = QI_GROUP * GROUP_SIZE + get_local_id(0);
    run sets[SET];
#endif
    task at = task_at(tile, TILE_ROWS, TILE_COLUMNS, PRODUCT_ARGUMENTS);
#if ITEMS == 1
    if (at.length == 0)
        return;
#endif
#if JUDGED
    index_t y = at.matrix * ((rows + JUDGED_ROWS - 1) / JUDGED_ROWS) + at.first_row / JUDGED_ROWS;
    index_t x = at.first_column / JUDGED_COLUMNS;
    if (verdicts[y * ((columns + JUDGED_COLUMNS - 1) / JUDGED_COLUMNS) + x])
        return;
#endif

    element sums[ROWS][COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            sums[i][j] = 0;

    run left_share[FETCHES(TILE_ROWS)], right_share[FETCHES(TILE_COLUMNS)];
    fetch(SOURCES, true, left_share, at.left, at.height, at.length);
    fetch(SOURCES, false, right_share, at.right, at.width, at.length);
    for (int turn = 0; at.length > 0; turn ^= ITEMS > 1) {
        STAGING run *left_slice = sets + turn * SET;
        STAGING run *right_slice = left_slice + SLICE_RUNS(TILE_ROWS);
        stage(true, left_slice, left_share);
        stage(false, right_slice, right_share);
        /* The barrier keeps the compiler from putting off these reads until they are needed. */
        at.length -= SLICE;
        at.left.start += SLICE * left_step;
        at.right.start += SLICE * right_step;
        fetch(SOURCES, true, left_share, at.left, at.height, at.length);
        fetch(SOURCES, false, right_share, at.right, at.width, at.length);
#if ITEMS > 1
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
#if USES_CORES
        multiply_on_cores(sums, left_slice, right_slice);
#else
        multiply_slice(sums, left_slice, right_slice);
#endif
    }
    write_tile(WRITER_ARGUMENTS, sums, sets, at.corner, columns, at.height, at.width);
}
