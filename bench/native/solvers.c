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
