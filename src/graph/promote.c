/* NumPy 2's type promotion. */
#include "graph/promote.h"

static int class_of(qn_dtype dtype)
{
    return dtype == QN_BOOL ? 0 : qi_is_integer(dtype) ? 1 : qi_is_float(dtype) ? 2 : 3;
}

qn_dtype qi_float_for(qn_dtype dtype)
{
    size_t size = qi_types[dtype].size;
    return qi_is_inexact(dtype) ? dtype : size == 1 ? QN_F16 : size == 2 ? QN_F32 : QN_F64;
}

qn_dtype qi_sum_type(qn_dtype dtype)
{
    return qi_is_inexact(dtype) ? dtype : qi_is_unsigned(dtype) ? QN_U64 : QN_I64;
}

qn_dtype qi_complex_for(qn_dtype dtype)
{
    return qi_types[dtype].component == QN_F64 ? QN_C128 : QN_C64;
}

static qn_dtype larger(qn_dtype a, qn_dtype b)
{
    return qi_types[a].size >= qi_types[b].size ? a : b;
}

qn_dtype qi_promote(qn_dtype a, qn_dtype b)
{
    if (a == b || b == QN_BOOL)
        return a;
    if (a == QN_BOOL)
        return b;
    if (qi_is_inexact(a) || qi_is_inexact(b)) {
        qn_dtype real =
            larger(qi_types[qi_float_for(a)].component, qi_types[qi_float_for(b)].component);
        return qi_is_complex(a) || qi_is_complex(b) ? qi_complex_for(real) : real;
    }
    if (qi_is_signed(a) == qi_is_signed(b))
        return larger(a, b);
    qn_dtype with_sign = qi_is_signed(a) ? a : b, without = qi_is_signed(a) ? b : a;
    return without == QN_U64
               ? QN_F64
               : larger(with_sign, qi_dtype_find('i', 2 * (size_t)qi_types[without].size));
}

/* With `as_floats`, each array's type is first made a float. */
static qn_dtype common(qi_node *const *nodes, int count, bool as_floats)
{
    qn_dtype strong = QN_DEFAULT_DTYPE, weak = QN_BOOL;
    for (int i = 0; i < count; i++) {
        qn_dtype dtype = nodes[i]->dtype;
        if (nodes[i]->weak) {
            weak = dtype > weak ? dtype : weak;
        } else {
            dtype = as_floats ? qi_float_for(dtype) : dtype;
            strong = strong ? qi_promote(strong, dtype) : dtype;
        }
    }
    if (strong && class_of(weak) <= class_of(strong))
        return strong;
    return strong && qi_is_float(strong) ? qi_complex_for(strong) : weak;
}

qn_dtype qi_common_type(qi_node *const *nodes, int count)
{
    return common(nodes, count, false);
}

qn_dtype qi_operand_type(const qi_op *op, qi_node *const *operands)
{
    int skipped = op->rule == QI_RULE_SELECT;
    qn_dtype dtype = qi_common_type(operands + skipped, op->arity - skipped);
    switch (op->rule) {
    case QI_RULE_NUMBER:
        return dtype == QN_BOOL ? QN_I8 : dtype;
    case QI_RULE_FLOAT:
        if (qi_is_inexact(dtype))
            return dtype;
        /* A weak integer beside bools makes them int64 first. */
        return dtype == QN_I64 ? QN_F64 : qi_float_for(common(operands, op->arity, true));
    case QI_RULE_DIVIDE:
        return qi_is_inexact(dtype) ? dtype : QN_F64;
    case QI_RULE_LOGICAL:
        return QN_BOOL;
    default:
        return dtype;
    }
}

qn_dtype qi_result_type(const qi_op *op, qn_dtype operand_type)
{
    switch (op->result) {
    case QI_RESULT_BOOL:
        return QN_BOOL;
    case QI_RESULT_COMPONENT:
        return qi_types[operand_type].component;
    case QI_RESULT_COMPLEX:
        return qi_complex_for(operand_type);
    default:
        return operand_type;
    }
}
