/* Jacobi's method: the order of the kernels in jacobi.cl, and what follows a divergence. */
#include "topics/solve/solver.h"

#include <math.h>

extern const char qi_cl_jacobi[];

enum { SWEPT = QI_FIRST_STEP };
enum { BEST = QI_FIRST_VECTOR, NEXT };
enum { RELAXATION, GROWTH, RISE };
enum { LEAST_PATIENCE = 16, ENDLESS_PATIENCE = 1 << 30, MOST_VAIN_SHRINKS = 4 };

static void prepare(qn_solver *solver)
{
    solver->given[RELAXATION] = solver->relaxation = solver->options.relaxation;
    /* A triangular matrix converges in as many sweeps as it has rows, and may rise until then. */
    solver->patience = qi_min(solver->unknowns + LEAST_PATIENCE, ENDLESS_PATIENCE - 1);
}

static void sweep(qn_solver *solver, int step)
{
    qi_apply_map(solver, &solver->forward,
                 (qi_product){QI_X, QI_R, .blends = true, .plus = QI_B, .step = step,
                              .own = QI_VECTORS(NEXT, BEST, QI_X, QI_INVERSE)});
}

static void start(qn_solver *solver)
{
    sweep(solver, QI_NO_STEP);
}

static void iterate(qn_solver *solver)
{
    qi_swap_vectors(solver, QI_X, NEXT);
    sweep(solver, SWEPT);
}

static void form_x(qn_solver *solver, int target)
{
    /* The host went on swapping for the sweeps that it queued after a halt. */
    if ((solver->queued - solver->done) % 2)
        qi_swap_vectors(solver, QI_X, NEXT);
    solver->queued = solver->done;
    if (target == QI_X)
        qi_update(solver, "jacobi_go_back", QI_NO_STEP, QI_VECTORS(QI_X, BEST));
    else
        qi_copy_vector(solver, target, QI_X);
}

/* A mode that grows by g a sweep and changes sign is damped by any factor below 2 / (1 + g) times
 * the present one. */
static void shrink(qn_solver *solver)
{
    double growth = solver->reported[GROWTH];
    qi_agree(solver, &growth);
    solver->relaxation *= fmax(1e-3, fmin(2.0 / 3, 1.5 / (1 + growth)));
    solver->patience = qi_min(2 * solver->patience, ENDLESS_PATIENCE - 1);
}

/* Where shrinking does not help, the rise may only be a long one. So the last attempt is the
 * caller's own iteration, for as long as its numbers stay finite. */
static qn_solve_reason review(qn_solver *solver)
{
    bool last_attempt = solver->patience == ENDLESS_PATIENCE;
    double rise = solver->reported[RISE];
    qi_agree(solver, &rise);
    if (solver->iterations >= solver->options.max_iterations && !solver->stopped &&
        solver->halt != QI_NOT_FINITE && !(rise < (last_attempt ? 2 : 1 / solver->epsilon)))
        return QN_SOLVE_DIVERGED;
    if (solver->halt != QI_DIVERGED || last_attempt)
        return QI_GO_ON;
    solver->vain_shrinks = solver->objective < 0.9 * solver->best ? 1 : solver->vain_shrinks + 1;
    if (solver->vain_shrinks <= MOST_VAIN_SHRINKS) {
        shrink(solver);
    } else if (solver->objective < sqrt(solver->epsilon) * solver->b_norm && rise < 16) {
        return QN_SOLVE_STAGNATED; /* among rounding errors */
    } else {
        solver->relaxation = solver->options.relaxation;
        solver->patience = ENDLESS_PATIENCE;
    }
    solver->given[RELAXATION] = solver->relaxation;
    solver->halt = QI_RECOVERED;
    return QI_GO_ON;
}

const qi_method qi_method_jacobi = {"jacobi", qi_cl_jacobi, prepare, start,
                                    iterate,  form_x,       review,  .own_vectors = 4};
