/* Making arrays, asking about them, writing to them and reading them back. */
#ifndef QUERN_ARRAY_H
#define QUERN_ARRAY_H

#include <quern/types.h>

/* Copies row-ordered host data to the device. `bytes` must be exactly the array's size, and the
 * memory is yours again on return. */
QN_API qn_array qn_from_host(qn_context *ctx, qn_dtype dtype, qn_shape shape, const void *data,
                             size_t bytes);

/* An array over your memory, with no copy where host and device share memory. The memory must be
 * aligned to its element, and stay valid until the array, its views and the results pending on
 * them are released. Writes to the array land in it; touch it only between qn_map and qn_unmap. */
QN_API qn_array qn_wrap_host(qn_context *ctx, qn_dtype dtype, qn_shape shape, void *data,
                             size_t bytes);

/* Weak scalars, like Python's numbers in NumPy 2: they take the type of the array they meet, and
 * reach kernels as arguments, so a new value compiles nothing. */
QN_API qn_array qn_scalar(qn_context *ctx, double value);
QN_API qn_array qn_scalar_bool(qn_context *ctx, bool value);
QN_API qn_array qn_scalar_int(qn_context *ctx, int64_t value);
QN_API qn_array qn_scalar_uint(qn_context *ctx, uint64_t value);
QN_API qn_array qn_scalar_complex(qn_context *ctx, double real, double imag);

/* Marks a weak scalar as a literal, like the numbers in a formula's text. Its value may then be
 * compiled into kernels, so that a power of 2 is a product and an integer division needs no
 * divider. Use it only for values that do not change. Any other array is given back as it is. */
QN_API qn_array qn_literal(qn_array scalar);

/* The functions from here to qn_eye are lazy, and their results take no memory where they fuse.
 * QN_DEFAULT_DTYPE means the device's widest float. qn_empty and qn_empty_like leave the values
 * unspecified. */
QN_API qn_array qn_empty(qn_context *ctx, qn_dtype dtype, qn_shape shape);
QN_API qn_array qn_zeros(qn_context *ctx, qn_dtype dtype, qn_shape shape);
QN_API qn_array qn_ones(qn_context *ctx, qn_dtype dtype, qn_shape shape);
QN_API qn_array qn_full(qn_context *ctx, qn_dtype dtype, qn_shape shape, double value);
QN_API qn_array qn_empty_like(qn_array a);
QN_API qn_array qn_zeros_like(qn_array a);
QN_API qn_array qn_ones_like(qn_array a);
QN_API qn_array qn_full_like(qn_array a, double value);
/* The values start, start + step, ... up to but not including `stop`. */
QN_API qn_array qn_arange(qn_context *ctx, qn_dtype dtype, double start, double stop, double step);
/* Like qn_arange, but exact over all of int64, which is also its default type. */
QN_API qn_array qn_arange_int(qn_context *ctx, qn_dtype dtype, int64_t start, int64_t stop,
                              int64_t step);
/* `count` evenly spaced values from `start` to `stop`, both included. */
QN_API qn_array qn_linspace(qn_context *ctx, qn_dtype dtype, double start, double stop,
                            int64_t count);
/* Like qn_linspace, but `stop` is left out: NumPy's endpoint=False. */
QN_API qn_array qn_linspace_open(qn_context *ctx, qn_dtype dtype, double start, double stop,
                                 int64_t count);
/* `base` to the power of each value of qn_linspace, or of qn_linspace_open. */
QN_API qn_array qn_logspace(qn_context *ctx, qn_dtype dtype, double start, double stop,
                            int64_t count, double base);
QN_API qn_array qn_logspace_open(qn_context *ctx, qn_dtype dtype, double start, double stop,
                                 int64_t count, double base);
/* The square matrix with ones on its diagonal. */
QN_API qn_array qn_identity(qn_context *ctx, qn_dtype dtype, int64_t rows);
/* Ones on the diagonal `offset` places above the main one, and zeros elsewhere. */
QN_API qn_array qn_eye(qn_context *ctx, qn_dtype dtype, int64_t rows, int64_t columns,
                       int64_t offset);

