/* Chooses a sort's kernels for the device and the rows, and runs its passes. */
#include "topics/algo/radix.h"

#include "runtime/schedule.h"
#include "runtime/transfer.h"
#include "shard/rules.h"

extern const char qi_cl_warp[], qi_cl_sort_keys[], qi_cl_sort_chunks[], qi_cl_sort_rows[],
    qi_cl_sort_count[], qi_cl_sort_pass[];

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    CHUNK_KEYS = 1 << 15,    /* less is not worth waking another core for */
    PARTS_PER_UNIT = 4,      /* each part reads the counts of all the others */
    SKIPPING_KEYS = 1 << 18, /* from here on, it pays to look for passes that can be left out */
    LEAST_LOCAL_BYTES = 8 << 10,
    MOST_PARTS = 1 << 11,
    MOST_STEPS = 1 << 8, /* of a part; llvmpipe ends a kernel's loops after 65535 turns in all */
    ROW_ITEMS = 16,
    PORTABLE_ITEMS = 8,
    LOOK_BACK_TILES = 4, /* shorter rows would need much memory for their counts */
    MOST_POSTED = (1 << 30) - (1 << 16)
};

/* The tasks of sort_chunks.cl. */
enum { COUNT_PART, MOVE_PART, SORT_ROWS };

/* The keys or their loads, on their way from `in` to `out`. */
typedef struct stream {
    qn_dtype dtype;
    qi_buffer *in, *out, *spare;
    bool owns_input; /* so it may be overwritten */
} stream;

typedef struct job {
    qn_context *ctx;
    qn_shape shape;
    int64_t rows, length;
    bool wide; /* places are 64-bit */
    bool carries;
    uint64_t flip;
    stream keys, loads;
    qi_text source;
    qi_arguments args;
} job;

/* How the passes over long rows are laid out. */
typedef struct passes {
    qi_kernel *count, *move;
    int count_group, move_group;
    int64_t parts, share;
    bool even;     /* an input lies in its output's buffer */
    int64_t tiles; /* of a row, where the passes look back; otherwise 0 */
    qi_buffer *counts, *board, *varying;
} passes;

bool qi_can_carry(const qn_context *ctx, qn_dtype dtype)
{
    return qi_types[dtype].size <= 4 ||
           (qi_types[dtype].size == 8 && qi_fit(ctx, QN_U64) == QN_U64);
}

static int key_bits(const job *work)
{
    return 8 * qi_types[work->keys.dtype].size;
}

static const char *bits_type(qn_dtype dtype)
{
    return qi_types[qi_dtype_find('u', qi_types[dtype].size)].value;
}

static void start_source(job *work)
{
    qn_dtype dtype = work->keys.dtype;
    const char *infinity = dtype == QN_F16   ? "0x7C00"
                           : dtype == QN_F32 ? "0x7F800000"
                           : dtype == QN_F64 ? "0x7FF0000000000000"
                                             : "0";
    qi_text_add(&work->source,
                "typedef %s raw_t;\ntypedef %s load_t;\ntypedef %s place_t;\n"
                "#define KEY_BITS %d\n#define KEY_INFINITY %s\n#define CARRIES %d\n\n%s",
                bits_type(dtype), bits_type(work->loads.dtype), work->wide ? "ulong" : "uint",
                key_bits(work), infinity, work->carries, qi_cl_sort_keys);
}

static uint64_t flip_for(qn_dtype dtype, qn_order order)
{
    uint64_t sign = (uint64_t)1 << (8 * qi_types[dtype].size - 1);
    if (qi_is_float(dtype))
        return order == QN_DESCENDING ? sign : 0;
    return (qi_is_signed(dtype) ? sign : 0) ^ (order == QN_DESCENDING ? 2 * sign - 1 : 0);
}

/* Frees `a`. If that was the last use of its elements, the sort takes their buffer over. */
static bool open_stream(job *work, stream *flow, qn_array a)
{
    qn_context *ctx = work->ctx;
    flow->in = qi_elements_of(a);
    qn_free(a);
    if (flow->in && flow->in->unaligned) {
        qi_buffer *loose = flow->in;
        flow->in = qi_buffer_create(ctx, loose->used, ctx->place.operation);
        if (flow->in)
            qi_copy(ctx, flow->in, 0, loose, 0, loose->used);
        qi_buffer_release(loose);
    }
    if (!flow->in || ctx->status)
        return false;
    flow->owns_input = flow->in->counted.references == 1 && !flow->in->frozen &&
                       flow->in->recorded_in == ctx->recording->serial;
    return true;
}

