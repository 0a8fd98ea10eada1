/* Cuts a transform into passes, and each pass into tiles and stages. */
#include "topics/fft/tiling.h"

#include <math.h>

enum {
    /* Below these sizes, compiling a kernel for one length gains too little. Powers of two are few,
     * and come again. */
    LEAST_SPECIALISED = 1 << 15,
    LEAST_SPECIALISED_POWER = 1 << 12,
    SLOWER_COMPILER = 8, /* how much larger both are on a CPU */
    LEAST_SPECIALISED_GROUP = 64,
    LEAST_LOCAL = 16 << 10, /* bytes, for vectors or a specialised kernel */
    MOST_LOCAL = 48 << 10,  /* on a GPU */
    LONGEST = 6144,
    SECTOR_BYTES = 32, /* the least that a GPU moves to or from its memory */
    BURST_BYTES = 64,  /* the least that it moves at full speed */
    ITEM_BYTES = 128,  /* that a work-item holds in registers */
    HELD_BYTES = 512,  /* the same at most, where that saves a pass */
    BEST_RADIX = 16,
    LEAST_RADIX = 4,
    CPU_TILE = 2048, /* elements that stay in the first cache */
    /* Across a stride it pays to read this many lines of this length, from the second cache. */
    CPU_WIDTH = 32,
    CPU_LENGTH = 1024,
    CPU_RADIX = 8
};

typedef struct limits {
    const qi_device *device;
    int group;
    int size;     /* of an element */
    int64_t room; /* elements of local memory */
} limits;

/* The longest lines of which a tile holds `width`, with their padding. */
static int64_t longest_for(const limits *l, const qi_tiling *t, int64_t width)
{
    int64_t longest = t->specialised && t->lanes == 1
                          ? l->room / width - 2 * (int64_t)QI_LARGEST_RADIX
                          : l->room / (width + (t->lanes == 1 && width > 1));
    return qi_min(longest, LONGEST);
}

/* The fewest lines for a tile, where they lie side by side in memory. Writing part of a sector
 * takes several times as long as writing all of it, so a tile that starts inside one is wider. */
static int least_width(const limits *l, const qi_tiling *t)
{
    if (t->lanes > 1)
        return t->lanes;
    bool is_aligned = t->done < QI_ACROSS || t->done * l->size % SECTOR_BYTES == 0;
    int bytes = is_aligned || !t->specialised ? SECTOR_BYTES : 4 * SECTOR_BYTES;
    return (int)qi_max(bytes / l->size, 1);
}

/* Passes are as few as can be, and about equal. */
static int choose_length(const limits *l, const qi_tiling *t, const qi_transform *left)
{
    int64_t length = left->length, longest = longest_for(l, t, least_width(l, t));
    /* Too few lines would leave lanes idle, and two passes make more of them. */
    bool is_sparse = left->outer * left->inner < t->lanes && length >= 256;
    bool is_along = t->lanes == 1 && left->inner < QI_ACROSS;
    if (!is_sparse && length <= (is_along ? longest_for(l, t, 1) : longest))
        return (int)length;
    longest = qi_max(longest, QI_LARGEST_RADIX);
    double passes = fmax(ceil(log((double)length) / log((double)longest) - 1e-9), 1 + is_sparse);
    int64_t part = (int64_t)(1.5 * pow((double)length, 1 / passes));
    part = qi_min(qi_max(part, QI_LARGEST_RADIX), longest);
    while (length % part != 0)
        part--;
    return (int)part;
}

/* The kernel for all lengths has butterflies for 2 to 5, and a loop for the other primes. */
static void factor_plainly(qi_tiling *t)
{
    for (int left = t->length; left > 1; left /= t->radices[t->stage_count++]) {
        int radix = left % 4 == 0 ? 4 : 2;
        while (left % radix != 0)
            radix = (radix + 1) | 1;
        t->radices[t->stage_count] = radix;
    }
}

/* Finds `count` falling radices up to `most` whose product is `length`, the first as small as can
 * be. */
static bool factor_evenly(int length, int count, int most, int *radices)
{
    if (count == 0)
        return length == 1;
    for (int radix = 2; radix <= most; radix++) {
        radices[0] = radix;
        if (length % radix == 0 && factor_evenly(length / radix, count - 1, radix, radices + 1))
            return true;
    }
    return false;
}

/* As few stages as can be with radices up to `most`. A larger prime is a stage of its own. */
static void factor_for_registers(qi_tiling *t, int most)
{
    int left = t->length;
    for (int prime = QI_LARGEST_RADIX; prime > most; prime--)
        while (left % prime == 0 && !qi_is_smooth(prime, prime - 1)) {
            t->radices[t->stage_count++] = prime;
            left /= prime;
        }
    int count = 0;
    while (!factor_evenly(left, count, most, t->radices + t->stage_count))
        count++;
    t->stage_count += count;
}

/* With the work-items of a stage one block or one line apart, odd pitches put them in different
 * banks. */
static void lay_out(const limits *l, qi_tiling *t)
{
    int width = t->lanes << t->shift, blocks = t->direct_read ? t->radices[0] : 1;
    int block = t->length / blocks, elements;
    blocks /= t->rounds;
    t->line_pitch = 1;
    if (!t->direct_read) {
        t->row_pitch = width + (t->lanes == 1 && width > 1);
        elements = t->length * t->row_pitch;
    } else if (t->gap < QI_ACROSS) {
        t->row_pitch = 1;
        t->block_pitch = block | 1;
        t->line_pitch = blocks * t->block_pitch;
        elements = width * t->line_pitch;
    } else {
        t->row_pitch = width;
        t->block_pitch = t->done < QI_ACROSS ? block * width | 1 : (block | 1) * width;
        elements = blocks * t->block_pitch;
    }
    t->local_bytes = (int64_t)elements * l->size;
}

