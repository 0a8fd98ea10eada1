/* The functions of formulas that split an array into a tuple of views. */
#include "formula/core/arguments.h"

#include <quern/view.h>
#include <stdlib.h>

enum { ALONG_ROWS, ALONG_COLUMNS, IN_DEPTH, EQUALLY, NEARLY_EQUALLY };

static qn_array run_unstack(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    int axis = qi_axis_at(call, 1);
    int64_t count = qn_dim(a, axis);
    qn_array *slices = qi_room_for(call, count);
    if (!slices)
        return qi_no_array(call->ctx);
    qn_unstack(a, axis, slices, (size_t)count);
    return qi_give_tuple(call, slices, (int)count);
}

/* The `count` bounds in the second argument. Plain numbers are read without the device. */
static int64_t *read_bounds(const qi_call *call, size_t count)
{
    const qi_value *list = &call->arguments[1];
    int64_t *bounds = qi_scope_own(call->ctx, calloc(count + 1, sizeof *bounds));
    for (int i = 0; bounds && i < list->count; i++)
        bounds[i] = qi_value_int(call->ctx, &list->items[i], "each index");
    if (!bounds || qi_is_sequence(list) || count == 0)
        return bounds;
    if (qn_ndim(list->array) != 1 || !qi_is_integer(qn_dtype_of(list->array)))
        qi_raise(call->ctx, QN_ERROR_TYPE, "the indices must be a vector of integers");
    qn_to_host(list->array, QN_I64, bounds, count * sizeof *bounds);
    return bounds;
}

static qn_array run_split(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    int way = call->function->variant, axis = way < EQUALLY ? way : qi_axis_at(call, 2);
    if (way == ALONG_COLUMNS && qn_ndim(a) == 1)
        axis = 0;
    const qi_value *where = &call->arguments[1];
    bool has_bounds = qi_is_sequence(where) || qn_ndim(qi_array_at(call, 1)) > 0;
    int64_t count = qi_is_sequence(where) ? where->count + 1
                    : has_bounds          ? qn_size(where->array) + 1
                                          : qi_max(qi_int_at(call, 1), 0);
    qn_array *parts = qi_room_for(call, count);
    if (!parts)
        return qi_no_array(call->ctx);
    if (has_bounds)
        qn_split_between(a, axis, read_bounds(call, (size_t)count - 1), parts, (size_t)count);
    else
        (way == NEARLY_EQUALLY ? qn_array_split : qn_split_equally)(a, axis, parts, (size_t)count);
    return qi_give_tuple(call, parts, (int)count);
}

#define SPLIT "ary, indices_or_sections"

static const qi_function FUNCTIONS[] = {
    {"unstack", "x, axis=0", "the tuple of the slices along an axis", run_unstack},
    {"split", SPLIT ", axis=0", "the tuple of equal parts, or of those between indices", run_split,
     .variant = EQUALLY},
    {"array_split", SPLIT ", axis=0", "split, whose parts may differ in length by one", run_split,
     .variant = NEARLY_EQUALLY},
    {"vsplit", SPLIT, "split along the first axis", run_split, .variant = ALONG_ROWS},
    {"hsplit", SPLIT, "split along the second axis, or the only one", run_split,
     .variant = ALONG_COLUMNS},
    {"dsplit", SPLIT, "split along the third axis", run_split, .variant = IN_DEPTH},
};

const qi_topic qi_topic_splits = {"Splitting", FUNCTIONS, QI_COUNT(FUNCTIONS)};
