/* The entry points that the loader calls, which stack the parts that the environment asks for. */
#include "layer.h"

#include "control.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cl_int layer_answer(const void *answer, size_t bytes, size_t room, void *value, size_t *size)
{
    if (value && room < bytes)
        return CL_INVALID_VALUE;
    if (value && bytes)
        memcpy(value, answer, bytes);
    if (size)
        *size = bytes;
    return CL_SUCCESS;
}

LAYER_EXPORT cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *value, size_t *size)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (what != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    return layer_answer(&version, sizeof version, room, value, size);
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The loader skips a layer that fails to start, and a test would then pass on the plain driver. */
static void stop(const char *what, const char *value)
{
    fprintf(stderr, "layer: there is no %s '%s'\n", what, value);
    abort();
}

LAYER_EXPORT cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                                const cl_icd_dispatch **own)
{
    static cl_icd_dispatch table;
    const size_t offered = count * sizeof(void *);
    const size_t bytes = offered < sizeof table ? offered : sizeof table;
    memcpy(&table, target, bytes);

    const char *key = setting("QUERN_LAYER_PROFILE"), *wrong = setting("QUERN_LAYER_WRONG");
    const board_profile *profile = key ? profile_find(key) : NULL;
    if (key && !profile)
        stop("profile", key);
    if (profile) {
        profile_install(&table, profile);
        board_install(&table, profile);
    }
    const bool wrong_exp = wrong && strcmp(wrong, "exp") == 0;
    source_install(&table, profile, wrong_exp);
    if (wrong && !wrong_exp && !wrong_install(&table, wrong))
        stop("mode", wrong);
    faults_install(&table);

    *own_count = (cl_uint)(bytes / sizeof(void *));
    *own = &table;
    return CL_SUCCESS;
}
