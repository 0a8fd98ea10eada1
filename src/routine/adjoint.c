/* The gradient of many steps is many steps of an adjoint routine, which calls the body and pulls
 * the cotangents back through it. The states that it needs are worked out again from checkpoints,
 * so n steps hold about 2 sqrt(n) of them. */
#include "routine/adjoint.h"

#include "array/sparse_hooks.h"
#include "gradient/backward.h"
#include "gradient/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How the body reaches a source that is sparse or from outside. Any other's is empty. */
typedef struct source {
    qn_array handle;
    qi_array
        matrix; /* a sparse input, with a reference to its storage, as its handle may be freed */
} source;

/* What a call remembers of a run. The call's inputs, its sources, are those of the routine and then
 * the outside arrays. */
typedef struct run {
    qi_counted counted;
    qi_routine *routine; /* a reference */
    int64_t steps;
    int carried, source_count;
    bool until;
    source sources[];
} run;

/* The `user` of an adjoint routine. Its inputs are the routine's, then a cotangent for each output
 * and a total for each source. Its outputs are the new cotangents and totals. A weak one is none.
 */
typedef struct plan {
    qi_body body;
    int carried, source_count;
    bool is_masked;
    struct {
        qn_array outside;
        bool is_wanted;
    } sources[];
} plan;

static void destroy_run(qi_counted *counted)
{
    run *r = (run *)counted;
    for (int i = 0; i < r->source_count; i++)
        if (r->sources[i].matrix.storage)
            qi_storage_release(r->routine->ctx, r->sources[i].matrix.storage);
    qi_counted_release(&r->routine->counted);
    free(r);
}

static qn_array *list_of(qn_context *ctx, int64_t count)
{
    return qi_scope_own(ctx, calloc((size_t)count + 1, sizeof(qn_array)));
}

/* The handle that the body was given serves while it lasts, since the traces know that one. */
static qn_array handle_of(qn_context *ctx, const source *s)
{
    if (!s->matrix.storage || qi_handle_peek(QI_HANDLE(s->handle), &qi_array_kind))
        return s->handle;
    return qi_wrap_view(ctx, &s->matrix);
}

/* For a sparse matrix, these are its stored values. */
static qn_array whole_storage(qn_context *ctx, qn_array a)
{
    const qi_array *array = qi_array_get_any(ctx, a);
    if (!array)
        return qi_no_array(ctx);
    if (array->storage->sparse)
        return qi_wrap_as_it_is(ctx, qi_node_retain(array->storage->node));
    qi_array whole = {array->storage};
    qi_layout_dense(&whole.layout, &array->storage->node->layout.shape);
    return qi_wrap_view(ctx, &whole);
}

static void adjoint_body(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    const plan *p = user;
    int n = p->body.input_count, m = p->body.output_count;
    qn_array *ys = list_of(ctx, 2 * m + 2 * p->source_count);
    if (!ys)
        return;
    qn_array *cotangents = ys + m, *xs = cotangents + m, *gradients = xs + p->source_count;
    for (int i = 0; i < p->source_count; i++) {
        if (i < p->carried ? !qi_is_inexact(qn_dtype_of(inputs[i])) : !p->sources[i].is_wanted)
            continue;
        qn_array x = i < n ? inputs[i] : p->sources[i].outside;
        bool is_sparse = qi_sparse_hooks_of(x) != NULL;
        xs[i] = i < n && !is_sparse ? x : whole_storage(ctx, x);
        /* Sparse values have no stand-in, so they keep the history that they came with. */
        if (!is_sparse)
            qi_watch(ctx, xs[i]);
    }
    if (!ctx->status)
        p->body.function(ctx, inputs, ys, p->body.user);
    for (int i = 0; i < m; i++)
        if (!qn_is_weak(inputs[n + i]))
            cotangents[i] = inputs[n + i];
    qi_compound call;
    if (!qi_begin(&call, ctx, "the gradient of a routine"))
        return;
    const qi_pullback request = {
        ys, cotangents, (size_t)m, xs, (size_t)p->source_count, p->is_masked, .is_partial = true};
    qi_pull_back(ctx, &request, gradients);
    for (int i = 0; i < m; i++)
        outputs[i] = i < p->carried && qi_is_set(xs[i]) ? gradients[i] : qi_nothing(ctx);
    for (int i = 0; i < p->source_count; i++)
        outputs[m + i] = i >= p->carried && qi_is_set(xs[i])
                             ? qn_add(inputs[n + m + i], gradients[i])
                             : qi_nothing(ctx);
    for (int i = 0; !ctx->status && i < m + p->source_count; i++)
        qi_scope_pass(call.scope, QI_HANDLE(outputs[i]));
    qi_end(&call, qi_no_array(ctx));
}

