/* Arguments of mixed types, as QN_EXPR and QN_LAUNCH pack them for plain functions. */
#ifndef QUERN_ARGUMENT_H
#define QUERN_ARGUMENT_H

#include <quern/types.h>

typedef enum qn_arg_kind {
    QN_ARG_NONE = 0,
    QN_ARG_ARRAY = 1,
    QN_ARG_CONTEXT = 2, /* gives a formula without arrays its context */
    QN_ARG_BOOL = 3,
    QN_ARG_INT = 4,
    QN_ARG_UINT = 5,
    QN_ARG_REAL = 6,
    QN_ARG_COMPLEX = 7,
    /* The rest are for kernels only. */
    QN_ARG_NULL = 8,
    QN_ARG_BYTES = 9,
    QN_ARG_VECTOR = 10,
    QN_ARG_STRUCT = 11,
    QN_ARG_LOCAL = 12,
    QN_ARG_BUFFER = 13,
    QN_ARG_IMAGE = 14,
    QN_ARG_SAMPLER = 15,
    QN_ARG_SVM = 16
} qn_arg_kind;

/* The handles of the things besides arrays that kernels take. */
#define QN_DECLARE_HANDLE(name) \
    typedef struct name {       \
        qn_context *context;    \
        uint32_t slot;          \
        uint32_t generation;    \
    } name

QN_DECLARE_HANDLE(qn_buffer);
QN_DECLARE_HANDLE(qn_image);
QN_DECLARE_HANDLE(qn_sampler);
QN_DECLARE_HANDLE(qn_struct);
QN_DECLARE_HANDLE(qn_svm);

/* Make one with the functions below; `kind` says which fields count. */
typedef struct qn_arg {
    qn_arg_kind kind;
    qn_context *context; /* a handle's three fields */
    uint32_t slot;
    uint32_t generation;
    int64_t integer; /* holds the bits of an unsigned value */
    double real;
    double imag;
    const void *data; /* borrowed bytes */
    size_t bytes;
} qn_arg;

QN_API qn_arg qn_arg_array(qn_array a);
QN_API qn_arg qn_arg_context(qn_context *ctx);
QN_API qn_arg qn_arg_bool(bool value);
QN_API qn_arg qn_arg_int(int64_t value);
QN_API qn_arg qn_arg_uint(uint64_t value);
QN_API qn_arg qn_arg_real(double value);
QN_API qn_arg qn_arg_complex(double real, double imag);

/* A null pointer. */
QN_API qn_arg qn_arg_null(void);
/* A parameter's value as it lies in memory. Only its size is checked. This and the next two borrow
 * your memory, which must last until the launch returns. */
QN_API qn_arg qn_arg_bytes(const void *value, size_t bytes);
/* The components of a vector, or the numbers in a struct in their order. Each is converted. */
QN_API qn_arg qn_arg_vector(const double *values, size_t count);
/* A struct at `value`, of a type from qn_struct_create. Its fields are checked against the
 * kernel's. */
QN_API qn_arg qn_arg_struct(qn_struct type, const void *value);
/* Local memory for a `local` pointer. `count` is in its elements, or in bytes if it points to
 * void. */
QN_API qn_arg qn_arg_local(int64_t count);
QN_API qn_arg qn_arg_buffer(qn_buffer buffer);
QN_API qn_arg qn_arg_image(qn_image image);
QN_API qn_arg qn_arg_sampler(qn_sampler sampler);
QN_API qn_arg qn_arg_svm(qn_svm memory);
/* A pointer `offset` bytes into shared virtual memory. */
QN_API qn_arg qn_arg_svm_at(qn_svm memory, size_t offset);

/* The place of a call, for messages. `text` is the macro's argument list as it was written. Any
 * field may be zero. */
typedef struct qn_site {
    const char *file;
    int32_t line;
    const char *text;
} qn_site;

