/* Bessel functions of integer order and real argument. See codegen/library.h for the word T.
 *
 * Orders 0 and 1 are Chebyshev series in x^2 up to 8, and in 1 / x^2 beyond, with a row of
 * coefficients for each order. Float needs only the first few. */

/* Clenshaw's sum at `fraction`, from 0 to 1. */
static T chebyshev_T(const T *terms, int count, T fraction)
{
    const T t = 2 * fraction - 1;
    T sum = 0, before = 0;
    for (int i = count - 1; i > 0; i--) {
        const T next = mad(2 * t, sum, terms[i] - before);
        before = sum;
        sum = next;
    }
    return mad(t, sum, terms[0] - before);
}

static T near_j_T(int order, T x)
{
    const T terms[][17] = {
        {K(1.5772797147489012e-01), K(-8.7234423528522211e-03), K(2.6517861320333680e-01),
         K(-3.7009499387264977e-01), K(1.5806710233209725e-01), K(-3.4893769411408884e-02),
         K(4.8191800694676046e-03), K(-4.606261662062750e-04), K(3.24603288210051e-05),
         K(-1.7619469077622e-06), K(7.60816359242e-08), K(-2.6792535306e-09), K(7.84869631e-11),
         K(-1.9438347e-12), K(4.12532e-14), K(-7.589e-16), K(1.22e-17)},
        {K(8.1044846325658115e-02), K(-1.4897514506765211e-01), K(1.6099926235720971e-01),
         K(-8.2680491766817910e-02), K(2.2213639654966037e-02), K(-3.6469406007692759e-03),
         K(4.050337728354822e-04), K(-3.25555486685726e-05), K(1.9858774049915e-06),
         K(-9.52198475675e-08), K(3.6871337591e-09), K(-1.178026623e-10), K(3.1601546e-12),
         K(-7.22176e-14), K(1.4232e-15), K(-2.44e-17), K(3.69e-19)},
    };
    if (x * x < T_EPSILON)
        return order ? x / 2 : 1;
    return chebyshev_T(terms[order], T_BITS == 32 ? 12 : 17, x * x / 64) * (order ? x : 1);
}

/* The series is what remains of Y without its logarithm and its pole. */
static T near_y_T(int order, T x)
{
    const T terms[][17] = {
        {K(1.0605550938560583e-01), K(-2.8217311328541972e-01), K(4.1306568396424698e-01),
         K(-6.5057178091289358e-02), K(-3.7801092831412086e-02), K(1.6401458573065644e-02),
         K(-3.0348317320693509e-03), K(3.465914707500281e-04), K(-2.76731748882704e-05),
         K(1.6515396839300e-06), K(-7.69270631293e-08), K(2.8842399446e-09), K(-8.91074525e-11),
         K(2.3108143e-12), K(-5.10657e-14), K(9.738e-16), K(-1.62e-17)},
        {K(7.4063526469105773e-02), K(-1.4756405520698779e-01), K(4.6176630136437941e-02),
         K(1.1482932908970508e-02), K(-8.7236450772016794e-03), K(2.0713178314799093e-03),
         K(-2.839956669260382e-04), K(2.63281766582300e-05), K(-1.7854590063698e-06),
         K(9.30424927035e-08), K(-3.8564981708e-09), K(1.304679462e-10), K(-3.6761814e-12),
         K(8.76941e-14), K(-1.7951e-15), K(3.19e-17), K(-4.97e-19)},
    };
    const T rest = chebyshev_T(terms[order], T_BITS == 32 ? 12 : 17, x * x / 64);
    const T singular = (log(x) - 2 * T_LN2) * near_j_T(order, x) - (order ? 1 / x : 0);
    return singular * K(0.63661977236758134) + rest * (order ? x : 1);
}

/* J + iY is (P + iQ) sqrt(2 / pi x) exp(i (x - order pi / 2 - pi / 4)); the series are P and xQ.
 * The angle is never formed, since rounding it would cost digits. */
