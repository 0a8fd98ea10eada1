/* A depthwise convolution, in which each channel has a filter of its own. The filters have
 * TAPS_DOWN by TAPS_ACROSS weights, which is at most EXACT_TERMS. */

typedef VECTOR(REAL) vector;

#if LANES == 1
#define WRITE write0
#else
#define WRITE write0_wide
#endif

static vector centred(global const SAMPLE *at, int zero_point)
{
    const VECTOR(SAMPLE) samples = *(global const VECTOR(SAMPLE) *)at;
    return CONVERT(VECTOR(REAL), CONVERT(VECTOR(TOTAL), samples) - (TOTAL)zero_point);
}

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

#if QI_CHUNKS

/* The same for a window that lies wholly in the image. Rows are summed apart, so that their
 * multiply-adds overlap. */
static vector sum_inner_window(global const SAMPLE *images, global const REAL *filters,
                               int zero_point, int channels, place_t down, place_t across)
{
    vector sum = 0;
#pragma unroll
    for (int i = 0; i < TAPS_DOWN; i++, images += down, filters += TAPS_ACROSS * channels) {
        vector row = centred(images, zero_point) * *(global const vector *)filters;
#pragma unroll
        for (int j = 1; j < TAPS_ACROSS; j++)
            row += centred(images + j * across, zero_point) *
                   *(global const vector *)(filters + j * channels);
        sum = i ? sum + row : row;
    }
    return sum;
}

OUT_OF_LINE static void convolve_run(WRITER_PARAMETERS, global const SAMPLE *restrict images,
                                     global const REAL *restrict filters, GEOMETRY_PARAMETERS,
                                     place_t batch, int zero_point, place_t first, int run)
{
    const geometry g = GEOMETRY;
    const place_t end = min(first + run, batch * g.result.x * g.result.y);
    const place_t down = place_of(&g, 0, g.dilation.x, 0),
                  across = place_of(&g, 0, 0, g.dilation.y);
    for (place_t pixel = first; pixel < end; pixel++) {
        const corner at = corner_of(&g, pixel);
        const bool is_inner =
            is_inside(&g, at.y, at.x) && is_inside(&g, at.y + (TAPS_DOWN - 1) * g.dilation.x,
                                                   at.x + (TAPS_ACROSS - 1) * g.dilation.y);
        const place_t place = is_inner ? place_of(&g, at.first_row, at.y, at.x) : 0;
#pragma clang loop vectorize(disable) unroll(disable)
        for (int c = 0; c < g.channels; c += LANES) {
            const vector sum = is_inner ? sum_inner_window(images + place + c, filters + c,
                                                           zero_point, g.channels, down, across)
                                        : sum_window(images + c, filters + c, zero_point, &g, at);
            WRITE(WRITER_ARGUMENTS, pixel * g.channels + c, CONVERT(VECTOR(TOTAL), sum));
        }
    }
}

/* A work-item takes `run` pixels. */
QI_KERNEL(1)
convolve_depthwise(QI_TASK WRITER_PARAMETERS, global const SAMPLE *restrict images,
                   global const REAL *restrict filters, GEOMETRY_PARAMETERS, place_t batch,
                   int zero_point, int run)
{
    convolve_run(WRITER_ARGUMENTS, images, filters, sizes, steps, spacing, counts, batch,
                 zero_point, (place_t)QI_GROUP * run, run);
}

#else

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
