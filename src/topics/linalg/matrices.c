/* Turns a product of arrays into batches of strided matrices, and has them multiplied. */
#include "array/schedule.h"
#include "graph/promote.h"
#include "topics/linalg/arithmetic.h"
#include "topics/linalg/gemm.h"

#include <quern/reduce.h>
#include <quern/view.h>

/* Results this small, or sums this short, leave most of a tile idle. */
enum { FEWEST_RESULTS = 32, LEAST_DEPTH = 2 };

/* The lengths of all axes but one, multiplied. */
static int64_t size_without(const qn_shape *shape, int axis)
{
    qn_shape rest = qi_shape_reduce(shape, 1U << axis, false);
    return qi_shape_size(&rest);
}

bool qi_wants_matrix_product(const qn_shape *a, const qn_shape *b, bool is_dot)
{
    if (a->rank < 2 || b->rank < 2)
        return false;
    if (!is_dot && qi_max(a->rank, b->rank) == QN_MAX_RANK)
        return true; /* the broadcast would need one more axis */
    int64_t rows = is_dot || b->rank == 2 ? size_without(a, a->rank - 1) : a->dims[a->rank - 2];
    int64_t columns = is_dot ? size_without(b, b->rank - 2) : b->dims[b->rank - 1];
    return rows > 1 && columns > 1 && (double)rows * (double)columns >= FEWEST_RESULTS &&
           a->dims[a->rank - 1] >= LEAST_DEPTH;
}

/* A reference to a buffer with the elements of `a` as `dtype`. A view of data is not copied. */
static qi_buffer *locate(qn_array a, qn_dtype dtype, qi_layout *layout)
{
    qn_context *ctx = a.context;
    qi_node *node = qi_read(ctx, a);
    if (node && node->dtype != dtype)
        node = qi_node_cast(node, dtype);
    if (!node) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    /* Of pending work, compute no more elements than are used, and none twice. */
    qi_node *source = node->kind == QI_NODE_VIEW ? qi_node_input(node, 0) : NULL;
    if (source && (source->kind == QI_NODE_DATA || source->size <= node->size)) {
        *layout = node->layout;
    } else {
        source = node;
        qi_layout_dense(layout, &node->layout.shape);
    }
    qi_buffer *buffer = qi_computed(ctx, source, NULL);
    qi_node_release(node);
    return buffer;
}

static bool load_factor(qn_array a, qn_dtype dtype, bool is_left, qi_factor *factor,
                        qi_layout *batch)
{
    factor->buffer = locate(a, dtype, batch);
    if (!factor->buffer)
        return false;
    batch->shape.rank -= 2;
    int line = batch->shape.rank + !is_left, depth = batch->shape.rank + is_left;
    factor->offset = batch->offset;
    factor->lines = batch->shape.dims[line];
    factor->line_stride = batch->strides[line];
    factor->depth_stride = batch->strides[depth];
    return true;
}

/* Joins the batch axes that step as one on both sides. False if more than two remain. */
static bool fold_batches(qi_gemm *gemm, const qn_shape *shape, qi_layout *left, qi_layout *right)
{
    int64_t *lengths = gemm->batches, *first = gemm->left.batch_strides,
            *second = gemm->right.batch_strides;
    qi_layout_broadcast(left, shape);
    qi_layout_broadcast(right, shape);
    lengths[0] = lengths[1] = 1;
    first[0] = first[1] = second[0] = second[1] = 0;
    int slot = 2;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (shape->dims[axis] == 1)
            continue;
        if (slot == 2 || left->strides[axis] != first[slot] * lengths[slot] ||
            right->strides[axis] != second[slot] * lengths[slot]) {
            if (--slot < 0)
                return false;
            first[slot] = left->strides[axis];
            second[slot] = right->strides[axis];
        }
        lengths[slot] *= shape->dims[axis];
    }
    return true;
}

static qn_shape with_matrix(qn_shape batch, int64_t rows, int64_t columns)
{
    batch.dims[batch.rank++] = rows;
    batch.dims[batch.rank++] = columns;
    return batch;
}

