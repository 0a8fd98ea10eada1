/* Array handles: making them, reading their values as nodes, and asking about them. */
#include "array/array.h"

#include "array/history.h"
#include "array/masked.h"
#include "array/origin.h"
#include "array/outside.h"
#include "array/sparse_hooks.h"
#include "schedule/orphans.h"
#include "schedule/survey.h"

#include <stdlib.h>

/* Pending work deeper than this is computed, which bounds every walk over the graph. */
enum { MOST_DEPTH = 256 };

void qi_storage_release(qn_context *ctx, qi_storage *storage)
{
    if (--storage->references == 0) {
        qi_drop_masks(storage);
        qi_note_orphan(ctx, storage->node);
        qi_node_release(storage->node);
        qi_node_release(storage->shadow);
        qi_counted_release((qi_counted *)storage->sparse);
        qi_counted_release((qi_counted *)storage->imported);
        qi_counted_release((qi_counted *)storage->copy_of);
        free(storage->split);
        free(storage);
    }
}

static void destroy_array(qn_context *ctx, void *object)
{
    qi_array *array = object;
    qi_storage *storage = array->storage;
    if (storage->mapped && array->maps) {
        qi_cl_unmap(ctx->queue, qi_storage_buffer(storage)->memory, storage->mapped);
        storage->mapped = NULL;
    }
    if (array->watches && --storage->watches == 0)
        qi_node_unwatch(storage->node);
    qi_storage_release(ctx, storage);
    qi_counted_release((qi_counted *)array->origin);
    free(array);
}

const qi_handle_kind qi_array_kind = {"array", destroy_array};

qi_array *qi_array_get_any(qn_context *ctx, qn_array a)
{
    qi_array *array = qi_status(ctx) ? NULL : qi_handle_get(ctx, QI_HANDLE(a), &qi_array_kind);
    if (array && array->lacks_layout && !qi_compact(ctx, array))
        return NULL;
    return array && ctx->tracing && !qi_meet_array(ctx, a, array->storage) ? NULL : array;
}

qi_array *qi_array_get_as_it_is(qn_context *ctx, qn_array a)
{
    if (!qi_status(ctx) && qi_masked_of(ctx, a))
        return qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    return qi_array_get_any(ctx, a);
}

qi_array *qi_array_get(qn_context *ctx, qn_array a)
{
    qi_array *array = qi_array_get_any(ctx, a);
    if (!array || !array->storage->sparse)
        return array;
    qi_raise(ctx, QN_ERROR_UNSUPPORTED,
             "a sparse matrix does not take this operation; make it dense with todense, or work on "
             "its stored values");
    return NULL;
}

static qi_array *enter_any(const char *operation, qn_array a)
{
    return qi_enter(a.context, operation) ? qi_array_get_any(a.context, a) : NULL;
}

static qi_array *enter_as_it_is(const char *operation, qn_array a)
{
    return qi_enter(a.context, operation) ? qi_array_get_as_it_is(a.context, a) : NULL;
}

qi_array *qi_array_enter(const char *operation, qn_array a)
{
    return qi_enter(a.context, operation) ? qi_array_get(a.context, a) : NULL;
}

qn_dtype qi_array_dtype(const qi_array *array)
{
    qn_dtype stored = array->storage->node->dtype;
    return array->part == QI_PART_WHOLE ? stored : qi_types[stored].component;
}

static bool refuse_storage(qn_context *ctx, const qi_storage *storage)
{
    if (storage->mapped)
        return qi_fail(ctx, QN_ERROR_HANDLE, "the array is mapped; call qn_unmap first");
    if (storage->invalid)
        return qi_fail(ctx, QN_ERROR_HANDLE,
                       "the array is invalid, because an error kept it from being written; assign "
                       "all of it again");
    return qi_fail(ctx, QN_ERROR_HANDLE,
                   "the array has missed a write to the local part of a view that moves rows "
                   "between ranks; write to such a view with qn_sharded_assign, or to a copy");
}

bool qi_array_check(qn_context *ctx, const qi_array *array, bool for_reading)
{
    const qi_storage *storage = array->storage;
    bool is_unfit = storage->mapped || (for_reading && (storage->invalid || storage->lost_writes));
    return !is_unfit || refuse_storage(ctx, storage);
}

static const qi_node *weak_node(qn_array a)
{
    const qi_array *array = qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    if (!array || !array->storage->node->weak || array->storage->invalid ||
        array->layout.shape.rank > 0 || array->part != QI_PART_WHOLE)
        return NULL;
    return array->storage->node;
}

bool qi_weak_value(qn_array a, qi_scalar *value)
{
    const qi_node *node = weak_node(a);
    if (!node || node->variable || node->watched)
        return false;
    /* A trace that takes the value must end when the value does. */
    if (a.context->tracing)
        qi_array_get_any(a.context, a);
    *value = node->value;
    return true;
}

