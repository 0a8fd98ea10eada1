/* The functions of formulas that ask about shapes, make views and join arrays. */
#include "formula/core/arguments.h"
#include "formula/python.h"

#include <quern/rearrange.h>
#include <quern/view.h>

static qn_array give_shape(qi_call *call, qn_shape shape)
{
    qn_array lengths[QN_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        lengths[axis] = qn_scalar_int(call->ctx, shape.dims[axis]);
    return qi_give_tuple(call, lengths, shape.rank);
}

static qn_array run_shape(qi_call *call)
{
    return give_shape(call, qn_shape_of(qi_array_at(call, 0)));
}

static qn_array run_size(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    return qn_scalar_int(call->ctx,
                         qi_given(call, 1) ? qn_dim(a, qi_axis_at(call, 1)) : qn_size(a));
}

static qn_array run_ndim(qi_call *call)
{
    return qn_scalar_int(call->ctx, qn_ndim(qi_array_at(call, 0)));
}

static qn_array run_len(qi_call *call)
{
    const qi_value *value = &call->arguments[0];
    return qn_scalar_int(call->ctx,
                         qi_is_sequence(value) ? value->count : qn_len(qi_array_at(call, 0)));
}

static qn_array run_item(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    const qn_shape place = qi_given(call, 1) ? qi_shape_at(call, 1) : QN_SHAPE();
    if (place.rank == 0 && qn_size(a) != 1)
        qi_raise(call->ctx, QN_ERROR_SHAPE, "an array of %lld elements needs an index",
                 (long long)qn_size(a));
    else if (place.rank > 1 && place.rank != qn_ndim(a))
        qi_raise(call->ctx, QN_ERROR_INDEX, "%d indices do not fit %d axes", place.rank,
                 qn_ndim(a));
    if (place.rank == 1)
        a = qn_ravel(a);
    for (int i = 0; i < place.rank; i++)
        a = qn_index(a, 0, place.dims[i]);
    return qi_python_item(a);
}

static qn_array run_reshape(qi_call *call)
{
    return qn_reshape(qi_array_at(call, 0), qi_shape_at(call, 1));
}

static qn_array run_broadcast_to(qi_call *call)
{
    return qn_broadcast_to(qi_array_at(call, 0), qi_shape_at(call, 1));
}

static qn_array run_over_axes(qi_call *call)
{
    return call->function->over_axes(qi_array_at(call, 0), qi_axes_at(call, 1));
}

static qn_array run_swapaxes(qi_call *call)
{
    return qn_swapaxes(qi_array_at(call, 0), qi_axis_at(call, 1), qi_axis_at(call, 2));
}

static qn_array run_moveaxis(qi_call *call)
{
    if (!qi_given(call, 1) || !qi_given(call, 2))
        qi_raise(call->ctx, QN_ERROR_TYPE, "the axes must be integers, not None");
    return qn_moveaxis_axes(qi_array_at(call, 0), qi_axes_at(call, 1), qi_axes_at(call, 2));
}

static qn_array run_diagonal(qi_call *call)
{
    return qn_diagonal_axes(qi_array_at(call, 0), qi_int_at(call, 1), qi_axis_at(call, 2),
                            qi_axis_at(call, 3));
}

/* The arrays to join, in the type that the last argument names if there are others. */
static qn_array *parts_of(const qi_call *call, size_t *count)
{
    qn_dtype dtype = call->count > 1 ? qi_dtype_at(call, call->count - 1) : QN_DEFAULT_DTYPE;
    qn_array *arrays = qi_rows_at(call, 0, count);
    for (size_t i = 0; i < *count; i++)
        arrays[i] = qi_in_type(arrays[i], dtype);
    return arrays;
}

static qn_array run_concatenate(qi_call *call)
{
    size_t count;
    qn_array *arrays = parts_of(call, &count);
    for (size_t i = 0; i < count && !qi_given(call, 1); i++)
        arrays[i] = qn_ravel(arrays[i]);
    return qn_concatenate(arrays, count, qi_given(call, 1) ? qi_axis_at(call, 1) : 0);
}

static qn_array run_append(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), values = qi_array_at(call, 1);
    return qi_given(call, 2) ? qn_append_axis(a, values, qi_axis_at(call, 2))
                             : qn_append(a, values);
}

