/* Chooses the shape of kernels for a device. */
#include "base/memory.h"
#include "driver/device.h"

#include <stdlib.h>
#include <string.h>

static int power_within(int value, int64_t least, int64_t most)
{
    return (int)qi_power_below(qi_max(least, qi_min(value, most)));
}

static void keep_within_limits(qi_device *device)
{
    qi_tuning *tuning = &device->tuning;
    int64_t largest_group =
        qi_min((int64_t)device->info.max_group_size, (int64_t)device->max_item_sizes[0]);
    tuning->chunks = tuning->chunks != 0;
    tuning->vector_bytes = power_within(tuning->vector_bytes, 4, 128);
    tuning->group_size = power_within(tuning->group_size, 1, tuning->chunks ? 1 : largest_group);
    tuning->groups_per_unit = (int)qi_max(1, qi_min(tuning->groups_per_unit, 256));
    tuning->item_vectors = (int)qi_max(1, qi_min(tuning->item_vectors, 4096));
    tuning->libraries = (int)qi_min(tuning->libraries, QI_LIBRARIES_ALWAYS);
    tuning->tensor_cores = (int)qi_min(tuning->tensor_cores, QI_CORES_TERMS);
    tuning->tile = power_within(tuning->tile, 4, 128);
    tuning->argument_bytes =
        (int)qi_min(qi_max(tuning->argument_bytes, 256), (int64_t)device->max_argument_bytes);
}

void qi_tuning_default(qi_device *device)
{
    /* CPU drivers run a group as a loop and want long runs of explicit vectors. Rusticl's CPU
     * device is the exception: it runs work-items in the lanes of a vector, as a GPU does. */
    bool chunks = device->info.kind == QN_DEVICE_CPU && device->driver != QI_DRIVER_RUSTICL;
    int preferred_bytes = 4 * (int)device->info.preferred_float_width;
    device->tuning = (qi_tuning){
        .chunks = chunks,
        .vector_bytes = chunks ? 64 : (int)qi_max(16, preferred_bytes),
        .group_size = 256,
        .groups_per_unit = 16,
        .item_vectors = 1,
        .tile = 64,
        .fast_paths = 1,
        .fusion = 1,
        .libraries = QI_LIBRARIES_WHERE_FASTER,
        .tensor_cores = QI_CORES_WHERE_FASTER,
        .argument_bytes = 1024, /* where more are allowed, they only slow the compiler */
    };
    keep_within_limits(device);
}

static int *find_setting(qi_tuning *tuning, const char *name, size_t length)
{
    const struct {
        const char *name;
        int *value;
    } settings[] = {{"chunks", &tuning->chunks},
                    {"vector_bytes", &tuning->vector_bytes},
                    {"group_size", &tuning->group_size},
                    {"groups_per_unit", &tuning->groups_per_unit},
                    {"item_vectors", &tuning->item_vectors},
                    {"tile", &tuning->tile},
                    {"fast_paths", &tuning->fast_paths},
                    {"fusion", &tuning->fusion},
                    {"libraries", &tuning->libraries},
                    {"tensor_cores", &tuning->tensor_cores},
                    {"argument_bytes", &tuning->argument_bytes}};
    for (size_t i = 0; i < QI_COUNT(settings); i++)
        if (strlen(settings[i].name) == length && memcmp(settings[i].name, name, length) == 0)
            return settings[i].value;
    return NULL;
}

bool qi_tuning_apply(qi_device *device, const char *settings, qi_error *error)
{
    qi_tuning tuning = device->tuning;
    for (const char *at = settings; *at;) {
        size_t length = strcspn(at, "=,");
        int *setting = at[length] == '=' ? find_setting(&tuning, at, length) : NULL;
        char *end = NULL;
        long value = setting ? strtol(at + length + 1, &end, 10) : -1;
        if (value < 0 || value > 1 << 20 || end == at + length + 1 || (*end && *end != ','))
            return qi_error_set(error, QN_ERROR_ARGUMENT,
                                "'%.*s' is no tuning setting: write NAME=NUMBER with chunks, "
                                "vector_bytes, group_size, groups_per_unit, item_vectors, tile, "
                                "fast_paths, fusion, libraries, tensor_cores or argument_bytes",
                                (int)qi_min(80, (int64_t)strcspn(at, ",")), at);
        *setting = (int)value;
        at = end + (*end == ',');
    }
    device->tuning = tuning;
    keep_within_limits(device);
    return true;
}

void qi_tuning_print(const qi_tuning *tuning, char settings[QI_SETTINGS_ROOM])
{
    qi_print(settings, QI_SETTINGS_ROOM,
             "chunks=%d,vector_bytes=%d,group_size=%d,item_vectors=%d,groups_per_unit=%d",
             tuning->chunks, tuning->vector_bytes, tuning->group_size, tuning->item_vectors,
             tuning->groups_per_unit);
}
