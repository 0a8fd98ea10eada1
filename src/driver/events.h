/* OpenCL calls on the order and timing of commands, and on handles that come from a user. See
 * calls.h for the conventions. */
#ifndef QI_DRIVER_EVENTS_H
#define QI_DRIVER_EVENTS_H

#include "driver/calls.h"

/* The bits of CL_QUEUE_PROPERTIES. */
enum { QI_CL_OUT_OF_ORDER = 1, QI_CL_TIMED = 2, QI_CL_INVALID_QUEUE_PROPERTIES = -35 };

int qi_cl_queue_create_with(qi_cl_context context, qi_cl_device device, unsigned properties,
                            qi_cl_queue *queue);
int qi_cl_queue_read(qi_cl_queue queue, qi_cl_context *context, qi_cl_device *device,
                     unsigned *properties);
int qi_cl_queue_retain(qi_cl_queue queue);
int qi_cl_context_retain(qi_cl_context context);
/* Refuses an image. */
int qi_cl_buffer_read(qi_cl_memory memory, qi_cl_context *context, size_t *bytes, bool *unaligned);

/* Later commands wait for `event`, or with NULL, for all earlier ones. */
int qi_cl_barrier(qi_cl_queue queue, qi_cl_event event);
/* A barrier, if the queue is out of order. */
int qi_cl_keep_order(qi_cl_queue queue);
int qi_cl_marker(qi_cl_queue queue, qi_cl_event *done);

int qi_cl_event_retain(qi_cl_event event);
void qi_cl_event_release(qi_cl_event event);
int qi_cl_event_wait(qi_cl_event event);
/* The code is the command's own if it failed. */
int qi_cl_event_poll(qi_cl_event event, bool *is_done);
/* Has the driver call `function`, on any thread, once the event is done. */
int qi_cl_event_notify(qi_cl_event event, void (*function)(void));

/* In nanoseconds of the device's clock. */
typedef struct qi_cl_times {
    uint64_t queued, started, ended;
} qi_cl_times;
int qi_cl_event_times(qi_cl_event event, qi_cl_times *times);

/* Does not wait, and `done` may be NULL. */
int qi_cl_fill(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes,
               const void *pattern, size_t pattern_bytes, qi_cl_event *done);

#endif
