/* Arrays that another library reads and writes too, and the results that are pending on them. */
#include "array/storage.h"
#include "schedule/orphans.h"
#include "user_kernels/interop.h"

#include <stdlib.h>
#include <string.h>

/* Readers that are this much larger than their array still cost no more than a copy of it. */
enum { SLACK_BYTES = 4096 };

typedef struct shared {
    qi_storage *storage; /* a reference */
    void (*release)(void *user);
    void *user;
    struct shared *next;
} shared;

typedef struct shared_list {
    qn_context *ctx;
    shared *first;
} shared_list;

static void remove_at(qn_context *ctx, shared **link)
{
    shared *item = *link;
    *link = item->next;
    qi_storage_release(ctx, item->storage);
    if (item->release)
        item->release(item->user);
    free(item);
}

static void destroy_list(void *state)
{
    shared_list *list = state;
    while (list->first)
        remove_at(list->ctx, &list->first);
}

static shared_list *list_of(qn_context *ctx)
{
    static const char KEY = 0;
    shared_list *list = qi_attached(ctx, &KEY, sizeof *list, destroy_list);
    if (list)
        list->ctx = ctx;
    return list;
}

static shared_list *enter(qn_context *ctx, const char *operation)
{
    if (qi_enter(ctx, operation) && ctx->recording)
        qi_raise(ctx, QN_ERROR_UNSUPPORTED,
                 "the body of a routine cannot share memory with another library; do that outside");
    return qi_status(ctx) ? NULL : list_of(ctx);
}

static shared *add(shared_list *list, qi_storage *storage)
{
    shared *item = malloc(sizeof *item);
    if (!item) {
        qi_raise(list->ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    storage->references++;
    *item = (shared){storage, .next = list->first};
    list->first = item;
    return item;
}

/* The least and greatest position of an element. False if they pass the limit on sizes. */
static bool find_span(const qi_layout *layout, int64_t *low, int64_t *high)
{
    *low = *high = layout->offset;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t reach, *end = layout->strides[axis] < 0 ? low : high;
        if (__builtin_mul_overflow(layout->strides[axis], layout->shape.dims[axis] - 1, &reach) ||
            __builtin_add_overflow(*end, reach, end))
            return false;
    }
    return *high < QI_MAX_SIZE;
}

/* No two elements coincide if each axis steps past all that the axes of smaller strides reach. */
static bool may_overlap(const qi_layout *layout)
{
    const int64_t *dims = layout->shape.dims, *strides = layout->strides;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t reach = 0;
        for (int other = 0; other < layout->shape.rank; other++)
            if (other != axis && llabs(strides[other]) <= llabs(strides[axis]))
                reach += llabs(strides[other]) * (dims[other] - 1);
        if (dims[axis] > 1 && llabs(strides[axis]) <= reach)
            return true;
    }
    return false;
}

/* Views of one buffer get one storage, so that a write between two of them sees their overlap. */
static qi_storage *find_storage(const shared_list *list, const qn_cl_view *view, int64_t last)
{
    for (const shared *item = list->first; item; item = item->next) {
        const qi_node *node = item->storage->node;
        if (qi_buffer_of(node)->memory == view->memory && node->dtype == view->dtype &&
            last < node->size)
            return item->storage;
    }
    return NULL;
}

/* A storage over the whole buffer. It takes `view->release` over, and clears it. */
static qi_storage *adopt(shared_list *list, qn_cl_view *view, int64_t last)
{
    qn_context *ctx = list->ctx;
    qi_buffer *buffer = qi_adopt_memory(ctx, view->memory);
    const int64_t length = buffer ? (int64_t)(buffer->bytes / qi_types[view->dtype].size) : 0;
    if (last >= length)
        qi_raise(ctx, QN_ERROR_SHAPE, "the view reaches element %lld, and the buffer has %lld",
                 (long long)last, (long long)length);
    const qn_shape shape = QN_SHAPE(length);
    const qn_array whole = qi_wrap_buffer(ctx, view->dtype, &shape, buffer);
    const qi_array *array = ctx->status ? NULL : qi_array_get(ctx, whole);
    shared *item = array ? add(list, array->storage) : NULL;
    qn_free(whole);
    if (!item)
        return NULL;
    item->release = view->release;
    item->user = view->user;
    view->release = NULL;
    return item->storage;
}

