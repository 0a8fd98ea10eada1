/* The gradient of a solve, by its adjoint system and not through its iterations.
 *
 * With y the solution of the adjoint system for the cotangent g, the gradient for b is y. That for
 * A is a sum of outer products:
 *
 *     -y x^H                 for every system;
 *     r z^H                  for least squares, with r = b - A x and (A^H A + damping^2) z = g;
 *     w (g - A^H y)^H        for least squares without damping, with A^H w = x - guess.
 *
 * The last is 0 unless x is one of many solutions. An operator has no entries to take such a sum.
 * So the call's inputs are then A x, A^H r and A^H w, whose history leads to the watched arrays
 * that the callbacks read, and the other vector of each product is the gradient for that input. */
#include "gradient/rules.h"
#include "topics/solve/problem.h"
#include "topics/sparse/product.h"

#include <quern/linalg.h>
#include <stdlib.h>

/* After b, a call has the entries of its matrix, or up to TERMS products with its operator. */
enum { SIDES, SYSTEM, TERMS = 3 };
enum { SPARSE, DIAGONAL, APPROXIMATION, GUESS, HELD };

typedef struct solved {
    qi_counted counted;
    qn_context *ctx;
    qn_solve_options options; /* for the solves of the rule */
    qn_linear_operator op;    /* without `apply` for a matrix */
    int terms;
    qi_array held[HELD]; /* each holds its storage, if it has one */
} solved;

static void destroy(qi_counted *counted)
{
    solved *self = (solved *)counted;
    for (int i = 0; i < HELD; i++)
        if (self->held[i].storage)
            qi_storage_release(self->ctx, self->held[i].storage);
    if (self->op.release)
        self->op.release(self->op.user);
    free(self);
}

static void hold(solved *self, int which, qn_array a)
{
    const qi_array *array = qi_is_set(a) ? qi_array_get_any(self->ctx, qn_copy(a)) : NULL;
    if (array) {
        self->held[which] = *array;
        array->storage->references++;
    }
}

static qn_array held(const solved *self, int which)
{
    return self->held[which].storage ? qi_wrap_view(self->ctx, &self->held[which]) : (qn_array){0};
}

static qn_array as_columns(qn_array a)
{
    return qn_ndim(a) == 1 ? qn_expand_dims(a, 1) : a;
}

/* qi_solve, such that the watched arrays which it reads cut the history of its own result only. */
static qn_array solve_apart(qn_context *ctx, const char *operation, qn_array a,
                            const qn_linear_operator *op, qn_array b,
                            const qn_solve_options *options, qn_solve_result *result)
{
    qi_node *escaped = ctx->escaped;
    ctx->escaped = NULL;
    qn_array x = qi_solve(operation, a, op, b, options, result);
    qi_forget_escapes(ctx);
    ctx->escaped = escaped;
    return x;
}

static qi_system adjoint_of(qi_system system)
{
    if (qi_is_set(system.matrix))
        return (qi_system){qn_adjoint(system.matrix)};
    const qn_linear_operator *op = &system.op;
    qn_linear_operator adjoint = {sizeof adjoint,
                                  op->columns,
                                  op->rows,
                                  op->dtype,
                                  op->adjoint,
                                  op->apply,
                                  .user = op->user,
                                  .norm = op->norm,
                                  .apply_magnitudes = op->adjoint_magnitudes,
                                  .adjoint_magnitudes = op->apply_magnitudes,
                                  .retain = op->retain,
                                  .release = op->release};
    if (qi_is_set(op->diagonal))
        adjoint.diagonal = qi_conjugate(op->diagonal);
    if (qi_is_set(op->approximation))
        adjoint.approximation = qn_adjoint(op->approximation);
    return (qi_system){.op = adjoint};
}

