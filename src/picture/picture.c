/* Arrays to and from pictures. */
#include "io/format.h"
#include "picture/codec.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_PNG_BYTE = 0x89, FIRST_JPEG_BYTE = 0xff, DEFAULT_QUALITY = 90, WIDEST_JPEG = 65500 };

bool qi_picture_check_claim(const qi_picture_source *from, const qi_picture *picture,
                            double least_bytes, qi_error *error)
{
    return from->bytes < 0 || least_bytes <= (double)from->bytes ||
           qi_error_set(error, QN_ERROR_FORMAT,
                        "the picture is damaged or cut short: its header claims %zu x %zu pixels, "
                        "and the file has only %lld bytes",
                        picture->width, picture->height, (long long)from->bytes);
}

bool qi_picture_allocate(qi_picture *picture, uint64_t limit, qi_error *error)
{
    double bytes = (double)picture->width * (double)picture->height * picture->channels *
                   picture->sample_bytes;
    if (bytes > (double)limit || bytes > (double)(SIZE_MAX / 2))
        return qi_error_set(error, QN_ERROR_MEMORY,
                            "%zu x %zu pixels take %.1f MB, and the device's largest buffer is "
                            "%.1f MB",
                            picture->width, picture->height, bytes / 1e6, (double)limit / 1e6);
    picture->pixels = calloc(picture->height, qi_picture_row_bytes(picture));
    return picture->pixels || qi_error_set(error, QN_ERROR_MEMORY, "out of host memory");
}

/* The contents pick the codec, since a picture's extension is often wrong. */
qn_array qi_picture_load(qi_loading *loading)
{
    qn_context *ctx = loading->ctx;
    qi_picture picture = {0};
    qi_error error;
    const qi_picture_source from = {loading->stream, loading->bytes,
                                    ctx->device.info.max_buffer_bytes};
    int first = ungetc(getc(loading->stream), loading->stream);
    bool ok = first == FIRST_PNG_BYTE    ? qi_png_read(&from, &picture, &error)
              : first == FIRST_JPEG_BYTE ? qi_jpeg_read(&from, &picture, &error)
                                         : qi_error_set(&error, QN_ERROR_FORMAT, "the file is %s",
                                                        first == EOF ? "empty" : "no PNG or JPEG");
    qn_array result = qi_no_array(ctx);
    if (ok || qi_fail_in(loading, &error)) {
        qn_shape shape = {picture.channels > 1 ? 3 : 2,
                          {(int64_t)picture.height, (int64_t)picture.width,
                           picture.channels > 1 ? picture.channels : 0}};
        result =
            qn_from_host(ctx, qi_loaded_type(loading, picture.sample_bytes == 1 ? QN_U8 : QN_U16),
                         shape, picture.pixels, picture.height * qi_picture_row_bytes(&picture));
    }
    free(picture.pixels);
    return result;
}

/* How an array's elements become samples. */
typedef struct mapping {
    qn_dtype dtype;
    int channels; /* of the array */
    double low, high;
    bool refuses_outside; /* as integers do, unless the user gave their range */
} mapping;

static bool read_shape(const qi_saving *saving, bool is_jpeg, qi_picture *picture, mapping *from)
{
    qn_context *ctx = saving->ctx;
    qn_shape shape = qn_shape_of(saving->arrays[0]);
    int64_t channels = shape.rank == 3 ? shape.dims[2] : 1,
            widest = is_jpeg ? WIDEST_JPEG : INT32_MAX;
    if (shape.rank < 2 || shape.rank > 3 || channels > 4 || !qi_shape_size(&shape))
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "%s: a picture has shape (height, width) or (height, width, 1 to 4 "
                       "channels), not %s",
                       saving->path, qi_shape_show(&shape).text);
    if (shape.dims[0] > widest || shape.dims[1] > widest)
        return qi_fail(ctx, QN_ERROR_LIMIT, "%s: shape %s is past the format's %lld pixels a side",
                       saving->path, qi_shape_show(&shape).text, (long long)widest);
    from->channels = (int)channels;
    picture->height = (size_t)shape.dims[0];
    picture->width = (size_t)shape.dims[1];
    picture->channels = from->channels - (is_jpeg && channels % 2 == 0);
    return true;
}

