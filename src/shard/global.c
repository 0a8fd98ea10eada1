/* The public functions of global arrays: from the ranks' parts, and back to them. */
#include "array/masked.h"
#include "array/origin.h"
#include "array/sparse_hooks.h"
#include "array/storage.h"
#include "base/hash.h"
#include "shard/collectives.h"
#include "shard/lower.h"
#include "shard/sparse.h"
#include "shard/views.h"

#include <quern/view.h>
#include <stdlib.h>
#include <string.h>

static void destroy_ranks(void *state)
{
    qi_ranks *ranks = state;
    free((void *)ranks->communicator.shares);
    free(ranks->spare);
}

qn_status qn_context_set_communicator(qn_context *ctx, const qn_communicator *communicator)
{
    static const char KEY = 0;
    qn_communicator given;
    if (!qi_enter(ctx, __func__) || !qi_read_options(ctx, &given, sizeof given, communicator))
        return qi_status(ctx);
    if (ctx->ranks)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the context has a communicator already");
    if (given.rank < 0 || given.rank >= given.rank_count)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "there is no rank %d among %d", given.rank,
                 given.rank_count);
    if (!given.shares || !given.exchange || !given.allreduce)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "a communicator needs its shares and both functions");
    qi_ranks *ranks = ctx->status ? NULL : qi_attached(ctx, &KEY, sizeof *ranks, destroy_ranks);
    if (!ranks || !given.shares)
        return ctx->status;
    size_t bytes = (size_t)given.rank_count * sizeof *given.shares;
    double *shares = malloc(bytes);
    destroy_ranks(ranks);
    *ranks = (qi_ranks){{qi_evaluate_global}, given, malloc(qi_split_bytes(given.rank_count))};
    ranks->communicator.shares = shares ? memcpy(shares, given.shares, bytes) : NULL;
    if ((shares && ranks->spare) || qi_fail_memory(ctx))
        ctx->ranks = &ranks->evaluator;
    return ctx->status;
}

static bool begin(qi_compound *call, qn_context *ctx, const char *operation)
{
    if (qi_enter(ctx, operation) && !ctx->ranks)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the context has no other ranks; call qn_context_set_communicator first");
    return qi_begin(call, ctx, operation);
}

static void store_starts(const qi_split *split, int64_t *starts)
{
    starts[0] = 0;
    for (int rank = 0; rank < split->count; rank++)
        starts[rank + 1] = starts[rank] + qi_range_length(split->ranges[rank]);
}

qn_status qn_global_starts(qn_context *ctx, int64_t rows, int64_t *starts)
{
    qi_compound call;
    if (!begin(&call, ctx, __func__))
        return qi_status(ctx);
    if (rows < 0)
        qi_raise(ctx, QN_ERROR_SHAPE, "there cannot be %lld rows", (long long)rows);
    else if (!starts)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the list for the starts is NULL");
    else
        store_starts(qi_fair_split(ctx, 0, rows), starts);
    qi_end(&call, qi_no_array(ctx));
    return ctx->status;
}

static uint64_t hash_of(const qn_context *ctx, const int64_t *starts)
{
    size_t count = starts && starts[0] >= 0 ? (size_t)qi_communicator(ctx)->rank_count + 1 : 0;
    return count ? qi_hash_bytes((qi_hash){0}, starts, count * sizeof *starts).low : 0;
}

/* The split that `starts` gives `local`, or NULL. */
static const qi_split *checked_split(qn_context *ctx, qn_array local, const int64_t *starts)
{
    qn_shape shape = qn_shape_of(local);
    if (!starts)
        return NULL;
    const qi_split *split = qi_split_from_starts(ctx, starts);
    for (int rank = 0; rank < split->count; rank++)
        if (starts[0] != 0 || starts[rank] > starts[rank + 1])
            qi_raise(ctx, QN_ERROR_ARGUMENT, "the starts must rise from 0");
    int64_t rows = qi_range_length(qi_own_range(ctx, split));
    if (!shape.rank || shape.dims[0] != rows)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "the local array has shape %s, and this rank's share is %lld rows",
                 qi_shape_show(&shape).text, (long long)rows);
    return split;
}

/* A global array that remembers `local`, so that its views can become views of that. */
static qn_array imported(qn_array local, const qi_split *split)
{
    qn_context *ctx = local.context;
    qn_array global = qi_global_of(&(qi_sharded){local, split});
    const qi_array *array = qi_array_get(ctx, global);
    if (array)
        array->storage->imported = qi_origin_create(ctx, qi_array_get(ctx, local), split);
    return global;
}

