/* Formulas whose calls pass through your code, which may add functions or give arrays a meaning of
 * its own, such as a unit or a place in a cluster. */
#ifndef QUERN_INTERCEPT_H
#define QUERN_INTERCEPT_H

#include <quern/argument.h>
#include <quern/types.h>

/* A qn_call is a call that is about to run, and a qn_term is one of its arguments or its result.
 * Both live until the interceptor returns. */
typedef struct qn_call qn_call;
typedef struct qn_term qn_term;

/* Is called before each function call, operator, attribute and subscript of an array in the
 * formula. To give the value yourself, set qn_call_result(call) with qn_term_set. If you leave that
 * as None, the call runs as usual. To fail, use qn_error_raise. */
typedef void (*qn_interceptor)(qn_call *call, void *user);

/* Is told of a call that is valid but probably not what was meant, such as normal(0, 1, 1000,
 * seed=1), whose first argument is the shape. */
typedef void (*qn_formula_notice)(const char *message, void *user);

typedef enum qn_formula_flags {
    /* A tuple whose members have one shape is one stacked array, as it always is for qn_formula. */
    QN_FORMULA_STACK = 1,
    /* For a context with other ranks (quern/global.h), in place of an interceptor: generators such
     * as arange give global arrays, and the formula also knows shard and replicate. */
    QN_FORMULA_GLOBAL = 2
} qn_formula_flags;

/* Set `size` to sizeof(qn_formula_options); any other field left at zero takes its default. A mark
 * is a pointer of yours that goes with a value through names and lists. */
typedef struct qn_formula_options {
    size_t size;
    qn_site site;             /* as for qn_formula_at */
    const char *const *names; /* as for qn_formula */
    qn_interceptor intercept;
    void *user;
    const void *const *marks; /* one for each argument */
    const void **result_mark; /* if not NULL, receives the mark of each result */
    qn_formula_notice notice; /* may be NULL */
    void *notice_user;
    uint32_t flags; /* qn_formula_flags */
} qn_formula_options;

/* Like qn_formula and qn_formula_all, with options. */
QN_API qn_array qn_formula_with(qn_context *ctx, const char *formula, const qn_arg *args,
                                size_t count, const qn_formula_options *options);
QN_API size_t qn_formula_all_with(qn_context *ctx, const char *formula, const qn_arg *args,
                                  size_t count, const qn_formula_options *options,
                                  qn_array *results, size_t room);

/* The name of the function, as qn_function_describe gives it: "add" for +, "abs" for absolute, and
 * "transpose" for .T. The conversion float32(a) is "astype". The subscript a[i, j] is a call of
 * "[]" with a, i and j. The statement a[i, j] = v is a call of "[]=" with a, i, j and v, and its
 * result is not used. For a marked array, a += v is a = astype(a + v, a.dtype). */
QN_API const char *qn_call_name(const qn_call *call);
/* The function's topic, as qn_function_describe gives it. It is "Subscripts" for "[]" and "[]=",
 * and NULL for a function that formulas do not know. */
QN_API const char *qn_call_topic(const qn_call *call);

/* The arguments of a known function are in the order of its parameters, with the defaults filled
 * in. These give NULL where there is no such argument, which the qn_term functions take as None. */
QN_API int qn_call_count(const qn_call *call);
QN_API qn_term *qn_call_argument(qn_call *call, int index);
QN_API qn_term *qn_call_keyword(qn_call *call, const char *name);

/* The term that holds the call's result. It is None until it is set. */
QN_API qn_term *qn_call_result(qn_call *call);
/* Runs the built-in function on the arguments as they are now, and gives its result, which has no
 * mark. It may be run several times. */
QN_API qn_term *qn_call_run(qn_call *call);

typedef enum qn_term_kind {
    QN_TERM_NONE = 0,
    QN_TERM_ARRAY = 1, /* numbers too, as weak scalars */
    QN_TERM_ELLIPSIS = 2,
    QN_TERM_STRING = 3,
    QN_TERM_DTYPE = 4,
    QN_TERM_TUPLE = 5,
    QN_TERM_LIST = 6,
    QN_TERM_SLICE = 7 /* three items: start, stop and step */
} qn_term_kind;

QN_API qn_term_kind qn_term_kind_of(const qn_term *term);
/* The term's mark, or NULL. A tuple, list or slice has the mark of its first item that had one when
 * it was made. */
QN_API const void *qn_term_mark(const qn_term *term);
/* The term as an array, which a list of numbers becomes too. Anything else is an error. */
QN_API qn_array qn_term_array(const qn_call *call, const qn_term *term);
/* QN_DEFAULT_DTYPE unless the term is a type, or the name of one. */
QN_API qn_dtype qn_term_dtype(const qn_call *call, const qn_term *term);
/* Whether the term is this string. */
QN_API bool qn_term_is_string(const qn_term *term, const char *text);
/* The number of items in a tuple, list or slice, and one of those items; NULL past the last. */
QN_API int qn_term_count(const qn_term *term);
QN_API qn_term *qn_term_item(qn_term *term, int index);

/* Replaces a term by this array, which it borrows, and this mark. The term may be the result, an
 * argument, or an item of an argument. Do not set items that lie deeper, since the formula's
 * variables may share them. */
QN_API void qn_term_set(qn_term *term, qn_array array, const void *mark);

#endif
