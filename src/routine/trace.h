/* A trace is the schedule of a routine's body for one set of shapes and types. */
#ifndef QI_ROUTINE_TRACE_H
#define QI_ROUTINE_TRACE_H

#include "array/outside.h"
#include "array/primitive.h"
#include "graph/shards.h"
#include "runtime/schedule.h"

#include <quern/routine.h>

typedef struct qi_body {
    qn_routine_body function;
    void *user;
    int input_count, output_count;
} qi_body;

/* An input or an output. */
typedef struct qi_port {
    qi_spec spec;
    int slot;        /* of an array, or -1 */
    qi_node *scalar; /* a reference, for a weak scalar */
    qn_array sparse; /* a sparse input, which is a constant of the trace */
    qi_split *split; /* of a sharded array, whose `spec` is that of this rank's part */
} qi_port;

/* An outside array: a further input, found by its handle. */
typedef struct qi_outside_port {
    qn_array handle;
    qi_port port; /* with neither a slot nor a scalar for a sparse matrix */
} qi_outside_port;

typedef struct qi_trace {
    qi_schedule *schedule;
    int input_count, output_count;
    qi_port *inputs, *outputs;
    qi_outside_port *outsides;
    size_t outside_count;
    /* The weak scalars that the schedule and the outputs need, each after those that it follows
     * from. Each has its place here, plus 1, as its `source`. */
    qi_node **scalars;
    size_t scalar_count, scalar_room;
    int64_t reach;               /* in rows, if its step is a sharded stencil; see routine/halo.h */
    struct qi_stencil *stencil;  /* NULL unless its step is one */
    struct qi_loop_kernel *loop; /* NULL until it is first repeated */
    struct qi_trace *next;
    int pace_doublings; /* see qi_keep_pace */
} qi_trace;

/* A reference to the value that a body has given output `number`. */
qi_node *qi_read_output(qn_context *ctx, qn_array output, int number);

/* Traces the body for inputs like these. `handles` gives the sparse ones, whose nodes are NULL. */
qi_trace *qi_trace_create(qn_context *ctx, const qi_body *body, qi_node *const *inputs,
                          const qn_array *handles);
void qi_trace_destroy(qn_context *ctx, qi_trace *trace);

/* What one run of a trace works with. Starts as {0}. */
typedef struct qi_bindings {
    qi_buffer **buffers; /* for each slot; references for the inputs */
    qi_node **scalars;   /* references, for each of the trace's */
    qi_node **values;    /* borrowed, for each of the schedule's variables */
    bool is_doubted;
} qi_bindings;

typedef enum qi_fit_result { QI_FITS, QI_DIFFERS, QI_IS_STALE } qi_fit_result;

/* Whether the trace serves these inputs and the outside arrays as they are now. */
qi_fit_result qi_trace_fits(const qi_trace *trace, qi_node *const *inputs, const qn_array *handles);
/* Computes the inputs, and works out the scalars. False with no error if a scalar's new value takes
 * another type or is out of range, so that the body must be traced again. Release them in any case.
 */
bool qi_trace_bind(qn_context *ctx, const qi_trace *trace, qi_node *const *inputs,
                   qi_bindings *bound);
void qi_bindings_release(const qi_trace *trace, qi_bindings *bound);
/* Sets `outputs` to references to nodes for the buffers and scalars in `bound`. */
bool qi_trace_outputs(qn_context *ctx, const qi_trace *trace, const qi_bindings *bound,
                      qi_node **outputs);

/* Whether output `i` is input `i`, unchanged. */
bool qi_passes_through(const qi_trace *trace, int i);
/* Whether the first `carried` outputs are like their inputs, and the weak ones among them are those
 * inputs. Every step then runs the same commands with the same scalars. */
bool qi_is_steady(const qi_trace *trace, int carried);

#endif
