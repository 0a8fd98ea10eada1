/* The public functions of gradients, and their checks. */
#include "array/storage.h"
#include "gradient/backward.h"
#include "gradient/rules.h"

#include <stdlib.h>

enum { MOST_ARRAYS = 1 << 20 };

static bool check_inexact(qn_context *ctx, qn_array a, const char *what)
{
    qn_dtype dtype = qn_dtype_of(a);
    return !ctx->status &&
           (qi_is_inexact(dtype) ||
            qi_fail(ctx, QN_ERROR_TYPE,
                    "%s is %s, and only floats and complex numbers have gradients; convert it with "
                    "astype, or write a number as 3.0",
                    what, qi_types[dtype].name));
}

qn_array qn_watch(qn_array x)
{
    qn_context *ctx = x.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_array watcher = qi_own_handle(x);
    if (check_inexact(ctx, x, "x"))
        qi_watch(ctx, watcher);
    return qi_end(&call, watcher);
}

bool qn_is_watched(qn_array a)
{
    return qi_enter(a.context, __func__) && qi_array_get_as_it_is(a.context, a) && qi_is_watched(a);
}

qn_array qn_stop_gradient(qn_array a)
{
    qn_context *ctx = a.context;
    if (!qi_enter(ctx, __func__))
        return qi_no_array(ctx);
    return qi_wrap(ctx, qi_node_stopped(qi_read_weak(ctx, a)));
}

static bool check_watched(qn_context *ctx, qn_array x)
{
    const qi_array *array = qi_array_get(ctx, x);
    if (!array || !qi_array_check(ctx, array, true) || !check_inexact(ctx, x, "x"))
        return false;
    const qi_storage *storage = array->storage;
    const qi_node *node = storage->node;
    bool has_own_history = !qi_node_is_cut(node) && node->kind != QI_NODE_SCALAR;
    if (!node->watched || !(node->is_source || has_own_history))
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "x is not watched, so there is no history from it; call qn_watch(x) before "
                       "computing the loss, or in a formula, give x a name");
    if (storage->is_alias && qi_is_shared(node))
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "x is a copy of a watched array, and shares its history; call qn_watch(x) "
                       "before computing the loss");
    return !qi_layout_repeats(&array->layout) ||
           qi_fail(ctx, QN_ERROR_ARGUMENT,
                   "x is a broadcast view, whose elements cannot vary apart; call qn_watch on a "
                   "qn_copy of it");
}

/* The gradient would be zero, but only because the history starts too late. */
static bool check_order(qn_context *ctx, const qi_pullback *request, qn_array x)
{
    const qi_storage *storage = qi_array_get(ctx, x)->storage;
    for (size_t i = 0; i < request->y_count; i++) {
        const qi_array *y = qi_array_get(ctx, request->ys[i]);
        if (!y || y->storage->stamp >= storage->stamp || y->storage->node == storage->node)
            return y != NULL;
    }
    return !request->y_count ||
           qi_fail(ctx, QN_ERROR_ARGUMENT,
                   "x was watched or written after the loss was computed; call qn_watch(x) first, "
                   "and ask for the gradient before writing to x");
}

static qn_array conformed(qn_context *ctx, qn_array cotangent, qn_array y)
{
    qn_shape shape = qn_shape_of(y), given = qn_shape_of(cotangent), joint = shape;
    if (!qi_array_get(ctx, y) || !check_inexact(ctx, y, "y"))
        return qi_no_array(ctx);
    if (!qi_shape_broadcast(&joint, &given) || !qi_shape_equal(&joint, &shape))
        qi_raise(ctx, QN_ERROR_SHAPE, "a cotangent of shape %s does not fit a result of shape %s",
                 qi_shape_show(&given).text, qi_shape_show(&shape).text);
    if (qn_is_weak(cotangent) && !qi_is_complex(qn_dtype_of(cotangent)))
        cotangent = qn_astype(cotangent, qn_dtype_of(y));
    return qn_broadcast_to(cotangent, shape);
}

