/* Shapes and launches the matrix product for GPUs. */
#include "topics/linalg/gemm_kernel.h"

extern const char qi_cl_gemm_stage[], qi_cl_gemm_mma[], qi_cl_gemm_tiles[];

enum {
    MOST_ITEMS = 256,
    MOST_BYTES = 40 << 10, /* of local memory */
    DRIVERS_BYTES = 64,    /* of it, which a driver may keep for itself */
    DEEP = 2048,           /* from here, cutting a sum into parts is worth a second launch */
    SHORTEST_PART = 256,
    LONE_GROUP = 64 /* work-items in a group, where each has a tile to itself */
};

static int items_of(const qi_gemm_cut *cut)
{
    return (int)(cut->rows / cut->item_rows * cut->columns / cut->item_columns) * cut->layers;
}

static int64_t bytes_of(const qi_gemm *gemm, const qi_gemm_cut *cut)
{
    int64_t slices = 2 * (cut->rows + cut->columns) * cut->slice;
    int64_t layers = cut->layers > 1 ? cut->layers * cut->rows * cut->columns : 0;
    return qi_max(slices, layers) * qi_types[gemm->dtype].size;
}

/* The side of the fewest results that a work-item keeps. */
static int least_side(const qi_gemm *gemm)
{
    return qi_types[gemm->dtype].size < 16 ? 4 : 2;
}

/* Takes the largest tiles that still give nearly every compute unit a group. Large ones need fewer
 * reads, and a deep product makes its groups by cutting the sums instead. */
static void choose_tile(const qn_context *ctx, const qi_gemm *gemm, int items, qi_gemm_cut *cut)
{
    int64_t side = least_side(gemm), units = ctx->device.info.compute_units;
    if (ctx->device.tuning.tensor_cores > QI_CORES_WHERE_FASTER)
        units = 1; /* the cores need large tiles */
    bool has_registers = qi_types[gemm->dtype].size == 4 || ctx->device.driver == QI_DRIVER_NVIDIA;
    int64_t most_area = items * side * side * (has_registers ? 4 : 1);
    int64_t least_area = qi_max(1, items / 32) * side * side;
    int64_t parts = gemm->depth >= DEEP ? gemm->depth / (2 * SHORTEST_PART) : 1;
    /* A longer side would leave each work-item too much of a slice to fetch. */
    int64_t longest = qi_min(32, qi_max(2, items / 2)) * side;
    cut->rows = qi_max(side, qi_power_above(qi_min(gemm->left.lines, longest)));
    cut->columns = qi_max(side, qi_power_above(qi_min(gemm->right.lines, longest)));
    while (cut->rows * cut->columns > least_area) {
        bool fills =
            4 * qi_gemm_tiles(gemm, cut->rows, cut->columns) >= qi_divide_up(3 * units, parts);
        if (fills && cut->rows * cut->columns <= most_area)
            break;
        if (cut->rows >= cut->columns)
            cut->rows /= 2;
        else
            cut->columns /= 2;
    }
}

/* Whether each warp has a block of eight by four work-items, with pairs of runs across. */
static bool suits_cores(const qi_gemm *gemm, const qi_gemm_cut *cut)
{
    int run = 16 / qi_types[gemm->dtype].size;
    return cut->layers == 1 && cut->item_columns >= 2 * run && items_of(cut) >= 128 &&
           cut->rows >= 8 * cut->item_rows && cut->columns >= 4 * cut->item_columns;
}

/* Doubles a work-item's results, and keeps them about square. */
static void double_share(qi_gemm_cut *cut, bool prefers_columns)
{
    bool wants_columns = cut->item_columns < cut->item_rows + prefers_columns;
    if (cut->item_rows == cut->rows || (wants_columns && cut->item_columns < cut->columns))
        cut->item_columns *= 2;
    else
        cut->item_rows *= 2;
}

/* Gives each work-item its results. More of them need fewer reads of local memory, and more rows
 * are cheaper than more columns. So a small tile gets more layers, and a large one a smaller group
 * where there are groups to spare. */
static void share_out(const qn_context *ctx, const qi_gemm *gemm, int items, bool may_use_cores,
                      qi_gemm_cut *cut)
{
    int side = least_side(gemm), squares = (int)(cut->rows * cut->columns) / (side * side);
    int64_t units = ctx->device.info.compute_units;
    int64_t tiles = qi_gemm_tiles(gemm, cut->rows, cut->columns);
    bool has_registers = ctx->device.driver == QI_DRIVER_NVIDIA && qi_types[gemm->dtype].size == 4;
    cut->item_rows = cut->item_columns = side;
    cut->layers = (int)qi_max(1, (tiles >= 8 * units ? qi_min(items, 16) : items) / squares);
    while (items_of(cut) > items)
        double_share(cut, may_use_cores);
    cut->uses_cores = may_use_cores && suits_cores(gemm, cut);
    if (cut->uses_cores || !has_registers || items < MOST_ITEMS)
        return;
    if (squares > items && 2 * tiles >= 3 * units) {
        double_share(cut, false);
    } else if (squares <= items && items_of(cut) == items && cut->rows >= 4 * side &&
               gemm->depth >= 16 * cut->layers) {
        cut->item_rows *= 2;
        cut->layers *= 2;
    }
}

