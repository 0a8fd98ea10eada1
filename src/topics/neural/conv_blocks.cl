/* A convolution for CPUs, as a product of the matrix of windows and that of the filters. A
 * work-item takes a block of pixels and output channels. For each SLICE of the depth it copies the
 * windows and a panel of the filters, so that they stay in the caches, and sums STRIP pixels by two
 * vectors in registers. It writes WRITE_LANES results at a time. */

#define PANEL (2 * LANES)
#define PITCH (SLICE + LANES) /* of a window's copy, with room for a last vector to overshoot */

typedef VECTOR(REAL) vector;
typedef VECTOR(TOTAL) total_vector;

static void copy_run(local REAL *to, global const SAMPLE *from, int count, place_t available,
                     REAL zero_point)
{
    int k = 0;
#pragma nounroll
    for (; k < count && k + LANES <= available; k += LANES)
        STORE(CONVERT(VECTOR(REAL), LOAD(from + k)) - zero_point, to + k);
#pragma clang loop vectorize(disable) unroll(disable)
    for (; k < count; k++)
        to[k] = from[k] - zero_point;
}

/* Copies `thickness` elements of each window, from the `start`th on. */
static void copy_windows(local REAL *block, global const SAMPLE *images, place_t available,
                         REAL zero_point, const geometry *g, place_t first_pixel, int height,
                         int start, int thickness)
{
    const corner first = corner_of(g, first_pixel);
    const int last_x = (g->result.y - 1) * g->stride.y - g->before.y;
    for (int k = 0, count; k < thickness; k += count) {
        const int tap = (start + k) / g->depth, channel = (start + k) % g->depth;
        const int down = tap / g->taps.y * g->dilation.x, across = tap % g->taps.y * g->dilation.y;
        count = min(g->depth - channel, thickness - k);
        corner at = first;
        for (int i = 0; i < height; i++) {
            local REAL *to = block + i * PITCH + k;
            if (is_inside(g, at.y + down, at.x + across)) {
                const place_t from =
                    place_of(g, at.first_row, at.y + down, at.x + across) + channel;
                copy_run(to, images + from, count, available - from, zero_point);
            } else {
#pragma nounroll
                for (int j = 0; j < count; j += LANES)
                    STORE((vector)0, to + j);
            }
            if (at.x < last_x)
                at.x += g->stride.y;
            else
                at = corner_of(g, first_pixel + i + 1);
        }
    }
}

/* Lanes past the block's width hold other weights or zero, and their sums are never written. */
static void copy_panel(local vector *panel, global const REAL *filters, int available, int pitch,
                       int thickness)
{
#pragma nounroll
    for (int k = 0; k < thickness; k++, panel += 2, filters += pitch, available -= pitch) {
        if (available >= PANEL) {
            panel[0] = LOAD(filters);
            panel[1] = LOAD(filters + LANES);
            continue;
        }
#pragma clang loop vectorize(disable) unroll(disable)
        for (int j = 0; j < PANEL; j++)
            ((local REAL *)panel)[j] = j < available ? filters[j] : 0;
    }
}

static void multiply_strip(local total_vector *totals, int pitch, local const REAL *strip,
                           local const vector *panel, int thickness, bool is_first)
{
    vector low[STRIP], high[STRIP];
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        low[i] = high[i] = 0;
#pragma nounroll
    for (int k = 0; k < thickness; k++, strip++, panel += 2) {
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            low[i] += strip[i * PITCH] * panel[0];
            high[i] += strip[i * PITCH] * panel[1];
        }
    }
#pragma unroll
    for (int i = 0; i < STRIP; i++, totals += pitch) {
        totals[0] = CONVERT(VECTOR(TOTAL), low[i]) + (is_first ? (total_vector)0 : totals[0]);
        totals[1] = CONVERT(VECTOR(TOTAL), high[i]) + (is_first ? (total_vector)0 : totals[1]);
    }
}

OUT_OF_LINE static void convolve_block(WRITER_PARAMETERS, global const SAMPLE *images,
                                       global const REAL *filters, GEOMETRY_PARAMETERS,
                                       place_t batch, int zero_point, int2 block_size,
                                       local vector *panel, place_t task)
{
    const geometry g = GEOMETRY;
    local REAL *block = (local REAL *)(panel + 2 * SLICE);
    local TOTAL *totals = (local TOTAL *)(block + block_size.x * PITCH);
    const int length = g.taps.x * g.taps.y * g.depth;
    const block_place at = place_block(&g, batch, block_size, task);
    const place_t available = place_of(&g, batch * g.image.x, 0, 0) - at.group * g.depth;

    /* The last strip may reach past the pixels, into rows that are summed and never written. */
    for (int i = at.height * PITCH; i % (STRIP * PITCH); i += LANES)
        STORE((vector)0, block + i);
    for (int k = 0; k < length; k += SLICE) {
        const int thickness = min(SLICE, length - k);
        copy_windows(block, images + at.group * g.depth, available, zero_point, &g, at.first_pixel,
                     at.height, k, thickness);
        for (int x = 0; x < at.width; x += PANEL) {
            const int from = k * g.outputs + at.first_output + x;
            copy_panel(panel, filters + from, length * g.outputs - from, g.outputs, thickness);
            for (int y = 0; y < at.height; y += STRIP)
                multiply_strip((local total_vector *)(totals + y * block_size.y + x),
                               block_size.y / LANES, block + y * PITCH, panel, thickness, k == 0);
        }
    }
    write_block(WRITER_ARGUMENTS, totals, block_size.y, at.first_pixel, at.height, g.outputs,
                at.first_output, at.width);
}

/* A block is `block_size.x` pixels, which STRIP divides, by `block_size.y` outputs, which PANEL
 * does. */
QI_KERNEL(1)
convolve_blocks(QI_TASK WRITER_PARAMETERS, global const SAMPLE *images, global const REAL *filters,
                GEOMETRY_PARAMETERS, place_t batch, int zero_point, int2 block_size,
                local vector *panel)
{
    convolve_block(WRITER_ARGUMENTS, images, filters, sizes, steps, spacing, counts, batch,
                   zero_point, block_size, panel, QI_GROUP);
}
