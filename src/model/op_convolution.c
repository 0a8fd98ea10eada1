/* The operators with weights: convolutions of three kinds, and fully connected layers. All become
 * one convolution, with the bias, the rescaling and the activation as elementwise work after it. */
#include "model/quantize.h"

#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/view.h>

typedef struct layer {
    qi_tensor *input, *filters, *bias;
    qn_shape images;   /* the input as the convolution takes it */
    int64_t spread[2]; /* of a transposed convolution: the distance between the input's pixels */
    qi_window window;
    qi_channel_factors factors;
    qi_range range;
} layer;

static bool check_weight_scales(qi_operation *op, const qi_tensor *weights, int channel_axis)
{
    int64_t count = weights->scales.count, channels = weights->shape.dims[channel_axis];
    if (count != 1 && (count != channels || weights->quantized_axis != channel_axis))
        return qi_malformed(op, "its weights need one scale, or one for each of %lld channels",
                            (long long)channels);
    for (int64_t i = 0; i < qi_min(weights->zero_points.count, count); i++)
        if (qi_flat_int_at(weights->zero_points, i) != weights->zero_point)
            return qi_unsupported(op, "the channels of its weights have different zero points");
    return true;
}

static float weight_at(const qi_tensor *weights, int64_t at)
{
    if (weights->dtype == QN_U8)
        return (float)(weights->data[at] - weights->zero_point);
    if (weights->dtype == QN_I8)
        return (float)((int8_t)weights->data[at] - weights->zero_point);
    return (float)qi_scalar_to_double(qi_element_of(weights, at));
}

/* `order` is a view of the weights in the shape that qn_conv2d takes. */
static qi_tensor *arrange_filters(qi_operation *op, const qi_tensor *weights,
                                  const qi_layout *order)
{
    qi_tensor *filters = qi_table(op, QN_F32, order->shape);
    if (!filters)
        return NULL;
    const int64_t *dims = order->shape.dims, *strides = order->strides;
    float *next = filters->owned;
    for (int64_t y = 0; y < dims[0]; y++) {
        for (int64_t x = 0; x < dims[1]; x++) {
            int64_t tap = order->offset + y * strides[0] + x * strides[1];
            for (int64_t in = 0; in < dims[2]; in++)
                for (int64_t out = 0; out < dims[3]; out++)
                    *next++ = weight_at(weights, tap + in * strides[2] + out * strides[3]);
        }
    }
    return filters;
}

/* Sets the bias, which is zero if it is left out, so that layers share their kernels. */
static bool prepare_bias(qi_operation *op, layer *self, qi_tensor *bias, int64_t channels)
{
    qn_dtype dtype = self->input->dtype == QN_F32 ? QN_F32 : QN_I32;
    if (!bias) {
        self->bias = qi_table(op, dtype, QN_SHAPE(channels));
        return self->bias != NULL;
    }
    if (bias->dtype != dtype || qi_shape_size(&bias->shape) != channels)
        return qi_malformed(op, "its bias must be %lld of %s, not %s of %s", (long long)channels,
                            qn_dtype_name(dtype), qi_shape_show(&bias->shape).text,
                            bias->type_name);
    self->bias = bias;
    return qi_use(op, bias);
}

