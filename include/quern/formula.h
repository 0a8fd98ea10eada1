/* Formulas: NumPy expressions without the `np.`, built into the same graph as function calls. */
#ifndef QUERN_FORMULA_H
#define QUERN_FORMULA_H

#include <quern/argument.h>
#include <quern/types.h>

/* Gives the value of `formula`, such as "sum(a * b)", for `count` arguments. The result is lazy
 * like any other. In C and C++, QN_EXPR below is the easier way to call this.
 *
 * names[i] is the formula's name for args[i]. It may be NULL, as may `names`, since `$1`, `$2` and
 * so on always reach the arguments. Numbers are weak scalars. A NULL `ctx` means the context of the
 * first argument that has one. If the formula gives a tuple, its members must have one shape, and
 * are stacked into one array. Bad syntax and unknown names are a QN_ERROR_FORMULA. */
QN_API qn_array qn_formula(qn_context *ctx, const char *formula, const char *const *names,
                           const qn_arg *args, size_t count);

/* What QN_EXPR calls. The names come from site.text, whose first item is the formula. */
QN_API qn_array qn_formula_at(qn_site site, const char *formula, const qn_arg *args, size_t count);

/* Like qn_formula and qn_formula_at, for a formula that gives a tuple, such as "histogram(a)" or
 * "(min(a), sort(a))". They store each member in `results`, a list of `room` handles, and return
 * the number of members. A value that is not a tuple counts as one member. It is an error if the
 * list is too short, and after an error they return 0. Unused entries are set to empty handles. */
QN_API size_t qn_formula_all(qn_context *ctx, const char *formula, const char *const *names,
                             const qn_arg *args, size_t count, qn_array *results, size_t room);
QN_API size_t qn_formula_all_at(qn_site site, const char *formula, const qn_arg *args, size_t count,
                                qn_array *results, size_t room);

/* QN_EXPR("x + w * r / d", x, w, r, d) gives the value of a formula, in which each argument has the
 * name that it has in C. Use `$1`, `$2` and so on for an argument that is not a plain name, such as
 * self->u. The arguments are arrays and C numbers; if none is an array, pass the context as one.
 * There may be up to 32, and each is evaluated once.
 *
 * QN_EXPR_ALL(results, 2, "histogram(a)", a) calls qn_formula_all in the same way. */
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
