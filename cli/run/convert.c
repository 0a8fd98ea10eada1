/* Converts an array to the element type of a kernel's pointer, on the host, where every value can
 * be checked exactly whatever types the device has. */
#include "run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef union wide {
    double real;
    int64_t integer;
    uint64_t natural;
} wide;

static double largest_float(qn_dtype dtype)
{
    return dtype == QN_F16 ? 65504 : dtype == QN_F32 ? 0x1.fffffep127 : INFINITY;
}

static bool holds_integer(qn_dtype dtype, bool is_negative, uint64_t size)
{
    int bits = 8 * (int)qn_dtype_size(dtype);
    uint64_t top = UINT64_MAX >> (64 - bits);
    switch (qn_dtype_kind(dtype)) {
    case 'u':
        return !is_negative && size <= top;
    case 'i':
        return size <= top / 2 + is_negative;
    default:
        bits = dtype == QN_F16 ? 11 : dtype == QN_F32 ? 24 : 53;
        return !size ||
               (size >> __builtin_ctzll(size) >> bits == 0 && (double)size <= largest_float(dtype));
    }
}

static bool holds(qn_dtype dtype, qn_dtype source, wide value)
{
    if (source == QN_U64)
        return holds_integer(dtype, false, value.natural);
    if (source == QN_I64)
        return holds_integer(dtype, value.integer < 0,
                             value.integer < 0 ? -value.natural : value.natural);
    double size = fabs(value.real);
    if (qn_dtype_kind(dtype) == 'f')
        return !isfinite(size) || size <= largest_float(dtype);
    return size < 0x1p64 && size == floor(size) &&
           holds_integer(dtype, value.real < 0, (uint64_t)size);
}

static void refuse_value(const invocation *s, const binding *b, qn_dtype source, wide value,
                         size_t index)
{
    char text[32];
    if (source == QN_F64)
        snprintf(text, sizeof text, "%.15g", value.real);
    else if (source == QN_I64)
        snprintf(text, sizeof text, "%" PRId64, value.integer);
    else
        snprintf(text, sizeof text, "%" PRIu64, value.natural);
    refuse_binding(
        s, b, QN_ERROR_TYPE,
        "cannot hold %s, which is element %zu of '%s'; convert it with astype if that is meant",
        text, index, b->text);
}

qn_array convert_elements(const invocation *s, const binding *b, qn_array a)
{
    bool holds_bytes = b->parameter.is_struct && qn_dtype_of(a) == QN_U8;
    return holds_bytes ? a : convert_to(s, b, a, b->parameter.dtype);
}

qn_array convert_to(const invocation *s, const binding *b, qn_array a, qn_dtype wanted)
{
    qn_dtype have = qn_dtype_of(a);
    char kind = qn_dtype_kind(have);
    if (!have || !wanted || have == wanted)
        return a;
    if (kind == 'c')
        return wanted == QN_F32   ? qn_astype(a, QN_C64)
               : wanted == QN_F64 ? qn_astype(a, QN_C128)
                                  : a;
    qn_dtype source = kind == 'f' ? QN_F64 : kind == 'i' ? QN_I64 : QN_U64;
    size_t count = (size_t)qn_size(a), bytes = count * qn_dtype_size(wanted);
    wide *elements = calloc(count + 1, sizeof *elements);
    if (!elements) {
        qn_error_raise(s->ctx, QN_ERROR_MEMORY, "out of host memory");
        return a;
    }
    size_t checked = qn_to_host(qn_eval(a), source, elements, count * sizeof *elements) ? count : 0;
    while (checked < count && holds(wanted, source, elements[checked]))
        checked++;
    if (checked < count)
        refuse_value(s, b, source, elements[checked], checked);
    qn_to_host(a, wanted, elements, bytes);
    qn_array result = qn_from_host(s->ctx, wanted, qn_shape_of(a), elements, bytes);
    free(elements);
    return result;
}

/* Copies each struct's `number` from a column of its type, or to one. */
static void move_column(const invocation *s, const binding *b, size_t number, qn_array *column,
                        char *structs, size_t count)
{
    size_t offset;
    qn_dtype dtype;
    if (qn_kernel_number(s->kernel, (size_t)(b - s->bindings), number, &offset, &dtype))
        return;
    size_t size = qn_dtype_size(dtype);
    char *numbers = calloc(count + 1, size);
    bool packs = column->context != NULL;
    if (!numbers)
        qn_error_raise(s->ctx, QN_ERROR_MEMORY, "out of host memory");
    else if (packs)
        qn_to_host(convert_to(s, b, *column, dtype), dtype, numbers, count * size);
    for (size_t i = 0; numbers && i < count; i++) {
        char *place = structs + i * b->parameter.element_bytes + offset,
             *value = numbers + i * size;
        memcpy(packs ? place : value, packs ? value : place, size);
    }
    if (!packs)
        *column = qn_from_host(s->ctx, dtype, QN_SHAPE(count), numbers, count * size);
    free(numbers);
}

qn_array pack_structs(const invocation *s, const binding *b, qn_array rows)
{
    qn_shape shape = qn_shape_of(rows);
    size_t count = (size_t)qn_size(rows) / b->parameter.number_count;
    char *structs = calloc(count + 1, b->parameter.element_bytes);
    if (!structs || !shape.rank) {
        qn_error_raise(s->ctx, QN_ERROR_MEMORY, "out of host memory");
        free(structs);
        return rows;
    }
    for (size_t number = 0; number < b->parameter.number_count; number++) {
        qn_array column = qn_copy(qn_index(rows, -1, (int64_t)number));
        move_column(s, b, number, &column, structs, count);
    }
    shape.dims[shape.rank - 1] = (int64_t)b->parameter.element_bytes;
    qn_array bytes =
        qn_from_host(s->ctx, QN_U8, shape, structs, count * b->parameter.element_bytes);
    free(structs);
    return bytes;
}

qn_array unpack_structs(const invocation *s, const binding *b)
{
    qn_shape shape = qn_shape_of(b->array);
    size_t bytes = (size_t)qn_size(b->array), numbers = b->parameter.number_count;
    char *structs = malloc(bytes + 1);
    qn_array *columns = calloc(numbers, sizeof *columns), rows = b->array;
    if (!structs || !columns) {
        qn_error_raise(s->ctx, QN_ERROR_MEMORY, "out of host memory");
    } else if (qn_to_host(b->array, QN_U8, structs, bytes) == QN_OK) {
        for (size_t number = 0; number < numbers; number++)
            move_column(s, b, number, &columns[number], structs,
                        bytes / b->parameter.element_bytes);
        shape.dims[shape.rank - 1] = (int64_t)numbers;
        rows = qn_reshape(qn_stack(columns, numbers, -1), shape);
    }
    free(structs);
    free(columns);
    return rows;
}
