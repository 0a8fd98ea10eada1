/* NumPy's functions that stand on the differences of neighbours. */
#include "array/array.h"

#include <quern/elementwise.h>
#include <quern/formula.h>
#include <quern/sampled.h>
#include <quern/scan.h>
#include <quern/view.h>

static qn_array end_piece(qn_array piece, qn_dtype dtype)
{
    qn_dtype given = qn_dtype_of(piece);
    bool loses_part = qi_is_complex(given) && !qi_is_complex(dtype);
    if (qn_size(piece) && (loses_part || (qi_is_inexact(given) && !qi_is_inexact(dtype))))
        qi_raise(piece.context, QN_ERROR_TYPE,
                 "%s cannot join differences of %s; convert with astype", qi_types[given].name,
                 qi_types[dtype].name);
    return qn_ravel(qn_astype(piece, dtype));
}

qn_array qn_ediff1d(qn_array a, qn_array first, qn_array last)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    qn_array pieces[3];
    size_t count = 0;
    if (qi_is_set(first))
        pieces[count++] = end_piece(first, qn_dtype_of(a));
    pieces[count++] = qn_diff(qn_ravel(a));
    if (qi_is_set(last))
        pieces[count++] = end_piece(last, qn_dtype_of(a));
    return qi_end(&call, qn_concatenate(pieces, count, 0));
}

static void check_real(qn_array a, bool is_single)
{
    if (qi_is_complex(qn_dtype_of(a)) || qn_dtype_of(a) == QN_BOOL)
        qi_raise(a.context, QN_ERROR_TYPE, "it takes real numbers, not %s",
                 qi_types[qn_dtype_of(a)].name);
    else if (is_single && qn_ndim(a) > 0)
        qi_raise(a.context, QN_ERROR_SHAPE, "the period and the least jump must be single values");
}

qn_array qn_unwrap(qn_array a, qn_array period, qn_array least_jump, int axis)
{
    qn_context *ctx = qi_either_context(a, period);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, period))
        return qi_no_array(ctx);
    qn_array least = qi_is_set(least_jump) ? least_jump : qn_divide(period, qn_scalar(ctx, 2));
    check_real(a, false);
    check_real(period, true);
    check_real(least, true);
    a = qn_astype(a, qn_dtype_of(qn_add(a, period)));
    /* The first element's jump is 0, which needs no correction. */
    const qn_array shifted[] = {qn_slice(a, axis, 0, 1, 1), qn_slice(a, axis, 0, -1, 1)};
    qn_array jump = qn_subtract(a, qn_concatenate(shifted, 2, axis));
    qn_array half = (qi_is_inexact(qn_dtype_of(a)) ? qn_divide : qn_floor_divide)(
        period, qn_scalar_int(ctx, 2));
    qn_array correction =
        QN_EXPR("short = (jump + half) % period - half;"
                "short = where((short == -half) & (jump > 0) & (2 * half == period), half, short);"
                "where(abs(jump) < least, 0, short - jump)",
                jump, half, period, least);
    return qi_end(&call, qn_astype(qn_add(a, qn_cumsum_axis(correction, axis)), qn_dtype_of(a)));
}
