/* Even steps and even ratios between arrays of ends. */
#include "topics/index/places.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/sequence.h>
#include <quern/view.h>

typedef struct steps {
    qn_array number; /* of each value, along a first axis before those of the ends */
    int64_t last;    /* the number that `stop` has */
} steps;

static steps count_steps(qn_array span, int64_t count, uint32_t flags)
{
    qn_context *ctx = span.context;
    if (count < 0)
        qi_raise(ctx, QN_ERROR_SHAPE, "there cannot be %lld values", (long long)count);
    else if (flags & ~(uint32_t)QN_SEQUENCE_OPEN)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the flags %#x are not all qn_sequence_flags", flags);
    steps s = {qi_counting(ctx, count, 0), qi_max(count, 0) - !flags};
    for (int axis = 0; axis < qn_ndim(span); axis++)
        s.number = qn_expand_dims(s.number, -1);
    return s;
}

/* The values, with `end` itself at that number, whatever rounding has made of it. */
static qn_array with_end(qn_array values, steps s, int64_t number, qn_array end)
{
    return qn_where(qn_equal(s.number, qn_scalar_int(values.context, number)), end, values);
}

qn_array qn_linspace_between(qn_array start, qn_array stop, int64_t count, uint32_t flags,
                             qn_array *step)
{
    qn_context *ctx = qi_either_context(start, stop);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, start, stop)) {
        qi_end_list(ctx, NULL, step, 1);
        return qi_no_array(ctx);
    }
    qn_dtype dtype = qi_fit(ctx, qn_dtype_of(qn_divide(start, stop)));
    start = qn_astype(start, dtype);
    stop = qn_astype(stop, dtype);
    qn_array span = qn_subtract(stop, start), results[2];
    const steps s = count_steps(span, count, flags);
    qn_array stride = qn_divide(span, qn_scalar_int(ctx, qi_max(s.last, 1)));
    qn_array number = qn_astype(s.number, qi_computed_as(qi_types[dtype].component));
    results[0] = qn_astype(qn_add(qn_multiply(number, stride), start), dtype);
    if (s.last > 0)
        results[0] = with_end(results[0], s, s.last, stop);
    results[1] = s.last > 0 ? stride : qn_scalar(ctx, NAN);
    qi_end_list(ctx, &call, results, step ? 2 : 1);
    if (step)
        *step = results[1];
    return results[0];
}

static qn_array nonzero_end(qn_array end, qn_dtype dtype)
{
    qi_scalar number;
    if (qi_weak_value(end, &number) && qi_scalar_to_double(number) == 0 && number.imag == 0)
        qi_raise(end.context, QN_ERROR_ARGUMENT, "a geometric sequence cannot include 0");
    end = qn_astype(end, dtype);
    return qn_where(end, end, qn_scalar(end.context, NAN));
}

qn_array qn_geomspace(qn_array start, qn_array stop, int64_t count, uint32_t flags)
{
    qn_context *ctx = qi_either_context(start, stop);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, start, stop))
        return qi_no_array(ctx);
    bool is_complex = qi_is_complex(qn_dtype_of(start)) || qi_is_complex(qn_dtype_of(stop));
    qn_dtype dtype = qi_fit(ctx, is_complex ? QN_C128 : QN_F64);
    start = nonzero_end(start, dtype);
    stop = nonzero_end(stop, dtype);
    /* With the start turned onto the positive reals, the sequence takes the shorter way round. */
    qn_array turn = qn_sign(start);
    qn_array exponents = qn_linspace_between(qn_log10(qn_divide(start, turn)),
                                             qn_log10(qn_divide(stop, turn)), count, flags, NULL);
    qn_array values = qn_multiply(qn_power(qn_scalar(ctx, 10), exponents), turn);
    const steps s = count_steps(qn_add(start, stop), count, flags);
    return qi_end(&call, with_end(with_end(values, s, s.last, stop), s, 0, start));
}
