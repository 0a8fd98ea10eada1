/* The source and the arguments that the kernels of matrix products share. */
#include "topics/linalg/gemm_kernel.h"

#include <stdlib.h>

extern const char qi_cl_gemm_common[];

bool qi_lies_along_depth(const qi_factor *factor)
{
    return factor->lines == 1 || llabs(factor->depth_stride) < llabs(factor->line_stride);
}

bool qi_has_runs(const qn_context *ctx, const qi_gemm *gemm, const qi_factor *factor, int run)
{
    bool along = qi_lies_along_depth(factor);
    if ((along ? factor->depth_stride : factor->line_stride) != 1)
        return false;
    if (ctx->device.tuning.chunks && factor->buffer)
        return true;
    if (factor->buffer && factor->buffer->unaligned)
        return false;
    int64_t starts = factor->offset | factor->batch_strides[0] | factor->batch_strides[1] |
                     (along ? factor->line_stride : factor->depth_stride);
    int64_t length = along ? gemm->depth : factor->lines;
    return (starts | length) % run == 0;
}

static void define_factor(const qn_context *ctx, const qi_gemm_job *job, const qi_factor *factor,
                          const char *side, qi_text *text)
{
    qi_text_add(text, "#define %s_ALONG_DEPTH %d\n", side, qi_lies_along_depth(factor));
    qi_text_add(text, "#define %s_RUNS %d\n", side, qi_has_runs(ctx, job->gemm, factor, job->run));
    qi_text_add(text, "#define %s_FUSED %d\n", side, !factor->buffer);
}

/* Integers are summed as unsigned ones, so that they wrap. */
static qn_dtype summed_as(qn_dtype dtype)
{
    return qi_is_integer(dtype) ? qi_dtype_find('u', qi_types[dtype].size) : dtype;
}

/* Readers and writers have an integer's own type. */
static void define_conversions(qn_dtype dtype, int run, qi_text *text)
{
    char element[16] = "", vector[16] = "", own_element[16] = "", own_vector[16] = "";
    if (qi_is_integer(dtype)) {
        const char *name = qi_types[dtype].value;
        const char *own = qi_types[summed_as(dtype)].value;
        qi_print(element, sizeof element, "as_%s", name);
        qi_print(vector, sizeof vector, "as_%s%d", name, run);
        qi_print(own_element, sizeof own_element, "as_%s", own);
        qi_print(own_vector, sizeof own_vector, "as_%s%d", own, run);
    }
    qi_text_add(text, "#define AS_ELEMENT(x) %s(x)\n#define AS_VECTOR(x) %s(x)\n", own_element,
                own_vector);
    qi_text_add(text, "#define AS_RESULT(x) %s(x)\n#define AS_RESULTS(x) %s(x)\n", element, vector);
}

void qi_gemm_preamble(const qn_context *ctx, const qi_gemm_job *job, bool writes, qi_text *text)
{
    const qi_gemm *gemm = job->gemm;
    for (int side = 0; side < 2; side++)
        if (job->readers[side])
            qi_text_put(text, qi_text_string(&job->readers[side]->source));
    if (writes && job->epilogue)
        qi_text_put(text, qi_text_string(&job->epilogue->source));
    const char *index = job->wide ? "long" : "int";
    qi_text_add(text, "#define index_t %s\n#define uindex_t u%s\n", index, index);
    qi_text_add(text, "#define WRITES_PARTIALS %d\n", job->partials != NULL);
    qi_add_types(text, "", summed_as(gemm->dtype), job->run);
    define_conversions(gemm->dtype, job->run, text);
    define_factor(ctx, job, &gemm->left, "LEFT", text);
    define_factor(ctx, job, &gemm->right, "RIGHT", text);
    qi_text_add(text, "#define HALVES %d\n", gemm->halves);
    if (writes && !ctx->device.tuning.chunks)
        qi_text_add(text, "#define WHOLE_RUNS %d\n", gemm->right.lines % job->run == 0);
    qi_text_put(text, qi_cl_gemm_common);
}

void qi_gemm_add_output(qi_arguments *args, const qi_gemm_job *job)
{
    if (job->partials)
        qi_arg_buffer(args, job->partials);
    else
        qi_arg_fused(args, job->epilogue);
}

void qi_gemm_add_sources(qi_arguments *args, const qi_gemm_job *job)
{
    for (int side = 0; side < 2; side++) {
        if (job->readers[side])
            qi_arg_fused(args, job->readers[side]);
        else
            qi_arg_input(args, side ? job->gemm->right.buffer : job->gemm->left.buffer);
    }
}

void qi_gemm_add_factor(qi_arguments *args, const qi_gemm_job *job, const qi_factor *factor)
{
    const int64_t values[] = {factor->offset,           factor->lines,
                              factor->line_stride,      factor->depth_stride,
                              factor->batch_strides[0], factor->batch_strides[1]};
    for (size_t i = 0; i < QI_COUNT(values); i++)
        qi_arg_index(args, values[i], job->wide);
}

void qi_gemm_start_arguments(qi_arguments *args, const qi_gemm_job *job, const qi_gemm_cut *cut)
{
    args->count = 0;
    qi_gemm_add_output(args, job);
    qi_gemm_add_sources(args, job);
    const qi_gemm *gemm = job->gemm;
    qi_gemm_add_factor(args, job, &gemm->left);
    qi_gemm_add_factor(args, job, &gemm->right);
    qi_arg_index(args, gemm->depth, job->wide);
    qi_arg_index(args, qi_gemm_batches(gemm), job->wide);
    qi_arg_index(args, gemm->batches[1], job->wide);
    qi_arg_int(args, (int32_t)cut->span);
}
