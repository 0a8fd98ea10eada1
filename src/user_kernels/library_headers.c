/* Writes <quern/complex.h> and <quern/random.h> for users' kernels. */
#include "user_kernels/library_headers.h"

#include "codegen/library.h"

#include <string.h>

extern const char qi_cl_complex[], qi_cl_erfinv[], qi_cl_fractions[], qi_cl_generators[],
    qi_cl_random_header[];

/* A library with qi_ before each function's name, which keeps it out of users' way. */
static void add_prefixed(qi_text *out, const char *library)
{
    for (const char *at = library; *at;) {
        size_t word = 0;
        while (qi_is_word(at[word]))
            word++;
        if (word > 2 &&
            (strncmp(at + word - 2, "_T(", 3) == 0 || strncmp(at + word - 2, "_V(", 3) == 0))
            qi_text_put(out, "qi_");
        qi_text_append(out, at, word ? word : 1);
        at += word ? word : 1;
    }
}

/* Adds the functions that `code` names, and then, if `kept`, the code itself. */
static void add_from(qi_text *text, const char *library, qn_dtype dtype, const char *code,
                     bool kept)
{
    qi_text prefixed = {0}, functions = {0}, own = {0};
    add_prefixed(&prefixed, library);
    qi_specialise(&own, &functions, code, strlen(code), dtype, 1, qi_text_string(&prefixed));
    text->failed |= prefixed.failed;
    qi_text_absorb(text, &functions);
    if (kept)
        qi_text_absorb(text, &own);
    qi_text_free(&own);
    qi_text_free(&prefixed);
}

void qi_write_complex_header(qi_text *text)
{
    static const char *const BINARY[] = {"multiply", "divide", "power"};
    static const char *const UNARY[] = {"sqrt", "exp",  "log",   "sin",   "cos",
                                        "tan",  "sinh", "cosh",  "tanh",  "asin",
                                        "acos", "atan", "asinh", "acosh", "atanh"};
    qi_text code = {0};
    qi_text_put(&code, "static T qn_cabs_T(T2 z) { return hypot(z.x, z.y); }\n"
                       "static T qn_cangle_T(T2 z) { return atan2(z.y, z.x); }\n"
                       "static T2 qn_cconj_T(T2 z) { return (T2)(z.x, -z.y); }\n");
    for (size_t i = 0; i < QI_COUNT(BINARY); i++)
        qi_text_add(&code, "static T2 qn_c%s_T(T2 a, T2 b) { return qi_c%s_T(a, b); }\n", BINARY[i],
                    BINARY[i]);
    for (size_t i = 0; i < QI_COUNT(UNARY); i++)
        qi_text_add(&code, "static T2 qn_c%s_T(T2 z) { return qi_c%s_T(z); }\n", UNARY[i],
                    UNARY[i]);
    qi_text_put(text, "#include <quern/real.h>\n");
    add_from(text, qi_cl_complex, QN_F32, qi_text_string(&code), true);
    qi_text_put(text, "#if QN_HAS_FLOAT64\n");
    add_from(text, qi_cl_complex, QN_F64, qi_text_string(&code), true);
    qi_text_put(text, "#endif\n");
    text->failed |= code.failed;
    qi_text_free(&code);
}

void qi_write_random_header(qi_text *text)
{
    qi_text_put(text, "#include <quern/real.h>\n#define QI_INT64 QN_HAS_INT64\n#if QN_HAS_INT64\n"
                      "#define QI_FOR_INDEX(name) qi_##name##_long\n");
    add_from(text, qi_cl_generators, QN_I64, "qi_word_T qi_redraw_T", false);
    qi_text_put(text, "#else\n#define QI_FOR_INDEX(name) qi_##name##_int\n");
    add_from(text, qi_cl_generators, QN_I32, "qi_word_T qi_redraw_T", false);
    qi_text_put(text, "#endif\n");
    add_from(text, qi_cl_fractions, QN_U32, "qi_uniform_V qi_outer_V", false);
    add_from(text, qi_cl_erfinv, QN_F32, "qi_normal_quantile_V", false);
    qi_text_put(text, "#if QN_HAS_FLOAT64\n");
    add_from(text, qi_cl_fractions, QN_U32, "qi_wide_uniform_V qi_wide_outer_V", false);
    add_from(text, qi_cl_erfinv, QN_F64, "qi_normal_quantile_V", false);
    qi_text_put(text, "#endif\n");
    qi_text_put(text, qi_cl_random_header);
}
