/* TensorFlow Lite models (.tflite) as routines over arrays.
 *
 * Quantised results equal those of LiteRT's reference kernels bit for bit, except that a softmax
 * may be one step off. docs/models.md lists the operators, the limits, and what differs on a device
 * that rounds inexactly. */
#ifndef QUERN_MODEL_H
#define QUERN_MODEL_H

#include <quern/types.h>

/* A handle like an array's: it belongs to the innermost scope. */
typedef struct qn_model {
    qn_context *context;
    uint32_t slot;
    uint32_t generation;
} qn_model;

/* Reads a model, checks all of it, and copies its weights to the device. The file need not be
 * trusted. A damaged one is QN_ERROR_FORMAT; an operator or a type that Quern lacks, and a model
 * compiled for the Edge TPU, are QN_ERROR_UNSUPPORTED, with the name in the message. */
QN_API qn_model qn_model_load(qn_context *ctx, const char *path);
/* Like qn_model_load, from a file's contents. The memory is yours again on return. */
QN_API qn_model qn_model_from_memory(qn_context *ctx, const void *data, size_t bytes);

/* As qn_keep and qn_free. Pending results are not harmed. */
QN_API qn_model qn_model_keep(qn_model model);
QN_API void qn_model_free(qn_model model);

/* The numbers of the model's inputs and outputs; 0 after an error. */
QN_API size_t qn_model_input_count(qn_model model);
QN_API size_t qn_model_output_count(qn_model model);

/* What an output holds, where the operator that makes it says so. */
typedef enum qn_tensor_role {
    QN_TENSOR_OTHER = 0,
    /* The four results of the detection operator. Boxes are (top, left, bottom, right), as
     * fractions of the picture. */
    QN_TENSOR_BOXES = 1,
    QN_TENSOR_BOX_CLASSES = 2,
    QN_TENSOR_BOX_SCORES = 3,
    QN_TENSOR_BOX_COUNT = 4
} qn_tensor_role;

/* Set `size` to sizeof(qn_tensor_info) before asking for one. */
typedef struct qn_tensor_info {
    size_t size;
    const char *name; /* the file's own bytes, which last as long as the model */
    qn_dtype dtype;   /* int32 stands in for int64 on a device without it */
    qn_tensor_role role;
    qn_shape shape;
    /* An element q stands for scale * (q - zero_point). The scale is 0 if it is not quantised. */
    double scale;
    int64_t zero_point;
    /* Where the model's metadata gives them, the input should be (pixel - mean) / std, for pixels
     * from 0 to 255. normalization_count is then 1 or the number of channels, and otherwise 0. */
    int32_t normalization_count;
    float mean[4], std[4];
} qn_tensor_info;

/* These describe the input or output at `index`, counting from 0. */
QN_API qn_status qn_model_input_info(qn_model model, size_t index, qn_tensor_info *info);
QN_API qn_status qn_model_output_info(qn_model model, size_t index, qn_tensor_info *info);

/* The text of the labels file that is packed into the model and named by its metadata. It belongs
 * to the innermost scope. It is "" if the model has none, and after an error. */
QN_API const char *qn_model_labels(qn_model model);

/* Runs the model on one array for each input, of exactly its shape and type, and sets one fresh
 * array for each output; after an error they are empty. The first run compiles the kernels, and
 * later ones only launch them. It does not wait for the device. In the body of a routine, the model
 * becomes part of that routine, and the work before and after it fuses with its own. */
QN_API qn_status qn_model_run(qn_model model, const qn_array *inputs, size_t input_count,
                              qn_array *outputs, size_t output_count);

#endif
