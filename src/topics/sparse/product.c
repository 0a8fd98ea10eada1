/* Multiplies sparse matrices with dense vectors and matrices. */
#include "topics/sparse/product.h"

#include "graph/promote.h"
#include "topics/sparse/sharded.h"

#include <quern/view.h>

extern const char qi_cl_sparse_numbers[], qi_cl_sparse_rows[], qi_cl_sparse_product[];

enum {
    LONGEST_SHORT_ROW = 9,  /* up to here, a work-item takes a row */
    CHUNK_ELEMENTS = 16384, /* the least that is worth another of a CPU's threads */
    MOST_CHUNKS = 2048,     /* short chunks keep the solvers' sums accurate */
    BAND = 32,              /* columns of a dense matrix that a group takes */
    MOST_GROUPS_ACROSS = 1024
};

static int64_t most_groups(const qn_context *ctx)
{
    int64_t groups = qi_ample_groups(&ctx->device);
    return ctx->device.tuning.chunks ? qi_max(groups, MOST_CHUNKS) : groups;
}

int64_t qi_groups_for(const qn_context *ctx, int64_t count)
{
    const qi_tuning *tuning = &ctx->device.tuning;
    int64_t wanted = qi_divide_up(count, tuning->chunks ? CHUNK_ELEMENTS : tuning->group_size);
    return qi_max(1, qi_min(wanted, most_groups(ctx)));
}

qi_grid qi_looping_grid(const qn_context *ctx, const qi_kernel *kernel, int64_t groups)
{
    return qi_grid_of_groups(groups, qi_min(ctx->device.tuning.group_size,
                                            qi_power_below((int64_t)kernel->max_group_size)));
}

void qi_add_numbers_source(qi_text *source, const qn_context *ctx, qn_dtype dtype)
{
    /* Unsigned, so that integers wrap. */
    qi_add_types(source, "number_",
                 qi_is_signed(dtype) ? qi_dtype_find('u', qi_types[dtype].size) : dtype, 1);
    qi_text_add(source, "#define IS_COMPLEX %d\n#define GROUP %d\n%s%s", qi_is_complex(dtype),
                ctx->device.tuning.group_size, qi_cl_sparse_numbers, qi_cl_group);
}

static int short_rows(const qi_pattern *pattern)
{
    if (pattern->longest > LONGEST_SHORT_ROW || pattern->piece_count)
        return 0;
    return pattern->longest | 1; /* fewer variants to compile */
}

void qi_multiplier_source(const qi_multiplier *multiplier, qi_text *source)
{
    const qi_pattern *pattern = multiplier->pattern;
    bool chunks = pattern->offsets->context->device.tuning.chunks;
    qi_text_add(source, "typedef %s entry;\n#define TILE %d\n#define SHORT_ROWS %d\n",
                qi_types[multiplier->stored].stored, pattern->tile,
                chunks ? 0 : short_rows(pattern));
    qi_text_add(source, "#define ENTRY_TIMES(a, b) %s\n",
                qi_is_complex(multiplier->stored) ? "times((number)((a).x, (a).y), b)"
                                                  : "((real)(a) * (b))");
    qi_text_put(source, qi_cl_sparse_rows);
}

static bool open_rows(qn_context *ctx, qi_multiplier *multiplier, qi_csr csr, qn_dtype dtype,
                      int32_t width)
{
    *multiplier = (qi_multiplier){.dtype = dtype, .width = width};
    multiplier->pattern = qi_pattern_retain(csr.pattern);
    /* A kernel converts the entries as it reads them, unless they are halves or would lose bits. */
    qn_dtype stored = csr.values->dtype;
    bool as_stored = stored != QN_F16 && (stored == dtype || !qi_is_complex(stored));
    multiplier->stored = as_stored ? stored : dtype;
    qi_node *values = qi_node_cast(qi_node_retain(csr.values), multiplier->stored);
    multiplier->values = values || qi_fail_memory(ctx) ? qi_computed(ctx, values, NULL) : NULL;
    qi_node_release(values);
    if (multiplier->values && csr.pattern->piece_count)
        multiplier->piece_sums =
            qi_buffer_for(ctx, dtype, (int64_t)csr.pattern->piece_count * width);
    qi_add_numbers_source(&multiplier->source, ctx, dtype);
    qi_text_put(&multiplier->source, "typedef global number *sink;\n"
                                     "#define emit(out, row, sum) ((*(out))[row] = (sum))\n");
    qi_multiplier_source(multiplier, &multiplier->source);
    return !ctx->status;
}

