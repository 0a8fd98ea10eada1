/* The sparse matrices of formulas, by SciPy's names. */
#include "formula/function.h"

#include <quern/reduce.h>
#include <quern/sparse.h>
#include <quern/view.h>
#include <stdlib.h>

static qn_array part_at(const qi_call *call, const qi_value *parts, int index)
{
    return qi_value_array(call->ctx, &parts->items[index], "a part of a sparse matrix");
}

/* The length that just holds these indices. Bad ones are for the builder to name. */
static int64_t reach_of(qn_array indices)
{
    if (!qn_size(indices) || !qi_is_integer(qn_dtype_of(indices)))
        return 0;
    return qi_max(0, qi_min(qn_item_int(qn_max(indices)), QI_MAX_SIZE)) + 1;
}

static qn_array from_parts(const qi_call *call, const qi_value *parts)
{
    qn_context *ctx = call->ctx;
    bool shaped = qi_given(call, 1);
    qn_shape shape = shaped ? qi_shape_at(call, 1) : QN_SHAPE();
    if (parts->count == 3) {
        qn_array columns = part_at(call, parts, 1), offsets = part_at(call, parts, 2);
        shape = shaped ? shape : QN_SHAPE(qn_size(offsets) - 1, reach_of(columns));
        return qn_sparse_from_csr(shape, offsets, columns, part_at(call, parts, 0));
    }
    const qi_value *places = parts->count == 2 ? &parts->items[1] : NULL;
    bool stacked = places && places->kind == QI_VALUE_ARRAY && qn_ndim(places->array) == 2 &&
                   qn_dim(places->array, 0) == 2;
    if (stacked || (places && qi_is_sequence(places) && places->count == 2)) {
        qn_array rows = stacked ? qn_index(places->array, 0, 0) : part_at(call, places, 0);
        qn_array columns = stacked ? qn_index(places->array, 0, 1) : part_at(call, places, 1);
        shape = shaped ? shape : QN_SHAPE(reach_of(rows), reach_of(columns));
        return qn_sparse_from_coo(shape, rows, columns, part_at(call, parts, 0));
    }
    if (places && places->kind == QI_VALUE_ARRAY && qn_ndim(places->array) == 0) {
        qn_array none = qn_zeros(ctx, QN_I32, QN_SHAPE(0));
        return qn_sparse_from_coo(qi_shape_at(call, 0), none, none, qn_scalar(ctx, 0));
    }
    qi_raise(ctx, QN_ERROR_ARGUMENT,
             "a sparse matrix is made of a dense one, (rows, columns), (data, (row, col)) or "
             "(data, indices, indptr)");
    return qi_no_array(ctx);
}

static qn_array typed(const qi_call *call, qn_array a, int index)
{
    return qi_given(call, index) ? qn_astype(a, qi_dtype_at(call, index)) : a;
}

static qn_array run_csr_array(qi_call *call)
{
    if (call->arguments[0].kind == QI_VALUE_TUPLE)
        return typed(call, from_parts(call, &call->arguments[0]), 2);
    qn_array a = qi_array_at(call, 0);
    qn_shape shape = qn_shape_of(a), asked = qi_given(call, 1) ? qi_shape_at(call, 1) : shape;
    if (!qi_shape_equal(&shape, &asked))
        qi_raise(call->ctx, QN_ERROR_SHAPE, "the matrix has shape %s, not %s",
                 qi_shape_show(&shape).text, qi_shape_show(&asked).text);
    return typed(call, qn_tosparse(a), 2);
}

static qn_array run_diags(qi_call *call)
{
    qn_context *ctx = call->ctx;
    qn_shape shape = qi_given(call, 2) ? qi_shape_at(call, 2) : QN_SHAPE();
    const qi_value *listed = &call->arguments[1];
    if (!qi_is_sequence(listed)) {
        qn_array diagonal = qi_array_at(call, 0);
        int64_t offset = qi_int_at(call, 1);
        return typed(call, qn_diags(&diagonal, &offset, 1, shape), 3);
    }
    size_t count;
    const qn_array *diagonals = qi_arrays_at(call, 0, &count);
    if (diagonals && count != (size_t)listed->count)
        qi_raise(ctx, QN_ERROR_SHAPE, "there are %zu diagonals and %d offsets", count,
                 listed->count);
    int64_t *offsets = ctx->status ? NULL : qi_scope_own(ctx, calloc(count + 1, sizeof *offsets));
    if (!offsets)
        return qi_no_array(ctx);
    for (size_t i = 0; i < count; i++)
        offsets[i] = qi_value_int(ctx, &listed->items[i], "an offset");
    return typed(call, qn_diags(diagonals, offsets, count, shape), 3);
}

static qn_array run_eye_array(qi_call *call)
{
    qn_array one = qn_scalar(call->ctx, 1);
    int64_t rows = qi_int_at(call, 0), offset = qi_int_at(call, 2);
    qn_shape shape = QN_SHAPE(rows, qi_given(call, 1) ? qi_int_at(call, 1) : rows);
    return typed(call, qn_diags(&one, &offset, 1, shape), 3);
}

static qn_array run_issparse(qi_call *call)
{
    return qn_scalar_bool(call->ctx, qn_is_sparse(qi_array_at(call, 0)));
}

static qn_array run_nnz(qi_call *call)
{
    return qn_scalar_int(call->ctx, qn_sparse_count(qi_array_at(call, 0)));
}

static const qi_function FUNCTIONS[] = {
    {"csr_array", "a, shape=None, dtype=None",
     "a sparse matrix from a dense one, (data, (row, col)) or (data, indices, indptr)",
     run_csr_array, .is_generator = true},
    {"diags", "diagonals, offsets=0, shape=None, dtype=None", "a sparse matrix from its diagonals",
     run_diags, .is_generator = true},
    {"eye_array", "m, n=None, k=0, dtype=None", "a sparse matrix with ones on a diagonal",
     run_eye_array, .is_generator = true},
    {"kron", "a, b", "the Kronecker product, sparse if either operand is", qi_run_binary,
     .binary = qn_kron, .is_generator = true},
    {"todense", "a", "a sparse matrix with its zeros; a dense array as it is", qi_run_unary,
     qn_todense},
    {"adjoint", "a", "conj(a.T)", qi_run_unary, qn_adjoint},
    {"issparse", "a", "whether a is a sparse matrix", run_issparse},
    {"nnz", "a", "the number of stored entries", run_nnz},
    {"data", "a", "the stored values, by rows", qi_run_unary, qn_sparse_values},
    {"column_indices", "a", "the column of each stored value", qi_run_unary, qn_sparse_columns},
    {"indptr", "a", "where each row starts among the stored values", qi_run_unary,
     qn_sparse_offsets},
    {"with_data", "a, data", "the pattern of a with other values", qi_run_binary,
     .binary = qn_sparse_with_values},
};

const qi_topic qi_topic_sparse = {"Sparse matrices", FUNCTIONS, QI_COUNT(FUNCTIONS)};
