/* The table of element types. */
#ifndef QI_BASE_DTYPE_H
#define QI_BASE_DTYPE_H

#include <quern/types.h>

enum { QI_DTYPE_END = QN_C128 + 1 };

typedef struct qi_type {
    const char *name;   /* NumPy's */
    char kind;          /* 'b', 'i', 'u', 'f' or 'c' */
    uint8_t size;       /* bytes of a stored element */
    const char *stored; /* the OpenCL type of an element in a buffer */
    const char *value;  /* the OpenCL type that kernels compute in */
    qn_dtype component; /* a complex type's real type; otherwise the type itself */
    qn_dtype narrow;    /* its stand-in on a device without 64-bit types */
} qi_type;

extern const qi_type qi_types[QI_DTYPE_END];

static inline bool qi_is_dtype(qn_dtype dtype)
{
    return dtype >= QN_BOOL && dtype <= QN_C128;
}

static inline bool qi_is_signed(qn_dtype dtype)
{
    return qi_types[dtype].kind == 'i';
}

static inline bool qi_is_unsigned(qn_dtype dtype)
{
    return qi_types[dtype].kind == 'u';
}

/* Not bool. */
static inline bool qi_is_integer(qn_dtype dtype)
{
    return qi_is_signed(dtype) || qi_is_unsigned(dtype);
}

static inline bool qi_is_float(qn_dtype dtype)
{
    return qi_types[dtype].kind == 'f';
}

static inline bool qi_is_complex(qn_dtype dtype)
{
    return qi_types[dtype].kind == 'c';
}

/* Float or complex. */
static inline bool qi_is_inexact(qn_dtype dtype)
{
    return qi_is_float(dtype) || qi_is_complex(dtype);
}

/* The type of that kind and size, or QN_DEFAULT_DTYPE. */
qn_dtype qi_dtype_find(char kind, size_t size);

/* The type that a kernel holds values of `dtype` in: float32 for float16. */
static inline qn_dtype qi_computed_as(qn_dtype dtype)
{
    return dtype == QN_F16 ? QN_F32 : dtype;
}

/* `dtype`, or its stand-in where a device with these qn_device_features lacks it. */
qn_dtype qi_dtype_fit(qn_dtype dtype, uint32_t features);

#endif
