/* Covariance, correlation and polynomial fits. Like NumPy, they work in the device's widest float,
 * or its complex type. */
#ifndef QUERN_FIT_H
#define QUERN_FIT_H

#include <quern/types.h>

/* The covariance matrix of `a`, in which each row is a variable and each column an observation. One
 * variable gives a single value. The sums of products are divided by the number of observations
 * minus `ddof`, for which NumPy's default is 1. */
QN_API qn_array qn_cov(qn_array a, double ddof);
/* Like qn_cov, with weights for the observations: `frequencies` is NumPy's fweights, and
 * `reliabilities` its aweights. Either vector may be an empty handle. A negative weight makes the
 * result NaN. */
QN_API qn_array qn_cov_weighted(qn_array a, double ddof, qn_array frequencies,
                                qn_array reliabilities);
/* Pearson's correlation coefficients of the rows of `a`. A constant row gives NaN. */
QN_API qn_array qn_corrcoef(qn_array a);

/* A polynomial is a vector of coefficients, from the highest power down. For example, the vector
 * [2, 0, 1] is 2 x**2 + 1. */

/* The polynomial at each `x`, by Horner's rule. It is lazy, and keeps its operands' type. */
QN_API qn_array qn_polyval(qn_array coefficients, qn_array x);
/* The coefficients of the derivative, or of the integral, taken `times` times. `constants` holds
 * the constant of each integration in turn, or one for all of them; an empty handle means 0. */
QN_API qn_array qn_polyder(qn_array coefficients, int times);
QN_API qn_array qn_polyint(qn_array coefficients, int times, qn_array constants);
/* Vandermonde's matrix: a row for each x, with its powers from `columns` - 1 down to 0. */
QN_API qn_array qn_vander(qn_array x, int64_t columns);
/* The coefficients of the polynomial that fits the points (x, y) best by least squares. If `y` is a
 * matrix, each column is fitted separately and gives a column of the result. Errors are as in
 * quern/factor.h. */
QN_API qn_array qn_polyfit(qn_array x, qn_array y, int degree);
/* Like qn_polyfit, with weights and more results. Each point's residual is multiplied by its
 * weight, unless `weights` is an empty handle. The columns of the Vandermonde matrix are scaled to
 * length 1 and passed to qn_lstsq: see there for `rtol`, `residuals`, `rank` and `singular_values`.
 * `covariance` is that of the coefficients, provided that the weights are 1 / sigma. Pass NULL for
 * results that you do not need. */
QN_API qn_status qn_polyfit_full(qn_array x, qn_array y, int degree, qn_array weights, double rtol,
                                 qn_array *coefficients, qn_array *residuals, qn_array *rank,
                                 qn_array *singular_values, qn_array *covariance);

#endif
