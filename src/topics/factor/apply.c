/* Chooses where a factorisation runs, and applies it. */
#include "topics/factor/factor.h"

#include "topics/factor/lapack.h"
#include "topics/factor/team.h"

/* On matrices up to this side, a call of LAPACK costs more than its arithmetic. It takes this many
 * of them to repay compiling a kernel. */
enum { SMALL_SIDE = 16, MANY_MATRICES = 1024 };

static bool wants_lapack(qn_array a)
{
    const qi_device *device = &a.context->device;
    if (device->tuning.libraries != QI_LIBRARIES_WHERE_FASTER)
        return device->tuning.libraries == QI_LIBRARIES_ALWAYS;
    int64_t longest = qi_max(qn_dim(a, 1), qn_dim(a, 2));
    if (longest <= SMALL_SIDE && qn_dim(a, 0) >= MANY_MATRICES)
        return false;
    return device->tuning.chunks && !qi_is_tiny_batch(qn_dim(a, 0), longest);
}

qi_factor_options qi_factor_options_for(qn_array a, uint32_t flags)
{
    bool by_lapack = wants_lapack(a) && qi_has_lapack();
    return (qi_factor_options){.flags = flags, .by_lapack = by_lapack, .waits = by_lapack};
}

static qn_array of_empty_input(qn_context *ctx, const qi_spec *spec)
{
    const qn_shape *shape = &spec->shape;
    if (shape->rank < 3)
        return qn_zeros(ctx, spec->dtype, *shape);
    return qn_broadcast_to(qn_eye(ctx, spec->dtype, shape->dims[1], shape->dims[2], 0), *shape);
}

void qi_factorise(const qi_primitive pair[2], const qi_factor_options *options,
                  const qn_array *inputs, int input_count, const qi_spec *specs, qn_array *outputs,
                  int output_count)
{
    qn_context *ctx = inputs[0].context;
    bool is_empty = false;
    for (int i = 0; i < input_count; i++)
        is_empty |= qn_size(inputs[i]) == 0;
    if (!is_empty) {
        qi_apply_primitive(ctx, &pair[options->waits], options, sizeof *options, inputs,
                           input_count, specs, outputs, output_count);
        return;
    }
    for (int i = 0; i < output_count; i++)
        outputs[i] = of_empty_input(ctx, &specs[i]);
}

qi_factor_options qi_spectral_options_for(qn_array a, uint32_t flags, bool has_vectors)
{
    qi_factor_options options = qi_factor_options_for(a, flags);
    options.has_vectors = has_vectors;
    options.waits |= qn_dim(a, 2) > QI_WHOLE_SIDE;
    return options;
}