bool qi_multiplier_open(qn_context *ctx, qi_multiplier *multiplier, qn_array a, qn_dtype dtype,
                        int32_t width)
{
    qi_csr csr;
    *multiplier = (qi_multiplier){NULL};
    return qi_csr_of(ctx, a, &csr) && open_rows(ctx, multiplier, csr, dtype, width);
}

void qi_multiplier_close(qi_multiplier *multiplier)
{
    qi_pattern_release(multiplier->pattern);
    qi_buffer_release(multiplier->values);
    qi_buffer_release(multiplier->piece_sums);
    qi_text_free(&multiplier->source);
    *multiplier = (qi_multiplier){NULL};
}

/* Launches `groups` by `across` groups of a kernel of sparse_product.cl. */
static bool launch(qn_context *ctx, const qi_multiplier *multiplier, const char *name,
                   int64_t groups, int64_t across, const qi_arguments *args)
{
    qi_kernel *kernel = qi_kernel_get(ctx, qi_cl_sparse_product, name, &multiplier->source);
    if (!kernel)
        return false;
    qi_grid grid = qi_looping_grid(ctx, kernel, groups);
    grid.rank = 2;
    grid.items[1] = (size_t)across;
    grid.group[1] = 1;
    return qi_launch(ctx, kernel, &grid, args);
}

static bool sum_pieces(qn_context *ctx, const qi_multiplier *multiplier, const qi_buffer *x)
{
    const qi_pattern *pattern = multiplier->pattern;
    qi_arguments args;
    args.count = 0;
    qi_arg_buffer(&args, pattern->pieces);
    qi_arg_buffer(&args, pattern->indices);
    qi_arg_buffer(&args, multiplier->values);
    qi_arg_buffer(&args, x);
    qi_arg_buffer(&args, multiplier->piece_sums);
    qi_arg_int(&args, pattern->piece_count);
    qi_arg_int(&args, multiplier->width);
    return launch(ctx, multiplier, "sparse_pieces", qi_min(pattern->piece_count, most_groups(ctx)),
                  qi_min(multiplier->width, MOST_GROUPS_ACROSS), &args);
}

static bool goes_by_blocks(const qn_context *ctx, const qi_multiplier *multiplier)
{
    return ctx->device.tuning.chunks || !short_rows(multiplier->pattern) || multiplier->width > 1;
}

bool qi_multiplier_begin(qn_context *ctx, const qi_multiplier *multiplier, const qi_buffer *x,
                         qi_arguments *args)
{
    const qi_pattern *pattern = multiplier->pattern;
    qi_arg_buffer(args, pattern->offsets);
    qi_arg_buffer(args, pattern->indices);
    qi_arg_buffer(args, multiplier->values);
    qi_arg_buffer(args, goes_by_blocks(ctx, multiplier) ? pattern->blocks : NULL);
    qi_arg_buffer(args, multiplier->piece_sums);
    qi_arg_int(args, pattern->block_count);
    qi_arg_int(args, pattern->rows);
    return !pattern->piece_count || sum_pieces(ctx, multiplier, x);
}