static T2 far_pair_T(int order, T x)
{
    const T p_terms[][14] = {
        {K(9.9946034934751871e-01), K(-5.365220468132117e-04), K(3.0751847875195e-06),
         K(-5.17059453761e-08), K(1.6306464635e-09), K(-7.86409138e-11), K(5.1682624e-12),
         K(-4.304579e-13), K(4.32660e-14), K(-5.0690e-15), K(6.748e-16), K(-1.001e-16), K(1.63e-17),
         K(-2.88e-18)},
        {K(1.0009030408600137e+00), K(8.989898330859408e-04), K(-3.9872843004889e-06),
         K(6.17763396064e-08), K(-1.8718907491e-09), K(8.81689866e-11), K(-5.7048636e-12),
         K(4.699196e-13), K(-4.68422e-14), K(5.4527e-15), K(-7.221e-16), K(1.067e-16), K(-1.73e-17),
         K(3.05e-18)},
    };
    const T q_terms[][14] = {
        {K(-1.2444683684269607e-01), K(5.470815954089319e-04), K(-5.9315987288485e-06),
         K(1.437796579838e-07), K(-5.8175327495e-09), K(3.376097524e-10), K(-2.56539794e-11),
         K(2.4049161e-12), K(-2.669063e-13), K(3.40418e-14), K(-4.8799e-15), K(7.730e-16),
         K(-1.335e-16), K(2.49e-17)},
        {K(3.7422229655628259e-01), K(-7.702178839325664e-04), K(7.3108922063644e-06),
         K(-1.676782510727e-07), K(6.5833546621e-09), K(-3.749090951e-10), K(2.81217504e-11),
         K(-2.6114525e-12), K(2.877421e-13), K(-3.64900e-14), K(5.2066e-15), K(-8.215e-16),
         K(1.414e-16), K(-2.63e-17)},
    };
    if (x > T_MAX)
        return (T2)(0, 0);
    const int count = T_BITS == 32 ? 5 : 14;
    const T inverse = 1 / x, fraction = 64 * inverse * inverse, cosine = cos(x), sine = sin(x);
    const T2 turn = order ? (T2)(sine - cosine, -sine - cosine) : (T2)(sine + cosine, sine - cosine);
    const T2 slow = (T2)(chebyshev_T(p_terms[order], count, fraction),
                         chebyshev_T(q_terms[order], count, fraction) * inverse);
    return cmultiply_T(slow, turn) * (K(0.56418958354775629) / sqrt(x));
}

static T low_j_T(int order, T x)
{
    const T value = fabs(x) <= 8 ? near_j_T(order, fabs(x)) : far_pair_T(order, fabs(x)).x;
    return order && signbit(x) ? -value : value;
}

static T low_y_T(int order, T x)
{
    if (x <= 0)
        return x == 0 ? -INFINITY : NAN;
    return x <= 8 ? near_y_T(order, x) : far_pair_T(order, x).y;
}

/* Upwards from orders 0 and 1, which is stable for Y, and for J while the order is below x. */
static T recur_T(T before, T value, int order, T x)
{
    for (int k = 1; k < order && fabs(value) <= T_MAX; k++) {
        const T next = 2 * k / x * value - before;
        before = value;
        value = next;
    }
    return order ? value : before;
}

static T bessel_j_T(T order, T x)
{
    if (order != trunc(order) || fabs(order) > 32767 || isnan(x))
        return NAN;
    const int n = (int)fabs(order);
    const T size = fabs(x);
    const int reached = size < n ? (int)size : n;
    T value = recur_T(low_j_T(0, size), low_j_T(1, size), reached, size);
    /* Past x, the ratios of neighbouring orders come stably from above, from any start. */
    if (reached < n) {
        T ratio = 0;
        for (int k = n + 12 + (int)(8 * cbrt((T)n)); k > reached; k--) {
            ratio = size / (2 * k - size * ratio);
            value *= k <= n ? ratio : 1;
        }
    }
    return n & 1 && (order < 0) != (x < 0) ? -value : value;
}

static T bessel_y_T(T order, T x)
{
    if (order != trunc(order) || fabs(order) > 32767)
        return NAN;
    const int n = (int)fabs(order);
    const T value = recur_T(low_y_T(0, x), low_y_T(1, x), n, x);
    return n & 1 && order < 0 ? -value : value;
}

/* Complex arguments. Everything follows from the modified functions K0 and K1 at w = -iz. */

static void small_k_T(T2 w, T2 *k0, T2 *k1)
{
    const T2 logarithm = clog_T(w) + (T2)(K(0.57721566490153286) - T_LN2, 0);
    const T2 factor = cmultiply_T(w, w) / 4;
    T2 term = (T2)(1, 0), sum0 = 0, sum1 = 0;
    T harmonic = 0;
    for (int k = 1; k < 14; k++) {
        sum0 += cmultiply_T(term, (T2)(harmonic, 0) - logarithm);
        sum1 += cmultiply_T(term, logarithm - (T2)(harmonic + K(0.5) / k, 0)) / (T)k;
        harmonic += (T)1 / k;
        term = cmultiply_T(term, factor) / (T)(k * k);
    }
    *k0 = sum0;
    *k1 = cdivide_T((T2)(1, 0), w) + cmultiply_T(w, sum1) / 2;
}

/* Hankel's integrals of exp(-s^2) (1 + s^2 / 2w)^(-+1/2), by the trapezoid rule. It is exact to
 * rounding where |w| > 2 in the right half-plane, and where |w| > 20 anywhere. */
