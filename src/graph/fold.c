/* Computes operations on weak scalars on the host, with Python's meaning. */
#include "graph/ops.h"

#include <complex.h>
#include <math.h>

/* Covers int64 and uint64 together. */
typedef struct whole {
    bool negative;
    uint64_t size;
} whole;

static whole whole_of(qi_scalar value)
{
    bool negative = value.dtype != QN_U64 && value.integer < 0;
    return (whole){negative, negative ? 0 - (uint64_t)value.integer : (uint64_t)value.integer};
}

static bool give_whole(bool negative, uint64_t size, qi_scalar *result)
{
    *result = negative ? qi_scalar_int((int64_t)(0 - size)) : qi_scalar_uint(size);
    return !negative || size <= (uint64_t)1 << 63;
}

static bool add_wholes(whole a, whole b, qi_scalar *result)
{
    if (a.negative == b.negative)
        return a.size + b.size >= a.size && give_whole(a.negative, a.size + b.size, result);
    return a.size >= b.size ? give_whole(a.negative, a.size - b.size, result)
                            : give_whole(b.negative, b.size - a.size, result);
}

static bool raise_whole(whole base, uint64_t exponent, qi_scalar *result)
{
    uint64_t size = exponent ? base.size : 1;
    for (uint64_t i = 1; base.size > 1 && i < exponent; i++)
        if (__builtin_mul_overflow(size, base.size, &size))
            return false;
    return give_whole(base.negative && exponent % 2, size, result);
}

static int compare_wholes(whole a, whole b)
{
    if (a.negative != b.negative)
        return a.negative ? -1 : 1;
    int order = (a.size > b.size) - (a.size < b.size);
    return a.negative ? -order : order;
}

static bool divide_wholes(qi_op_id id, whole a, whole b, qi_scalar *result)
{
    if (!b.size)
        return give_whole(false, 0, result);
    uint64_t rest = a.size % b.size;
    bool rounds = rest && a.negative != b.negative;
    if (id == QI_FLOOR_DIVIDE)
        return give_whole(a.negative != b.negative, a.size / b.size + rounds, result);
    if (id == QI_REMAINDER)
        return give_whole(b.negative, rounds ? b.size - rest : rest, result);
    return give_whole(a.negative, rest, result);
}

/* Treats the sign as a 65th bit, which stands for all the bits above. */
static bool fold_bits(qi_op_id id, const qi_scalar *in, qi_scalar *result)
{
    uint64_t a = (uint64_t)in[0].integer, b = (uint64_t)in[1].integer;
    bool p = whole_of(in[0]).negative, q = whole_of(in[1]).negative;
    uint64_t bits = id == QI_BITWISE_AND ? a & b : id == QI_BITWISE_OR ? a | b : a ^ b;
    bool negative = id == QI_BITWISE_AND ? p && q : id == QI_BITWISE_OR ? p || q : p != q;
    *result = negative ? qi_scalar_int((int64_t)bits) : qi_scalar_uint(bits);
    if (in[0].dtype == QN_BOOL && in[1].dtype == QN_BOOL)
        result->dtype = QN_BOOL;
    return true;
}

/* False leaves the operation to floats. */
static bool fold_whole(qi_op_id id, const qi_scalar *in, qi_scalar *result)
{
    whole a = whole_of(in[0]), b = whole_of(in[1]);
    uint64_t product;
    switch (id) {
    case QI_ADD:
        return add_wholes(a, b, result);
    case QI_SUBTRACT:
        return add_wholes(a, (whole){!b.negative, b.size}, result);
    case QI_MULTIPLY:
        return !__builtin_mul_overflow(a.size, b.size, &product) &&
               give_whole(a.negative != b.negative, product, result);
    case QI_FLOOR_DIVIDE:
    case QI_REMAINDER:
    case QI_FMOD:
        return divide_wholes(id, a, b, result);
    case QI_POWER:
        return !b.negative && raise_whole(a, b.size, result);
    case QI_SQUARE:
        return raise_whole(a, 2, result);
    case QI_NEGATIVE:
        return give_whole(!a.negative, a.size, result);
    case QI_ABS:
        return give_whole(false, a.size, result);
    case QI_SIGN:
        return give_whole(a.negative, a.size != 0, result);
    case QI_RECIPROCAL:
        return give_whole(a.negative, a.size == 1, result);
    case QI_POSITIVE:
    case QI_FLOOR:
    case QI_CEIL:
    case QI_TRUNC:
    case QI_CONJ:
        return give_whole(a.negative, a.size, result);
    case QI_BITWISE_AND:
    case QI_BITWISE_OR:
    case QI_BITWISE_XOR:
        return fold_bits(id, in, result);
    case QI_INVERT:
        *result = qi_scalar_bool(!a.size);
        return in[0].dtype == QN_BOOL ||
               add_wholes((whole){!a.negative, a.size}, (whole){true, 1}, result);
    case QI_LEFT_SHIFT:
        if (b.negative || !a.size)
            return give_whole(false, 0, result);
        return b.size < 64 && (a.size << b.size) >> b.size == a.size &&
               give_whole(a.negative, a.size << b.size, result);
    case QI_RIGHT_SHIFT:
        if (b.negative || b.size >= 64)
            return give_whole(a.negative, a.negative, result);
        return divide_wholes(QI_FLOOR_DIVIDE, a, (whole){false, (uint64_t)1 << b.size}, result);
    default:
        return false;
    }
}

