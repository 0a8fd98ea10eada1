/* Reads the facts about one device. */
#include "driver/device.h"

#include "base/text.h"
#include "driver/opencl.h"

#include <stdlib.h>
#include <string.h>

enum { COMPUTE_CAPABILITY_MAJOR_NV = 0x4000, COMPUTE_CAPABILITY_MINOR_NV = 0x4001 };

/* A numeric property of 4 or 8 bytes; 0 when the query fails. */
static uint64_t number(qi_cl_device id, cl_device_info what)
{
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    size_t size = 0;
    if (qi_cl.clGetDeviceInfo(id, what, 0, NULL, &size) != CL_SUCCESS || size > sizeof value ||
        qi_cl.clGetDeviceInfo(id, what, size, &value, NULL) != CL_SUCCESS)
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

/* A text property to free, or NULL. */
static char *string(qi_cl_device id, cl_device_info what)
{
    size_t size = 0;
    if (qi_cl.clGetDeviceInfo(id, what, 0, NULL, &size) != CL_SUCCESS)
        return NULL;
    char *text = calloc(size + 1, 1);
    if (text && qi_cl.clGetDeviceInfo(id, what, size, text, NULL) != CL_SUCCESS) {
        free(text);
        return NULL;
    }
    return text;
}

static bool copy_trimmed(qi_cl_device id, cl_device_info what, char *out, size_t room)
{
    char *text = string(id, what);
    if (!text)
        return false;
    qi_print(out, room, "%s", text + strspn(text, " "));
    for (size_t end = strlen(out); end && out[end - 1] == ' '; end--)
        out[end - 1] = '\0';
    free(text);
    return true;
}

bool qi_lists_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at += length)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

bool qi_device_has_extension(qi_cl_device id, const char *name)
{
    char *extensions = string(id, CL_DEVICE_EXTENSIONS);
    bool found = extensions && qi_lists_word(extensions, name);
    free(extensions);
    return found;
}

int qi_parse_version(const char *text)
{
    const char *major = strpbrk(text, "123456789");
    if (!major || major[1] != '.' || !qi_is_digit(major[2]))
        return 100;
    return 100 * (major[0] - '0') + 10 * (major[2] - '0');
}

static qi_driver recognise(const char *platform)
{
    static const struct {
        const char *name;
        qi_driver driver;
    } KNOWN[] = {{"NVIDIA", QI_DRIVER_NVIDIA},
                 {"Portable Computing Language", QI_DRIVER_POCL},
                 {"rusticl", QI_DRIVER_RUSTICL},
                 {"Oclgrind", QI_DRIVER_OCLGRIND}};
    for (size_t i = 0; i < QI_COUNT(KNOWN); i++)
        if (qi_contains_folded(platform, KNOWN[i].name))
            return KNOWN[i].driver;
    return QI_DRIVER_OTHER;
}

enum { PLATFORM_NAME_ROOM = 1024 };

static bool read_platform_name(qi_cl_device id, char name[PLATFORM_NAME_ROOM])
{
    cl_platform_id platform = NULL;
    if (qi_cl.clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL))
        return false;
    return !qi_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, PLATFORM_NAME_ROOM - 1, name, NULL);
}

qi_driver qi_driver_of(qi_cl_device id)
{
    char name[PLATFORM_NAME_ROOM] = "";
    return read_platform_name(id, name) ? recognise(name) : QI_DRIVER_OTHER;
}

static bool read_names(qi_cl_device id, qn_device_info *info)
{
    char name[PLATFORM_NAME_ROOM] = "";
    if (!read_platform_name(id, name))
        return false;
    qi_print(info->platform, sizeof info->platform, "%s", name);
    return copy_trimmed(id, CL_DEVICE_NAME, info->name, sizeof info->name) &&
           copy_trimmed(id, CL_DEVICE_VENDOR, info->vendor, sizeof info->vendor) &&
           copy_trimmed(id, CL_DEVICE_VERSION, info->version, sizeof info->version) &&
           copy_trimmed(id, CL_DRIVER_VERSION, info->driver_version, sizeof info->driver_version);
}

