/* Plans and launches Quern's own transform kernels. */
#include "runtime/launch.h"
#include "topics/fft/plans.h"
#include "topics/linalg/arithmetic.h"

#include <math.h>

extern const char qi_cl_fft_passes[];

enum {
    MOST_LINES = 64,     /* for one group */
    FEWEST_STRIDED = 4,  /* lines for one group, to use whole pieces of memory across a stride */
    GPU_LOCAL = 32 << 10 /* more would leave too few groups running */
};

typedef struct engine {
    qn_context *ctx;
    qn_dtype dtype;
    bool wide;
    int lanes; /* lines in a vector */
    int64_t local_bytes;
    qi_kernel *kernel;
    int64_t group_size;
} engine;

static bool start(engine *e, qn_context *ctx, const qi_transform *transform, const char *name)
{
    const qi_device *device = &ctx->device;
    int size = qi_types[transform->dtype].size;
    int64_t local_bytes = (int64_t)device->info.local_memory_bytes;
    *e = (engine){ctx, transform->dtype,
                  qi_needs_wide((size_t)(qi_transform_size(transform) * size))};
    e->lanes = device->tuning.chunks && local_bytes >= 16 << 10 ? 64 / size : 1;
    /* Drivers keep a little for themselves. */
    e->local_bytes = (device->tuning.chunks ? local_bytes : qi_min(local_bytes, GPU_LOCAL)) - 64;

    qi_text preamble = {0};
    qi_write_arithmetic(&preamble, e->dtype, e->lanes, e->wide);
    qi_text_add(&preamble, "#define FINE_ROOTS %d\n", QI_FINE_ROOTS);
    e->kernel = qi_kernel_get(ctx, qi_cl_fft_passes, name, &preamble);
    qi_text_free(&preamble);
    if (e->kernel)
        e->group_size = qi_min(device->tuning.group_size, (int64_t)e->kernel->max_group_size);
    return e->kernel != NULL;
}

/* The local memory for each element of `width` lines, and for the lines' places. */
static int64_t row_bytes(const engine *e, int64_t width)
{
    return (2 * width + (e->lanes == 1)) * qi_types[e->dtype].size;
}

static int64_t place_bytes(const engine *e, int64_t width)
{
    return 3 * width * (e->wide ? 8 : 4);
}

static int64_t longest_for(const engine *e, int64_t width)
{
    return qi_min((e->local_bytes - place_bytes(e, width)) / row_bytes(e, width), QI_FINE_ROOTS);
}

/* The radix of the next pass over `length`: passes are as few as can be, and about equal. */
static int64_t choose_radix(const engine *e, int64_t length, int64_t lines, bool strided)
{
    int64_t longest = longest_for(e, e->lanes);
    /* Too few lines would leave lanes idle, and two passes make more of them. */
    bool is_sparse = lines < e->lanes && length >= 256;
    if (length <= longest && !is_sparse && (!strided || e->lanes > 1))
        return length;
    if (e->lanes == 1)
        longest = qi_max(longest_for(e, FEWEST_STRIDED), QI_LARGEST_RADIX);
    double passes = fmax(ceil(log((double)length) / log((double)longest) - 1e-9), 1 + is_sparse);
    int64_t radix = (int64_t)(1.5 * pow((double)length, 1 / passes));
    radix = qi_min(qi_max(radix, QI_LARGEST_RADIX), longest);
    while (length % radix != 0)
        radix--;
    return radix;
}

/* The binary logarithm of the number of vectors of lines that a group takes. */
static int choose_shift(const engine *e, int64_t radix, int64_t lines, bool strided)
{
    int64_t units = e->ctx->device.info.compute_units;
    int64_t elements = e->lanes > 1 ? 2048 : 8 * e->group_size;
    int64_t least = strided && e->lanes == 1 ? FEWEST_STRIDED : 1;
    int shift = 0;
    for (int64_t width = 2 * e->lanes; width <= MOST_LINES && radix <= longest_for(e, width);
         width *= 2, shift++)
        if (width > least && (width * radix > elements || lines < width * units))
            break;
    return shift;
}

