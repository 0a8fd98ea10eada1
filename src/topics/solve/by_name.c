/* qn_solve under the name of each method. */
#include "array/array.h"

#include <quern/solve.h>

static qn_array solve_by(const char *operation, qn_solve_method method, qn_array a, qn_array b,
                         const qn_solve_options *given, qn_solve_result *result)
{
    qn_context *ctx = qi_either_context(a, b);
    qn_solve_options options = {sizeof options};
    if (qi_enter(ctx, operation) && qi_read_options(ctx, &options, sizeof options, given) &&
        options.method != QN_METHOD_AUTO && options.method != method)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the options ask for the method %s",
                 qn_solve_method_name(options.method));
    options.size = sizeof options;
    options.method = method;
    /* After an error too, since this fills in `result`. */
    return qn_solve(a, b, &options, result);
}

qn_array qn_jacobi(qn_array a, qn_array b, const qn_solve_options *options, qn_solve_result *result)
{
    return solve_by(__func__, QN_METHOD_JACOBI, a, b, options, result);
}

qn_array qn_cg(qn_array a, qn_array b, const qn_solve_options *options, qn_solve_result *result)
{
    return solve_by(__func__, QN_METHOD_CG, a, b, options, result);
}

qn_array qn_bicgstab(qn_array a, qn_array b, const qn_solve_options *options,
                     qn_solve_result *result)
{
    return solve_by(__func__, QN_METHOD_BICGSTAB, a, b, options, result);
}

qn_array qn_gmres(qn_array a, qn_array b, const qn_solve_options *options, qn_solve_result *result)
{
    return solve_by(__func__, QN_METHOD_GMRES, a, b, options, result);
}

qn_array qn_lsqr(qn_array a, qn_array b, const qn_solve_options *options, qn_solve_result *result)
{
    return solve_by(__func__, QN_METHOD_LSQR, a, b, options, result);
}

qn_array qn_spsolve(qn_array a, qn_array b)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    qn_solve_result result = {sizeof result};
    qn_array x = qn_solve(a, b, NULL, &result);
    if (!result.converged)
        qi_raise(a.context, QN_ERROR_ARGUMENT,
                 "no solution was found (%s: %s, with a relative residual of %.3g); lsqr gives the "
                 "x with the least residual",
                 qn_solve_method_name(result.method), qn_solve_reason_name(result.reason),
                 result.relative_residual);
    else if (result.error_bound >= 1)
        qi_raise(a.context, QN_ERROR_ARGUMENT,
                 "the matrix is singular to working precision; lsqr gives the shortest x");
    return qi_end(&call, x);
}