static inline qn_arg qn_arg_itself(qn_arg arg)
{
    return arg;
}

/* QN_ARG(x) packs one value by its type. */
#ifdef __cplusplus
#include <complex>
#include <type_traits>

template <class Value> inline qn_arg qn_pack(const Value &value)
{
    if constexpr (std::is_same_v<Value, qn_arg>)
        return value;
    else if constexpr (std::is_same_v<Value, qn_array>)
        return qn_arg_array(value);
    else if constexpr (std::is_same_v<Value, qn_context *>)
        return qn_arg_context(value);
    else if constexpr (std::is_same_v<Value, qn_buffer>)
        return qn_arg_buffer(value);
    else if constexpr (std::is_same_v<Value, qn_image>)
        return qn_arg_image(value);
    else if constexpr (std::is_same_v<Value, qn_sampler>)
        return qn_arg_sampler(value);
    else if constexpr (std::is_same_v<Value, qn_svm>)
        return qn_arg_svm(value);
    else if constexpr (std::is_same_v<Value, bool>)
        return qn_arg_bool(value);
    else if constexpr (std::is_floating_point_v<Value>)
        return qn_arg_real(static_cast<double>(value));
    else if constexpr (std::is_unsigned_v<Value>)
        return qn_arg_uint(value);
    else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>)
        return qn_arg_int(static_cast<int64_t>(value));
    else
        return qn_arg_complex(value.real(), value.imag());
}
#define QN_ARG(x) qn_pack(x)
#else
static inline qn_arg qn_arg_c_complex(double _Complex value)
{
    union {
        double _Complex whole;
        double parts[2];
    } number = {value};
    return qn_arg_complex(number.parts[0], number.parts[1]);
}

/* quern/cluster.h adds its own. */
#define QN_ARG_CLUSTER_TYPES

/* clang-format off */
#define QN_ARG(x) _Generic((x),                \
    QN_ARG_CLUSTER_TYPES                       \
    qn_arg: qn_arg_itself,                     \
    qn_array: qn_arg_array,                    \
    qn_context *: qn_arg_context,              \
    qn_buffer: qn_arg_buffer,                  \
    qn_image: qn_arg_image,                    \
    qn_sampler: qn_arg_sampler,                \
    qn_svm: qn_arg_svm,                        \
    bool: qn_arg_bool,                         \
    char: qn_arg_int,                          \
    signed char: qn_arg_int,                   \
    short: qn_arg_int,                         \
    int: qn_arg_int,                           \
    long: qn_arg_int,                          \
    long long: qn_arg_int,                     \
    unsigned char: qn_arg_uint,                \
    unsigned short: qn_arg_uint,               \
    unsigned int: qn_arg_uint,                 \
    unsigned long: qn_arg_uint,                \
    unsigned long long: qn_arg_uint,           \
    float: qn_arg_real,                        \
    double: qn_arg_real,                       \
    long double: qn_arg_real,                  \
    float _Complex: qn_arg_c_complex,          \
    double _Complex: qn_arg_c_complex)(x)
/* clang-format on */

/* The macros below serve QN_EXPR and QN_LAUNCH, and programs have no need of them. QN_FIRST gives
 * its first argument. QN_PACK_REST gives "array, count" for the up to 32 arguments after the first.
 * It takes the first too, because standard C does not let `...` be empty. */
#define QN_FIRST(...) QN_FIRST_(__VA_ARGS__, ~)
#define QN_FIRST_(first, ...) first
#define QN_PACK_REST(...) QN_PACK_COUNTED(QN_COUNT_REST(__VA_ARGS__), __VA_ARGS__, ~)
#define QN_PACK_COUNTED(count, ...) QN_PACK_COUNTED_(count, __VA_ARGS__)
#define QN_PACK_COUNTED_(count, first, ...) ((const qn_arg[]){QN_EACH_##count(__VA_ARGS__)}), count
#define QN_COUNT_REST(...)                                                                      \
    QN_COUNT_REST_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, \
                   16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define QN_COUNT_REST_(a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, \
                       a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, \
                       a32, count, ...)                                                           \
    count
