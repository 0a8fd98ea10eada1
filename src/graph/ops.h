/* The table of operations: one row gives an operation's name, type rule, kernel code and help. */
#ifndef QI_GRAPH_OPS_H
#define QI_GRAPH_OPS_H

#include "base/scalar.h"

enum { QI_MAX_OPERANDS = 6 };

/* How the operands' types give the type that an operation computes in. */
typedef enum qi_rule {
    QI_RULE_PROMOTE, /* their common type */
    QI_RULE_NUMBER,  /* the same, with int8 for bool */
    QI_RULE_FLOAT,   /* the smallest float type that holds each integer operand */
    QI_RULE_DIVIDE,  /* float64 for integers */
    QI_RULE_COMPARE, /* their common type, but exact between integers */
    QI_RULE_LOGICAL, /* bool */
    QI_RULE_SELECT   /* bool for the first operand, and the common type of the rest */
} qi_rule;

typedef enum qi_result {
    QI_RESULT_SAME,
    QI_RESULT_BOOL, /* the code gives the truth of a comparison: 1 as a scalar, -1 in a vector */
    QI_RESULT_COMPONENT,
    QI_RESULT_COMPLEX
} qi_result;

typedef enum qi_op_flags {
    QI_OP_LINEAR = 1,  /* the complex form works on whole vectors of pairs */
    QI_OP_BY_LANE = 2, /* no form works on whole vectors */
    QI_OP_FAULTS = 4,  /* the code writes to `faults` */
    /* Neighbouring lanes share work, so wide vectors pay. Scalar operands stay scalars. */
    QI_OP_BATCHED = 8,
    QI_OP_QUICK_FLOAT64 = 16 /* the quick form serves that type too */
} qi_op_flags;

/* Rough costs for an element, against 2 for a load. */
enum { QI_COST_LOAD = 2, QI_COST_DIVIDE = 4, QI_COST_FUNCTION = 16 };

/* A form is an OpenCL expression for one class of types; the class is that of the last operand,
 * and NULL refuses it. It must hold for scalars and vectors alike. In it:
 *   $0, $1, ...  the operands
 *   $V           their type, such as float4
 *   $T(x) $U(x)  x converted to that type, or to its unsigned twin
 *   $C           $0, a bool, as the condition of ?: between two operands
 * and the words of codegen/library.h, such as T and K(0.5). A form that calls a library function
 * (`name_T(`) is repeated for each lane of a vector, and so is a complex form; `name_V(` takes
 * whole vectors. */
typedef struct qi_op {
    const char *name;
    int arity;
    qi_rule rule;
    const char *help; /* NULL for a row that formulas cannot name */
    qi_result result;
    int cost;       /* 0 counts as 1 */
    unsigned flags; /* qi_op_flags */
    const char *boolean;
    const char *integer;
    const char *natural; /* unsigned integers, where `integer` will not do */
    const char *real;
    const char *half;  /* float16, where rounding the result of `real` will not do */
    const char *quick; /* what is computed in float32, where the driver's function is slow */
    const char *pair;  /* complex */
    const char *pairs; /* optional: the same bits for a wide vector, without going lane by lane */
    /* A .cl text with the functions that the forms call, if codegen's own libraries lack them. */
    const char *library;
    /* For a module's own row, the gradient for each operand: see gradient/elementwise.c. */
    const char *gradients[3];
    /* For weak scalars, which are computed on the host. See also fold.c. */
    double (*fold_unary)(double);
    double (*fold_binary)(double, double);
    double _Complex (*fold_pair)(double _Complex);
} qi_op;

