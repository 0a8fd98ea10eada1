/* Restarted GMRES: the order of the kernels in gmres.cl. */
#include "topics/solve/solver.h"

extern const char qi_cl_gmres[];

enum { ROTATE = QI_FIRST_STEP };
enum { BASIS = QI_FIRST_VECTOR, W, Z };
enum { DEFAULT_RESTART = 30, LISTS = 5 };

static void prepare(qn_solver *solver)
{
    int64_t restart = solver->options.restart ? solver->options.restart : DEFAULT_RESTART;
    restart = qi_max(1, qi_min(restart, qi_min(solver->unknowns, solver->options.max_iterations)));
    solver->cycle_length = restart;
    solver->given[0] = (double)restart;
    solver->most_sums = restart + 1;
    solver->state_numbers = (LISTS + restart) * (restart + 1);
    if (!solver->ctx->status)
        solver->vectors[BASIS] =
            qi_buffer_for(solver->ctx, solver->dtype, restart * solver->columns);
}

static void iterate(qn_solver *solver)
{
    /* The vector that joins the basis is in R after a start, and so it stays. */
    qi_update(solver, "gmres_extend", QI_NO_STEP, QI_VECTORS(QI_R, BASIS));
    int z = qi_precondition(solver, (qi_product){QI_R, Z});
    qi_apply_map(solver, &solver->forward, (qi_product){z, W});
    for (int round = 0; round < 2; round++) {
        qi_update(solver, "gmres_project", QI_NO_STEP, QI_VECTORS(W, BASIS));
        qi_share_sums(solver, solver->queued);
        qi_scalar_kernel(solver, "gmres_collect", round, solver->queued);
        qi_update(solver, "gmres_subtract", round ? ROTATE : QI_NO_STEP, QI_VECTORS(W, BASIS));
    }
    qi_swap_vectors(solver, QI_R, W);
}

static void form_x(qn_solver *solver, int target)
{
    qi_scalar_kernel(solver, "gmres_solve", QI_NO_STEP, 1);
    qi_update(solver, "gmres_correction", QI_NO_STEP, QI_VECTORS(W, BASIS));
    int correction = qi_precondition(solver, (qi_product){W, Z});
    qi_apply_map(solver, NULL, (qi_product){correction, target, .blends = true, .plus = QI_X});
}

const qi_method qi_method_gmres = {"gmres", qi_cl_gmres, .prepare = prepare, .iterate = iterate,
                                   .form_x = form_x};
