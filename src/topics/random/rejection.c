/* The distributions whose draws depend on their parameters: gamma, Poisson's and the binomial. */
#include "array/elementwise.h"
#include "topics/common/kernels.h"
#include "topics/random/draw.h"

#include <quern/elementwise.h>
#include <quern/view.h>

extern const char qi_cl_rejection[];

enum { SEED_FRACTIONS = 3 };

#define ROW(name, parameters, form)                                                   \
    {                                                                                 \
        name, (parameters) + SEED_FRACTIONS, QI_RULE_FLOAT,                           \
            .cost = 16 * QI_COST_FUNCTION, .real = (form), .library = qi_cl_rejection \
    }

static const qi_op GAMMA = ROW("standard_gamma", 1, "gamma_draw_T($0, seeded_T($1, $2, $3))");
static const qi_op POISSON = ROW("poisson", 1, "poisson_draw_T($0, seeded_T($1, $2, $3))");
static const qi_op BINOMIAL = ROW("binomial", 2, "binomial_draw_T($0, $1, seeded_T($2, $3, $4))");

/* A parameter from 0 to `most`, in the widest float. A number is checked now, and an array on the
 * device. */
static qn_array parameter(const qi_draw *draw, qn_array given, const char *name, double most)
{
    qn_context *ctx = draw->ctx;
    if (qi_is_complex(qn_dtype_of(given)))
        qi_raise(ctx, QN_ERROR_TYPE, "the %s must be real", name);
    qi_scalar number;
    bool is_number = qi_weak_value(given, &number);
    double value = is_number ? qi_scalar_to_double(number) : 0;
    if (!(value >= 0 && value <= most))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the %s %g is not from 0 to %g", name, value, most);
    qn_array values = qn_astype(given, qi_fit(ctx, QN_F64));
    if (!is_number) {
        qn_array holds = qn_logical_and(qn_greater_equal(values, qn_scalar(ctx, 0)),
                                        qn_less_equal(values, qn_scalar(ctx, most)));
        values = qi_checked(values, holds, QI_FAULT_DISTRIBUTION);
    }
    return qn_broadcast_to(values, draw->shape);
}

/* The largest mean whose draws are whole numbers in the widest float, with room to spare. */
static double most_count(qn_context *ctx)
{
    if (qi_fit(ctx, QN_F64) != QN_F64)
        return 1e7;
    return qi_fit(ctx, QN_I64) == QN_I64 ? 1e15 : 2e9;
}

/* `operands` holds the parameters, and has room for the fractions. */
static qn_array drawn(const qi_draw *draw, const qi_op *op, qn_array *operands)
{
    qn_context *ctx = draw->ctx;
    if (ctx->status || !qi_draw_check(draw, QN_F32))
        return qi_no_array(ctx);
    for (int i = 0; i < SEED_FRACTIONS; i++)
        operands[op->arity - SEED_FRACTIONS + i] =
            qi_uniform_of(QN_F32, qi_draw_words(draw, i), qi_no_array(ctx));
    return qi_elementwise(NULL, op, operands);
}

qn_array qn_standard_gamma(qn_array a, qn_dtype dtype, qn_shape shape, qn_seed seed)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    const qi_draw draw = {ctx, shape, seed, QI_FOR_GAMMA};
    dtype = dtype ? dtype : QN_F32;
    if (qi_draw_check(&draw, dtype) && !qi_is_float(dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "the type must be a float type, not %s", qi_types[dtype].name);
    qn_array operands[QI_MAX_OPERANDS] = {parameter(&draw, a, "shape parameter", 1e30)};
    return qi_end(&call, qn_astype(drawn(&draw, &GAMMA, operands), dtype));
}

qn_array qn_poisson(qn_array rate, qn_shape shape, qn_seed seed)
{
    qn_context *ctx = rate.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    const qi_draw draw = {ctx, shape, seed, QI_FOR_POISSON};
    qn_array operands[QI_MAX_OPERANDS] = {parameter(&draw, rate, "rate", most_count(ctx))};
    return qi_end(&call, qn_astype(drawn(&draw, &POISSON, operands), qi_fit(ctx, QN_I64)));
}

qn_array qn_binomial(qn_array trials, qn_array chance, qn_shape shape, qn_seed seed)
{
    qn_context *ctx = qi_either_context(trials, chance);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, trials, chance))
        return qi_no_array(ctx);
    const qi_draw draw = {ctx, shape, seed, QI_FOR_BINOMIAL};
    qn_array operands[QI_MAX_OPERANDS] = {
        qn_floor(parameter(&draw, trials, "number of trials", most_count(ctx)))};
    operands[1] = parameter(&draw, chance, "probability", 1);
    return qi_end(&call, qn_astype(drawn(&draw, &BINOMIAL, operands), qi_fit(ctx, QN_I64)));
}
