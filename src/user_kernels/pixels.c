/* Moves pixels between images and arrays, on the device. */
#include "array/array.h"
#include "runtime/launch.h"
#include "runtime/timing.h"
#include "schedule/orphans.h"
#include "user_kernels/image.h"

#include <float.h>
#include <string.h>

extern const char qi_cl_repack[];

enum { CONSTANT = -1, GROUP = 64 };

/* Pixels without gaps in a buffer. */
typedef struct pixels {
    qn_dtype dtype;
    int32_t size[4]; /* width, height, depth, channels */
    double one;      /* the value that stands for 1 */
} pixels;

typedef struct channel_map {
    int32_t source[4];
    float constants[4];
} channel_map;

static double greatest(qn_dtype dtype)
{
    return qi_is_integer(dtype) ? qi_scalar_to_double(qi_integer_limit(dtype, true)) : 1;
}

static pixels stored_pixels(const qi_image *image)
{
    const qi_pixel *pixel = &qi_pixels[image->pixel_type];
    return (pixels){pixel->dtype,
                    {(int32_t)image->padded[0], (int32_t)image->padded[1],
                     (int32_t)image->padded[2], image->stored_channels},
                    pixel->is_integer ? 1 : greatest(pixel->dtype)};
}

static pixels array_pixels(const qi_image *image, qn_dtype dtype, int channels)
{
    bool is_plain = qi_pixels[image->pixel_type].is_integer ||
                    (qi_is_integer(dtype) && qi_types[dtype].size > 2);
    return (pixels){
        dtype,
        {(int32_t)image->extent[0], (int32_t)image->extent[1], (int32_t)image->extent[2], channels},
        is_plain ? stored_pixels(image).one : greatest(dtype)};
}

static int64_t count_of(const pixels *self)
{
    return (int64_t)self->size[0] * self->size[1] * self->size[2];
}

static void define_types(qi_text *text, const pixels *from, const pixels *to)
{
    const char *source = from->dtype == QN_F16 ? "half" : qi_types[from->dtype].stored;
    const char *target = to->dtype == QN_F16 ? "half" : qi_types[to->dtype].stored;
    qi_text_add(text, "#define FROM %s\n#define TO %s\n", source, target);
    qi_text_add(text, "#define LOAD(index) %s\n",
                from->dtype == QN_F16 ? "vload_half(index, from)" : "from[index]");
    qi_text_add(text, "#define STORE(index, value) %s\n",
                to->dtype == QN_F16 ? "vstore_half((float)(value), index, to)"
                                    : "to[index] = (value)");
    if (qi_is_integer(to->dtype))
        qi_text_add(text, "#define FROM_FLOAT(value) convert_%s_sat_rte(value)\n", target);
    else
        qi_text_put(text, "#define FROM_FLOAT(value) (value)\n");
    if (from->one != to->one || qi_is_float(from->dtype))
        qi_text_put(text, "#define CONVERT(value) FROM_FLOAT((value) * scale)\n");
    else if (qi_is_integer(to->dtype))
        qi_text_add(text, "#define CONVERT(value) convert_%s_sat(value)\n", target);
    else
        qi_text_put(text, "#define CONVERT(value) (value)\n");
}

/* Takes over the reference to `source`, and gives one to the result, which may be the same. */
static qi_buffer *repack(qn_context *ctx, qi_buffer *source, const pixels *from, const pixels *to,
                         const channel_map *map)
{
    if (!source || (from->dtype == to->dtype && memcmp(from->size, to->size, sizeof to->size) == 0))
        return source;
    qi_text preamble = {0};
    define_types(&preamble, from, to);
    qi_kernel *kernel = qi_kernel_get(ctx, qi_cl_repack, "repack_pixels", &preamble);
    qi_buffer *result = kernel ? qi_buffer_for(ctx, to->dtype, count_of(to) * to->size[3]) : NULL;
    if (result) {
        float scale = (float)(to->one / from->one);
        int64_t group = qi_min(GROUP, (int64_t)kernel->max_group_size);
        qi_grid grid = qi_grid_of_groups(qi_divide_up(count_of(to), group), group);
        qi_arguments args;
        args.count = 0;
        qi_arg_buffer(&args, source);
        qi_arg_value(&args, from->size, sizeof from->size);
        qi_arg_buffer(&args, result);
        qi_arg_value(&args, to->size, sizeof to->size);
        qi_arg_value(&args, map->source, sizeof map->source);
        qi_arg_value(&args, map->constants, sizeof map->constants);
        qi_arg_value(&args, &scale, sizeof scale);
        qi_launch(ctx, kernel, &grid, &args);
    }
    qi_text_free(&preamble);
    qi_buffer_release(source);
    return result;
}