int64_t qi_multiplier_groups(const qn_context *ctx, const qi_multiplier *multiplier)
{
    const qi_pattern *pattern = multiplier->pattern;
    if (ctx->device.tuning.chunks)
        return qi_groups_for(ctx, (int64_t)pattern->rows + pattern->count);
    if (!goes_by_blocks(ctx, multiplier))
        return qi_groups_for(ctx, pattern->rows);
    return qi_max(1, qi_min(pattern->block_count, most_groups(ctx)));
}

static bool multiply(qn_context *ctx, const qi_multiplier *multiplier, const qi_buffer *x,
                     const qi_buffer *y)
{
    qi_arguments args;
    args.count = 0;
    if (!qi_multiplier_begin(ctx, multiplier, x, &args))
        return false;
    qi_arg_buffer(&args, x);
    qi_arg_buffer(&args, y);
    int64_t groups = qi_multiplier_groups(ctx, multiplier), width = multiplier->width;
    if (width == 1)
        return launch(ctx, multiplier, "sparse_times_vector", groups, 1, &args);
    int64_t band = qi_max(BAND, qi_divide_up(width, 32768));
    qi_arg_int(&args, (int32_t)width);
    qi_arg_int(&args, (int32_t)band);
    return launch(ctx, multiplier, "sparse_times_matrix", groups, qi_divide_up(width, band), &args);
}

qn_array qi_pattern_list(qn_context *ctx, qi_pattern *pattern, qi_list list)
{
    qi_buffer *buffers[] = {pattern->offsets, pattern->indices, pattern->blocks, pattern->pieces};
    const int64_t counts[] = {(int64_t)pattern->rows + 1, pattern->count,
                              4 * ((int64_t)pattern->block_count + 1),
                              2 * (int64_t)pattern->piece_count};
    if (!pattern->nodes[list])
        pattern->nodes[list] = qi_node_data(QN_I32, &(qn_shape){1, {counts[list]}},
                                            &qi_buffer_retain(buffers[list])->counted);
    return qi_wrap(ctx, qi_node_retain(pattern->nodes[list]));
}

enum { OFFSETS, INDICES, VALUES, DENSE, BLOCKS, PIECES, INPUTS };

/* Puts a pattern together again from the inputs, which may have other buffers at each replay. */
static void launch_product(qn_context *ctx, const void *parameters, const qn_array *inputs,
                           qn_array *outputs)
{
    const qi_sparse_product_parameters *p = parameters;
    qi_pattern pattern = {{1},
                          (int32_t)qn_size(inputs[OFFSETS]) - 1,
                          p->columns,
                          (int32_t)qn_size(inputs[INDICES]),
                          p->longest,
                          .tile = p->tile,
                          .block_count = (int32_t)(qn_size(inputs[BLOCKS]) / 4) - 1};
    pattern.offsets = qi_elements_of(inputs[OFFSETS]);
    pattern.indices = qi_elements_of(inputs[INDICES]);
    pattern.blocks = qi_elements_of(inputs[BLOCKS]);
    if (p->longest > p->tile) {
        pattern.piece_count = (int32_t)(qn_size(inputs[PIECES]) / 2);
        pattern.pieces = qi_elements_of(inputs[PIECES]);
    }
    qn_dtype dtype = qn_dtype_of(inputs[DENSE]);
    qn_shape shape = qn_shape_of(inputs[DENSE]);
    shape.dims[0] = pattern.rows;
    qi_multiplier multiplier = {NULL};
    qi_buffer *x = qi_elements_of(inputs[DENSE]), *y = NULL;
    const qi_csr csr = {&pattern, qi_read(ctx, inputs[VALUES])};
    if (csr.values &&
        open_rows(ctx, &multiplier, csr, dtype, shape.rank == 2 ? (int32_t)shape.dims[1] : 1))
        y = qi_buffer_for(ctx, dtype, qi_shape_size(&shape));
    if (y)
        multiply(ctx, &multiplier, x, y);
    outputs[0] = qi_wrap_buffer(ctx, dtype, &shape, y);
    qi_multiplier_close(&multiplier);
    qi_node_release(csr.values);
    qi_buffer *held[] = {x, pattern.offsets, pattern.indices, pattern.blocks, pattern.pieces};
    for (size_t i = 0; i < QI_COUNT(held); i++)
        qi_buffer_release(held[i]);
}

