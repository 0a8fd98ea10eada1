/* Turns arrays of indices into checked positions, and reads an array at them. */
#include "topics/index/places.h"

#include "array/elementwise.h"
#include "array/storage.h"
#include "graph/apply.h"

#include <quern/elementwise.h>
#include <quern/view.h>

/* Of an index and the length of its axis. */
static const qi_op FROM_END = {"from_end", 2, .integer = "$0 + ($0 < ($V)0 ? $1 : ($V)0)",
                               .natural = "$0"};
static const qi_op IN_RANGE = {"in_range", 2, .result = QI_RESULT_BOOL,
                               .integer = "$U($0) < $U($1)"};

/* The sum of the indices times their strides, and whether all were in range. */
typedef struct offsets {
    qn_array sum;
    qn_array holds; /* empty where nothing needs checking */
} offsets;

static bool is_there(qn_array a)
{
    return a.generation != 0;
}

static qn_dtype type_reaching(int64_t reach)
{
    return reach > INT32_MAX ? QN_I64 : QN_I32;
}

qn_array qi_counting(qn_context *ctx, int64_t count, int64_t reach)
{
    return qn_arange_int(ctx, type_reaching(qi_max(count, reach)), 0, count, 1);
}

qn_array qi_as_indices(qn_array indices)
{
    qn_dtype dtype = qn_dtype_of(indices);
    if (qi_is_integer(dtype))
        return indices;
    if (qn_size(indices) > 0)
        qi_raise(indices.context, QN_ERROR_TYPE, "indices must be integers, not %s; %s",
                 qi_types[dtype].name,
                 dtype == QN_BOOL ? "flatnonzero gives those of a mask" : "convert with astype");
    return qn_astype(indices, QN_I32);
}

qn_array qi_conformed(qn_context *ctx, qn_array values, qn_dtype dtype, qn_shape shape)
{
    qi_node *given = qi_read_weak(ctx, values);
    qi_node *node = given ? qi_conform(ctx, given, dtype, &shape) : NULL;
    qi_node_release(given);
    return qi_wrap(ctx, node);
}

/* An index that is known on the host is refused at once. */
static void check_known(qn_array index, int64_t length)
{
    qi_scalar number;
    if (qi_weak_value(index, &number) &&
        (number.dtype == QN_U64 || number.integer < -length || number.integer >= length))
        qi_raise(index.context, QN_ERROR_INDEX,
                 "index %s is out of range for an axis of length %lld", qi_scalar_show(number).text,
                 (long long)length);
}

/* Indices are checked in a type that holds both them and the length, and narrowed only then. */
static void add_index(offsets *found, qn_array index, int64_t length, int64_t stride,
                      qn_index_mode mode, qn_dtype position_type)
{
    qn_context *ctx = index.context;
    qn_dtype dtype = qn_dtype_of(index), least = type_reaching(length);
    index = qn_astype(index, qi_types[dtype].size < qi_types[least].size ? least : dtype);
    if (mode == QN_INDEX_RAISE) {
        qn_array end = qi_literal(ctx, qi_scalar_int(length));
        index = qi_elementwise(NULL, &FROM_END, (const qn_array[]){index, end});
        qn_array holds = qi_elementwise(NULL, &IN_RANGE, (const qn_array[]){index, end});
        found->holds = is_there(found->holds) ? qn_logical_and(found->holds, holds) : holds;
    } else if (mode == QN_INDEX_WRAP) {
        index = qn_remainder(index, qn_scalar_int(ctx, length));
    } else if (mode == QN_INDEX_CLIP) {
        index = qn_clip(index, qi_literal(ctx, qi_scalar_int(0)),
                        qi_literal(ctx, qi_scalar_int(length - 1)));
    }
    index = qn_astype(index, position_type);
    if (stride != 1)
        index = qn_multiply(index, qi_literal(ctx, qi_scalar_int(stride)));
    found->sum = is_there(found->sum) ? qn_add(found->sum, index) : index;
}

