/* Copies device functions into kernels on demand, specialised for a type. */
#include "codegen/library.h"

#include <string.h>

extern const char qi_cl_integer[], qi_cl_real[], qi_cl_complex[], qi_cl_quick[];

static const struct {
    const char *word, *single, *wide;
} CONSTANTS[] = {{"T_LN2", "M_LN2_F", "M_LN2"},   {"T_PI", "M_PI_F", "M_PI"},
                 {"T_MAX", "FLT_MAX", "DBL_MAX"}, {"T_MIN", "FLT_MIN", "DBL_MIN"},
                 {"T_LOG_MAX", "88.0f", "709.0"}, {"T_EPSILON", "FLT_EPSILON", "DBL_EPSILON"}};

static bool is(const char *word, size_t length, const char *other)
{
    return strlen(other) == length && memcmp(word, other, length) == 0;
}

static bool ends_with(const char *word, size_t length, const char *pair)
{
    return length > 2 && memcmp(word + length - 2, pair, 2) == 0;
}

/* The start of the line that defines the function `name`, or NULL. */
static const char *find_definition(const char *library, const char *name, size_t length)
{
    for (const char *at = library; at && (at = strstr(at, "static ")); at++) {
        const char *bracket = strchr(at, '(');
        if (bracket && (size_t)(bracket - at) > length &&
            memcmp(bracket - length, name, length) == 0 && !qi_is_word(*(bracket - length - 1)))
            return at;
    }
    return NULL;
}

static void add_function(qi_text *functions, const char *name, size_t length, qn_dtype dtype,
                         int width, const char *library)
{
    char instance[96];
    int size = qi_print(instance, sizeof instance, "%.*s%s%.0d", (int)length - 1, name,
                        qi_types[dtype].value, width > 1 ? width : 0);
    if (find_definition(qi_text_string(functions), instance, (size_t)size))
        return;
    const char *const libraries[] = {library, qi_cl_integer, qi_cl_real, qi_cl_complex,
                                     qi_cl_quick};
    const char *start = NULL;
    for (size_t i = 0; !start && i < QI_COUNT(libraries); i++)
        start = find_definition(libraries[i], name, length);
    const char *end = start ? strstr(start, "\n}\n") : NULL;
    if (!end)
        return; /* the compiler will name what is missing */
    qi_text function = {0};
    const char *body = start + strcspn(start, "(");
    qi_specialise(&function, NULL, start, (size_t)(body - start), dtype, width, library);
    qi_specialise(&function, functions, body, (size_t)(end + 3 - body), dtype, width, library);
    /* A kernel's readers and its epilogue each bring the functions that they need. */
    qi_text_add(functions, "#ifndef HAS_%s\n#define HAS_%s\n", instance, instance);
    qi_text_absorb(functions, &function);
    qi_text_put(functions, "#endif\n\n");
}

const char *qi_pairing(int width)
{
    return width == 4 ? "s04152637" : width == 8 ? "s08192a3b4c5d6e7f" : NULL;
}

static void add_word(qi_text *out, const char *word, size_t length, qn_dtype dtype, int width)
{
    int suffix = width > 1 ? width : 0;
    for (size_t i = 0; i < QI_COUNT(CONSTANTS); i++) {
        if (is(word, length, CONSTANTS[i].word)) {
            qi_text_put(out, dtype == QN_F64 ? CONSTANTS[i].wide : CONSTANTS[i].single);
            return;
        }
    }
    if (is(word, length, "T") || is(word, length, "T2"))
        qi_text_add(out, "%s%.*s", qi_types[dtype].value, (int)length - 1, word + 1);
    else if (is(word, length, "V"))
        qi_text_add(out, "%s%.0d", qi_types[dtype].value, suffix);
    else if (is(word, length, "V2"))
        qi_text_add(out, "%s%d", qi_types[dtype].value, 2 * width);
    else if (is(word, length, "V_PAIRED"))
        qi_text_put(out, qi_pairing(width));
    else if (is(word, length, "V_LANES"))
        qi_text_add(out, "%d", width);
    else if (ends_with(word, length, "_N"))
        qi_text_add(out, "%.*s%.0d", (int)length - 2, word, suffix);
    else if (is(word, length, "U"))
        qi_text_put(out, qi_types[qi_unsigned_twin(dtype)].value);
    else if (is(word, length, "T_BITS"))
        qi_text_add(out, "%d", 8 * qi_types[dtype].size);
    else
        qi_text_append(out, word, length);
}

void qi_specialise(qi_text *out, qi_text *functions, const char *code, size_t length,
                   qn_dtype dtype, int width, const char *library)
{
    dtype = qi_computed_as(qi_types[dtype].component);
    for (const char *at = code, *end = code + length; at < end;) {
        size_t word = 0;
        while (at + word < end && qi_is_word(at[word]))
            word++;
        if (!word) {
            qi_text_append(out, at, ++word);
        } else if (is(at, word, "K") && at[1] == '(') {
            word = strcspn(at, ")") + 1;
            qi_text_add(out, "%.*s%s", (int)word - 3, at + 2, dtype == QN_F32 ? "f" : "");
        } else if (ends_with(at, word, "_T") || ends_with(at, word, "_V")) {
            int lanes = at[word - 1] == 'V' ? width : 1;
            qi_text_add(out, "%.*s%s%.0d", (int)word - 1, at, qi_types[dtype].value,
                        lanes > 1 ? lanes : 0);
            if (functions)
                add_function(functions, at, word, dtype, lanes, library);
        } else {
            add_word(out, at, word, dtype, width);
        }
        at += word;
    }
}
