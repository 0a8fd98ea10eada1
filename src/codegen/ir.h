/* The loop IR: a kernel as a list of statements, in which loops and conditions open blocks.
 *
 * The files of each form build it from a plan, and print.h turns it into OpenCL C. Array values are
 * operands with a type and a width. Index arithmetic is the text of an integer expression, in which
 * n0, n1, ... are the lengths of the axes and i0, i1, ... the indices along them. */
#ifndef QI_CODEGEN_IR_H
#define QI_CODEGEN_IR_H

#include "codegen/plan.h"
#include "codegen/values.h"

/* For a loop's `number`: it is unrolled only inside the looping kernel of a routine. */
enum { QI_UNROLLED_IF_LOOPING = -2 };

typedef enum qi_statement_kind {
    /* These open a block, which QI_END closes. */
    QI_ENTRY, /* called `text` */
    /* Called `text`, of the position `at`, or with `number` of the indices i0 and i1. It takes the
     * value `from`, or gives `to`. */
    QI_FUNCTION,
    QI_BLOCK,
    QI_FOR, /* `text` has its three clauses; `number` turns are unrolled, all with -1 */
    QI_IF,
    QI_ELSE, /* closes a block too */
    QI_END,

    QI_INDICES,   /* declares indices: "name = expression, ..." */
    QI_SET,       /* changes one: "name = expression" or "name += expression" */
    QI_EACH_LANE, /* of the function `text` for each lane of `to` or of `from`, which it returns */
    QI_RETURN,    /* `from`, if that has a type */
    QI_ARRAY,     /* declares `number` of `to` for the work-item */
    QI_LOCAL_ARRAY, /* declares `to` as the group's memory from byte `text` on */
    QI_PARTIALS,    /* declares `to` as the launch's partial results from byte `text` on */
    QI_STEP,        /* computes step `number` into v<number>, or stores it */
    QI_VARIABLE,    /* `to`, with the value of `from` if that has a type */
    QI_ASSIGN,      /* if it holds a step for later, `number` is that step plus 1 */
    QI_COMBINE,     /* accumulates `from` in `to` by `reducer`; each has its place second, if any */
    QI_ADD_PRODUCT, /* accumulates the product of both `from` in `to`, perhaps rounded once */
    QI_SHUFFLE, /* declares `to` as the `from` of the work-item whose number differs by bits `text`
                 */
    QI_BARRIER, /* on local memory, and with `number` on global memory too */
    QI_TICKET   /* draws one of `splits` tickets for `block`; sets `to` to whether it is the last */
} qi_statement_kind;

typedef struct qi_statement {
    qi_statement_kind kind;
    int number;
    int lanes, lane_axis; /* steps that depend on that axis are vectors of that many */
    const qi_reducer *reducer;
    qi_operand to[2], from[2];
    char text[224];
} qi_statement;

typedef enum qi_holding {
    QI_NOT_HELD,
    QI_TO_BE_HELD, /* it goes into its array when it is computed */
    QI_HELD        /* it comes from its array */
} qi_holding;

/* Starts as {plan}. Running out of memory sets `failed`, so check once. */
typedef struct qi_ir {
    const qi_plan *plan;
    qi_statement *statements;
    size_t count, room;
    bool failed;
    qi_statement spare; /* stands in for those that found no room */

    /* What holds at the end of the list. */
    int lanes, lane_axis;
    int depth;                   /* of open blocks */
    uint32_t bound;              /* the axes that have an index */
    uint32_t turning;            /* the axes whose loop has a `turn` for the arrays of held steps */
    uint8_t known[QI_MAX_STEPS]; /* the depth of the block that has the step's value, or 0 */
    uint8_t holding[QI_MAX_STEPS]; /* a qi_holding */
} qi_ir;

/* Appends a statement, which the caller may fill in further until it appends the next. */
qi_statement *qi_ir_add(qi_ir *ir, qi_statement_kind kind, const char *format, ...) QI_PRINTF(3, 4);
qi_statement *qi_ir_bare(qi_ir *ir, qi_statement_kind kind);

#define qi_ir_index(ir, ...) qi_ir_add(ir, QI_INDICES, __VA_ARGS__)
#define qi_ir_set(ir, ...) qi_ir_add(ir, QI_SET, __VA_ARGS__)
#define qi_ir_if(ir, ...) qi_ir_add(ir, QI_IF, __VA_ARGS__)
#define qi_ir_for(ir, unrolled, ...) (qi_ir_add(ir, QI_FOR, __VA_ARGS__)->number = (unrolled))
#define qi_ir_else(ir) qi_ir_bare(ir, QI_ELSE)
#define qi_ir_end(ir) qi_ir_bare(ir, QI_END)

/* A QI_VARIABLE or a QI_ASSIGN. */
qi_statement *qi_ir_copy(qi_ir *ir, qi_statement_kind kind, qi_operand to, qi_operand from);
void qi_ir_combine(qi_ir *ir, const qi_reducer *reducer, const qi_operand *to,
                   const qi_operand *from);

/* Declares the indices along `axes`, which are neighbours, from `flat`, which counts them in row
 * order. Along the last there are `count` places, and place x has the index "x `scaled`". */
void qi_ir_indices(qi_ir *ir, uint32_t axes, const char *flat, const char *count,
                   const char *scaled);

/* A step's value where vectors of `lanes` lie along `lane_axis`. */
qi_operand qi_step_operand(const qi_plan *plan, int step, int lanes, int lane_axis);

static inline qi_operand qi_ir_value(const qi_ir *ir, int step)
{
    return qi_step_operand(ir->plan, step, ir->lanes, ir->lane_axis);
}

#endif
