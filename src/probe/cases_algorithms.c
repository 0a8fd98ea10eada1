/* Checks of scans, sorts and indexing. */
#include "base/memory.h"
#include "probe/cases.h"

#include <math.h>
#include <quern/quern.h>
#include <stdlib.h>

enum { LEAST = -50, MOST = 100 }; /* of the values in a sample */

static int64_t running_row_sums(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i] + (i % in->columns ? out[i - 1] : 0);
    return in->count;
}

static int64_t running_column_sums(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i] + (i >= in->columns ? out[i - in->columns] : 0);
    return in->count;
}

static int64_t segment_minima(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = i && in->b[i] <= 45 ? fmin(out[i - 1], in->a[i] + 99) : in->a[i] + 99;
    return in->count;
}

const qi_case qi_scan_cases[] = {
    {"cumsum(a)", running_row_sums, {QN_I32, QN_F32, QN_F64}},
    {"cumsum(a, axis=1)", running_row_sums, {QN_F32}, 37, 301},
    {"cumsum(a, axis=0)", running_column_sums, {QN_F32}, 301, 37},
    /* Few long lines are cut into parts, and many short ones share a group. */
    {"cumsum(a, axis=1)", running_row_sums, {QN_F32}, 3, QI_LONG, .forms = QI_INPUT_DENSE},
    {"cumsum(a, axis=0)",
     running_column_sums,
     {QN_F32},
     20011,
     5,
     .forms = QI_INPUT_DENSE,
     .large = true},
    {"cumsum(a, axis=1)", running_row_sums, {QN_F32}, 1009, 3, .forms = QI_INPUT_DENSE},
    {"scan(a + 99, 'min', starts=b > 45)", segment_minima, {QN_F32}},
    {NULL},
};

/* Within each row, and stable. */
static int64_t row_order(const qi_sample *in, double *out)
{
    int64_t count = 0;
    for (const double *row = in->a; row < in->a + in->count; row += in->columns)
        for (int value = LEAST; value <= MOST; value++)
            for (int64_t i = 0; i < in->columns; i++)
                if (row[i] == value)
                    out[count++] = (double)i;
    return count;
}

static int64_t sorted_rows(const qi_sample *in, double *out)
{
    row_order(in, out);
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i - i % in->columns + (int64_t)out[i]];
    return in->count;
}

static int64_t distinct(const qi_sample *in, double *out)
{
    int64_t count = 1;
    sorted_rows(in, out);
    for (int64_t i = 1; i < in->count; i++)
        if (out[i] != out[count - 1])
            out[count++] = out[i];
    return count;
}

static int64_t ranks(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        for (int64_t j = 0; j < in->count; j++)
            out[i] += in->a[j] < in->b[i];
    return in->count;
}

static int compare_numbers(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* A sample's own values differ in one or two bytes, so a radix sort would skip most passes. */
#define SPREAD "a * 65537 + b * 257"

static int64_t sorted_spread(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i] * 65537 + in->b[i] * 257;
    qsort(out, (size_t)in->count, sizeof *out, compare_numbers);
    return in->count;
}

static qn_array sort_by_key(qn_array a, qn_array b)
{
    qn_array keys = {qn_context_of(a)}, values = keys;
    qn_sort_by_key(qn_negative(a), b, -1, QN_DESCENDING, &keys, &values);
    return values;
}

static int64_t carried(const qi_sample *in, double *out)
{
    row_order(in, out);
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->b[i - i % in->columns + (int64_t)out[i]];
    return in->count;
}

const qi_case qi_sort_cases[] = {
    {"sort(a)", sorted_rows, {QN_F32, QN_I8, QN_F16, QN_F64}},
    {"sort(" SPREAD ")", sorted_spread, {QN_F32, QN_I64}, .forms = QI_INPUT_DENSE},
    {"argsort(a)", row_order, {QN_I32, QN_F64}},
    {"b in the order of a", carried, {QN_F32}, .run = sort_by_key},
    /* Rows that are sorted by counting, in local memory, in a few tiles and in many. */
    {"sort(a, axis=1)", sorted_rows, {QN_F32}, 211, 13},
    {"argsort(a, axis=1)", row_order, {QN_F32}, 7, 301},
    {"argsort(a, axis=1)", row_order, {QN_F32}, 2, 5003, .forms = QI_INPUT_LAZY},
    {"argsort(a, axis=1)", row_order, {QN_F32}, 3, 70001, .forms = QI_INPUT_LAZY, .large = true},
    {"unique(a)", distinct, {QN_F32}, QI_VECTOR, 211},
    {"searchsorted(sort(a), b)", ranks, {QN_F32}, QI_VECTOR, 211},
    {NULL},
};

