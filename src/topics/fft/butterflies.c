/* Writes the straight-line code of small transforms. Values are known by their numbers: value 7 is
 * the variable t7. */
#include "topics/fft/butterflies.h"

#include <math.h>

typedef struct codelet {
    qi_text *source;
    const char *suffix; /* of a literal */
    int values;
} codelet;

static int define(codelet *c, const char *format, ...) QI_PRINTF(2, 3);

static int define(codelet *c, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    qi_text_add(c->source, "    const vector t%d = ", c->values);
    qi_text_vadd(c->source, format, values);
    qi_text_put(c->source, ";\n");
    va_end(values);
    return c->values++;
}

/* The value times exp(-2 pi i power / length), for a power below the length. */
static int rotate(codelet *c, int value, int power, int length)
{
    double angle = -2 * M_PI * power / length;
    if (power == 0)
        return value;
    if (4 * power == length)
        return define(c, "times_minus_i(t%d)", value);
    if (2 * power == length)
        return define(c, "-t%d", value);
    return define(c, "times(t%d, (element)(%.17e%s, %.17e%s))", value, cos(angle), c->suffix,
                  sin(angle), c->suffix);
}

/* Outputs k and length - k share their sums of cosines and of sines. */
static void transform_odd(codelet *c, int *v, int length)
{
    int sums[QI_LARGEST_RADIX], differences[QI_LARGEST_RADIX], start = v[0];
    for (int j = 1; 2 * j < length; j++) {
        sums[j] = define(c, "t%d + t%d", v[j], v[length - j]);
        differences[j] = define(c, "times_minus_i(t%d - t%d)", v[j], v[length - j]);
        v[0] = define(c, "t%d + t%d", v[0], sums[j]);
    }
    for (int k = 1; 2 * k < length; k++) {
        int cosines = start, sines = -1;
        for (int j = 1; 2 * j < length; j++) {
            double angle = 2 * M_PI * (j * k % length) / length;
            cosines = define(c, "t%d * %.17e%s + t%d", sums[j], cos(angle), c->suffix, cosines);
            sines = j == 1 ? define(c, "t%d * %.17e%s", differences[j], sin(angle), c->suffix)
                           : define(c, "t%d * %.17e%s + t%d", differences[j], sin(angle), c->suffix,
                                    sines);
        }
        v[k] = define(c, "t%d + t%d", cosines, sines);
        v[length - k] = define(c, "t%d - t%d", cosines, sines);
    }
}

/* Replaces the values in `v` with their transform, by Cooley and Tukey's method. */
static void transform(codelet *c, int *v, int length)
{
    int first = length % 4 == 0 && length > 4 ? 4 : 2;
    while (length % first != 0)
        first++;
    if (length == 2) {
        int sum = define(c, "t%d + t%d", v[0], v[1]);
        v[1] = define(c, "t%d - t%d", v[0], v[1]);
        v[0] = sum;
        return;
    }
    if (first == length) {
        transform_odd(c, v, length);
        return;
    }
    int second = length / first, rows[QI_LARGEST_RADIX][QI_LARGEST_RADIX] = {{0}};
    for (int m = 0; m < second; m++) {
        int column[QI_LARGEST_RADIX] = {0};
        for (int j = 0; j < first; j++)
            column[j] = v[m + j * second];
        transform(c, column, first);
        for (int k = 0; k < first; k++)
            rows[k][m] = rotate(c, column[k], k * m, length);
    }
    for (int k = 0; k < first; k++) {
        transform(c, rows[k], second);
        for (int m = 0; m < second; m++)
            v[k + m * first] = rows[k][m];
    }
}

void qi_write_butterfly(qi_text *source, int radix, qn_dtype dtype)
{
    codelet c = {source, qi_types[dtype].component == QN_F64 ? "" : "f", 0};
    int v[QI_LARGEST_RADIX] = {0};
    qi_text_add(source, "static inline __attribute__((always_inline)) void dft%d(vector *v)\n{\n",
                radix);
    for (int j = 0; j < radix; j++)
        v[j] = define(&c, "v[%d]", j);
    transform(&c, v, radix);
    for (int k = 0; k < radix; k++)
        qi_text_add(source, "    v[%d] = t%d;\n", k, v[k]);
    qi_text_put(source, "}\n\n");
}
