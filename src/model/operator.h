/* The operators of models, and what their code shares.
 *
 * An operator works in two steps. While the model is read, `prepare` checks one operation of the
 * untrusted file, works out the shapes of its results, and makes the tables that it will need; that
 * takes no device. While the model is traced, `apply` builds the results from ordinary array
 * operations, and trusts what was prepared. */
#ifndef QI_MODEL_OPERATOR_H
#define QI_MODEL_OPERATOR_H

#include "io/stream.h"
#include "model/network.h"
#include "topics/neural/window.h"

enum { QI_CUSTOM_OPERATOR = 32, QI_ANY_COUNT = -1, QI_NO_DILATION = -1 };

typedef struct qi_operator {
    const char *name; /* the schema's, or a custom operator's own in single quotes */
    int options_type; /* its place in the schema's union BuiltinOptions */
    int least_inputs; /* that must be there, or QI_ANY_COUNT for one or more */
    int outputs;      /* or QI_ANY_COUNT */
    unsigned state_size;
    bool (*prepare)(qi_operation *op);
    /* Gives result `index`. Operators whose results share work give them all at index 0, through
     * qi_give, and an empty handle. */
    qn_array (*apply)(qn_context *ctx, const qi_operation *op, int index);
    int variant;
} qi_operator;

typedef struct qi_operator_group {
    const qi_operator *rows;
    size_t count;
} qi_operator_group;

/* The operators of a model that Quern lacks. Starts as {0}. */
typedef struct qi_lacking {
    char names[400];
    bool is_for_edge_tpu;
} qi_lacking;

/* The operator with that code, or NULL, with its name added to `lacking`. */
const qi_operator *qi_operator_find(int64_t builtin, const char *custom, qi_lacking *lacking);
bool qi_operators_check(const qi_lacking *lacking, qi_error *error);

/* Runs `prepare`, between the checks that all operators share. */
bool qi_operation_prepare(qi_operation *op);

/* For `prepare`. Those that can fail set the network's error. */

/* Both are false. One is for what no valid model has, and one for what Quern lacks. */
#define qi_malformed(op, ...) qi_error_set((op)->network->error, QN_ERROR_FORMAT, __VA_ARGS__)
#define qi_unsupported(op, ...) \
    qi_error_set((op)->network->error, QN_ERROR_UNSUPPORTED, __VA_ARGS__)

static inline bool qi_is_byte(qn_dtype dtype)
{
    return dtype == QN_U8 || dtype == QN_I8;
}

/* The tensor's name, made fit for a message. */
qi_excerpt qi_name_of(const qi_tensor *tensor);

/* An input that may be left out, or NULL. */
static inline qi_tensor *qi_optional_input(const qi_operation *op, int index)
{
    return index < op->input_count ? op->inputs[index] : NULL;
}

/* Says that `apply` will read the input on the device, and refuses an empty one. */
bool qi_use(qi_operation *op, qi_tensor *input);
bool qi_check_rank(qi_operation *op, const qi_tensor *tensor, int rank);
bool qi_check_same_type(qi_operation *op, const qi_tensor *a, const qi_tensor *b);
bool qi_check_constant(qi_operation *op, const qi_tensor *tensor);
/* Takes float32, and bytes with one positive scale. */
bool qi_check_real(qi_operation *op, const qi_tensor *tensor);
/* The commonest case: uses `input`, which must be real, and of the first output's type. */
bool qi_use_real(qi_operation *op, qi_tensor *input);
/* Resolves an axis that may count from the end. */
bool qi_read_axis(qi_operation *op, int64_t axis, int rank, int *resolved);
/* A constant of up to QN_MAX_RANK integers, as the lengths of a shape. */
bool qi_read_integers(qi_operation *op, const qi_tensor *tensor, qn_shape *values);
/* The same with exactly `count` of them. */
bool qi_read_exactly(qi_operation *op, const qi_tensor *tensor, int count, qn_shape *values);
/* Places windows by options that start with the padding and the strides, as those of convolution
 * and pooling do. `dilation_field` is the first of its two fields, or QI_NO_DILATION. */
bool qi_read_window(qi_operation *op, const int64_t image[2], const int64_t size[2],
                    int dilation_field, qi_window *window);
/* Element `at` of a constant. */
qi_scalar qi_element_of(const qi_tensor *tensor, int64_t at);

/* A new zeroed constant for the device, to be filled through `owned`, or NULL. */
qi_tensor *qi_table(qi_operation *op, qn_dtype dtype, qn_shape shape);
/* Makes a result a constant of its shape, and gives the memory to fill, or NULL. */
void *qi_fold_result(qi_operation *op, qi_tensor *result);

/* For `apply`. */

qn_array qi_array_of(qn_context *ctx, const qi_tensor *tensor);
/* The same for an operator that reads elements out of their order. It ends the kernel of the layer
 * before, which leaves the graph shallow, so that the limit on its depth never cuts a layer in two.
 */
qn_array qi_stored_array_of(qn_context *ctx, const qi_tensor *tensor);
void qi_give(qn_context *ctx, qi_tensor *result, qn_array value);

#endif
