/* Picks each element from one of several arrays. */
#include "topics/index/places.h"

#include <quern/elementwise.h>

/* A zero whose type is that of all the choices and `last`. It is weak if they all are. */
static qn_array zero_for(const qn_array *choices, size_t count, qn_array last)
{
    qn_context *ctx = last.context;
    qn_array zero = qn_scalar_bool(ctx, false);
    if (!choices || count == 0)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "there must be at least one choice");
    for (size_t i = 0; choices && i <= count; i++) {
        qn_array choice = i < count ? choices[i] : last;
        qn_dtype dtype = qn_dtype_of(choice);
        if (qn_is_weak(choice))
            zero = qn_add(zero, qi_literal(ctx, (qi_scalar){dtype == QN_U64 ? QN_I64 : dtype}));
        else
            zero = qn_add(zero, qn_zeros(ctx, dtype, (qn_shape){0}));
    }
    return zero;
}

/* `a` in the common type, which must hold it if it is a plain number. */
static qn_array converted(qn_array a, qn_array zero)
{
    return qn_where(qn_ones(zero.context, QN_BOOL, (qn_shape){0}), a, zero);
}

qn_array qn_select(const qn_array *conditions, const qn_array *choices, size_t count,
                   qn_array otherwise)
{
    qn_context *ctx = otherwise.context ? otherwise.context : qi_first_context(choices, count);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, otherwise, otherwise))
        return qi_no_array(ctx);
    qn_array result = converted(otherwise, zero_for(conditions ? choices : NULL, count, otherwise));
    for (size_t i = count; conditions && choices && i-- > 0;) {
        if (qi_array_get(ctx, conditions[i]) && qn_dtype_of(conditions[i]) != QN_BOOL)
            qi_raise(ctx, QN_ERROR_TYPE, "condition %zu is %s, and must be bool", i,
                     qi_types[qn_dtype_of(conditions[i])].name);
        result = qn_where(conditions[i], choices[i], result);
    }
    return qi_end(&call, result);
}

qn_array qn_choose(qn_array indices, const qn_array *choices, size_t count, qn_index_mode mode)
{
    qn_context *ctx = indices.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_array result = zero_for(choices, count, qn_scalar_bool(ctx, false));
    indices = qi_in_range(indices, (int64_t)count, mode);
    for (size_t i = 0; choices && i < count; i++)
        result = qn_where(qn_equal(indices, qi_literal(ctx, qi_scalar_int((int64_t)i))), choices[i],
                          result);
    return qi_end(&call, result);
}
