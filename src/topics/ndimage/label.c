/* Connected labels, by a union-find forest that all work-items build at once. */
#include "array/primitive.h"
#include "topics/common/kernels.h"
#include "topics/ndimage/common.h"

#include <quern/elementwise.h>
#include <quern/reduce.h>
#include <quern/scan.h>
#include <quern/view.h>

extern const char qi_cl_ndimage_label[];

enum {
    MOST_AXES = 6,
    MOST_NEIGHBOURS = 729, /* 3 to that power */
    WORD_BITS = 32,
    MOST_WORDS = 1 << 26, /* so that a word's number and a place in it fit one int32 */
    CHUNK_WORDS = 1024    /* for a work-item on a CPU */
};

typedef struct forest {
    qn_shape shape;
    int64_t words;
    qi_buffer *links, *bits, *parents;
} forest;

/* Each line along the last axis is packed into words of its own. */
static int64_t count_words(const qn_shape *shape)
{
    int64_t length = shape->dims[shape->rank - 1];
    return length ? qi_shape_size(shape) / length * qi_divide_up(length, WORD_BITS) : 0;
}

static qi_buffer *new_integers(qn_context *ctx, int64_t count)
{
    return ctx->status ? NULL : qi_buffer_for(ctx, QN_I32, count);
}

/* Runs one of the kernels, which all take the forest first, and then `count` buffers of their own.
 */
static void launch(qn_context *ctx, const char *name, const forest *work, qi_buffer *const *own,
                   int count)
{
    const qn_shape *shape = &work->shape;
    if (ctx->status)
        return;
    int span = ctx->device.tuning.chunks ? CHUNK_WORDS : 1;
    int group = ctx->device.tuning.group_size;
    qi_text preamble = {0};
    qi_text_add(&preamble, "#define RANK %d\n#define SPAN %d\n", (int)shape->rank, span);
    /* Oclgrind reports a plain access beside an atomic one as a race. */
    qi_text_add(&preamble, "#define ALL_ATOMIC %d\n", ctx->device.driver == QI_DRIVER_OCLGRIND);
    qi_kernel *kernel = qi_kernel_for_group(ctx, qi_cl_ndimage_label, name, &preamble, &group);
    qi_text_free(&preamble);

    qi_arguments args;
    args.count = 0;
    qi_arg_input(&args, work->links);
    qi_arg_buffer(&args, work->bits);
    qi_arg_buffer(&args, work->parents);
    qi_arg_int(&args, (int32_t)work->words);
    qi_arg_int(&args, (int32_t)shape->dims[shape->rank - 1]);
    for (int axis = 0; axis < MOST_AXES - 1; axis++)
        qi_arg_int(&args, axis < shape->rank ? (int32_t)shape->dims[axis] : 1);
    for (int i = 0; i < count; i++)
        qi_arg_buffer(&args, own[i]);
    qi_launch_groups(ctx, kernel, qi_divide_up(work->words, (int64_t)span * group), group, &args);
}

/* A root is the first run of its region, so a running count of the roots numbers the regions. */
static qn_array number_regions(qn_context *ctx, const forest *work)
{
    qi_buffer *roots = new_integers(ctx, work->words);
    qi_buffer *counts = new_integers(ctx, work->words);
    launch(ctx, "count_roots", work, (qi_buffer *const[]){roots, counts}, 2);
    qn_array per_word = qi_wrap_buffer(ctx, QN_I32, &(qn_shape){1, {work->words}}, counts);
    qi_buffer *totals = qi_elements_of(qn_cumulative_sum(per_word, 0, QN_I32, 0));
    qi_buffer *labels = new_integers(ctx, qi_shape_size(&work->shape));
    launch(ctx, "write_labels", work, (qi_buffer *const[]){roots, totals, labels}, 3);
    qi_buffer_release(totals);
    qi_buffer_release(roots);
    return qi_wrap_buffer(ctx, QN_I32, &work->shape, labels);
}

