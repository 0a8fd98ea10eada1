/* How the partial results of two ranks become one. That is done on the host, in 64 bits. */
#ifndef QC_RULES_H
#define QC_RULES_H

#include "cluster.h"

/* An element is one word, or two if it is complex. */
typedef union qc_word {
    double real;
    int64_t integer;
    uint64_t bits;
} qc_word;

typedef enum qc_kind { QC_SIGNED, QC_UNSIGNED, QC_REAL, QC_COMPLEX } qc_kind;

typedef enum qc_rule {
    QC_SUM = QN_ALLREDUCE_SUM,
    QC_PROD = QN_ALLREDUCE_PROD,
    QC_MIN = QN_ALLREDUCE_MIN,
    QC_MAX = QN_ALLREDUCE_MAX,
    QC_NANMIN = QN_ALLREDUCE_NANMIN,
    QC_NANMAX = QN_ALLREDUCE_NANMAX,
    QC_AND = QN_ALLREDUCE_AND,
    QC_OR = QN_ALLREDUCE_OR,
    QC_XOR = QN_ALLREDUCE_XOR,
    QC_HYPOT
} qc_rule;

int qc_element_words(qc_kind kind);
/* Combines `count` elements of an earlier rank into those of a later one. */
void qc_apply_rule(qc_rule rule, qc_kind kind, const qc_word *earlier, qc_word *later, int count);

qc_kind qc_kind_of(qn_dtype dtype);
qn_dtype qc_common_type(qn_cluster *cluster, qn_array a, qn_array b);
/* The type in which means, norms and solves are computed. */
qn_dtype qc_working_type(qn_cluster *cluster, qn_dtype dtype);

#endif
