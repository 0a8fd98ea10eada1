/* NumPy's a[...] and a[...] = value, for any mix of integers, slices, new axes, arrays of indices
 * and masks. quern/index.h says what becomes of indices that repeat or are out of range. */
#ifndef QUERN_SUBSCRIPT_H
#define QUERN_SUBSCRIPT_H

#include <quern/types.h>

typedef enum qn_at_kind {
    QN_AT_INTEGER = 0,
    QN_AT_SLICE = 1,
    QN_AT_ARRAY = 2,
    QN_AT_NEW_AXIS = 3,
    QN_AT_ELLIPSIS = 4
} qn_at_kind;

/* One item of a subscript. Make it with the functions below; `kind` says which fields count. */
typedef struct qn_at {
    qn_at_kind kind;
    int64_t start; /* of a slice, or the integer */
    int64_t stop;
    int64_t step;
    qn_array array; /* borrowed */
} qn_at;

QN_API qn_at qn_at_integer(int64_t index);
/* Any of the three may be QN_NONE. */
QN_API qn_at qn_at_slice(int64_t start, int64_t stop, int64_t step);
/* Indices of any integer type, or a mask of bools. */
QN_API qn_at qn_at_array(qn_array indices);
QN_API qn_at qn_at_new_axis(void);
QN_API qn_at qn_at_ellipsis(void);

/* a[items[0], items[1], ...]. For example, a[2, ::-1] is:
 *
 *     qn_at items[] = {qn_at_integer(2), qn_at_slice(QN_NONE, QN_NONE, -1)};
 *     qn_array row = qn_subscript(a, items, 2);
 *
 * The result is a view unless an item is an array. A weak integer scalar counts as an integer. Any
 * other array of one index is used on the device, so the call does not wait for it.
 *
 * The length of a[mask] depends on the mask's values, and counting them means a wait. Where one
 * mask over the first axes is the only array, Quern puts that off. Elementwise functions, qn_astype
 * and qn_copy of results from one mask need no length, and nor does writing them back through that
 * mask, so they fuse into one kernel. Any other use counts the mask, once for all its results, and
 * waits. Any other subscript with a mask waits too. */
QN_API qn_array qn_subscript(qn_array a, const qn_at *items, size_t count);

/* target[items[0], items[1], ...] = value, by the rules of qn_assign: the value is broadcast to the
 * shape that qn_subscript gives, and may overlap the target. */
QN_API qn_status qn_assign_subscript(qn_array target, const qn_at *items, size_t count,
                                     qn_array value);
/* target[mask] = value. It is one kernel and no wait if the value is the same for each selected
 * place, or was computed from qn_subscript with the same mask. */
QN_API qn_status qn_assign_masked(qn_array target, qn_array mask, qn_array value);

#endif
