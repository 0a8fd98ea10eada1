/* The functions of formulas that make arrays. */
#include "formula/core/arguments.h"

#include <quern/elementwise.h>
#include <quern/sequence.h>
#include <quern/view.h>

static qn_array run_filled(qi_call *call)
{
    qn_shape shape = qi_shape_at(call, 0);
    return qn_full(call->ctx, qi_dtype_at(call, 1), shape, call->function->variant);
}

/* An array of the shape, with the value broadcast over it. */
static qn_array spread(qn_array value, qn_dtype dtype, qn_shape shape)
{
    qi_scalar number;
    dtype = dtype ? dtype : qn_dtype_of(value);
    if (qi_weak_value(value, &number) && !qi_scalar_fits(number, dtype))
        qi_raise(value.context, QN_ERROR_TYPE, "%s does not fit %s", qi_scalar_show(number).text,
                 qi_types[dtype].name);
    return qn_copy(qn_broadcast_to(qn_astype(value, dtype), shape));
}

static qn_array run_full(qi_call *call)
{
    qn_shape shape = qi_shape_at(call, 0);
    return spread(qi_array_at(call, 1), qi_dtype_at(call, 2), shape);
}

static qn_array run_like(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_dtype dtype = qi_dtype_at(call, call->count - 2);
    const qn_shape shape =
        qi_given(call, call->count - 1) ? qi_shape_at(call, call->count - 1) : qn_shape_of(a);
    qn_array value =
        call->count == 4 ? qi_array_at(call, 1) : qn_scalar_int(call->ctx, call->function->variant);
    qn_array result = spread(value, dtype ? dtype : qn_dtype_of(a), shape);
    return qi_given(call, call->count - 1) ? result : qi_split_like(result, a);
}

static qn_array run_arange(qi_call *call)
{
    bool has_start = qi_given(call, 1), whole = true;
    for (int i = 0; i < 3; i++)
        whole &= !qi_given(call, i) || !qi_is_inexact(qn_dtype_of(qi_array_at(call, i)));
    qn_dtype dtype = qi_dtype_at(call, 3);
    if (whole)
        return qn_arange_int(call->ctx, dtype, has_start ? qi_int_at(call, 0) : 0,
                             qi_int_at(call, has_start), qi_int_at(call, 2));
    return qn_arange(call->ctx, dtype, has_start ? qi_real_at(call, 0) : 0,
                     qi_real_at(call, has_start), qi_real_at(call, 2));
}

static bool is_plain_real(const qi_call *call, int index)
{
    qi_scalar number;
    return qi_weak_value(qi_array_at(call, index), &number) && !qi_is_complex(number.dtype);
}

/* The first four arguments of these three are the ends, the count and `endpoint`. */
static uint32_t flags_of(const qi_call *call)
{
    return qi_flag_at(call, 3) ? 0 : QN_SEQUENCE_OPEN;
}

static qn_array spaced(const qi_call *call, qn_array *step)
{
    return qn_linspace_between(qi_array_at(call, 0), qi_array_at(call, 1), qi_int_at(call, 2),
                               flags_of(call), step);
}

/* The last two are the type and the axis. */
static qn_array placed(const qi_call *call, qn_array values)
{
    values = qi_in_type(values, qi_dtype_at(call, call->count - 2));
    int axis = qi_axis_at(call, call->count - 1);
    return axis ? qn_moveaxis(values, 0, axis) : values;
}

static qn_array run_linspace(qi_call *call)
{
    qn_dtype dtype = qi_dtype_at(call, 5);
    bool has_step = qi_flag_at(call, 4);
    if (is_plain_real(call, 0) && is_plain_real(call, 1) && !has_step)
        return placed(call, (flags_of(call) ? qn_linspace_open : qn_linspace)(
                                call->ctx, dtype, qi_real_at(call, 0), qi_real_at(call, 1),
                                qi_int_at(call, 2)));
    qn_array results[2];
    results[0] = spaced(call, &results[1]);
    results[0] = placed(call, qi_is_integer(dtype) ? qn_floor(results[0]) : results[0]);
    return has_step ? qi_give_tuple(call, results, 2) : results[0];
}

