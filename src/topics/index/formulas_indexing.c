/* The functions of formulas that read and write at indices. */
#include "formula/core/arguments.h"
#include "topics/index/put.h"

#include <quern/elementwise.h>
#include <quern/index.h>
#include <quern/view.h>

static qn_index_mode mode_at(const qi_call *call, int index)
{
    return (qn_index_mode)qi_choice_at(call, index, "raise|wrap|clip");
}

static qn_array run_take(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 2, &axis);
    return qn_take_axis(a, qi_array_at(call, 1), axis, mode_at(call, 3));
}

static qn_array run_take_along_axis(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 2, &axis);
    return qn_take_along_axis(a, qi_array_at(call, 1), axis);
}

static qn_array run_select(qi_call *call)
{
    size_t count, choice_count;
    const qn_array *conditions = qi_rows_at(call, 0, &count),
                   *choices = qi_rows_at(call, 1, &choice_count);
    if (count != choice_count)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "%zu conditions do not fit %zu choices", count,
                 choice_count);
    return qn_select(conditions, choices, choice_count, qi_array_at(call, 2));
}

static qn_array run_choose(qi_call *call)
{
    size_t count;
    const qn_array *choices = qi_rows_at(call, 1, &count);
    return qn_choose(qi_array_at(call, 0), choices, count, mode_at(call, 2));
}

/* Formulas change nothing, so the rest give what the array would be after the write. */

static qn_array run_put(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), indices = qi_array_at(call, 1);
    qn_index_mode mode = mode_at(call, 3);
    if (mode != QN_INDEX_RAISE)
        indices = qi_in_range(indices, qn_size(a), mode);
    return qi_after_write(a, (qi_picking){&indices, 1}, qi_array_at(call, 2), QI_WRITE_PUT_FLAT);
}

static qn_array run_put_along_axis(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 3, &axis), indices = qi_array_at(call, 1);
    const qi_picking picking = {&indices, 1, axis, .along = true};
    a = qi_after_write(a, picking, qi_array_at(call, 2), QI_WRITE_PUT);
    return qn_reshape(a, qn_shape_of(qi_array_at(call, 0)));
}

static qn_array run_fill_diagonal(qi_call *call)
{
    qn_array a = qn_copy(qi_array_at(call, 0));
    qn_fill_diagonal(a, qi_array_at(call, 1), qi_flag_at(call, 2) ? QN_DIAGONAL_WRAP : 0);
    return a;
}

enum { WRITING, ADDING, COMBINING };

static qn_array combined(const qi_call *call, qn_array a, qi_picking picking, qn_array values)
{
    const qi_value *op = &call->arguments[3];
    if (op->kind != QI_VALUE_STRING || !qi_span_is(op->text, "subtract"))
        return qi_after_combining(a, picking, values, qi_combiner_at(call, 3));
    /* They are negated in the type of the difference, where unsigned values wrap rightly. */
    qn_array zero = qn_zeros(call->ctx, qn_dtype_of(a), (qn_shape){0});
    return qi_after_combining(a, picking, qn_subtract(zero, values), QN_COMBINE_SUM);
}

static qn_array run_scatter(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), values = qi_array_at(call, 2), lone;
    const qn_array *indices = &lone;
    size_t count = 1;
    if (call->arguments[1].kind == QI_VALUE_TUPLE)
        indices = qi_arrays_at(call, 1, &count);
    else
        lone = qi_array_at(call, 1);
    bool combines = call->function->variant == COMBINING;
    const qi_picking picking = {indices, count, qi_axis_at(call, combines ? 4 : 3)};
    if (combines)
        return combined(call, a, picking, values);
    if (call->function->variant == WRITING)
        return qi_after_write(a, picking, values, QI_WRITE_PUT);
    return qi_after_write(a, picking, values,
                          qi_flag_at(call, 4) ? QI_WRITE_ADD_REPEATABLY : QI_WRITE_ADD);
}

static const qi_function FUNCTIONS[] = {
    {"take", "a, indices, axis=None, *, mode='raise'", "the elements at the indices", run_take},
    {"take_along_axis", "arr, indices, axis=-1", "an element of its own from each line",
     run_take_along_axis},
    {"select", "condlist, choicelist, default=0", "the first choice whose condition holds",
     run_select},
    {"choose", "a, choices, mode='raise'", "at each element, the choice that a names", run_choose},
    {"put", "a, ind, v, mode='raise'", "a, with v at the indices of its flattened form", run_put},
    {"put_along_axis", "arr, indices, values, axis", "arr, with values where take_along_axis reads",
     run_put_along_axis},
    {"fill_diagonal", "a, val, wrap=False", "a, with val on its main diagonal", run_fill_diagonal},
    {"scatter", "a, indices, values, axis=0",
     "a, after a[indices] = values; a tuple indexes several axes", run_scatter, .variant = WRITING},
    {"scatter_add", "a, indices, values, axis=0, *, repeatable=False",
     "a, with each value added at its index", run_scatter, .variant = ADDING},
    {"scatter_reduce", "a, indices, values, op, axis=0",
     "a, after the at of a ufunc such as 'subtract', 'multiply', 'maximum' or 'bitwise_or'",
     run_scatter, .variant = COMBINING},
};

const qi_topic qi_topic_indexing = {"Indexing", FUNCTIONS, QI_COUNT(FUNCTIONS)};
