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

/* qn_ndtr is the normal distribution function, qn_log_ndtr its logarithm, and qn_ndtri its inverse.
 * qn_erfcx is exp(x**2) * erfc(x), and qn_erfcinv is the inverse of erfc. Far into the tails too,
 * the error is at most 8 units in the last place more than that of the driver's erfc. */
QN_API qn_array qn_ndtr(qn_array x);
QN_API qn_array qn_log_ndtr(qn_array x);
QN_API qn_array qn_ndtri(qn_array p);
QN_API qn_array qn_erfcx(qn_array x);
QN_API qn_array qn_erfcinv(qn_array y);

/* The terms of entropies, for real numbers, within a few units in the last place. qn_xlogy is
 * x log(y) and qn_xlog1py is x log1p(y), and both are 0 where x is 0. qn_entr is -x log(x), or -inf
 * for a negative x. qn_rel_entr is x log(x / y), or inf where x or y is negative. */
QN_API qn_array qn_xlogy(qn_array x, qn_array y);
QN_API qn_array qn_xlog1py(qn_array x, qn_array y);
QN_API qn_array qn_entr(qn_array x);
QN_API qn_array qn_rel_entr(qn_array x, qn_array y);

/* The functions from here to qn_fdtrc are exponentials, so their relative error grows as
 * 1 + |log(result)|. It is within about 20 units in the last place times that. The manual has the
 * measurements. */

/* The beta function, and the logarithm of its magnitude. Where a pole of gamma(a) or gamma(b) meets
 * one of gamma(a + b), they are NaN. */
QN_API qn_array qn_beta(qn_array a, qn_array b);
QN_API qn_array qn_betaln(qn_array a, qn_array b);

/* The regularised incomplete gamma and beta functions, and their complements, which are 1 minus
 * them and end in an extra c. They are NaN outside their domains, and have gradients for `x` alone.
 * Where a or b is below 1, the bound on the error of the beta functions is divided by it. Their
 * work grows with the parameters, and they give up with NaN after 100,000 steps. */
QN_API qn_array qn_gammainc(qn_array a, qn_array x);
QN_API qn_array qn_gammaincc(qn_array a, qn_array x);
QN_API qn_array qn_betainc(qn_array a, qn_array b, qn_array x);
QN_API qn_array qn_betaincc(qn_array a, qn_array b, qn_array x);
/* The cumulative distribution functions of chi-square, Student's t and F. The degrees of freedom
 * come first. Those that end in c give the upper tail. */
QN_API qn_array qn_chdtr(qn_array freedom, qn_array x);
QN_API qn_array qn_chdtrc(qn_array freedom, qn_array x);
QN_API qn_array qn_stdtr(qn_array freedom, qn_array t);
QN_API qn_array qn_fdtr(qn_array numerator, qn_array denominator, qn_array x);
QN_API qn_array qn_fdtrc(qn_array numerator, qn_array denominator, qn_array x);

/* The logistic function 1 / (1 + exp(-x)), and its inverse, within a few units in the last place.
 */
QN_API qn_array qn_expit(qn_array x);
QN_API qn_array qn_logit(qn_array x);

#endif
