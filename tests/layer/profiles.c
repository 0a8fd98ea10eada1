/* The two boards, and the answers that their drivers give to queries. */
#include "layer.h"

#include <stdio.h>
#include <string.h>

#define COMMON_EXTENSIONS                                               \
    "cl_khr_icd cl_khr_byte_addressable_store "                         \
    "cl_khr_global_int32_base_atomics cl_khr_local_int32_base_atomics " \
    "cl_khr_global_int32_extended_atomics cl_khr_local_int32_extended_atomics"

static const board_profile PROFILES[] = {
    {.key = "videocore",
     .platform = "Raspberry Pi 3",
     .device = "VideoCore IV",
     .vendor = "Broadcom",
     .profile = "EMBEDDED_PROFILE",
     .extensions = COMMON_EXTENSIONS,
     .memory_bytes = 76 << 20,
     .buffer_bytes = 76 << 20,
     .local_bytes = 16 << 10,
     .group_size = 12,
     .kernel_group_size = 12,
     .argument_bytes = 256,
     .vector_width = 16,
     .clock_mhz = 300,
     .float_config = CL_FP_ROUND_TO_ZERO},
    {.key = "gc7000",
     .platform = "Coral Dev Board",
     .device = "Vivante GC7000Lite",
     .vendor = "Vivante Corporation",
     .profile = "FULL_PROFILE",
     .extensions = COMMON_EXTENSIONS,
     .memory_bytes = 256 << 20,
     .buffer_bytes = 128 << 20,
     .local_bytes = 32 << 10,
     .group_size = 1024,
     .kernel_group_size = 64, /* it advertises larger groups than its kernels accept */
     .argument_bytes = 1024,
     .vector_width = 4,
     .clock_mhz = 800,
     .float_config = CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_INF_NAN,
     .has_long = true,
     .has_images = true,
     .has_printf = true},
};

static cl_icd_dispatch next;
static const board_profile *board;

const board_profile *profile_find(const char *key)
{
    for (size_t i = 0; i < sizeof PROFILES / sizeof *PROFILES; i++)
        if (strcmp(PROFILES[i].key, key) == 0)
            return &PROFILES[i];
    return NULL;
}

#define ANSWER(type, answer) layer_answer(&(type){answer}, sizeof(type), room, value, size)
#define ANSWER_TEXT(text) layer_answer(text, strlen(text) + 1, room, value, size)

/* Quern must still know Oclgrind and Rusticl, to work around their faults. PoCL goes unnamed, since
 * Quern would take shortcuts there that a board does not allow. */
static cl_int platform_name(cl_platform_id platform, size_t room, void *value, size_t *size)
{
    char real[256] = "", name[320];
    cl_int code = next.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof real - 1, real, NULL);
    snprintf(name, sizeof name, "%s on %s", board->platform,
             strstr(real, "Portable") ? "a CPU" : real);
    return code ? code : ANSWER_TEXT(name);
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info what, size_t room,
                            void *value, size_t *size)
{
    switch (what) {
    case CL_PLATFORM_NAME:
        return platform_name(platform, room, value, size);
    case CL_PLATFORM_VENDOR:
        return ANSWER_TEXT(board->vendor);
    case CL_PLATFORM_PROFILE:
        return ANSWER_TEXT(board->profile);
    case CL_PLATFORM_VERSION:
        return ANSWER_TEXT("OpenCL 1.2 emulated");
    default:
        return next.clGetPlatformInfo(platform, what, room, value, size);
    }
}

/* The name keeps the real device's, so that a selector still finds it. */
static cl_int device_name(cl_device_id device, size_t room, void *value, size_t *size)
{
    char real[256] = "", name[320];
    cl_int code = next.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof real - 1, real, NULL);
    snprintf(name, sizeof name, "%s (emulated on %s)", board->device, real);
    return code ? code : ANSWER_TEXT(name);
}

static cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void *value,
                          size_t *size)
{
    const size_t item_sizes[] = {board->group_size, board->group_size, board->group_size};
    switch (what) {
    case CL_DEVICE_NAME:
        return device_name(device, room, value, size);
    case CL_DEVICE_VENDOR:
        return ANSWER_TEXT(board->vendor);
    case CL_DEVICE_PROFILE:
        return ANSWER_TEXT(board->profile);
    case CL_DEVICE_EXTENSIONS:
        return ANSWER_TEXT(board->extensions);
    case CL_DEVICE_VERSION:
        return ANSWER_TEXT("OpenCL 1.2 emulated");
    case CL_DEVICE_OPENCL_C_VERSION:
        return ANSWER_TEXT("OpenCL C 1.2 ");
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, 1);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
        return ANSWER(cl_uint, board->clock_mhz);
    case CL_DEVICE_ADDRESS_BITS:
        return ANSWER(cl_uint, 32);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return ANSWER(cl_ulong, board->memory_bytes);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
        return ANSWER(cl_ulong, 32 << 10);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong, board->buffer_bytes);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(cl_ulong, board->local_bytes);
    case CL_DEVICE_LOCAL_MEM_TYPE:
        return ANSWER(cl_device_local_mem_type, CL_GLOBAL);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(size_t, board->group_size);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return layer_answer(item_sizes, sizeof item_sizes, room, value, size);
    case CL_DEVICE_MAX_PARAMETER_SIZE:
        return ANSWER(size_t, board->argument_bytes);
    case CL_DEVICE_SINGLE_FP_CONFIG:
        return ANSWER(cl_device_fp_config, board->float_config);
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return ANSWER(cl_device_fp_config, 0);
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT:
        return ANSWER(cl_uint, board->vector_width);
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG:
        return ANSWER(cl_uint, board->has_long ? board->vector_width : 0);
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF:
        return ANSWER(cl_uint, 0);
    case CL_DEVICE_IMAGE_SUPPORT:
        if (!board->has_images)
            return ANSWER(cl_bool, CL_FALSE);
        break;
    default:
        if (what > CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT) /* after 1.2, or an extension's */
            return CL_INVALID_VALUE;
    }
    return next.clGetDeviceInfo(device, what, room, value, size);
}

static cl_int kernel_group_info(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, size_t room, void *value,
                                size_t *size)
{
    if (what == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
        return ANSWER(size_t, 1);
    cl_int code = next.clGetKernelWorkGroupInfo(kernel, device, what, room, value, size);
    size_t *limit = value;
    if (!code && limit && what == CL_KERNEL_WORK_GROUP_SIZE && *limit > board->kernel_group_size)
        *limit = board->kernel_group_size;
    return code;
}

void profile_install(cl_icd_dispatch *table, const board_profile *profile)
{
    next = *table;
    board = profile;
    table->clGetPlatformInfo = platform_info;
    table->clGetDeviceInfo = device_info;
    table->clGetKernelWorkGroupInfo = kernel_group_info;
}