/* Widens the tile up to `elements`, while there are tiles enough for the device. */
static void widen(const limits *l, qi_tiling *t, int64_t least, int64_t elements)
{
    for (int64_t width = 2 * t->lanes; width < 2 * t->lines; width *= 2) {
        bool is_ample = t->lines >= width * (l->device->info.compute_units / 2 + 1);
        bool fills_group = width * t->length <= LEAST_RADIX * (int64_t)l->group;
        if (width > least && (width * t->length > elements || !(is_ample || fills_group)))
            break;
        qi_tiling wider = *t;
        wider.shift++;
        lay_out(l, &wider);
        if (wider.local_bytes > l->room * l->size)
            break;
        *t = wider;
    }
}

static void shape_for_registers(const limits *l, qi_tiling *t)
{
    /* Where the work does not fill the device, more work-items with less each finish sooner. */
    int64_t items = (int64_t)l->device->info.compute_units * l->group;
    int64_t share = qi_power_above(qi_divide_up(2 * t->lines * t->length, items));
    factor_for_registers(t, (int)qi_min(BEST_RADIX, qi_max(share, LEAST_RADIX)));
    int first = t->radices[0], last = t->radices[t->stage_count - 1];
    t->direct_read = t->gap >= QI_ACROSS || t->length / first >= QI_ACROSS;
    t->direct_write = t->stage_count > 1 && (t->done >= QI_ACROSS || t->length / last >= QI_ACROSS);
}

static int run_for(const qi_tiling *t, int64_t stride)
{
    return t->specialised && (stride == 1 ? t->length : stride) % t->lanes == 0 ? t->lanes : 1;
}

static void set_length(qi_tiling *t, const qi_transform *left, int length)
{
    t->length = length;
    t->lines = qi_transform_size(left) / length;
    t->gap = left->length / length * t->done;
    t->read_run = run_for(t, t->gap);
    t->write_run = run_for(t, t->done);
}

/* Tries for one pass with a tile that is larger than local memory. It takes more registers than
 * other GPUs are known to have, and enough tiles for the device. */
static bool fit_in_rounds(const limits *l, qi_tiling *t, const qi_transform *left, int64_t width)
{
    bool has_registers =
        l->device->driver == QI_DRIVER_NVIDIA || l->device->driver == QI_DRIVER_OCLGRIND;
    if (!t->specialised || !has_registers ||
        left->length * width * l->size > (int64_t)l->group * HELD_BYTES ||
        left->outer * left->inner < width * l->device->info.compute_units)
        return false;
    set_length(t, left, (int)left->length);
    t->shift = __builtin_ctzll((unsigned long long)width);
    t->direct_read = t->direct_write = true;
    factor_for_registers(t, BEST_RADIX);
    for (t->rounds = 2; t->rounds <= t->radices[0] && t->stage_count > 1; t->rounds++) {
        /* Along a line, a round writes one element for each of its blocks at a time. */
        bool writes_sectors = width > 1 || t->radices[0] / t->rounds * l->size % BURST_BYTES == 0;
        if (t->radices[0] % t->rounds != 0 || !writes_sectors)
            continue;
        lay_out(l, t);
        if (t->local_bytes <= l->room * l->size)
            return true;
    }
    return false;
}

static bool pays_to_specialise(const limits *l, const qi_transform *left)
{
    bool chunks = l->device->tuning.chunks, is_power = left->length == qi_power_below(left->length);
    int64_t least = is_power ? LEAST_SPECIALISED_POWER : LEAST_SPECIALISED;
    if (left->length == 1 || l->device->info.local_memory_bytes < LEAST_LOCAL)
        return false;
    if (chunks)
        return qi_transform_size(left) >= SLOWER_COMPILER * least;
    return l->group >= LEAST_SPECIALISED_GROUP && qi_transform_size(left) >= least;
}

qi_tiling qi_next_pass(const qi_device *device, const qi_transform *left, int group)
{
    int64_t bytes = (int64_t)device->info.local_memory_bytes;
    bool chunks = device->tuning.chunks;
    limits l = {device, group, qi_types[left->dtype].size};
    /* Drivers keep a little for themselves. */
    l.room = ((chunks ? bytes : qi_min(bytes, MOST_LOCAL)) - 256) / l.size;

    qi_tiling t = {left->dtype, .lanes = chunks && bytes >= LEAST_LOCAL ? 64 / l.size : 1};
    t.specialised = pays_to_specialise(&l, left);
    t.done = left->inner;
    t.rounds = 1;
    int length = choose_length(&l, &t, left);
    int64_t least = left->inner < QI_ACROSS ? 1 : least_width(&l, &t);
    int64_t better = least > 1 ? qi_max(least, BURST_BYTES / l.size) : 1;
    for (int64_t width = better; width >= least; width /= 2) {
        qi_tiling whole = t;
        if (left->length > longest_for(&l, &t, width) && fit_in_rounds(&l, &whole, left, width))
            return whole;
    }
    set_length(&t, left, length);
    if (t.specialised && chunks)
        factor_for_registers(&t, CPU_RADIX);
    else if (t.specialised)
        shape_for_registers(&l, &t);
    else
        factor_plainly(&t);
    lay_out(&l, &t);

    bool is_across = t.gap >= QI_ACROSS;
    if (chunks)
        widen(&l, &t, 1,
              is_across ? qi_max(CPU_TILE, CPU_WIDTH * qi_min(t.length, CPU_LENGTH)) : CPU_TILE);
    else
        widen(&l, &t, is_across ? least_width(&l, &t) : 1, (int64_t)group * ITEM_BYTES / l.size);
    return t;
}
