/* Shapes and launches the matrix product for CPUs. */
#include "topics/linalg/gemm_kernel.h"

extern const char qi_cl_gemm_blocks[];

enum {
    VECTOR_BYTES = 64,
    BAND = 48,              /* rows that are packed together: whole strips, and whole vectors */
    MOST_BYTES = 768 << 10, /* of local memory, which should stay in a core's second cache */
    BLOCK_ROW_BYTES = 1024, /* of a packed slice */
    SLICE = 256,
    MOST_ROWS = 1024,
    WAITING_ROWS = 384,  /* of a block whose sums wait for further slices */
    STREAMED_ROWS = 16,  /* up to here, packing the right factor costs more than it saves */
    STREAMED_SLICE = 32, /* its rows that are read side by side, which a prefetcher can follow */
    STREAMED_ROW_BYTES = 16 << 10,
    SHORTEST_PART = 4096 /* of a sum that is cut to keep the cores busy */
};

static int64_t round_up(int64_t value, int64_t unit)
{
    return unit * qi_divide_up(value, unit);
}

/* The length of equal pieces, in whole units, that are about `most` long at most. */
static int64_t even_piece(int64_t length, int64_t most, int64_t unit)
{
    return round_up(qi_divide_up(length, qi_divide_up(length, most)), unit);
}

static bool is_left_in_place(const qi_gemm *gemm)
{
    const qi_factor *left = &gemm->left;
    return left->buffer && !gemm->halves && qi_lies_along_depth(left) && left->depth_stride == 1;
}

static int64_t bytes_of(const qi_gemm *gemm, const qi_gemm_cut *cut)
{
    int64_t packed = (cut->right_in_place ? 0 : cut->columns) + (is_left_in_place(gemm) ? 0 : BAND);
    int64_t waiting = qi_min(gemm->depth, cut->span) > cut->slice ? cut->rows : cut->item_rows;
    return (cut->slice * packed + waiting * cut->columns) * qi_types[gemm->dtype].size;
}

/* The sums fill most of the registers: 24 vectors with AVX-512, and otherwise what 6 take. */
static void choose_strip(const qn_context *ctx, const qi_gemm *gemm, int64_t room, qi_gemm_cut *cut)
{
    int run = VECTOR_BYTES / qi_types[gemm->dtype].size, vectors = 1;
    int64_t rows = gemm->left.lines, columns = gemm->right.lines;
    cut->item_rows = rows == 1 ? 1 : rows <= 4 ? 4 : 6;
    if (ctx->device.info.preferred_float_width >= 16) {
        int most = room < 128 << 10 ? 1 : qi_is_complex(gemm->dtype) ? 2 : 4;
        if (rows > 6 && rows <= STREAMED_ROWS)
            most = (int)qi_min(most, 2);
        vectors = (int)qi_min(most, qi_power_above(qi_divide_up(columns, run)));
        if (vectors < 4 && rows > 6)
            cut->item_rows =
                round_up(rows, 8) < round_up(rows, 12) && rows <= STREAMED_ROWS ? 8 : 12;
    }
    cut->item_columns = vectors * run;
}

static bool streams_right(const qi_gemm *gemm, const qi_gemm_cut *cut)
{
    const qi_factor *right = &gemm->right;
    return gemm->left.lines <= STREAMED_ROWS && right->buffer && !gemm->halves &&
           right->line_stride == 1 && right->lines >= 2 * cut->item_columns &&
           !qi_lies_along_depth(right);
}

/* Halves the longer side of the blocks. False if they are as small as they can be. */
static bool shrink(qi_gemm_cut *cut, int64_t least)
{
    bool rows_can = cut->rows > qi_max(least, cut->item_rows);
    bool columns_can = cut->columns > qi_max(least, cut->item_columns);
    if (rows_can && (cut->rows > cut->columns || !columns_can))
        cut->rows = round_up(qi_divide_up(cut->rows, 2), cut->item_rows);
    else if (columns_can)
        cut->columns = round_up(qi_divide_up(cut->columns, 2), cut->item_columns);
    return rows_can || columns_can;
}

