/* The modified Bessel functions of orders 0 and 1. See codegen/library.h for the word T. */

/* The power series, whose terms are all positive, for x >= 0. */
static T bessel_i_series_T(int order, T x)
{
    T term = 1, sum = 1;
    for (int k = 1; term > sum * (T_EPSILON / 4); k++) {
        term *= x / (4 * k) * (x / (k + order));
        sum += term;
    }
    return order ? sum * (x / 2) : sum;
}

/* Hankel's expansion of I(x) exp(-x). It diverges, but its least term is about exp(-2x). */
static T bessel_i_expansion_T(int order, T x)
{
    T term = 1, tail = 0;
    for (int k = 1; k < 2 * x && fabs(term) > T_EPSILON / 4; k++) {
        term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
        tail += term;
    }
    return (1 + tail) * K(0.3989422804014327) / sqrt(x);
}

static T bessel_i_T(int order, int scaled, T x)
{
    const T size = fabs(x), half_growth = exp(size / 2);
    T value;
    if (size < (T_BITS == 32 ? 9 : 19))
        value = bessel_i_series_T(order, size) * (scaled ? exp(-size) : 1);
    else if (scaled)
        value = bessel_i_expansion_T(order, size);
    else
        value = isinf(size) ? size : bessel_i_expansion_T(order, size) * half_growth * half_growth;
    return order ? copysign(value, x) : value;
}
