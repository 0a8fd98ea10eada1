/* A convolution of bytes for x86 processors, which multiply two pairs of 16-bit integers and add
 * them in one instruction (pmaddwd). That is twice the rate of floats, and exact at any length.
 *
 * The filters are packed beforehand, in panels of PANEL outputs. A panel has a row for each two
 * elements of a window, with the two weights of an output side by side. A work-item copies the
 * windows of a block of pixels, and sums STRIP of them by a panel in registers. */

#define PANEL (16 * VECTORS)

/* Each lane's two weights times the two values, summed. */
static int16 dot_pairs(int16 weights, int16 values)
{
#if defined(__AVX512BW__)
    typedef short shorts __attribute__((vector_size(64)));
    return as_int16(__builtin_ia32_pmaddwd512(__builtin_astype(weights, shorts),
                                              __builtin_astype(values, shorts)));
#elif defined(__AVX2__)
#define HALF(part) \
    as_int8(__builtin_ia32_pmaddwd256(as_short16(weights.part), as_short16(values.part)))
    return (int16)(HALF(lo), HALF(hi));
#elif defined(__SSE2__)
#define QUARTER(part) \
    as_int4(__builtin_ia32_pmaddwd128(as_short8(weights.part), as_short8(values.part)))
    return (int16)(QUARTER(lo.lo), QUARTER(lo.hi), QUARTER(hi.lo), QUARTER(hi.hi));
#else
    return (weights << 16 >> 16) * (values << 16 >> 16) + (weights >> 16) * (values >> 16);
#endif
}

static void widen_vector(local short *to, global const SAMPLE *from, short zero_point)
{
    typedef JOIN(SAMPLE, 16) __attribute__((aligned(1))) samples;
    typedef short16 __attribute__((aligned(2))) shorts;
    *(local shorts *)to = convert_short16(*(global const samples *)from) - zero_point;
}

/* This may write up to 15 elements too many. */
static void widen(local short *to, global const SAMPLE *from, int count, place_t available,
                  short zero_point)
{
    if (count + 15 <= available) {
#pragma nounroll
        for (int k = 0; k < count; k += 16)
            widen_vector(to + k, from + k, zero_point);
        return;
    }
#pragma clang loop vectorize(disable) unroll(disable)
    for (int k = 0; k < count; k++)
        to[k] = from[k] - zero_point;
}

static void clear(local short *to, int count)
{
    typedef short16 __attribute__((aligned(2))) shorts;
#pragma nounroll
    for (int k = 0; k < count; k += 16)
        *(local shorts *)(to + k) = 0;
}

static void copy_window(local short *to, global const SAMPLE *images, place_t available,
                        short zero_point, const geometry *g, corner at)
{
    /* Where the taps of a row lie side by side in the image, they are copied as one. */
    const bool is_joined = g->dilation.y == 1 && g->depth == g->channels && at.x >= 0 &&
                           at.x + g->taps.y <= g->image.y;
    const int runs = is_joined ? 1 : g->taps.y, count = is_joined ? g->taps.y * g->depth : g->depth;
#pragma nounroll
    for (int i = 0, y = at.y; i < g->taps.x; i++, y += g->dilation.x) {
#pragma nounroll
        for (int j = 0, x = at.x; j < runs; j++, x += g->dilation.y, to += count) {
            if (is_inside(g, y, x)) {
                const place_t from = place_of(g, at.first_row, y, x);
                widen(to, images + from, count, available - from, zero_point);
            } else {
                clear(to, count);
            }
        }
    }
}

