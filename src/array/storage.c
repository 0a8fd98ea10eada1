/* Versions of an array's storage: computing it, and writing to it without harm to its readers. */
#include "array/storage.h"

#include "array/history.h"
#include "array/masked.h"
#include "array/origin.h"
#include "array/outside.h"
#include "runtime/schedule.h"
#include "runtime/transfer.h"
#include "schedule/orphans.h"
#include "schedule/survey.h"

#include <stdlib.h>

enum {
    LAUNCH_BYTES = 256 << 10, /* what a launch costs, as bytes moved */
    MOST_WAITING_WRITES = 64  /* the depth up to which a recorded write stays lazy */
};

bool qi_replace_node(qn_context *ctx, qi_storage *storage, qi_node *node)
{
    if (node && storage->watches && (qi_is_shared(node) || node->kind == QI_NODE_SCALAR))
        node = qi_node_twin(node);
    if (!node)
        return qi_fail_memory(ctx);
    if (storage->watches) {
        node->is_source = node->watched = true;
        qi_node_unwatch(storage->node);
    }
    storage->is_alias = node->watched && qi_is_shared(node);
    storage->stamp = ++ctx->stamp;
    qi_note_orphan(ctx, storage->node);
    qi_node_release(storage->node);
    storage->node = node;
    return true;
}

/* A scalar never becomes data itself. This is a node that can. */
static qi_node *computable(qn_context *ctx, qi_node *scalar)
{
    return qi_node_copy(qi_node_cast(qi_node_retain(scalar), qi_fit(ctx, scalar->dtype)));
}

static bool make_computable(qn_context *ctx, qi_storage *storage)
{
    qi_node *node = storage->node;
    return node->kind != QI_NODE_SCALAR || qi_replace_node(ctx, storage, computable(ctx, node));
}

static bool compute(qn_context *ctx, qi_storage *storage)
{
    return make_computable(ctx, storage) && qi_evaluate(ctx, &storage->node, 1) &&
           qi_check_contents(ctx, qi_buffer_of(storage->node));
}

static bool compute_shadow(qn_context *ctx, qi_storage *storage)
{
    uint64_t serial = ctx->recording ? ctx->recording->serial : 0;
    if (!storage->shadow || storage->shadow_in != serial) {
        qi_node_release(storage->shadow);
        storage->shadow = computable(ctx, storage->node);
        storage->shadow_in = serial;
    }
    return storage->shadow ? qi_evaluate(ctx, &storage->shadow, 1) : qi_fail_memory(ctx);
}

void qi_place_in_storage(const qi_array *array, qi_layout *layout)
{
    *layout = array->layout;
    if (array->part == QI_PART_WHOLE)
        return;
    layout->offset = 2 * layout->offset + (array->part == QI_PART_IMAG);
    for (int axis = 0; axis < layout->shape.rank; axis++)
        layout->strides[axis] *= 2;
}

static qi_buffer *locate(const qi_array *array, qi_layout *layout)
{
    if (layout)
        qi_place_in_storage(array, layout);
    return qi_storage_buffer(array->storage);
}

qi_buffer *qi_strided(qn_context *ctx, const qi_array *array, qi_layout *layout)
{
    qi_storage *storage = array->storage;
    if (!qi_array_check(ctx, array, true))
        return NULL;
    bool ok = storage->node->weak ? compute_shadow(ctx, storage) : compute(ctx, storage);
    return ok && qi_note_escape(ctx, storage->node) ? locate(array, layout) : NULL;
}

static bool has_own_buffer(const qi_node *node)
{
    return node->kind == QI_NODE_DATA && node->data->references == 1 && !qi_buffer_of(node)->frozen;
}

static bool is_exclusive(const qi_storage *storage)
{
    const qi_node *node = storage->node;
    return node->references == 1 && (storage->pinned || has_own_buffer(node));
}

/* The pending readers of a node, apart from `update`, if computing them costs less than a copy. The
 * node has `holders` references that are not from users. */
