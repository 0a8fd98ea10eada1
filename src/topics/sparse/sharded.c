/* The sharding rules of sparse matrices. A pattern is no node, so these run at the call. Entries
 * never change rank: it is the dense operands that move. */
#include "topics/sparse/sharded.h"

#include "array/history.h"
#include "runtime/schedule.h"
#include "shard/collectives.h"
#include "shard/lower.h"
#include "topics/sparse/matrix.h"

#include <quern/elementwise.h>
#include <quern/linalg.h>
#include <quern/view.h>
#include <stdlib.h>

bool qi_has_global(const qn_array *operands, int count)
{
    for (int i = 0; i < count; i++)
        if (qi_is_global_sparse(operands[i]) || qi_is_global(operands[i]))
            return true;
    return false;
}

static qi_sharded lowered(qn_array a)
{
    if (qn_is_sparse(a))
        return qi_lowered_sparse(a);
    return qi_is_global(a) ? qi_lowered(a) : (qi_sharded){a};
}

static qi_sharded split_matrix(qn_array a)
{
    qi_sharded matrix = qi_lowered_sparse(a);
    if (!matrix.is_generated)
        return matrix;
    const qi_split *split = qi_fair_split(a.context, 0, qn_dim(a, 0));
    return (qi_sharded){qi_sparse_part_for(&matrix, split), split};
}

/* The part of an operand that meets this rank's part of a matrix, after broadcasting. */
static qn_array part_for(const qi_sharded *operand, const qi_split *split)
{
    if (qn_is_sparse(operand->local))
        return qi_sparse_part_for(operand, split);
    qn_shape shape = qi_whole_shape(operand);
    int axis = split->axis + shape.rank - 2;
    if (axis < 0 || shape.dims[axis] != split->length)
        return qi_whole(operand);
    return qi_part_for(operand, qi_split_along(operand->local.context, split, axis));
}

qn_array qi_global_sparse_elementwise(qn_context *ctx, const qi_op *op, const qn_array *operands)
{
    qi_sharded parts[QI_MAX_OPERANDS], result = {qi_no_array(ctx)};
    qn_shape shape = {0};
    for (int i = 0; i < op->arity; i++) {
        if (qi_is_watched(operands[i]) && qi_is_global(operands[i]))
            qi_refuse_sharded(ctx, " with a gradient for the entries of a sparse matrix");
        qn_shape own = qn_shape_of(operands[i]);
        if (!qi_shape_broadcast(&shape, &own))
            qi_raise(ctx, QN_ERROR_SHAPE, "shapes %s and %s do not broadcast",
                     qi_shape_show(&shape).text, qi_shape_show(&own).text);
        parts[i] = lowered(operands[i]);
        result.is_generated |= parts[i].is_generated || parts[i].split;
        if (parts[i].split && qn_is_sparse(operands[i]))
            result.split = parts[i].split;
    }
    qn_array locals[QI_MAX_OPERANDS];
    for (int i = 0; i < op->arity; i++)
        locals[i] = result.split ? part_for(&parts[i], result.split) : qi_whole(&parts[i]);
    result.local = qi_sparse_elementwise(ctx, op, locals);
    return qi_global_sparse(&result);
}

qn_array qi_global_sparse_convert(qn_array a, qn_dtype dtype)
{
    qi_sharded matrix = qi_lowered_sparse(a);
    matrix.local = qn_astype(matrix.local, dtype);
    return qi_global_sparse(&matrix);
}

/* What the gradient of a product keeps of its matrix. */
typedef struct kept_matrix {
    qi_counted counted;
    qn_context *ctx;
    qi_array array; /* it holds a reference to the storage */
} kept_matrix;

static void destroy_kept(qi_counted *counted)
{
    qi_storage_release(((kept_matrix *)counted)->ctx, ((kept_matrix *)counted)->array.storage);
    free(counted);
}

/* The inputs are the dense factor and the matrix's values, which get no gradient. */
static void product_vjp(qn_context *ctx, const qi_vjp *call)
{
    qn_array matrix = qi_wrap_view(ctx, &((const kept_matrix *)call->attachment)->array);
    call->gradients[0] = qn_matmul(qn_adjoint(matrix), call->cotangents[0]);
}

static qn_array with_history(qn_array product, qn_array matrix, qn_array dense)
{
    static const qi_primitive PRODUCT = {"a sharded sparse product", .vjp = product_vjp};
    qn_context *ctx = product.context;
    const qi_array *array = qi_array_get_any(ctx, matrix);
    if (!array || (!qi_is_watched(dense) && !qi_is_watched(matrix)))
        return product;
    kept_matrix *kept = malloc(sizeof *kept);
    if (!kept)
        return qi_wrap(ctx, NULL);
    *kept = (kept_matrix){{1, destroy_kept}, ctx, *array};
    array->storage->references++;
    const qn_array inputs[] = {dense, qi_wrap(ctx, qi_node_retain(array->storage->node))};
    qi_with_history(ctx, &(qi_application){&PRODUCT, NULL, 0, &kept->counted, 2, 1}, inputs,
                    &product, &product);
    qi_counted_release(&kept->counted);
    return product;
}

