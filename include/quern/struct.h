/* C structs in kernels: describe one once, and the device confirms that it lays it out alike. */
#ifndef QUERN_STRUCT_H
#define QUERN_STRUCT_H

#include <quern/argument.h>
#include <quern/types.h>

#ifdef __cplusplus
#define QN_ALIGNED(bytes) alignas(bytes)
#else
#define QN_ALIGNED(bytes) _Alignas(bytes)
#endif

/* Host types with the size and alignment of OpenCL's common vectors. For the others, use an array
 * with QN_ALIGNED. A vector of three takes the room of four. */
/* clang-format off */
typedef struct qn_float2 { QN_ALIGNED(8) float x; float y; } qn_float2;
typedef struct qn_float3 { QN_ALIGNED(16) float x; float y, z; } qn_float3;
typedef struct qn_float4 { QN_ALIGNED(16) float x; float y, z, w; } qn_float4;
typedef struct qn_int2 { QN_ALIGNED(8) int32_t x; int32_t y; } qn_int2;
typedef struct qn_int3 { QN_ALIGNED(16) int32_t x; int32_t y, z; } qn_int3;
typedef struct qn_int4 { QN_ALIGNED(16) int32_t x; int32_t y, z, w; } qn_int4;
/* clang-format on */

/* One member of a struct. A member that is several times the size of its type is an array. */
typedef struct qn_field {
    const char *name;
    size_t offset;
    size_t bytes;
    const char *type; /* OpenCL's name for a scalar or vector, such as "float3", or NULL */
    qn_struct nested; /* where `type` is NULL: a struct described earlier */
} qn_field;

/* Initialisers: const qn_field fields[] = {QN_FIELD(sphere, centre, "float3"), ...}; */
/* clang-format off */
#define QN_FIELD(host_type, member, type) \
    {#member, offsetof(host_type, member), sizeof(((host_type *)0)->member), type, {NULL, 0, 0}}
#define QN_NESTED_FIELD(host_type, member, nested) \
    {#member, offsetof(host_type, member), sizeof(((host_type *)0)->member), NULL, nested}
/* clang-format on */

/* Describes a struct of `bytes` bytes that kernels will know as `name`. The fields come in their
 * order. A field that the device would place elsewhere is an error that names it. */
QN_API qn_struct qn_struct_create(qn_context *ctx, const char *name, size_t bytes,
                                  const qn_field *fields, size_t count);
/* Its typedef in OpenCL C, after those of the structs inside it; it lives as long as the handle.
 * qn_program_options can put it before a source. */
QN_API const char *qn_struct_declaration(qn_struct type);
QN_API qn_struct qn_struct_keep(qn_struct type);
QN_API void qn_struct_free(qn_struct type);

/* An array of `count` structs, copied from `data` unless that is NULL. A launch checks its fields
 * against the kernel's. Read and write it as any buffer. */
QN_API qn_buffer qn_buffer_of_structs(qn_struct type, const void *data, size_t count);
/* Makes a kernel's pointer argument from `bytes`, an array of uint8 that holds structs of this
 * type. The launch checks the fields, as for qn_buffer_of_structs. Unlike a buffer, the array can
 * be sliced, and passed to a routine. */
QN_API qn_arg qn_arg_structs(qn_struct type, qn_array bytes);

#endif
