/* The functions of formulas that draw random arrays. */
#include "formula/core/arguments.h"

#include <quern/elementwise.h>
#include <quern/random.h>

/* The last parameters of every function here. */
#define SEED "seed, stream=0, generator='philox'"

static uint64_t natural_at(const qi_call *call, int index, uint64_t most)
{
    qi_scalar number;
    const qi_value *value = &call->arguments[index];
    bool large = value->kind == QI_VALUE_ARRAY && qi_weak_value(value->array, &number) &&
                 number.dtype == QN_U64;
    int64_t integer = large ? number.integer : qi_int_at(call, index);
    if ((integer < 0 && !large) || (uint64_t)integer > most)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "'%.*s' must be from 0 to %llu",
                 call->names[index].length, call->names[index].start, (unsigned long long)most);
    return (uint64_t)integer;
}

/* Whether an argument is an integer that has no value on the host, as in the body of a routine. */
static bool is_unknown(const qi_call *call, int index)
{
    qi_scalar number;
    const qi_value *value = &call->arguments[index];
    return call->ctx->tracing && value->kind == QI_VALUE_ARRAY &&
           !qi_weak_value(value->array, &number);
}

static qn_seed seed_of(const qi_call *call)
{
    int first = call->count - 3;
    qn_seed seed = {.generator = (qn_generator)qi_choice_at(call, first + 2, "philox|threefry")};
    if (!is_unknown(call, first))
        seed.seed = natural_at(call, first, UINT64_MAX);
    if (!is_unknown(call, first + 1))
        seed.stream = (uint32_t)natural_at(call, first + 1, UINT32_MAX);
    if (is_unknown(call, first) || is_unknown(call, first + 1))
        return qn_seed_from(qi_array_at(call, first), qi_array_at(call, first + 1), seed.generator);
    return seed;
}

static qn_dtype dtype_of(const qi_call *call)
{
    return qi_dtype_at(call, call->count - 4);
}

static qn_array run_uniform(qi_call *call)
{
    return qn_uniform_between(call->ctx, dtype_of(call), qi_shape_at(call, 0), qi_real_at(call, 1),
                              qi_real_at(call, 2), seed_of(call));
}

static bool is_fixed_at(const qi_call *call, int index, double value)
{
    qi_scalar number;
    qn_array a = qi_array_at(call, index);
    return qi_weak_value(a, &number) && number.imag == 0 && qi_scalar_to_double(number) == value;
}

/* A parameter that stretched the result would repeat its draws. */
static qn_array parameter_at(const qi_call *call, int index, qn_array values)
{
    qn_array parameter = qi_array_at(call, index);
    qn_shape shape = qn_shape_of(values), given = qn_shape_of(parameter), both = shape;
    qi_span name = call->names[index];
    if (!qi_shape_broadcast(&both, &given) || !qi_shape_equal(&both, &shape))
        qi_raise(
            call->ctx, QN_ERROR_SHAPE,
            "'%.*s' has shape %s, which does not broadcast to %s; give the result's whole shape",
            name.length, name.start, qi_shape_show(&given).text, qi_shape_show(&shape).text);
    else if (qi_is_complex(qn_dtype_of(parameter)))
        qi_raise(call->ctx, QN_ERROR_TYPE, "'%.*s' must be real", name.length, name.start);
    return parameter;
}

static qn_array scaled(const qi_call *call, qn_array values, int index)
{
    qi_scalar number;
    qn_array scale = parameter_at(call, index, values);
    if (qi_weak_value(scale, &number) && qi_scalar_to_double(number) < 0)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "the scale %s is negative",
                 qi_scalar_show(number).text);
    return is_fixed_at(call, index, 1) ? values : qn_multiply(values, scale);
}

static qn_array run_normal(qi_call *call)
{
    qn_array drawn = qn_normal(call->ctx, dtype_of(call), qi_shape_at(call, 0), seed_of(call));
    qn_array values = scaled(call, drawn, 2);
    if (!is_fixed_at(call, 1, 0))
        values = qn_add(values, parameter_at(call, 1, drawn));
    return qn_astype(values, qn_dtype_of(drawn));
}

