/* Chooses the order of a plan's axes, its form and the width of its vectors. */
#include "codegen/arrange.h"

#include "codegen/values.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_TILED_LENGTH = 16, TILE_BYTES = 20 << 10, GATHERED_LANES = 4, TILED_LANES = 4 };

/* New axis i is old axis order[i]. */
static void reorder(qi_plan *plan, const int *order, int rank)
{
    int64_t old[QI_MAX_AXES];
    size_t bytes = (size_t)plan->shaping.rank * sizeof(int64_t);
    for (int m = -1; m < plan->map_count; m++) {
        int64_t *values = m < 0 ? plan->lengths : plan->maps[m].strides;
        memcpy(old, values, bytes);
        for (int i = 0; i < rank; i++)
            values[i] = old[order[i]];
    }
    plan->shaping.rank = rank;
}

static int64_t footprint(const qi_plan *plan, const qi_map *map)
{
    int64_t size = 1;
    for (int axis = 0; axis < plan->shaping.rank; axis++)
        size *= map->strides[axis] ? plan->lengths[axis] : 1;
    return size;
}

/* The map whose memory order the kernel follows: a reduction's largest load, or else a store. */
static const qi_map *leading_map(const qi_plan *plan)
{
    const qi_map *best = NULL;
    int wanted = qi_plan_reduces(plan) ? QI_STEP_LOAD : QI_STEP_STORE;
    for (int i = 0; i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        if (step->kind == wanted && step->stage == QI_STAGE_BODY &&
            (!best || footprint(plan, &plan->maps[step->map]) > footprint(plan, best)))
            best = &plan->maps[step->map];
    }
    return best ? best : &plan->maps[0];
}

static int64_t spacing(const qi_map *map, int axis)
{
    return map->strides[axis] ? llabs(map->strides[axis]) : INT64_MAX;
}

/* Drops axes of length 1, and puts the kept ones first, each kind with its closest spacing last.
 * Returns whether the closest of all is a kept axis. */
static bool sort_axes(qi_plan *plan, const qi_map *leader)
{
    int order[QI_MAX_AXES] = {0}, rank = 0, kept = 0;
    for (uint32_t reduced = 0; reduced < 2; reduced++) {
        kept = rank;
        for (int axis = 0; axis < plan->shaping.rank; axis++) {
            if (plan->lengths[axis] == 1 || (plan->reduced >> axis & 1) != reduced)
                continue;
            int at = rank++;
            for (; at > kept && spacing(leader, order[at - 1]) < spacing(leader, axis); at--)
                order[at] = order[at - 1];
            order[at] = axis;
        }
    }
    bool kept_is_closest = kept > 0 && (kept == rank || spacing(leader, order[kept - 1]) <
                                                            spacing(leader, order[rank - 1]));
    reorder(plan, order, rank);
    plan->shaping.kept = qi_plan_reduces(plan) ? kept : 0;
    return kept_is_closest;
}

static bool can_join(const qi_plan *plan, const bool *used, int outer, int inner)
{
    for (int m = 0; m < plan->map_count; m++)
        if (used[m] &&
            plan->maps[m].strides[outer] != plan->maps[m].strides[inner] * plan->lengths[inner])
            return false;
    return true;
}

/* Joins neighbours along which every map steps as one. At least one axis is left to walk. */
static void join_axes(qi_plan *plan, const bool *used)
{
    qi_shaping *shaping = &plan->shaping;
    int order[QI_MAX_AXES] = {0}, rank = 0, kept = 0;
    int64_t joined = 1, lengths[QI_MAX_AXES];
    for (int axis = 0; axis < shaping->rank; axis++) {
        joined *= plan->lengths[axis];
        if (axis + 1 < shaping->rank && axis + 1 != shaping->kept &&
            can_join(plan, used, axis, axis + 1))
            continue;
        kept += axis < shaping->kept;
        lengths[rank] = joined;
        order[rank++] = axis;
        joined = 1;
    }
    reorder(plan, order, rank);
    memcpy(plan->lengths, lengths, (size_t)rank * sizeof(int64_t));
    shaping->kept = kept;
    if (rank == kept) {
        /* With a stride of 1, a single element shares the kernel of longer arrays. */
        for (int m = 0; m < plan->map_count; m++)
            plan->maps[m].strides[rank] = !qi_plan_reduces(plan);
        plan->lengths[shaping->rank++] = 1;
    }
}

static void find_used_maps(const qi_plan *plan, bool *used)
{
    memset(used, 0, (size_t)plan->map_count * sizeof *used);
    for (int i = 0; i < plan->step_count; i++)
        if (qi_step_has_map(&plan->steps[i]))
            used[plan->steps[i].map] = true;
}

