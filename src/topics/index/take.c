/* The public functions that read at indices. */
#include "array/sparse_hooks.h"
#include "topics/index/places.h"

#include <quern/view.h>

static qn_array picked(const char *operation, qn_array a, qi_picking picking)
{
    qn_context *ctx = a.context ? a.context : qi_first_context(picking.indices, picking.count);
    if (qi_sparse_hooks_of(a) && !picking.along && qi_enter(ctx, operation))
        return qi_sparse_hooks_of(a)->pick(a, picking.indices, picking.count, picking.axis,
                                           (int)picking.mode);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, a))
        return qi_no_array(ctx);
    if ((unsigned)picking.mode > QN_INDEX_CLIP)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_index_mode", (int)picking.mode);
    return qi_end(&call, qi_pick(a, picking));
}

qn_array qn_take(qn_array a, qn_array indices)
{
    qn_context *ctx = qi_either_context(a, indices);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, indices))
        return qi_no_array(ctx);
    return qi_end(&call, qi_pick(qn_ravel(a), (qi_picking){&indices, 1}));
}

qn_array qn_take_axis(qn_array a, qn_array indices, int axis, qn_index_mode mode)
{
    return picked(__func__, a, (qi_picking){&indices, 1, axis, mode});
}

qn_array qn_take_along_axis(qn_array a, qn_array indices, int axis)
{
    return picked(__func__, a, (qi_picking){&indices, 1, axis, .along = true});
}

qn_array qn_gather(qn_array a, const qn_array *indices, size_t count, int axis)
{
    return picked(__func__, a, (qi_picking){indices, count, axis});
}
