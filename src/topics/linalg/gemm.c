/* Shapes and launches Quern's own kernels for matrix products. */
#include "topics/linalg/gemm.h"

#include "runtime/launch.h"
#include "topics/linalg/arithmetic.h"

#include <stdlib.h>

extern const char qi_cl_gemm_blocks[];
extern const char qi_cl_gemm_tiles[];

enum {
    LONGEST_SUM = 1 << 16, /* in one accumulator, so that a long float sum stays accurate */
    SHORTEST_PART = 256    /* of a sum that is cut to keep the device busy */
};

/* How the work is cut: each group sums `span` of the depth for one block of one result. */
typedef struct division {
    qi_kernel *kernel;
    int group_size;
    int blocks_per_group;
    int64_t rows, columns;
    int64_t span;
    int64_t slice;      /* the depth that local memory holds at a time */
    size_t local_bytes; /* for a kernel that takes its local memory as an argument */
} division;

static int64_t count_blocks(const qi_gemm *gemm, int64_t rows, int64_t columns)
{
    return gemm->batches[0] * gemm->batches[1] * qi_divide_up(gemm->left.lines, rows) *
           qi_divide_up(gemm->right.lines, columns);
}

static bool cut_blocks(qn_context *ctx, const qi_gemm *gemm, bool wide, division *cut)
{
    const qn_device_info *info = &ctx->device.info;
    int64_t size = qi_types[gemm->dtype].size, parts = 1 + qi_is_complex(gemm->dtype);
    int64_t width = 64 / size;
    /* A strip is as many 64-byte sums as the registers hold. */
    int64_t strip = info->preferred_float_width >= 16 ? 12 : 6;
    int64_t room = qi_min((int64_t)info->local_memory_bytes * 3 / 4, 256 << 10);
    cut->group_size = cut->blocks_per_group = 1;
    cut->rows = qi_divide_up(gemm->left.lines, qi_divide_up(gemm->left.lines, 192));
    cut->columns = 512;
    while (count_blocks(gemm, cut->rows, cut->columns) < 4 * (int64_t)info->compute_units &&
           cut->rows + cut->columns > 160) {
        if (cut->columns > 64 && cut->columns > cut->rows)
            cut->columns /= 2;
        else
            cut->rows /= 2;
    }
    cut->rows = strip * qi_divide_up(cut->rows, strip);
    int64_t layer_bytes = cut->rows * size + parts * 64;
    cut->slice = qi_max(1, qi_min(room / layer_bytes, 256 / parts));
    cut->local_bytes = (size_t)(cut->slice * layer_bytes);

    qi_text preamble = {0};
    qi_write_arithmetic(&preamble, gemm->dtype, (int)(width * parts), wide);
    qi_text_add(&preamble, "#define STRIP %d\n", (int)strip);
    cut->kernel = qi_kernel_get(ctx, qi_cl_gemm_blocks, "multiply_blocks", &preamble);
    qi_text_free(&preamble);
    return cut->kernel != NULL;
}

static bool runs_along_depth(const qi_factor *factor)
{
    return llabs(factor->depth_stride) < llabs(factor->line_stride);
}

/* Whether `run` neighbours can be fetched as one aligned vector. */
static bool has_runs(const qi_factor *factor, int run)
{
    bool along = runs_along_depth(factor);
    int64_t others = factor->offset | factor->batch_strides[0] | factor->batch_strides[1] |
                     (along ? factor->line_stride : factor->depth_stride);
    return (along ? factor->depth_stride : factor->line_stride) == 1 && others % run == 0 &&
           !factor->buffer->unaligned;
}

static bool fits_locally(const qn_context *ctx, int tile, int slice, int size)
{
    return 4 * (uint64_t)slice * (uint64_t)(tile * size + 16) <=
           ctx->device.info.local_memory_bytes;
}

/* For a group of at most `side` by `side` work-items. It leaves the kernel NULL, with no error, if
 * local memory is too small for that. */
static bool cut_tiles_for(qn_context *ctx, const qi_gemm *gemm, bool wide, int side, division *cut)
{
    int64_t units = ctx->device.info.compute_units;
    int size = qi_types[gemm->dtype].size, run = 16 / size;
    int tile = side * (size < 16 ? 4 : 2), across = side, down = side;
    bool has_many_registers = ctx->device.driver == QI_DRIVER_NVIDIA;
    /* Twice the side needs half the fetches, if there is work enough to fill such tiles. */
    int64_t large_tiles = count_blocks(gemm, 2 * tile, 2 * tile);
    if (side > 1 && (size == 4 || has_many_registers) && large_tiles >= units &&
        qi_min(gemm->left.lines, gemm->right.lines) > tile) {
        tile *= 2;
        if (has_many_registers && side == 16 && size == 4 && large_tiles >= 2 * units)
            down /= 2;
    }
    int least_slice = (int)qi_max(run, across * down * run / tile);
    bool is_thick = size == 4 && tile == 8 * side && fits_locally(ctx, tile, side, size);
    int slice = (int)qi_max(least_slice, is_thick ? side : (side + 1) / 2);
    *cut = (division){.group_size = across * down,
                      .blocks_per_group = 1,
                      .rows = tile,
                      .columns = tile,
                      .slice = slice};
    if (side > 1 && !fits_locally(ctx, tile, slice, size))
        return true;

    qi_text preamble = {0};
    qi_write_arithmetic(&preamble, gemm->dtype, 16 / qi_types[qi_types[gemm->dtype].component].size,
                        wide);
    qi_text_add(&preamble,
                "#define TILE %d\n#define SLICE %d\n#define ACROSS %d\n#define DOWN %d\n", tile,
                slice, across, down);
    qi_text_add(&preamble, "#define LEFT_ALONG_DEPTH %d\n#define RIGHT_ALONG_DEPTH %d\n",
                runs_along_depth(&gemm->left), runs_along_depth(&gemm->right));
    qi_text_add(&preamble, "#define LEFT_RUNS %d\n#define RIGHT_RUNS %d\n",
                has_runs(&gemm->left, run), has_runs(&gemm->right, run));
    cut->kernel = qi_kernel_get(ctx, qi_cl_gemm_tiles, "multiply_tiles", &preamble);
    qi_text_free(&preamble);
    return cut->kernel != NULL;
}

