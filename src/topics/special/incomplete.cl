/* The beta function, and the incomplete gamma and beta functions. See codegen/library.h for T. */

/* log(gamma(x)) less Stirling's formula, for x >= 10. */
static T stirling_error_T(T x)
{
    const T terms[] = {K(1.0) / 156, K(-691.0) / 360360, K(1.0) / 1188, K(-1.0) / 1680,
                       K(1.0) / 1260, K(-1.0) / 360, K(1.0) / 12};
    T sum = 0;
    for (int i = 0; i < 7; i++)
        sum = sum / (x * x) + terms[i];
    return sum / x;
}

/* a log(a / x) - excess, where excess is a - x. Near a the two cancel, and a series is used. */
static T deviance_T(T a, T x, T excess)
{
    const T ratio = excess / 2 / (a / 2 + x / 2);
    if (!(fabs(ratio) < K(0.4)))
        return a * (isinf(a / x) ? log(a) - log(x) : log(a / x)) - excess;
    T sum = 0;
    for (int k = T_BITS == 32 ? 19 : 41; k > 1; k -= 2)
        sum = (sum + K(1.0) / k) * ratio * ratio;
    return ratio * (excess + 2 * sum * a);
}

/* For large arguments, the leading terms of the three logarithms are cancelled on paper. */
static T betaln_T(T a, T b)
{
    const T low = a < b ? a : b, high = a < b ? b : a, sum = a + b;
    if (a == 0 && b == 0)
        return INFINITY;
    if (isinf(high) && low > 0)
        return -INFINITY;
    if (!(high >= 10 && sum >= 10))
        return lgamma(a) + lgamma(b) - lgamma(sum);
    const T errors = stirling_error_T(high) - stirling_error_T(sum);
    const T rest = errors + (high - K(0.5)) * log1p(-low / sum);
    if (low < 10)
        return lgamma(low) - low * log(sum) + (rest + low);
    return K(0.9189385332046728) - log(low) / 2 + low * log(low / sum) + stirling_error_T(low) + rest;
}

static T gamma_sign_T(T x)
{
    return x < 0 && x != floor(x) && fmod(floor(x), 2) != 0 ? -1 : 1;
}

static T beta_T(T a, T b)
{
    return gamma_sign_T(a) * gamma_sign_T(b) * gamma_sign_T(a + b) * exp(betaln_T(a, b));
}

/* x**a exp(-x) / gamma(a + 1) */
static T gamma_front_T(T a, T x)
{
    if (a < 10)
        return exp(a * log(x) - x - lgamma(a + 1));
    return exp(-deviance_T(a, x, a - x) - stirling_error_T(a)) * K(0.3989422804014327) / sqrt(a);
}

/* The lower function by its power series, for x < a + 1. */
static T lower_gamma_T(T a, T x)
{
    T term = 1, sum = 1;
    for (int k = 1; term > sum * (T_EPSILON / 16); k++) {
        term *= x / (a + k);
        sum += term;
    }
    return gamma_front_T(a, x) * sum;
}

/* The upper function by Legendre's continued fraction, for x >= a + 1, in Lentz's way. */
static T upper_gamma_T(T a, T x)
{
    T value = x - a + 1, above = value, below = 0;
    for (int k = 1; k < 4000; k++) {
        const T numerator = k * (a - k), denominator = x - a + (2 * k + 1);
        below = 1 / (denominator + numerator * below);
        above = denominator + numerator / above;
        value *= above * below;
        if (fabs(above * below - 1) <= T_EPSILON)
            break;
    }
    return gamma_front_T(a, x) * a / value;
}

/* The upper function for a < 1 and x < 2, where it may be far smaller than the lower one. */
static T small_upper_gamma_T(T a, T x)
{
    /* The series of log(gamma(1 + a)), since that sum would lose a tiny a. */
    const T terms[] = {K(0.12550966952474304), K(-0.1440498967688461), K(0.1695571769974082),
                       K(-0.207385551028674), K(0.27058080842778454), K(-0.40068563438653143),
                       K(0.8224670334241132), K(-0.5772156649015329)};
    T log_gamma = 0, term = 1, sum = 0;
    for (int i = 0; i < 8; i++)
        log_gamma = (log_gamma + terms[i]) * a;
    if (a > (T_BITS == 32 ? K(0.15) : K(0.02)))
        log_gamma = lgamma(1 + a);
    for (int k = 1; k < 25; k++) {
        term *= -x / k;
        sum += term / (a + k);
    }
    const T exponent = a * log(x) - log_gamma;
    return -expm1(exponent) - exp(exponent) * a * sum;
}

