/* A sum of products of arrays whose axes have labels. Axes with one label go together, and those
 * whose labels the result lacks are summed over. */
#ifndef QI_TENSOR_CONTRACTION_H
#define QI_TENSOR_CONTRACTION_H

#include "array/array.h"

enum { QI_MAX_TERMS = 32, QI_MAX_LABELS = 64 };

typedef struct qi_term {
    qn_array array;
    int rank;
    int labels[QN_MAX_RANK];
} qi_term;

/* An axis has its label's length, or length 1 and is broadcast. */
typedef struct qi_contraction {
    int count;
    qi_term terms[QI_MAX_TERMS];
    qi_term result; /* its labels differ from each other, and each is in some term */
    int64_t lengths[QI_MAX_LABELS];
} qi_contraction;

/* Call it inside qi_begin. It uses up the terms. */
qn_array qi_contract(qi_contraction *sum);

/* Labels as a set of bits. */
uint64_t qi_labels_of(const qi_term *term);
/* Picks the two terms to multiply next, with *first < *second. */
void qi_choose_pair(const qi_contraction *sum, int *first, int *second);

#endif
