/* The table of element types. */
#include "base/dtype.h"

#include <quern/device.h>
#include <string.h>

const qi_type qi_types[QI_DTYPE_END] = {
    [QN_DEFAULT_DTYPE] = {"unknown", 0, 0, "void", "void", QN_DEFAULT_DTYPE, QN_DEFAULT_DTYPE},
    [QN_BOOL] = {"bool", 'b', 1, "uchar", "uchar", QN_BOOL, QN_BOOL},
    [QN_I8] = {"int8", 'i', 1, "char", "char", QN_I8, QN_I8},
    [QN_I16] = {"int16", 'i', 2, "short", "short", QN_I16, QN_I16},
    [QN_I32] = {"int32", 'i', 4, "int", "int", QN_I32, QN_I32},
    [QN_I64] = {"int64", 'i', 8, "long", "long", QN_I64, QN_I32},
    [QN_U8] = {"uint8", 'u', 1, "uchar", "uchar", QN_U8, QN_U8},
    [QN_U16] = {"uint16", 'u', 2, "ushort", "ushort", QN_U16, QN_U16},
    [QN_U32] = {"uint32", 'u', 4, "uint", "uint", QN_U32, QN_U32},
    [QN_U64] = {"uint64", 'u', 8, "ulong", "ulong", QN_U64, QN_U32},
    [QN_F16] = {"float16", 'f', 2, "half", "float", QN_F16, QN_F16},
    [QN_F32] = {"float32", 'f', 4, "float", "float", QN_F32, QN_F32},
    [QN_F64] = {"float64", 'f', 8, "double", "double", QN_F64, QN_F32},
    [QN_C64] = {"complex64", 'c', 8, "float2", "float2", QN_F32, QN_C64},
    [QN_C128] = {"complex128", 'c', 16, "double2", "double2", QN_F64, QN_C64},
};

static const qi_type *row(qn_dtype dtype)
{
    return &qi_types[qi_is_dtype(dtype) ? dtype : QN_DEFAULT_DTYPE];
}

const char *qn_dtype_name(qn_dtype dtype)
{
    return row(dtype)->name;
}

size_t qn_dtype_size(qn_dtype dtype)
{
    return row(dtype)->size;
}

char qn_dtype_kind(qn_dtype dtype)
{
    return row(dtype)->kind;
}

qn_dtype qn_dtype_from_name(const char *name)
{
    for (int i = QN_BOOL; name && i < QI_DTYPE_END; i++)
        if (strcmp(name, qi_types[i].name) == 0)
            return (qn_dtype)i;
    return QN_DEFAULT_DTYPE;
}

qn_dtype qi_dtype_find(char kind, size_t size)
{
    for (int i = QN_BOOL; i < QI_DTYPE_END; i++)
        if (qi_types[i].kind == kind && qi_types[i].size == size)
            return (qn_dtype)i;
    return QN_DEFAULT_DTYPE;
}

qn_dtype qi_dtype_fit(qn_dtype dtype, uint32_t features)
{
    uint32_t needed = qi_is_inexact(dtype) ? QN_HAS_FLOAT64 : QN_HAS_INT64;
    return features & needed ? dtype : qi_types[dtype].narrow;
}
