/* The Kronecker product, of dense arrays or of sparse matrices. */
#include "array/history.h"
#include "topics/sparse/entries.h"

#include <quern/elementwise.h>
#include <quern/view.h>
#include <stdlib.h>

/* The array with `rank` axes, each with one of length 1 after or before it. */
static qn_array interleaved(qn_array a, int rank, int place)
{
    qn_shape shape = qn_shape_of(a), spread = {2 * rank};
    for (int axis = 0; axis < spread.rank; axis++)
        spread.dims[axis] = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        spread.dims[2 * (axis + rank - shape.rank) + place] = shape.dims[axis];
    return qn_reshape(a, spread);
}

static qn_array dense_product(qn_array a, qn_array b)
{
    int rank = (int)qi_max(qn_ndim(a), qn_ndim(b));
    if (2 * rank > QN_MAX_RANK) {
        qi_raise(a.context, QN_ERROR_LIMIT, "the operands may have %d axes, not %d",
                 QN_MAX_RANK / 2, rank);
        return qi_no_array(a.context);
    }
    qn_array product = qn_multiply(interleaved(a, rank, 0), interleaved(b, rank, 1));
    qn_shape spread = qn_shape_of(product), shape = {rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = spread.dims[2 * axis] * spread.dims[2 * axis + 1];
    return qn_reshape(product, shape);
}

typedef struct factor {
    qi_csr csr;
    int32_t *offsets, *indices;
    int32_t *sources; /* for each entry of the product, the entry here that goes into it */
} factor;

static void combine_patterns(const factor *a, const factor *b, int32_t *offsets, int32_t *indices)
{
    int32_t count = 0, width = b->csr.pattern->columns;
    for (int32_t outer = 0; outer < a->csr.pattern->rows; outer++) {
        for (int32_t inner = 0; inner < b->csr.pattern->rows; inner++) {
            for (int32_t i = a->offsets[outer]; i < a->offsets[outer + 1]; i++) {
                for (int32_t j = b->offsets[inner]; j < b->offsets[inner + 1]; j++) {
                    indices[count] = a->indices[i] * width + b->indices[j];
                    a->sources[count] = i;
                    b->sources[count++] = j;
                }
            }
            *++offsets = count;
        }
    }
}

static qn_array spread_values(qn_context *ctx, const factor *side, int64_t count)
{
    if (!count)
        return qn_zeros(ctx, side->csr.values->dtype, QN_SHAPE(0));
    qn_array sources =
        qn_from_host(ctx, QN_I32, QN_SHAPE(count), side->sources, (size_t)count * sizeof(int32_t));
    return qi_wrap(ctx, qi_node_gather(qi_node_retain(side->csr.values), qi_read(ctx, sources)));
}

static qn_array sparse_product(qn_context *ctx, qn_array left, qn_array right)
{
    factor sides[2] = {{.offsets = NULL}}, *a = &sides[0], *b = &sides[1];
    if (!qi_csr_of(ctx, left, &a->csr) || !qi_csr_of(ctx, right, &b->csr))
        return qi_no_array(ctx);
    qn_shape shape = QN_SHAPE((int64_t)a->csr.pattern->rows * b->csr.pattern->rows,
                              (int64_t)a->csr.pattern->columns * b->csr.pattern->columns);
    int64_t count = (int64_t)a->csr.pattern->count * b->csr.pattern->count;
    bool ok = qi_check_sparse_shape(ctx, &shape) && qi_check_entry_count(ctx, count);
    for (factor *side = a; ok && side <= b; side++) {
        side->sources = qi_host_list(ctx, count, sizeof(int32_t));
        ok = side->sources &&
             qi_pattern_download(ctx, side->csr.pattern, &side->offsets, &side->indices);
    }
    int32_t *offsets = qi_host_list(ctx, shape.dims[0], sizeof *offsets);
    int32_t *indices = qi_host_list(ctx, count, sizeof *indices);
    qn_array result = qi_no_array(ctx);
    if (ok && offsets && indices) {
        combine_patterns(a, b, offsets, indices);
        qi_pattern *pattern = qi_pattern_create(ctx, (int32_t)shape.dims[0], (int32_t)shape.dims[1],
                                                offsets, indices);
        /* Computed now, so that the two lists of sources are freed. */
        qn_array values = qn_multiply(spread_values(ctx, a, count), spread_values(ctx, b, count));
        result = qi_sparse_wrap(ctx, pattern, qn_eval(values));
        qi_pattern_release(pattern);
    }
    for (factor *side = a; side <= b; side++) {
        free(side->offsets);
        free(side->indices);
        free(side->sources);
    }
    free(offsets);
    free(indices);
    return result;
}

/* A watched zero is stored, since the loss may depend on it. */
static qn_array as_sparse(qn_array a)
{
    if (qn_is_sparse(a) || !qi_is_watched(a))
        return qn_tosparse(a);
    qn_array full = qn_tosparse(qn_ones(a.context, QN_BOOL, qn_shape_of(a)));
    return qn_sparse_with_values(full, qn_ravel(a));
}

qn_array qn_kron(qn_array a, qn_array b)
{
    qn_context *ctx = qi_either_context(a, b);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (!qi_array_get_any(ctx, a) || !qi_array_get_any(ctx, b))
        return qi_end(&call, qi_no_array(ctx));
    if (!qn_is_sparse(a) && !qn_is_sparse(b))
        return qi_end(&call, dense_product(a, b));
    return qi_end(&call, sparse_product(ctx, as_sparse(a), as_sparse(b)));
}
