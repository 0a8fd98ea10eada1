/* The primitive for one axis, which expands into passes that fuse with the work around them. */
#include "topics/fft/transform.h"

#include "shard/rules.h"

#include <quern/elementwise.h>
#include <quern/view.h>

bool qi_is_smooth(int64_t length, int largest)
{
    for (int factor = 2; factor <= largest && length > 1; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

int64_t qi_fast_length(int64_t least)
{
    int64_t best = qi_power_above(qi_max(least, 2));
    for (int64_t fives = 2; fives < best; fives *= 5)
        for (int64_t odd = fives; odd < best; odd *= 3)
            best = qi_min(best, odd * qi_power_above(qi_divide_up(least, odd)));
    return best;
}

qn_array qi_resize_axis(qn_array a, int axis, int64_t length)
{
    qn_shape rest = qn_shape_of(a);
    if (qi_status(a.context) || length == rest.dims[axis])
        return a;
    if (length < rest.dims[axis])
        return qn_slice(a, axis, 0, length, 1);
    rest.dims[axis] = length - rest.dims[axis];
    qn_array zeros = qn_zeros(a.context, qn_dtype_of(a), rest);
    return qn_concatenate((const qn_array[]){a, zeros}, 2, axis);
}

static qn_array transform_complex(qn_array a, const qi_transform *transform, const qn_shape *shape)
{
    return qi_is_smooth(transform->length, QI_LARGEST_RADIX)
               ? qi_transform_smooth(a, transform, shape)
               : qi_transform_chirp(a, transform, shape);
}

static qi_transform describe(qn_array a, const qi_fft_parameters *p, int axis)
{
    qn_shape shape = qn_shape_of(a);
    qn_dtype dtype = qi_types[qn_dtype_of(a)].component == QN_F64 ? QN_C128 : QN_C64;
    qi_transform transform = {1, p->length, 1, p->scale, dtype, p->inverse};
    for (int i = 0; i < shape.rank; i++)
        if (i != axis)
            *(i < axis ? &transform.outer : &transform.inner) *= shape.dims[i];
    return transform;
}

/* A signal of even length goes as half as many complex values. One of odd length goes whole. */
static qn_array real_last_axis(qn_array a, const qi_fft_parameters *p, int last)
{
    qi_transform transform = describe(a, p, last);
    qn_shape shape = qn_shape_of(a);
    shape.dims[last] = p->length;
    if (p->length % 2 && p->inverse) {
        a = qi_rearrange_bins(a, QI_MIRROR_BINS, p->length, 1);
        return qn_real(transform_complex(a, &transform, &shape));
    }
    if (p->length % 2) {
        a = transform_complex(qn_astype(a, transform.dtype), &transform, &shape);
        return qn_slice(a, last, 0, p->length / 2 + 1, 1);
    }
    transform.length /= 2;
    if (p->inverse) {
        transform.writes_pairs = true;
        transform.scale *= 2;
        return transform_complex(qi_rearrange_bins(a, QI_FROM_BINS, p->length, 0.5), &transform,
                                 &shape);
    }
    transform.reads_pairs = true;
    shape.dims[last] /= 2;
    return qi_rearrange_bins(transform_complex(a, &transform, &shape), QI_TO_BINS, p->length, 0.5);
}

static void expand(qn_context *ctx, const void *parameters, const qn_array *inputs,
                   qn_array *outputs)
{
    const qi_fft_parameters *p = parameters;
    qn_shape shape = qn_shape_of(inputs[0]);
    int axis = (int)p->axis, last = shape.rank - 1;
    if (ctx->status)
        return;
    if (p->real) {
        qn_array moved = real_last_axis(qn_swapaxes(inputs[0], axis, last), p, last);
        outputs[0] = qn_swapaxes(moved, axis, last);
    } else {
        const qi_transform transform = describe(inputs[0], p, axis);
        outputs[0] = transform_complex(inputs[0], &transform, &shape);
    }
}

static void shard_fft(qn_context *ctx, qi_shard_call *call)
{
    qi_shard_along_others(ctx, call, (int)((const qi_fft_parameters *)call->parameters)->axis);
}

const qi_primitive qi_fft_primitive = {"fft", QI_FUSION_OPAQUE, .body = expand, .vjp = qi_fft_vjp,
                                       .shard = shard_fft};

qn_array qi_fft(qn_array a, qi_fft_parameters parameters)
{
    qi_spec result = {describe(a, &parameters, (int)parameters.axis).dtype, qn_shape_of(a)};
    if (parameters.real && parameters.inverse)
        result.dtype = qi_types[result.dtype].component;
    bool gives_bins = parameters.real && !parameters.inverse;
    result.shape.dims[parameters.axis] = gives_bins ? parameters.length / 2 + 1 : parameters.length;
    return qi_apply_for_one(&qi_fft_primitive, &parameters, sizeof parameters, &a, 1, result);
}
