/* Writes the parts that every form of kernel has: its signature, its loops and its steps.
 *
 * In the source, n0, n1, ... are the lengths of the axes, i0, i1, ... the indices along them,
 * p0, p1, ... the maps' positions, and v0, v1, ... the steps' values. */
#ifndef QI_CODEGEN_STEPS_H
#define QI_CODEGEN_STEPS_H

#include "codegen/plan.h"
#include "codegen/values.h"

typedef struct qi_emitter {
    qi_writer writer;
    const qi_plan *plan;
    int widths[QI_MAX_STEPS]; /* of the steps as last written: 1 where all lanes are alike */
    qi_operand results[QI_MAX_FOLDS];
} qi_emitter;

#define qi_emit(emitter, ...) qi_text_line(&(emitter)->writer.code, __VA_ARGS__)

/* Adds the parameters, with their types or only their names, with `separator` between them. */
void qi_add_parameters(qi_text *out, const qi_plan *plan, bool typed, const char *separator);
/* Opens the kernel's body. */
void qi_emit_signature(qi_emitter *emitter, const char *name);

/* Declares the indices along axes `first` to `end` from `flat`, which counts them in row order.
 * Along the last of them there are `count` places, and place x has the index "x `scaled`". */
void qi_emit_indices(qi_emitter *emitter, int first, int end, const char *flat, const char *count,
                     const char *scaled);

void qi_emit_position(qi_emitter *emitter, int map);
/* The expression that loads `width` neighbours from the position of step `index`. It may need a
 * statement first, which this writes. */
qi_operand qi_emit_neighbours(qi_emitter *emitter, int index, int width);
/* Writes a stage's steps for `width` elements, with the indices declared. */
void qi_emit_stage(qi_emitter *emitter, qi_stage stage, int width);
qi_operand qi_step_value(const qi_emitter *emitter, int step);

/* What a walk does around and inside its innermost loop. Either of the first two may be NULL. */
typedef struct qi_walker {
    void (*open_run)(qi_emitter *emitter, int width);
    void (*close_run)(qi_emitter *emitter, int width);
    void (*visit)(qi_emitter *emitter, int width);
} qi_walker;

/* Writes the loops in which `worker`, one of `workers`, visits its share of the axes from `first`
 * on: whole vectors of `width`, or with `tail` the single elements that those leave over. */
void qi_emit_walk(qi_emitter *emitter, int first, int width, bool tail, const qi_walker *walker);

void qi_emit_reduction(qi_emitter *emitter, const char *name);

#endif
