/* Numbers as NumPy prints them. */
#include "array/numerals.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A finite number's text, taken apart. */
typedef struct pieces {
    char whole[32]; /* with its sign */
    char fraction[32];
    int exponent;
} pieces;

static double part_of(qi_scalar value, int part)
{
    return part ? value.imag : value.real;
}

static pieces split(const char *text, bool trim)
{
    pieces out = {.exponent = 0};
    size_t whole = strcspn(text, ".e");
    const char *rest = text + whole + (text[whole] == '.');
    size_t fraction = strcspn(rest, "e");
    if (rest[fraction])
        out.exponent = (int)strtol(rest + fraction + 1, NULL, 10);
    while (trim && fraction && rest[fraction - 1] == '0')
        fraction--;
    qi_print(out.whole, sizeof out.whole, "%.*s", (int)whole, text);
    qi_print(out.fraction, sizeof out.fraction, "%.*s", (int)fraction, rest);
    return out;
}

static pieces with_exponent(double value, bool plus, int decimals, bool trim)
{
    char text[64];
    qi_print(text, sizeof text, plus ? "%+.*e" : "%.*e", decimals, value);
    return split(text, trim);
}

/* The shortest digits that read back as `value`, rounded to at most `precision` decimals. */
static pieces shortest(double value, qn_dtype dtype, bool scientific, bool plus, int precision)
{
    int decimals = qi_shortest_digits(value, dtype) - 1;
    if (scientific)
        return with_exponent(value, plus, (int)qi_min(decimals, precision), true);
    decimals -= with_exponent(value, plus, decimals, true).exponent;
    char text[64];
    qi_print(text, sizeof text, plus ? "%+.*f" : "%.*f",
             (int)qi_max(0, qi_min(decimals, precision)), value);
    return split(text, true);
}

static const char *name_of_special(double value, bool plus)
{
    if (isnan(value))
        return plus ? "+nan" : "nan";
    return value < 0 ? "-inf" : plus ? "+inf" : "inf";
}

/* From here on, a type's whole digits are no longer all meaningful. */
static double scientific_from(qn_dtype dtype, double for_doubles)
{
    return dtype == QN_F16 ? 1e3 : dtype == QN_F32 ? 1e6 : for_doubles;
}

static double in_type(double value, qn_dtype dtype)
{
    return qi_scalar_cast(qi_scalar_real(value), dtype).real;
}

static int tail_width(const qi_column *column)
{
    return column->right + (column->scientific ? 2 + column->exponent : 0);
}

static qi_column float_column(const qi_scalar *values, size_t count, int part, int precision)
{
    qn_dtype dtype = qi_types[values[0].dtype].component;
    double least = INFINITY, most = 0;
    int special = 0;
    for (size_t i = 0; i < count; i++) {
        double value = part_of(values[i], part);
        if (!isfinite(value)) {
            special = (int)qi_max(special, (int64_t)strlen(name_of_special(value, part)));
        } else if (value != 0) {
            least = fmin(least, fabs(value));
            most = fmax(most, fabs(value));
        }
    }
    qi_column column = {most >= scientific_from(dtype, 1e8) || least < in_type(1e-4, dtype) ||
                            in_type(most / least, dtype) > 1e3,
                        .exponent = 2};
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(part_of(values[i], part)))
            continue;
        pieces number =
            shortest(part_of(values[i], part), dtype, column.scientific, part, precision);
        column.left = (int)qi_max(column.left, (int64_t)strlen(number.whole));
        column.right = (int)qi_max(column.right, (int64_t)strlen(number.fraction));
        column.exponent = abs(number.exponent) >= 100 ? 3 : column.exponent;
    }
    column.left = (int)qi_max(column.left, special - tail_width(&column) - 1);
    return column;
}

static qi_scalar_text whole_text(qi_scalar value)
{
    return value.dtype == QN_BOOL
               ? (value.integer ? (qi_scalar_text){"True"} : (qi_scalar_text){"False"})
               : qi_scalar_show(value);
}

qi_numerals qi_numerals_for(const qi_scalar *values, size_t count, int precision)
{
    qi_numerals numerals = {precision};
    qn_dtype dtype = values[0].dtype;
    if (qi_is_inexact(dtype)) {
        for (int part = 0; part <= qi_is_complex(dtype); part++)
            numerals.parts[part] = float_column(values, count, part, precision);
        return numerals;
    }
    numerals.parts[0].left = dtype == QN_BOOL ? 5 : 0;
    for (size_t i = 0; i < count; i++)
        numerals.parts[0].left =
            (int)qi_max(numerals.parts[0].left, (int64_t)strlen(whole_text(values[i]).text));
    return numerals;
}

static void add_part(qi_text *text, const qi_numerals *numerals, qi_scalar element, int part)
{
    const qi_column *column = &numerals->parts[part];
    const char *suffix = part ? "j" : "";
    qn_dtype dtype = qi_types[element.dtype].component;
    double value = part_of(element, part);
    if (!isfinite(value)) {
        qi_text_add(text, "%*s%s", column->left + 1 + tail_width(column),
                    name_of_special(value, part), suffix);
    } else if (column->scientific) {
        pieces number = with_exponent(value, part, column->right, false);
        qi_text_add(text, "%*s.%se%+0*d%s", column->left, number.whole, number.fraction,
                    column->exponent + 1, number.exponent, suffix);
    } else {
        pieces number = shortest(value, dtype, false, part, numerals->precision);
        qi_text_add(text, "%*s.%s%s%*s", column->left, number.whole, number.fraction, suffix,
                    column->right - (int)strlen(number.fraction), "");
    }
}

void qi_add_element(qi_text *text, const qi_numerals *numerals, qi_scalar value)
{
    if (!qi_is_inexact(value.dtype)) {
        qi_text_add(text, "%*s", numerals->parts[0].left, whole_text(value).text);
        return;
    }
    for (int part = 0; part <= qi_is_complex(value.dtype); part++)
        add_part(text, numerals, value, part);
}

static void add_lone_part(qi_text *text, double value, qn_dtype dtype, bool plus,
                          const char *if_whole, int precision)
{
    if (!isfinite(value)) {
        qi_text_put(text, name_of_special(value, plus));
        return;
    }
    bool scientific =
        value != 0 && (fabs(value) < 1e-4 || fabs(value) >= scientific_from(dtype, 1e16));
    pieces number = shortest(value, dtype, scientific, plus, precision);
    qi_text_add(text, "%s%s%s", number.whole,
                *number.fraction ? "."
                : scientific     ? ""
                                 : if_whole,
                number.fraction);
    if (scientific)
        qi_text_add(text, "e%+03d", number.exponent);
}

void qi_add_single(qi_text *text, qi_scalar value, int precision)
{
    qn_dtype dtype = qi_types[value.dtype].component;
    if (!qi_is_inexact(dtype)) {
        qi_text_put(text, whole_text(value).text);
    } else if (!qi_is_complex(value.dtype)) {
        add_lone_part(text, value.real, dtype, false, ".0", precision);
    } else {
        bool has_real = value.real != 0 || signbit(value.real);
        if (has_real) {
            qi_text_put(text, "(");
            add_lone_part(text, value.real, dtype, false, "", precision);
        }
        add_lone_part(text, value.imag, dtype, has_real, "", precision);
        qi_text_put(text, has_real ? "j)" : "j");
    }
}
