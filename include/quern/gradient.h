/* Gradients, in reverse mode. A gradient is an array like any other: it is lazy, fuses with the
 * work around it, and has gradients of its own.
 *
 * For a complex x it is the direction of steepest ascent, d/d(real) + i d/d(imag), so that of
 * abs(z)**2 is 2z. An operation without a rule is refused by name, and never taken as zero. */
#ifndef QUERN_GRADIENT_H
#define QUERN_GRADIENT_H

#include <quern/types.h>

/* Keeps the history of all that is computed from a float or complex `x` from now on, reads
 * included. The result is a new handle to the same array, and the history is freed when that handle
 * is. A write to `x` starts its history anew, so a loop that updates it holds flat memory.
 *
 * The inputs of a routine are watched inside its body without this. */
QN_API qn_array qn_watch(qn_array x);

/* Whether `a` is watched, or has the history of an array that is. A number that you read from such
 * an array and put back is a constant to a gradient. */
QN_API bool qn_is_watched(qn_array a);

/* The value of `a` as a constant, through which no gradient passes and which keeps no history. */
QN_API qn_array qn_stop_gradient(qn_array a);

/* The gradient of `loss`, a real array of one element, in the shape and type of `x`. That is a
 * watched array, a view of one, or something computed from one. Where the loss does not depend on
 * it, the gradient is zero. This does not wait, unless the history has a solve in it. */
QN_API qn_array qn_grad(qn_array loss, qn_array x);

/* The same for `count` arrays, in one pass back through the history. Evaluate the loss and its
 * gradients together, with qn_eval_all, so that they share their work. After an error the gradients
 * are empty handles. */
QN_API qn_status qn_grad_all(qn_array loss, const qn_array *xs, size_t count, qn_array *gradients);

/* qn_grad_all, and then that evaluation. Gives the loss. */
QN_API qn_array qn_value_and_grad(qn_array loss, const qn_array *xs, size_t count,
                                  qn_array *gradients);

/* The product of a cotangent with the Jacobian of `y`: the gradient of
 * real(sum(conj(cotangent) * y)) with the cotangent held fixed. It broadcasts to the shape of `y`.
 */
QN_API qn_array qn_vjp(qn_array y, qn_array x, qn_array cotangent);

/* The same, summed over `y_count` results with a cotangent each, for `x_count` arrays. */
QN_API qn_status qn_vjp_all(const qn_array *ys, const qn_array *cotangents, size_t y_count,
                            const qn_array *xs, size_t x_count, qn_array *gradients);

/* Sets gradients[i] to the product of the cotangents with the Jacobian for input i, in that input's
 * shape. Asking for one that it leaves unset is an error. It runs in a scope of its own, may launch
 * kernels, and must not write to the arrays that it is given. */
typedef void (*qn_gradient_rule)(qn_context *ctx, const qn_array *inputs, const qn_array *outputs,
                                 const qn_array *cotangents, qn_array *gradients, void *user);

/* Gives the values of `outputs`, such as arrays that your kernel wrote, as `results` whose
 * gradients come from `rule` and pass to `inputs` alone. `results` may be the list `outputs`. The
 * outputs are computed now, and `user` must last for as long as a gradient may be asked for. */
QN_API qn_status qn_with_gradient(const qn_array *outputs, size_t output_count,
                                  const qn_array *inputs, size_t input_count, qn_gradient_rule rule,
                                  void *user, qn_array *results);

#endif
