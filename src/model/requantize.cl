/* Integer sums times a real factor, rounded exactly as LiteRT's reference kernels round them. See
 * codegen/library.h for the words T and V, and model/quantize.h for the factors. */

static V round_twice_V(V value, V mantissa, V exponent)
{
    const V right = max(-exponent, (V)0);
    const V raised = as_int_N(as_uint_N(value) << as_uint_N(exponent + right));
    /* The product over 2^31, to nearest with ties up. A CPU multiplies vectors of longs far faster
     * than its driver's mul_hi does. */
#if QI_INT64 && QI_CHUNKS && V_LANES == 16
    /* The lanes in the low halves of longs, and those in the high halves, need no shuffles. */
    const long8 values = as_long8(raised), factors = as_long8(mantissa);
    const long8 lower = (values << 32 >> 32) * (factors << 32 >> 32) + (1 << 30);
    const long8 upper = (values >> 32) * (factors >> 32) + (1 << 30);
    const V is_lower = as_int16((long8)0xffffffffL);
    const V high = is_lower ? as_int16(as_ulong8(lower) >> 31) : as_int16(upper << 1);
#elif QI_INT64 && QI_CHUNKS
    const long_N product = convert_long_N(raised) * convert_long_N(mantissa);
    const V high = convert_int_N((product + (1 << 30)) >> 31);
#else
    const uint_N low = as_uint_N(raised) * as_uint_N(mantissa);
    const V high = 2 * mul_hi(raised, mantissa) + as_int_N(((low >> 30) + 1) >> 1);
#endif
    /* That over 2^right, to nearest with ties away from zero. */
    const V mask = as_int_N(((uint_N)1 << as_uint_N(right)) - 1);
    const V threshold = (mask >> 1) - (high >> 31);
    return (high >> right) - ((threshold - (high & mask)) >> 31);
}

static T round_once_T(T value, T high_word, T low_word, T exponent)
{
    /* The 96 bits of the magnitude times the mantissa. */
    const uint size = abs(value);
    const uint low = size * (uint)low_word, carried = mul_hi(size, (uint)low_word);
    uint middle = size * (uint)high_word + carried;
    uint high = mul_hi(size, (uint)high_word) + (middle < carried);

    /* LiteRT rounds that product to a double's 53 bits first, which can carry it up to a tie. */
    const uint place = 42 - clz(high);
    const uint nudge = place >= 32 ? 1U << (place - 32) : low + (1U << place) < low;
    middle += nudge;
    high += middle < nudge;

    /* The product in halves, cut off far beyond any byte's range. */
    const uint shift = 31 - exponent;
    uint halves = high >> (shift - 32);
    if (shift < 32)
        halves = high >> (shift - 8) ? 1U << 24 : high << (32 - shift) | middle >> shift;
    const T rounded = (min(halves, 1U << 24) + 1) >> 1;
    return value < 0 ? -rounded : rounded;
}