static double floor_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static bool fold_real(const qi_op *op, qi_op_id id, double a, double b, qi_scalar *result)
{
    double value;
    switch (id) {
    case QI_ADD:
        value = a + b;
        break;
    case QI_SUBTRACT:
        value = a - b;
        break;
    case QI_MULTIPLY:
        value = a * b;
        break;
    case QI_DIVIDE:
        value = a / b;
        break;
    case QI_FLOOR_DIVIDE:
        value = b == 0                    ? a / b
                : isinf(b) && isfinite(a) ? -(double)(a * b < 0)
                                          : rint((a - floor_remainder(a, b)) / b);
        break;
    case QI_REMAINDER:
        value = floor_remainder(a, b);
        break;
    case QI_NEGATIVE:
        value = -a;
        break;
    case QI_POSITIVE:
    case QI_CONJ:
        value = a;
        break;
    case QI_RECIPROCAL:
        value = 1 / a;
        break;
    case QI_SQUARE:
        value = a * a;
        break;
    case QI_SIGN:
        value = isnan(a) ? a : (a > 0) - (a < 0);
        break;
    case QI_LEFT_SHIFT:
        value = a * exp2(b);
        break;
    case QI_INVERT:
        value = -a - 1;
        break;
    case QI_LOGADDEXP:
        value = a == b ? a + M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)));
        break;
    case QI_DEG2RAD:
        value = a * (M_PI / 180);
        break;
    case QI_RAD2DEG:
        value = a * (180 / M_PI);
        break;
    case QI_ANGLE:
        value = atan2(0, a);
        break;
    case QI_COMPLEX:
        *result = qi_scalar_complex(a, b);
        return true;
    default:
        if (!op->fold_unary && !op->fold_binary)
            return false;
        value = op->fold_unary ? op->fold_unary(a) : op->fold_binary(a, b);
    }
    *result = qi_scalar_real(value);
    return true;
}

static double complex pair_of(qi_scalar value)
{
    union {
        double parts[2];
        double complex number;
    } pair = {{qi_scalar_to_double(value), value.imag}};
    return pair.number;
}

/* Small whole powers are products, so that 1j ** 2 is exactly -1. */
static double complex raise_pair(double complex base, double complex exponent)
{
    double count = fabs(creal(exponent));
    if (cimag(exponent) != 0 || count > 100 || count != floor(count))
        return cpow(base, exponent);
    double complex product = 1;
    for (int i = 0; i < (int)count; i++)
        product *= base;
    return creal(exponent) < 0 ? 1 / product : product;
}

static bool fold_pair(const qi_op *op, qi_op_id id, double complex a, double complex b,
                      qi_scalar *result)
{
    double complex value;
    switch (id) {
    case QI_ADD:
        value = a + b;
        break;
    case QI_SUBTRACT:
        value = a - b;
        break;
    case QI_MULTIPLY:
        value = a * b;
        break;
    case QI_DIVIDE:
        value = a / b;
        break;
    case QI_POWER:
        value = raise_pair(a, b);
        break;
    case QI_NEGATIVE:
        value = -a;
        break;
    case QI_POSITIVE:
    case QI_REAL_PART:
        value = a;
        break;
    case QI_IMAG_PART:
        value = cimag(a);
        break;
    case QI_RECIPROCAL:
        value = 1 / a;
        break;
    case QI_SQUARE:
        value = a * a;
        break;
    case QI_ABS:
        value = cabs(a);
        break;
    case QI_ANGLE:
        value = carg(a);
        break;
    case QI_SIGN:
        value = a == 0 ? 0 : a / cabs(a);
        break;
    case QI_RINT:
        value = pair_of(qi_scalar_complex(rint(creal(a)), rint(cimag(a))));
        break;
    case QI_EXP2:
        value = cexp(a * M_LN2);
        break;
    case QI_EXPM1:
        value = cabs(a) < 1 ? 2 * cexp(a / 2) * csinh(a / 2) : cexp(a) - 1;
        break;
    case QI_LOG2:
        value = clog(a) / M_LN2;
        break;
    case QI_LOG10:
        value = clog(a) / M_LN10;
        break;
    case QI_LOG1P:
        value = cabs(a) < 0.5 ? 2 * catanh(a / (2 + a)) : clog(1 + a);
        break;
    default:
        if (!op->fold_pair)
            return false;
        value = op->fold_pair(a);
    }
    *result = op->result == QI_RESULT_COMPONENT ? qi_scalar_real(creal(value))
                                                : qi_scalar_complex(creal(value), cimag(value));
    return true;
}

static bool has_nan(qi_scalar value)
{
    return isnan(value.real) || isnan(value.imag);
}

