/* The names of methods and reasons, and the choice of a method for a matrix. */
#include "topics/solve/solver.h"

#include <float.h>
#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/view.h>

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
};

const qi_method *qi_method_of(qn_solve_method method)
{
    return (size_t)method < QI_COUNT(METHODS) ? METHODS[method] : NULL;
}

const char *qn_solve_method_name(qn_solve_method method)
{
    return qi_method_of(method) ? METHODS[method]->name : method ? "unknown" : "auto";
}

qn_solve_method qn_solve_method_from_name(const char *name)
{
    for (size_t i = QN_METHOD_JACOBI; name && i < QI_COUNT(METHODS); i++)
        if (qi_equal_folded(name, METHODS[i]->name))
            return (qn_solve_method)i;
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

/* Restarted GMRES tends to stall where the diagonal has zeros, and LSQR cannot. */
static qn_solve_method method_for(qn_array a)
{
    if (qn_ndim(a) != 2 || qn_dim(a, 0) != qn_dim(a, 1))
        return QN_METHOD_LSQR;
    qn_array diagonal = qn_diagonal(a);
    if (qn_item(qn_all(qn_greater(qn_real(diagonal), qn_scalar_int(a.context, 0)))) == 1)
        return is_hermitian(a) ? QN_METHOD_CG : QN_METHOD_GMRES;
    return qn_item(qn_all(diagonal)) == 1 ? QN_METHOD_GMRES : QN_METHOD_LSQR;
}

qn_solve_method qn_solve_method_for(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return QN_METHOD_AUTO;
    qn_solve_method method = method_for(a);
    qi_end(&call, qi_no_array(a.context));
    return a.context->status ? QN_METHOD_AUTO : method;
}
