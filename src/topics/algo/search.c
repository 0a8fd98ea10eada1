/* Looks values up in a sorted vector. */
#include "graph/promote.h"
#include "shard/rules.h"
#include "topics/algo/support.h"
#include "topics/common/template.h"

#include <quern/elementwise.h>
#include <quern/sort.h>
#include <quern/view.h>

extern const char qi_cl_search[];

enum { CHUNK_VALUES = 1 << 11 };

/* The one parameter is a qn_side, as an int32. The inputs are the sorted vector and the values. */
static void launch(qn_context *ctx, const void *parameters, const qn_array *inputs,
                   qn_array *outputs)
{
    (void)outputs;
    int64_t length = qn_size(inputs[0]), size = qn_size(inputs[1]);
    const qi_spec result = {qi_place_type(length), qn_shape_of(inputs[1])};
    qi_buffer *table = qi_elements_of(inputs[0]);
    qi_template kernel;
    if (qi_template_open(&kernel, inputs[1], 1, qi_shape_size(&result.shape), 1)) {
        int group = ctx->device.tuning.group_size;
        int64_t share = ctx->device.tuning.chunks ? CHUNK_VALUES : 1;
        qi_add_types(&kernel.source, "", qn_dtype_of(inputs[1]), 1);
        qi_text_add(&kernel.source, "typedef %s place_t;\n", qi_types[result.dtype].value);
        qi_arg_input(&kernel.args, table);
        qi_arg_index(&kernel.args, length, qi_is_wide(length));
        qi_arg_index(&kernel.args, size, kernel.wide);
        qi_arg_index(&kernel.args, share, kernel.wide);
        qi_arg_int(&kernel.args, *(const int32_t *)parameters == QN_SIDE_RIGHT);
        qi_kernel *built =
            qi_kernel_for_group(ctx, qi_cl_search, "search_sorted", &kernel.source, &group);
        qi_launch_groups(ctx, built, qi_divide_up(size, share * group), group, &kernel.args);
    }
    qi_template_close(&kernel);
    qi_buffer_release(table);
}

/* The type in which the two are compared. As in NumPy, a number is not weak here. */
static qn_dtype common_type(qn_context *ctx, qn_array a, qn_array b)
{
    if (!qi_array_get(ctx, a) || !qi_array_get(ctx, b))
        return QN_DEFAULT_DTYPE;
    return qi_computed_as(qi_fit(ctx, qi_promote(qn_dtype_of(a), qn_dtype_of(b))));
}

/* The places, in the type of qi_place_type. */
static qn_array search(qn_context *ctx, qn_array sorted, qn_array values, qn_side side)
{
    static const qi_primitive SEARCH = {"searchsorted", QI_FUSION_TEMPLATE, .body = launch,
                                        .no_vjp = "it gives integers", .shard = qi_shard_lookup};
    qn_dtype dtype = common_type(ctx, sorted, values);
    if (ctx->status)
        return qi_no_array(ctx);
    const qi_spec result = {qi_place_type(qn_size(sorted)), qn_shape_of(values)};
    if (qn_size(sorted) == 0)
        return qn_zeros(ctx, result.dtype, result.shape);
    const qn_array inputs[] = {qn_astype(sorted, dtype), qn_astype(values, dtype)};
    return qi_apply_for_one(&SEARCH, &(int32_t){side}, sizeof(int32_t), inputs, 2, result);
}

qn_array qn_searchsorted(qn_array sorted, qn_array values, qn_side side)
{
    qn_context *ctx = qi_either_context(sorted, values);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(sorted);
    if (qi_array_get(ctx, sorted) && shape.rank != 1)
        qi_raise(ctx, QN_ERROR_SHAPE, "the sorted array has shape %s, and must be a vector",
                 qi_shape_show(&shape).text);
    if (side != QN_SIDE_LEFT && side != QN_SIDE_RIGHT)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the side %d is neither QN_SIDE_LEFT nor QN_SIDE_RIGHT",
                 (int)side);
    return qi_end(&call, qn_astype(search(ctx, sorted, values, side), qi_fit(ctx, QN_I64)));
}

qn_array qn_isin(qn_array a, qn_array set)
{
    qn_context *ctx = qi_either_context(a, set);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_dtype dtype = common_type(ctx, a, set);
    int64_t size = ctx->status ? 0 : qn_size(set);
    if (!size)
        return qi_end(&call, qn_zeros(ctx, QN_BOOL, qn_shape_of(a)));
    /* uint64 and a signed type meet in a float, which would round. A member of the set keeps its
     * value in the set's own type, and qn_equal compares such a pair exactly. */
    if (qi_is_integer(qn_dtype_of(a)) && qi_is_integer(qn_dtype_of(set)) && !qi_is_integer(dtype))
        dtype = qn_dtype_of(set);
    qn_array wanted = qn_astype(a, dtype), sorted = qn_sort(qn_astype(qn_ravel(set), dtype));
    /* Without the last element, every place found is that of an element. */
    qn_array places = search(ctx, qn_slice(sorted, 0, 0, size - 1, 1), wanted, QN_SIDE_LEFT);
    return qi_end(&call, qn_equal(qi_gathered(sorted, places), a));
}
