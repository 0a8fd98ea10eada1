/* Runs the families of checks, and passes their results to the caller. */
#include "probe/cases.h"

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
    {"neural", qi_neural_cases},
    {"kernels", qi_kernel_cases},
    {"factors", qi_factorisation_cases},
    {"programs", qi_program_cases},
    {"ndimage", qi_ndimage_cases},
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
                 "%s in %s (%s): %s", result->name, qn_dtype_name(result->dtype), result->inputs,
                 result->note);
    if (checker->options.on_result)
        checker->options.on_result(result, checker->options.user);
}

bool qi_is_small_device(const qn_context *ctx)
{
    const qi_device *device = &ctx->device;
    if (device->driver == QI_DRIVER_OCLGRIND || ctx->pool.memory_limit < (uint64_t)1 << 29)
        return true;
    return device->info.kind != QN_DEVICE_CPU && device->info.compute_units == 1;
}

/* Writes the reason into the note, if there is one. */
static bool must_skip(qi_checker *checker, const qi_check *check)
{
    qn_context *ctx = checker->ctx;
    const uint32_t lacking = check->needs & ~ctx->device.info.features;
    char *note = checker->note;
    const size_t room = sizeof checker->note;
    if (checker->hopeless)
        qi_print(note, room, "data changes on its way to the device and back");
    else if (lacking & QN_HAS_IMAGES)
        qi_print(note, room, "the device lacks images");
    else if (lacking & QN_HAS_INF_NAN)
        qi_print(note, room, "the device lacks infinity and NaN");
    else if (lacking || !qn_context_has_dtype(ctx, check->dtype))
        qi_print(note, room, "the device lacks %s", qn_dtype_name(check->dtype));
    else if (check->large && qi_is_small_device(ctx))
        qi_print(note, room, "too large for this device");
    return *note;
}

bool qi_check_start(qi_checker *checker, qi_check check)
{
    const qn_check_options *options = &checker->options;
    qn_check_result *result = &checker->result;
    if (checker->reached++ < options->first)
        return false;
    checker->note[0] = '\0';
    *result = (qn_check_result){.size = sizeof *result,
                                .family = result->family,
                                .name = check.name,
                                .note = checker->note,
                                .dtype = check.dtype,
                                .worst_ulp = -1,
                                .allowed_ulp = -1,
                                .inputs = check.inputs};
    if (options->on_start)
        options->on_start(result->family, check.name, options->user);
    if (options->on_pending)
        options->on_pending(result, options->user);
    if (must_skip(checker, &check)) {
        result->outcome = QN_CHECK_SKIPPED;
        report(checker);
        return false;
    }
    checker->scope = qn_scope_begin(checker->ctx);
    return true;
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