static qn_array import(shared_list *list, qn_cl_view *view)
{
    qn_context *ctx = list->ctx;
    if (!qi_check_dtype(ctx, view->dtype) || !qi_check_new(ctx, &view->dtype, &view->shape))
        return qi_no_array(ctx);
    if (!qi_shape_size(&view->shape))
        return qn_empty(ctx, view->dtype, view->shape);
    qi_array array = {0};
    qi_layout_dense(&array.layout, &view->shape);
    array.layout.offset = view->offset;
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->shape.dims[axis] > 1)
            array.layout.strides[axis] = view->strides[axis];
    int64_t first, last;
    if (!find_span(&array.layout, &first, &last) || first < 0) {
        qi_raise(ctx, QN_ERROR_SHAPE, "the offset and strides lead outside the buffer");
        return qi_no_array(ctx);
    }
    array.read_only = may_overlap(&array.layout);
    array.storage = find_storage(list, view, last);
    if (!array.storage)
        array.storage = adopt(list, view, last);
    return array.storage ? qi_wrap_view(ctx, &array) : qi_no_array(ctx);
}

qn_array qn_array_import_cl(qn_context *ctx, const qn_cl_view *given)
{
    qn_cl_view view;
    const bool is_read = qi_options_read(&view, sizeof view, given);
    shared_list *list = enter(ctx, __func__);
    if (list && !(given && is_read))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the view is NULL, or its `size` is not set");
    const qn_array result = qi_status(ctx) ? qi_no_array(ctx) : import(list, &view);
    if (is_read && view.release)
        view.release(view.user);
    return result;
}

static bool is_listed(const shared_list *list, const qi_storage *storage)
{
    for (const shared *item = list->first; item; item = item->next)
        if (item->storage == storage)
            return true;
    return false;
}

qn_status qn_array_export_cl(qn_array a, qn_cl_view *view)
{
    qn_context *ctx = a.context;
    shared_list *list = enter(ctx, __func__);
    const qi_array *array = list ? qi_array_get(ctx, a) : NULL;
    qi_layout layout;
    qi_buffer *buffer = array ? qi_writable(ctx, array, false, &layout) : NULL;
    if (!buffer || (!is_listed(list, array->storage) && !add(list, array->storage)))
        return qi_status(ctx);
    array->storage->pinned = buffer->pinned = true;
    qn_cl_view found = {sizeof found, buffer->memory, qi_array_dtype(array), layout.shape,
                        layout.offset};
    memcpy(found.strides, layout.strides, (size_t)layout.shape.rank * sizeof(int64_t));
    qi_write_result(ctx, view, &found, sizeof found);
    return ctx->status;
}

static bool compute_small_readers(qn_context *ctx, qi_node *node)
{
    qi_node *readers[QI_MOST_READERS];
    const bool has_only_users = node->references == node->user_count + 1;
    const int count = has_only_users ? qi_find_readers(ctx, node, NULL, readers) : 0;
    int64_t budget = qi_node_bytes(node) + SLACK_BYTES;
    for (int i = 0; i < count && budget >= 0; i++)
        budget -= qi_node_bytes(readers[i]);
    return count <= 0 || budget < 0 || qi_evaluate(ctx, readers, (size_t)count);
}

static bool detach(qn_context *ctx, qi_storage *storage)
{
    if (storage->node->references == 1 || storage->invalid || storage->mapped)
        return true;
    qi_array whole = {storage};
    qi_layout_dense(&whole.layout, &storage->node->layout.shape);
    return compute_small_readers(ctx, storage->node) && qi_writable(ctx, &whole, false, NULL);
}

qn_status qn_cl_detach_readers(qn_context *ctx)
{
    shared_list *list = qi_enter(ctx, __func__) && !ctx->recording ? list_of(ctx) : NULL;
    if (!list)
        return qi_status(ctx);
    for (shared **link = &list->first; *link && detach(ctx, (*link)->storage);) {
        if ((*link)->storage->references == 1)
            remove_at(ctx, link);
        else
            link = &(*link)->next;
    }
    return ctx->status;
}
