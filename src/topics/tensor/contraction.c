/* Turns a contraction into diagonals, sums and batched matrix products. */
#include "topics/tensor/contraction.h"

#include "graph/promote.h"

#include <quern/elementwise.h>
#include <quern/linalg.h>
#include <quern/reduce.h>
#include <quern/view.h>

static bool has(uint64_t labels, int label)
{
    return labels >> label & 1;
}

static int axis_of(const qi_term *term, int label)
{
    int axis = 0;
    while (term->labels[axis] != label)
        axis++;
    return axis;
}

static void remove_label(qi_term *term, int axis)
{
    for (term->rank--; axis < term->rank; axis++)
        term->labels[axis] = term->labels[axis + 1];
}

/* Leaves each label on one axis at most, which has its full length. */
static void simplify(const qi_contraction *sum, qi_term *term)
{
    for (int axis = term->rank - 1; axis >= 0; axis--) {
        int label = term->labels[axis], first = axis_of(term, label);
        if (qn_dim(term->array, axis) != sum->lengths[label]) {
            term->array = qn_index(term->array, axis, 0);
            remove_label(term, axis);
        } else if (first < axis) {
            term->array = qn_moveaxis(qn_diagonal_axes(term->array, 0, first, axis), -1, first);
            remove_label(term, axis);
        }
    }
}

/* Sums over the term's other labels. */
static void keep_only(qi_term *term, uint64_t kept)
{
    qn_axes axes = {0};
    for (int axis = term->rank - 1; axis >= 0; axis--) {
        if (!has(kept, term->labels[axis])) {
            axes.axis[axes.count++] = axis;
            remove_label(term, axis);
        }
    }
    if (axes.count)
        term->array = qn_astype(qn_sum_axes(term->array, axes), qn_dtype_of(term->array));
}

/* Adds those of the labels of `from` that are among `chosen`, in its order. */
static void append(qi_term *to, const qi_term *from, uint64_t chosen)
{
    for (int axis = 0; axis < from->rank; axis++)
        if (has(chosen, from->labels[axis]))
            to->labels[to->rank++] = from->labels[axis];
}

/* The term's array with an axis for each label of `order`, of length 1 where it lacks that. */
static qn_array arranged(const qi_term *term, const qi_term *order)
{
    qn_axes axes = {.flags = QN_AXES_LISTED};
    qn_shape shape = {.rank = order->rank};
    for (int i = 0; i < order->rank; i++) {
        shape.dims[i] = 1;
        if (has(qi_labels_of(term), order->labels[i])) {
            axes.axis[axes.count] = axis_of(term, order->labels[i]);
            shape.dims[i] = qn_dim(term->array, axes.axis[axes.count++]);
        }
    }
    return qn_reshape(qn_transpose_axes(term->array, axes), shape);
}

static qn_shape shape_of(const qi_contraction *sum, const qi_term *term)
{
    qn_shape shape = {.rank = term->rank};
    for (int axis = 0; axis < term->rank; axis++)
        shape.dims[axis] = sum->lengths[term->labels[axis]];
    return shape;
}

/* The term as a batch of matrices, whose three axes are made of these groups of labels. */
static qn_array as_matrices(const qi_contraction *sum, const qi_term *term,
                            const qi_term *const groups[3])
{
    qi_term order = {0};
    qn_shape shape = {.rank = 3};
    for (int i = 0; i < 3; i++) {
        qn_shape own = shape_of(sum, groups[i]);
        shape.dims[i] = qi_shape_size(&own);
        append(&order, groups[i], UINT64_MAX);
    }
    return qn_reshape(arranged(term, &order), shape);
}

static qi_term multiply(const qi_contraction *sum, qi_term a, qi_term b, uint64_t kept)
{
    keep_only(&a, kept | qi_labels_of(&b));
    keep_only(&b, kept | qi_labels_of(&a));
    const uint64_t shared = qi_labels_of(&a) & qi_labels_of(&b);
    qi_term batch = {0}, rows = {0}, inner = {0}, columns = {0};
    qi_term product = {.array = qi_no_array(a.array.context)};
    append(&batch, &a, shared & kept);
    append(&rows, &a, ~shared);
    append(&inner, &a, shared & ~kept);
    append(&columns, &b, ~shared);
    if (batch.rank + rows.rank + columns.rank > QN_MAX_RANK) {
        qi_raise(a.array.context, QN_ERROR_LIMIT, "a product on the way has more than %d axes",
                 QN_MAX_RANK);
        return product;
    }
    append(&product, &batch, UINT64_MAX);
    append(&product, &rows, UINT64_MAX);
    append(&product, &columns, UINT64_MAX);
    if (!inner.rank) {
        product.array = qn_multiply(arranged(&a, &product), arranged(&b, &product));
        return product;
    }
    qn_array left = as_matrices(sum, &a, (const qi_term *[]){&batch, &rows, &inner});
    qn_array right = as_matrices(sum, &b, (const qi_term *[]){&batch, &inner, &columns});
    product.array = qn_reshape(qn_matmul(left, right), shape_of(sum, &product));
    return product;
}

qn_array qi_contract(qi_contraction *sum)
{
    qi_term *terms = sum->terms;
    qn_context *ctx = terms[0].array.context;
    if (sum->count == 1 && terms[0].rank && qi_labels_of(terms) == qi_labels_of(&sum->result)) {
        simplify(sum, terms);
        return ctx->status ? qi_no_array(ctx) : arranged(terms, &sum->result);
    }
    qn_dtype dtype = qn_dtype_of(terms[0].array);
    for (int i = 1; i < sum->count && !ctx->status; i++)
        dtype = qi_fit(ctx, qi_promote(dtype, qn_dtype_of(terms[i].array)));
    for (int i = 0; i < sum->count && !ctx->status; i++) {
        terms[i].array = qn_astype(terms[i].array, qi_computed_as(dtype));
        simplify(sum, &terms[i]);
    }

    while (sum->count > 1 && !ctx->status) {
        int first, second;
        qi_choose_pair(sum, &first, &second);
        uint64_t kept = qi_labels_of(&sum->result);
        for (int i = 0; i < sum->count; i++)
            kept |= i == first || i == second ? 0 : qi_labels_of(&terms[i]);
        terms[first] = multiply(sum, terms[first], terms[second], kept);
        terms[second] = terms[--sum->count];
    }
    if (ctx->status)
        return qi_no_array(ctx);
    keep_only(&terms[0], qi_labels_of(&sum->result));
    return qn_copy(qn_astype(arranged(&terms[0], &sum->result), dtype));
}
