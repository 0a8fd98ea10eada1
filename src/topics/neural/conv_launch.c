/* Picks a kernel for a convolution over channels, and shapes its launch. */
#include "array/primitive.h"
#include "array/reader.h"
#include "topics/algo/support.h"
#include "topics/neural/conv_pack.h"

#include <math.h>
#include <quern/view.h>

extern const char qi_cl_conv_common[], qi_cl_conv_blocks[], qi_cl_conv_tiles[],
    qi_cl_conv_depthwise[], qi_cl_conv_bytes[];

enum {
    OWN_ARGUMENT_BYTES = 128, /* and on a CPU, at most so many more: */
    TILING_ARGUMENT_BYTES = 32,
    TILE_ROWS = 4,
    ITEMS_PER_UNIT = 512, /* that keep a GPU's compute unit busy */
    MOST_SHARES = 64,
    MOST_STEPS_ON_RUSTICL = 8192,
    TASKS_PER_CORE = 4,    /* so that cores finish together */
    TILE_BYTES = 24 << 10, /* of a depthwise tile, which stays in the first cache */
    BLOCK_BYTES = 96 << 10,
    PACKED_BLOCK_BYTES = 192 << 10,
    MOST_PACKED_PIXELS = 64,
    MOST_BLOCK_PIXELS = 128,
    MOST_BLOCK_OUTPUTS = 128
};

typedef struct parameters {
    qi_window window;
    int64_t zero_point;
    int64_t depth, outputs; /* of the filters, whose shape packing hides */
} parameters;

/* One launch under way. */
typedef struct convolution {
    qn_context *ctx;
    const parameters *given;
    qn_shape images, filters;
    qn_dtype sample, real, total;
    int64_t pixels;
    int64_t width; /* the output channels of one group */
    qi_buffer *image_buffer, *filter_buffer;
    qi_epilogue epilogue;
    qi_arguments args;
    qi_text preamble;
    bool wide;
} convolution;

/* The most lanes, up to `most`, that divide `count`. Fewer than four are not worth a kernel. */
static int lanes_for(int64_t count, int most)
{
    for (int lanes = most; lanes >= 4; lanes /= 2)
        if (count % lanes == 0)
            return lanes;
    return 1;
}

/* Whether the operands may be read through pointers to vectors. */
static bool is_aligned(const convolution *c)
{
    return !c->image_buffer->unaligned && !c->filter_buffer->unaligned;
}

static int cpu_lanes(const convolution *c)
{
    int bytes = 4 * (int)qi_power_below(c->ctx->device.info.preferred_float_width);
    return (int)qi_max(4, qi_min(bytes, 64) / qi_types[c->real].size);
}

static void add_four(qi_arguments *args, const int64_t *first, const int64_t *second)
{
    const int32_t values[] = {(int32_t)first[0], (int32_t)first[1], (int32_t)second[0],
                              (int32_t)second[1]};
    qi_arg_value(args, values, sizeof values);
}

/* Opens the epilogue, and adds the definitions and the arguments that every kernel starts with. */
static bool begin(convolution *c, int lanes, int write_lanes)
{
    const qi_window *window = &c->given->window;
    int own_bytes = OWN_ARGUMENT_BYTES + (c->ctx->device.tuning.chunks ? TILING_ARGUMENT_BYTES : 0);
    if (!qi_epilogue_open(c->ctx, &c->epilogue, write_lanes, own_bytes))
        return false;
    c->wide = c->epilogue.wide || qi_place_type(qi_shape_size(&c->images)) == QN_I64;
    if (c->wide && !qi_check_dtype(c->ctx, QN_I64))
        return false;
    const char *index = c->wide ? "long" : "int";
    qi_text_add(&c->preamble, "typedef %s place_t;\ntypedef u%s uplace_t;\n%s", index, index,
                qi_text_string(&c->epilogue.source));
    qi_text_add(&c->preamble, "#define WRITE_LANES %d\n#define WRITES_ROWS %d\n", write_lanes,
                c->epilogue.row_length == c->filters.dims[3]);
    qi_text_add(&c->preamble,
                "#define SAMPLE %s\n#define REAL %s\n#define TOTAL %s\n#define LANES %d\n%s",
                qi_types[c->sample].value, qi_types[c->real].value, qi_types[c->total].value, lanes,
                qi_cl_conv_common);
    qi_arguments *args = &c->args;
    args->count = 0;
    qi_arg_fused(args, &c->epilogue);
    qi_arg_input(args, c->image_buffer);
    qi_arg_input(args, c->filter_buffer);
    add_four(args, c->images.dims + 1, window->count);
    add_four(args, window->size, window->stride);
    add_four(args, window->dilation, window->before);
    add_four(args, (const int64_t[]){c->images.dims[3], c->filters.dims[3]},
             (const int64_t[]){c->filters.dims[2], c->width});
    qi_arg_index(args, c->images.dims[0], c->wide);
    qi_arg_int(args, (int32_t)c->given->zero_point);
    return true;
}