static int find_cheap_readers(qn_context *ctx, qi_node *node, int holders, const qi_node *update,
                              qi_node **readers)
{
    if (!has_own_buffer(node) || node->references != node->user_count + holders)
        return 0;
    int count = qi_find_readers(ctx, node, update, readers);
    int64_t budget = LAUNCH_BYTES + qi_node_bytes(node);
    for (int i = 0; i < count && budget > 0; i++)
        budget -= LAUNCH_BYTES + qi_node_bytes(readers[i]);
    return budget > 0 && count > 0 ? count : 0;
}

static bool compute_cheap_readers(qn_context *ctx, qi_node *node)
{
    qi_node *readers[QI_MOST_READERS];
    return qi_evaluate(ctx, readers, (size_t)find_cheap_readers(ctx, node, 1, NULL, readers));
}

/* Gives the storage a node and a buffer that nothing else holds. */
static bool fork_version(qn_context *ctx, qi_storage *storage, bool keep_contents)
{
    qi_node *old = storage->node;
    qn_dtype dtype = qi_fit(ctx, old->dtype);
    qi_buffer *spare = qi_buffer_for(ctx, dtype, old->size);
    if (!spare)
        return false;
    if ((keep_contents || storage->pinned) &&
        !qi_copy(ctx, spare, 0, qi_buffer_of(old), 0, (size_t)qi_node_bytes(old))) {
        qi_buffer_release(spare);
        return false;
    }
    qi_node *fresh = qi_node_data(dtype, &old->layout.shape, &spare->counted);
    if (fresh && storage->pinned) {
        fresh->data = old->data;
        old->data = &spare->counted;
    }
    return qi_replace_node(ctx, storage, fresh);
}

bool qi_check_writable(qn_context *ctx, const qi_array *array)
{
    if (qi_is_outside(ctx, array->storage))
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "the body of a routine cannot write to an input or to an array from "
                       "outside; write to a "
                       "qn_copy and make that an output, or declare a kernel's pointer const");
    return qi_array_check(ctx, array, false) &&
           (!array->read_only ||
            qi_fail(
                ctx, QN_ERROR_ARGUMENT,
                "the target is a read-only view, such as a broadcast one; write to a copy of it"));
}

static bool covers_storage(const qi_array *array)
{
    return array->part == QI_PART_WHOLE &&
           qi_shape_size(&array->layout.shape) == array->storage->node->size;
}

qi_buffer *qi_writable(qn_context *ctx, const qi_array *array, bool overwrites, qi_layout *layout)
{
    qi_storage *storage = array->storage;
    qi_drop_masks(storage);
    bool keep_contents = !overwrites || !covers_storage(array);
    if (!qi_check_writable(ctx, array) || (!overwrites && !qi_array_check(ctx, array, true)) ||
        (keep_contents && !compute(ctx, storage)))
        return NULL;
    if (!is_exclusive(storage) && (keep_contents || storage->pinned) &&
        !compute_cheap_readers(ctx, storage->node))
        return NULL;
    qi_node *causes = qi_node_retain(ctx->escaped);
    bool ok = is_exclusive(storage);
    if (!ok && (!keep_contents || qi_add_cause(ctx, &causes, storage->node)))
        ok = fork_version(ctx, storage, keep_contents);
    if (!ok) {
        qi_node_release(causes);
        return NULL;
    }
    if (!qi_cut_storage(ctx, storage, causes))
        return NULL;
    qi_note_write(storage);
    storage->invalid &= keep_contents;
    if (!keep_contents)
        qi_buffer_of(storage->node)->fault = 0;
    return locate(array, layout);
}

void qi_invalidate(qn_array target)
{
    const qi_array *array = qi_handle_peek(QI_HANDLE(target), &qi_array_kind);
    if (array && !array->read_only && !qi_is_outside(target.context, array->storage))
        array->storage->invalid = true;
}

