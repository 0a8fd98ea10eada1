/* The functions of formulas that shift, repeat and pad arrays, and make grids. */
#include "formula/function.h"

#include <quern/rearrange.h>
#include <quern/view.h>

/* Shifts and axes are broadcast against each other. */
static qn_array run_roll(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_shape shifts = qi_shape_at(call, 1);
    qn_axes axes = qi_axes_at(call, 2);
    if (shifts.rank != axes.count && shifts.rank != 1 && axes.count > 1)
        qi_raise(call->ctx, QN_ERROR_SHAPE, "%d shifts do not fit %d axes", shifts.rank,
                 axes.count);
    int count = shifts.rank == 1 && qi_given(call, 2) ? axes.count : shifts.rank;
    for (int i = 0; i < count && !call->ctx->status; i++) {
        int64_t shift = shifts.dims[i % shifts.rank];
        a = axes.count ? qn_roll_axis(a, shift, axes.axis[i % axes.count]) : qn_roll(a, shift);
    }
    return qn_copy(a);
}

static qn_array run_tile(qi_call *call)
{
    return qn_tile(qi_array_at(call, 0), qi_shape_at(call, 1));
}

static qn_array run_repeat(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), times = qi_array_at(call, 1);
    return qi_given(call, 2) ? qn_repeat_axis(a, times, qi_axis_at(call, 2)) : qn_repeat(a, times);
}

/* Item `index` of a sequence of `count`, to which one item or a lone value is broadcast. */
static qi_value side_of(qn_context *ctx, qi_value value, int index, int count)
{
    if (!qi_is_sequence(&value))
        return value;
    if (value.count == 1 || value.count == count)
        return qi_as_sequence(ctx, &value.items[index % value.count]);
    qi_raise(ctx, QN_ERROR_SHAPE, "give one item, a pair, or a pair for each axis");
    return value;
}

/* The item for one side of an axis, from a value, a pair or a pair for each axis. */
static qi_value for_side(const qi_call *call, int index, int side, int rank)
{
    qi_value value = qi_as_sequence(call->ctx, &call->arguments[index]);
    if (qi_is_sequence(&value) && value.count > 0) {
        qi_value first = qi_as_sequence(call->ctx, value.items);
        value = qi_is_sequence(&first) ? side_of(call->ctx, value, side / 2, rank) : value;
    }
    return side_of(call->ctx, value, side % 2, 2);
}

static void read_sides(const qi_call *call, int index, int rank, const char *what, int64_t *sides)
{
    for (int side = 0; side < 2 * rank; side++) {
        qi_value item = for_side(call, index, side, rank);
        sides[side] = qi_value_int(call->ctx, &item, what);
    }
}

static qn_array run_pad(qi_call *call)
{
    qn_context *ctx = call->ctx;
    qn_array a = qi_array_at(call, 0);
    int rank = qn_ndim(a);
    int mode = qi_choice_at(
        call, 2, "constant|edge|reflect|symmetric|wrap|linear_ramp|maximum|mean|median|minimum");
    int64_t widths[2 * QN_MAX_RANK] = {0}, lengths[2 * QN_MAX_RANK] = {0};
    size_t count = (size_t)qi_max(2 * rank, 1);
    read_sides(call, 1, rank, "a width", widths);
    if (mode != QN_PAD_ZERO && qi_given(call, 3))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "'constant_values' needs the mode 'constant'");
    if (mode != QN_PAD_LINEAR_RAMP && qi_given(call, 4))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "'end_values' needs the mode 'linear_ramp'");
    if (qi_given(call, 5)) {
        read_sides(call, 5, rank, "a length", lengths);
        return qn_pad_statistic(a, widths, count, (qn_pad_mode)mode, lengths);
    }
    if (qi_given(call, 4))
        return qn_pad_ramp(a, widths, count, qi_array_at(call, 4));
    if (!qi_given(call, 3))
        return qn_pad(a, widths, count, (qn_pad_mode)mode);
    if (!qi_is_sequence(&call->arguments[3]) && qn_ndim(qi_array_at(call, 3)) == 0)
        return qn_pad_constant(a, widths, count, qi_array_at(call, 3));
    for (int side = 0; side < 2 * rank; side++) {
        int64_t one_side[2 * QN_MAX_RANK] = {0};
        one_side[side] = widths[side];
        qi_value constant = for_side(call, 3, side, rank);
        a = qn_pad_constant(a, one_side, count, qi_value_array(ctx, &constant, "a constant"));
    }
    return a;
}

static qn_array run_meshgrid(qi_call *call)
{
    size_t count;
    qn_array *arrays = qi_arrays_at(call, 0, &count);
    uint32_t flags = (qi_flag_at(call, 1) ? QN_MESHGRID_SPARSE : 0) |
                     (qi_choice_at(call, 2, "xy|ij") ? QN_MESHGRID_IJ : 0);
    qn_meshgrid(arrays, count, flags, arrays);
    return qi_give_tuple(call, arrays, (int)count);
}

enum { DIAGONAL, UPPER, LOWER };

static qn_array run_by_diagonal(qi_call *call)
{
    int part = call->function->variant;
    return (part == DIAGONAL ? qn_diag
            : part == UPPER  ? qn_triu
                             : qn_tril)(qi_array_at(call, 0), qi_int_at(call, 1));
}

static const qi_function FUNCTIONS[] = {
    {"roll", "a, shift, axis=None", "shifted, with what falls off the end at the start", run_roll},
    {"tile", "A, reps", "the whole array, repeated along each axis", run_tile},
    {"repeat", "a, repeats, axis=None", "each element, repeated", run_repeat},
    {"pad",
     "array, pad_width, mode='constant', *, constant_values=None, end_values=None, "
     "stat_length=None",
     "with borders: constant, edge, reflect, symmetric, wrap, linear_ramp, maximum, mean, median "
     "or minimum",
     run_pad},
    {"outer", "a, b", "each element of a times each of b", qi_run_binary, .binary = qn_outer},
    {"meshgrid", "*xi, sparse=False, indexing='xy', copy=True",
     "the tuple of coordinates on a grid", run_meshgrid},
    {"diag", "v, k=0", "a matrix from its diagonal, or the reverse", run_by_diagonal,
     .variant = DIAGONAL},
    {"triu", "m, k=0", "with zeros below diagonal k", run_by_diagonal, .variant = UPPER},
    {"tril", "m, k=0", "with zeros above diagonal k", run_by_diagonal, .variant = LOWER},
};

const qi_topic qi_topic_rearranging = {"Repeating and padding", FUNCTIONS, QI_COUNT(FUNCTIONS)};