/* A X or A^H X. An operator takes one column at a time. */
static qn_array applied(const qi_system *system, qi_direction direction, qn_array x)
{
    const qi_problem problem = {x.context, *system, .dtype = qn_dtype_of(x)};
    if (qi_is_set(system->matrix) || qn_ndim(x) == 1)
        return qi_system_apply(&problem, system, direction, x);
    size_t count = (size_t)qn_dim(x, 1);
    qn_array *columns = qi_scope_own(x.context, calloc(count + 1, sizeof *columns));
    for (size_t i = 0; columns && i < count; i++)
        columns[i] = qi_system_apply(&problem, system, direction, qn_index(x, 1, (int64_t)i));
    return x.context->status ? qi_no_array(x.context) : qn_stack(columns, count, 1);
}

static qn_array if_converged(qn_array x, const qn_solve_result *result)
{
    if (!qi_status(x.context) && !result->converged)
        qi_raise(x.context, QN_ERROR_ARGUMENT,
                 "the adjoint system of a solve was not solved (%s); give the solve a higher "
                 "limit, a looser tolerance or another method",
                 qn_solve_reason_name(result->reason));
    return x;
}

static qn_array solve_with_history(qi_system system, qn_array b, const qn_solve_options *options)
{
    qn_solve_result result = {sizeof result};
    const qn_linear_operator *op = qi_is_set(system.matrix) ? NULL : &system.op;
    return if_converged(qi_solve_with_history("qn_solve", system.matrix, op, b, options, &result),
                        &result);
}

/* A solve for the gradient of A. That of an operator has no second gradient, and needs no history.
 */
static qn_array solve_again(qi_system system, qn_array b, const qn_solve_options *options)
{
    if (qi_is_set(system.matrix))
        return solve_with_history(system, b, options);
    qn_solve_result result = {sizeof result};
    qn_array x = solve_apart(b.context, "qn_solve", qi_no_array(b.context), &system.op,
                             qn_stop_gradient(b), options, &result);
    return if_converged(qn_stop_gradient(x), &result);
}

/* The w of the third term. */
static qn_array multipliers(const solved *self, const qi_system *system, qn_array x)
{
    qn_array guess = held(self, GUESS);
    if (qi_is_set(guess))
        x = qn_subtract(x, qn_reshape(guess, qn_shape_of(x)));
    return solve_again(adjoint_of(*system), x, &self->options);
}

/* `value`, which follows from `x` and `g` in ways that its history does not show. */
static qn_array without_second_gradient(qn_array value, qn_array x, qn_array g)
{
    static const qi_primitive LAST = {
        "the gradient of a solve",
        .no_vjp = "second gradients reach neither an operator's arrays nor the matrix of a damped "
                  "solve; solve with a matrix, and put the damping in its rows"};
    const qi_application call = {&LAST, NULL, 0, NULL, 2, 1};
    qn_array result = qi_no_array(x.context);
    qi_with_history(x.context, &call, (const qn_array[]){x, g}, &value, &result);
    return result;
}

typedef struct normal_equations {
    const qi_system *system;
    double damping;
} normal_equations;

static qn_array apply_normal_equations(qn_array z, void *user)
{
    const normal_equations *normal = user;
    qn_array product = applied(normal->system, QI_ADJOINT, applied(normal->system, QI_FORWARD, z));
    return QN_EXPR("product + $3**2 * z", product, z, normal->damping);
}

/* With damping, z is also (g - A^H y) / damping^2, but that loses its digits when damping is small.
 */
static qn_array solve_normal_equations(const solved *self, const qi_system *system, qn_array g)
{
    normal_equations normal = {system, self->options.damping};
    const qn_linear_operator op = {sizeof op, qn_dim(g, 0), qn_dim(g, 0),
                                   .apply = apply_normal_equations, .user = &normal};
    const qn_solve_options options = {sizeof options, QN_METHOD_CG,
                                      .tolerance = self->options.tolerance};
    return solve_again((qi_system){.op = op}, g, &options);
}

/* The sum of left[i] right[i]^H, at the entries that the matrix stores. */
static qn_array outer_products(qn_array matrix, const qn_array *left, const qn_array *right,
                               int terms)
{
    qn_array l = qn_concatenate(left, (size_t)terms, 1);
    qn_array r = qi_conjugate(qn_concatenate(right, (size_t)terms, 1));
    if (!qn_is_sparse(matrix))
        return qn_matmul(l, qn_transpose(r));
    qn_array columns = qn_sparse_columns(matrix);
    qn_array rows = qi_rows_of_entries(qn_sparse_offsets(matrix), columns);
    return QN_EXPR("sum(l[rows] * r[columns], axis=1)", l, rows, r, columns);
}

