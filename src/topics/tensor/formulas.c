/* The contractions of formulas. */
#include "formula/function.h"

#include <quern/tensor.h>
#include <quern/view.h>
#include <stdlib.h>

/* Spells a list of labels as subscripts. The letters are NumPy's, and sort as the labels do. */
static void spell_labels(qn_context *ctx, const qi_value *given, qi_text *text)
{
    static const char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    const int highest = (int)sizeof LETTERS - 2;
    const qi_value labels = qi_as_sequence(ctx, given);
    if (!qi_is_sequence(&labels))
        qi_raise(ctx, QN_ERROR_TYPE, "the labels must be a list such as [0, 1], not %s",
                 qi_value_noun(given));
    for (int i = 0; !ctx->status && i < labels.count; i++) {
        if (labels.items[i].kind == QI_VALUE_ELLIPSIS) {
            qi_text_put(text, "...");
            continue;
        }
        int64_t label = qi_value_int(ctx, &labels.items[i], "each label");
        if (label < 0 || label > highest)
            qi_raise(ctx, QN_ERROR_ARGUMENT, "a label is from 0 to %d, not %lld", highest,
                     (long long)label);
        else
            qi_text_append(text, &LETTERS[label], 1);
    }
}

/* The form einsum(a, [0, 1], b, [1, 2], [0, 2]), where the result's list may be left out. */
static qn_array einsum_of_lists(qi_call *call)
{
    qn_context *ctx = call->ctx;
    const qi_value *rest = &call->arguments[1];
    size_t count = ((size_t)rest->count + 1) / 2;
    qn_array *operands = qi_scope_own(ctx, calloc(count, sizeof *operands));
    qi_text text = {0};
    for (size_t i = 0; operands && i < count; i++) {
        const qi_value *operand = i ? &rest->items[2 * i - 1] : &call->arguments[0];
        operands[i] = qi_value_array(ctx, operand, "each operand");
        qi_text_put(&text, i ? "," : "");
        spell_labels(ctx, &rest->items[2 * i], &text);
    }
    if (rest->count % 2 == 0) {
        qi_text_put(&text, "->");
        spell_labels(ctx, &rest->items[rest->count - 1], &text);
    }
    const char *subscripts = qi_scope_own_text(ctx, &text);
    return ctx->status ? qi_no_array(ctx) : qn_einsum(subscripts, operands, count);
}

static qn_array run_einsum(qi_call *call)
{
    const qi_value *subscripts = &call->arguments[0];
    if (subscripts->kind != QI_VALUE_STRING)
        return einsum_of_lists(call);
    qi_text text = {0};
    qi_text_append(&text, subscripts->text.start, (size_t)subscripts->text.length);
    const char *string = qi_scope_own_text(call->ctx, &text);
    size_t count;
    const qn_array *operands = qi_arrays_at(call, 1, &count);
    return qn_einsum(string, operands, count);
}

static qn_array run_multi_dot(qi_call *call)
{
    size_t count;
    const qn_array *arrays = qi_arrays_at(call, 0, &count);
    return qn_multi_dot(arrays, count);
}

static qn_array run_tensordot(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), b = qi_array_at(call, 1);
    const qi_value pair = qi_as_sequence(call->ctx, &call->arguments[2]);
    if (!qi_is_sequence(&pair))
        return qn_tensordot(a, b, qi_axis_at(call, 2));
    if (pair.count != 2) {
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "'axes' must be a count, or two lists of axes");
        return qi_no_array(call->ctx);
    }
    qn_axes lists[2];
    for (int i = 0; i < 2; i++) {
        call->arguments[2] = pair.items[i];
        lists[i] = qi_axes_at(call, 2);
    }
    return qn_tensordot_axes(a, b, lists[0], lists[1]);
}

static qn_array run_vecdot(qi_call *call)
{
    return qn_vecdot(qi_array_at(call, 0), qi_array_at(call, 1), qi_axis_at(call, 2));
}

/* The listed axes move to the end. */
static qn_array run_tensorsolve(qi_call *call)
{
    qn_array a = qi_array_at(call, 0);
    qn_axes moved = qi_axes_at(call, 2), order = {0};
    uint32_t mask;
    if (moved.count && qi_check_axes(call->ctx, &moved, qn_ndim(a), &mask)) {
        for (int axis = 0; axis < qn_ndim(a); axis++)
            if (!(mask >> axis & 1))
                order.axis[order.count++] = axis;
        for (int i = 0; i < moved.count; i++)
            order.axis[order.count++] = moved.axis[i];
        a = qn_transpose_axes(a, order);
    }
    return qn_tensorsolve(a, qi_array_at(call, 1));
}

static qn_array run_tensorinv(qi_call *call)
{
    return qn_tensorinv(qi_array_at(call, 0), qi_axis_at(call, 1));
}

static const qi_function FUNCTIONS[] = {
    {"einsum", "subscripts, *operands, optimize=True",
     "a sum of products in Einstein's notation, always in a good order", run_einsum},
    {"multi_dot", "arrays", "a chain of matrix products, in the best order", run_multi_dot},
    {"tensordot", "a, b, axes=2", "the sum of products over pairs of axes", run_tensordot},
    {"vecdot", "a, b, *, axis=-1", "sum(conj(a) * b) along an axis", run_vecdot},
    {"tensorsolve", "a, b, axes=None", "x with tensordot(a, x, x.ndim) = b", run_tensorsolve},
    {"tensorinv", "a, ind=2", "the inverse under tensordot", run_tensorinv},
};

const qi_topic qi_topic_tensor = {"Contractions", FUNCTIONS, QI_COUNT(FUNCTIONS)};