static void large_k_T(T2 w, T2 *k0, T2 *k1)
{
    const T step = T_BITS == 32 ? K(0.4375) : K(0.21875);
    const T2 inverse = cdivide_T((T2)(K(0.5), 0), w);
    T2 sum0 = (T2)(K(0.5), 0), sum1 = 0;
    for (int k = 1; k < (T_BITS == 32 ? 11 : 30); k++) {
        const T square = k * step * (k * step), weight = exp(-square);
        const T2 root = csqrt_T((T2)(1, 0) + square * inverse);
        sum0 += cdivide_T((T2)(weight, 0), root);
        sum1 += 2 * weight * square * root;
    }
    const T2 outer = cdivide_T(cexp_T(-w), csqrt_T(w)) * (step * K(1.4142135623730951));
    *k0 = cmultiply_T(outer, sum0);
    *k1 = cmultiply_T(outer, sum1);
}

/* The Hankel function of the first kind, of orders 0 and 1. */
static void low_hankel_T(T2 z, T2 *h0, T2 *h1)
{
    if (cabs_T(z) <= 2)
        small_k_T(over_i_T(z), h0, h1);
    else
        large_k_T(over_i_T(z), h0, h1);
    *h0 = over_i_T(*h0) * K(0.63661977236758134);
    *h1 = -*h1 * K(0.63661977236758134);
}

static T2 recur_pair_T(T2 before, T2 value, int order, T2 z)
{
    const T2 twice_inverse = cdivide_T((T2)(2, 0), z);
    for (int k = 1; k < order; k++) {
        const T2 next = cmultiply_T(twice_inverse * (T)k, value) - before;
        before = value;
        value = next;
    }
    return order ? value : before;
}

static T2 conjugate_T(T2 z)
{
    return (T2)(z.x, -z.y);
}

/* J in the first quadrant, given the Hankel functions there. Up to order k, recurring upwards
 * multiplies an error by about exp(drift k^2), and recurring downwards divides it by as much. */
static T2 quadrant_j_T(int n, T2 z, T2 h0, T2 h1)
{
    const T size = cabs_T(z), drift = z.y / size / size;
    if (size > 20 && n < size && drift * n * n < 1) {
        T2 mirrored0, mirrored1;
        low_hankel_T(conjugate_T(z), &mirrored0, &mirrored1);
        return recur_pair_T(h0 + conjugate_T(mirrored0), h1 + conjugate_T(mirrored1), n, z) / 2;
    }
    T start = fmax((T)n, size);
    start += 12 + 8 * cbrt(start);
    if (drift * start * start > 40)
        start = fmin(start, sqrt((T)n * n + 40 / drift) + 12 + 8 * cbrt((T)n));
    const T lift = 1 / cabs_T(h0); /* about J0, so the product underflows only if J does */
    T2 ratio = 0, product = (T2)(lift, 0);
    for (int k = (int)start; k > 0; k--) {
        const T2 below = (T2)(2 * k, 0) - cmultiply_T(z, ratio);
        ratio = cdivide_T(z, all(below == 0) ? (T2)(T_EPSILON, 0) : below);
        product = k <= n ? cmultiply_T(product, ratio) : product;
    }
    /* The Wronskian J0 H1 - J1 H0 = -2i / pi z gives J0 from the last ratio. */
    const T2 scale = cmultiply_T(z, h1 * lift - cmultiply_T(ratio, h0 * lift));
    return cdivide_T(over_i_T(product) * K(0.63661977236758134), scale);
}

/* `kind` is 0 for J, 1 and 2 for the Hankel functions, and 3 for Y. */
static T2 cylinder_T(int kind, T2 order, T2 z)
{
    if (order.x != trunc(order.x) || order.y != 0 || fabs(order.x) > 32767 || !all(isfinite(z)))
        return (T2)(NAN, NAN);
    const int n = (int)fabs(order.x);
    const T2 corner = fabs(z);
    if (corner.x < T_MIN && corner.y < T_MIN)
        return kind == 0 ? (T2)(n == 0, 0) : kind == 3 ? (T2)(-INFINITY, 0) : (T2)(NAN, NAN);
    const bool below = z.y < 0;
    kind = below && (kind == 1 || kind == 2) ? 3 - kind : kind;
    T2 h0, h1;
    low_hankel_T(corner, &h0, &h1);
    T2 j = kind == 1 ? (T2)0 : quadrant_j_T(n, corner, h0, h1);
    T2 h = kind == 0 ? (T2)0 : recur_pair_T(h0, h1, n, corner);
    if (z.x < 0) {
        j = conjugate_T(j);
        h = -conjugate_T(h);
    }
    T2 value = kind == 0 ? j : kind == 1 ? h : kind == 2 ? 2 * j - h : over_i_T(h - j);
    value = below ? conjugate_T(value) : value;
    return n & 1 && (order.x < 0) != (z.x < 0) ? -value : value;
}
