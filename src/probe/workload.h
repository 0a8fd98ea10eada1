/* Array operations that are timed and checked, for the benchmark and for tuning. */
#ifndef QI_PROBE_WORKLOAD_H
#define QI_PROBE_WORKLOAD_H

#include "probe/measure.h"

typedef enum qi_workload {
    QI_WORK_ADD,
    QI_WORK_DOT,
    QI_WORK_FUSED,
    QI_WORK_COLUMN_SUMS,
    QI_WORK_SORT,
    QI_WORKLOADS
} qi_workload;

/* The number of elements, a power of two, at which the workload runs in good time. */
int64_t qi_workload_length(qn_context *ctx, qi_workload workload, bool quick);
/* The seconds for one run over that many elements. A wrong result is an error, and gives 0. */
double qi_workload_time(qn_context *ctx, qi_workload workload, int64_t length, bool quick);

#endif
