/* Your own OpenCL C: programs, their kernels, and launches with every argument checked. */
#ifndef QUERN_KERNEL_H
#define QUERN_KERNEL_H

#include <quern/argument.h>
#include <quern/types.h>

QN_DECLARE_HANDLE(qn_program);
QN_DECLARE_HANDLE(qn_kernel);

/* Set `size` to sizeof(qn_program_options); any other field left at zero takes its default. */
typedef struct qn_program_options {
    size_t size;
    const char *name;           /* what the compiler's log calls a source string */
    const char *build_options;  /* such as "-cl-fast-relaxed-math" */
    const char *const *defines; /* "NAME" or "NAME=VALUE", with no quoting */
    size_t define_count;
    const char *const *include_dirs; /* searched after the including file's own folder */
    size_t include_dir_count;
    const qn_struct *structs; /* declared before the source */
    size_t struct_count;
} qn_program_options;

/* Builds a program, or takes it from the cache, whose key covers the files that it includes. A
 * failed build's message holds the compiler's log. `options` may be NULL. */
QN_API qn_program qn_program_from_source(qn_context *ctx, const char *source,
                                         const qn_program_options *options);
QN_API qn_program qn_program_from_file(qn_context *ctx, const char *path,
                                       const qn_program_options *options);

/* The compiler's warnings, or "". The text lives as long as the program. */
QN_API const char *qn_program_log(qn_program program);
/* The text that the compiler was given: the defines and structs of the options, and then the source
 * with its included files in place. It lives as long as the program, and is "" after an error. */
QN_API const char *qn_program_source(qn_program program);
QN_API size_t qn_program_kernel_count(qn_program program);
/* The name of the kernel at `index`; "" after an error. It lives as long as the program. */
QN_API const char *qn_program_kernel_name(qn_program program, size_t index);
/* The kernel called `name`, which may be NULL if the program has only one. The kernel may outlive
 * the program. */
QN_API qn_kernel qn_program_kernel(qn_program program, const char *name);
QN_API qn_program qn_program_keep(qn_program program);
QN_API void qn_program_free(qn_program program);

/* These build a program with the default options, and give its kernel as qn_program_kernel does. */
QN_API qn_kernel qn_kernel_from_source(qn_context *ctx, const char *source, const char *name);
QN_API qn_kernel qn_kernel_from_file(qn_context *ctx, const char *path, const char *name);
QN_API qn_kernel qn_kernel_keep(qn_kernel kernel);
QN_API void qn_kernel_free(qn_kernel kernel);

/* Declares the kernel's parameters, such as "global float *v, float factor". You need this only
 * where neither the driver nor the source's text reveals them. Strings that you got earlier about
 * its parameters are no longer valid afterwards. */
QN_API qn_status qn_kernel_declare(qn_kernel kernel, const char *parameters);

/* Set `size` to sizeof(qn_kernel_info) before asking for one. Text lives as long as the kernel. */
typedef struct qn_kernel_info {
    size_t size;
    const char *name;
    const char *parameters; /* as one would declare them; NULL while they are unknown */
    const char *log;        /* the warnings of its build */
    size_t parameter_count;
    uint64_t max_group_size; /* which can be below the device's */
    uint64_t preferred_group_multiple;
    uint64_t required_group[3];  /* its reqd_work_group_size, or zeros */
    uint64_t local_memory_bytes; /* that it declares itself */
} qn_kernel_info;

QN_API qn_status qn_kernel_describe(qn_kernel kernel, qn_kernel_info *info);

typedef enum qn_parameter_kind {
    QN_PARAMETER_VALUE = 0,
    QN_PARAMETER_GLOBAL = 1,
    QN_PARAMETER_CONSTANT = 2,
    QN_PARAMETER_LOCAL = 3,
    QN_PARAMETER_IMAGE_2D = 4,
    QN_PARAMETER_IMAGE_3D = 5,
    QN_PARAMETER_SAMPLER = 6
} qn_parameter_kind;

/* Set `size` to sizeof(qn_parameter_info) before asking for one. For a pointer, the type is that
 * of its elements, with typedefs resolved. */
typedef struct qn_parameter_info {
    size_t size;
    const char *name;
    const char *declaration; /* such as "global const float4 *x" */
    size_t element_bytes;    /* 0 where that is unknown */
    size_t number_count;     /* in an element, over all its fields; 0 where they are unknown */
    qn_parameter_kind kind;
    qn_dtype dtype; /* of its numbers; QN_DEFAULT_DTYPE for void or a struct of mixed types */
    int32_t width;  /* the components of a vector, 1 for a scalar, and otherwise 0 */
    bool is_struct;
    bool is_written; /* a global pointer without `const`, or an image that is not read_only */
} qn_parameter_info;

