/* Float operations that OpenCL lacks. See library.h for the word T. */

static T remainder_T(T a, T b)
{
    const T rest = fmod(a, b);
    if (rest == 0)
        return copysign((T)0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static T floor_divide_T(T a, T b)
{
    if (b == 0)
        return a / b;
    /* The remainder is exact, so this quotient is within rounding of a whole number. */
    const T rest = fmod(a, b);
    T quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0))
        quotient -= 1;
    if (quotient == 0)
        return copysign((T)0, a / b);
    const T below = floor(quotient);
    return quotient - below > K(0.5) ? below + 1 : below;
}

static T next_half_T(T from, T towards)
{
    if (isnan(from) || isnan(towards))
        return from + towards;
    if (from == towards)
        return from;
    if (from == 0)
        return copysign(K(0x1p-24), towards);
    ushort bits;
    vstore_half(from, 0, (private half *)&bits);
    bits += (towards > from) == (from > 0) ? 1 : -1;
    return vload_half(0, (private half *)&bits);
}