static qi_node *strengthen(qn_context *ctx, qi_node *node)
{
    if (!node || !node->weak)
        return node;
    qn_dtype dtype = qi_fit(ctx, node->dtype);
    if (qi_scalar_fits(node->value, dtype))
        return qi_node_cast(node, dtype);
    qi_raise(ctx, QN_ERROR_TYPE, "the integer %s needs 64 bits, which %s lacks",
             qi_scalar_show(node->value).text, ctx->device.info.name);
    qi_node_release(node);
    return NULL;
}

static qi_node *read_array(qn_context *ctx, qn_array a, bool keep_weak)
{
    const qi_array *array = qi_array_get(ctx, a);
    if (!array || !qi_array_check(ctx, array, true))
        return NULL;
    qi_node *node = qi_node_retain(array->storage->node);
    if (!keep_weak || array->layout.shape.rank > 0 || array->part != QI_PART_WHOLE)
        node = strengthen(ctx, node);
    node = qi_node_view(node, &array->layout);
    if (node && array->part != QI_PART_WHOLE)
        node = qi_node_op(&qi_ops[array->part == QI_PART_REAL ? QI_REAL_PART : QI_IMAG_PART],
                          qi_types[node->dtype].component, &array->layout.shape, &node);
    if (!node)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return node;
}

qi_node *qi_read(qn_context *ctx, qn_array a)
{
    return read_array(ctx, a, false);
}

qi_node *qi_read_weak(qn_context *ctx, qn_array a)
{
    return read_array(ctx, a, true);
}

qn_array qi_wrap_view(qn_context *ctx, const qi_array *view)
{
    qi_array *array = malloc(sizeof *array);
    if (!array) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return qi_no_array(ctx);
    }
    *array = *view;
    array->maps = array->watches = false;
    array->origin = NULL;
    array->storage->references++;
    qi_handle handle = qi_handle_create(ctx, &qi_array_kind, array);
    return (qn_array){ctx, handle.slot, handle.generation};
}

qn_array qi_own_handle(qn_array a)
{
    const qi_array *array = qi_array_get_as_it_is(a.context, a);
    qn_array handle = array ? qi_wrap_view(a.context, array) : qi_no_array(a.context);
    qi_array *own = array && array->origin ? qi_array_get_any(a.context, handle) : NULL;
    if (own) {
        own->origin = array->origin;
        own->origin->counted.references++;
    }
    return handle;
}

qn_array qn_alias(qn_array a)
{
    return qi_enter(a.context, __func__) ? qi_own_handle(a) : qi_no_array(a.context);
}

static qn_array wrap(qn_context *ctx, qi_node *node, bool pinned)
{
    qi_array array = {.storage = node && !ctx->status ? malloc(sizeof(qi_storage)) : NULL};
    if (!array.storage) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        qi_node_release(node);
        return qi_no_array(ctx);
    }
    *array.storage = (qi_storage){.references = 1, .node = node, .pinned = pinned};
    array.storage->made_in = ctx->tracing ? ctx->tracing->serial : 0;
    array.storage->is_alias = node->watched && node->references > 1;
    array.storage->stamp = ++ctx->stamp;
    qi_layout_dense(&array.layout, &node->layout.shape);
    qn_array handle = qi_wrap_view(ctx, &array);
    if (--array.storage->references == 0) {
        qi_node_release(node);
        free(array.storage);
    }
    return handle;
}

qn_array qi_wrap(qn_context *ctx, qi_node *node)
{
    bool shares_pinned = node && node->kind == QI_NODE_DATA && qi_buffer_of(node)->pinned;
    if (shares_pinned)
        node = qi_node_copy(node);
    if (node && !node->origin)
        node->origin = ctx->place.operation;
    bool is_deep =
        node && node->depth > MOST_DEPTH && qi_measure_depth(node, ++ctx->stamp) > MOST_DEPTH;
    /* A view may be far larger than what it shows, so the limit waits for the next operation. */
    if (node && (shares_pinned ||
                 (is_deep && (node->kind != QI_NODE_VIEW || node->depth > MOST_DEPTH + 8))))
        qi_evaluate_parts(ctx, &node, 1);
    return wrap(ctx, node, false);
}

qn_array qi_wrap_as_it_is(qn_context *ctx, qi_node *node)
{
    return wrap(ctx, node, false);
}

qn_array qi_wrap_buffer(qn_context *ctx, qn_dtype dtype, const qn_shape *shape, qi_buffer *buffer)
{
    bool pinned = buffer && buffer->pinned;
    qi_node *node = qi_node_data(dtype, shape, (qi_counted *)buffer);
    if (ctx->escaped && qi_is_inexact(dtype))
        node = qi_node_cut(node, qi_node_retain(ctx->escaped), ctx->place.operation);
    return wrap(ctx, node, pinned);
}

bool qi_is_global(qn_array a)
{
    const qi_array *array = qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    return array && array->storage->node->is_global;
}

qn_array qi_split_like(qn_array result, qn_array model)
{
    qn_context *ctx = result.context;
    if (!qi_is_global(model))
        return result;
    qi_node *like = qi_read(ctx, model);
    qi_node *node = like ? qi_node_split_like(qi_read(ctx, result), like) : NULL;
    qi_node_release(like);
    qn_free(result);
    return qi_wrap(ctx, node);
}

