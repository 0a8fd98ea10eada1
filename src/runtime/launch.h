/* The one path by which kernels get their arguments and are launched. */
#ifndef QI_RUNTIME_LAUNCH_H
#define QI_RUNTIME_LAUNCH_H

#include "graph/node.h"
#include "runtime/context.h"

enum { QI_MAX_ARGUMENTS = 256 };

typedef enum qi_argument_kind {
    QI_ARGUMENT_UNSET,
    QI_ARGUMENT_VALUE,  /* up to 16 bytes, held in `words` */
    QI_ARGUMENT_BUFFER, /* `words` holds the buffer's serial, and the bytes in use */
    QI_ARGUMENT_LOCAL,
    QI_ARGUMENT_BORROWED, /* bytes at `data`, set afresh at each launch */
    QI_ARGUMENT_SVM       /* `data` is the pointer, set afresh at each launch */
} qi_argument_kind;

typedef struct qi_argument {
    qi_bound bound;
    const void *data; /* of a buffer, the qi_buffer; of a value, the node if that is a variable */
    uint8_t dtype;    /* of a value that is a number; otherwise QN_DEFAULT_DTYPE */
    bool is_input;    /* a buffer that the kernel does not write */
} qi_argument;

static inline qi_buffer *qi_argument_buffer(const qi_argument *argument)
{
    return (qi_buffer *)argument->data;
}

/* Large, so start one with `args.count = 0` and not with an initialiser. */
typedef struct qi_arguments {
    int count; /* past QI_MAX_ARGUMENTS the launch is refused */
    qi_argument list[QI_MAX_ARGUMENTS];
} qi_arguments;

/* Each adds the kernel's next argument. A NULL buffer is a null pointer. */
void qi_arg_buffer(qi_arguments *args, const qi_buffer *buffer);
/* For a buffer that the kernel only reads, which lets a looping kernel overlap it with others. */
void qi_arg_input(qi_arguments *args, const qi_buffer *buffer);
void qi_arg_local(qi_arguments *args, size_t bytes);
/* Copies up to 16 bytes, and borrows more until the launch. */
void qi_arg_value(qi_arguments *args, const void *value, size_t bytes);
/* Borrows an OpenCL handle, such as an image or a sampler, until the launch. */
void qi_arg_handle(qi_arguments *args, const void *handle, size_t bytes);
void qi_arg_svm(qi_arguments *args, const void *pointer);
/* In the type that kernels compute in: a float16 goes as a float. */
void qi_arg_scalar(qi_arguments *args, qi_scalar value);
/* The same for a scalar node's value, which may differ at each replay of a schedule. */
void qi_arg_node(qi_arguments *args, const qi_node *scalar);
void qi_arg_int(qi_arguments *args, int32_t value);
/* A `long` if `wide`, and otherwise an `int`. */
void qi_arg_index(qi_arguments *args, int64_t value, bool wide);

/* Counted in work-items, x first. A zero `group[0]` leaves the group size to the driver. */
typedef struct qi_grid {
    unsigned rank;
    size_t items[3];
    size_t group[3];
    size_t offset[3];
} qi_grid;

static inline qi_grid qi_grid_of_groups(int64_t groups, int64_t group_size)
{
    return (qi_grid){1, {(size_t)(groups * group_size)}, {(size_t)group_size}};
}

/* Queues the kernel, or records it. A grid without work-items does nothing. */
bool qi_launch(qn_context *ctx, qi_kernel *kernel, const qi_grid *grid, const qi_arguments *args);

#endif