static int64_t masked(const qi_sample *in, double *out)
{
    int64_t count = 0;
    for (int64_t i = 0; i < in->count; i++)
        if (in->b[i] > 10)
            out[count++] = in->a[i];
    return count;
}

static int64_t gathered(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[((int64_t)in->b[i] * 97 + in->count) % in->count];
    return in->count;
}

static int64_t counted(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[(int)in->a[i]]++;
    return MOST + 1;
}

static int64_t weighed(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[(int)in->a[i] - LEAST] += in->b[i];
    return MOST + 1;
}

static int64_t rolled(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[(i + 5) % in->count] = in->a[i];
    return in->count;
}

static qn_array put_values(qn_array a, qn_array b)
{
    qn_put(a, QN_EXPR("abs(b)", b), QN_EXPR("a + b", a, b));
    return a;
}

/* Where indices repeat, the last one wins. */
static int64_t overwritten(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = in->a[i];
    for (int64_t i = 0; i < in->count; i++)
        out[(int)fabs(in->b[i])] = in->a[i] + in->b[i];
    return in->count;
}

static qn_array put_one_value(qn_array a, qn_array b)
{
    qn_put(a, QN_EXPR("arange(0, b.size, 3)", b),
           qn_full(qn_context_of(a), QN_I32, QN_SHAPE(1), MOST));
    return a;
}

static int64_t marked(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[i] = i % 3 ? in->a[i] : MOST;
    return in->count;
}

/* Few values for a long target are sorted by position, where others claim theirs in a table. */
static qn_array put_sparsely(qn_array a, qn_array b)
{
    enum { LENGTH = 5000000, STEP = LENGTH / (MOST + 1) };
    const int step = STEP, most = MOST;
    qn_array target = qn_zeros(qn_context_of(a), QN_I32, QN_SHAPE(LENGTH));
    qn_put(target, QN_EXPR("(b + 50) * step", b, step), a);
    return QN_EXPR("target[::step][:most + 1]", target, step, most);
}

static int64_t last_at_each(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++)
        out[(int)in->b[i] - LEAST] = in->a[i];
    return MOST + 1;
}

static qn_array add_at(qn_array a, qn_array b)
{
    qn_add_at(a, QN_EXPR("astype(abs(b), int32) * 97", b), b);
    return a;
}

static int64_t added_at(const qi_sample *in, double *out)
{
    for (int64_t i = 0; i < in->count; i++) {
        out[i] += in->a[i];
        out[(int)fabs(in->b[i]) * 97] += in->b[i];
    }
    return in->count;
}

const qi_case qi_index_cases[] = {
    {"a[b > 10]", masked, {QN_F32}},
    {"a[b * 97]", gathered, {QN_I32}},
    {"a[abs(b)] = a + b", overwritten, {QN_I32}, .run = put_values},
    {"a[arange(0, n, 3)] = 100", marked, {QN_I32}, .run = put_one_value, .forms = QI_INPUT_DENSE},
    {"a put into a long array",
     last_at_each,
     {QN_I32},
     QI_VECTOR,
     1009,
     .run = put_sparsely,
     .forms = QI_INPUT_DENSE,
     .large = true},
    /* The target is too long for a group to sum in local memory, as it does for the counts. */
    {"add.at(a, abs(b) * 97, b)", added_at, {QN_F32, QN_I64, QN_F64}, .run = add_at},
    {"bincount(a)", counted, {QN_U8}},
    {"bincount(astype(a + 50, int32), b)", weighed, {QN_F32}},
    {"roll(a, 5)", rolled, {QN_F32}},
    {NULL},
};
