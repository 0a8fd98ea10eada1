/* The solvers of formulas, with SciPy's parameters. A formula has only x to give, so a solve that
 * does not converge is an error here. */
#include "formula/function.h"

#include <quern/solve.h>

enum { MATRIX, RIGHT_SIDE, GUESS, TOLERANCE, LIMIT, OWN, RESTART };

static const uint32_t PRECONDITIONERS[] = {0, QN_PRECONDITION_DIAGONAL, QN_PRECONDITION_MULTIGRID,
                                           QN_PRECONDITION_ILU, QN_PRECONDITION_IC};

/* Gives 0, which picks the default, for None alone. */
static double positive_at(const qi_call *call, int index)
{
    double value = qi_given(call, index) ? qi_real_at(call, index) : 0;
    if (qi_given(call, index) && !(value > 0))
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "'%.*s' is %g, and must be above 0, or None",
                 call->names[index].length, call->names[index].start, value);
    return value;
}

static int64_t count_at(const qi_call *call, int index)
{
    return positive_at(call, index) > 0 ? qi_int_at(call, index) : 0;
}

static qn_array run_solver(qi_call *call)
{
    qn_solve_method method = (qn_solve_method)call->function->variant;
    qn_solve_options options = {sizeof options, method};
    qn_solve_result result = {sizeof result};
    if (qi_given(call, GUESS))
        options.guess = qi_array_at(call, GUESS);
    options.tolerance = positive_at(call, TOLERANCE);
    options.max_iterations = count_at(call, LIMIT);
    if (method == QN_METHOD_JACOBI)
        options.relaxation = positive_at(call, OWN);
    else if (method == QN_METHOD_LSQR)
        options.damping = qi_real_at(call, OWN);
    else if (qi_given(call, OWN))
        options.flags = PRECONDITIONERS[qi_choice_at(call, OWN, "none|diagonal|multigrid|ilu|ic")];
    if (method == QN_METHOD_GMRES)
        options.restart = count_at(call, RESTART);
    qn_array x =
        qn_solve(qi_array_at(call, MATRIX), qi_array_at(call, RIGHT_SIDE), &options, &result);
    if (!result.converged)
        qi_raise(
            call->ctx, QN_ERROR_ARGUMENT,
            "it did not converge (%s, after %lld iterations with a relative residual of %.3g); "
            "try another method or a looser rtol",
            qn_solve_reason_name(result.reason), (long long)result.iterations,
            result.relative_residual);
    return x;
}

static qn_array run_spsolve(qi_call *call)
{
    return qn_spsolve(qi_array_at(call, MATRIX), qi_array_at(call, RIGHT_SIDE));
}

#define SYSTEM "A, b, x0=None, rtol=None, maxiter=None, "

static const qi_function FUNCTIONS[] = {
    {"spsolve", "A, b", "x with A @ x = b, by the method that suits A", run_spsolve},
    {"jacobi", SYSTEM "relaxation=1", "x with A @ x = b, by Jacobi sweeps", run_solver,
     .variant = QN_METHOD_JACOBI},
    {"cg", SYSTEM "M='none'", "x with A @ x = b, for a Hermitian, definite A", run_solver,
     .variant = QN_METHOD_CG},
    {"bicgstab", SYSTEM "M='none'", "x with A @ x = b, by BiCGSTAB", run_solver,
     .variant = QN_METHOD_BICGSTAB},
    {"gmres", SYSTEM "M='none', restart=30", "x with A @ x = b, by restarted GMRES", run_solver,
     .variant = QN_METHOD_GMRES},
    {"lsqr", SYSTEM "damp=0", "x with the least norm(b - A @ x), for any shape", run_solver,
     .variant = QN_METHOD_LSQR},
};

const qi_topic qi_topic_solvers = {"Solvers", FUNCTIONS, QI_COUNT(FUNCTIONS)};
