/* Reads and writes through one mask, without counting it where that can be helped.
 *
 * These make handles, so call them inside qi_begin. The caller has checked the mask's shape. */
#ifndef QI_INDEX_MASKS_H
#define QI_INDEX_MASKS_H

#include "array/array.h"

/* a[mask], as a masked array: see array/masked.h. */
qn_array qi_read_through_mask(qn_array a, qn_array mask);

/* Writes the value where a mask over the axes from `axis` on holds. False, with nothing done, if
 * the value has an element for each selected place, so that those must be found first. */
bool qi_write_through_mask(qn_array target, qn_array mask, int axis, qn_array value);

/* a[mask] where either is global. Each rank keeps what it selects, so this is collective. */
qn_array qi_select_global(qn_array a, qn_array mask);
/* The reverse: zeros like `model`, with the values at the places that the mask selects. */
qn_array qi_spread_global(qn_array values, qn_array mask, qn_array model);

#endif
