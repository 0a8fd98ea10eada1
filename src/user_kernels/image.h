/* What the files on images share. */
#ifndef QI_USER_KERNELS_IMAGE_H
#define QI_USER_KERNELS_IMAGE_H

#include "driver/images.h"
#include "user_kernels/objects.h"

typedef struct qi_pixel {
    const char *name;
    qn_dtype dtype;
    bool is_integer; /* kernels read it as integers, and not as floats */
} qi_pixel;

extern const qi_pixel qi_pixels[QN_PIXEL_INT32 + 1];

/* That of its array. */
qn_shape qi_image_shape(const qi_image *image);

/* `options` have been read, and their type, channels and rank are settled. */
qn_image qi_image_create(qn_context *ctx, const int64_t *extent, const qn_image_options *options);

#endif
