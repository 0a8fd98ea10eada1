/* Direct filtering of an image whose channels are interleaved, and its extension past the edges.
 *
 * A row counts as width * channels elements. The preamble defines REPEAT, the vectors that a task
 * sums side by side, TASKS, the most that a work-item has, SKIPS and IS_FINITE(tap). */

#define FILL 0
#define WRAP 1
#define BATCH 5

#if PARTS == 2
#define TAP(from) vload2(0, from)
#else
#define TAP(from) *(from)
#endif

/* A GPU has its sums in registers, and a CPU compiles one copy of the writer. */
#if QI_CHUNKS
#define UNROLL_TASKS _Pragma("nounroll")
#else
#define UNROLL_TASKS _Pragma("unroll")
#endif

static inline vector add_products(vector sum, element tap, vector values)
{
#if PARTS == 2
    vector turned;
    turned.even = -values.odd;
    turned.odd = values.even;
    return sum + tap.x * values + tap.y * turned;
#else
    return sum + tap * values;
#endif
}

typedef union {
    vector whole;
    element at[LANES];
} run;

/* A vector at the address of any element. */
#if LANES == 1
#define LOAD(from) (*(from))
#define STORE(value, to) (*(to) = (value))
#else
typedef vector __attribute__((aligned(sizeof(real)))) loose_vector;
#define LOAD(from) (*(local const loose_vector *)(from))
#define STORE(value, to) (*(local loose_vector *)(to) = (value))
#endif

/* The place inside an axis that stands for `place`, or -1 for the fill value. */
static inline index_t inside(index_t place, index_t length, int boundary)
{
    if (place >= 0 && place < length)
        return place;
    if (boundary == FILL)
        return -1;
    index_t period = boundary == WRAP ? length : 2 * length;
    place %= period;
    place += place < 0 ? period : 0;
    return place < length ? place : period - 1 - place;
}

#define IMAGE_PARAMETERS index_t height, index_t width, index_t channels, int boundary, element fill
#define IMAGE_ARGUMENTS height, width, channels, boundary, fill

/* Element x of the extended image's row that `row` stands for. */
static inline element extended(READER_PARAMETERS, IMAGE_PARAMETERS, index_t row, index_t x)
{
    if (x < 0 || x >= width * channels) {
        if (boundary == FILL)
            return fill;
        index_t column = (x < 0 ? x - channels + 1 : x) / channels;
        x += (inside(column, width, boundary) - column) * channels;
    }
    if (row < 0)
        return fill;
    return read0(READER_ARGUMENTS, row * width * channels + x);
}

#ifndef REPEAT

/* A work-item writes `share` elements of the result, whose `rows` have `length` each. */
QI_KERNEL(GROUP) extend_image(QI_TASK READER_PARAMETERS, WRITER_PARAMETERS, IMAGE_PARAMETERS,
                              index_t top, index_t left, index_t rows, index_t length, int share)
{
    index_t at = ((index_t)QI_GROUP * GROUP + (index_t)get_local_id(0)) * share;
    index_t end = min(at + share, rows * length), y = at / length, x = at - y * length;
    for (; at < end; at++) {
        write0(WRITER_ARGUMENTS, at,
               extended(READER_ARGUMENTS, IMAGE_ARGUMENTS, inside(top + y, height, boundary),
                        left * channels + x));
        if (++x == length) {
            x = 0;
            y++;
        }
    }
}

#else

/* Copies `count` rows of the extended image from (top, start) to local memory, `vectors` of each,
 * so that the reader computes each element about once. A row's first vector starts at an aligned
 * place in the image, up to a vector early. */