static void pull_back(qn_context *ctx, qi_pullback request, qn_array *gradients)
{
    qn_array *cotangents = qi_scope_own(ctx, calloc(request.y_count + 1, sizeof *cotangents));
    for (size_t i = 0; cotangents && i < request.y_count; i++)
        cotangents[i] = conformed(ctx, request.cotangents[i], request.ys[i]);
    for (size_t i = 0; i < request.x_count; i++)
        if (!check_watched(ctx, request.xs[i]) || !check_order(ctx, &request, request.xs[i]))
            return;
    request.cotangents = cotangents;
    if (!ctx->status)
        qi_pull_back(ctx, &request, gradients);
}

static bool check_list(qn_context *ctx, const void *list, size_t count)
{
    if (count && !list)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "a list of %zu arrays is NULL", count);
    return count <= MOST_ARRAYS ||
           qi_fail(ctx, QN_ERROR_LIMIT, "a list has %zu arrays, of at most %d", count, MOST_ARRAYS);
}

/* Ends a call, if it has begun, and passes its results out. */
static qn_status end_with(qn_context *ctx, qi_compound *call, qn_array *results, size_t count)
{
    for (size_t i = 0; results && count <= MOST_ARRAYS && i < count; i++) {
        if (!call || qi_status(ctx))
            results[i] = qi_no_array(ctx);
        else
            qi_scope_pass(call->scope, QI_HANDLE(results[i]));
    }
    if (call)
        qi_end(call, qi_no_array(ctx));
    return qi_status(ctx);
}

static qn_array seed_of(qn_context *ctx, qn_array loss)
{
    qn_shape shape = qn_shape_of(loss);
    qn_dtype dtype = qn_dtype_of(loss);
    if (!ctx->status && qi_shape_size(&shape) != 1)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "the loss has shape %s, and must be a real scalar; take its sum, or use vjp",
                 qi_shape_show(&shape).text);
    if (!ctx->status && !qi_is_float(dtype))
        qi_raise(ctx, QN_ERROR_TYPE,
                 "the loss is %s, and must be a real scalar of a float type; %s",
                 qi_types[dtype].name,
                 qi_is_complex(dtype) ? "take its real part or its abs" : "convert it with astype");
    return qi_literal(ctx, qi_scalar_real(1));
}

/* Without cotangents, the one y is a loss. */
static qn_status differentiate(const char *operation, qi_pullback request, bool is_loss,
                               qn_array *gradients)
{
    qn_context *ctx = qi_first_context(request.ys, request.y_count);
    ctx = ctx ? ctx : qi_first_context(request.xs, request.x_count);
    qi_compound call;
    if (!ctx || !qi_begin(&call, ctx, operation))
        return end_with(ctx, NULL, gradients, request.x_count);
    qn_array seed = is_loss ? seed_of(ctx, request.ys[0]) : qi_no_array(ctx);
    if (is_loss)
        request.cotangents = &seed;
    check_list(ctx, request.ys, request.y_count);
    check_list(ctx, request.cotangents, request.y_count);
    check_list(ctx, request.xs, request.x_count);
    check_list(ctx, gradients, request.x_count);
    if (!ctx->status)
        pull_back(ctx, request, gradients);
    return end_with(ctx, &call, gradients, request.x_count);
}

qn_array qn_grad(qn_array loss, qn_array x)
{
    qn_array gradient;
    differentiate(__func__, (qi_pullback){&loss, NULL, 1, &x, 1}, true, &gradient);
    return gradient;
}

qn_status qn_grad_all(qn_array loss, const qn_array *xs, size_t count, qn_array *gradients)
{
    return differentiate(__func__, (qi_pullback){&loss, NULL, 1, xs, count}, true, gradients);
}

qn_array qn_value_and_grad(qn_array loss, const qn_array *xs, size_t count, qn_array *gradients)
{
    qn_context *ctx = loss.context;
    if (differentiate(__func__, (qi_pullback){&loss, NULL, 1, xs, count}, true, gradients))
        return qi_no_array(ctx);
    qn_array *all = malloc((count + 1) * sizeof *all);
    for (size_t i = 0; all && i <= count; i++)
        all[i] = i < count ? gradients[i] : loss;
    if (all || qi_fail_memory(ctx))
        qn_eval_all(all, count + 1);
    free(all);
    return qi_own_handle(loss);
}

qn_array qn_vjp(qn_array y, qn_array x, qn_array cotangent)
{
    qn_array gradient;
    differentiate(__func__, (qi_pullback){&y, &cotangent, 1, &x, 1}, false, &gradient);
    return gradient;
}

