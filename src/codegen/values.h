/* Writes OpenCL C statements on named values, which are scalars or vectors. */
#ifndef QI_CODEGEN_VALUES_H
#define QI_CODEGEN_VALUES_H

#include "base/text.h"
#include "graph/ops.h"

/* The source of a kernel in the making. Starts as {0}. */
typedef struct qi_writer {
    qi_text functions; /* from the libraries */
    qi_text code;
    bool quick; /* operations take their `quick` forms */
} qi_writer;

/* A vector of complex numbers is one of twice as many reals. `name` may be any primary
 * expression. */
typedef struct qi_operand {
    char name[160];
    qn_dtype dtype;
    int width;
} qi_operand;

qi_operand qi_operand_named(qn_dtype dtype, int width, const char *format, ...) QI_PRINTF(3, 4);
qi_operand qi_operand_literal(qi_scalar value);
/* One element of a vector, or a scalar itself. */
qi_operand qi_operand_lane(const qi_operand *operand, int lane);
/* The lower or upper half of a vector. */
qi_operand qi_operand_half(const qi_operand *operand, bool upper);
/* A scalar repeated to `width`, or a vector itself. */
qi_operand qi_operand_spread(const qi_operand *operand, int width);

/* Such as "float4": qi_vector_type(QN_F32, 4).text */
typedef struct qi_type_text {
    char text[16];
} qi_type_text;
qi_type_text qi_vector_type(qn_dtype dtype, int width);

/* Whether the operation is written out for each lane of a vector. */
bool qi_goes_by_lane(const qi_op *op, qn_dtype dtype);

typedef enum qi_binding { QI_DECLARE, QI_UPDATE } qi_binding;

/* Each writes a statement that gives `result` its value, rounded to its type. Operands are scalars
 * or as wide as the result. */
void qi_write_operation(qi_writer *writer, const qi_op *op, const qi_operand *operands,
                        const qi_operand *result, qi_binding binding);
void qi_write_cast(qi_writer *writer, const qi_operand *from, const qi_operand *result,
                   uint32_t features);

/* The start of a format that casts an unaligned address to a vector `v` of the type %s. PoCL's
 * vloadN goes by pairs, which its compiler does not always join again. */
#define QI_LOOSE(space) "((" space " const struct __attribute__((packed)) { %s v; } *)"

#endif
