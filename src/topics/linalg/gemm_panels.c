/* Large products on Hopper's tensor cores: packs both factors as float16, judges which tiles that
 * serves, multiplies those, and leaves the rest to the plain kernel. Nothing is read back. */
#include "topics/linalg/gemm_kernel.h"
#include "topics/linalg/tensor_cores.h"

extern const char qi_cl_gemm_pack[], qi_cl_gemm_panels[], qi_cl_gemm_judge[], qi_cl_gemm_ring[];

enum {
    PANEL = 128, /* lines */
    SLAB = 64,   /* of the depth */
    SLAB_BYTES = PANEL * SLAB * 2,
    RECORD_BYTES = 16,
    PACK_GROUP = 256,
    MULTIPLY_GROUP = 288,
    /* The cores' sums of float16 round toward zero, which past this depth would begin to show. */
    MOST_DEPTH = 1 << 15
};

/* Complex numbers count as two reals, in the depth and in the lines on the right. */
typedef struct packing {
    int terms;
    bool scaled;
    int parts;
    int tile_panels; /* on the right */
    int64_t slabs, down, across;
} packing;

/* One factor. A matrix that is broadcast along the batch is packed once. */
typedef struct packed {
    int64_t batches[2];
    int64_t panels; /* of one matrix */
    qi_buffer *slabs, *records, *exponents;
} packed;

static packing packing_of(const qn_context *ctx, const qi_gemm *gemm)
{
    bool is_rounded = gemm->halves || ctx->flags & QN_COARSE_PRODUCTS;
    packing plan = {.terms = is_rounded ? 1 : 2,
                    .scaled = !gemm->halves,
                    .parts = 1 + qi_is_complex(gemm->dtype),
                    .tile_panels = is_rounded ? 2 : 1};
    plan.slabs = qi_divide_up(plan.parts * gemm->depth, SLAB);
    plan.down = qi_divide_up(gemm->left.lines, PANEL);
    plan.across = qi_divide_up(plan.parts * gemm->right.lines, (int64_t)plan.tile_panels * PANEL);
    return plan;
}

static packed measure(const qi_gemm *gemm, const packing *plan, bool is_left)
{
    const qi_factor *factor = is_left ? &gemm->left : &gemm->right;
    packed result = {.panels = is_left ? plan->down : plan->across * plan->tile_panels};
    for (int i = 0; i < 2; i++)
        result.batches[i] = factor->batch_strides[i] ? gemm->batches[i] : 1;
    return result;
}

static int64_t all_panels(const packed *factor)
{
    return factor->batches[0] * factor->batches[1] * factor->panels;
}

static double bytes_of(const packing *plan, const packed *factor)
{
    return (double)all_panels(factor) * (double)plan->slabs * plan->terms * SLAB_BYTES;
}

bool qi_suits_panels(const qn_context *ctx, const qi_gemm *gemm)
{
    packing plan = packing_of(ctx, gemm);
    packed left = measure(gemm, &plan, true), right = measure(gemm, &plan, false);
    double bytes = bytes_of(&plan, &left) + bytes_of(&plan, &right);
    double rows = (double)gemm->left.lines, columns = (double)gemm->right.lines;
    double tiles = (double)qi_gemm_batches(gemm) * (double)plan.down * (double)plan.across;
    if (plan.slabs * SLAB > MOST_DEPTH || tiles > INT32_MAX / 2 ||
        bytes > (double)ctx->pool.memory_limit / 8)
        return false;
    if (ctx->device.tuning.tensor_cores != QI_CORES_WHERE_FASTER)
        return ctx->device.tuning.tensor_cores == QI_CORES_PANELS;
    /* Each packed value must be used often, and the whole must outlast several launches. */
    double uses = rows * columns / (rows + columns);
    bool has_rival = plan.terms == 2 && plan.parts == 1; /* gemm_terms.c */
    double least_slabs = has_rival ? 1500 : plan.terms == 2 ? 1000 : 250;
    return uses >= 256 && plan.parts * gemm->depth >= SLAB && tiles >= 32 &&
           tiles * (double)plan.slabs >= least_slabs;
}

