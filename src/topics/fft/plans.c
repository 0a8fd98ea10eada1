/* Computes the transforms' roots, chirps and twiddle factors. */
#include "topics/fft/plans.h"

#include "topics/common/tables.h"

#include <math.h>

/* Whole quarter turns are taken out first, so that 1, i, -1 and -i are exact. */
static qi_scalar point_at(double turns, qn_dtype dtype)
{
    double quarters = round(4 * turns), angle = 2 * M_PI * (turns - quarters / 4);
    const double cycle[] = {sin(angle), cos(angle), 0 - sin(angle), -cos(angle)};
    int64_t quarter = (int64_t)quarters;
    return qi_scalar_cast(qi_scalar_complex(cycle[(quarter + 1) & 3], cycle[quarter & 3]), dtype);
}

static char *put_turn(char *at, double turns, qn_dtype dtype)
{
    qi_scalar_store(point_at(turns, dtype), at);
    return at + qi_types[dtype].size;
}

static void fill_roots(char *at, const qi_table_key *key)
{
    for (int64_t i = 0; i < qi_min(key->length, QI_FINE_ROOTS); i++)
        at = put_turn(at, -(double)i / (double)key->length, key->dtype);
    for (int64_t i = 0; key->length > QI_FINE_ROOTS && i < key->length; i += QI_FINE_ROOTS)
        at = put_turn(at, -(double)i / (double)key->length, key->dtype);
}

/* The squares are kept modulo 2n, where they are exact. */
static void fill_chirp(char *at, const qi_table_key *key)
{
    int64_t period = 2 * key->length;
    for (int64_t k = 0, square = 0; k < key->length; square = (square + 2 * k + 1) % period, k++)
        at = put_turn(at, (double)(key->variant ? square : -square) / (double)period, key->dtype);
}

static size_t stage_integers(int64_t length)
{
    return (size_t)(QI_MOST_STAGES + qi_divide_up(length, 4) * 4);
}

/* The variant holds the radices as digits of base 32, the first one lowest. */
static void fill_stages(char *at, const qi_table_key *key)
{
    int32_t *radices = (int32_t *)(void *)at, *rows = radices + QI_MOST_STAGES;
    int span = (int)key->length, before = 1;
    at += stage_integers(key->length) * sizeof(int32_t);
    for (uint64_t digits = key->variant; digits; digits /= 32) {
        int radix = *radices++ = (int)(digits % 32), stride = span / radix;
        for (int k = 0; k < key->length; k++)
            rows[k] += k / before % radix * stride;
        for (int k = 0; k < radix; k++)
            for (int m = 0; m < stride; m++)
                at = put_turn(at, -(double)(k * m) / span, key->dtype);
        for (int k = 0; k < radix; k++)
            at = put_turn(at, -(double)k / radix, key->dtype);
        span = stride;
        before *= radix;
    }
}

qi_buffer *qi_roots(qn_context *ctx, qn_dtype dtype, int64_t length)
{
    int64_t count =
        length <= QI_FINE_ROOTS ? length : QI_FINE_ROOTS + qi_divide_up(length, QI_FINE_ROOTS);
    return qi_kept_table(ctx, (qi_table_key){fill_roots, dtype, length},
                         (uint64_t)count * qi_types[dtype].size);
}

qi_buffer *qi_chirp(qn_context *ctx, qn_dtype dtype, int64_t length, bool inverse)
{
    return qi_kept_table(ctx, (qi_table_key){fill_chirp, dtype, length, inverse},
                         (uint64_t)length * qi_types[dtype].size);
}

qi_buffer *qi_stage_table(qn_context *ctx, const qi_tiling *tiling)
{
    qi_table_key key = {fill_stages, tiling->dtype, tiling->length};
    uint64_t count = 0;
    for (int i = tiling->stage_count - 1, span = 1; i >= 0; i--) {
        key.variant = 32 * key.variant + (uint64_t)tiling->radices[i];
        span *= tiling->radices[i];
        count += (uint64_t)(span + tiling->radices[i]);
    }
    uint64_t bytes =
        stage_integers(key.length) * sizeof(int32_t) + count * qi_types[key.dtype].size;
    return qi_kept_table(ctx, key, bytes);
}
