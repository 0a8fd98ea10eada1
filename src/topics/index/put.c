/* The public functions that write at indices. */
#include "topics/index/put.h"

#include "array/storage.h"
#include "topics/index/scatter.h"

#include <quern/elementwise.h>
#include <quern/view.h>

/* The positions of the elements of `layout` with these numbers in row order. */
static qn_array flat_places(qn_context *ctx, qi_layout layout, int64_t extent, qn_array indices)
{
    qi_layout numbers;
    qi_layout_dense(&numbers, &(qn_shape){1, {qi_shape_size(&layout.shape)}});
    if (qi_layout_reshape(&layout, &numbers.shape))
        return qi_places(ctx, &layout, extent, (qi_picking){&indices, 1}, QI_BAD_IS_SKIPPED);
    qn_array number =
        qi_places(ctx, &numbers, extent, (qi_picking){&indices, 1}, QI_BAD_IS_SKIPPED);
    qn_array zero = qi_literal(ctx, qi_scalar_int(0));
    qi_node *all = qi_positions_in(&layout, extent, qn_dtype_of(number));
    qn_array places = qi_wrap(ctx, qi_node_gather(all, qi_read(ctx, qn_maximum(number, zero))));
    return qn_where(qn_less(number, zero), number, places);
}

/* As many values as there are indices, in their shape. */
static qn_array cycled(qn_array values, qn_array indices)
{
    qn_context *ctx = values.context;
    int64_t given = qn_size(values), wanted = qn_size(indices);
    if (given == 0 && wanted > 0)
        qi_raise(ctx, QN_ERROR_SHAPE, "there are no values for %lld indices", (long long)wanted);
    if (qn_ndim(values) == 0)
        return values;
    values = qn_ravel(values);
    if (given < wanted)
        values = qn_ravel(
            qn_broadcast_to(values, QN_SHAPE(qi_divide_up(wanted, qi_max(given, 1)), given)));
    return qn_reshape(qn_slice(values, 0, 0, wanted, 1), qn_shape_of(indices));
}

typedef struct update {
    qn_array places, values;
    qi_scatter_operator op;
} update;

/* For an array of `dtype` that lies at `layout` in `extent` positions. */
static update prepare(qn_context *ctx, qn_dtype dtype, const qi_layout *layout, int64_t extent,
                      qi_picking picking, qn_array values, qi_write_action how)
{
    static const qi_scatter_operator OPERATORS[] = {QI_SCATTER_PUT, QI_SCATTER_PUT, QI_SCATTER_ADD,
                                                    QI_SCATTER_ADD_REPEATABLY};
    update u = {.op = OPERATORS[how]};
    if (how == QI_WRITE_PUT_FLAT) {
        u.places = flat_places(ctx, *layout, extent, *picking.indices);
        values = cycled(values, *picking.indices);
    } else {
        u.places = qi_places(ctx, layout, extent, picking, QI_BAD_IS_SKIPPED);
    }
    u.values = qi_conformed(ctx, values, dtype, qn_shape_of(u.places));
    return u;
}

static bool check_values(qn_context *ctx, qn_dtype dtype, qn_array values, qi_write_action how)
{
    if (!qi_array_get(ctx, values))
        return false;
    return how < QI_WRITE_ADD || qi_is_inexact(dtype) || !qi_is_inexact(qn_dtype_of(values)) ||
           qi_fail(ctx, QN_ERROR_TYPE, "%s cannot be added to a target of %s; convert with astype",
                   qi_types[qn_dtype_of(values)].name, qi_types[dtype].name);
}

/* No device adds to less than 32 bits at once, so such an array takes its sums from a wider copy.
 */
static qn_dtype written_type(qn_dtype dtype, qi_write_action how)
{
    if (how < QI_WRITE_ADD || qi_types[dtype].size >= 4)
        return dtype;
    return dtype == QN_F16 ? QN_F32 : QN_I32;
}

