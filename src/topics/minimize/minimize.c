/* Checks a minimisation, packs its variables into one real vector, and decides when it ends. */
#include "topics/minimize/minimize.h"

#include "gradient/rules.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

const char *qn_minimize_reason_name(qn_minimize_reason reason)
{
    static const char *const NAMES[] = {"failed",          "small gradient", "small decrease",
                                        "iteration limit", "no descent",     "not finite",
                                        "stopped"};
    return (unsigned)reason < QI_COUNT(NAMES) ? NAMES[reason] : "unknown";
}

static qn_array packed(const qi_minimizer *m)
{
    qn_array *parts = qi_scope_own(m->ctx, calloc(2 * (size_t)m->variable_count, sizeof *parts));
    size_t count = 0;
    for (int i = 0; parts && i < m->variable_count; i++) {
        qn_dtype dtype = qn_dtype_of(m->given[i]);
        if (!qi_is_inexact(dtype))
            qi_raise(m->ctx, QN_ERROR_TYPE, "variable %d is %s, and must be float or complex", i,
                     qi_types[dtype].name);
        qn_array flat = qn_ravel(qn_astype(qn_stop_gradient(m->given[i]), qi_computed_as(dtype)));
        parts[count++] = qn_real(flat);
        if (qi_is_complex(dtype))
            parts[count++] = qn_imag(flat);
    }
    return qn_concatenate(parts, count, 0);
}

static void unpack(const qi_minimizer *m, qn_array x, qn_array *variables)
{
    int64_t start = 0;
    for (int i = 0; i < m->variable_count; i++) {
        qn_dtype dtype = qn_dtype_of(m->given[i]);
        int64_t size = qn_size(m->given[i]);
        qn_array flat = qn_slice(x, 0, start, start + size, 1);
        start += size;
        if (qi_is_complex(dtype)) {
            flat = qn_complex(flat, qn_slice(x, 0, start, start + size, 1));
            start += size;
        }
        variables[i] = qn_astype(qn_reshape(flat, qn_shape_of(m->given[i])), dtype);
    }
}

/* Gives the gradient, and then the loss and the gradient's largest magnitude as one array. */
static void with_gradient(qn_context *ctx, const qn_array *ports, qn_array *outputs, void *user)
{
    const qi_minimizer *m = user;
    qn_array *inputs =
        qi_scope_own(ctx, calloc((size_t)m->input_count + (size_t)m->output_count, sizeof *inputs));
    if (!inputs)
        return;
    unpack(m, ports[0], inputs);
    for (int i = m->variable_count; i < m->input_count; i++)
        inputs[i] = ports[1 + i - m->variable_count];
    qn_routine_run(m->loss, inputs, inputs + m->input_count);
    qn_array loss = inputs[m->input_count], g = outputs[0] = qn_grad(loss, ports[0]);
    outputs[1] = QN_EXPR("stack((sum(loss), max(abs(g))))", loss, g);
}

qi_point qi_minimizer_evaluate(qi_minimizer *m, qn_array x)
{
    qn_array outputs[2];
    double numbers[2] = {NAN, NAN};
    m->ports[0] = x;
    qn_routine_run(m->with_gradient, m->ports, outputs);
    qn_to_host(outputs[1], QN_F64, numbers, sizeof numbers);
    qi_point at = {x, qn_stop_gradient(outputs[0]), numbers[0], numbers[1]};
    qn_free(outputs[0]);
    qn_free(outputs[1]);
    m->result.evaluations++;
    return at;
}

/* After a steep start, a small fraction of the first gradient can still be far from the minimum, so
 * that alone does not stop it. */
static bool goes_on(qi_minimizer *m, const qi_point *at)
{
    qn_minimize_result *r = &m->result;
    r->loss = at->loss;
    r->max_gradient = at->largest;
    if (!isfinite(at->loss) || !isfinite(at->largest))
        r->reason = QN_MINIMIZE_NOT_FINITE;
    else if (at->largest <= m->options.tolerance * fmin(m->first_gradient, 1))
        r->reason = QN_MINIMIZE_SMALL_GRADIENT;
    else if (r->iterations >= m->options.max_iterations)
        r->reason = QN_MINIMIZE_ITERATION_LIMIT;
    else
        return !m->ctx->status;
    return false;
}

bool qi_minimizer_advance(qi_minimizer *m, const qi_point *at)
{
    m->result.iterations++;
    bool continues = goes_on(m, at);
    if (!m->options.progress || m->ctx->status)
        return continues;
    qi_place place = m->ctx->place;
    m->ctx->place = (qi_place){0};
    bool is_stopped = !m->options.progress(&m->result, m->options.progress_user);
    m->ctx->place = place;
    if (continues && is_stopped)
        m->result.reason = QN_MINIMIZE_STOPPED;
    return continues && !is_stopped;
}