/* The same for the copy that stands for a view, whose own views then show the array behind it. */
static qn_array imported_copy(qn_array local, const qi_split *split, qi_origin *origin)
{
    qn_context *ctx = local.context;
    qn_array global = split ? qi_global_of(&(qi_sharded){local, split}) : qn_copy(local);
    qi_array *array = qi_array_get(ctx, global);
    if (array) {
        array->read_only = qi_array_get(ctx, local)->read_only;
        array->storage->imported = origin;
        origin->counted.references++;
    }
    return global;
}

static qn_array view_of(qn_array global, const qi_origin *origin, bool read_only)
{
    const qi_array *whole = qi_array_get(global.context, global);
    if (!whole)
        return global;
    const qi_array view = {whole->storage, origin->layout, origin->part, read_only};
    return qi_wrap_view(global.context, &view);
}

/* This rank's rows, in the ranks' order. Sets the starts. */
static qn_array by_rows(qi_sharded a, int64_t *starts)
{
    qn_context *ctx = a.local.context;
    starts[0] = -1;
    if (!a.split && !a.is_generated)
        return a.local;
    const qi_split *split = a.split;
    if (!split || split->axis != 0 || !qi_is_in_rank_order(split))
        split = qi_fair_split(ctx, 0, qi_whole_shape(&a).dims[0]);
    store_starts(split, starts);
    return qi_sparse_hooks_of(a.local) ? qi_sparse_part_for(&a, split) : qi_part_for(&a, split);
}

static void note_copied(qi_origin *origin, qi_storage *copy)
{
    qi_node_release(origin->copied);
    origin->copied = qi_node_retain(copy->node);
    origin->writes = origin->array.storage->writes;
}

/* Makes the copy that stands for a view again. Its rows are split as they were. */
static void copy_again(qn_context *ctx, qi_origin *origin, qi_storage *copy)
{
    qn_array array = imported(qi_wrap_view(ctx, &origin->array), origin->split);
    size_t count = (size_t)origin->split->count + 1;
    int64_t *starts = qi_scope_own(ctx, calloc(count, sizeof *starts));
    if (!starts)
        return;
    qi_node *node = qi_read(ctx, by_rows(qi_lowered(view_of(array, origin, false)), starts));
    if (node && !copy->pinned && qi_replace_node(ctx, copy, qi_node_retain(node)))
        note_copied(origin, copy);
    qi_node_release(node);
}

typedef enum copy_state { IS_CURRENT, IS_BEHIND, IS_ITS_OWN } copy_state;

/* A rank sees only its own writes, so the ranks agree on the worst. */
static copy_state state_of(qn_context *ctx, const qi_origin *origin)
{
    uint64_t state = origin->writes == origin->array.storage->writes ? IS_CURRENT : IS_BEHIND;
    if (origin->was_written)
        state = IS_ITS_OWN;
    const qn_communicator *ranks = qi_communicator(ctx);
    if (!ctx->status)
        ranks->allreduce(origin->starts, QN_ALLREDUCE_MAX, QN_U64, &state, 1, true, ranks->user);
    return (copy_state)state;
}

/* The array that `local` and `starts` are a view of, or NULL. */
static qi_origin *origin_of(qn_context *ctx, const qi_array *local, const int64_t *starts)
{
    return local && local->origin && local->origin->starts == hash_of(ctx, starts) ? local->origin
                                                                                   : NULL;
}

static qn_array from_local(qn_context *ctx, qn_array local, const int64_t *starts)
{
    if (!starts && qi_array_get_as_it_is(ctx, local) && qi_masked_of(ctx, local))
        return qi_own_handle(local);
    const qi_split *split = checked_split(ctx, local, starts);
    const qi_array *array = qi_array_get_any(ctx, local);
    if (array && array->storage->sparse)
        return qi_own_handle(qi_global_sparse(&(qi_sharded){local, split}));
    qi_origin *origin = origin_of(ctx, array, starts);
    if (origin && !origin->moves)
        return view_of(imported(qi_wrap_view(ctx, &origin->array), origin->split), origin,
                       array->read_only);
    /* As in NumPy, a single element keeps the value that it was read with. */
    if (origin && origin->layout.shape.rank > 0) {
        copy_state state = state_of(ctx, origin);
        if (state == IS_BEHIND)
            copy_again(ctx, origin, array->storage);
        if (state != IS_ITS_OWN)
            return imported_copy(local, split, origin);
    }
    return split ? imported(local, split) : qi_own_handle(local);
}

