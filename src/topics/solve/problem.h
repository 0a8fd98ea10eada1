/* A system with its right-hand sides, as the entry points hand it to the ways of solving it.
 *
 * With several processes, the rule of solver.h holds here too: an error ends nothing until sums are
 * next combined, and whatever steers the control flow comes from combined sums. */
#ifndef QI_SOLVE_PROBLEM_H
#define QI_SOLVE_PROBLEM_H

#include "topics/solve/preconditioner.h"

/* A as a matrix, or if that handle is empty, as the operator. The operator's shape is always set.
 */
typedef struct qi_system {
    qn_array matrix;
    qn_linear_operator op;
} qi_system;

typedef struct qi_problem {
    qn_context *ctx;
    qi_system system;
    qn_solve_options options; /* as they were given */
    qn_dtype dtype;
    double epsilon, tolerance;
    qn_array b, guess; /* with a column for each right-hand side; the guess may be empty */
    int64_t sides;
    int64_t equations, unknowns; /* in all processes */
    bool parts_are_square;       /* every process has as many rows as columns */
    bool over;                   /* all processes know of an error */
} qi_problem;

/* The history of `result` is not set: it is `history`, which comes from malloc. */
typedef struct qi_outcome {
    qn_array x;
    qn_solve_result result;
    double *history;
} qi_outcome;

/* An x that may be further off than this is flagged, and kept only if no method does better. */
#define QI_TRUSTED_ERROR 1e-2

/* Singular values up to this many times epsilon, of the largest, are rounding errors. */
enum { QI_SINGULAR_ERRORS = 4 };

/* Whether a matrix with this condition number is singular to working precision. */
static inline bool qi_is_singular(const qi_problem *problem, double condition)
{
    return condition * QI_SINGULAR_ERRORS * problem->epsilon >= 1;
}

/* problem.c */

static inline bool qi_problem_is_over(const qi_problem *problem)
{
    return problem->over || (problem->ctx->status && !problem->system.op.combine);
}

enum { QI_SHARED_SUMS = 4 };

/* Sums each value over all processes. False once the solve is over. */
bool qi_problem_combine(qi_problem *problem, double sums[QI_SHARED_SUMS]);
/* The norm of a vector over all processes. */
double qi_problem_norm(qi_problem *problem, qn_array vector);

typedef enum qi_direction { QI_FORWARD, QI_ADJOINT } qi_direction;
/* A x or A^H x, computed. */
qn_array qi_system_apply(const qi_problem *problem, const qi_system *system, qi_direction direction,
                         qn_array x);
/* Whether a matrix and b hold no NaN or infinity. */
bool qi_problem_is_finite(qi_problem *problem);
/* A vector of this process's length with values from -1 to 1. The same stream gives the same one.
 */
qn_array qi_probe_vector(const qi_problem *problem, uint32_t stream);
/* The `count` elements of an array in memory from malloc, or NULL after an error. Work that is done
 * once on a vector is done on the host, where it needs no kernel to be compiled. */
double complex *qi_read_numbers(qn_context *ctx, qn_array a, int64_t count);

/* An outcome with no x, which knows nothing yet. */
qi_outcome qi_no_outcome(const qi_problem *problem, qn_solve_method method, qn_solve_reason reason);
/* Sets the reason, and whether that means convergence. */
void qi_set_reason(qi_outcome *outcome, qn_solve_reason reason);
/* An outcome without iterations whose x is zeros. */
qi_outcome qi_zero_outcome(const qi_problem *problem, qn_solve_method method,
                           qn_solve_reason reason, double relative_residual);
/* Gives an outcome without iterations its residual, as the history too. */
void qi_set_residual(const qi_problem *problem, qi_outcome *outcome, double relative_residual);
void qi_outcome_free(qi_outcome *outcome);

/* Solves for one right-hand side. The guess may be empty. */
typedef qi_outcome (*qi_side_solver)(qi_problem *problem, qn_array b, qn_array guess, void *user);
typedef enum qi_after_failure { QI_SOLVE_THE_REST, QI_LEAVE_THE_REST } qi_after_failure;
/* Solves for each in turn, and describes the one that went worst. */
qi_outcome qi_solve_sides(qi_problem *problem, qi_side_solver solve, void *user,
                          qi_after_failure after_failure);

