/* Makes masked arrays, finds those that have one mask, and compacts them. */
#include "array/masked.h"

#include "array/outside.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_COMPARED = 64,   /* nodes of two masks */
    MOST_MASKED = 256,    /* arrays that wait to be compacted */
    SLACK_BYTES = 8 << 20 /* by which memory may grow while they do */
};

static bool is_same_real(double a, double b)
{
    return a == b && !signbit(a) == !signbit(b);
}

static bool is_same_scalar(const qi_node *a, const qi_node *b)
{
    return !a->variable && !b->variable && a->value.integer == b->value.integer &&
           is_same_real(a->value.real, b->value.real) && is_same_real(a->value.imag, b->value.imag);
}

static bool is_same_layout(const qi_layout *a, const qi_layout *b)
{
    return a->offset == b->offset &&
           memcmp(a->strides, b->strides, (size_t)a->shape.rank * sizeof *a->strides) == 0;
}

/* In a[a > 0] = -a[a > 0], the two masks are different nodes that do the same work. */
static bool is_same_work(const qi_node *a, const qi_node *b, int *budget)
{
    if (a == b)
        return true;
    if (--*budget < 0 || a->kind != b->kind || a->dtype != b->dtype ||
        !qi_shape_equal(&a->layout.shape, &b->layout.shape))
        return false;
    if (a->kind == QI_NODE_SCALAR && (!a->variable || !a->input_count))
        return is_same_scalar(a, b);
    if (a->kind == QI_NODE_DATA || a->kind == QI_NODE_CALL || a->op != b->op ||
        a->reducer != b->reducer || a->axes != b->axes || a->output != b->output ||
        a->input_count != b->input_count || a->parameter_bytes != b->parameter_bytes)
        return false;
    if (a->parameter_bytes && memcmp(a->parameters, b->parameters, a->parameter_bytes) != 0)
        return false;
    bool is_same = a->kind != QI_NODE_VIEW || is_same_layout(&a->layout, &b->layout);
    for (int i = 0; is_same && i < a->input_count; i++)
        is_same = is_same_work(qi_node_input(a, i), qi_node_input(b, i), budget);
    return is_same;
}

bool qi_is_mask(const qi_mask *mask, const qi_node *node)
{
    return is_same_work(mask->node, node, &(int){MOST_COMPARED});
}

static void destroy_mask(qi_counted *counted)
{
    qi_mask *mask = (qi_mask *)counted;
    qi_node_release(mask->node);
    qi_node_release(mask->words);
    qi_node_release(mask->ends);
    free(mask);
}

static qi_mask *retain(qi_mask *mask)
{
    mask->counted.references++;
    return mask;
}

static bool can_share(const qn_context *ctx, const qi_mask *mask, const qi_node *node)
{
    return mask && mask->recording == ctx->recording && qi_is_mask(mask, node);
}

/* A reference to a mask with the value of `node`, which is borrowed and was read from `source`. */
static qi_mask *mask_for(qn_context *ctx, qi_node *node, const qi_storage *source,
                         qi_compactor compact)
{
    if (can_share(ctx, source->as_mask, node))
        return retain(source->as_mask);
    for (const qi_masked *masked = ctx->masked; masked; masked = masked->older)
        if (can_share(ctx, masked->mask, node))
            return retain(masked->mask);
    qi_mask *mask = malloc(sizeof *mask);
    if (mask)
        *mask = (qi_mask){{1, destroy_mask}, qi_node_retain(node), ctx->recording, compact};
    else
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return mask;
}

void qi_drop_masks(qi_storage *storage)
{
    qi_masked *masked = storage->masked;
    qi_counted_release((qi_counted *)storage->as_mask);
    storage->as_mask = NULL;
    if (!masked)
        return;
    *masked->back = masked->older;
    if (masked->older)
        masked->older->back = masked->back;
    qi_counted_release(&masked->mask->counted);
    free(masked);
    storage->masked = NULL;
}