/* Which buffers a sort needs beside the input's, and for which of them that one can serve. */
typedef enum buffering { OUTPUT_ONLY, INPUT_AS_SPARE, INPUT_AS_OUTPUT } buffering;

static qi_buffer *buffer_for(job *work, const stream *flow, bool takes_input)
{
    if (takes_input && flow->owns_input)
        return qi_buffer_retain(flow->in);
    return work->ctx->status ? NULL
                             : qi_buffer_for(work->ctx, flow->dtype, work->rows * work->length);
}

static bool make_buffers(job *work, buffering way)
{
    stream *flows[] = {&work->keys, &work->loads};
    for (int i = 0; i < 1 + work->carries; i++) {
        flows[i]->out = buffer_for(work, flows[i], way == INPUT_AS_OUTPUT);
        if (way != OUTPUT_ONLY)
            flows[i]->spare = buffer_for(work, flows[i], way == INPUT_AS_SPARE);
    }
    return !work->ctx->status;
}

static void close_stream(stream *flow)
{
    qi_buffer_release(flow->in);
    qi_buffer_release(flow->spare);
}

/* Those of SORT_PARAMETERS. */
static void start_arguments(job *work)
{
    work->args.count = 0;
    qi_arg_buffer(&work->args, work->keys.in);
    qi_arg_buffer(&work->args, work->keys.out);
    qi_arg_buffer(&work->args, work->loads.in);
    qi_arg_buffer(&work->args, work->loads.out);
    qi_arg_index(&work->args, (int64_t)work->flip, key_bits(work) == 64);
    qi_arg_index(&work->args, work->length, work->wide);
}

/* The same, and then those of PASS_PARAMETERS. */
static void start_pass_arguments(job *work, const passes *plan, int64_t parts, int shift)
{
    start_arguments(work);
    qi_arg_buffer(&work->args, work->keys.spare);
    qi_arg_buffer(&work->args, work->loads.spare);
    qi_arg_buffer(&work->args, plan->counts);
    qi_arg_buffer(&work->args, plan->varying);
    qi_arg_index(&work->args, parts, work->wide);
    qi_arg_index(&work->args, plan->share, work->wide);
    qi_arg_int(&work->args, shift);
    qi_arg_int(&work->args, plan->even);
}

static bool launch_chunks(job *work, const passes *plan, int64_t workers, int shift, int task)
{
    start_pass_arguments(work, plan, plan->parts, shift);
    qi_arg_int(&work->args, task);
    return qi_launch_groups(work->ctx, plan->move, workers, 1, &work->args);
}

static bool count_digits(job *work, const passes *plan, int shift)
{
    int64_t groups = work->rows * plan->parts;
    if (!plan->count)
        return launch_chunks(work, plan, groups, shift, COUNT_PART);
    start_pass_arguments(work, plan, plan->parts, shift);
    return qi_launch_groups(work->ctx, plan->count, groups, plan->count_group, &work->args);
}

static bool move_keys(job *work, const passes *plan, int shift)
{
    int64_t parts = plan->tiles ? plan->tiles : plan->parts;
    if (!plan->count)
        return launch_chunks(work, plan, work->rows * parts, shift, MOVE_PART);
    start_pass_arguments(work, plan, parts, shift);
    qi_arg_buffer(&work->args, plan->board);
    return qi_launch_groups(work->ctx, plan->move, work->rows * parts, plan->move_group,
                            &work->args);
}

/* Every pass is launched. One over a digit in which no keys differ returns at once, and the others
 * work out on the device which buffers are theirs, so the host never waits. */
static bool run_passes(job *work, passes *plan)
{
    qn_context *ctx = work->ctx;
    int64_t counted = plan->tiles ? key_bits(work) / DIGIT_BITS : plan->parts;
    bool is_single = key_bits(work) == DIGIT_BITS;
    plan->even = !is_single && (work->keys.owns_input || work->loads.owns_input);
    if (!make_buffers(work, is_single ? OUTPUT_ONLY : INPUT_AS_OUTPUT))
        return false;
    plan->counts = (plan->tiles ? qi_zeroed_buffer : qi_buffer_for)(ctx, QN_U32,
                                                                    work->rows * counted * DIGITS);
    if (plan->tiles && !ctx->status)
        plan->board = qi_zeroed_buffer(ctx, QN_U32, (1 + work->rows * plan->tiles) * DIGITS);
    if (work->rows * work->length >= SKIPPING_KEYS && key_bits(work) > 16 && !ctx->status)
        plan->varying = qi_zeroed_buffer(ctx, QN_U32, 2);
    for (int shift = 0; shift < key_bits(work) && !ctx->status; shift += DIGIT_BITS) {
        if (shift == 0 || !plan->tiles)
            count_digits(work, plan, shift);
        move_keys(work, plan, shift);
    }
    qi_buffer_release(plan->counts);
    qi_buffer_release(plan->board);
    qi_buffer_release(plan->varying);
    return !ctx->status;
}

