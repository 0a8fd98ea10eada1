/* Builds and launches the transform kernels. */
#include "array/reader.h"
#include "topics/fft/plans.h"

extern const char qi_cl_fft_common[], qi_cl_fft_stages[], qi_cl_fft_passes[], qi_cl_fft_bins[];

static void add_types(qi_text *source, qn_dtype dtype, int lanes)
{
    qi_add_types(source, "", dtype, lanes);
    qi_text_add(source, "#pragma OPENCL FP_CONTRACT ON\n#define FINE_ROOTS %d\n", QI_FINE_ROOTS);
    qi_text_put(source,
                "#define WRITER_PARAMETERS global element *out\n#define WRITER_ARGUMENTS out\n"
                "#define READ(at) read0_wide(READER_ARGUMENTS, at)\n"
                "#define WRITE(at, run) (*(global write_run *)(out + (at)) = (run))\n");
    qi_text_put(source, qi_cl_fft_common);
}

static void add_specialised(qi_text *source, const qi_tiling *t, bool inverse)
{
    int count = t->stage_count;
    int first = t->direct_read ? t->radices[0] : 1,
        last = t->direct_write ? t->radices[count - 1] : 1;
    for (int i = 0; i < count; i++)
        if (i == 0 || t->radices[i] != t->radices[i - 1])
            qi_write_butterfly(source, t->radices[i], t->dtype);
    qi_text_add(source, "#define TILE {%d, %d, %d, %d, %d, %d, %d, %d, %d}\n", t->length, t->shift,
                t->row_pitch, t->block_pitch, t->line_pitch, t->gap < QI_ACROSS,
                t->done < QI_ACROSS, inverse, t->gap == t->done);
    qi_text_add(source, "#define READS_ALONG %d\n#define WRITES_ALONG %d\n", t->gap == 1,
                t->done == 1);
    qi_text_add(source, "#define GAP %s\n#define DONE %s\n", t->gap == 1 ? "1" : "gap",
                t->gap == t->done ? "gap"
                : t->done == 1    ? "1"
                                  : "done");
    qi_text_add(
        source,
        "#define FIRST %d\n#define FIRST_DFT dft%d\n#define LAST %d\n#define LAST_DFT dft%d\n"
        "#define ROUNDS %d\n#define TILE_ELEMENTS %d\n#define MOST_RADIX %d\n#define STAGES",
        first, first, last, last, t->rounds, t->length << t->shift, t->radices[0]);
    for (int i = t->direct_read; i < count - t->direct_write; i++)
        qi_text_add(source, " STAGE(%d, dft%d)", t->radices[i], t->radices[i]);
}

static void add_general(qi_text *source, qn_dtype dtype)
{
    for (int radix = 2; radix <= 5; radix++)
        qi_write_butterfly(source, radix, dtype);
    qi_text_put(source,
                "#define FIRST 1\n#define LAST 1\n#define ROUNDS 1\n#define MOST_RADIX 5\n"
                "#define STAGES STAGE(4, dft4) STAGE(2, dft2) STAGE(3, dft3) STAGE(5, dft5)");
}

static void add_tiling(qi_text *source, const qi_tiling *t, bool inverse)
{
    if (t->specialised)
        add_specialised(source, t, inverse);
    else
        add_general(source, t->dtype);
    qi_text_add(source,
                "\n#define READ_RUN %d\n#define WRITE_RUN %d\ntypedef %s read_run;\n"
                "typedef %s write_run;\n#define ACROSS %d\n#define MOST_STAGES %d\n"
                "#define LARGEST_PRIME %d\n\n",
                t->read_run, t->write_run, t->read_run > 1 ? "vector" : "element",
                t->write_run > 1 ? "vector" : "element", QI_ACROSS, QI_MOST_STAGES,
                QI_LARGEST_RADIX);
}

static void add_real(qi_arguments *args, qn_dtype dtype, double value)
{
    qi_arg_scalar(args, qi_scalar_cast(qi_scalar_real(value), qi_types[dtype].component));
}

static bool open_buffer(qn_context *ctx, qi_reader *reader, qi_buffer *input, qn_dtype dtype,
                        int64_t size, int width)
{
    qn_array a = qi_wrap_buffer(ctx, dtype, &(qn_shape){1, {size}}, input);
    qi_node *node = qi_read(ctx, a);
    reader->source = (qi_text){0};
    reader->buffer_count = 0;
    bool ok = node && qi_reader_open(ctx, reader, &node, 1, width, QI_OWN_ARGUMENT_BYTES);
    qi_node_release(node);
    qn_free(a);
    return ok;
}

