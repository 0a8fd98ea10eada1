/* Saves an array as a picture. */
#include "io/format.h"
#include "picture/codec.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_QUALITY = 90, WIDEST_JPEG = 65500 };

/* What a format can hold. */
typedef struct codec {
    const char *name;
    bool (*write)(FILE *stream, const qi_picture *picture, int quality, qi_error *error);
    int64_t widest; /* pixels a side */
    int most_bits;  /* of a sample */
    bool has_alpha;
    bool is_lossy;
} codec;

/* How an array's elements become samples. */
typedef struct mapping {
    qn_dtype dtype;
    int channels; /* of the array */
    double low, high;
    bool refuses_outside; /* as integers do, unless the user gave their range */
    bool range_is_given;
} mapping;

static bool read_shape(const qi_saving *saving, const codec *to, qi_picture *picture, mapping *from)
{
    qn_context *ctx = saving->ctx;
    qn_shape shape = qn_shape_of(saving->arrays[0]);
    int64_t channels = shape.rank == 3 ? shape.dims[2] : 1, widest = to->widest;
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
    picture->channels = from->channels - (!to->has_alpha && channels % 2 == 0);
    return true;
}

static bool choose_samples(const qi_saving *saving, const codec *to, qn_dtype dtype,
                           qi_picture *picture)
{
    int bits = saving->options.bits;
    if (!bits)
        bits = dtype == QN_U16 && !to->is_lossy ? 16 : 8;
    if (bits != 8 && bits != 16 && bits != 32)
        return qi_fail(saving->ctx, QN_ERROR_ARGUMENT, "%s: a sample has 8, 16 or 32 bits, not %d",
                       saving->path, bits);
    if (bits > to->most_bits)
        return qi_fail(
            saving->ctx, QN_ERROR_ARGUMENT,
            "%s: a %s holds samples of up to %d bits, not %d; pass --bits %d, or save a TIFF",
            saving->path, to->name, to->most_bits, bits, to->most_bits);
    picture->dtype = bits == 8 ? QN_U8 : bits == 16 ? QN_U16 : QN_F32;
    return true;
}

static bool read_options(const qi_saving *saving, const codec *to, qi_picture *picture,
                         mapping *from)
{
    qn_context *ctx = saving->ctx;
    const qn_save_options *options = &saving->options;
    from->dtype = qn_dtype_of(saving->arrays[0]);
    if (qi_is_complex(from->dtype))
        return qi_fail(ctx, QN_ERROR_TYPE, "%s: a picture holds no complex numbers; take abs first",
                       saving->path);
    if (!choose_samples(saving, to, from->dtype, picture))
        return false;
    if (options->quality < 0 || options->quality > 100)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "%s: the quality runs from 1 to 100, not %d",
                       saving->path, options->quality);
    from->low = options->low;
    from->high = options->high;
    from->range_is_given = from->low != 0 || from->high != 0;
    if (!from->range_is_given)
        from->high = 1;
    if (!from->range_is_given && qi_is_integer(from->dtype) && picture->dtype != QN_F32) {
        bool is_wide = from->dtype == QN_U16 || (from->dtype != QN_U8 && picture->dtype == QN_U16);
        from->high = is_wide ? UINT16_MAX : UINT8_MAX;
        from->refuses_outside = true;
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

/* The samples that fell outside black and white by more than rounding. */
typedef struct clipping {
    size_t count;
    double least, greatest; /* of the finite values among them, and of black and white */
} clipping;

static void note_clipped(clipping *clipped, double value)
{
    clipped->count++;
    if (isfinite(value)) {
        clipped->least = fmin(clipped->least, value);
        clipped->greatest = fmax(clipped->greatest, value);
    }
}

static bool convert(const qi_saving *saving, const mapping *from, const char *elements,
                    qi_picture *picture)
{
    const double top = picture->dtype == QN_U8 ? UINT8_MAX : UINT16_MAX;
    clipping clipped = {0, from->low, from->high};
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
            double share = (value - from->low) / (from->high - from->low), level = share * top;
            if (picture->dtype == QN_F32) {
                ((float *)picture->pixels)[next++] = (float)share;
                continue;
            }
            if (level < -0.5 || level > top + 0.5)
                note_clipped(&clipped, value);
            uint16_t sample = (uint16_t)(level >= top ? top : level > 0 ? level + 0.5 : 0);
            if (picture->dtype == QN_U8)
                picture->pixels[next++] = (unsigned char)sample;
            else
                ((uint16_t *)picture->pixels)[next++] = sample;
        }
    }
    if (clipped.count && !from->range_is_given)
        qi_notify(saving,
                  "%s: %zu of %zu samples were clipped, since 0 is black and 1 is white; "
                  "--range %g,%g would hold them",
                  saving->path, clipped.count, next, clipped.least, clipped.greatest);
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
    if (from->refuses_outside && from->dtype == picture->dtype &&
        from->channels == picture->channels)
        return qn_to_host(a, from->dtype, picture->pixels, bytes) == QN_OK;
    char *elements = qi_scope_own(ctx, malloc(bytes));
    return elements && qn_to_host(a, from->dtype, elements, bytes) == QN_OK &&
           convert(saving, from, elements, picture);
}

static void save(const qi_saving *saving, const codec *to)
{
    qi_picture picture = {0};
    mapping from = {0};
    qi_error error;
    int quality = saving->options.quality ? saving->options.quality : DEFAULT_QUALITY;
    bool ready = read_shape(saving, to, &picture, &from) &&
                 read_options(saving, to, &picture, &from) && read_pixels(saving, &from, &picture);
    if (ready && picture.channels < from.channels)
        qi_notify(saving, "%s: a %s has no alpha channel, so the last channel was left out",
                  saving->path, to->name);
    bool written = ready && to->write(saving->stream, &picture, quality, &error);
    /* The caller reports a failure of the stream, with the system's reason. */
    if (ready && !written && !ferror(saving->stream))
        (void)qi_fail_in(saving, &error);
    free(picture.pixels);
}

void qi_png_save(const qi_saving *saving)
{
    save(saving, &(codec){"PNG", qi_png_write, INT32_MAX, 16, .has_alpha = true});
}

void qi_jpeg_save(const qi_saving *saving)
{
    save(saving, &(codec){"JPEG", qi_jpeg_write, WIDEST_JPEG, 8, .is_lossy = true});
}

void qi_tiff_save(const qi_saving *saving)
{
    save(saving, &(codec){"TIFF", qi_tiff_write, INT32_MAX, 32, .has_alpha = true});
}

void qi_bmp_save(const qi_saving *saving)
{
    save(saving, &(codec){"BMP", qi_bmp_write, INT32_MAX / 4, 8});
}

void qi_pnm_save(const qi_saving *saving)
{
    save(saving, &(codec){"PNM", qi_pnm_write, INT32_MAX / 4, 16});
}
