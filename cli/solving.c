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

static bool takes_preconditioner(qn_solve_method method)
{
    return method == QN_METHOD_CG || method == QN_METHOD_BICGSTAB || method == QN_METHOD_GMRES;
}

static bool is_direct(qn_solve_method method)
{
    return method == QN_METHOD_LU || method == QN_METHOD_LSTSQ;
}

int read_solve_flags(const command *self, const solve_flags *flags, qn_solve_options *options)
{
    *options = (qn_solve_options){sizeof *options, qn_solve_method_from_name(flags->method)};
    if (flags->method && !options->method && strcmp(flags->method, "auto") != 0)
        return fail_usage(self,
                          "--method takes lu, lstsq, cg, gmres, bicgstab, lsqr or jacobi, not '%s'",
                          flags->method);
    if (!flags->max_iterations || !flags->restart)
        return fail_usage(self, "%s takes 1 or more",
                          flags->restart ? "--max-iterations" : "--restart");
    options->max_iterations = flags->max_iterations > 0 ? flags->max_iterations : 0;
    options->restart = flags->restart > 0 ? flags->restart : 0;
    options->flags = qn_preconditioner_from_name(flags->preconditioner);
    if (flags->preconditioner && !options->flags && strcmp(flags->preconditioner, "none") != 0)
        return fail_usage(self,
                          "--precondition takes multigrid, ilu, ic, diagonal or none, not '%s'",
                          flags->preconditioner);
    if (read_number(self, "--tol", flags->tolerance, false, &options->tolerance) ||
        read_number(self, "--relaxation", flags->relaxation, false, &options->relaxation) ||
        read_number(self, "--damping", flags->damping, true, &options->damping) ||
        require_method(self, "--relaxation", flags->relaxation, QN_METHOD_JACOBI, options) ||
        require_method(self, "--damping", flags->damping, QN_METHOD_LSQR, options) ||
        require_method(self, "--restart", flags->restart > 0, QN_METHOD_GMRES, options))
        return EXIT_USAGE;
    if (options->flags && options->method && !takes_preconditioner(options->method))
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
    case QN_SOLVE_SINGULAR:
        return "--method lstsq or lsqr gives the x with the least residual";
    case QN_SOLVE_STAGNATED:
        return is_lsqr || is_direct(result->method) ? "loosen --tol"
               : result->method == QN_METHOD_GMRES  ? "loosen --tol, or try a longer --restart or "
                                                      "--method lsqr"
                                                    : "loosen --tol, or try another --method";
    default:
        return is_lsqr ? "try --damping" : "try --method gmres or lsqr";
    }
}

typedef struct phrase {
    char text[200];
} phrase;

static const char *scaling_name(uint32_t scaling)
{
    static const char *const NAMES[] = {"none", "rows", "columns", "rows and columns"};
    return NAMES[scaling];
}

/* Such as "cg with multigrid, on scaled rows and columns". */
static phrase choice_of(const qn_solve_result *result)
{
    phrase choice;
    snprintf(choice.text, sizeof choice.text, "%s%s%s%s%s", qn_solve_method_name(result->method),
             result->preconditioner ? " with " : "",
             result->preconditioner ? qn_preconditioner_name(result->preconditioner) : "",
             result->scaling ? " on scaled " : "",
             result->scaling ? scaling_name(result->scaling) : "");
    return choice;
}

/* Empty if there is nothing to warn of. */
static phrase warning_of(const qn_solve_result *result)
{
    phrase warning = {""};
    if (!result->converged || !result->ill_conditioned)
        return warning;
    int digits = (int)fmax(0, floor(-log10(result->error_bound)));
    if (isinf(result->condition))
        snprintf(warning.text, sizeof warning.text,
                 "the matrix is singular to working precision (its condition number is infinite), "
                 "so x is one of many that fit as well");
    else if (digits == 0)
        snprintf(warning.text, sizeof warning.text,
                 "the condition number is about %.1e, so no digit of x is sure", result->condition);
    else
        snprintf(warning.text, sizeof warning.text,
                 "the condition number is about %.1e, so x may be right to only %d digit%s",
                 result->condition, digits, digits == 1 ? "" : "s");
    return warning;
}

static void print_report(const qn_solve_result *result, const char *warning)
{
    json_t *object = json_pack(
        "{ss, sb, ss, sI, so, ss, ss, so, so, ss?, ss?}", "method",
        qn_solve_method_name(result->method), "converged", result->converged, "reason",
        qn_solve_reason_name(result->reason), "iterations", (json_int_t)result->iterations,
        "relative_residual", json_from_double(result->relative_residual), "preconditioner",
        qn_preconditioner_name(result->preconditioner), "scaling", scaling_name(result->scaling),
        "condition", json_from_double(result->condition), "error_bound",
        json_from_double(result->error_bound), "warning", *warning ? warning : NULL, "tried",
        *result->tried ? result->tried : NULL);
    print_json(stdout, object, JSON_ONE_LINE);
}

static int report_failure(const qn_solve_result *result)
{
    const char *reason = qn_solve_reason_name(result->reason);
    if (is_direct(result->method))
        return fail("%s found no solution: %s, relative residual %.3g; %s", choice_of(result).text,
                    reason, result->relative_residual, advice_for(result));
    return fail("%s did not converge: %s after %" PRId64 " iteration%s, relative residual %.3g; %s",
                choice_of(result).text, reason, result->iterations,
                result->iterations == 1 ? "" : "s", result->relative_residual, advice_for(result));
}

static void report_success(const qn_solve_result *result)
{
    const char *goal = result->reason == QN_SOLVE_LEAST_SQUARES    ? " to a least-squares solution"
                       : result->reason == QN_SOLVE_ROUNDING_LIMIT ? " to rounding error"
                                                                   : "";
    if (is_direct(result->method))
        fprintf(stderr, "%s: %s, relative residual %.3g\n", choice_of(result).text,
                result->reason == QN_SOLVE_LEAST_SQUARES ? "least-squares solution" : "solved",
                result->relative_residual);
    else
        fprintf(stderr, "%s: converged%s in %" PRId64 " iteration%s, relative residual %.3g\n",
                choice_of(result).text, goal, result->iterations,
                result->iterations == 1 ? "" : "s", result->relative_residual);
}

int report_solve(const solve_flags *flags, const qn_solve_result *result)
{
    phrase warning = warning_of(result);
    if (flags->json)
        print_report(result, warning.text);
    fflush(stdout);
    if (*result->tried && (!flags->json || !result->converged))
        fprintf(stderr, "tried %s\n", result->tried);
    if (!result->converged)
        return report_failure(result);
    if (!flags->json)
        report_success(result);
    if (*warning.text)
        fprintf(stderr, "%s: warning: %s\n", PROGRAM_NAME, warning.text);
    return EXIT_DONE;
}
