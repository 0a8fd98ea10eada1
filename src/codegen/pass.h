/* One pass of a kernel over a shared space: its folds, its stores and their running values. */
#ifndef QI_CODEGEN_PASS_H
#define QI_CODEGEN_PASS_H

#include "codegen/steps.h"

/* The folds and stores of a shared loop. */
typedef struct qi_pass {
    qi_loop loop;
    int fold_count, count;
    int steps[QI_MAX_FOLDS + QI_MAX_BUFFERS]; /* the folds come first */
} qi_pass;

/* Finds the loop that runs after `pass->loop`. Start from {{0, 0}}. False if there is none. */
bool qi_find_next_pass(const qi_plan *plan, qi_pass *pass);

/* A running value for each fold of a pass: `name`, the fold's number, and `suffix`. */
typedef struct qi_channels {
    const char *name;
    const char *suffix;
} qi_channels;

#define QI_TOTALS ((qi_channels){"total", ""})

/* Sets the totals to their identities, with a QI_VARIABLE or a QI_ASSIGN. */
void qi_start_totals(qi_ir *ir, const qi_pass *pass, qi_statement_kind kind);
void qi_copy_channels(qi_ir *ir, const qi_pass *pass, qi_channels to, qi_channels from);
void qi_add_to_totals(qi_ir *ir, const qi_pass *pass, qi_channels from);
/* Declares each channel as an array, `pitch` bytes after the one before it. */
void qi_declare_channels(qi_ir *ir, const qi_pass *pass, qi_statement_kind kind, const char *name,
                         const char *pitch);
/* Makes the totals the folds' values. */
void qi_end_pass(qi_ir *ir, const qi_pass *pass);

/* Declares arrays for the values that one pass computes and a later one needs again. */
void qi_hold_between_passes(qi_ir *ir);
/* Runs the worker's share of the loop, which leaves its part of each fold in the totals. */
void qi_run_pass(qi_ir *ir, const qi_pass *pass);

/* Combines the totals of a team. Its first member gets the result, or with `for_all`, each does. */
void qi_reduce_team(qi_ir *ir, const qi_pass *pass, bool for_all);

/* Around all the rows of a kernel that totals them: starts its sums, and stores the group's. */
void qi_start_sums(qi_ir *ir);
void qi_store_sums(qi_ir *ir);

#endif