/* Cuts each row into parts that are multiples of `step`, enough to fill the device. */
static void cut_rows(const job *work, passes *plan, int64_t per_unit, int64_t step)
{
    int64_t parts = qi_divide_up(work->ctx->device.info.compute_units * per_unit, work->rows);
    parts = qi_max(parts, qi_min(qi_divide_up(work->length, MOST_STEPS * step), MOST_PARTS));
    plan->share = qi_divide_up(qi_divide_up(work->length, step), parts) * step;
    plan->parts = qi_divide_up(work->length, plan->share);
}

static bool sort_in_chunks(job *work)
{
    const qi_device *device = &work->ctx->device;
    passes plan = {.move_group = 1};
    plan.move = qi_kernel_for_group(work->ctx, qi_cl_sort_chunks, "sort_chunks", &work->source,
                                    &plan.move_group);
    if (!plan.move)
        return false;
    cut_rows(work, &plan, PARTS_PER_UNIT, CHUNK_KEYS);
    if (plan.parts > 1)
        return run_passes(work, &plan);
    int64_t workers =
        qi_min(qi_ample_groups(device), qi_divide_up(work->rows * work->length, CHUNK_KEYS));
    plan.parts = work->rows;
    plan.share = qi_divide_up(work->rows, workers);
    return make_buffers(work, INPUT_AS_SPARE) && launch_chunks(work, &plan, workers, 0, SORT_ROWS);
}

/* False, with no error, if the rows are too long. */
static bool sort_in_local_memory(job *work)
{
    const qi_device *device = &work->ctx->device;
    int64_t room = (int64_t)device->info.local_memory_bytes * 3 / 4 / qi_max(key_bits(work) / 8, 4);
    int group = (int)qi_min(device->tuning.group_size, qi_power_below(room / ROW_ITEMS));
    if (work->length > (int64_t)group * ROW_ITEMS)
        return false;
    size_t length = work->source.length;
    qi_text_add(&work->source, "#define ITEMS %d\n", ROW_ITEMS);
    qi_kernel *kernel =
        qi_kernel_for_group(work->ctx, qi_cl_sort_rows, "sort_rows", &work->source, &group);
    qi_text_truncate(&work->source, length);
    int64_t rows_at_once = (int64_t)group * ROW_ITEMS / work->length;
    if (!kernel || !rows_at_once || !make_buffers(work, OUTPUT_ONLY))
        return false;
    start_arguments(work);
    qi_arg_index(&work->args, work->rows, work->wide);
    return qi_launch_groups(work->ctx, kernel, qi_divide_up(work->rows, rows_at_once), group,
                            &work->args);
}

static bool sort_in_tiles(job *work)
{
    qn_context *ctx = work->ctx;
    const qi_device *device = &ctx->device;
    int64_t staged = qi_max(key_bits(work) / 8, qi_types[work->loads.dtype].size);
    bool votes = qi_device_has_ptx(device) && !work->wide;
    passes plan = {.count_group = device->tuning.group_size};
    int items = PORTABLE_ITEMS;
    if (votes) {
        /* Measured on Hopper. The tile and its counters must stay within 48 KB. */
        bool plain = staged <= 4 && !work->carries;
        plan.move_group = plain ? 384 : 256;
        items = plain ? 20 : staged <= 4 ? 24 : 12;
        int64_t tiles = qi_divide_up(work->length, (int64_t)plan.move_group * items);
        if (work->length <= MOST_POSTED && (work->rows == 1 || tiles >= LOOK_BACK_TILES))
            plan.tiles = tiles;
    } else {
        /* A work-item needs its keys, its share of a warp's counters and masks, and a sum. */
        int64_t room = (int64_t)device->info.local_memory_bytes - 5 * DIGITS * 4;
        plan.move_group =
            (int)qi_min(device->tuning.group_size,
                        qi_power_below(room / (items * staged + 2 * DIGITS * 4 / 32 + 8)));
    }
    qi_text_add(&work->source, "#define LOOKS_BACK %d\n", plan.tiles > 0);
    plan.count =
        qi_kernel_for_group(ctx, qi_cl_sort_count, "sort_count", &work->source, &plan.count_group);
    if (!plan.count)
        return false;
    qi_text_add(&work->source,
                "#define VOTES %d\n#define ITEMS %d\n#define GROUP_VALUE place_t\n"
                "#define GROUP_JOIN(a, b) ((a) + (b))\n%s",
                votes, items, votes ? qi_cl_warp : qi_cl_group);
    plan.move =
        qi_kernel_for_group(ctx, qi_cl_sort_pass, "sort_pass", &work->source, &plan.move_group);
    int64_t tile = (int64_t)plan.move_group * items;
    /* A part holds many keys for each of its counts, which would otherwise fill memory. */
    cut_rows(work, &plan, plan.tiles ? 2 * PARTS_PER_UNIT : PARTS_PER_UNIT,
             qi_divide_up(8 * DIGITS, tile) * tile);
    return plan.move && run_passes(work, &plan);
}

