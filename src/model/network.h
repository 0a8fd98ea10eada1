/* A model as it was read and checked: its tensors, and its operations in the order that they run.
 * Reading one needs no device. */
#ifndef QI_MODEL_NETWORK_H
#define QI_MODEL_NETWORK_H

#include "base/text.h"
#include "graph/node.h"
#include "model/flatbuffer.h"

#include <quern/model.h>

enum {
    QI_MODEL_MAX_BYTES = INT32_MAX,
    QI_MODEL_MAX_COUNT = 65536, /* of tensors, and of operations */
    QI_MODEL_MAX_PORTS = 256,   /* inputs, and outputs, of the model and of each operation */
    QI_TENSOR_MAX_RANK = 8,
    QI_TENSOR_MAX_SIZE = 1 << 28,
    /* The memory that a model may take for what is made of its weights: so many bytes, and so many
     * times the file's size. Operations can share weights, so the size alone bounds nothing. */
    QI_MODEL_BASE_MEMORY = 64 << 20,
    QI_MODEL_MEMORY_FACTOR = 16
};

typedef struct qi_tensor {
    const char *name;
    const char *type_name;
    qn_dtype dtype; /* QN_DEFAULT_DTYPE for a type that no operator takes */
    qn_shape shape;
    qn_tensor_role role;
    float scale; /* the first of `scales`, or 0 */
    int32_t zero_point;
    qi_flat_vector scales, zero_points;
    int64_t quantized_axis;
    const uint8_t *data;   /* of a constant, in row order and not aligned */
    void *owned;           /* the same, if it is not in the file */
    bool is_defined;       /* it is a constant, an input, or the result of an earlier operation */
    bool is_table;         /* an operator made it, and it is not among the file's tensors */
    bool is_operand;       /* it is needed on the device */
    int64_t last_use;      /* the number of the last operation that needs it there */
    int64_t filter_groups; /* of a table that qi_pack_filters is to pack; otherwise 0 */
    bool fits_int8;        /* for the same */
    qi_node *node;         /* a constant's value; any other's only while the model is traced */
    struct qi_tensor *next;
} qi_tensor;

typedef struct qi_network qi_network;

typedef struct qi_operation {
    qi_network *network;
    const struct qi_operator *kind;
    int64_t number;
    int input_count, output_count;
    qi_tensor **inputs; /* one that is left out is NULL */
    qi_tensor **outputs;
    qi_flat_table options;
    qi_flat_vector custom_options;
    void *state;    /* what the operator worked out while the model was read */
    bool is_folded; /* its results are constants */
} qi_operation;

struct qi_network {
    qi_flatbuffer file;
    qi_error *error; /* while it is read */
    uint64_t memory_left;
    int64_t tensor_count, operation_count;
    qi_tensor *tensors;
    qi_tensor *first; /* of a list with those tensors, and the tables that operators made */
    qi_operation *operations;
    int input_count, output_count;
    qi_tensor *inputs[QI_MODEL_MAX_PORTS], *outputs[QI_MODEL_MAX_PORTS];
};

/* Borrows the file for as long as the network lives. The network starts zeroed, must not move, and
 * is freed after a failure too. */
bool qi_network_read(qi_network *network, const void *data, size_t bytes, qi_error *error);
void qi_network_free(qi_network *network);

/* Zeroed memory within the model's limit, or NULL and an error. Free it. */
void *qi_network_allocate(qi_network *network, uint64_t bytes);
/* Refuses a shape past the limits. */
bool qi_tensor_shape_check(const qn_shape *shape, qi_error *error);

/* What the metadata says. A model without any, or with damaged metadata, says nothing. */
void qi_metadata_normalization(qi_network *network, size_t input, qn_tensor_info *info);
/* Appends the file of labels, if there is one. */
bool qi_metadata_labels(qi_network *network, qi_text *labels, qi_error *error);

/* The contents of the buffer with that number in the file. */
qi_flatbuffer qi_network_buffer(qi_network *network, int64_t number);

/* The fields of the schema's table Model. */
enum {
    QI_MODEL_VERSION = 0,
    QI_MODEL_OPERATOR_CODES = 1,
    QI_MODEL_SUBGRAPHS = 2,
    QI_MODEL_BUFFERS = 4,
    QI_MODEL_METADATA = 6
};

#endif
