/* One solve in progress, and what a method may do with it.
 *
 * A method only queues kernels: its scalars and its decisions stay on the device, as
 * solver_state.cl describes. Each function here does nothing once the solve is `over`, or the
 * device is known to have halted.
 *
 * With several processes, an error here does not end the solve, since the others would wait for
 * this one: device work is skipped, and callbacks go on until sums are next combined. So whatever
 * steers the host's control flow must come from combined sums. */
#ifndef QI_SOLVE_SOLVER_H
#define QI_SOLVE_SOLVER_H

#include "topics/solve/preconditioner.h"
#include "topics/sparse/product.h"

enum { QI_HISTORY = 64, QI_GIVEN = 4, QI_MAX_RESTART = 1000 };
enum { QI_NO_STEP, QI_START, QI_FIRST_STEP };
/* B and R have the matrix's rows, and the others its columns. INVERSE is of its diagonal. */
enum {
    QI_NO_VECTOR,
    QI_X,
    QI_B,
    QI_R,
    QI_INVERSE,
    QI_SNAPSHOT,
    QI_FIRST_VECTOR,
    QI_VECTOR_END = 12
};

typedef enum qi_halt {
    QI_RUNNING,
    QI_REACHED,
    QI_REACHED_LEAST_SQUARES,
    QI_BREAKDOWN,
    QI_NOT_FINITE,
    QI_DIVERGED,
    QI_RECOVERED /* only the host sets this */
} qi_halt;

/* No reason to stop. */
#define QI_GO_ON QN_SOLVE_FAILED

typedef enum qi_solver_map_kind {
    QI_MAP_NONE,
    QI_MAP_SPARSE,
    QI_MAP_DENSE,
    QI_MAP_DIAGONAL,
    QI_MAP_CALLBACK
} qi_solver_map_kind;

/* The matrix, its adjoint or the preconditioner. */
typedef struct qi_solver_map {
    qi_solver_map_kind kind;
    const char *name; /* for messages */
    qn_linear_map callback;
    void *user;
    qn_array matrix; /* where there is one */
    qi_multiplier sparse;
    qi_buffer *dense;
    qi_text source; /* the method's kernels, and this map's */
    qi_hash key;    /* of the source */
} qi_solver_map;

typedef struct qn_solver qn_solver;

/* Only `iterate` is needed. */
typedef struct qi_method {
    const char *name, *source;
    void (*prepare)(qn_solver *solver);
    /* After the step START, with the scaled residual in R. */
    void (*start)(qn_solver *solver);
    void (*iterate)(qn_solver *solver);
    /* For a method that does not keep X up to date: ends a cycle, or takes a snapshot. */
    void (*form_x)(qn_solver *solver, int target);
    /* After a cycle that did not converge, with the true residual in R. */
    qn_solve_reason (*review)(qn_solver *solver);
    int own_vectors; /* in its OWN_PARAMETERS */
} qi_method;

struct qn_solver {
    qn_context *ctx;
    const qi_method *method;
    qn_linear_operator system;
    qn_solve_options options;  /* with the defaults filled in */
    qn_array x_scale;          /* see qi_run */
    int64_t iterations_before; /* likewise */
    bool is_tentative;         /* likewise */
    qn_dtype dtype;
    double epsilon;
    int64_t rows, columns; /* here */
    int64_t unknowns;      /* in all processes */
    double processes;
    double matrix_norm;  /* Frobenius; infinite where it is not known */
    bool lacks_diagonal; /* it is needed, and holds a zero */
    qi_solver_map forward, adjoint, preconditioner;

    qn_scope scratch; /* of callbacks and norms */
    qi_buffer *vectors[QI_VECTOR_END], *state;
    size_t partials_offset;           /* of the groups' sums in `state`, in bytes */
    int64_t most_sums, state_numbers; /* what the method needs of that buffer */
    int64_t groups;                   /* that left the latest sums */
    char *host_partials;
    double sums[2 * (QI_MAX_RESTART + 1) + 2];

    /* A cycle runs from a true residual until the device halts, or for cycle_length iterations. */
    int64_t cycle_length;
    int32_t queued; /* its iterations, with the one being queued */
    int32_t done;   /* those that the device had made at the last look */
    double unscale, given[QI_GIVEN], reported[QI_GIVEN];
    double strictness; /* the share of the tolerance that the device aims at */
    bool halted;       /* some process's device has halted, and the host has yet to look why */
    bool stopped;      /* by the progress callback */
    bool over;         /* after an error */
    qi_halt halt;

    int64_t iterations;
    double b_norm, residual;
    double objective, best; /* the residual with the damping's part, and the least before it */
    double *history;
    size_t history_capacity;

