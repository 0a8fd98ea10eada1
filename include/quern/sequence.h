/* Sequences between arrays of ends, and the windows of signal processing. All are lazy. */
#ifndef QUERN_SEQUENCE_H
#define QUERN_SEQUENCE_H

#include <quern/types.h>

typedef enum qn_sequence_flags {
    QN_SEQUENCE_OPEN = 1 /* leave `stop` out: NumPy's endpoint=False */
} qn_sequence_flags;

/* `count` even steps along a new first axis, between ends that are broadcast together and may be
 * complex. Integers become the device's widest float. `step`, unless NULL, gets the distance
 * between neighbours, which is NaN where there is none. */
QN_API qn_array qn_linspace_between(qn_array start, qn_array stop, int64_t count, uint32_t flags,
                                    qn_array *step);
/* The same with even ratios, in the device's widest float or complex type. An end of 0 is an error
 * as a weak scalar. Inside an array it gives NaN, as real ends of opposite signs do. */
QN_API qn_array qn_geomspace(qn_array start, qn_array stop, int64_t count, uint32_t flags);

/* NumPy's symmetric windows of `count` points, of which there are none if that is negative.
 * QN_DEFAULT_DTYPE means the device's widest float. */
QN_API qn_array qn_hanning(qn_context *ctx, qn_dtype dtype, int64_t count);
QN_API qn_array qn_hamming(qn_context *ctx, qn_dtype dtype, int64_t count);
QN_API qn_array qn_blackman(qn_context *ctx, qn_dtype dtype, int64_t count);
QN_API qn_array qn_bartlett(qn_context *ctx, qn_dtype dtype, int64_t count);
QN_API qn_array qn_kaiser(qn_context *ctx, qn_dtype dtype, int64_t count, double beta);

#endif
