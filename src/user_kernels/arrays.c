/* Gives a kernel the buffers of its arrays, by way of packed copies where it must. */
#include "array/history.h"
#include "array/origin.h"
#include "array/storage.h"
#include "runtime/transfer.h"
#include "schedule/evaluate.h"
#include "user_kernels/call.h"

static qn_array handle_of(const qi_call *call, const qi_passed *passed)
{
    const qn_arg *arg = &call->given[passed->index];
    return (qn_array){arg->context, arg->slot, arg->generation};
}

/* Whether the driver's copy can move the elements, which spares a kernel. */
static bool is_a_run(const qi_array *array)
{
    return array->part == QI_PART_WHOLE && array->storage->node->kind == QI_NODE_DATA &&
           qi_layout_is_dense(&array->layout);
}

static const qi_passed *earlier_twin(const qi_call *call, const qi_passed *passed)
{
    for (const qi_passed *other = call->passed; other < passed; other++)
        if (other->is_packed && other->is_written && passed->is_written &&
            qi_is_same_view(other->array, passed->array))
            return other;
    return NULL;
}

/* Always a fresh buffer, since a kernel may write even to what is not copied back. */
static bool pack(qi_call *call, qi_passed *passed)
{
    qn_context *ctx = call->ctx;
    const qi_array *array = passed->array;
    const qi_passed *twin = earlier_twin(call, passed);
    if (twin) {
        passed->packed = qi_buffer_retain(twin->packed);
        return true;
    }
    qn_dtype dtype = qi_fit(ctx, qi_array_dtype(array));
    size_t size = qi_types[dtype].size;
    uint64_t bytes = (uint64_t)qi_shape_size(&array->layout.shape) * size;
    passed->packed = qi_buffer_create(ctx, bytes, "a kernel's arguments");
    if (!passed->packed || !bytes)
        return passed->packed != NULL;
    if (is_a_run(array))
        return qi_copy(ctx, passed->packed, 0, qi_buffer_of(array->storage->node),
                       (size_t)array->layout.offset * size, (size_t)bytes);
    qi_layout layout;
    qi_layout_dense(&layout, &array->layout.shape);
    qi_node *node = qi_read(ctx, handle_of(call, passed));
    bool ok = node && qi_evaluate_into(ctx, node, passed->packed, &layout);
    qi_node_release(node);
    return ok;
}

static bool unpack(qi_call *call, const qi_passed *passed)
{
    qn_context *ctx = call->ctx;
    const qi_array *array = passed->array;
    qn_dtype dtype = qi_fit(ctx, qi_array_dtype(array));
    size_t size = qi_types[dtype].size, count = (size_t)qi_shape_size(&array->layout.shape);
    qi_layout layout;
    qi_buffer *buffer = count ? qi_writable(ctx, array, true, &layout) : NULL;
    if (!buffer)
        return !count;
    if (is_a_run(array))
        return qi_copy(ctx, buffer, (size_t)layout.offset * size, passed->packed, 0, count * size);
    qi_node *node =
        qi_node_data(dtype, &array->layout.shape, &qi_buffer_retain(passed->packed)->counted);
    bool ok = (node || qi_fail_memory(ctx)) && qi_evaluate_into(ctx, node, buffer, &layout);
    qi_node_release(node);
    return ok;
}

static bool set_argument(qi_call *call, const qi_passed *passed, const qi_buffer *buffer)
{
    int count = call->args.count;
    call->args.count = (int)passed->index;
    qi_arg_buffer(&call->args, buffer);
    call->args.count = count;
    return buffer != NULL;
}

static bool invalidate_written(const qi_call *call)
{
    for (size_t i = 0; i < call->passed_count; i++)
        if (call->passed[i].is_written)
            qi_invalidate(handle_of(call, &call->passed[i]));
    return false;
}

/* Copies are taken first, so they hold the contents from before the launch. Written arrays get
 * their new versions before the inputs are looked up, so one array passed twice is one buffer. */
bool qi_call_place_arrays(qi_call *call)
{
    qi_passed *first = call->passed, *end = first + call->passed_count;
    bool ok = true;
    for (qi_passed *passed = first; ok && passed < end; passed++)
        ok = !passed->is_packed ||
             (pack(call, passed) && set_argument(call, passed, passed->packed));
    for (const qi_passed *passed = first; ok && passed < end; passed++)
        if (!passed->is_packed && passed->is_written)
            ok = set_argument(call, passed, qi_writable(call->ctx, passed->array, false, NULL));
    for (const qi_passed *passed = first; ok && passed < end; passed++)
        if (!passed->is_packed && !passed->is_written)
            ok = set_argument(call, passed, qi_strided(call->ctx, passed->array, NULL));
    return ok || invalidate_written(call);
}

/* What a kernel writes may depend on every array that it is given. */
static void cut_history(const qi_call *call)
{
    qn_context *ctx = call->ctx;
    qi_node *causes = NULL;
    const qi_passed *first = call->passed, *end = first + call->passed_count;
    for (const qi_passed *passed = first; passed < end && !ctx->status; passed++)
        qi_add_cause(ctx, &causes, passed->array->storage->node);
    for (const qi_passed *passed = first; causes && passed < end && !ctx->status; passed++)
        if (passed->is_written && passed->array->storage->node->kind == QI_NODE_DATA)
            qi_cut_storage(ctx, passed->array->storage, qi_node_retain(causes));
    qi_node_release(causes);
}

bool qi_call_return_arrays(qi_call *call)
{
    for (size_t i = 0; !call->ctx->status && i < call->passed_count; i++) {
        const qi_passed *passed = &call->passed[i];
        if (passed->is_packed && passed->is_written && !earlier_twin(call, passed))
            unpack(call, passed);
        if (passed->is_written)
            qi_review_write(call->ctx, passed->array->storage);
    }
    cut_history(call);
    return !call->ctx->status || invalidate_written(call);
}
