/* The tables that a context keeps from one transform to the next. */
#ifndef QI_FFT_PLANS_H
#define QI_FFT_PLANS_H

#include "topics/fft/tiling.h"

typedef enum qi_table_kind {
    QI_TABLE_ROOTS,
    QI_TABLE_STAGES,
    QI_TABLE_CHIRP,
    QI_TABLE_CHIRP_SPECTRUM
} qi_table_kind;

typedef struct qi_table_key {
    qi_table_kind kind;
    qn_dtype dtype;
    int64_t length;
    uint64_t variant; /* whatever else the table depends on */
} qi_table_key;

/* A reference to what is kept under this key, or NULL with no error. */
qi_counted *qi_fft_find(qn_context *ctx, qi_table_key key);
/* Keeps a reference of its own to `table`, which holds `bytes` on the device. The tables longest
 * unused make room. */
bool qi_fft_keep(qn_context *ctx, qi_table_key key, qi_counted *table, size_t bytes);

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
