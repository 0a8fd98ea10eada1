/* What the parts of the layer share. Each part keeps a copy of the table to call onward, and puts
 * its own functions into the original. */
#ifndef QUERN_LAYER_H
#define QUERN_LAYER_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdbool.h>

typedef struct board_profile {
    const char *key, *platform, *device, *vendor, *profile, *extensions;
    cl_ulong memory_bytes, buffer_bytes, local_bytes;
    size_t group_size, kernel_group_size, argument_bytes;
    cl_uint vector_width, clock_mhz;
    cl_device_fp_config float_config;
    bool has_long, has_images, has_printf;
} board_profile;

/* The profile of that name, or NULL. */
const board_profile *profile_find(const char *key);
void profile_install(cl_icd_dispatch *table, const board_profile *profile);
void board_install(cl_icd_dispatch *table, const board_profile *profile);
/* `profile` may be NULL. */
void source_install(cl_icd_dispatch *table, const board_profile *profile, bool wrong_exp);
/* False for an unknown mode. */
bool wrong_install(cl_icd_dispatch *table, const char *mode);
void faults_install(cl_icd_dispatch *table);

/* Answers a clGet...Info query with these bytes. */
cl_int layer_answer(const void *answer, size_t bytes, size_t room, void *value, size_t *size);

#endif
