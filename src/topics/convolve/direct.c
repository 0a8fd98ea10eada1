/* Shapes and launches the kernels that filter and extend an image. */
#include "topics/common/template.h"
#include "topics/convolve/filter.h"

extern const char qi_cl_filter[];

enum {
    REPEAT = 4,      /* vectors for a task; twice as many on a GPU that they still fill */
    AMPLE_TILES = 4, /* for each compute unit */
    CPU_TASKS = 64,
    MOST_LOCAL = 32 << 10,
    MOST_LOCAL_ON_CPU = 64 << 10,
    TILE_WIDTH = 64, /* elements, where the taps have several rows */
    CPU_TILE_WIDTH = 256,
    CPU_SHARE = 4096 /* elements that a work-item extends */
};

/* See filter_image. */
typedef struct tiling {
    int lanes, repeat, tasks, shift;
    int64_t channels, block_down, block_across;
} tiling;

static int64_t tile_width(const tiling *t)
{
    return (int64_t)t->lanes << t->shift;
}

static int64_t tile_height(const tiling *t)
{
    return t->tasks * t->repeat >> t->shift;
}

/* A staged row starts up to two vectors early, and ends with a whole one. */
static int64_t pitch_of(const tiling *t)
{
    return tile_width(t) + (t->block_across - 1) * t->channels + 4 * (int64_t)(t->lanes - 1);
}

static int64_t staged_elements(const tiling *t)
{
    return (tile_height(t) + t->block_down - 1) * pitch_of(t);
}

static void shape_tile(tiling *t, const qi_device *device, int64_t rows, int64_t length,
                       int64_t taps_down)
{
    int64_t vectors = (int64_t)t->tasks * t->repeat;
    int64_t preferred = (device->tuning.chunks ? CPU_TILE_WIDTH : TILE_WIDTH) / t->lanes;
    int64_t across = taps_down > 1 ? qi_max(preferred, vectors / qi_power_above(rows)) : vectors;
    across = qi_min(qi_min(across, vectors), qi_power_above(qi_divide_up(length, t->lanes)));
    if (device->tuning.chunks)
        across = qi_max(across, REPEAT);
    t->shift = __builtin_ctzll((unsigned long long)across);
}

static tiling plan_tiles(const qi_device *device, qn_dtype dtype, const qn_shape *result,
                         const qn_shape *taps, int group)
{
    bool chunks = device->tuning.chunks;
    int64_t bytes = qi_min((int64_t)device->info.local_memory_bytes - 256,
                           chunks ? MOST_LOCAL_ON_CPU : MOST_LOCAL);
    int64_t room = bytes / qi_types[dtype].size, rows = result->dims[0];
    int64_t length = result->dims[1] * result->dims[2];
    tiling t = {chunks && bytes >= 4096 ? 64 / qi_types[dtype].size : 1,
                .channels = result->dims[2], .block_down = 1, .block_across = 1};
    int64_t ample = (int64_t)device->info.compute_units * AMPLE_TILES * device->tuning.group_size;
    t.repeat = !chunks && rows * length >= ample * 2 * REPEAT ? 2 * REPEAT : REPEAT;
    /* A CPU needs a few tiles for each core. */
    int64_t tasks = qi_divide_up(rows * qi_divide_up(length, t.lanes), t.repeat);
    tasks =
        chunks ? qi_min(qi_power_below(tasks / AMPLE_TILES / device->info.compute_units), CPU_TASKS)
               : qi_min(qi_power_above(tasks), group);
    for (t.tasks = (int)tasks;; t.tasks /= 2) {
        shape_tile(&t, device, rows, length, taps->dims[0]);
        if (t.tasks == 1 || 2 * staged_elements(&t) <= room)
            break;
    }
    t.block_down = taps->dims[0];
    t.block_across = taps->dims[1];
    while (staged_elements(&t) > room && t.block_down * t.block_across > 1) {
        bool is_taller = (t.block_down - 1) * tile_width(&t) >
                         (t.block_across - 1) * t.channels * tile_height(&t);
        int64_t *side = is_taller ? &t.block_down : &t.block_across;
        *side = qi_divide_up(*side, 2);
    }
    return t;
}

/* Adds the types, and the arguments that both kernels start with. */
static void describe_image(qi_template *kernel, qn_array image, const qi_filter_parameters *p,
                           int lanes)
{
    qn_shape shape = qn_shape_of(image);
    qn_dtype dtype = qn_dtype_of(image);
    qi_add_types(&kernel->source, "", dtype, lanes);
    qi_text_put(&kernel->source, "#pragma OPENCL FP_CONTRACT ON\n");
    for (int axis = 0; axis < 3; axis++)
        qi_arg_index(&kernel->args, shape.dims[axis], kernel->wide);
    qi_arg_int(&kernel->args, p->boundary);
    bool wraps = qi_is_unsigned(dtype) && p->fill < 0;
    qi_scalar fill = wraps ? qi_scalar_int((int64_t)p->fill) : qi_scalar_real(p->fill);
    qi_arg_scalar(&kernel->args, qi_scalar_cast(fill, dtype));
    const int64_t result[] = {p->origin[0], p->origin[1], p->size[0], p->size[1] * shape.dims[2]};
    for (size_t i = 0; i < QI_COUNT(result); i++)
        qi_arg_index(&kernel->args, result[i], kernel->wide);
}

