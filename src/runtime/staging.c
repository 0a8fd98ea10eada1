/* Large transfers by several threads, each through its own pinned buffers and queue.
 *
 * A driver copies ordinary memory into pinned memory on one thread, at a fraction of what the bus
 * carries. Here each lane copies one piece while its other piece is on the bus. */
#include "runtime/staging.h"

#include <pthread.h>
#include <quern/array.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LANES = 8, PIECE = 2 << 20, LEAST_PIECES_A_LANE = 2 };

typedef struct job {
    bool up;
    qi_cl_memory memory;
    size_t offset;
    char *data;
    size_t bytes;
    atomic_size_t taken;
} job;

typedef struct lane {
    qi_cl_queue queue;
    qi_cl_memory pinned;
    void *address; /* of two pieces */
    job *job;
    int code;
} lane;

typedef struct lanes {
    lane list[MOST_LANES];
    int count;
} lanes;

typedef struct piece {
    char *staged;
    size_t start, bytes;
    qi_cl_event event;
} piece;

static void close_lane(lane *self)
{
    if (self->address && qi_cl_unmap(self->queue, self->pinned, self->address) == 0)
        (void)qi_cl_finish(self->queue);
    qi_cl_memory_release(self->pinned);
    qi_cl_queue_release(self->queue);
    *self = (lane){0};
}

static void close_lanes(void *state)
{
    lanes *all = state;
    for (int i = 0; i < all->count; i++)
        close_lane(&all->list[i]);
}

static bool open_lane(qn_context *ctx, lane *self)
{
    const size_t bytes = 2 * (size_t)PIECE;
    if (qi_cl_queue_create(ctx->family->context, ctx->device.id, &self->queue) ||
        qi_cl_buffer_create(ctx->family->context, QI_CL_HOST_VISIBLE, bytes, &self->pinned) ||
        qi_cl_map(self->queue, self->pinned, 0, bytes, QN_MAP_READ | QN_MAP_WRITE,
                  &self->address)) {
        close_lane(self);
        return false;
    }
    return true;
}

static int start_piece(lane *self, piece *next)
{
    job *work = self->job;
    next->start = atomic_fetch_add(&work->taken, PIECE);
    if (next->start >= work->bytes)
        return 0;
    next->bytes = work->bytes - next->start < PIECE ? work->bytes - next->start : PIECE;
    size_t at = work->offset + next->start;
    if (work->up)
        memcpy(next->staged, work->data + next->start, next->bytes);
    int code =
        work->up
            ? qi_cl_write(self->queue, work->memory, at, next->bytes, next->staged, &next->event)
            : qi_cl_read(self->queue, work->memory, at, next->bytes, next->staged, &next->event);
    return code ? code : qi_cl_flush(self->queue);
}

static int end_piece(lane *self, piece *last)
{
    bool pending = last->event != NULL;
    int code = qi_cl_event_finish(last->event);
    last->event = NULL;
    if (pending && !code && !self->job->up)
        memcpy(self->job->data + last->start, last->staged, last->bytes);
    return code;
}

static void *run_lane(void *state)
{
    lane *self = state;
    piece pieces[2] = {{.staged = self->address}, {.staged = (char *)self->address + PIECE}};
    int turn = 0;
    do {
        int code = end_piece(self, &pieces[turn]);
        if (!code && !self->code)
            code = start_piece(self, &pieces[turn]);
        self->code = self->code ? self->code : code;
        turn = !turn;
    } while (pieces[0].event || pieces[1].event);
    return NULL;
}

bool qi_staged_transfer(qn_context *ctx, bool up, qi_cl_memory memory, size_t offset, void *data,
                        size_t bytes, int *code)
{
    static const char KEY = 0;
    lanes *all = qi_attached(ctx, &KEY, sizeof *all, close_lanes);
    if (!all)
        return false;
    /* Only NVIDIA's driver is known to let several queues write to parts of one buffer at once. */
    int64_t most = qi_device_has_ptx(&ctx->device) || !up ? MOST_LANES : 1;
    most = qi_min(most, (int64_t)(bytes / PIECE / LEAST_PIECES_A_LANE));
    most = qi_max(1, qi_min(most, sysconf(_SC_NPROCESSORS_ONLN)));
    while (all->count < most && open_lane(ctx, &all->list[all->count]))
        all->count++;
    int count = (int)qi_min(most, all->count);
    if (!count)
        return false;

    /* The first write makes the driver allocate the buffer, before the lanes race to do so. */
    *code = up ? qi_cl_write(ctx->queue, memory, offset, 1, data, NULL) : 0;
    if (*code || (*code = qi_cl_finish(ctx->queue)))
        return true;
    job work = {up, memory, offset, data, bytes, 0};
    pthread_t threads[MOST_LANES];
    int started = 1;
    for (int i = 0; i < count; i++) {
        all->list[i].job = &work;
        all->list[i].code = 0;
    }
    while (started < count &&
           !pthread_create(&threads[started], NULL, run_lane, &all->list[started]))
        started++;
    run_lane(&all->list[0]);
    for (int i = 0; i < count; i++) {
        if (i > 0 && i < started)
            pthread_join(threads[i], NULL);
        all->list[i].job = NULL;
        *code = *code ? *code : all->list[i].code;
    }
    return true;
}
