/* Finding the machine's OpenCL devices, and the facts that most programs need about one. */
#ifndef QUERN_DEVICE_H
#define QUERN_DEVICE_H

#include <quern/types.h>

typedef enum qn_device_kind {
    QN_DEVICE_OTHER = 0,
    QN_DEVICE_CPU = 1,
    QN_DEVICE_GPU = 2,
    QN_DEVICE_ACCELERATOR = 3
} qn_device_kind;

typedef enum qn_device_features {
    QN_HAS_FLOAT64 = 1,
    QN_HAS_INT64 = 2,
    QN_HAS_HALF_ARITHMETIC = 4, /* for your own kernels; float16 arrays work everywhere */
    QN_HAS_IMAGES = 8,
    QN_HAS_HOST_MEMORY = 16, /* host and device share memory, so a map copies nothing */
    QN_HAS_INF_NAN = 32
} qn_device_features;

/* Set `size` to sizeof(qn_device_info) before asking for one. */
typedef struct qn_device_info {
    size_t size;
    int32_t index; /* among the devices of all platforms */
    qn_device_kind kind;
    uint32_t features; /* qn_device_features */
    uint32_t compute_units;
    uint32_t clock_mhz;
    uint32_t preferred_float_width;
    uint64_t memory_bytes;
    uint64_t max_buffer_bytes;
    uint64_t local_memory_bytes;
    uint64_t max_group_size;
    char name[256];
    char vendor[128];
    char platform[128];
    char version[128];
    char driver_version[128];
} qn_device_info;

/* The number of devices on all platforms. When it is 0, the error of qn_open says why. */
QN_API int qn_device_count(void);

/* The index of the device that qn_open would pick for `selector`, or -1 when none matches. */
QN_API int qn_device_find(const char *selector);

/* Describes the device at `index`. */
QN_API qn_status qn_device_describe(int index, qn_device_info *info);

/* Why Quern's kernels cannot be expected to run on the device at `index`, as a constant text such
 * as "its driver has no compiler". Such a device is chosen only if no other matches. NULL if
 * nothing speaks against the device, or if there is none at `index`. */
QN_API const char *qn_device_problem(int index);

/* Describes the device that a context runs on. */
QN_API qn_status qn_context_device(qn_context *ctx, qn_device_info *info);

/* Whether arrays of this type can live on the context's device. */
QN_API bool qn_context_has_dtype(qn_context *ctx, qn_dtype dtype);

#endif