static void matrix_vjp(const solved *self, const qi_vjp *call, const qi_system *system, qn_array y)
{
    qn_array x = as_columns(call->outputs[0]), g = as_columns(call->cotangents[0]);
    qn_array left[TERMS] = {qn_negative(y)}, right[TERMS] = {x};
    if (self->terms > 1) {
        left[1] = qn_subtract(as_columns(call->inputs[SIDES]), applied(system, QI_FORWARD, x));
        if (self->options.damping == 0)
            right[1] = solve_again(*system, y, &self->options);
        else
            right[1] = without_second_gradient(solve_normal_equations(self, system, g), x, g);
    }
    if (self->terms > 2) {
        left[2] = multipliers(self, system, x);
        right[2] = qn_subtract(g, applied(system, QI_ADJOINT, y));
    }
    call->gradients[SYSTEM] = outer_products(system->matrix, left, right, self->terms);
}

static void operator_vjp(const solved *self, const qi_vjp *call, const qi_system *system,
                         qn_array y)
{
    qn_array x = call->outputs[0], g = as_columns(call->cotangents[0]);
    qn_array *gradients = call->gradients + SYSTEM;
    gradients[0] = qn_negative(y);
    if (self->terms > 1 && self->options.damping == 0)
        gradients[1] = solve_again(*system, y, &self->options);
    else if (self->terms > 1)
        gradients[1] = solve_normal_equations(self, system, g);
    if (self->terms > 2)
        gradients[2] = qn_subtract(g, applied(system, QI_ADJOINT, y));
    for (int i = 0; i < self->terms; i++)
        gradients[i] = without_second_gradient(gradients[i], x, g);
}

static qi_system system_of(const solved *self, const qi_vjp *call)
{
    qi_system system = {held(self, SPARSE), self->op};
    if (self->op.apply) {
        system.op.diagonal = held(self, DIAGONAL);
        system.op.approximation = held(self, APPROXIMATION);
    } else if (!qi_is_set(system.matrix)) {
        system.matrix = call->inputs[SYSTEM];
    } else if (qi_is_watched(call->inputs[SYSTEM])) {
        system.matrix = qn_sparse_with_values(system.matrix, call->inputs[SYSTEM]);
    }
    return system;
}

static void solve_vjp(qn_context *ctx, const qi_vjp *call)
{
    const solved *self = (const solved *)call->attachment;
    const qi_system system = system_of(self, call);
    if (self->op.apply && !self->op.adjoint)
        qi_raise(ctx, QN_ERROR_UNSUPPORTED,
                 "a solve with an operator has no gradient unless the operator's adjoint is set, "
                 "or the method is cg");
    if (ctx->status)
        return;
    qn_array y =
        solve_with_history(adjoint_of(system), as_columns(call->cotangents[0]), &self->options);
    call->gradients[SIDES] = qn_reshape(y, qn_shape_of(call->inputs[SIDES]));
    bool wants_system = false;
    for (int i = SYSTEM; i < call->input_count; i++)
        wants_system |= call->wanted[i];
    if (wants_system && !ctx->status)
        (self->op.apply ? operator_vjp : matrix_vjp)(self, call, &system, y);
}

