/* Subscripts by NumPy's rules: the slices make a view, and the arrays then pick from it together.
 */
#include "array/storage.h"
#include "topics/index/masks.h"

#include <quern/index.h>
#include <quern/select.h>
#include <quern/sparse.h>
#include <quern/subscript.h>
#include <quern/view.h>

qn_at qn_at_integer(int64_t index)
{
    return (qn_at){QN_AT_INTEGER, index};
}

qn_at qn_at_slice(int64_t start, int64_t stop, int64_t step)
{
    return (qn_at){QN_AT_SLICE, start, stop, step};
}

qn_at qn_at_array(qn_array indices)
{
    return (qn_at){QN_AT_ARRAY, .array = indices};
}

qn_at qn_at_new_axis(void)
{
    return (qn_at){QN_AT_NEW_AXIS};
}

qn_at qn_at_ellipsis(void)
{
    return (qn_at){QN_AT_ELLIPSIS};
}

/* NumPy's advanced indices, and the view that they pick from. */
typedef struct advanced {
    qn_array view;
    int items;  /* arrays, masks and, beside those, integers */
    int latest; /* the last such item's place in the subscript */
    bool apart; /* something else stands between two of them */
    qn_axes axes;
    qn_array arrays[QN_MAX_RANK]; /* for each of those axes; a mask stands at its first */
    int mask_ranks[QN_MAX_RANK];  /* 0 where there is no mask */
} advanced;

static bool is_mask(const qn_at *item)
{
    return item->kind == QN_AT_ARRAY && qn_dtype_of(item->array) == QN_BOOL;
}

/* The item, or the integer that it stands for. Only the host can index a sparse matrix by one. */
static qn_at simplified(qn_array a, qn_at item)
{
    qi_scalar number;
    if (item.kind != QN_AT_ARRAY || qn_ndim(item.array) > 0 ||
        !qi_is_integer(qn_dtype_of(item.array)))
        return item;
    if (qi_weak_value(item.array, &number) || qn_is_sparse(a))
        return qn_at_integer(qn_item_int(item.array));
    return item;
}

/* Checks the items, and gives the number of axes that an ellipsis stands for. */
static int count_spare_axes(qn_context *ctx, int rank, const qn_at *items, size_t count)
{
    int64_t taken = 0, ellipses = 0;
    for (const qn_at *item = items; item < items + count; item++) {
        if ((unsigned)item->kind > QN_AT_ELLIPSIS)
            qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_at_kind", (int)item->kind);
        if (item->kind == QN_AT_ARRAY && !qi_array_get(ctx, item->array))
            return 0;
        ellipses += item->kind == QN_AT_ELLIPSIS;
        taken += is_mask(item) ? qn_ndim(item->array) : item->kind <= QN_AT_ARRAY;
    }
    if (ellipses > 1)
        qi_raise(ctx, QN_ERROR_INDEX, "an index holds at most one '...'");
    else if (taken > rank)
        qi_raise(ctx, QN_ERROR_INDEX, "%lld indices were given for an array of %d axes",
                 (long long)taken, rank);
    return ctx->status ? 0 : rank - (int)taken;
}

/* Notes item `place`, which indexes the view from `axis` on, and gives the next axis. */
static int note(advanced *found, int axis, const qn_at *item, int place)
{
    qn_context *ctx = found->view.context;
    qn_array array = item->kind == QN_AT_ARRAY ? item->array : qn_scalar_int(ctx, item->start);
    bool masks = is_mask(item);
    if (masks && qn_ndim(array) == 0) {
        found->view = qn_expand_dims(found->view, axis);
        array = qn_expand_dims(array, 0);
    }
    const qn_shape own = qn_shape_of(array), whole = qn_shape_of(found->view);
    for (int i = 0; masks && i < own.rank && !ctx->status; i++) {
        if (own.dims[i] == whole.dims[axis + i])
            continue;
        /* As in NumPy, an empty axis of a mask fits any axis, and takes nothing from it. */
        if (own.dims[i] == 0)
            found->view = qn_slice(found->view, axis + i, 0, 0, 1);
        else
            qi_raise(ctx, QN_ERROR_INDEX, "a mask of shape %s does not fit shape %s at axis %d",
                     qi_shape_show(&own).text, qi_shape_show(&whole).text, axis);
    }
    if (ctx->status)
        return axis;
    found->apart |= found->items++ > 0 && found->latest != place - 1;
    found->latest = place;
    found->arrays[found->axes.count] = array;
    found->mask_ranks[found->axes.count] = masks ? own.rank : 0;
    for (int i = 0; i < (masks ? own.rank : 1); i++)
        found->axes.axis[found->axes.count++] = axis++;
    return axis;
}

/* Integers make a view too where that leaves the axes of the result in NumPy's order. It does if
 * the only array is the first item to take an axis, or has every integer right beside it. */
