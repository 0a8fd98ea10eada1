/* More ways to read a call's arguments, for the rows of any topic. See formula/function.h. */
#ifndef QI_FORMULA_CORE_ARGUMENTS_H
#define QI_FORMULA_CORE_ARGUMENTS_H

#include "formula/function.h"

#include <quern/scan.h>

/* The argument as an array, or an empty handle for None. */
qn_array qi_array_or_none(const qi_call *call, int index);
/* The axes at `index`, which are kept if the flag at `keepdims` is set. */
qn_axes qi_kept_axes_at(const qi_call *call, int index, int keepdims);
/* The first argument, flattened if the axis at `index` is None; and the axis that is meant. */
qn_array qi_array_and_axis(const qi_call *call, int index, int *axis);
/* A combiner by its short name, such as 'min', or by that of NumPy's ufunc, such as 'minimum'. */
qn_combiner qi_combiner_at(const qi_call *call, int index);
/* A list for the members of a tuple, which the scope owns. NULL after an error. */
qn_array *qi_room_for(const qi_call *call, int64_t count);
/* A sequence of arrays, or the slices of one array along its first axis. See qi_arrays_at. */
qn_array *qi_rows_at(const qi_call *call, int index, size_t *count);
/* `a` in the type, unless that is QN_DEFAULT_DTYPE. */
qn_array qi_in_type(qn_array a, qn_dtype dtype);

#endif