static qi_buffer *run_pass(qn_context *ctx, const qi_transform *left, const qi_tiling *t,
                           double scale, qi_buffer *input)
{
    qi_reader reader;
    int64_t size = qi_transform_size(left);
    int group = ctx->device.tuning.group_size;
    qi_buffer *output = open_buffer(ctx, &reader, input, t->dtype, size, t->read_run)
                            ? qi_buffer_for(ctx, t->dtype, size)
                            : NULL;
    qi_buffer *table = output ? qi_stage_table(ctx, t) : NULL;
    qi_buffer *turns = table && t->gap != t->done ? qi_roots(ctx, t->dtype, left->length) : NULL;
    add_types(&reader.source, t->dtype, t->lanes);
    add_tiling(&reader.source, t, left->inverse);
    qi_text_put(&reader.source, qi_cl_fft_stages);
    qi_kernel *kernel =
        qi_kernel_for_group(ctx, qi_cl_fft_passes, "transform_pass", &reader.source, &group);
    if (kernel) {
        qi_arguments *args = &reader.args;
        qi_arg_buffer(args, output);
        qi_arg_buffer(args, table);
        qi_arg_buffer(args, turns);
        qi_arg_index(args, t->lines, reader.wide);
        qi_arg_index(args, t->gap, reader.wide);
        qi_arg_index(args, t->done, reader.wide);
        qi_arg_int(args, t->length);
        qi_arg_int(args, t->shift);
        qi_arg_int(args, t->row_pitch);
        qi_arg_int(args, left->inverse);
        add_real(args, t->dtype, scale);
        qi_arg_local(args, (size_t)t->local_bytes);
        qi_grid grid = qi_grid_of_groups(qi_divide_up(t->lines, t->lanes << t->shift), group);
        qi_launch(ctx, kernel, &grid, args);
    }
    qi_buffer_release(turns);
    qi_buffer_release(table);
    qi_reader_close(&reader);
    if (!ctx->status)
        return output;
    qi_buffer_release(output);
    return NULL;
}

qi_buffer *qi_transform_smooth(qn_context *ctx, const qi_transform *transform, qi_buffer *input)
{
    qi_transform left = *transform;
    do {
        qi_tiling t = qi_next_pass(&ctx->device, &left, ctx->device.tuning.group_size);
        bool divides = left.divides && t.length == left.length;
        input = run_pass(ctx, &left, &t, divides ? 1 / (double)transform->length : 1, input);
        left.length /= t.length;
        left.inner *= t.length;
    } while (input && left.length > 1);
    return input;
}

/* The forms of the kernel rearrange_bins. */
typedef enum bin_form { TO_BINS, FROM_BINS, MIRROR } bin_form;

static qi_buffer *rearrange(qn_context *ctx, const qi_transform *transform, bin_form form,
                            qi_buffer *input)
{
    int64_t bins = transform->length / 2 + 1;
    int64_t results = form == MIRROR ? transform->length : bins - (form == FROM_BINS);
    int64_t total = transform->outer * results, run = ctx->device.tuning.chunks ? 4096 : 1;
    int group = ctx->device.tuning.group_size;
    qn_dtype dtype = transform->dtype;
    qi_reader reader;
    qi_buffer *roots =
        open_buffer(ctx, &reader, input, dtype, transform->outer * (bins - (form == TO_BINS)), 1)
            ? qi_roots(ctx, dtype, transform->length)
            : NULL;
    qi_buffer *output = roots ? qi_buffer_for(ctx, dtype, total) : NULL;
    add_types(&reader.source, dtype, 1);
    qi_text_add(
        &reader.source,
        "typedef element write_run;\nenum { TO_BINS, FROM_BINS, MIRROR };\n#define FORM %d\n",
        form);
    qi_kernel *kernel =
        qi_kernel_for_group(ctx, qi_cl_fft_bins, "rearrange_bins", &reader.source, &group);
    if (kernel) {
        qi_arguments *args = &reader.args;
        qi_arg_buffer(args, output);
        qi_arg_buffer(args, roots);
        qi_arg_index(args, total, reader.wide);
        qi_arg_index(args, bins, reader.wide);
        qi_arg_index(args, results, reader.wide);
        qi_arg_int(args, (int32_t)run);
        add_real(args, dtype, form == FROM_BINS && !transform->divides ? 1 : 0.5);
        qi_grid grid = qi_grid_of_groups(qi_divide_up(total, run * group), group);
        qi_launch(ctx, kernel, &grid, args);
    }
    qi_buffer_release(roots);
    qi_reader_close(&reader);
    if (!ctx->status)
        return output;
    qi_buffer_release(output);
    return NULL;
}

qi_buffer *qi_transform_even(qn_context *ctx, const qi_transform *transform, qi_buffer *input)
{
    qi_transform half = *transform;
    half.length /= 2;
    if (transform->inverse)
        return qi_transform_complex(ctx, &half, rearrange(ctx, transform, FROM_BINS, input));
    return rearrange(ctx, transform, TO_BINS, qi_transform_complex(ctx, &half, input));
}

qi_buffer *qi_mirror_bins(qn_context *ctx, const qi_transform *transform, qi_buffer *input)
{
    return rearrange(ctx, transform, MIRROR, input);
}
