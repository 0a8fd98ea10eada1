/* Checks of random numbers. They take only the size of the inputs. */
#include "probe/cases.h"

#include <math.h>
#include <quern/quern.h>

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
    {"random_bits(n, seed=7)", philox_words, {QN_U32}, .forms = QI_INPUT_DENSE},
    {"random_bits(n) by Threefry",
     threefry_words,
     {QN_U32},
     .run = draw_threefry,
     .forms = QI_INPUT_DENSE},
    {"uniform(n, seed=7)", uniforms, {QN_F32}, .forms = QI_INPUT_DENSE},
    {"x = normal(n, seed=7); [mean(x), std(x)]",
     moments,
     {QN_F32},
     .tolerance = 0.04,
     .forms = QI_INPUT_DENSE},
    {NULL},
};
