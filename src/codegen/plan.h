/* The plan of one fused kernel: values, and the spaces of indices that they run over.
 *
 * Space 0 holds the axes that are shared out among work-items. Each other space is a loop. A step
 * depends on some of the axes, and a fold takes one space away from those of its input. So for
 * exp(a - max(a, axis=1)), the load of `a` depends on the row and the column, the fold only on the
 * row, and the store on both: the kernel loops over a row twice.
 *
 * schedule/group.h makes a plan from the graph, arrange.h fits it to a device, and source.h gives
 * its OpenCL C by way of the loop IR. Lengths, offsets, strides and scalars are arguments, so they
 * are not part of its key. */
#ifndef QI_CODEGEN_PLAN_H
#define QI_CODEGEN_PLAN_H

#include "base/hash.h"
#include "graph/node.h"

enum {
    QI_MAX_STEPS = 512,
    QI_MAX_MAPS = 96,
    QI_MAX_BUFFERS = 64,
    QI_MAX_SCALARS = 192,
    QI_MAX_PARAMETERS = 200,
    QI_MAX_AXES = 32,
    QI_MAX_SPACES = 6,
    QI_MAX_FOLDS = 16, /* in one loop that work-items share */
    QI_MAX_STEP_INPUTS = QI_MAX_OPERANDS + QI_MAX_AXES
};

typedef enum qi_step_kind {
    QI_STEP_LOAD,     /* buffer `slot` at `map` */
    QI_STEP_FETCH,    /* buffer `slot` at the position that input 0 gives */
    QI_STEP_ARGUMENT, /* scalar `slot` */
    QI_STEP_CONSTANT, /* the same, compiled in */
    QI_STEP_POSITION, /* the value of `map` */
    QI_STEP_GIVEN,    /* the value that a template has computed */
    QI_STEP_OP,
    QI_STEP_CAST,
    QI_STEP_FOLD, /* reducer `slot` of input 0 over `space`; input 1 is its place, if it gives one
                   */
    QI_STEP_STORE /* input 0 to buffer `slot` at `map` */
} qi_step_kind;

/* Hashed as bytes, so it has no padding. */
typedef struct qi_step {
    const qi_op *op;
    uint32_t axes; /* a bit for each one that it depends on */
    int16_t kind, dtype, map, slot, space, input_count;
    int16_t pass; /* the number of shared loops that must have run before it */
    int16_t cost; /* with that of its inputs, roughly */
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
    uint8_t dtype; /* QN_DEFAULT_DTYPE for a slot that is not used */
    bool written;
    bool unaligned;
} qi_slot_class;

typedef enum qi_form {
    QI_FORM_ELEMENTWISE,
    QI_FORM_TILED,    /* elementwise, with transposed loads passed through local memory */
    QI_FORM_STENCIL,  /* elementwise, and repeated on a tile in local memory */
    QI_FORM_ROWS,     /* loops, with vectors along the last axis of each shared one */
    QI_FORM_COLUMNS,  /* loops, with vectors along the last axis of space 0 */
    QI_FORM_FUNCTIONS /* that another kernel calls to read or to write */
} qi_form;

typedef struct qi_space {
    uint32_t axes;
    int is_shared; /* the work-items of a team share the loop, which is not inside another */
    int turns;     /* the most that a work-item takes, if it holds values for each; otherwise 0 */
    int is_exact;  /* it takes just that many */
} qi_space;

/* The choices that shape the source. */
typedef struct qi_shaping {
    int form;
    int rank;       /* once arranged, the axes of the spaces come first, in their order */
    int axis_count; /* with the derived ones */
    int space_count;
    qi_space spaces[QI_MAX_SPACES];
    /* An axis that is in no space is derived: its index is the value of this step. That is how a
     * roll or a pad moves one index, and leaves the rest of a position affine. */
    int16_t derived[QI_MAX_AXES];
    int loop_count; /* of shared loops, each of which is one pass over one space */
    int is_nested;  /* it has loops inside others, or the same work for several results */
    int width;      /* elements in a vector */
    int group;
    int tile, tile_height;
    int chunks; /* see qi_tuning */
    int wide;   /* indices are 64-bit */
    int ptx;    /* groups may use shuffles, and the last to finish merges their partial results */
    int unroll; /* turns of a reduction's loop to run as one; 0 leaves it to the compiler */
    int loose;  /* vectors move through pointers of a lower alignment */
    int quick;  /* see qi_writer */
    int has_whole_vectors; /* of functions: no vector runs over the end of a row */
    int features;
    /* The store that adds its values up over space 0, plus 1; or 0. Each group leaves its sums at
     * its own number as the index of space 0, for another kernel to add. */
    int totalled;
    int reach[2]; /* of a stencil's reads, down and across */
} qi_shaping;

