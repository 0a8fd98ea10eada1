/* Images, which kernels read through samplers, and their way to and from arrays.
 *
 * As an array, an image has shape (height, width, channels), or (height, width) with one channel.
 * A 3-D image has its depth in front. Pictures in files are arrays: see qn_load and qn_save. */
#ifndef QUERN_IMAGE_H
#define QUERN_IMAGE_H

#include <quern/kernel.h>

/* How a channel is stored. Kernels see the normalised types as floats from 0 (or -1) to 1. */
typedef enum qn_pixel_type {
    QN_PIXEL_DEFAULT = 0,
    QN_PIXEL_UNORM8 = 1,
    QN_PIXEL_UNORM16 = 2,
    QN_PIXEL_SNORM8 = 3,
    QN_PIXEL_SNORM16 = 4,
    QN_PIXEL_FLOAT16 = 5,
    QN_PIXEL_FLOAT32 = 6,
    QN_PIXEL_UINT8 = 7,
    QN_PIXEL_UINT16 = 8,
    QN_PIXEL_UINT32 = 9,
    QN_PIXEL_INT8 = 10,
    QN_PIXEL_INT16 = 11,
    QN_PIXEL_INT32 = 12
} qn_pixel_type;

/* Such as "unorm8"; "unknown" for a value that is no type. */
QN_API const char *qn_pixel_type_name(qn_pixel_type type);

typedef struct qn_image_format {
    int32_t channels; /* 1, 2 or 4 */
    qn_pixel_type type;
} qn_image_format;

/* Gives the number of formats that the device has for images of `rank` 2 or 3, which is 0 if it has
 * no images. It stores at most `room` of them in `formats`. */
QN_API size_t qn_image_formats(qn_context *ctx, int rank, qn_image_format *formats, size_t room);

/* Set `size` to sizeof(qn_image_options); any other field left at zero takes its default. */
typedef struct qn_image_options {
    size_t size;
    /* Default: float32 for a new image. From an array: normalised for bool, uint8 and uint16, and
     * otherwise the array's own type at 32 bits or less. */
    qn_pixel_type type;
    /* 1 to 4. Default: 4, or the array's. From an array of fewer, grey becomes red, green and blue,
     * and a missing alpha is opaque. Where the device lacks the format, as all do for 3, the
     * image has 4 inside, and kernels see no difference. */
    int32_t channels;
    /* Pads the width and height to a multiple of this by repeating the edge. Kernels see the padded
     * image, and reading crops it. */
    int32_t multiple;
    int32_t rank; /* 2 or 3. Default: the extent's; from an array, 2 unless it has four axes */
} qn_image_options;

/* An image of QN_GRID(width, height) or QN_GRID(width, height, depth), with unspecified contents.
 * `options` may be NULL. */
QN_API qn_image qn_image_create(qn_context *ctx, qn_grid extent, const qn_image_options *options);
/* A new image with the same extent, format and padding. */
QN_API qn_image qn_image_like(qn_image image);

/* These convert between arrays and images on the device, and qn_image_assign overwrites an image
 * that exists. For a normalised or float image, the greatest value of an 8-bit or 16-bit integer
 * type stands for 1. Conversions to integers round and saturate. */
QN_API qn_image qn_image_from_array(qn_array a, const qn_image_options *options);
QN_API qn_status qn_image_assign(qn_image image, qn_array a);
/* The image's pixels as an array. QN_DEFAULT_DTYPE means the type in which the channels are
 * stored. */
QN_API qn_array qn_image_to_array(qn_image image, qn_dtype dtype);

/* Writes host pixels of the image's own type and channels, whose rows start `row_pitch` bytes
 * apart; 0 means no gaps. `bytes` is the length of the data, which is yours again on return. */
QN_API qn_status qn_image_write(qn_image image, const void *data, size_t bytes, size_t row_pitch);
/* Like qn_image_write for an array, whose rows are target[0], target[1] and so on. The data has the
 * array's own type. */
QN_API qn_status qn_assign_rows(qn_array target, const void *data, size_t bytes, size_t row_pitch);

/* Set `size` to sizeof(qn_image_info) before asking for one. */
typedef struct qn_image_info {
    size_t size;
    int32_t rank;
    int32_t channels;
    qn_pixel_type type;
    int64_t width, height, depth; /* without padding */
} qn_image_info;

QN_API qn_status qn_image_describe(qn_image image, qn_image_info *info);
/* One work-item for each pixel, the padding included. */
QN_API qn_grid qn_image_grid(qn_image image);
QN_API qn_image qn_image_keep(qn_image image);
QN_API void qn_image_free(qn_image image);

/* The default is the nearest pixel, coordinates in pixels, and the edge's colour outside. The last
 * three are OpenCL's other addressing modes, of which a sampler has one. */
typedef enum qn_sampler_flags {
    QN_SAMPLER_LINEAR = 1,
    QN_SAMPLER_NORMALIZED = 2,      /* coordinates run from 0 to 1 */
    QN_SAMPLER_CLAMP = 4,           /* zeros outside */
    QN_SAMPLER_REPEAT = 8,          /* needs QN_SAMPLER_NORMALIZED */
    QN_SAMPLER_MIRRORED_REPEAT = 16 /* likewise */
} qn_sampler_flags;

QN_API qn_sampler qn_sampler_create(qn_context *ctx, uint32_t flags);
QN_API qn_sampler qn_sampler_keep(qn_sampler sampler);
QN_API void qn_sampler_free(qn_sampler sampler);

#endif
