/* Operations on images of any rank: filters, resizing, warps and connected labels. All but resizing
 * are those of scipy.ndimage, and all are lazy.
 *
 * A result has its input's type. Where it is a weighted sum, it is computed in floats: integers
 * are then rounded once, to the nearest value of their type, and bools give float32. In the _with
 * forms, `options` may be NULL. */
#ifndef QUERN_NDIMAGE_H
#define QUERN_NDIMAGE_H

#include <quern/types.h>

/* What lies beyond the ends of an axis. These are SciPy's names, which differ from numpy.pad's. */
typedef enum qn_extend_mode {
    QN_EXTEND_DEFAULT = 0,  /* reflect for filters, and constant for warps */
    QN_EXTEND_REFLECT = 1,  /* b a | a b c d | d c */
    QN_EXTEND_CONSTANT = 2, /* k k | a b c d | k k */
    QN_EXTEND_NEAREST = 3,  /* a a | a b c d | d d */
    QN_EXTEND_MIRROR = 4,   /* c b | a b c d | c b */
    QN_EXTEND_WRAP = 5,     /* c d | a b c d | a b */
    /* Filters treat these two as CONSTANT and WRAP. Warps, which are qn_map_coordinates and
     * qn_affine_transform, interpolate the extended image with them. With plain CONSTANT a warp
     * gives k as soon as a coordinate passes the end, and with plain WRAP the last sample and the
     * first coincide. */
    QN_EXTEND_GRID_CONSTANT = 6,
    QN_EXTEND_GRID_WRAP = 7
} qn_extend_mode;

/* Set `size` to sizeof(qn_filter_options); any other field left at zero takes its default. The
 * lists have an item for each filtered axis, in the order of `axes`. */
typedef struct qn_filter_options {
    size_t size;
    qn_axes axes; /* default: all. Pass QN_AXES(0, 1) to filter each channel of a picture. */
    qn_extend_mode mode;
    qn_extend_mode modes[QN_MAX_RANK]; /* for each axis; default: `mode` */
    /* The constant k. A minimum, maximum or median of integers drops its fraction, and clips it to
     * the array's type. */
    double cval;
    /* For filters with a window: how far it is shifted towards the start of the axis. The window
     * must still contain the element that it is for. */
    int64_t origin[QN_MAX_RANK];
    /* For Gaussians. */
    int64_t order[QN_MAX_RANK];  /* of the derivative, up to 16 */
    int64_t radius[QN_MAX_RANK]; /* of the weights; default truncate * sigma. Negative means 0. */
    double truncate;             /* default 4 */
} qn_filter_options;

/* Blurs with a Gaussian whose standard deviation is `sigma` elements. The _with form takes one
 * sigma, or one for each filtered axis; a sigma of 0 leaves its axis alone. */
QN_API qn_array qn_gaussian_filter(qn_array a, double sigma);
QN_API qn_array qn_gaussian_filter_with(qn_array a, const double *sigmas, size_t count,
                                        const qn_filter_options *options);

/* The mean, minimum, maximum or median of the box around each element, which is `size` long on
 * every axis. In the _with forms, `window` has one length, or one for each filtered axis. A window
 * of even length has its extra element before the centre, and its median is the greater of the two
 * middle values. A window that holds a NaN gives NaN. Only the mean takes complex numbers. */
QN_API qn_array qn_uniform_filter(qn_array a, int64_t size);
QN_API qn_array qn_uniform_filter_with(qn_array a, qn_shape window,
                                       const qn_filter_options *options);
QN_API qn_array qn_minimum_filter(qn_array a, int64_t size);
QN_API qn_array qn_minimum_filter_with(qn_array a, qn_shape window,
                                       const qn_filter_options *options);
QN_API qn_array qn_maximum_filter(qn_array a, int64_t size);
QN_API qn_array qn_maximum_filter_with(qn_array a, qn_shape window,
                                       const qn_filter_options *options);
QN_API qn_array qn_median_filter(qn_array a, int64_t size);
QN_API qn_array qn_median_filter_with(qn_array a, qn_shape window,
                                      const qn_filter_options *options);

