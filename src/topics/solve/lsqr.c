/* LSQR: the order of the kernels in lsqr.cl, and the test for a least-squares solution. */
#include "topics/solve/solver.h"

#include <float.h>
#include <math.h>

extern const char qi_cl_lsqr[];

enum { LOWER_STEP = QI_FIRST_STEP, FIRST_BETA, FIRST_ALPHA, BETA, ALPHA };
enum { V = QI_FIRST_VECTOR, W, LOWER };
enum { TOLERANCE, DAMPING, NORM_BOUND, NORM };

static void prepare(qn_solver *solver)
{
    double damping = solver->options.damping;
    double largest = qi_types[solver->dtype].component == QN_F32 ? FLT_MAX : DBL_MAX;
    solver->given[DAMPING] = damping;
    /* The running estimate of ||A|| can pass the true Frobenius norm, and then claims too much. */
    solver->given[NORM_BOUND] =
        fmin(largest, hypot(solver->matrix_norm, damping * sqrt((double)solver->unknowns)));
    solver->given[TOLERANCE] = solver->options.tolerance;
}

static void take_v(qn_solver *solver, int step)
{
    bool damped = solver->options.damping > 0;
    if (damped)
        qi_update(solver, "lsqr_lower_adjoint", QI_NO_STEP, QI_VECTORS(V, LOWER));
    int plus = damped || step == ALPHA ? V : QI_NO_VECTOR;
    qi_apply_map(solver, &solver->adjoint,
                 (qi_product){QI_R, V, .blends = true, .plus = plus, .step = step});
    qi_update(solver, "lsqr_move", QI_NO_STEP, QI_VECTORS(QI_X, W, V));
}

static void start(qn_solver *solver)
{
    if (solver->options.damping > 0)
        qi_update(solver, "lsqr_lower", FIRST_BETA, QI_VECTORS(LOWER, QI_X));
    take_v(solver, FIRST_ALPHA);
}

static void iterate(qn_solver *solver)
{
    if (solver->options.damping > 0)
        qi_update(solver, "lsqr_lower", LOWER_STEP, QI_VECTORS(LOWER, V));
    qi_apply_map(solver, &solver->forward,
                 (qi_product){V, QI_R, .blends = true, .plus = QI_R, .step = BETA});
    take_v(solver, ALPHA);
}

static void scale(qn_solver *solver, int to, int from, double factor)
{
    qi_reset_state(solver, factor, 0);
    qi_apply_map(solver, NULL, (qi_product){from, to, .blends = true});
}

/* Computes the gradient A^H r - damping^2 x afresh. It does so in the residual's unit, since a
 * gradient that underflows would pass the test, and one that overflows would never. */
static qn_solve_reason review(qn_solver *solver)
{
    double damping = solver->options.damping, norm = solver->reported[NORM];
    qi_agree(solver, &norm);
    solver->given[NORM] = norm;
    solver->given[TOLERANCE] = solver->options.tolerance * solver->strictness;
    double unit = qi_residual_unit(solver);
    scale(solver, QI_R, QI_R, 1 / unit);
    if (damping > 0)
        scale(solver, V, QI_X, 1 / unit);
    qi_reset_state(solver, 1, -damping * damping);
    qi_apply_map(solver, &solver->adjoint,
                 (qi_product){QI_R, V, .blends = true, .plus = damping > 0 ? V : QI_NO_VECTOR});
    scale(solver, QI_R, QI_R, unit);
    double gradient = qi_vector_norm(solver, V);
    bool reached = gradient / (solver->objective / unit) <= solver->options.tolerance * norm;
    return reached ? QN_SOLVE_LEAST_SQUARES : QI_GO_ON;
}

const qi_method qi_method_lsqr = {"lsqr",         qi_cl_lsqr,         .prepare = prepare,
                                  .start = start, .iterate = iterate, .review = review};
