/* The gradient rules of elementwise operations.
 *
 * A rule is a formula for each operand, of the cotangent g, the result y, and the operands a, b and
 * c. The result and the operands are conjugated first, so the real rule of an analytic function is
 * its complex rule too. */
#include "array/elementwise.h"
#include "gradient/backward.h"
#include "gradient/rules.h"

/* Operands that tie for a minimum or a maximum share its gradient equally. */
#define EXTREME                                                                     \
    {                                                                               \
        "where(a == b, 0.5 * g, where((a == y) | (isnan(a) & isnan(y)), g, 0))",    \
            "where(a == b, 0.5 * g, where((b == y) | (isnan(b) & isnan(y)), g, 0))" \
    }

static const char *const RULES[QI_OP_END][3] = {
    [QI_ADD] = {"g", "g"},
    [QI_SUBTRACT] = {"g", "-g"},
    [QI_MULTIPLY] = {"g * b", "g * a"},
    [QI_DIVIDE] = {"g / b", "-(g / b) * y"},
    [QI_FLOOR_DIVIDE] = {"0", "0"},
    [QI_REMAINDER] = {"g", "-g * (a // b)"},
    [QI_FMOD] = {"g", "-g * rint((a - y) / b)"},
    [QI_POWER] = {"g * b * where((a == 0) & (b == 0), 1, a) ** (b - 1)",
                  "g * y * log(where(a == 0, 1, a))"},
    [QI_NEGATIVE] = {"-g"},
    [QI_POSITIVE] = {"g"},
    [QI_RECIPROCAL] = {"-g * y * y"},
    [QI_SQUARE] = {"2 * g * a"},
    [QI_ABS] = {"g * conj(sign(a))"},
    [QI_FABS] = {"g * sign(a)"},
    [QI_SIGN] = {"where(a == 0, 0, 1j * conj(y) * imag(g * y) / abs(a))"},
    [QI_COPYSIGN] = {"g * sign(a) * copysign(1, b)", "0"},
    [QI_NEXTAFTER] = {"g", "0"},
    [QI_WHERE] = {"0", "where(a, g, 0)", "where(a, 0, g)"},
    [QI_MINIMUM] = EXTREME,
    [QI_MAXIMUM] = EXTREME,
    [QI_FMIN] = EXTREME,
    [QI_FMAX] = EXTREME,
    [QI_FLOOR] = {"0"},
    [QI_CEIL] = {"0"},
    [QI_TRUNC] = {"0"},
    [QI_RINT] = {"0"},
    [QI_SQRT] = {"0.5 * g / y"},
    [QI_CBRT] = {"g / (3 * y * y)"},
    [QI_HYPOT] = {"g * (a / where(y == 0, 1, y))", "g * (b / where(y == 0, 1, y))"},
    [QI_EXP] = {"g * y"},
    [QI_EXP2] = {"g * y * log(2)"},
    [QI_EXPM1] = {"g * exp(a)"},
    [QI_LOG] = {"g / a"},
    [QI_LOG2] = {"g / (a * log(2))"},
    [QI_LOG10] = {"g / (a * log(10))"},
    [QI_LOG1P] = {"g / (1 + a)"},
    [QI_LOGADDEXP] = {"g * where(isinf(y) & (a == y), where(a == b, 0.5, 1), exp(a - y))",
                      "g * where(isinf(y) & (b == y), where(a == b, 0.5, 1), exp(b - y))"},
    [QI_SIN] = {"g * cos(a)"},
    [QI_COS] = {"-g * sin(a)"},
    [QI_TAN] = {"g * (1 + y * y)"},
    [QI_ARCSIN] = {"g / (sqrt(1 - a) * sqrt(1 + a))"},
    [QI_ARCCOS] = {"-g / (sqrt(1 - a) * sqrt(1 + a))"},
    [QI_ARCTAN] = {"g / (1 + a * a)"},
    [QI_ARCTAN2] = {"r = hypot(a, b); g * (b / r) / r", "r = hypot(a, b); -g * (a / r) / r"},
    [QI_SINH] = {"g * cosh(a)"},
    [QI_COSH] = {"g * sinh(a)"},
    [QI_TANH] = {"g * (1 - y * y)"},
    [QI_ARCSINH] = {"g / cosh(y)"},
    [QI_ARCCOSH] = {"g / (sqrt(a - 1) * sqrt(a + 1))"},
    [QI_ARCTANH] = {"g / ((1 - a) * (1 + a))"},
    [QI_DEG2RAD] = {"deg2rad(g)"},
    [QI_RAD2DEG] = {"rad2deg(g)"},
    [QI_ERF] = {"g * (2 / sqrt(pi)) * exp(-a * a)"},
    [QI_ERFC] = {"g * (-2 / sqrt(pi)) * exp(-a * a)"},
    [QI_GAMMA] = {"g * y * digamma(a)"},
    [QI_GAMMALN] = {"g * digamma(a)"},
    [QI_CONJ] = {"conj(g)"},
    [QI_ANGLE] = {"where(a == 0, 0, 1j * g / a)"},
    [QI_COMPLEX] = {"real(g)", "imag(g)"},
    [QI_REAL_PART] = {"g"},
    [QI_IMAG_PART] = {"complex(0, g)"},
    [QI_CHECK] = {"0", "0", "g"},
};

