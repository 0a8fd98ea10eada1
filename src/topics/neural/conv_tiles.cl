/* A convolution for GPUs. A work-item sums a tile of ROWS pixels by LANES output channels, and
 * reads STEP channels of a pixel at a time. A small layer has too few tiles to fill the device, so
 * `shares` work-items each take a part of a tile's depth, and add their sums in local memory. */

typedef VECTOR(REAL) vector;
typedef VECTOR(TOTAL) total_vector;

#if STEP == 1
#define STEPS(word) word
#else
#define STEPS(word) JOIN(word, STEP)
#endif

#if LANES == 1
#define WRITE write0
#else
#define WRITE write0_wide
#endif

/* Adds `count` steps within one tap of the filters. Rows in the padding read the start of the
 * images instead, so that no load waits for a branch. */
static void add_steps(vector *sums, global const SAMPLE *images, const place_t *places,
                      const bool *inside, int zero_point, global const REAL *filters, int pitch,
                      int count)
{
#pragma unroll 2
    for (int k = 0; k < count; k++, filters += STEP * pitch) {
        vector weights[STEP];
#pragma unroll
        for (int j = 0; j < STEP; j++)
            weights[j] = *(global const vector *)(filters + j * pitch);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const STEPS(SAMPLE) samples = ((global const STEPS(SAMPLE) *)(images + places[i]))[k];
            const STEPS(TOTAL) centred = CONVERT(STEPS(TOTAL), samples) - (TOTAL)zero_point;
            const STEPS(REAL) values = inside[i] ? CONVERT(STEPS(REAL), centred) : (STEPS(REAL))0;
#if STEP == 1
            sums[i] += values * weights[0];
#else
            sums[i] += values.x * weights[0];
            sums[i] += values.y * weights[1];
            sums[i] += values.z * weights[2];
            sums[i] += values.w * weights[3];
#endif
        }
    }
}

static void sum_share(total_vector *totals, global const SAMPLE *images, global const REAL *filters,
                      int zero_point, const geometry *g, place_t first_pixel, place_t pixels,
                      uint step, uint end)
{
    const uint steps_in_tap = g->depth / STEP;
    corner corners[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        corners[i] = corner_of(g, min(first_pixel + i, pixels - 1));
    while (step < end) {
        vector sums[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            sums[i] = 0;
        for (uint last = min(end, step + EXACT_TERMS / STEP), count; step < last; step += count) {
            const uint tap = step / steps_in_tap, skipped = step - tap * steps_in_tap;
            const uint tap_row = tap / g->taps.y;
            const int down = tap_row * g->dilation.x;
            const int across = (tap - tap_row * g->taps.y) * g->dilation.y;
            place_t places[ROWS];
            bool inside[ROWS];
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                const int y = corners[i].y + down, x = corners[i].x + across;
                inside[i] = is_inside(g, y, x);
                places[i] =
                    inside[i] ? place_of(g, corners[i].first_row, y, x) + skipped * STEP : 0;
            }
            count = min(last - step, steps_in_tap - skipped);
            add_steps(sums, images, places, inside, zero_point, filters + step * STEP * g->outputs,
                      g->outputs, count);
        }
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            totals[i] += CONVERT(VECTOR(TOTAL), sums[i]);
    }
}

/* `shares` is a power of two, at most GROUP. */
QI_KERNEL(GROUP)
convolve_tiles(QI_TASK WRITER_PARAMETERS, global const SAMPLE *restrict images,
               global const REAL *restrict filters, GEOMETRY_PARAMETERS, place_t batch,
               int zero_point, int shares, local total_vector *partial)
{
    const geometry g = GEOMETRY;
    const uint item = get_local_id(0), tiles = GROUP / (uint)shares, share = item / tiles;
    const uint tiles_across = g.outputs / LANES;
    const uplace_t tile = (uplace_t)QI_GROUP * tiles + (item & (tiles - 1));
    const place_t pixels = batch * g.result.x * g.result.y;
    const place_t first_pixel = tile / tiles_across * ROWS;
    const uint output = tile % tiles_across * LANES;
    const uint length = g.taps.x * g.taps.y * (g.depth / STEP);
    const uint part = (length + shares - 1) / shares;

    total_vector totals[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        totals[i] = 0;
    if (first_pixel < pixels)
        sum_share(totals, images + output / g.width * g.depth, filters + output, zero_point, &g,
                  first_pixel, pixels, share * part, min(length, (share + 1) * part));
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        partial[i * GROUP + item] = totals[i];
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma nounroll
    for (uint i = share; i < ROWS && first_pixel + i < pixels; i += shares) {
        total_vector total = 0;
#pragma unroll 4
        for (uint other = item & (tiles - 1); other < GROUP; other += tiles)
            total += partial[i * GROUP + other];
        WRITE(WRITER_ARGUMENTS, (first_pixel + i) * g.outputs + output, total);
    }
}