static bool copy(qn_context *ctx, bool to_image, const qi_image *image, const qi_buffer *buffer)
{
    const size_t extent[] = {(size_t)image->padded[0], (size_t)image->padded[1],
                             (size_t)image->padded[2]};
    if (!buffer || ctx->status)
        return false;
    int code;
    do
        code = qi_cl_image_copy(ctx->queue, to_image, image->buffer->memory, extent, buffer->memory,
                                qi_next_event(ctx));
    while (qi_pool_drained_for(ctx, code));
    return qi_check_memory(ctx, code, "copying an image") &&
           qi_command_queued(ctx, "copy", 0, 2 * (uint64_t)image->buffer->bytes);
}

/* Channels past the image's own hold what OpenCL reads for missing ones: zeros, and an alpha of 1.
 */
static channel_map widening(const qi_image *image, int given)
{
    float one = (float)stored_pixels(image).one;
    channel_map map = {{CONSTANT, CONSTANT, CONSTANT, CONSTANT}, {0, 0, 0, one}};
    int colours = image->channels > 2 ? 3 : 1;
    for (int i = 0; i < colours; i++)
        map.source[i] = given > 2 ? i : 0;
    if (image->channels > colours) {
        map.source[colours] = given % 2 ? CONSTANT : given - 1;
        map.constants[colours] = qi_pixels[image->pixel_type].is_integer ? FLT_MAX : one;
    }
    return map;
}

static bool check_dtype(qn_context *ctx, qn_dtype dtype)
{
    return qi_check_dtype(ctx, dtype) &&
           (!qi_is_complex(dtype) ||
            qi_fail(ctx, QN_ERROR_TYPE, "an image holds no complex numbers; stack their parts"));
}

/* Reads an array's shape as an image's extent, and gives its channels, or 0 after an error. */
static int read_shape(qn_context *ctx, const qn_shape *shape, int rank, int64_t *extent)
{
    int64_t channels = shape->rank == rank + 1 ? shape->dims[rank] : shape->rank == rank;
    if (rank < 2 || rank > 3)
        return qi_fail(ctx, QN_ERROR_SHAPE, "an image has 2 or 3 dimensions, not %d", rank);
    if (channels < 1 || channels > 4)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "a %d-D image has shape (%sheight, width) and then perhaps 1 to 4 channels, "
                       "not %s",
                       rank, rank == 3 ? "depth, " : "", qi_shape_show(shape).text);
    for (int i = 0; i < 3; i++)
        extent[i] = i < rank ? shape->dims[rank - 1 - i] : 1;
    return (int)channels;
}

qn_shape qi_image_shape(const qi_image *image)
{
    qn_shape shape = {image->rank + (image->channels > 1)};
    for (int i = 0; i < image->rank; i++)
        shape.dims[i] = image->extent[image->rank - 1 - i];
    shape.dims[image->rank] = image->channels > 1 ? image->channels : 0;
    return shape;
}

