/* Preconditioners that are built on the host from a sparse matrix, and applied on the device. */
#ifndef QI_SOLVE_PRECONDITIONER_H
#define QI_SOLVE_PRECONDITIONER_H

#include "topics/sparse/host.h"

#include <math.h>
#include <quern/solve.h>

enum {
    QI_PRECONDITION_ANY = QN_PRECONDITION_DIAGONAL | QN_PRECONDITION_MULTIGRID |
                          QN_PRECONDITION_ILU | QN_PRECONDITION_IC
};

/* Each kind's struct starts with this, and sets `counted` and `apply`. */
typedef struct qi_preconditioner {
    qi_counted counted;
    /* Queues z = M r, for two different buffers of `rows` elements of `dtype`. */
    void (*apply)(qn_context *ctx, struct qi_preconditioner *self, qi_buffer *r, qi_buffer *z);
    qn_dtype dtype;
    int32_t rows;
    qn_preconditioner_info info;
} qi_preconditioner;

/* The type that a system of this type is solved in. */
static inline qn_dtype qi_solve_type(const qn_context *ctx, qn_dtype dtype)
{
    return qi_fit(ctx, qi_is_inexact(dtype) ? qi_computed_as(dtype) : QN_F64);
}

/* The preconditioner behind a handle, or NULL after any error. */
qi_preconditioner *qi_preconditioner_get(qn_context *ctx, qn_preconditioner handle);

/* The builders take a square sparse matrix of the preconditioner's type. Release what
 * they give, which may be NULL, also after an error. */
qi_preconditioner *qi_multigrid_build(qn_context *ctx, qn_array a, qn_array near_null);
qi_preconditioner *qi_incomplete_build(qn_context *ctx, qn_array a, qn_solve_flags kind);

/* A buffer of `dtype` from `parts` doubles for each element, or NULL after an error. */
qi_buffer *qi_upload_numbers(qn_context *ctx, const void *numbers, int64_t count, int parts,
                             qn_dtype dtype);

/* cabs, which is much quicker for a real number. */
static inline double qi_magnitude(double complex value)
{
    return cimag(value) == 0 ? fabs(creal(value)) : cabs(value);
}

static inline double complex qi_reciprocal(double complex value)
{
    return cimag(value) == 0 ? 1 / creal(value) : 1 / value;
}

/* The entry on the diagonal, or 0 where none is stored. */
static inline double complex qi_host_diagonal(const qi_host_csr *a, int32_t row)
{
    int32_t at = qi_host_find(a, row, row);
    return at < 0 ? 0 : qi_host_value(a, at);
}

#endif
