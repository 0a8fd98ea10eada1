/* Finds the OpenCL loader and its entry points. */
#include "driver/opencl.h"

#include "base/text.h"
#include "driver/calls.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

qi_cl_table qi_cl;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static void *library;
static char problem[256];
static pid_t process;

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
    static const char *const NAMES[] = {"libOpenCL.so.1", "libOpenCL.so"};
    process = getpid();
    for (size_t i = 0; !library && i < QI_COUNT(NAMES); i++) {
        library = dlopen(NAMES[i], RTLD_NOW | RTLD_LOCAL);
        if (!library && !i)
            qi_print(problem, sizeof problem, "%s", dlerror());
    }
    const char *missing = NULL;
#define FIND(name)                                              \
    qi_cl.name = (__typeof__(qi_cl.name))qi_cl_optional(#name); \
    missing = qi_cl.name ? missing : #name;
    QI_CL_FUNCTIONS(FIND)
    if (!missing)
        problem[0] = '\0';
    else if (library)
        qi_print(problem, sizeof problem, "the installed one lacks %s of OpenCL 1.2", missing);
}

bool qi_cl_load(void)
{
    pthread_once(&once, load);
    return !*problem;
}

bool qi_cl_is_inherited(void)
{
    return qi_cl_load() && process != getpid();
}

const char *qi_cl_load_problem(void)
{
    return problem;
}