static inline void stage(READER_PARAMETERS, IMAGE_PARAMETERS, local element *tile, index_t top,
                         index_t start, uint count, uint vectors, int pitch)
{
#if LANES == 1
    /* Away from the edges, a work-item has several loads under way at once. */
    if (top >= 0 && top + (index_t)count <= height && start >= 0 &&
        start + (index_t)vectors <= width * channels) {
        const uint last = count * vectors - 1, down = GROUP / vectors, across = GROUP % vectors;
        uint y = (uint)get_local_id(0) / vectors, x = (uint)get_local_id(0) - y * vectors;
        for (uint task = get_local_id(0); task <= last; task += BATCH * GROUP) {
            element values[BATCH];
            int places[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                index_t row = top + (index_t)min(y, count - 1);
                values[k] = read0(READER_ARGUMENTS, row * width * channels + start + (index_t)x);
                places[k] = y * pitch + x;
                x += across;
                y += down + (x >= vectors);
                x -= x >= vectors ? vectors : 0;
            }
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (task + k * GROUP <= last)
                    tile[places[k]] = values[k];
        }
        return;
    }
#endif
#pragma nounroll
    for (uint task = get_local_id(0); task < count * vectors; task += GROUP) {
        int y = task / vectors;
        index_t row = inside(top + y, height, boundary), first = row * width * channels;
        int x = (int)(task - y * vectors) * LANES - (int)((first + start) & (LANES - 1));
        local element *to = tile + y * pitch + x;
        if (row >= 0 && start + x >= 0 && start + x + LANES <= width * channels) {
            STORE(read0_wide(READER_ARGUMENTS, first + start + x), to);
            continue;
        }
#pragma nounroll
        for (int k = 0; k < LANES; k++)
            to[k] = extended(READER_ARGUMENTS, IMAGE_ARGUMENTS, row, start + x + k);
    }
}

/* `added` in the lanes whose element, from (y, x) on, lies in the image, and else `sum`. */
static inline vector where_inside(IMAGE_PARAMETERS, index_t y, index_t x, vector added, vector sum)
{
    run result = {sum}, changed = {added};
#pragma nounroll
    for (int k = 0; k < LANES; k++)
        if (y >= 0 && y < height && x + k >= 0 && x + k < width * channels)
            result.at[k] = changed.at[k];
    return result.whole;
}

/* A group sums a tile of `tasks` * REPEAT vectors, 1 << shift of them across, over blocks of
 * `block_down` by `block_across` taps. With `flipped` the taps lie back to front, and with SKIPS
 * the terms outside the image are left out. */
