/* Bluestein's method: with the chirp c[k] = exp(-pi i k^2 / n), a transform of x is c times the
 * convolution of x c with the conjugate of c, which transforms of a smooth length can do. */
#include "topics/fft/plans.h"

#include <quern/elementwise.h>
#include <quern/view.h>

static qn_array spectrum_of(qn_array chirp, int64_t padded)
{
    qn_array ahead = qn_conj(chirp), behind = qn_slice(ahead, 0, QN_NONE, 0, -1);
    const qn_array parts[] = {qi_resize_axis(ahead, 0, padded - qn_size(chirp) + 1), behind};
    const qi_transform transform = {1, padded, 1, 1, qn_dtype_of(chirp)};
    return qi_transform_smooth(qn_concatenate(parts, 2, 0), &transform,
                               &(qn_shape){2, {padded, 1}});
}

static qn_array as_complex(qn_array pairs)
{
    pairs = qn_reshape(pairs, QN_SHAPE(-1, 2));
    return qn_complex(qn_index(pairs, 1, 0), qn_index(pairs, 1, 1));
}

qn_array qi_transform_chirp(qn_array a, const qi_transform *transform, const qn_shape *shape)
{
    qn_context *ctx = a.context;
    int64_t length = transform->length;
    qi_transform padded = {transform->outer, qi_fast_length(2 * length - 1), transform->inner, 1,
                           transform->dtype};
    const qn_shape longer = QN_SHAPE(padded.outer, padded.length, padded.inner);
    qn_array chirp = qi_wrap_buffer(ctx, padded.dtype, &(qn_shape){2, {length, 1}},
                                    qi_chirp(ctx, padded.dtype, length, transform->inverse));
    if (ctx->status)
        return qi_no_array(ctx);

    a = qn_reshape(transform->reads_pairs ? as_complex(a) : a,
                   QN_SHAPE(padded.outer, length, padded.inner));
    a = qi_resize_axis(qn_multiply(a, chirp), 1, padded.length);
    a = qn_multiply(qi_transform_smooth(a, &padded, &longer), spectrum_of(chirp, padded.length));
    padded.inverse = true;
    padded.scale = transform->scale / (double)padded.length;
    a = qn_multiply(qn_slice(qi_transform_smooth(a, &padded, &longer), 1, 0, length, 1), chirp);
    if (transform->writes_pairs)
        a = qn_stack((const qn_array[]){qn_real(a), qn_imag(a)}, 2, -1);
    return qn_reshape(a, *shape);
}
