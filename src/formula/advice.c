/* Warnings about calls that are valid, but probably not what was meant. */
#include "formula/advice.h"

/* A scale that is an integer of at least this, and above the length, is more likely a length. */
enum { LIKELY_LENGTH = 100 };

static bool is_plain_number(const qi_value *value, qi_scalar *number)
{
    return value->kind == QI_VALUE_ARRAY && !value->keyword.length &&
           qi_weak_value(value->array, number);
}

/* NumPy's random functions take the size last, as in normal(0, 1, 1000). */
void qi_advise_on_call(const qn_formula_options *options, qi_span name, const qi_value *arguments,
                       int count)
{
    static const struct {
        const char *name, *parameters;
        int positional;
        bool ends_with_scale;
    } RANDOM[] = {{"normal", "loc, scale", 3, true},
                  {"exponential", "scale", 2, true},
                  {"uniform", "low, high", 3},
                  {"integers", "low, high", 3}};
    for (size_t i = 0; options->notice && i < QI_COUNT(RANDOM); i++) {
        qi_scalar first, last;
        int place = RANDOM[i].positional - 1;
        if (!qi_span_is(name, RANDOM[i].name) || count < 2 || arguments[1].keyword.length ||
            !is_plain_number(arguments, &first))
            continue;
        double length = qi_scalar_to_double(first);
        bool has_long_scale = RANDOM[i].ends_with_scale && place < count &&
                              is_plain_number(&arguments[place], &last) && last.dtype == QN_I64 &&
                              last.integer >= LIKELY_LENGTH && (double)last.integer > length;
        if (length > 0 && !has_long_scale)
            continue;
        char message[256];
        qi_print(message, sizeof message,
                 "%s takes the shape first, unlike NumPy's, and got %s for it; write %s(shape, %s, "
                 "seed=...), with keywords if this was meant",
                 RANDOM[i].name, qi_scalar_show(first).text, RANDOM[i].name, RANDOM[i].parameters);
        options->notice(message, options->notice_user);
    }
}
