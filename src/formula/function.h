/* The functions that formulas call: a table for each topic, and the arguments of one call. */
#ifndef QI_FORMULA_FUNCTION_H
#define QI_FORMULA_FUNCTION_H

#include "formula/value.h"

enum { QI_MAX_CALL_PARAMETERS = 12 };

typedef struct qi_call qi_call;

/* `parameters` is a Python signature, with ", " between its items. A default is a number, a quoted
 * string or a built-in name. `*rest` takes the remaining arguments as a tuple, and those after it,
 * or after a bare `*`, need their keywords. The fields from `unary` to `variant` are for
 * `run` to use. */
typedef struct qi_function {
    const char *name;
    const char *parameters;
    const char *summary;
    qn_array (*run)(qi_call *call);
    qn_array (*unary)(qn_array a);
    qn_array (*binary)(qn_array a, qn_array b);
    qn_array (*over_axes)(qn_array a, qn_axes axes);
    int variant;
    /* It makes an array from sizes and numbers, or a sparse matrix from parts. In a formula over
     * ranks, its result is shared out among them. */
    bool is_generator;
} qi_function;

typedef struct qi_topic {
    const char *name;
    const qi_function *functions;
    size_t count;
} qi_topic;

struct qi_call {
    qn_context *ctx;
    const qi_function *function;
    int count;
    qi_span names[QI_MAX_CALL_PARAMETERS];
    qi_value arguments[QI_MAX_CALL_PARAMETERS]; /* in the order of the parameters */
    qi_value tuple;                             /* the result, where it is no array */
};

/* Calls a function by name. Its arguments may have keywords. */
qi_value qi_call_named(qn_context *ctx, qi_span name, const qi_value *arguments, int count);
/* The same for a row. */
qi_value qi_call_function(qn_context *ctx, const qi_function *function, const qi_value *arguments,
                          int count);
/* Its two halves. */
bool qi_call_bind(qi_call *call, qn_context *ctx, const qi_function *function,
                  const qi_value *arguments, int count);
qi_value qi_call_run(qi_call *call);
/* These give the name of the function's topic, or NULL if there is no such function. */
const char *qi_function_at(size_t index, qi_function *found);
const char *qi_find_function(qi_span name, qi_function *found);

/* Each reads the argument at `index`, or raises an error that names the parameter and gives a
 * harmless value. Errors stick, so `run` need not check between them. */
bool qi_given(const qi_call *call, int index); /* whether it is other than None */
qn_array qi_array_at(const qi_call *call, int index);
int64_t qi_int_at(const qi_call *call, int index);
int qi_axis_at(const qi_call *call, int index);
double qi_real_at(const qi_call *call, int index);
bool qi_flag_at(const qi_call *call, int index);
qn_dtype qi_dtype_at(const qi_call *call, int index); /* QN_DEFAULT_DTYPE for None */
qn_shape qi_shape_at(const qi_call *call, int index); /* an integer, or a sequence of them */
qn_axes qi_axes_at(const qi_call *call, int index);   /* likewise; None is every axis */
/* The place of a string among choices such as "full|same|valid". */
int qi_choice_at(const qi_call *call, int index, const char *choices);
/* A sequence of at least one array, in a list that the scope owns. NULL, and 0, after an error. */
qn_array *qi_arrays_at(const qi_call *call, int index, size_t *count);

/* Return this from `run` to give a tuple. */
qn_array qi_give_tuple(qi_call *call, const qn_array *arrays, int count);

/* Ready-made values of `run`. */
qn_array qi_run_unary(qi_call *call);
qn_array qi_run_binary(qi_call *call);

#endif
