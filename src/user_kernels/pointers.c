/* Checks what is passed for a kernel's global and constant pointers. */
#include "user_kernels/call.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool check_length(qi_call *call, const qi_user_parameter *parameter, uint64_t bytes)
{
    uint64_t limit = call->self->facts.max_constant_bytes, size = parameter->type.size;
    if (parameter->kind == QN_PARAMETER_CONSTANT && bytes > limit)
        return qi_refuse(call, QN_ERROR_LIMIT,
                         "got %" PRIu64 " bytes, and %s takes %" PRIu64
                         " as constant; declare it 'global const'",
                         bytes, call->ctx->device.info.name, limit);
    call->lengths[call->index] = (int64_t)(size ? bytes / size : bytes);
    return true;
}

/* Any array fits void, bytes fit a struct, bools fit bytes, and complex numbers fit pairs. */
static bool has_fitting_type(const qi_user_parameter *parameter, qn_dtype dtype)
{
    const qi_kernel_type *type = &parameter->type;
    if (dtype == parameter->dtype || type->form == QI_TYPE_OPAQUE)
        return true;
    if (dtype == QN_BOOL)
        return parameter->dtype == QN_U8 || parameter->dtype == QN_I8;
    if (qi_is_complex(dtype))
        return qi_types[dtype].component == parameter->dtype &&
               type->size % qi_types[dtype].size == 0;
    return dtype == QN_U8 && type->form == QI_TYPE_STRUCT;
}

static bool check_elements(qi_call *call, const qi_user_parameter *parameter, const qi_array *array)
{
    const qi_kernel_type *type = &parameter->type;
    const qn_shape *shape = &array->layout.shape;
    /* The usual case needs no more checks, and no division. */
    if (type->width == 1 && parameter->kind == QN_PARAMETER_GLOBAL &&
        array->part == QI_PART_WHOLE && array->storage->node->dtype == type->dtype &&
        !array->storage->node->weak) {
        call->lengths[call->index] = qi_shape_size(shape);
        return true;
    }
    qn_dtype dtype = qi_fit(call->ctx, qi_array_dtype(array));
    uint64_t bytes = (uint64_t)qi_shape_size(shape) * qi_types[dtype].size;
    if (!has_fitting_type(parameter, dtype))
        return qi_refuse(call, QN_ERROR_TYPE, "got an array of %s; %s%s", qi_types[dtype].name,
                         parameter->dtype ? "convert it to " : "pass a buffer of structs",
                         parameter->dtype ? qi_types[parameter->dtype].name : "");
    if (type->width == 3 && shape->rank > 0 && shape->dims[shape->rank - 1] == 3)
        return qi_refuse(call, QN_ERROR_SHAPE,
                         "got shape %s, and a vector of three takes the room of four; pad the "
                         "rows, or use vload3",
                         qi_shape_show(shape).text);
    if (type->size > qi_types[dtype].size && bytes % type->size)
        return qi_refuse(
            call, QN_ERROR_SHAPE, "got %" PRId64 " elements of %s, which do not divide by %u",
            qi_shape_size(shape), qi_types[dtype].name, type->size / qi_types[dtype].size);
    return check_length(call, parameter, bytes);
}

/* Whether the kernel cannot have the array's own buffer. */
static bool needs_packing(const qi_call *call, const qi_user_parameter *parameter,
                          const qi_array *array)
{
    const qi_node *node = array->storage->node;
    if (array->part != QI_PART_WHOLE || array->layout.offset || array->read_only ||
        !qi_layout_is_dense(&array->layout))
        return true;
    if (parameter->kind == QN_PARAMETER_CONSTANT &&
        (uint64_t)node->size * qi_types[node->dtype].size > call->self->facts.max_constant_bytes)
        return true;
    return node->kind == QI_NODE_DATA && qi_buffer_of(node)->unaligned &&
           parameter->type.width != 1;
}

/* The least and greatest position in the storage, when the
 * axes whose stride is a multiple of `period` are left out. */
static void span_of(const qi_array *array, int64_t period, int64_t *low, int64_t *high)
{
    const qi_layout *layout = &array->layout;
    *low = *high = layout->offset;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t stride = layout->strides[axis];
        if (!period || stride % period)
            *(stride < 0 ? low : high) += (layout->shape.dims[axis] - 1) * stride;
    }
}

/* Whether two views lie apart, as they are or within each repeat of `period` positions. */
static bool lie_apart(const qi_array *a, const qi_array *b, int64_t period)
{
    int64_t low, high, other_low, other_high;
    span_of(a, period, &low, &high);
    span_of(b, period, &other_low, &other_high);
    if (!period)
        return high < other_low || other_high < low;
    int64_t start = ((other_low - low) % period + period) % period;
    return start > high - low && start + other_high - other_low < period;
}

