/* Chooses the number of a histogram's bins from its values. */
#include "array/array.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/histogram.h>
#include <quern/reduce.h>
#include <quern/select.h>

static double width_by(qn_bin_rule rule, qn_array a, double spread)
{
    double count = (double)qn_size(a);
    switch (rule) {
    case QN_BINS_AUTO: {
        double robust = fmax(width_by(QN_BINS_FREEDMAN_DIACONIS, a, spread),
                             width_by(QN_BINS_SQRT, a, spread) / 2);
        return fmin(robust, width_by(QN_BINS_STURGES, a, spread));
    }
    case QN_BINS_FREEDMAN_DIACONIS:
        return 2 * qn_item(qn_subtract(qn_percentile(a, 75), qn_percentile(a, 25))) *
               pow(count, -1.0 / 3);
    case QN_BINS_STURGES:
        return spread / (log2(count) + 1);
    case QN_BINS_SQRT:
        return spread / sqrt(count);
    case QN_BINS_RICE:
        return spread / (2 * pow(count, 1.0 / 3));
    case QN_BINS_SCOTT:
        return cbrt(24 * sqrt(M_PI) / count) * qn_item(qn_std(a));
    }
    qi_raise(a.context, QN_ERROR_ARGUMENT, "%d is no qn_bin_rule", (int)rule);
    return 0;
}

static double count_by(qn_bin_rule rule, qn_array a, const qn_histogram_options *options)
{
    qn_context *ctx = a.context;
    bool has_range = options->flags & QN_HISTOGRAM_RANGE, is_whole = !qi_is_inexact(qn_dtype_of(a));
    if (options->weights.context || qi_is_complex(qn_dtype_of(a)))
        qi_raise(ctx, QN_ERROR_TYPE, "a rule for bins takes real values without weights");
    a = qn_astype(a, qi_fit(ctx, QN_F64));
    if (has_range)
        a = qn_extract(qn_logical_and(qn_greater_equal(a, qn_scalar(ctx, options->low)),
                                      qn_less_equal(a, qn_scalar(ctx, options->high))),
                       a);
    if (qn_size(a) == 0)
        return 1;
    double spread = qn_item(qn_ptp(a)), width = width_by(rule, a, spread);
    if (width == 0)
        return 1;
    return ceil((has_range ? options->high - options->low : spread) /
                (is_whole ? fmax(width, 1) : width));
}

int64_t qn_histogram_bin_count(qn_array a, qn_bin_rule rule, const qn_histogram_options *options)
{
    qn_context *ctx = a.context;
    qi_compound call;
    qn_histogram_options ours;
    if (!qi_begin(&call, ctx, __func__))
        return 0;
    double count = qi_read_options(ctx, &ours, sizeof ours, options) ? count_by(rule, a, &ours) : 0;
    if (!(count >= 1 && count < (double)QI_MAX_SIZE))
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the rule gives %g bins; give their number, or a finite range", count);
    qi_end(&call, qi_no_array(ctx));
    return ctx->status ? 0 : (int64_t)count;
}
