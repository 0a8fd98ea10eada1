/* The ways to compute a matrix product, and what they share: blocks on CPUs, tiles on GPUs,
 * and on Hopper's tensor cores, packed panels or terms that are split in registers. */
#ifndef QI_LINALG_GEMM_KERNEL_H
#define QI_LINALG_GEMM_KERNEL_H

#include "array/reader.h"
#include "topics/common/kernels.h"
#include "topics/linalg/gemm.h"

enum {
    QI_LONGEST_SUM = 1 << 16,    /* in one accumulator, so that a long float sum stays accurate */
    QI_GEMM_ARGUMENT_BYTES = 112 /* of the kernels' own arguments, with 32-bit indices */
};

/* How the work is cut: each tile of each result is summed in parts of `span` of the depth. */
typedef struct qi_gemm_cut {
    int64_t rows, columns;
    int64_t span;
    int slice;                   /* the depth that local memory holds at a time */
    int item_rows, item_columns; /* what a work-item sums in its registers */
    int group_size;
    int layers;          /* see gemm_stage.cl */
    bool uses_cores;     /* tensor cores, in the kernel that reads the factors */
    bool right_in_place; /* see gemm_blocks.cl */
} qi_gemm_cut;

/* A product that is ready to be launched. */
typedef struct qi_gemm_job {
    const qi_gemm *gemm;
    int run; /* the elements in a vector */
    bool wide;
    const qi_reader *readers[2]; /* left and right; NULL for a factor that has a buffer */
    const qi_epilogue *epilogue;
    qi_buffer *partials; /* instead of that, where the sums are cut into parts */
} qi_gemm_job;

/* Which tiles of `rows` by `columns` are done already: a byte for each. */
typedef struct qi_verdicts {
    qi_buffer *buffer;
    int rows, columns;
} qi_verdicts;

static inline int64_t qi_gemm_tiles(const qi_gemm *gemm, int64_t rows, int64_t columns)
{
    return qi_gemm_batches(gemm) * qi_divide_up(gemm->left.lines, rows) *
           qi_divide_up(gemm->right.lines, columns);
}

static inline int64_t qi_gemm_groups(const qi_gemm *gemm, const qi_gemm_cut *cut)
{
    return qi_gemm_tiles(gemm, cut->rows, cut->columns) * qi_divide_up(gemm->depth, cut->span);
}

bool qi_lies_along_depth(const qi_factor *factor);
/* Whether kernels can read `run` neighbours as one vector. */
bool qi_has_runs(const qn_context *ctx, const qi_gemm *gemm, const qi_factor *factor, int run);

/* Starts a preamble with the readers, the writer if `writes`, and gemm_common.cl. */
void qi_gemm_preamble(const qn_context *ctx, const qi_gemm_job *job, bool writes, qi_text *text);
/* Add the arguments of WRITER_PARAMETERS, and those of SOURCE_PARAMETERS. */
void qi_gemm_add_output(qi_arguments *args, const qi_gemm_job *job);
void qi_gemm_add_sources(qi_arguments *args, const qi_gemm_job *job);
/* Starts the list with both of those, and then the arguments of PRODUCT_PARAMETERS. */
void qi_gemm_start_arguments(qi_arguments *args, const qi_gemm_job *job, const qi_gemm_cut *cut);
/* The arguments that place one factor: offset, lines, and the four strides. */
void qi_gemm_add_factor(qi_arguments *args, const qi_gemm_job *job, const qi_factor *factor);

qi_gemm_cut qi_cut_blocks(const qn_context *ctx, const qi_gemm *gemm);
bool qi_launch_blocks(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut);

qi_gemm_cut qi_cut_tiles(const qn_context *ctx, const qi_gemm *gemm, int most_items,
                         bool may_use_cores);
bool qi_launch_tiles(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut);
/* Computes the tiles that the tensor cores have left. */
bool qi_launch_plain_rest(qn_context *ctx, const qi_gemm_job *job, int64_t span,
                          const qi_verdicts *verdicts);
/* Cuts a deep sum into as many parts as make up the `wanted` groups. */
int64_t qi_choose_span(const qi_gemm *gemm, const qi_gemm_cut *cut, int64_t wanted);

/* Whether a product is float32, and large enough to fill the cores' tiles and the device. */
bool qi_suits_terms(const qn_context *ctx, const qi_gemm *gemm);
qi_gemm_cut qi_cut_terms(const qn_context *ctx, const qi_gemm *gemm);
bool qi_launch_terms(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut);

/* Whether a product is large enough to earn back the packing, and has room for it. */
bool qi_suits_panels(const qn_context *ctx, const qi_gemm *gemm);
qi_gemm_cut qi_cut_panels(const qi_gemm *gemm);
bool qi_launch_panels(qn_context *ctx, const qi_gemm_job *job, const qi_gemm_cut *cut);

#endif