static double or_default(double value, double usual)
{
    return value == 0 ? usual : value;
}

static bool read_options(qi_minimizer *m, const qn_minimize_options *given, bool is_double)
{
    qn_minimize_options *o = &m->options;
    if (!qi_read_options(m->ctx, o, sizeof *o, given))
        return false;
    o->history = o->history ? o->history : 10;
    o->max_iterations = o->max_iterations ? o->max_iterations : 1000;
    o->tolerance = or_default(o->tolerance, is_double ? 1e-8 : 1e-5);
    o->loss_tolerance = or_default(o->loss_tolerance, is_double ? DBL_EPSILON : FLT_EPSILON);
    o->learning_rate = or_default(o->learning_rate, 0.001);
    o->beta1 = or_default(o->beta1, 0.9);
    o->beta2 = or_default(o->beta2, 0.999);
    if ((unsigned)o->method > QN_MINIMIZE_ADAM)
        return qi_fail(m->ctx, QN_ERROR_ARGUMENT, "%d is no qn_minimize_method", (int)o->method);
    if (o->history < 0 || o->history > 100)
        return qi_fail(m->ctx, QN_ERROR_ARGUMENT, "the history is from 1 to 100, not %d",
                       o->history);
    if (!(o->beta1 > 0 && o->beta1 < 1 && o->beta2 > 0 && o->beta2 < 1))
        return qi_fail(m->ctx, QN_ERROR_ARGUMENT, "beta1 and beta2 must be between 0 and 1");
    return (o->max_iterations > 0 && o->tolerance > 0 && o->loss_tolerance > 0 &&
            o->learning_rate > 0) ||
           qi_fail(m->ctx, QN_ERROR_ARGUMENT,
                   "a tolerance, the learning rate or max_iterations is negative or NaN");
}

static void minimize(qi_minimizer *m, const qn_minimize_options *options, qn_array *solution)
{
    qn_context *ctx = m->ctx;
    size_t port_count = (size_t)(1 + m->input_count - m->variable_count);
    qn_array x = packed(m);
    m->ports = qi_scope_own(ctx, calloc(port_count, sizeof *m->ports));
    if (qn_size(x) == 0)
        qi_raise(ctx, QN_ERROR_SHAPE, "the variables have no elements");
    if (ctx->status || !m->ports || !read_options(m, options, qn_dtype_of(x) == QN_F64))
        return;
    for (int i = m->variable_count; i < m->input_count; i++)
        m->ports[1 + i - m->variable_count] = m->given[i];
    m->with_gradient = qn_compile(ctx, with_gradient, port_count, 2, m);
    qi_point at = qi_minimizer_evaluate(m, x);
    m->first_gradient = at.largest;
    if (goes_on(m, &at))
        x = (m->options.method == QN_MINIMIZE_ADAM ? qi_adam : qi_lbfgs)(m, at);
    unpack(m, x, solution);
}

qn_status qn_minimize(qn_routine loss, const qn_array *inputs, size_t count, qn_array *solution,
                      const qn_minimize_options *options, qn_minimize_result *result)
{
    qn_context *ctx = loss.context;
    qi_minimizer m = {ctx, .result = {sizeof m.result}, .loss = loss, .given = inputs};
    qi_compound call;
    bool has_begun = qi_begin(&call, ctx, __func__);
    const qi_routine *routine = has_begun ? qi_routine_get(ctx, loss) : NULL;
    qn_array *found = NULL;
    if (routine && (!inputs || !solution || !count || count > (size_t)routine->body.input_count)) {
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "it needs both lists, and from 1 to the routine's %d inputs as variables, not %zu",
                 routine->body.input_count, count);
    } else if (routine && (found = qi_scope_own(ctx, calloc(count, sizeof *found)))) {
        m.input_count = routine->body.input_count;
        m.output_count = routine->body.output_count;
        m.variable_count = (int)count;
        minimize(&m, options, found);
    }
    if (qi_status(ctx))
        m.result.reason = QN_MINIMIZE_FAILED;
    if (result && ctx)
        qi_write_result(ctx, result, &m.result, sizeof m.result);
    for (size_t i = 0; solution && i < count; i++) {
        solution[i] = found && !ctx->status ? found[i] : qi_no_array(ctx);
        if (qi_is_set(solution[i]))
            qi_scope_pass(call.scope, QI_HANDLE(solution[i]));
    }
    if (has_begun)
        qi_end(&call, qi_no_array(ctx));
    return qi_status(ctx);
}
