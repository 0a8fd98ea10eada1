/* The plan of one fused kernel: straight-line steps over a space of indices.
 *
 * lower.h makes a plan from the graph, arrange.h fits it to a device, and source.h writes its
 * OpenCL C. Lengths, offsets, strides and scalars are arguments, so they are not part of its key.
 */
#ifndef QI_CODEGEN_PLAN_H
#define QI_CODEGEN_PLAN_H

#include "base/hash.h"
#include "graph/node.h"

enum {
    QI_MAX_STEPS = 512,
    QI_MAX_MAPS = 96,
    QI_MAX_BUFFERS = 64,
    QI_MAX_SCALARS = 192,
    QI_MAX_FOLDS = 8,
    QI_MAX_PARAMETERS = 200,
    QI_MAX_AXES = QN_MAX_RANK + 1
};

typedef enum qi_step_kind {
    QI_STEP_LOAD,     /* buffer `slot` at `map` */
    QI_STEP_FETCH,    /* buffer `slot` at the position that input 0 gives */
    QI_STEP_ARGUMENT, /* scalar `slot` */
    QI_STEP_CONSTANT, /* the same, compiled in */
    QI_STEP_POSITION, /* the value of `map` */
    QI_STEP_OP,
    QI_STEP_CAST,
    QI_STEP_RESULT, /* of fold `slot` */
    QI_STEP_STORE   /* input 0 to buffer `slot` at `map` */
} qi_step_kind;

typedef enum qi_stage {
    QI_STAGE_BODY,  /* runs for each index */
    QI_STAGE_FINISH /* runs for each result of a reduction */
} qi_stage;

/* Hashed as bytes, so it has no padding. */
typedef struct qi_step {
    const qi_op *op;
    int16_t kind, stage, dtype, map, slot, input_count;
    int16_t inputs[QI_MAX_OPERANDS];
} qi_step;

/* Index (i, j, ...) goes to offset + i * strides[0] + j * strides[1] + ... */
typedef struct qi_map {
    int64_t offset;
    int64_t strides[QI_MAX_AXES];
} qi_map;

/* What a kernel's source knows of a map: a bit for each axis. */
typedef struct qi_map_class {
    uint32_t zero;    /* the stride is 0 */
    uint32_t unit;    /* the stride is 1 */
    uint32_t aligned; /* 1 if each vector starts at a multiple of its width */
} qi_map_class;

typedef struct qi_slot_class {
    uint8_t dtype;
    bool written;
    bool unaligned;
} qi_slot_class;

/* One reduction of a kernel. Its inputs are steps of the body. */
typedef struct qi_fold_step {
    int16_t reducer; /* a qi_reducer_id */
    int16_t value;
    int16_t place; /* -1 unless the reducer gives a place */
} qi_fold_step;

typedef enum qi_form {
    QI_FORM_ELEMENTWISE,
    QI_FORM_TILED,   /* elementwise, with transposed loads passed through local memory */
    QI_FORM_ROWS,    /* a reduction with vectors along the last reduced axis */
    QI_FORM_COLUMNS, /* a reduction with vectors along the last kept axis */
    QI_FORM_READER   /* functions for another kernel to call */
} qi_form;

/* The choices that shape the source. */
typedef struct qi_shaping {
    int form;
    int rank;
    int kept;  /* a reduction keeps this many axes, which come first */
    int width; /* elements in a vector */
    int group;
    int tile;
    int chunks;  /* see qi_tuning */
    int wide;    /* indices are 64-bit */
    int tickets; /* the last group to finish merges the partial results, in the same launch */
    int unroll;  /* turns of a reduction's loop to run as one; 0 leaves it to the compiler */
    int loose;   /* vectors are stored through pointers of a lower alignment */
    int quick;   /* see qi_writer */
    int features;
} qi_shaping;

