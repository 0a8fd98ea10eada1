/* The pass back through history, and the rules that it applies to the graph's own nodes.
 *
 * These make handles, so call them inside qi_begin. */
#ifndef QI_GRADIENT_BACKWARD_H
#define QI_GRADIENT_BACKWARD_H

#include "array/history.h"

typedef struct qi_pullback {
    const qn_array *ys, *cotangents; /* a pair whose cotangent is empty counts for nothing */
    size_t y_count;
    const qn_array *xs; /* watched; the gradient for an empty one is left as it is */
    size_t x_count;
    bool is_masked; /* see qi_vjp */
    /* For a rule, whose gradients are added up: nothing passes through one x to another that it was
     * computed from, and where several xs are one value, only the first gets its gradient. */
    bool is_partial;
} qi_pullback;

/* Sets a gradient for each x, in the innermost scope. */
bool qi_pull_back(qn_context *ctx, const qi_pullback *request, qn_array *gradients);

/* The rule for an operation of a table. It gives whether it masks the gradients. */
bool qi_elementwise_vjp(qn_context *ctx, const qi_op *op, const qi_vjp *call);
/* The gradient of an operation for one operand, as a formula; NULL if it has none. */
const char *qi_gradient_formula(const qi_op *op, int operand);

/* The rules for the kinds of node that move or combine elements. */
void qi_view_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call);
void qi_shift_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call);
void qi_update_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call);
void qi_gather_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call);
void qi_reduce_vjp(qn_context *ctx, const qi_node *node, const qi_vjp *call);

#endif
