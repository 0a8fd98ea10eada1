/* Direct filtering of an image whose channels are interleaved, and its extension past the edges.
 *
 * A row counts as width * channels elements. A work-item computes REPEAT vectors of a row, TEAM
 * vectors apart, so that the neighbours in a team read neighbouring addresses. */

#define WIDTH (LANES / PARTS) /* elements in a vector */
#define GAP (TEAM * WIDTH)
#define FILL 0
#define WRAP 1

#if PARTS == 2
#define ELEMENT_AT(place, from) vload2(place, from)
#define DEFINE_ADD_PRODUCT(name, type)                          \
    static inline type name(type sum, element tap, type values) \
    {                                                           \
        type turned;                                            \
        turned.even = -values.odd;                              \
        turned.odd = values.even;                               \
        return sum + tap.x * values + tap.y * turned;           \
    }
#else
#define ELEMENT_AT(place, from) (from)[place]
#define DEFINE_ADD_PRODUCT(name, type)                          \
    static inline type name(type sum, element tap, type values) \
    {                                                           \
        return sum + tap * values;                              \
    }
#endif
DEFINE_ADD_PRODUCT(add_products, vector)
DEFINE_ADD_PRODUCT(add_product, element)

typedef union {
    vector whole;
    element at[WIDTH];
} run;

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

#define IMAGE_PARAMETERS                                                                         \
    global const real *restrict image, global real *restrict out, index_t height, index_t width, \
        index_t channels, index_t top, index_t left, index_t rows, index_t columns,              \
        int boundary, element fill

/* The work-item's row, and its first element in that row. */
#define FIND_PLACE                                                                           \
    index_t pitch = width * channels, length = columns * channels;                           \
    index_t teams = (length + REPEAT * GAP - 1) / (REPEAT * GAP);                            \
    index_t team = get_global_id(0) / TEAM, y = team / teams;                                \
    index_t first = (team - y * teams) * REPEAT * GAP + get_global_id(0) % TEAM * WIDTH;     \
    if (y >= rows)                                                                           \
        return;                                                                              \
    out += PARTS * y * length

static inline void store_element(element value, index_t place, global real *to)
{
    ((global element *)to)[place] = value;
}

kernel void extend_image(IMAGE_PARAMETERS)
{
    FIND_PLACE;
    index_t row = inside(top + y, height, boundary);
#pragma nounroll
    for (index_t x = first; x < min(length, first + REPEAT * GAP); x += GAP) {
        index_t start = x + left * channels;
        if (row >= 0 && start >= 0 && start + WIDTH <= pitch && x + WIDTH <= length) {
            STORE(LOAD(image + PARTS * (row * pitch + start)), out + PARTS * x);
            continue;
        }
#pragma nounroll
        for (index_t at = x; at < min(length, x + WIDTH); at++) {
            index_t column = inside(left + at / channels, width, boundary);
            index_t place = row * pitch + column * channels + at % channels;
            store_element(row < 0 || column < 0 ? fill : ELEMENT_AT(place, image), at, out);
        }
    }
}

/* Tap (i, j) is element first_tap + (i * taps_across + j) * tap_step. With `skips`, the terms
 * outside the image are left out. */
kernel void filter_image(IMAGE_PARAMETERS, global const real *restrict taps, index_t taps_down,
                         index_t taps_across, index_t first_tap, index_t tap_step, int skips)
{
    FIND_PLACE;
    index_t reach = (taps_across - 1) * channels + WIDTH, shift = left * channels;
    taps += PARTS * first_tap;
    run filled;
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        filled.at[i] = fill;

    index_t last = first + (REPEAT - 1) * GAP;
    if (top + y >= 0 && top + y + taps_down <= height && first + shift >= 0 &&
        last + shift + reach <= pitch && last + WIDTH <= length) {
        vector sums[REPEAT];
#pragma unroll
        for (int r = 0; r < REPEAT; r++)
            sums[r] = 0;
        for (index_t i = 0; i < taps_down; i++) {
            global const real *from = image + PARTS * ((top + y + i) * pitch + first + shift);
            for (index_t j = 0; j < taps_across; j++) {
                element tap = ELEMENT_AT(0, taps);
#pragma unroll
                for (int r = 0; r < REPEAT; r++)
                    sums[r] = add_products(sums[r], tap, LOAD(from + PARTS * r * GAP));
                from += PARTS * channels;
                taps += PARTS * tap_step;
            }
        }
#pragma unroll
        for (int r = 0; r < REPEAT; r++)
            STORE(sums[r], out + PARTS * (first + r * GAP));
        return;
    }

#pragma nounroll
    for (index_t x = first; x <= min(length - 1, last); x += GAP) {
        index_t nearest = left + x / channels, farthest = left + (x + WIDTH - 1) / channels;
        index_t begin = skips ? max(-farthest, (index_t)0) : 0;
        index_t end = skips ? min(width - nearest, taps_across) : taps_across;
        run sum = {0};
        for (index_t i = 0; i < taps_down; i++) {
            index_t row = inside(top + y + i, height, boundary);
            global const real *line = image + PARTS * max(row, (index_t)0) * pitch;
#pragma nounroll
            for (index_t j = begin; j < end && (row >= 0 || !skips); j++) {
                element tap = ELEMENT_AT(0, taps + PARTS * (i * taps_across + j) * tap_step);
                if (row < 0 || (nearest + j >= 0 && farthest + j < width)) {
                    vector values =
                        row < 0 ? filled.whole : LOAD(line + PARTS * (x + shift + j * channels));
                    sum.whole = add_products(sum.whole, tap, values);
                    continue;
                }
                index_t pixel = nearest + j, channel = x - (nearest - left) * channels;
#pragma nounroll
                for (int k = 0; k < WIDTH; k++) {
                    index_t column = inside(pixel, width, boundary);
                    if (column >= 0 || !skips)
                        sum.at[k] = add_product(
                            sum.at[k], tap,
                            column < 0 ? fill : ELEMENT_AT(column * channels + channel, line));
                    if (++channel == channels) {
                        channel = 0;
                        pixel++;
                    }
                }
            }
        }
#pragma nounroll
        for (int k = 0; k < WIDTH && x + k < length; k++)
            store_element(sum.at[k], x + k, out);
    }
}