/* An array from outside a routine is compacted for good, and not as a part of the routine. */
static bool compact_storage(qn_context *ctx, qi_storage *storage)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, ctx->place.operation))
        return false;
    qi_mask *mask = storage->masked->mask;
    struct qi_schedule *recording = ctx->recording;
    qi_tracing *tracing = ctx->tracing;
    if (!mask->recording) {
        ctx->recording = NULL;
        ctx->tracing = NULL;
    }
    qn_array all = qi_wrap_as_it_is(ctx, qi_node_retain(storage->node));
    qi_node *node = qi_read(ctx, mask->compact(mask, all));
    /* A gather that was left pending would keep the unselected elements. */
    bool ok = node && qi_evaluate(ctx, &node, 1);
    ctx->recording = recording;
    ctx->tracing = tracing;
    qi_node_release(ok ? storage->node : node);
    if (ok) {
        storage->node = node;
        qi_drop_masks(storage);
    }
    qi_end(&call, qi_no_array(ctx));
    return ok;
}

bool qi_compact(qn_context *ctx, qi_array *array)
{
    if (array->storage->masked && !compact_storage(ctx, array->storage))
        return false;
    qi_layout_dense(&array->layout, &array->storage->node->layout.shape);
    array->lacks_layout = false;
    return true;
}

/* A loop that keeps u[mask] of each step would otherwise keep each step's whole array. */
static void compact_old_arrays(qn_context *ctx)
{
    int count = 0;
    for (qi_masked *masked = ctx->masked, *older; masked && !ctx->status; masked = older) {
        older = masked->older;
        uint64_t slack = SLACK_BYTES + 4 * (uint64_t)qi_node_bytes(masked->storage->node);
        if (++count > MOST_MASKED || ctx->stats.live_bytes > masked->live_bytes + slack)
            compact_storage(ctx, masked->storage);
    }
}

qn_array qi_wrap_masked(qn_context *ctx, qi_node *all, qi_mask *mask)
{
    qn_array handle = qi_wrap(ctx, all);
    qi_array *array = qi_array_get(ctx, handle);
    qi_masked *masked = array ? malloc(sizeof *masked) : NULL;
    if (!masked) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        qn_free(handle);
        return qi_no_array(ctx);
    }
    uint64_t live_bytes = ctx->stats.live_bytes;
    if (ctx->masked && ctx->masked->live_bytes < live_bytes)
        live_bytes = ctx->masked->live_bytes;
    *masked = (qi_masked){retain(mask), array->storage, live_bytes, ctx->masked, &ctx->masked};
    if (masked->older)
        masked->older->back = &masked->older;
    ctx->masked = array->storage->masked = masked;
    array->lacks_layout = true;
    return handle;
}

qn_array qi_select_lazily(qn_array a, qn_array mask, qi_compactor compact)
{
    qn_context *ctx = a.context;
    if (!ctx->recording)
        compact_old_arrays(ctx);
    qi_node *node = qi_read(ctx, mask);
    if (!node)
        return qi_no_array(ctx);
    qi_storage *source = qi_array_get(ctx, mask)->storage;
    qi_mask *shared = mask_for(ctx, node, source, compact);
    qi_node_release(node);
    if (!shared)
        return qi_no_array(ctx);
    /* The scan then lasts as long as the array of bools. A pinned one can change unseen. */
    if (!ctx->recording && !source->pinned) {
        qi_drop_masks(source);
        source->as_mask = retain(shared);
    }
    qn_array selected = qi_wrap_masked(ctx, qi_read(ctx, a), shared);
    qi_counted_release(&shared->counted);
    return selected;
}

const qi_masked *qi_masked_of(const qn_context *ctx, qn_array a)
{
    if (!ctx->masked || a.context != ctx)
        return NULL;
    const qi_array *array = qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    if (!array || array->storage->invalid || qi_is_outside(ctx, array->storage))
        return NULL;
    return array->storage->masked;
}

int qi_masked_rank(const qi_masked *masked)
{
    return masked->storage->node->layout.shape.rank - masked->mask->node->layout.shape.rank + 1;
}
