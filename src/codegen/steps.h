/* Places a plan's steps in the loop IR, each in the outermost block that has its indices. */
#ifndef QI_CODEGEN_STEPS_H
#define QI_CODEGEN_STEPS_H

#include "codegen/ir.h"

/* Computes a step here, with whatever it needs that no open block has. */
void qi_need(qi_ir *ir, int step);
/* Computes those parts of a step that need only the indices in `bound`. */
void qi_hoist(qi_ir *ir, int step, uint32_t bound);
/* Runs the stores that need no loop. All values come first, since a buffer may be both read and
 * written. */
void qi_store_results(qi_ir *ir);

/* A fold's running values: its value, then its place if it has one. Gives their number. */
int qi_running_values(const qi_ir *ir, int fold, const char *name, const char *suffix, int width,
                      qi_operand *values);
/* Sets them to the fold's identity, with a QI_VARIABLE or a QI_ASSIGN. */
void qi_start_fold(qi_ir *ir, qi_statement_kind kind, int fold, const qi_operand *running);
/* Adds the present element to them. */
void qi_accumulate(qi_ir *ir, int fold, const qi_operand *running);
/* Makes them the fold's value. */
void qi_end_fold(qi_ir *ir, int fold, const qi_operand *running);

/* Declares the array for a step that is to be held, with a place for each turn of `space`. */
void qi_plan_to_hold(qi_ir *ir, int step, int space);
/* Marks the steps that the statements from `start` on have put in their arrays as held. */
void qi_end_holding(qi_ir *ir, size_t start);

/* Opens the loops in which one work-item goes through a space that is not shared. */
int qi_open_serial_loops(qi_ir *ir, int space);

/* What a walk does around and inside its innermost loop. The first two may be NULL. */
typedef struct qi_walker {
    void (*open_run)(qi_ir *ir, const struct qi_walker *walker);
    void (*close_run)(qi_ir *ir, const struct qi_walker *walker);
    void (*visit)(qi_ir *ir, const struct qi_walker *walker);
    qi_loop loop;
    int streams; /* the parts of its stretch that a CPU reads side by side */
} qi_walker;

/* Adds the loops in which `worker`, one of `workers`, visits its share of the walker's space. If
 * vectors lie along the space, it visits whole ones, and then the elements that they leave. */
void qi_walk(qi_ir *ir, const qi_walker *walker);

/* The bodies of the kernels of each form. */
void qi_build_elementwise(qi_ir *ir);
void qi_build_tiled(qi_ir *ir);
void qi_build_loops(qi_ir *ir);

#endif
