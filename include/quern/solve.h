/* Solvers for A x = b and for least squares, on a matrix or an operator of your own. Start with
 * qn_solve. In the comments, r is the residual b - A x, and A^H is the conjugate transpose of A. */
#ifndef QUERN_SOLVE_H
#define QUERN_SOLVE_H

#include <quern/types.h>

typedef enum qn_solve_method {
    QN_METHOD_AUTO = 0,     /* see qn_solve */
    QN_METHOD_JACOBI = 1,   /* square, with a diagonal that dominates */
    QN_METHOD_CG = 2,       /* Hermitian and definite */
    QN_METHOD_BICGSTAB = 3, /* square */
    QN_METHOD_GMRES = 4,    /* square; restarted */
    QN_METHOD_LSQR = 5,     /* any shape: the least ||b - A x||, and of those the shortest x */
    QN_METHOD_LU = 6,       /* square; factorises the scaled dense matrix, with pivoting */
    QN_METHOD_LSTSQ = 7     /* what LSQR finds, by the singular values of the scaled dense matrix */
} qn_solve_method;

/* Why a solver stopped. CONVERGED, LEAST_SQUARES and ROUNDING_LIMIT mean that it converged. */
typedef enum qn_solve_reason {
    QN_SOLVE_FAILED = 0,        /* the context has an error */
    QN_SOLVE_CONVERGED = 1,     /* ||r|| <= tolerance ||b|| */
    QN_SOLVE_LEAST_SQUARES = 2, /* ||A^H r|| <= tolerance ||A|| ||r|| */
    QN_SOLVE_ITERATION_LIMIT = 3,
    QN_SOLVE_STOPPED = 4,       /* by the progress callback */
    QN_SOLVE_STAGNATED = 5,     /* the true residual no longer falls */
    QN_SOLVE_DIVERGED = 6,      /* the residual grows without bound */
    QN_SOLVE_BREAKDOWN = 7,     /* the method met a zero divisor */
    QN_SOLVE_NOT_FINITE = 8,    /* NaN or infinity */
    QN_SOLVE_ZERO_DIAGONAL = 9, /* where Jacobi or the diagonal preconditioner divides by it */
    /* The last two come only from QN_METHOD_AUTO, LU and LSTSQ. */
    QN_SOLVE_ROUNDING_LIMIT = 10, /* r is all rounding error, though above the default tolerance */
    QN_SOLVE_SINGULAR = 11        /* A is square, and singular to working precision */
} qn_solve_reason;

/* Such as "cg"; "unknown" for a value that is no method. */
QN_API const char *qn_solve_method_name(qn_solve_method method);
/* The method with that name, or QN_METHOD_AUTO when there is none. */
QN_API qn_solve_method qn_solve_method_from_name(const char *name);
/* Such as "converged" or "zero on the diagonal". */
QN_API const char *qn_solve_reason_name(qn_solve_reason reason);

/* A linear map of a vector. It runs in a scope that the solver resets, and may return pending work.
 * To fail, raise an error on the vector's context. */
typedef qn_array (*qn_linear_map)(qn_array x, void *user);

/* A matrix that is known by what it does. Set `size` to sizeof(qn_linear_operator).
 *
 * With `combine`, several processes solve one system, each holding a part of every vector. `rows`,
 * `columns`, `diagonal`, b, the guess and x are then this process's parts, which may be empty; for
 * every method but LSQR, `rows` equals `columns`. Given the same types and options, all processes
 * call the callbacks in the same order, and get the same result. One that has an error goes on
 * calling them, with empty handles, until the next `combine`, after which all return; those whose
 * `combine` raised no error get one that says so. One progress callback stops them all. */
typedef struct qn_linear_operator {
    size_t size;
    int64_t rows;          /* the length of b */
    int64_t columns;       /* the length of x */
    qn_dtype dtype;        /* of the entries; default: that of b */
    qn_linear_map apply;   /* A x */
    qn_linear_map adjoint; /* A^H y; for LSQR, and for a gradient unless the method is CG */
    qn_array diagonal;     /* only Jacobi and QN_PRECONDITION_DIAGONAL need it */
    /* Replaces each value by its sum over all processes, with the same bits on each. */
    void (*combine)(double *sums, size_t count, void *user);
    void *user;
    double norm; /* Frobenius, of the whole; it caps LSQR's estimate of ||A||. Default: unknown */
    /* A matrix close to A, from which multigrid, ILU and IC are built. With `combine`, it is this
     * process's block on the diagonal of A. */
    qn_array approximation;
    /* |A| x and |A|^T y, for real vectors. With both, QN_METHOD_AUTO scales rows and columns. */
    qn_linear_map apply_magnitudes, adjoint_magnitudes;
    /* Set both of these or neither. A result that keeps `user` for its gradient calls `retain`, and
     * later `release`, so that you can count references. They must not call into the context. */
    void (*retain)(void *user), (*release)(void *user);
} qn_linear_operator;

