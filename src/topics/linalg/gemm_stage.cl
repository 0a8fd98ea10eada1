/* How a group stages slices of both factors in local memory, for gemm_tiles.cl.
 *
 * A slice is SLICE deep, and holds the lines of each depth together, in runs. A tile's results are
 * spread over DOWN by ACROSS work-items, each with ROWS by COLUMNS of them. LAYERS such sets of
 * work-items share out the depth of each slice, so that a small tile still employs a whole group.
 *
 * Where local memory gains nothing, each work-item has a small tile to itself and stages in
 * registers. */

#define DOWN (TILE_ROWS / ROWS)
#define ACROSS (TILE_COLUMNS / COLUMNS)
#define ITEMS (DOWN * ACROSS * LAYERS)
#define SLICE_RUNS(tile) ((tile) * SLICE / RUN)
#define FETCHES(tile) ((SLICE_RUNS(tile) + ITEMS - 1) / ITEMS)
/* Along the depth, neighbouring work-items fetch up to four runs of one line. */
#define REACH (SLICE < 4 * RUN ? SLICE : 4 * RUN)

#if ITEMS > 1
#define STAGING local
#define ITEM (uint)get_local_id(0)
#else
#define STAGING private
#define ITEM 0u
#endif

INLINE uint tile_lines(bool is_left)
{
    return is_left ? TILE_ROWS : TILE_COLUMNS;
}

/* Where run `number` of depth `k` is kept. The runs of a depth are permuted by 0, 2, 5 or 7, which
 * spreads over all banks both a warp's transposing stores and its reads for the tensor cores. */
INLINE uint cell_of(bool is_left, uint k, uint number)
{
    uint runs = tile_lines(is_left) / RUN, quarter = k / RUN % 4;
    bool is_permuted = ITEMS > 1 && (USES_CORES || lies_along_depth(is_left));
    return k * runs + (is_permuted ? number ^ (0x7520u >> 4 * quarter & 7) % runs : number);
}

/* Where in a slice the work-item's fetch number `i` starts: (line, depth). */
INLINE uint2 place_of(bool is_left, uint i)
{
    uint at = (i * ITEMS + ITEM) * RUN, tile = tile_lines(is_left);
    if (lies_along_depth(is_left))
        return (uint2)(at / REACH % tile, at / REACH / tile * REACH + at % REACH);
    return (uint2)(at % tile, at / tile);
}

/* Runs of float16 are converted only as they are staged, so that nothing waits for the read. */
INLINE bool stays_half(bool is_left)
{
    return HALVES && has_runs(is_left) && !(is_left ? LEFT_FUSED : RIGHT_FUSED);
}

/* Reads the work-item's share of a slice, with zeros past its `lines` and its `depth`. */
INLINE void fetch(SOURCE_PARAMETERS, bool is_left, run *share, factor matrix, int lines, int depth)
{
#pragma unroll
    for (int i = 0; i < FETCHES(tile_lines(is_left)); i++) {
        int2 place = as_int2(place_of(is_left, i));
        index_t at = position_in(matrix, is_left, place.x, place.y);
        share[i].whole = 0;
        if (has_runs(is_left)) {
            bool is_inside = place.x < lines && place.y < min(depth, SLICE);
#if HALVES
            if (is_inside && stays_half(is_left))
                share[i].whole.lo = *(global const float2 *)(data_of(SOURCES, is_left) + at);
#endif
            if (is_inside && !stays_half(is_left))
                share[i].whole = read_run(SOURCES, is_left, at);
            continue;
        }
        bool along = lies_along_depth(is_left);
#pragma unroll
        for (int j = 0; j < RUN; j++)
            if (place.x + (along ? 0 : j) < lines && place.y + (along ? j : 0) < min(depth, SLICE))
                share[i].at[j] = read_element(
                    SOURCES, is_left, at + j * (along ? matrix.depth_stride : matrix.line_stride));
    }
}

INLINE void stage(bool is_left, STAGING run *slice, const run *share)
{
#pragma unroll
    for (int i = 0; i < FETCHES(tile_lines(is_left)); i++) {
        uint2 place = place_of(is_left, i);
        if (SLICE_RUNS(tile_lines(is_left)) % ITEMS && place.y >= SLICE)
            continue;
        run values = share[i];
#if HALVES
        if (stays_half(is_left))
            values.whole = from_halves(as_uint2(values.whole.lo));
#endif
        STAGING run *cell = slice + cell_of(is_left, place.y, place.x / RUN);
        if (lies_along_depth(is_left)) {
#pragma unroll
            for (int j = 0; j < RUN; j++)
                cell[j * tile_lines(is_left) / RUN].at[place.x % RUN] = values.at[j];
        } else {
            cell->whole = values.whole;
        }
    }
}

/* A work-item's results are in the runs of rows y, y + DOWN, ..., and in the runs of columns
 * that follow. Neighbours form blocks four wide and eight high, which is the layout of the
 * tensor cores. */
#define BLOCK_WIDTH (ACROSS < 4 ? ACROSS : 4)

/* The work-item's number in that layout. Without the cores a block is in Z order, in which NVIDIA's
 * local memory serves half a warp at a time and not a quarter. */
#if USES_CORES || ITEMS < 8
#define SEAT ITEM
#else
#define SEAT ((ITEM & ~6u) | (0x6240u >> 2 * (ITEM & 6) & 6))
#endif

INLINE uint row_run(uint i)
{
    return i * DOWN + SEAT / BLOCK_WIDTH % DOWN;
}

INLINE uint column_run(uint j)
{
    uint block = SEAT / BLOCK_WIDTH / DOWN % (ACROSS / BLOCK_WIDTH);
    return (block * (COLUMNS / RUN) + j) * BLOCK_WIDTH + SEAT % BLOCK_WIDTH;
}

