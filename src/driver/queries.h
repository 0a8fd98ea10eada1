/* The OpenCL calls that only describe and measure devices. Each returns OpenCL's code. */
#ifndef QI_DRIVER_QUERIES_H
#define QI_DRIVER_QUERIES_H

#include "driver/events.h"

typedef struct _cl_platform_id *qi_cl_platform;

enum { QI_MOST_PLATFORMS = 32 };

/* Fills the list, and gives its length: 0 without a loader or a driver. */
int qi_cl_platforms(qi_cl_platform platforms[QI_MOST_PLATFORMS]);
int qi_cl_platform_of(qi_cl_device device, qi_cl_platform *platform);

/* These replace `value` with the answer's bytes. */
int qi_cl_platform_query(qi_cl_platform platform, uint32_t what, qi_text *value);
int qi_cl_device_query(qi_cl_device device, uint32_t what, qi_text *value);
/* Pairs of 32-bit words: a channel order and a channel type. */
int qi_cl_image_formats(qi_cl_context context, uint64_t flags, uint32_t type, qi_text *value);

int qi_cl_timed_queue_create(qi_cl_context context, qi_cl_device device, qi_cl_queue *queue);
/* Runs one work-item on such a queue, and waits for it. */
int qi_cl_timed_launch(qi_cl_queue queue, qi_cl_kernel kernel, qi_cl_times *times);

#endif