/* What the progress callback is told. It is valid during the call. */
typedef struct qn_solve_progress {
    size_t size;
    int64_t iterations;
    double relative_residual; /* the method's running estimate */
    double relaxation;        /* Jacobi's present factor */
    struct qn_solver *solver;
} qn_solve_progress;

/* A snapshot of the present x, from which a later solve can resume. Call it in the progress
 * callback, whose scope owns the result. For GMRES it applies the preconditioner once. */
QN_API qn_array qn_solve_iterate(const qn_solve_progress *progress);

/* The first four each choose a preconditioner for CG, BiCGSTAB or GMRES, which the solve builds. */
typedef enum qn_solve_flags {
    QN_PRECONDITION_DIAGONAL = 1,  /* divides by the diagonal of A */
    QN_PRECONDITION_MULTIGRID = 2, /* smoothed aggregation, for diffusion and graph Laplacians */
    QN_PRECONDITION_ILU = 4,       /* incomplete LU without fill, for BiCGSTAB and GMRES */
    QN_PRECONDITION_IC = 8, /* incomplete Cholesky without fill, from the lower triangle, for CG */
    /* The progress callback only watches, so QN_METHOD_AUTO may factorise and never call it. */
    QN_SOLVE_PROGRESS_OPTIONAL = 16
} qn_solve_flags;

/* "diagonal", "multigrid", "ilu" or "ic"; "none" for 0, and otherwise "unknown". */
QN_API const char *qn_preconditioner_name(uint32_t kind);
/* The flag with that name, or 0 when there is none. */
QN_API uint32_t qn_preconditioner_from_name(const char *name);

/* A preconditioner that is built once, for many solves. It is a handle like any other, and does not
 * change when its matrix does. */
typedef struct qn_preconditioner {
    qn_context *context;
    uint32_t slot;
    uint32_t generation;
} qn_preconditioner;

/* Set `size` to sizeof(qn_preconditioner_options). */
typedef struct qn_preconditioner_options {
    size_t size;
    /* For multigrid: a vector v for which A v is nearly zero. The default is all ones. If A makes
     * 1 / sqrt(diagonal) smaller than it makes v, that vector is used instead. */
    qn_array near_null;
} qn_preconditioner_options;

/* Set `size` to sizeof(qn_preconditioner_info) before asking for one. */
typedef struct qn_preconditioner_info {
    size_t size;
    qn_solve_flags kind;
    /* For multigrid, the number of grids. For ILU and IC, the number of stages that a triangular
     * solve takes on this device. */
    int32_t levels;
    int64_t entries; /* in all its matrices */
    double shift;    /* IC factorised A with its diagonal times 1 + shift */
} qn_preconditioner_info;

/* Builds multigrid, ILU or IC for a square matrix, in the type that a solve with it would have. It
 * reads the matrix, and works on the host. It is an error if the diagonal holds a zero for
 * multigrid, or does not have one sign for IC. `options` may be NULL. */
QN_API qn_preconditioner qn_preconditioner_create(qn_array a, qn_solve_flags kind,
                                                  const qn_preconditioner_options *options);
/* Applies the preconditioner to a vector r: it gives an approximation to the x with A x = r. It
 * runs on the device, and does not wait. */
QN_API qn_array qn_preconditioner_apply(qn_preconditioner m, qn_array r);
QN_API qn_status qn_preconditioner_describe(qn_preconditioner m, qn_preconditioner_info *info);
QN_API qn_preconditioner qn_preconditioner_keep(qn_preconditioner m);
QN_API void qn_preconditioner_free(qn_preconditioner m);

/* Set `size` to sizeof(qn_solve_options); any other field left at zero takes its default. */
typedef struct qn_solve_options {
    size_t size;
    qn_solve_method method;
    uint32_t flags;         /* qn_solve_flags */
    double tolerance;       /* on ||r|| / ||b||; default 1e-5 in float32 and 1e-8 in float64 */
    int64_t max_iterations; /* default: ten for each unknown, and at least 10000 */
    qn_array guess;         /* default: zeros */
    double relaxation;      /* Jacobi's first factor; default 1 */
    double damping;         /* LSQR minimises ||b - A x||^2 + damping^2 ||x||^2 */
    int64_t restart;        /* GMRES's iterations between restarts; default 30, at most 1000 */
    /* For CG, BiCGSTAB and GMRES: something close to the inverse of A. */
    qn_linear_map precondition;
    void *precondition_user;
    /* Returns false to stop. Each call waits for the device, so space them out for speed. */
    bool (*progress)(const qn_solve_progress *progress, void *user);
    void *progress_user;
    int64_t progress_interval;        /* iterations between calls; default 1 */
    qn_preconditioner preconditioner; /* in place of a flag or the callback */
} qn_solve_options;

