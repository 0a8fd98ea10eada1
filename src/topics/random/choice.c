/* Random samples of an array's slices. */
#include "topics/common/kernels.h"
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/formula.h>
#include <quern/random.h>
#include <quern/sort.h>
#include <quern/view.h>

static qn_array evenly(qn_context *ctx, int64_t length, int64_t count, bool distinct, qn_seed seed)
{
    if (distinct)
        return qn_slice(qn_permutation(ctx, length, seed), 0, 0, count, 1);
    return qn_integers(ctx, QN_DEFAULT_DTYPE, QN_SHAPE(count), 0, qi_max(length, 1), seed);
}

static qn_array by_chances(qn_array chances, int64_t count, bool distinct, qn_seed seed)
{
    qn_context *ctx = chances.context;
    qn_dtype real = qi_fit(ctx, QN_F64), given = qi_fit(ctx, qn_dtype_of(chances));
    /* NumPy's tolerance, which is the root of the type's precision. */
    double slack = given == QN_F64 ? 1.5e-8 : given == QN_F16 ? 3.2e-2 : 3.5e-4;
    int64_t needed = distinct ? count : 1;
    qn_array p = qn_astype(chances, real), places;
    if (distinct) {
        /* Each slice waits for an exponential time at the rate of its chance; the first ones win.
         */
        qn_array times = qn_exponential(ctx, real, qn_shape_of(p), seed);
        places =
            qn_slice(QN_EXPR("argsort(where(p > 0, times / p, inf))", p, times), 0, 0, count, 1);
    } else {
        /* A rounded running sum may fall, or rise where the chance is 0. */
        qn_array u = qn_uniform(ctx, real, QN_SHAPE(count), seed);
        const qn_scan_options repeatable = {sizeof repeatable, QN_SCAN_REPEATABLE};
        qn_array sums = qn_scan(p, QN_COMBINE_SUM, 0, &repeatable);
        places =
            QN_EXPR("ends = cummax(where(p > 0, sums, 0));"
                    "searchsorted(where(ends < ends[-1], ends / ends[-1], 2)[:-1], u, 'right')",
                    p, sums, u);
    }
    qn_array are_valid =
        QN_EXPR("all(p >= 0) & (abs(sum(p) - 1) <= slack) & (count_nonzero(p) >= needed)", p, slack,
                needed);
    return qi_checked(places, are_valid, QI_FAULT_CHANCES);
}

qn_array qn_choice(qn_array a, int axis, qn_shape shape, qn_array chances, uint32_t flags,
                   qn_seed seed)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    int64_t length = qn_dim(a, axis), count = qn_size(qn_zeros(ctx, QN_BOOL, shape));
    bool distinct = flags & QN_CHOICE_DISTINCT;
    if (flags & ~(uint32_t)QN_CHOICE_DISTINCT)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the flags %#x are not all qn_choice_flags", flags);
    else if (count > length && (distinct || length == 0))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%lld cannot be drawn from %lld%s", (long long)count,
                 (long long)length, distinct ? " without replacement" : "");
    else if (qi_is_set(chances) && (qn_ndim(chances) != 1 || qn_size(chances) != length ||
                                    qi_is_complex(qn_dtype_of(chances))))
        qi_raise(ctx, QN_ERROR_SHAPE, "the probabilities must be a vector of %lld real numbers",
                 (long long)length);
    qn_array places = qi_is_set(chances) && count ? by_chances(chances, count, distinct, seed)
                                                  : evenly(ctx, length, count, distinct, seed);
    return qi_end(&call, qi_take_trusted(a, qn_reshape(places, shape), axis));
}