static bool assign(qn_context *ctx, const qi_image *image, qi_node *node)
{
    int64_t extent[3];
    int channels = read_shape(ctx, &node->layout.shape, image->rank, extent);
    if (!channels || !check_dtype(ctx, node->dtype))
        return false;
    if (memcmp(extent, image->extent, sizeof extent) != 0 || channels > image->channels ||
        (channels == 2 && image->channels == 3)) {
        qn_shape shape = qi_image_shape(image);
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "an array of shape %s does not fit an image of shape %s",
                       qi_shape_show(&node->layout.shape).text, qi_shape_show(&shape).text);
    }
    pixels from = array_pixels(image, node->dtype, channels), to = stored_pixels(image);
    channel_map map = widening(image, channels);
    qi_buffer *buffer = repack(ctx, qi_computed(ctx, node, NULL), &from, &to, &map);
    bool ok = copy(ctx, true, image, buffer);
    qi_buffer_release(buffer);
    return ok;
}

qn_status qn_image_assign(qn_image image, qn_array a)
{
    qn_context *ctx = image.context ? image.context : a.context;
    const qi_image *self =
        qi_enter(ctx, __func__) ? qi_handle_get(ctx, QI_HANDLE(image), &qi_image_kind) : NULL;
    qi_node *node = self ? qi_read(ctx, a) : NULL;
    if (node)
        assign(ctx, self, node);
    qi_node_release(node);
    return qi_status(ctx);
}

static qn_pixel_type natural_type(qn_dtype dtype)
{
    static const qn_pixel_type TYPES[QI_DTYPE_END] = {
        [QN_BOOL] = QN_PIXEL_UNORM8, [QN_U8] = QN_PIXEL_UNORM8,  [QN_U16] = QN_PIXEL_UNORM16,
        [QN_U32] = QN_PIXEL_UINT32,  [QN_U64] = QN_PIXEL_UINT32, [QN_I8] = QN_PIXEL_INT8,
        [QN_I16] = QN_PIXEL_INT16,   [QN_I32] = QN_PIXEL_INT32,  [QN_I64] = QN_PIXEL_INT32,
        [QN_F16] = QN_PIXEL_FLOAT16};
    return TYPES[dtype] ? TYPES[dtype] : QN_PIXEL_FLOAT32;
}

qn_image qn_image_from_array(qn_array a, const qn_image_options *given)
{
    qn_context *ctx = a.context;
    qn_image image = {ctx};
    qn_image_options options;
    qi_node *node = qi_enter(ctx, __func__) && qi_read_options(ctx, &options, sizeof options, given)
                        ? qi_read(ctx, a)
                        : NULL;
    if (!node)
        return image;
    int64_t extent[3];
    options.rank = options.rank ? options.rank : node->layout.shape.rank == 4 ? 3 : 2;
    int channels = read_shape(ctx, &node->layout.shape, options.rank, extent);
    options.channels = options.channels ? options.channels : channels;
    options.type = options.type ? options.type : natural_type(node->dtype);
    if (channels)
        image = qi_image_create(ctx, extent, &options);
    if (image.generation && !assign(ctx, qi_handle_peek(QI_HANDLE(image), &qi_image_kind), node)) {
        qn_image_free(image);
        image = (qn_image){ctx};
    }
    qi_node_release(node);
    return image;
}

qn_array qn_image_to_array(qn_image image, qn_dtype dtype)
{
    static const channel_map SAME = {{0, 1, 2, 3}};
    qn_context *ctx = image.context;
    const qi_image *self = qi_handle_enter(__func__, QI_HANDLE(image), &qi_image_kind);
    if (!self || !qi_make_room(ctx))
        return qi_no_array(ctx);
    pixels from = stored_pixels(self);
    dtype = dtype ? dtype : from.dtype;
    if (!check_dtype(ctx, dtype) ||
        (dtype == QN_BOOL &&
         !qi_fail(ctx, QN_ERROR_TYPE, "an image holds no bools; compare its values")))
        return qi_no_array(ctx);
    pixels to = array_pixels(self, dtype, self->channels);
    qn_shape shape = qi_image_shape(self);
    qi_buffer *buffer = qi_buffer_create(ctx, self->buffer->bytes, ctx->place.operation);
    if (copy(ctx, false, self, buffer))
        buffer = repack(ctx, buffer, &from, &to, &SAME);
    return qi_wrap_buffer(ctx, dtype, &shape, buffer);
}
