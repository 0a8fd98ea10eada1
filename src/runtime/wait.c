/* Waits in slices, between which the wait callback is asked whether to go on. OpenCL has no wait
 * with a time limit, so these watch an event. */
#include "runtime/wait.h"

#include "base/clock.h"
#include "driver/events.h"

#include <pthread.h>
#include <sched.h>

enum {
    ASK_NANOSECONDS = 20 * 1000 * 1000,
    /* A GPU's driver may announce an event milliseconds late. So the host looks without a pause at
     * first, as the driver's own wait does, and later sleeps for a small share of its wait. */
    SPIN_NANOSECONDS = 2 * 1000 * 1000,
    SLEEP_SHARE = 64,
    FIRST_BATCH = 4,
    BATCH_NANOSECONDS = 50 * 1000 * 1000
};

/* A driver may announce an event after its waiter has left, so all waiters share these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t announcement = PTHREAD_COND_INITIALIZER;
static uint64_t announcements;

static void announce(void)
{
    pthread_mutex_lock(&lock);
    announcements++;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&announcement);
}

/* Sleeps unless there has been an announcement since `heard`, and gives their count. */
static uint64_t sleep_for(int64_t nanoseconds, uint64_t heard)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t later = until.tv_nsec + nanoseconds;
    until.tv_sec += (time_t)(later / 1000000000);
    until.tv_nsec = (long)(later % 1000000000);
    pthread_mutex_lock(&lock);
    if (announcements == heard)
        pthread_cond_timedwait(&announcement, &lock, &until);
    heard = announcements;
    pthread_mutex_unlock(&lock);
    return heard;
}

static bool tell(qn_context *ctx, qn_wait_phase phase)
{
    return ctx->wait_observer(phase, ctx->wait_observer_user);
}

void qn_wait_observe(qn_context *ctx, qn_wait_callback callback, void *user)
{
    if (!ctx)
        return;
    ctx->wait_observer = callback;
    ctx->wait_observer_user = user;
}

void qi_wait_begin(qn_context *ctx)
{
    if (ctx->wait_observer && ctx->open_waits++ == 0)
        tell(ctx, QN_WAIT_BEGIN);
}

void qi_wait_end(qn_context *ctx)
{
    if (ctx->wait_observer && --ctx->open_waits == 0)
        tell(ctx, QN_WAIT_END);
}

/* A command that failed counts as done: the blocking call that follows reports it. */
static bool is_pending(qi_cl_event event)
{
    bool is_done;
    return qi_cl_event_poll(event, &is_done) == 0 && !is_done;
}

/* The time counts across waits, so that a long call made of short ones can be given up too. */
static bool goes_on(qn_context *ctx, int64_t now)
{
    if (now - ctx->wait_asked_at < ASK_NANOSECONDS)
        return true;
    ctx->wait_asked_at = now;
    qi_wait_begin(ctx);
    const bool answer = tell(ctx, QN_WAIT_CONTINUE);
    qi_wait_end(ctx);
    return answer || qi_fail(ctx, QN_ERROR_INTERRUPTED,
                             "the wait was given up, and the device goes on with its work");
}

bool qi_may_go_on(qn_context *ctx)
{
    return !ctx->wait_observer || goes_on(ctx, qi_nanoseconds());
}

static bool watch(qn_context *ctx, qi_cl_event event)
{
    const bool is_announced =
        ctx->device.info.kind == QN_DEVICE_CPU && qi_cl_event_notify(event, announce) == 0;
    const int64_t start = qi_nanoseconds();
    uint64_t heard = 0;
    for (int64_t now = start; goes_on(ctx, now); now = qi_nanoseconds()) {
        if (!is_pending(event))
            return true;
        const int64_t waited = now - start;
        if (is_announced)
            heard = sleep_for(ASK_NANOSECONDS, heard);
        else if (waited < SPIN_NANOSECONDS)
            sched_yield();
        else
            heard = sleep_for(qi_min(waited / SLEEP_SHARE, ASK_NANOSECONDS), heard);
    }
    return false;
}

bool qi_await_event(qn_context *ctx, qi_cl_event event)
{
    if (!ctx->wait_observer)
        return true;
    qi_wait_begin(ctx);
    bool is_done = qi_flush(ctx) && watch(ctx, event);
    qi_wait_end(ctx);
    return is_done;
}

bool qi_await_queue(qn_context *ctx)
{
    qi_cl_event marker;
    if (!ctx->wait_observer || (!ctx->unfinished && !ctx->queue_is_shared))
        return true;
    if (!qi_check_cl(ctx, qi_cl_marker(ctx->queue, &marker), "marking the queue"))
        return false;
    bool is_done = qi_await_event(ctx, marker);
    qi_cl_event_release(marker);
    if (is_done)
        ctx->unfinished = 0;
    return is_done;
}

bool qi_keep_pace(qn_context *ctx, qi_pace *pace, int *doublings)
{
    if (!ctx->wait_observer || ctx->recording)
        return true;
    if (pace->turns++ == 0)
        pace->start = qi_nanoseconds();
    if (pace->turns < (int64_t)FIRST_BATCH << *doublings)
        return true;
    pace->turns = 0;
    if (!qi_await_queue(ctx))
        return false;
    *doublings += qi_nanoseconds() - pace->start < BATCH_NANOSECONDS;
    return true;
}
