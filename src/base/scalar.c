/* Conversions of single values on the host. */
#include "base/scalar.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

uint16_t qi_half_from_double(double value)
{
    unsigned sign = signbit(value) ? 0x8000 : 0;
    double size = fabs(value);
    if (isnan(value))
        return (uint16_t)(sign | 0x7e00);
    if (size >= 65520)
        return (uint16_t)(sign | 0x7c00);
    /* Subnormals share the least exponent. A significand that rounds up to 2048 carries into the
     * exponent field by the addition. */
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    unsigned significand = (unsigned)nearbyint(ldexp(size, 10 - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + 14) << 10) + significand));
}

double qi_half_to_double(uint16_t bits)
{
    int exponent = (bits >> 10) & 31;
    int fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(1024 + fraction, exponent - 25);
    return bits & 0x8000 ? -size : size;
}

double qi_scalar_to_double(qi_scalar value)
{
    if (qi_is_inexact(value.dtype))
        return value.real;
    return value.dtype == QN_U64 ? (double)(uint64_t)value.integer : (double)value.integer;
}

static double round_to(double value, qn_dtype dtype)
{
    if (dtype == QN_F16)
        return qi_half_to_double(qi_half_from_double(value));
    return dtype == QN_F32 ? (double)(float)value : value;
}

static int64_t truncate_to_bits(double value)
{
    if (value >= 0x1p63 && value < 0x1p64)
        return (int64_t)(uint64_t)value;
    return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

static int64_t wrap(int64_t bits, qn_dtype dtype)
{
    int spare = 64 - 8 * qi_types[dtype].size;
    uint64_t shifted = (uint64_t)bits << spare;
    return qi_is_signed(dtype) ? (int64_t)shifted >> spare : (int64_t)(shifted >> spare);
}

qi_scalar qi_scalar_cast(qi_scalar value, qn_dtype dtype)
{
    qi_scalar result = {.dtype = dtype};
    qn_dtype component = qi_types[dtype].component;
    bool inexact = qi_is_inexact(value.dtype);
    if (dtype == QN_BOOL) {
        result.integer = inexact ? value.real != 0 || value.imag != 0 : value.integer != 0;
    } else if (qi_is_integer(dtype)) {
        result.integer = wrap(inexact ? truncate_to_bits(value.real) : value.integer, dtype);
    } else if (!inexact && component == QN_F32) {
        /* By way of double, a long integer would be rounded twice. */
        result.real = value.dtype == QN_U64 ? (float)(uint64_t)value.integer : (float)value.integer;
    } else {
        result.real = round_to(qi_scalar_to_double(value), component);
        result.imag = qi_is_complex(dtype) ? round_to(value.imag, component) : 0;
    }
    return result;
}

qi_scalar qi_integer_limit(qn_dtype dtype, bool greatest)
{
    uint64_t ones = dtype == QN_BOOL ? 1 : UINT64_MAX >> (64 - 8 * qi_types[dtype].size);
    uint64_t top = qi_is_signed(dtype) ? ones >> 1 : ones;
    uint64_t bottom = qi_is_signed(dtype) ? ~top : 0;
    return (qi_scalar){.dtype = dtype, .integer = (int64_t)(greatest ? top : bottom)};
}

bool qi_scalar_fits(qi_scalar value, qn_dtype dtype)
{
    if (!qi_is_integer(dtype))
        return true;
    int64_t least = qi_integer_limit(dtype, false).integer;
    uint64_t greatest = (uint64_t)qi_integer_limit(dtype, true).integer;
    if (qi_is_inexact(value.dtype))
        return trunc(value.real) >= (double)least && value.real < (double)greatest + 1;
    if (value.dtype != QN_U64 && value.integer < 0)
        return value.integer >= least;
    return (uint64_t)value.integer <= greatest;
}

typedef union element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    int64_t i64;
    float f32[2];
    double f64[2];
} element;

qi_scalar qi_scalar_load(qn_dtype dtype, const void *from)
{
    element raw = {.f64 = {0, 0}};
    size_t size = qi_types[dtype].size;
    memcpy(&raw, from, size);
    qi_scalar value = {.dtype = dtype};
    if (dtype == QN_BOOL) {
        value.integer = raw.u8 != 0;
    } else if (qi_is_integer(dtype)) {
        int64_t bits = size == 1 ? raw.u8 : size == 2 ? raw.u16 : size == 4 ? raw.u32 : raw.i64;
        value.integer = wrap(bits, dtype);
    } else if (dtype == QN_F16) {
        value.real = qi_half_to_double(raw.u16);
    } else {
        bool single = qi_types[dtype].component == QN_F32;
        value.real = single ? raw.f32[0] : raw.f64[0];
        value.imag = single ? raw.f32[1] : raw.f64[1];
    }
    return value;
}

void qi_scalar_store(qi_scalar value, void *to)
{
    size_t size = qi_types[value.dtype].size;
    element raw = {.f64 = {value.real, value.imag}};
    if (value.dtype == QN_F16) {
        raw.u16 = qi_half_from_double(value.real);
    } else if (qi_types[value.dtype].component == QN_F32) {
        raw.f32[0] = (float)value.real;
        raw.f32[1] = (float)value.imag;
    } else if (size == 1) {
        raw.u8 = (uint8_t)value.integer;
    } else if (size == 2) {
        raw.u16 = (uint16_t)value.integer;
    } else if (size == 4) {
        raw.u32 = (uint32_t)value.integer;
    } else if (qi_is_integer(value.dtype)) {
        raw.i64 = value.integer;
    }
    memcpy(to, &raw, size);
}

void qi_convert_elements(void *to, qn_dtype to_dtype, const void *from, qn_dtype from_dtype,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        qi_scalar value =
            qi_scalar_load(from_dtype, (const char *)from + i * qi_types[from_dtype].size);
        qi_scalar_store(qi_scalar_cast(value, to_dtype), (char *)to + i * qi_types[to_dtype].size);
    }
}

int qi_shortest_digits(double value, qn_dtype dtype)
{
    int digits = 1;
    for (; digits < 17; digits++) {
        char text[32];
        qi_print(text, sizeof text, "%.*e", digits - 1, value);
        if (round_to(qi_parse_double(text, NULL), dtype) == value)
            break;
    }
    return digits;
}

qi_scalar_text qi_scalar_show(qi_scalar value)
{
    qi_scalar_text out;
    if (value.dtype == QN_BOOL) {
        qi_print(out.text, sizeof out.text, "%s", value.integer ? "True" : "False");
    } else if (value.dtype == QN_U64) {
        qi_print(out.text, sizeof out.text, "%" PRIu64, (uint64_t)value.integer);
    } else if (qi_is_integer(value.dtype)) {
        qi_print(out.text, sizeof out.text, "%" PRId64, value.integer);
    } else if (qi_is_complex(value.dtype)) {
        qi_print(out.text, sizeof out.text, "(%g%+gj)", value.real, value.imag);
    } else {
        int digits = isfinite(value.real) ? qi_shortest_digits(value.real, value.dtype) : 1;
        qi_print(out.text, sizeof out.text, "%.*g", digits < 6 ? 6 : digits, value.real);
    }
    return out;
}
