/* The arithmetic of sparse matrices: the elementwise operations that keep zeros zero, and sums. */
#include "array/elementwise.h"
#include "array/history.h"
#include "graph/promote.h"
#include "topics/sparse/entries.h"
#include "topics/sparse/product.h"
#include "topics/sparse/sharded.h"

#include <quern/elementwise.h>
#include <quern/index.h>
#include <quern/linalg.h>
#include <quern/view.h>

/* A matrix as it is stored. Work on its values alone needs no transposing. */
typedef struct operand {
    qi_csr csr;
    bool transposed;
    qn_array values;
} operand;

static bool take(qn_context *ctx, qn_array a, operand *taken)
{
    if (!qi_stored_csr_of(ctx, a, &taken->csr, &taken->transposed))
        return false;
    taken->values = qi_csr_values(ctx, &taken->csr);
    return !ctx->status;
}

static qn_array with_values(qn_context *ctx, const operand *model, qn_array values)
{
    qn_array result = qi_sparse_wrap(ctx, model->csr.pattern, values);
    return model->transposed ? qn_transpose(result) : result;
}

static qn_array refuse(qn_context *ctx, const char *what, const qi_op *op)
{
    qi_raise(ctx, QN_ERROR_UNSUPPORTED,
             "a sparse matrix does not take %s%s; make it dense with todense, or work on its "
             "stored values",
             op->name, what);
    return qi_no_array(ctx);
}

static bool check_same_shape(qn_context *ctx, const qn_array *operands)
{
    qn_shape left = qn_shape_of(operands[0]), right = qn_shape_of(operands[1]);
    return qi_shape_equal(&left, &right) ||
           qi_fail(ctx, QN_ERROR_SHAPE, "the sparse matrices have shapes %s and %s",
                   qi_shape_show(&left).text, qi_shape_show(&right).text);
}

/* The elements of a dense array, broadcast to the matrix's shape, at the matrix's entries. */
static qn_array at_entries(qn_context *ctx, const operand *matrix, qn_shape shape, qn_array dense)
{
    qi_pattern *pattern = matrix->csr.pattern;
    qn_array whole = qn_broadcast_to(dense, shape);
    whole = matrix->transposed ? qn_transpose(whole) : whole;
    const qi_array *array = qi_array_get(ctx, whole);
    if (!array || !pattern->count)
        return qn_zeros(ctx, qn_dtype_of(dense), QN_SHAPE(0));
    if (array->layout.strides[0] == 0)
        return qn_take(qn_index(whole, 0, 0), qi_entry_columns(ctx, pattern));
    if (array->layout.strides[1] == 0)
        return qn_take(qn_index(whole, 1, 0), qi_entry_rows(ctx, pattern));
    const qn_array places[] = {qi_entry_rows(ctx, pattern), qi_entry_columns(ctx, pattern)};
    return qn_gather(whole, places, 2, 0);
}

static qn_array entrywise_product(qn_context *ctx, const qn_array *operands)
{
    operand a, b;
    if (!check_same_shape(ctx, operands) || !take(ctx, operands[0], &a) ||
        !take(ctx, operands[1], &b))
        return qi_no_array(ctx);
    if (a.csr.pattern == b.csr.pattern && a.transposed == b.transposed)
        return with_values(ctx, &a, qn_multiply(a.values, b.values));
    qn_array left = qi_sparse_common(operands[0], operands[1]);
    qn_array right = qi_sparse_common(operands[1], operands[0]);
    return qn_sparse_with_values(left,
                                 qn_multiply(qn_sparse_values(left), qn_sparse_values(right)));
}

static qn_array scaled(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    if (op == &qi_ops[QI_DIVIDE] && qn_is_sparse(operands[1]))
        return refuse(ctx, " as the divisor", op);
    int side = !qn_is_sparse(operands[0]);
    qn_array factor = operands[!side];
    if (qn_is_sparse(factor))
        return entrywise_product(ctx, operands);
    operand matrix;
    if (!take(ctx, operands[side], &matrix))
        return qi_no_array(ctx);
    if (qn_ndim(factor) > 0)
        factor = at_entries(ctx, &matrix, qn_shape_of(operands[side]), factor);
    return with_values(ctx, &matrix,
                       qi_elementwise(NULL, op, (const qn_array[]){matrix.values, factor}));
}

static qn_array raised(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    qi_scalar exponent;
    operand base;
    if (!qi_weak_value(operands[1], &exponent) || qi_is_complex(exponent.dtype) ||
        !(qi_scalar_to_double(exponent) > 0))
        return refuse(ctx, ", except to a plain number above 0", op);
    if (!take(ctx, operands[0], &base))
        return qi_no_array(ctx);
    return with_values(ctx, &base, qn_power(base.values, operands[1]));
}