static qn_array run_stack(qi_call *call)
{
    size_t count;
    qn_array *arrays = parts_of(call, &count);
    return qn_stack(arrays, count, qi_axis_at(call, 1));
}

enum { SIDE_BY_SIDE, AS_ROWS, AS_COLUMNS, IN_DEPTH };

static qn_array run_stack_along(qi_call *call)
{
    static qn_array (*const WAYS[])(const qn_array *, size_t) = {[SIDE_BY_SIDE] = qn_hstack,
                                                                 [AS_ROWS] = qn_vstack,
                                                                 [AS_COLUMNS] = qn_column_stack,
                                                                 [IN_DEPTH] = qn_dstack};
    size_t count;
    qn_array *arrays = parts_of(call, &count);
    return WAYS[call->function->variant](arrays, count);
}

static qn_array run_broadcast_shapes(qi_call *call)
{
    const qi_value all = call->arguments[0];
    qn_shape pair[2] = {{0}};
    for (int i = 0; i < all.count; i++) {
        call->arguments[0] = all.items[i];
        pair[1] = qi_shape_at(call, 0);
        pair[0] = qn_broadcast_shapes(call->ctx, pair, 2);
    }
    call->arguments[0] = all;
    return give_shape(call, pair[0]);
}

static qn_array run_broadcast_arrays(qi_call *call)
{
    size_t count = 0;
    qn_array *arrays = qi_given(call, 0) ? qi_arrays_at(call, 0, &count) : NULL;
    qn_broadcast_arrays(arrays, count, arrays);
    return qi_give_tuple(call, arrays, (int)count);
}

/* One array gives an array, and several a tuple. */
static qn_array run_on_each(qi_call *call)
{
    size_t count;
    qn_array *arrays = qi_arrays_at(call, 0, &count);
    for (size_t i = 0; i < count; i++)
        arrays[i] = call->function->unary(arrays[i]);
    return count == 1 ? arrays[0] : qi_give_tuple(call, arrays, (int)count);
}

static qn_array run_rot90(qi_call *call)
{
    const qn_axes plane = qi_given(call, 2) ? qi_axes_at(call, 2) : QN_AXES(0, 1);
    if (plane.count != 2)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "'axes' must be a pair");
    return qn_rot90(qi_array_at(call, 0), (int)(qi_int_at(call, 1) % 4), plane.axis[0],
                    plane.axis[1]);
}

static qn_array run_view(qi_call *call)
{
    return qn_view(qi_array_at(call, 0), qi_dtype_at(call, 1));
}

static int greatest_rank(const qi_value *value, int depth)
{
    int rank = value->kind == QI_VALUE_ARRAY ? qn_ndim(value->array) : 0;
    for (int i = 0; depth > 0 && i < value->count; i++)
        rank = (int)qi_max(rank, greatest_rank(&value->items[i], depth - 1));
    return rank;
}

/* Joins lists that are `depth` deep, the innermost along the last axis. */
static qn_array join_blocks(const qi_call *call, const qi_value *value, int depth, int rank)
{
    qn_context *ctx = call->ctx;
    if (depth > 0 ? !qi_is_sequence(value) || !value->count : qi_is_sequence(value))
        qi_raise(ctx, QN_ERROR_SHAPE, "the lists must all be equally deep, and none empty");
    if (depth == 0) {
        qn_array block = qi_value_array(ctx, value, "each block");
        for (int has = qn_ndim(block); has < rank; has++)
            block = qn_expand_dims(block, 0);
        return block;
    }
    qn_array *parts = qi_room_for(call, value->count);
    for (int i = 0; parts && i < value->count && !ctx->status; i++)
        parts[i] = join_blocks(call, &value->items[i], depth - 1, rank);
    return ctx->status ? qi_no_array(ctx) : qn_concatenate(parts, (size_t)value->count, -depth);
}