typedef struct qi_plan {
    qi_shaping shaping;
    int64_t lengths[QI_MAX_AXES];
    uint32_t reduced; /* a bit for each axis, until the plan is arranged */
    bool faults;

    /* The launch. In a reduction, `team` work-items in each of `splits` groups share a result. */
    int64_t groups, team, splits;
    int64_t slots; /* a reduction's results, or vectors of them */

    int step_count, map_count, buffer_count, scalar_count, fold_count;
    qi_step steps[QI_MAX_STEPS];
    qi_map maps[QI_MAX_MAPS];
    qi_map_class map_classes[QI_MAX_MAPS];
    qi_counted *buffers[QI_MAX_BUFFERS]; /* borrowed; NULL for an output not yet allocated */
    qi_slot_class buffer_classes[QI_MAX_BUFFERS];
    qi_scalar scalars[QI_MAX_SCALARS];
    qi_fold_step folds[QI_MAX_FOLDS];
} qi_plan;

static inline qn_dtype qi_index_type(const qi_plan *plan)
{
    return plan->shaping.wide ? QN_I64 : QN_I32;
}

static inline bool qi_plan_reduces(const qi_plan *plan)
{
    return plan->fold_count > 0;
}

/* The axis that vectors lie along. */
static inline int qi_vector_axis(const qi_plan *plan)
{
    return (plan->shaping.form == QI_FORM_COLUMNS ? plan->shaping.kept : plan->shaping.rank) - 1;
}

static inline bool qi_step_has_map(const qi_step *step)
{
    return step->kind == QI_STEP_LOAD || step->kind == QI_STEP_STORE ||
           step->kind == QI_STEP_POSITION;
}

/* Whether a tiled kernel passes loads at this map through local memory. */
bool qi_map_is_tiled(const qi_plan *plan, int map);

static inline bool qi_step_is_tiled(const qi_plan *plan, const qi_step *step)
{
    return step->kind == QI_STEP_LOAD && qi_map_is_tiled(plan, step->map);
}

/* The running values of a reduction: one for each fold, and then its place if it has one. */
int qi_plan_channels(const qi_plan *plan, qn_dtype dtypes[2 * QI_MAX_FOLDS]);

/* The elements in one running value that is passed between work-items. */
static inline int qi_channel_width(const qi_plan *plan)
{
    return plan->shaping.form == QI_FORM_COLUMNS ? plan->shaping.width : 1;
}

typedef enum qi_parameter_kind {
    QI_PARAMETER_BUFFER,
    QI_PARAMETER_SCALAR,
    QI_PARAMETER_INDEX,
    QI_PARAMETER_MERGING, /* an index: 1 in a reduction's second launch */
    QI_PARAMETER_PARTIALS,
    QI_PARAMETER_TICKETS,
    QI_PARAMETER_FAULTS
} qi_parameter_kind;

/* It is called `name`, then `number` and `axis` where they are not negative. */
typedef struct qi_parameter {
    qi_parameter_kind kind;
    const char *name;
    int number;
    int axis;
    int64_t value; /* of an index */
} qi_parameter;

typedef struct qi_parameters {
    int count; /* may pass QI_MAX_PARAMETERS; the list then lacks the rest */
    int bytes; /* at most, padding included */
    qi_parameter list[QI_MAX_PARAMETERS];
} qi_parameters;

/* The one list behind an arranged plan's signature, its arguments and their limit. */
void qi_plan_parameters(const qi_plan *plan, int pointer_bytes, qi_parameters *parameters);

/* The bytes that a step compiles into the source, if it is a constant; otherwise 0 of them. */
static inline size_t qi_constant_bytes(const qi_plan *plan, const qi_step *step, char element[16])
{
    if (step->kind != QI_STEP_CONSTANT)
        return 0;
    qi_scalar value = plan->scalars[step->slot];
    qi_scalar_store(value, element);
    return qi_types[value.dtype].size;
}

/* Equal for two arranged plans that have the same source. */
qi_hash qi_plan_key(const qi_plan *plan);

#endif
