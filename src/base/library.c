/* Loads libraries at their first use. */
#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool qi_library_find(const qi_library *library, const char *name, void *pointer)
{
    void *address = dlsym(library->handle, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

static bool load(qi_library *library, qi_error *error)
{
    library->handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    bool loaded = library->handle != NULL;
    for (size_t i = 0; loaded && i < library->symbol_count; i++)
        loaded = qi_library_find(library, library->symbols[i].name, library->symbols[i].pointer);
    if (loaded)
        return true;
    library->handle = NULL;
    return qi_error_set(error, QN_ERROR_UNSUPPORTED,
                        "the library for %s does not load (%s); install %s", library->purpose,
                        dlerror(), library->package);
}

bool qi_library_load(qi_library *library, qi_error *error)
{
    pthread_mutex_lock(&lock);
    bool loaded = library->handle || load(library, error);
    pthread_mutex_unlock(&lock);
    return loaded;
}