static bool slices_by_integers(qn_array a, const qn_at *items, size_t count)
{
    size_t arrays = 0, picks = 0, first = 0, last = 0;
    for (size_t i = 0; i < count; i++) {
        qn_at_kind kind = simplified(a, items[i]).kind;
        if (kind != QN_AT_ARRAY && kind != QN_AT_INTEGER)
            continue;
        arrays += kind == QN_AT_ARRAY;
        first = picks++ ? first : i;
        last = i;
    }
    if (arrays != 1 || qn_is_sparse(a))
        return arrays == 0;
    return last - first + 1 == picks || simplified(a, items[0]).kind == QN_AT_ARRAY;
}

static bool resolve(qn_array a, const qn_at *items, size_t count, advanced *found)
{
    qn_context *ctx = a.context;
    *found = (advanced){a};
    if (count && !items)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the list of items is NULL");
    if (!count || !qi_array_get_any(ctx, a))
        return !ctx->status;
    int spare = count_spare_axes(ctx, qn_ndim(a), items, count), axis = 0;
    bool integers_slice = slices_by_integers(a, items, count);
    for (size_t i = 0; i < count && !ctx->status; i++) {
        const qn_at item = simplified(a, items[i]);
        if (item.kind == QN_AT_ELLIPSIS)
            axis += spare;
        else if (item.kind == QN_AT_NEW_AXIS)
            found->view = qn_expand_dims(found->view, axis++);
        else if (item.kind == QN_AT_SLICE)
            found->view = qn_slice(found->view, axis++, item.start, item.stop, item.step);
        else if (item.kind == QN_AT_INTEGER && integers_slice)
            found->view = qn_index(found->view, axis, item.start);
        else
            axis = note(found, axis, &item, (int)i);
    }
    return !ctx->status;
}

static bool is_one_mask(const advanced *found)
{
    return found->items == 1 && found->mask_ranks[0] && !qn_is_sparse(found->view);
}

/* Leaves an array of indices for each of a run of axes, and gives the first of those. */
static int line_up(advanced *found)
{
    for (int i = 0; i < found->axes.count; i++) {
        if (found->mask_ranks[i])
            qn_nonzero(found->arrays[i], &found->arrays[i], (size_t)found->mask_ranks[i]);
        if (found->apart)
            found->view = qn_moveaxis(found->view, found->axes.axis[i], i);
    }
    return found->apart ? 0 : found->axes.axis[0];
}

static qn_array read_at(qn_array a, const qn_at *items, size_t count)
{
    advanced found;
    if (!resolve(a, items, count, &found))
        return qi_no_array(a.context);
    if (!found.items)
        return found.view.slot == a.slot ? qi_own_handle(a) : found.view;
    if (is_one_mask(&found) && found.axes.axis[0] == 0)
        return qi_read_through_mask(found.view, found.arrays[0]);
    int axis = line_up(&found);
    return qn_gather(found.view, found.arrays, (size_t)found.axes.count, axis);
}

qn_array qn_subscript(qn_array a, const qn_at *items, size_t count)
{
    qi_compound call;
    if (!qi_begin_with(&call, a.context, __func__, a, a))
        return qi_no_array(a.context);
    return qi_end(&call, read_at(a, items, count));
}

static void write_at(qn_array target, const qn_at *items, size_t count, qn_array value)
{
    qn_context *ctx = target.context;
    advanced found;
    if (!resolve(target, items, count, &found))
        return;
    if (!found.items) {
        qn_assign(found.view, value);
        return;
    }
    if (is_one_mask(&found) &&
        qi_write_through_mask(found.view, found.arrays[0], found.axes.axis[0], value))
        return;
    int axis = line_up(&found);
    if (!ctx->status)
        qn_scatter(found.view, found.arrays, (size_t)found.axes.count, value, axis);
}

/* Only an earlier error leaves the target invalid. What the call itself refuses changes nothing. */
static bool begin_write(qi_compound *call, const char *operation, qn_array target, qn_array value)
{
    qn_context *ctx = qi_either_context(target, value);
    if (!qi_enter(ctx, operation)) {
        qi_invalidate(target);
        return false;
    }
    const qi_array *array = qi_array_get(ctx, target);
    return array && qi_check_writable(ctx, array) && qi_array_get_as_it_is(ctx, value) &&
           qi_begin(call, ctx, operation);
}

qn_status qn_assign_subscript(qn_array target, const qn_at *items, size_t count, qn_array value)
{
    qi_compound call;
    if (begin_write(&call, __func__, target, value)) {
        write_at(target, items, count, value);
        qi_end(&call, qi_no_array(target.context));
    }
    return qi_status(qi_either_context(target, value));
}

qn_status qn_assign_masked(qn_array target, qn_array mask, qn_array value)
{
    qi_compound call;
    if (begin_write(&call, __func__, target, value)) {
        const qn_at item = qn_at_array(mask);
        if (qi_array_get(target.context, mask) && !is_mask(&item))
            qi_raise(target.context, QN_ERROR_TYPE,
                     "the mask is %s, and must be bool; compare it with 0",
                     qi_types[qn_dtype_of(mask)].name);
        write_at(target, &item, 1, value);
        qi_end(&call, qi_no_array(target.context));
    }
    return qi_status(qi_either_context(target, value));
}
