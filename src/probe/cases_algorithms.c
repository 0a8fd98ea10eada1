/* Checks of scans, sorts, indexing and random numbers. */
#include "base/memory.h"
#include "probe/cases.h"

#include <math.h>
#include <quern/quern.h>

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

const qi_case qi_sort_cases[] = {
    {"sort(a)", sorted_rows, {QN_I8, QN_F32, QN_F64}},
    {"argsort(a)", row_order, {QN_I32}},
    {"sort(a, axis=1)", sorted_rows, {QN_F32}, 211, 13},
    {"argsort(a, axis=1)", row_order, {QN_F32}, 7, 301},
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

const qi_case qi_index_cases[] = {
    {"a[b > 10]", masked, {QN_F32}},
    {"a[b * 97]", gathered, {QN_I32}},
    {"a[abs(b)] = a + b", overwritten, {QN_I32}, .run = put_values},
    {"bincount(a)", counted, {QN_U8}},
    {"bincount(astype(a + 50, int32), b)", weighed, {QN_F32}},
    {"roll(a, 5)", rolled, {QN_F32}},
    {NULL},
};

enum { SEED = 7 };

static void philox(uint32_t x[4])
{
    uint32_t key[2] = {SEED, 0};
    for (int round = 0; round < 10; round++, key[0] += 0x9E3779B9, key[1] += 0xBB67AE85) {
        uint64_t first = (uint64_t)0xD2511F53 * x[0], second = (uint64_t)0xCD9E8D57 * x[2];
        x[0] = (uint32_t)(second >> 32) ^ x[1] ^ key[0];
        x[1] = (uint32_t)second;
        x[2] = (uint32_t)(first >> 32) ^ x[3] ^ key[1];
        x[3] = (uint32_t)first;
    }
}

static void threefry(uint32_t x[4])
{
    static const int TURNS[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                                    {6, 20},  {17, 11}, {25, 10}, {18, 20}};
    const uint32_t key[5] = {SEED, 0, 0, 0, 0x1BD11BDA ^ SEED};
    x[0] += key[0];
    for (uint32_t round = 0; round < 20; round++) {
        for (uint32_t half = 0; half < 2; half++) {
            uint32_t *even = &x[2 * half], *odd = &x[(2 * half + 1 + 2 * round) % 4];
            int turn = TURNS[round % 8][half];
            *even += *odd;
            *odd = (*odd << turn | *odd >> (32 - turn)) ^ *even;
        }
        for (uint32_t i = 0, step = round / 4 + 1; round % 4 == 3 && i < 4; i++)
            x[i] += key[(step + i) % 5] + (i == 3 ? step : 0);
    }
}

static int64_t words_of(void (*generator)(uint32_t x[4]), int64_t count, double *out)
{
    for (int64_t i = 0; i < count; i++) {
        uint32_t block[4] = {(uint32_t)(i / 4)};
        generator(block);
        out[i] = block[i % 4];
    }
    return count;
}

static int64_t philox_words(const qi_sample *in, double *out)
{
    return words_of(philox, in->count, out);
}

static int64_t threefry_words(const qi_sample *in, double *out)
{
    return words_of(threefry, in->count, out);
}

static qn_array draw_threefry(qn_array a, qn_array b)
{
    return qn_random_bits(qn_context_of(a), QN_U32, qn_shape_of(b), qn_threefry(SEED, 0));
}

static int64_t uniforms(const qi_sample *in, double *out)
{
    for (int64_t i = philox_words(in, out) - 1; i >= 0; i--)
        out[i] = floor(out[i] * 0x1p-8) * 0x1p-24;
    return in->count;
}

/* The mean and the deviation of a standard normal. */
static int64_t moments(const qi_sample *in, double *out)
{
    (void)in;
    out[1] = 1;
    return 2;
}

const qi_case qi_random_cases[] = {
    {"random_bits(n, seed=7)", philox_words, {QN_U32}},
    {"random_bits(n) by Threefry", threefry_words, {QN_U32}, .run = draw_threefry},
    {"uniform(n, seed=7)", uniforms, {QN_F32}},
    {"x = normal(n, seed=7); [mean(x), std(x)]", moments, {QN_F32}, .tolerance = 0.04},
    {NULL},
};
