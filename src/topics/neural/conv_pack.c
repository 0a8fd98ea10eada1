/* Packs the filters of a convolution of bytes, for the kernel that multiplies them as integers. */
#include "topics/neural/conv_pack.h"
#include "topics/common/kernels.h"

extern const char qi_cl_conv_pack[];

/* So that a strip of windows stays in a core's own cache, and no partial sum overflows. */
enum { MOST_STRIP_BYTES = 256 << 10 };

/* The kernel gains from instructions of x86, which PoCL's compiler offers. Oclgrind runs the same
 * kernel without them, so that it checks the accesses. */
static bool multiplies_integers(const qi_device *device)
{
    if (!device->tuning.chunks || !device->tuning.fast_paths)
        return false;
#if defined(__x86_64__)
    if (device->driver == QI_DRIVER_POCL)
        return device->info.kind == QN_DEVICE_CPU;
#endif
    return device->driver == QI_DRIVER_OCLGRIND;
}

qi_byte_tile qi_byte_tile_of(const qi_device *device)
{
    /* AVX-512 has 32 registers of 16 sums, and earlier processors have 16 narrower ones. */
    if (device->driver == QI_DRIVER_POCL && device->info.preferred_float_width < 16)
        return (qi_byte_tile){.strip = 5, .panel = 16};
    return (qi_byte_tile){.strip = 8, .panel = 32};
}

static bool has_vnni(const qi_device *device)
{
#if defined(__x86_64__)
    if (device->driver == QI_DRIVER_POCL)
        return device->info.preferred_float_width >= 16 && __builtin_cpu_supports("avx512vnni");
#endif
    return device->driver == QI_DRIVER_OCLGRIND;
}

typedef struct packing {
    int32_t groups;
    int32_t dtype; /* of a weight: int16, or int8 for VNNI */
} packing;

/* Panels, their rows, their outputs, and the terms of a step. */
static qn_shape packed_shape(qn_array filters, const packing *how)
{
    qn_shape shape = qn_shape_of(filters);
    int64_t panel = qi_byte_tile_of(&filters.context->device).panel;
    int64_t terms = 4 / qi_types[how->dtype].size;
    int64_t steps = qi_divide_up(shape.dims[0] * shape.dims[1] * shape.dims[2], terms);
    int64_t panels = how->groups * qi_divide_up(shape.dims[3] / how->groups, panel);
    return QN_SHAPE(panels, 1 + steps, panel, terms);
}

static void pack_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                      qn_array *outputs)
{
    const packing *how = parameters;
    qn_dtype dtype = (qn_dtype)how->dtype;
    int64_t channels = qn_dim(inputs[0], 3);
    qn_shape shape = packed_shape(inputs[0], how);
    qi_buffer *filters = qi_elements_of(inputs[0]);
    if (!filters)
        return;
    qi_text preamble = {0};
    qi_text_add(&preamble, "#define PANEL %d\n#define TERMS %d\n", (int)shape.dims[2],
                (int)shape.dims[3]);
    qi_kernel *kernel = qi_kernel_get(ctx, qi_cl_conv_pack, "pack_filters", &preamble);
    qi_text_free(&preamble);
    qi_buffer *packed = kernel ? qi_buffer_for(ctx, dtype, qi_shape_size(&shape)) : NULL;
    if (packed) {
        qi_arguments args;
        args.count = 0;
        qi_arg_input(&args, filters);
        qi_arg_buffer(&args, packed);
        qi_arg_int(&args, (int32_t)(qn_size(inputs[0]) / channels));
        qi_arg_int(&args, (int32_t)channels);
        qi_arg_int(&args, (int32_t)(channels / how->groups));
        qi_launch_groups(ctx, kernel, shape.dims[0], 1, &args);
        outputs[0] = qi_wrap_buffer(ctx, dtype, &shape, packed);
    }
    qi_buffer_release(filters);
}

static const qi_primitive PACK = {"pack_filters", QI_FUSION_OPAQUE, .body = pack_body,
                                  .no_vjp = "it gives integers"};

qn_array qi_pack_filters(qn_array filters, int64_t groups, bool fit_int8)
{
    qn_context *ctx = filters.context;
    if (ctx->status || !multiplies_integers(&ctx->device))
        return filters;
    /* A narrow group, such as a depthwise one, would leave most of each panel empty. */
    if (groups > 1 && qn_dim(filters, 3) / groups < 4)
        return filters;
    const packing how = {(int32_t)groups, fit_int8 && has_vnni(&ctx->device) ? QN_I8 : QN_I16};
    qn_shape given = qn_shape_of(filters), shape = packed_shape(filters, &how);
    int64_t strip_bytes = qi_byte_tile_of(&ctx->device).strip * shape.dims[1] * 4;
    int64_t room = qi_min((int64_t)ctx->device.info.local_memory_bytes / 2, MOST_STRIP_BYTES);
    if (qi_is_depthwise(&given) || strip_bytes > room || qi_is_wide(qi_shape_size(&shape)))
        return filters;
    return qi_apply_for_one(&PACK, &how, sizeof how, &filters, 1,
                            (qi_spec){(qn_dtype)how.dtype, shape});
}
