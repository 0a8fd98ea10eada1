/* Bluestein's method: with the chirp c[k] = exp(-pi i k^2 / n), a transform of x is c times the
 * convolution of x c with the conjugate of c, which transforms of a smooth length can do. */
#include "topics/fft/plans.h"

#include <quern/elementwise.h>
#include <quern/view.h>
#include <stdlib.h>

static qi_buffer *make_spectrum(qn_array chirp, const qi_transform *key, int64_t padded)
{
    qn_array ahead = qn_conj(qn_ravel(chirp)), behind = qn_slice(ahead, 0, QN_NONE, 0, -1);
    const qn_array parts[] = {qi_resize_axis(ahead, 0, padded - key->length + 1), behind};
    const qi_transform transform = {key->dtype, 1, padded, 1};
    return qi_transform_complex(chirp.context, &transform,
                                qi_take_buffer(qn_concatenate(parts, 2, 0)));
}

/* The chirp, or with the chirp given, the spectrum to convolve with; as a column of `length`. */
static qn_array column(qn_context *ctx, const qi_transform *transform, const qn_array *chirp,
                       int64_t length)
{
    const qi_transform key = {
        .dtype = transform->dtype, .length = transform->length, .inverse = transform->inverse};
    const qi_table_key kept = {QI_TABLE_CHIRP_SPECTRUM, key.dtype, key.length, key.inverse};
    qi_buffer *buffer = chirp ? (qi_buffer *)qi_fft_find(ctx, kept)
                              : qi_chirp(ctx, key.dtype, key.length, key.inverse);
    if (!buffer && !ctx->status) {
        buffer = make_spectrum(*chirp, &key, length);
        if (buffer) {
            buffer->origin = "FFT plans";
            qi_fft_keep(ctx, kept, &buffer->counted, buffer->bytes);
        }
    }
    qn_shape shape = QN_SHAPE(length, 1);
    return qi_wrap_buffer(ctx, key.dtype, &shape, buffer);
}

/* The buffer times a column, cut or padded to `length`. It takes over the reference. */
static qi_buffer *weigh(const qi_transform *layout, qi_buffer *buffer, qn_array weights,
                        int64_t length)
{
    qn_context *ctx = weights.context;
    qn_shape shape = QN_SHAPE(layout->outer, layout->length, layout->inner);
    qn_scope scope = qn_scope_begin(ctx);
    qn_array a = qi_wrap_buffer(ctx, layout->dtype, &shape, buffer);
    a = qn_multiply(qn_slice(a, 1, 0, length, 1), weights);
    qi_buffer *result = qi_take_buffer(qi_resize_axis(a, 1, length));
    qn_scope_end(scope);
    return result;
}

qi_buffer *qi_transform_chirp(qn_context *ctx, const qi_transform *transform, qi_buffer *input)
{
    int64_t length = transform->length;
    qi_transform padded = {transform->dtype, transform->outer, qi_fast_length(2 * length - 1),
                           transform->inner};
    qn_scope scope = qn_scope_begin(ctx);
    qn_array chirp = column(ctx, transform, NULL, length);
    qn_array spectrum = column(ctx, transform, &chirp, padded.length);

    qi_buffer *buffer =
        qi_transform_complex(ctx, &padded, weigh(transform, input, chirp, padded.length));
    padded.inverse = padded.divides = true;
    buffer = qi_transform_complex(ctx, &padded, weigh(&padded, buffer, spectrum, padded.length));
    if (transform->divides)
        chirp = qn_multiply(chirp, qn_scalar(ctx, 1 / (double)length));
    buffer = weigh(&padded, buffer, chirp, length);
    qn_scope_end(scope);
    return buffer;
}
