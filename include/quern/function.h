/* Calls the functions of formulas without a formula's text. A binding for another language gets
 * every array operation this way, with NumPy's parameters, keywords and defaults. */
#ifndef QUERN_FUNCTION_H
#define QUERN_FUNCTION_H

#include <quern/formula.h>
#include <quern/intercept.h>

/* An argument or a result of qn_function_call. `kind` says which fields count, and a struct of
 * zeros is Python's None. */
typedef struct qn_value {
    qn_term_kind kind;
    qn_dtype dtype;
    qn_array array;   /* pass a number as a weak scalar, such as qn_scalar gives */
    const char *text; /* of a string */
    const struct qn_value *items;
    size_t count;        /* of the items of a tuple or a list; a slice has three */
    const char *keyword; /* the name of a keyword argument, or NULL; keywords come last */
} qn_value;

/* The index under which qn_function_describe lists the function of that name, or -1. NumPy's other
 * names, such as "absolute" for "abs", are found too. Indices change between releases. */
QN_API int64_t qn_function_find(const char *name);
/* Lists the other names that qn_function_find knows, such as "absolute". `index` counts those names
 * from 0, and is not the index of a function. Gives NULL past the last. */
QN_API const char *qn_function_alias(size_t index);

/* Calls the function at `index`, as qn_function_find gives it. The arguments are borrowed.
 * `*result` becomes an array, or a tuple or list of arrays, and None after an error. Its handles
 * are new. They, and the memory at `items`, belong to the innermost scope. */
QN_API qn_status qn_function_call(qn_context *ctx, size_t index, const qn_value *arguments,
                                  size_t count, qn_value *result);

#endif
