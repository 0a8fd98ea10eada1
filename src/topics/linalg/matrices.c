/* The matrix product as a primitive, whose body turns arrays into batches of strided matrices. */
#include "array/elementwise.h"
#include "array/primitive.h"
#include "graph/promote.h"
#include "schedule/evaluate.h"
#include "topics/linalg/arithmetic.h"
#include "topics/linalg/gemm.h"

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

/* Gives the factor a reference to its source. A view of data is not copied. */
static bool load_factor(qn_array a, bool is_left, qi_factor *factor, qi_layout *batch)
{
    qi_node *node = qi_read(a.context, a);
    if (!node)
        return false;
    /* Of pending work, compute no more elements than are used, and none twice. */
    qi_node *source = node->kind == QI_NODE_VIEW ? qi_node_input(node, 0) : NULL;
    if (source && (source->kind == QI_NODE_DATA || source->size <= node->size)) {
        *batch = node->layout;
    } else {
        source = node;
        qi_layout_dense(batch, &node->layout.shape);
    }
    factor->source = qi_node_retain(source);
    factor->buffer = source->kind == QI_NODE_DATA ? qi_buffer_retain(qi_buffer_of(source)) : NULL;
    qi_node_release(node);

    batch->shape.rank -= 2;
    int line = batch->shape.rank + !is_left, depth = batch->shape.rank + is_left;
    factor->offset = batch->offset;
    factor->lines = batch->shape.dims[line];
    factor->line_stride = batch->strides[line];
    factor->depth_stride = batch->strides[depth];
    return true;
}

static void release_factors(qi_gemm *gemm)
{
    qi_buffer_release(gemm->left.buffer);
    qi_buffer_release(gemm->right.buffer);
    qi_node_release(gemm->left.source);
    qi_node_release(gemm->right.source);
    gemm->left = gemm->right = (qi_factor){0};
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

/* A copy with a matrix for each place in the batch, in one run. */
static qn_array spread(qn_array a, const qn_shape *batch)
{
    int64_t rows = qn_dim(a, -2), columns = qn_dim(a, -1);
    return qn_eval(qn_copy(qn_broadcast_to(a, qi_shape_with_matrix(*batch, rows, columns))));
}

/* Only the types and the lengths, of factors that have one type and at least two axes. */
static qi_gemm outline(const qn_array *factors, qn_shape *batch, qn_shape *shape)
{
    qn_shape a = qn_shape_of(factors[0]), b = qn_shape_of(factors[1]);
    qn_dtype dtype = qn_dtype_of(factors[0]);
    qi_gemm gemm = {qi_product_type(dtype), dtype == QN_F16, a.dims[a.rank - 1],
                    .left.lines = a.dims[a.rank - 2], .right.lines = b.dims[b.rank - 1]};
    qn_shape other = qn_shape_from(b.rank - 2, b.dims);
    *batch = qn_shape_from(a.rank - 2, a.dims);
    qi_shape_broadcast(batch, &other);
    *shape = qi_shape_with_matrix(*batch, gemm.left.lines, gemm.right.lines);
    return gemm;
}

static bool load_factors(qn_array a, qn_array b, const qn_shape *batch, qi_gemm *gemm)
{
    qi_layout left, right;
    if (!load_factor(a, true, &gemm->left, &left) || !load_factor(b, false, &gemm->right, &right))
        return false;
    if (fold_batches(gemm, batch, &left, &right))
        return true;
    release_factors(gemm);
    return load_factors(spread(a, batch), spread(b, batch), batch, gemm);
}

static void product_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                         qn_array *outputs)
{
    (void)parameters;
    qn_shape batch, shape;
    qi_gemm gemm = outline(inputs, &batch, &shape);
    if (load_factors(inputs[0], inputs[1], &batch, &gemm))
        outputs[0] = qi_gemm_own(ctx, &gemm, &shape);
    release_factors(&gemm);
}

/* The inputs are matrices of one type whose batches broadcast. That is the type of the result too,
 * except that float16 gives float32. */
static const qi_primitive PRODUCT = {"matmul",
                                     QI_FUSION_TEMPLATE,
                                     .body = product_body,
                                     .vjp = qi_product_vjp,
                                     .flags = QI_PRIMITIVE_READS_TILES,
                                     .shard = qi_product_shard};

static void clblast_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                         qn_array *outputs)
{
    (void)parameters;
    qn_shape batch;
    qi_spec spec;
    qi_gemm gemm = outline(inputs, &batch, &spec.shape);
    spec.dtype = gemm.dtype;
    bool is_stored =
        load_factors(inputs[0], inputs[1], &batch, &gemm) && gemm.left.buffer && gemm.right.buffer;
    qi_buffer *result = is_stored ? qi_gemm_clblast(ctx, &gemm) : NULL;
    release_factors(&gemm);
    if (result)
        outputs[0] = qi_wrap_buffer(ctx, spec.dtype, &spec.shape, result);
    else
        qi_apply_primitive(ctx, &PRODUCT, NULL, 0, inputs, 2, &spec, outputs, 1);
}

static const qi_primitive CLBLAST_PRODUCT = {"matmul",
                                             QI_FUSION_OPAQUE,
                                             .body = clblast_body,
                                             .vjp = qi_product_vjp,
                                             .flags = QI_PRIMITIVE_WAITS,
                                             .shard = qi_product_shard};

static qn_array multiply(qn_array a, qn_array b, qn_dtype dtype)
{
    qn_context *ctx = a.context;
    qn_dtype working = dtype == QN_F16 ? dtype : qi_product_type(dtype);
    qn_array factors[2] = {qi_converted(a, working), qi_converted(b, working)}, result;
    if (ctx->status)
        return qi_no_array(ctx);
    qn_shape batch;
    qi_spec spec;
    qi_gemm gemm = outline(factors, &batch, &spec.shape);
    spec.dtype = gemm.dtype;
    bool uses_clblast = qi_clblast_suits(ctx, &gemm);
    for (int i = 0; uses_clblast && i < 2; i++)
        factors[i] = qi_converted(factors[i], gemm.dtype);
    qi_apply_primitive(ctx, uses_clblast ? &CLBLAST_PRODUCT : &PRODUCT, NULL, 0, factors, 2, &spec,
                       &result, 1);
    return qi_converted(result, dtype);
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
    *shape = qi_shape_with_matrix(batch, a->dims[a->rank - 2], b->dims[b->rank - 1]);
    return true;
}

qn_array qi_matrix_product(qn_array a, qn_array b, bool is_dot)
{
    qn_context *ctx = a.context;
    qn_shape left = qn_shape_of(a), right = qn_shape_of(b), shape;
    if (qi_status(ctx))
        return qi_no_array(ctx);
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(a), qn_dtype_of(b)));
    if (!(is_dot ? shape_of_dot : shape_of_matmul)(ctx, &left, &right, &shape) ||
        !qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    int64_t depth = left.dims[left.rank - 1];
    if (depth == 0 || qi_shape_size(&shape) == 0)
        return qn_zeros(ctx, dtype, shape);

    if (is_dot || right.rank == 2) {
        /* Every row meets every column, so this is one tall product. */
        a = left.rank == 2 ? a : qn_reshape(a, QN_SHAPE(-1, depth));
        b = right.rank == 2 ? b : qn_reshape(qn_moveaxis(b, -2, 0), QN_SHAPE(depth, -1));
    }
    qn_array result = multiply(a, b, dtype);
    return qn_ndim(result) == shape.rank ? result : qn_reshape(result, shape);
}
