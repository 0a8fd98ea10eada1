/* Sorts along the last axis for keys and values of every type. */
#ifndef QI_ALGO_SORT_H
#define QI_ALGO_SORT_H

#include "topics/algo/radix.h"

/* qi_radix_sort, with complex keys too, and values of any type. */
qi_sorted qi_sort_rows(qn_array keys, qn_order order, qi_cargo cargo, qn_array values);

/* One step of a sort by several keys: the places that sort the rows of `key`, with ties in the
 * order of `places`, which come from the less important keys or are empty. It frees `places`. */
qn_array qi_sort_further(qn_array places, qn_array key);

#endif