static qn_array run_logspace(qi_call *call)
{
    if (is_plain_real(call, 0) && is_plain_real(call, 1) && is_plain_real(call, 4))
        return placed(call, (flags_of(call) ? qn_logspace_open : qn_logspace)(
                                call->ctx, qi_dtype_at(call, 5), qi_real_at(call, 0),
                                qi_real_at(call, 1), qi_int_at(call, 2), qi_real_at(call, 4)));
    qn_array base = qi_array_at(call, 4), exponents = spaced(call, NULL);
    for (int rank = qn_ndim(exponents); rank <= qn_ndim(base); rank++)
        exponents = qn_expand_dims(exponents, 1);
    return placed(call, qn_power(base, exponents));
}

static qn_array run_geomspace(qi_call *call)
{
    qn_array start = qi_array_at(call, 0);
    if (qi_is_complex(qi_dtype_at(call, 4)))
        start = qn_add(start, qn_scalar_complex(call->ctx, 0, 0));
    return placed(call,
                  qn_geomspace(start, qi_array_at(call, 1), qi_int_at(call, 2), flags_of(call)));
}

static qn_array run_eye(qi_call *call)
{
    return qn_eye(call->ctx, qi_dtype_at(call, 3), qi_int_at(call, 0),
                  qi_int_at(call, qi_given(call, 1)), qi_int_at(call, 2));
}

static qn_array run_identity(qi_call *call)
{
    return qn_identity(call->ctx, qi_dtype_at(call, 1), qi_int_at(call, 0));
}

static qn_array run_array(qi_call *call)
{
    qn_dtype dtype = qi_dtype_at(call, 1);
    qn_array a = qi_value_array_of(call->ctx, call->arguments, dtype, "'a'");
    a = dtype ? a : qn_astype(a, qn_dtype_of(a));
    while (qi_given(call, 2) && qn_ndim(a) < qi_int_at(call, 2))
        a = qn_expand_dims(a, 0);
    return a;
}

static qn_array run_astype(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_dtype dtype = qi_dtype_at(call, 1);
    return qn_astype(a, dtype ? dtype : qn_dtype_of(a));
}

static const qi_function FUNCTIONS[] = {
    {"array", "a, dtype=None, *, ndmin=None", "an array from nested lists", run_array},
    {"astype", "a, dtype", "a, converted", run_astype},
    {"copy", "a", "a, in row order and with storage of its own", qi_run_unary, qn_copy},
    {"zeros", "shape, dtype=None", "an array of zeros", run_filled, .is_generator = true},
    {"ones", "shape, dtype=None", "an array of ones", run_filled, .variant = 1,
     .is_generator = true},
    {"empty", "shape, dtype=None", "an array of unspecified values", run_filled,
     .is_generator = true},
    {"full", "shape, fill_value, dtype=None", "an array of one value", run_full,
     .is_generator = true},
    {"zeros_like", "a, dtype=None, *, shape=None", "zeros in the shape and type of a", run_like},
    {"ones_like", "a, dtype=None, *, shape=None", "ones in the shape and type of a", run_like,
     .variant = 1},
    {"empty_like", "a, dtype=None, *, shape=None", "unspecified values in the shape and type of a",
     run_like},
    {"full_like", "a, fill_value, dtype=None, *, shape=None",
     "one value in the shape and type of a", run_like},
    {"arange", "start, stop=None, step=1, dtype=None", "even steps up to and without the stop",
     run_arange, .is_generator = true},
    {"linspace", "start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0",
     "num evenly spaced values", run_linspace, .is_generator = true},
    {"logspace", "start, stop, num=50, endpoint=True, base=10.0, dtype=None, axis=0",
     "base to the power of linspace", run_logspace, .is_generator = true},
    {"geomspace", "start, stop, num=50, endpoint=True, dtype=None, axis=0",
     "num values in even ratios", run_geomspace},
    {"eye", "N, M=None, k=0, dtype=None", "ones on diagonal k", run_eye, .is_generator = true},
    {"identity", "n, dtype=None", "the identity matrix", run_identity, .is_generator = true},
};

const qi_topic qi_topic_creation = {"Making arrays", FUNCTIONS, QI_COUNT(FUNCTIONS)};