static void define_packing(const packing *plan, qi_text *text)
{
    qi_text_add(text, "#define TERMS %d\n#define SCALED %d\n", plan->terms, plan->scaled);
}

static bool pack(qn_context *ctx, const qi_gemm_job *job, const packing *plan, bool is_left,
                 packed *result)
{
    const qi_factor *factor = is_left ? &job->gemm->left : &job->gemm->right;
    *result = measure(job->gemm, plan, is_left);
    result->slabs = qi_buffer_create(ctx, (uint64_t)bytes_of(plan, result), "packed factors");
    uint64_t all_lines = (uint64_t)all_panels(result) * PANEL;
    if (plan->scaled && result->slabs)
        result->records = qi_buffer_create(ctx, all_lines * RECORD_BYTES, "packed factors");
    if (result->records)
        result->exponents = qi_buffer_create(ctx, all_lines, "packed factors");
    if (ctx->status)
        return false;

    /* A group that scales must see its lines whole, so it takes few unless they are short. */
    int lines = plan->slabs > 2 && (plan->scaled || qi_lies_along_depth(factor)) ? 16 : 64;
    int64_t pieces = 8 * plan->slabs, span = plan->scaled ? pieces : 8 * PACK_GROUP / lines;
    int64_t padded_lines = result->panels * PANEL / (is_left ? 1 : plan->parts);
    qi_text text = {0};
    qi_gemm_preamble(ctx, job, false, &text);
    define_packing(plan, &text);
    qi_text_add(&text, "#define IS_LEFT %d\n#define LINES %d\n", is_left, lines);
    qi_text_put(&text, qi_cl_gemm_wgmma);
    qi_kernel *kernel = qi_kernel_get(ctx, qi_cl_gemm_pack, "pack_panels", &text);
    qi_text_free(&text);

    qi_arguments args;
    args.count = 0;
    qi_gemm_add_sources(&args, job);
    qi_gemm_add_factor(&args, job, factor);
    qi_arg_index(&args, result->batches[1], job->wide);
    qi_arg_index(&args, padded_lines, job->wide);
    qi_arg_int(&args, (int32_t)job->gemm->depth);
    qi_arg_int(&args, (int32_t)span);
    qi_arg_buffer(&args, result->slabs);
    qi_arg_buffer(&args, result->records);
    qi_arg_buffer(&args, result->exponents);
    int64_t bands = result->batches[0] * result->batches[1] * padded_lines / lines;
    return qi_launch_groups(ctx, kernel, bands * qi_divide_up(pieces, span), PACK_GROUP, &args);
}

/* The arguments of PANEL_PARAMETERS. */
static void add_panels(qi_arguments *args, const qi_gemm *gemm, const packing *plan,
                       const packed factors[2])
{
    for (const packed *factor = factors; factor < factors + 2; factor++) {
        int64_t outer = factor->batches[0] > 1 ? factor->batches[1] * factor->panels : 0;
        qi_arg_int(args, (int32_t)outer);
        qi_arg_int(args, factor->batches[1] > 1 ? (int32_t)factor->panels : 0);
    }
    qi_arg_int(args, (int32_t)gemm->batches[1]);
    qi_arg_int(args, (int32_t)plan->down);
    qi_arg_int(args, (int32_t)plan->across);
}

static int64_t count_tiles(const qi_gemm *gemm, const packing *plan)
{
    return qi_gemm_batches(gemm) * plan->down * plan->across;
}