#define QN_EACH_0(...) qn_arg_context(NULL)
#define QN_EACH_1(a, ...) QN_ARG(a), QN_EACH_0(__VA_ARGS__)
#define QN_EACH_2(a, ...) QN_ARG(a), QN_EACH_1(__VA_ARGS__)
#define QN_EACH_3(a, ...) QN_ARG(a), QN_EACH_2(__VA_ARGS__)
#define QN_EACH_4(a, ...) QN_ARG(a), QN_EACH_3(__VA_ARGS__)
#define QN_EACH_5(a, ...) QN_ARG(a), QN_EACH_4(__VA_ARGS__)
#define QN_EACH_6(a, ...) QN_ARG(a), QN_EACH_5(__VA_ARGS__)
#define QN_EACH_7(a, ...) QN_ARG(a), QN_EACH_6(__VA_ARGS__)
#define QN_EACH_8(a, ...) QN_ARG(a), QN_EACH_7(__VA_ARGS__)
#define QN_EACH_9(a, ...) QN_ARG(a), QN_EACH_8(__VA_ARGS__)
#define QN_EACH_10(a, ...) QN_ARG(a), QN_EACH_9(__VA_ARGS__)
#define QN_EACH_11(a, ...) QN_ARG(a), QN_EACH_10(__VA_ARGS__)
#define QN_EACH_12(a, ...) QN_ARG(a), QN_EACH_11(__VA_ARGS__)
#define QN_EACH_13(a, ...) QN_ARG(a), QN_EACH_12(__VA_ARGS__)
#define QN_EACH_14(a, ...) QN_ARG(a), QN_EACH_13(__VA_ARGS__)
#define QN_EACH_15(a, ...) QN_ARG(a), QN_EACH_14(__VA_ARGS__)
#define QN_EACH_16(a, ...) QN_ARG(a), QN_EACH_15(__VA_ARGS__)
#define QN_EACH_17(a, ...) QN_ARG(a), QN_EACH_16(__VA_ARGS__)
#define QN_EACH_18(a, ...) QN_ARG(a), QN_EACH_17(__VA_ARGS__)
#define QN_EACH_19(a, ...) QN_ARG(a), QN_EACH_18(__VA_ARGS__)
#define QN_EACH_20(a, ...) QN_ARG(a), QN_EACH_19(__VA_ARGS__)
#define QN_EACH_21(a, ...) QN_ARG(a), QN_EACH_20(__VA_ARGS__)
#define QN_EACH_22(a, ...) QN_ARG(a), QN_EACH_21(__VA_ARGS__)
#define QN_EACH_23(a, ...) QN_ARG(a), QN_EACH_22(__VA_ARGS__)
#define QN_EACH_24(a, ...) QN_ARG(a), QN_EACH_23(__VA_ARGS__)
#define QN_EACH_25(a, ...) QN_ARG(a), QN_EACH_24(__VA_ARGS__)
#define QN_EACH_26(a, ...) QN_ARG(a), QN_EACH_25(__VA_ARGS__)
#define QN_EACH_27(a, ...) QN_ARG(a), QN_EACH_26(__VA_ARGS__)
#define QN_EACH_28(a, ...) QN_ARG(a), QN_EACH_27(__VA_ARGS__)
#define QN_EACH_29(a, ...) QN_ARG(a), QN_EACH_28(__VA_ARGS__)
#define QN_EACH_30(a, ...) QN_ARG(a), QN_EACH_29(__VA_ARGS__)
#define QN_EACH_31(a, ...) QN_ARG(a), QN_EACH_30(__VA_ARGS__)
#define QN_EACH_32(a, ...) QN_ARG(a), QN_EACH_31(__VA_ARGS__)
#endif

#endif
