/* Formulas: NumPy expressions without the `np.`, built into the same graph as function calls. */
#ifndef QUERN_FORMULA_H
#define QUERN_FORMULA_H

#include <quern/argument.h>
#include <quern/types.h>

/* Builds `formula` over `count` arguments. names[i] is the name of args[i], and may be NULL, as
 * may `names`; `$1` is always the first argument. Numbers are weak scalars. A NULL `ctx` means the
 * context of the first argument that has one. The result is lazy like any other. A tuple is stacked
 * into one array, for which its members must have one shape. */
QN_API qn_array qn_formula(qn_context *ctx, const char *formula, const char *const *names,
                           const qn_arg *args, size_t count);

/* What QN_EXPR calls. The names come from site.text, whose first item is the formula. */
QN_API qn_array qn_formula_at(qn_site site, const char *formula, const qn_arg *args, size_t count);

/* The same for a formula that gives a tuple, such as "histogram(a)" or "(min(a), sort(a))". Each
 * member goes to `results`, which has `room` places, and any other value is one result. These give
 * the number of results, and 0 after an error; too little room is one. Places that get no result
 * hold empty handles. */
QN_API size_t qn_formula_all(qn_context *ctx, const char *formula, const char *const *names,
                             const qn_arg *args, size_t count, qn_array *results, size_t room);
QN_API size_t qn_formula_all_at(qn_site site, const char *formula, const qn_arg *args, size_t count,
                                qn_array *results, size_t room);

/* QN_EXPR("x + w * r / d", x, w, r, d) takes the names from its own argument text, and `$1`
 * reaches an argument such as self->u. With no array among the arguments, pass the context as one.
 * There may be 32, and each is evaluated once. QN_EXPR_ALL(results, 2, "histogram(a)", a) does the
 * same for qn_formula_all. */
#ifdef __cplusplus
template <class... Values>
inline qn_array qn_pack_formula(qn_site site, const char *formula, const Values &...values)
{
    const qn_arg args[] = {qn_pack(values)..., qn_arg{}};
    return qn_formula_at(site, formula, args, sizeof...(values));
}
#define QN_EXPR(...) qn_pack_formula(qn_site{__FILE__, __LINE__, #__VA_ARGS__}, __VA_ARGS__)
template <class... Values>
inline size_t qn_pack_formula_all(qn_array *results, size_t room, qn_site site, const char *formula,
                                  const Values &...values)
{
    const qn_arg args[] = {qn_pack(values)..., qn_arg{}};
    return qn_formula_all_at(site, formula, args, sizeof...(values), results, room);
}
#define QN_EXPR_ALL(results, room, ...) \
    qn_pack_formula_all(results, room, qn_site{__FILE__, __LINE__, #__VA_ARGS__}, __VA_ARGS__)
#else
#define QN_EXPR_ALL(results, room, ...)                                                   \
    qn_formula_all_at((qn_site){__FILE__, __LINE__, #__VA_ARGS__}, QN_FIRST(__VA_ARGS__), \
                      QN_PACK_REST(__VA_ARGS__), results, room)
#define QN_EXPR(...)                                                                  \
    qn_formula_at((qn_site){__FILE__, __LINE__, #__VA_ARGS__}, QN_FIRST(__VA_ARGS__), \
                  QN_PACK_REST(__VA_ARGS__))
#endif

/* A function that formulas know. Set `size` to sizeof(qn_function_info) before asking for one. */
typedef struct qn_function_info {
    size_t size;
    const char *name;
    const char *parameters; /* such as "a, axis=None, keepdims=False" */
    const char *topic;
    const char *summary;
} qn_function_info;

/* Describes the function at `index`, counting from 0; false past the last. */
QN_API bool qn_function_describe(size_t index, qn_function_info *info);

#endif
