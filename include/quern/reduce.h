/* Reductions. The plain forms reduce the whole array to one value, of rank 0. The _axes forms
 * reduce the listed axes: qn_sum_axes(a, QN_AXES(0)) is NumPy's a.sum(axis=0), and
 * qn_keepdims(axes) keeps those axes with length 1.
 *
 * All are lazy: the work that makes `a` runs inside the same kernel. One device gives the same bits
 * on every run. */
#ifndef QUERN_REDUCE_H
#define QUERN_REDUCE_H

#include <quern/scan.h>
#include <quern/types.h>

/* Integers accumulate in 64 bits, and floats in blocks. An empty sum is 0, and a product 1. */
QN_API qn_array qn_sum(qn_array a);
QN_API qn_array qn_sum_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_prod(qn_array a);
QN_API qn_array qn_prod_axes(qn_array a, qn_axes axes);

/* If any element is NaN, so is the result. It is an error to reduce no elements. */
QN_API qn_array qn_min(qn_array a);
QN_API qn_array qn_min_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_max(qn_array a);
QN_API qn_array qn_max_axes(qn_array a, qn_axes axes);
/* The maximum minus the minimum, "peak to peak". Integers wrap, as in NumPy. */
QN_API qn_array qn_ptp(qn_array a);
QN_API qn_array qn_ptp_axes(qn_array a, qn_axes axes);

/* The index of the first minimum or maximum. Over several axes, it is counted in row order, as if
 * those axes were flattened into one. */
QN_API qn_array qn_argmin(qn_array a);
QN_API qn_array qn_argmin_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_argmax(qn_array a);
QN_API qn_array qn_argmax_axes(qn_array a, qn_axes axes);

/* Whether any element is not zero, whether all are, and how many are. */
QN_API qn_array qn_any(qn_array a);
QN_API qn_array qn_any_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_all(qn_array a);
QN_API qn_array qn_all_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_count_nonzero(qn_array a);
QN_API qn_array qn_count_nonzero_axes(qn_array a, qn_axes axes);

/* The mean, variance and standard deviation. The squares are taken about the mean in a second pass,
 * and their sum is divided by the count minus `ddof`, which is 0 in the plain forms. */
QN_API qn_array qn_mean(qn_array a);
QN_API qn_array qn_mean_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_var(qn_array a);
QN_API qn_array qn_var_axes(qn_array a, qn_axes axes, double ddof);
QN_API qn_array qn_std(qn_array a);
QN_API qn_array qn_std_axes(qn_array a, qn_axes axes, double ddof);

/* These leave NaN out. Where no element remains, the sum is 0 and the product is 1, qn_nanargmin
 * and qn_nanargmax raise an error at the next read, and the others give NaN. */
QN_API qn_array qn_nansum(qn_array a);
QN_API qn_array qn_nansum_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanprod(qn_array a);
QN_API qn_array qn_nanprod_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanmin(qn_array a);
QN_API qn_array qn_nanmin_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanmax(qn_array a);
QN_API qn_array qn_nanmax_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanargmin(qn_array a);
QN_API qn_array qn_nanargmin_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanargmax(qn_array a);
QN_API qn_array qn_nanargmax_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanmean(qn_array a);
QN_API qn_array qn_nanmean_axes(qn_array a, qn_axes axes);
QN_API qn_array qn_nanvar(qn_array a);
QN_API qn_array qn_nanvar_axes(qn_array a, qn_axes axes, double ddof);
QN_API qn_array qn_nanstd(qn_array a);
QN_API qn_array qn_nanstd_axes(qn_array a, qn_axes axes, double ddof);

/* Set `size` to sizeof(qn_reduce_options); any other field left at zero takes its default. */
typedef struct qn_reduce_options {
    size_t size;
    qn_dtype dtype;   /* of the result; the elements are converted to it first */
    qn_array initial; /* one more element for each result, which is converted to its type */
    /* Only the elements where this is not zero count. It is broadcast to their shape. A minimum or
     * a maximum then needs `initial`. */
    qn_array where;
} qn_reduce_options;

/* Reduces `axes` with the operator `op`, as the `reduce` of NumPy's ufuncs does: QN_COMBINE_XOR
 * gives bitwise_xor.reduce. For an operator written in OpenCL C, see qn_reduce in quern/template.h.
 * `options` may be NULL. */
QN_API qn_array qn_reduce_axes(qn_array a, qn_combiner op, qn_axes axes,
                               const qn_reduce_options *options);
/* The mean, variance and standard deviation of the elements at which `where` is not zero. It is
 * broadcast to the shape of `a`. Where it selects no element, the result is NaN. */
QN_API qn_array qn_mean_where(qn_array a, qn_axes axes, qn_array where);
QN_API qn_array qn_var_where(qn_array a, qn_axes axes, double ddof, qn_array where);
QN_API qn_array qn_std_where(qn_array a, qn_axes axes, double ddof, qn_array where);
/* The variance and standard deviation about a `mean` that you already have, which is broadcast
 * against `a`. To count every element, pass qn_scalar_bool(ctx, true) as `where`. */
QN_API qn_array qn_var_about(qn_array a, qn_array mean, qn_axes axes, double ddof, qn_array where);
QN_API qn_array qn_std_about(qn_array a, qn_array mean, qn_axes axes, double ddof, qn_array where);

/* The next four are SciPy's logsumexp, softmax and log_softmax. They subtract the greatest element
 * first, so that nothing overflows. Integers become the device's widest float. */

/* log(sum(exp(a))), which is -inf over no elements. */
QN_API qn_array qn_logsumexp(qn_array a, qn_axes axes);
/* log(sum(weights * exp(a))), with `a` and `weights` broadcast together. An element of weight 0
 * does not count, even if it is infinite. If `sign` is NULL, a negative sum gives NaN. Otherwise
 * `*sign` gets the sign of the sum, and the result is the logarithm of its magnitude. */
QN_API qn_array qn_logsumexp_weighted(qn_array a, qn_array weights, qn_axes axes, qn_array *sign);
/* exp(a) / sum(exp(a)) and its logarithm, in the shape of `a`. */
QN_API qn_array qn_softmax(qn_array a, qn_axes axes);
QN_API qn_array qn_log_softmax(qn_array a, qn_axes axes);

/* Whether qn_isclose holds everywhere. This and the next two give a bool array of rank 0, which you
 * can read with qn_item. */
QN_API qn_array qn_allclose(qn_array a, qn_array b, double rtol, double atol);
/* Whether `a` and `b` have the same shape and equal elements. NaN equals nothing. */
QN_API qn_array qn_array_equal(qn_array a, qn_array b);
/* Like qn_array_equal, but the shapes need only broadcast together. */
QN_API qn_array qn_array_equiv(qn_array a, qn_array b);

#endif
