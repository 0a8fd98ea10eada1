/* The machine that runs a parsed formula: its names, and a stack of values. */
#ifndef QI_FORMULA_MACHINE_H
#define QI_FORMULA_MACHINE_H

#include "formula/intercept.h"
#include "formula/variables.h"

typedef struct qi_binding {
    qi_span name; /* empty in a free place of the table */
    qi_value value;
    bool is_bound;
    /* If this is still the machine's, nothing else has the handle, and rebinding releases it. */
    uint64_t epoch;
    bool may_share; /* the value may be another name's too, or a view of it */
} qi_binding;

typedef struct qi_machine {
    qn_context *ctx;
    const qn_formula_options *options;
    const qi_parsed *parsed;
    qi_binding *passed; /* in the order of the arguments */
    size_t passed_count;
    qi_binding *names; /* an open hash table, never full */
    size_t name_mask;
    qi_value *stack;
    size_t height;
    qi_variables variables;
    int64_t joined_items; /* made by operators on lists so far */

    /* A statement has a scope of its own, which ends with it unless a name needs what it holds. */
    qn_scope statement;
    bool has_scope, keeps_scope;
    uint64_t epoch;    /* moves on when a list or a mark may have taken the handles of names */
    qn_array *retired; /* handles of names that this statement has rebound */
    size_t retired_count;
    const qi_syntax *outermost_loop; /* of those that are running */
} qi_machine;

/* Sets up the names and the stack in the present scope, runs the formula, and gives its value. */
qi_value qi_run_formula(qi_machine *m);
/* Runs the items from `first` up to `end`. If the last is no statement's end, it gives its value.
 */
qi_value qi_run_items(qi_machine *m, size_t first, size_t end);
/* Releases what the statement that is under way has made and no name holds. */
void qi_end_statement(qi_machine *m);

/* The name's place in the table, which it takes if it has none yet. */
qi_binding *qi_binding_of(const qi_machine *m, qi_span name);
/* name = value */
qi_value qi_bind(qi_machine *m, qi_span name, qi_value value);
/* An operator or a call. */
qi_value qi_apply_item(qi_machine *m, const qi_syntax *item, const qi_value *operands);

/* In formula/writes.c. The operands are the target, its indices and the value. */
void qi_run_write(qi_machine *m, const qi_syntax *item, const qi_value *operands);
/* A subscript's result, made safe to use in a formula that writes. */
qi_value qi_guard_subscript(qi_machine *m, qi_value result, const qi_value *operands, int count);

/* In formula/loops.c. The operands are the bounds of a range. */
void qi_run_loop(qi_machine *m, const qi_syntax *loop, const qi_value *operands);

#endif