typedef struct qi_plan {
    qi_shaping shaping;
    int64_t lengths[QI_MAX_AXES];
    bool faults;

    /* The launch. With loops, `team` work-items in each of `splits` groups share a slot. */
    int64_t groups, team, splits;
    int64_t slots; /* the indices of space 0, or vectors of them */
    int64_t local_bytes;

    int step_count, map_count, buffer_count, scalar_count;
    qi_step steps[QI_MAX_STEPS];
    qi_map maps[QI_MAX_MAPS];
    qi_map_class map_classes[QI_MAX_MAPS];
    qi_counted *buffers[QI_MAX_BUFFERS]; /* borrowed; NULL for an output not yet allocated */
    qi_slot_class buffer_classes[QI_MAX_BUFFERS];
    qi_scalar scalars[QI_MAX_SCALARS];
    const qi_node *variables[QI_MAX_SCALARS]; /* for a scalar that is one; borrowed */
} qi_plan;

static inline qn_dtype qi_index_type(const qi_plan *plan)
{
    return plan->shaping.wide ? QN_I64 : QN_I32;
}

static inline int qi_first_axis(uint32_t axes)
{
    return __builtin_ctz(axes);
}

static inline int qi_last_axis(uint32_t axes)
{
    return 31 - __builtin_clz(axes);
}

static inline uint32_t qi_outer_axes(const qi_plan *plan)
{
    return plan->shaping.spaces[0].axes;
}

static inline bool qi_step_has_map(const qi_step *step)
{
    return step->kind == QI_STEP_LOAD || step->kind == QI_STEP_STORE ||
           step->kind == QI_STEP_POSITION;
}

/* Whether the step has one value for each index of space 0, and so needs no loop around it. */
static inline bool qi_step_is_outer(const qi_plan *plan, const qi_step *step)
{
    return !(step->axes & ~qi_outer_axes(plan));
}

/* The product of these axes' lengths. */
int64_t qi_plan_size(const qi_plan *plan, uint32_t axes);
/* The axes of the spaces that a map's position depends on, also by way of derived ones. */
uint32_t qi_map_axes(const qi_plan *plan, const qi_map *map);
/* The least and the greatest position of a map. */
void qi_map_range(const qi_plan *plan, const qi_map *map, int64_t *least, int64_t *most);
/* The steps whose values a step uses, those of its map's derived axes included. */
int qi_step_inputs(const qi_plan *plan, const qi_step *step, int inputs[QI_MAX_STEP_INPUTS]);
/* Sets a step's `axes` and `cost` from its inputs. */
void qi_step_derive(const qi_plan *plan, qi_step *step);

/* A shared loop runs the folds and the stores of one pass over one space. */
typedef struct qi_loop {
    int pass, space;
} qi_loop;

/* Whether the step is a fold or a store that a shared loop runs, and which one. */
bool qi_step_loop(const qi_plan *plan, const qi_step *step, qi_loop *loop);
/* Sets the steps' passes, the spaces that are shared and the number of shared loops. Gives the most
 * folds that any of them has. */
int qi_plan_order_loops(qi_plan *plan);

/* The axes that vectors lie along: one, or in rows one for each shared space. */
uint32_t qi_lane_axes(const qi_plan *plan);
/* Whether a tiled kernel passes this step through local memory. */
bool qi_step_is_tiled(const qi_plan *plan, const qi_step *step);

/* The elements in one running value that is passed between work-items. */
static inline int qi_channel_width(const qi_plan *plan)
{
    return plan->shaping.form == QI_FORM_COLUMNS ? plan->shaping.width : 1;
}

/* A shared loop has a running value for each fold, and another for its place if it has one. These
 * give the most of them in any loop, and the bytes of the largest. */
int qi_channel_count(const qi_plan *plan);
int qi_channel_bytes(const qi_plan *plan);

typedef enum qi_parameter_kind {
    QI_PARAMETER_BUFFER,
    QI_PARAMETER_SCALAR,
    QI_PARAMETER_INDEX,
    QI_PARAMETER_PHASE, /* an index: 1 in a reduction's second launch, or a stencil's steps */
    QI_PARAMETER_PARTIALS,
    QI_PARAMETER_TICKETS,
    QI_PARAMETER_FAULTS,
    QI_PARAMETER_SCRATCH /* local memory */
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

/* Equal for two arranged plans that have the same source. */
qi_hash qi_plan_key(const qi_plan *plan);

#endif