static bool read_options(const qi_saving *saving, bool is_jpeg, qi_picture *picture, mapping *from)
{
    qn_context *ctx = saving->ctx;
    const qn_save_options *options = &saving->options;
    from->dtype = qn_dtype_of(saving->arrays[0]);
    if (qi_is_complex(from->dtype))
        return qi_fail(ctx, QN_ERROR_TYPE, "%s: a picture holds no complex numbers; take abs first",
                       saving->path);
    if (options->bits && options->bits != 8 && (options->bits != 16 || is_jpeg))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%s: a sample has 8 bits, or 16 in a PNG, not %d",
                       saving->path, options->bits);
    if (options->quality < 0 || options->quality > 100)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%s: the quality runs from 1 to 100, not %d",
                       saving->path, options->quality);
    int bits = options->bits ? options->bits : from->dtype == QN_U16 && !is_jpeg ? 16 : 8;
    picture->sample_bytes = bits / 8;
    from->low = options->low;
    from->high = options->high;
    if (from->low == 0 && from->high == 0) {
        from->refuses_outside = qi_is_integer(from->dtype);
        from->high = !from->refuses_outside                                        ? 1
                     : from->dtype == QN_U16 || (from->dtype != QN_U8 && bits > 8) ? UINT16_MAX
                                                                                   : UINT8_MAX;
    }
    return (isfinite(from->high - from->low) && from->high != from->low) ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "%s: the range from %g to %g is empty or not finite",
                   saving->path, from->low, from->high);
}

static double element_at(const char *elements, qn_dtype dtype, size_t index)
{
    if (dtype == QN_F32)
        return ((const float *)elements)[index];
    return qi_scalar_to_double(qi_scalar_load(dtype, elements + index * qi_types[dtype].size));
}

static bool convert(const qi_saving *saving, const mapping *from, const char *elements,
                    qi_picture *picture)
{
    const double top = picture->sample_bytes == 1 ? UINT8_MAX : UINT16_MAX;
    size_t next = 0;
    for (size_t pixel = 0; pixel < picture->width * picture->height; pixel++) {
        for (size_t channel = 0; channel < (size_t)picture->channels; channel++) {
            double value =
                element_at(elements, from->dtype, pixel * (size_t)from->channels + channel);
            if (from->refuses_outside && (value < 0 || value > from->high))
                return qi_fail(
                    saving->ctx, QN_ERROR_TYPE,
                    "%s: %.0f is outside 0 to %.0f; clip the values, or give their range",
                    saving->path, value, from->high);
            double level = (value - from->low) / (from->high - from->low) * top;
            uint16_t sample = (uint16_t)(level >= top ? top : level > 0 ? level + 0.5 : 0);
            if (picture->sample_bytes == 1)
                picture->pixels[next++] = (unsigned char)sample;
            else
                ((uint16_t *)picture->pixels)[next++] = sample;
        }
    }
    return true;
}

static bool read_pixels(const qi_saving *saving, const mapping *from, qi_picture *picture)
{
    qn_context *ctx = saving->ctx;
    qn_array a = qn_eval(saving->arrays[0]);
    size_t size = qi_types[from->dtype].size, bytes = (size_t)qn_size(a) * size;
    qi_error error;
    if (ctx->status ||
        !(qi_picture_allocate(picture, UINT64_MAX, &error) || qi_fail_in(saving, &error)))
        return false;
    if (from->refuses_outside && qi_is_unsigned(from->dtype) &&
        size == (size_t)picture->sample_bytes && from->channels == picture->channels)
        return qn_to_host(a, from->dtype, picture->pixels, bytes) == QN_OK;
    char *elements = qi_scope_own(ctx, malloc(bytes));
    return elements && qn_to_host(a, from->dtype, elements, bytes) == QN_OK &&
           convert(saving, from, elements, picture);
}

static void save(const qi_saving *saving, bool is_jpeg)
{
    qi_picture picture = {0};
    mapping from = {0};
    qi_error error;
    int quality = saving->options.quality ? saving->options.quality : DEFAULT_QUALITY;
    if (read_shape(saving, is_jpeg, &picture, &from) &&
        read_options(saving, is_jpeg, &picture, &from) && read_pixels(saving, &from, &picture) &&
        !(is_jpeg ? qi_jpeg_write(saving->stream, &picture, quality, &error)
                  : qi_png_write(saving->stream, &picture, &error)) &&
        !ferror(saving->stream)) /* the caller reports that, with the system's reason */
        qi_raise(saving->ctx, error.status, "%s: %s", saving->path, error.message);
    free(picture.pixels);
}

void qi_png_save(const qi_saving *saving)
{
    save(saving, false);
}

void qi_jpeg_save(const qi_saving *saving)
{
    save(saving, true);
}
