/* Turns a picture into a model's input: stretches it to size, and normalises it. */
#include "infer.h"

qn_array as_rgb(qn_array loaded)
{
    qn_context *ctx = loaded.context;
    qn_array a = qn_ndim(loaded) == 2 ? qn_expand_dims(loaded, 2) : loaded;
    qn_dtype dtype = qn_dtype_of(a);
    if (qn_ndim(a) != 3 || qn_dim(a, 2) > MOST_CHANNELS || (dtype != QN_U8 && dtype != QN_U16))
        infer_raise(ctx, QN_ERROR_TYPE,
                    "the input is no single picture with samples of 8 or 16 bits; an array goes "
                    "in as it is from a .npy file");
    if (dtype == QN_U16)
        a = QN_EXPR("uint8((int32(a) + 128) // 257)", a);
    /* Grey is repeated, and alpha is left out. */
    a = qn_slice(a, 2, 0, qn_dim(a, 2) < 3 ? 1 : 3, 1);
    return qn_broadcast_to(a, QN_SHAPE(qn_dim(a, 0), qn_dim(a, 1), 3));
}

/* An axis at a time, with bytes in between and in Pillow's order, since most models were tried on
 * pictures that it resized. A tall picture loses its rows first. */
static qn_array stretch(qn_array a, const int64_t sides[2])
{
    int64_t rows_lost = qn_dim(a, 0) - sides[0], columns_lost = qn_dim(a, 1) - sides[1];
    int axis = rows_lost > 0 && rows_lost > 2 * columns_lost ? 0 : 1;
    for (int pass = 0; pass < 2; pass++, axis = 1 - axis) {
        const qn_resize_options along = {sizeof along, .axes = QN_AXES(axis)};
        a = qn_eval(qn_resize_image_with(a, QN_SHAPE(sides[axis]), &along));
    }
    return a;
}

static bool check_picture_input(const inference *self)
{
    const qn_tensor_info *input = &self->inputs[0];
    const int64_t *dims = input->shape.dims;
    bool has_shape = input->shape.rank == 4 && dims[0] == 1 && (dims[3] == 1 || dims[3] == 3);
    bool has_type = input->dtype == QN_F32 || qn_dtype_size(input->dtype) == 1;
    if (self->input_count != 1 || !has_shape || !has_type || !dims[1] || !dims[2])
        infer_raise(self->ctx, QN_ERROR_SHAPE,
                    "the model does not take one picture of shape (1, rows, columns, 1 or 3); give "
                    "it an array in a .npy file, or several in a .npz");
    return qn_error(self->ctx) == QN_OK;
}

/* One value for all channels, or one for each. */
static double channel_of(const float *values, int count, int channel, double otherwise)
{
    return count ? values[count > 1 ? channel : 0] : otherwise;
}

/* Makes input = pixel * gain + offset, unless the pixels go in as they are. */
static void prepare_normalisation(inference *self)
{
    const infer_request *flags = self->request;
    const qn_tensor_info *input = &self->inputs[0];
    int channels = (int)input->shape.dims[3];
    bool has_flags = flags->mean_count || flags->std_count;
    /* By TensorFlow Lite's convention, a uint8 input's own scale is the normalisation. */
    if (!has_flags && input->dtype == QN_U8)
        return;
    if (!has_flags && !input->normalization_count) {
        tell("the model does not say how to normalise pixels, so they go in as %s; --mean and "
             "--std change that",
             input->dtype == QN_I8 ? "-128 to 127" : "0 to 255");
        return;
    }
    int means = has_flags ? flags->mean_count : input->normalization_count;
    int deviations = has_flags ? flags->std_count : input->normalization_count;
    if ((means > 1 && means != channels) || (deviations > 1 && deviations != channels)) {
        infer_raise(self->ctx, QN_ERROR_ARGUMENT,
                    "the model takes %d channels, but the mean has %d values and the std %d",
                    channels, means, deviations);
        return;
    }
    float gain[MOST_CHANNELS], offset[MOST_CHANNELS];
    for (int c = 0; c < channels; c++) {
        double mean = channel_of(has_flags ? flags->mean : input->mean, means, c, 0);
        double step = channel_of(has_flags ? flags->std : input->std, deviations, c, 1);
        step *= input->scale > 0 ? input->scale : 1;
        gain[c] = (float)(1 / step);
        offset[c] = (float)((double)input->zero_point - mean / step);
    }
    size_t bytes = (size_t)channels * sizeof(float);
    self->gain = qn_from_host(self->ctx, QN_F32, QN_SHAPE(channels), gain, bytes);
    self->offset = qn_from_host(self->ctx, QN_F32, QN_SHAPE(channels), offset, bytes);
}

static qn_array input_from_picture(const inference *self, qn_array rgb)
{
    const qn_tensor_info *input = &self->inputs[0];
    qn_array a = stretch(rgb, input->shape.dims + 1);
    if (input->shape.dims[3] == 1) {
        a = qn_astype(a, QN_I32);
        a = QN_EXPR("(299 * a[..., 0] + 587 * a[..., 1] + 114 * a[..., 2] + 500) // 1000", a);
    }
    a = qn_reshape(a, input->shape);
    if (self->gain.generation) {
        a = qn_add(qn_multiply(qn_astype(a, QN_F32), self->gain), self->offset);
        int least = input->dtype == QN_I8 ? -128 : 0;
        if (input->dtype != QN_F32)
            a = QN_EXPR("clip(rint(a), least, least + 255)", a, least);
    } else if (input->dtype == QN_I8) {
        a = QN_EXPR("int32(a) - 128", a);
    }
    return qn_astype(a, input->dtype);
}

static void trace_picture(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    (void)ctx;
    const inference *self = user;
    qn_array input = input_from_picture(self, inputs[0]);
    qn_model_run(self->model, &input, 1, outputs, self->output_count);
}

void prepare_for_pictures(inference *self)
{
    if (!check_picture_input(self))
        return;
    prepare_normalisation(self);
    self->from_picture = qn_compile(self->ctx, trace_picture, 1, self->output_count, self);
}

void run_on_picture(inference *self, qn_array rgb)
{
    qn_routine_run(self->from_picture, &rgb, self->results);
}