static qi_spec result_of(qn_array image, const qi_filter_parameters *p)
{
    return (qi_spec){qn_dtype_of(image), QN_SHAPE(p->size[0], p->size[1], qn_dim(image, 2))};
}

static void launch_extension(qn_context *ctx, const void *parameters, const qn_array *inputs,
                             qn_array *outputs)
{
    (void)outputs;
    qi_spec result = result_of(inputs[0], parameters);
    qi_template kernel;
    if (qi_template_open(&kernel, inputs[0], 1, qi_shape_size(&result.shape), 1)) {
        int group = ctx->device.tuning.group_size,
            share = ctx->device.tuning.chunks ? CPU_SHARE : 1;
        describe_image(&kernel, inputs[0], parameters, 1);
        qi_arg_int(&kernel.args, share);
        qi_kernel *built =
            qi_kernel_for_group(ctx, qi_cl_filter, "extend_image", &kernel.source, &group);
        qi_launch_groups(ctx, built,
                         qi_divide_up(qi_shape_size(&result.shape), (int64_t)share * group), group,
                         &kernel.args);
    }
    qi_template_close(&kernel);
}

static const char *finite_test(qn_dtype dtype)
{
    if (qi_is_complex(dtype))
        return "(isfinite((tap).x) && isfinite((tap).y))";
    return qi_is_float(dtype) ? "isfinite(tap)" : "1";
}

static void launch_sums(qn_context *ctx, const void *parameters, const qn_array *inputs,
                        qn_array *outputs)
{
    (void)outputs;
    const qi_filter_parameters *p = parameters;
    const qi_device *device = &ctx->device;
    qi_spec result = result_of(inputs[0], p);
    qn_shape shape = qn_shape_of(inputs[1]);
    qi_buffer *taps = qi_elements_of(inputs[1]);
    if (!taps)
        return;
    int group = device->tuning.group_size;
    tiling t = plan_tiles(device, result.dtype, &result.shape, &shape, group);
    int lanes = t.lanes;
    qi_template kernel;
    if (qi_template_open(&kernel, inputs[0], lanes, qi_shape_size(&result.shape), lanes)) {
        describe_image(&kernel, inputs[0], p, lanes);
        qi_text_add(
            &kernel.source,
            "#define REPEAT %d\n#define TASKS %d\n#define SKIPS %d\n#define IS_FINITE(tap) %s\n",
            t.repeat, device->tuning.chunks ? CPU_TASKS : 1, p->skips, finite_test(result.dtype));
        qi_kernel *built =
            qi_kernel_for_group(ctx, qi_cl_filter, "filter_image", &kernel.source, &group);
        /* The kernel may have taken a smaller group. */
        t = plan_tiles(device, result.dtype, &result.shape, &shape, group);
        const int64_t numbers[] = {shape.dims[0],  shape.dims[1], p->flipped, t.block_down,
                                   t.block_across, t.tasks,       t.shift,    pitch_of(&t)};
        qi_arg_input(&kernel.args, taps);
        for (size_t i = 0; i < QI_COUNT(numbers); i++)
            qi_arg_int(&kernel.args, (int32_t)numbers[i]);
        qi_arg_local(&kernel.args, (size_t)(staged_elements(&t) * qi_types[result.dtype].size));
        int64_t length = p->size[1] * t.channels, skew = length % lanes ? lanes - 1 : 0;
        int64_t across = qi_divide_up(length + skew, tile_width(&t));
        qi_launch_groups(ctx, built, qi_divide_up(p->size[0], tile_height(&t)) * across, group,
                         &kernel.args);
    }
    qi_template_close(&kernel);
    qi_buffer_release(taps);
}

qn_array qi_extend_image(const qi_filter *filter)
{
    static const qi_primitive EXTEND = {"extend_image", QI_FUSION_TEMPLATE,
                                        .body = launch_extension,
                                        .no_vjp = "it is a step inside convolve, which has one"};
    return qi_apply_for_one(&EXTEND, &filter->is, sizeof filter->is, &filter->image, 1,
                            result_of(filter->image, &filter->is));
}

qn_array qi_filter_directly(const qi_filter *filter)
{
    static const qi_primitive SUMS = {"filter_image", QI_FUSION_TEMPLATE, .body = launch_sums,
                                      .no_vjp = "it is a step inside convolve, which has one"};
    const qn_array inputs[] = {filter->image, filter->taps};
    return qi_apply_for_one(&SUMS, &filter->is, sizeof filter->is, inputs, 2,
                            result_of(filter->image, &filter->is));
}
