/* The parts of a formula that Python itself computes, and not NumPy. */
#include "formula/python.h"

#include "graph/ops.h"

#include <quern/array.h>

/* Enough for shapes and small tables. Each item is a whole value, and names can double a list. */
enum { MOST_JOINED = 4096 };

static bool read_number(qn_array a, qi_scalar *number)
{
    if (qi_weak_value(a, number))
        return true;
    char element[16];
    const qn_dtype dtype = qn_dtype_of(a);
    if (qn_to_host(a, dtype, element, sizeof element) != QN_OK)
        return false;
    *number = qi_scalar_load(dtype, element);
    return true;
}

qn_array qi_python_item(qn_array a)
{
    qi_scalar number;
    if (!read_number(a, &number))
        return qi_no_array(a.context);
    if (qi_is_inexact(number.dtype))
        number = qi_scalar_cast(number, qi_is_complex(number.dtype) ? QN_C128 : QN_F64);
    else if (number.dtype != QN_BOOL)
        number = number.dtype == QN_U64 ? qi_scalar_uint((uint64_t)number.integer)
                                        : qi_scalar_int(number.integer);
    return qi_wrap(a.context, qi_node_weak(number, false));
}

bool qi_python_number(qn_context *ctx, qi_span name, const qi_value *operand, qi_value *result)
{
    qn_dtype dtype = qi_span_is(name, "int")       ? QN_I64
                     : qi_span_is(name, "float")   ? QN_F64
                     : qi_span_is(name, "complex") ? QN_C128
                                                   : QN_DEFAULT_DTYPE;
    if (!dtype || operand->kind != QI_VALUE_ARRAY || operand->mark || operand->keyword.length ||
        qn_ndim(operand->array) > 0)
        return false;
    *result = qi_array_value(qi_no_array(ctx));
    qi_scalar number;
    if (!read_number(operand->array, &number))
        return true;
    if (dtype == QN_I64 && !qi_scalar_fits(number, dtype))
        dtype = QN_U64;
    if (!qi_scalar_fits(number, dtype) || (qi_is_complex(number.dtype) && dtype != QN_C128))
        qi_raise(ctx, QN_ERROR_TYPE, "%.*s() cannot hold %s", name.length, name.start,
                 qi_scalar_show(number).text);
    else
        result->array = qi_wrap(ctx, qi_node_weak(qi_scalar_cast(number, dtype), false));
    return true;
}

/* `first`, `times` over, and then `rest` unless that is NULL. */
static qi_value join(qn_context *ctx, const qi_value *first, int64_t times, const qi_value *rest,
                     int64_t *made)
{
    const int64_t repeated = first->count * qi_min(times, MOST_JOINED + 1);
    const int64_t count = repeated + (rest ? rest->count : 0);
    *made += count;
    if (*made > MOST_JOINED) {
        qi_raise(ctx, QN_ERROR_LIMIT,
                 "+ and * make at most %d items of lists; use concatenate or tile", MOST_JOINED);
        return (qi_value){QI_VALUE_NONE};
    }
    qi_value joined = qi_sequence_value(ctx, first->kind, NULL, (int)count);
    for (int i = 0; i < joined.count; i++) {
        joined.items[i] =
            rest && i >= repeated ? rest->items[i - repeated] : first->items[i % first->count];
        joined.mark = joined.mark ? joined.mark : joined.items[i].mark;
    }
    return joined;
}

static bool is_count(const qi_value *value, int64_t *count)
{
    qi_scalar number;
    if (value->kind != QI_VALUE_ARRAY || value->mark || !qi_weak_value(value->array, &number) ||
        qi_is_inexact(number.dtype))
        return false;
    *count = number.dtype == QN_U64 ? INT64_MAX : qi_max(0, number.integer);
    return true;
}

static bool holds(const qi_op *test, const qi_scalar *pair)
{
    qi_scalar truth;
    return qi_fold(test, pair, &truth) && truth.integer;
}

/* The first items that differ decide, or else the lengths. */
static qi_value compare(qn_context *ctx, const qi_op *test, const qi_value *operands)
{
    qi_scalar pair[2];
    bool differ = false;
    for (int i = 0; !differ && i < operands[0].count && i < operands[1].count; i++) {
        for (int side = 0; side < 2; side++) {
            const qi_value *item = &operands[side].items[i];
            if (item->kind != QI_VALUE_ARRAY || !qi_weak_value(item->array, &pair[side])) {
                qi_raise(ctx, QN_ERROR_TYPE,
                         "only lists of plain numbers can be compared; put array() around one");
                return (qi_value){QI_VALUE_NONE};
            }
        }
        differ = holds(&qi_ops[QI_NOT_EQUAL], pair);
    }
    for (int side = 0; !differ && side < 2; side++)
        pair[side] = qi_scalar_int(operands[side].count);
    return qi_array_value(qi_literal(ctx, qi_scalar_bool(holds(test, pair))));
}

bool qi_python_operator(qn_context *ctx, qi_span name, const qi_value *operands, int64_t *made,
                        qi_value *result)
{
    static const qi_op_id TESTS[] = {QI_EQUAL,      QI_NOT_EQUAL, QI_LESS,
                                     QI_LESS_EQUAL, QI_GREATER,   QI_GREATER_EQUAL};
    const int side = !qi_is_sequence(operands);
    if (!qi_is_sequence(&operands[side]))
        return false;
    int64_t times;
    if (qi_span_is(name, "multiply") && is_count(&operands[1 - side], &times)) {
        *result = join(ctx, &operands[side], times, NULL, made);
        return true;
    }
    if (!qi_is_sequence(&operands[1 - side]))
        return false;
    if (qi_span_is(name, "add")) {
        *result = join(ctx, operands, 1, operands + 1, made);
        return true;
    }
    for (size_t i = 0; i < QI_COUNT(TESTS); i++) {
        if (qi_span_is(name, qi_ops[TESTS[i]].name)) {
            *result = compare(ctx, &qi_ops[TESTS[i]], operands);
            return true;
        }
    }
    return false;
}