static bool joint_shape(qn_context *ctx, qi_picking picking, qn_shape *joint)
{
    *joint = (qn_shape){0};
    for (size_t i = 0; i < picking.count; i++) {
        const qi_array *index = qi_array_get(ctx, picking.indices[i]);
        if (!index)
            return false;
        if (!qi_shape_broadcast(joint, &index->layout.shape))
            return qi_fail(ctx, QN_ERROR_SHAPE, "indices of shapes %s and %s do not broadcast",
                           qi_shape_show(joint).text, qi_shape_show(&index->layout.shape).text);
    }
    return true;
}

/* The layout of the result with every index at 0. */
static bool base_along(qn_context *ctx, qi_layout *base, int axis, const qn_shape *joint)
{
    const qn_shape whole = base->shape;
    base->shape.dims[axis] = 1;
    base->strides[axis] = 0;
    qn_shape shape = base->shape;
    return (joint->rank == whole.rank && qi_shape_broadcast(&shape, joint) &&
            qi_layout_broadcast(base, &shape)) ||
           qi_fail(ctx, QN_ERROR_SHAPE,
                   "indices of shape %s must match the array's shape %s, except along axis %d",
                   qi_shape_show(joint).text, qi_shape_show(&whole).text, axis);
}

static bool base_around(qn_context *ctx, qi_layout *base, int axis, int count,
                        const qn_shape *joint)
{
    const qi_layout whole = *base;
    base->shape.rank += joint->rank - count;
    if (base->shape.rank > QN_MAX_RANK)
        return qi_fail(ctx, QN_ERROR_LIMIT, "an array has at most %d axes", QN_MAX_RANK);
    for (int i = axis; i < base->shape.rank; i++) {
        int after = i - joint->rank + count;
        bool indexed = i < axis + joint->rank;
        base->shape.dims[i] = indexed ? joint->dims[i - axis] : whole.shape.dims[after];
        base->strides[i] = indexed ? 0 : whole.strides[after];
    }
    return true;
}

static bool check_picking(qn_context *ctx, const qn_shape *shape, qi_picking *picking)
{
    if (!qi_check_axis(ctx, &picking->axis, shape->rank))
        return false;
    if (!picking->indices || !picking->count)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "there must be at least one array of indices");
    return picking->count <= (size_t)(shape->rank - picking->axis) ||
           qi_fail(ctx, QN_ERROR_INDEX, "%zu indices were given from axis %d of shape %s",
                   picking->count, picking->axis, qi_shape_show(shape).text);
}

static bool is_zero(const qi_layout *base)
{
    bool zero = base->offset == 0;
    for (int axis = 0; axis < base->shape.rank; axis++)
        zero &= base->strides[axis] == 0 || base->shape.dims[axis] == 1;
    return zero;
}

qi_node *qi_positions_in(const qi_layout *layout, int64_t extent, qn_dtype dtype)
{
    return qi_node_view(qi_node_position(dtype, &(qn_shape){1, {extent}}), layout);
}