static qn_array merged(qn_context *ctx, const qn_array *operands, bool subtracts)
{
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(operands[0]), qn_dtype_of(operands[1])));
    qn_shape shape = qn_shape_of(operands[0]);
    qi_entries entries;
    qi_entries_start(&entries, ctx, dtype, &shape);
    qi_csr csrs[2] = {{NULL}};
    qn_array values[2] = {{NULL}};
    for (int side = 0; side < 2 && qi_csr_of(ctx, operands[side], &csrs[side]); side++) {
        values[side] = qi_csr_values(ctx, &csrs[side]);
        if (side && subtracts)
            values[side] = qn_negative(qn_astype(values[side], dtype));
        qi_entries_add_pattern(&entries, csrs[side].pattern, qi_without_history(values[side]));
    }
    qn_array sum = qi_entries_finish(&entries);
    if (ctx->status || !(qi_is_watched(operands[0]) || qi_is_watched(operands[1])))
        return sum;
    qn_array rows[2], columns[2];
    for (int side = 0; side < 2; side++) {
        rows[side] = qi_entry_rows(ctx, csrs[side].pattern);
        columns[side] = qi_entry_columns(ctx, csrs[side].pattern);
    }
    return qi_with_assembly_rule(sum, qn_concatenate(rows, 2, 0), qn_concatenate(columns, 2, 0),
                                 qn_concatenate(values, 2, 0));
}

static qn_array summed(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    if (!qn_is_sparse(operands[0]) || !qn_is_sparse(operands[1]))
        return refuse(ctx, " with a dense array or a number", op);
    check_same_shape(ctx, operands);
    operand a, b;
    if (!take(ctx, operands[0], &a) || !take(ctx, operands[1], &b))
        return qi_no_array(ctx);
    if (a.csr.pattern != b.csr.pattern || a.transposed != b.transposed)
        return merged(ctx, operands, op == &qi_ops[QI_SUBTRACT]);
    return with_values(ctx, &a, qi_elementwise(NULL, op, (const qn_array[]){a.values, b.values}));
}

/* Whether the operation takes one operand, and makes 0 of 0. */
static bool keeps_zero(const qi_op *op)
{
    static const qi_op_id WITHOUT_FOLD[] = {QI_CONJ, QI_NEGATIVE, QI_POSITIVE, QI_SQUARE,
                                            QI_SIGN, QI_ISNAN,    QI_ISINF};
    for (size_t i = 0; i < QI_COUNT(WITHOUT_FOLD); i++)
        if (op == &qi_ops[WITHOUT_FOLD[i]])
            return true;
    return op->fold_unary && op->fold_unary(0) == 0;
}

static qn_array apply(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    if (op == &qi_ops[QI_MULTIPLY] || op == &qi_ops[QI_DIVIDE])
        return scaled(ctx, op, operands);
    if (op == &qi_ops[QI_ADD] || op == &qi_ops[QI_SUBTRACT])
        return summed(ctx, op, operands);
    if (op == &qi_ops[QI_POWER])
        return raised(ctx, op, operands);
    bool is_part = op == &qi_ops[QI_REAL_PART] || op == &qi_ops[QI_IMAG_PART];
    if (!is_part && !keeps_zero(op))
        return refuse(ctx, "", op);
    operand a;
    if (!take(ctx, operands[0], &a))
        return qi_no_array(ctx);
    if (op == &qi_ops[QI_CONJ] && !qi_is_complex(a.csr.values->dtype))
        return qi_own_handle(operands[0]); /* which keeps the transposed values that it has made */
    if (is_part)
        return with_values(ctx, &a, (op == &qi_ops[QI_REAL_PART] ? qn_real : qn_imag)(a.values));
    return with_values(ctx, &a, qi_elementwise(NULL, op, &a.values));
}

qn_array qi_sparse_elementwise(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, ctx->place.operation))
        return qi_no_array(ctx);
    for (int i = 0; i < op->arity; i++)
        qi_array_get_any(ctx, operands[i]);
    if (!ctx->status && qi_has_global(operands, op->arity))
        return qi_end(&call, qi_global_sparse_elementwise(ctx, op, operands));
    return qi_end(&call, ctx->status ? qi_no_array(ctx) : apply(ctx, op, operands));
}

qn_array qi_sparse_convert(qn_array a, qn_dtype dtype)
{
    qn_context *ctx = a.context;
    qi_compound call;
    operand matrix;
    if (!qi_begin(&call, ctx, ctx->place.operation))
        return qi_no_array(ctx);
    if (qi_is_global_sparse(a))
        return qi_end(&call, qi_global_sparse_convert(a, dtype));
    if (!take(ctx, a, &matrix) || matrix.csr.values->dtype == dtype)
        return qi_end(&call, qi_own_handle(a));
    return qi_end(&call, with_values(ctx, &matrix, qn_astype(matrix.values, dtype)));
}

qn_array qi_sparse_partial_sums(qn_array a, uint32_t mask)
{
    operand matrix;
    if (mask == 3 && !qi_is_global_sparse(a))
        return take(a.context, a, &matrix) ? qn_expand_dims(matrix.values, 0)
                                           : qi_no_array(a.context);
    int axis = mask == 1 ? 0 : 1;
    qn_array ones = qn_ones(a.context, qn_dtype_of(a), QN_SHAPE(qn_dim(a, axis)));
    return qn_expand_dims(axis ? qn_matmul(a, ones) : qn_matmul(ones, a), axis);
}

qn_array qn_adjoint(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_transpose(qi_is_complex(qn_dtype_of(a)) ? qn_conj(a) : a));
}
