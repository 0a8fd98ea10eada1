/* What the image operations share: their options, their types, and the extension past the edges.
 *
 * These make handles, so call them inside qi_begin. */
#ifndef QI_NDIMAGE_COMMON_H
#define QI_NDIMAGE_COMMON_H

#include "array/array.h"
#include "runtime/launch.h"

#include <quern/ndimage.h>

/* Reads a caller's options into `ours`, or raises an error that names the struct. */
bool qi_read_image_options(qn_context *ctx, void *ours, size_t size, const void *theirs,
                           const char *name);
bool qi_check_extend_mode(qn_context *ctx, qn_extend_mode mode);
/* The axes in the order given, none negative, or all in order. Gives their count, or -1 after an
 * error. With `may_repeat`, an axis can be named more than once. */
int qi_list_axes(qn_context *ctx, const qn_axes *axes, int rank, bool may_repeat, int *list);

/* The real type in which weighted sums of `dtype` are computed. */
qn_dtype qi_summing_type(qn_context *ctx, qn_dtype dtype);
/* Such sums as the result for an input of `dtype`. */
qn_array qi_from_sums(qn_array sums, qn_dtype dtype);
/* The nearest value of a real type to `value`. */
qi_scalar qi_nearest_value(double value, qn_dtype dtype);
/* Host numbers as an array of `dtype`. */
qn_array qi_upload_reals(qn_context *ctx, qn_dtype dtype, qn_shape shape, const double *values);

/* A linear map of real arrays, which takes `cval` as the value outside its input. */
typedef qn_array (*qi_linear_map)(qn_array a, double cval, const void *settings);
/* Applies it to a real array, or to each part of a complex one. */
qn_array qi_map_parts(qi_linear_map map, qn_array a, double cval, const void *settings);

/* `a` with widths[2 * axis] more elements before each axis, and widths[2 * axis + 1] after it. */
qn_array qi_extend(qn_array a, const int64_t *widths, qn_extend_mode mode, double cval);

/* The launch of a kernel that reads one real array, and writes another of its type. */
typedef struct qi_image_launch {
    qi_text preamble;
    qi_arguments args; /* the kernel's own, which come before the two arrays */
} qi_image_launch;

/* The preamble starts with index_t, LANES, `element`, `vector`, LOAD(at) and STORE(value, at),
 * which need no alignment, and IS_FLOAT. */
void qi_image_launch_begin(qi_image_launch *run, qn_dtype dtype, int lanes, bool wide);
/* Runs at least `items` work-items of the kernel on `a`, and frees the preamble. */
qn_array qi_image_launch_run(qi_image_launch *run, const char *file, const char *name, qn_array a,
                             const qn_shape *result, int64_t items);
/* The elements in one of the device's vectors: 1, unless it runs chunks. */
int qi_image_lanes(const qn_context *ctx, qn_dtype dtype);
/* Refuses a work-item that loops `turns` times, on a driver that would cut it short. */
bool qi_check_turns(qn_context *ctx, int64_t turns);

#endif
