/* BiCGSTAB: the order of the kernels in bicgstab.cl. */
#include "topics/solve/solver.h"

extern const char qi_cl_bicgstab[];

enum { LENGTH = QI_FIRST_STEP, SMOOTHING, TURN };
enum { SHADOW = QI_FIRST_VECTOR, P, V, T, Y, Z };

static void start(qn_solver *solver)
{
    qi_copy_vector(solver, SHADOW, QI_R);
    qi_copy_vector(solver, P, QI_R);
}

static void iterate(qn_solver *solver)
{
    int y = qi_precondition(solver, (qi_product){P, Y});
    qi_apply_map(solver, &solver->forward, (qi_product){y, V, .against = SHADOW, .step = LENGTH});
    qi_update(solver, "bicgstab_half", QI_NO_STEP, QI_VECTORS(QI_R, V));
    int z = qi_precondition(solver, (qi_product){QI_R, Z});
    qi_apply_map(solver, &solver->forward, (qi_product){z, T, .against = QI_R, .step = SMOOTHING});
    qi_update(solver, "bicgstab_move", TURN, QI_VECTORS(QI_X, QI_R, y, z, T, SHADOW));
    qi_update(solver, "bicgstab_direction", QI_NO_STEP, QI_VECTORS(P, QI_R, V));
}

const qi_method qi_method_bicgstab = {"bicgstab", qi_cl_bicgstab, .start = start,
                                      .iterate = iterate};