/* -1, 0 or 1, and 2 when either is NaN. */
static int compare(qi_scalar a, qi_scalar b)
{
    if (!qi_is_inexact(a.dtype) && !qi_is_inexact(b.dtype))
        return compare_wholes(whole_of(a), whole_of(b));
    if (has_nan(a) || has_nan(b))
        return 2;
    double x = qi_scalar_to_double(a), y = qi_scalar_to_double(b);
    return x != y ? (x > y) - (x < y) : (a.imag > b.imag) - (a.imag < b.imag);
}

static bool is_true(qi_scalar value)
{
    return qi_scalar_cast(value, QN_BOOL).integer;
}

static bool fold_test(qi_op_id id, const qi_scalar *in, qi_scalar *result)
{
    int order = compare(in[0], in[1]);
    bool infinite = isinf(in[0].real) || isinf(in[0].imag), truth;
    switch (id) {
    case QI_EQUAL:
        truth = order == 0;
        break;
    case QI_NOT_EQUAL:
        truth = order != 0;
        break;
    case QI_LESS:
        truth = order < 0;
        break;
    case QI_LESS_EQUAL:
        truth = order <= 0;
        break;
    case QI_GREATER:
        truth = order == 1;
        break;
    case QI_GREATER_EQUAL:
        truth = order == 0 || order == 1;
        break;
    case QI_ISNAN:
        truth = has_nan(in[0]);
        break;
    case QI_ISINF:
        truth = infinite;
        break;
    case QI_ISFINITE:
        truth = !infinite && !has_nan(in[0]);
        break;
    case QI_SIGNBIT:
        truth = signbit(qi_scalar_to_double(in[0]));
        break;
    case QI_LOGICAL_AND:
        truth = is_true(in[0]) && is_true(in[1]);
        break;
    case QI_LOGICAL_OR:
        truth = is_true(in[0]) || is_true(in[1]);
        break;
    case QI_LOGICAL_XOR:
        truth = is_true(in[0]) != is_true(in[1]);
        break;
    case QI_LOGICAL_NOT:
        truth = !is_true(in[0]);
        break;
    default:
        return false;
    }
    *result = qi_scalar_bool(truth);
    return true;
}

/* One of two values, in the class that holds both. */
static qi_scalar choose(bool first, qi_scalar a, qi_scalar b)
{
    qn_dtype wider = a.dtype > b.dtype ? a.dtype : b.dtype;
    qi_scalar chosen = first ? a : b;
    return qi_is_inexact(wider) || chosen.dtype == QN_BOOL ? qi_scalar_cast(chosen, wider) : chosen;
}

static bool fold_choice(qi_op_id id, const qi_scalar *in, qi_scalar *result)
{
    int order = compare(in[0], in[1]);
    if (id == QI_WHERE)
        *result = choose(is_true(in[0]), in[1], in[2]);
    else if (id == QI_MINIMUM || id == QI_MAXIMUM)
        *result = choose(has_nan(in[0]) || order == (id == QI_MINIMUM ? -1 : 1), in[0], in[1]);
    else if (id == QI_FMIN || id == QI_FMAX)
        *result = choose(has_nan(in[1]) || order == (id == QI_FMIN ? -1 : 1), in[0], in[1]);
    else
        return false;
    return true;
}

/* The integer 2**64 becomes a float, but it keeps this mark, so that 2**64 - 1 is exact again. */
enum { WAS_TWO_TO_64 = 1 };

static bool fold_below_two_to_64(qi_op_id id, const qi_scalar *in, qi_scalar *result)
{
    whole less = whole_of(in[1]);
    return id == QI_SUBTRACT && in[0].dtype == QN_F64 && in[0].real == 0x1p64 &&
           in[0].integer == WAS_TWO_TO_64 && !qi_is_inexact(in[1].dtype) && !less.negative &&
           less.size && give_whole(false, 0 - less.size, result);
}

bool qi_fold(const qi_op *op, const qi_scalar *operands, qi_scalar *result)
{
    qi_op_id id = QI_OP_END; /* a row may live outside the table */
    for (int i = 0; i < QI_OP_END; i++)
        if (op == &qi_ops[i])
            id = (qi_op_id)i;
    qi_scalar in[QI_MAX_OPERANDS] = {[1] = qi_scalar_bool(false)};
    bool inexact = false, pair = false;
    for (int i = 0; i < op->arity; i++) {
        in[i] = operands[i];
        inexact |= qi_is_inexact(in[i].dtype);
        pair |= qi_is_complex(in[i].dtype);
    }
    if (fold_test(id, in, result) || fold_choice(id, in, result))
        return true;
    if (pair)
        return fold_pair(op, id, pair_of(in[0]), pair_of(in[1]), result);
    if (inexact ? fold_below_two_to_64(id, in, result) : fold_whole(id, in, result))
        return true;
    if (!fold_real(op, id, qi_scalar_to_double(in[0]), qi_scalar_to_double(in[1]), result))
        return false;
    if (!inexact && (id == QI_POWER || id == QI_LEFT_SHIFT) && result->dtype == QN_F64 &&
        result->real == 0x1p64 && qi_scalar_to_double(in[0]) < 0x1p53)
        result->integer = WAS_TWO_TO_64;
    return true;
}
