/* Gradients in formulas. formula/variables.c has watched the names that these are given. */
#include "formula/function.h"

#include <quern/gradient.h>
#include <stdlib.h>

enum { GRAD, VALUE_AND_GRAD, VJP };

static qn_array run_gradient(qi_call *call)
{
    qn_context *ctx = call->ctx;
    qn_array y = qi_array_at(call, 0), x;
    size_t count = 1;
    bool is_single = !qi_is_sequence(&call->arguments[1]);
    const qn_array *xs = &x;
    if (is_single)
        x = qi_array_at(call, 1);
    else
        xs = qi_arrays_at(call, 1, &count);
    qn_array *results = qi_scope_own(ctx, calloc(count + 1, sizeof *results));
    if (!results || ctx->status)
        return qi_no_array(ctx);
    if (call->function->variant == VJP) {
        qn_array cotangent = qi_array_at(call, 2);
        qn_vjp_all(&y, &cotangent, 1, xs, count, results + 1);
    } else {
        qn_grad_all(y, xs, count, results + 1);
    }
    if (call->function->variant != VALUE_AND_GRAD)
        return is_single ? results[1] : qi_give_tuple(call, results + 1, (int)count);
    results[0] = qi_own_handle(y);
    return qi_give_tuple(call, results, (int)count + 1);
}

static const qi_function FUNCTIONS[] = {
    {"grad", "loss, x", "the gradient of a real scalar for a named value, or for a tuple of them",
     run_gradient, .variant = GRAD},
    {"value_and_grad", "loss, x", "a tuple of the loss and then each gradient", run_gradient,
     .variant = VALUE_AND_GRAD},
    {"vjp", "y, x, cotangent", "the product of a cotangent with the Jacobian of y", run_gradient,
     .variant = VJP},
    {"stop_gradient", "a", "a as a constant, through which no gradient passes", qi_run_unary,
     .unary = qn_stop_gradient},
};

const qi_topic qi_topic_gradients = {"Gradients", FUNCTIONS, QI_COUNT(FUNCTIONS)};