/* The minimum, maximum or median over a window of any form, such as a disc or a cross: the elements
 * where `footprint` is not zero. The footprint has an axis for each filtered axis, in the order of
 * `axes`. One that is all zero is an error when the result is read. */
QN_API qn_array qn_minimum_filter_footprint(qn_array a, qn_array footprint,
                                            const qn_filter_options *options);
QN_API qn_array qn_maximum_filter_footprint(qn_array a, qn_array footprint,
                                            const qn_filter_options *options);
QN_API qn_array qn_median_filter_footprint(qn_array a, qn_array footprint,
                                           const qn_filter_options *options);

typedef enum qn_resize_method {
    QN_RESIZE_LINEAR = 0,
    QN_RESIZE_NEAREST = 1,
    QN_RESIZE_CUBIC = 2,  /* Keys' kernel with a = -0.5 */
    QN_RESIZE_LANCZOS = 3 /* with three lobes */
} qn_resize_method;

typedef enum qn_resize_flags {
    /* Does not widen the filter when shrinking, so that some elements are skipped. */
    QN_RESIZE_NO_ANTIALIAS = 1
} qn_resize_flags;

/* Set `size` to sizeof(qn_resize_options); any other field left at zero takes its default. */
typedef struct qn_resize_options {
    size_t size;
    qn_resize_method method;
    uint32_t flags;
    qn_axes axes; /* one for each new length; default: the first axes */
} qn_resize_options;

/* Resamples the first axes to the lengths in `shape`, rows first, as Pillow's resize does: elements
 * are the centres of equal cells, and shrinking widens the filter against aliasing. Do not confuse
 * it with qn_resize, which repeats elements as NumPy's resize does. */
QN_API qn_array qn_resize_image(qn_array a, qn_shape shape, qn_resize_method method);
QN_API qn_array qn_resize_image_with(qn_array a, qn_shape shape, const qn_resize_options *options);

typedef enum qn_warp_flags {
    /* The array holds the spline's coefficients already: SciPy's prefilter=False. */
    QN_WARP_NO_PREFILTER = 1
} qn_warp_flags;

/* Set `size` to sizeof(qn_warp_options); any other field left at zero takes its default. */
typedef struct qn_warp_options {
    size_t size;
    qn_extend_mode mode;
    uint32_t flags;
    double cval; /* the constant k, which a coordinate that is NaN gives too */
    /* For qn_affine_transform_with: a length for each warped axis. Default: those of the input. */
    qn_shape output_shape;
} qn_warp_options;

/* Interpolates `a` at points, by a spline of `order` 0 (nearest), 1 (linear), or up to 5.
 * coordinates[i] holds the points' positions along axis i. If `a` has more axes than there are
 * coordinates, the remaining axes are channels, and follow the points' axes in the result. */
QN_API qn_array qn_map_coordinates(qn_array a, qn_array coordinates, int order);
QN_API qn_array qn_map_coordinates_with(qn_array a, qn_array coordinates, int order,
                                        const qn_warp_options *options);

/* Element p of the result is `a` interpolated at matrix @ p + offset. For n warped axes the matrix
 * is (n, n); or (n,), its diagonal; or (n, n + 1), with an offset as its last column; or
 * (n + 1, n + 1), in homogeneous coordinates. n is the rank of `a` where the matrix allows that,
 * and otherwise its number of rows, with the remaining axes as channels. `offset` is one number, or
 * one for each warped axis. Coordinates are computed in float32 if the matrix has that type. */
QN_API qn_array qn_affine_transform(qn_array a, qn_array matrix, qn_array offset, int order);
QN_API qn_array qn_affine_transform_with(qn_array a, qn_array matrix, qn_array offset, int order,
                                         const qn_warp_options *options);

/* Numbers the connected regions of elements that are not zero: 1, 2, ... in the row order of their
 * first elements, and 0 elsewhere, as int32. Unless `count` is NULL, it is set to the number of
 * regions, an int32 without axes. `a` has from 1 to 6 axes.
 *
 * Elements connect across their faces. In the _with form they connect to each neighbour where
 * `structure`, which is 3 long on every axis, is not zero, and to the opposite one. */
QN_API qn_array qn_label(qn_array a, qn_array *count);
QN_API qn_array qn_label_with(qn_array a, qn_array structure, qn_array *count);

#endif