qn_array qi_literal(qn_context *ctx, qi_scalar value)
{
    return qi_status(ctx) ? qi_no_array(ctx) : qi_wrap(ctx, qi_node_weak(value, true));
}

bool qi_check_new(qn_context *ctx, qn_dtype *dtype, const qn_shape *shape)
{
    qi_error error;
    if (*dtype == QN_DEFAULT_DTYPE)
        *dtype = qi_fit(ctx, QN_F64);
    return qi_check_dtype(ctx, *dtype) &&
           (qi_shape_check(shape, &error) || qi_fail_with(ctx, &error));
}

qi_buffer *qi_buffer_for(qn_context *ctx, qn_dtype dtype, int64_t size)
{
    return qi_buffer_create(ctx, (uint64_t)size * qi_types[dtype].size, ctx->place.operation);
}

bool qi_check_axis(qn_context *ctx, int *axis, int rank)
{
    qi_error error;
    return qi_axis_resolve(axis, rank, &error) || qi_fail_with(ctx, &error);
}

bool qi_check_axes(qn_context *ctx, const qn_axes *axes, int rank, uint32_t *mask)
{
    qi_error error;
    return qi_axes_resolve(axes, rank, mask, &error) || qi_fail_with(ctx, &error);
}

bool qi_begin(qi_compound *call, qn_context *ctx, const char *operation)
{
    if (!qi_enter(ctx, operation))
        return false;
    call->place = ctx->place;
    ctx->place.pinned = true;
    call->scope = qn_scope_begin(ctx);
    if (ctx->status)
        ctx->place = call->place;
    call->escaped = NULL;
    if (!ctx->status && !call->place.pinned) {
        call->escaped = ctx->escaped;
        ctx->escaped = NULL;
    }
    return !ctx->status;
}

bool qi_begin_with(qi_compound *call, qn_context *ctx, const char *operation, qn_array a,
                   qn_array b)
{
    return qi_enter(ctx, operation) && qi_array_get_any(ctx, a) && qi_array_get_any(ctx, b) &&
           qi_begin(call, ctx, operation);
}

qn_array qi_end(qi_compound *call, qn_array result)
{
    qn_context *ctx = call->scope.context;
    if (ctx->escaped && !ctx->status && qi_is_set(result))
        result = qi_after_escape(result);
    if (!call->place.pinned) {
        qi_forget_escapes(ctx);
        ctx->escaped = call->escaped;
    }
    result = qn_scope_return(call->scope, ctx->status ? qi_no_array(ctx) : result);
    ctx->place = call->place;
    return result;
}

qn_status qi_end_list(qn_context *ctx, qi_compound *call, qn_array *results, size_t count)
{
    for (size_t i = 0; results && i < count; i++) {
        if (call && !qi_status(ctx))
            qi_scope_pass(call->scope, QI_HANDLE(results[i]));
        else
            results[i] = qi_no_array(ctx);
    }
    if (call)
        qi_end(call, qi_no_array(ctx));
    return qi_status(ctx);
}

qn_array qn_scope_return(qn_scope scope, qn_array result)
{
    qi_scope_return(__func__, scope, QI_HANDLE(result), &qi_array_kind);
    return result.context ? result : qi_no_array(scope.context);
}

qn_array qn_keep(qn_array a)
{
    qi_handle_keep(__func__, QI_HANDLE(a), &qi_array_kind);
    return a;
}

void qn_free(qn_array a)
{
    qi_handle_free(__func__, QI_HANDLE(a), &qi_array_kind);
}

qn_context *qn_context_of(qn_array a)
{
    return a.context;
}

qn_dtype qn_dtype_of(qn_array a)
{
    const qi_array *array = enter_as_it_is(__func__, a);
    return array ? qi_fit(a.context, qi_array_dtype(array)) : QN_DEFAULT_DTYPE;
}

qn_shape qn_shape_of(qn_array a)
{
    const qi_array *array = enter_any(__func__, a);
    return array ? qn_shape_from(array->layout.shape.rank, array->layout.shape.dims)
                 : (qn_shape){0};
}

int qn_ndim(qn_array a)
{
    const qi_array *array = enter_as_it_is(__func__, a);
    if (array && array->storage->masked)
        return qi_masked_rank(array->storage->masked);
    return array ? array->layout.shape.rank : 0;
}

int64_t qn_size(qn_array a)
{
    const qi_array *array = enter_any(__func__, a);
    return array ? qi_shape_size(&array->layout.shape) : 0;
}

int64_t qn_dim(qn_array a, int axis)
{
    const qi_array *array = enter_any(__func__, a);
    return array && qi_check_axis(a.context, &axis, array->layout.shape.rank)
               ? array->layout.shape.dims[axis]
               : 0;
}

bool qn_is_weak(qn_array a)
{
    return enter_as_it_is(__func__, a) && weak_node(a);
}
