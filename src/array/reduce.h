/* The reductions that have no public function of their own. */
#ifndef QI_ARRAY_REDUCE_H
#define QI_ARRAY_REDUCE_H

#include <quern/scan.h>

/* `op` is QN_COMBINE_AND, QN_COMBINE_OR or QN_COMBINE_XOR. Call it inside qi_begin. */
qn_array qi_reduce_bits(qn_array a, qn_axes axes, qn_combiner op);

#endif