    double relaxation; /* Jacobi's */
    int64_t patience;
    int vain_shrinks;
};

extern const qi_method qi_method_jacobi, qi_method_cg, qi_method_bicgstab, qi_method_gmres,
    qi_method_lsqr;

/* NULL for a value that is no method. */
const qi_method *qi_method_of(qn_solve_method method);

/* driver.c */

/* Iterates from X, which is zero unless `guessed`. */
qn_solve_reason qi_drive(qn_solver *solver, bool guessed);
/* A power of two near the norm of the true residual. The solve's type holds it and its inverse. */
double qi_residual_unit(const qn_solver *solver);

/* queue.c */

static inline bool qi_is_over(const qn_solver *solver)
{
    return solver->over || (solver->ctx->status && !solver->system.combine);
}

static inline bool qi_is_idle(const qn_solver *solver)
{
    return qi_is_over(solver) || solver->halted;
}

static inline int64_t qi_vector_length(const qn_solver *solver, int vector)
{
    return vector == QI_B || vector == QI_R ? solver->rows : solver->columns;
}

/* A vector's buffer, which is made at first use. */
qi_buffer *qi_vector(qn_solver *solver, int vector);
/* An array over a vector. Reset the scratch scope and call qi_reclaim before the next write. */
qn_array qi_lend(qn_solver *solver, int vector);
void qi_reclaim(qn_solver *solver, int vector);
void qi_swap_vectors(qn_solver *solver, int first, int second);
void qi_copy_vector(qn_solver *solver, int to, int from);

/* Makes the state and the room for sums, once the method is prepared. */
void qi_open_state(qn_solver *solver);
/* Clears the state, and gives it the solver's goal, scale and `given`. */
void qi_reset_state(qn_solver *solver, double weight, double keep);
/* Waits for the device. Gives the iterations of this cycle, and sets `halt` and `reported`. */
int32_t qi_read_state(qn_solver *solver, double history[QI_HISTORY]);
/* Waits for the device, fills the start of `host_partials`, and sets `halt`. */
bool qi_read_partials(qn_solver *solver, size_t bytes);

/* Starts a kernel's arguments with SOLVER_PARAMETERS. */
void qi_solver_arguments(const qn_solver *solver, qi_arguments *args, int step, int64_t count);
/* Launches a kernel of a map's source, and then takes the step, if there is one. */
void qi_solver_launch(qn_solver *solver, const qi_solver_map *map, const char *name, int64_t groups,
                      int step, const qi_arguments *args);

#define QI_VECTORS(...) ((const int[]){__VA_ARGS__, QI_NO_VECTOR})
/* Launches a kernel over vectors of the unknowns' length, and then takes the step. */
void qi_update(qn_solver *solver, const char *name, int step, const int *vectors);
/* Launches a kernel whose `count` is that of the groups that left the latest sums. */
void qi_scalar_kernel(qn_solver *solver, const char *name, int step, int64_t groups);

/* combine.c */

/* Sums `count` values over all processes, unless *over, and sets that if any has an error. `sums`
 * has room for one more. */
void qi_combine_with(qn_context *ctx, const qn_linear_operator *system, bool *over, double *sums,
                     size_t count);
/* The norm of a whole vector, from that of this process's part. */
double qi_combine_norm(qn_context *ctx, const qn_linear_operator *system, bool *over, double norm);
/* Sums the first `count` of solver->sums over all processes. False once the solve is over. */
bool qi_combine(qn_solver *solver, size_t count);
/* The same for the sums that the latest kernel left, as if one group had left them. */
void qi_share_sums(qn_solver *solver, int count);
/* Replaces a value that may differ by rounding with its mean over all processes. */
void qi_agree(qn_solver *solver, double *value);
double qi_vector_norm(qn_solver *solver, int vector);

/* maps.c */

/* y = A x, or if it `blends`, weight * (A x) + keep * plus. The step gets against^H y and y^H y. */
typedef struct qi_product {
    int x, y;
    bool blends;
    int plus, against, step;
    const int *own; /* the method's own vectors; NULL passes null pointers */
} qi_product;

/* Refuses what the callback `name` gave, unless it is a vector of that length that `dtype` holds.
 */
void qi_check_given(qn_context *ctx, const char *name, qn_array y, int64_t length, qn_dtype dtype);
/* A NULL map is the identity. */
void qi_apply_map(qn_solver *solver, const qi_solver_map *map, qi_product product);
/* Applies the preconditioner if there is one, and says which vector holds the result. */
int qi_precondition(qn_solver *solver, qi_product product);
/* Sets a map up for its `matrix`, or without one for its callback. */
void qi_open_map(qn_solver *solver, qi_solver_map *map, const char *name);
void qi_close_map(qi_solver_map *map);

#endif