QN_API qn_status qn_kernel_parameter(qn_kernel kernel, size_t index, qn_parameter_info *info);
/* Gives the offset in bytes and the type of one number inside parameter `index`, or inside its
 * element if it is a pointer. `number` counts over all fields and components, and must be below
 * number_count. With this a program can fill in structs that it was not compiled for. */
QN_API qn_status qn_kernel_number(qn_kernel kernel, size_t index, size_t number, size_t *offset,
                                  qn_dtype *dtype);

typedef enum qn_grid_flags {
    QN_GRID_ROUND_UP = 1 /* add work-items to fill the last groups; the kernel must skip them */
} qn_grid_flags;

/* The work-items of a launch, x first. Without a group size, the kernel's reqd_work_group_size
 * holds, or else one is chosen. */
typedef struct qn_grid {
    int32_t rank;   /* 1 to 3 */
    uint32_t flags; /* qn_grid_flags */
    int64_t items[3];
    int64_t group[3];
    int64_t offset[3];
} qn_grid;

/* QN_GRID(width, height) makes a grid of one to three dimensions, and this does so from a C array.
 * A rank above 3 is not checked here, but refused at the launch. */
QN_API qn_grid qn_grid_from(int rank, const int64_t *items);
#define QN_GRID(...) QN_PACK_INTEGERS(qn_grid_from, __VA_ARGS__)
/* One work-item for each element of `a`. The last axis is x, the one before it y, and all earlier
 * axes together are z. */
QN_API qn_grid qn_grid_for(qn_array a);
/* These give a copy of `grid` with a group size, with an offset, or with QN_GRID_ROUND_UP. For
 * example, qn_grid_group(QN_GRID(640, 480), QN_GRID(8, 8)) runs in groups of 8 by 8. */
QN_API qn_grid qn_grid_group(qn_grid grid, qn_grid group);
QN_API qn_grid qn_grid_offset(qn_grid grid, qn_grid offset);
QN_API qn_grid qn_grid_round_up(qn_grid grid);

/* Checks the arguments against the kernel's parameters and queues the kernel, without waiting for
 * it. In C and C++, QN_LAUNCH below is the easier way to call this.
 *
 * A number is converted where no value is lost, though a float may round. An array reaches the
 * kernel in row order, and a pointer without `const` counts as a write to it: results built earlier
 * still see the old contents. If an argument is refused, nothing is changed. */
QN_API qn_status qn_launch(qn_kernel kernel, qn_grid grid, const qn_arg *args, size_t count);
QN_API qn_status qn_launch_at(qn_site site, qn_kernel kernel, qn_grid grid, const qn_arg *args,
                              size_t count);

/* QN_LAUNCH(kernel, grid, arguments...) packs up to 32 arguments by their types. Among them,
 * QN_VECTOR(1, 0, 0.5) is a vector and QN_BYTES(variable) is a value as it lies in memory. */
#define QN_BYTES(variable) qn_arg_bytes(&(variable), sizeof(variable))
#ifdef __cplusplus
#include <array>

template <class... Values>
inline std::array<double, sizeof...(Values)> qn_pack_doubles(Values... values)
{
    return {static_cast<double>(values)...};
}
template <size_t Count> inline qn_arg qn_pack_vector(const std::array<double, Count> &values)
{
    return qn_arg_vector(values.data(), Count);
}
template <class Result, class Extent, class... Values>
inline Result qn_pack_call(Result (*call)(qn_site, qn_kernel, Extent, const qn_arg *, size_t),
                           qn_site site, qn_kernel kernel, Extent extent, const Values &...values)
{
    const qn_arg args[] = {qn_pack(values)..., qn_arg{}};
    return call(site, kernel, extent, args, sizeof...(values));
}
#define QN_VECTOR(...) qn_pack_vector(qn_pack_doubles(__VA_ARGS__))
#define QN_PACK_CALL(call, kernel, ...) \
    qn_pack_call(call, qn_site{__FILE__, __LINE__, nullptr}, kernel, __VA_ARGS__)
#else
#define QN_VECTOR(...)                           \
    qn_arg_vector((const double[]){__VA_ARGS__}, \
                  sizeof((const double[]){__VA_ARGS__}) / sizeof(double))
#define QN_PACK_CALL(call, kernel, ...)                                      \
    call((qn_site){__FILE__, __LINE__, NULL}, kernel, QN_FIRST(__VA_ARGS__), \
         QN_PACK_REST(__VA_ARGS__))
#endif
#define QN_LAUNCH(kernel, ...) QN_PACK_CALL(qn_launch_at, kernel, __VA_ARGS__)

#endif
