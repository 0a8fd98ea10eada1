/* Complex arithmetic on pairs, free of needless overflow. The inverse functions follow Kahan,
 * "Branch cuts for complex elementary functions" (1987). Infinities and NaN give what the array API
 * standard lists, which follows Annex G of C. See library.h for the words T and T2. */

static T2 cmultiply_T(T2 a, T2 b)
{
    return (T2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

static T2 cdivide_T(T2 a, T2 b)
{
    if (b.x == 0 && b.y == 0)
        return a / fabs(b.x);
    if (fabs(b.x) >= fabs(b.y)) {
        const T ratio = b.y / b.x;
        return (T2)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
    }
    const T ratio = b.x / b.y;
    return (T2)(a.x * ratio + a.y, a.y * ratio - a.x) / (b.y + b.x * ratio);
}

static V2 cmultiply_V(V2 a, V2 b)
{
    return ((V2)(a.even * b.even - a.odd * b.odd, a.even * b.odd + a.odd * b.even)).V_PAIRED;
}

static V2 cdivide_V(V2 a, V2 b)
{
    const V x = fabs(b.even), y = fabs(b.odd);
    const V large = x >= y ? b.even : b.odd, small = x >= y ? b.odd : b.even;
    const V ratio = small / large, scale = x + y == 0 ? x : large + small * ratio;
    const V re = x >= y ? a.even + a.odd * ratio : a.even * ratio + a.odd;
    const V im = x >= y ? a.odd - a.even * ratio : a.odd * ratio - a.even;
    return ((V2)((x + y == 0 ? a.even : re) / scale, (x + y == 0 ? a.odd : im) / scale)).V_PAIRED;
}

static V2 conj_V(V2 z)
{
    return ((V2)(z.even, -z.odd)).V_PAIRED;
}

static T cabs_T(T2 z)
{
    return hypot(z.x, z.y);
}

static T2 csign_T(T2 z)
{
    if (isinf(z.x) != isinf(z.y))
        return isinf(z.x) ? (T2)(copysign((T)1, z.x), 0) : (T2)(0, copysign((T)1, z.y));
    const T size = cabs_T(z);
    return size == 0 ? (T2)(0, 0) : z / size;
}

static int cless_T(T2 a, T2 b)
{
    return (a.x < b.x && !isnan(a.y) && !isnan(b.y)) || (a.x == b.x && a.y < b.y);
}

static int cless_equal_T(T2 a, T2 b)
{
    return (a.x < b.x && !isnan(a.y) && !isnan(b.y)) || (a.x == b.x && a.y <= b.y);
}

static T2 csqrt_T(T2 z)
{
    if (isinf(z.y))
        return (T2)(fabs(z.y), z.y);
    if (z.x == 0 && z.y == 0)
        return (T2)(0, z.y);
    const T largest = fmax(fabs(z.x), fabs(z.y));
    const T scale = largest > T_MAX / 4 ? K(0.5) : largest < 4 * T_MIN ? K(0x1p32) : 1;
    const T2 w = z * (scale * scale);
    const T root = sqrt((fabs(w.x) + cabs_T(w)) * K(0.5));
    const T other = w.y / (2 * root);
    return (z.x >= 0 ? (T2)(root, other) : (T2)(fabs(other), copysign(root, z.y))) / scale;
}

static T2 cexp_T(T2 z)
{
    if (z.y == 0)
        return (T2)(exp(z.x), z.y);
    if (isinf(z.x) && !isfinite(z.y))
        return z.x < 0 ? (T2)(0, copysign((T)0, z.y)) : (T2)(z.x, NAN);
    const T2 turn = (T2)(cos(z.y), sin(z.y));
    if (z.x <= T_LOG_MAX)
        return exp(z.x) * turn;
    const T root = exp(z.x * K(0.5));
    return root * turn * root;
}

static T2 cexp2_T(T2 z)
{
    if (z.y == 0)
        return (T2)(exp2(z.x), z.y);
    if (isinf(z.x))
        return cexp_T(z * T_LN2);
    return exp2(z.x) * cexp_T((T2)(0, z.y * T_LN2));
}

static T2 cexpm1_T(T2 z)
{
    if (z.y == 0)
        return (T2)(expm1(z.x), z.y);
    if (fabs(z.x) > T_LOG_MAX)
        return cexp_T(z) - (T2)(1, 0);
    const T half_sine = sin(z.y * K(0.5));
    return (T2)(expm1(z.x) * cos(z.y) - 2 * half_sine * half_sine, exp(z.x) * sin(z.y));
}

static T2 clog_T(T2 z)
{
    const T large = fmax(fabs(z.x), fabs(z.y)), small = fmin(fabs(z.x), fabs(z.y));
    const T angle = atan2(z.y, z.x), size = cabs_T(z);
    if (size > K(0.71) && size < K(1.73))
        return (T2)(log1p((large - 1) * (large + 1) + small * small) * K(0.5), angle);
    return (T2)(large > T_MAX / 2 ? log(cabs_T(z * K(0.5))) + T_LN2 : log(size), angle);
}

static T2 clog2_T(T2 z)
{
    return clog_T(z) * K(1.4426950408889634);
}

static T2 clog10_T(T2 z)
{
    return clog_T(z) * K(0.4342944819032518);
}

static T2 clog1p_T(T2 z)
{
    if (fabs(z.x) < K(0.5) && fabs(z.y) < K(0.5))
        return (T2)(log1p(z.x * (2 + z.x) + z.y * z.y) * K(0.5), atan2(z.y, 1 + z.x));
    return clog_T((T2)(1 + z.x, z.y));
}

static T2 cpower_T(T2 base, T2 exponent)
{
    if (exponent.x == 0 && exponent.y == 0)
        return (T2)(1, 0);
    if (base.x == 0 && base.y == 0)
        return exponent.x > 0 ? (T2)(0, 0) : (T2)(NAN, NAN);
    if (exponent.y != 0 || exponent.x != trunc(exponent.x) || fabs(exponent.x) >= 100)
        return cexp_T(cmultiply_T(exponent, clog_T(base)));
    T2 result = base;
    const int count = abs((int)exponent.x);
    for (int bit = 30 - clz(count); bit >= 0; bit--) {
        result = cmultiply_T(result, result);
        if (count >> bit & 1)
            result = cmultiply_T(result, base);
    }
    return exponent.x < 0 ? cdivide_T((T2)(1, 0), result) : result;
}

static T2 times_i_T(T2 z)
{
    return (T2)(-z.y, z.x);
}

static T2 over_i_T(T2 z)
{
    return (T2)(z.y, -z.x);
}

/* exp(abs(x) + iy) / 2, which for a large x is cosh and sinh up to signs. It can be finite where
 * the real cosh(x) is not. */
static T2 half_cexp_T(T2 z)
{
    const T root = exp(fabs(z.x) * K(0.5));
    return root * (T2)(cos(z.y), sin(z.y)) * (root * K(0.5));
}

static T2 csinh_T(T2 z)
{
    if (z.y == 0)
        return (T2)(sinh(z.x), z.y);
    if (!isfinite(z.y))
        return (T2)(z.x == 0 || isinf(z.x) ? z.x : NAN, NAN);
    if (fabs(z.x) > T_LOG_MAX)
        return half_cexp_T(z) * (T2)(copysign((T)1, z.x), 1);
    return (T2)(sinh(z.x) * cos(z.y), cosh(z.x) * sin(z.y));
}

static T2 ccosh_T(T2 z)
{
    if (z.y == 0)
        return (T2)(cosh(z.x), z.y * copysign((T)1, z.x));
    if (!isfinite(z.y))
        return (T2)(isinf(z.x) ? fabs(z.x) : NAN, z.x == 0 ? 0 : NAN);
    if (fabs(z.x) > T_LOG_MAX)
        return half_cexp_T(z) * (T2)(1, copysign((T)1, z.x));
    return (T2)(cosh(z.x) * cos(z.y), sinh(z.x) * sin(z.y));
}

static T2 ctanh_T(T2 z)
{
    if (isinf(z.x))
        return copysign((T2)(1, 0), z);
    if (!isfinite(z.y))
        return (T2)(z.x == 0 ? z.x : NAN, NAN);
    if (isnan(z.x))
        return (T2)(z.x, z.y == 0 ? z.y : z.x);
    if (fabs(z.x) > 22)
        return (T2)(copysign((T)1, z.x), 4 * sin(z.y) * cos(z.y) * exp(-2 * fabs(z.x)));
    const T t = tan(z.y), beta = 1 + t * t, s = sinh(z.x);
    return (T2)(beta * sqrt(1 + s * s) * s, t) / (1 + beta * s * s);
}

static T2 csin_T(T2 z)
{
    return over_i_T(csinh_T(times_i_T(z)));
}

static T2 ccos_T(T2 z)
{
    return ccosh_T(times_i_T(z));
}

static T2 ctan_T(T2 z)
{
    return over_i_T(ctanh_T(times_i_T(z)));
}

/* Whether 1 is lost beside z * z, so that the inverse functions are logarithms of 2 * z. */
static int cis_large_T(T2 z)
{
    return fmax(fabs(z.x), fabs(z.y)) > 1 / T_EPSILON;
}

static T2 casin_T(T2 z)
{
    if (cis_large_T(z))
        return (T2)(atan2(z.x, fabs(z.y)), copysign(clog_T(z).x + T_LN2, z.y));
    if (z.x == 0 && isnan(z.y))
        return z;
    const T2 below = csqrt_T((T2)(1 - z.x, -z.y)), above = csqrt_T((T2)(1 + z.x, z.y));
    return (T2)(atan2(z.x, below.x * above.x - below.y * above.y),
                asinh(below.x * above.y - below.y * above.x));
}

static T2 cacos_T(T2 z)
{
    if (cis_large_T(z))
        return (T2)(atan2(fabs(z.y), z.x), copysign(clog_T(z).x + T_LN2, -z.y));
    if (z.x == 0 && isnan(z.y))
        return (T2)(T_PI / 2, z.y);
    const T2 below = csqrt_T((T2)(1 - z.x, -z.y)), above = csqrt_T((T2)(1 + z.x, z.y));
    return (T2)(2 * atan2(below.x, above.x), asinh(above.x * below.y - above.y * below.x));
}

static T2 casinh_T(T2 z)
{
    return over_i_T(casin_T(times_i_T(z)));
}

static T2 cacosh_T(T2 z)
{
    if (cis_large_T(z))
        return (T2)(clog_T(z).x + T_LN2, atan2(z.y, z.x));
    if (z.x == 0 && isnan(z.y))
        return (T2)(z.y, T_PI / 2);
    const T2 below = csqrt_T((T2)(z.x - 1, z.y)), above = csqrt_T((T2)(z.x + 1, z.y));
    return (T2)(asinh(below.x * above.x + below.y * above.y), 2 * atan2(below.y, above.x));
}

static T2 catanh_T(T2 z)
{
    const T x = fabs(z.x);
    if (isinf(z.x) || isinf(z.y))
        return (T2)(copysign((T)0, z.x), isnan(z.y) ? z.y : copysign(T_PI / 2, z.y));
    if (isnan(z.x) || isnan(z.y))
        return (T2)(z.x == 0 ? z.x : NAN, NAN);
    if (cis_large_T(z))
        return (T2)(cdivide_T((T2)(1, 0), z).x, copysign(T_PI / 2, z.y));
    /* Beside a pole, the square of the distance may underflow. */
    if (x == 1 && z.y != 0 && fabs(z.y) < T_EPSILON)
        return (T2)(copysign((log((T)2) - log(fabs(z.y))) / 2, z.x), copysign(T_PI / 4, z.y));
    return (T2)(copysign(log1p(4 * x / ((1 - x) * (1 - x) + z.y * z.y)) / 4, z.x),
                atan2(2 * z.y, (1 - x) * (1 + x) - z.y * z.y) / 2);
}

static T2 catan_T(T2 z)
{
    return over_i_T(catanh_T(times_i_T(z)));
}