/* Whether the cores get equal shares of the groups, or nearly. */
static bool is_balanced(int64_t groups, int64_t units)
{
    return 8 * groups >= 7 * round_up(groups, units);
}

/* A pending factor counts as packed, so the blocks fit whether or not it is stored first. */
qi_gemm_cut qi_cut_blocks(const qn_context *ctx, const qi_gemm *gemm)
{
    int64_t size = qi_types[gemm->dtype].size, units = ctx->device.info.compute_units;
    int64_t room = qi_min((int64_t)ctx->device.info.local_memory_bytes * 3 / 4, MOST_BYTES);
    int64_t columns = gemm->right.lines, run = VECTOR_BYTES / size;
    qi_gemm_cut cut = {.span = QI_LONGEST_SUM};
    choose_strip(ctx, gemm, room, &cut);
    cut.right_in_place = streams_right(gemm, &cut);
    if (cut.right_in_place) {
        cut.slice = STREAMED_SLICE;
        cut.span = SLICE * STREAMED_SLICE;
        cut.rows = round_up(gemm->left.lines, cut.item_rows);
        /* A lone block that ended in part of a panel would have nothing to reach back into. */
        int64_t most = qi_min(STREAMED_ROW_BYTES / size, columns - columns % cut.item_columns);
        cut.columns = even_piece(columns, most, cut.item_columns);
    } else {
        cut.slice = (int)even_piece(gemm->depth, SLICE, run);
        cut.rows = even_piece(gemm->left.lines, gemm->depth > cut.slice ? WAITING_ROWS : MOST_ROWS,
                              cut.item_rows);
        cut.columns = even_piece(columns, BLOCK_ROW_BYTES / size, cut.item_columns);
    }
    if (gemm->depth >= 2 * SHORTEST_PART) {
        int64_t parts = qi_divide_up(units, qi_gemm_tiles(gemm, cut.rows, cut.columns));
        parts =
            qi_max(qi_min(parts, gemm->depth / SHORTEST_PART), qi_divide_up(gemm->depth, cut.span));
        cut.span = round_up(qi_divide_up(gemm->depth, parts), cut.slice);
    }
    while (!is_balanced(qi_gemm_groups(gemm, &cut), units))
        if (!shrink(&cut, 64))
            break;
    while (bytes_of(gemm, &cut) > room) {
        bool is_thick = cut.slice > run && cut.slice >= qi_max(cut.rows, cut.columns);
        if (!is_thick && shrink(&cut, 1))
            continue;
        if (cut.slice <= run)
            break;
        cut.slice = (int)round_up(cut.slice / 2, run);
    }
    return cut;
}

bool qi_launch_blocks(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut)
{
    qi_text preamble = {0};
    qi_gemm_preamble(ctx, job, true, &preamble);
    qi_text_add(&preamble, "#define STRIP %d\n#define VECTORS %d\n#define BAND %d\n",
                cut->item_rows, cut->item_columns / job->run, BAND);
    qi_text_add(&preamble, "#define LEFT_IN_PLACE %d\n#define RIGHT_IN_PLACE %d\n",
                is_left_in_place(job->gemm), cut->right_in_place);
    qi_kernel *kernel = qi_kernel_get(ctx, qi_cl_gemm_blocks, "multiply_blocks", &preamble);
    qi_text_free(&preamble);
    if (!kernel)
        return false;

    qi_arguments args;
    qi_gemm_start_arguments(&args, job, cut);
    qi_arg_int(&args, (int32_t)cut->rows);
    qi_arg_int(&args, (int32_t)cut->columns);
    qi_arg_int(&args, cut->slice);
    qi_arg_local(&args, (size_t)bytes_of(job->gemm, cut));
    return qi_launch_groups(ctx, kernel, qi_gemm_groups(job->gemm, cut), 1, &args);
}
