/* Finds the OpenCL loader and its entry points. */
#include "driver/opencl.h"

#include "base/error.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

qi_cl_table qi_cl;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static void *library;
static bool complete;

qi_cl_function qi_cl_optional(const char *name)
{
    /* What the process already has comes first, so that tools which interpose on OpenCL work. */
    void *address = dlsym(RTLD_DEFAULT, name);
    if (!address && library)
        address = dlsym(library, name);
    qi_cl_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

static void load(void)
{
    static const char *const NAMES[] = {"libOpenCL.so.1", "libOpenCL.so",
                                        "/System/Library/Frameworks/OpenCL.framework/OpenCL"};
    for (size_t i = 0; !library && i < QI_COUNT(NAMES); i++)
        library = dlopen(NAMES[i], RTLD_NOW | RTLD_LOCAL);
    complete = true;
#define FIND(name)                                              \
    qi_cl.name = (__typeof__(qi_cl.name))qi_cl_optional(#name); \
    complete &= qi_cl.name != NULL;
    QI_CL_FUNCTIONS(FIND)
}

bool qi_cl_load(void)
{
    pthread_once(&once, load);
    return complete;
}