/* iterate.c */

/* One run of an iterative method. Its options are checked, and hold a handle in place of any flag
 * but the diagonal's. */
typedef struct qi_run {
    const qi_system *system;
    qn_solve_options options;
    /* For the progress callback: what x is multiplied by, if anything, and earlier iterations. */
    qn_array x_scale;
    int64_t iterations_before;
    bool is_tentative; /* another method can follow, so CG gives up on an indefinite matrix */
} qi_run;

/* `b` and the guess of the options are vectors of the problem's type. */
qi_outcome qi_iterate(qi_problem *problem, const qi_run *run, qn_array b);
/* Builds the preconditioner that the run's flags ask for, in the innermost scope. */
void qi_build_preconditioner(const qi_problem *problem, qi_run *run, qn_array near_null);

/* scaling.c */

/* The system R A C, for diagonal R and C. Do not move one: its operator points into it. */
typedef struct qi_scaled {
    const qi_problem *problem;
    qi_system system;
    qn_array rows, columns; /* the diagonals, each empty where it is the identity */
    uint32_t flags;         /* qn_solve_scaling */
} qi_scaled;

/* Scales the problem's system by powers of two, if its rows or columns differ much in size. */
void qi_equilibrate(qi_problem *problem, bool is_hermitian, qi_scaled *scaled);
void qi_leave_unscaled(const qi_problem *problem, qi_scaled *scaled);
/* The rows of a vector or a matrix times, or over, such a diagonal. An empty `a` stays so. */
qn_array qi_times_scale(qn_array a, qn_array scale);
qn_array qi_over_scale(qn_array a, qn_array scale);

/* methods.c */

/* What the choice of a method rests on. All are false for a system that is not square. */
typedef struct qi_traits {
    bool known_diagonal;    /* without it, the rest are false too */
    bool full_diagonal;     /* it holds no zero */
    bool positive_diagonal; /* in its real parts */
    bool negative_diagonal;
    bool hermitian;
} qi_traits;

qi_traits qi_traits_of(qi_problem *problem);
/* The rule of qn_solve_method_for, and what it becomes for an operator. */
qn_solve_method qi_method_for(const qi_problem *problem, qi_traits traits);

/* direct.c */

/* Whether the system is a matrix of at most this many elements, and the device has room for the
 * copies that factorising it takes. */
bool qi_can_factorise(const qi_problem *problem, int64_t most_elements);
/* Both solve for all right-hand sides. LU gives QN_SOLVE_SINGULAR, with zeros for x, if the matrix
 * is singular to working precision. */
qi_outcome qi_attempt_lu(qi_problem *problem, const qi_scaled *scaled);
qi_outcome qi_attempt_lstsq(qi_problem *problem, const qi_scaled *scaled);
/* The one that the options name, with scaling. */
qi_outcome qi_solve_directly(qi_problem *problem);

/* attempt.c */

typedef struct qi_attempt {
    qn_solve_method method;
    uint32_t preconditioner; /* a flag, or 0 */
    int64_t most_iterations; /* 0 for the default; a limit in the options counts instead */
    bool as_asked;           /* it takes the caller's preconditioner, and stops at the tolerance */
} qi_attempt;

/* Runs an iterative method on the scaled system, and checks its x against the system itself. */
qi_outcome qi_attempt_iteration(qi_problem *problem, const qi_scaled *scaled, qi_attempt attempt);

/* automatic.c */

/* QN_METHOD_AUTO. It adds the attempts that it gave up to `tried`. */
qi_outcome qi_solve_automatically(qi_problem *problem, qi_text *tried);

/* solve.c and gradient.c */

/* A whole solve, with its checks. The matrix is `a`, unless `op` is given. */
qn_array qi_solve(const char *operation, qn_array a, const qn_linear_operator *op, qn_array b,
                  const qn_solve_options *options, qn_solve_result *result);
/* The same, with a gradient for whatever is watched. */
qn_array qi_solve_with_history(const char *operation, qn_array a, const qn_linear_operator *op,
                               qn_array b, const qn_solve_options *options,
                               qn_solve_result *result);

#endif