static bool sort(job *work)
{
    const qi_device *device = &work->ctx->device;
    start_source(work);
    if (device->tuning.chunks || device->info.local_memory_bytes < LEAST_LOCAL_BYTES)
        return sort_in_chunks(work);
    return sort_in_local_memory(work) || (!work->ctx->status && sort_in_tiles(work));
}

static qn_dtype cargo_type(qi_cargo cargo, const qn_array *inputs)
{
    if (cargo == QI_CARGO_VALUES)
        return qn_dtype_of(inputs[1]);
    return cargo == QI_CARGO_PLACES ? qi_place_type(qn_dim(inputs[0], -1)) : QN_U8;
}

static void launch_sort(qn_context *ctx, const void *parameters, const qn_array *inputs,
                        qn_array *outputs)
{
    const qi_sort_parameters *p = parameters;
    qn_dtype dtype = qn_dtype_of(inputs[0]);
    job work = {ctx,
                qn_shape_of(inputs[0]),
                .carries = p->cargo != QI_CARGO_NONE,
                .flip = flip_for(dtype, (qn_order)p->order),
                .keys.dtype = dtype,
                .loads.dtype = cargo_type((qi_cargo)p->cargo, inputs)};
    work.length = qn_dim(inputs[0], -1);
    work.rows = qn_size(inputs[0]) / qi_max(work.length, 1);
    work.wide = qi_is_wide(qi_max(work.length, work.rows));
    if (open_stream(&work, &work.keys, inputs[0]) &&
        (p->cargo != QI_CARGO_VALUES || open_stream(&work, &work.loads, inputs[1])))
        sort(&work);
    close_stream(&work.keys);
    close_stream(&work.loads);
    qi_text_free(&work.source);
    outputs[0] = qi_wrap_buffer(ctx, work.keys.dtype, &work.shape, work.keys.out);
    if (work.carries)
        outputs[1] = qi_wrap_buffer(ctx, work.loads.dtype, &work.shape, work.loads.out);
}

static void shard_sort(qn_context *ctx, qi_shard_call *call)
{
    qi_shard_along_others(ctx, call, qn_ndim(call->inputs[0].local) - 1);
}

const qi_primitive qi_sort_primitive = {"sort", QI_FUSION_OPAQUE, .body = launch_sort,
                                        .vjp = qi_sort_vjp, .shard = shard_sort};

qi_sorted qi_radix_sort(qn_array keys, qn_order order, qi_cargo cargo, qn_array values)
{
    qn_context *ctx = keys.context;
    const qi_sort_parameters p = {order, cargo};
    const qn_array inputs[] = {keys, values};
    const qi_spec specs[] = {{qn_dtype_of(keys), qn_shape_of(keys)},
                             {cargo_type(cargo, inputs), qn_shape_of(keys)}};
    qn_array results[] = {qi_no_array(ctx), qi_no_array(ctx)};
    if (qn_size(keys) == 0)
        return (qi_sorted){qn_copy(keys), qn_zeros(ctx, specs[1].dtype, specs[1].shape)};
    qi_apply_primitive(ctx, &qi_sort_primitive, &p, sizeof p, inputs,
                       1 + (cargo == QI_CARGO_VALUES), specs, results,
                       1 + (cargo != QI_CARGO_NONE));
    return (qi_sorted){results[0], results[1]};
}
