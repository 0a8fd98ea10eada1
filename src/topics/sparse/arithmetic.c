/* The elementwise operations that a sparse matrix takes: scaling, sums and changes of type. */
#include "array/elementwise.h"
#include "graph/promote.h"
#include "topics/sparse/entries.h"

#include <quern/elementwise.h>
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

static qn_array scaled(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    int side = !qn_is_sparse(operands[0]);
    qn_array factor = operands[!side];
    operand matrix;
    if (qn_is_sparse(factor) || qn_ndim(factor) > 0 || (side && op == &qi_ops[QI_DIVIDE]))
        return refuse(ctx, ", except by a single value", op);
    if (!take(ctx, operands[side], &matrix))
        return qi_no_array(ctx);
    return with_values(ctx, &matrix,
                       qi_elementwise(NULL, op, (const qn_array[]){matrix.values, factor}));
}

static qn_array merged(qn_context *ctx, const qn_array *operands, bool subtracts)
{
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(operands[0]), qn_dtype_of(operands[1])));
    qn_shape shape = qn_shape_of(operands[0]);
    qi_entries entries;
    qi_entries_start(&entries, ctx, dtype, &shape);
    qi_csr csr;
    for (int side = 0; side < 2 && qi_csr_of(ctx, operands[side], &csr); side++) {
        qn_array values = qi_csr_values(ctx, &csr);
        qi_entries_add_pattern(&entries, csr.pattern,
                               side && subtracts ? qn_negative(qn_astype(values, dtype)) : values);
    }
    return qi_entries_finish(&entries);
}

static qn_array summed(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    if (!qn_is_sparse(operands[0]) || !qn_is_sparse(operands[1]))
        return refuse(ctx, " with a dense array or a number", op);
    qn_shape left = qn_shape_of(operands[0]), right = qn_shape_of(operands[1]);
    if (!qi_shape_equal(&left, &right))
        qi_raise(ctx, QN_ERROR_SHAPE, "the sparse matrices have shapes %s and %s",
                 qi_shape_show(&left).text, qi_shape_show(&right).text);
    operand a, b;
    if (!take(ctx, operands[0], &a) || !take(ctx, operands[1], &b))
        return qi_no_array(ctx);
    if (a.csr.pattern != b.csr.pattern || a.transposed != b.transposed)
        return merged(ctx, operands, op == &qi_ops[QI_SUBTRACT]);
    return with_values(ctx, &a, qi_elementwise(NULL, op, (const qn_array[]){a.values, b.values}));
}

static qn_array apply(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    if (op == &qi_ops[QI_MULTIPLY] || op == &qi_ops[QI_DIVIDE])
        return scaled(ctx, op, operands);
    if (op == &qi_ops[QI_ADD] || op == &qi_ops[QI_SUBTRACT])
        return summed(ctx, op, operands);
    bool is_part = op == &qi_ops[QI_REAL_PART] || op == &qi_ops[QI_IMAG_PART];
    if (!is_part && op != &qi_ops[QI_CONJ] && op != &qi_ops[QI_NEGATIVE] &&
        op != &qi_ops[QI_POSITIVE])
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
    return qi_end(&call, ctx->status ? qi_no_array(ctx) : apply(ctx, op, operands));
}

qn_array qi_sparse_convert(qn_array a, qn_dtype dtype)
{
    qn_context *ctx = a.context;
    qi_compound call;
    operand matrix;
    if (!qi_begin(&call, ctx, ctx->place.operation))
        return qi_no_array(ctx);
    if (!take(ctx, a, &matrix) || matrix.csr.values->dtype == dtype)
        return qi_end(&call, qi_own_handle(a));
    return qi_end(&call, with_values(ctx, &matrix, qn_astype(matrix.values, dtype)));
}

qn_array qn_adjoint(qn_array a)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, __func__))
        return qi_no_array(a.context);
    return qi_end(&call, qn_transpose(qi_is_complex(qn_dtype_of(a)) ? qn_conj(a) : a));
}
