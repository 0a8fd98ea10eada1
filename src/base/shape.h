/* Shapes, and layouts: where the elements of a shape lie in a run of positions. */
#ifndef QI_BASE_SHAPE_H
#define QI_BASE_SHAPE_H

#include "base/error.h"

/* The most elements in an array; it keeps sizes in bytes inside int64. */
#define QI_MAX_SIZE ((int64_t)1 << 58)

/* Element (i, j, ...) lies at offset + i * strides[0] + j * strides[1] + ..., in elements. */
typedef struct qi_layout {
    qn_shape shape;
    int64_t offset;
    int64_t strides[QN_MAX_RANK];
} qi_layout;

/* Refuses a bad rank, a negative length and a size past QI_MAX_SIZE. */
bool qi_shape_check(const qn_shape *shape, qi_error *error);
int64_t qi_shape_size(const qn_shape *shape);
/* The shape of a batch of matrices. The batch must leave room for two more axes. */
qn_shape qi_shape_with_matrix(qn_shape batch, int64_t rows, int64_t columns);
bool qi_shape_equal(const qn_shape *a, const qn_shape *b);
/* Widens `shape` to hold `other` by NumPy's broadcasting; false, and unchanged, if it cannot. */
bool qi_shape_broadcast(qn_shape *shape, const qn_shape *other);
/* The shape without the axes in `mask`, or with length 1 along them. */
qn_shape qi_shape_reduce(const qn_shape *shape, uint32_t mask, bool keep);

/* A shape as Python writes it, for messages: qi_shape_show(&shape).text */
typedef struct qi_shape_text {
    char text[QN_MAX_RANK * 22 + 4];
} qi_shape_text;
qi_shape_text qi_shape_show(const qn_shape *shape);

/* Turns a possibly negative axis into one below `rank`. */
bool qi_axis_resolve(int *axis, int rank, qi_error *error);
/* Turns a list of axes into one bit for each. */
bool qi_axes_resolve(const qn_axes *axes, int rank, uint32_t *mask, qi_error *error);

/* Row order from position 0. */
void qi_layout_dense(qi_layout *layout, const qn_shape *shape);
/* Whether the elements lie in row order without gaps, from any offset. */
bool qi_layout_is_dense(const qi_layout *layout);
/* Whether some axis repeats one element. */
bool qi_layout_repeats(const qi_layout *layout);
/* These change the layout to a new shape; false, and unchanged, where strides cannot do it. */
bool qi_layout_broadcast(qi_layout *layout, const qn_shape *shape);
bool qi_layout_reshape(qi_layout *layout, const qn_shape *shape);
/* Drops axes of length 1 and joins neighbours that step as one. The order of elements stays. */
void qi_layout_simplify(qi_layout *layout);
void qi_layout_remove_axis(qi_layout *layout, int axis);

#endif
