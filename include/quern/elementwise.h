/* Elementwise functions, with NumPy 2's broadcasting, promotion and values.
 *
 * Shapes and types are checked at the call. The arithmetic is lazy and fuses into whatever uses
 * the result; fused or not, each operation rounds to its own type. */
#ifndef QUERN_ELEMENTWISE_H
#define QUERN_ELEMENTWISE_H

#include <quern/types.h>

/* Arithmetic. qn_divide gives floats, and qn_floor_divide rounds down. qn_remainder takes the sign
 * of `b`, and qn_fmod that of `a`. Integers wrap, and give 0 when divided by 0. An integer to a
 * negative power is an error. */
QN_API qn_array qn_add(qn_array a, qn_array b);
QN_API qn_array qn_subtract(qn_array a, qn_array b);
QN_API qn_array qn_multiply(qn_array a, qn_array b);
QN_API qn_array qn_divide(qn_array a, qn_array b);
QN_API qn_array qn_floor_divide(qn_array a, qn_array b);
QN_API qn_array qn_remainder(qn_array a, qn_array b);
QN_API qn_array qn_fmod(qn_array a, qn_array b);
QN_API qn_array qn_power(qn_array a, qn_array b);
QN_API qn_array qn_negative(qn_array a);
QN_API qn_array qn_positive(qn_array a);
QN_API qn_array qn_reciprocal(qn_array a);
QN_API qn_array qn_square(qn_array a);
QN_API qn_array qn_abs(qn_array a);
QN_API qn_array qn_fabs(qn_array a);
QN_API qn_array qn_sign(qn_array a);
QN_API qn_array qn_copysign(qn_array a, qn_array b);
QN_API qn_array qn_nextafter(qn_array a, qn_array b);

/* Comparisons and tests give bool. Complex numbers are ordered by real, then imaginary part. */
QN_API qn_array qn_equal(qn_array a, qn_array b);
QN_API qn_array qn_not_equal(qn_array a, qn_array b);
QN_API qn_array qn_less(qn_array a, qn_array b);
QN_API qn_array qn_less_equal(qn_array a, qn_array b);
QN_API qn_array qn_greater(qn_array a, qn_array b);
QN_API qn_array qn_greater_equal(qn_array a, qn_array b);
QN_API qn_array qn_isnan(qn_array a);
QN_API qn_array qn_isinf(qn_array a);
QN_API qn_array qn_isfinite(qn_array a);
QN_API qn_array qn_signbit(qn_array a);
QN_API qn_array qn_logical_and(qn_array a, qn_array b);
QN_API qn_array qn_logical_or(qn_array a, qn_array b);
QN_API qn_array qn_logical_xor(qn_array a, qn_array b);
QN_API qn_array qn_logical_not(qn_array a);

/* Bits. A shift by the type's width or more shifts everything out. */
QN_API qn_array qn_bitwise_and(qn_array a, qn_array b);
QN_API qn_array qn_bitwise_or(qn_array a, qn_array b);
QN_API qn_array qn_bitwise_xor(qn_array a, qn_array b);
QN_API qn_array qn_invert(qn_array a);
QN_API qn_array qn_left_shift(qn_array a, qn_array b);
QN_API qn_array qn_right_shift(qn_array a, qn_array b);

/* qn_minimum and qn_maximum pass a NaN on; qn_fmin and qn_fmax prefer the other value. */
QN_API qn_array qn_minimum(qn_array a, qn_array b);
QN_API qn_array qn_maximum(qn_array a, qn_array b);
QN_API qn_array qn_fmin(qn_array a, qn_array b);
QN_API qn_array qn_fmax(qn_array a, qn_array b);

/* Rounding; qn_rint takes halves to the even neighbour. */
QN_API qn_array qn_floor(qn_array a);
QN_API qn_array qn_ceil(qn_array a);
QN_API qn_array qn_trunc(qn_array a);
QN_API qn_array qn_rint(qn_array a);

/* Roots, exponentials and logarithms. */
QN_API qn_array qn_sqrt(qn_array a);
QN_API qn_array qn_cbrt(qn_array a);
QN_API qn_array qn_hypot(qn_array a, qn_array b);
QN_API qn_array qn_exp(qn_array a);
QN_API qn_array qn_exp2(qn_array a);
QN_API qn_array qn_expm1(qn_array a);
QN_API qn_array qn_log(qn_array a);
QN_API qn_array qn_log2(qn_array a);
QN_API qn_array qn_log10(qn_array a);
QN_API qn_array qn_log1p(qn_array a);
QN_API qn_array qn_logaddexp(qn_array a, qn_array b);

