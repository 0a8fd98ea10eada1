/* Filters along one axis of an array in row order: a weighted sum, a minimum or a maximum.
 *
 * The axis has `length` elements, `stride` apart. A slab is all that shares its indices before that
 * axis. Away from a slab's ends, a tap of neighbouring results is neighbouring elements, whichever
 * axis is filtered. A work-item takes REPEAT vectors at once, TEAM vectors apart. */

#pragma OPENCL FP_CONTRACT ON

#define GAP (TEAM * LANES)

/* The values of qn_extend_mode. */
#define REFLECT 1
#define CONSTANT 2
#define NEAREST 3
#define MIRROR 4

#if COMBINE == 0
#define WEIGHTS_PARAMETER , global const element *weights
#define WEIGHTS_ARGUMENT , weights
#define FIRST(value) (weights[0] * (value))
#define NEXT(total, value, tap) ((total) + weights[tap] * (value))
#else
#define WEIGHTS_PARAMETER
#define WEIGHTS_ARGUMENT
#define FIRST(value) (value)
#if COMBINE == 1
#define BEATS(value, total) ((value) < (total))
#else
#define BEATS(value, total) ((value) > (total))
#endif
#if IS_FLOAT
#define NEXT(total, value, tap) (BEATS(value, total) | ((value) != (value)) ? (value) : (total))
#else
#define NEXT(total, value, tap) (BEATS(value, total) ? (value) : (total))
#endif
#endif

#define LINE_PARAMETERS \
    index_t length, index_t stride, int taps, int before, int mode, element cval WEIGHTS_PARAMETER
#define LINE_ARGUMENTS length, stride, taps, before, mode, cval WEIGHTS_ARGUMENT

/* The place on the axis that stands for one outside it. */
static index_t folded(index_t place, index_t length, int mode)
{
    if (mode == NEAREST || length == 1)
        return place < 0 ? 0 : length - 1;
    index_t period = mode == REFLECT ? 2 * length : mode == MIRROR ? 2 * length - 2 : length;
    if (place < -period || place >= period)
        place %= period;
    place += place < 0 ? period : 0;
    return place < length ? place : period - place - (mode == REFLECT);
}

static element extended(global const element *line, index_t place, index_t length, index_t stride,
                        int mode, element cval)
{
    if (place >= 0 && place < length)
        return line[place * stride];
    return mode == CONSTANT ? cval : line[folded(place, length, mode) * stride];
}

/* One result, wherever it lies. */
static element filter_one(global const element *in, index_t at, LINE_PARAMETERS)
{
    index_t place = at / stride % length;
    global const element *line = in + (at - place * stride);
    element total = FIRST(extended(line, place - before, length, stride, mode, cval));
#pragma nounroll
    for (int tap = 1; tap < taps; tap++) {
        element value = extended(line, place - before + tap, length, stride, mode, cval);
        total = NEXT(total, value, tap);
    }
    return total;
}

#if LANES > 1
#define STAGED 256

/* A vector of results near an end of the axis, which all lie at one place on it. */
static vector filter_across(global const element *in, index_t at, LINE_PARAMETERS)
{
    index_t place = at / stride % length;
    global const element *line = in + (at - place * stride);
    vector total = 0;
    for (int tap = 0; tap < taps; tap++) {
        index_t from = place - before + tap;
        vector value = cval;
        if (from >= 0 && from < length)
            value = LOAD(line + from * stride);
        else if (mode != CONSTANT)
            value = LOAD(line + folded(from, length, mode) * stride);
        total = tap ? NEXT(total, value, tap) : FIRST(value);
    }
    return total;
}

/* The same for results at several places of one slab, whose stride is less than a vector. Their
 * windows overlap, so each element of the extended slab is fetched once, to private memory. */
static vector filter_staged(global const element *in, index_t at, LINE_PARAMETERS)
{
    element staged[STAGED];
    index_t inside = at % (length * stride);
    int batch = (STAGED - LANES) / stride + 1;
    vector total = 0;
    for (int first = 0; first < taps; first += batch) {
        int count = min(batch, taps - first);
        index_t place = inside / stride - before + first, across = inside % stride;
#pragma nounroll
        for (int i = 0; i < (count - 1) * stride + LANES; i++) {
            staged[i] = extended(in + (at - inside + across), place, length, stride, mode, cval);
            if (++across == stride) {
                across = 0;
                place++;
            }
        }
        for (int tap = first; tap < first + count; tap++) {
            vector value = LOAD(staged + (tap - first) * stride);
            total = tap ? NEXT(total, value, tap) : FIRST(value);
        }
    }
    return total;
}
#endif

QI_KERNEL(GROUP)
filter_lines(QI_TASK index_t size, LINE_PARAMETERS, global const element *restrict in,
             global element *restrict out)
{
    /* The windows of a slab's elements from `low` to below `high` lie wholly inside it. */
    index_t slab = length * stride;
    index_t low = min((index_t)before, length) * stride;
    index_t high = slab - min((index_t)(taps - 1 - before), length) * stride;
    int team = get_local_id(0) / TEAM, member = get_local_id(0) % TEAM;
    index_t first = ((index_t)QI_GROUP * (GROUP / TEAM) + team) * (ROUNDS * REPEAT * GAP);
    first += member * LANES;

#pragma nounroll
    for (int turn = 0; turn < ROUNDS && first < size; turn++, first += REPEAT * GAP) {
        index_t inside = first % slab;
        if (inside >= low && inside + (REPEAT - 1) * GAP + LANES <= high) {
            global const element *from = in + (first - low);
            vector totals[REPEAT];
#pragma unroll
            for (int r = 0; r < REPEAT; r++)
                totals[r] = FIRST(LOAD(from + r * GAP));
            for (int tap = 1; tap < taps; tap++) {
                from += stride;
#pragma unroll
                for (int r = 0; r < REPEAT; r++) {
                    vector value = LOAD(from + r * GAP);
                    totals[r] = NEXT(totals[r], value, tap);
                }
            }
#pragma unroll
            for (int r = 0; r < REPEAT; r++)
                STORE(totals[r], out + first + r * GAP);
            continue;
        }
#pragma nounroll
        for (index_t at = first; at < min(size, first + REPEAT * GAP); at += GAP) {
            inside = at % slab;
            if (inside >= low && inside + LANES <= high) {
                global const element *from = in + (at - low);
                vector total = FIRST(LOAD(from));
                for (int tap = 1; tap < taps; tap++) {
                    vector value = LOAD(from + tap * stride);
                    total = NEXT(total, value, tap);
                }
                STORE(total, out + at);
                continue;
            }
#if LANES > 1
            if (at % stride + LANES <= stride) {
                STORE(filter_across(in, at, LINE_ARGUMENTS), out + at);
                continue;
            }
            if (stride < LANES && inside + LANES <= slab) {
                STORE(filter_staged(in, at, LINE_ARGUMENTS), out + at);
                continue;
            }
#endif
#pragma nounroll
            for (index_t one = at; one < min(size, at + LANES); one++)
                out[one] = filter_one(in, one, LINE_ARGUMENTS);
        }
    }
}
