/* The factorisations on stacks: the primitives, and the eager steps that their bodies share. */
#ifndef QI_FACTOR_FACTOR_H
#define QI_FACTOR_FACTOR_H

#include "array/primitive.h"
#include "topics/factor/block.h"

/* The longest side that one team factorises from start to end. */
enum { QI_WHOLE_SIDE = 64 };

/* More qn_matrix_flags, for triangular solves. */
enum {
    QI_MATRIX_ADJOINT = QN_MATRIX_TRANSPOSE | QN_MATRIX_CONJUGATE,
    QI_MATRIX_TRUSTED = 1 << 16, /* the triangle is known to be finite */
    QI_MATRIX_QUIET = 1 << 17    /* a pivot of 0 is not reported */
};

/* Where to cut a length above `leaf` in two, so that the first part is made of whole leaves. */
static inline int64_t qi_split(int64_t length, int64_t leaf)
{
    return leaf * qi_divide_up(length, 2 * leaf);
}

/* The parameters of every primitive here. */
typedef struct qi_factor_options {
    uint32_t flags;    /* qn_matrix_flags */
    int32_t by_lapack; /* otherwise by kernels */
    int32_t has_vectors;
    int32_t waits; /* the body may read back */
    int64_t rows;  /* of a result, where the inputs do not show it */
} qi_factor_options;

/* Each is a pair of primitives, of which the second waits. */
#define QI_FACTORISATION(name, body, gradient)                         \
    {                                                                  \
        {name, QI_FUSION_OPAQUE, body, gradient},                      \
        {                                                              \
            name, QI_FUSION_OPAQUE, body, QI_PRIMITIVE_WAITS, gradient \
        }                                                              \
    }

/* The options for a stack, with the choice between LAPACK and kernels made. */
qi_factor_options qi_factor_options_for(qn_array a, uint32_t flags);
/* The same for eigh and svd, of matrices that are no wider than tall. */
qi_factor_options qi_spectral_options_for(qn_array a, uint32_t flags, bool has_vectors);
/* No body sees an empty input: the results are then zeros, and identities where they have three
 * axes. */
void qi_factorise(const qi_primitive pair[2], const qi_factor_options *options,
                  const qn_array *inputs, int input_count, const qi_spec *specs, qn_array *outputs,
                  int output_count);

/* The primitives. Flags are those of the public functions. NULL leaves the vectors out. */
void qi_lu(qn_array a, qn_array *lu, qn_array *pivots);
/* Makes the swaps of `pivots` in the rows of `a`, or with TRANSPOSE undoes them. */
qn_array qi_permute_rows(qn_array a, qn_array pivots, uint32_t flags);
qn_array qi_solve_square(qn_array a, qn_array b);
qn_array qi_solve_triangle(qn_array a, qn_array b, uint32_t flags);
qn_array qi_cholesky(qn_array a);
void qi_qr(qn_array a, uint32_t flags, qn_array *q, qn_array *r);
void qi_svd(qn_array a, uint32_t flags, qn_array *u, qn_array *s, qn_array *vh);
void qi_eigh(qn_array a, qn_array *values, qn_array *vectors);
void qi_eig(qn_array a, qn_array *values, qn_array *vectors);

/* Made of primitives. */
qn_array qi_solve_by_lu(qn_array lu, qn_array pivots, qn_array b, uint32_t flags);
void qi_unpack_lu(qn_array lu, qn_array *l, qn_array *u);
/* What a triangular solve with these flags reads of `a`, and zeros elsewhere. */
qn_array qi_triangle(qn_array a, uint32_t flags);
/* For each pivot, whether it is more than the rounding error of the sum that made it. */
qn_array qi_sound_pivots(qn_array lu);

/* Eager steps by kernels. The first two work in place. */
void qi_substitute(qi_block triangle, qi_block sides, uint32_t flags);
/* A quiet one leaves NaN or nonsense for a matrix that is not definite, and reports nothing. */
void qi_cholesky_in_place(qi_block a, bool is_quiet);
/* For columns whose largest magnitudes are about 1 or less. Those below the square of epsilon count
 * as 0. `q_columns` is 0, the shorter side or the rows; r has as many rows, or the shorter side. */
void qi_householder_qr(qn_array a, int64_t q_columns, qn_array *q, qn_array *r);
/* The same as LAPACK packs it: R, with the reflectors below it. `taus` has two axes. */
qn_array qi_householder_packed(qn_array a, qn_array *taus);
/* Multiplies `target` by the product of the reflections I - taus[j] v v^H, where v is column j of
 * `vectors`, and is 0 above row j. */
void qi_apply_reflections(qi_block vectors, qi_block taus, qi_block target);
/* As qi_jacobi_eigh, and quicker for large matrices. It reads back for the vectors. */
qn_array qi_tridiagonal_eigh(qn_array a, qn_array *vectors);
/* The body of qi_qr, for finite or other matrices of any scale. */
void qi_qr_now(qn_array a, const qi_factor_options *options, qn_array *q, qn_array *r);
/* Whether qi_qr_now is quicker for these matrices when it may read back. */
bool qi_is_tall_and_thin(qn_array a, uint32_t flags);

/* Gradient rules; see gradient.c and gradient_spectra.c. */
/* From the gradient for a Hermitian matrix, that for the lower triangle, which is all that is read.
 */
qn_array qi_onto_lower(qn_array g);
void qi_solve_vjp(qn_context *ctx, const qi_vjp *call);
void qi_solve_triangle_vjp(qn_context *ctx, const qi_vjp *call);
void qi_cholesky_vjp(qn_context *ctx, const qi_vjp *call);
void qi_lu_vjp(qn_context *ctx, const qi_vjp *call);
void qi_eigh_vjp(qn_context *ctx, const qi_vjp *call);
void qi_eig_vjp(qn_context *ctx, const qi_vjp *call);
void qi_qr_vjp(qn_context *ctx, const qi_vjp *call);
void qi_svd_vjp(qn_context *ctx, const qi_vjp *call);

#endif
