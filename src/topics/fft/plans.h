/* The tables that a context keeps from one transform to the next. */
#ifndef QI_FFT_PLANS_H
#define QI_FFT_PLANS_H

#include "topics/fft/tiling.h"

/* A reference to exp(-pi i k^2 / length) for each k below the length, or to its conjugate. */
qi_buffer *qi_chirp(qn_context *ctx, qn_dtype dtype, int64_t length, bool inverse);

/* A reference to the powers of w = exp(-2 pi i / length): those below QI_FINE_ROOTS, followed by
 * every QI_FINE_ROOTS-th. So any power is the product of two entries. */
qi_buffer *qi_roots(qn_context *ctx, qn_dtype dtype, int64_t length);
enum { QI_FINE_ROOTS = 4096 };

/* A reference to what the kernel of a pass looks up. First come ints: QI_MOST_STAGES radices, and
 * the row of the tile in which each result ends up, padded to a multiple of 4. Then for each stage
 * that splits `span` rows by `radix`, come the twiddle factors w_span^(k m) at k * span / radix +
 * m, and the powers of w_radix. */
qi_buffer *qi_stage_table(qn_context *ctx, const qi_tiling *tiling);

#endif
