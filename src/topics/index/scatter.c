/* Chooses how values get to their positions on a device, and launches that. */
#include "topics/index/scatter.h"

#include "array/reader.h"
#include "topics/index/places.h"

#include <quern/elementwise.h>
#include <quern/sort.h>
#include <quern/view.h>

extern const char qi_cl_scatter[];

typedef enum phase { WRITE_ALL, RELEASE, CLAIM, WRITE_CLAIMED } phase;

enum {
    SPARE_BYTES = 56,
    FEW_VALUES = 32,        /* one work-item writes these sooner than three launches do */
    SMALL_EXTENT = 1 << 22, /* a table of claims this long is no burden */
    SPARSE_RATIO = 16,      /* past it, and with this few values, sorting needs less memory */
    CHUNK_VALUES = 1 << 16, /* fewer are not worth waking another core for */
    VALUES_FOR_A_COPY = 8,  /* for each position, so that a copy of the target pays */
    MOST_LOCAL_BYTES = 32 << 10
};

/* One launchable form of the work. */
typedef struct launcher {
    qi_reader reader;
    qi_kernel *kernel;
    qn_dtype dtype;
    int64_t count;
} launcher;

static bool open_launcher(qn_context *ctx, launcher *l, qi_scatter work, int width)
{
    l->reader.source = (qi_text){0};
    l->reader.buffer_count = 0;
    qi_node *nodes[] = {qi_read(ctx, work.places), qi_read(ctx, work.values)};
    bool ok = nodes[0] && nodes[1];
    if (ok) {
        l->dtype = nodes[1]->dtype;
        l->count = nodes[0]->size;
        ok = qi_reader_open(ctx, &l->reader, nodes, 2, width, SPARE_BYTES);
    }
    if (ok)
        qi_text_add(
            &l->reader.source, "typedef %s place_t;\n#define PARTS %d\n#define IS_HALF %d\n",
            qi_types[nodes[0]->dtype].value, 1 + qi_is_complex(l->dtype), l->dtype == QN_F16);
    qi_node_release(nodes[0]);
    qi_node_release(nodes[1]);
    return ok;
}

static qi_grid ample_grid(const qn_context *ctx, const qi_kernel *kernel, int64_t steps)
{
    const qi_device *device = &ctx->device;
    int64_t group = qi_min(device->tuning.group_size, (int64_t)kernel->max_group_size);
    int64_t ample = (int64_t)device->info.compute_units * device->tuning.groups_per_unit;
    return qi_grid_of_groups(qi_max(1, qi_min(ample, qi_divide_up(steps, group))), group);
}

static bool launch_put(qn_context *ctx, launcher *l, qi_scatter work, const qi_buffer *claims,
                       phase step, bool in_order)
{
    qi_arguments *args = &l->reader.args;
    int kept = args->count;
    qi_arg_buffer(args, work.target);
    qi_arg_buffer(args, claims);
    qi_arg_index(args, l->count, l->reader.wide);
    qi_arg_int(args, (int32_t)step);
    qi_grid grid = in_order ? qi_grid_of_groups(1, 1) : ample_grid(ctx, l->kernel, l->count);
    bool ok = qi_launch(ctx, l->kernel, &grid, args);
    args->count = kept;
    return ok;
}

static qn_array skipped(qn_context *ctx)
{
    return qi_literal(ctx, qi_scalar_int(-1));
}

/* The same work in the order of its positions, with all but the last value at each skipped. */
static qi_scatter last_of_each(qn_context *ctx, qi_scatter work)
{
    int64_t count = qn_size(work.places);
    qn_array order = qn_argsort(qn_ravel(work.places));
    qn_array sorted = qn_eval(qi_take_trusted(qn_ravel(work.places), order, 0));
    qn_array next =
        qn_concatenate((const qn_array[]){qn_slice(sorted, 0, 1, count, 1),
                                          qn_full(ctx, qn_dtype_of(sorted), QN_SHAPE(1), -1)},
                       2, 0);
    work.places = qn_where(qn_equal(sorted, next), skipped(ctx), sorted);
    work.values = qi_take_trusted(qn_ravel(work.values), order, 0);
    return work;
}

static bool is_one_value(qn_context *ctx, qn_array values)
{
    qi_node *node = qi_read(ctx, values);
    bool one = node && node->kind == QI_NODE_SCALAR;
    qi_node_release(node);
    return one;
}

bool qi_scatter_put(qn_context *ctx, qi_scatter work)
{
    int64_t count = qn_size(work.places);
    if (count == 0)
        return !ctx->status;
    bool in_order = ctx->device.tuning.chunks || count <= FEW_VALUES;
    bool contested = !in_order && !is_one_value(ctx, work.values);
    if (contested &&
        (count > INT32_MAX || (work.extent > SMALL_EXTENT && work.extent / SPARSE_RATIO > count))) {
        work = last_of_each(ctx, work);
        contested = false;
    }
    launcher l;
    qi_buffer *claims = NULL;
    if (open_launcher(ctx, &l, work, 1)) {
        qi_text_add(&l.reader.source, "#define T %s\n",
                    qi_types[qi_types[l.dtype].component].value);
        claims = contested ? qi_buffer_for(ctx, QN_I32, work.extent) : NULL;
        l.kernel = ctx->status ? NULL : qi_kernel_get(ctx, qi_cl_scatter, "put", &l.reader.source);
    }
    bool ok = !ctx->status;
    for (int step = contested ? RELEASE : WRITE_ALL;
         ok && step <= (contested ? WRITE_CLAIMED : WRITE_ALL); step++)
        ok = launch_put(ctx, &l, work, claims, (phase)step, in_order);
    qi_buffer_release(claims);
    qi_reader_close(&l.reader);
    return ok;
}

