/* Keeps track of writes to the copies that stand for views of sharded arrays. */
#include "array/origin.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <stdlib.h>

static void destroy(qi_counted *counted)
{
    qi_origin *origin = (qi_origin *)counted;
    qi_storage_release(origin->ctx, origin->array.storage);
    qi_node_release(origin->copied);
    free(origin->split);
    free(origin);
}

qi_origin *qi_origin_create(qn_context *ctx, const qi_array *array, const qi_split *split)
{
    qi_origin *origin = ctx->status ? NULL : malloc(sizeof *origin);
    qi_split *copy = origin ? qi_split_copy(split) : NULL;
    if (!copy) {
        free(origin);
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    *origin = (qi_origin){{1, destroy}, ctx, *array, copy};
    origin->array.origin = NULL;
    array->storage->references++;
    return origin;
}

void qi_note_write(qi_storage *storage)
{
    storage->writes++;
    qi_origin *origin = storage->copy_of;
    if (origin && !origin->was_written) {
        origin->was_written = true;
        origin->array.storage->lost_writes++;
    }
}

void qi_review_write(qn_context *ctx, qi_storage *storage)
{
    qi_origin *origin = storage->copy_of;
    qi_compound call;
    if (!origin || !origin->was_written || !qi_begin(&call, ctx, ctx->place.operation))
        return;
    qn_array old = qi_wrap(ctx, qi_node_retain(origin->copied));
    qn_array now = qi_wrap(ctx, qi_node_retain(storage->node));
    qn_array same = qn_logical_or(qn_equal(old, now), qn_logical_and(qn_isnan(old), qn_isnan(now)));
    if (qn_item_int(qn_all(same))) {
        qi_storage *array = origin->array.storage;
        origin->was_written = false;
        array->lost_writes -= array->lost_writes > 0;
    }
    qi_end(&call, qi_no_array(ctx));
}
