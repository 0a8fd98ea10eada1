/* The tables that a context keeps from one transform to the next. */
#ifndef QI_FFT_PLANS_H
#define QI_FFT_PLANS_H

#include "topics/fft/transform.h"

typedef enum qi_plan_kind { QI_PLAN_ROOTS, QI_PLAN_CHIRP, QI_PLAN_CHIRP_SPECTRUM } qi_plan_kind;

/* A reference to what is kept for this kind and transform, or NULL with no error. */
qi_counted *qi_fft_find(qn_context *ctx, qi_plan_kind kind, const qi_transform *key);
/* Keeps a reference of its own to `plan`, which holds `bytes` on the device. The plans longest
 * unused make room. */
bool qi_fft_keep(qn_context *ctx, qi_plan_kind kind, const qi_transform *key, qi_counted *plan,
                 size_t bytes);

/* A buffer of `count` complex values exp(2 pi i turns[k]). */
qi_buffer *qi_upload_turns(qn_context *ctx, qn_dtype dtype, const double *turns, int64_t count);

/* A reference to the powers of w = exp(-2 pi i / length): those below QI_FINE_ROOTS, followed by
 * every QI_FINE_ROOTS-th. So any power is the product of two entries. */
qi_buffer *qi_roots(qn_context *ctx, qn_dtype dtype, int64_t length);
enum { QI_FINE_ROOTS = 4096 };

#endif