/* A copy with a matrix for each place in the batch, in one run. */
static qn_array spread(qn_array a, const qn_shape *batch)
{
    int64_t rows = qn_dim(a, -2), columns = qn_dim(a, -1);
    return qn_eval(qn_copy(qn_broadcast_to(a, with_matrix(*batch, rows, columns))));
}

static qn_array run(qn_context *ctx, const qi_gemm *gemm, const qn_shape *shape)
{
    int64_t parts = 1;
    qi_buffer *result = qi_gemm_clblast(ctx, gemm);
    if (!result && !ctx->status)
        result = qi_gemm_own(ctx, gemm, &parts);
    if (parts == 1)
        return qi_wrap_buffer(ctx, gemm->dtype, shape, result);
    qn_shape stacked = QN_SHAPE(parts, qi_shape_size(shape));
    qn_array total = qn_sum_axes(qi_wrap_buffer(ctx, gemm->dtype, &stacked, result), QN_AXES(0));
    return qn_eval(qn_reshape(qn_astype(total, gemm->dtype), *shape));
}

/* Both have at least two axes, and their batches broadcast to `batch`. */
static qn_array multiply(qn_array a, qn_array b, qn_dtype dtype, const qn_shape *batch,
                         const qn_shape *shape)
{
    qn_context *ctx = a.context;
    qi_gemm gemm = {.dtype = dtype, .depth = qn_dim(a, -1)};
    qi_layout left, right;
    qn_array result = qi_no_array(ctx);
    if (load_factor(a, dtype, true, &gemm.left, &left) &&
        load_factor(b, dtype, false, &gemm.right, &right))
        result = fold_batches(&gemm, batch, &left, &right)
                     ? run(ctx, &gemm, shape)
                     : multiply(spread(a, batch), spread(b, batch), dtype, batch, shape);
    qi_buffer_release(gemm.left.buffer);
    qi_buffer_release(gemm.right.buffer);
    return result;
}

static bool shape_of_dot(qn_context *ctx, const qn_shape *a, const qn_shape *b, qn_shape *shape)
{
    if (a->rank + b->rank - 2 > QN_MAX_RANK)
        return qi_fail(ctx, QN_ERROR_LIMIT, "the product of shapes %s and %s has more than %d axes",
                       qi_shape_show(a).text, qi_shape_show(b).text, QN_MAX_RANK);
    *shape = qn_shape_from(a->rank - 1, a->dims);
    for (int axis = 0; axis < b->rank; axis++)
        if (axis != b->rank - 2)
            shape->dims[shape->rank++] = b->dims[axis];
    return true;
}

static bool shape_of_matmul(qn_context *ctx, const qn_shape *a, const qn_shape *b, qn_shape *shape)
{
    qn_shape batch = qn_shape_from(a->rank - 2, a->dims),
             other = qn_shape_from(b->rank - 2, b->dims);
    if (!qi_shape_broadcast(&batch, &other))
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "shapes %s and %s do not fit: the axes before the last two do not broadcast",
                       qi_shape_show(a).text, qi_shape_show(b).text);
    *shape = with_matrix(batch, a->dims[a->rank - 2], b->dims[b->rank - 1]);
    return true;
}

qn_array qi_matrix_product(qn_array a, qn_array b, bool is_dot)
{
    qn_context *ctx = a.context;
    qn_shape left = qn_shape_of(a), right = qn_shape_of(b), shape;
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(a), qn_dtype_of(b)));
    if (!(is_dot ? shape_of_dot : shape_of_matmul)(ctx, &left, &right, &shape) ||
        !qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    int64_t depth = left.dims[left.rank - 1];
    if (depth == 0 || qi_shape_size(&shape) == 0)
        return qn_zeros(ctx, dtype, shape);

    qn_shape batch = qn_shape_from(shape.rank - 2, shape.dims);
    if (is_dot || right.rank == 2) {
        /* Every row meets every column, so this is one tall product. */
        a = qn_reshape(a, QN_SHAPE(-1, depth));
        b = qn_reshape(qn_moveaxis(b, -2, 0), QN_SHAPE(depth, -1));
        batch.rank = 0;
    }
    qn_dtype working = qi_product_type(dtype);
    qn_array result = multiply(a, b, working, &batch, &shape);
    return working == dtype ? result : qn_astype(result, dtype);
}
