/* The names of methods and reasons, and the choice of a method for a matrix. */
#include "topics/solve/problem.h"
#include "topics/solve/solver.h"

#include <float.h>
#include <quern/elementwise.h>
#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>
#include <stdlib.h>

static const qi_method *const METHODS[] = {
    [QN_METHOD_JACOBI] = &qi_method_jacobi,     [QN_METHOD_CG] = &qi_method_cg,
    [QN_METHOD_BICGSTAB] = &qi_method_bicgstab, [QN_METHOD_GMRES] = &qi_method_gmres,
    [QN_METHOD_LSQR] = &qi_method_lsqr,
};

static const char *const REASONS[] = {
    [QN_SOLVE_FAILED] = "failed",
    [QN_SOLVE_CONVERGED] = "converged",
    [QN_SOLVE_LEAST_SQUARES] = "least-squares solution",
    [QN_SOLVE_ITERATION_LIMIT] = "iteration limit",
    [QN_SOLVE_STOPPED] = "stopped",
    [QN_SOLVE_STAGNATED] = "stagnated",
    [QN_SOLVE_DIVERGED] = "diverged",
    [QN_SOLVE_BREAKDOWN] = "breakdown",
    [QN_SOLVE_NOT_FINITE] = "NaN or infinity",
    [QN_SOLVE_ZERO_DIAGONAL] = "zero on the diagonal",
    [QN_SOLVE_ROUNDING_LIMIT] = "converged to rounding error",
    [QN_SOLVE_SINGULAR] = "singular matrix",
};

const qi_method *qi_method_of(qn_solve_method method)
{
    return (size_t)method < QI_COUNT(METHODS) ? METHODS[method] : NULL;
}

const char *qn_solve_method_name(qn_solve_method method)
{
    if (qi_method_of(method))
        return METHODS[method]->name;
    if (method == QN_METHOD_LU || method == QN_METHOD_LSTSQ)
        return method == QN_METHOD_LU ? "lu" : "lstsq";
    return method ? "unknown" : "auto";
}

qn_solve_method qn_solve_method_from_name(const char *name)
{
    for (qn_solve_method method = QN_METHOD_JACOBI; name && method <= QN_METHOD_LSTSQ; method++)
        if (qi_equal_folded(name, qn_solve_method_name(method)))
            return method;
    return QN_METHOD_AUTO;
}

const char *qn_solve_reason_name(qn_solve_reason reason)
{
    return (size_t)reason < QI_COUNT(REASONS) ? REASONS[reason] : "unknown";
}

/* To within the rounding that a product such as B^H B leaves. */
static bool is_hermitian(qn_array a)
{
    qn_array adjoint = qn_adjoint(a);
    qi_csr ours, theirs;
    if (qn_is_sparse(a)) {
        if (!qi_csr_of(a.context, a, &ours) || !qi_csr_of(a.context, adjoint, &theirs) ||
            ours.pattern != theirs.pattern)
            return false;
        a = qi_csr_values(a.context, &ours);
        adjoint = qi_csr_values(a.context, &theirs);
    }
    double epsilon = qi_types[qn_dtype_of(a)].component == QN_F32 ? FLT_EPSILON : DBL_EPSILON;
    return qn_item(qn_all(qn_isclose(a, adjoint, 64 * epsilon, 0))) == 1;
}

/* Whether u^H (A v) is (A u)^H v for two random vectors, to within rounding. */
static bool acts_hermitian(qi_problem *problem)
{
    qn_array u = qi_probe_vector(problem, 1), v = qi_probe_vector(problem, 2);
    qn_array image_of_u = qi_system_apply(problem, &problem->system, QI_FORWARD, u);
    qn_array image_of_v = qi_system_apply(problem, &problem->system, QI_FORWARD, v);
    qn_array difference = qn_subtract(qn_vdot(u, image_of_v), qn_vdot(image_of_u, v));
    double sums[QI_SHARED_SUMS] = {qn_item(qn_real(difference)), qn_item(qn_imag(difference))};
    qi_problem_combine(problem, sums);
    return hypot(sums[0], sums[1]) <= 64 * problem->epsilon * qi_problem_norm(problem, image_of_v);
}

qi_traits qi_traits_of(qi_problem *problem)
{
    qn_context *ctx = problem->ctx;
    qn_array a = problem->system.matrix;
    qi_traits traits = {false};
    if (!problem->parts_are_square)
        return traits;
    qn_scope scope = qn_scope_begin(ctx);
    qn_array diagonal = a.generation ? qn_diagonal(a) : problem->system.op.diagonal;
    double counts[QI_SHARED_SUMS] = {!diagonal.context};
    int64_t length = problem->system.op.columns;
    double complex *entries = diagonal.context ? qi_read_numbers(ctx, diagonal, length) : NULL;
    for (int64_t i = 0; entries && i < length; i++) {
        counts[1] += entries[i] != 0;
        counts[2] += creal(entries[i]) > 0;
        counts[3] += creal(entries[i]) < 0;
    }
    free(entries);
    if (qi_problem_combine(problem, counts) && counts[0] == 0) {
        double all = (double)problem->unknowns;
        traits = (qi_traits){true, counts[1] == all, counts[2] == all, counts[3] == all};
        traits.hermitian = a.generation ? is_hermitian(a) : acts_hermitian(problem);
    }
    qn_scope_end(scope);
    return traits;
}

/* Restarted GMRES tends to stall where the diagonal has zeros, and LSQR cannot. */
qn_solve_method qi_method_for(const qi_problem *problem, qi_traits traits)
{
    const qi_system *system = &problem->system;
    if (!problem->parts_are_square)
        return QN_METHOD_LSQR;
    if (traits.hermitian && traits.positive_diagonal)
        return QN_METHOD_CG;
    bool has_adjoint = system->matrix.generation || system->op.adjoint;
    bool has_zeros = traits.known_diagonal && !traits.full_diagonal;
    return has_zeros && has_adjoint ? QN_METHOD_LSQR : QN_METHOD_GMRES;
}

qn_solve_method qn_solve_method_for(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return QN_METHOD_AUTO;
    qi_problem problem = {a.context, {a}};
    problem.parts_are_square = qn_ndim(a) == 2 && qn_dim(a, 0) == qn_dim(a, 1);
    problem.unknowns = problem.system.op.columns = problem.parts_are_square ? qn_dim(a, 1) : 0;
    qn_solve_method method = qi_method_for(&problem, qi_traits_of(&problem));
    qi_end(&call, qi_no_array(a.context));
    return a.context->status ? QN_METHOD_AUTO : method;
}
