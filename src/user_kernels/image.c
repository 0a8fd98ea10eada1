/* Images and samplers: making them in a format that the device has. */
#include "user_kernels/image.h"

#include <inttypes.h>
#include <stdlib.h>

const qi_pixel qi_pixels[] = {
    [QN_PIXEL_DEFAULT] = {"unknown"},
    [QN_PIXEL_UNORM8] = {"unorm8", QN_U8},
    [QN_PIXEL_UNORM16] = {"unorm16", QN_U16},
    [QN_PIXEL_SNORM8] = {"snorm8", QN_I8},
    [QN_PIXEL_SNORM16] = {"snorm16", QN_I16},
    [QN_PIXEL_FLOAT16] = {"float16", QN_F16},
    [QN_PIXEL_FLOAT32] = {"float32", QN_F32},
    [QN_PIXEL_UINT8] = {"uint8", QN_U8, true},
    [QN_PIXEL_UINT16] = {"uint16", QN_U16, true},
    [QN_PIXEL_UINT32] = {"uint32", QN_U32, true},
    [QN_PIXEL_INT8] = {"int8", QN_I8, true},
    [QN_PIXEL_INT16] = {"int16", QN_I16, true},
    [QN_PIXEL_INT32] = {"int32", QN_I32, true},
};

const char *qn_pixel_type_name(qn_pixel_type type)
{
    return qi_pixels[(size_t)type < QI_COUNT(qi_pixels) ? type : QN_PIXEL_DEFAULT].name;
}

static bool has_images(const qn_context *ctx)
{
    return ctx->device.info.features & QN_HAS_IMAGES;
}

static bool require_images(qn_context *ctx)
{
    return has_images(ctx) ||
           qi_fail(ctx, QN_ERROR_UNSUPPORTED, "%s has no images; pass the pixels as an array",
                   ctx->device.info.name);
}

/* The same for the context's life, so it is asked once for each rank. */
static const qi_cl_image_support *support_for(qn_context *ctx, int rank)
{
    static const char KEY = 0;
    if (rank != 2 && rank != 3) {
        qi_raise(ctx, QN_ERROR_SHAPE, "an image has 2 or 3 dimensions, not %d", rank);
        return NULL;
    }
    qi_cl_image_support *known = qi_attached(ctx, &KEY, 2 * sizeof *known, NULL), read;
    if (known && !known[rank - 2].largest[0] && has_images(ctx)) {
        if (!qi_check_cl(
                ctx, qi_cl_image_support_read(ctx->family->context, ctx->device.id, rank, &read),
                "listing image formats"))
            return NULL;
        known[rank - 2] = read;
    }
    return known ? &known[rank - 2] : NULL;
}

static bool has_format(const qi_cl_image_support *support, int channels, size_t type)
{
    return support->types[channels] >> type & 1;
}

size_t qn_image_formats(qn_context *ctx, int rank, qn_image_format *formats, size_t room)
{
    const qi_cl_image_support *support = qi_enter(ctx, __func__) ? support_for(ctx, rank) : NULL;
    size_t count = 0;
    for (int channels = 1; support && channels <= 4; channels++)
        for (size_t type = 1; type < QI_COUNT(qi_pixels); type++)
            if (has_format(support, channels, type) && count++ < room && formats)
                formats[count - 1] = (qn_image_format){channels, (qn_pixel_type)type};
    return count;
}

static bool choose_format(qn_context *ctx, const qi_cl_image_support *support, qi_image *image)
{
    size_t type = (size_t)image->pixel_type;
    if (type >= QI_COUNT(qi_pixels))
        return qi_fail(ctx, QN_ERROR_TYPE, "%d is not a pixel type", image->pixel_type);
    if (image->channels < 1 || image->channels > 4)
        return qi_fail(ctx, QN_ERROR_SHAPE, "an image has 1 to 4 channels, not %d",
                       image->channels);
    image->stored_channels = has_format(support, image->channels, type) ? image->channels : 4;
    if (has_format(support, image->stored_channels, type))
        return true;
    qi_text others = {0};
    for (size_t other = 1; other < QI_COUNT(qi_pixels); other++)
        if (has_format(support, 4, other))
            qi_text_add(&others, "%s%s", others.length ? ", " : "; it has ", qi_pixels[other].name);
    qi_raise(ctx, QN_ERROR_UNSUPPORTED, "%s has no %d-D images of %s%s", ctx->device.info.name,
             image->rank, qi_pixels[type].name, qi_text_string(&others));
    qi_text_free(&others);
    return false;
}

static bool choose_extent(qn_context *ctx, const qi_cl_image_support *support,
                          const int64_t *extent, int64_t multiple, qi_image *image)
{
    static const char *const SIDES[] = {"width", "height", "depth"};
    if (multiple < 0)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the multiple %" PRId64 " is negative", multiple);
    for (int i = 0; i < 3; i++) {
        int64_t side = i < image->rank ? extent[i] : 1, step = multiple && i < 2 ? multiple : 1;
        if (side < 1 || (uint64_t)qi_divide_up(side, step) > support->largest[i] / (uint64_t)step)
            return qi_fail(ctx, side < 1 ? QN_ERROR_SHAPE : QN_ERROR_LIMIT,
                           "the %s of a %d-D image on %s runs from 1 to %zu, not %" PRId64 "%s",
                           SIDES[i], image->rank, ctx->device.info.name, support->largest[i], side,
                           step > 1 ? " and its padding" : "");
        image->extent[i] = side;
        image->padded[i] = qi_divide_up(side, step) * step;
    }
    return true;
}

