/* Splits a piece of host work over threads. */
#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

typedef struct task {
    void (*work)(int part, void *user);
    void *user;
    pthread_t thread;
    int part;
    bool started;
} task;

static int64_t processors(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
}

int qi_parts_for(int64_t amount, int64_t least)
{
    int64_t wanted = qi_min(amount / least, QI_MAX_PARTS);
    return wanted > 1 ? (int)qi_max(1, qi_min(wanted, processors())) : 1;
}

static void *run(void *argument)
{
    const task *mine = argument;
    mine->work(mine->part, mine->user);
    return NULL;
}

void qi_in_parallel(int parts, void (*work)(int part, void *user), void *user)
{
    task tasks[QI_MAX_PARTS];
    for (int part = 0; part < parts; part++) {
        tasks[part] = (task){work, user, .part = part};
        tasks[part].started =
            part > 0 && pthread_create(&tasks[part].thread, NULL, run, &tasks[part]) == 0;
    }
    for (int part = 0; part < parts; part++) {
        if (tasks[part].started)
            pthread_join(tasks[part].thread, NULL);
        else
            work(part, user);
    }
}
