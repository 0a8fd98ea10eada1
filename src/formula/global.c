/* What a formula over ranks adds to the others: its generators are shared out, and it knows shard
 * and replicate. Every other function works on global arrays as it is. */
#include "formula/global.h"

#include "array/history.h"
#include "array/sparse_hooks.h"
#include "formula/intercept.h"
#include "shard/lower.h"
#include "shard/sparse.h"

#include <string.h>

static qi_sharded lowered(qn_array a)
{
    return qi_sparse_hooks_of(a) ? qi_lowered_sparse(a) : qi_lowered(a);
}

/* A generator takes the whole of another. Gives false if the term has a split. */
static bool make_whole(const qn_call *call, qn_term *term)
{
    if (qn_term_kind_of(term) != QN_TERM_ARRAY)
        return true;
    qn_array a = qn_term_array(call, term);
    if (qi_is_watched(a) || (!qi_is_global(a) && !qi_is_global_sparse(a)))
        return true;
    const qi_sharded given = lowered(a);
    if (!given.split)
        qn_term_set(term, given.local, NULL);
    return !given.split;
}

static void generate(qn_call *call)
{
    bool is_whole = true;
    for (int i = 0; i < qn_call_count(call); i++) {
        qn_term *term = qn_call_argument(call, i);
        is_whole &= make_whole(call, term);
        for (int j = 0; j < qn_term_count(term); j++)
            is_whole &= make_whole(call, qn_term_item(term, j));
    }
    qn_term *result = qn_call_run(call);
    if (!is_whole || qn_term_kind_of(result) != QN_TERM_ARRAY)
        return;
    qn_array whole = qn_term_array(call, result);
    if (qn_ndim(whole) == 0 || qi_is_global_sparse(whole))
        return;
    if (qi_sparse_hooks_of(whole))
        qn_term_set(result, qi_global_sparse(&(qi_sharded){whole, .is_generated = true}), NULL);
    else
        qn_term_set(result, qi_moved(whole, QI_TO_GENERATED), NULL);
}

static bool is_plain_dense(qn_array a)
{
    return qn_ndim(a) > 0 && !qi_sparse_hooks_of(a) && !qi_is_watched(a);
}

/* A replicated array times a generated one is replicated. The rules give that where the sum is the
 * longest axis, since they share it out; otherwise every rank takes the whole of the generator. */
static void keep_product_whole(qn_call *call)
{
    qn_term *left = qn_call_argument(call, 0), *right = qn_call_argument(call, 1);
    if (qn_term_kind_of(left) != QN_TERM_ARRAY || qn_term_kind_of(right) != QN_TERM_ARRAY)
        return;
    qn_array a = qn_term_array(call, left), b = qn_term_array(call, right);
    if (!qi_is_global(b) || !is_plain_dense(a) || !is_plain_dense(b))
        return;
    int64_t depth = qn_dim(a, -1);
    if (depth == 0 || depth > qi_max(qn_size(a), qn_size(b)) / depth)
        return;
    const qi_sharded generated = qi_lowered(b);
    if (!generated.is_generated)
        return;
    const qi_sharded factor = qi_lowered(a);
    if (!factor.split && !factor.is_generated)
        qn_term_set(right, generated.local, NULL);
}

static qn_array moved(qn_array a, qi_move move)
{
    if (!qi_sparse_hooks_of(a))
        return qn_ndim(a) ? qi_moved(a, move) : qn_copy(a);
    qi_sharded given = qi_lowered_sparse(a);
    if (given.split && move == QI_TO_EVERY_RANK && given.split->count > 1)
        qi_refuse_moving_entries(a.context);
    if (move == QI_TO_EVERY_RANK)
        return qi_own_handle(given.local);
    const qi_split *split = qi_fair_split(a.context, 0, qn_dim(a, 0));
    return qi_global_sparse(&(qi_sharded){qi_sparse_part_for(&given, split), split});
}

static void intercept(qn_call *call, void *user)
{
    qn_context *ctx = user;
    const char *name = qn_call_name(call);
    if (qi_calls_generator(call))
        generate(call);
    if (strcmp(name, "matmul") == 0 || strcmp(name, "dot") == 0)
        keep_product_whole(call);
    bool shards = strcmp(name, "shard") == 0;
    if (!shards && strcmp(name, "replicate") != 0)
        return;
    if (qn_call_count(call) != 1)
        qi_raise(ctx, QN_ERROR_FORMULA, "%s takes one array", name);
    qn_array a = qn_term_array(call, qn_call_argument(call, 0));
    qn_term_set(qn_call_result(call), moved(a, shards ? QI_TO_SHARES : QI_TO_EVERY_RANK), NULL);
}

void qi_make_global(qn_context *ctx, qn_formula_options *options)
{
    if (!ctx->ranks || options->intercept)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "QN_FORMULA_GLOBAL needs a context with a communicator, and takes no interceptor");
    options->intercept = intercept;
    options->user = ctx;
}
