/* Random orders, as the order of random keys. */
#include "topics/index/places.h"
#include "topics/random/draw.h"

#include <quern/sort.h>

static qn_array permutation(qn_context *ctx, int64_t count, qn_seed seed)
{
    const qi_draw draw = {ctx, QN_SHAPE(count), seed, QI_FOR_PERMUTATION};
    if (ctx->status || !qi_draw_check(&draw, QN_U32))
        return qi_no_array(ctx);
    if (ctx->device.info.features & QN_HAS_INT64)
        return qn_argsort(qi_draw_wide_words(&draw));
    return qn_lexsort((const qn_array[]){qi_draw_words(&draw, 1), qi_draw_words(&draw, 0)}, 2, 0);
}

qn_array qn_permutation(qn_context *ctx, int64_t count, qn_seed seed)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call, permutation(ctx, count, seed));
}

qn_array qn_shuffled(qn_array a, int axis, qn_seed seed)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qi_take_trusted(a, permutation(a.context, qn_dim(a, axis), seed), axis));
}
