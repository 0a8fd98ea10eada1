/* OpenCL calls on images and samplers. See calls.h for the conventions. */
#ifndef QI_DRIVER_IMAGES_H
#define QI_DRIVER_IMAGES_H

#include "driver/calls.h"

#include <quern/image.h>

typedef struct _cl_sampler *qi_cl_sampler;

/* What a device offers for images of one rank. */
typedef struct qi_cl_image_support {
    size_t largest[3];
    uint32_t types[5]; /* by number of channels: a bit for each qn_pixel_type */
} qi_cl_image_support;

int qi_cl_image_support_read(qi_cl_context context, qi_cl_device device, int rank,
                             qi_cl_image_support *support);
int qi_cl_image_create(qi_cl_context context, int rank, const size_t *extent,
                       qn_image_format format, qi_cl_memory *image);
/* Copies a whole image from or to pixels without gaps. `done` may be NULL. */
int qi_cl_image_copy(qi_cl_queue queue, bool to_image, qi_cl_memory image, const size_t *extent,
                     qi_cl_memory buffer, qi_cl_event *done);

/* `flags` are qn_sampler_flags. */
int qi_cl_sampler_create(qi_cl_context context, uint32_t flags, qi_cl_sampler *sampler);
int qi_cl_sampler_retain(qi_cl_sampler sampler);
void qi_cl_sampler_release(qi_cl_sampler sampler);

#endif
