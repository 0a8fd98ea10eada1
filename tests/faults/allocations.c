/* Stands between the library and libc through the linker's --wrap, to fail and count allocations.
 * Those of the driver and of other shared libraries pass it by. */
#include "tour.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_long count, doomed, live;
static atomic_bool doom_lasts;
static _Atomic(const char *) failed;

void fail_allocation_at(long number, bool lasting)
{
    count = 0;
    failed = NULL;
    doom_lasts = lasting;
    doomed = number;
}

const char *failed_allocation(void)
{
    return failed;
}

long live_allocations(void)
{
    return live;
}

static bool is_doomed(const char *name)
{
    long number = ++count;
    if (!doomed || number < doomed || (number > doomed && !doom_lasts))
        return false;
    failed = name;
    errno = ENOMEM;
    return true;
}

#define WRAP(result, name, parameters)                         \
    result real_##name parameters __asm__("__real_" #name);    \
    result wrapped_##name parameters __asm__("__wrap_" #name); \
    result wrapped_##name parameters

/* `is_new` says whether a success adds a block. */
#define WRAP_MAKER(result, name, parameters, arguments, is_new)       \
    WRAP(result, name, parameters)                                    \
    {                                                                 \
        void *made = is_doomed(#name) ? NULL : real_##name arguments; \
        live += made && (is_new);                                     \
        return made;                                                  \
    }

/* clang-format off */
WRAP_MAKER(void *, malloc, (size_t bytes), (bytes), true)
WRAP_MAKER(void *, calloc, (size_t items, size_t size), (items, size), true)
WRAP_MAKER(void *, realloc, (void *old, size_t bytes), (old, bytes), !old)
WRAP_MAKER(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), true)
WRAP_MAKER(char *, strdup, (const char *text), (text), true)
WRAP_MAKER(char *, strndup, (const char *text, size_t most), (text, most), true)
WRAP_MAKER(char *, realpath, (const char *path, char *room), (path, room), !room)
WRAP_MAKER(FILE *, fopen64, (const char *path, const char *mode), (path, mode), true)
WRAP_MAKER(FILE *, fdopen, (int descriptor, const char *mode), (descriptor, mode), true)
WRAP_MAKER(FILE *, fopencookie, (void *state, const char *mode, cookie_io_functions_t functions),
           (state, mode, functions), true)
WRAP_MAKER(FILE *, tmpfile64, (void), (), true)
/* clang-format on */

WRAP(int, posix_memalign, (void **block, size_t alignment, size_t bytes))
{
    int code = is_doomed("posix_memalign") ? ENOMEM : real_posix_memalign(block, alignment, bytes);
    live += !code;
    return code;
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument))
{
    return is_doomed("pthread_create") ? EAGAIN
                                       : real_pthread_create(thread, attributes, run, argument);
}

WRAP(void, free, (void *block))
{
    live -= block != NULL;
    real_free(block);
}

WRAP(int, fclose, (FILE * stream))
{
    live--;
    return real_fclose(stream);
}
