/* Writes at indices, as lazy results. */
#ifndef QI_INDEX_PUT_H
#define QI_INDEX_PUT_H

#include "topics/index/places.h"

typedef enum qi_write_action {
    QI_WRITE_PUT,
    QI_WRITE_PUT_FLAT, /* at places in the flattened array, with values that repeat if too few */
    QI_WRITE_ADD,
    QI_WRITE_ADD_REPEATABLY
} qi_write_action;

/* What `a` would be after the write. Call it inside qi_begin. */
qn_array qi_after_write(qn_array a, qi_picking picking, qn_array values, qi_write_action how);

/* The same for qn_scatter_reduce. */
qn_array qi_after_combining(qn_array a, qi_picking picking, qn_array values, qn_combiner op);

#endif