qn_array qn_global_from_local(qn_array local, const int64_t *starts)
{
    qi_compound call;
    if (!begin(&call, local.context, __func__))
        return qi_no_array(local.context);
    return qi_end(&call, from_local(local.context, local, starts));
}

/* A view of the imported array's own rows, if strides can give it. */
static qn_array local_view(qn_context *ctx, const qi_array *view, qi_origin *origin,
                           int64_t *starts)
{
    qi_array local = origin->array;
    qi_layout layout = view->layout;
    const qi_split *split =
        qi_view_in_place(ctx, &view->storage->node->layout.shape, origin->split, &layout);
    origin->moves = !split || (split->count > 1 && split->axis != 0) || !qi_is_in_rank_order(split);
    if (origin->moves ||
        (qi_shape_size(&layout.shape) && !qi_layout_through(&layout, &local.layout)))
        return qi_no_array(ctx);
    local.layout = layout;
    local.part = view->part == QI_PART_WHOLE ? local.part : view->part;
    local.read_only |= view->read_only;
    return by_rows((qi_sharded){qi_wrap_view(ctx, &local), split}, starts);
}

static qn_array view_to_local(qn_context *ctx, qn_array a, const qi_array *view, int64_t *starts)
{
    const qi_origin *whole = view->storage->imported;
    qi_origin *origin = qi_origin_create(ctx, &whole->array, whole->split);
    if (!origin)
        return qi_no_array(ctx);
    origin->layout = view->layout;
    origin->part = view->part;
    qn_array local = local_view(ctx, view, origin, starts);
    bool is_copy = !qi_is_set(local);
    if (is_copy)
        local = qi_wrap(ctx, qi_read(ctx, by_rows(qi_lowered(a), starts)));
    origin->starts = hash_of(ctx, starts);
    qi_array *array = qi_array_get(ctx, local);
    if (!array) {
        qi_counted_release(&origin->counted);
        return local;
    }
    array->origin = origin;
    array->read_only = view->read_only || whole->array.read_only;
    if (is_copy) {
        array->storage->copy_of = origin;
        origin->counted.references++;
        note_copied(origin, array->storage);
    }
    return local;
}

/* A view of an imported copy as one of the array behind that. Where strides cannot give it, NumPy
 * would have made a copy, and so does this. */
static qn_array seen_through(qn_context *ctx, qn_array a, const qi_array *view)
{
    qi_origin both = *view->storage->imported;
    qi_layout layout = view->layout;
    if (qi_shape_size(&layout.shape) == 0 || !qi_layout_through(&layout, &both.layout))
        return qn_copy(a);
    both.layout = layout;
    both.part = view->part == QI_PART_WHOLE ? both.part : view->part;
    return view_of(imported(qi_wrap_view(ctx, &both.array), both.split), &both, view->read_only);
}

static qn_array to_local(qn_context *ctx, qn_array a, int64_t *starts)
{
    starts[0] = -1;
    const qi_array *array = qi_array_get_as_it_is(ctx, a);
    if (!array)
        return qi_no_array(ctx);
    if (qi_is_global_sparse(a))
        return qi_own_handle(by_rows(qi_lowered_sparse(a), starts));
    const qi_origin *origin = array->storage->writes ? NULL : array->storage->imported;
    if (origin && origin->copied)
        return to_local(ctx, seen_through(ctx, a, array), starts);
    if (origin)
        return view_to_local(ctx, a, array, starts);
    if (!qi_is_global(a))
        return qi_own_handle(a);
    return qi_wrap(ctx, qi_read(ctx, by_rows(qi_lowered(a), starts)));
}

/* Lowering them together lets their reductions share kernels and messages. */
static void lower_all(qn_context *ctx, const qn_array *arrays, size_t count)
{
    qi_node **nodes = qi_scope_own(ctx, calloc(count, sizeof(qi_node *)));
    for (size_t i = 0; nodes && i < count; i++) {
        const qi_array *array = qi_array_get_as_it_is(ctx, arrays[i]);
        nodes[i] = array ? array->storage->node : NULL;
    }
    if (nodes)
        qi_lower(ctx, nodes, count);
}

