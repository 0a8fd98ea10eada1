/* Formulas and routines over sharded arrays. The core runs them on global arrays, so this only
 * converts their arguments and results. */
#include "move.h"

/* No kind that the core knows, so its own formulas refuse one. */
enum { SHARDED_ARGUMENT = 0x5348 };

qn_arg qn_arg_sharded(qn_sharded a)
{
    qn_arg arg = qn_arg_array(a.local);
    if (a.split) {
        arg.kind = (qn_arg_kind)SHARDED_ARGUMENT;
        arg.data = a.split;
    }
    return arg;
}

qn_sharded qn_sharded_from_arg(qn_cluster *cluster, qn_arg arg)
{
    qc_part part = {{arg.context, arg.slot, arg.generation}};
    part.split = (int)arg.kind == SHARDED_ARGUMENT ? arg.data : NULL;
    return qc_sharded_of(cluster, &part);
}

/* A replicated array is not asked for its shape, which would compact one that a mask selects. */
static qn_array global_of(qn_cluster *cluster, qn_sharded a)
{
    bool is_plain = !a.split && a.local.context == cluster->ctx;
    const qc_part part = is_plain ? qc_replicated(a.local) : qc_checked(cluster, a);
    return qc_global(&part);
}

static void clear(qn_cluster *cluster, qn_sharded *results, size_t count)
{
    for (size_t i = 0; results && i < count; i++)
        results[i] = (qn_sharded){cluster, qc_no_array(cluster)};
}

/* A call with several results. A scope returns only one handle, so its handles are made in the
 * caller's, and this list has those that the caller does not get. */
typedef struct work {
    qc_call call;
    qn_array *inputs, *outputs;
    size_t input_count;
} work;

static bool begin(work *w, qn_cluster *cluster, const char *operation, size_t input_count,
                  size_t output_count)
{
    if (!qc_enter(&w->call, cluster, operation))
        return false;
    qn_scope_end(w->call.scope);
    w->inputs = qc_allocate(cluster, (int64_t)input_count, sizeof *w->inputs);
    w->outputs = qc_allocate(cluster, (int64_t)output_count, 2 * sizeof *w->outputs);
    w->input_count = input_count;
    return true;
}

static void free_all(const qn_array *arrays, size_t count)
{
    for (size_t i = 0; arrays && i < count; i++)
        if (arrays[i].generation)
            qn_free(arrays[i]);
}

/* The first `count` outputs become the results, of which there is room for `room`. */
static qn_status end(work *w, size_t count, qn_sharded *results, size_t room)
{
    qn_cluster *cluster = w->call.cluster;
    free_all(w->inputs, w->input_count);
    clear(cluster, results, room);
    if (w->outputs && results) {
        qn_array *locals = w->outputs + count;
        for (size_t i = 0; i < count; i++)
            locals[i] = w->outputs[i];
        qc_to_sharded(cluster, locals, count, results);
        free_all(w->outputs, count);
    }
    w->call.scope = qn_scope_begin(cluster->ctx);
    qn_status status = qc_leave_status(&w->call);
    for (size_t i = 0; status && results && i < count; i++)
        free_all(&results[i].local, 1);
    if (status)
        clear(cluster, results, room);
    return status;
}

static size_t build(work *w, const char *formula, const qn_arg *given, qn_formula_options options,
                    size_t room)
{
    qn_cluster *cluster = w->call.cluster;
    qn_arg *args = qc_allocate(cluster, (int64_t)w->input_count, sizeof *args);
    if (!args || !w->inputs || !w->outputs)
        return 0;
    for (size_t i = 0; given && i < w->input_count; i++) {
        args[i] = given[i];
        bool is_own = given[i].kind == QN_ARG_ARRAY && given[i].context == cluster->ctx;
        if (!is_own && (int)given[i].kind != SHARDED_ARGUMENT)
            continue;
        w->inputs[i] = global_of(cluster, qn_sharded_from_arg(cluster, given[i]));
        args[i] = qn_arg_array(w->inputs[i]);
    }
    options.flags |= QN_FORMULA_GLOBAL;
    return qn_formula_all_with(cluster->ctx, formula, given ? args : NULL, w->input_count, &options,
                               w->outputs, room);
}