qn_array qi_after_write(qn_array a, qi_picking picking, qn_array values, qi_write_action how)
{
    qn_context *ctx = a.context;
    qn_dtype dtype = qn_dtype_of(a), wider = written_type(dtype, how);
    qn_shape shape = qn_shape_of(a);
    if (!qi_array_get(ctx, a) || !check_values(ctx, dtype, values, how))
        return qi_no_array(ctx);
    qi_layout layout;
    qi_layout_dense(&layout, &shape);
    update u = prepare(ctx, dtype, &layout, qn_size(a), picking, values, how);
    return qn_astype(qi_scattered(qn_astype(a, wider), u.places, qn_astype(u.values, wider), u.op),
                     dtype);
}

/* Gives the target's storage its next version. One whose buffer others know is written there. */
static bool write_storage(qn_context *ctx, qn_array target, update u)
{
    qi_array whole = {qi_array_get(ctx, target)->storage};
    if (whole.storage->pinned)
        return qi_scatter_into(target, u.places, u.values, u.op);
    qi_layout_dense(&whole.layout, &whole.storage->node->layout.shape);
    qn_array all = qi_wrap_view(ctx, &whole);
    return qn_assign(all, qi_scattered(all, u.places, u.values, u.op)) == QN_OK;
}

static void write_at(qn_context *ctx, qn_array target, qi_picking picking, qn_array values,
                     qi_write_action how)
{
    const qi_array *array = qi_array_get(ctx, target);
    qn_dtype dtype = qn_dtype_of(target);
    if (!array || !qi_check_writable(ctx, array) || !qi_array_check(ctx, array, true) ||
        !check_values(ctx, dtype, values, how))
        return;
    if (written_type(dtype, how) != dtype) {
        qn_array sums = qi_after_write(target, picking, values, how);
        if (!ctx->status)
            qn_assign(target, sums);
        return;
    }
    qi_layout layout;
    qi_place_in_storage(array, &layout);
    int64_t extent = array->storage->node->size * (array->part == QI_PART_WHOLE ? 1 : 2);
    update u = prepare(ctx, dtype, &layout, extent, picking, values, how);
    if (!ctx->status && !write_storage(ctx, target, u))
        qi_invalidate(target);
}

static qn_status written(const char *operation, qn_array target, qi_picking picking,
                         qn_array values, qi_write_action how)
{
    qn_context *ctx = qi_either_context(target, values);
    qi_compound call;
    if (qi_begin(&call, ctx, operation)) {
        write_at(ctx, target, picking, values, how);
        qi_end(&call, qi_no_array(ctx));
    } else {
        qi_invalidate(target);
    }
    return qi_status(ctx);
}

qn_status qn_put(qn_array target, qn_array indices, qn_array values)
{
    return written(__func__, target, (qi_picking){&indices, 1}, values, QI_WRITE_PUT_FLAT);
}

qn_status qn_put_along_axis(qn_array target, qn_array indices, qn_array values, int axis)
{
    return written(__func__, target, (qi_picking){&indices, 1, axis, .along = true}, values,
                   QI_WRITE_PUT);
}

qn_status qn_scatter(qn_array target, const qn_array *indices, size_t count, qn_array values,
                     int axis)
{
    return written(__func__, target, (qi_picking){indices, count, axis}, values, QI_WRITE_PUT);
}

qn_status qn_scatter_add(qn_array target, const qn_array *indices, size_t count, qn_array values,
                         int axis, uint32_t flags)
{
    if (flags & ~(uint32_t)QN_SCATTER_REPEATABLE && qi_enter(target.context, __func__)) {
        qi_raise(target.context, QN_ERROR_ARGUMENT, "the flags %#x are not all known", flags);
        return qi_status(target.context);
    }
    return written(__func__, target, (qi_picking){indices, count, axis}, values,
                   flags ? QI_WRITE_ADD_REPEATABLY : QI_WRITE_ADD);
}

qn_status qn_add_at(qn_array target, qn_array indices, qn_array values)
{
    return written(__func__, target, (qi_picking){&indices, 1}, values, QI_WRITE_ADD);
}