static qn_array run_exponential(qi_call *call)
{
    qn_array drawn = qn_exponential(call->ctx, dtype_of(call), qi_shape_at(call, 0), seed_of(call));
    return qn_astype(scaled(call, drawn, 1), qn_dtype_of(drawn));
}

static qn_array run_standard_gamma(qi_call *call)
{
    return qn_standard_gamma(qi_array_at(call, 1), dtype_of(call), qi_shape_at(call, 0),
                             seed_of(call));
}

static qn_array run_poisson(qi_call *call)
{
    return qn_poisson(qi_array_at(call, 1), qi_shape_at(call, 0), seed_of(call));
}

static qn_array run_binomial(qi_call *call)
{
    return qn_binomial(qi_array_at(call, 1), qi_array_at(call, 2), qi_shape_at(call, 0),
                       seed_of(call));
}

static qn_array run_integers(qi_call *call)
{
    bool has_low = qi_given(call, 2);
    return qn_integers(call->ctx, dtype_of(call), qi_shape_at(call, 0),
                       has_low ? qi_int_at(call, 1) : 0, qi_int_at(call, 1 + has_low),
                       seed_of(call));
}

static qn_array run_random_bits(qi_call *call)
{
    return qn_random_bits(call->ctx, dtype_of(call), qi_shape_at(call, 0), seed_of(call));
}

static qn_array run_permutation(qi_call *call)
{
    qn_array x = qi_array_at(call, 0);
    int axis = qi_axis_at(call, 1);
    qi_check_axis(call->ctx, &axis, (int)qi_max(qn_ndim(x), 1));
    return qn_ndim(x) ? qn_shuffled(x, axis, seed_of(call))
                      : qn_permutation(call->ctx, qi_int_at(call, 0), seed_of(call));
}

static qn_array run_choice(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    if (qn_ndim(a) == 0)
        a = qn_arange_int(call->ctx, QN_DEFAULT_DTYPE, 0, qi_int_at(call, 0), 1);
    const qn_shape shape = qi_given(call, 1) ? qi_shape_at(call, 1) : QN_SHAPE();
    return qn_choice(a, qi_axis_at(call, 4), shape, qi_array_or_none(call, 3),
                     qi_flag_at(call, 2) ? 0 : QN_CHOICE_DISTINCT, seed_of(call));
}

static const qi_function FUNCTIONS[] = {
    {"uniform", "shape, low=0, high=1, *, dtype=None, " SEED,
     "random floats from low up to and without high", run_uniform, .is_generator = true},
    {"normal", "shape, loc=0, scale=1, *, dtype=None, " SEED,
     "normal random floats with mean loc and deviation scale", run_normal, .is_generator = true},
    {"exponential", "shape, scale=1, *, dtype=None, " SEED,
     "exponential random floats with mean scale", run_exponential, .is_generator = true},
    {"standard_gamma", "shape, a, *, dtype=None, " SEED,
     "random floats of the gamma distribution with scale 1", run_standard_gamma,
     .is_generator = true},
    {"poisson", "shape, lam=1, *, " SEED, "Poisson's random counts with mean lam", run_poisson,
     .is_generator = true},
    {"binomial", "shape, n, p, *, " SEED, "random counts of the successes in n trials of chance p",
     run_binomial, .is_generator = true},
    {"integers", "shape, low, high=None, *, dtype=None, " SEED,
     "random integers from low up to and without high, or from 0 up to low", run_integers,
     .is_generator = true},
    {"permutation", "x, axis=0, *, " SEED, "an array, or the integers below x, in a random order",
     run_permutation},
    {"choice", "a, size=None, replace=True, p=None, axis=0, *, " SEED,
     "a random sample of an array, or of the integers below a", run_choice},
    {"random_bits", "shape, *, dtype=None, " SEED, "the generator's own words", run_random_bits,
     .is_generator = true},
};

const qi_topic qi_topic_random = {"Random numbers", FUNCTIONS, QI_COUNT(FUNCTIONS)};
