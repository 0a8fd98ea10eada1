/* Quern's side of the solver workloads. */
#include <quern/quern.h>

/* Exactly `steps` iterations, since no residual reaches this tolerance. */
QN_API qn_array bench_solve(qn_array a, qn_array b, const char *method, int64_t steps)
{
    qn_solve_options options = {sizeof options, qn_solve_method_from_name(method),
                                .tolerance = 1e-300, .max_iterations = steps};
    qn_solve_result result = {sizeof result};
    qn_array x = qn_solve(a, b, &options, &result);
    if (result.iterations != steps)
        qn_error_raise(a.context, QN_ERROR_ARGUMENT, "the solver stopped early");
    qn_finish(a.context);
    return x;
}

/* CG to the default tolerance, with the preconditioner of that name, which it builds, or with
 * `kept` unless that is empty. */
QN_API qn_array bench_converge(qn_array a, qn_array b, const char *name, qn_preconditioner kept)
{
    qn_solve_options options = {sizeof options, QN_METHOD_CG, qn_preconditioner_from_name(name),
                                .preconditioner = kept};
    qn_array x = qn_solve(a, b, &options, NULL);
    qn_finish(a.context);
    return x;
}

QN_API qn_preconditioner bench_precondition(qn_array a, const char *name)
{
    return qn_preconditioner_create(a, (qn_solve_flags)qn_preconditioner_from_name(name), NULL);
}
