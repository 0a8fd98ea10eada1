/* Iterative solvers for A x = b and for least squares, on a matrix or an operator of your own. */
#ifndef QUERN_SOLVE_H
#define QUERN_SOLVE_H

#include <quern/types.h>

typedef enum qn_solve_method {
    QN_METHOD_AUTO = 0,     /* see qn_solve_method_for */
    QN_METHOD_JACOBI = 1,   /* square, with a diagonal that dominates */
    QN_METHOD_CG = 2,       /* Hermitian and definite */
    QN_METHOD_BICGSTAB = 3, /* square */
    QN_METHOD_GMRES = 4,    /* square; restarted */
    QN_METHOD_LSQR = 5      /* any shape: the least ||b - A x||, and of those the shortest x */
} qn_solve_method;

/* Why a solver stopped. Only the first two mean that it converged. */
typedef enum qn_solve_reason {
    QN_SOLVE_FAILED = 0,        /* the context has an error */
    QN_SOLVE_CONVERGED = 1,     /* ||r|| <= tolerance ||b|| */
    QN_SOLVE_LEAST_SQUARES = 2, /* ||A^H r|| <= tolerance ||A|| ||r|| */
    QN_SOLVE_ITERATION_LIMIT = 3,
    QN_SOLVE_STOPPED = 4,      /* by the progress callback */
    QN_SOLVE_STAGNATED = 5,    /* the true residual no longer falls */
    QN_SOLVE_DIVERGED = 6,     /* the residual grows without bound */
    QN_SOLVE_BREAKDOWN = 7,    /* the method met a zero divisor */
    QN_SOLVE_NOT_FINITE = 8,   /* NaN or infinity */
    QN_SOLVE_ZERO_DIAGONAL = 9 /* where Jacobi or the diagonal preconditioner divides by it */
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
    qn_linear_map adjoint; /* A^H y; only LSQR needs it */
    qn_array diagonal;     /* only Jacobi and QN_PRECONDITION_DIAGONAL need it */
    /* Replaces each value by its sum over all processes, with the same bits on each. */
    void (*combine)(double *sums, size_t count, void *user);
    void *user;
    double norm; /* Frobenius, of the whole; it caps LSQR's estimate of ||A||. Default: unknown */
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

typedef enum qn_solve_flags {
    QN_PRECONDITION_DIAGONAL = 1 /* for CG, BiCGSTAB and GMRES: divide by the diagonal of A */
} qn_solve_flags;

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
    int64_t progress_interval; /* iterations between calls; default 1 */
} qn_solve_options;

/* Set `size` to sizeof(qn_solve_result) before asking for one. */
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
} qn_solve_result;

/* Solves A x = b for a dense or sparse matrix. b is a vector or one column, and x is like it. The
 * work is done in the common type of the two, with integers as float64 and float16 as float32.
 * A solver that does not converge still returns its x, and raises no error: look at `result`.
 * `options` and `result` may be NULL. */
QN_API qn_array qn_solve(qn_array a, qn_array b, const qn_solve_options *options,
                         qn_solve_result *result);
QN_API qn_array qn_solve_operator(const qn_linear_operator *a, qn_array b,
                                  const qn_solve_options *options, qn_solve_result *result);

/* The method that suits a matrix: CG if it is Hermitian with a positive diagonal, GMRES if it is
 * square with no zero there, and otherwise LSQR. An operator gets GMRES, unless it is not square,
 * or has both `combine` and `adjoint`. Damping chooses LSQR, and a preconditioner rules it out. */
QN_API qn_solve_method qn_solve_method_for(qn_array a);

/* qn_solve with one method, which the options may leave out. */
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
