/* Gradients, by automatic differentiation in reverse mode. A gradient is an array like any other:
 * it is lazy, fuses with the work around it, and has gradients of its own.
 *
 *     qn_array x = qn_watch(start);
 *     qn_array slope = qn_grad(qn_sum(qn_square(x)), x);
 *
 * That gives 2 * x. For a complex x, the gradient is the direction of steepest ascent,
 * d/d(real) + i d/d(imag), so that of abs(z)**2 is 2z. A gradient through an operation that has no
 * rule is an error that names the operation, and is never taken as zero. */
#ifndef QUERN_GRADIENT_H
#define QUERN_GRADIENT_H

#include <quern/types.h>

/* Lets you ask for gradients with respect to `x`, a float or complex array. From now on Quern keeps
 * the history of all that is computed from `x`, even of values that you read. The result is a new
 * handle to the same array, and the history is freed when that handle is. A write to `x` starts its
 * history anew, so a loop that updates it uses no more memory as it goes on.
 *
 * Inside the body of a routine, the inputs are watched already. */
QN_API qn_array qn_watch(qn_array x);

/* Whether `a` is watched, or has the history of an array that is. A number that you read from such
 * an array and put back is a constant to a gradient. */
QN_API bool qn_is_watched(qn_array a);

/* The value of `a` as a constant, through which no gradient passes and which keeps no history. */
QN_API qn_array qn_stop_gradient(qn_array a);

/* The gradient of `loss`, a real array of one element, with respect to `x`. It has the shape and
 * type of `x`, and is zero where the loss does not depend on `x`. It is an error unless `x` is a
 * watched array, a view of one, or something computed from one. This does not wait, unless the
 * history holds a solver of quern/solve.h. */
QN_API qn_array qn_grad(qn_array loss, qn_array x);

/* Like qn_grad for `count` arrays, in one pass back through the history. gradients[i] gets the
 * gradient for xs[i], or an empty handle after an error. Evaluate the loss and its gradients
 * together, with qn_eval_all, so that they share their work. */
QN_API qn_status qn_grad_all(qn_array loss, const qn_array *xs, size_t count, qn_array *gradients);

/* Does what qn_grad_all does, and then starts computing the loss and the gradients together.
 * Returns a new handle to the loss. */
QN_API qn_array qn_value_and_grad(qn_array loss, const qn_array *xs, size_t count,
                                  qn_array *gradients);

/* The vector-Jacobian product, for a result `y` of any shape. `cotangent` is the gradient of some
 * loss with respect to `y`, and is broadcast to the shape of `y`. The result is the gradient of
 * that loss with respect to `x`: that of real(sum(conj(cotangent) * y)), with the cotangent held
 * fixed. */
QN_API qn_array qn_vjp(qn_array y, qn_array x, qn_array cotangent);

/* Like qn_vjp for `y_count` results, each with its cotangent, and `x_count` arrays. gradients[i]
 * gets the product for xs[i], summed over all the results. */
QN_API qn_status qn_vjp_all(const qn_array *ys, const qn_array *cotangents, size_t y_count,
                            const qn_array *xs, size_t x_count, qn_array *gradients);

/* A gradient rule of your own. cotangents[j] is the gradient of the loss with respect to
 * outputs[j]. The rule sets gradients[i] to the gradient with respect to inputs[i], in that input's
 * shape. It may leave some unset, and asking for one of those is then an error. It runs in a scope
 * of its own, may launch kernels, and must not write to the arrays that it is given. */
typedef void (*qn_gradient_rule)(qn_context *ctx, const qn_array *inputs, const qn_array *outputs,
                                 const qn_array *cotangents, qn_array *gradients, void *user);

/* Attaches a gradient rule to `outputs` that you computed from `inputs`, for example with a kernel
 * of your own. results[j] gets the value of outputs[j], and the two may be the same list. A
 * gradient through the results comes from `rule`, and passes to `inputs` alone. The outputs are
 * computed now, and `user` must last for as long as a gradient may be asked for. */
QN_API qn_status qn_with_gradient(const qn_array *outputs, size_t output_count,
                                  const qn_array *inputs, size_t input_count, qn_gradient_rule rule,
                                  void *user, qn_array *results);

#endif
