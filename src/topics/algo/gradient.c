/* The gradient rules of scans, sorts and partitions. */
#include "gradient/rules.h"
#include "topics/algo/radix.h"
#include "topics/algo/scan.h"
#include "topics/algo/selection.h"

#include <quern/index.h>

/* Each element of the result is the one that comes `by` later in the scan, or 0. */
static qn_array ahead(qn_array a, const qi_scan_parameters *how, int64_t by)
{
    return qi_zero_extended(a, how->axis, how->flags & QN_SCAN_REVERSE ? -by : by,
                            qn_dim(a, how->axis));
}

static qn_array scanned(qn_array a, const qi_scan_parameters *how, qn_combiner op, uint32_t flags,
                        qn_array starts)
{
    const qn_scan_options options = {sizeof options, flags, .starts = starts};
    return qn_scan(a, op, how->axis, &options);
}

/* A NaN further on in the scan must not come back through the zeros of a branch not taken. */
static qn_array times(const qi_vjp *call, qn_array factor, qn_array cotangent)
{
    qn_array product = qn_multiply(factor, cotangent);
    return call->is_masked ? qi_guarded(product, cotangent) : product;
}

/* Solves s[i] = terms[i] + factors[i] * s[i + 1] by doubling, which divides by nothing. */
static qn_array recurrence(qn_array terms, qn_array factors, const qi_vjp *call)
{
    const qi_scan_parameters *how = call->parameters;
    for (int64_t by = 1; by < qn_dim(terms, how->axis); by *= 2) {
        terms = qn_add(terms, times(call, factors, ahead(terms, how, by)));
        factors = qn_multiply(factors, ahead(factors, how, by));
    }
    return terms;
}

void qi_scan_vjp(qn_context *ctx, const qi_vjp *call)
{
    const qi_scan_parameters *how = call->parameters;
    qn_combiner op = (qn_combiner)how->combiner;
    uint32_t forward = how->flags & ~(uint32_t)QN_SCAN_EXCLUSIVE;
    qn_array a = call->inputs[0], g = call->cotangents[0], zero = qi_nothing(ctx), none = {0};
    qn_array starts = how->segmented ? call->inputs[1] : none;
    qn_array ends = how->segmented ? ahead(starts, how, 1) : none;
    if (how->flags & QN_SCAN_EXCLUSIVE)
        g = ahead(how->segmented ? qn_where(starts, zero, g) : g, how, 1);
    if (op == QN_COMBINE_SUM) {
        call->gradients[0] = scanned(g, how, op, forward ^ QN_SCAN_REVERSE, ends);
    } else if (op == QN_COMBINE_PROD) {
        a = qi_conjugate(a);
        qn_array factors = ahead(how->segmented ? qn_where(starts, zero, a) : a, how, 1);
        call->gradients[0] = times(call, scanned(a, how, op, forward | QN_SCAN_EXCLUSIVE, starts),
                                   recurrence(g, factors, call));
    } else {
        /* An extreme's gradient goes to the element that first reached it. */
        qn_array y = scanned(a, how, op, forward, starts);
        qn_array follows = ahead(qn_astype(qn_ones_like(a), QN_BOOL), how, -1);
        qn_array is_new = qn_logical_not(qn_logical_and(follows, qn_equal(y, ahead(y, how, -1))));
        if (how->segmented)
            is_new = qn_logical_or(is_new, starts);
        g = scanned(g, how, QN_COMBINE_SUM, forward ^ QN_SCAN_REVERSE, ahead(is_new, how, 1));
        call->gradients[0] = qn_where(is_new, g, zero);
    }
}

qn_array qi_unsorted(qn_array keys, qn_order order, qn_array cotangent)
{
    if (!qi_is_set(cotangent))
        return qi_nothing(keys.context);
    qn_array places = qi_radix_sort(keys, order, QI_CARGO_PLACES, keys).cargo;
    qn_array ranks = qi_radix_sort(places, QN_ASCENDING, QI_CARGO_PLACES, places).cargo;
    cotangent = qi_zero_extended(cotangent, qn_ndim(keys) - 1, 0, qn_dim(keys, -1));
    return qn_take_along_axis(cotangent, ranks, -1);
}

void qi_sort_vjp(qn_context *ctx, const qi_vjp *call)
{
    const qi_sort_parameters *p = call->parameters;
    for (int i = 0; i < call->input_count && !ctx->status; i++)
        if (call->wanted[i])
            call->gradients[i] =
                qi_unsorted(call->inputs[0], (qn_order)p->order, call->cotangents[i]);
}

void qi_partition_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_shape shape = qn_shape_of(call->inputs[0]);
    qn_array places =
        qi_own_places(ctx, qi_place_type(qi_shape_size(&shape)), QN_SHAPE(qi_shape_size(&shape)));
    places = qi_partition(qn_reshape(places, shape), call->inputs[1]);
    call->gradients[0] = qi_added_at(&shape, places, call->cotangents[0]);
}
