/* The functions of formulas that take slices out of an array, put them in, and pack bits. */
#include "formula/core/arguments.h"

#include <quern/rearrange.h>
#include <quern/view.h>

/* The second argument. A slice stands for the indices that it picks along the axis. */
static qn_array indices_along(const qi_call *call, qn_array a, int axis)
{
    if (call->arguments[1].kind != QI_VALUE_SLICE)
        return qi_array_at(call, 1);
    const qi_value all =
        qi_array_value(qn_arange_int(call->ctx, QN_DEFAULT_DTYPE, 0, qn_dim(a, axis), 1));
    return qi_subscript(call->ctx, &all, &call->arguments[1], 1).array;
}

static qn_array run_delete(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 2, &axis);
    return qn_delete(a, indices_along(call, a, axis), axis);
}

static qn_array run_insert(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 3, &axis);
    return qn_insert(a, indices_along(call, a, axis), qi_array_at(call, 2), axis);
}

static qn_array run_resize(qi_call *call)
{
    return qn_resize(qi_array_at(call, 0), qi_shape_at(call, 1));
}

static qn_array run_trim_zeros(qi_call *call)
{
    int ends = qi_choice_at(call, 1, "f|b|fb|bf");
    uint32_t flags = (ends != 1 ? QN_TRIM_FRONT : 0) | (ends != 0 ? QN_TRIM_BACK : 0);
    return qn_trim_zeros(qi_array_at(call, 0), flags, qi_axes_at(call, 2));
}

static qn_array run_packbits(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 1, &axis);
    return qn_packbits(a, axis, (qn_bit_order)qi_choice_at(call, 2, "big|little"));
}

static qn_array run_unpackbits(qi_call *call)
{
    int axis;
    qn_array a = qi_array_and_axis(call, 1, &axis);
    qn_array bits = qn_unpackbits(a, axis, (qn_bit_order)qi_choice_at(call, 3, "big|little"));
    if (!qi_given(call, 2) || !qi_check_axis(call->ctx, &axis, qn_ndim(bits)))
        return bits;
    int64_t count = qi_int_at(call, 2), length = qn_dim(bits, axis), widths[2 * QN_MAX_RANK] = {0};
    if (count < -length)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "'count' leaves out more than the %lld bits",
                 (long long)length);
    if (count <= length)
        return qn_slice(bits, axis, 0, count, 1);
    widths[2 * axis + 1] = count - length;
    return qn_pad(bits, widths, 2 * (size_t)qn_ndim(bits), QN_PAD_ZERO);
}

static const qi_function FUNCTIONS[] = {
    {"delete", "arr, obj, axis=None", "without the slices at the indices", run_delete},
    {"insert", "arr, obj, values, axis=None", "with values before the slices at the indices",
     run_insert},
    {"resize", "a, new_shape", "the elements, repeated or cut short to fill the shape", run_resize},
    {"trim_zeros", "filt, trim='fb', axis=None", "without the zeros at the front and the back",
     run_trim_zeros},
    {"packbits", "a, axis=None, bitorder='big'", "each eight truth values as a byte", run_packbits},
    {"unpackbits", "a, axis=None, count=None, bitorder='big'", "the bits of each byte",
     run_unpackbits},
};

const qi_topic qi_topic_editing = {"Editing", FUNCTIONS, QI_COUNT(FUNCTIONS)};
