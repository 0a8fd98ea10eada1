/* A routine's object, and its steps from nodes to nodes. */
#ifndef QI_ROUTINE_ROUTINE_H
#define QI_ROUTINE_ROUTINE_H

#include "routine/trace.h"

typedef struct qi_routine {
    qi_counted counted;
    qn_context *ctx;
    qi_body body;
    bool is_off;                /* QUERN_ROUTINES=off */
    bool is_running;            /* so a body that runs its own routine is found out */
    qi_trace *traces;           /* the one used last comes first */
    struct qi_routine *adjoint; /* a reference, or NULL; see adjoint.c */
    void *owned;                /* memory from malloc that dies with it */
    qi_counted
        *keeper; /* a reference, or NULL; its end tells the user that the body is not needed */
} qi_routine;

/* Steps of a routine. Both lists hold references, or NULL. */
typedef struct qi_stepping {
    qi_node **inputs;        /* NULL for a sparse matrix */
    const qn_array *handles; /* of those */
    qi_node **outputs;       /* of the latest step */
    int carried;             /* outputs that become inputs */
    bool until;              /* the last output ends the steps */
    bool ignores_condition;  /* it did so in the run that these steps work out again */
    bool must_replay;        /* even a single step inside another body */
    bool drops_history;
    int64_t most_steps, steps;
} qi_stepping;

qi_routine *qi_routine_get(qn_context *ctx, qn_routine handle);
qi_routine *qi_routine_create(qn_context *ctx, const qi_body *body);
/* Steps from the stepping's handles to new ones, which are empty after an error. */
void qi_routine_step(qn_context *ctx, qi_routine *routine, qi_stepping *stepping,
                     qn_array *outputs);

bool qi_run_steps(qn_context *ctx, qi_routine *routine, qi_stepping *stepping);

/* Refuses a last output that cannot end the steps, and reads one that has been computed. */
bool qi_check_condition(qn_context *ctx, const qi_spec *condition);
bool qi_read_condition(qn_context *ctx, qi_node *condition, bool *holds);

#endif