/* A window of odd length is followed by any value, whose weight is zero. */
static void copy_windows(local short *block, int pitch, global const SAMPLE *images,
                         place_t available, short zero_point, const geometry *g,
                         place_t first_pixel, int height)
{
    const bool is_pointwise =
        all((g->taps == 1) & (g->stride == 1) & (g->before == 0) & (g->result == g->image));
    if (is_pointwise && g->depth == g->channels && g->depth == pitch) {
        const place_t from = first_pixel * pitch;
        const int count = height * pitch, whole = max(count - 16, 0) & -16;
        widen(block, images + from, whole, available - from, zero_point);
        widen(block + whole, images + from + whole, count - whole, available - from - whole,
              zero_point);
        return;
    }
    const int last_x = (g->result.y - 1) * g->stride.y - g->before.y;
    /* A first layer has few channels, so that each row of a window is a single vector. */
    const int run = g->taps.y * g->depth;
    const bool is_short = run <= 16 && g->dilation.y == 1 && g->depth == g->channels;
    const int2 last_inner = g->image - (g->taps - 1) * g->dilation - 1;
    const place_t down = place_of(g, 0, g->dilation.x, 0);
    corner at = corner_of(g, first_pixel);
    for (int i = 0; i < height; i++) {
        const bool is_inner =
            at.y >= 0 && at.y <= last_inner.x && at.x >= 0 && at.x <= last_inner.y;
        place_t from = is_inner ? place_of(g, at.first_row, at.y, at.x) : 0;
        if (is_inner && is_short && from + (g->taps.x - 1) * down + 16 <= available) {
#pragma clang loop vectorize(disable) unroll(disable)
            for (int k = 0; k < g->taps.x * run; k += run, from += down)
                widen_vector(block + i * pitch + k, images + from, zero_point);
        } else {
            copy_window(block + i * pitch, images, available, zero_point, g, at);
        }
        if (at.x < last_x)
            at.x += g->stride.y;
        else
            at = corner_of(g, first_pixel + i + 1);
    }
}

/* Sums the first `vectors` of a panel, which must be a constant. */
static inline __attribute__((always_inline)) void multiply_strip(local int16 *totals,
                                                                 local const short2 *strip,
                                                                 global const int16 *panel,
                                                                 int pairs, int vectors)
{
    int16 sums[STRIP][VECTORS];
#pragma unroll
    for (int i = 0; i < STRIP * VECTORS; i++)
        sums[i / VECTORS][i % VECTORS] = 0;
#pragma nounroll
    for (int k = 0; k < pairs; k++, strip++, panel += VECTORS) {
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            const int16 values = as_int(strip[i * (place_t)pairs]);
#pragma unroll
            for (int j = 0; j < VECTORS; j++)
                if (j < vectors)
                    sums[i][j] += dot_pairs(panel[j], values);
        }
    }
#pragma unroll
    for (int i = 0; i < STRIP * VECTORS; i++)
        if (i % VECTORS < vectors)
            totals[i] = sums[i / VECTORS][i % VECTORS];
}

OUT_OF_LINE static void convolve_block(WRITER_PARAMETERS, global const SAMPLE *restrict images,
                                       global const int16 *restrict filters, GEOMETRY_PARAMETERS,
                                       place_t batch, int zero_point, int2 block_size,
                                       local int16 *restrict totals, place_t task)
{
    const geometry g = GEOMETRY;
    local short *block = (local short *)(totals + block_size.x * VECTORS);
    const int pairs = (g.taps.x * g.taps.y * g.depth + 1) / 2;
    const block_place at = place_block(&g, batch, block_size, task);
    const place_t available = place_of(&g, batch * g.image.x, 0, 0) - at.group * g.depth;
    const int panels = (g.width + PANEL - 1) / PANEL;
    global const int16 *panel =
        filters + (place_t)(at.group * panels + at.skipped / PANEL) * pairs * VECTORS;

    /* The last strip may reach past the pixels, into rows that are summed and never written. */
    copy_windows(block, 2 * pairs, images + at.group * g.depth, available, zero_point, &g,
                 at.first_pixel, at.height);
    for (int x = 0; x < at.width; x += PANEL, panel += pairs * VECTORS) {
        const int width = min(at.width - x, PANEL);
        for (int y = 0; y < at.height; y += STRIP) {
            local const short2 *strip = (local const short2 *)block + y * pairs;
            if (VECTORS > 1 && width <= 16)
                multiply_strip(totals + y * VECTORS, strip, panel, pairs, 1);
            else
                multiply_strip(totals + y * VECTORS, strip, panel, pairs, VECTORS);
        }
        write_block(WRITER_ARGUMENTS, (local const int *)totals, PANEL, at.first_pixel, at.height,
                    g.outputs, at.first_output + x, width);
    }
}

/* A block is `block_size.x` pixels, which STRIP divides, by `block_size.y` outputs, which PANEL
 * does. */
QI_KERNEL(1)
convolve_pairs(QI_TASK WRITER_PARAMETERS, global const SAMPLE *images, global const int16 *filters,
               GEOMETRY_PARAMETERS, place_t batch, int zero_point, int2 block_size,
               local int16 *totals)
{
    convolve_block(WRITER_ARGUMENTS, images, filters, sizes, steps, spacing, counts, batch,
                   zero_point, block_size, totals, QI_GROUP);
}
