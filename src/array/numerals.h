/* Numbers as NumPy prints them. */
#ifndef QI_ARRAY_NUMERALS_H
#define QI_ARRAY_NUMERALS_H

#include "base/scalar.h"
#include "base/text.h"

/* How one part of each element is written, so that all of them line up. */
typedef struct qi_column {
    bool scientific;
    int left;     /* characters before the point */
    int right;    /* digits after it */
    int exponent; /* its digits */
} qi_column;

typedef struct qi_numerals {
    int precision;
    qi_column parts[2];
} qi_numerals;

/* Finds the format that suits all of these values, with at most `precision` decimals. */
qi_numerals qi_numerals_for(const qi_scalar *values, size_t count, int precision);
void qi_add_element(qi_text *text, const qi_numerals *numerals, qi_scalar value);

/* Writes a value that stands alone. */
void qi_add_single(qi_text *text, qi_scalar value, int precision);

#endif
