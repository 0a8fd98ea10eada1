/* Runs the families of checks, and passes their results to the caller. */
#include "base/scalar.h"
#include "probe/cases.h"

#include <math.h>
#include <quern/array.h>
#include <quern/formula.h>
#include <stdlib.h>

static const struct {
    const char *name;
    const qi_case *cases; /* NULL for the mathematical functions */
} FAMILIES[] = {
    {"memory", qi_memory_cases},
    {"arithmetic", qi_arithmetic_cases},
    {"functions", NULL},
    {"reductions", qi_reduction_cases},
    {"scan", qi_scan_cases},
    {"sort", qi_sort_cases},
    {"indexing", qi_index_cases},
    {"random", qi_random_cases},
    {"products", qi_product_cases},
    {"sparse", qi_sparse_cases},
    {"solvers", qi_solver_cases},
    {"fft", qi_fft_cases},
    {"kernels", qi_kernel_cases},
};

const char *qn_check_family(size_t index)
{
    return index < QI_COUNT(FAMILIES) ? FAMILIES[index].name : NULL;
}

static void report(qi_checker *checker)
{
    const qn_check_result *result = &checker->result;
    checker->count += result->outcome != QN_CHECK_SKIPPED;
    if (result->outcome >= QN_CHECK_WRONG && !checker->bad_count++)
        qi_print(checker->first_failure.message, sizeof checker->first_failure.message,
                 "%s in %s: %s", result->name, qn_dtype_name(result->dtype), result->note);
    if (checker->options.on_result)
        checker->options.on_result(result, checker->options.user);
}

bool qi_check_start(qi_checker *checker, const char *name, qn_dtype dtype, uint32_t needs)
{
    qn_check_result *result = &checker->result;
    *result = (qn_check_result){sizeof *result, result->family,  name, checker->note,
                                dtype,          QN_CHECK_PASSED, -1,   -1};
    checker->note[0] = '\0';
    if (checker->options.on_start)
        checker->options.on_start(result->family, name, checker->options.user);
    uint32_t lacking = needs & ~checker->ctx->device.info.features;
    if (!checker->hopeless && !lacking && qn_context_has_dtype(checker->ctx, dtype)) {
        checker->scope = qn_scope_begin(checker->ctx);
        return true;
    }
    result->outcome = QN_CHECK_SKIPPED;
    if (checker->hopeless)
        qi_print(checker->note, sizeof checker->note,
                 "data changes on its way to the device and back");
    else
        qi_print(checker->note, sizeof checker->note, "the device lacks %s",
                 lacking & QN_HAS_IMAGES    ? "images"
                 : lacking & QN_HAS_INF_NAN ? "infinity and NaN"
                                            : qn_dtype_name(dtype));
    report(checker);
    return false;
}

void qi_check_wrong(qi_checker *checker, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    checker->result.outcome = QN_CHECK_WRONG;
    qi_vprint(checker->note, sizeof checker->note, format, values);
    va_end(values);
}

void qi_check_end(qi_checker *checker)
{
    qn_context *ctx = checker->ctx;
    if (qn_finish(ctx) != QN_OK) {
        checker->result.outcome = QN_CHECK_FAILED;
        qi_print(checker->note, sizeof checker->note, "%s", qn_error_message(ctx));
        if (!checker->bad_count)
            checker->first_failure.status = ctx->status;
    }
    qn_scope_end(checker->scope);
    qn_error_clear(ctx);
    report(checker);
}

static qn_array make_input(qn_context *ctx, const qi_sample *in, qn_dtype dtype, uint64_t seed,
                           double *values)
{
    const size_t size = qi_types[dtype].size, count = (size_t)in->count;
    char *elements = malloc(count * size);
    if (!elements) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return (qn_array){ctx};
    }
    for (size_t i = 0; i < count; i++) {
        int64_t value = qi_next_random(&seed) % 101 - (qn_dtype_kind(dtype) == 'u' ? 0 : 50LL);
        values[i] = (double)value;
        qi_scalar_store(qi_scalar_cast(qi_scalar_int(value), dtype), elements + i * size);
    }
    qn_shape shape = in->rows > 1 ? QN_SHAPE(in->rows, in->columns) : QN_SHAPE(in->count);
    qn_array array = qn_from_host(ctx, dtype, shape, elements, count * size);
    free(elements);
    return array;
}

