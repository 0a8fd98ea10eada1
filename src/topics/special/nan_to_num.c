/* Replaces NaN and infinities by finite numbers. */
#include "array/array.h"

#include <float.h>
#include <quern/elementwise.h>
#include <quern/view.h>

/* `a`, with `given` where the test holds, or `fallback` if none is given. */
static qn_array replace(qn_array a, qn_array test, qn_array given, double fallback)
{
    if (!given.context)
        return qn_where(test, qn_scalar(a.context, fallback), a);
    if (qi_is_complex(qn_dtype_of(given)))
        qi_raise(a.context, QN_ERROR_TYPE, "what replaces NaN or an infinity must be real");
    if (!qn_is_weak(given))
        given = qn_broadcast_to(qn_astype(given, qn_dtype_of(a)), qn_shape_of(a));
    return qn_where(test, given, a);
}

static qn_array finite_real(qn_array a, const qn_nan_to_num_options *options)
{
    qn_dtype dtype = qn_dtype_of(a);
    if (!qi_is_float(dtype))
        return qn_copy(a);
    double largest = dtype == QN_F16 ? 65504 : dtype == QN_F32 ? FLT_MAX : DBL_MAX;
    qn_array result = replace(a, qn_isnan(a), options->nan, 0);
    result = replace(result, qn_isposinf(a), options->posinf, largest);
    return replace(result, qn_isneginf(a), options->neginf, -largest);
}

static qn_array nan_to_num(const char *operation, qn_array a, const qn_nan_to_num_options *given)
{
    qi_compound call;
    qn_nan_to_num_options options;
    if (!qi_begin(&call, a.context, operation))
        return qi_no_array(a.context);
    if (!qi_read_options(a.context, &options, sizeof options, given))
        return qi_end(&call, qi_no_array(a.context));
    if (!qi_is_complex(qn_dtype_of(a)))
        return qi_end(&call, finite_real(a, &options));
    qn_array real = finite_real(qn_real(a), &options);
    return qi_end(&call, qn_complex(real, finite_real(qn_imag(a), &options)));
}

qn_array qn_nan_to_num(qn_array a)
{
    return nan_to_num(__func__, a, NULL);
}

qn_array qn_nan_to_num_with(qn_array a, const qn_nan_to_num_options *options)
{
    return nan_to_num(__func__, a, options);
}