/* Trigonometric and hyperbolic functions, in radians. qn_arctan2(a, b) is the angle of (b, a). */
QN_API qn_array qn_sin(qn_array a);
QN_API qn_array qn_cos(qn_array a);
QN_API qn_array qn_tan(qn_array a);
QN_API qn_array qn_arcsin(qn_array a);
QN_API qn_array qn_arccos(qn_array a);
QN_API qn_array qn_arctan(qn_array a);
QN_API qn_array qn_arctan2(qn_array a, qn_array b);
QN_API qn_array qn_sinh(qn_array a);
QN_API qn_array qn_cosh(qn_array a);
QN_API qn_array qn_tanh(qn_array a);
QN_API qn_array qn_arcsinh(qn_array a);
QN_API qn_array qn_arccosh(qn_array a);
QN_API qn_array qn_arctanh(qn_array a);
QN_API qn_array qn_deg2rad(qn_array a);
QN_API qn_array qn_rad2deg(qn_array a);

/* The error and gamma functions; qn_gammaln is the logarithm of |gamma|. */
QN_API qn_array qn_erf(qn_array a);
QN_API qn_array qn_erfc(qn_array a);
QN_API qn_array qn_gamma(qn_array a);
QN_API qn_array qn_gammaln(qn_array a);

/* Complex numbers; qn_complex(a, b) is a + b*1j. */
QN_API qn_array qn_conj(qn_array a);
QN_API qn_array qn_angle(qn_array a);
QN_API qn_array qn_complex(qn_array a, qn_array b);

/* `a` where the condition is not zero, and `b` elsewhere. */
QN_API qn_array qn_where(qn_array condition, qn_array a, qn_array b);
/* minimum(maximum(a, low), high). */
QN_API qn_array qn_clip(qn_array a, qn_array low, qn_array high);
/* Rounds to `decimals` places after the point, or before it when negative; halves go to even. */
QN_API qn_array qn_round(qn_array a, int decimals);
/* sin(pi * a) / (pi * a), and 1 at 0. */
QN_API qn_array qn_sinc(qn_array a);
QN_API qn_array qn_isposinf(qn_array a);
QN_API qn_array qn_isneginf(qn_array a);
/* |a - b| <= atol + rtol * |b|, or the same infinity. NumPy's defaults are 1e-5 and 1e-8. */
QN_API qn_array qn_isclose(qn_array a, qn_array b, double rtol, double atol);
/* qn_isreal is true where the imaginary part is 0, and qn_iscomplex where it is not. */
QN_API qn_array qn_isreal(qn_array a);
QN_API qn_array qn_iscomplex(qn_array a);
/* The step function: 0 where `a` is negative, 1 where it is positive, and `at_zero` where it is
 * 0. */
QN_API qn_array qn_heaviside(qn_array a, qn_array at_zero);
/* qn_power in the device's widest float, or its complex type. */
QN_API qn_array qn_float_power(qn_array a, qn_array b);
/* log2(2**a + 2**b) without overflow. */
QN_API qn_array qn_logaddexp2(qn_array a, qn_array b);
/* Stores the results of qn_floor_divide and qn_remainder. Either pointer may be NULL. */
QN_API qn_status qn_divmod(qn_array a, qn_array b, qn_array *quotient, qn_array *remainder);
/* The greatest common divisor and the least common multiple of the magnitudes of integers. */
QN_API qn_array qn_gcd(qn_array a, qn_array b);
QN_API qn_array qn_lcm(qn_array a, qn_array b);
/* The number of bits that are set in an integer's magnitude, as uint8. */
QN_API qn_array qn_bitwise_count(qn_array a);
/* NaN becomes 0, and infinities the largest finite values. */
QN_API qn_array qn_nan_to_num(qn_array a);

/* Set `size` to sizeof(qn_nan_to_num_options); any other field left at zero takes its default. The
 * fields are the replacements for NaN, infinity and -infinity. Each is a real scalar, or an array
 * that broadcasts to the shape of `a`, and is converted to the type of `a`. */
typedef struct qn_nan_to_num_options {
    size_t size;
    qn_array nan, posinf, neginf;
} qn_nan_to_num_options;

/* Like qn_nan_to_num, with replacements of your own. The real and imaginary parts of a complex
 * number are replaced separately. */
QN_API qn_array qn_nan_to_num_with(qn_array a, const qn_nan_to_num_options *options);

#endif
