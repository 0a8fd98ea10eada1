/* Samples of periodic functions, and differences between given ends. */
#include "array/array.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/formula.h>
#include <quern/index.h>
#include <quern/sampled.h>
#include <quern/scan.h>
#include <quern/sort.h>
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

qn_array qn_interp_periodic(qn_array x, qn_array known_x, qn_array known_y, double period)
{
    qn_context *ctx = qi_either_context(x, known_x);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, known_x, known_y))
        return qi_no_array(ctx);
    if (period == 0 || !isfinite(period))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the period cannot be %g", period);
    else if (qn_ndim(known_x) != 1 || qn_ndim(known_y) != 1 ||
             qn_size(known_x) != qn_size(known_y) || qn_size(known_x) == 0)
        qi_raise(ctx, QN_ERROR_SHAPE, "the known points must be two vectors of one length, not 0");
    qn_array length = qn_astype(qn_scalar(ctx, fabs(period)), qi_fit(ctx, QN_F64));
    known_x = qn_remainder(known_x, length);
    /* The last point is repeated a period earlier, and the first a period later. */
    qn_array number = qn_arange_int(ctx, QN_DEFAULT_DTYPE, -1, qn_size(known_x) + 1, 1);
    qn_array order = qn_take_axis(qn_argsort(known_x), number, 0, QN_INDEX_WRAP);
    qn_array turns = qn_floor_divide(number, qn_scalar_int(ctx, qn_size(known_x)));
    known_x = qn_add(qn_take(known_x, order), qn_multiply(turns, length));
    return qi_end(&call, qn_interp(qn_remainder(x, length), known_x, qn_take(known_y, order)));
}