qn_array qi_places(qn_context *ctx, const qi_layout *layout, int64_t extent, qi_picking picking,
                   qi_bad_index bad)
{
    qi_layout base = *layout;
    qn_shape joint;
    qn_dtype dtype = type_reaching(extent);
    if (!check_picking(ctx, &layout->shape, &picking) || !joint_shape(ctx, picking, &joint) ||
        !(picking.along ? base_along(ctx, &base, picking.axis, &joint)
                        : base_around(ctx, &base, picking.axis, (int)picking.count, &joint)) ||
        !qi_check_new(ctx, &dtype, &base.shape))
        return qi_no_array(ctx);

    offsets found = {qi_no_array(ctx), qi_no_array(ctx)};
    for (int i = 0, axis = picking.axis; i < (int)picking.count; i++, axis++) {
        qn_array index = qi_as_indices(picking.indices[i]);
        if (picking.mode == QN_INDEX_RAISE)
            check_known(index, layout->shape.dims[axis]);
        if (layout->shape.dims[axis] == 0 && qi_shape_size(&joint) > 0)
            qi_raise(ctx, QN_ERROR_INDEX, "every index is out of range for an axis of length 0");
        for (int rank = picking.axis + joint.rank; !picking.along && rank < base.shape.rank; rank++)
            index = qn_expand_dims(index, -1);
        if (ctx->status)
            return qi_no_array(ctx);
        add_index(&found, index, layout->shape.dims[axis], layout->strides[axis], picking.mode,
                  dtype);
    }
    if (qi_shape_size(&base.shape) == 0)
        return qn_zeros(ctx, dtype, base.shape);
    if (is_there(found.holds)) {
        /* Each of the two keeps its side of 0 when a base position is added. */
        qn_array sum =
            qn_where(found.holds, found.sum,
                     qi_literal(ctx, qi_scalar_int(bad == QI_BAD_IS_SKIPPED ? -extent : 0)));
        found.sum = qi_wrap(
            ctx, qi_node_checked(qi_read(ctx, sum), qi_read(ctx, found.holds), QI_FAULT_INDEX));
    }
    if (is_zero(&base))
        return qn_broadcast_to(found.sum, base.shape);
    return qn_add(qi_wrap(ctx, qi_positions_in(&base, extent, dtype)), found.sum);
}

/* The node to gather from, and where the array lies in it. A view's strides go into the positions,
 * which spares the kernel their division. */
static qi_node *read_source(qn_array a, qi_layout *layout)
{
    qi_node *node = qi_read(a.context, a);
    if (!node)
        return NULL;
    qi_node *source = qi_node_retain(node->kind == QI_NODE_VIEW ? qi_node_input(node, 0) : node);
    if (source == node)
        qi_layout_dense(layout, &node->layout.shape);
    else
        *layout = node->layout;
    qi_node_release(node);
    return source;
}

qn_array qi_pick_by_positions(qn_array a, qi_picking picking)
{
    qn_context *ctx = a.context;
    qi_layout layout;
    qi_node *source = read_source(a, &layout);
    if (!source)
        return qi_no_array(ctx);
    qn_array places = qi_places(ctx, &layout, source->size, picking, QI_BAD_READS_FIRST);
    return qi_wrap(ctx, qi_node_gather(source, qi_read(ctx, places)));
}

qn_array qi_pick(qn_array a, qi_picking picking)
{
    qn_array picked = qi_pick_by_positions(a, picking);
    return qi_is_global(a) && !a.context->status ? qi_pick_global(a, picking, picked) : picked;
}

qn_array qi_take_trusted(qn_array a, qn_array indices, int axis)
{
    return qi_pick(a, (qi_picking){&indices, 1, axis, QI_INDEX_TRUSTED});
}

qn_array qi_in_range(qn_array indices, int64_t length, qn_index_mode mode)
{
    qn_context *ctx = indices.context;
    if ((unsigned)mode > QN_INDEX_CLIP)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_index_mode", (int)mode);
    if (qi_status(ctx))
        return qi_no_array(ctx);
    qn_dtype wide = length > INT32_MAX ? QN_I64 : qi_fit(ctx, QN_I64);
    if (qn_dtype_of(indices) != QN_BOOL)
        indices = qi_as_indices(indices);
    if (mode == QN_INDEX_RAISE && !qi_is_unsigned(qn_dtype_of(indices))) {
        indices = qn_astype(indices, wide);
        qn_array is_negative = qn_less(indices, qi_literal(ctx, qi_scalar_int(0)));
        indices = qn_where(is_negative, qn_scalar_int(ctx, length), indices);
    } else if (qn_dtype_of(indices) == QN_BOOL) {
        indices = qn_astype(indices, wide);
    }
    const qi_layout line = {QN_SHAPE(length), .strides = {1}};
    return qn_astype(
        qi_places(ctx, &line, length, (qi_picking){&indices, 1, 0, mode}, QI_BAD_READS_FIRST),
        wide);
}
