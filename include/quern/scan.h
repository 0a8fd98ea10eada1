/* Scans: running sums, products and extremes, and a template for operators of your own.
 *
 * A scan is lazy, and the pending work behind its input fuses into it. The plain forms
 * run over the flattened array. On some GPUs the last bits of a float sum or product vary from run
 * to run, unless the context has QN_REPEATABLE or the call QN_SCAN_REPEATABLE. */
#ifndef QUERN_SCAN_H
#define QUERN_SCAN_H

#include <quern/types.h>

/* Integers accumulate in 64 bits, and floats in blocks. */
QN_API qn_array qn_cumsum(qn_array a);
QN_API qn_array qn_cumsum_axis(qn_array a, int axis);
QN_API qn_array qn_cumprod(qn_array a);
QN_API qn_array qn_cumprod_axis(qn_array a, int axis);

/* Like qn_cumsum and qn_cumprod, with NaN counted as 0 in a sum and as 1 in a product. */
QN_API qn_array qn_nancumsum(qn_array a);
QN_API qn_array qn_nancumsum_axis(qn_array a, int axis);
QN_API qn_array qn_nancumprod(qn_array a);
QN_API qn_array qn_nancumprod_axis(qn_array a, int axis);

typedef enum qn_cumulative_flags {
    /* Starts with a 0, or a 1 for products, so that the axis grows by one. */
    QN_CUMULATIVE_INITIAL = 1
} qn_cumulative_flags;

/* The array API standard's forms of qn_cumsum_axis and qn_cumprod_axis. QN_DEFAULT_DTYPE gives the
 * type that qn_cumsum does. */
QN_API qn_array qn_cumulative_sum(qn_array a, int axis, qn_dtype dtype, uint32_t flags);
QN_API qn_array qn_cumulative_prod(qn_array a, int axis, qn_dtype dtype, uint32_t flags);

/* NumPy's minimum.accumulate and maximum.accumulate: a NaN stays to the end. */
QN_API qn_array qn_cummin(qn_array a);
QN_API qn_array qn_cummin_axis(qn_array a, int axis);
QN_API qn_array qn_cummax(qn_array a);
QN_API qn_array qn_cummax_axis(qn_array a, int axis);

typedef enum qn_combiner {
    QN_COMBINE_SUM = 0,
    QN_COMBINE_PROD = 1,
    QN_COMBINE_MIN = 2,
    QN_COMBINE_MAX = 3,
    QN_COMBINE_AND = 4, /* these three work on the bits of integers and bools */
    QN_COMBINE_OR = 5,
    QN_COMBINE_XOR = 6,
    /* The rest are not for scans: see qn_reduce_axes and qn_scatter_reduce. */
    QN_COMBINE_LOGICAL_AND = 7,
    QN_COMBINE_LOGICAL_OR = 8,
    QN_COMBINE_LOGICAL_XOR = 9,
    QN_COMBINE_LOGADDEXP = 10
} qn_combiner;

typedef enum qn_scan_flags {
    QN_SCAN_EXCLUSIVE = 1, /* a result leaves out its own element, so the first is the identity */
    QN_SCAN_REVERSE = 2,   /* from the end of the axis to its start */
    QN_SCAN_REPEATABLE = 4 /* the same bits on every run */
} qn_scan_flags;

/* Set `size` to sizeof(qn_scan_options); any other field left at zero takes its default. */
typedef struct qn_scan_options {
    size_t size;
    uint32_t flags; /* qn_scan_flags */
    qn_dtype dtype; /* of the result; the elements are converted to it first */
    /* A segmented scan starts afresh at each element where this is not zero. It is broadcast. */
    qn_array starts;
} qn_scan_options;

/* The general scan, of `a` along `axis` with the operator `op`. `options` may be NULL. */
QN_API qn_array qn_scan(qn_array a, qn_combiner op, int axis, const qn_scan_options *options);

#define QN_MAX_SCAN_INPUTS 7

/* A scan written in OpenCL C expressions. `input`, `output` and `place` can use each input's
 * element by that input's name, and `i`, the element's index along the axis, counted in the scan's
 * direction. Set `size` to sizeof(qn_scan_template); `combine` and `identity` are required. */
typedef struct qn_scan_template {
    size_t size;
    const char *preamble; /* types and functions that the rest uses */
    const char *type;     /* of the running value; default: that of the result */
    size_t type_bytes;    /* at least its size, and at most 256; default 16 */
    const char *input;    /* an element as a running value; default: the first input */
    const char *combine;  /* of `a`, the earlier value, and `b`; it must be associative */
    const char *identity; /* the value that changes nothing on either side */
    /* The result, from `item` and `previous`: the running value with and without this element.
     * Default: `item`, or `previous` in an exclusive scan. */
    const char *output;
    /* The index along the axis at which the result is stored; default: `i`. A negative index drops
     * the result, and elements that get no result are zero. Any index beyond the end is an error at
     * the next read. */
    const char *place;
} qn_scan_template;

/* Runs a template over `count` inputs, which are broadcast together. names[i] is what the
 * expressions call inputs[i]. The result has the first input's type unless options->dtype is set,
 * and no input is converted. */
QN_API qn_array qn_scan_with(const qn_scan_template *scan, const char *const *names,
                             const qn_array *inputs, size_t count, int axis,
                             const qn_scan_options *options);

#endif