static bool may_overlap(const qi_array *a, const qi_array *b)
{
    if (a->storage != b->storage || (a->part && b->part && a->part != b->part) ||
        !qi_shape_size(&a->layout.shape) || !qi_shape_size(&b->layout.shape))
        return false;
    for (int axis = 0; axis < a->layout.shape.rank; axis++)
        if (lie_apart(a, b, llabs(a->layout.strides[axis])))
            return false;
    return !lie_apart(a, b, 0);
}

bool qi_is_same_view(const qi_array *a, const qi_array *b)
{
    return a->storage == b->storage && a->part == b->part && a->layout.offset == b->layout.offset &&
           qi_shape_equal(&a->layout.shape, &b->layout.shape) &&
           memcmp(a->layout.strides, b->layout.strides,
                  (size_t)a->layout.shape.rank * sizeof(int64_t)) == 0;
}

/* Copying one packed view back would undo the kernel's writes through the other. */
static bool check_overlap(const qi_call *call, const qi_passed *next)
{
    for (size_t i = 0; next->is_written && i < call->passed_count; i++) {
        const qi_passed *other = &call->passed[i];
        bool share_a_copy =
            other->is_packed && next->is_packed && qi_is_same_view(other->array, next->array);
        if (other->is_written && (other->is_packed || next->is_packed) && !share_a_copy &&
            may_overlap(other->array, next->array))
            return qi_refuse(call, QN_ERROR_ARGUMENT,
                             "got a view that may overlap '%s', and both can be written; declare "
                             "the input 'const', or pass a copy",
                             call->self->parameters[other->index].name);
    }
    return true;
}

/* An array from qn_arg_structs names the struct that it holds. */
static bool check_described(qi_call *call, qi_user_parameter *parameter, const qn_arg *arg)
{
    if (!arg->integer)
        return true;
    const qn_struct type = {(qn_context *)arg->data, (uint32_t)arg->bytes,
                            (uint32_t)(arg->integer - 1)};
    const qi_struct *described = qi_handle_get(call->ctx, QI_HANDLE(type), &qi_struct_kind);
    return described && qi_check_struct(call, parameter, described);
}

static bool take_array(qi_call *call, qi_user_parameter *parameter, const qn_arg *arg)
{
    if (!check_described(call, parameter, arg))
        return false;
    const qi_array *array =
        qi_array_get(call->ctx, (qn_array){arg->context, arg->slot, arg->generation});
    if (!array || !qi_array_check(call->ctx, array, true) ||
        !check_elements(call, parameter, array))
        return false;
    qi_passed *passed = &call->passed[call->passed_count];
    *passed = (qi_passed){call->index, array, parameter->is_written && !array->read_only,
                          needs_packing(call, parameter, array)};
    if (!check_overlap(call, passed))
        return false;
    call->passed_count++;
    call->args.count++; /* set by qi_call_place_arrays */
    return true;
}

static bool take_buffer(qi_call *call, qi_user_parameter *parameter, const qn_arg *arg)
{
    const qi_raw_buffer *raw = qi_handle_get(call->ctx, QI_HANDLE(*arg), &qi_raw_buffer_kind);
    if (!raw || (raw->element && !qi_check_struct(call, parameter, raw->element)))
        return false;
    if (raw->mapped)
        return qi_refuse(call, QN_ERROR_HANDLE, "the buffer is mapped; call qn_buffer_unmap first");
    qi_arg_buffer(&call->args, raw->buffer);
    return check_length(call, parameter, raw->bytes);
}

static bool take_svm(qi_call *call, const qi_user_parameter *parameter, const qn_arg *arg)
{
    const qi_svm *svm = qi_handle_get(call->ctx, QI_HANDLE(*arg), &qi_svm_kind);
    if (!svm)
        return false;
    if (svm->is_mapped && !svm->is_fine)
        return qi_refuse(call, QN_ERROR_HANDLE, "the memory is mapped; call qn_svm_unmap first");
    if (arg->bytes >= svm->bytes)
        return qi_refuse(call, QN_ERROR_INDEX, "got offset %zu into %zu bytes", arg->bytes,
                         svm->bytes);
    if (parameter->type.form == QI_TYPE_NUMBER && arg->bytes % parameter->type.size)
        return qi_refuse(call, QN_ERROR_ARGUMENT, "got offset %zu, which is no multiple of %u",
                         arg->bytes, parameter->type.size);
    call->uses_svm = true;
    qi_arg_svm(&call->args, (const char *)svm->pointer + arg->bytes);
    return check_length(call, parameter, svm->bytes - arg->bytes);
}

bool qi_take_pointer(qi_call *call, qi_user_parameter *parameter, const qn_arg *arg)
{
    switch (arg->kind) {
    case QN_ARG_ARRAY:
        return take_array(call, parameter, arg);
    case QN_ARG_BUFFER:
        return take_buffer(call, parameter, arg);
    case QN_ARG_SVM:
        return take_svm(call, parameter, arg);
    case QN_ARG_NULL:
        qi_arg_buffer(&call->args, NULL);
        return true;
    default:
        return qi_refuse_kind(call, "an array or a buffer");
    }
}
