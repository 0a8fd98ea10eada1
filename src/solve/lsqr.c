/* LSQR: the order of the kernels in lsqr.cl, and the test for a least-squares solution. */
#include "solve/solver.h"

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

/* Computes the gradient A^H r - damping^2 x afresh. */
static qn_solve_reason review(qn_solver *solver)
{
    double damping = solver->options.damping, norm = solver->reported[NORM];
    qi_agree(solver, &norm);
    solver->given[NORM] = norm;
    solver->given[TOLERANCE] = solver->options.tolerance * solver->strictness;
    qi_reset_state(solver, 1, -damping * damping);
    qi_apply_map(solver, &solver->adjoint,
                 (qi_product){QI_R, V, .blends = true, .plus = damping > 0 ? QI_X : QI_NO_VECTOR});
    double gradient = qi_vector_norm(solver, V);
    bool reached = gradient / solver->objective <= solver->options.tolerance * norm;
    return reached ? QN_SOLVE_LEAST_SQUARES : QI_GO_ON;
}

const qi_method qi_method_lsqr = {"lsqr",         qi_cl_lsqr,         .prepare = prepare,
                                  .start = start, .iterate = iterate, .review = review};
