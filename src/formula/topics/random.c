/* The functions of formulas that draw random arrays. */
#include "formula/function.h"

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

static qn_seed seed_of(const qi_call *call)
{
    qn_seed seed;
    seed.seed = natural_at(call, call->count - 3, UINT64_MAX);
    seed.stream = (uint32_t)natural_at(call, call->count - 2, UINT32_MAX);
    seed.generator = (qn_generator)qi_choice_at(call, call->count - 1, "philox|threefry");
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

static qn_array scaled(const qi_call *call, qn_array values, int index)
{
    qi_scalar number;
    qn_array scale = qi_array_at(call, index);
    if (qi_weak_value(scale, &number) && qi_scalar_to_double(number) < 0)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "the scale %s is negative",
                 qi_scalar_show(number).text);
    return is_fixed_at(call, index, 1) ? values : qn_multiply(values, scale);
}

static qn_array run_normal(qi_call *call)
{
    qn_array values =
        scaled(call, qn_normal(call->ctx, dtype_of(call), qi_shape_at(call, 0), seed_of(call)), 2);
    return is_fixed_at(call, 1, 0) ? values : qn_add(values, qi_array_at(call, 1));
}

static qn_array run_exponential(qi_call *call)
{
    return scaled(
        call, qn_exponential(call->ctx, dtype_of(call), qi_shape_at(call, 0), seed_of(call)), 1);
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
    return qn_ndim(x) ? qn_shuffled(x, qi_axis_at(call, 1), seed_of(call))
                      : qn_permutation(call->ctx, qi_int_at(call, 0), seed_of(call));
}

static const qi_function FUNCTIONS[] = {
    {"uniform", "shape, low=0, high=1, *, dtype=None, " SEED,
     "random floats from low up to and without high", run_uniform},
    {"normal", "shape, loc=0, scale=1, *, dtype=None, " SEED,
     "normal random floats with mean loc and deviation scale", run_normal},
    {"exponential", "shape, scale=1, *, dtype=None, " SEED,
     "exponential random floats with mean scale", run_exponential},
    {"integers", "shape, low, high=None, *, dtype=None, " SEED,
     "random integers from low up to and without high, or from 0 up to low", run_integers},
    {"permutation", "x, axis=0, *, " SEED, "an array, or the integers below x, in a random order",
     run_permutation},
    {"random_bits", "shape, *, dtype=None, " SEED, "the generator's own words", run_random_bits},
};

const qi_topic qi_topic_random = {"Random numbers", FUNCTIONS, QI_COUNT(FUNCTIONS)};
