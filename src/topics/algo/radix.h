/* Sorts the rows of real keys, with whatever they carry. */
#ifndef QI_ALGO_RADIX_H
#define QI_ALGO_RADIX_H

#include "topics/algo/support.h"

#include <quern/sort.h>

typedef enum qi_cargo {
    QI_CARGO_NONE,
    QI_CARGO_PLACES, /* each key's old place in its row, in the type of qi_place_type */
    QI_CARGO_VALUES  /* an array of the keys' shape, whose type qi_can_carry */
} qi_cargo;

typedef struct qi_sorted {
    qn_array keys;
    qn_array cargo;
} qi_sorted;

/* The parameters of qi_sort_primitive, which sorts along the last axis. Its inputs are the keys
 * and any values, and its results the sorted keys and any cargo. */
typedef struct qi_sort_parameters {
    int32_t order; /* a qn_order */
    int32_t cargo; /* a qi_cargo */
} qi_sort_parameters;

extern const qi_primitive qi_sort_primitive;

bool qi_can_carry(const qn_context *ctx, qn_dtype dtype);

/* Applies the primitive. The keys are not complex, and have at least one axis. */
qi_sorted qi_radix_sort(qn_array keys, qn_order order, qi_cargo cargo, qn_array values);

/* Gradient rules; see gradient.c. */
void qi_sort_vjp(qn_context *ctx, const qi_vjp *call);
/* The gradient for rows from the cotangent, if it is set, of their first elements in order. */
qn_array qi_unsorted(qn_array keys, qn_order order, qn_array cotangent);

#endif
