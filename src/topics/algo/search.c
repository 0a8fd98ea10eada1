/* Looks values up in a sorted vector. */
#include "array/reader.h"
#include "graph/promote.h"
#include "topics/algo/support.h"

#include <quern/elementwise.h>
#include <quern/sort.h>
#include <quern/view.h>

extern const char qi_cl_search[];

enum { CHUNK_VALUES = 1 << 11 };

static bool launch(qn_context *ctx, qi_node *sorted, qi_node *values, qn_side side, qi_buffer *out)
{
    qi_buffer *table = qi_computed(ctx, sorted, NULL);
    if (!table)
        return false;
    qi_reader reader;
    if (qi_reader_open(ctx, &reader, &values, 1, 1, QI_OWN_ARGUMENT_BYTES)) {
        qn_dtype place_type = qi_place_type(sorted->size);
        int group = ctx->device.tuning.group_size;
        int64_t share = ctx->device.tuning.chunks ? CHUNK_VALUES : 1;
        qi_add_types(&reader.source, "", values->dtype, 1);
        qi_text_add(&reader.source, "typedef %s place_t;\n", qi_types[place_type].value);
        qi_kernel *kernel =
            qi_kernel_for_group(ctx, qi_cl_search, "search_sorted", &reader.source, &group);
        qi_arg_buffer(&reader.args, table);
        qi_arg_buffer(&reader.args, out);
        qi_arg_index(&reader.args, sorted->size, place_type == QN_I64);
        qi_arg_index(&reader.args, values->size, reader.wide);
        qi_arg_index(&reader.args, share, reader.wide);
        qi_arg_int(&reader.args, side == QN_SIDE_RIGHT);
        qi_launch_groups(ctx, kernel, qi_divide_up(values->size, share * group), group,
                         &reader.args);
    }
    qi_reader_close(&reader);
    qi_buffer_release(table);
    return !ctx->status;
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
    qn_dtype dtype = common_type(ctx, sorted, values);
    if (ctx->status)
        return qi_no_array(ctx);
    qn_shape shape = qn_shape_of(values);
    qn_dtype place_type = qi_place_type(qn_size(sorted));
    qi_node *table = qi_read(ctx, qn_astype(sorted, dtype));
    qi_node *wanted = qi_read(ctx, qn_astype(values, dtype));
    qi_buffer *out = table && wanted ? qi_buffer_for(ctx, place_type, wanted->size) : NULL;
    if (out && wanted->size)
        launch(ctx, table, wanted, side, out);
    qi_node_release(table);
    qi_node_release(wanted);
    return qi_wrap_buffer(ctx, place_type, &shape, out);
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
