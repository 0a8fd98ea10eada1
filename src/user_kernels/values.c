/* Checks and converts the arguments that a kernel takes by value: scalars, vectors and structs. */
#include "user_kernels/call.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A float may round to a narrower one, but not to infinity. Anything else must stay exact. */
static bool converts(qi_scalar value, qi_scalar result)
{
    if (qi_is_integer(result.dtype))
        return qi_scalar_fits(value, result.dtype) &&
               (!qi_is_float(value.dtype) || value.real == trunc(value.real));
    if (qi_is_float(value.dtype))
        return !isinf(result.real) || isinf(value.real);
    qn_dtype whole = value.dtype == QN_U64 ? QN_U64 : QN_I64;
    return qi_scalar_fits(result, whole) && qi_scalar_cast(result, whole).integer == value.integer;
}

static bool store(const qi_call *call, qi_scalar value, qn_dtype dtype, void *place)
{
    qi_scalar result = qi_scalar_cast(value, dtype);
    if (!converts(value, result))
        return qi_refuse(call, QN_ERROR_TYPE, "got %s, which %s cannot hold",
                         qi_scalar_show(value).text, qi_types[dtype].name);
    qi_scalar_store(result, place);
    return true;
}

/* Numbers that are handed out in order to the components of a type. */
typedef struct list {
    qn_dtype dtype;
    const char *data;
    size_t count;
} list;

static bool check_count(const qi_call *call, const qi_kernel_type *type, size_t count)
{
    size_t wanted = qi_count_numbers(&call->self->notes.table, type);
    if (!wanted)
        return qi_refuse(call, QN_ERROR_TYPE,
                         "the fields of '%s' cannot be read from the source; pass its bytes",
                         type->name);
    return count == wanted || qi_refuse(call, QN_ERROR_TYPE, "got %zu number%s, and it holds %zu",
                                        count, count == 1 ? "" : "s", wanted);
}

static bool take_list(qi_call *call, const qi_kernel_type *type, list numbers)
{
    char *place = check_count(call, type, numbers.count) ? qi_call_room(call, type->size) : NULL;
    if (!place)
        return false;
    for (size_t i = 0; i < numbers.count; i++) {
        qn_dtype dtype;
        size_t offset = qi_locate_number(&call->self->notes.table, type, i, &dtype);
        qi_scalar value =
            qi_scalar_load(numbers.dtype, numbers.data + i * qi_types[numbers.dtype].size);
        if (!store(call, value, dtype, place + offset))
            return false;
    }
    qi_arg_value(&call->args, place, type->size);
    return true;
}

static bool take_scalar(qi_call *call, const qi_kernel_type *type, qi_scalar value)
{
    char element[16];
    if (qi_is_complex(value.dtype)) {
        const double parts[] = {value.real, value.imag};
        return type->width == 2 && qi_is_float(type->dtype)
                   ? take_list(call, type, (list){QN_F64, (const char *)parts, 2})
                   : qi_refuse(call, QN_ERROR_TYPE,
                               "got a complex number, which fits float2 or double2");
    }
    if (type->form != QI_TYPE_NUMBER || type->width != 1)
        return qi_refuse_kind(call, type->form == QI_TYPE_NUMBER
                                        ? "each component, as in QN_VECTOR(1, 2)"
                                        : "qn_arg_struct(type, &value) or QN_BYTES(value)");
    if (!store(call, value, type->dtype, element))
        return false;
    qi_arg_value(&call->args, element, type->size);
    return true;
}

/* A routine's scalar, which each run passes afresh. */
static bool take_variable(qi_call *call, const qi_kernel_type *type, qn_array a)
{
    char element[16];
    qi_node *node = qi_read_weak(call->ctx, a);
    if (!node || !store(call, node->value, type->dtype, element)) {
        qi_node_release(node);
        return false;
    }
    /* The handle holds the node until the launch has been recorded. */
    node = qi_node_converted(node, type->dtype);
    if (!qi_wrap_as_it_is(call->ctx, node).generation)
        return false;
    qi_arg_node(&call->args, node);
    return true;
}