static void describe_adding(const qn_context *ctx, launcher *l, int width, bool atomic,
                            bool locally)
{
    qi_text *text = &l->reader.source;
    qn_dtype real = qi_types[l->dtype].component;
    int size = qi_types[real].size, reals = width * (1 + qi_is_complex(l->dtype));
    /* Unsigned sums wrap, as signed ones are to. */
    const char *type = qi_types[qi_is_float(real) ? real : qi_dtype_find('u', (size_t)size)].value;
    qi_text_add(text, "#define T %s\n#define T_BITS %d\n#define IS_FLOAT %d\n#define WIDTH %d\n",
                type, 8 * size, qi_is_float(real), width);
    qi_text_add(text, "#define STORE_PLACES(v, to) vstore%d(v, 0, to)\n", width);
    qi_text_add(text, "#define STORE_VALUES(v, to) vstore%d(as_%s%d(v), 0, to)\n", reals, type,
                reals);
    qi_text_add(text, "#define ATOMIC %d\n#define WIDE_ATOMICS %d\n#define SUMS_LOCALLY %d\n",
                atomic, size == 8 && ctx->device.has_int64_atomics, locally);
}

static bool add_in_chunks(qn_context *ctx, launcher *l, qi_scatter work)
{
    int64_t workers = qi_min(2 * (int64_t)ctx->device.info.compute_units,
                             l->count / qi_max(CHUNK_VALUES, VALUES_FOR_A_COPY * work.extent));
    int copy_count = workers > 1 ? (int)workers : 0;
    qi_buffer *copies = copy_count ? qi_buffer_for(ctx, l->dtype, workers * work.extent) : NULL;
    qi_arguments *args = &l->reader.args;
    qi_arg_buffer(args, copies);
    qi_arg_int(args, copy_count);
    for (int merging = 0; !ctx->status && merging <= (copy_count > 0); merging++) {
        qi_grid grid = qi_grid_of_groups(merging ? 1 : qi_max(workers, 1), 1);
        qi_arg_int(args, merging);
        qi_launch(ctx, l->kernel, &grid, args);
        args->count--;
    }
    qi_buffer_release(copies);
    return !ctx->status;
}

/* The bytes of local memory in which groups should sum first, or 0. */
static int64_t local_bytes(const qn_context *ctx, const launcher *l, int64_t extent)
{
    const qi_device *device = &ctx->device;
    int64_t bytes = extent * qi_types[l->dtype].size;
    return device->has_fast_local_memory && l->count / VALUES_FOR_A_COPY >= extent &&
                   bytes <=
                       qi_min(MOST_LOCAL_BYTES, (int64_t)device->info.local_memory_bytes * 3 / 4)
               ? bytes
               : 0;
}

static bool add_in_groups(qn_context *ctx, launcher *l, qi_scatter work, int width, int64_t bytes)
{
    qi_grid grid = ample_grid(ctx, l->kernel, l->count / width);
    if (bytes) {
        int64_t group = (int64_t)grid.group[0];
        grid = qi_grid_of_groups(
            qi_min((int64_t)grid.items[0] / group, l->count / VALUES_FOR_A_COPY / work.extent),
            group);
    }
    qi_arg_local(&l->reader.args, (size_t)qi_max(bytes, 16));
    return qi_launch(ctx, l->kernel, &grid, &l->reader.args);
}

bool qi_scatter_add(qn_context *ctx, qi_scatter work, bool repeatable)
{
    qn_dtype dtype = qn_dtype_of(work.values);
    if (qn_size(work.places) == 0)
        return !ctx->status;
    bool chunks = ctx->device.tuning.chunks, atomic = !chunks;
    bool lacks_atomics = qi_types[dtype].component == QN_F64 && !ctx->device.has_int64_atomics;
    if (atomic && qi_is_inexact(dtype) &&
        (repeatable || ctx->flags & QN_REPEATABLE || lacks_atomics)) {
        qn_reduce_by_key(qn_ravel(work.places), qn_ravel(work.values), QN_COMBINE_SUM, &work.places,
                         &work.values);
        atomic = false;
    }
    launcher l;
    int width = chunks ? 8 : 4;
    if (open_launcher(ctx, &l, work, width)) {
        int64_t bytes = atomic ? local_bytes(ctx, &l, work.extent) : 0;
        describe_adding(ctx, &l, width, atomic, bytes > 0);
        qi_arg_buffer(&l.reader.args, work.target);
        qi_arg_index(&l.reader.args, l.count, l.reader.wide);
        qi_arg_index(&l.reader.args, work.extent, qn_dtype_of(work.places) == QN_I64);
        l.kernel = qi_kernel_get(ctx, qi_cl_scatter, "add", &l.reader.source);
        if (l.kernel && chunks)
            add_in_chunks(ctx, &l, work);
        else if (l.kernel)
            add_in_groups(ctx, &l, work, width, bytes);
    }
    qi_reader_close(&l.reader);
    return !ctx->status;
}
