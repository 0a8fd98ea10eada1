/* a[...] in formulas. */
#include "formula/value.h"

#include <quern/view.h>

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

/* The axes that an ellipsis stands for. */
static int count_spare_axes(qn_context *ctx, int rank, const qi_value *indices, int count)
{
    int taken = 0, ellipses = 0;
    for (int i = 0; i < count; i++) {
        ellipses += indices[i].kind == QI_VALUE_ELLIPSIS;
        taken += indices[i].kind != QI_VALUE_ELLIPSIS && indices[i].kind != QI_VALUE_NONE;
    }
    if (ellipses > 1)
        qi_raise(ctx, QN_ERROR_INDEX, "an index holds at most one '...'");
    else if (taken > rank)
        qi_raise(ctx, QN_ERROR_INDEX, "%d indices were given for an array of %d axes", taken, rank);
    return rank - taken;
}

qi_value qi_subscript(qn_context *ctx, const qi_value *target, const qi_value *indices, int count)
{
    if (qi_is_sequence(target) && count == 1)
        return subscript_sequence(ctx, target, indices);
    if (count == 1 && indices->kind == QI_VALUE_TUPLE) {
        count = indices->count;
        indices = indices->items;
    }
    qn_array a = qi_value_array(ctx, target, "what is indexed");
    int spare = count_spare_axes(ctx, qn_ndim(a), indices, count), axis = 0;
    for (int i = 0; i < count && !ctx->status; i++) {
        const qi_value *index = &indices[i];
        if (index->kind == QI_VALUE_ELLIPSIS)
            axis += spare;
        else if (index->kind == QI_VALUE_NONE)
            a = qn_expand_dims(a, axis++);
        else if (index->kind == QI_VALUE_SLICE)
            a = qn_slice(a, axis++, bound_of(ctx, &index->items[0]),
                         bound_of(ctx, &index->items[1]), bound_of(ctx, &index->items[2]));
        else
            a = qn_index(a, axis, qi_value_int(ctx, index, "an index"));
    }
    return qi_array_value(a);
}
