/* Loads LAPACK, and calls one of its routines for each matrix of a stack. */
#ifndef QI_FACTOR_LAPACK_CALL_H
#define QI_FACTOR_LAPACK_CALL_H

#include "topics/factor/lapack.h"

typedef enum qi_lapack_routine {
    QI_GETRF,
    QI_GESV,
    QI_TRTRS,
    QI_POTRF,
    QI_GEQRF,
    QI_ORGQR,
    QI_GESDD,
    QI_SYEVD,
    QI_GEEV,
    QI_LAPACK_ROUTINES
} qi_lapack_routine;

enum { QI_LAPACK_OPERANDS = 4 };

typedef void (*qi_lapack_function)(void);

typedef struct qi_lapack_call {
    qi_lapack_routine routine;
    /* Casts `function` to the routine's type, calls it on one matrix of each operand, and gives
     * LAPACK's `info`. */
    int (*invoke)(const struct qi_lapack_call *call, qi_lapack_function function, void **operands);
    int m, n, k; /* these and the letters are for `invoke` */
    char letters[3];
    qi_fault fault; /* what a positive `info` means, if it is an error */
    int operand_count;
    /* Arrays whose first axis runs along the stack, and whose first has the routine's type. The
     * call replaces each with what LAPACK made of it. */
    qn_array operands[QI_LAPACK_OPERANDS];
    bool keeps_first; /* LAPACK only reads it */
} qi_lapack_call;

void qi_lapack_run(qi_lapack_call *call);

#endif
