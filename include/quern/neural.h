/* Layers of vision networks: convolution over channels, pooling and non-maximum suppression.
 *
 * Images have the shape (batch, rows, columns, channels), or (rows, columns, channels) for a single
 * one, and the result has the same rank. All these functions are lazy. */
#ifndef QUERN_NEURAL_H
#define QUERN_NEURAL_H

#include <quern/types.h>

typedef enum qn_padding {
    QN_PADDING_EXPLICIT = 0, /* the widths in `pads`; with none, windows lie wholly inside */
    /* Pads enough to give ceil(length / stride) results. Where the padding cannot be split evenly,
     * the extra row or column goes at the end. */
    QN_PADDING_SAME = 1
} qn_padding;

/* How a window moves over an image. Pairs are (rows, columns).
 * Set `size` to sizeof(qn_window_options); any other field left at zero takes its default. */
typedef struct qn_window_options {
    size_t size;
    int64_t stride[2];   /* default: 1 for a convolution, and the window's size for pooling */
    int64_t dilation[2]; /* the distance between a window's elements; default 1 */
    int64_t pads[4];     /* above, below, left and right */
    int64_t groups;      /* for a convolution; default 1 */
    qn_padding padding;
} qn_window_options;

/* Sums `images` times `filters` over each window and its channels. As in every neural network
 * library, the filters are not flipped, and the padding is zero.
 *
 * `filters` has the shape (rows, columns, channels / groups, output channels). The channels and the
 * output channels are each cut into `groups` runs, and an output sees only its own run: with as
 * many groups as channels, this is a depthwise convolution. Floats give their common type, and
 * integers theirs or int32, whichever is wider. Elementwise work on the result, such as a bias and
 * an activation, runs in the same kernel. `options` may be NULL. */
QN_API qn_array qn_conv2d(qn_array images, qn_array filters, const qn_window_options *options);

/* The largest element, or the mean, of each window of `rows` by `columns` in each channel. Padding
 * does not count in either, and every window must hold an element of the image. A window that holds
 * a NaN gives NaN. The mean has the type that qn_mean gives. `options` may be NULL. */
QN_API qn_array qn_max_pool2d(qn_array images, int64_t rows, int64_t columns,
                              const qn_window_options *options);
QN_API qn_array qn_avg_pool2d(qn_array images, int64_t rows, int64_t columns,
                              const qn_window_options *options);

/* Picks boxes in order of score, and skips each whose intersection over union with a box already
 * picked is more than `iou_threshold`.
 *
 * `boxes` has the shape (count, 4): the lower corner and then the upper one, as (y, x) or (x, y). A
 * box without area overlaps nothing. `scores` has the shape (..., count), so that each class can
 * have a row of its own. A score that is NaN or below `score_threshold` is never picked; pass
 * -INFINITY for no threshold. The result is int32 of the shape (..., max_count). It holds the
 * indices of the picked boxes, best first and ties in their given order, and is filled up with
 * -1. */
QN_API qn_array qn_non_max_suppression(qn_array boxes, qn_array scores, int64_t max_count,
                                       double iou_threshold, double score_threshold);

#endif
