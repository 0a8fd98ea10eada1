/* Chooses among Quern's own kernels for a matrix product, and fuses work into the one chosen. */
#include "schedule/survey.h"
#include "topics/linalg/gemm_kernel.h"
#include "topics/linalg/tensor_cores.h"

#include <quern/reduce.h>
#include <quern/view.h>

/* Storing a factor first costs about this much for each element, in the units of QI_COST_LOAD. */
enum { COST_OF_STORING = 6 };

typedef struct method {
    bool (*launch)(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut);
    qi_gemm_cut cut;
} method;

static method choose_method(qn_context *ctx, const qi_gemm *gemm)
{
    if (ctx->device.tuning.chunks)
        return (method){qi_launch_blocks, qi_cut_blocks(ctx, gemm)};
    bool has_wgmma = qi_has_wgmma(ctx, gemm);
    if (has_wgmma && qi_suits_panels(ctx, gemm) && qi_cores_work(ctx, gemm, QI_CORES_PANELS))
        return (method){qi_launch_panels, qi_cut_panels(gemm)};
    if (has_wgmma && qi_suits_terms(ctx, gemm) && qi_cores_work(ctx, gemm, QI_CORES_TERMS))
        return (method){qi_launch_terms, qi_cut_terms(ctx, gemm)};
    int items = ctx->device.tuning.group_size;
    qi_gemm_cut cut = qi_cut_tiles(ctx, gemm, items, qi_has_mma(ctx, gemm));
    if (cut.uses_cores && !qi_cores_work(ctx, gemm, QI_CORES_TILES))
        cut = qi_cut_tiles(ctx, gemm, items, false);
    return (method){qi_launch_tiles, cut};
}

static int run_of(const qn_context *ctx, const qi_gemm *gemm)
{
    return (ctx->device.tuning.chunks ? 64 : 16) / qi_types[gemm->dtype].size;
}

/* A factor is read once for each tile along the other one, and again for each matrix that it is
 * broadcast to. A reader's runs must be aligned, also where a tile starts. */
static bool is_worth_fusing(qn_context *ctx, const qi_gemm *gemm, const qi_gemm_cut *cut,
                            const qi_factor *factor)
{
    bool is_left = factor == &gemm->left;
    int run = run_of(ctx, gemm);
    int64_t lines = is_left ? cut->rows : cut->columns;
    int64_t tiles = is_left ? qi_divide_up(gemm->right.lines, cut->columns)
                            : qi_divide_up(gemm->left.lines, cut->rows);
    if (!ctx->device.tuning.fusion || !qi_has_runs(ctx, gemm, factor, run))
        return false;
    if (!qi_lies_along_depth(factor) && lines < factor->lines && lines % run)
        return false;
    double reads = (double)tiles * (double)qi_gemm_batches(gemm) * (double)factor->lines *
                   (double)gemm->depth / (double)factor->source->size;
    qi_survey(factor->source, ++ctx->stamp);
    /* One computation is needed either way, but it would keep the tensor cores waiting. */
    double extra = cut->uses_cores ? reads : reads - 1;
    return extra * factor->source->visit.cost <= COST_OF_STORING;
}

static void store_unless_fused(qn_context *ctx, const qi_gemm *gemm, const qi_gemm_cut *cut,
                               qi_factor *factor)
{
    if (factor->buffer || ctx->status)
        return;
    if (factor->source->kind != QI_NODE_DATA && is_worth_fusing(ctx, gemm, cut, factor))
        return;
    if (!factor->source->reason)
        factor->source->reason = "a matrix product reads it many times, or out of order";
    factor->buffer = qi_computed(ctx, factor->source, NULL);
}

static bool needs_wide(const qn_context *ctx, const qi_gemm *gemm, int64_t results)
{
    int64_t longest =
        qi_max(qi_max(gemm->left.source->size, gemm->right.source->size), gemm->depth);
    int parts = 1 + qi_is_complex(gemm->dtype);
    return ctx->device.info.features & QN_HAS_INT64 &&
           qi_max(longest, results) > INT32_MAX / 2 / parts;
}

/* With `partials`, the kernel writes there and has no epilogue. */
static void launch(qn_context *ctx, const qi_gemm *gemm, const method *how, bool wide,
                   qi_buffer *partials)
{
    qi_reader fused[3];
    int opened = 0, spare_bytes = (wide ? 2 : 1) * QI_GEMM_ARGUMENT_BYTES;
    qi_gemm_job job = {gemm, run_of(ctx, gemm), wide, .partials = partials};
    for (int side = 0; side < 2 && !ctx->status; side++) {
        const qi_factor *factor = side ? &gemm->right : &gemm->left;
        if (factor->buffer)
            continue;
        qi_reader *reader = &fused[opened++];
        /* Each reader leaves the later ones their share of the arguments. */
        int later = (ctx->device.tuning.argument_bytes - spare_bytes) / 2;
        qi_reader_open_as(ctx, reader, side ? "right" : "left", &factor->source, 1, job.run,
                          spare_bytes + later);
        spare_bytes += qi_fused_bytes(reader);
        job.readers[side] = reader;
    }
    if (!partials && !ctx->status) {
        job.epilogue = &fused[opened];
        qi_epilogue_open(ctx, &fused[opened++], job.run, spare_bytes);
    }
    if (!ctx->status)
        how->launch(ctx, &job, &how->cut);
    while (opened)
        qi_reader_close(&fused[--opened]);
}

qn_array qi_gemm_own(qn_context *ctx, qi_gemm *gemm, const qn_shape *shape)
{
    method how = choose_method(ctx, gemm);
    int64_t parts = qi_divide_up(gemm->depth, how.cut.span), results = qi_shape_size(shape);
    double bytes = (double)results * (double)parts * qi_types[gemm->dtype].size;
    if (bytes > (double)QI_MAX_SIZE) {
        qi_raise(ctx, QN_ERROR_MEMORY, "the product needs %g bytes", bytes);
        return qi_no_array(ctx);
    }
    store_unless_fused(ctx, gemm, &how.cut, &gemm->left);
    store_unless_fused(ctx, gemm, &how.cut, &gemm->right);
    bool wide = needs_wide(ctx, gemm, parts * results);
    if (parts == 1) {
        launch(ctx, gemm, &how, wide, NULL);
        return qi_no_array(ctx);
    }
    qi_buffer *partials = ctx->status ? NULL : qi_buffer_for(ctx, gemm->dtype, parts * results);
    if (partials)
        launch(ctx, gemm, &how, wide, partials);
    qn_shape stacked = QN_SHAPE(parts, results);
    qn_array total = qn_sum_axes(qi_wrap_buffer(ctx, gemm->dtype, &stacked, partials), QN_AXES(0));
    return qn_reshape(qn_astype(total, gemm->dtype), *shape);
}
