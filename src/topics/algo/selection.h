/* A mask that has been evaluated and counted, by which any number of arrays can be compacted. */
#ifndef QI_ALGO_SELECTION_H
#define QI_ALGO_SELECTION_H

#include "topics/algo/support.h"

/* The handles belong to the innermost scope. After an error the counts are 0. */
typedef struct qi_selection {
    qn_array words; /* a bit for each element */
    qn_array ends;  /* the running count of those bits */
    int64_t size;
    int64_t count;
} qi_selection;

/* Selects where `mask` is not zero, in row order. It waits for the device. */
qi_selection qi_select(qn_array mask);

/* These take an array with as many elements as the mask had, and give a vector. */
qn_array qi_selected(const qi_selection *selection, qn_array a);
/* The selected elements, and then the others. */
qn_array qi_partitioned(const qi_selection *selection, qn_array a);

/* The same as a lazy result, for a caller that does not need the count. */
qn_array qi_partition(qn_array a, qn_array mask);

/* The places of the selected elements, in the type of qi_place_type. */
qn_array qi_selected_places(const qi_selection *selection);

/* Gradient rules; see gradient.c. */
void qi_partition_vjp(qn_context *ctx, const qi_vjp *call);

#endif