typedef enum qi_op_id {
    QI_ADD,
    QI_SUBTRACT,
    QI_MULTIPLY,
    QI_DIVIDE,
    QI_FLOOR_DIVIDE,
    QI_REMAINDER,
    QI_FMOD,
    QI_POWER,
    QI_NEGATIVE,
    QI_POSITIVE,
    QI_RECIPROCAL,
    QI_SQUARE,
    QI_ABS,
    QI_FABS,
    QI_SIGN,
    QI_COPYSIGN,
    QI_NEXTAFTER,
    QI_EQUAL,
    QI_NOT_EQUAL,
    QI_LESS,
    QI_LESS_EQUAL,
    QI_GREATER,
    QI_GREATER_EQUAL,
    QI_ISNAN,
    QI_ISINF,
    QI_ISFINITE,
    QI_SIGNBIT,
    QI_LOGICAL_AND,
    QI_LOGICAL_OR,
    QI_LOGICAL_XOR,
    QI_LOGICAL_NOT,
    QI_BITWISE_AND,
    QI_BITWISE_OR,
    QI_BITWISE_XOR,
    QI_INVERT,
    QI_LEFT_SHIFT,
    QI_RIGHT_SHIFT,
    QI_WHERE,
    QI_MINIMUM,
    QI_MAXIMUM,
    QI_FMIN,
    QI_FMAX,
    QI_FLOOR,
    QI_CEIL,
    QI_TRUNC,
    QI_RINT,
    QI_SQRT,
    QI_CBRT,
    QI_HYPOT,
    QI_EXP,
    QI_EXP2,
    QI_EXPM1,
    QI_LOG,
    QI_LOG2,
    QI_LOG10,
    QI_LOG1P,
    QI_LOGADDEXP,
    QI_SIN,
    QI_COS,
    QI_TAN,
    QI_ARCSIN,
    QI_ARCCOS,
    QI_ARCTAN,
    QI_ARCTAN2,
    QI_SINH,
    QI_COSH,
    QI_TANH,
    QI_ARCSINH,
    QI_ARCCOSH,
    QI_ARCTANH,
    QI_DEG2RAD,
    QI_RAD2DEG,
    QI_ERF,
    QI_ERFC,
    QI_GAMMA,
    QI_GAMMALN,
    QI_CONJ,
    QI_ANGLE,
    QI_COMPLEX,
    /* The rest are parts of other operations. */
    QI_REAL_PART,
    QI_IMAG_PART,
    QI_QUOTIENT, /* of integers that are not negative, by ones that are positive */
    QI_MODULO,   /* likewise */
    /* These five bring an index that is less than a length outside it back into that length. */
    QI_WRAPPED,
    QI_CLAMPED,
    QI_MASKED,    /* as the one before, where what is then read is never used */
    QI_REFLECTED, /* about the first and the last element */
    QI_MIRRORED,  /* about the ends, so that those elements come twice */
    QI_BEATS_MIN, /* whether the first is a better minimum than the second; NaN is the best */
    QI_BEATS_MAX,
    QI_CHECK, /* (holds, fault, value) gives the value, and reports the qi_fault unless it holds */
    QI_OP_END
} qi_op_id;

extern const qi_op qi_ops[QI_OP_END];

/* The row's code for operands of this type, or NULL. */
const char *qi_op_form(const qi_op *op, qn_dtype dtype);

typedef enum qi_identity {
    QI_IDENTITY_ZERO,
    QI_IDENTITY_ONE,
    QI_IDENTITY_ALL_BITS,
    QI_IDENTITY_GREATEST,
    QI_IDENTITY_LEAST
} qi_identity;

/* A reduction combines elements with an operation of the table, in any order. */
typedef struct qi_reducer {
    const char *name;
    qi_op_id combine; /* for one that gives a place: the test of a better element */
    qi_identity identity;
    bool gives_place;
    bool skips_nan;
} qi_reducer;

typedef enum qi_reducer_id {
    QI_REDUCE_SUM,
    QI_REDUCE_PROD,
    QI_REDUCE_MIN,
    QI_REDUCE_MAX,
    QI_REDUCE_NANMIN,
    QI_REDUCE_NANMAX,
    QI_REDUCE_ARGMIN,
    QI_REDUCE_ARGMAX,
    QI_REDUCE_AND,
    QI_REDUCE_OR,
    QI_REDUCE_XOR,
    QI_REDUCER_END
} qi_reducer_id;

extern const qi_reducer qi_reducers[QI_REDUCER_END];

/* The value that a reduction starts from on a device with these qn_device_features. */
qi_scalar qi_reducer_identity(const qi_reducer *reducer, qn_dtype dtype, uint32_t features);

/* Computes an operation on weak scalars as Python would; an integer that leaves 64 bits becomes a
 * float. The operands' class must be one that the row takes. False if the row has no host form. */
bool qi_fold(const qi_op *op, const qi_scalar *operands, qi_scalar *result);

#endif
