/* Builds and launches the transform kernels. */
#include "topics/common/template.h"
#include "topics/fft/butterflies.h"
#include "topics/fft/plans.h"

extern const char qi_cl_fft_common[], qi_cl_fft_stages[], qi_cl_fft_passes[], qi_cl_fft_bins[];

enum { CPU_SHARE = 4096 }; /* bins for a work-item */

/* On a side that holds pairs, element `at` is the reals from 2 * at on. */
static void add_basics(qi_text *source, const qi_transform *transform, int lanes)
{
    qi_add_types(source, "", transform->dtype, lanes);
    qi_text_add(source,
                "#pragma OPENCL FP_CONTRACT ON\n#define FINE_ROOTS %d\n"
                "#define READ(at) read0_wide(READER_ARGUMENTS, %s(at))\n"
                "#define WRITE(at, run) write0_wide(WRITER_ARGUMENTS, %s(at), run)\n\n%s",
                QI_FINE_ROOTS, transform->reads_pairs ? "2 * " : "",
                transform->writes_pairs ? "2 * " : "", qi_cl_fft_common);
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

/* The parameters are a qi_transform, of which this does the next pass. */
static void launch_pass(qn_context *ctx, const void *parameters, const qn_array *inputs,
                        qn_array *outputs)
{
    (void)outputs;
    const qi_transform *left = parameters;
    int group = ctx->device.tuning.group_size;
    const qi_tiling t = qi_next_pass(&ctx->device, left, group);
    qi_buffer *table = qi_stage_table(ctx, &t);
    qi_buffer *turns =
        table && t.length < left->length ? qi_roots(ctx, t.dtype, left->length) : NULL;
    qi_template kernel;
    if (qi_template_open(&kernel, inputs[0], t.read_run << left->reads_pairs,
                         qi_transform_size(left) << left->writes_pairs,
                         t.write_run << left->writes_pairs)) {
        add_basics(&kernel.source, left, t.lanes);
        add_tiling(&kernel.source, &t, left->inverse);
        qi_text_put(&kernel.source, qi_cl_fft_stages);
        qi_arguments *args = &kernel.args;
        qi_arg_input(args, table);
        qi_arg_input(args, turns);
        qi_arg_index(args, t.lines, kernel.wide);
        qi_arg_index(args, t.gap, kernel.wide);
        qi_arg_index(args, t.done, kernel.wide);
        qi_arg_int(args, t.length);
        qi_arg_int(args, t.shift);
        qi_arg_int(args, t.row_pitch);
        qi_arg_int(args, left->inverse);
        add_real(args, t.dtype, left->scale);
        qi_arg_local(args, (size_t)t.local_bytes);
        qi_kernel *built =
            qi_kernel_for_group(ctx, qi_cl_fft_passes, "transform_pass", &kernel.source, &group);
        qi_launch_groups(ctx, built, qi_divide_up(t.lines, t.lanes << t.shift), group, args);
    }
    qi_template_close(&kernel);
    qi_buffer_release(turns);
    qi_buffer_release(table);
}

qn_array qi_transform_smooth(qn_array a, const qi_transform *transform, const qn_shape *shape)
{
    static const qi_primitive PASS = {"transform_pass", QI_FUSION_TEMPLATE, .body = launch_pass,
                                      .no_vjp = "it is a step inside fft, which has one"};
    const qi_device *device = &a.context->device;
    for (qi_transform left = *transform; !qi_status(a.context); left.reads_pairs = false) {
        int length = qi_next_pass(device, &left, device->tuning.group_size).length;
        bool is_last = length == left.length;
        qi_transform pass = left;
        pass.writes_pairs = is_last && left.writes_pairs;
        const qi_spec result = {pass.writes_pairs ? qi_types[left.dtype].component : left.dtype,
                                is_last ? *shape : QN_SHAPE(qi_transform_size(&left))};
        a = qi_apply_for_one(&PASS, &pass, sizeof pass, &a, 1, result);
        if (is_last)
            break;
        left.length /= length;
        left.inner *= length;
    }
    return a;
}

typedef struct bins_parameters {
    int64_t form, length;
    double scale;
} bins_parameters;

static qi_spec bins_result(qn_array a, const bins_parameters *p)
{
    qi_spec result = {qn_dtype_of(a), qn_shape_of(a)};
    int64_t count = p->form == QI_MIRROR_BINS ? p->length : p->length / 2 + (p->form == QI_TO_BINS);
    result.shape.dims[qi_max(result.shape.rank - 1, 0)] = count;
    return result;
}

static void launch_bins(qn_context *ctx, const void *parameters, const qn_array *inputs,
                        qn_array *outputs)
{
    (void)outputs;
    static const char *const FORMS[] = {"TO_BINS", "FROM_BINS", "MIRROR"};
    const bins_parameters *p = parameters;
    qi_spec result = bins_result(inputs[0], p);
    qi_buffer *roots = qi_roots(ctx, result.dtype, p->length);
    qi_template kernel;
    if (qi_template_open(&kernel, inputs[0], 1, qi_shape_size(&result.shape), 1)) {
        int group = ctx->device.tuning.group_size,
            share = ctx->device.tuning.chunks ? CPU_SHARE : 1;
        int64_t total = qi_shape_size(&result.shape);
        add_basics(&kernel.source, &(qi_transform){.dtype = result.dtype}, 1);
        qi_text_add(&kernel.source, "#define FORM %s\n", FORMS[p->form]);
        qi_arg_input(&kernel.args, roots);
        qi_arg_index(&kernel.args, total, kernel.wide);
        qi_arg_index(&kernel.args, p->length / 2 + 1, kernel.wide);
        qi_arg_index(&kernel.args, result.shape.dims[result.shape.rank - 1], kernel.wide);
        qi_arg_int(&kernel.args, share);
        add_real(&kernel.args, result.dtype, p->scale);
        qi_kernel *built =
            qi_kernel_for_group(ctx, qi_cl_fft_bins, "rearrange_bins", &kernel.source, &group);
        qi_launch_groups(ctx, built, qi_divide_up(total, (int64_t)share * group), group,
                         &kernel.args);
    }
    qi_template_close(&kernel);
    qi_buffer_release(roots);
}

qn_array qi_rearrange_bins(qn_array a, qi_bin_form form, int64_t length, double scale)
{
    static const qi_primitive BINS = {"rearrange_bins", QI_FUSION_TEMPLATE, .body = launch_bins,
                                      .no_vjp = "it is a step inside fft, which has one"};
    const bins_parameters p = {form, length, scale};
    return qi_apply_for_one(&BINS, &p, sizeof p, &a, 1, bins_result(a, &p));
}
