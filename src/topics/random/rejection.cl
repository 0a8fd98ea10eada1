/* Draws that take as many fractions as they need. See codegen/library.h for the word T.
 *
 * Each element has a generator of its own, which three fractions of 24 bits seed. The loops have
 * limits only so that parameters which are not numbers cannot hang a device. */

static uint4 seeded_T(T a, T b, T c)
{
    return (uint4)((uint)(a * 16777216), (uint)(b * 16777216), (uint)(c * 16777216), 0);
}

/* The next fraction, which is neither 0 nor 1, by Philox2x32-10. The state's last word counts. */
static T next_fraction_T(uint4 *state)
{
    const uint4 s = *state;
    uint high = s.x | s.w << 24, low = s.y | s.w >> 8 << 24;
    *state = s + (uint4)(0, 0, 0, 1);
#pragma unroll
    for (uint round = 0; round < 10; round++) {
        const uint product = high * 0xD256D193U;
        high = mul_hi(high, 0xD256D193U) ^ (s.z + round * 0x9E3779B9U) ^ low;
        low = product;
    }
    if (T_BITS == 32)
        return ((T)(high >> 9) + K(0.5)) / 8388608;
    return ((T)high + ((T)(low >> 12) + K(0.5)) / 1048576) / K(4294967296.0);
}

/* Marsaglia and Tsang's method, on Box and Muller's normals. */
static T gamma_draw_T(T shape, uint4 state)
{
    const T d = (shape < 1 ? shape + 1 : shape) - K(1.0) / 3, c = rsqrt(9 * d);
    T cube = 1;
    for (int tries = 0; tries < 100; tries++) {
        const T radius = sqrt(-2 * log(next_fraction_T(&state)));
        const T x = radius * cospi(next_fraction_T(&state)), y = c * x;
        if (y <= -1)
            continue;
        const T excess = y * (3 + y * (3 + y));
        cube = (1 + y) * (1 + y) * (1 + y);
        if (log(next_fraction_T(&state)) < x * x / 2 + d * (3 * log1p(y) - excess))
            break;
    }
    return d * cube * (shape < 1 ? exp(log(next_fraction_T(&state)) / shape) : 1);
}

/* The logarithm of Poisson's probability of k. For a large k, the large terms cancel on paper. */
static T log_poisson_T(T k, T rate)
{
    if (k < 10)
        return k * log(rate) - rate - lgamma(k + 1);
    const T stirling_error = (K(1.0) / 12 - (K(1.0) / 360 - 1 / (1260 * k * k)) / (k * k)) / k;
    return (k - rate) - k * log1p((k - rate) / rate) - log(2 * T_PI * k) / 2 - stirling_error;
}

/* A search from 0 for a small rate, and else Hoermann's transformed rejection. */
static T poisson_draw_T(T rate, uint4 state)
{
    T k = 0;
    if (!(rate >= 10)) {
        T rest = next_fraction_T(&state), chance = exp(-rate);
        while (rest > chance && (k < rate || chance > T_EPSILON / 16)) {
            rest -= chance;
            k += 1;
            chance *= rate / k;
        }
        return k;
    }
    const T b = K(0.931) + K(2.53) * sqrt(rate), a = K(0.02483) * b - K(0.059);
    const T scale = K(1.1239) + K(1.1328) / (b - K(3.4)), sure = K(0.9277) - K(3.6224) / (b - 2);
    for (int tries = 0; tries < 100; tries++) {
        const T u = next_fraction_T(&state) - K(0.5), v = next_fraction_T(&state);
        const T edge = K(0.5) - fabs(u);
        k = floor((2 * a / edge + b) * u + K(0.43) + rate);
        if (edge >= K(0.07) && v <= sure)
            break;
        if (k >= 0 && log(v * scale / (a / (edge * edge) + b)) <= log_poisson_T(k, rate))
            break;
    }
    return k;
}

/* The same two methods, for a chance of at most a half. */
static T rare_binomial_T(T n, T p, uint4 state)
{
    const T q = 1 - p, mean = n * p;
    T k = 0;
    if (!(mean >= 10)) {
        T rest = next_fraction_T(&state), chance = exp(n * log1p(-p));
        while (rest > chance && (k < mean || chance > T_EPSILON / 16) && k < n) {
            rest -= chance;
            k += 1;
            chance *= (n - k + 1) / k * p / q;
        }
        return k;
    }
    const T deviation = sqrt(mean * q), b = K(1.15) + K(2.53) * deviation;
    const T a = K(0.0248) * b + K(0.01) * p - K(0.0873), sure = K(0.92) - K(4.2) / b;
    const T scale = (K(2.83) + K(5.1) / b) * deviation, mode = floor((n + 1) * p);
    /* Up to a factor, the probability is that of two Poisson counts. */
    const T peak = log_poisson_T(mode, mean) + log_poisson_T(n - mode, n * q);
    for (int tries = 0; tries < 100; tries++) {
        const T u = next_fraction_T(&state) - K(0.5), v = next_fraction_T(&state);
        const T edge = K(0.5) - fabs(u);
        k = floor((2 * a / edge + b) * u + K(0.5) + mean);
        if (k < 0 || k > n)
            continue;
        if (edge >= K(0.07) && v <= sure)
            break;
        const T height = log_poisson_T(k, mean) + log_poisson_T(n - k, n * q) - peak;
        if (log(v * scale / (a / (edge * edge) + b)) <= height)
            break;
    }
    return k;
}

static T binomial_draw_T(T n, T p, uint4 state)
{
    const T k = rare_binomial_T(n, fmin(p, 1 - p), state);
    return p > K(0.5) ? n - k : k;
}
