/* Reads the options of a solve, and tells how it goes and how it ended. */
#include "solving.h"

#include "json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PROGRESS_MS = 100 };

static int read_number(const command *self, const char *name, const char *text, bool may_be_zero,
                       double *value)
{
    if (!text)
        return EXIT_DONE;
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end || !isfinite(*value) || *value < 0 || (*value == 0 && !may_be_zero))
        return fail_usage(self, "%s takes a number %s, not '%s'", name,
                          may_be_zero ? "from 0 up" : "above 0", text);
    return EXIT_DONE;
}

/* An option of one method chooses it, and is wrong with another. */
static int require_method(const command *self, const char *name, bool given, qn_solve_method method,
                          qn_solve_options *options)
{
    if (given && options->method && options->method != method)
        return fail_usage(self, "%s is for %s, not %s", name, qn_solve_method_name(method),
                          qn_solve_method_name(options->method));
    options->method = given ? method : options->method;
    return EXIT_DONE;
}

int read_solve_flags(const command *self, const solve_flags *flags, qn_solve_options *options)
{
    *options = (qn_solve_options){sizeof *options, qn_solve_method_from_name(flags->method)};
    if (flags->method && !options->method && strcmp(flags->method, "auto") != 0)
        return fail_usage(self, "--method takes jacobi, cg, bicgstab, gmres or lsqr, not '%s'",
                          flags->method);
    if (!flags->max_iterations || !flags->restart)
        return fail_usage(self, "%s takes 1 or more",
                          flags->restart ? "--max-iterations" : "--restart");
    options->max_iterations = flags->max_iterations > 0 ? flags->max_iterations : 0;
    options->restart = flags->restart > 0 ? flags->restart : 0;
    if (flags->preconditioner && strcmp(flags->preconditioner, "diagonal") == 0)
        options->flags = QN_PRECONDITION_DIAGONAL;
    else if (flags->preconditioner && strcmp(flags->preconditioner, "none") != 0)
        return fail_usage(self, "--precondition takes 'diagonal' or 'none', not '%s'",
                          flags->preconditioner);
    if (read_number(self, "--tol", flags->tolerance, false, &options->tolerance) ||
        read_number(self, "--relaxation", flags->relaxation, false, &options->relaxation) ||
        read_number(self, "--damping", flags->damping, true, &options->damping) ||
        require_method(self, "--relaxation", flags->relaxation, QN_METHOD_JACOBI, options) ||
        require_method(self, "--damping", flags->damping, QN_METHOD_LSQR, options) ||
        require_method(self, "--restart", flags->restart > 0, QN_METHOD_GMRES, options))
        return EXIT_USAGE;
    if (options->flags &&
        (options->method == QN_METHOD_JACOBI || options->method == QN_METHOD_LSQR))
        return fail_usage(self, "--precondition is for cg, bicgstab and gmres, not %s",
                          qn_solve_method_name(options->method));
    return EXIT_DONE;
}

bool show_solve_progress(const qn_solve_progress *progress, void *flags)
{
    double *shown_at = &((solve_flags *)flags)->shown_at, now = now_ms();
    if (now - *shown_at >= PROGRESS_MS) {
        char text[80];
        snprintf(text, sizeof text, "iteration %" PRId64 ", relative residual %.2e",
                 progress->iterations, progress->relative_residual);
        show_progress("solving", text);
        *shown_at = now;
    }
    return true;
}

static const char *advice_for(const qn_solve_result *result)
{
    bool is_lsqr = result->method == QN_METHOD_LSQR;
    switch (result->reason) {
    case QN_SOLVE_ITERATION_LIMIT:
        return "raise --max-iterations, or try another --method";
    case QN_SOLVE_NOT_FINITE:
        return "look for them in A and B, or scale very large values down";
    case QN_SOLVE_STAGNATED:
        return is_lsqr                             ? "loosen --tol"
               : result->method == QN_METHOD_GMRES ? "loosen --tol, or try a longer --restart or "
                                                     "--method lsqr"
                                                   : "loosen --tol, or try another --method";
    default:
        return is_lsqr ? "try --damping" : "try --method gmres or lsqr";
    }
}

int report_solve(const solve_flags *flags, const qn_solve_result *result)
{
    const char *method = qn_solve_method_name(result->method);
    const char *reason = qn_solve_reason_name(result->reason);
    const char *plural = result->iterations == 1 ? "" : "s";
    if (flags->json) {
        json_t *object =
            json_pack("{ss, sb, ss, sI, so}", "method", method, "converged", result->converged,
                      "reason", reason, "iterations", (json_int_t)result->iterations,
                      "relative_residual", json_from_double(result->relative_residual));
        print_json(stdout, object, JSON_ONE_LINE);
    }
    fflush(stdout);
    if (!result->converged)
        return fail("%s did not converge: %s after %" PRId64
                    " iteration%s, relative residual %.3g; %s",
                    method, reason, result->iterations, plural, result->relative_residual,
                    advice_for(result));
    if (!flags->json)
        fprintf(stderr, "%s: converged%s in %" PRId64 " iteration%s, relative residual %.3g\n",
                method, result->reason == QN_SOLVE_CONVERGED ? "" : " to a least-squares solution",
                result->iterations, plural, result->relative_residual);
    return EXIT_DONE;
}
