/* Makes the handles of sharded sparse matrices, and of their parts. */
#include "shard/sparse.h"

#include "array/sparse_hooks.h"

#include <quern/view.h>

/* A new array with the pattern and the values of `array`. */
static qi_array *copy_matrix(qn_context *ctx, const qi_array *array, qn_array *handle)
{
    *handle = qi_wrap_as_it_is(ctx, array ? qi_node_retain(array->storage->node) : NULL);
    qi_array *copy = qi_array_get(ctx, *handle);
    if (!copy || !array)
        return NULL;
    copy->storage->sparse = array->storage->sparse;
    copy->storage->sparse->counted.references++;
    copy->layout = array->layout;
    copy->read_only = true;
    return copy;
}

/* A transpose shares the storage, so the split there is along an axis of the matrix as stored. */
static int stored_axis(const qi_array *array, int axis)
{
    return array->layout.strides[1] ? 1 - axis : axis;
}

qi_sharded qi_lowered_sparse(qn_array a)
{
    qn_context *ctx = a.context;
    if (!qi_is_global_sparse(a))
        return (qi_sharded){a};
    const qi_array *array = qi_array_get_any(ctx, a);
    qi_sharded lowered = {qi_no_array(ctx)};
    qi_array *local = copy_matrix(ctx, array, &lowered.local);
    if (!local)
        return lowered;
    const qi_split *split = array->storage->split;
    lowered.split = split ? qi_split_along(ctx, split, stored_axis(array, split->axis)) : NULL;
    lowered.is_generated = !split;
    local->layout.shape = qi_local_shape(ctx, local->layout.shape, lowered.split);
    return lowered;
}

qn_array qi_global_sparse(const qi_sharded *a)
{
    qn_context *ctx = a->local.context;
    if (!a->split && !a->is_generated)
        return a->local;
    qn_array handle;
    qi_array *global = copy_matrix(ctx, qi_array_get_any(ctx, a->local), &handle);
    if (!global)
        return handle;
    global->layout.shape = qi_whole_shape(a);
    global->storage->is_generated = !a->split;
    if (!a->split)
        return handle;
    global->storage->split = qi_split_copy(a->split);
    if (global->storage->split || qi_fail_memory(ctx))
        global->storage->split->axis = stored_axis(global, a->split->axis);
    return handle;
}

void qi_refuse_moving_entries(qn_context *ctx)
{
    qi_raise(ctx, QN_ERROR_UNSUPPORTED,
             "the entries of a sharded sparse matrix stay on their ranks; use todense first");
}

qn_array qi_sparse_part_for(const qi_sharded *a, const qi_split *wanted)
{
    qn_context *ctx = a->local.context;
    if (qi_split_equal(a->split, wanted) || wanted->count == 1)
        return a->local;
    if (a->split)
        qi_refuse_moving_entries(ctx);
    qi_range own = qi_own_range(ctx, wanted);
    return qn_slice(a->local, wanted->axis, own.first, own.end, 1);
}
