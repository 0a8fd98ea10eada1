/* Lets queued work finish when a program exits without closing its contexts.
 *
 * PoCL compiles a kernel on a thread of its own, at the kernel's first launch. If the program exits
 * meanwhile, the compiler's static objects are destroyed under that thread, which crashes. Other
 * drivers are left alone: Oclgrind, for one, cannot be called that late. */
#include "driver/exit.h"

#include "base/clock.h"
#include "driver/device.h"
#include "driver/events.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A queue may be waiting for an event that nobody will complete now. */
enum { PATIENCE_SECONDS = 30 };

typedef struct watched {
    qi_cl_queue queue;
    struct watched *next;
} watched;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static watched *queues;
static atomic_bool has_watched;

static void drain(qi_cl_queue queue, double deadline)
{
    qi_cl_event marker;
    if (qi_cl_marker(queue, &marker) != 0)
        return;
    bool is_done = qi_cl_flush(queue) != 0;
    while (!is_done && qi_cl_event_poll(marker, &is_done) == 0 && qi_seconds() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    qi_cl_event_release(marker);
}

static void drain_queues(void *unused)
{
    (void)unused;
    /* In a forked child the driver's threads are gone, and any call into it may hang. */
    if (!has_watched || qi_cl_is_inherited())
        return;
    const double deadline = qi_seconds() + PATIENCE_SECONDS;
    pthread_mutex_lock(&lock);
    for (const watched *entry = queues; entry; entry = entry->next)
        drain(entry->queue, deadline);
    pthread_mutex_unlock(&lock);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library)
    __attribute__((weak));

/* A handler from atexit would come too late: the compiler makes some of its static objects at their
 * first use, and exit destroys the latest first. But before any of them, glibc runs the destructors
 * of the exiting thread's C++ thread_local objects. Only on the main thread does such a destructor
 * mean that the process is ending. */
__attribute__((constructor)) static void drain_queues_at_exit(void)
{
    if (__cxa_thread_atexit_impl && syscall(SYS_gettid) == getpid())
        __cxa_thread_atexit_impl(drain_queues, NULL, &queues);
}

bool qi_cl_exit_watch(qi_cl_queue queue)
{
    qi_cl_context context;
    qi_cl_device device;
    unsigned properties;
    if (qi_cl_queue_read(queue, &context, &device, &properties) != 0 ||
        qi_driver_of(device) != QI_DRIVER_POCL)
        return true;
    watched *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    pthread_mutex_lock(&lock);
    *entry = (watched){queue, queues};
    queues = entry;
    has_watched = true;
    pthread_mutex_unlock(&lock);
    return true;
}

void qi_cl_exit_forget(qi_cl_queue queue)
{
    pthread_mutex_lock(&lock);
    watched **link = &queues;
    while (*link && (*link)->queue != queue)
        link = &(*link)->next;
    watched *entry = *link;
    if (entry)
        *link = entry->next;
    pthread_mutex_unlock(&lock);
    free(entry);
}
