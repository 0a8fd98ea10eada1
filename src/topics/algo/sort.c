/* The public sorts: any axis, any type, several keys, and the first k. */
#include "topics/algo/sort.h"

#include "topics/algo/selection.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/view.h>

enum { LEAST_SIFTED = 1 << 18, LEAST_SIFTING_STEP = 8 };

/* qi_sort_further in either order, and without freeing. */
static qn_array refined(qn_array places, qn_array key, qn_order order)
{
    if (qi_is_complex(qn_dtype_of(key))) {
        /* NumPy's order: no NaN, then NaN in the imaginary part, in the real part, and in both. */
        qn_array real_nan = qn_astype(qn_isnan(qn_real(key)), QN_U8);
        qn_array kind = qn_add(qn_add(real_nan, real_nan), qn_isnan(qn_imag(key)));
        places = refined(refined(places, qn_imag(key), order), qn_real(key), order);
        return refined(places, kind, QN_ASCENDING);
    }
    if (!places.generation)
        return qi_radix_sort(key, order, QI_CARGO_PLACES, places).cargo;
    return qi_radix_sort(qi_gathered_in_rows(key, places), order, QI_CARGO_VALUES, places).cargo;
}

qn_array qi_sort_further(qn_array places, qn_array key)
{
    qn_scope step = qn_scope_begin(key.context);
    qn_array further = qn_scope_return(step, refined(places, key, QN_ASCENDING));
    qn_free(places);
    return further;
}

qi_sorted qi_sort_rows(qn_array keys, qn_order order, qi_cargo cargo, qn_array values)
{
    qn_context *ctx = keys.context;
    qi_sorted sorted;
    if (qi_is_complex(qn_dtype_of(keys))) {
        sorted.cargo = refined(qi_no_array(ctx), keys, order);
        sorted.keys = qi_gathered_in_rows(keys, sorted.cargo);
    } else if (cargo == QI_CARGO_VALUES && !qi_can_carry(ctx, qn_dtype_of(values))) {
        sorted = qi_radix_sort(keys, order, QI_CARGO_PLACES, values);
    } else {
        return qi_radix_sort(keys, order, cargo, values);
    }
    if (cargo == QI_CARGO_VALUES)
        sorted.cargo = qi_gathered_in_rows(values, sorted.cargo);
    return sorted;
}

static bool check(qn_context *ctx, qn_array keys, int *axis, qn_order order)
{
    if (order != QN_ASCENDING && order != QN_DESCENDING)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "the order %d is neither QN_ASCENDING nor QN_DESCENDING", (int)order);
    return qi_array_get(ctx, keys) && qi_check_axis(ctx, axis, qn_ndim(keys));
}

static qn_array indices_along(qn_array places, int axis)
{
    return qn_astype(qn_moveaxis(places, -1, axis), qi_fit(places.context, QN_I64));
}

/* A result whose axis goes back is a new array, and not a view that would hold its rows. */
static qn_array values_along(qn_array values, int axis)
{
    return qn_copy(qn_moveaxis(values, -1, axis));
}

static qn_array sort_as(const char *operation, qn_array a, int axis, qn_order order, qi_cargo cargo)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    if (cargo == QI_CARGO_PLACES && qn_ndim(a) == 0)
        a = qn_ravel(a);
    if (!check(ctx, a, &axis, order))
        return qi_end(&call, a);
    qi_sorted sorted = qi_sort_rows(qn_moveaxis(a, axis, -1), order, cargo, a);
    return qi_end(&call, cargo == QI_CARGO_PLACES ? indices_along(sorted.cargo, axis)
                                                  : values_along(sorted.keys, axis));
}

qn_array qn_sort(qn_array a)
{
    return sort_as(__func__, a, -1, QN_ASCENDING, QI_CARGO_NONE);
}

qn_array qn_sort_axis(qn_array a, int axis, qn_order order)
{
    return sort_as(__func__, a, axis, order, QI_CARGO_NONE);
}

qn_array qn_argsort(qn_array a)
{
    return sort_as(__func__, a, -1, QN_ASCENDING, QI_CARGO_PLACES);
}

qn_array qn_argsort_axis(qn_array a, int axis, qn_order order)
{
    return sort_as(__func__, a, axis, order, QI_CARGO_PLACES);
}

qn_status qn_sort_by_key(qn_array keys, qn_array values, int axis, qn_order order,
                         qn_array *sorted_keys, qn_array *sorted_values)
{
    qn_context *ctx = qi_either_context(keys, values);
    qn_array results[2] = {{0}}, *const targets[] = {sorted_keys, sorted_values};
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_end_several(ctx, NULL, results, targets, 2);
    if (check(ctx, keys, &axis, order) && qi_array_get(ctx, values)) {
        values = qn_moveaxis(qn_broadcast_to(values, qn_shape_of(keys)), axis, -1);
        qi_sorted sorted = qi_sort_rows(qn_moveaxis(keys, axis, -1), order,
                                        sorted_values ? QI_CARGO_VALUES : QI_CARGO_NONE, values);
        results[0] = values_along(sorted.keys, axis);
        if (sorted_values)
            results[1] = values_along(sorted.cargo, axis);
    }
    return qi_end_several(ctx, &call, results, targets, 2);
}

