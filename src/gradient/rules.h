/* Pieces for the gradient rules of primitives. They make handles. */
#ifndef QI_GRADIENT_RULES_H
#define QI_GRADIENT_RULES_H

#include "array/history.h"

#include <quern/elementwise.h>
#include <quern/formula.h>
#include <quern/gradient.h>
#include <quern/reduce.h>
#include <quern/view.h>

/* The conjugate, which for a real array is that array, and so costs nothing. */
static inline qn_array qi_conjugate(qn_array a)
{
    return qi_is_complex(qn_dtype_of(a)) ? qn_conj(a) : a;
}

/* The conjugate transpose of each matrix. */
static inline qn_array qi_adjoint(qn_array a)
{
    return qn_matrix_transpose(qi_conjugate(a));
}

/* A gradient that is zero whatever the values, and so need not be passed on. */
static inline qn_array qi_nothing(qn_context *ctx)
{
    return qi_literal(ctx, qi_scalar_int(0));
}

static inline bool qi_is_nothing(qn_array gradient)
{
    qi_scalar value;
    return qi_weak_value(gradient, &value) && value.dtype == QN_I64 && value.integer == 0;
}

/* Whether the call has an output number `i`, and the loss uses it. */
static inline bool qi_has_cotangent(const qi_vjp *call, int i)
{
    return i < call->output_count && qi_is_set(call->cotangents[i]);
}

static inline qn_array qi_cotangent_or_zero(const qi_vjp *call, int i, qn_array output)
{
    return qi_has_cotangent(call, i) ? call->cotangents[i] : qn_zeros_like(output);
}

/* `gradient`, with 0 for each NaN where the cotangent is 0. */
qn_array qi_guarded(qn_array gradient, qn_array cotangent);

/* A factor of a product with the cotangent, with 0 for each element that is not finite and meets
 * only zeros, along `axis` of the cotangent. Only branches not taken have used those. */
qn_array qi_without_unused(qn_array factor, qn_array cotangent, int axis);

/* `length` elements along an axis, of which number i is a[start + i], or 0 outside `a`. It fuses.
 */
qn_array qi_zero_extended(qn_array a, int axis, int64_t start, int64_t length);

/* Zeros of a shape, with `values` added at `positions` in row order. */
qn_array qi_added_at(const qn_shape *shape, qn_array positions, qn_array values);

/* The rule of a primitive with one output, from a function that gives the same with operations
 * that have rules. Its result is computed only as far as those need it. */
void qi_vjp_through(qn_context *ctx, const qi_vjp *call,
                    qn_array (*equivalent)(const void *parameters, const qn_array *inputs));

#endif