qn_status qn_global_to_local(const qn_array *arrays, size_t count, qn_array *locals,
                             int64_t *starts)
{
    qn_context *ctx = qi_first_context(arrays, count);
    if (!count)
        return QN_OK;
    qi_compound call;
    if (begin(&call, ctx, __func__)) {
        if (!locals || !starts)
            qi_raise(ctx, QN_ERROR_ARGUMENT, "the list of results or of starts is NULL");
        lower_all(ctx, arrays, count);
        size_t room = (size_t)qi_communicator(ctx)->rank_count + 1;
        for (size_t i = 0; locals && starts && i < count && !ctx->status; i++)
            locals[i] = to_local(ctx, arrays[i], starts + i * room);
        for (size_t i = 0; locals && i < count && !ctx->status; i++)
            qi_scope_pass(call.scope, QI_HANDLE(locals[i]));
        qi_end(&call, qi_no_array(ctx));
    }
    for (size_t i = 0; locals && i < count && qi_status(ctx); i++)
        locals[i] = qi_no_array(ctx);
    return qi_status(ctx);
}

static qn_array rows_between(qn_context *ctx, qn_array whole, const int64_t *bounds)
{
    int64_t length = qn_dim(whole, 0);
    qi_split *wanted = qi_new_split(ctx, 0, length);
    bool wraps = false;
    for (int rank = 0; rank < wanted->count; rank++) {
        qi_range range = wanted->ranges[rank] =
            qi_range_from(bounds[2 * rank], bounds[2 * rank + 1]);
        wraps |= range.first < 0 || range.end > length;
        if (range.first < -length || range.end > 2 * length)
            qi_raise(ctx, QN_ERROR_INDEX, "rows %lld to %lld are out of range for %lld rows",
                     (long long)range.first, (long long)range.end, (long long)length);
    }
    qi_sharded a = qi_lowered(whole);
    if (wraps && (!a.split || a.split->axis != 0))
        a = qi_resplit(&a, qi_fair_split(ctx, 0, length));
    return qi_wrap(ctx, qi_read(ctx, qi_part_for(&a, wanted)));
}

qn_array qn_global_fetch_rows(qn_array a, const int64_t *bounds)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (!bounds)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the list of bounds is NULL");
    return qi_end(&call, bounds ? rows_between(ctx, a, bounds) : qi_no_array(ctx));
}

static void assign_through(qn_context *ctx, qi_origin *origin, const qi_array *copy, qn_array value)
{
    qn_array local = qi_wrap_view(ctx, &origin->array);
    qn_array global = qi_global_of(&(qi_sharded){local, origin->split});
    qn_assign(view_of(global, origin, copy->read_only), value);
    const qi_sharded written = qi_lowered(global);
    qn_array rows = qi_part_for(&written, origin->split);
    if (!ctx->status)
        qn_assign(local, rows);
    copy_again(ctx, origin, copy->storage);
}

static void assign_rows(qn_context *ctx, qn_array local, const qi_split *split, qn_array value)
{
    const qi_array *array = qi_array_get(ctx, local);
    qi_node *given = qi_read_weak(ctx, value);
    if (!given)
        return;
    const qn_shape shape = qi_whole_shape(&(qi_sharded){local, split});
    qn_broadcast_to(qn_zeros(ctx, QN_BOOL, given->layout.shape), shape);
    qi_node *node = ctx->status ? NULL : qi_conform(ctx, given, qi_array_dtype(array), &shape);
    qi_node_release(given);
    const qi_sharded from = qi_lowered(qi_wrap_as_it_is(ctx, node));
    if (from.split && !split)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the target is replicated and the value is sharded; use qn_sharded_gather");
    qn_array rows = split ? qi_part_for(&from, split) : from.local;
    if (!ctx->status)
        qn_assign(local, rows);
}

qn_status qn_global_assign(qn_array local, const int64_t *starts, qn_array value)
{
    qn_context *ctx = qi_either_context(local, value);
    qi_compound call;
    if (!begin(&call, ctx, __func__)) {
        qi_invalidate(local);
        return qi_status(ctx);
    }
    const qi_split *split = checked_split(ctx, local, starts);
    const qi_array *array = qi_array_get(ctx, local);
    qi_origin *origin = origin_of(ctx, array, starts);
    if (origin && origin->moves && state_of(ctx, origin) != IS_ITS_OWN)
        assign_through(ctx, origin, array, value);
    else
        assign_rows(ctx, local, split, value);
    qi_end(&call, qi_no_array(ctx));
    return ctx->status;
}
