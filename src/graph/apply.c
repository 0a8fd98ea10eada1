/* Applies an operation of the table to nodes, by NumPy's rules for shapes and types. */
#include "graph/apply.h"

#include "graph/promote.h"

qi_node *qi_node_checked(qi_node *value, qi_node *holds, qi_fault fault)
{
    qi_node *inputs[] = {holds, qi_node_constant(qi_scalar_int(fault), QN_I32), value};
    return qi_node_op(&qi_ops[QI_CHECK], value ? value->dtype : QN_BOOL,
                      value ? &value->layout.shape : NULL, inputs);
}

qi_node *qi_node_within(const qn_shape *shape, int axis, int64_t first, int64_t count)
{
    static const qi_op WITHIN = {"within", 3, .result = QI_RESULT_BOOL,
                                 .integer = "$U($0 - $1) < $U($2)"};
    qn_dtype dtype = shape->dims[axis] > INT32_MAX ? QN_I64 : QN_I32;
    qi_layout along = {*shape};
    along.strides[axis] = 1;
    qi_node *inputs[] = {
        qi_node_view(qi_node_position(dtype, &(qn_shape){1, {shape->dims[axis]}}), &along),
        qi_node_argument(qi_scalar_int(first), dtype),
        qi_node_argument(qi_scalar_int(count), dtype)};
    for (int i = 1; i < 3 && inputs[i]; i++)
        inputs[i]->literal = true;
    return qi_node_op(&WITHIN, QN_BOOL, shape, inputs);
}

static qi_node *binary(qi_op_id id, const qn_shape *shape, qi_node *a, qi_node *b)
{
    qi_node *inputs[] = {a, b};
    return qi_node_op(&qi_ops[id], qi_result_type(&qi_ops[id], a ? a->dtype : QN_BOOL), shape,
                      inputs);
}

/* An operand in the type and shape of its operation. Scalars keep any shape. */
static qi_node *prepare(qi_node *operand, qn_dtype dtype, const qn_shape *shape)
{
    qi_node *node = qi_node_cast(qi_node_retain(operand), dtype);
    return node && node->kind == QI_NODE_SCALAR ? node : qi_node_broadcast(node, shape);
}

/* A literal integer that divides or is an exponent goes into the kernel, where the compiler turns
 * the operation into a few products. Any other number would only make kernels differ. */
static qi_node *prepare_divisor(qi_node *operand, qn_dtype dtype, const qn_shape *shape)
{
    if (operand->weak && operand->literal && qi_is_integer(dtype))
        return qi_node_constant(operand->value, dtype);
    return prepare(operand, dtype, shape);
}

static bool overflows(const qi_node *operand, qn_dtype dtype)
{
    return operand->weak && !qi_scalar_fits(operand->value, dtype);
}

static bool outcome(const qi_op *op, qi_scalar a, qi_scalar b)
{
    qi_scalar truth;
    return qi_fold(op, (const qi_scalar[]){a, b}, &truth) && truth.integer;
}

/* Whether a comparison sets a signed against an unsigned integer in a type that cannot hold both.
 */
static bool mixes_signs(qi_node *const *operands, qn_dtype dtype)
{
    qn_dtype a = operands[0]->dtype, b = operands[1]->dtype;
    return !operands[0]->weak && !operands[1]->weak && qi_is_integer(a) && qi_is_integer(b) &&
           qi_is_signed(a) != qi_is_signed(b) &&
           qi_types[dtype].size == qi_types[qi_is_signed(a) ? b : a].size;
}

static qi_node *compare_across_signs(const qi_op *op, qi_node *const *operands,
                                     const qn_shape *shape)
{
    int side = qi_is_signed(operands[0]->dtype) ? 0 : 1;
    qn_dtype with_sign = operands[side]->dtype, without = operands[1 - side]->dtype;
    qi_node *plain[] = {prepare(operands[0], without, shape), prepare(operands[1], without, shape)};
    bool when_negative = outcome(op, qi_scalar_int(side), qi_scalar_int(1 - side));
    qi_node *choice[] = {binary(QI_LESS, shape, prepare(operands[side], with_sign, shape),
                                qi_node_constant(qi_scalar_int(0), with_sign)),
                         qi_node_constant(qi_scalar_bool(when_negative), QN_BOOL),
                         qi_node_op(op, QN_BOOL, shape, plain)};
    return qi_node_op(&qi_ops[QI_WHERE], QN_BOOL, shape, choice);
}

static qi_node *unary(qi_op_id id, const qn_shape *shape, qi_node *a)
{
    return qi_node_op(&qi_ops[id], a ? a->dtype : QN_BOOL, shape, &a);
}

/* Literal exponents that have a cheaper and more accurate form; 0 for any other. */
static double special_exponent(const qi_node *exponent, qn_dtype dtype)
{
    if (!exponent->weak || !exponent->literal || exponent->value.imag != 0)
        return 0;
    double n = qi_scalar_to_double(exponent->value);
    bool product = n == 1 || n == 2 || ((n == 3 || n == 4) && dtype != QN_F16);
    return product || (qi_is_inexact(dtype) && (n == 0.5 || n == -1)) ? n : 0;
}

static qi_node *special_power(qi_node *base, double exponent, const qn_shape *shape)
{
    if (exponent == 3) {
        qi_node *square = unary(QI_SQUARE, shape, qi_node_retain(base));
        return binary(QI_MULTIPLY, shape, square, base);
    }
    if (exponent == 4)
        return unary(QI_SQUARE, shape, unary(QI_SQUARE, shape, base));
    return unary(exponent == 2   ? QI_SQUARE
                 : exponent == 1 ? QI_POSITIVE
                 : exponent < 0  ? QI_RECIPROCAL
                                 : QI_SQRT,
                 shape, base);
}

