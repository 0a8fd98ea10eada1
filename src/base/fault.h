/* The errors that only a kernel can find. It writes the number; the next read reports it. */
#ifndef QI_BASE_FAULT_H
#define QI_BASE_FAULT_H

typedef enum qi_fault {
    QI_FAULT_NONE,
    QI_FAULT_INDEX,
    QI_FAULT_NEGATIVE_POWER,
    QI_FAULT_ALL_NAN,
    QI_FAULT_END
} qi_fault;

#endif
