/* Spaced sequences whose ends are arrays, and the windows of signal processing. All are lazy. */
#ifndef QUERN_SEQUENCE_H
#define QUERN_SEQUENCE_H

#include <quern/types.h>

typedef enum qn_sequence_flags {
    QN_SEQUENCE_OPEN = 1 /* leave `stop` out: NumPy's endpoint=False */
} qn_sequence_flags;

/* Like qn_linspace, where the ends are arrays, which are broadcast together and may be complex. The
 * `count` values run along a new first axis. Integers become the device's widest float. Unless
 * `step` is NULL, it gets the distance between neighbours, or NaN if there are too few values to
 * have one. */
QN_API qn_array qn_linspace_between(qn_array start, qn_array stop, int64_t count, uint32_t flags,
                                    qn_array *step);
/* Like qn_linspace_between, with a constant ratio between neighbours, in the device's widest float
 * or complex type. An end of 0 is an error if it is a weak scalar, and gives NaN inside an array.
 * Real ends of opposite signs give NaN too. */
QN_API qn_array qn_geomspace(qn_array start, qn_array stop, int64_t count, uint32_t flags);

/* NumPy's symmetric windows of `count` points. A negative count gives an array with no elements.
 * QN_DEFAULT_DTYPE means the device's widest float. */
QN_API qn_array qn_hanning(qn_context *ctx, qn_dtype dtype, int64_t count);
QN_API qn_array qn_hamming(qn_context *ctx, qn_dtype dtype, int64_t count);
QN_API qn_array qn_blackman(qn_context *ctx, qn_dtype dtype, int64_t count);
QN_API qn_array qn_bartlett(qn_context *ctx, qn_dtype dtype, int64_t count);
QN_API qn_array qn_kaiser(qn_context *ctx, qn_dtype dtype, int64_t count, double beta);

#endif
