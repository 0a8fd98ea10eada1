/* Makes blocks from arrays and arrays from blocks, and updates a block by a product. */
#include "topics/factor/block.h"

#include "topics/factor/team.h"

#include <stdlib.h>

extern const char qi_cl_factor_blocks[];

/* Takes over the reference to `buffer`, and gives it to the scope. */
static qi_block own(qn_context *ctx, qi_buffer *buffer, qn_dtype dtype, const qn_shape *shape)
{
    qi_wrap_buffer(ctx, dtype, shape, buffer);
    const int64_t *dims = shape->dims;
    return (qi_block){.ctx = ctx,
                      .buffer = ctx->status ? NULL : buffer,
                      .dtype = dtype,
                      .count = dims[0],
                      .rows = dims[1],
                      .columns = dims[2],
                      .step = dims[1] * dims[2],
                      .down = dims[2],
                      .across = 1};
}

qi_block qi_block_new(qn_context *ctx, qn_dtype dtype, int64_t count, int64_t rows, int64_t columns)
{
    qn_shape shape = QN_SHAPE(count, rows, columns);
    qi_buffer *buffer = ctx->status ? NULL : qi_buffer_for(ctx, dtype, qi_shape_size(&shape));
    return own(ctx, buffer, dtype, &shape);
}

qi_block qi_block_of(qn_array stack)
{
    qn_context *ctx = stack.context;
    qn_shape shape = qn_shape_of(stack);
    qi_node *node = qi_read(ctx, stack);
    qi_buffer *buffer = node ? qi_computed(ctx, node, NULL) : NULL;
    qi_node_release(node);
    qi_block block = own(ctx, buffer, qn_dtype_of(stack), &shape);
    block.is_read_only = true;
    return block;
}

qi_block qi_block_copy(qn_array stack)
{
    qn_context *ctx = stack.context;
    qn_shape shape = qn_shape_of(stack);
    qi_block block =
        qi_block_new(ctx, qn_dtype_of(stack), shape.dims[0], shape.dims[1], shape.dims[2]);
    qi_node *node = qi_read(ctx, stack);
    qi_layout layout;
    qi_layout_dense(&layout, &shape);
    if (node)
        qi_evaluate_into(ctx, node, block.buffer, &layout);
    qi_node_release(node);
    return block;
}

qn_array qi_block_array(qi_block block)
{
    qn_context *ctx = block.ctx;
    if (ctx->status)
        return qi_no_array(ctx);
    qn_shape all = QN_SHAPE(block.count * block.step);
    qn_array flat = qi_wrap_buffer(ctx, block.dtype, &all, qi_buffer_retain(block.buffer));
    const qi_array *whole = qi_array_get(ctx, flat);
    if (!whole)
        return qi_no_array(ctx);
    qi_array view = *whole;
    view.layout = (qi_layout){QN_SHAPE(block.count, block.rows, block.columns),
                              block.offset,
                              {block.step, block.down, block.across}};
    return qi_wrap_view(ctx, &view);
}

qi_block qi_block_part(qi_block block, int64_t top, int64_t bottom, int64_t left, int64_t right)
{
    block.offset += top * block.down + left * block.across;
    block.rows = bottom - top;
    block.columns = right - left;
    return block;
}

qi_block qi_block_transposed(qi_block block)
{
    qi_block result = block;
    result.rows = block.columns;
    result.columns = block.rows;
    result.down = block.across;
    result.across = block.down;
    return result;
}

void qi_block_subtract_product(qi_block target, qn_array left, qn_array right)
{
    enum { PIECE = 512 };
    qn_context *ctx = target.ctx;
    qn_scope scope = qn_scope_begin(ctx);
    if (llabs(target.down) < llabs(target.across)) {
        /* The kernel goes along rows, which must be the way that memory runs. */
        qn_array first = qi_transposed(right);
        right = qi_transposed(left);
        left = first;
        target = qi_block_transposed(target);
    }
    qi_block product = qi_block_of(qn_matmul(left, right));
    int64_t pieces = qi_divide_up(target.rows * target.columns, PIECE);
    qi_team team = {.like = &target, .jobs = target.count * pieces, .size = 256};
    if (qi_team_open(&team, qi_cl_factor_blocks, "subtract_block")) {
        qi_team_block(&team, &target);
        qi_arg_input(&team.args, product.buffer);
        qi_team_ints(&team, QI_INTS(target.rows, target.columns, PIECE, pieces));
        qi_team_launch(&team);
    }
    qn_scope_end(scope);
}

void qi_require(qn_array holds, qi_fault fault)
{
    enum { PIECE = 1024 };
    int64_t count = qn_dim(holds, 0);
    qn_array all = qn_all_axes(qn_reshape(holds, QN_SHAPE(count, 1, 1, -1)), QN_AXES(-1));
    qi_block flags = qi_block_of(all);
    flags.dtype = QN_F32; /* one kernel serves every type */
    qi_team team = {.like = &flags, .jobs = qi_divide_up(count, PIECE), .size = 256};
    if (qi_team_open(&team, qi_cl_factor_blocks, "report_false")) {
        qi_arg_input(&team.args, flags.buffer);
        qi_team_ints(&team, QI_INTS(PIECE, fault));
        qi_team_launch(&team);
    }
}

void qi_require_finite(qn_array stack)
{
    qi_require(qn_isfinite(stack), QI_FAULT_NOT_FINITE);
}
