/* Chooses how values get to their positions on a device, and launches that. */
#include "topics/index/scatter.h"

#include "array/reader.h"
#include "array/storage.h"
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/scan.h>
#include <quern/sort.h>
#include <quern/view.h>

extern const char qi_cl_scatter[];

typedef enum phase { WRITE_ALL, RELEASE, CLAIM, WRITE_CLAIMED, IN_ORDER } phase;

enum {
    FEW_VALUES = 32,        /* one work-item writes these sooner than three launches do */
    SMALL_EXTENT = 1 << 22, /* a table of claims this long is no burden */
    SPARSE_RATIO = 16,      /* past it, and with this few values, sorting needs less memory */
    CHUNK_VALUES = 1 << 16, /* fewer are not worth waking another core for */
    VALUES_FOR_A_COPY = 8,  /* for each position, so that a copy of the target pays */
    MOST_LOCAL_BYTES = 32 << 10
};

typedef struct job {
    qn_context *ctx;
    qn_array places, values;
    qn_dtype dtype; /* of the values */
    int64_t count, extent;
    qi_buffer *target;
    qi_reader reader;
    qi_kernel *kernel;
    int group;
} job;

/* Close the reader whether or not this succeeds. */
static bool open_reader(job *work, int width)
{
    qn_context *ctx = work->ctx;
    qi_node *nodes[] = {qi_read(ctx, work->places), qi_read(ctx, work->values)};
    bool ok = nodes[0] && nodes[1] &&
              qi_reader_open(ctx, &work->reader, nodes, 2, width, QI_OWN_ARGUMENT_BYTES);
    if (ok) {
        qi_add_types(&work->reader.source, "", work->dtype, 1);
        qi_text_add(&work->reader.source, "typedef %s place_t;\n#define IS_HALF %d\n",
                    qi_types[nodes[0]->dtype].value, work->dtype == QN_F16);
        qi_arg_buffer(&work->reader.args, work->target);
    }
    qi_node_release(nodes[0]);
    qi_node_release(nodes[1]);
    return ok;
}

static bool build(job *work, const char *name)
{
    work->kernel =
        qi_kernel_for_group(work->ctx, qi_cl_scatter, name, &work->reader.source, &work->group);
    return work->kernel != NULL;
}

/* Launches with one more argument. */
static void launch_with(job *work, int64_t groups, int32_t last)
{
    qi_arg_int(&work->reader.args, last);
    qi_launch_groups(work->ctx, work->kernel, groups, work->group, &work->reader.args);
    work->reader.args.count--;
}

static int64_t groups_for(const job *work, int64_t steps)
{
    return qi_max(1, qi_min(qi_ample_groups(&work->ctx->device), qi_divide_up(steps, work->group)));
}

qn_array qi_is_run_edge(qn_array sorted, int step)
{
    qn_array none = qn_full(sorted.context, qn_dtype_of(sorted), QN_SHAPE(1), -1);
    const qn_array after[] = {qn_slice(sorted, 0, 1, QN_NONE, 1), none};
    const qn_array before[] = {none, qn_slice(sorted, 0, 0, -1, 1)};
    return qn_not_equal(sorted, qn_concatenate(step > 0 ? after : before, 2, 0));
}

/* Sorts the work by position, and skips all but the last value at each. With `sums`, that value
 * becomes the sum of them all. */
static void leave_one_at_each(job *work, bool sums)
{
    qn_array sorted, values;
    qn_sort_by_key(qn_ravel(work->places), qn_ravel(work->values), 0, QN_ASCENDING, &sorted,
                   &values);
    if (sums) {
        const qn_scan_options runs = {sizeof runs, QN_SCAN_REPEATABLE,
                                      .starts = qi_is_run_edge(sorted, -1)};
        values = qn_scan(values, QN_COMBINE_SUM, 0, &runs);
    }
    work->places =
        qn_where(qi_is_run_edge(sorted, 1), sorted, qi_literal(work->ctx, qi_scalar_int(-1)));
    work->values = values;
}

static bool is_one_value(qn_context *ctx, qn_array values)
{
    qi_node *node = qi_read(ctx, values);
    bool one = node && node->kind == QI_NODE_SCALAR;
    qi_node_release(node);
    return one;
}

static void put(job *work)
{
    qn_context *ctx = work->ctx;
    bool in_order = ctx->device.tuning.chunks || work->count <= FEW_VALUES;
    bool contested = !in_order && !is_one_value(ctx, work->values);
    bool is_sparse = work->extent > SMALL_EXTENT && work->extent / SPARSE_RATIO > work->count;
    if (contested && (work->count > INT32_MAX || is_sparse)) {
        leave_one_at_each(work, false);
        contested = false;
    }
    if (!open_reader(work, 1) || !build(work, "put"))
        return;
    qi_buffer *claims = contested ? qi_buffer_for(ctx, QN_I32, work->extent) : NULL;
    qi_arg_buffer(&work->reader.args, claims);
    qi_arg_index(&work->reader.args, work->count, work->reader.wide);
    if (in_order)
        launch_with(work, 1, IN_ORDER);
    else if (!contested)
        launch_with(work, groups_for(work, work->count), WRITE_ALL);
    for (int step = RELEASE; contested && step <= WRITE_CLAIMED; step++)
        launch_with(work, groups_for(work, work->count), step);
    qi_buffer_release(claims);
}