/* The inputs are bools: the elements to label, and the neighbours that connect. */
static void label_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                       qn_array *outputs)
{
    (void)parameters;
    forest work = {qn_shape_of(inputs[0])};
    work.words = count_words(&work.shape);
    int64_t most_runs = qi_min(work.shape.dims[work.shape.rank - 1], WORD_BITS);
    qi_buffer *mask = qi_elements_of(inputs[0]);
    work.links = qi_elements_of(inputs[1]);
    work.bits = new_integers(ctx, work.words);
    work.parents = new_integers(ctx, work.words * most_runs);
    launch(ctx, "plant_runs", &work, &mask, 1);
    qi_buffer_release(mask);
    launch(ctx, "join_runs", &work, NULL, 0);
    outputs[0] = number_regions(ctx, &work);
    qi_buffer_release(work.parents);
    qi_buffer_release(work.bits);
    qi_buffer_release(work.links);
}

static const qi_primitive LABEL = {"label", QI_FUSION_OPAQUE, .body = label_body,
                                   .no_vjp = "it gives integers"};

/* The structure whose neighbours differ along one axis only. */
static qn_array faces(qn_context *ctx, const qn_shape *shape)
{
    bool links[MOST_NEIGHBOURS] = {false};
    int size = (int)qi_shape_size(shape);
    for (int step = 1; step < size; step *= 3)
        links[size / 2 - step] = links[size / 2 + step] = true;
    return qn_from_host(ctx, QN_BOOL, *shape, links, (size_t)size);
}

static qn_array links_of(qn_context *ctx, const qn_array *structure, int rank)
{
    qn_shape shape = {rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = 3;
    if (!structure)
        return faces(ctx, &shape);
    qn_shape given = qn_shape_of(*structure);
    if (!qi_shape_equal(&given, &shape))
        qi_raise(ctx, QN_ERROR_SHAPE, "the structure must have the shape %s, not %s",
                 qi_shape_show(&shape).text, qi_shape_show(&given).text);
    return qn_astype(*structure, QN_BOOL);
}

static qn_array label(const char *operation, qn_array a, const qn_array *structure)
{
    qn_context *ctx = qi_either_context(a, structure ? *structure : a);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, operation, a, structure ? *structure : a))
        return qi_no_array(ctx);
    const qi_spec spec = {QN_I32, qn_shape_of(a)};
    qn_array labels = qi_no_array(ctx);
    if (spec.shape.rank < 1 || spec.shape.rank > MOST_AXES)
        qi_raise(ctx, QN_ERROR_SHAPE, "the array must have from 1 to %d axes, but its shape is %s",
                 MOST_AXES, qi_shape_show(&spec.shape).text);
    else if (count_words(&spec.shape) >= MOST_WORDS)
        qi_raise(
            ctx, QN_ERROR_LIMIT,
            "shape %s is too large: with its last axis rounded up to a multiple of 32, it must "
            "have fewer than 2^31 elements",
            qi_shape_show(&spec.shape).text);
    if (ctx->status)
        return qi_end(&call, labels);
    const qn_array inputs[] = {qn_astype(a, QN_BOOL), links_of(ctx, structure, spec.shape.rank)};
    if (!ctx->status)
        qi_apply_primitive(ctx, &LABEL, NULL, 0, inputs, 2, &spec, &labels, 1);
    return qi_end(&call, labels);
}

static qn_array with_count(qn_array labels, qn_array *count)
{
    if (count)
        *count = qn_size(labels) ? qn_max(labels) : qn_zeros(labels.context, QN_I32, QN_SHAPE());
    return labels;
}

qn_array qn_label(qn_array a, qn_array *count)
{
    return with_count(label(__func__, a, NULL), count);
}

qn_array qn_label_with(qn_array a, qn_array structure, qn_array *count)
{
    return with_count(label(__func__, a, &structure), count);
}