static bool is_scattered(const qi_plan *plan, const qi_step *step, int axis)
{
    if (step->kind == QI_STEP_FETCH)
        return true;
    int64_t stride = qi_step_has_map(step) ? plan->maps[step->map].strides[axis] : 0;
    return step->kind != QI_STEP_POSITION && stride != 0 && stride != 1;
}

/* The most lanes that a step allows on a GPU. Scattered reads gain from several in flight, which a
 * reduction's loop has anyway. Scattered writes would each cover only part of a line. */
static int scattered_lanes(const qi_plan *plan, const qi_step *step)
{
    return qi_plan_reduces(plan) || step->kind == QI_STEP_STORE ? 1 : GATHERED_LANES;
}

/* CPUs fill their registers with the widest value; GPUs size their loads and stores. */
static int choose_width(const qi_plan *plan, const qi_tuning *tuning)
{
    int axis = qi_vector_axis(plan), widest = 1, widest_moved = 0, least = 1, most = 16;
    for (int i = 0; i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        if (step->stage == QI_STAGE_FINISH && plan->shaping.form == QI_FORM_ROWS)
            continue;
        qn_dtype dtype = (qn_dtype)step->dtype;
        widest = (int)qi_max(widest, qi_types[qi_computed_as(dtype)].size);
        if (step->kind == QI_STEP_LOAD || step->kind == QI_STEP_STORE)
            widest_moved = (int)qi_max(widest_moved, qi_types[dtype].size);
        if (qi_is_complex(dtype))
            most = (int)qi_min(most, 8);
        if (!tuning->chunks && step->stage == QI_STAGE_BODY && is_scattered(plan, step, axis))
            most = (int)qi_min(most, scattered_lanes(plan, step));
        if (step->kind == QI_STEP_OP && step->op->flags & QI_OP_BATCHED)
            least = tuning->chunks ? 16 : 4;
        /* Each lane would be a copy of a long function. */
        if (step->kind == QI_STEP_OP && step->op->cost > 1 &&
            qi_goes_by_lane(step->op,
                            (qn_dtype)plan->steps[step->inputs[step->input_count - 1]].dtype))
            most = (int)qi_min(most, tuning->chunks || step->op->cost > QI_COST_FUNCTION ? 1 : 4);
    }
    int size = tuning->chunks || !widest_moved ? widest : (int)qi_max(widest_moved, widest / 4);
    int width = (int)qi_min(qi_max(least, tuning->vector_bytes / size), most);
    /* Short rows would leave all the work to the scalar tail. */
    return plan->shaping.rank > 1 && plan->lengths[axis] < width ? 1 : width;
}

static void choose_reduction(qi_plan *plan, const qi_tuning *tuning, bool kept_is_closest)
{
    qi_shaping *shaping = &plan->shaping;
    bool columns = kept_is_closest;
    if (tuning->chunks && shaping->kept > 0) {
        /* A CPU gains more from full vectors than from the order of memory. */
        int64_t along_kept = plan->lengths[shaping->kept - 1],
                along_reduced = plan->lengths[shaping->rank - 1];
        if (columns ? along_kept < 16 : along_reduced < 16)
            columns = along_kept > along_reduced;
    }
    shaping->form = columns ? QI_FORM_COLUMNS : QI_FORM_ROWS;
}

/* On NVIDIA, a cheap formula of several arrays is up to 5% faster unrolled than as the compiler
 * leaves it. A single array is slower so. */
static int choose_unrolling(const qi_plan *plan, const qi_device *device)
{
    enum { TURNS = 4, MOST_LOADS = 3, MOST_OPERATIONS = 8 };
    if (device->driver != QI_DRIVER_NVIDIA || plan->shaping.form != QI_FORM_ROWS)
        return 0;
    int loads = 0, operations = 0;
    for (int i = 0; i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        if (step->stage != QI_STAGE_BODY)
            continue;
        if (step->kind == QI_STEP_OP && step->op->cost > 1)
            return 0;
        loads += step->kind == QI_STEP_LOAD;
        operations += step->kind == QI_STEP_OP;
    }
    return loads > 1 && loads <= MOST_LOADS && operations <= MOST_OPERATIONS ? TURNS : 0;
}

static int bytes_per_tile_element(const qi_plan *plan)
{
    int bytes = 0;
    for (int i = 0; i < plan->step_count; i++)
        if (qi_step_is_tiled(plan, &plan->steps[i]))
            bytes += qi_types[qi_computed_as((qn_dtype)plan->steps[i].dtype)].size;
    return bytes;
}

/* An axis along which some load is contiguous, though it is scattered along the last; or -1. */
static int transposed_axis(const qi_plan *plan)
{
    int last = plan->shaping.rank - 1;
    for (int i = 0; plan->lengths[last] >= SMALLEST_TILED_LENGTH && i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        for (int axis = 0; step->kind == QI_STEP_LOAD && axis < last; axis++)
            if (is_scattered(plan, step, last) && plan->maps[step->map].strides[axis] == 1 &&
                plan->lengths[axis] >= SMALLEST_TILED_LENGTH)
                return axis;
    }
    return -1;
}

