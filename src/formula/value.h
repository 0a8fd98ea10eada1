/* The values that a formula computes with. Their handles and lists belong to its scope. */
#ifndef QI_FORMULA_VALUE_H
#define QI_FORMULA_VALUE_H

#include "array/array.h"
#include "formula/parser.h"

typedef enum qi_value_kind {
    QI_VALUE_NONE,
    QI_VALUE_ARRAY, /* numbers too, as weak scalars */
    QI_VALUE_ELLIPSIS,
    QI_VALUE_STRING,
    QI_VALUE_DTYPE,
    QI_VALUE_TUPLE,
    QI_VALUE_LIST,
    QI_VALUE_SLICE /* three items */
} qi_value_kind;

typedef struct qi_value {
    qi_value_kind kind;
    qn_dtype dtype;
    qn_array array;
    bool temporary; /* nothing else has this handle */
    int count;
    struct qi_value *items;
    qi_span text;     /* of a string; for a function's tuple of results, the function's name */
    qi_span keyword;  /* set on a keyword argument */
    const void *mark; /* an interceptor's */
} qi_value;

static inline qi_value qi_array_value(qn_array array)
{
    return (qi_value){.kind = QI_VALUE_ARRAY, .array = array};
}

static inline bool qi_is_sequence(const qi_value *value)
{
    return value->kind == QI_VALUE_TUPLE || value->kind == QI_VALUE_LIST;
}

/* A tuple, list or slice with a copy of `items`, or with empty items if that is NULL. */
qi_value qi_sequence_value(qn_context *ctx, qi_value_kind kind, const qi_value *items, int count);
/* A small array as the list of its rows, where a parameter takes a sequence; else the value. */
qi_value qi_as_sequence(qn_context *ctx, const qi_value *value);
/* A built-in name, such as pi, None or float32. False if there is none. */
bool qi_constant_value(qn_context *ctx, qi_span name, qi_value *value);
/* The type that a value names, such as float32, 'float32' or 'f4'; otherwise QN_DEFAULT_DTYPE. */
qn_dtype qi_value_dtype(qn_context *ctx, const qi_value *value);

/* Such as "a tuple", for messages. */
const char *qi_value_noun(const qi_value *value);

/* These convert, or raise an error that calls the value `what`. A list makes an array. */
qn_array qi_value_array(qn_context *ctx, const qi_value *value, const char *what);
int64_t qi_value_int(qn_context *ctx, const qi_value *value, const char *what);
/* NumPy's array(value, dtype): each plain number goes straight to the type, which must hold it, and
 * arrays convert as by qn_astype. With QN_DEFAULT_DTYPE it is qi_value_array. */
qn_array qi_value_array_of(qn_context *ctx, const qi_value *value, qn_dtype dtype,
                           const char *what);

/* target[indices], where the target is an array or a sequence. */
qi_value qi_subscript(qn_context *ctx, const qi_value *target, const qi_value *indices, int count);
/* target[indices] = value */
void qi_assign_subscript(qn_context *ctx, const qi_value *target, const qi_value *indices,
                         int count, const qi_value *value);

#endif
