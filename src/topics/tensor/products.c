/* The contractions that have names of their own, and their inverses. */
#include "topics/tensor/contraction.h"

#include <quern/elementwise.h>
#include <quern/factor.h>
#include <quern/linalg.h>
#include <quern/tensor.h>
#include <quern/view.h>

static bool label_pairs(qi_contraction *sum, const qn_axes *of_a, const qn_axes *of_b)
{
    qi_term *a = &sum->terms[0], *b = &sum->terms[1];
    qn_context *ctx = a->array.context;
    uint32_t mask;
    if (of_a->count != of_b->count)
        return qi_fail(ctx, QN_ERROR_SHAPE, "the lists have %d and %d axes", of_a->count,
                       of_b->count);
    if (!qi_check_axes(ctx, of_a, a->rank, &mask) || !qi_check_axes(ctx, of_b, b->rank, &mask))
        return false;
    for (int i = 0; i < of_a->count; i++) {
        int left = (of_a->axis[i] + a->rank) % a->rank, right = (of_b->axis[i] + b->rank) % b->rank;
        if (qn_dim(a->array, left) != qn_dim(b->array, right))
            return qi_fail(ctx, QN_ERROR_SHAPE,
                           "axis %d of the first array has length %lld, but axis %d of the second "
                           "has %lld",
                           left, (long long)qn_dim(a->array, left), right,
                           (long long)qn_dim(b->array, right));
        b->labels[right] = a->labels[left];
    }
    int rank = a->rank + b->rank - 2 * of_a->count;
    return rank <= QN_MAX_RANK ||
           qi_fail(ctx, QN_ERROR_LIMIT, "the result has more than %d axes", QN_MAX_RANK);
}

static qn_array tensordot(qn_array a, qn_array b, qn_axes of_a, qn_axes of_b)
{
    qi_contraction sum = {.count = 2, .terms = {{a, qn_ndim(a)}, {b, qn_ndim(b)}}};
    for (int i = 0; i < 2; i++) {
        qi_term *term = &sum.terms[i];
        for (int axis = 0; axis < term->rank; axis++) {
            term->labels[axis] = i * QN_MAX_RANK + axis;
            sum.lengths[term->labels[axis]] = qn_dim(term->array, axis);
        }
    }
    if (a.context->status || !label_pairs(&sum, &of_a, &of_b))
        return qi_no_array(a.context);
    uint64_t unpaired = qi_labels_of(&sum.terms[0]) ^ qi_labels_of(&sum.terms[1]);
    for (; unpaired; unpaired &= unpaired - 1)
        sum.result.labels[sum.result.rank++] = __builtin_ctzll(unpaired);
    return qi_contract(&sum);
}

qn_array qn_tensordot_axes(qn_array a, qn_array b, qn_axes of_a, qn_axes of_b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    return qi_end(&call, tensordot(a, b, of_a, of_b));
}

qn_array qn_tensordot(qn_array a, qn_array b, int count)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    if (count < 0 || count > qi_min(qn_ndim(a), qn_ndim(b)))
        qi_raise(ctx, QN_ERROR_SHAPE, "arrays of %d and %d axes have no %d to sum over", qn_ndim(a),
                 qn_ndim(b), count);
    qn_axes of_a = {0}, of_b = {0};
    for (int i = 0; i < count && !ctx->status; i++) {
        of_a.axis[of_a.count++] = i - count;
        of_b.axis[of_b.count++] = i;
    }
    return qi_end(&call, tensordot(a, b, of_a, of_b));
}

qn_array qn_vecdot(qn_array a, qn_array b, int axis)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    int64_t left = qn_dim(a, axis), right = qn_dim(b, axis);
    if (left != right)
        qi_raise(ctx, QN_ERROR_SHAPE, "the vectors have %lld and %lld elements", (long long)left,
                 (long long)right);
    a = qi_is_complex(qn_dtype_of(a)) ? qn_conj(a) : a;
    qn_array rows = qn_expand_dims(qn_moveaxis(a, axis, -1), -2);
    qn_array columns = qn_expand_dims(qn_moveaxis(b, axis, -1), -1);
    return qi_end(&call, qn_squeeze_axes(qn_matmul(rows, columns), QN_AXES(-2, -1)));
}

/* Array i lies between the labels i and i + 1. */
static bool add_to_chain(qn_context *ctx, qi_contraction *sum, int i, qn_array array)
{
    if (!qi_array_get(ctx, array))
        return false;
    qn_shape shape = qn_shape_of(array);
    bool is_first = i == 0, is_last = i == sum->count - 1;
    if (shape.rank != 2 && (shape.rank != 1 || !(is_first || is_last)))
        return qi_fail(ctx, QN_ERROR_SHAPE, "array %d has shape %s, and must be a matrix", i,
                       qi_shape_show(&shape).text);
    if (!is_first && shape.dims[0] != sum->lengths[i])
        return qi_fail(ctx, QN_ERROR_SHAPE, "array %d has shape %s, and must have %lld rows", i,
                       qi_shape_show(&shape).text, (long long)sum->lengths[i]);
    int first_label = is_first && shape.rank == 1 ? 1 : i;
    sum->terms[i] = (qi_term){array, shape.rank, {first_label, first_label + 1}};
    for (int axis = 0; axis < shape.rank; axis++)
        sum->lengths[first_label + axis] = shape.dims[axis];
    if (shape.rank == 2 && (is_first || is_last))
        sum->result.labels[sum->result.rank++] = is_first ? 0 : i + 1;
    return true;
}

qn_array qn_multi_dot(const qn_array *arrays, size_t count)
{
    qn_context *ctx = qi_first_context(arrays, count);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (count < 2 || count > QI_MAX_TERMS)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "it takes from 2 to %d arrays, not %zu", QI_MAX_TERMS,
                 count);
    qi_contraction sum = {.count = (int)count};
    for (int i = 0; i < sum.count && !ctx->status; i++)
        add_to_chain(ctx, &sum, i, arrays[i]);
    return qi_end(&call, ctx->status ? qi_no_array(ctx) : qi_contract(&sum));
}

/* The square matrix whose rows are the first `count` axes of `a`. */
static qn_array as_square(qn_array a, int count, qn_shape *rows, qn_shape *columns)
{
    qn_shape shape = qn_shape_of(a);
    *rows = *columns = (qn_shape){0};
    if (count >= 0 && count <= shape.rank) {
        *rows = qn_shape_from(count, shape.dims);
        *columns = qn_shape_from(shape.rank - count, shape.dims + count);
    }
    int64_t order = qi_shape_size(rows);
    if (count < 0 || count > shape.rank || order != qi_shape_size(columns))
        qi_raise(a.context, QN_ERROR_SHAPE,
                 "the first %d axes of shape %s must have as many elements as the others", count,
                 qi_shape_show(&shape).text);
    return qn_reshape(a, QN_SHAPE(order, order));
}

qn_array qn_tensorsolve(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, a, b))
        return qi_no_array(ctx);
    qn_shape rows, columns;
    qn_array square = as_square(a, qn_ndim(b), &rows, &columns);
    return qi_end(&call, qn_reshape(qn_linalg_solve(square, qn_ravel(b)), columns));
}

qn_array qn_tensorinv(qn_array a, int count)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    qn_shape rows, shape;
    qn_array square = as_square(a, count, &rows, &shape);
    for (int axis = 0; axis < rows.rank; axis++)
        shape.dims[shape.rank++] = rows.dims[axis];
    return qi_end(&call, qn_reshape(qn_inv(square), shape));
}
