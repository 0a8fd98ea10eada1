/* The inside of an array handle, and the ways between handles and graph nodes. */
#ifndef QI_ARRAY_ARRAY_H
#define QI_ARRAY_ARRAY_H

#include "graph/node.h"
#include "runtime/context.h"
#include "schedule/evaluate.h"

#include <quern/array.h>

/* What an array and its views share. A write gives it a new version, or changes the current one
 * when nothing else can see it. */
typedef struct qi_storage {
    int references;
    qi_node *node;
    bool invalid; /* a write to it was skipped */
    bool pinned;  /* it keeps its buffer through writes; the buffer is marked too */
    void *mapped;
    struct qi_sparse *sparse;  /* see array/sparse_hooks.h */
    uint64_t made_in, seen_in; /* the serials of traces; see array/outside.h */
    /* A weak scalar stays one when it is read from memory. This is its data then, and the serial of
     * the recording that made it. */
    qi_node *shadow;
    uint64_t shadow_in;
    struct qi_masked *masked; /* this and the next: see array/masked.h */
    struct qi_mask *as_mask;  /* the latest mask that was read from it */
    int watches;              /* handles that keep history from it; see array/history.h */
    bool is_alias;            /* it got a watched node that something else held too */
    uint64_t writes;          /* counts them */
    /* For these three see array/origin.h. `imported` is what a global array was made from. */
    struct qi_origin *imported, *copy_of;
    int lost_writes;
    struct qi_split *split; /* this and the next: see shard/sparse.h */
    bool is_generated;
    uint64_t stamp; /* the context's, when it got its value or was first watched */
} qi_storage;

void qi_storage_release(qn_context *ctx, qi_storage *storage);

/* The buffer of a storage that qi_strided or qi_writable has been called on. */
static inline qi_buffer *qi_storage_buffer(const qi_storage *storage)
{
    return qi_buffer_of(storage->node->weak ? storage->shadow : storage->node);
}

typedef enum qi_part { QI_PART_WHOLE, QI_PART_REAL, QI_PART_IMAG } qi_part;

typedef struct qi_array {
    qi_storage *storage;
    qi_layout layout; /* into the positions of the storage's node */
    qi_part part;
    bool read_only;
    bool maps;                /* this handle made the storage's mapping */
    bool lacks_layout;        /* it was made as a masked array, and has not been used since */
    bool watches;             /* this handle is one of the storage's `watches` */
    struct qi_origin *origin; /* if this handle is a rank's part of a view; a reference */
} qi_array;

extern const qi_handle_kind qi_array_kind;

static inline qn_array qi_no_array(qn_context *ctx)
{
    return (qn_array){ctx, 0, 0};
}

/* The array behind a handle, dense or sparse, or NULL after any error. */
qi_array *qi_array_get_any(qn_context *ctx, qn_array a);
/* The same, but a masked array stays one, so the layout may not be there. */
qi_array *qi_array_get_as_it_is(qn_context *ctx, qn_array a);
/* The first again, but it refuses a sparse matrix. */
qi_array *qi_array_get(qn_context *ctx, qn_array a);
/* qi_enter on the handle's context, and then the same. */
qi_array *qi_array_enter(const char *operation, qn_array a);
qn_dtype qi_array_dtype(const qi_array *array);
/* Refuses an array that is mapped, or with `for_reading`, one whose write was skipped. */
bool qi_array_check(qn_context *ctx, const qi_array *array, bool for_reading);
/* Whether `a` is a weak scalar whose value is known, and if so that value. A routine's inputs have
 * none while its body is traced. Raises nothing. */
bool qi_weak_value(qn_array a, qi_scalar *value);

/* A reference to the array's present value, or NULL after any error. A weak scalar takes the type
 * that it has on its own, except with qi_read_weak. */
qi_node *qi_read(qn_context *ctx, qn_array a);
qi_node *qi_read_weak(qn_context *ctx, qn_array a);

/* A new array with this value. It takes over the reference; a NULL node means that memory ran out,
 * unless an error is there already. */
qn_array qi_wrap(qn_context *ctx, qi_node *node);
/* The same, but it never computes the node, however deep that is. */
qn_array qi_wrap_as_it_is(qn_context *ctx, qi_node *node);
/* A new array over a buffer in row order. It takes over the reference, which may be NULL. */
qn_array qi_wrap_buffer(qn_context *ctx, qn_dtype dtype, const qn_shape *shape, qi_buffer *buffer);
/* A new handle to a changed copy of an array, with the same storage. */
qn_array qi_wrap_view(qn_context *ctx, const qi_array *view);
/* A new handle to the same array, to return where the argument itself would do. */
qn_array qi_own_handle(qn_array a);

/* Raises nothing. See shard/lower.h. */
bool qi_is_global(qn_array a);
/* Splits `result`, a new array in the shape of `model`, as that is split if it is global. */
qn_array qi_split_like(qn_array result, qn_array model);

/* A weak scalar that may be compiled into kernels. Use it only for fixed values. */
qn_array qi_literal(qn_context *ctx, qi_scalar value);

/* Refuses a bad shape or type. QN_DEFAULT_DTYPE becomes the device's widest float. */
bool qi_check_new(qn_context *ctx, qn_dtype *dtype, const qn_shape *shape);
/* A buffer for that many elements. */
qi_buffer *qi_buffer_for(qn_context *ctx, qn_dtype dtype, int64_t size);

/* Resolves axes as base/shape.h does, and raises the error. */
bool qi_check_axis(qn_context *ctx, int *axis, int rank);
bool qi_check_axes(qn_context *ctx, const qn_axes *axes, int rank, uint32_t *mask);

/* A public function that is made of others. Between qi_begin and qi_end, handles belong to a scope
 * of its own, and errors carry its name:
 *
 *     qi_compound call;
 *     if (!qi_begin(&call, a.context, __func__))
 *         return qi_no_array(a.context);
 *     return qi_end(&call, qn_sqrt(qn_var(a)));
 */
typedef struct qi_compound {
    qn_scope scope;
    qi_place place;
    qi_node *escaped; /* that of the operation which this one runs in the middle of */
} qi_compound;

bool qi_begin(qi_compound *call, qn_context *ctx, const char *operation);
/* The same for a function of two arrays, which must both be live handles of `ctx`. */
bool qi_begin_with(qi_compound *call, qn_context *ctx, const char *operation, qn_array a,
                   qn_array b);
/* Passes `result` to the caller's scope. After an error it gives an empty handle. */
qn_array qi_end(qi_compound *call, qn_array result);
/* The same for a list of results, which may be views. `call` is NULL if qi_begin failed. */
qn_status qi_end_list(qn_context *ctx, qi_compound *call, qn_array *results, size_t count);

/* The context of the first of two handles that has one. */
static inline qn_context *qi_either_context(qn_array a, qn_array b)
{
    return a.context ? a.context : b.context;
}

/* The same for a list, which may be NULL. */
static inline qn_context *qi_first_context(const qn_array *arrays, size_t count)
{
    for (size_t i = 0; arrays && i < count; i++)
        if (arrays[i].context)
            return arrays[i].context;
    return NULL;
}

#endif