static qi_node *power(qi_node *const *operands, qn_dtype dtype, const qn_shape *shape,
                      qi_error *error)
{
    double special = special_exponent(operands[1], dtype);
    if (special != 0)
        return special_power(prepare(operands[0], dtype, shape), special, shape);
    bool can_be_negative = qi_is_signed(dtype) && qi_is_signed(operands[1]->dtype);
    bool known = operands[1]->kind == QI_NODE_SCALAR && !operands[1]->variable;
    if (can_be_negative && known && operands[1]->value.integer < 0) {
        qi_error_write(error, QN_ERROR_ARGUMENT,
                       "integers cannot be raised to the negative power %s; convert them to floats",
                       qi_scalar_show(operands[1]->value).text);
        return NULL;
    }
    qi_node *exponent = prepare_divisor(operands[1], dtype, shape);
    if (can_be_negative && !known) {
        qi_node *holds = binary(QI_GREATER_EQUAL, shape, qi_node_retain(exponent),
                                qi_node_constant(qi_scalar_int(0), dtype));
        exponent = qi_node_checked(exponent, holds, QI_FAULT_NEGATIVE_POWER);
    }
    return binary(QI_POWER, shape, prepare(operands[0], dtype, shape), exponent);
}

static bool common_shape(const qi_op *op, qi_node *const *operands, qn_shape *shape,
                         qi_error *error)
{
    *shape = operands[0]->layout.shape;
    for (int i = 1; i < op->arity; i++) {
        const qn_shape *other = &operands[i]->layout.shape;
        if (qi_shape_equal(shape, other) || other->rank == 0)
            continue;
        if (!qi_shape_broadcast(shape, other))
            return qi_error_set(error, QN_ERROR_SHAPE, "shapes %s and %s do not broadcast",
                                qi_shape_show(shape).text, qi_shape_show(other).text);
        if (!qi_shape_check(shape, error))
            return false;
    }
    return true;
}

static bool check_class(const qi_op *op, qi_node *const *operands, qn_dtype dtype, qi_error *error)
{
    if (qi_op_form(op, dtype))
        return true;
    if (op->arity == 2 && operands[0]->dtype != operands[1]->dtype)
        return qi_error_set(error, QN_ERROR_TYPE,
                            "not defined for %s with %s, which promote to %s; convert with astype",
                            qi_types[operands[0]->dtype].name, qi_types[operands[1]->dtype].name,
                            qi_types[dtype].name);
    return qi_error_set(error, QN_ERROR_TYPE, "not defined for %s; %s", qi_types[dtype].name,
                        dtype == QN_BOOL ? "use ^ or ~, or convert with astype"
                                         : "convert with astype");
}

/* NULL with no error set means that the operands are not all weak, or the row has no host form. */
static qi_node *fold_weak(const qi_op *op, qi_node *const *operands, qn_dtype dtype)
{
    qi_scalar values[QI_MAX_OPERANDS], result;
    for (int i = 0; i < op->arity; i++) {
        if (!operands[i]->weak)
            return NULL;
        values[i] = operands[i]->value;
    }
    /* Python counts True as 1. */
    bool takes = qi_op_form(op, dtype) || (dtype == QN_BOOL && op->integer);
    return takes && qi_fold(op, values, &result) ? qi_node_folded(op, operands, result) : NULL;
}

static qi_node *build(const qi_op *op, qi_node *const *operands, uint32_t features, qi_error *error)
{
    qn_dtype dtype = qi_operand_type(op, operands);
    qi_node *folded = fold_weak(op, operands, dtype);
    qn_shape shape;
    dtype = qi_dtype_fit(dtype, features);
    if (folded || !common_shape(op, operands, &shape, error) ||
        !check_class(op, operands, dtype, error))
        return folded;

    int first = op->rule == QI_RULE_SELECT;
    for (int i = first; i < op->arity; i++) {
        if (!overflows(operands[i], dtype))
            continue;
        if (op->rule == QI_RULE_COMPARE && operands[i]->variable) {
            /* Its next value may be in range, so the answer cannot be settled now. */
            dtype = qi_dtype_fit(operands[i]->dtype, features);
            if (!overflows(operands[i], dtype) &&
                qi_promote(operands[1 - i]->dtype, dtype) == dtype)
                continue;
        } else if (op->rule == QI_RULE_COMPARE) {
            qi_scalar zero = qi_scalar_int(0), far = operands[i]->value;
            return qi_node_scalar(qi_scalar_bool(outcome(op, i ? zero : far, i ? far : zero)),
                                  &shape);
        }
        qi_error_write(error, QN_ERROR_TYPE, "the integer %s does not fit %s; convert with astype",
                       qi_scalar_show(operands[i]->value).text, qi_types[dtype].name);
        return NULL;
    }
    if (op->rule == QI_RULE_COMPARE && mixes_signs(operands, dtype))
        return compare_across_signs(op, operands, &shape);
    if (op == &qi_ops[QI_POWER])
        return power(operands, dtype, &shape, error);

    qi_node *inputs[QI_MAX_OPERANDS];
    for (int i = 0; i < op->arity; i++) {
        bool divides = i == 1 && op->cost >= QI_COST_DIVIDE;
        inputs[i] =
            (divides ? prepare_divisor : prepare)(operands[i], i < first ? QN_BOOL : dtype, &shape);
    }
    return qi_node_op(op, qi_result_type(op, dtype), &shape, inputs);
}

qi_node *qi_apply(const qi_op *op, qi_node *const *operands, uint32_t features, qi_error *error)
{
    error->status = QN_OK;
    qi_node *node = build(op, operands, features, error);
    if (!node && !error->status)
        qi_error_write(error, QN_ERROR_MEMORY, "out of host memory");
    return node;
}