qn_status qn_vjp_all(const qn_array *ys, const qn_array *cotangents, size_t y_count,
                     const qn_array *xs, size_t x_count, qn_array *gradients)
{
    return differentiate(__func__, (qi_pullback){ys, cotangents, y_count, xs, x_count}, false,
                         gradients);
}

/* The inputs of a call with a user's rule are the user's, and then its outputs as constants. */
typedef struct given_rule {
    qn_gradient_rule rule;
    void *user;
} given_rule;

static void given_vjp(qn_context *ctx, const qi_vjp *call)
{
    const given_rule *given = call->parameters;
    size_t output_count = (size_t)call->output_count;
    size_t input_count = (size_t)call->input_count - output_count;
    qn_array *outputs = qi_scope_own(ctx, calloc(2 * output_count, sizeof *outputs));
    /* Some of the first outputs may have been freed. */
    if (!outputs || qn_with_gradient(call->inputs + input_count, output_count, call->inputs,
                                     input_count, given->rule, given->user, outputs))
        return;
    qn_array *cotangents = outputs + output_count;
    for (size_t i = 0; i < output_count; i++)
        cotangents[i] = qi_cotangent_or_zero(call, (int)i, outputs[i]);
    qi_place place = ctx->place;
    ctx->place = (qi_place){0};
    given->rule(ctx, call->inputs, outputs, cotangents, call->gradients, given->user);
    ctx->place = place;
    for (size_t i = 0; i < input_count; i++) {
        if (!call->wanted[i] || !qi_is_set(call->gradients[i]))
            continue;
        qn_shape shape = qn_shape_of(call->inputs[i]), found = qn_shape_of(call->gradients[i]);
        if (!ctx->status && !qi_shape_equal(&shape, &found))
            qi_raise(ctx, QN_ERROR_SHAPE,
                     "the rule gave a gradient of shape %s for input %zu, which has shape %s",
                     qi_shape_show(&found).text, i, qi_shape_show(&shape).text);
    }
}

static const qi_primitive GIVEN = {"the rule of qn_with_gradient", .vjp = given_vjp};

qn_status qn_with_gradient(const qn_array *outputs, size_t output_count, const qn_array *inputs,
                           size_t input_count, qn_gradient_rule rule, void *user, qn_array *results)
{
    qn_context *ctx = qi_first_context(outputs, output_count);
    ctx = ctx ? ctx : qi_first_context(inputs, input_count);
    qi_compound call;
    if (!ctx || !qi_begin(&call, ctx, __func__))
        return end_with(ctx, NULL, results, output_count);
    check_list(ctx, outputs, output_count);
    check_list(ctx, inputs, input_count);
    check_list(ctx, results, output_count);
    if (!rule || !output_count)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "it needs a rule and at least one output");
    size_t count = input_count + output_count;
    qn_array *all = ctx->status ? NULL : qi_scope_own(ctx, calloc(count, sizeof *all));
    for (size_t i = 0; all && i < count; i++)
        all[i] = i < input_count ? inputs[i] : qn_stop_gradient(outputs[i - input_count]);
    const given_rule given = {rule, user};
    const qi_application application = {&GIVEN, &given,     sizeof given,
                                        NULL,   (int)count, (int)output_count};
    if (all)
        qi_with_history(ctx, &application, all, all + input_count, results);
    return end_with(ctx, &call, results, output_count);
}

void qi_vjp_through(qn_context *ctx, const qi_vjp *call,
                    qn_array (*equivalent)(const void *parameters, const qn_array *inputs))
{
    size_t count = (size_t)call->input_count;
    qn_array *inputs = qi_scope_own(ctx, calloc(2 * count, sizeof *inputs));
    if (!inputs)
        return;
    qn_array *xs = inputs + count;
    for (size_t i = 0; i < count; i++) {
        inputs[i] = qn_copy(call->inputs[i]);
        if (call->wanted[i])
            xs[i] = qn_watch(inputs[i]);
    }
    qn_array y = ctx->status ? qi_no_array(ctx) : equivalent(call->parameters, inputs);
    const qi_pullback request = {&y, call->cotangents, 1, xs, count, call->is_masked, true};
    if (!ctx->status)
        qi_pull_back(ctx, &request, call->gradients);
}
