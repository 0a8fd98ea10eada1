/* The OpenCL calls that the layers above make, on types that need no OpenCL header.
 * Each function returns OpenCL's code, which is 0 for success. Releases accept NULL. */
#ifndef QI_DRIVER_CALLS_H
#define QI_DRIVER_CALLS_H

#include "base/text.h"

typedef struct _cl_device_id *qi_cl_device;
typedef struct _cl_context *qi_cl_context;
typedef struct _cl_command_queue *qi_cl_queue;
typedef struct _cl_mem *qi_cl_memory;
typedef struct _cl_program *qi_cl_program;
typedef struct _cl_kernel *qi_cl_kernel;
typedef struct _cl_event *qi_cl_event;

enum { QI_CL_OUT_OF_HOST_MEMORY = -6, QI_CL_BUILD_FAILURE = -11 };

/* Such as "CL_OUT_OF_RESOURCES". */
const char *qi_cl_code_name(int code);
/* Whether freeing memory may cure the failure. */
bool qi_cl_is_out_of_memory(int code);

/* Whether the drivers were started by the process that this one is a fork of. */
bool qi_cl_is_inherited(void);

int qi_cl_context_create(qi_cl_device device, qi_cl_context *context);
void qi_cl_context_release(qi_cl_context context);

int qi_cl_queue_create(qi_cl_context context, qi_cl_device device, qi_cl_queue *queue);
void qi_cl_queue_release(qi_cl_queue queue);
int qi_cl_flush(qi_cl_queue queue);
/* Queues a command that does nothing. */
int qi_cl_mark(qi_cl_queue queue);
int qi_cl_finish(qi_cl_queue queue);
/* Waits for the event and releases it. */
int qi_cl_event_finish(qi_cl_event event);

typedef enum qi_cl_placement {
    QI_CL_ON_DEVICE,
    QI_CL_HOST_VISIBLE, /* allocated by the driver so that the host can map it: pinned */
    QI_CL_HUGE_PAGES    /* host memory on huge pages, for a CPU device */
} qi_cl_placement;

int qi_cl_buffer_create(qi_cl_context context, qi_cl_placement placement, size_t bytes,
                        qi_cl_memory *memory);
/* A buffer over the caller's memory. */
int qi_cl_buffer_wrap(qi_cl_context context, void *host, size_t bytes, qi_cl_memory *memory);
int qi_cl_memory_retain(qi_cl_memory memory);
void qi_cl_memory_release(qi_cl_memory memory);

/* These wait for the transfer when `done` is NULL, and otherwise give its event. */
int qi_cl_write(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes,
                const void *data, qi_cl_event *done);
int qi_cl_read(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes, void *data,
               qi_cl_event *done);
/* These do not wait, and `done` may be NULL. */
int qi_cl_write_later(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes,
                      const void *data, qi_cl_event *done);
int qi_cl_copy(qi_cl_queue queue, qi_cl_memory to, size_t to_offset, qi_cl_memory from,
               size_t from_offset, size_t bytes, qi_cl_event *done);
/* Waits for the mapping. `flags` are qn_map_flags. */
int qi_cl_map(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes, uint32_t flags,
              void **address);
/* The same, but with a `done` it gives the event and does not wait. */
int qi_cl_start_map(qi_cl_queue queue, qi_cl_memory memory, size_t offset, size_t bytes,
                    uint32_t flags, void **address, qi_cl_event *done);
/* Later commands follow it, even on an out-of-order queue. */
int qi_cl_unmap(qi_cl_queue queue, qi_cl_memory memory, void *address);

/* Builds from source. The compiler's log is added to `log` whether or not that works. */
int qi_cl_program_build(qi_cl_context context, qi_cl_device device, const char *source,
                        const char *options, qi_text *log, qi_cl_program *program);
int qi_cl_program_load(qi_cl_context context, qi_cl_device device, const void *binary, size_t bytes,
                       const char *options, qi_cl_program *program);
/* Adds the program's binary to `binary`. */
int qi_cl_program_binary(qi_cl_program program, qi_cl_device device, qi_text *binary);
void qi_cl_program_release(qi_cl_program program);

int qi_cl_kernel_create(qi_cl_program program, qi_cl_device device, const char *name,
                        qi_cl_kernel *kernel, size_t *max_group_size);
void qi_cl_kernel_release(qi_cl_kernel kernel);
int qi_cl_set_argument(qi_cl_kernel kernel, unsigned index, size_t bytes, const void *value);
/* `offset`, `group` and `done` may be NULL. */
int qi_cl_launch(qi_cl_queue queue, qi_cl_kernel kernel, unsigned rank, const size_t *offset,
                 const size_t *items, const size_t *group, qi_cl_event *done);

#endif
