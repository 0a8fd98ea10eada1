/* The median, minimum or maximum of each window of an array, LANES neighbouring windows at a time.
 *
 * A row of results is cut into `pieces` of SPAN, one for each work-item, and the last piece takes
 * the rest. The preamble places rows and taps, and for a small median defines NETWORK. */

/* The values of qi_statistic. */
#define IS_MEDIAN (STATISTIC == 0)
#define IS_MINIMUM (STATISTIC == 1)

#if HAS_FOOTPRINT
#define FOOTPRINT_PARAMETERS global const uchar *footprint, element lowest, element highest,
#define COUNTS(tap) footprint[tap]
/* A network sorts the whole box. So the taps that do not count become the lowest or the highest
 * value, in such numbers that the middle of the box is the middle of the others. */
#define STAND_IN (vector)(lows-- > 0 ? lowest : highest)
#else
#define FOOTPRINT_PARAMETERS
#define COUNTS(tap) true
#define STAND_IN (vector)0
#endif

#if IS_FLOAT
#define NOTE_NAN(value) unordered = (value) != (value) ? (value) : unordered
#define OR_NAN(value) (unordered != unordered ? unordered : (value))
#else
#define NOTE_NAN(value) (void)unordered
#define OR_NAN(value) (value)
#endif

/* A NaN is dealt with apart, so each device takes the form that is one instruction there. */
#if QI_CHUNKS
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#else
#define LESSER(a, b) min(a, b)
#define GREATER(a, b) max(a, b)
#endif

#ifdef NETWORK
#define READ(name, tap, offset)                                   \
    vector name = COUNTS(tap) ? LOAD(from + (offset)) : STAND_IN; \
    NOTE_NAN(name)
#define ORDER(low, high)           \
    lesser = LESSER(low, high);    \
    high = GREATER(low, high);     \
    low = lesser
#elif IS_MEDIAN
#define TOP_BIT ((key)1 << (8 * sizeof(key) - 1))
/* -1 where a comparison holds, which is what one of vectors gives already. */
#define ALL_ONES(holds) (LANES == 1 ? -(holds) : (holds))

/* Keys are unsigned, and in the order of the values that they stand for. */
static vector value_of(keys code)
{
#if IS_FLOAT
    return AS_VECTOR(code >= (keys)TOP_BIT ? code ^ (keys)TOP_BIT : ~code);
#elif IS_SIGNED
    return AS_VECTOR((keys)(code ^ (keys)TOP_BIT));
#else
    return code;
#endif
}
#endif

QI_KERNEL(GROUP)
select_in_windows(QI_TASK PLACE_PARAMETERS index_t items, index_t pieces, index_t row_length,
                  int size, FOOTPRINT_PARAMETERS global const element *restrict in,
                  global element *restrict out)
{
    index_t item = (index_t)QI_GROUP * GROUP + get_local_id(0);
    if (item >= items)
        return;
    index_t row = item / pieces, piece = item - row * pieces;
    index_t end = piece == pieces - 1 ? row_length : (piece + 1) * SPAN;
    out += row * row_length;
    MOVE_TO_ROW(in, row)
    int count = size;
#if HAS_FOOTPRINT && IS_MEDIAN
    for (int tap = 0; tap < size; tap++)
        count -= !footprint[tap];
#endif
    const int rank = count / 2;

#pragma nounroll
    for (index_t next = piece * SPAN; next < end; next += LANES) {
        /* The last vector overlaps the one before it. */
        index_t at = min(next, end - LANES);
        global const element *from = in + at;
        vector unordered = 0;
#if !IS_MEDIAN
        vector extreme = IS_MINIMUM ? highest : lowest;
        FOR_EACH_TAP
        if (COUNTS(TAP_NUMBER)) {
            vector value = LOAD(from + TAP_OFFSET);
            NOTE_NAN(value);
            extreme = IS_MINIMUM ? LESSER(value, extreme) : GREATER(value, extreme);
        }
        STORE(OR_NAN(extreme), out + at);
#elif defined(NETWORK)
        int lows = size / 2 - rank;
        vector lesser;
        NETWORK
        STORE(OR_NAN(MEDIAN), out + at);
#else
        /* The median has the greatest key with at most `rank` elements below it. */
        keys found = 0;
#pragma nounroll
        for (key bit = TOP_BIT; bit; bit >>= 1) {
            vector trial = value_of(found | bit);
            counts room = rank;
            FOR_EACH_TAP
            if (COUNTS(TAP_NUMBER))
                room += TO_COUNTS(ALL_ONES(LOAD(from + TAP_OFFSET) < trial));
#if IS_FLOAT
            /* Nothing compares below a NaN, but the keys past infinity are too great. */
            room |= TO_COUNTS(ALL_ONES((trial != trial) & ((found | bit) > TOP_BIT)));
#endif
            found |= TO_KEYS(ALL_ONES(room >= 0)) & bit;
        }
        vector median = value_of(found);
#if IS_FLOAT
        /* Zeros of either sign are equal, and on some devices denormals too: take the element. */
        FOR_EACH_TAP
        if (COUNTS(TAP_NUMBER)) {
            vector value = LOAD(from + TAP_OFFSET);
            NOTE_NAN(value);
            median = value == median ? value : median;
        }
#endif
        STORE(OR_NAN(median), out + at);
#endif
    }
}