QI_KERNEL(GROUP) filter_image(QI_TASK READER_PARAMETERS, WRITER_PARAMETERS, IMAGE_PARAMETERS,
                              index_t top, index_t left, index_t rows, index_t length,
                              global const real *taps, int taps_down, int taps_across, int flipped,
                              int block_down, int block_across, int tasks, int shift,
                              int pitch, local vector *scratch)
{
    const int item = get_local_id(0), tile_width = LANES << shift;
    const int tile_height = tasks * REPEAT >> shift;
    /* A row's vectors start up to `skew` elements early, at aligned places in the result. */
    const int skew = length % LANES ? LANES - 1 : 0;
    const uindex_t across = (length + skew + tile_width - 1) / tile_width;
    const uindex_t band = (uindex_t)QI_GROUP / across;
    const index_t y0 = band * tile_height, x0 = ((uindex_t)QI_GROUP - band * across) * tile_width;
    const int used_rows = min(rows - y0, (index_t)tile_height);
    const int used_width = min(length - x0, (index_t)tile_width);
    local element *tile = (local element *)scratch + LANES - 1;
    /* On a CPU a task's vectors lie side by side, and on a GPU those of neighbouring tasks do. */
#if QI_CHUNKS
#define ROW(task, r) (task * REPEAT >> shift)
#define VECTOR(task, r) ((task * REPEAT & ((1 << shift) - 1)) + r)
#else
#define ROW(task, r) ((task + r * tasks) >> shift)
#define VECTOR(task, r) ((task + r * tasks) & ((1 << shift) - 1))
#endif
#define COLUMN(task, r) (VECTOR(task, r) * LANES - (int)((y0 + ROW(task, r)) * length & skew))
/* A task's later vectors lie no higher and no further left than its first. */
#define FOR_TASKS                                                                                 \
    UNROLL_TASKS for (int own = 0, task = item; own < TASKS && task < tasks; own++, task += GROUP) \
        if (ROW(task, 0) < used_rows && COLUMN(task, 0) - skew < used_width)

    /* The taps that meet the image anywhere in the tile. */
    index_t first_row = 0, end_row = taps_down, first_column = 0, end_column = taps_across;
    if (SKIPS) {
        first_row = clamp(-(top + y0 + tile_height - 1), first_row, end_row);
        end_row = min(end_row, height - top - y0);
        first_column = clamp(-(left + (x0 + tile_width - 1) / channels), first_column, end_column);
        end_column = min(end_column, width - left - max(x0 - skew, (index_t)0) / channels);
    }

    vector totals[TASKS][REPEAT];
    FOR_TASKS {
#pragma unroll
        for (int r = 0; r < REPEAT; r++)
            totals[own][r] = 0;
    }
    for (int i0 = first_row, j0 = first_column; i0 < end_row && j0 < end_column;) {
        const int down = min((index_t)block_down, end_row - i0);
        const int along = min((index_t)block_across, end_column - j0);
        const index_t y = top + y0 + i0, x = (left + j0) * channels + x0;
        const int span = skew + used_width + (along - 1) * channels;
        stage(READER_ARGUMENTS, IMAGE_ARGUMENTS, tile, y, x - skew, used_rows + down - 1,
              (span + 2 * (LANES - 1)) / LANES, pitch);
        barrier(CLK_LOCAL_MEM_FENCE);
        /* Only a tap that is not finite tells a missing term from a zero. */
        const bool is_inside = y >= 0 && y + used_rows + down - 1 <= height && x - skew >= 0 &&
                               x - skew + span <= width * channels;
        const bool is_careful = SKIPS && !is_inside;
        FOR_TASKS {
            vector sums[REPEAT];
            local const element *places[REPEAT];
#pragma unroll
            for (int r = 0; r < REPEAT; r++) {
                sums[r] = totals[own][r];
                places[r] = QI_CHUNKS && r ? places[0] + r * LANES
                                           : tile + ROW(task, r) * pitch + COLUMN(task, r) + skew;
            }
            for (int i = 0; i < down; i++) {
                const int number = (i0 + i) * taps_across + j0, step = flipped ? -PARTS : PARTS;
                const size_t first = flipped ? taps_down * taps_across - 1 - number : number;
                global const real *tap = taps + PARTS * first;
                for (int j = 0, from = i * pitch; j < along; j++, tap += step, from += channels) {
                    if (is_careful && !IS_FINITE(TAP(tap))) {
#pragma unroll
                        for (int r = 0; r < REPEAT; r++)
                            sums[r] = where_inside(
                                IMAGE_ARGUMENTS, y + i + ROW(task, r),
                                x + j * channels + COLUMN(task, r),
                                add_products(sums[r], TAP(tap), LOAD(places[r] + from)), sums[r]);
                        continue;
                    }
#pragma unroll
                    for (int r = 0; r < REPEAT; r++)
                        sums[r] = add_products(sums[r], TAP(tap), LOAD(places[r] + from));
                }
            }
#pragma unroll
            for (int r = 0; r < REPEAT; r++)
                totals[own][r] = sums[r];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        j0 += along;
        if (j0 == end_column) {
            j0 = first_column;
            i0 += down;
        }
    }

    FOR_TASKS {
        UNROLL_TASKS for (int r = 0; r < REPEAT; r++) {
            const index_t y = y0 + ROW(task, r), x = x0 + COLUMN(task, r), at = y * length + x;
            const run sum = {totals[own][r]};
            if (y >= rows || x >= length)
                continue;
            if (x >= 0 && x + LANES <= length) {
                write0_wide(WRITER_ARGUMENTS, at, sum.whole);
                continue;
            }
#pragma nounroll
            for (int k = max(-x, (index_t)0); k < LANES && x + k < length; k++)
                write0(WRITER_ARGUMENTS, at + k, sum.at[k]);
        }
    }
}

#endif
