/* The sort for CPUs: a radix sort in which each work-item counts and moves a run of keys. */

#define SHORT_ROW 48
enum { COUNT_PART, MOVE_PART, SORT_ROWS };

/* Returns the bits in which a key differs from `model`. */
static order_t count_digits(global const raw_t *keys, const place_t start, const place_t end,
                            const order_t flip, const int shift, const order_t model,
                            place_t *counts)
{
    order_t varying = 0;
    for (int digit = 0; digit < DIGITS; digit++)
        counts[digit] = 0;
    for (place_t at = start; at < end; at++) {
        const order_t order = order_of(keys[at], flip);
        varying |= order ^ model;
        counts[(uint)(order >> shift) % DIGITS]++;
    }
    return varying;
}

static void move_keys(SORT_PARAMETERS, const size_t row_start, const place_t start,
                      const place_t end, const int shift, place_t *places)
{
    for (place_t at = start; at < end; at++) {
        const raw_t key = keys_in[row_start + at];
        const size_t to = row_start + places[digit_of(key, flip, shift)]++;
        keys_out[to] = key;
        if (CARRIES)
            loads_out[to] = load_at(loads_in, row_start, at);
    }
}

/* A key's place is the number of keys before it, which takes no branch to find. */
static void sort_short_row(SORT_PARAMETERS, const size_t row_start)
{
    order_t orders[SHORT_ROW];
    for (int at = 0; at < length; at++)
        orders[at] = order_of(keys_in[row_start + at], flip);
    for (int at = 0; at < length; at++) {
        uint place = 0;
        for (int other = 0; other < length; other++)
            place += (orders[other] < orders[at]) | (orders[other] == orders[at] & other < at);
        keys_out[row_start + place] = keys_in[row_start + at];
        if (CARRIES)
            loads_out[row_start + place] = load_at(loads_in, row_start, at);
    }
}

static void sort_row(SORT_PARAMETERS, global raw_t *keys_spare, global load_t *loads_spare,
                     const size_t row_start)
{
    const order_t model = order_of(keys_in[row_start], flip);
    order_t varying = 1;
    for (int shift = 0; shift < KEY_BITS; shift += 8) {
        if ((varying >> shift) % DIGITS == 0)
            continue;
        place_t places[DIGITS], place = 0;
        varying = count_digits(keys_in + row_start, 0, length, flip, shift, model, places);
        for (int digit = 0; digit < DIGITS; digit++) {
            place += places[digit];
            places[digit] = place - places[digit];
        }
        global raw_t *keys_to = keys_in == keys_out ? keys_spare : keys_out;
        global load_t *loads_to = keys_in == keys_out ? loads_spare : loads_out;
        move_keys(keys_in, keys_to, loads_in, loads_to, flip, length, row_start, 0, length, shift,
                  places);
        keys_in = keys_to;
        loads_in = loads_to;
    }
    for (size_t at = row_start; keys_in != keys_out && at < row_start + length; at++) {
        keys_out[at] = keys_in[at];
        if (CARRIES)
            loads_out[at] = loads_in[at];
    }
}

/* With SORT_ROWS a work-item sorts `share` whole rows of `parts` in all, and the inputs may be the
 * spare buffers. Otherwise it has `share` keys, one of the `parts` of a row. */
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
sort_chunks(SORT_PARAMETERS, PASS_PARAMETERS, const int task)
{
    const size_t worker = get_global_id(0);
    if (task == SORT_ROWS) {
        for (size_t row = worker * share; row < parts && row < (worker + 1) * share; row++) {
            if (length <= SHORT_ROW)
                sort_short_row(keys_in, keys_out, loads_in, loads_out, flip, length, row * length);
            else
                sort_row(keys_in, keys_out, loads_in, loads_out, flip, length, keys_spare,
                         loads_spare, row * length);
        }
        return;
    }
    /* The first count also finds the digits that vary. */
    const bool surveys = task == COUNT_PART && !shift;
    const uint passes = surveys ? 1 : running_passes(varying, even);
    if (!is_running(passes, shift))
        return;
    keys_in = PASS_SOURCE(keys_in, keys_out, keys_spare);
    loads_in = PASS_SOURCE(loads_in, loads_out, loads_spare);
    keys_out = PASS_TARGET(keys_out, keys_spare);
    loads_out = PASS_TARGET(loads_out, loads_spare);
    const place_t part = worker % parts, start = part * share, end = min(length, start + share);
    const size_t row_start = worker / parts * length;
    place_t places[DIGITS];
    if (task == COUNT_PART) {
        const order_t bits = count_digits(keys_in + row_start, start, end, flip, shift,
                                          order_of(keys_in[row_start], flip), places);
        for (int digit = 0; digit < DIGITS; digit++)
            counts[worker * DIGITS + digit] = places[digit];
        if (varying && surveys)
            note_varying(varying, bits);
        return;
    }
    global const uint *row_counts = counts + (worker - part) * DIGITS;
    place_t place = 0;
    for (int digit = 0; digit < DIGITS; digit++) {
        for (place_t other = 0; other < parts; other++) {
            if (other == part)
                places[digit] = place;
            place += row_counts[other * DIGITS + digit];
        }
    }
    move_keys(keys_in, keys_out, loads_in, loads_out, flip, length, row_start, start, end, shift,
              places);
}
