/* A primitive is an operation with kernels of its own, such as a product or a sort. Each topic
 * defines its own, and applies them with array/primitive.h. */
#ifndef QI_GRAPH_PRIMITIVE_H
#define QI_GRAPH_PRIMITIVE_H

#include "base/memory.h"

typedef enum qi_fusion {
    QI_FUSION_OPAQUE,  /* its results are stored, unless its body gives lazy ones */
    QI_FUSION_TEMPLATE /* it has one result, and can run the elementwise work on it as it writes */
} qi_fusion;

typedef enum qi_primitive_flags {
    /* The body reads results back or calls a library on the host. It is then not recorded, but
     * called at every run of the schedule, on inputs that have been computed. */
    QI_PRIMITIVE_WAITS = 1,
    QI_PRIMITIVE_KEEPS_WEAK = 2, /* with the first: weak scalars reach the body as they are */
    /* Costly work is slow in its reads. So where a kernel has to run before it anyway, as for the
     * sums of a softmax, that kernel finishes the input. */
    QI_PRIMITIVE_READS_TILES = 4
} qi_primitive_flags;

/* What the gradient rule of a primitive is given. A cotangent is the gradient of the loss with
 * respect to a value; for a complex one, d/d(real part) + i d/d(imaginary part). So the rule of a
 * linear operation applies its conjugate transpose. */
typedef struct qi_vjp {
    const void *parameters;
    qi_counted *attachment;
    int input_count, output_count;
    const qn_array *inputs;
    /* Where there are several, an output that has been freed is an empty handle, and so is the
     * cotangent of one that the loss does not use. See qi_is_set. */
    const qn_array *outputs, *cotangents;
    const bool *wanted; /* for each input; never one of integers */
    /* For the rule to set. Each is then summed over the axes that its input was broadcast along,
     * and converted to that input's type. A wanted one that is left empty is refused by name. */
    qn_array *gradients;
    bool is_masked; /* a `where` has made zeros in the cotangents, which must not turn into NaN */
} qi_vjp;

static inline bool qi_is_set(qn_array a)
{
    return a.generation != 0;
}

struct qi_shard_call;

typedef struct qi_primitive {
    const char *name;
    qi_fusion fusion;
    /* Computes the outputs from the inputs, in a scope of its own, and raises its own errors.
     *
     * It is called while a schedule is recorded: see runtime/schedule.h for what that allows. The
     * inputs may be pending, so a reader can fuse them. The handles are the body's own: it may
     * write to an input, which happens in place if nothing else needs the old contents. An output
     * that is left lazy replaces the node, and fuses into its users. */
    void (*body)(qn_context *ctx, const void *parameters, const qn_array *inputs,
                 qn_array *outputs);
    unsigned flags; /* qi_primitive_flags */
    /* The vector-Jacobian product. It runs in a scope of its own, and must not write to the arrays
     * that it is given. Build it from operations that have rules, so that it has a gradient too. */
    void (*vjp)(qn_context *ctx, const qi_vjp *call);
    /* Or why there is none, to follow "X has no gradient: ". A test wants one of the two. */
    const char *no_vjp;
    /* The sharding rule: see shard/rules.h. Without one, a sharded input is refused by name. */
    void (*shard)(qn_context *ctx, struct qi_shard_call *call);
} qi_primitive;

#endif
