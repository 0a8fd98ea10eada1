/* The small values that every part of the interface passes around. */
#ifndef QUERN_TYPES_H
#define QUERN_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QN_VERSION_MAJOR 0
#define QN_VERSION_MINOR 2
#define QN_VERSION_PATCH 0

#ifdef __cplusplus
#define QN_LINKAGE extern "C"
#else
#define QN_LINKAGE extern
#endif

#ifdef __GNUC__
#define QN_API QN_LINKAGE __attribute__((visibility("default")))
#else
#define QN_API QN_LINKAGE
#endif

/* The version of the library that is running, as "major.minor.patch". */
QN_API const char *qn_version(void);

typedef enum qn_status {
    QN_OK = 0,
    QN_ERROR_ARGUMENT = 1,    /* a value that the function does not take */
    QN_ERROR_SHAPE = 2,       /* shapes or axes that do not fit */
    QN_ERROR_TYPE = 3,        /* an element type that does not fit */
    QN_ERROR_INDEX = 4,       /* an index out of range */
    QN_ERROR_HANDLE = 5,      /* a released, empty, foreign or invalidated handle */
    QN_ERROR_FORMULA = 6,     /* a formula that does not parse, or an unknown name in one */
    QN_ERROR_MEMORY = 7,      /* out of host or device memory */
    QN_ERROR_NO_DEVICE = 8,   /* no driver, or no device that matches */
    QN_ERROR_UNSUPPORTED = 9, /* the device or this build lacks the feature */
    QN_ERROR_BUILD = 10,      /* a kernel did not compile */
    QN_ERROR_DEVICE = 11,     /* the driver reported a failure */
    QN_ERROR_FILE = 12,       /* a file could not be read or written */
    QN_ERROR_FORMAT = 13,     /* a file's contents are damaged or of a kind that is not read */
    QN_ERROR_LIMIT = 14,      /* past one of the documented limits */
    QN_ERROR_LINALG = 15,     /* a matrix that cannot be factorised: see quern/factor.h */
    QN_ERROR_INTERRUPTED = 16 /* a wait was given up: see qn_wait_observe */
} qn_status;

/* Element types. Complex numbers are pairs (real, imaginary); a bool is one byte, 0 or 1. */
typedef enum qn_dtype {
    QN_DEFAULT_DTYPE = 0, /* where a function takes it: the type that NumPy would choose */
    QN_BOOL = 1,
    QN_I8 = 2,
    QN_I16 = 3,
    QN_I32 = 4,
    QN_I64 = 5,
    QN_U8 = 6,
    QN_U16 = 7,
    QN_U32 = 8,
    QN_U64 = 9,
    QN_F16 = 10, /* stored as half, computed as float32 and rounded after each operation */
    QN_F32 = 11,
    QN_F64 = 12,
    QN_C64 = 13,
    QN_C128 = 14
} qn_dtype;

/* NumPy's name, such as "float32"; "unknown" for a value that is no type. */
QN_API const char *qn_dtype_name(qn_dtype dtype);
/* The type with that NumPy name, or QN_DEFAULT_DTYPE when there is none. */
QN_API qn_dtype qn_dtype_from_name(const char *name);
/* Bytes in one element; 0 for a value that is no type. */
QN_API size_t qn_dtype_size(qn_dtype dtype);
/* NumPy's kind letter: 'b', 'i', 'u', 'f' or 'c'; 0 for a value that is no type. */
QN_API char qn_dtype_kind(qn_dtype dtype);

typedef struct qn_context qn_context;

/* Handles are checked values: copy them freely. One whose `generation` is 0 is empty, which is
 * what a failed call returns. All of a context's handles die with it at qn_close. */
typedef struct qn_array {
    qn_context *context;
    uint32_t slot;
    uint32_t generation;
} qn_array;

typedef struct qn_scope {
    qn_context *context;
    uint32_t slot;
    uint32_t generation;
} qn_scope;

#define QN_MAX_RANK 16

/* The lengths of an array's axes, rows first. Rank 0 is a single value. */
typedef struct qn_shape {
    int32_t rank;
    int64_t dims[QN_MAX_RANK];
} qn_shape;

typedef enum qn_axes_flags {
    QN_AXES_KEEPDIMS = 1, /* a reduction leaves its axes in place with length 1 */
    QN_AXES_LISTED = 2    /* a count of 0 means no axis, where otherwise it means all */
} qn_axes_flags;

/* A list of axes; negative ones count from the last. The zero value means all axes. */
typedef struct qn_axes {
    int32_t count;
    uint32_t flags;
    int32_t axis[QN_MAX_RANK];
} qn_axes;

/* These make a shape, or a list of axes, from a C array. A rank or count above QN_MAX_RANK is not
 * checked here: the function that receives the result raises the error. */
QN_API qn_shape qn_shape_from(int rank, const int64_t *dims);
QN_API qn_axes qn_axes_from(int count, const int64_t *axes);
QN_API qn_axes qn_every_axis(void);
/* A copy of `axes` with QN_AXES_KEEPDIMS set, as in qn_sum_axes(a, qn_keepdims(QN_AXES(1))). */
QN_API qn_axes qn_keepdims(qn_axes axes);

/* QN_SHAPE(3, 4) and QN_AXES(0, -1) pack their arguments. QN_SHAPE() has rank 0. */
#ifdef __cplusplus
template <class Result, class... Values>
inline Result qn_pack_integers(Result (*make)(int, const int64_t *), Values... values)
{
    const int64_t list[] = {0, static_cast<int64_t>(values)...};
    return make(static_cast<int>(sizeof...(values)), list + 1);
}
#define QN_PACK_INTEGERS(make, ...) \
    ([](auto... qn_values) { return qn_pack_integers(make, qn_values...); }(__VA_ARGS__))
#else
#define QN_PACK_INTEGERS(make, ...)                                              \
    make((int)(sizeof((const int64_t[]){0, __VA_ARGS__}) / sizeof(int64_t)) - 1, \
         &((const int64_t[]){0, __VA_ARGS__})[1])
#endif
#define QN_SHAPE(...) QN_PACK_INTEGERS(qn_shape_from, __VA_ARGS__)
#define QN_AXES(...) QN_PACK_INTEGERS(qn_axes_from, __VA_ARGS__)

#endif