size_t qn_cluster_formula_all(qn_cluster *cluster, const char *formula, const qn_arg *args,
                              size_t count, const qn_formula_options *given, qn_sharded *results,
                              size_t room)
{
    work w;
    clear(cluster, results, room);
    if (!begin(&w, cluster, NULL, count, room))
        return 0;
    qn_formula_options options;
    if (qc_check_options(cluster, &options, sizeof options, given) &&
        (options.intercept || options.marks || options.result_mark || !results))
        qc_raise(
            cluster, QN_ERROR_ARGUMENT,
            "a cluster's formula needs a list for its results, and takes no interceptor or marks");
    size_t made = build(&w, formula, args, options, room);
    return end(&w, made, results, room) == QN_OK ? made : 0;
}

static qn_sharded build_one(qn_cluster *cluster, qn_formula_options options, const char *formula,
                            const qn_arg *args, size_t count)
{
    qn_sharded result;
    options.flags = QN_FORMULA_STACK;
    qn_cluster_formula_all(cluster, formula, args, count, &options, &result, 1);
    return result;
}

qn_sharded qn_cluster_formula(qn_cluster *cluster, const char *formula, const char *const *names,
                              const qn_arg *args, size_t count)
{
    qn_formula_options options = {sizeof options, .names = names};
    return build_one(cluster, options, formula, args, count);
}

qn_sharded qn_cluster_formula_at(qn_cluster *cluster, qn_site site, const char *formula,
                                 const qn_arg *args, size_t count)
{
    qn_formula_options options = {sizeof options, site};
    return build_one(cluster, options, formula, args, count);
}

/* Without `until`, it takes exactly `count` steps. */
static qn_status step(qn_cluster *cluster, const char *operation, qn_routine routine, int64_t count,
                      const qn_sharded *inputs, qn_sharded *outputs, int64_t *until)
{
    size_t input_count = qn_routine_input_count(routine);
    size_t output_count = qn_routine_output_count(routine);
    work w;
    if (!begin(&w, cluster, operation, input_count, output_count)) {
        clear(cluster, outputs, output_count);
        return QN_ERROR_HANDLE;
    }
    if (routine.context != cluster->ctx)
        qc_raise(cluster, QN_ERROR_HANDLE, "the routine belongs to another cluster or context");
    if ((input_count && !inputs) || !outputs)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "the list of inputs or of outputs is NULL");
    for (size_t i = 0; inputs && w.inputs && i < input_count; i++)
        w.inputs[i] = global_of(cluster, inputs[i]);
    if (qc_ok(cluster) && until)
        qn_routine_until(routine, count, w.inputs, w.outputs, until);
    else if (qc_ok(cluster))
        qn_routine_repeat(routine, count, w.inputs, w.outputs);
    return end(&w, output_count, outputs, output_count);
}

qn_status qn_cluster_run(qn_cluster *cluster, qn_routine routine, const qn_sharded *inputs,
                         qn_sharded *outputs)
{
    return step(cluster, __func__, routine, 1, inputs, outputs, NULL);
}

qn_status qn_cluster_repeat(qn_cluster *cluster, qn_routine routine, int64_t count,
                            const qn_sharded *inputs, qn_sharded *outputs)
{
    return step(cluster, __func__, routine, count, inputs, outputs, NULL);
}

qn_status qn_cluster_until(qn_cluster *cluster, qn_routine routine, int64_t most_steps,
                           const qn_sharded *inputs, qn_sharded *outputs, int64_t *steps)
{
    int64_t taken = 0;
    qn_status status = step(cluster, __func__, routine, most_steps, inputs, outputs, &taken);
    if (steps)
        *steps = status ? 0 : taken;
    return status;
}
