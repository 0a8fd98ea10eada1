/* What the scans that leave NaN out share with their formulas. */
#ifndef QI_ALGO_SCAN_FORMS_H
#define QI_ALGO_SCAN_FORMS_H

#include "array/array.h"

#include <quern/scan.h>

/* `a` with 0 for each NaN, or 1 for a product. It may be the same handle. */
qn_array qi_nan_as_identity(qn_array a, qn_combiner op);

#endif
