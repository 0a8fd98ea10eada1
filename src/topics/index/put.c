/* The public functions that write at indices. */
#include "array/storage.h"
#include "topics/index/places.h"
#include "topics/index/scatter.h"

#include <quern/elementwise.h>
#include <quern/view.h>

typedef enum action { PUT, PUT_FLAT, ADD, ADD_REPEATABLY } action;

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

static void write_at(qn_context *ctx, qn_array target, qi_picking picking, qn_array values,
                     action how);

/* No device adds to less than 32 bits at once, so such a target takes the sums from a wider copy.
 */
static void add_to_narrow(qn_context *ctx, qn_array target, qi_picking picking, qn_array values,
                          action how)
{
    qn_dtype wider = qn_dtype_of(target) == QN_F16 ? QN_F32 : QN_I32;
    qn_array sums = qn_astype(target, wider);
    write_at(ctx, sums, picking, qn_astype(values, wider), how);
    if (!ctx->status)
        qn_assign(target, sums);
}

static void write_at(qn_context *ctx, qn_array target, qi_picking picking, qn_array values,
                     action how)
{
    const qi_array *array = qi_array_get(ctx, target);
    qi_layout layout;
    if (!array || !qi_array_get(ctx, values) || !qi_check_writable(ctx, array) ||
        !qi_strided(ctx, array, &layout))
        return;
    qn_dtype dtype = qn_dtype_of(target);
    if (how >= ADD && !qi_is_inexact(dtype) && qi_is_inexact(qn_dtype_of(values)))
        qi_raise(ctx, QN_ERROR_TYPE, "%s cannot be added to a target of %s; convert with astype",
                 qi_types[qn_dtype_of(values)].name, qi_types[dtype].name);
    qi_scatter work = {.extent =
                           array->storage->node->size * (array->part == QI_PART_WHOLE ? 1 : 2)};
    if (how == PUT_FLAT) {
        work.places = flat_places(ctx, layout, work.extent, *picking.indices);
        values = cycled(values, *picking.indices);
    } else {
        work.places = qi_places(ctx, &layout, work.extent, picking, QI_BAD_IS_SKIPPED);
    }
    work.values = qi_conformed(ctx, values, dtype, qn_shape_of(work.places));
    if (ctx->status)
        return;
    if (how >= ADD && qi_types[dtype].size < 4) {
        add_to_narrow(ctx, target, picking, work.values, how);
        return;
    }
    work.target = qi_writable(ctx, array, false, &layout);
    if (!work.target ||
        !(how < ADD ? qi_scatter_put(ctx, work) : qi_scatter_add(ctx, work, how == ADD_REPEATABLY)))
        qi_invalidate(target);
}

static qn_status written(const char *operation, qn_array target, qi_picking picking,
                         qn_array values, action how)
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
    return written(__func__, target, (qi_picking){&indices, 1}, values, PUT_FLAT);
}

qn_status qn_put_along_axis(qn_array target, qn_array indices, qn_array values, int axis)
{
    return written(__func__, target, (qi_picking){&indices, 1, axis, .along = true}, values, PUT);
}

qn_status qn_scatter(qn_array target, const qn_array *indices, size_t count, qn_array values,
                     int axis)
{
    return written(__func__, target, (qi_picking){indices, count, axis}, values, PUT);
}

qn_status qn_scatter_add(qn_array target, const qn_array *indices, size_t count, qn_array values,
                         int axis, uint32_t flags)
{
    if (flags & ~(uint32_t)QN_SCATTER_REPEATABLE && qi_enter(target.context, __func__)) {
        qi_raise(target.context, QN_ERROR_ARGUMENT, "the flags %#x are not all known", flags);
        return qi_status(target.context);
    }
    return written(__func__, target, (qi_picking){indices, count, axis}, values,
                   flags ? ADD_REPEATABLY : ADD);
}

qn_status qn_add_at(qn_array target, qn_array indices, qn_array values)
{
    return written(__func__, target, (qi_picking){&indices, 1}, values, ADD);
}
