/* Quern's own transforms. One program serves every length, axis and direction of a precision. */

typedef struct {
    vector re, im;
} pair;

static inline pair plus(pair a, pair b)
{
    return (pair){a.re + b.re, a.im + b.im};
}

static inline pair minus(pair a, pair b)
{
    return (pair){a.re - b.re, a.im - b.im};
}

static inline pair scaled(pair a, real factor)
{
    return (pair){a.re * factor, a.im * factor};
}

static inline pair times(pair a, pair b)
{
    return (pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static inline pair times_minus_i(pair a)
{
    return (pair){a.im, -a.re};
}

static inline pair everywhere(element value)
{
    return (pair){(vector)value.x, (vector)value.y};
}

typedef union {
    pair whole;
    real parts[2][LANES];
} lanes;

/* A row of local memory holds one element of `width` lines: the real parts, then the imaginary. */
static inline pair get(local const real *at, int width)
{
    return (pair){LOAD(at), LOAD(at + width)};
}

static inline void put(local real *at, int width, pair value)
{
    STORE(value.re, at);
    STORE(value.im, at + width);
}

/* One butterfly: it reads rows `gap` apart, and writes rows `step` apart, with output k turned by
 * root k * `turn`. */
static inline void butterfly(int radix, local const real *from, int gap, local real *to, int step,
                             int width, global const element *roots, int turn, int count)
{
#define IN(j) get(from + (j) * gap, width)
#define OUT(k, value) put(to + (k) * step, width, times(value, everywhere(roots[(k) * turn])))
    pair a = IN(0);
    if (radix == 4) {
        pair b = IN(1), c = IN(2), d = IN(3);
        pair even = plus(a, c), odd = plus(b, d);
        pair near = minus(a, c), far = times_minus_i(minus(b, d));
        put(to, width, plus(even, odd));
        OUT(1, plus(near, far));
        OUT(2, minus(even, odd));
        OUT(3, minus(near, far));
    } else if (radix == 2) {
        pair b = IN(1);
        put(to, width, plus(a, b));
        OUT(1, minus(a, b));
    } else {
        /* For an odd radix, outputs k and radix - k share their sums of cosines and of sines. */
        pair total = a;
#pragma nounroll
        for (int k = 1; 2 * k < radix; k++) {
            pair cosines = a, sines = {0, 0};
#pragma nounroll
            for (int j = 1, power = k; 2 * j < radix; j++) {
                pair b = IN(j), c = IN(radix - j);
                element root = roots[power * count];
                cosines = plus(cosines, scaled(plus(b, c), root.x));
                sines = plus(sines, scaled(minus(b, c), root.y));
                power += power + k < radix ? k : k - radix;
            }
            total = plus(total, plus(IN(k), IN(radix - k)));
            OUT(k, minus(cosines, times_minus_i(sines)));
            OUT(radix - k, plus(cosines, times_minus_i(sines)));
        }
        put(to, width, total);
    }
}

/* n / d for a small n, from 1 / d. */
static inline int quotient(int n, float reciprocal)
{
    return (int)((n + 0.5f) * reciprocal);
}

/* The power of the table's root; see qi_roots. */
static inline element root_at(global const element *roots, index_t power)
{
    element fine = roots[power & (FINE_ROOTS - 1)];
    if (power < FINE_ROOTS)
        return fine;
    element coarse = roots[FINE_ROOTS + (size_t)power / FINE_ROOTS];
    return (element)(fine.x * coarse.x - fine.y * coarse.y, fine.x * coarse.y + fine.y * coarse.x);
}

/* Task `task` of a group's loads or stores, as (row, first line). Neighbours take neighbouring
 * addresses, which lie along a line or across the lines. */
static inline int2 place_of(int task, bool along, int length, float reciprocal, int shift)
{
    if (LANES > 1 || !along)
        return (int2)(task >> shift, (task & ((1 << shift) - 1)) * LANES);
    int line = quotient(task, reciprocal);
    return (int2)(task - line * length, line);
}

/* A pass of Stockham's method with a large radix, `length`. It transforms the second axis of
 * (outer, length, rest, done), turns the results for the `rest` that later passes will transform,
 * and stores them as (outer, rest, length, done). A group takes `LANES << shift` lines through
 * local memory, where it does the same with small radices. An inverse swaps the two parts. */
kernel void transform_pass(global const real *in, global element *out,
                           global const element *roots, global const element *turns, index_t lines,
                           index_t rest, index_t done, int length, int shift, int inverse,
                           real scale, local real *scratch, local index_t *places)
{
    int item = get_local_id(0), items = get_local_size(0);
    int width = LANES << shift, pitch = 2 * width + (LANES == 1), tasks = length << shift;
    index_t first = (index_t)get_group_id(0) * width, gap = rest * done;
    int present = min(lines - first, (index_t)width);
    local index_t *sources = places, *targets = places + width, *powers = places + 2 * width;
    local real *from = scratch, *to = scratch + length * pitch;
    float reciprocal = 1.0f / length;

    for (int i = item; i < width; i += items) {
        index_t line = first + min(i, present - 1), outer = line / gap, within = line - outer * gap;
        powers[i] = within / done;
        sources[i] = outer * gap * length + within;
        targets[i] = sources[i] + powers[i] * done * (length - 1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int task = item; task < tasks; task += items) {
        int2 place = place_of(task, gap < 4, length, reciprocal, shift);
        lanes value;
#pragma unroll
        for (int i = 0; i < LANES; i++) {
            element loaded = vload2(sources[place.y + i] + place.x * gap, in);
            value.parts[0][i] = loaded.x;
            value.parts[1][i] = loaded.y;
        }
        put(from + place.x * pitch + place.y + inverse * width, inverse ? -width : width,
            value.whole);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); /* `out` may be `in` */

    for (int left = length, stride = 1; left > 1;) {
        int radix = left % 4 == 0 ? 4 : 2;
        while (left % radix != 0)
            radix = (radix + 1) | 1;
        int count = length / radix;
        float per_stride = 1.0f / stride;
        for (int task = item; task < count << shift; task += items) {
            int2 place = place_of(task, false, 0, 0, shift);
            int turn = quotient(place.x, per_stride) * stride;
            butterfly(radix, from + place.x * pitch + place.y, count * pitch,
                      to + (place.x + (radix - 1) * turn) * pitch + place.y, stride * pitch, width,
                      roots, turn, count);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        local real *written = to;
        to = from;
        from = written;
        left /= radix;
        stride *= radix;
    }

    for (int task = item; task < tasks; task += items) {
        int2 place = place_of(task, done < 4, length, reciprocal, shift);
        lanes value = {scaled(get(from + place.x * pitch + place.y, width), scale)};
        if (rest > 1) {
            lanes turn;
#pragma unroll
            for (int i = 0; i < LANES; i++) {
                element root = root_at(turns, powers[place.y + i] * place.x);
                turn.parts[0][i] = root.x;
                turn.parts[1][i] = root.y;
            }
            value.whole = times(value.whole, turn.whole);
        }
        if (inverse)
            value.whole = (pair){value.whole.im, value.whole.re};
#pragma unroll
        for (int i = 0; i < LANES; i++)
            if (place.y + i < present)
                out[targets[place.y + i] + place.x * done] =
                    (element)(value.parts[0][i], value.parts[1][i]);
    }
}

/* A real signal of even length is transformed as `half` complex values. This turns their transform
 * into the signal's half + 1 bins (`form` 0), or back (1). Form 2 completes the bins of a signal of
 * odd length by their symmetry. A work-item writes `run` of the `total` results. */
kernel void rearrange_bins(global const real *in, global element *out, global const element *roots,
                           index_t total, index_t bins, index_t results, int run, int form,
                           real scale)
{
    index_t at = (index_t)get_global_id(0) * run, end = min(total, at + run);
    index_t row = at / results, k = at - row * results, last = bins - 1;
    for (; at < end; at++) {
        element result;
        if (form == 2) {
            result = vload2(row * bins + min(k, results - k), in);
            result.y = k == 0 ? 0 : k > last ? -result.y : result.y;
        } else {
            bool is_end = k == 0 || k == last;
            global const real *line = in + 2 * row * (last + form);
            element a = vload2(is_end && form == 0 ? 0 : k, line);
            element b = vload2(is_end && form == 0 ? 0 : last - k, line);
            if (is_end && form == 1)
                a.y = b.y = 0;
            element sum = (element)(a.x + b.x, a.y - b.y), gap = (element)(a.x - b.x, a.y + b.y);
            element root = root_at(roots, k);
            element turn = (element)(root.y, form == 0 ? -root.x : root.x);
            result = scale * (element)(sum.x + gap.x * turn.x - gap.y * turn.y,
                                       sum.y + gap.x * turn.y + gap.y * turn.x);
            if (is_end && form == 0)
                result.y = 0;
        }
        out[at] = result;
        if (++k == results) {
            k = 0;
            row++;
        }
    }
}
