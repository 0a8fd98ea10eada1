/* The tails of the normal distribution. See codegen/library.h for the word T. */

/* exp(factor * x * x), for a power of 2 as the factor. What rounding takes from the square would be
 * an error of x * x units in the last place, so it is put back. */
static T exp_square_T(T factor, T x)
{
    const T square = x * x, growth = exp(factor * square);
    return isinf(square) || isinf(growth) ? growth : growth + growth * (factor * fma(x, x, -square));
}

/* For x >= 0. Where erfc nears underflow, the asymptotic series takes over. */
static T positive_erfcx_T(T x)
{
    if (x < (T_BITS == 32 ? 8 : 25))
        return exp_square_T(1, x) * erfc(x);
    const T step = K(0.5) / x / x;
    T sum = 1;
    for (int k = 15; k > 0; k -= 2)
        sum = 1 - k * step * sum;
    return sum * K(0.5641895835477563) / x;
}

static T erfcx_T(T x)
{
    const T mirrored = positive_erfcx_T(fabs(x));
    return x < 0 ? 2 * exp_square_T(1, x) - mirrored : mirrored;
}

static T ndtr_T(T x)
{
    const T scaled = x * K(-0.7071067811865476);
    return x < -1 ? positive_erfcx_T(scaled) / 2 * exp_square_T(K(-0.5), x) : erfc(scaled) / 2;
}

static T log_ndtr_T(T x)
{
    if (x < -1)
        return log(positive_erfcx_T(x * K(-0.7071067811865476)) / 2) - x / 2 * x;
    return x < 0 ? log(ndtr_T(x)) : log1p(-ndtr_T(-x));
}

/* Newton's method: on erf near the middle, and on the logarithm of erfc in the tails. */
static T erfcinv_T(T y)
{
    const T tail = y > 1 ? 2 - y : y, half_root_pi = K(0.886226925452758);
    const int steps = T_BITS == 32 ? 3 : 4;
    T x;
    if (!(tail > 0)) {
        x = tail == 0 ? INFINITY : NAN;
    } else if (tail > K(0.5)) {
        x = (1 - tail) * half_root_pi;
        for (int step = 0; step < steps; step++)
            x += (1 - tail - erf(x)) * half_root_pi * exp(x * x);
    } else {
        const T wanted = log(tail);
        x = sqrt(-wanted - log(-T_PI * wanted) / 2);
        for (int step = 0; step < steps; step++) {
            const T scaled = positive_erfcx_T(x);
            x += (log(scaled) - x * x - wanted) * half_root_pi * scaled;
        }
    }
    return y > 1 ? -x : x;
}