static qn_array run_block(qi_call *call)
{
    enum { MOST_BLOCKS = 1 << 16 };
    int depth = 0;
    int64_t count = 1;
    for (const qi_value *at = call->arguments; qi_is_sequence(at); at = at->items) {
        count *= qi_max(at->count, 1);
        if (++depth > QN_MAX_RANK || count > MOST_BLOCKS) {
            qi_raise(call->ctx, QN_ERROR_LIMIT, "there can be %d levels and %d blocks", QN_MAX_RANK,
                     MOST_BLOCKS);
            return qi_no_array(call->ctx);
        }
    }
    int rank = (int)qi_max(depth, greatest_rank(call->arguments, depth));
    return qn_copy(join_blocks(call, call->arguments, depth, rank));
}

static const qi_function FUNCTIONS[] = {
    {"shape", "a", "the tuple of lengths", run_shape},
    {"size", "a, axis=None", "the number of elements", run_size},
    {"ndim", "a", "the number of axes", run_ndim},
    {"len", "a", "the length of the first axis", run_len},
    {"item", "a, *index=None", "one element as a plain number, read from the device", run_item},
    {"reshape", "a, *shape", "the same elements in another shape; one length may be -1",
     run_reshape},
    {"ravel", "a", "the elements along one axis", qi_run_unary, qn_ravel},
    {"flatten", "a", "the same, and never a view", qi_run_unary, qn_flatten},
    {"transpose", "a, *axes=None", "the axes reversed, or in the given order", run_over_axes,
     .over_axes = qn_transpose_axes},
    {"matrix_transpose", "a", "the last two axes swapped", qi_run_unary, qn_matrix_transpose},
    {"swapaxes", "a, axis1, axis2", "two axes swapped", run_swapaxes},
    {"moveaxis", "a, source, destination", "with axes moved", run_moveaxis},
    {"broadcast_to", "a, shape", "a, repeated to fill the shape", run_broadcast_to},
    {"broadcast_arrays", "*args=None", "the tuple of the arrays, broadcast to one shape",
     run_broadcast_arrays},
    {"broadcast_shapes", "*args=None", "the shape to which the shapes broadcast",
     run_broadcast_shapes},
    {"atleast_1d", "*arys", "with at least one axis", run_on_each, qn_atleast_1d},
    {"atleast_2d", "*arys", "with at least two axes", run_on_each, qn_atleast_2d},
    {"atleast_3d", "*arys", "with at least three axes", run_on_each, qn_atleast_3d},
    {"squeeze", "a, axis=None", "without axes of length 1", run_over_axes,
     .over_axes = qn_squeeze_axes},
    {"expand_dims", "a, axis", "with new axes of length 1", run_over_axes,
     .over_axes = qn_expand_dims_axes},
    {"flip", "a, axis=None", "in reverse order", run_over_axes, .over_axes = qn_flip_axes},
    {"flipud", "a", "the rows in reverse order", qi_run_unary, qn_flipud},
    {"fliplr", "a", "the columns in reverse order", qi_run_unary, qn_fliplr},
    {"rot90", "m, k=1, axes=None", "turned by k right angles, by default in the first two axes",
     run_rot90},
    {"view", "a, dtype=None", "the bytes as another type, in a read-only copy", run_view},
    {"diagonal", "a, offset=0, axis1=0, axis2=1", "a diagonal, as the last axis", run_diagonal},
    {"concatenate", "arrays, axis=0, *, dtype=None", "joined along an axis that they have",
     run_concatenate},
    {"append", "arr, values, axis=None", "the two joined, flattened unless an axis is given",
     run_append},
    {"stack", "arrays, axis=0, *, dtype=None", "joined along a new axis", run_stack},
    {"hstack", "arrays, *, dtype=None", "joined side by side", run_stack_along,
     .variant = SIDE_BY_SIDE},
    {"vstack", "arrays, *, dtype=None", "joined as rows", run_stack_along, .variant = AS_ROWS},
    {"column_stack", "arrays", "joined as columns", run_stack_along, .variant = AS_COLUMNS},
    {"dstack", "tup", "joined along the third axis", run_stack_along, .variant = IN_DEPTH},
    {"block", "arrays", "nested lists of blocks, joined", run_block},
};

const qi_topic qi_topic_shapes = {"Shapes and views", FUNCTIONS, QI_COUNT(FUNCTIONS)};