/* Temme's uniform expansion, for an `a` so large that all but a small eta underflows. */
static T uniform_gamma_T(int upper, T a, T x)
{
    const T first[] = {K(-571.0) / 261273600, K(1.0) / 25515, K(-139.0) / 777600, K(1.0) / 2835,
                       K(1.0) / 864, K(-2.0) / 135, K(1.0) / 12, K(-1.0) / 3};
    const T second[] = {K(1.0) / 4860, K(-77.0) / 77760, K(1.0) / 378, K(-1.0) / 288, K(-1.0) / 540};
    const T deviance = deviance_T(a, x, a - x), root = copysign(sqrt(deviance), x - a);
    const T eta = clamp(root * sqrt(2 / a), K(-1.0), K(1.0));
    T leading = 0, next = 0;
    for (int i = 0; i < 8; i++)
        leading = leading * eta + first[i];
    for (int i = 0; i < 5; i++)
        next = next * eta + second[i];
    const T series = leading + (next + K(25.0) / 6048 / a) / a;
    const T rest = exp(-deviance) * K(0.3989422804014327) / sqrt(a) * series;
    return upper ? erfc(root) / 2 + rest : erfc(-root) / 2 - rest;
}

static T gammainc_T(int upper, T a, T x)
{
    if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || isinf(a))))
        return NAN;
    if (x == 0 || isinf(a))
        return upper;
    if (a == 0 || isinf(x))
        return !upper;
    if (a > (T_BITS == 32 ? 500 : 50000))
        return uniform_gamma_T(upper, a, x);
    if (x >= a + 1) {
        const T tail = upper_gamma_T(a, x);
        return upper ? tail : 1 - tail;
    }
    if (upper && a < 1)
        return small_upper_gamma_T(a, x);
    const T head = fmin(lower_gamma_T(a, x), K(1.0));
    return upper ? 1 - head : head;
}

/* In the rest, y is 1 - x, and the smaller of the two is the more exact. `excess` is ay - bx. */

/* x**a y**b / beta(a, b) */
static T beta_front_T(T a, T b, T x, T y, T excess)
{
    const T sum = a + b;
    if (a < 10 || b < 10) {
        const T log_x = x < y ? log(x) : log1p(-y), log_y = y < x ? log(y) : log1p(-x);
        return exp(a * log_x + b * log_y - betaln_T(a, b));
    }
    const T errors = stirling_error_T(sum) - stirling_error_T(a) - stirling_error_T(b);
    const T deviances = deviance_T(a, sum * x, excess) + deviance_T(b, sum * y, -excess);
    return exp(errors - deviances) * K(0.3989422804014327) * sqrt(a / sum * b);
}

/* The lower function, for x up to about the mean, by the continued fraction of DiDonato and Morris.
 * Unlike the usual one, it does not cancel where a is large. */
static T lower_beta_T(T a, T b, T x, T y, T excess)
{
    T value = a / (a + 1) * (excess + 1), above = value, below = 0;
    for (int k = 1; k < 100000; k++) {
        const T middle = a + (2 * k - 1), part = (b - k) * x / middle * k;
        const T numerator = (a + (k - 1)) / middle * ((a + b + (k - 1)) * x) * part;
        const T denominator = k + part + (a + k) / (middle + 2) * (excess + 1 + k * (1 + y));
        below = 1 / (denominator + numerator * below);
        above = denominator + numerator / above;
        value *= above * below;
        if (!(fabs(above * below - 1) > T_EPSILON))
            return fmin(K(1.0), beta_front_T(a, b, x, y, excess) / value);
    }
    return NAN;
}

static T incomplete_beta_T(int upper, T a, T b, T x, T y)
{
    if (!(a >= 0 && b >= 0 && x >= 0 && y >= 0) || (a == b && (a == 0 || isinf(a))))
        return NAN;
    if (x == 0 || y == 0)
        return (y == 0) != upper;
    if (a == 0 || b == 0 || isinf(a) || isinf(b))
        return (a < b) != upper;
    /* The products nearly cancel, so they and the sum of the parameters are kept exact. */
    const T sum = a + b, lost = fmax(a, b) - sum + fmin(a, b);
    const T excess = x < y ? fma(-sum, x, a) - lost * x : fma(sum, y, -b) + lost * y;
    const int mirrored = excess < (a - b) / (sum + 2);
    const T head = lower_beta_T(mirrored ? b : a, mirrored ? a : b, mirrored ? y : x, mirrored ? x : y,
                                mirrored ? -excess : excess);
    return mirrored == upper ? head : 1 - head;
}

/* The same where y / x is `odds`. */
static T beta_of_odds_T(int upper, T a, T b, T odds)
{
    if (!(a > 0 && b > 0) || isinf(a) || isinf(b))
        return NAN;
    return incomplete_beta_T(upper, a, b, 1 / (1 + odds), 1 / (1 + 1 / fabs(odds)));
}

static T stdtr_T(T freedom, T t)
{
    const T tails = freedom == INFINITY ? erfc(fabs(t) * K(0.7071067811865476))
                                        : beta_of_odds_T(0, freedom / 2, K(0.5), t / freedom * t);
    return t < 0 ? tails / 2 : 1 - tails / 2;
}

static T fdtr_T(int upper, T numerator, T denominator, T x)
{
    const T odds = x * (numerator / denominator);
    return x >= 0 ? beta_of_odds_T(!upper, denominator / 2, numerator / 2, odds) : NAN;
}
