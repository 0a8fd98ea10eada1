/* Chooses a scan's kernel for the device, shares out its lines and launches it. */
#include "array/reader.h"
#include "topics/algo/scan.h"

#include <quern/view.h>

extern const char qi_cl_warp[], qi_cl_scan_chunks[], qi_cl_scan_teams[], qi_cl_scan_look_back[];

enum {
    CHUNK_ELEMENTS = 1 << 14, /* less is not worth waking another core for */
    BAND_BYTES = 2048,        /* of the neighbouring lines that a core scans side by side */
    MOST_STEPS = 1 << 12,     /* of one carry, for the accuracy of long sums */
    MOST_PARTS = 1 << 11,     /* each part joins the totals of all those before it */
    TEAM_RUNS = 2,
    LOOK_BACK_GROUP = 256,
    PARKED_BYTES = 176, /* of a work-item; a group has 48 KB */
    HELD_BYTES = 64,
    MOST_LOOK_BACK_STATE = 32
};

/* A line is the `length` elements along the axis, which lie `inner` apart. */
typedef struct job {
    qn_context *ctx;
    int64_t lines, length, inner;
    int64_t state_bytes; /* at most */
    int width;
    bool costly; /* the input takes long code to compute */
    qi_reader reader;
} job;

/* Scans lines in parts of `share` elements, with a launch for the parts' totals if there are
 * several. Only the kernel with teams takes `team`. */
static bool launch_parts(job *work, qi_kernel *kernel, int64_t groups, int group, int64_t share,
                         int team)
{
    qn_context *ctx = work->ctx;
    qi_arguments *args = &work->reader.args;
    int64_t parts = qi_divide_up(work->length, share);
    qi_buffer *totals = NULL;
    if (parts > 1)
        totals = qi_buffer_create(ctx, (uint64_t)(work->lines * parts * work->state_bytes),
                                  ctx->place.operation);
    qi_arg_buffer(args, totals);
    const int64_t sizes[] = {work->lines, work->length, work->inner, parts, share};
    for (size_t i = 0; i < QI_COUNT(sizes); i++)
        qi_arg_index(args, sizes[i], work->reader.wide);
    int shared_count = args->count;
    for (int writes = parts == 1; writes <= 1 && !ctx->status; writes++) {
        args->count = shared_count;
        qi_arg_int(args, writes);
        if (team)
            qi_arg_int(args, team);
        qi_launch_groups(ctx, kernel, groups, group, args);
    }
    qi_buffer_release(totals);
    return !ctx->status;
}

/* The elements of a part: a multiple of `step`, for about `parts` parts. */
static int64_t share_for(const job *work, int64_t parts, int64_t step)
{
    int64_t steps = qi_divide_up(work->length, step);
    parts = qi_min(qi_max(parts, qi_divide_up(steps, MOST_STEPS)), MOST_PARTS);
    return qi_divide_up(steps, parts) * step;
}

static bool launch_chunks(job *work)
{
    const qi_device *device = &work->ctx->device;
    int group = 1, columns = (int)(BAND_BYTES / work->state_bytes);
    qi_text_add(&work->reader.source, "#define SCAN_COLUMNS %d\n\n", columns);
    qi_kernel *kernel = qi_kernel_for_group(work->ctx, qi_cl_scan_chunks, "scan_chunks",
                                            &work->reader.source, &group);
    int64_t bands = work->lines / work->inner * qi_divide_up(work->inner, columns);
    int64_t workers =
        qi_min(qi_ample_groups(device), qi_divide_up(work->lines * work->length, CHUNK_ELEMENTS));
    int64_t parts = bands >= device->info.compute_units ? 1 : qi_divide_up(workers, bands);
    return kernel &&
           launch_parts(work, kernel, workers, group, share_for(work, parts, work->width), 0);
}

static bool launch_teams(job *work)
{
    const qi_device *device = &work->ctx->device;
    int64_t room = (int64_t)device->info.local_memory_bytes / 2;
    int group = (int)qi_min(device->tuning.group_size, qi_power_below(room / work->state_bytes));
    qi_text_add(
        &work->reader.source,
        "#define SCAN_RUNS %d\n#define GROUP_VALUE scan_state\n#define GROUP_JOIN scan_join\n%s",
        TEAM_RUNS, qi_cl_group);
    qi_kernel *kernel = qi_kernel_for_group(work->ctx, qi_cl_scan_teams, "scan_teams",
                                            &work->reader.source, &group);
    int64_t items = TEAM_RUNS * work->width;
    int64_t across = work->inner == 1 ? 1 : qi_min(qi_power_above(work->inner), 32);
    int64_t team =
        qi_min(qi_power_above(qi_divide_up(work->length, items)), qi_max(group / across, 1));
    int64_t groups = qi_divide_up(work->lines, group / team);
    int64_t ample = qi_ample_groups(device);
    /* A second pass over the input pays only where most of the device would stand idle. */
    int64_t parts = groups * 16 > ample ? 1 : ample / groups;
    parts = qi_min(parts, qi_min(qi_divide_up(work->length, 4 * team * items), 32 * team));
    int64_t share = share_for(work, parts, team * items);
    groups *= qi_divide_up(work->length, share);
    return kernel && launch_parts(work, kernel, groups, group, share, (int)team);
}

