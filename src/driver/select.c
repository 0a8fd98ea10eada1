/* Lists the devices of all platforms and picks one. */
#include "base/memory.h"
#include "base/text.h"
#include "driver/device.h"
#include "driver/opencl.h"
#include "driver/queries.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 64 };

/* PoCL and the ocl-icd loader set themselves up in the first query, and a second thread that asks
 * meanwhile is told that there is no device. */
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;

int qi_cl_platforms(qi_cl_platform platforms[QI_MOST_PLATFORMS])
{
    cl_uint count = 0;
    pthread_mutex_lock(&listing);
    char *drivers = getenv("OCL_ICD_FILENAMES");
    size_t length = drivers ? strlen(drivers) : 0;
    if (!qi_cl_load() || qi_cl.clGetPlatformIDs(QI_MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    /* CUDA's loader splits this list in place, so that a child process would get only its start. */
    for (size_t i = 0; i < length; i++)
        if (!drivers[i])
            drivers[i] = ':';
    pthread_mutex_unlock(&listing);
    return (int)qi_min(count, QI_MOST_PLATFORMS);
}

static int find_ids(cl_device_id *ids)
{
    qi_cl_platform platforms[QI_MOST_PLATFORMS] = {0};
    int platform_count = qi_cl_platforms(platforms), count = 0;
    pthread_mutex_lock(&listing);
    for (int i = 0; i < platform_count && count < MOST_DEVICES; i++) {
        cl_uint found = 0;
        if (qi_cl.clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, (cl_uint)(MOST_DEVICES - count),
                                 ids + count, &found) == CL_SUCCESS)
            count = (int)qi_min(MOST_DEVICES, count + (int64_t)found);
    }
    pthread_mutex_unlock(&listing);
    return count;
}

bool qi_device_list(qi_device **devices, int *count, qi_error *error)
{
    *devices = NULL;
    *count = 0;
    cl_device_id ids[MOST_DEVICES];
    int found = find_ids(ids);
    qi_device *list = calloc((size_t)found + 1, sizeof *list);
    if (!list)
        return qi_error_set(error, QN_ERROR_MEMORY, "out of host memory");
    for (int i = 0; i < found; i++) {
        if (qi_device_read(ids[i], &list[*count])) {
            list[*count].info.index = *count;
            ++*count;
        }
    }
    if (*count) {
        *devices = list;
        return true;
    }
    free(list);
    qi_explain_no_device(error);
    return false;
}

/* From the last resort to the first choice. */
typedef enum tier {
    TIER_UNFIT,
    TIER_EMULATED,
    TIER_ACCELERATOR,
    TIER_CPU,
    TIER_INTEGRATED_GPU,
    TIER_DISCRETE_GPU
} tier;

static tier tier_of(const qi_device *device)
{
    const qn_device_info *info = &device->info;
    if (device->problem)
        return TIER_UNFIT;
    if (device->driver == QI_DRIVER_OCLGRIND || strstr(info->name, "llvmpipe"))
        return TIER_EMULATED;
    if (info->kind == QN_DEVICE_GPU)
        return info->features & QN_HAS_HOST_MEMORY ? TIER_INTEGRATED_GPU : TIER_DISCRETE_GPU;
    return info->kind == QN_DEVICE_ACCELERATOR ? TIER_ACCELERATOR : TIER_CPU;
}

/* Orders devices by tier first, since clock and unit counts do not compare across tiers. */
static double capability(const qi_device *device)
{
    const qn_device_info *info = &device->info;
    return tier_of(device) * 1e12 + (double)info->compute_units * (info->clock_mhz + 1);
}

static bool matches(const qi_device *device, const char *selector)
{
    const qn_device_info *info = &device->info;
    if (!*selector)
        return true;
    if (!selector[strspn(selector, "0123456789")] && strlen(selector) <= 2)
        return strtol(selector, NULL, 10) == info->index;
    if (qi_equal_folded(selector, "gpu"))
        return info->kind == QN_DEVICE_GPU;
    if (qi_equal_folded(selector, "cpu"))
        return info->kind == QN_DEVICE_CPU;
    if (qi_equal_folded(selector, "accelerator"))
        return info->kind == QN_DEVICE_ACCELERATOR;
    if (qi_equal_folded(selector, "pocl"))
        return device->driver == QI_DRIVER_POCL;
    return qi_contains_folded(info->name, selector) || qi_contains_folded(info->platform, selector);
}

bool qi_device_select(const char *selector, qi_device *device, qi_error *error)
{
    bool from_environment = !selector || !*selector;
    if (from_environment)
        selector = getenv("QUERN_DEVICE");
    if (!selector)
        selector = "";
    qi_device *devices;
    int count, best = -1;
    if (!qi_device_list(&devices, &count, error))
        return false;
    for (int i = 0; i < count; i++)
        if (matches(&devices[i], selector) &&
            (best < 0 || capability(&devices[i]) > capability(&devices[best])))
            best = i;
    if (best >= 0) {
        *device = devices[best];
    } else {
        qi_text names = {0};
        for (int i = 0; i < count; i++)
            qi_text_add(&names, "%s%d: %s", i ? "; " : "", i, devices[i].info.name);
        qi_error_write(error, QN_ERROR_NO_DEVICE,
                       "no device matches '%.100s'%s (the devices are %s)", selector,
                       from_environment ? " from QUERN_DEVICE" : "", qi_text_string(&names));
        qi_text_free(&names);
    }
    free(devices);
    return best >= 0;
}

int qn_device_count(void)
{
    qi_device *devices;
    qi_error error;
    int count;
    qi_device_list(&devices, &count, &error);
    free(devices);
    return count;
}

int qn_device_find(const char *selector)
{
    qi_device device;
    qi_error error;
    return qi_device_select(selector, &device, &error) ? device.info.index : -1;
}

qn_status qi_device_at(int index, qi_device *device)
{
    qi_device *devices;
    qi_error error;
    int count;
    if (!qi_device_list(&devices, &count, &error))
        return error.status;
    bool found = index >= 0 && index < count;
    if (found)
        *device = devices[index];
    free(devices);
    return found ? QN_OK : QN_ERROR_NO_DEVICE;
}

qn_status qn_device_describe(int index, qn_device_info *info)
{
    qi_device device;
    qn_status status = qi_device_at(index, &device);
    if (status)
        return status;
    return qi_result_write(info, &device.info, sizeof *info) ? QN_OK : QN_ERROR_ARGUMENT;
}

const char *qn_device_problem(int index)
{
    qi_device device = {.problem = NULL};
    qi_device_at(index, &device);
    return device.problem;
}
