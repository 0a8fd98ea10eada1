/* Tall panels that many work-groups factorise together, each with a slab of rows in local memory.
 *
 * The groups wait for each other at every column, so all of them must be running at once. That is
 * known only of NVIDIA's driver, for no more groups than the device has compute units. Tests
 * force them on PoCL with the tuning fast_paths=2. */
#ifndef QI_FACTOR_SLABS_H
#define QI_FACTOR_SLABS_H

#include "topics/factor/block.h"

enum { QI_SLAB_WIDTH = 32 };

bool qi_suits_slabs(qi_block panel);

/* These do what the kernels lu_panel and qr_panel do. */
void qi_lu_by_slabs(qi_block panel, qi_block pivots, int64_t first);
void qi_qr_by_slabs(qi_block panel, qi_block reflectors, qi_block taus);

#endif