/* Groups wait for each other most of the time, so what counts is how much of the input they hold
 * meanwhile: in local memory, and as much in registers as leaves room for four groups a unit. */
static bool launch_look_back(job *work)
{
    qn_context *ctx = work->ctx;
    int64_t words = qi_divide_up(work->state_bytes, 4),
            run_bytes = qi_max(4 * words * work->width, 16);
    int64_t parked = PARKED_BYTES / run_bytes;
    int64_t runs = parked + (work->costly ? 0 : HELD_BYTES / run_bytes);
    int64_t tiles = qi_divide_up(work->length, LOOK_BACK_GROUP * runs * work->width);
    qi_buffer *board = tiles > 1 ? qi_zeroed_buffer(ctx, QN_U64, 1 + tiles * words) : NULL;
    qi_text_add(&work->reader.source, "#define SCAN_RUNS %d\n#define SCAN_PARKED %d\n\n%s",
                (int)runs, (int)parked, qi_cl_warp);
    int group = LOOK_BACK_GROUP;
    qi_kernel *kernel = qi_kernel_for_group(ctx, qi_cl_scan_look_back, "scan_look_back",
                                            &work->reader.source, &group);
    qi_arg_buffer(&work->reader.args, board);
    qi_arg_index(&work->reader.args, work->length, work->reader.wide);
    bool ok = qi_launch_groups(ctx, kernel, tiles, group, &work->reader.args);
    qi_buffer_release(board);
    return ok;
}

static bool launch(job *work, const qi_scan *scan)
{
    const qi_device *device = &work->ctx->device;
    if (device->tuning.chunks)
        return launch_chunks(work);
    bool looks_back = qi_device_has_ptx(device) && !(scan->how.flags & QN_SCAN_REPEATABLE) &&
                      work->lines == 1 && work->state_bytes <= MOST_LOOK_BACK_STATE;
    return looks_back ? launch_look_back(work) : launch_teams(work);
}

/* A buffer with the results in row order. */
static qi_buffer *scan_forward(qn_context *ctx, const qi_scan *scan, qi_node *const *nodes)
{
    const qn_shape *shape = &nodes[0]->layout.shape;
    int64_t size = nodes[0]->size, bytes = (int64_t)scan->text.type_bytes;
    job work;
    work.ctx = ctx;
    work.length = shape->dims[scan->how.axis];
    work.lines = size / work.length;
    work.inner = 1;
    for (int axis = scan->how.axis + 1; axis < shape->rank; axis++)
        work.inner *= shape->dims[axis];
    /* A flag is padded to the value's alignment, which divides its size, and is aligned itself. */
    work.state_bytes =
        scan->how.segmented ? qi_max(2 * bytes, 4 * qi_divide_up(bytes, 4) + 4) : bytes;
    work.width = ctx->device.tuning.chunks ? 8 : qi_types[scan->dtype].size > 4 ? 2 : 4;

    qi_buffer *out = NULL;
    if (qi_reader_open(ctx, &work.reader, nodes, scan->input_count + scan->how.segmented,
                       work.width, QI_OWN_ARGUMENT_BYTES))
        out = (scan->text.place ? qi_zeroed_buffer : qi_buffer_for)(ctx, scan->dtype, size);
    if (out) {
        /* Opening the reader has surveyed the nodes. */
        work.costly = false;
        for (int i = 0; i < scan->input_count + scan->how.segmented; i++)
            work.costly |= nodes[i]->visit.cost >= QI_COST_FUNCTION;
        /* Oclgrind cannot run the mark that LLVM leaves where it inlines a struct's return. */
        if (ctx->device.driver == QI_DRIVER_OCLGRIND && (scan->how.segmented || !scan->op))
            qi_text_put(&work.reader.source, "#define static static __attribute__((noinline))\n");
        qi_scan_write(scan, work.width, &work.reader.source);
        qi_arg_buffer(&work.reader.args, out);
        qi_arg_buffer(&work.reader.args, scan->text.place ? qi_fault_buffer(ctx) : NULL);
    }
    if (out && (ctx->status || !launch(&work, scan))) {
        qi_buffer_release(out);
        out = NULL;
    }
    qi_reader_close(&work.reader);
    return out;
}

qn_array qi_scan_launch(qn_context *ctx, const qi_scan *scan, const qn_array *inputs)
{
    bool reverses = scan->how.flags & QN_SCAN_REVERSE;
    const qn_axes axis = QN_AXES(scan->how.axis);
    qn_shape shape = qn_shape_of(inputs[0]);
    qi_node *nodes[QN_MAX_SCAN_INPUTS + 1] = {NULL};
    int count = scan->input_count + scan->how.segmented;
    for (int i = 0; i < count; i++)
        nodes[i] = qi_read(ctx, reverses ? qn_flip_axes(inputs[i], axis) : inputs[i]);
    qi_buffer *buffer = nodes[0] && !ctx->status ? scan_forward(ctx, scan, nodes) : NULL;
    for (int i = 0; i < count; i++)
        qi_node_release(nodes[i]);
    qn_array result = qi_wrap_buffer(ctx, scan->dtype, &shape, buffer);
    return reverses ? qn_flip_axes(result, axis) : result;
}
