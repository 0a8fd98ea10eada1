/* <quern/random.h>: the generators, and the elements of random arrays by their position. The
 * functions that it calls come before it; the purposes are those of random/draw.h. */

#define QI_FOR_UNIFORM 0
#define QI_FOR_NORMAL (1 << 24)
#define QI_FOR_INTEGERS (2 << 24)

static uint4 qn_philox4x32(uint4 counter, uint2 key)
{
    return QI_FOR_INDEX(philox)(counter, key);
}

static uint4 qn_threefry4x32(uint4 counter, uint4 key)
{
    return QI_FOR_INDEX(threefry)(counter, key);
}

typedef struct qn_seed {
    uint2 seed; /* the low half first */
    uint stream;
    int generator;
} qn_seed;

#if QN_HAS_INT64
typedef ulong qi_seed_number;
#else
typedef uint qi_seed_number;
#endif

static qn_seed qn_philox(qi_seed_number seed, uint stream)
{
    const qn_seed made = {(uint2)((uint)seed, (uint)(seed >> 16 >> 16)), stream, 0};
    return made;
}

static qn_seed qn_threefry(qi_seed_number seed, uint stream)
{
    qn_seed made = qn_philox(seed, stream);
    made.generator = 1;
    return made;
}

static uint qi_word(qn_seed seed, uint purpose, qn_index position)
{
    return QI_FOR_INDEX(word)(seed.generator, seed.seed, seed.stream, purpose, position);
}

static uint4 qi_block(qn_seed seed, uint purpose, qn_index block)
{
    return QI_FOR_INDEX(block)(seed.generator, seed.seed, seed.stream, purpose, block);
}

static float qi_normal_of(uint word)
{
    return qi_normal_quantile_float(qi_outer_uint(word));
}

static uint qn_random_bits(qn_seed seed, qn_index position)
{
    return qi_word(seed, QI_FOR_UNIFORM, position);
}

static float qn_uniform_float(qn_seed seed, qn_index position)
{
    return qi_uniform_uint(qi_word(seed, QI_FOR_UNIFORM, position));
}

static float qn_normal_float(qn_seed seed, qn_index position)
{
    return qi_normal_of(qi_word(seed, QI_FOR_NORMAL, position));
}

/* Positions 4 * block to 4 * block + 3, for the cost of one. */
static float4 qn_uniform_float4(qn_seed seed, qn_index block)
{
    const uint4 words = qi_block(seed, QI_FOR_UNIFORM, block);
    return (float4)(qi_uniform_uint(words.x), qi_uniform_uint(words.y), qi_uniform_uint(words.z),
                    qi_uniform_uint(words.w));
}

static float4 qn_normal_float4(qn_seed seed, qn_index block)
{
    const uint4 words = qi_block(seed, QI_FOR_NORMAL, block);
    return (float4)(qi_normal_of(words.x), qi_normal_of(words.y), qi_normal_of(words.z),
                    qi_normal_of(words.w));
}

/* From `low` up to and without `high`; `low` itself if there is no such integer. */
static int qn_integer(qn_seed seed, qn_index position, int low, int high)
{
    const uint range = high > low ? (uint)high - (uint)low : 1;
    uint word = qi_word(seed, QI_FOR_INTEGERS, position);
    if (word * range < range)
        word = QI_FOR_INDEX(redraw)(seed.generator, seed.seed, seed.stream, QI_FOR_INTEGERS, range,
                                    word, position);
    return as_int((uint)low + mul_hi(word, range));
}

#if QN_HAS_FLOAT64
static double qn_uniform_double(qn_seed seed, qn_index position)
{
    return qi_wide_uniform_uint(qi_word(seed, QI_FOR_UNIFORM, position),
                                qi_word(seed, QI_FOR_UNIFORM + 1, position));
}

static double qn_normal_double(qn_seed seed, qn_index position)
{
    const uint high = qi_word(seed, QI_FOR_NORMAL, position);
    const uint low = qi_word(seed, QI_FOR_NORMAL + 1, position);
    return qi_normal_quantile_double(qi_wide_outer_uint(high, low));
}
#endif
