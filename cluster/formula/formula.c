/* Formulas over sharded arrays: intercepts each call, and picks the way to distribute it. */
#include "site.h"

#include <string.h>

/* No kind that the core knows, so its own formulas refuse one. */
enum { SHARDED_ARGUMENT = 0x5348 };

/* The core computes pending work that grows too deep, and a generator's whole must never be. */
enum { MOST_DEPTH = 16 };

static const qc_topic *const TOPICS[] = {&qc_topic_elementwise, &qc_topic_reductions,
                                         &qc_topic_products,    &qc_topic_views,
                                         &qc_topic_along_axis,  &qc_topic_joins};

/* Each rank runs these whole: the first are lazy, and the rest build sparse matrices. */
#define GENERATORS                                                                 \
    " zeros ones empty full arange linspace logspace eye identity uniform normal " \
    "exponential integers random_bits diags eye_array csr_array kron "
#define INQUIRIES " shape size ndim len "

static bool is_among(const char *name, const char *list)
{
    size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static const qc_function *find(qn_call *call, bool *makes_view)
{
    static const qc_function ELEMENTWISE = {"", qc_run_elementwise};
    for (size_t topic = 0; topic < QC_COUNT(TOPICS); topic++) {
        *makes_view = TOPICS[topic]->makes_views;
        for (size_t i = 0; i < TOPICS[topic]->count; i++)
            if (strcmp(TOPICS[topic]->functions[i].name, qn_call_name(call)) == 0)
                return &TOPICS[topic]->functions[i];
    }
    *makes_view = false;
    const char *topic = qn_call_topic(call);
    return strcmp(topic, "Elementwise") == 0 || strcmp(topic, "Special functions") == 0
               ? &ELEMENTWISE
               : NULL;
}

typedef struct survey {
    bool marked, sharded, sparse;
    int depth;
} survey;

static survey survey_arguments(qn_call *call)
{
    survey found = {false};
    for (int i = 0; i < qn_call_count(call); i++) {
        qn_term *term = qn_call_argument(call, i);
        const qc_mark *mark = qn_term_mark(term);
        found.marked |= mark != NULL;
        found.sharded |= qc_is_sharded(term);
        found.sparse |=
            qn_term_kind_of(term) == QN_TERM_ARRAY && qn_is_sparse(qn_term_array(call, term));
        found.depth = (int)qc_max(found.depth, mark ? mark->depth : 0);
    }
    return found;
}

/* A view whose elements may have changed rank is a copy, even where none has. If it stands for a
 * view of an argument, a write to it would be lost, so it is made read-only. */
static qn_array snapshot(qn_array local, qc_aliasing aliasing)
{
    if (qn_is_sparse(local))
        return local;
    qn_array copy = qn_copy(local);
    return aliasing == QC_FRESH ? copy : qn_broadcast_to(copy, qn_shape_of(copy));
}

static qc_aliasing aliasing_of_result(const qc_site *site)
{
    if (site->view == QC_NO_VIEW || site->aliasing == QC_FRESH)
        return QC_FRESH;
    return site->view == QC_VIEW_RESHAPED ? site->aliasing : QC_ALIAS_STRIDED;
}

static void give(const qc_site *site, qc_part part, int depth)
{
    qc_mark *mark = part.split || depth ? qc_allocate(site->cluster, 1, sizeof *mark) : NULL;
    if (mark)
        *mark = (qc_mark){part, depth, aliasing_of_result(site)};
    qn_term_set(qn_call_result(site->call), depth ? part.whole : part.local, mark);
}

static void give_generator(const qc_site *site, int depth)
{
    const qn_term *result = qn_call_run(site->call);
    if (qn_term_kind_of(result) != QN_TERM_ARRAY)
        return;
    qn_array whole = qn_term_array(site->call, result);
    if (qn_ndim(whole))
        give(site, qc_replicated(whole), depth);
}

/* Work on a generator is built twice: on the whole, in case a view of that is asked for, and on the
 * rank's share, which is all that the core may then decide to keep. */
static void distribute(qc_site *site, int depth)
{
    qn_cluster *cluster = site->cluster;
    qn_array whole = qc_no_array(cluster);
    if (depth)
        whole = qn_term_array(site->call, qn_call_run(site->call));
    const qc_block *mark = cluster->blocks;
    qn_scope scope = qn_scope_begin(cluster->ctx);
    const qc_mark *first = qn_term_mark(qn_call_argument(site->call, 0));
    site->aliasing = first ? first->aliasing : QC_FRESH;
    qc_part part = site->function ? site->function->run(site) : qc_refuse(site, "");
    if (site->view == QC_VIEW_MOVED)
        part.local = snapshot(part.local, site->aliasing);
    part.local = qn_scope_return(scope, qc_ok(cluster) ? part.local : qc_no_array(cluster));
    part.whole = whole;
    qc_release(cluster, mark);
    give(site, part, part.split ? depth : 0);
}

static qc_part run_replicate(qc_site *site)
{
    qc_part a = qc_argument(site, 0);
    return qc_replicated(qc_whole(site->cluster, &a));
}

static qc_part run_shard(qc_site *site)
{
    qc_part a = qc_argument(site, 0);
    if (!a.split || qc_has_whole(&a))
        return a.split ? a : qc_shard(site->cluster, a.local);
    const qn_split *split = qc_split_fair(site->cluster, qc_shape(&a).dims[0]);
    return (qc_part){qn_copy(qc_conform(site->cluster, &a, split, 0)), split};
}

static void intercept_unknown(qc_site *site)
{
    static const qc_function OWN[] = {{"replicate", run_replicate}, {"shard", run_shard}};
    for (size_t i = 0; i < QC_COUNT(OWN); i++) {
        if (strcmp(OWN[i].name, qn_call_name(site->call)) != 0)
            continue;
        if (qn_call_count(site->call) != 1)
            qc_raise(site->cluster, QN_ERROR_FORMULA, "%s takes one array", OWN[i].name);
        site->function = &OWN[i];
        distribute(site, 0);
    }
}

/* What a mask picks is computed at the call, so of a generator each rank must pick only its own. */
static bool picks_by_mask(qn_call *call)
{
    qn_term *index = qn_call_argument(call, 1);
    if (strcmp(qn_call_name(call), "[]") != 0 || qn_call_count(call) != 2 ||
        qn_term_kind_of(index) != QN_TERM_ARRAY)
        return false;
    qn_array mask = qn_term_array(call, index);
    return qn_dtype_of(mask) == QN_BOOL && qn_ndim(mask) > 0;
}

static void intercept(qn_call *call, void *cluster)
{
    qc_site site = {cluster, call};
    const char *name = qn_call_name(call);
    if (!qn_call_topic(call)) {
        intercept_unknown(&site);
        return;
    }
    survey found = survey_arguments(call);
    if (!found.sharded && is_among(name, GENERATORS)) {
        give_generator(&site, found.depth + 1);
        return;
    }
    if (!found.marked)
        return;
    if (is_among(name, INQUIRIES)) {
        qn_term *first = qn_call_argument(call, 0);
        if (qc_is_sharded(first) && (qn_term_count(first) == 0 || strcmp(name, "len") != 0)) {
            qc_part a = qc_term_part(&site, first);
            qn_term_set(first, qc_ghost(cluster, &a), NULL);
        }
        return;
    }
    bool makes_view;
    site.function = find(call, &makes_view);
    bool elementwise = site.function && site.function->run == qc_run_elementwise;
    bool stays_whole = !found.sharded && found.depth < MOST_DEPTH && !picks_by_mask(call);
    if (stays_whole && (makes_view || (elementwise && found.sparse)))
        give_generator(&site, found.depth + !found.sparse);
    else
        distribute(&site, stays_whole && elementwise ? found.depth + 1 : 0);
}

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

/* A sharded result as the caller gets it: split by rows, and ready for qc_sharded_of only. */
static qc_part result_of(qn_cluster *cluster, const qc_mark *mark, qn_array local)
{
    qc_part part = qc_by_rows(cluster, qc_part_like(&mark->part, local));
    if (mark->part.axis)
        part.local = snapshot(part.local, mark->aliasing);
    else if (part.split && mark->aliasing == QC_ALIAS_STRIDED)
        part.split = qc_split_strided(cluster, part.split);
    return part;
}

/* Gives the number of results. Their handles, and others, are made in the present scope. */
static size_t build_parts(qn_cluster *cluster, qn_formula_options options, const char *formula,
                          const qn_arg *given, size_t count, qc_part *results, size_t room)
{
    qn_arg *args = qc_allocate(cluster, (int64_t)count, sizeof *args);
    qc_mark *marks = qc_allocate(cluster, (int64_t)count, sizeof *marks);
    const void **addresses = qc_allocate(cluster, (int64_t)count, sizeof *addresses);
    for (size_t i = 0; given && args && marks && addresses && i < count; i++) {
        args[i] = given[i];
        if ((int)given[i].kind != SHARDED_ARGUMENT)
            continue;
        marks[i].part = qc_part_of(cluster, qn_sharded_from_arg(cluster, given[i]));
        marks[i].aliasing =
            marks[i].part.split == given[i].data ? QC_ALIAS_DENSE : QC_ALIAS_STRIDED;
        addresses[i] = &marks[i];
        args[i] = qn_arg_array(marks[i].part.local);
    }
    qn_array *arrays = qc_allocate(cluster, (int64_t)room, sizeof *arrays);
    options.intercept = intercept;
    options.user = cluster;
    options.marks = addresses;
    options.result_mark = qc_allocate(cluster, (int64_t)room, sizeof *options.result_mark);
    size_t made = qn_formula_all_with(cluster->ctx, formula, given ? args : NULL, count, &options,
                                      arrays, room);
    for (size_t i = 0; arrays && options.result_mark && i < made; i++) {
        const qc_mark *mark = options.result_mark[i];
        results[i] = qc_replicated(arrays[i]);
        /* The share that a generator's mark held has ended with the formula's scope. */
        if (mark && mark->depth)
            results[i] = qc_shard(cluster, arrays[i]);
        else if (mark)
            results[i] = result_of(cluster, mark, arrays[i]);
    }
    return made;
}

static qn_sharded build(qn_cluster *cluster, qn_formula_options options, const char *formula,
                        const qn_arg *given, size_t count)
{
    qc_call call;
    if (!qc_enter(&call, cluster, NULL))
        return (qn_sharded){NULL};
    qc_part result = qc_replicated(qc_no_array(cluster));
    options.flags = QN_FORMULA_STACK;
    build_parts(cluster, options, formula, given, count, &result, 1);
    return qc_leave_sharded(&call, result);
}

size_t qn_cluster_formula_all(qn_cluster *cluster, const char *formula, const qn_arg *args,
                              size_t count, const qn_formula_options *given, qn_sharded *results,
                              size_t room)
{
    qc_call call;
    for (size_t i = 0; results && i < room; i++)
        results[i] = (qn_sharded){cluster, {qn_cluster_context(cluster)}};
    if (!qc_enter(&call, cluster, NULL))
        return 0;
    qn_formula_options options;
    if (qc_check_options(cluster, &options, sizeof options, given) &&
        (options.intercept || options.marks || options.result_mark || !results))
        qc_raise(
            cluster, QN_ERROR_ARGUMENT,
            "a cluster's formula needs a list for its results, and takes no interceptor or marks");
    qc_part *parts = qc_allocate(cluster, (int64_t)room, sizeof *parts);
    /* A scope returns only one handle, so the results are made in the caller's. */
    qn_scope_end(call.scope);
    size_t made = parts ? build_parts(cluster, options, formula, args, count, parts, room) : 0;
    call.scope = qn_scope_begin(cluster->ctx);
    for (size_t i = 0; results && i < made; i++)
        results[i] = qc_sharded_of(cluster, &parts[i]);
    if (qc_leave_status(&call) == QN_OK)
        return made;
    for (size_t i = 0; results && i < made; i++)
        results[i] = (qn_sharded){cluster, qc_no_array(cluster)};
    return 0;
}

qn_sharded qn_cluster_formula(qn_cluster *cluster, const char *formula, const char *const *names,
                              const qn_arg *args, size_t count)
{
    qn_formula_options options = {sizeof options, .names = names};
    return build(cluster, options, formula, args, count);
}

qn_sharded qn_cluster_formula_at(qn_cluster *cluster, qn_site site, const char *formula,
                                 const qn_arg *args, size_t count)
{
    qn_formula_options options = {sizeof options, site};
    return build(cluster, options, formula, args, count);
}