/* What all four share, once the input, the window and the order of the weights are known. */
static bool prepare_layer(qi_operation *op, qi_tensor *bias, const qi_layout *order,
                          int channel_axis, int activation_field)
{
    layer *self = op->state;
    const qi_tensor *weights = op->inputs[1];
    int64_t channels = self->images.dims[3], depth = order->shape.dims[2];
    int64_t outputs = order->shape.dims[3];
    if (channels % depth || outputs % (channels / depth))
        return qi_malformed(op, "weights of shape %s do not fit an input with %lld channels",
                            qi_shape_show(&weights->shape).text, (long long)channels);
    if (!qi_use_real(op, self->input) || !qi_check_constant(op, weights) ||
        !qi_check_same_type(op, self->input, weights) || !prepare_bias(op, self, bias, outputs) ||
        !qi_range_of_activation(op, activation_field, &self->range))
        return false;
    if (qi_is_byte(weights->dtype) &&
        (!check_weight_scales(op, weights, channel_axis) ||
         !qi_channel_factors_prepare(op, &self->factors, self->input, weights)))
        return false;
    op->outputs[0]->shape =
        QN_SHAPE(self->images.dims[0], self->window.count[0], self->window.count[1], outputs);
    self->filters = arrange_filters(op, weights, order);
    if (!self->filters)
        return false;
    self->filters->filter_groups = qi_is_byte(weights->dtype) ? channels / depth : 0;
    self->filters->fits_int8 = weights->zero_point == (weights->dtype == QN_U8 ? 128 : 0);
    return true;
}

static bool take_images(qi_operation *op, qi_tensor *input)
{
    layer *self = op->state;
    self->input = input;
    self->images = input->shape;
    return qi_check_rank(op, input, 4) && qi_check_rank(op, op->inputs[1], 4);
}

/* The file holds (outputs, rows, columns, channels). */
static qi_layout outputs_last(const int64_t *dims)
{
    return (qi_layout){QN_SHAPE(dims[1], dims[2], dims[3], dims[0]),
                       .strides = {dims[2] * dims[3], dims[3], 1, dims[1] * dims[2] * dims[3]}};
}

static bool prepare_convolution(qi_operation *op)
{
    enum { ACTIVATION = 3, DILATION = 4 };
    layer *self = op->state;
    const int64_t *dims = op->inputs[1]->shape.dims;
    if (!take_images(op, op->inputs[0]) ||
        !qi_read_window(op, self->images.dims + 1, dims + 1, DILATION, &self->window))
        return false;
    qi_layout order = outputs_last(dims);
    return prepare_layer(op, qi_optional_input(op, 2), &order, 0, ACTIVATION);
}

/* As in LiteRT, the weights' shape gives the depth multiplier, whatever the options say. */
static bool prepare_depthwise(qi_operation *op)
{
    enum { ACTIVATION = 4, DILATION = 5 };
    layer *self = op->state;
    const int64_t *dims = op->inputs[1]->shape.dims;
    if (!take_images(op, op->inputs[0]) ||
        !qi_read_window(op, self->images.dims + 1, dims + 1, DILATION, &self->window))
        return false;
    if (dims[0] != 1)
        return qi_malformed(op, "its weights' first axis must have length 1");
    qi_layout order;
    qi_layout_dense(&order, &(qn_shape){4, {dims[1], dims[2], 1, dims[3]}});
    return prepare_layer(op, qi_optional_input(op, 2), &order, 3, ACTIVATION);
}

/* This is a convolution with flipped filters over the input with gaps between its pixels. */
static bool prepare_transposed(qi_operation *op)
{
    enum { ACTIVATION = 3 };
    layer *self = op->state;
    const int64_t *dims = op->inputs[1]->shape.dims;
    qn_shape result;
    qi_window forward;
    if (!take_images(op, op->inputs[2]) || !qi_read_exactly(op, op->inputs[0], 4, &result) ||
        !qi_tensor_shape_check(&result, op->network->error) ||
        !qi_read_window(op, result.dims + 1, dims + 1, QI_NO_DILATION, &forward))
        return false;
    if (result.dims[0] != self->images.dims[0] || result.dims[3] != dims[0] ||
        dims[3] != self->images.dims[3])
        return qi_malformed(op, "its input and weights cannot give the shape %s",
                            qi_shape_show(&result).text);
    qi_layout order = outputs_last(dims);
    for (int axis = 0; axis < 2; axis++) {
        int64_t last = forward.size[axis] - 1;
        self->spread[axis] = forward.stride[axis];
        self->images.dims[1 + axis] *= forward.stride[axis];
        self->window.size[axis] = forward.size[axis];
        self->window.stride[axis] = self->window.dilation[axis] = 1;
        self->window.before[axis] = last - forward.before[axis];
        self->window.count[axis] = result.dims[1 + axis];
        order.offset += last * order.strides[axis];
        order.strides[axis] *= -1;
    }
    return qi_tensor_shape_check(&self->images, op->network->error) &&
           prepare_layer(op, qi_optional_input(op, 3), &order, 0, ACTIVATION);
}