static void add_real(qi_arguments *args, const engine *e, double value)
{
    qi_arg_scalar(args, qi_scalar_cast(qi_scalar_real(value), qi_types[e->dtype].component));
}

/* Transforms `radix` of what is left of the length; the inner axis has grown by what is done. */
static qi_buffer *run_pass(const engine *e, const qi_transform *left, int64_t radix, double scale,
                           qi_buffer *input)
{
    qn_context *ctx = e->ctx;
    int64_t size = qi_transform_size(left), lines = size / radix, rest = left->length / radix;
    int shift = choose_shift(e, radix, lines, rest * left->inner > 1);
    int64_t width = (int64_t)e->lanes << shift;
    /* In the last pass a group writes just the places that it has read. */
    bool in_place = rest == 1 && input->counted.references == 1 && !input->frozen &&
                    !input->pinned && !input->borrowed && !input->unaligned;
    qi_buffer *output = in_place ? qi_buffer_retain(input) : qi_buffer_for(ctx, e->dtype, size);
    qi_buffer *roots = output ? qi_roots(ctx, e->dtype, radix) : NULL;
    qi_buffer *turns = roots ? qi_roots(ctx, e->dtype, left->length) : NULL;

    qi_arguments args;
    args.count = 0;
    qi_arg_buffer(&args, input);
    qi_arg_buffer(&args, output);
    qi_arg_buffer(&args, roots);
    qi_arg_buffer(&args, turns);
    qi_arg_index(&args, lines, e->wide);
    qi_arg_index(&args, rest, e->wide);
    qi_arg_index(&args, left->inner, e->wide);
    qi_arg_int(&args, (int32_t)radix);
    qi_arg_int(&args, shift);
    qi_arg_int(&args, left->inverse);
    add_real(&args, e, scale);
    qi_arg_local(&args, (size_t)(radix * row_bytes(e, width)));
    qi_arg_local(&args, (size_t)place_bytes(e, width));
    qi_grid grid = qi_grid_of_groups(qi_divide_up(lines, width), e->group_size);
    if (!turns || !qi_launch(ctx, e->kernel, &grid, &args)) {
        qi_buffer_release(output);
        output = NULL;
    }
    qi_buffer_release(turns);
    qi_buffer_release(roots);
    qi_buffer_release(input);
    return output;
}

qi_buffer *qi_transform_smooth(qn_context *ctx, const qi_transform *transform, qi_buffer *input)
{
    engine e;
    if (!start(&e, ctx, transform, "transform_pass")) {
        qi_buffer_release(input);
        return NULL;
    }
    qi_transform left = *transform;
    do {
        int64_t radix = choose_radix(&e, left.length, left.outer * left.inner, left.inner > 1);
        bool divides = left.divides && radix == left.length;
        input = run_pass(&e, &left, radix, divides ? 1 / (double)transform->length : 1, input);
        left.length /= radix;
        left.inner *= radix;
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
    engine e;
    qi_buffer *roots = input && start(&e, ctx, transform, "rearrange_bins")
                           ? qi_roots(ctx, e.dtype, transform->length)
                           : NULL;
    qi_buffer *output = roots ? qi_buffer_for(ctx, e.dtype, total) : NULL;
    if (output) {
        qi_arguments args;
        args.count = 0;
        qi_arg_buffer(&args, input);
        qi_arg_buffer(&args, output);
        qi_arg_buffer(&args, roots);
        qi_arg_index(&args, total, e.wide);
        qi_arg_index(&args, bins, e.wide);
        qi_arg_index(&args, results, e.wide);
        qi_arg_int(&args, (int32_t)run);
        qi_arg_int(&args, form);
        add_real(&args, &e, form == FROM_BINS && !transform->divides ? 1 : 0.5);
        qi_grid grid = qi_grid_of_groups(qi_divide_up(total, run * e.group_size), e.group_size);
        if (!qi_launch(ctx, e.kernel, &grid, &args)) {
            qi_buffer_release(output);
            output = NULL;
        }
    }
    qi_buffer_release(roots);
    qi_buffer_release(input);
    return output;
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
