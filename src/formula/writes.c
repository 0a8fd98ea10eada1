/* The statements a[index] = value, a[index] += value and a += value. */
#include "formula/machine.h"

#include <quern/sparse.h>
#include <string.h>

/* NumPy's casting rule 'same_kind' allows a move to the right in this order, and any within a kind.
 */
static bool check_casting(qn_context *ctx, qn_dtype from, qn_dtype to)
{
    static const char KINDS[] = "buifc";
    return ctx->status || strchr(KINDS, qi_types[from].kind) <= strchr(KINDS, qi_types[to].kind) ||
           qi_fail(ctx, QN_ERROR_TYPE,
                   "the result is %s, which cannot be cast in place to %s; convert with astype",
                   qi_types[from].name, qi_types[to].name);
}

/* Single numbers do not change in place, in NumPy or in Python, and neither do sparse matrices. */
static bool changes_in_place(const qi_value *value)
{
    return value->kind == QI_VALUE_ARRAY && qn_ndim(value->array) > 0 &&
           !qn_is_sparse(value->array);
}

static qi_value combine(qi_machine *m, const qi_syntax *write, qi_value old, qi_value value)
{
    const qi_syntax item = {
        QI_SYNTAX_OPERATOR, write->offset, 2, {write->function, (int)strlen(write->function)}};
    const qi_value result = qi_apply_item(m, &item, (const qi_value[]){old, value});
    if (!changes_in_place(&old) || m->ctx->status)
        return result;
    check_casting(m->ctx, qn_dtype_of(result.array), qn_dtype_of(old.array));
    if (qn_ndim(result.array) != qn_ndim(old.array))
        qi_raise(m->ctx, QN_ERROR_SHAPE, "a result of %d axes cannot be written in place of %d",
                 qn_ndim(result.array), qn_ndim(old.array));
    return result;
}

static bool is_shared_unseen(const qi_machine *m)
{
    for (size_t i = 0; i <= m->name_mask; i++)
        if (m->names[i].is_bound && m->names[i].may_share && m->names[i].value.mark)
            return true;
    return false;
}

static bool has_same_shape(qi_machine *m, const qi_value *a, const qi_value *b)
{
    const qi_value first = qi_intercept_unary(m->ctx, m->options, "shape", a),
                   second = qi_intercept_unary(m->ctx, m->options, "shape", b);
    bool is_same = first.count == second.count;
    for (int i = 0; is_same && i < first.count; i++)
        is_same = qi_value_int(m->ctx, &first.items[i], "a length") ==
                  qi_value_int(m->ctx, &second.items[i], "a length");
    return is_same;
}

/* Only an interceptor knows where the elements of its arrays are, so the name gets a new array.
 * That is the same as a write if no other name can see the old one. */
static void replace_marked(qi_machine *m, qi_span name, const qi_value *old, qi_value result)
{
    if (is_shared_unseen(m))
        qi_raise(m->ctx, QN_ERROR_UNSUPPORTED,
                 "a sharded or otherwise marked array cannot change in place while a name holds a "
                 "view of one; write a = a + b");
    if (!m->ctx->status && !has_same_shape(m, old, &result))
        qi_raise(m->ctx, QN_ERROR_SHAPE, "the result does not have the shape of the target");
    const qi_value operands[] = {result, {QI_VALUE_DTYPE, qn_dtype_of(old->array)}};
    qi_value converted = qi_intercept_call(m->ctx, m->options, (qi_span){"astype", 6}, operands, 2);
    converted.temporary = true;
    qn_free(result.array);
    qi_bind(m, name, converted);
}

static void update_name(qi_machine *m, const qi_syntax *write, const qi_value *operands)
{
    qi_value result = combine(m, write, operands[0], operands[1]);
    if (m->ctx->status)
        return;
    if (!changes_in_place(operands)) {
        result.temporary = result.kind == QI_VALUE_ARRAY;
        qi_bind(m, write->name, result);
    } else if (operands->mark || result.mark) {
        replace_marked(m, write->name, operands, result);
    } else {
        qn_assign(operands->array, result.array);
        qn_free(result.array);
    }
}

void qi_run_write(qi_machine *m, const qi_syntax *item, const qi_value *operands)
{
    qn_context *ctx = m->ctx;
    int count = item->children;
    if (count == 2) {
        update_name(m, item, operands);
        return;
    }
    qi_value *changed = qi_sequence_value(ctx, QI_VALUE_TUPLE, operands, count).items;
    if (changed && item->function) {
        const qi_value old = qi_intercept_subscript(ctx, m->options, operands, count - 1);
        if (!ctx->status)
            changed[count - 1] = combine(m, item, old, operands[count - 1]);
    }
    ctx->place.operation = NULL;
    if (!ctx->status)
        qi_intercept_write(ctx, m->options, changed, count);
}

/* Whether the indices are integers and slices to NumPy, though only the device knows an integer. */
static bool hides_integer(const qi_value *indices, int count)
{
    bool hides = false;
    if (count == 1 && indices->kind == QI_VALUE_TUPLE)
        return hides_integer(indices->items, indices->count);
    for (const qi_value *index = indices; index < indices + count; index++) {
        if (qi_is_sequence(index))
            return false;
        if (index->kind != QI_VALUE_ARRAY)
            continue;
        if (qn_ndim(index->array) > 0 || qn_dtype_of(index->array) == QN_BOOL)
            return false;
        hides |= qi_is_integer(qn_dtype_of(index->array)) &&
                 !qi_weak_value(index->array, &(qi_scalar){0});
    }
    return hides;
}

qi_value qi_guard_subscript(qi_machine *m, qi_value result, const qi_value *operands, int count)
{
    if (!m->parsed->writes || operands->kind != QI_VALUE_ARRAY || result.mark || m->ctx->status)
        return result;
    /* As in NumPy, t = a[0]; a[0] = a[1]; a[1] = t swaps two elements. */
    if (qn_ndim(result.array) == 0) {
        qn_array element = result.array;
        result.array = qn_copy(element);
        qn_free(element);
    } else if (operands->mark || hides_integer(operands + 1, count - 1)) {
        /* It is a copy where NumPy has a view, so a write to it would be lost. A row of a sharded
         * array, which every rank gets, is one too. */
        qi_array *gathered = qi_array_get_any(m->ctx, result.array);
        if (gathered)
            gathered->read_only = true;
    }
    return result;
}
