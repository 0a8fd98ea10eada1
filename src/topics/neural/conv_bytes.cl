/* A convolution of bytes for x86 processors, where one instruction gives each 32-bit lane the sum
 * of TERMS products: two of 16-bit integers (pmaddwd), or with VNNI four of an unsigned and a
 * signed byte. That is two or four times the rate of floats, and exact at any length.
 *
 * The filters are packed beforehand, in panels of PANEL outputs. A panel's first row has the sum of
 * each output's weights, by which the zero point is taken off. Each further row is a step of TERMS
 * elements of a window, with an output's weights side by side. A work-item copies the windows of a
 * block of pixels, and sums STRIP of them by a panel in registers. */

#define PANEL (16 * VECTORS)

#if TERMS == 2
#define TERM short
#define OFFSET 0
#else
#define TERM uchar
#define OFFSET ((SAMPLE)-1 < 0 ? 128 : 0) /* which makes a sample unsigned */
#endif
#define TERM16 JOIN(TERM, 16)
typedef JOIN(TERM, TERMS) step_terms;

/* Adds each lane's weights times its values. */
static int16 add_products(int16 sums, int16 weights, int16 values)
{
#if TERMS == 4 && defined(__AVX512BW__)
    /* PoCL builds for the first processor with AVX-512, so it has no builtin for this. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(values), "v"(weights));
    return sums;
#elif TERMS == 4
    for (int shift = 0; shift < 32; shift += 8)
        sums += (weights << (24 - shift) >> 24) * (values >> shift & 255);
    return sums;
#elif defined(__AVX512BW__)
    typedef short shorts __attribute__((vector_size(64)));
    return sums + as_int16(__builtin_ia32_pmaddwd512(__builtin_astype(weights, shorts),
                                                     __builtin_astype(values, shorts)));
#elif defined(__AVX2__)
#define PART(of) as_int8(__builtin_ia32_pmaddwd256(as_short16(weights.of), as_short16(values.of)))
    return sums + (int16)(PART(lo), PART(hi));
#elif defined(__SSE2__)
#define PART(of) as_int4(__builtin_ia32_pmaddwd128(as_short8(weights.of), as_short8(values.of)))
    return sums + (int16)(PART(lo.lo), PART(lo.hi), PART(hi.lo), PART(hi.hi));
#else
    return sums + (weights << 16 >> 16) * (values << 16 >> 16) + (weights >> 16) * (values >> 16);
#endif
}

static void copy_vector(local TERM *to, global const SAMPLE *from)
{
    typedef JOIN(SAMPLE, 16) __attribute__((aligned(1))) samples;
    typedef TERM16 __attribute__((aligned(1))) terms;
    *(local terms *)to = CONVERT(TERM16, *(global const samples *)from) + (TERM)OFFSET;
}

/* This and the next may write up to 15 elements too many. */
static void copy_run(local TERM *to, global const SAMPLE *from, int count, place_t available)
{
    const int in_vectors = min((place_t)count + 15, available) & -16;
#pragma nounroll
    for (int k = 0; k < in_vectors; k += 16)
        copy_vector(to + k, from + k);
#pragma clang loop vectorize(disable) unroll(disable)
    for (int k = in_vectors; k < count; k++)
        to[k] = from[k] + OFFSET;
}

static void fill_run(local TERM *to, TERM value, int count)
{
    typedef TERM16 __attribute__((aligned(1))) terms;
#pragma nounroll
    for (int k = 0; k < count; k += 16)
        *(local terms *)(to + k) = value;
}

static void copy_window(local TERM *to, global const SAMPLE *images, place_t available, TERM zero,
                        const geometry *g, corner at)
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
                copy_run(to, images + from, count, available - from);
            } else {
                fill_run(to, zero, count);
            }
        }
    }
}

/* The last step of a window is filled up with any values, whose weights are zero. */
static void copy_windows(local TERM *block, int pitch, global const SAMPLE *images,
                         place_t available, TERM zero, const geometry *g, place_t first_pixel,
                         int height)
{
    const bool is_pointwise =
        all((g->taps == 1) & (g->stride == 1) & (g->before == 0) & (g->result == g->image));
    if (is_pointwise && g->depth == g->channels && g->depth == pitch) {
        const place_t from = first_pixel * pitch;
        copy_run(block, images + from, height * pitch, available - from);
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
                copy_vector(block + i * pitch + k, images + from);
        } else {
            copy_window(block + i * pitch, images, available, zero, g, at);
        }
        if (at.x < last_x)
            at.x += g->stride.y;
        else
            at = corner_of(g, first_pixel + i + 1);
    }
}

/* Sums the first `vectors` of a panel, which must be a constant. */
static inline __attribute__((always_inline)) void multiply_strip(local int16 *totals,
                                                                 local const step_terms *strip,
                                                                 global const int16 *panel,
                                                                 int length, int zero, int vectors)
{
    int16 sums[STRIP][VECTORS];
#pragma unroll
    for (int i = 0; i < STRIP * VECTORS; i++)
        sums[i / VECTORS][i % VECTORS] = -zero * panel[i % VECTORS];
#pragma nounroll
    for (int k = 0; k < length; k++, strip++) {
        panel += VECTORS;
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            const int16 values = as_int(strip[i * (place_t)length]);
#pragma unroll
            for (int j = 0; j < VECTORS; j++)
                if (j < vectors)
                    sums[i][j] = add_products(sums[i][j], panel[j], values);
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
    local TERM *block = (local TERM *)(totals + block_size.x * VECTORS);
    const int length = (g.taps.x * g.taps.y * g.depth + TERMS - 1) / TERMS; /* in steps */
    const TERM zero = zero_point + OFFSET;
    const block_place at = place_block(&g, batch, block_size, task);
    const place_t available = place_of(&g, batch * g.image.x, 0, 0) - at.group * g.depth;
    const int panels = (g.width + PANEL - 1) / PANEL;
    global const int16 *panel =
        filters + (place_t)(at.group * panels + at.skipped / PANEL) * (length + 1) * VECTORS;

    /* The last strip may reach past the pixels, into rows that are summed and never written. */
    copy_windows(block, TERMS * length, images + at.group * g.depth, available, zero, &g,
                 at.first_pixel, at.height);
    for (int x = 0; x < at.width; x += PANEL, panel += (length + 1) * VECTORS) {
        const int width = min(at.width - x, PANEL);
        for (int y = 0; y < at.height; y += STRIP) {
            local const step_terms *strip = (local const step_terms *)block + y * length;
            if (VECTORS > 1 && width <= 16)
                multiply_strip(totals + y * VECTORS, strip, panel, length, zero, 1);
            else
                multiply_strip(totals + y * VECTORS, strip, panel, length, zero, VECTORS);
        }
        write_block(WRITER_ARGUMENTS, (local const int *)totals, PANEL, at.first_pixel, at.height,
                    g.outputs, at.first_output + x, width);
    }
}

/* A block is `block_size.x` pixels, which STRIP divides, by `block_size.y` outputs, which PANEL
 * does. */
QI_KERNEL(1)
convolve_bytes(QI_TASK WRITER_PARAMETERS, global const SAMPLE *images, global const int16 *filters,
               GEOMETRY_PARAMETERS, place_t batch, int zero_point, int2 block_size,
               local int16 *totals)
{
    convolve_block(WRITER_ARGUMENTS, images, filters, sizes, steps, spacing, counts, batch,
                   zero_point, block_size, totals, QI_GROUP);
}
