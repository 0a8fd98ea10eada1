/* One value of any element type, on the host. */
#ifndef QI_BASE_SCALAR_H
#define QI_BASE_SCALAR_H

#include "base/dtype.h"

/* Bools and integers use `integer`, which holds the bits of a uint64; the rest use the doubles. */
typedef struct qi_scalar {
    qn_dtype dtype;
    int64_t integer;
    double real;
    double imag;
} qi_scalar;

static inline qi_scalar qi_scalar_int(int64_t value)
{
    return (qi_scalar){.dtype = QN_I64, .integer = value};
}

/* An int64 where that holds it. */
static inline qi_scalar qi_scalar_uint(uint64_t value)
{
    return (qi_scalar){.dtype = value > INT64_MAX ? QN_U64 : QN_I64, .integer = (int64_t)value};
}

static inline qi_scalar qi_scalar_real(double value)
{
    return (qi_scalar){.dtype = QN_F64, .real = value};
}

static inline qi_scalar qi_scalar_bool(bool value)
{
    return (qi_scalar){.dtype = QN_BOOL, .integer = value};
}

static inline qi_scalar qi_scalar_complex(double real, double imag)
{
    return (qi_scalar){.dtype = QN_C128, .real = real, .imag = imag};
}

/* The real part. */
double qi_scalar_to_double(qi_scalar value);
/* Converts as astype does: rounds, truncates or wraps. */
qi_scalar qi_scalar_cast(qi_scalar value, qn_dtype dtype);
/* Whether an integer type holds the value, less any fraction. Other types hold everything. */
bool qi_scalar_fits(qi_scalar value, qn_dtype dtype);
/* The least or greatest value of an integer type or bool. */
qi_scalar qi_integer_limit(qn_dtype dtype, bool greatest);

qi_scalar qi_scalar_load(qn_dtype dtype, const void *element);
void qi_scalar_store(qi_scalar value, void *element);
/* Converts `count` elements between buffers that do not overlap. */
void qi_convert_elements(void *to, qn_dtype to_dtype, const void *from, qn_dtype from_dtype,
                         size_t count);

uint16_t qi_half_from_double(double value);
double qi_half_to_double(uint16_t bits);

/* A value as Python would write it, for messages. */
typedef struct qi_scalar_text {
    char text[64];
} qi_scalar_text;
qi_scalar_text qi_scalar_show(qi_scalar value);

/* The fewest significant digits with which a finite `value` of a float type reads back. */
int qi_shortest_digits(double value, qn_dtype dtype);

#endif