/* False if local memory is too small for a group of `items`. */
static bool cut_for(const qn_context *ctx, const qi_gemm *gemm, int items, bool may_use_cores,
                    qi_gemm_cut *cut)
{
    int64_t room = qi_min((int64_t)ctx->device.info.local_memory_bytes - DRIVERS_BYTES, MOST_BYTES);
    int run = 16 / qi_types[gemm->dtype].size;
    choose_tile(ctx, gemm, items, cut);
    share_out(ctx, gemm, items, may_use_cores, cut);
    int thinnest = (int)qi_max(cut->uses_cores ? qi_max(8, 4 * run) : run, cut->layers);
    /* The work on a slice is unrolled, so a device of small groups gets a short one. */
    int unrolled = (int)qi_min(items / 4, cut->layers > 1 ? 16 : qi_max(8, 4 * run));
    cut->slice = (int)qi_max(thinnest, unrolled * cut->layers);
    while (cut->slice > thinnest && bytes_of(gemm, cut) > room)
        cut->slice /= 2;
    return bytes_of(gemm, cut) <= room;
}

int64_t qi_choose_span(const qi_gemm *gemm, const qi_gemm_cut *cut, int64_t wanted)
{
    int64_t parts = gemm->depth >= DEEP ? wanted / qi_gemm_tiles(gemm, cut->rows, cut->columns) : 1;
    int64_t span = qi_max(qi_divide_up(gemm->depth, qi_max(1, parts)), SHORTEST_PART);
    return cut->slice * qi_divide_up(qi_min(span, QI_LONGEST_SUM), cut->slice);
}

qi_gemm_cut qi_cut_tiles(const qn_context *ctx, const qi_gemm *gemm, int most_items,
                         bool may_use_cores)
{
    qi_gemm_cut cut = {0};
    int items = (int)qi_power_below(qi_min(most_items, MOST_ITEMS));
    if (!ctx->device.has_fast_local_memory)
        items = 1;
    while (items >= 4 && !cut_for(ctx, gemm, items, may_use_cores, &cut))
        items /= 2;
    if (items < 4) {
        int side = least_side(gemm);
        cut = (qi_gemm_cut){.rows = side,
                            .columns = side,
                            .item_rows = side,
                            .item_columns = side,
                            .layers = 1,
                            .slice = 16 / qi_types[gemm->dtype].size};
    }
    cut.group_size = items_of(&cut) > 1 ? items_of(&cut) : (int)qi_min(most_items, LONE_GROUP);
    int64_t wanted = 2 * (int64_t)ctx->device.info.compute_units;
    cut.span = qi_choose_span(gemm, &cut, items_of(&cut) > 1 ? wanted : wanted * LONE_GROUP);
    return cut;
}

static qi_kernel *kernel_for(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut,
                             const qi_verdicts *verdicts)
{
    qi_text text = {0};
    qi_gemm_preamble(ctx, job, true, &text);
    qi_text_add(&text, "#define TILE_ROWS %d\n#define TILE_COLUMNS %d\n#define SLICE %d\n",
                (int)cut->rows, (int)cut->columns, cut->slice);
    qi_text_add(&text, "#define ROWS %d\n#define COLUMNS %d\n#define LAYERS %d\n", cut->item_rows,
                cut->item_columns, cut->layers);
    qi_text_add(&text, "#define GROUP_SIZE %d\n", cut->group_size);
    qi_text_add(&text, "#define USES_CORES %d\n#define JUDGED %d\n", cut->uses_cores,
                verdicts != NULL);
    if (verdicts)
        qi_text_add(&text, "#define JUDGED_ROWS %d\n#define JUDGED_COLUMNS %d\n", verdicts->rows,
                    verdicts->columns);
    qi_text_put(&text, qi_cl_gemm_stage);
    if (cut->uses_cores)
        qi_text_put(&text, qi_cl_gemm_mma);
    qi_kernel *kernel = qi_kernel_get(ctx, qi_cl_gemm_tiles, "multiply_tiles", &text);
    qi_text_free(&text);
    return kernel;
}

static bool launch(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *wanted,
                   const qi_verdicts *verdicts)
{
    qi_gemm_cut cut = *wanted;
    qi_kernel *kernel = kernel_for(ctx, job, &cut, verdicts);
    /* A kernel's limit on its group can be under the device's. */
    while (kernel && kernel->max_group_size < (size_t)cut.group_size) {
        cut = qi_cut_tiles(ctx, job->gemm, (int)kernel->max_group_size, false);
        cut.span = wanted->span;
        kernel = kernel_for(ctx, job, &cut, verdicts);
    }
    if (!kernel)
        return false;

    qi_arguments args;
    qi_gemm_start_arguments(&args, job, &cut);
    if (verdicts)
        qi_arg_input(&args, verdicts->buffer);
    bool is_lone = items_of(&cut) == 1;
    qi_arg_local(&args, is_lone ? 16 : (size_t)bytes_of(job->gemm, &cut));
    int64_t groups = qi_divide_up(qi_gemm_groups(job->gemm, &cut), is_lone ? cut.group_size : 1);
    return qi_launch_groups(ctx, kernel, groups, cut.group_size, &args);
}

bool qi_launch_tiles(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut)
{
    return launch(ctx, job, cut, NULL);
}

/* Each of these tiles lies within one that was judged. */
bool qi_launch_plain_rest(qn_context *ctx, const qi_gemm_job *job, int64_t span,
                          const qi_verdicts *verdicts)
{
    bool is_large = !qi_is_complex(job->gemm->dtype) && verdicts->columns >= 128;
    const qi_gemm_cut cut = {.rows = is_large ? 128 : 64,
                             .columns = is_large ? 128 : 64,
                             .span = span,
                             .slice = 16,
                             .item_rows = is_large ? 16 : 8,
                             .item_columns = is_large ? 8 : 4,
                             .group_size = 128,
                             .layers = 1};
    return launch(ctx, job, &cut, verdicts);
}
