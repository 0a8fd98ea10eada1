/* Kernel templates: you write the work for one element, and Quern writes the kernel around it. */
#ifndef QUERN_TEMPLATE_H
#define QUERN_TEMPLATE_H

#include <quern/kernel.h>

/* Set `size` to sizeof(qn_template_options); any other field left at zero takes its default. */
typedef struct qn_template_options {
    size_t size;
    const char *name;     /* for messages and profiles */
    const char *preamble; /* functions, types and includes */
    const char *before;   /* statements that an elementwise work-item runs before its elements */
    const char *after;    /* and after them */
    const qn_program_options *program;
} qn_template_options;

/* A kernel that runs `statement` for each index `i`; `n` is their number, unless a parameter has
 * that name. A pointer in `parameters` is global by default:
 *
 *     qn_kernel_elementwise(ctx, "float *y, const float *x, float a", "y[i] += a * x[i]", NULL)
 *
 * Leave an element with `continue`. A `return` would skip others too, and draws a warning in the
 * kernel's log. `options` may be NULL. */
QN_API qn_kernel qn_kernel_elementwise(qn_context *ctx, const char *parameters,
                                       const char *statement, const qn_template_options *options);

/* A kernel that computes `map` for each index `i`, and joins the values in any order with
 * `combine`, an expression of `a` and `b`. All have `type`: a scalar, a vector or a struct.
 * `neutral` is the value that changes nothing when it is combined. */
QN_API qn_kernel qn_kernel_reduction(qn_context *ctx, const char *parameters, const char *type,
                                     const char *neutral, const char *map, const char *combine,
                                     const qn_template_options *options);

/* The indices start, start + step, ... up to but not including `stop`, as Python's range. */
typedef struct qn_range {
    int64_t start, stop, step;
} qn_range;

QN_API qn_range qn_range_from(int64_t start, int64_t stop, int64_t step);
/* The range over every element of the first array or buffer among the arguments. */
QN_API qn_range qn_range_all(void);

/* Launches a kernel from qn_kernel_elementwise for each index in `range`. Arguments are checked as
 * by qn_launch. A parameter that appears as `name[i]` must have an element at every index. */
QN_API qn_status qn_apply(qn_kernel kernel, qn_range range, const qn_arg *args, size_t count);
/* Launches a kernel from qn_kernel_reduction, and gives its value as an array: of rank 0 for a
 * scalar type, with the components of a vector type, or with the bytes of a struct as uint8. */
QN_API qn_array qn_reduce(qn_kernel kernel, qn_range range, const qn_arg *args, size_t count);
QN_API qn_status qn_apply_at(qn_site site, qn_kernel kernel, qn_range range, const qn_arg *args,
                             size_t count);
QN_API qn_array qn_reduce_at(qn_site site, qn_kernel kernel, qn_range range, const qn_arg *args,
                             size_t count);

/* QN_APPLY(kernel, arguments...) and QN_REDUCE(kernel, arguments...) pack their arguments as
 * QN_LAUNCH does, and run over qn_range_all(). The _OVER forms take a range after the kernel. */
#define QN_APPLY_OVER(kernel, ...) QN_PACK_CALL(qn_apply_at, kernel, __VA_ARGS__)
#define QN_APPLY(kernel, ...) QN_APPLY_OVER(kernel, qn_range_all(), __VA_ARGS__)
#define QN_REDUCE_OVER(kernel, ...) QN_PACK_CALL(qn_reduce_at, kernel, __VA_ARGS__)
#define QN_REDUCE(kernel, ...) QN_REDUCE_OVER(kernel, qn_range_all(), __VA_ARGS__)

#endif
