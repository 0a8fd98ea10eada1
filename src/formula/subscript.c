/* a[...] in formulas. */
#include "formula/value.h"

#include <quern/subscript.h>
#include <quern/view.h>
#include <stdlib.h>

static int64_t bound_of(qn_context *ctx, const qi_value *value)
{
    return value->kind == QI_VALUE_NONE
               ? QN_NONE
               : qi_max(qi_value_int(ctx, value, "a slice's bound"), QN_NONE + 1);
}

static qi_value subscript_sequence(qn_context *ctx, const qi_value *target, const qi_value *index)
{
    if (index->kind != QI_VALUE_SLICE) {
        int64_t at = qi_value_int(ctx, index, "the index");
        if (at >= -target->count && at < target->count)
            return target->items[at < 0 ? at + target->count : at];
        qi_raise(ctx, QN_ERROR_INDEX, "index %lld is out of range for %s of %d items",
                 (long long)at, qi_value_noun(target), target->count);
        return (qi_value){QI_VALUE_NONE};
    }
    qn_array places = qn_zeros(ctx, QN_BOOL, QN_SHAPE(target->count));
    places = qn_slice(places, 0, bound_of(ctx, &index->items[0]), bound_of(ctx, &index->items[1]),
                      bound_of(ctx, &index->items[2]));
    const qi_array *picked = qi_array_get(ctx, places);
    qi_value result =
        qi_sequence_value(ctx, target->kind, NULL, picked ? (int)picked->layout.shape.dims[0] : 0);
    for (int i = 0; picked && i < result.count; i++)
        result.items[i] = target->items[picked->layout.offset + i * picked->layout.strides[0]];
    return result;
}

static qn_at item_of(qn_context *ctx, const qi_value *index)
{
    if (index->kind == QI_VALUE_ELLIPSIS)
        return qn_at_ellipsis();
    if (index->kind == QI_VALUE_NONE)
        return qn_at_new_axis();
    if (index->kind == QI_VALUE_SLICE)
        return qn_at_slice(bound_of(ctx, &index->items[0]), bound_of(ctx, &index->items[1]),
                           bound_of(ctx, &index->items[2]));
    if (qi_is_sequence(index))
        return qn_at_array(qi_value_array(ctx, index, "an index"));
    if (index->kind == QI_VALUE_ARRAY &&
        (qn_ndim(index->array) > 0 || !qi_is_inexact(qn_dtype_of(index->array))))
        return qn_at_array(index->array);
    /* A single float serves if it is whole. */
    return qn_at_integer(qi_value_int(ctx, index, "an index"));
}

/* The items of a subscript, in a list that the scope owns. */
static const qn_at *items_of(qn_context *ctx, const qi_value *indices, int *count)
{
    if (*count == 1 && indices->kind == QI_VALUE_TUPLE) {
        *count = indices->count;
        indices = indices->items;
    }
    qn_at *items = qi_scope_own(ctx, calloc((size_t)*count + 1, sizeof *items));
    for (int i = 0; items && i < *count; i++)
        items[i] = item_of(ctx, &indices[i]);
    return items;
}

qi_value qi_subscript(qn_context *ctx, const qi_value *target, const qi_value *indices, int count)
{
    if (qi_is_sequence(target) && count == 1)
        return subscript_sequence(ctx, target, indices);
    qn_array a = qi_value_array(ctx, target, "what is indexed");
    const qn_at *items = items_of(ctx, indices, &count);
    return qi_array_value(qn_subscript(a, items, (size_t)count));
}

void qi_assign_subscript(qn_context *ctx, const qi_value *target, const qi_value *indices,
                         int count, const qi_value *value)
{
    if (target->kind != QI_VALUE_ARRAY || qn_is_weak(target->array)) {
        qi_raise(ctx, QN_ERROR_TYPE, "%s cannot be written to; make it an array with array()",
                 qi_value_noun(target));
        return;
    }
    const qn_at *items = items_of(ctx, indices, &count);
    qn_dtype dtype = qi_is_sequence(value) ? qn_dtype_of(target->array) : QN_DEFAULT_DTYPE;
    qn_array given = qi_value_array_of(ctx, value, dtype, "the value");
    if (!ctx->status)
        qn_assign_subscript(target->array, items, (size_t)count, given);
}