static bool read_features(qi_cl_device id, qi_device *device)
{
    char profile[64];
    char *extensions = string(id, CL_DEVICE_EXTENSIONS);
    if (!extensions || !copy_trimmed(id, CL_DEVICE_PROFILE, profile, sizeof profile)) {
        free(extensions);
        return false;
    }
    uint64_t single = number(id, CL_DEVICE_SINGLE_FP_CONFIG);
    device->is_embedded = strcmp(profile, "EMBEDDED_PROFILE") == 0;
    bool int64 = !device->is_embedded || qi_lists_word(extensions, "cles_khr_int64");
    bool unified = device->info.kind == QN_DEVICE_CPU || number(id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    device->info.features =
        (qi_lists_word(extensions, "cl_khr_fp64") ? QN_HAS_FLOAT64 : 0) |
        (int64 ? QN_HAS_INT64 : 0) |
        (qi_lists_word(extensions, "cl_khr_fp16") ? QN_HAS_HALF_ARITHMETIC : 0) |
        (number(id, CL_DEVICE_IMAGE_SUPPORT) ? QN_HAS_IMAGES : 0) |
        (unified ? QN_HAS_HOST_MEMORY : 0) | (single & CL_FP_INF_NAN ? QN_HAS_INF_NAN : 0);
    device->has_exact_division = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    device->has_subgroups = qi_lists_word(extensions, "cl_khr_subgroups");
    device->has_int64_atomics = qi_lists_word(extensions, "cl_khr_int64_base_atomics");
    if (device->driver == QI_DRIVER_NVIDIA &&
        qi_lists_word(extensions, "cl_nv_device_attribute_query"))
        device->nvidia_capability = (int)(10 * number(id, COMPUTE_CAPABILITY_MAJOR_NV) +
                                          number(id, COMPUTE_CAPABILITY_MINOR_NV));
    free(extensions);
    return true;
}

static bool read_limits(qi_cl_device id, qi_device *device)
{
    qn_device_info *info = &device->info;
    info->compute_units = (uint32_t)number(id, CL_DEVICE_MAX_COMPUTE_UNITS);
    info->clock_mhz = (uint32_t)number(id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    info->preferred_float_width = (uint32_t)number(id, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT);
    info->memory_bytes = number(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    info->max_buffer_bytes = number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    info->local_memory_bytes = number(id, CL_DEVICE_LOCAL_MEM_SIZE);
    info->max_group_size = number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    device->address_bits = (int)number(id, CL_DEVICE_ADDRESS_BITS);
    device->max_argument_bytes = (size_t)number(id, CL_DEVICE_MAX_PARAMETER_SIZE);
    device->cache_bytes = number(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    device->has_fast_local_memory = number(id, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL;
    size_t sizes[16] = {0};
    qi_cl.clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sizes, sizes, NULL);
    memcpy(device->max_item_sizes, sizes, sizeof device->max_item_sizes);
    return info->compute_units && info->memory_bytes && info->max_buffer_bytes && sizes[0] &&
           info->max_group_size && device->address_bits && device->max_argument_bytes;
}

/* A query that fails is no denial. */
static bool denies(qi_cl_device id, cl_device_info what)
{
    cl_bool answer = CL_TRUE;
    return qi_cl.clGetDeviceInfo(id, what, sizeof answer, &answer, NULL) == CL_SUCCESS && !answer;
}

/* Mesa's Clover, which many distributions install, offers GPUs with OpenCL 1.1. */
static const char *find_problem(const qi_device *device)
{
    char language[128];
    if (denies(device->id, CL_DEVICE_AVAILABLE))
        return "its driver says that it is not available";
    if (denies(device->id, CL_DEVICE_COMPILER_AVAILABLE))
        return "its driver has no compiler";
    if (device->version < 120)
        return "its driver is older than OpenCL 1.2";
    if (copy_trimmed(device->id, CL_DEVICE_OPENCL_C_VERSION, language, sizeof language) &&
        qi_parse_version(language) < 120)
        return "its compiler is older than OpenCL C 1.2";
    return NULL;
}

bool qi_device_read(qi_cl_device id, qi_device *device)
{
    *device = (qi_device){.id = id, .info = {.size = sizeof device->info, .index = -1}};
    if (!read_names(id, &device->info))
        return false;
    uint64_t type = number(id, CL_DEVICE_TYPE);
    device->info.kind = type & CL_DEVICE_TYPE_GPU           ? QN_DEVICE_GPU
                        : type & CL_DEVICE_TYPE_CPU         ? QN_DEVICE_CPU
                        : type & CL_DEVICE_TYPE_ACCELERATOR ? QN_DEVICE_ACCELERATOR
                                                            : QN_DEVICE_OTHER;
    device->driver = recognise(device->info.platform);
    device->version = qi_parse_version(device->info.version);
    if (!read_features(id, device) || !read_limits(id, device))
        return false;
    device->problem = find_problem(device);
    qi_tuning_default(device);
    return true;
}
