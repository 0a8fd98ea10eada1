/* The facts about a device that shape kernels, and its driver's quirks. */
#ifndef QI_DRIVER_DEVICE_H
#define QI_DRIVER_DEVICE_H

#include "base/error.h"
#include "driver/calls.h"

#include <quern/device.h>

typedef enum qi_driver {
    QI_DRIVER_OTHER,
    QI_DRIVER_NVIDIA,
    QI_DRIVER_POCL,
    QI_DRIVER_RUSTICL,
    QI_DRIVER_OCLGRIND
} qi_driver;

typedef enum qi_library_use {
    QI_LIBRARIES_NEVER,
    QI_LIBRARIES_WHERE_FASTER,
    QI_LIBRARIES_ALWAYS /* wherever they can run */
} qi_library_use;

/* Where matrix products use NVIDIA's tensor cores. */
typedef enum qi_core_use {
    QI_CORES_NEVER,
    QI_CORES_WHERE_FASTER,
    QI_CORES_TILES, /* from here, that kernel wherever it can run, and otherwise this one */
    QI_CORES_PANELS,
    QI_CORES_TERMS
} qi_core_use;

/* The choices of kernel shape. Results are right with any of them. */
typedef struct qi_tuning {
    int chunks;          /* 1: groups of one, each with a run of memory; 0: neighbours in step */
    int vector_bytes;    /* of one load; a power of two */
    int group_size;      /* a power of two; 1 with chunks */
    int groups_per_unit; /* groups for each compute unit, in kernels that loop */
    int item_vectors;    /* vectors for each work-item in elementwise kernels without chunks */
    int tile;            /* the side of a transposed tile; a power of two */
    int fast_paths;      /* 0 forbids whatever rests on one driver's behaviour */
    int fusion;          /* 0 stores the result of every operation, to compare with */
    int argument_bytes;  /* the most that a kernel may take */
    int libraries;       /* a qi_library_use, for CLBlast */
    int tensor_cores;    /* a qi_core_use */
} qi_tuning;

typedef struct qi_device {
    qn_device_info info;
    qi_cl_device id;
    qi_driver driver;
    const char *problem; /* see qn_device_problem */
    int version;         /* 120 for OpenCL 1.2 */
    int address_bits;
    size_t max_item_sizes[3];
    size_t max_argument_bytes;
    uint64_t cache_bytes;
    bool is_embedded; /* the embedded profile, whose mathematical functions may be less exact */
    bool has_fast_local_memory;
    bool has_exact_division; /* float division and sqrt can be correctly rounded */
    bool has_subgroups;      /* cl_khr_subgroups */
    bool has_int64_atomics;
    int nvidia_capability; /* 90 for sm_90; 0 on other drivers */
    qi_tuning tuning;
} qi_device;

/* The devices of all platforms; free the list. No device at all is an error that says why. */
bool qi_device_list(qi_device **devices, int *count, qi_error *error);
/* Says why there is none: no loader, no driver file, a driver that does not load. */
void qi_explain_no_device(qi_error *error);
qn_status qi_device_at(int index, qi_device *device);
/* The device that a selector names; see qn_open. */
bool qi_device_select(const char *selector, qi_device *device, qi_error *error);
/* Reads one device's facts, with the default tuning. Its index is left at -1. */
bool qi_device_read(qi_cl_device id, qi_device *device);
qi_driver qi_driver_of(qi_cl_device id);
bool qi_device_has_extension(qi_cl_device id, const char *name);
/* Whether `word` is among `words`, which spaces separate. */
bool qi_lists_word(const char *words, const char *word);
/* 120 for "OpenCL 1.2 ...". */
int qi_parse_version(const char *text);

/* Whether kernels may hold inline PTX and pass results between running groups. */
static inline bool qi_device_has_ptx(const qi_device *device)
{
    return device->tuning.fast_paths && device->nvidia_capability >= 70;
}

void qi_tuning_default(qi_device *device);
/* Applies settings such as "chunks=0,group_size=64", kept within the device's limits. */
bool qi_tuning_apply(qi_device *device, const char *settings, qi_error *error);

enum { QI_SETTINGS_ROOM = 256 };
/* The choices that qn_tune measures, as settings. */
void qi_tuning_print(const qi_tuning *tuning, char settings[QI_SETTINGS_ROOM]);

#endif
