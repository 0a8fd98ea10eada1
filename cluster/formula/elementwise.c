/* Elementwise calls: each rank gets the elements of every operand that its share of the result
 * needs, and builds the call on those. */
#include "site.h"

#include <string.h>

enum { MOST_OPERANDS = 12 };

static bool broadcast(qn_cluster *cluster, qn_shape *shape, const qn_shape *other)
{
    qn_shape result = shape->rank > other->rank ? *shape : *other;
    for (int back = 1; back <= qc_min(shape->rank, other->rank); back++) {
        int64_t ours = shape->dims[shape->rank - back], theirs = other->dims[other->rank - back];
        if (ours != theirs && ours != 1 && theirs != 1)
            qc_raise(cluster, QN_ERROR_SHAPE, "shapes %s and %s do not broadcast",
                     qc_show_shape(shape).text, qc_show_shape(other).text);
        result.dims[result.rank - back] = ours == 1 ? theirs : ours;
    }
    *shape = result;
    return qc_ok(cluster);
}

/* The result is split like the largest operand that would otherwise have to move; of equals, the
 * one whose split axis comes first. */
static qc_part choose_split(qn_cluster *cluster, const qc_part *operands, int count,
                            const qn_shape *shape)
{
    qc_part best = {{NULL}};
    int64_t best_size = 0;
    for (int i = 0; i < count; i++) {
        const qc_part *operand = &operands[i];
        if (qc_has_whole(operand))
            continue;
        qn_shape own = qc_shape(operand);
        int axis = operand->axis + shape->rank - own.rank;
        int64_t size = qc_shape_size(&own);
        if (operand->split->length == shape->dims[axis] &&
            (!best.split || size > best_size || (size == best_size && axis < best.axis))) {
            best = (qc_part){operand->local, operand->split, axis};
            best_size = size;
        }
    }
    /* An axis of length 1 would leave all the work to one rank. */
    int axis = 0;
    while (axis + 1 < shape->rank && shape->dims[axis] == 1)
        axis++;
    return best.split ? best : (qc_part){{NULL}, qc_split_fair(cluster, shape->dims[axis]), axis};
}

/* An operand that is repeated along the split axis is needed whole, and is at most one row. */
static qn_array share_of(qn_cluster *cluster, const qc_part *operand, const qc_part *result,
                         const qn_shape *shape)
{
    qn_shape own = qc_shape(operand);
    int axis = result->axis - (shape->rank - own.rank);
    if (axis < 0 || own.dims[axis] != result->split->length)
        return qc_whole(cluster, operand);
    return qc_conform(cluster, operand, result->split, axis);
}

qc_part qc_run_elementwise(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qn_term *terms[MOST_OPERANDS];
    qc_part operands[MOST_OPERANDS];
    qn_shape shape = {0};
    int count = 0;
    for (int i = 0; i < qn_call_count(site->call) && count < MOST_OPERANDS; i++) {
        qn_term *term = qn_call_argument(site->call, i);
        qn_term_kind kind = qn_term_kind_of(term);
        if (kind != QN_TERM_ARRAY && kind != QN_TERM_LIST && kind != QN_TERM_TUPLE)
            continue;
        terms[count] = term;
        operands[count] = qc_term_part(site, term);
        qn_shape own = qc_shape(&operands[count++]);
        if (!broadcast(cluster, &shape, &own))
            return qc_replicated(qc_no_array(cluster));
    }
    qc_part result = choose_split(cluster, operands, count, &shape);
    for (int i = 0; i < count; i++)
        qn_term_set(terms[i], share_of(cluster, &operands[i], &result, &shape), NULL);
    const char *name = qn_call_name(site->call);
    if (strcmp(name, "real") == 0 || strcmp(name, "imag") == 0)
        site->view = QC_VIEW_LOCAL;
    const qn_term *value = qn_call_run(site->call);
    if (qn_term_kind_of(value) != QN_TERM_ARRAY)
        return qc_refuse(site, ", since it gives a tuple");
    return qc_part_like(&result, qn_term_array(site->call, value));
}

/* Looks each element of the argument at `variant` up in tables that every rank has. */
static qc_part run_lookup(qc_site *site)
{
    int index = site->function->variant;
    for (int i = 0; i < qn_call_count(site->call); i++)
        if (i != index && qc_is_sharded(qn_call_argument(site->call, i)))
            return qc_refuse(site, " for a sharded table");
    qc_part a = qc_argument(site, index);
    qn_term_set(qn_call_argument(site->call, index), a.local, NULL);
    return qc_part_like(&a, qn_term_array(site->call, qn_call_run(site->call)));
}

static qc_part run_array(qc_site *site)
{
    qn_term *first = qn_call_argument(site->call, 0);
    if (qc_given(site, "ndmin"))
        return qc_refuse(site, " with ndmin");
    qc_part a = qn_term_count(first) ? qc_run_list(site) : qc_argument(site, 0);
    return qc_part_like(&a, qc_run_on(site, a.local));
}

static qc_part run_like(qc_site *site)
{
    return qc_given(site, "shape") ? qc_refuse(site, " with a shape") : qc_run_elementwise(site);
}

static qc_part run_allclose(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qc_part each = qc_run_elementwise(site);
    return qc_replicated(
        qc_combine_arrays(cluster, QC_MIN, each.local, QN_BOOL, QN_SHAPE(), false));
}

/* A question with one answer on all ranks, or with `variant`, a count to add up. */
static qc_part run_question(qc_site *site)
{
    qn_cluster *cluster = site->cluster;
    qn_array answer = qc_run_on(site, qc_argument(site, 0).local);
    if (!site->function->variant)
        return qc_replicated(answer);
    qc_word count = {.integer = qn_item_int(answer)};
    qc_combine(cluster, qc_step("count", 0), &(qc_values){QC_SUM, QC_SIGNED, &count, 1});
    return qc_replicated(qn_scalar_int(cluster->ctx, count.integer));
}

static qc_part run_csr_array(qc_site *site)
{
    if (qc_given(site, "shape"))
        return qc_refuse(site, " with a shape");
    qc_part a = qc_by_rows(site->cluster, qc_argument(site, 0));
    return qc_part_like(&a, qc_run_on(site, a.local));
}

static qc_part run_todense(qc_site *site)
{
    qc_part a = qc_argument(site, 0);
    return qc_part_like(&a, qc_run_on(site, a.local));
}

static const qc_function FUNCTIONS[] = {
    {"array", run_array},
    {"astype", qc_run_elementwise},
    {"copy", qc_run_elementwise},
    {"zeros_like", run_like},
    {"ones_like", run_like},
    {"empty_like", run_like},
    {"full_like", run_like},
    {"allclose", run_allclose},
    {"interp", run_lookup},
    {"isin", run_lookup},
    {"searchsorted", run_lookup, .variant = 1},
    {"csr_array", run_csr_array},
    {"todense", run_todense},
    {"issparse", run_question},
    {"nnz", run_question, .variant = 1},
};

const qc_topic qc_topic_elementwise = {FUNCTIONS, QC_COUNT(FUNCTIONS)};