/* A new handle to the same array, dense or sparse, which is released on its own. */
QN_API qn_array qn_alias(qn_array a);
/* An array with storage of its own. Nothing is moved until one of the two is written. */
QN_API qn_array qn_copy(qn_array a);
/* A copy of `a` as a vector, with the elements in row order. */
QN_API qn_array qn_flatten(qn_array a);
/* Converts as NumPy's astype does: floats truncate, integers wrap, complex loses its imaginary
 * part. */
QN_API qn_array qn_astype(qn_array a, qn_dtype dtype);
/* Joins one or more arrays along an axis that they have. qn_stack joins arrays of one shape along a
 * new axis. */
QN_API qn_array qn_concatenate(const qn_array *arrays, size_t count, int axis);
QN_API qn_array qn_stack(const qn_array *arrays, size_t count, int axis);

/* The type, the shape, the number of axes, the number of elements, and the length of one axis.
 * After an error these give zero, or a shape of rank 0. */
QN_API qn_dtype qn_dtype_of(qn_array a);
QN_API qn_shape qn_shape_of(qn_array a);
QN_API int qn_ndim(qn_array a);
QN_API int64_t qn_size(qn_array a);
QN_API int64_t qn_dim(qn_array a, int axis);
/* The length of the first axis. */
QN_API int64_t qn_len(qn_array a);
/* Whether `a` is a weak scalar. */
QN_API bool qn_is_weak(qn_array a);

/* target[...] = value. The value is broadcast, and converted as by qn_astype, except that a
 * complex value needs a complex target. The two may overlap. Expressions built earlier still see
 * the old contents. If the write is skipped because of an error, the target's storage cannot be
 * read until all of it is assigned again. */
QN_API qn_status qn_assign(qn_array target, qn_array value);
QN_API qn_status qn_fill(qn_array target, double value);

/* Starts computing `a` now, keeps the result, and returns `a`. It does not wait: see qn_finish.
 * For a view it computes the whole array behind it; evaluate a qn_copy to get only the part. */
QN_API qn_array qn_eval(qn_array a);
/* Like qn_eval for several arrays, which share kernels where they can. */
QN_API qn_status qn_eval_all(const qn_array *arrays, size_t count);

/* Computes `a`, waits, and copies its elements to `data` in row order, converted to `dtype`. A
 * complex array needs a complex `dtype`. `bytes` is the size of the memory at `data`. */
QN_API qn_status qn_to_host(qn_array a, qn_dtype dtype, void *data, size_t bytes);

/* These wait, and give the value of an array of one element. qn_item refuses a complex value or an
 * integer that a double cannot hold, and gives NaN after an error. The integer forms refuse a value
 * that they cannot hold exactly, and give 0 after an error. */
QN_API double qn_item(qn_array a);
QN_API int64_t qn_item_int(qn_array a);
QN_API uint64_t qn_item_uint(qn_array a);
QN_API qn_status qn_item_complex(qn_array a, double *real, double *imag);

typedef enum qn_map_flags {
    QN_MAP_READ = 1,
    QN_MAP_WRITE = 2 /* without QN_MAP_READ, the old contents are unspecified */
} qn_map_flags;

/* The host address of a row-ordered array without gaps, valid until qn_unmap or the array's
 * release; NULL after an error. Nothing is copied where host and device share memory. The array
 * and its views cannot be used while it is mapped. */
QN_API void *qn_map(qn_array a, uint32_t flags);
QN_API qn_status qn_unmap(qn_array a);

/* A snapshot of `a` in the context `to`: no copy between siblings, a copy between devices. The
 * calling thread must have the use of both contexts. Any error is raised on `to`. */
QN_API qn_array qn_share(qn_array a, qn_context *to);

/* Set `size` to sizeof(qn_format_options); any other field left at zero takes its default. */
typedef struct qn_format_options {
    size_t size;
    int32_t precision;  /* most digits after the point; default 8, and all for a single value.
                           Negative means none. */
    int32_t line_width; /* default 75 */
    int32_t edge_items; /* shown at each end of an elided axis; default 3 */
    int64_t threshold;  /* arrays with more elements are elided; default 1000 */
} qn_format_options;

/* The text that NumPy prints for `a`, owned by the innermost scope; "" after an error. Only the
 * elements shown are computed and read. `options` may be NULL. */
QN_API const char *qn_format(qn_array a, const qn_format_options *options);
/* Writes that text and a newline to standard output. */
QN_API qn_status qn_print(qn_array a);

#endif