/* Gives a reference. A routine keeps its latest adjoint, with that one's traces. */
static qi_routine *adjoint_of(qn_context *ctx, const run *r, const bool *wanted, bool is_masked)
{
    qi_routine *routine = r->routine;
    size_t bytes = sizeof(plan) + (size_t)r->source_count * sizeof(((plan *)NULL)->sources[0]);
    plan *p = calloc(1, bytes);
    if (!p)
        return qi_fail_memory(ctx) ? routine : NULL;
    memcpy(&p->body, &routine->body, sizeof p->body);
    p->carried = r->carried;
    p->source_count = r->source_count;
    p->is_masked = is_masked;
    for (int i = 0; i < r->source_count; i++) {
        if (i >= p->body.input_count)
            p->sources[i].outside = r->sources[i].handle;
        p->sources[i].is_wanted = wanted[i];
    }
    const plan *old = routine->adjoint ? routine->adjoint->owned : NULL;
    if (old && old->source_count == p->source_count && memcmp(old, p, bytes) == 0) {
        free(p);
    } else {
        int results = p->body.output_count + p->source_count;
        qi_counted_release((qi_counted *)routine->adjoint);
        routine->adjoint = qi_routine_create(
            ctx, &(qi_body){adjoint_body, p, p->body.input_count + results, results});
        if (!routine->adjoint) {
            free(p);
            return NULL;
        }
        routine->adjoint->owned = p;
        routine->adjoint->keeper = routine->keeper;
        if (routine->keeper)
            routine->keeper->references++;
    }
    routine->adjoint->counted.references++;
    return routine->adjoint;
}

/* One way back through a run. */
typedef struct sweep {
    qn_context *ctx;
    const run *run;
    qi_routine *adjoint;
    bool keeps_history; /* for a second gradient, at the price of every state */
} sweep;

static void take_steps(const sweep *s, qi_routine *routine, int64_t count, const qn_array *inputs,
                       qn_array *outputs)
{
    qi_stepping stepping = {.handles = inputs,
                            .most_steps = count,
                            .ignores_condition = routine == s->run->routine && s->run->until,
                            .must_replay = true,
                            .drops_history = !s->keeps_history};
    qi_routine_step(s->ctx, routine, &stepping, outputs);
}

/* The inputs of the step that comes `count` after the one with the inputs `from`. */
static void advance(const sweep *s, int64_t count, const qn_array *from, qn_array *to)
{
    const qi_body *body = &s->run->routine->body;
    qn_array *outputs = list_of(s->ctx, body->output_count);
    if (outputs)
        take_steps(s, s->run->routine, count, from, outputs);
    for (int i = 0; outputs && i < body->input_count; i++)
        to[i] = i < s->run->carried ? outputs[i] : from[i];
}

/* Goes back through `count` steps. `ports` are the inputs of the adjoint routine. */
static void sweep_segment(const sweep *s, int64_t count, const qn_array *checkpoint,
                          qn_array *ports)
{
    int n = s->run->routine->body.input_count, results = s->adjoint->body.output_count;
    qn_scope scope = qn_scope_begin(s->ctx);
    qn_array *states = list_of(s->ctx, count * n + results);
    if (states)
        memcpy(states, checkpoint, (size_t)n * sizeof *states);
    for (int64_t i = 1; states && i < count && !s->ctx->status; i++)
        advance(s, 1, states + (i - 1) * n, states + i * n);
    for (int64_t i = count - 1; states && i >= 0 && !s->ctx->status; i--) {
        qn_array *next = states + count * n;
        memcpy(ports, states + i * n, (size_t)n * sizeof *ports);
        take_steps(s, s->adjoint, 1, ports, next);
        for (int j = 0; j < results; j++) {
            qn_free(ports[n + j]);
            ports[n + j] = next[j];
        }
    }
    for (int j = 0; j < results && !s->ctx->status; j++)
        qi_scope_pass(scope, QI_HANDLE(ports[n + j]));
    qn_scope_end(scope);
}