static qn_array times_dense(qn_array a, qn_array dense)
{
    qn_context *ctx = a.context;
    qi_sharded matrix = split_matrix(a), product = {qi_no_array(ctx)};
    const qi_sharded x = lowered(dense);
    if (!matrix.split && x.split && x.split->axis == 0)
        matrix = (qi_sharded){qi_sparse_part_for(&matrix, qi_split_along(ctx, x.split, 1)),
                              qi_split_along(ctx, x.split, 1)};
    if (!matrix.split) {
        product = (qi_sharded){qn_matmul(matrix.local, x.local), x.split, x.is_generated};
    } else if (matrix.split->axis == 0) {
        product = (qi_sharded){qn_matmul(matrix.local, qi_whole(&x)), matrix.split};
    } else {
        qn_array rows = qi_part_for(&x, qi_split_along(ctx, matrix.split, 0));
        qn_dtype dtype = qn_dtype_of(qn_matmul(matrix.local, rows));
        qn_array partial = qn_matmul(matrix.local, qn_astype(rows, qi_computed_as(dtype)));
        product.local = qn_astype(qi_allreduced(partial, QI_REDUCE_SUM, false), dtype);
    }
    return with_history(qi_global_of(&product), a, dense);
}

qn_array qi_global_sparse_product(qn_array a, qn_array b)
{
    if (!qn_is_sparse(b))
        return times_dense(a, b);
    if (!qn_is_sparse(a))
        return qn_transpose(times_dense(qn_transpose(b), qn_transpose(a)));
    qi_sharded left = qi_lowered_sparse(a), right = qi_lowered_sparse(b);
    if (right.split || (left.split && left.split->axis != 0))
        qi_refuse_sharded(a.context, " for two sharded sparse matrices");
    left.local = qn_matmul(left.local, right.local);
    left.is_generated |= right.is_generated;
    return qi_global_sparse(&left);
}

qn_array qi_global_tosparse(qn_array a)
{
    qi_sharded dense = qi_lowered(a);
    if (qi_is_watched(a))
        qi_refuse_sharded(a.context, " with a gradient for the entries of a sparse matrix");
    if (dense.split && (dense.split->axis != 0 || !qi_is_in_rank_order(dense.split)))
        dense = qi_resplit(&dense, qi_fair_split(a.context, 0, qn_dim(a, 0)));
    dense.local = qn_tosparse(dense.local);
    return qi_global_sparse(&dense);
}

qn_array qi_global_todense(qn_array a)
{
    qi_sharded matrix = split_matrix(a);
    matrix.local = qn_todense(matrix.local);
    return qi_without_gradient(qi_global_of(&matrix), a);
}

static qn_array diagonal_of(qn_array a, int64_t offset)
{
    qn_context *ctx = a.context;
    const qi_sharded matrix = split_matrix(a);
    if (!matrix.split)
        return qi_no_array(ctx);
    offset = qi_max(-QN_MAX_SPARSE, qi_min(offset, QN_MAX_SPARSE));
    int axis = matrix.split->axis;
    const int64_t corner[] = {qi_max(-offset, 0), qi_max(offset, 0)};
    int64_t length = qi_max(0, qi_min(qn_dim(a, 0) - corner[0], qn_dim(a, 1) - corner[1]));
    qi_split *split = qi_new_split(ctx, 0, length);
    for (int rank = 0; rank < split->count; rank++) {
        qi_range own = matrix.split->ranges[rank];
        own = (qi_range){own.first - corner[axis], own.end - corner[axis]};
        split->ranges[rank] = qi_overlap(own, (qi_range){0, length});
    }
    int64_t first = qi_own_range(ctx, matrix.split).first;
    qn_array local = qn_diagonal_axes(matrix.local, offset + (axis ? -first : first), 0, 1);
    return qi_without_gradient(qi_global_of(&(qi_sharded){local, split}), a);
}

qn_array qi_global_sparse_diagonal(qn_array a, int64_t offset)
{
    qn_scope scope = qn_scope_begin(a.context);
    return qn_scope_return(scope, diagonal_of(a, offset));
}

int64_t qi_global_sparse_count(qn_array a)
{
    qn_context *ctx = a.context;
    qn_scope scope = qn_scope_begin(ctx);
    const qi_sharded matrix = qi_lowered_sparse(a);
    int64_t count = qn_sparse_count(matrix.local);
    const qn_communicator *ranks = qi_communicator(ctx);
    if (matrix.split && qi_check_not_recording(ctx) && !ctx->status)
        ranks->allreduce(0, QN_ALLREDUCE_SUM, QN_I64, &count, 1, true, ranks->user);
    qn_scope_end(scope);
    return count;
}
