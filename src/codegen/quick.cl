/* Functions, most of float32, that are several times as fast as PoCL's own. See library.h for
 * the word V.
 *
 * Each leaves rare arguments to the driver, lane by lane, so that no result depends on its
 * neighbours. */

static bool some_V(int_N truth)
{
#if V_LANES == 1
    return truth;
#else
    return any(truth);
#endif
}

/* Writes |x| as r + n π/2, with r within π/4 of 0. Gives n, and the sine and cosine of r.
 * Up to 8192, n has 13 bits, so its products with the first three parts of π/2 are exact. */
static int_N quarter_turns_V(V x, V *sine, V *cosine)
{
#pragma OPENCL FP_CONTRACT ON
    const int_N turns = as_int_N(fabs(x) * 0x1.45f306p-1f + 0x1.8p23f) - as_int(0x1.8p23f);
    const V n = convert_float_N(turns);
    const V r = fabs(x) - n * 0x1.92p0f - n * 0x1.fb4p-12f - n * 0x1.444p-24f - n * 0x1.68c234p-39f;
    const V z = r * r;
    *sine = r + r * z * (-0x1.555544p-3f + z * (0x1.110726p-7f + z * -0x1.993ce2p-13f));
    *cosine =
        1 + z * (-0.5f + z * (0x1.55554ap-5f + z * (-0x1.6c0c1ep-10f + z * 0x1.99e536p-16f)));
    return turns;
}

static int_N is_far_V(V x)
{
    return !(fabs(x) <= 8192);
}

/* x, negated where the top bit of `signs` is set. */
static V negated_V(V x, uint_N signs)
{
    return as_float_N(as_uint_N(x) ^ (signs & 0x80000000U));
}

static V quick_sin_V(V x)
{
    V sine, cosine;
    const uint_N turns = as_uint_N(quarter_turns_V(x, &sine, &cosine));
    const V near = negated_V((turns & 1) != 0 ? cosine : sine, turns << 30 ^ as_uint_N(x));
    return some_V(is_far_V(x)) ? select(near, sin(x), is_far_V(x)) : near;
}

static V quick_cos_V(V x)
{
    V sine, cosine;
    const uint_N turns = as_uint_N(quarter_turns_V(x, &sine, &cosine));
    const V near = negated_V((turns & 1) != 0 ? sine : cosine, (turns + 1) << 30);
    return some_V(is_far_V(x)) ? select(near, cos(x), is_far_V(x)) : near;
}

static V quick_tan_V(V x)
{
    V sine, cosine;
    const uint_N turns = as_uint_N(quarter_turns_V(x, &sine, &cosine));
    const V ratio = ((turns & 1) != 0 ? cosine : sine) / ((turns & 1) != 0 ? sine : cosine);
    const V near = negated_V(ratio, turns << 31 ^ as_uint_N(x));
    return some_V(is_far_V(x)) ? select(near, tan(x), is_far_V(x)) : near;
}

/* exp(r) 2^n, with r within ln 2 / 2 of 0. The power is applied in two halves, so that results beyond
 * the normal range round as they should. A NaN passes both bounds. */
static V quick_exp_V(V x)
{
#pragma OPENCL FP_CONTRACT ON
    x = x < -104 ? -104 : x;
    x = x > 89 ? 89 : x;
    const V rounded = x * 0x1.715476p0f + 0x1.8p23f, n = rounded - 0x1.8p23f;
    const V r = x - n * 0x1.62e4p-1f - n * 0x1.7f7d1cp-20f;
    const V rest =
        0.5f + r * (0x1.555554p-3f +
                    r * (0x1.5554e4p-5f + r * (0x1.11126p-7f + r * (0x1.6d44p-10f + r * 0x1.9f08p-13f))));
    const int_N power = as_int_N(rounded) - as_int(0x1.8p23f), lower = power >> 1;
    return (1 + (r + r * r * rest)) * as_float_N(as_uint_N(lower + 127) << 23) *
           as_float_N(as_uint_N(power - lower + 127) << 23);
}

static V quick_pow_V(V base, V exponent)
{
#if QI_FLOAT64
    const V plain = convert_float_N(exp(convert_double_N(exponent) * log(convert_double_N(base))));
    const int_N is_special = isnan(plain) | signbit(base);
    return some_V(is_special) ? select(plain, pow(base, exponent), is_special) : plain;
#else
    return pow(base, exponent);
#endif
}

/* PoCL rounds in a dozen steps, where the processor has one instruction. */
static V quick_floor_V(V x)
{
#if defined(__SSE4_1__) && __clang_major__ >= 14
    return __builtin_elementwise_floor(x);
#else
    return floor(x);
#endif
}

static V quick_ceil_V(V x)
{
#if defined(__SSE4_1__) && __clang_major__ >= 14
    return __builtin_elementwise_ceil(x);
#else
    return ceil(x);
#endif
}

static V quick_trunc_V(V x)
{
#if defined(__SSE4_1__) && __clang_major__ >= 14
    return __builtin_elementwise_trunc(x);
#else
    return trunc(x);
#endif
}