static void compare(qi_checker *checker, const double *found, const double *expected, int64_t count,
                    double tolerance)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, isfinite(expected[i]) ? fabs(expected[i]) : 0);
    for (int64_t i = 0; i < count; i++) {
        if (found[i] != expected[i] && !(isnan(found[i]) && isnan(expected[i])) &&
            !(fabs(found[i] - expected[i]) <= tolerance * largest)) {
            qi_check_wrong(checker, "number %lld of %lld is %.9g, not %.9g", (long long)i,
                           (long long)count, found[i], expected[i]);
            return;
        }
    }
}

/* `memory` holds both inputs, and then `room` doubles each for the two results. */
static void run_case(qi_checker *checker, const qi_case *c, qi_sample *in, double *memory,
                     size_t room)
{
    qn_context *ctx = checker->ctx;
    const qn_dtype dtype = checker->result.dtype;
    double *expected = memory + 2 * in->count, *found = expected + room;
    in->a = memory;
    in->b = memory + in->count;
    qn_array a = make_input(ctx, in, dtype, 1, memory);
    qn_array b = make_input(ctx, in, dtype, 2, memory + in->count);
    const int64_t n = in->count;
    const qn_arg args[] = {qn_arg_array(a), qn_arg_array(b), qn_arg_int(n)};
    qn_array result =
        c->run ? c->run(a, b)
               : qn_formula(ctx, c->formula, (const char *const[]){"a", "b", "n"}, args, 3);
    const bool is_complex = qn_dtype_kind(qn_dtype_of(result)) == 'c';
    const int64_t count = qn_size(result) * (is_complex ? 2 : 1);
    if (ctx->status)
        return;
    const int64_t expected_count = c->reference(in, expected);
    if (count != expected_count)
        qi_check_wrong(checker, "it has %lld numbers, not %lld", (long long)count,
                       (long long)expected_count);
    else if (qn_to_host(result, is_complex ? QN_C128 : QN_F64, found, room * sizeof *found) ==
             QN_OK)
        compare(checker, found, expected, count, c->tolerance * (dtype == QN_F64 ? 1e-4 : 1));
}

void qi_check_cases(qi_checker *checker, const qi_case *cases)
{
    /* Primes that span several tiles of any kernel. A small device has small tiles, and is slow. */
    const int64_t long_vector = checker->ctx->device.info.compute_units > 1 ? 300007 : 10007;
    for (const qi_case *c = cases; c->formula; c++) {
        qi_sample in = {qi_max(c->rows, 1), c->columns ? c->columns : long_vector};
        in.count = in.rows * in.columns;
        const size_t room = (size_t)qi_max(4 * in.count, in.rows * in.rows);
        for (size_t i = 0; i < QI_COUNT(c->dtypes) && c->dtypes[i]; i++) {
            if (!qi_check_start(checker, c->formula, c->dtypes[i], c->needs))
                continue;
            double *memory = calloc(2 * ((size_t)in.count + room), sizeof *memory);
            if (memory || qi_fail_memory(checker->ctx))
                run_case(checker, c, &in, memory, room);
            free(memory);
            qi_check_end(checker);
            checker->hopeless |= c->vital && checker->result.outcome == QN_CHECK_WRONG;
        }
    }
}

qn_status qn_check(qn_context *ctx, const qn_check_options *options)
{
    qi_checker checker = {ctx, .first_failure = {QN_ERROR_DEVICE}};
    if (!qi_enter(ctx, __func__) ||
        !qi_read_options(ctx, &checker.options, sizeof checker.options, options) || !qi_finish(ctx))
        return qi_status(ctx);
    const uint32_t families = checker.options.families;
    if (families >> QI_COUNT(FAMILIES)) {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "unknown families 0x%x; there are %zu", families,
                 QI_COUNT(FAMILIES));
        return qi_status(ctx);
    }
    for (size_t i = 0; i < QI_COUNT(FAMILIES); i++) {
        if (families && !(families >> i & 1))
            continue;
        checker.result.family = FAMILIES[i].name;
        if (FAMILIES[i].cases)
            qi_check_cases(&checker, FAMILIES[i].cases);
        else
            qi_check_functions(&checker);
    }
    if (qi_enter(ctx, __func__) && checker.bad_count)
        qi_raise(ctx, checker.first_failure.status, "%d of %d checks went wrong on %s, first %s",
                 checker.bad_count, checker.count, ctx->device.info.name,
                 checker.first_failure.message);
    return qi_status(ctx);
}