/* Takes the largest group that the device's local memory and the compiled kernel allow. */
static bool cut_tiles(qn_context *ctx, const qi_gemm *gemm, bool wide, division *cut)
{
    int64_t longest = qi_max(gemm->left.lines, gemm->right.lines);
    int64_t shortest = qi_min(gemm->left.lines, gemm->right.lines);
    int side = shortest > 32 ? 16 : longest > 16 ? 8 : 4;
    int most_items = ctx->device.tuning.group_size;
    for (; ctx->device.has_fast_local_memory && side > 1; side /= 2) {
        if (side * side > most_items)
            continue;
        if (!cut_tiles_for(ctx, gemm, wide, side, cut))
            return false;
        if (cut->kernel && cut->kernel->max_group_size >= (size_t)cut->group_size)
            return true;
    }
    if (!cut_tiles_for(ctx, gemm, wide, 1, cut))
        return false;
    cut->group_size = (int)qi_min(qi_min(most_items, 64), (int64_t)cut->kernel->max_group_size);
    cut->blocks_per_group = cut->group_size;
    return true;
}

static void add_factor(qi_arguments *args, const qi_factor *factor, bool wide)
{
    qi_arg_buffer(args, factor->buffer);
    const int64_t values[] = {factor->offset,           factor->lines,
                              factor->line_stride,      factor->depth_stride,
                              factor->batch_strides[0], factor->batch_strides[1]};
    for (size_t i = 0; i < QI_COUNT(values); i++)
        qi_arg_index(args, values[i], wide);
}

static int64_t choose_span(const qn_context *ctx, const qi_gemm *gemm, const division *cut)
{
    int64_t wanted = 2 * (int64_t)ctx->device.info.compute_units * cut->blocks_per_group;
    int64_t parts = qi_max(1, wanted / count_blocks(gemm, cut->rows, cut->columns));
    int64_t shortest = ctx->device.tuning.chunks ? 16 * SHORTEST_PART : SHORTEST_PART;
    int64_t span = qi_min(qi_max(qi_divide_up(gemm->depth, parts), shortest), LONGEST_SUM);
    return cut->slice * qi_divide_up(span, cut->slice);
}

qi_buffer *qi_gemm_own(qn_context *ctx, const qi_gemm *gemm, int64_t *parts)
{
    int64_t batches = gemm->batches[0] * gemm->batches[1];
    int64_t results = batches * gemm->left.lines * gemm->right.lines;
    double most_bytes = (double)results * qi_types[gemm->dtype].size *
                        (double)qi_divide_up(gemm->depth, LONGEST_SUM);
    if (most_bytes > (double)QI_MAX_SIZE) {
        qi_raise(ctx, QN_ERROR_MEMORY, "the product needs %g bytes", most_bytes);
        return NULL;
    }
    bool wide =
        (ctx->device.info.features & QN_HAS_INT64) &&
        (qi_needs_wide(gemm->left.buffer->bytes) || qi_needs_wide(gemm->right.buffer->bytes) ||
         most_bytes > INT32_MAX || gemm->depth > INT32_MAX / 2);
    division cut;
    if (!(ctx->device.tuning.chunks ? cut_blocks : cut_tiles)(ctx, gemm, wide, &cut))
        return NULL;
    cut.span = choose_span(ctx, gemm, &cut);
    *parts = qi_divide_up(gemm->depth, cut.span);
    qi_buffer *result = qi_buffer_for(ctx, gemm->dtype, *parts * results);
    if (!result)
        return NULL;

    qi_arguments args;
    args.count = 0;
    add_factor(&args, &gemm->left, wide);
    add_factor(&args, &gemm->right, wide);
    qi_arg_buffer(&args, result);
    qi_arg_index(&args, gemm->depth, wide);
    qi_arg_index(&args, batches, wide);
    qi_arg_index(&args, gemm->batches[1], wide);
    qi_arg_int(&args, (int32_t)cut.span);
    if (cut.local_bytes) {
        qi_arg_int(&args, (int32_t)cut.rows);
        qi_arg_int(&args, (int32_t)cut.columns);
        qi_arg_int(&args, (int32_t)cut.slice);
        qi_arg_local(&args, cut.local_bytes);
    }
    int64_t blocks = *parts * count_blocks(gemm, cut.rows, cut.columns);
    qi_grid grid = qi_grid_of_groups(qi_divide_up(blocks, cut.blocks_per_group), cut.group_size);
    if (qi_launch(ctx, cut.kernel, &grid, &args))
        return result;
    qi_buffer_release(result);
    return NULL;
}