static bool judge(qn_context *ctx, const qi_gemm *gemm, const packing *plan,
                  const packed factors[2], qi_verdicts *verdicts)
{
    int64_t tiles = count_tiles(gemm, plan);
    *verdicts = (qi_verdicts){qi_buffer_for(ctx, QN_U8, tiles), PANEL,
                              plan->tile_panels * PANEL / plan->parts};
    if (!verdicts->buffer)
        return false;
    qi_text text = {0};
    define_packing(plan, &text);
    qi_text_put(&text, qi_cl_gemm_panels);
    qi_text_put(&text, "#define INLINE static inline\n");
    qi_text_put(&text, qi_cl_gemm_wgmma);
    qi_kernel *kernel = qi_kernel_get(ctx, qi_cl_gemm_judge, "judge_tiles", &text);
    qi_text_free(&text);

    qi_arguments args;
    args.count = 0;
    add_panels(&args, gemm, plan, factors);
    qi_arg_input(&args, factors[0].records);
    qi_arg_input(&args, factors[1].records);
    qi_arg_int(&args, (int32_t)(plan->parts * gemm->depth));
    qi_arg_buffer(&args, verdicts->buffer);
    return qi_launch_groups(ctx, kernel, tiles, PANEL, &args);
}

static bool multiply(qn_context *ctx, const qi_gemm_job *job, const packing *plan,
                     const packed factors[2], const qi_verdicts *verdicts)
{
    const qi_gemm *gemm = job->gemm;
    qi_text text = {0};
    qi_gemm_preamble(ctx, job, true, &text);
    define_packing(plan, &text);
    qi_text_add(&text, "#define STAGES %d\n#define RING_MARK %d\n",
                QI_RING_BYTES / SLAB_BYTES / (plan->terms * (1 + plan->tile_panels)), QI_RING_MARK);
    qi_text_put(&text, qi_cl_gemm_panels);
    qi_kernel *kernel = qi_wgmma_kernel(ctx, qi_cl_gemm_ring, "multiply_panels", &text);
    qi_text_free(&text);

    int64_t tiles = count_tiles(gemm, plan);
    qi_arguments args;
    args.count = 0;
    qi_gemm_add_output(&args, job);
    add_panels(&args, gemm, plan, factors);
    qi_arg_input(&args, factors[0].slabs);
    qi_arg_input(&args, factors[1].slabs);
    qi_arg_input(&args, factors[0].exponents);
    qi_arg_input(&args, factors[1].exponents);
    qi_arg_input(&args, verdicts->buffer);
    qi_arg_int(&args, (int32_t)tiles);
    qi_arg_int(&args, (int32_t)plan->slabs);
    qi_arg_index(&args, gemm->left.lines, job->wide);
    qi_arg_index(&args, gemm->right.lines, job->wide);
    return qi_launch_groups(ctx, kernel, qi_min(tiles, ctx->device.info.compute_units),
                            MULTIPLY_GROUP, &args);
}

/* Packing reads each factor as one tile would: once, or twice to scale it. */
qi_gemm_cut qi_cut_panels(const qi_gemm *gemm)
{
    int passes = gemm->halves ? 1 : 2;
    return (qi_gemm_cut){.rows = qi_divide_up(gemm->left.lines, passes),
                         .columns = qi_divide_up(gemm->right.lines, passes),
                         .span = QI_LONGEST_SUM};
}

bool qi_launch_panels(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut)
{
    const packing plan = packing_of(ctx, job->gemm);
    packed factors[2] = {{.panels = 0}, {.panels = 0}};
    qi_verdicts verdicts = {0};
    bool ok = pack(ctx, job, &plan, true, &factors[0]);
    ok = ok && pack(ctx, job, &plan, false, &factors[1]);
    if (ok && plan.scaled)
        ok = judge(ctx, job->gemm, &plan, factors, &verdicts);
    ok = ok && multiply(ctx, job, &plan, factors, &verdicts);
    if (ok && plan.scaled)
        ok = qi_launch_plain_rest(ctx, job, cut->span, &verdicts);
    for (int i = 0; i < 2; i++) {
        qi_buffer_release(factors[i].slabs);
        qi_buffer_release(factors[i].records);
        qi_buffer_release(factors[i].exponents);
    }
    qi_buffer_release(verdicts.buffer);
    return ok;
}
