/* The tables that a context keeps from one transform to the next. */
#include "topics/fft/plans.h"

#include "runtime/transfer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PLANS = 64, SHARE_OF_MEMORY = 16 };

typedef enum table_kind { ROOTS, STAGES, CHIRP } table_kind;

typedef struct table_key {
    table_kind kind;
    qn_dtype dtype;
    int64_t length;
    uint64_t variant; /* whatever else the table depends on */
} table_key;

typedef struct entry {
    table_key key;
    qi_counted *plan;
    size_t bytes;
} entry;

/* The most recently used comes last. */
typedef struct shelf {
    entry entries[MOST_PLANS];
    int count;
    uint64_t bytes;
} shelf;

static void release_plans(void *attached)
{
    const shelf *plans = attached;
    for (int i = 0; i < plans->count; i++)
        qi_counted_release(plans->entries[i].plan);
}

static shelf *plans_of(qn_context *ctx)
{
    static const char key;
    return qi_attached(ctx, &key, sizeof(shelf), release_plans);
}

static entry take_out(shelf *plans, int index)
{
    entry taken = plans->entries[index];
    plans->count--;
    plans->bytes -= taken.bytes;
    for (int i = index; i < plans->count; i++)
        plans->entries[i] = plans->entries[i + 1];
    return taken;
}

static qi_counted *put_last(shelf *plans, entry added)
{
    plans->entries[plans->count++] = added;
    plans->bytes += added.bytes;
    added.plan->references++;
    return added.plan;
}

static bool is_same(const table_key *a, const table_key *b)
{
    return a->kind == b->kind && a->dtype == b->dtype && a->length == b->length &&
           a->variant == b->variant;
}

/* A reference to what is kept under this key, or NULL with no error. */
static qi_counted *find(qn_context *ctx, table_key key)
{
    shelf *plans = plans_of(ctx);
    for (int i = plans ? plans->count - 1 : -1; i >= 0; i--)
        if (is_same(&plans->entries[i].key, &key))
            return put_last(plans, take_out(plans, i));
    return NULL;
}

/* Keeps a reference of its own. The tables longest unused make room. */
static bool keep(qn_context *ctx, table_key key, qi_counted *table, size_t bytes)
{
    shelf *plans = plans_of(ctx);
    uint64_t room = ctx->pool.memory_limit / SHARE_OF_MEMORY;
    if (!plans || bytes > room)
        return plans != NULL;
    while (plans->count == MOST_PLANS || plans->bytes + bytes > room) {
        qi_counted *oldest = take_out(plans, 0).plan;
        /* A cached schedule would keep its memory. */
        if (oldest->references > 1)
            qi_forget_schedules(ctx);
        qi_counted_release(oldest);
    }
    put_last(plans, (entry){key, table, bytes});
    return true;
}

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

/* Each writes the bytes of a table. */
static void fill_roots(char *at, const table_key *key)
{
    for (int64_t i = 0; i < qi_min(key->length, QI_FINE_ROOTS); i++)
        at = put_turn(at, -(double)i / (double)key->length, key->dtype);
    for (int64_t i = 0; key->length > QI_FINE_ROOTS && i < key->length; i += QI_FINE_ROOTS)
        at = put_turn(at, -(double)i / (double)key->length, key->dtype);
}

/* The squares are kept modulo 2n, where they are exact. */
static void fill_chirp(char *at, const table_key *key)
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
static void fill_stages(char *at, const table_key *key)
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

static qi_buffer *upload(qn_context *ctx, const table_key *key, uint64_t bytes,
                         void (*fill)(char *, const table_key *))
{
    qi_buffer *buffer = qi_buffer_create_lasting(ctx, bytes, "FFT plans");
    char *contents = buffer ? calloc(1, (size_t)bytes) : NULL;
    if (contents) {
        fill(contents, key);
        qi_upload(ctx, buffer, 0, contents, (size_t)bytes);
        free(contents);
    } else if (buffer) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
    if (!ctx->status)
        return buffer;
    qi_buffer_release(buffer);
    return NULL;
}

static qi_buffer *table_of(qn_context *ctx, table_key key, uint64_t bytes,
                           void (*fill)(char *, const table_key *))
{
    qi_buffer *buffer = (qi_buffer *)find(ctx, key);
    if (buffer || ctx->status)
        return buffer;
    buffer = upload(ctx, &key, bytes, fill);
    if (!buffer || keep(ctx, key, &buffer->counted, buffer->bytes))
        return buffer;
    qi_buffer_release(buffer);
    return NULL;
}

qi_buffer *qi_roots(qn_context *ctx, qn_dtype dtype, int64_t length)
{
    int64_t count =
        length <= QI_FINE_ROOTS ? length : QI_FINE_ROOTS + qi_divide_up(length, QI_FINE_ROOTS);
    return table_of(ctx, (table_key){ROOTS, dtype, length}, (uint64_t)count * qi_types[dtype].size,
                    fill_roots);
}

qi_buffer *qi_chirp(qn_context *ctx, qn_dtype dtype, int64_t length, bool inverse)
{
    return table_of(ctx, (table_key){CHIRP, dtype, length, inverse},
                    (uint64_t)length * qi_types[dtype].size, fill_chirp);
}

qi_buffer *qi_stage_table(qn_context *ctx, const qi_tiling *tiling)
{
    table_key key = {STAGES, tiling->dtype, tiling->length};
    uint64_t count = 0;
    for (int i = tiling->stage_count - 1, span = 1; i >= 0; i--) {
        key.variant = 32 * key.variant + (uint64_t)tiling->radices[i];
        span *= tiling->radices[i];
        count += (uint64_t)(span + tiling->radices[i]);
    }
    uint64_t bytes =
        stage_integers(key.length) * sizeof(int32_t) + count * qi_types[key.dtype].size;
    return table_of(ctx, key, bytes, fill_stages);
}
