/* Conjugate gradients: the order of the kernels in cg.cl. */
#include "topics/solve/solver.h"

extern const char qi_cl_cg[];

enum { LENGTH = QI_FIRST_STEP, RESIDUAL, RESIDUAL_AND_TURN, TURN };
enum { P = QI_FIRST_VECTOR, Q, Z };
enum { MUST_BE_DEFINITE };

static void prepare(qn_solver *solver)
{
    solver->given[MUST_BE_DEFINITE] = solver->is_tentative;
}

/* The preconditioned residual. */
static int turn(qn_solver *solver)
{
    return qi_precondition(solver, (qi_product){QI_R, Z, .against = QI_R, .step = TURN});
}

static void start(qn_solver *solver)
{
    qi_copy_vector(solver, P, turn(solver));
}

static void iterate(qn_solver *solver)
{
    qi_apply_map(solver, &solver->forward, (qi_product){P, Q, .against = P, .step = LENGTH});
    qi_update(solver, "cg_residual", solver->preconditioner.kind ? RESIDUAL : RESIDUAL_AND_TURN,
              QI_VECTORS(QI_R, Q));
    int z = turn(solver);
    /* Sharing the preconditioner's sums may have told of a halt, and x has yet to move. */
    bool halted = solver->halted;
    solver->halted = false;
    qi_update(solver, "cg_direction", QI_NO_STEP, QI_VECTORS(QI_X, P, z));
    solver->halted = halted;
}

const qi_method qi_method_cg = {"cg", qi_cl_cg, .prepare = prepare, .start = start,
                                .iterate = iterate};
