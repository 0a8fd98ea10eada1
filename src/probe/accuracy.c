/* Measures the error of the mathematical functions in units in the last place (ULP). */
#include "probe/cases.h"

#include <float.h>
#include <math.h>
#include <quern/array.h>
#include <quern/formula.h>
#include <stdlib.h>

enum { SAMPLES = 4096 };

typedef struct function {
    const char *name;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    double low, high; /* of the first argument */
    /* What the OpenCL specification allows in float32, in its embedded profile, and in float64. */
    double single, embedded, wide;
    double other_low, other_high;
} function;

static long double add(long double a, long double b)
{
    return a + b;
}

static long double multiply(long double a, long double b)
{
    return a * b;
}

static long double divide(long double a, long double b)
{
    return a / b;
}

/* The ranges keep results normal and finite, since a device may have nothing else. An embedded
 * device may round towards zero, which is an error of up to 1. */
static const function FUNCTIONS[] = {
    {"add", NULL, add, -1e6, 1e6, 0.5, 1, 0.5, -1e6, 1e6},
    {"multiply", NULL, multiply, -1e6, 1e6, 0.5, 1, 0.5, -1e6, 1e6},
    {"divide", NULL, divide, -1e6, 1e6, 2.5, 3, 0.5, 1e-6, 1e6},
    {"sqrt", sqrtl, NULL, 1e-30, 1e30, 3, 4, 0.5},
    {"cbrt", cbrtl, NULL, -1e9, 1e9, 2, 4, 2},
    {"hypot", NULL, hypotl, -1e9, 1e9, 4, 4, 4, -1e9, 1e9},
    {"power", NULL, powl, 1e-3, 1e3, 16, 16, 16, -8, 8},
    {"exp", expl, NULL, -80, 80, 3, 4, 3},
    {"exp2", exp2l, NULL, -120, 120, 3, 4, 3},
    {"expm1", expm1l, NULL, -20, 80, 3, 4, 3},
    {"log", logl, NULL, 1e-6, 1e6, 3, 4, 3},
    {"log2", log2l, NULL, 1e-6, 1e6, 3, 4, 3},
    {"log10", log10l, NULL, 1e-6, 1e6, 3, 4, 3},
    {"log1p", log1pl, NULL, -0.99, 100, 2, 4, 2},
    {"sin", sinl, NULL, -1e5, 1e5, 4, 4, 4},
    {"cos", cosl, NULL, -1e5, 1e5, 4, 4, 4},
    {"tan", tanl, NULL, -1e5, 1e5, 5, 5, 5},
    {"arcsin", asinl, NULL, -1, 1, 4, 4, 4},
    {"arccos", acosl, NULL, -1, 1, 4, 4, 4},
    {"arctan", atanl, NULL, -1e3, 1e3, 5, 5, 5},
    {"arctan2", NULL, atan2l, -1e3, 1e3, 6, 6, 6, -1e3, 1e3},
    {"sinh", sinhl, NULL, -80, 80, 4, 4, 4},
    {"cosh", coshl, NULL, -80, 80, 4, 4, 4},
    {"tanh", tanhl, NULL, -20, 20, 5, 5, 5},
    {"arcsinh", asinhl, NULL, -1e6, 1e6, 4, 4, 4},
    {"arccosh", acoshl, NULL, 1, 1e6, 4, 4, 4},
    {"arctanh", atanhl, NULL, -0.999, 0.999, 5, 5, 5},
    {"erf", erfl, NULL, -5, 5, 16, 16, 16},
    {"erfc", erfcl, NULL, -5, 9, 16, 16, 16},
    {"gamma", tgammal, NULL, 0.01, 30, 16, 16, 16},
};

typedef struct samples {
    double inputs[2][SAMPLES], results[SAMPLES];
    float narrow[SAMPLES];
} samples;

static double uniform(uint64_t *seed)
{
    double coarse = qi_next_random(seed);
    return (coarse + qi_next_random(seed) * 0x1p-32) * 0x1p-32;
}

/* Half of the values spread evenly over the range, and half over its orders of magnitude. */
static double draw(uint64_t *seed, double low, double high, bool evenly)
{
    double even = low + (high - low) * uniform(seed);
    if (evenly)
        return even;
    return low > 0 ? low * pow(high / low, uniform(seed)) : even * exp2(-24 * uniform(seed));
}

static qn_array make_input(qn_context *ctx, qn_dtype dtype, samples *s, int which, double low,
                           double high)
{
    double *values = s->inputs[which];
    uint64_t seed = (uint64_t)which + 1;
    for (int i = 0; i < SAMPLES; i++) {
        values[i] = draw(&seed, low, high, i % 2);
        s->narrow[i] = (float)values[i];
        if (dtype == QN_F32)
            values[i] = s->narrow[i];
    }
    const void *data = dtype == QN_F32 ? (const void *)s->narrow : values;
    return qn_from_host(ctx, dtype, QN_SHAPE(SAMPLES), data, SAMPLES * qn_dtype_size(dtype));
}

static double error_in_ulp(double found, long double exact, int digits)
{
    if (found == exact)
        return 0;
    int exponent;
    (void)frexpl(exact, &exponent);
    double error = (double)ldexpl(fabsl(found - exact), digits - exponent);
    return isfinite(error) ? error : DBL_MAX;
}

static void measure(qi_checker *checker, const function *f, samples *s)
{
    qn_context *ctx = checker->ctx;
    qn_check_result *result = &checker->result;
    const bool wide = result->dtype == QN_F64;
    const int digits = wide ? DBL_MANT_DIG : FLT_MANT_DIG;
    char formula[32];
    qi_print(formula, sizeof formula, f->binary ? "%s(a, b)" : "%s(a)", f->name);
    qn_array a = make_input(ctx, result->dtype, s, 0, f->low, f->high);
    qn_array b = f->binary ? make_input(ctx, result->dtype, s, 1, f->other_low, f->other_high) : a;
    if (qn_to_host(QN_EXPR(formula, a, b), QN_F64, s->results, sizeof s->results) != QN_OK)
        return;
    int worst = 0;
    for (int i = 0; i < SAMPLES; i++) {
        const double x = s->inputs[0][i];
        long double exact = f->binary ? f->binary(x, s->inputs[1][i]) : f->unary(x);
        double error = error_in_ulp(s->results[i], exact, digits);
        if (error > result->worst_ulp) {
            result->worst_ulp = error;
            worst = i;
        }
    }
    result->allowed_ulp = wide ? f->wide : ctx->device.is_embedded ? f->embedded : f->single;
    /* The reference has a few ULP of its own, which matter where long double is only a double. */
    if (result->worst_ulp > result->allowed_ulp + ldexp(4, digits - LDBL_MANT_DIG))
        qi_check_wrong(checker, "at %.*g it gives %.*g", wide ? 17 : 9, s->inputs[0][worst],
                       wide ? 17 : 9, s->results[worst]);
}

void qi_check_functions(qi_checker *checker)
{
    static const qn_dtype TYPES[] = {QN_F32, QN_F64};
    char inputs[32];
    qi_print(inputs, sizeof inputs, "%d, dense", SAMPLES);
    for (const function *f = FUNCTIONS; f < FUNCTIONS + QI_COUNT(FUNCTIONS); f++) {
        for (size_t i = 0; i < QI_COUNT(TYPES); i++) {
            if (!qi_check_start(checker, (qi_check){f->name, inputs, TYPES[i]}))
                continue;
            samples *s = malloc(sizeof *s);
            if (s || qi_fail_memory(checker->ctx))
                measure(checker, f, s);
            free(s);
            qi_check_end(checker);
        }
    }
}