/* Flags that say what the solver scaled before it began. */
typedef enum qn_solve_scaling { QN_SCALED_ROWS = 1, QN_SCALED_COLUMNS = 2 } qn_solve_scaling;

/* How a solve went. With several right-hand sides, it describes the one that went worst.
 *
 * Set `size` to sizeof(qn_solve_result) before asking for one. */
typedef struct qn_solve_result {
    size_t size;
    qn_solve_method method; /* never QN_METHOD_AUTO, unless it failed */
    qn_solve_reason reason;
    bool converged;
    int64_t iterations;
    double relative_residual; /* ||b - A x|| / ||b||, computed afresh from the x returned */
    double relaxation;        /* Jacobi's last factor */
    /* The running estimate of the relative residual at the start and after each iteration, so
     * iterations + 1 values. They belong to the innermost scope. */
    const double *history;
    uint32_t preconditioner; /* the flag of the one that was used; 0 for none, and for a callback */
    uint32_t scaling;        /* qn_solve_scaling; the history is that of the scaled system */
    /* Estimates for the scaled system, from QN_METHOD_AUTO, LU and LSTSQ, or NaN where there is
     * none: the condition number, which is infinite if x is one of many solutions, and the most
     * that ||x - the true x|| / ||x|| is likely to be. */
    double condition, error_bound;
    /* True if the condition number may cost half the type's digits, or x may be wrong by 1%. */
    bool ill_conditioned;
    /* The attempts that failed, such as "cg with ic: breakdown after 3", or "". The text belongs to
     * the innermost scope. */
    const char *tried;
} qn_solve_result;

/* Solves A x = b for a dense or sparse matrix, and gives x. b is a vector, or has a column for each
 * right-hand side, and so do x and the guess. The work is done in the common type of A and b, with
 * integers as float64 and float16 as float32. It waits for the device. A solver that does not
 * converge still returns its x, and raises no error: look at result->converged. `options` and
 * `result` may be NULL.
 *
 * QN_METHOD_AUTO scales rows and columns, factorises a matrix that is dense or small, iterates with
 * a preconditioner on any other, and tries the next method when one fails. A square system counts
 * as converged only if x solves it. If you set an option for iterations (a guess, a limit, a
 * restart length, a preconditioner or a progress callback), it starts with the method that
 * qn_solve_method_for gives, and reaching the limit ends the solve. Damping chooses LSQR. */
QN_API qn_array qn_solve(qn_array a, qn_array b, const qn_solve_options *options,
                         qn_solve_result *result);
/* Like qn_solve with the default options, but failure is an error on the context. It fails if x
 * does not solve the system, or if A is so ill-conditioned that x may have no correct digit. */
QN_API qn_array qn_spsolve(qn_array a, qn_array b);
/* qn_solve for an operator. A gradient passes through it to b and to the watched arrays that its
 * callbacks read. That calls `apply` and `adjoint` again, so `user` must still be valid then. */
QN_API qn_array qn_solve_operator(const qn_linear_operator *a, qn_array b,
                                  const qn_solve_options *options, qn_solve_result *result);

/* The iteration that suits a matrix: CG if it is Hermitian with a positive diagonal, GMRES if it is
 * square with no zero there, and otherwise LSQR. A square operator without a diagonal gets GMRES.
 */
QN_API qn_solve_method qn_solve_method_for(qn_array a);

/* Each of these is qn_solve with the method of its name, so options->method need not be set. */
QN_API qn_array qn_jacobi(qn_array a, qn_array b, const qn_solve_options *options,
                          qn_solve_result *result);
QN_API qn_array qn_cg(qn_array a, qn_array b, const qn_solve_options *options,
                      qn_solve_result *result);
QN_API qn_array qn_bicgstab(qn_array a, qn_array b, const qn_solve_options *options,
                            qn_solve_result *result);
QN_API qn_array qn_gmres(qn_array a, qn_array b, const qn_solve_options *options,
                         qn_solve_result *result);
QN_API qn_array qn_lsqr(qn_array a, qn_array b, const qn_solve_options *options,
                        qn_solve_result *result);

#endif