qi_node *qi_conform(qn_context *ctx, qi_node *value, qn_dtype dtype, const qn_shape *wanted)
{
    const qn_shape *given = &value->layout.shape;
    int surplus = 0;
    while (given->rank - surplus > wanted->rank && given->dims[surplus] == 1)
        surplus++;
    qn_shape shape = qn_shape_from(given->rank - surplus, given->dims + surplus), joint = *wanted;
    if (!qi_shape_broadcast(&joint, &shape) || !qi_shape_equal(&joint, wanted))
        qi_raise(ctx, QN_ERROR_SHAPE, "a value of shape %s does not fit a target of shape %s",
                 qi_shape_show(given).text, qi_shape_show(wanted).text);
    else if (qi_is_complex(value->dtype) && !qi_is_complex(dtype))
        qi_raise(ctx, QN_ERROR_TYPE,
                 "a complex value does not fit a target of %s; take its real part",
                 qi_types[dtype].name);
    else if (value->weak && !qi_scalar_fits(value->value, dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "%s does not fit a target of %s",
                 qi_scalar_show(value->value).text, qi_types[dtype].name);
    if (ctx->status)
        return NULL;
    qi_node *node = qi_node_cast(qi_node_retain(value), dtype);
    node = qi_node_broadcast(qi_node_reshape(node, &shape), wanted);
    if (!node)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    return node;
}

/* The old version goes first, so that its buffer can take the new one if nothing else reads it. In
 * the body of a routine, a write waits as any other work does. */
static bool swap(qn_context *ctx, qi_storage *storage, qi_node *value)
{
    qi_node *node = qi_node_reshape(value, &storage->node->layout.shape);
    if (node && node->kind == QI_NODE_DATA && qi_buffer_of(node)->pinned)
        node = qi_node_copy(node);
    storage->invalid = false;
    storage->lost_writes = 0;
    return qi_replace_node(ctx, storage, node) &&
           (ctx->recording || qi_evaluate_parts(ctx, &storage->node, 1));
}

static bool is_same_view(const qi_node *value, const qi_node *base, const qi_layout *layout)
{
    if (value->kind != QI_NODE_VIEW || qi_node_input(value, 0) != base ||
        value->layout.offset != layout->offset)
        return false;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        if (layout->shape.dims[axis] > 1 && value->layout.strides[axis] != layout->strides[axis])
            return false;
    return true;
}

/* In a[1:] += 1, the handle of the sum would keep the old contents alive, and so force a copy. The
 * sum is also the new contents, though, so the update takes over its work and it becomes a view of
 * those. Takes over the reference to `value`. */
static qi_node *update_with(qn_context *ctx, qi_node *base, qi_node *value, const qi_layout *layout)
{
    qi_node *readers[QI_MOST_READERS], *inputs[QI_MAX_OPERANDS];
    bool moves = value->kind == QI_NODE_OP && value->dtype == base->dtype &&
                 value->references > 1 && !value->watched && !value->is_global;
    int count = moves && base->kind == QI_NODE_DATA ? qi_find_readers(ctx, base, NULL, readers) : 0;
    moves = false;
    for (int i = 0; i < count; i++)
        moves |= readers[i] == value;
    if (!moves)
        return qi_node_update(qi_node_retain(base), value, layout, false);
    for (int i = 0; i < value->input_count; i++)
        inputs[i] = qi_node_retain(qi_node_input(value, i));
    qi_node *update =
        qi_node_update(qi_node_retain(base), qi_node_like(value, inputs), layout, false);
    if (update)
        qi_node_redirect(value, qi_node_retain(update), layout);
    qi_node_release(value);
    return update;
}

static bool update(qn_context *ctx, const qi_array *array, qi_node *value)
{
    qi_storage *storage = array->storage;
    qi_layout layout;
    qi_place_in_storage(array, &layout);
    bool is_void = value->size == 0 ||
                   (array->part == QI_PART_WHOLE && is_same_view(value, storage->node, &layout));
    if (is_void || !make_computable(ctx, storage)) {
        qi_node_release(value);
        return !ctx->status;
    }
    qi_node *base = storage->node, *roots[1 + QI_MOST_READERS];
    roots[0] = update_with(ctx, base, value, &layout);
    if (roots[0])
        roots[0]->origin = base->origin;
    storage->invalid &= !covers_storage(array);
    if (!qi_replace_node(ctx, storage, roots[0]))
        return false;
    if (ctx->recording && qi_measure_depth(roots[0], ++ctx->stamp) < MOST_WAITING_WRITES)
        return true;
    bool is_alone = covers_storage(array) || roots[0]->is_global;
    int count = is_alone ? 0 : find_cheap_readers(ctx, base, 0, roots[0], roots + 1);
    return qi_evaluate_targets(
        ctx, &(qi_targets){roots, 1 + (size_t)count, .are_early = true, .may_stay_sharded = true});
}

/* Takes over the reference to `value`. */
static bool store(qn_context *ctx, const qi_array *array, qi_node *value)
{
    qi_drop_masks(array->storage);
    if (!array->storage->pinned) {
        qi_note_write(array->storage);
        bool is_whole = covers_storage(array) && qi_layout_is_dense(&array->layout);
        return is_whole ? swap(ctx, array->storage, value) : update(ctx, array, value);
    }
    qi_layout layout;
    qi_buffer *buffer = qi_writable(ctx, array, true, &layout);
    bool ok = buffer && qi_evaluate_into(ctx, value, buffer, &layout);
    if (ok && value->watched)
        ok = qi_cut_storage(ctx, array->storage, qi_node_retain(value));
    qi_node_release(value);
    return ok;
}

/* Takes over the reference to `value`. A value that is refused leaves the target as it was. */
static qn_status assign(qn_context *ctx, qn_array target, qi_node *value)
{
    const qi_array *array = value || qi_fail_memory(ctx) ? qi_array_get(ctx, target) : NULL;
    qi_node *node =
        array && qi_check_writable(ctx, array)
            ? qi_conform(ctx, value, qi_fit(ctx, qi_array_dtype(array)), &array->layout.shape)
            : NULL;
    qi_node_release(value);
    if (node && !store(ctx, array, node))
        qi_invalidate(target);
    return ctx->status;
}

qn_status qn_assign(qn_array target, qn_array value)
{
    qn_context *ctx = qi_either_context(target, value);
    if (!qi_enter(ctx, __func__)) {
        qi_invalidate(target);
        return qi_status(ctx);
    }
    qi_node *node = qi_read_weak(ctx, value);
    return node ? assign(ctx, target, node) : ctx->status;
}

qn_status qn_fill(qn_array target, double value)
{
    if (qi_enter(target.context, __func__))
        return assign(target.context, target, qi_node_weak(qi_scalar_real(value), false));
    qi_invalidate(target);
    return qi_status(target.context);
}

static qn_status evaluate_arrays(const char *operation, const qn_array *arrays, size_t count)
{
    qn_context *ctx = NULL;
    for (size_t i = 0; i < count && !ctx; i++)
        ctx = arrays[i].context;
    if (!qi_enter(ctx, operation))
        return qi_status(ctx);
    qi_node *few[8];
    qi_node **nodes = count <= QI_COUNT(few) ? few : calloc(count, sizeof(qi_node *));
    bool ok = nodes || qi_fail_memory(ctx);
    for (size_t i = 0; ok && i < count; i++) {
        const qi_array *array = qi_array_get_any(ctx, arrays[i]);
        ok = array && qi_array_check(ctx, array, true) &&
             (array->storage->node->weak || make_computable(ctx, array->storage));
        nodes[i] = ok ? array->storage->node : NULL;
    }
    if (ok)
        qi_evaluate_parts(ctx, nodes, count);
    if (nodes != few)
        free(nodes);
    return ctx->status;
}

qn_array qn_eval(qn_array a)
{
    return evaluate_arrays(__func__, &a, 1) ? qi_no_array(a.context) : a;
}

qn_status qn_eval_all(const qn_array *arrays, size_t count)
{
    if (count && !arrays)
        return QN_ERROR_ARGUMENT;
    return count ? evaluate_arrays(__func__, arrays, count) : QN_OK;
}