const qi_primitive qi_sparse_product_primitive = {
    "sparse_product", QI_FUSION_OPAQUE, .body = launch_product, .vjp = qi_sparse_product_vjp};

/* `dense` is a vector or a matrix that fits. */
static qn_array sparse_times_dense(qn_context *ctx, qn_array a, qn_array dense)
{
    qn_dtype dtype = qi_fit(ctx, qi_promote(qn_dtype_of(a), qn_dtype_of(dense)));
    qn_dtype working = qi_product_type(dtype);
    qn_shape shape = qn_shape_of(dense);
    shape.dims[0] = qn_dim(a, 0);
    int64_t width = shape.rank == 2 ? shape.dims[1] : 1;
    if (width > QN_MAX_SPARSE)
        qi_raise(ctx, QN_ERROR_LIMIT, "the dense matrix may have %d columns, not %lld",
                 QN_MAX_SPARSE, (long long)width);
    if (ctx->status || !qn_sparse_count(a) || !width)
        return qn_zeros(ctx, dtype, shape);

    qi_csr csr;
    if (!qi_csr_of(ctx, a, &csr) || !qi_check_new(ctx, &working, &shape))
        return qi_no_array(ctx);
    qi_pattern *pattern = csr.pattern;
    qn_array inputs[INPUTS];
    inputs[OFFSETS] = qi_pattern_list(ctx, pattern, QI_LIST_OFFSETS);
    inputs[INDICES] = qi_pattern_list(ctx, pattern, QI_LIST_INDICES);
    inputs[VALUES] = qi_csr_values(ctx, &csr);
    inputs[DENSE] = qn_astype(dense, working);
    inputs[BLOCKS] = qi_pattern_list(ctx, pattern, QI_LIST_BLOCKS);
    if (pattern->piece_count)
        inputs[PIECES] = qi_pattern_list(ctx, pattern, QI_LIST_PIECES);
    const qi_sparse_product_parameters p = {pattern->columns, pattern->longest, pattern->tile};
    qn_array product =
        qi_apply_for_one(&qi_sparse_product_primitive, &p, sizeof p, inputs,
                         pattern->piece_count ? INPUTS : PIECES, (qi_spec){working, shape});
    return qn_astype(product, dtype);
}

qn_array qi_sparse_matmul(qn_context *ctx, qn_array a, qn_array b)
{
    if (!qi_array_get_any(ctx, a) || !qi_array_get_any(ctx, b))
        return qi_no_array(ctx);
    qn_shape left = qn_shape_of(a), right = qn_shape_of(b);
    if (qi_min(left.rank, right.rank) < 1 || qi_max(left.rank, right.rank) > 2)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "a sparse matrix multiplies a vector or a matrix, but the shapes are %s and %s",
                 qi_shape_show(&left).text, qi_shape_show(&right).text);
    else if (left.dims[left.rank - 1] != right.dims[0])
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "shapes %s and %s do not fit: the inner lengths are %lld and %lld",
                 qi_shape_show(&left).text, qi_shape_show(&right).text,
                 (long long)left.dims[left.rank - 1], (long long)right.dims[0]);
    if (ctx->status)
        return qi_no_array(ctx);
    if (qi_has_global((const qn_array[]){a, b}, 2))
        return qi_global_sparse_product(a, b);
    if (qn_is_sparse(a) && qn_is_sparse(b))
        return qi_sparse_times_sparse(ctx, a, b);
    if (qn_is_sparse(a))
        return sparse_times_dense(ctx, a, b);
    return qn_transpose(sparse_times_dense(ctx, qn_transpose(b), qn_transpose(a)));
}