/* `values` are the sources and then the cotangents. Sets a gradient for each source. */
static void sweep_back(const sweep *s, const qn_array *values, qn_array *gradients)
{
    qn_context *ctx = s->ctx;
    const run *r = s->run;
    const plan *p = s->adjoint->owned;
    int n = p->body.input_count, m = p->body.output_count;
    int64_t length = (int64_t)ceil(sqrt((double)r->steps)), count = qi_divide_up(r->steps, length);
    qn_array *checkpoints = list_of(ctx, count * n), *ports = list_of(ctx, n + m + r->source_count);
    if (!checkpoints || !ports)
        return;
    for (int i = 0; i < n; i++)
        checkpoints[i] =
            qi_is_set(r->sources[i].handle) ? handle_of(ctx, &r->sources[i]) : values[i];
    for (int64_t i = 1; i < count && !ctx->status; i++)
        advance(s, length, checkpoints + (i - 1) * n, checkpoints + i * n);
    for (int i = 0; i < m; i++)
        ports[n + i] = qi_own_handle(values[r->source_count + i]);
    for (int i = 0; i < r->source_count; i++)
        ports[n + m + i] =
            i >= r->carried && p->sources[i].is_wanted ? qn_zeros_like(values[i]) : qi_nothing(ctx);
    for (int64_t i = count - 1; i >= 0 && !ctx->status; i--)
        sweep_segment(s, qi_min(length, r->steps - i * length), checkpoints + i * n, ports);
    for (int i = 0; i < r->source_count; i++)
        gradients[i] = ports[i < r->carried ? n + i : n + m + i];
}

/* The body is run again, so what it reads through a handle must be as it was. */
static bool check_sources(qn_context *ctx, const run *r, const qi_vjp *call)
{
    for (int i = 0; i < r->source_count && !ctx->status; i++) {
        const source *s = &r->sources[i];
        if (!qi_is_set(s->handle))
            continue;
        const qi_array *now =
            s->matrix.storage ? &s->matrix : qi_handle_peek(QI_HANDLE(s->handle), &qi_array_kind);
        const qi_array *then = qi_array_get(ctx, call->inputs[i]);
        if (!now || !then || now->storage->node != then->storage->node)
            qi_raise(ctx, QN_ERROR_ARGUMENT,
                     "an outside array of a routine has been changed or released since the routine "
                     "ran; make it an input, or ask for the gradient first");
        else if (now->storage->sparse && now->storage->split && call->wanted[i])
            qi_refuse_sharded(ctx, " with a gradient for the entries of a sparse matrix");
    }
    return !ctx->status;
}

typedef struct swept {
    qi_counted counted;
    run *run;            /* a reference */
    qi_routine *adjoint; /* likewise */
} swept;

static void destroy_swept(qi_counted *counted)
{
    qi_counted_release(&((swept *)counted)->run->counted);
    qi_counted_release(&((swept *)counted)->adjoint->counted);
    free(counted);
}

/* A gradient of a gradient sweeps again, and this time keeps the history. */
static void swept_vjp(qn_context *ctx, const qi_vjp *call)
{
    const swept *self = (const swept *)call->attachment;
    const run *r = self->run;
    qn_array *values = list_of(ctx, 2 * call->input_count + r->source_count);
    if (!values || !check_sources(ctx, r, call))
        return;
    qn_array *xs = values + call->input_count, *ys = xs + call->input_count;
    for (int i = 0; i < call->input_count; i++) {
        bool has_handle = i < r->source_count && qi_is_set(r->sources[i].handle);
        values[i] = qn_copy(call->inputs[i]);
        if (call->wanted[i])
            xs[i] = has_handle ? whole_storage(ctx, handle_of(ctx, &r->sources[i]))
                               : qn_watch(values[i]);
    }
    sweep_back(&(sweep){ctx, r, self->adjoint, true}, values, ys);
    const qi_pullback request = {ys,
                                 call->cotangents,
                                 (size_t)r->source_count,
                                 xs,
                                 (size_t)call->input_count,
                                 call->is_masked,
                                 .is_partial = true};
    if (!ctx->status)
        qi_pull_back(ctx, &request, call->gradients);
}

static const qi_primitive SWEPT = {"the gradient of a routine", .vjp = swept_vjp};