static void choose_tiling(qi_plan *plan, const qi_device *device)
{
    int rank = plan->shaping.rank, axis = transposed_axis(plan), order[QI_MAX_AXES];
    if (axis < 0 || !(device->has_fast_local_memory || device->tuning.chunks))
        return;
    for (int i = 0; i < rank; i++)
        order[i] = i == rank - 2 ? axis : i >= axis && i < rank - 2 ? i + 1 : i;
    reorder(plan, order, rank);
    int64_t room = qi_min(TILE_BYTES, (int64_t)device->info.local_memory_bytes * 3 / 4);
    int64_t tile = qi_min(device->tuning.tile,
                          qi_power_above(qi_min(plan->lengths[rank - 1], plan->lengths[rank - 2])));
    while (tile >= 4 && tile * (tile + 1) * bytes_per_tile_element(plan) > room)
        tile /= 2;
    if (tile >= 4) {
        plan->shaping.form = QI_FORM_TILED;
        plan->shaping.tile = (int)tile;
    }
}

/* A tile is read in vectors along one axis and written in vectors along the other. */
static int choose_tiled_width(const qi_plan *plan, const qi_tuning *tuning)
{
    const int64_t *lengths = plan->lengths + plan->shaping.rank - 2;
    int width = (int)qi_min(choose_width(plan, tuning), TILED_LANES);
    return tuning->chunks || (lengths[0] | lengths[1]) % width ? 1 : width;
}

static void classify_maps(qi_plan *plan, const bool *used)
{
    const qi_shaping *shaping = &plan->shaping;
    /* The last vector of columns, and a reader's, may start anywhere in a row of uneven length. */
    bool even = (shaping->form != QI_FORM_COLUMNS &&
                 (shaping->form != QI_FORM_READER || shaping->rank == 1)) ||
                plan->lengths[qi_vector_axis(plan)] % shaping->width == 0;
    for (int m = 0; m < plan->map_count; m++) {
        qi_map_class class = {0};
        int64_t starts = plan->maps[m].offset;
        int along = qi_vector_axis(plan) -
                    (used[m] && shaping->form == QI_FORM_TILED && qi_map_is_tiled(plan, m));
        for (int axis = 0; used[m] && axis < shaping->rank; axis++) {
            int64_t stride = plan->maps[m].strides[axis];
            class.zero |= (uint32_t)(stride == 0) << axis;
            class.unit |= (uint32_t)(stride == 1) << axis;
            starts |= axis == along ? 0 : stride;
        }
        /* CPUs load as fast from anywhere, so there the kernel need not know. */
        class.aligned = used[m] && !shaping->chunks && even && (starts & (shaping->width - 1)) == 0;
        plan->map_classes[m] = class;
    }
}

static void note_device(qi_shaping *shaping, const qi_device *device)
{
    shaping->chunks = device->tuning.chunks;
    shaping->features = (int)device->info.features;
    /* PoCL's vstoreN stores narrow elements one by one, and its sin and pow are slow. */
    shaping->loose = device->driver == QI_DRIVER_POCL;
    shaping->quick = device->driver == QI_DRIVER_POCL && device->info.kind == QN_DEVICE_CPU;
}

void qi_arrange(qi_plan *plan, const qi_device *device)
{
    qi_shaping *shaping = &plan->shaping;
    bool used[QI_MAX_MAPS];
    note_device(shaping, device);
    find_used_maps(plan, used);
    bool kept_is_closest = sort_axes(plan, leading_map(plan));
    join_axes(plan, used);
    if (qi_plan_reduces(plan)) {
        shaping->tickets = !shaping->chunks && qi_device_has_ptx(device);
        choose_reduction(plan, &device->tuning, kept_is_closest);
        shaping->unroll = choose_unrolling(plan, device);
    } else {
        choose_tiling(plan, device);
    }
    shaping->width = shaping->form == QI_FORM_TILED ? choose_tiled_width(plan, &device->tuning)
                                                    : choose_width(plan, &device->tuning);
    classify_maps(plan, used);
    qi_arrange_launch(plan, device, device->tuning.group_size);
}

void qi_arrange_reader(qi_plan *plan, const qi_device *device, int width)
{
    bool used[QI_MAX_MAPS];
    note_device(&plan->shaping, device);
    plan->shaping.form = QI_FORM_READER;
    plan->shaping.width = width;
    find_used_maps(plan, used);
    sort_axes(plan, &plan->maps[0]);
    join_axes(plan, used);
    classify_maps(plan, used);
}