qn_array qn_lexsort(const qn_array *keys, size_t count, int axis)
{
    qn_context *ctx = qi_first_context(keys, count);
    qi_compound call;
    if (!ctx || !qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(keys[0]);
    for (size_t i = 0; i < count && check(ctx, keys[i], &axis, QN_ASCENDING); i++) {
        qn_shape other = qn_shape_of(keys[i]);
        if (!qi_shape_equal(&shape, &other))
            qi_raise(ctx, QN_ERROR_SHAPE, "the keys need one shape, but have %s and %s",
                     qi_shape_show(&shape).text, qi_shape_show(&other).text);
    }
    qn_array places = qi_no_array(ctx);
    for (size_t i = 0; i < count && !ctx->status; i++)
        places = qi_sort_further(places, qn_moveaxis(keys[i], axis, -1));
    return qi_end(&call, indices_along(places, axis));
}

typedef struct sifting {
    int64_t k, step;
    int32_t order, cargo;
} sifting;

/* In a long vector, nothing that goes after the kth of a sample can be among the first k. How much
 * remains to be sorted is known only on the device, so this waits for it. */
static void sift(qn_context *ctx, const void *parameters, const qn_array *inputs, qn_array *outputs)
{
    const sifting *p = parameters;
    qn_order order = (qn_order)p->order;
    qn_array sample = qn_slice(inputs[0], 0, 0, QN_NONE, p->step);
    qn_array bound =
        qn_index(qi_radix_sort(sample, order, QI_CARGO_NONE, sample).keys, 0, p->k - 1);
    qn_array after = (order == QN_ASCENDING ? qn_greater : qn_less)(inputs[0], bound);
    qi_selection left = qi_select(qn_logical_not(after));
    bool carries = p->cargo != QI_CARGO_NONE;
    qn_array places = carries ? qi_selected_places(&left) : qi_no_array(ctx);
    qi_sorted sorted = qi_radix_sort(qi_selected(&left, inputs[0]), order,
                                     carries ? QI_CARGO_VALUES : QI_CARGO_NONE, places);
    outputs[0] = qn_slice(sorted.keys, 0, 0, p->k, 1);
    if (carries)
        outputs[1] = qn_slice(sorted.cargo, 0, 0, p->k, 1);
}

static void sift_vjp(qn_context *ctx, const qi_vjp *call)
{
    (void)ctx;
    const sifting *p = call->parameters;
    call->gradients[0] = qi_unsorted(call->inputs[0], (qn_order)p->order, call->cotangents[0]);
}

/* Sorts enough of each row for its first `k` to be right. The step makes a sample and what remains
 * about equally long. */
static qi_sorted sorted_front(qn_array rows, int64_t k, qn_order order, qi_cargo cargo)
{
    static const qi_primitive SIFT = {"top_k", QI_FUSION_OPAQUE, .body = sift,
                                      .flags = QI_PRIMITIVE_WAITS, .vjp = sift_vjp};
    qn_context *ctx = rows.context;
    int64_t size = qn_size(rows), step = k > 0 ? (int64_t)sqrt((double)size / (double)k) : 0;
    if (qn_ndim(rows) != 1 || size < LEAST_SIFTED || step < LEAST_SIFTING_STEP ||
        qi_is_complex(qn_dtype_of(rows)))
        return qi_sort_rows(rows, order, cargo, rows);
    const sifting p = {k, step, order, cargo};
    const qi_spec specs[] = {{qn_dtype_of(rows), QN_SHAPE(k)}, {qi_place_type(size), QN_SHAPE(k)}};
    qn_array results[] = {qi_no_array(ctx), qi_no_array(ctx)};
    qi_apply_primitive(ctx, &SIFT, &p, sizeof p, &rows, 1, specs, results,
                       1 + (cargo != QI_CARGO_NONE));
    return (qi_sorted){results[0], results[1]};
}

qn_status qn_top_k(qn_array a, int64_t k, int axis, qn_order order, qn_array *values,
                   qn_array *indices)
{
    qn_context *ctx = a.context;
    qn_array results[2] = {{0}}, *const targets[] = {values, indices};
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_end_several(ctx, NULL, results, targets, 2);
    if (check(ctx, a, &axis, order) && (k < 0 || k > qn_dim(a, axis)))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "k is %lld, and must be from 0 to the axis's length, %lld",
                 (long long)k, (long long)qn_dim(a, axis));
    qi_sorted sorted =
        sorted_front(qn_moveaxis(a, axis, -1), k, order, indices ? QI_CARGO_PLACES : QI_CARGO_NONE);
    if (values)
        results[0] = values_along(qn_slice(sorted.keys, -1, 0, k, 1), axis);
    if (indices)
        results[1] = qn_copy(indices_along(qn_slice(sorted.cargo, -1, 0, k, 1), axis));
    return qi_end_several(ctx, &call, results, targets, 2);
}