/* Callbacks and a finished preconditioner belong to the first system, and are left out. */
static solved *remember(qn_context *ctx, const qi_system *system, const qn_solve_options *o)
{
    solved *self = calloc(1, sizeof *self);
    if (!self) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    *self = (solved){{1, destroy},
                     ctx,
                     {sizeof *o, o->method, o->flags, o->tolerance, o->max_iterations,
                      .relaxation = o->relaxation, .damping = o->damping, .restart = o->restart},
                     system->op,
                     .terms = 1};
    if (self->op.retain)
        self->op.retain(self->op.user);
    bool is_least_squares = o->method == QN_METHOD_LSQR || o->method == QN_METHOD_LSTSQ ||
                            system->op.rows != system->op.columns;
    if (o->damping != 0)
        self->terms = 2;
    else if (is_least_squares)
        self->terms = TERMS;
    if (self->terms == TERMS && o->method != QN_METHOD_LSTSQ && o->guess.context)
        hold(self, GUESS, qi_without_history(o->guess));
    if (o->method == QN_METHOD_CG && !self->op.adjoint)
        self->op.adjoint = self->op.apply;
    if (qi_is_set(system->matrix) && qn_is_sparse(system->matrix))
        hold(self, SPARSE, system->matrix);
    hold(self, DIAGONAL, system->op.diagonal);
    hold(self, APPROXIMATION, system->op.approximation);
    return self;
}

/* Sets the inputs that follow b, and gives their number. `found` is watched only if a callback has
 * read a watched array. */
static int system_inputs(const solved *self, const qi_system *system, qn_array b, qn_array found,
                         qn_array *inputs)
{
    if (qi_is_set(system->matrix)) {
        bool is_sparse = qn_is_sparse(system->matrix);
        inputs[0] = is_sparse ? qn_sparse_values(system->matrix) : system->matrix;
        return 1;
    }
    if (!qi_is_watched(found))
        return 0;
    qn_array x = as_columns(qn_stop_gradient(found));
    inputs[0] = applied(system, QI_FORWARD, x);
    if (self->terms > 1)
        inputs[1] =
            applied(system, QI_ADJOINT, qn_stop_gradient(qn_subtract(as_columns(b), inputs[0])));
    if (self->terms > 2)
        inputs[2] = applied(system, QI_ADJOINT, multipliers(self, system, x));
    return self->terms;
}

/* `found` with the history of a solve. The arguments have passed that solve's checks. */
static qn_array with_rule(const char *operation, qn_array found, qi_system system, qn_array b,
                          const qn_solve_options *given)
{
    static const qi_primitive SOLVE = {"solve", .vjp = solve_vjp};
    qn_context *ctx = found.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qn_solve_options options;
    qi_options_read(&options, sizeof options, given);
    system.op.rows = qn_dim(b, 0);
    system.op.columns = qn_dim(found, 0);
    qn_array x = qn_stop_gradient(found), inputs[SYSTEM + TERMS] = {qn_todense(b)};
    solved *self = qn_size(found) && qn_size(b) ? remember(ctx, &system, &options) : NULL;
    if (self) {
        int count = SYSTEM + system_inputs(self, &system, inputs[SIDES], found, inputs + SYSTEM);
        const qi_application application = {&SOLVE, NULL, 0, &self->counted, count, 1};
        qi_with_history(ctx, &application, inputs, &x, &x);
        qi_counted_release(&self->counted);
    }
    return qi_end(&call, x);
}

qn_array qi_solve_with_history(const char *operation, qn_array a, const qn_linear_operator *op,
                               qn_array b, const qn_solve_options *options, qn_solve_result *result)
{
    qn_context *ctx = qi_either_context(b, a);
    qi_system system = {a};
    /* The rule cannot know that the other processes would join in its solves. */
    bool is_alone = qi_options_read(&system.op, sizeof system.op, op) && !system.op.combine;
    bool watches_a = qi_is_watched(a), watches_b = qi_is_watched(b);
    if (!ctx || ctx->status || !is_alone || !(op || watches_a || watches_b))
        return qi_solve(operation, a, op, b, options, result);

    /* The result's history and text belong to the caller's scope, so no other is open here. */
    qn_array constant_a = watches_a ? qi_without_history(a) : a,
             constant_b = watches_b ? qi_without_history(b) : b;
    qn_array found = solve_apart(ctx, operation, constant_a, op, constant_b, options, result);
    if (watches_a)
        qn_free(constant_a);
    if (watches_b)
        qn_free(constant_b);
    if (!watches_a && !watches_b && !qi_is_watched(found))
        return found;
    qn_array x = with_rule(operation, found, system, b, options);
    qn_free(found);
    return x;
}