static void launch(convolution *c, qi_kernel *kernel, int64_t groups, int group)
{
    qi_grid grid = qi_grid_of_groups(groups, group);
    if (kernel)
        qi_launch(c->ctx, kernel, &grid, &c->args);
}

/* The length of the equal parts, each a multiple of `unit`, that are at most about `most`. */
static int64_t even_part(int64_t length, int64_t most, int64_t unit)
{
    int64_t units = qi_divide_up(length, unit);
    return qi_divide_up(units, qi_divide_up(units, qi_max(most / unit, 1))) * unit;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Cuts the pixels into tiles whose copies stay in the cache; see conv_depthwise.cl. */
static void launch_depthwise_tiles(convolution *c, qi_kernel *kernel, int64_t vector_bytes)
{
    const qn_device_info *info = &c->ctx->device.info;
    const qi_window *window = &c->given->window;
    int64_t room = qi_min((int64_t)info->local_memory_bytes / 2, TILE_BYTES) / vector_bytes;
    int64_t gap[2], step[2], tile[2], copied[2];
    for (int axis = 0; axis < 2; axis++) {
        int64_t divisor = common_divisor(window->stride[axis], window->dilation[axis]);
        gap[axis] = qi_min(window->dilation[axis] / divisor, window->count[axis]);
        step[axis] = window->stride[axis] / divisor;
    }
    int64_t tasks = c->images.dims[0];
    for (int axis = 1; axis >= 0; axis--) {
        /* A tile is about twice as wide as it is high, and its rows take the room that is left. */
        int64_t most = axis ? (int64_t)sqrt(2.0 * (double)room) : room / copied[1];
        int64_t length = qi_divide_up(window->count[axis], gap[axis]);
        if (axis == 1)
            most = qi_min(most, room / window->size[0]);
        most = (most - window->size[axis]) / step[axis] + 1;
        if (axis == 0)
            most = qi_min(most, qi_divide_up(length * tasks * gap[0], info->compute_units));
        tile[axis] = even_part(length, most, 1);
        copied[axis] = (tile[axis] - 1) * step[axis] + window->size[axis];
        tasks *= qi_divide_up(length, tile[axis]) * gap[axis];
    }
    const int32_t steps[] = {(int32_t)step[0], (int32_t)step[1]};
    add_four(&c->args, tile, gap);
    qi_arg_value(&c->args, steps, sizeof steps);
    qi_arg_local(&c->args, (size_t)(copied[0] * copied[1] * vector_bytes));
    launch(c, kernel, tasks, 1);
}

static void launch_depthwise(convolution *c)
{
    const qi_device *device = &c->ctx->device;
    int64_t channels = c->images.dims[3];
    int most_lanes = device->tuning.chunks ? cpu_lanes(c) : 4;
    int lanes = is_aligned(c) ? lanes_for(channels, most_lanes) : 1;
    if (!begin(c, lanes, lanes))
        return;
    qi_text_add(&c->preamble, "#define TAPS_DOWN %d\n#define TAPS_ACROSS %d\n",
                (int)c->filters.dims[0], (int)c->filters.dims[1]);
    int group = device->tuning.group_size;
    qi_kernel *kernel = qi_kernel_for_group(c->ctx, qi_cl_conv_depthwise, "convolve_depthwise",
                                            &c->preamble, &group);
    if (device->tuning.chunks)
        launch_depthwise_tiles(c, kernel, (int64_t)lanes * qi_types[c->real].size);
    else
        launch(c, kernel, qi_divide_up(c->pixels * channels / lanes, group), group);
}

static void launch_tiles(convolution *c)
{
    const qi_device *device = &c->ctx->device;
    int lanes = is_aligned(c) ? lanes_for(c->width, 4) : 1;
    int step = is_aligned(c) ? lanes_for(c->filters.dims[2], 4) : 1;
    if (!begin(c, lanes, lanes))
        return;
    qi_text_add(&c->preamble, "#define ROWS %d\n#define STEP %d\n", TILE_ROWS, step);
    int64_t tile_bytes = (int64_t)TILE_ROWS * lanes * qi_types[c->total].size;
    int64_t room = qi_power_below((int64_t)device->info.local_memory_bytes / 2 / tile_bytes);
    int group = (int)qi_min(device->tuning.group_size, room);
    qi_kernel *kernel =
        qi_kernel_for_group(c->ctx, qi_cl_conv_tiles, "convolve_tiles", &c->preamble, &group);

    int64_t tiles = qi_divide_up(c->pixels, TILE_ROWS) * (c->filters.dims[3] / lanes);
    int64_t steps = c->filters.dims[0] * c->filters.dims[1] * c->filters.dims[2] / step;
    int64_t wanted = (int64_t)device->info.compute_units * ITEMS_PER_UNIT / tiles;
    int64_t most = qi_min(qi_min(group, MOST_SHARES), steps / 2);
    int64_t shares = qi_power_below(qi_min(wanted, most));
    /* Rusticl's CPU device silently ends a work-item's loops after 65535 turns in all. */
    if (device->driver == QI_DRIVER_RUSTICL)
        shares = qi_max(shares, qi_power_above(qi_divide_up(steps, MOST_STEPS_ON_RUSTICL)));
    if (shares > group) {
        qi_raise(c->ctx, QN_ERROR_LIMIT, "filters of shape %s are too large for %s",
                 qi_shape_show(&c->filters).text, device->info.name);
        return;
    }
    qi_arg_int(&c->args, (int32_t)shares);
    qi_arg_local(&c->args, (size_t)(group * tile_bytes));
    launch(c, kernel, qi_divide_up(tiles * shares, group), group);
}

/* A block has `pixels`, at most `outputs`, which `panel` divides, and `bytes` of local memory. */
static void launch_in_blocks(convolution *c, qi_kernel *kernel, int64_t pixels, int64_t outputs,
                             int64_t panel, int64_t bytes)
{
    /* Windows are cheaper to copy again than filters, so few tasks are cut across the outputs. */
    int64_t tasks = (int64_t)c->ctx->device.info.compute_units * TASKS_PER_CORE;
    int64_t blocks_down = qi_divide_up(c->pixels, pixels) * (c->filters.dims[3] / c->width);
    int64_t most_outputs = c->width / qi_divide_up(tasks, blocks_down);
    if (blocks_down < tasks)
        outputs = even_part(c->width, qi_min(outputs, most_outputs), panel);
    const int32_t block[] = {(int32_t)pixels, (int32_t)outputs};
    qi_arg_value(&c->args, block, sizeof block);
    qi_arg_local(&c->args, (size_t)bytes);
    launch(c, kernel, blocks_down * qi_divide_up(c->width, outputs), 1);
}

static void launch_blocks(convolution *c)
{
    const qn_device_info *info = &c->ctx->device.info;
    int lanes = cpu_lanes(c), write_lanes = lanes_for(c->width, lanes);
    /* Processors with vectors of 32 bytes have only 16 registers for them. */
    int strip = info->preferred_float_width == 8 ? 6 : 8;
    int64_t room = qi_min((int64_t)info->local_memory_bytes * 3 / 4, BLOCK_BYTES);
    room /= qi_types[c->real].size;
    int64_t panel = 2 * (int64_t)lanes, slice = qi_min(128, qi_power_below(room / 4 / panel));
    if (!begin(c, lanes, write_lanes))
        return;
    qi_text_add(&c->preamble, "#define STRIP %d\n#define SLICE %d\n", strip, (int)slice);
    qi_kernel *kernel = qi_kernel_get(c->ctx, qi_cl_conv_blocks, "convolve_blocks", &c->preamble);

    int64_t outputs = even_part(c->width, MOST_BLOCK_OUTPUTS, panel);
    int64_t fitting = (room - slice * panel) / (slice + lanes + outputs);
    int64_t pixels = even_part(c->pixels, qi_min(fitting, MOST_BLOCK_PIXELS), strip);
    int64_t elements = slice * panel + pixels * (slice + lanes + outputs);
    launch_in_blocks(c, kernel, pixels, outputs, panel, elements * qi_types[c->real].size);
}

static void launch_bytes(convolution *c)
{
    const qi_device *device = &c->ctx->device;
    const qi_byte_tile tile = qi_byte_tile_of(device);
    int terms = 4 / qi_types[c->real].size;
    if (!begin(c, 16, lanes_for(c->width, 16)))
        return;
    qi_text_add(&c->preamble, "#define STRIP %d\n#define VECTORS %d\n#define TERMS %d\n",
                tile.strip, tile.panel / 16, terms);
    qi_kernel *kernel = qi_kernel_get(c->ctx, qi_cl_conv_bytes, "convolve_bytes", &c->preamble);

    /* A pixel has a panel's sums and a copy of its window, and the last copy may overshoot. */
    const int64_t *taps = c->filters.dims, overshoot = 32;
    int64_t pixel_bytes = 4 * (tile.panel + qi_divide_up(taps[0] * taps[1] * taps[2], terms));
    int64_t room = qi_min((int64_t)device->info.local_memory_bytes / 2, PACKED_BLOCK_BYTES);
    int64_t pixels =
        even_part(c->pixels, qi_min(room / pixel_bytes, MOST_PACKED_PIXELS), tile.strip);
    int64_t outputs = qi_divide_up(c->width, tile.panel) * tile.panel;
    launch_in_blocks(c, kernel, pixels, outputs, tile.panel, pixels * pixel_bytes + overshoot);
}

static qn_dtype total_type(qn_array images)
{
    return qn_dtype_size(qn_dtype_of(images)) == 1 ? QN_I32 : qn_dtype_of(images);
}

static void convolve_body(qn_context *ctx, const void *given, const qn_array *inputs,
                          qn_array *outputs)
{
    (void)outputs;
    convolution c = {ctx, given, qn_shape_of(inputs[0])};
    const qi_window *window = &c.given->window;
    c.filters = QN_SHAPE(window->size[0], window->size[1], c.given->depth, c.given->outputs);
    c.sample = qn_dtype_of(inputs[0]);
    c.real = qn_dtype_of(inputs[1]);
    c.total = total_type(inputs[0]);
    c.image_buffer = qi_elements_of(inputs[0]);
    c.filter_buffer = qi_elements_of(inputs[1]);
    if (!ctx->status) {
        c.pixels = c.images.dims[0] * window->count[0] * window->count[1];
        c.width = c.filters.dims[3] / (c.images.dims[3] / c.filters.dims[2]);
        if (c.real == QN_I16 || c.real == QN_I8)
            launch_bytes(&c);
        else if (qi_is_depthwise(&c.filters) && c.width == 1)
            launch_depthwise(&c);
        else if (ctx->device.tuning.chunks)
            launch_blocks(&c);
        else
            launch_tiles(&c);
    }
    qi_reader_close(&c.epilogue);
    qi_text_free(&c.preamble);
    qi_buffer_release(c.filter_buffer);
    qi_buffer_release(c.image_buffer);
}

static const qi_primitive CONV2D = {"conv2d", QI_FUSION_TEMPLATE, .body = convolve_body,
                                    .vjp = qi_conv2d_vjp};

/* Gives each filter of a depthwise convolution a channel of its own. */
static qn_array repeat_channels(qn_array images, int64_t times)
{
    qn_shape shape = qn_shape_of(images), spread = shape;
    spread.dims[spread.rank++] = times;
    shape.dims[3] *= times;
    return qn_reshape(qn_broadcast_to(qn_expand_dims(images, 4), spread), shape);
}

qn_array qi_convolve(qn_array images, qn_array filters, const qn_shape *taps,
                     const qi_window *window, int32_t zero_point)
{
    qn_context *ctx = images.context;
    int64_t channels = qn_dim(images, 3);
    if (ctx->status)
        return qi_no_array(ctx);
    if (qi_is_depthwise(taps) && channels > 1 && taps->dims[3] > channels)
        images = repeat_channels(images, taps->dims[3] / channels);
    const parameters given = {*window, zero_point, taps->dims[2], taps->dims[3]};
    const qi_spec spec = {total_type(images), QN_SHAPE(qn_dim(images, 0), window->count[0],
                                                       window->count[1], taps->dims[3])};
    qn_array result;
    qi_apply_primitive(ctx, &CONV2D, &given, sizeof given, (const qn_array[]){images, filters}, 2,
                       &spec, &result, 1);
    return result;
}
