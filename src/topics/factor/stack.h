/* Stacks: batches of matrices as arrays of three axes in a floating type, which is the form in
 * which the factorisations take and give them. */
#ifndef QI_FACTOR_STACK_H
#define QI_FACTOR_STACK_H

#include "array/array.h"
#include "base/fault.h"
#include "topics/algo/support.h"

#include <quern/elementwise.h>
#include <quern/factor.h>
#include <quern/linalg.h>
#include <quern/rearrange.h>
#include <quern/reduce.h>
#include <quern/view.h>

/* A public function on matrices, between qi_begin and qi_end. */
typedef struct qi_matrix_call {
    qi_compound compound;
    qn_context *ctx;
    qn_shape batch; /* of the results */
    qn_array a;     /* the stack; empty after an error */
    qn_array b;     /* this and the rest are set by qi_take_sides */
    bool is_vector;
    bool is_folded; /* `a` is one matrix, so all of the batch of `b` lies side by side */
    int64_t sides;
} qi_matrix_call;

typedef enum qi_matrix_form { QI_ANY_SHAPE, QI_ONLY_SQUARE } qi_matrix_form;

/* Errors stick, so a caller goes on to qi_end whenever this is true. */
bool qi_begin_matrices(qi_matrix_call *call, const char *operation, qn_array a,
                       qi_matrix_form form);
void qi_check_matrix_flags(qn_context *ctx, uint32_t flags, uint32_t allowed);
/* Adds right-hand sides, and brings both stacks to one batch and type. */
void qi_take_sides(qi_matrix_call *call, qn_array b);

/* The caller's form of a result whose first axis runs along the stack. */
qn_array qi_unstack(const qi_matrix_call *call, qn_array stack);
/* The same for a stack with a column for each right-hand side. */
qn_array qi_unstack_solution(const qi_matrix_call *call, qn_array x);

/* The type in which matrices of `dtype` are factorised. */
qn_dtype qi_factor_type(const qn_context *ctx, qn_dtype dtype);
double qi_epsilon(qn_dtype dtype);

/* These work on the last two axes, and are lazy. */
qn_array qi_transposed(qn_array a);
qn_array qi_conjugated(qn_array a);
qn_array qi_adjoint(qn_array a);
qn_array qi_diagonals(qn_array a);
/* The Hermitian matrices that have this lower triangle. */
qn_array qi_hermitian(qn_array a);
/* Identity matrices, as many as the stack `like` has and of its type. */
qn_array qi_identities(qn_array like, int64_t rows, int64_t columns);
qn_array qi_times(qn_array a, double factor);

/* Powers of two near the largest magnitudes along `axes`, which are kept with length 1. Their
 * reciprocals are normal numbers too. They are NaN where an element is not finite. */
qn_array qi_scales(qn_array a, qn_axes axes);

#endif
