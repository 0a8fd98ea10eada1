/* Converts an array to the element type of a kernel's pointer, on the host, where every value can
 * be checked exactly whatever types the device has. */
#include "run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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

static void refuse_value(const session *s, const binding *b, qn_dtype source, wide value,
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

qn_array convert_elements(const session *s, const binding *b, qn_array a)
{
    qn_dtype have = qn_dtype_of(a), wanted = b->parameter.dtype;
    char kind = qn_dtype_kind(have);
    if (!have || !wanted || have == wanted || (b->parameter.is_struct && have == QN_U8))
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
