/* Covariance, correlation and polynomial fits. Like NumPy, they work in the device's widest float,
 * or its complex type. */
#ifndef QUERN_FIT_H
#define QUERN_FIT_H

#include <quern/types.h>

/* The covariance matrix of the rows of `a`, with an observation in each column; for one variable, a
 * single value. The sums of products are divided by the count less `ddof`, which is usually 1. */
QN_API qn_array qn_cov(qn_array a, double ddof);
/* The same, where each observation has a frequency and a reliability: NumPy's fweights and
 * aweights. Either vector may be an empty handle. A negative weight makes the result NaN. */
QN_API qn_array qn_cov_weighted(qn_array a, double ddof, qn_array frequencies,
                                qn_array reliabilities);
/* Pearson's correlation coefficients of the rows of `a`. A constant row gives NaN. */
QN_API qn_array qn_corrcoef(qn_array a);

/* Coefficients go from the highest power down. */

/* The polynomial at each `x`, by Horner's rule. It is lazy, and keeps its operands' type. */
QN_API qn_array qn_polyval(qn_array coefficients, qn_array x);
/* The derivative and the integral, taken `times` times, of a vector of coefficients. `constants`
 * has one for each integration, in their order, or one for all; an empty handle means 0. */
QN_API qn_array qn_polyder(qn_array coefficients, int times);
QN_API qn_array qn_polyint(qn_array coefficients, int times, qn_array constants);
/* Vandermonde's matrix: a row for each x, with its powers from `columns` - 1 down to 0. */
QN_API qn_array qn_vander(qn_array x, int64_t columns);
/* The polynomial nearest to the points (x, y) by least squares. A matrix `y` has a set of values in
 * each column, and so has the result. Errors are as in quern/factor.h. */
QN_API qn_array qn_polyfit(qn_array x, qn_array y, int degree);
/* The same, with each point's residual multiplied by its weight, unless that handle is empty. The
 * powers of x are scaled to length 1 and go to qn_lstsq, which explains `rtol` and three of the
 * results. `covariance` is that of the coefficients, if the weights are 1 / sigma. Results whose
 * pointers are NULL are left out. */
QN_API qn_status qn_polyfit_full(qn_array x, qn_array y, int degree, qn_array weights, double rtol,
                                 qn_array *coefficients, qn_array *residuals, qn_array *rank,
                                 qn_array *singular_values, qn_array *covariance);

#endif
