/* Shapes and launches float32 products that Hopper's tensor cores take without packing. */
#include "topics/linalg/gemm_kernel.h"
#include "topics/linalg/tensor_cores.h"

extern const char qi_cl_gemm_terms[];

enum { TILE = 64, SLAB = 32, GROUPS_PER_UNIT = 3 };

/* Below this many multiply-adds, the second launch costs more than the cores save. */
static const double LEAST_WORK = 0x1p28;

qi_gemm_cut qi_cut_terms(const qn_context *ctx, const qi_gemm *gemm)
{
    qi_gemm_cut cut = {
        .rows = TILE, .columns = TILE, .slice = SLAB, .group_size = 2 * TILE, .uses_cores = true};
    cut.span =
        qi_choose_span(gemm, &cut, GROUPS_PER_UNIT * (int64_t)ctx->device.info.compute_units);
    return cut;
}

bool qi_suits_terms(const qn_context *ctx, const qi_gemm *gemm)
{
    if (gemm->dtype != QN_F32 || gemm->halves)
        return false;
    if (ctx->device.tuning.tensor_cores != QI_CORES_WHERE_FASTER)
        return ctx->device.tuning.tensor_cores == QI_CORES_TERMS;
    qi_gemm_cut cut = qi_cut_terms(ctx, gemm);
    double results =
        (double)qi_gemm_batches(gemm) * (double)gemm->left.lines * (double)gemm->right.lines;
    double tiled_results = (double)qi_gemm_tiles(gemm, TILE, TILE) * TILE * TILE;
    bool fills_tiles = results >= 0.7 * tiled_results && gemm->depth >= SLAB;
    bool fills_device =
        4 * qi_gemm_groups(gemm, &cut) >= 3 * (int64_t)ctx->device.info.compute_units;
    return fills_tiles && fills_device && results * (double)gemm->depth >= LEAST_WORK;
}

bool qi_launch_terms(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut)
{
    qi_text text = {0};
    qi_gemm_preamble(ctx, job, true, &text);
    qi_kernel *kernel = qi_wgmma_kernel(ctx, qi_cl_gemm_terms, "multiply_terms", &text);
    qi_text_free(&text);
    int64_t groups = qi_gemm_groups(job->gemm, cut);
    qi_verdicts verdicts = {kernel ? qi_buffer_for(ctx, QN_U8, groups) : NULL, TILE, TILE};
    if (!verdicts.buffer)
        return false;

    qi_arguments args;
    qi_gemm_start_arguments(&args, job, cut);
    qi_arg_buffer(&args, verdicts.buffer);
    bool ok = qi_launch_groups(ctx, kernel, groups, cut->group_size, &args) &&
              qi_launch_plain_rest(ctx, job, cut->span, &verdicts);
    qi_buffer_release(verdicts.buffer);
    return ok;
}
