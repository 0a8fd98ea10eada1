/* The tables that a context keeps from one transform to the next. */
#include "topics/fft/plans.h"

#include "runtime/transfer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PLANS = 64, SHARE_OF_MEMORY = 16 };

typedef struct entry {
    qi_plan_kind kind;
    qi_transform key;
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

static bool is_same(const qi_transform *a, const qi_transform *b)
{
    return a->dtype == b->dtype && a->outer == b->outer && a->length == b->length &&
           a->inner == b->inner && a->inverse == b->inverse && a->divides == b->divides;
}

qi_counted *qi_fft_find(qn_context *ctx, qi_plan_kind kind, const qi_transform *key)
{
    shelf *plans = plans_of(ctx);
    for (int i = plans ? plans->count - 1 : -1; i >= 0; i--)
        if (plans->entries[i].kind == kind && is_same(&plans->entries[i].key, key))
            return put_last(plans, take_out(plans, i));
    return NULL;
}

bool qi_fft_keep(qn_context *ctx, qi_plan_kind kind, const qi_transform *key, qi_counted *plan,
                 size_t bytes)
{
    shelf *plans = plans_of(ctx);
    uint64_t room = ctx->pool.memory_limit / SHARE_OF_MEMORY;
    if (!plans || bytes > room)
        return plans != NULL;
    while (plans->count == MOST_PLANS || plans->bytes + bytes > room)
        qi_counted_release(take_out(plans, 0).plan);
    put_last(plans, (entry){kind, *key, plan, bytes});
    return true;
}

typedef struct table {
    qn_dtype dtype;
    const double *turns;
} table;

/* Whole quarter turns are taken out first, so that 1, i, -1 and -i are exact. */
static qi_scalar point_at(double turns, qn_dtype dtype)
{
    double quarters = round(4 * turns), angle = 2 * M_PI * (turns - quarters / 4);
    const double cycle[] = {sin(angle), cos(angle), 0 - sin(angle), -cos(angle)};
    int64_t quarter = (int64_t)quarters;
    return qi_scalar_cast(qi_scalar_complex(cycle[(quarter + 1) & 3], cycle[quarter & 3]), dtype);
}

static bool fill_table(void *piece, size_t bytes, void *user)
{
    table *source = user;
    for (size_t at = 0; at < bytes; at += qi_types[source->dtype].size)
        qi_scalar_store(point_at(*source->turns++, source->dtype), (char *)piece + at);
    return true;
}

qi_buffer *qi_upload_turns(qn_context *ctx, qn_dtype dtype, const double *turns, int64_t count)
{
    uint64_t bytes = (uint64_t)count * qi_types[dtype].size;
    qi_buffer *buffer = qi_buffer_create(ctx, bytes, "FFT plans");
    if (!buffer || qi_upload_stream(ctx, buffer, 0, bytes, fill_table, &(table){dtype, turns}))
        return buffer;
    qi_buffer_release(buffer);
    return NULL;
}

qi_buffer *qi_roots(qn_context *ctx, qn_dtype dtype, int64_t length)
{
    const qi_transform key = {.dtype = dtype, .length = length};
    qi_buffer *roots = (qi_buffer *)qi_fft_find(ctx, QI_PLAN_ROOTS, &key);
    if (roots || ctx->status)
        return roots;
    int64_t count =
        length <= QI_FINE_ROOTS ? length : QI_FINE_ROOTS + qi_divide_up(length, QI_FINE_ROOTS);
    double *turns = calloc((size_t)count, sizeof *turns);
    for (int64_t i = 0; turns && i < count; i++)
        turns[i] =
            -(double)(i < QI_FINE_ROOTS ? i : (i - QI_FINE_ROOTS) * QI_FINE_ROOTS) / (double)length;
    if (turns || qi_fail_memory(ctx))
        roots = qi_upload_turns(ctx, dtype, turns, count);
    free(turns);
    if (!roots || qi_fft_keep(ctx, QI_PLAN_ROOTS, &key, &roots->counted, roots->bytes))
        return roots;
    qi_buffer_release(roots);
    return NULL;
}