static void steps_vjp(qn_context *ctx, const qi_vjp *call)
{
    run *r = (run *)call->attachment;
    int count = r->source_count + call->output_count;
    qn_array *values = list_of(ctx, count);
    swept *self = values && check_sources(ctx, r, call) ? malloc(sizeof *self) : NULL;
    qi_routine *adjoint = self ? adjoint_of(ctx, r, call->wanted, call->is_masked) : NULL;
    if (!adjoint) {
        free(self);
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return;
    }
    r->counted.references++;
    *self = (swept){{1, destroy_swept}, r, adjoint};
    memcpy(values, call->inputs, (size_t)r->source_count * sizeof *values);
    for (int i = 0; i < call->output_count; i++)
        values[r->source_count + i] =
            qi_is_set(call->cotangents[i]) ? call->cotangents[i] : qi_nothing(ctx);
    sweep_back(&(sweep){ctx, r, adjoint}, values, call->gradients);
    const qi_application application = {&SWEPT, NULL, 0, &self->counted, count, r->source_count};
    if (!ctx->status)
        qi_with_history(ctx, &application, values, call->gradients, call->gradients);
    qi_counted_release(&self->counted);
}

static const qi_primitive STEPS = {"a routine", .vjp = steps_vjp};

static qi_node *node_behind(qn_array a)
{
    const qi_array *array = qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    return array ? array->storage->node : NULL;
}

/* A trace lists its sparse inputs among the outside arrays too. */
static bool is_input(const run *r, qn_array outside)
{
    const qi_array *array = qi_handle_peek(QI_HANDLE(outside), &qi_array_kind);
    for (int i = 0; array && array->storage->sparse && i < r->routine->body.input_count; i++)
        if (r->sources[i].matrix.storage == array->storage)
            return true;
    return false;
}

static void list_sources(run *r, const qi_stepping *s, qi_node *const *inputs)
{
    const qi_trace *trace = r->routine->traces;
    for (int i = 0; i < trace->input_count; i++) {
        const qi_array *matrix =
            inputs[i] ? NULL : qi_handle_peek(QI_HANDLE(s->handles[i]), &qi_array_kind);
        if (matrix) {
            r->sources[i] = (source){s->handles[i], *matrix};
            matrix->storage->references++;
        }
    }
    r->source_count = trace->input_count;
    for (size_t i = 0; i < trace->outside_count; i++)
        if (!is_input(r, trace->outsides[i].handle))
            r->sources[r->source_count++].handle = trace->outsides[i].handle;
}

static bool give_history(qn_context *ctx, qi_routine *routine, qi_stepping *s, qi_node **inputs)
{
    const qi_trace *trace = routine->traces;
    int n = routine->body.input_count, count = n + (int)trace->outside_count;
    run *r = calloc(1, sizeof *r + (size_t)count * sizeof *r->sources);
    qi_node **sources = calloc((size_t)count + 1, sizeof(qi_node *));
    if (r && sources) {
        *r = (run){{1, destroy_run}, routine, s->steps, s->steps > 1 ? s->carried : 0, count,
                   s->until};
        routine->counted.references++;
        list_sources(r, s, inputs);
        count = r->source_count;
        for (int i = 0; i < count; i++)
            sources[i] = i < n && inputs[i] ? inputs[i] : node_behind(r->sources[i].handle);
        const qi_application call = {&STEPS, NULL, 0, &r->counted, count, trace->output_count};
        qi_give_history(ctx, &call, sources, s->outputs);
        qi_counted_release(&r->counted);
    } else {
        free(r);
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
    free(sources);
    return !ctx->status;
}

static bool is_watched(const qi_node *node)
{
    return node && node->watched;
}

bool qi_run_steps_with_history(qn_context *ctx, qi_routine *routine, qi_stepping *s)
{
    int n = routine->body.input_count;
    bool has_history = false;
    for (int i = 0; i < n; i++)
        has_history |= is_watched(s->inputs[i] ? s->inputs[i] : node_behind(s->handles[i]));
    bool holds = !s->drops_history;
    qi_node **first = holds ? calloc((size_t)n + 1, sizeof(qi_node *)) : NULL;
    if (holds && !first)
        return qi_fail_memory(ctx);
    for (int i = 0; first && i < n; i++)
        first[i] = qi_node_retain(s->inputs[i]);
    qi_node *escaped = ctx->escaped;
    ctx->escaped = NULL;
    bool ok = qi_run_steps(ctx, routine, s);
    qi_forget_escapes(ctx);
    ctx->escaped = escaped;
    for (size_t i = 0; ok && first && i < routine->traces->outside_count; i++)
        has_history |= is_watched(node_behind(routine->traces->outsides[i].handle));
    if (ok && first && has_history)
        ok = give_history(ctx, routine, s, first);
    for (int i = 0; first && i < n; i++)
        qi_node_release(first[i]);
    free(first);
    return ok;
}
