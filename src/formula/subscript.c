/* a[...] in formulas. */
#include "formula/value.h"

#include <quern/index.h>
#include <quern/select.h>
#include <quern/sparse.h>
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

static bool is_mask(const qi_value *index)
{
    return index->kind == QI_VALUE_ARRAY && qn_dtype_of(index->array) == QN_BOOL;
}

/* The axes that an ellipsis stands for. */
static int count_spare_axes(qn_context *ctx, int rank, const qi_value *indices, int count)
{
    int taken = 0, ellipses = 0;
    for (int i = 0; i < count; i++) {
        ellipses += indices[i].kind == QI_VALUE_ELLIPSIS;
        taken += is_mask(&indices[i])
                     ? qn_ndim(indices[i].array)
                     : indices[i].kind != QI_VALUE_ELLIPSIS && indices[i].kind != QI_VALUE_NONE;
    }
    if (ellipses > 1)
        qi_raise(ctx, QN_ERROR_INDEX, "an index holds at most one '...'");
    else if (taken > rank)
        qi_raise(ctx, QN_ERROR_INDEX, "%d indices were given for an array of %d axes", taken, rank);
    return rank - taken;
}

/* NumPy's advanced indices, which are applied together once the slices have been. */
typedef struct advanced {
    int items;  /* arrays, masks and, beside those, integers */
    int latest; /* the last such item's place in the subscript */
    bool apart; /* something else stands between two of them */
    qn_axes axes;
    qn_array arrays[QN_MAX_RANK]; /* for each of those axes; a mask stands at its first */
    int mask_ranks[QN_MAX_RANK];  /* 0 where there is no mask */
} advanced;

/* Notes item `place`, which indexes `a` from `axis` on, and gives the next axis. */
static int note(advanced *found, qn_array *a, int axis, const qi_value *index, int place)
{
    qn_array array = index->array;
    bool masks = is_mask(index);
    if (masks && qn_ndim(array) == 0) {
        *a = qn_expand_dims(*a, axis);
        array = qn_expand_dims(array, 0);
    }
    const qn_shape own = qn_shape_of(array), whole = qn_shape_of(*a);
    for (int i = 0; masks && i < own.rank && !a->context->status; i++)
        if (own.dims[i] != whole.dims[axis + i])
            qi_raise(a->context, QN_ERROR_INDEX,
                     "a mask of shape %s does not fit shape %s at axis %d",
                     qi_shape_show(&own).text, qi_shape_show(&whole).text, axis);
    if (a->context->status)
        return axis;
    found->apart |= found->items++ > 0 && found->latest != place - 1;
    found->latest = place;
    found->arrays[found->axes.count] = array;
    found->mask_ranks[found->axes.count] = masks ? own.rank : 0;
    for (int i = 0; i < (masks ? own.rank : 1); i++)
        found->axes.axis[found->axes.count++] = axis++;
    return axis;
}

static qn_array apply_advanced(qn_array a, advanced *found)
{
    int count = found->axes.count, first = found->axes.axis[0];
    if (found->items == 1 && found->mask_ranks[0] && first == 0 && !qn_is_sparse(a))
        return qn_masked(a, found->arrays[0]);
    for (int i = 0; i < count; i++) {
        if (found->mask_ranks[i])
            qn_nonzero(found->arrays[i], &found->arrays[i], (size_t)found->mask_ranks[i]);
        if (found->apart)
            a = qn_moveaxis(a, found->axes.axis[i], i);
    }
    return qn_gather(a, found->arrays, (size_t)count, found->apart ? 0 : first);
}

/* A copy of the items with lists made into arrays. Says whether any is advanced. */
static const qi_value *with_arrays(qn_context *ctx, const qi_value *indices, int count, bool *any)
{
    qi_value *items = qi_sequence_value(ctx, QI_VALUE_TUPLE, indices, count).items;
    *any = false;
    for (int i = 0; items && i < count; i++) {
        if (qi_is_sequence(&items[i]))
            items[i] = qi_array_value(qi_value_array(ctx, &items[i], "an index"));
        *any |= is_mask(&items[i]) || (items[i].kind == QI_VALUE_ARRAY && qn_ndim(items[i].array));
    }
    return items;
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
    bool any_advanced;
    indices = with_arrays(ctx, indices, count, &any_advanced);
    if (!indices)
        return qi_array_value(qi_no_array(ctx));
    advanced found = {0};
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
        else if (any_advanced && index->kind == QI_VALUE_ARRAY)
            axis = note(&found, &a, axis, index, i);
        else
            a = qn_index(a, axis, qi_value_int(ctx, index, "an index"));
    }
    return qi_array_value(found.items ? apply_advanced(a, &found) : a);
}
