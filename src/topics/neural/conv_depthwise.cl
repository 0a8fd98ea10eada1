/* A depthwise convolution, in which each channel has a filter of its own. The filters have
 * TAPS_DOWN by TAPS_ACROSS weights, which is at most EXACT_TERMS. */

typedef VECTOR(REAL) vector;

static vector centred(global const SAMPLE *at, int zero_point)
{
    const VECTOR(SAMPLE) samples = *(global const VECTOR(SAMPLE) *)at;
    return CONVERT(VECTOR(REAL), CONVERT(VECTOR(TOTAL), samples) - (TOTAL)zero_point);
}

#if QI_CHUNKS

/* A work-item takes a tile of pixels. For each vector of channels it copies what their windows
 * read, converted and padded, so that a tap is one multiply-add without a test.
 *
 * Along each axis, the tile's pixels lie `gap` apart: the least distance at which windows share
 * their taps, which is 1 without dilation. The copy holds every `dilation`th element, and in it the
 * windows lie `step` apart. */

static void copy_tile(local vector *copy, global const SAMPLE *images, int zero_point,
                      const geometry *g, corner at, int2 size)
{
    const place_t across = place_of(g, 0, 0, g->dilation.y);
    /* The columns from `first` to below `end` lie in the image. */
    const int first = min((max(-at.x, 0) + g->dilation.y - 1) / g->dilation.y, size.y);
    const int end = min((max(g->image.y - at.x, 0) + g->dilation.y - 1) / g->dilation.y, size.y);
    for (int i = 0, y = at.y; i < size.x; i++, y += g->dilation.x, copy += size.y) {
        if ((uint)y >= (uint)g->image.x || first >= end)
            continue;
        place_t from = place_of(g, at.first_row, y, at.x + first * g->dilation.y);
#pragma clang loop vectorize(disable) unroll(disable)
        for (int j = first; j < end; j++, from += across)
            copy[j] = centred(images + from, zero_point);
    }
}

/* Rows are summed apart, so that their multiply-adds overlap. */
static vector sum_window(local const vector *window, int pitch, const vector *weights)
{
    vector sum = 0;
#pragma unroll
    for (int i = 0; i < TAPS_DOWN; i++, window += pitch, weights += TAPS_ACROSS) {
        vector row = window[0] * weights[0];
#pragma unroll
        for (int j = 1; j < TAPS_ACROSS; j++)
            row += window[j] * weights[j];
        sum = i ? sum + row : row;
    }
    return sum;
}

OUT_OF_LINE static void convolve_tile(WRITER_PARAMETERS, global const SAMPLE *restrict images,
                                      global const REAL *restrict filters, GEOMETRY_PARAMETERS,
                                      int zero_point, int4 tiling, int2 step,
                                      local vector *restrict copy, place_t task)
{
    const geometry g = GEOMETRY;
    const int2 tile = tiling.lo, gap = tiling.hi;
    /* Each stretch of tile * gap pixels is shared among `gap` tiles. */
    const int2 tiles = ((g.result - 1) / (tile * gap) + 1) * gap;
    const int2 index = (int2)(task / tiles.y % tiles.x, task % tiles.y);
    const int2 first = index / gap * tile * gap + index % gap;
    if (any(first >= g.result))
        return;
    const int2 count = min((g.result - first - 1) / gap + 1, tile);
    const int2 size = (count - 1) * step + g.taps;
    const place_t image = task / tiles.y / tiles.x;
    const place_t first_pixel = (image * g.result.x + first.x) * g.result.y + first.y;
    const corner at = corner_of(&g, first_pixel);

    /* The padding is in the same places for all channels. */
#pragma clang loop vectorize(disable) unroll(disable)
    for (int i = 0; i < size.x * size.y; i++)
        copy[i] = 0;
    for (int c = 0; c < g.channels; c += LANES) {
        copy_tile(copy, images + c, zero_point, &g, at, size);
        vector weights[TAPS_DOWN * TAPS_ACROSS];
#pragma unroll
        for (int tap = 0; tap < TAPS_DOWN * TAPS_ACROSS; tap++)
            weights[tap] = *(global const vector *)(filters + tap * g.channels + c);
        for (int y = 0; y < count.x; y++) {
            local const vector *window = copy + y * step.x * size.y;
            place_t pixel = first_pixel + (place_t)y * gap.x * g.result.y;
#pragma clang loop vectorize(disable) unroll(disable)
            for (int x = 0; x < count.y; x++, window += step.y, pixel += gap.y)
                WRITE_PIXEL(pixel, g.channels, c,
                            CONVERT(VECTOR(TOTAL), sum_window(window, size.y, weights)));
        }
    }
}

/* `tiling` has the pixels of a tile, and then the gaps between them. */
QI_KERNEL(1)
convolve_depthwise(QI_TASK WRITER_PARAMETERS, global const SAMPLE *restrict images,
                   global const REAL *restrict filters, GEOMETRY_PARAMETERS, place_t batch,
                   int zero_point, int4 tiling, int2 step, local vector *copy)
{
    convolve_tile(WRITER_ARGUMENTS, images, filters, sizes, steps, spacing, counts, zero_point,
                  tiling, step, copy, QI_GROUP);
}

#else

#if LANES == 1
#define WRITE write0
#else
#define WRITE write0_wide
#endif

/* A tap in the padding reads the start of the images instead, so that no load waits for a branch.
 */
static vector sum_window(global const SAMPLE *images, global const REAL *filters, int zero_point,
                         const geometry *g, corner at)
{
    vector sum = 0;
#pragma unroll
    for (int i = 0; i < TAPS_DOWN; i++) {
#pragma unroll
        for (int j = 0; j < TAPS_ACROSS; j++, filters += g->channels) {
            const int y = at.y + i * g->dilation.x, x = at.x + j * g->dilation.y;
            const bool inside = is_inside(g, y, x);
            const place_t place = inside ? place_of(g, at.first_row, y, x) : 0;
            const vector value = centred(images + place, zero_point);
            sum += (inside ? value : (vector)0) * *(global const vector *)filters;
        }
    }
    return sum;
}

/* A work-item takes one vector. */
QI_KERNEL(GROUP)
convolve_depthwise(QI_TASK WRITER_PARAMETERS, global const SAMPLE *restrict images,
                   global const REAL *restrict filters, GEOMETRY_PARAMETERS, place_t batch,
                   int zero_point)
{
    const geometry g = GEOMETRY;
    const uplace_t at = ((uplace_t)QI_GROUP * GROUP + get_local_id(0)) * LANES;
    const uplace_t pixel = at / g.channels;
    const int c = at - pixel * g.channels;
    if (pixel >= batch * g.result.x * g.result.y)
        return;
    const vector sum = sum_window(images + c, filters + c, zero_point, &g, corner_of(&g, pixel));
    WRITE(WRITER_ARGUMENTS, at, CONVERT(VECTOR(TOTAL), sum));
}

#endif