static void describe_adding(job *work, int width, bool atomic, bool locally)
{
    qi_text *text = &work->reader.source;
    qn_dtype real = qi_types[work->dtype].component;
    int size = qi_types[real].size, reals = width * (1 + qi_is_complex(work->dtype));
    /* Unsigned sums wrap, as signed ones are to. */
    const char *type = qi_types[qi_is_float(real) ? real : qi_dtype_find('u', (size_t)size)].value;
    qi_text_add(text, "#define T %s\n#define T_BITS %d\n#define IS_FLOAT %d\n#define WIDTH %d\n",
                type, 8 * size, qi_is_float(real), width);
    qi_text_add(text, "#define STORE_PLACES(v, to) vstore%d(v, 0, to)\n", width);
    qi_text_add(text, "#define STORE_VALUES(v, to) vstore%d(as_%s%d(v), 0, to)\n", reals, type,
                reals);
    qi_text_add(text, "#define ATOMIC %d\n#define WIDE_ATOMICS %d\n#define SUMS_LOCALLY %d\n",
                atomic, size == 8 && work->ctx->device.has_int64_atomics, locally);
}

static void add_in_chunks(job *work)
{
    qn_context *ctx = work->ctx;
    int64_t workers = qi_min(2 * (int64_t)ctx->device.info.compute_units,
                             work->count / qi_max(CHUNK_VALUES, VALUES_FOR_A_COPY * work->extent));
    int copy_count = workers > 1 ? (int)workers : 0;
    qi_buffer *copies = copy_count ? qi_buffer_for(ctx, work->dtype, workers * work->extent) : NULL;
    qi_arg_buffer(&work->reader.args, copies);
    qi_arg_int(&work->reader.args, copy_count);
    launch_with(work, qi_max(workers, 1), false);
    if (copy_count)
        launch_with(work, 1, true);
    qi_buffer_release(copies);
}

/* The bytes of local memory in which groups should sum first, or 0. */
static int64_t local_bytes(const job *work)
{
    const qi_device *device = &work->ctx->device;
    int64_t bytes = work->extent * qi_types[work->dtype].size;
    int64_t room = qi_min(MOST_LOCAL_BYTES, (int64_t)device->info.local_memory_bytes * 3 / 4);
    bool pays = device->has_fast_local_memory && work->count / VALUES_FOR_A_COPY >= work->extent;
    return pays && bytes <= room ? bytes : 0;
}

static void add_in_groups(job *work, int width, int64_t bytes)
{
    int64_t groups = groups_for(work, work->count / width);
    if (bytes)
        groups = qi_min(groups, work->count / VALUES_FOR_A_COPY / work->extent);
    qi_arg_local(&work->reader.args, (size_t)qi_max(bytes, 16));
    qi_launch_groups(work->ctx, work->kernel, groups, work->group, &work->reader.args);
}

static void add(job *work, bool repeatable)
{
    const qn_context *ctx = work->ctx;
    bool chunks = ctx->device.tuning.chunks, atomic = !chunks;
    bool lacks_atomics =
        qi_types[work->dtype].component == QN_F64 && !ctx->device.has_int64_atomics;
    if (atomic && qi_is_inexact(work->dtype) &&
        (repeatable || ctx->flags & QN_REPEATABLE || lacks_atomics)) {
        leave_one_at_each(work, true);
        atomic = false;
    }
    int width = chunks ? 8 : 4;
    int64_t bytes = atomic ? local_bytes(work) : 0;
    if (!open_reader(work, width))
        return;
    describe_adding(work, width, atomic, bytes > 0);
    qi_arg_index(&work->reader.args, work->count, work->reader.wide);
    qi_arg_index(&work->reader.args, work->extent, qn_dtype_of(work->places) == QN_I64);
    if (!build(work, "add"))
        return;
    if (chunks)
        add_in_chunks(work);
    else
        add_in_groups(work, width, bytes);
}

bool qi_scatter_into(qn_array target, qn_array places, qn_array values, qi_scatter_operator op)
{
    qn_context *ctx = target.context;
    job work = {ctx,
                places,
                values,
                qn_dtype_of(values),
                qn_size(places),
                .group = ctx->device.tuning.group_size};
    const qi_array *array = qi_array_get(ctx, target);
    work.target = array ? qi_writable(ctx, array, false, NULL) : NULL;
    if (!work.target || work.count == 0)
        return !ctx->status;
    const qi_node *whole = array->storage->node;
    work.extent = whole->size * (qi_is_complex(whole->dtype) && !qi_is_complex(work.dtype) ? 2 : 1);
    if (op == QI_SCATTER_PUT)
        put(&work);
    else
        add(&work, op == QI_SCATTER_ADD_REPEATABLY);
    qi_reader_close(&work.reader);
    return !ctx->status;
}

static void launch(qn_context *ctx, const void *parameters, const qn_array *inputs,
                   qn_array *outputs)
{
    const qi_scatter_parameters *p = parameters;
    bool ok = qi_scatter_into(inputs[0], inputs[1], inputs[2], (qi_scatter_operator)p->op);
    outputs[0] = ok ? inputs[0] : qi_no_array(ctx);
}

const qi_primitive qi_scatter_primitive = {"scatter", QI_FUSION_OPAQUE, .body = launch,
                                           .vjp = qi_scatter_vjp, .shard = qi_scatter_shard};

qn_array qi_scattered(qn_array base, qn_array places, qn_array values, qi_scatter_operator op)
{
    const qi_scatter_parameters p = {op};
    const qn_array inputs[] = {base, places, values};
    if (qn_size(places) == 0)
        return base;
    return qi_apply_for_one(&qi_scatter_primitive, &p, sizeof p, inputs, 3,
                            (qi_spec){qn_dtype_of(base), qn_shape_of(base)});
}