/* Each row of the input is an image of one pixel. */
static bool prepare_fully_connected(qi_operation *op)
{
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEP_DIMS };
    layer *self = op->state;
    self->input = op->inputs[0];
    if (!qi_check_rank(op, op->inputs[1], 2))
        return false;
    if (qi_flat_int(op->options, WEIGHTS_FORMAT, 1, 0))
        return qi_unsupported(op, "its weights are shuffled; convert the model again without that");
    qn_shape shape = self->input->shape;
    int64_t outputs = op->inputs[1]->shape.dims[0], depth = op->inputs[1]->shape.dims[1];
    int64_t size = qi_shape_size(&shape);
    bool keeps_dims = qi_flat_int(op->options, KEEP_DIMS, 1, 0);
    if (size % depth || (keeps_dims && (!shape.rank || shape.dims[shape.rank - 1] != depth)))
        return qi_malformed(op, "an input of shape %s has no rows of %lld",
                            qi_shape_show(&shape).text, (long long)depth);
    self->images = QN_SHAPE(size / depth, 1, 1, depth);
    self->window = (qi_window){{1, 1}, {1, 1}, {1, 1}, .count = {1, 1}};
    self->factors.rounds_once = true;
    qi_layout order = outputs_last((const int64_t[]){outputs, 1, 1, depth});
    if (!prepare_layer(op, qi_optional_input(op, 2), &order, 0, ACTIVATION))
        return false;
    if (keeps_dims)
        shape.dims[shape.rank - 1] = outputs;
    op->outputs[0]->shape = keeps_dims ? shape : QN_SHAPE(size / depth, outputs);
    return true;
}

/* Follows each pixel with enough that stand for zero. */
static qn_array spread_out(qn_array images, const layer *self)
{
    const int64_t *dims = self->input->shape.dims;
    const int64_t widths[12] = {[5] = self->spread[0] - 1, [9] = self->spread[1] - 1};
    images = qn_reshape(images, QN_SHAPE(dims[0], dims[1], 1, dims[2], 1, dims[3]));
    qn_array zero = qn_scalar_int(images.context, self->input->zero_point);
    return qn_pad_constant(images, widths, QI_COUNT(widths), zero);
}

static qn_array apply_layer(qn_context *ctx, const qi_operation *op, int index)
{
    const layer *self = op->state;
    qn_array images = qi_stored_array_of(ctx, self->input);
    if (self->spread[0])
        images = spread_out(images, self);
    qn_array sums = qi_convolve(qn_reshape(images, self->images), qi_array_of(ctx, self->filters),
                                &self->filters->shape, &self->window, self->input->zero_point);
    sums = qn_add(sums, qn_ravel(qi_array_of(ctx, self->bias)));
    if (qi_is_byte(self->input->dtype))
        sums = qi_scale_channels(sums, &self->factors);
    return qn_reshape(qi_finish_result(op, sums, self->range), op->outputs[index]->shape);
}

static const qi_operator ROWS[] = {
    {"CONV_2D", 1, 2, 1, sizeof(layer), prepare_convolution, apply_layer},
    {"DEPTHWISE_CONV_2D", 2, 2, 1, sizeof(layer), prepare_depthwise, apply_layer},
    {"TRANSPOSE_CONV", 49, 3, 1, sizeof(layer), prepare_transposed, apply_layer},
    {"FULLY_CONNECTED", 8, 2, 1, sizeof(layer), prepare_fully_connected, apply_layer},
};

const qi_operator_group qi_convolution_operators = {ROWS, QI_COUNT(ROWS)};