/* Testing the cotangent alone would lose second derivatives wherever it happens to be 0. */
static const qi_op GUARD = {
    "guard", 2, .real = "$1 == ($V)0 && isnan($0) ? ($V)0 : $0",
    .pair = "($1).x == 0 && ($1).y == 0 && (isnan(($0).x) || isnan(($0).y)) ? (T2)0 : $0",
    .gradients = {"g", "0"}};

qn_array qi_guarded(qn_array gradient, qn_array cotangent)
{
    return qi_elementwise(NULL, &GUARD, (const qn_array[]){gradient, cotangent});
}

qn_array qi_without_unused(qn_array factor, qn_array cotangent, int axis)
{
    return QN_EXPR("where(isfinite(factor) | any(cotangent, axis=axis, keepdims=True), factor, 0)",
                   factor, cotangent, axis);
}

const char *qi_gradient_formula(const qi_op *op, int operand)
{
    if (operand >= (int)QI_COUNT(op->gradients))
        return NULL;
    for (int id = 0; id < QI_OP_END; id++)
        if (op == &qi_ops[id])
            return RULES[id][operand];
    return op->gradients[operand];
}

/* The operations whose real rule is simpler than their complex one. */
static const char *real_formula(const qi_op *op)
{
    if (op == &qi_ops[QI_SIGN] || op == &qi_ops[QI_ANGLE])
        return "0";
    return op == &qi_ops[QI_ABS] ? RULES[QI_FABS][0] : NULL;
}

/* A complex division is slow, so that by a literal number becomes a product with its reciprocal,
 * which the host works out. Gives that as a weak scalar, or an empty handle for any other work. */
static qn_array reciprocal_of_divisor(qn_context *ctx, const qi_op *op, const qi_vjp *call)
{
    const qi_array *divisor = op == &qi_ops[QI_DIVIDE] ? qi_array_get(ctx, call->inputs[1]) : NULL;
    const qi_node *node = divisor ? divisor->storage->node : NULL;
    if (!node || !node->literal || call->wanted[1] || !qi_is_complex(node->dtype))
        return qi_no_array(ctx);
    return qn_reciprocal(qi_conjugate(qi_literal(ctx, qi_scalar_cast(node->value, QN_C128))));
}

static bool can_make_nan(const qi_op *op)
{
    static const qi_op_id PLAIN[] = {QI_ADD,  QI_SUBTRACT, QI_NEGATIVE,  QI_POSITIVE,  QI_WHERE,
                                     QI_CONJ, QI_COMPLEX,  QI_REAL_PART, QI_IMAG_PART, QI_CHECK};
    for (size_t i = 0; i < QI_COUNT(PLAIN); i++)
        if (op == &qi_ops[PLAIN[i]])
            return false;
    return op != &GUARD;
}

static qn_arg argument_of(qn_array a)
{
    return (qn_arg){
        .kind = QN_ARG_ARRAY, .context = a.context, .slot = a.slot, .generation = a.generation};
}

bool qi_elementwise_vjp(qn_context *ctx, const qi_op *op, const qi_vjp *call)
{
    static const char *const NAMES[] = {"g", "y", "a", "b", "c"};
    qn_array cotangent = call->cotangents[0];
    qn_arg args[QI_COUNT(NAMES)] = {argument_of(cotangent),
                                    argument_of(qi_conjugate(call->outputs[0]))};
    size_t count = 2;
    for (int i = 0; i < call->input_count && count < QI_COUNT(NAMES); i++)
        args[count++] = argument_of(qi_conjugate(call->inputs[i]));
    const char *real = qi_is_complex(qn_dtype_of(call->inputs[0])) ? NULL : real_formula(op);
    qn_array reciprocal = reciprocal_of_divisor(ctx, op, call);
    for (int i = 0; i < call->input_count; i++) {
        const char *formula = real ? real : qi_gradient_formula(op, i);
        if (!call->wanted[i] || !formula)
            continue;
        qn_array gradient = qi_is_set(reciprocal) ? qn_multiply(cotangent, reciprocal)
                                                  : qn_formula(ctx, formula, NAMES, args, count);
        if (call->is_masked && can_make_nan(op) && !qi_is_nothing(gradient))
            gradient = qi_guarded(gradient, cotangent);
        call->gradients[i] = gradient;
    }
    return op == &qi_ops[QI_WHERE] || op == &GUARD;
}
