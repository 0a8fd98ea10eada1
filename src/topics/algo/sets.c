/* Arrays as sets of their elements. */
#include "graph/promote.h"
#include "topics/algo/support.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/select.h>
#include <quern/sort.h>

static qn_array either(qn_array a, qn_array b)
{
    return qn_unique(qn_append(a, b));
}

static qn_array first_alone(qn_array a, qn_array b)
{
    a = qn_unique(a);
    return qn_extract(qn_logical_not(qn_isin(a, b)), a);
}

static qn_array one_alone(qn_array a, qn_array b)
{
    return qn_sort(qn_append(first_alone(a, b), first_alone(b, a)));
}

static qn_array in_common_type(qn_array a, qn_array b)
{
    return qn_astype(a, qi_fit(a.context, qi_promote(qn_dtype_of(a), qn_dtype_of(b))));
}

static qn_array both(qn_array a, qn_array b)
{
    a = qn_unique(in_common_type(a, b));
    return qn_extract(qn_isin(a, b), a);
}

static qn_array of_sets(const char *operation, qn_array (*run)(qn_array, qn_array), qn_array a,
                        qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, b))
        return qi_no_array(ctx);
    return qi_end(&call, run(a, b));
}

qn_array qn_union1d(qn_array a, qn_array b)
{
    return of_sets(__func__, either, a, b);
}

qn_array qn_setdiff1d(qn_array a, qn_array b)
{
    return of_sets(__func__, first_alone, a, b);
}

qn_array qn_setxor1d(qn_array a, qn_array b)
{
    return of_sets(__func__, one_alone, a, b);
}

qn_array qn_intersect1d(qn_array a, qn_array b)
{
    return of_sets(__func__, both, a, b);
}

qn_status qn_intersect1d_all(qn_array a, qn_array b, qn_array *values, qn_array *in_a,
                             qn_array *in_b)
{
    qn_context *ctx = qi_either_context(a, b);
    qn_array *const targets[] = {values, in_a, in_b};
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_end_several(ctx, NULL, NULL, targets, 3);
    qn_array distinct[2], firsts[2];
    qn_unique_all(in_common_type(a, b), &distinct[0], &firsts[0], NULL, NULL);
    qn_unique_all(in_common_type(b, a), &distinct[1], &firsts[1], NULL, NULL);
    qn_array shared = qn_isin(distinct[0], distinct[1]);
    const qn_array results[] = {qn_extract(shared, distinct[0]), qn_extract(shared, firsts[0]),
                                qn_extract(qn_isin(distinct[1], distinct[0]), firsts[1])};
    return qi_end_several(ctx, &call, results, targets, 3);
}
