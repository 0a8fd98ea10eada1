/* Finds operators by their codes, and refuses those that Quern lacks by name. */
#include "io/stream.h"
#include "model/operator.h"

#include <string.h>

extern const qi_operator_group qi_activation_operators, qi_arithmetic_operators,
    qi_conversion_operators, qi_convolution_operators, qi_detection_operators, qi_joining_operators,
    qi_reducing_operators, qi_resizing_operators, qi_view_operators;

static const qi_operator_group *const GROUPS[] = {
    &qi_activation_operators,  &qi_arithmetic_operators, &qi_conversion_operators,
    &qi_convolution_operators, &qi_detection_operators,  &qi_joining_operators,
    &qi_reducing_operators,    &qi_resizing_operators,   &qi_view_operators};

/* The schema's BuiltinOperator, from code 0 on. The StableHLO operators follow these. */
static const char BUILTINS[] =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG "
    "PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE "
    "EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD "
    "REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE "
    "RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D "
    "IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE "
    "RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";

static void name_builtin(int64_t code, char *name, size_t room)
{
    const char *at = BUILTINS;
    for (int64_t i = 0; i < code && *at; i++)
        at += strcspn(at, " ") + 1;
    if (code >= 0 && *at)
        qi_print(name, room, "%.*s", (int)strcspn(at, " "), at);
    else
        qi_print(name, room, "number %lld", (long long)code);
}

const qi_operator *qi_operator_find(int64_t builtin, const char *custom, qi_lacking *lacking)
{
    char name[96], entry[104];
    bool is_custom = builtin == QI_CUSTOM_OPERATOR;
    if (is_custom)
        qi_print(name, sizeof name, "'%s'", qi_excerpt_of(custom, strnlen(custom, 256)).text);
    else
        name_builtin(builtin, name, sizeof name);
    for (size_t i = 0; i < QI_COUNT(GROUPS); i++)
        for (size_t j = 0; j < GROUPS[i]->count; j++)
            if (strcmp(GROUPS[i]->rows[j].name, name) == 0)
                return &GROUPS[i]->rows[j];

    lacking->is_for_edge_tpu |= is_custom && strcmp(custom, "edgetpu-custom-op") == 0;
    size_t length = strlen(lacking->names);
    size_t added = (size_t)qi_print(entry, sizeof entry, " %s,", name);
    if (!strstr(lacking->names, entry) && length + added < sizeof lacking->names)
        memcpy(lacking->names + length, entry, added + 1);
    return NULL;
}

bool qi_operators_check(const qi_lacking *lacking, qi_error *error)
{
    int length = (int)strlen(lacking->names);
    if (lacking->is_for_edge_tpu)
        return qi_error_set(error, QN_ERROR_UNSUPPORTED,
                            "the model was compiled for the Edge TPU (it holds "
                            "'edgetpu-custom-op'), which has no OpenCL; use the model from before "
                            "that step, whose name usually lacks '_edgetpu', or run this one with "
                            "LiteRT and the Edge TPU delegate");
    if (length)
        return qi_error_set(error, QN_ERROR_UNSUPPORTED,
                            "the model uses operators that Quern lacks:%.*s; convert it again with "
                            "only those that docs/models.md lists, or run it with LiteRT",
                            length - 1, lacking->names);
    return true;
}
