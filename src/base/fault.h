/* The errors that only a kernel can find. It writes the number; the next read reports it. */
#ifndef QI_BASE_FAULT_H
#define QI_BASE_FAULT_H

typedef enum qi_fault {
    QI_FAULT_NONE,
    QI_FAULT_INDEX,
    QI_FAULT_NEGATIVE_POWER,
    QI_FAULT_ALL_NAN,
    QI_FAULT_NOT_FINITE,
    QI_FAULT_EDGES,
    QI_FAULT_QUANTILE,
    QI_FAULT_WEIGHTS,
    QI_FAULT_SINGULAR,
    QI_FAULT_INDEFINITE,
    QI_FAULT_NO_CONVERGENCE,
    QI_FAULT_CHANCES,
    QI_FAULT_DISTRIBUTION,
    QI_FAULT_NULL_SPACE,
    QI_FAULT_EMPTY_FOOTPRINT,
    QI_FAULT_OVERWRITTEN, /* not from a kernel: an evaluation failed after it reused a buffer */
    QI_FAULT_END
} qi_fault;

/* The number has the qi_fault in this many low bits. Above them it may say which matrix of a batch
 * was at fault, counting from 1. */
enum { QI_FAULT_BITS = 5 };

#endif
