/* The layers of networks in formulas. */
#include "formula/function.h"

#include <math.h>
#include <quern/neural.h>

/* One positive integer for both axes, or one for each. None leaves the pair as it is. */
static void read_pair(const qi_call *call, int index, int64_t pair[2])
{
    if (!qi_given(call, index))
        return;
    qn_shape given = qi_shape_at(call, index);
    pair[0] = given.dims[0];
    pair[1] = given.dims[given.rank == 2];
    if (given.rank < 1 || given.rank > 2 || pair[0] < 1 || pair[1] < 1)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "%.*s takes a positive integer, or a pair of them",
                 (int)call->names[index].length, call->names[index].start);
}

static void read_padding(const qi_call *call, int index, qn_window_options *options)
{
    if (call->arguments[index].kind == QI_VALUE_STRING) {
        options->padding = (qn_padding)qi_choice_at(call, index, "valid|same");
        return;
    }
    qn_shape given = qi_shape_at(call, index);
    if (given.rank != 1 && given.rank != 2 && given.rank != 4) {
        qi_raise(call->ctx, QN_ERROR_ARGUMENT,
                 "padding takes 'valid', 'same', one width, (rows, columns) or (above, below, "
                 "left, right)");
        return;
    }
    for (int side = 0; side < 4; side++)
        options->pads[side] = given.dims[side * given.rank / 4];
}

static qn_window_options read_options(const qi_call *call)
{
    qn_window_options options = {sizeof options};
    read_pair(call, 2, options.stride);
    read_padding(call, 3, &options);
    read_pair(call, 4, options.dilation);
    return options;
}

static qn_array run_conv2d(qi_call *call)
{
    qn_array images = qi_array_at(call, 0), filters = qi_array_at(call, 1);
    qn_window_options options = read_options(call);
    options.groups = qi_int_at(call, 5);
    if (options.groups < 1)
        qi_raise(call->ctx, QN_ERROR_ARGUMENT, "groups takes a positive integer");
    return qn_conv2d(images, filters, &options);
}

static qn_array run_pool(qi_call *call)
{
    qn_array images = qi_array_at(call, 0);
    int64_t size[2] = {0, 0};
    read_pair(call, 1, size);
    qn_window_options options = read_options(call);
    if (call->function->variant)
        return qn_avg_pool2d(images, size[0], size[1], &options);
    return qn_max_pool2d(images, size[0], size[1], &options);
}

static qn_array run_suppression(qi_call *call)
{
    qn_array boxes = qi_array_at(call, 0), scores = qi_array_at(call, 1);
    int64_t max_count = qi_int_at(call, 2);
    double iou_threshold = qi_real_at(call, 3);
    double score_threshold = qi_given(call, 4) ? qi_real_at(call, 4) : -INFINITY;
    return qn_non_max_suppression(boxes, scores, max_count, iou_threshold, score_threshold);
}

#define POOLING "images, size, stride=None, padding='valid', dilation=1"

static const qi_function FUNCTIONS[] = {
    {"conv2d", "images, filters, stride=1, padding='valid', dilation=1, groups=1",
     "images (batch, rows, columns, in) correlated with filters (rows, columns, in / groups, out)",
     run_conv2d},
    {"max_pool2d", POOLING, "the largest element of each window, in each channel", run_pool,
     .variant = 0},
    {"avg_pool2d", POOLING, "the mean of each window, without the padding", run_pool, .variant = 1},
    {"non_max_suppression", "boxes, scores, max_count, iou_threshold=0.5, score_threshold=None",
     "the places of the best boxes that do not overlap, and then -1", run_suppression},
};

const qi_topic qi_topic_neural = {"Neural networks", FUNCTIONS, QI_COUNT(FUNCTIONS)};
