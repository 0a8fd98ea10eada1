/* Special functions with SciPy's names and values, and the parts of floats.
 *
 * All are elementwise and lazy. Integers become floats as they do for qn_sqrt. */
#ifndef QUERN_SPECIAL_H
#define QUERN_SPECIAL_H

#include <quern/types.h>

/* The greatest magnitude of a Bessel function's order. The work grows with the order. */
#define QN_MAX_BESSEL_ORDER 32767

/* Bessel functions of the first and second kind, of orders 0 and 1. */
QN_API qn_array qn_j0(qn_array x);
QN_API qn_array qn_j1(qn_array x);
QN_API qn_array qn_y0(qn_array x);
QN_API qn_array qn_y1(qn_array x);

/* Bessel functions of the first and second kind, J and Y, of any integer order, which is broadcast
 * with `x`. An order that is not an integer or is too large is an error as a weak scalar, and gives
 * NaN inside an array. `x` may be complex, with the branch cut along the negative reals. For a real
 * `x` below 0, Y is NaN. */
QN_API qn_array qn_jn(qn_array order, qn_array x);
QN_API qn_array qn_yn(qn_array order, qn_array x);
/* SciPy's other names for qn_jn and qn_yn. Unlike SciPy's, they still need an integer order. */
QN_API qn_array qn_jv(qn_array order, qn_array x);
QN_API qn_array qn_yv(qn_array order, qn_array x);
/* The Hankel functions J + iY and J - iY, which are always complex. */
QN_API qn_array qn_hankel1(qn_array order, qn_array x);
QN_API qn_array qn_hankel2(qn_array order, qn_array x);

/* Modified Bessel functions of the first kind, of orders 0 and 1. qn_i0e and qn_i1e are multiplied
 * by exp(-|x|). The error is within 16 units in the last place. */
QN_API qn_array qn_i0(qn_array x);
QN_API qn_array qn_i1(qn_array x);
QN_API qn_array qn_i0e(qn_array x);
QN_API qn_array qn_i1e(qn_array x);

/* qn_digamma is the derivative of qn_gammaln, and qn_polygamma gives the derivatives of qn_digamma.
 * `order` may be up to 20, or up to 2 for a negative x. Any other order gives NaN. */
QN_API qn_array qn_digamma(qn_array x);
QN_API qn_array qn_polygamma(qn_array order, qn_array x);

/* The inverse of qn_erf: infinite at -1 and 1, and NaN beyond them. */
QN_API qn_array qn_erfinv(qn_array x);

/* x is mantissa * 2**exponent, with a mantissa from 0.5 up to 1 in size, and an int32 exponent.
 * Either result may be NULL. */
QN_API qn_status qn_frexp(qn_array x, qn_array *mantissa, qn_array *exponent);
/* x * 2**exponent, for integer exponents. */
QN_API qn_array qn_ldexp(qn_array x, qn_array exponent);
/* The fraction and the whole part, both with the sign of x. Either result may be NULL. */
QN_API qn_status qn_modf(qn_array x, qn_array *fraction, qn_array *whole);

/* The logistic function 1 / (1 + exp(-x)), and its inverse. */
QN_API qn_array qn_expit(qn_array x);
QN_API qn_array qn_logit(qn_array x);

#endif