static qn_image allocate(qn_context *ctx, qi_image image)
{
    const size_t extent[] = {(size_t)image.padded[0], (size_t)image.padded[1],
                             (size_t)image.padded[2]};
    const qn_image_format format = {image.stored_channels, (qn_pixel_type)image.pixel_type};
    uint64_t bytes = (uint64_t)extent[0] * extent[1] * extent[2] * (uint64_t)format.channels *
                     qi_types[qi_pixels[format.type].dtype].size;
    uint64_t limit = ctx->pool.memory_limit, live = ctx->stats.live_bytes;
    limit = limit > live ? limit - live : 0;
    if (bytes <= limit)
        qi_pool_trim(ctx, limit - bytes);
    if (limit > ctx->device.info.max_buffer_bytes)
        limit = ctx->device.info.max_buffer_bytes;
    if (bytes > limit) {
        qi_raise(ctx, QN_ERROR_MEMORY,
                 "%s is out of memory: the image takes %.1f MB, and %.1f MB can be had",
                 ctx->device.info.name, (double)bytes / 1e6, (double)limit / 1e6);
        return (qn_image){ctx};
    }
    qi_cl_memory memory;
    int code;
    do
        code = qi_cl_image_create(ctx->family->context, image.rank, extent, format, &memory);
    while (qi_pool_drained_for(ctx, code));
    image.buffer = qi_check_memory(ctx, code, "creating an image")
                       ? qi_buffer_adopt(ctx, memory, (size_t)bytes, "images")
                       : NULL;
    qi_image *self = image.buffer ? malloc(sizeof *self) : NULL;
    if (!self) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        qi_buffer_release(image.buffer);
        return (qn_image){ctx};
    }
    *self = image;
    qi_handle handle = qi_handle_create(ctx, &qi_image_kind, self);
    return QI_PUBLIC(qn_image, handle);
}

qn_image qi_image_create(qn_context *ctx, const int64_t *extent, const qn_image_options *options)
{
    qi_image image = {
        .rank = options->rank, .channels = options->channels, .pixel_type = (int)options->type};
    const qi_cl_image_support *support = require_images(ctx) ? support_for(ctx, image.rank) : NULL;
    return support && choose_format(ctx, support, &image) &&
                   choose_extent(ctx, support, extent, options->multiple, &image)
               ? allocate(ctx, image)
               : (qn_image){ctx};
}

qn_image qn_image_create(qn_context *ctx, qn_grid extent, const qn_image_options *given)
{
    qn_image_options options;
    if (!qi_enter(ctx, __func__) || !qi_read_options(ctx, &options, sizeof options, given))
        return (qn_image){ctx};
    if (options.rank && options.rank != extent.rank) {
        qi_raise(ctx, QN_ERROR_SHAPE, "the extent has %d dimensions, and the options ask for %d",
                 extent.rank, options.rank);
        return (qn_image){ctx};
    }
    options.rank = extent.rank;
    options.type = options.type ? options.type : QN_PIXEL_FLOAT32;
    options.channels = options.channels ? options.channels : 4;
    return qi_image_create(ctx, extent.items, &options);
}

static const qi_image *enter(const char *operation, qn_image image)
{
    return qi_handle_enter(operation, QI_HANDLE(image), &qi_image_kind);
}

qn_image qn_image_like(qn_image image)
{
    const qi_image *self = enter(__func__, image);
    return self ? allocate(image.context, *self) : (qn_image){image.context};
}

qn_status qn_image_describe(qn_image image, qn_image_info *info)
{
    const qi_image *self = enter(__func__, image);
    if (self) {
        qn_image_info ours = {
            sizeof ours,     self->rank,      self->channels, (qn_pixel_type)self->pixel_type,
            self->extent[0], self->extent[1], self->extent[2]};
        qi_write_result(image.context, info, &ours, sizeof ours);
    }
    return qi_status(image.context);
}

qn_grid qn_image_grid(qn_image image)
{
    const qi_image *self = enter(__func__, image);
    return self ? qn_grid_from(self->rank, self->padded) : (qn_grid){2};
}

qn_image qn_image_keep(qn_image image)
{
    qi_handle_keep(__func__, QI_HANDLE(image), &qi_image_kind);
    return image;
}

void qn_image_free(qn_image image)
{
    qi_handle_free(__func__, QI_HANDLE(image), &qi_image_kind);
}

static bool check_sampler_flags(qn_context *ctx, uint32_t flags)
{
    const uint32_t repeats = QN_SAMPLER_REPEAT | QN_SAMPLER_MIRRORED_REPEAT;
    uint32_t modes = flags & (QN_SAMPLER_CLAMP | repeats);
    if (flags & ~(QN_SAMPLER_LINEAR | QN_SAMPLER_NORMALIZED | modes))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "unknown flags 0x%x", flags);
    if (modes & (modes - 1))
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "a sampler has one of clamp, repeat and mirrored repeat");
    return !(flags & repeats) || (flags & QN_SAMPLER_NORMALIZED) ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "a sampler that repeats needs normalized coordinates");
}

qn_sampler qn_sampler_create(qn_context *ctx, uint32_t flags)
{
    qi_cl_sampler sampler;
    if (!qi_enter(ctx, __func__) || !require_images(ctx) || !check_sampler_flags(ctx, flags) ||
        !qi_check_cl(ctx, qi_cl_sampler_create(ctx->family->context, flags, &sampler),
                     "creating a sampler"))
        return (qn_sampler){ctx};
    qi_handle handle = qi_handle_create(ctx, &qi_sampler_kind, sampler);
    return QI_PUBLIC(qn_sampler, handle);
}

qn_sampler qn_sampler_keep(qn_sampler sampler)
{
    qi_handle_keep(__func__, QI_HANDLE(sampler), &qi_sampler_kind);
    return sampler;
}

void qn_sampler_free(qn_sampler sampler)
{
    qi_handle_free(__func__, QI_HANDLE(sampler), &qi_sampler_kind);
}
