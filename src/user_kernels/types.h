/* The types of kernels' parameters, as the device lays them out. The records hold no pointers, so
 * they are stored as they are beside a cached binary. */
#ifndef QI_USER_KERNELS_TYPES_H
#define QI_USER_KERNELS_TYPES_H

#include "base/dtype.h"
#include "user_kernels/declaration.h"

typedef enum qi_type_form {
    QI_TYPE_OPAQUE, /* void, or a type about which nothing could be learned */
    QI_TYPE_NUMBER, /* a scalar or a vector */
    QI_TYPE_STRUCT,
    QI_TYPE_IMAGE_2D,
    QI_TYPE_IMAGE_3D,
    QI_TYPE_SAMPLER
} qi_type_form;

typedef struct qi_kernel_type {
    char name[QI_NAME_ROOM];
    qi_type_form form;
    qn_dtype dtype;
    int32_t width;
    uint32_t size; /* 0 if unknown */
    uint32_t first_member;
    uint32_t member_count; /* 0 if unknown */
} qi_kernel_type;

typedef struct qi_member {
    char name[QI_NAME_ROOM];
    uint32_t type; /* an index in its table */
    uint32_t offset;
    uint32_t size; /* of all its elements, if it is an array */
} qi_member;

typedef struct qi_type_table {
    const qi_kernel_type *types;
    const qi_member *members;
    uint32_t type_count;
} qi_type_table;

/* Describes one of OpenCL's own types; false for any other name. */
bool qi_builtin_type(const char *name, qi_kernel_type *type);
/* The same, or else the table's type of that name. */
bool qi_find_type(const qi_type_table *table, const char *name, qi_kernel_type *type);
/* The type of all the numbers in a type, or QN_DEFAULT_DTYPE if they differ or are unknown. */
qn_dtype qi_common_dtype(const qi_type_table *table, const qi_kernel_type *type);
/* The numbers in a type, or 0 if any part of it is unknown. */
size_t qi_count_numbers(const qi_type_table *table, const qi_kernel_type *type);
/* The offset and type of one of them. */
size_t qi_locate_number(const qi_type_table *table, const qi_kernel_type *type, size_t number,
                        qn_dtype *dtype);

#endif