/* Reads a small array back, which waits for it. */
static bool take_array(qi_call *call, const qi_kernel_type *type, qn_array a)
{
    qi_scalar value;
    const qi_array *array = qi_array_get(call->ctx, a);
    if (!array)
        return false;
    if (qi_weak_value(a, &value))
        return take_scalar(call, type, value);
    if (array->storage->node->variable && array->layout.shape.rank == 0 &&
        type->form == QI_TYPE_NUMBER && type->width == 1)
        return take_variable(call, type, a);
    qn_dtype dtype = qi_array_dtype(array), component = qi_types[dtype].component;
    size_t size = (size_t)qi_shape_size(&array->layout.shape), bytes = size * qi_types[dtype].size;
    if (type->width == 1 && (array->layout.shape.rank > 0 || dtype != component))
        return qi_refuse(call, QN_ERROR_TYPE, "got an array of %s with shape %s; pass a number",
                         qi_types[dtype].name, qi_shape_show(&array->layout.shape).text);
    size_t count = bytes / qi_types[component].size;
    char *data = check_count(call, type, count) ? qi_call_room(call, bytes) : NULL;
    return data && qn_to_host(a, dtype, data, bytes) == QN_OK &&
           take_list(call, type, (list){component, data, count});
}

static bool take_bytes(qi_call *call, const qi_kernel_type *type, const void *data, size_t bytes)
{
    if (!data || !bytes || bytes > UINT32_MAX)
        return qi_refuse(call, QN_ERROR_ARGUMENT, "the value is NULL or has no size");
    if (type->size && bytes != type->size)
        return qi_refuse(call, QN_ERROR_TYPE, "got %zu bytes, and it has %u on the device", bytes,
                         type->size);
    qi_arg_value(&call->args, data, bytes);
    return true;
}

/* Most scalars are small numbers for a parameter of 32 bits, which need no general conversion. */
static bool take_usual(qi_call *call, const qi_kernel_type *type, const qn_arg *arg)
{
    enum { EXACT_IN_FLOAT = 1 << 24 };
    bool is_count = (arg->kind == QN_ARG_INT || arg->kind == QN_ARG_UINT) &&
                    (uint64_t)arg->integer <= INT32_MAX;
    int32_t bits = (int32_t)arg->integer;
    if (type->width != 1)
        return false;
    if (type->dtype == QN_F32) {
        if (is_count ? bits > EXACT_IN_FLOAT
                     : arg->kind != QN_ARG_REAL || !(fabs(arg->real) <= FLT_MAX))
            return false;
        float value = is_count ? (float)bits : (float)arg->real;
        memcpy(&bits, &value, sizeof bits);
    } else if (!is_count || (type->dtype != QN_I32 && type->dtype != QN_U32)) {
        return false;
    }
    qi_arg_int(&call->args, bits);
    return true;
}

bool qi_take_value(qi_call *call, qi_user_parameter *parameter, const qn_arg *arg)
{
    const qi_kernel_type *type = &parameter->type;
    const qi_struct *described;
    if (take_usual(call, type, arg))
        return true;
    switch (arg->kind) {
    case QN_ARG_BOOL:
    case QN_ARG_INT:
        return take_scalar(call, type, qi_scalar_int(arg->integer));
    case QN_ARG_UINT:
        return take_scalar(call, type, qi_scalar_uint((uint64_t)arg->integer));
    case QN_ARG_REAL:
        return take_scalar(call, type, qi_scalar_real(arg->real));
    case QN_ARG_COMPLEX:
        return take_scalar(call, type, qi_scalar_complex(arg->real, arg->imag));
    case QN_ARG_ARRAY:
        return take_array(call, type, (qn_array){arg->context, arg->slot, arg->generation});
    case QN_ARG_VECTOR:
        return take_list(call, type,
                         (list){QN_F64, arg->data, arg->data ? arg->bytes / sizeof(double) : 0});
    case QN_ARG_BYTES:
        return take_bytes(call, type, arg->data, arg->bytes);
    case QN_ARG_STRUCT:
        described = qi_handle_get(call->ctx, QI_HANDLE(*arg), &qi_struct_kind);
        return described && qi_check_struct(call, parameter, described) &&
               take_bytes(call, type, arg->data, described->type.size);
    default:
        return qi_refuse_kind(call, "a value");
    }
}
