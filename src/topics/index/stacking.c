/* NumPy's short forms of joining and flipping arrays. */
#include "array/array.h"

#include <quern/rearrange.h>
#include <quern/view.h>
#include <stdlib.h>

qn_array qn_append(qn_array a, qn_array values)
{
    qn_context *ctx = qi_either_context(a, values);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call, qn_concatenate((const qn_array[]){qn_ravel(a), qn_ravel(values)}, 2, 0));
}

qn_array qn_append_axis(qn_array a, qn_array values, int axis)
{
    qn_context *ctx = qi_either_context(a, values);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    return qi_end(&call, qn_concatenate((const qn_array[]){a, values}, 2, axis));
}

typedef enum stacking { SIDE_BY_SIDE, AS_ROWS, AS_COLUMNS, IN_DEPTH } stacking;

static qn_array stack(const char *operation, const qn_array *arrays, size_t count, stacking way)
{
    qn_context *ctx = qi_first_context(arrays, count);
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qn_array *parts = qi_scope_own(ctx, calloc(count, sizeof *parts));
    for (size_t i = 0; parts && i < count && qi_array_get(ctx, arrays[i]); i++) {
        parts[i] = way == IN_DEPTH ? qn_atleast_3d(arrays[i]) : arrays[i];
        while (!ctx->status && qn_ndim(parts[i]) < (way == SIDE_BY_SIDE ? 1 : 2))
            parts[i] = qn_expand_dims(parts[i], way == AS_COLUMNS ? -1 : 0);
    }
    if (!parts || ctx->status)
        return qi_end(&call, qi_no_array(ctx));
    int axis = way != AS_ROWS && qn_ndim(parts[0]) > 1;
    return qi_end(&call, qn_concatenate(parts, count, way == IN_DEPTH ? 2 : axis));
}

qn_array qn_hstack(const qn_array *arrays, size_t count)
{
    return stack(__func__, arrays, count, SIDE_BY_SIDE);
}

qn_array qn_vstack(const qn_array *arrays, size_t count)
{
    return stack(__func__, arrays, count, AS_ROWS);
}

qn_array qn_column_stack(const qn_array *arrays, size_t count)
{
    return stack(__func__, arrays, count, AS_COLUMNS);
}

qn_array qn_dstack(const qn_array *arrays, size_t count)
{
    return stack(__func__, arrays, count, IN_DEPTH);
}

qn_array qn_block(const qn_array *blocks, const size_t *lengths, size_t rows)
{
    qn_context *ctx = qi_first_context(blocks, lengths && rows && lengths[0]);
    qi_compound call;
    if (!blocks || !lengths || !rows || !qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_array *joined = qi_scope_own(ctx, calloc(rows, sizeof *joined));
    for (size_t row = 0; joined && row < rows; blocks += lengths[row++]) {
        qn_array *parts = qi_scope_own(ctx, calloc(lengths[row] + 1, sizeof *parts));
        for (size_t i = 0; parts && i < lengths[row]; i++)
            parts[i] = qn_atleast_2d(blocks[i]);
        joined[row] = qn_concatenate(parts, lengths[row], -1);
    }
    return qi_end(&call, qn_concatenate(joined, rows, -2));
}

qn_array qn_flipud(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_flip_axes(a, QN_AXES(0)));
}

qn_array qn_fliplr(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_flip_axes(a, QN_AXES(1)));
}

qn_array qn_matrix_transpose(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_swapaxes(a, -1, -2));
}
