/* Recognises a stencil in a plan, and chooses its tiles. */
#include "codegen/arrange.h"
#include "codegen/stencil.h"

#include <stdlib.h>

enum {
    MOST_REACH = 4,
    MOST_COST = 96, /* of a cell; past it, arithmetic bounds plain steps too */
    FEWEST_LANES = 4,
    CELLS_AN_ITEM = 32, /* on a GPU, for all fields */
    CPU_TILE_BYTES = 384 << 10,
    /* In the time of one step over a tile: moving the tile in and out, and a launch. */
    MEMORY_STEPS = 5,
    LAUNCH_STEPS = 10
};

static int only_axis(const qi_plan *plan, const qi_map *map)
{
    int found = -1;
    for (int axis = 0; axis < plan->shaping.axis_count; axis++) {
        if (map->strides[axis] && (found >= 0 || map->strides[axis] != 1))
            return -1;
        found = map->strides[axis] ? axis : found;
    }
    return found;
}

/* Follows a derived axis back to the axis that it is a shift of, and adds up the shifts. -1 if its
 * index is anything else than that, modulo the length. */
static int shifted_axis(const qi_plan *plan, int axis, int64_t *distance)
{
    int64_t period = 0;
    while (axis >= 0 && plan->shaping.derived[axis] >= 0) {
        const qi_step *step = &plan->steps[plan->shaping.derived[axis]];
        bool wraps = step->op == &qi_ops[QI_WRAPPED] && (!period || period == plan->lengths[axis]);
        if (!wraps && step->op != &qi_ops[QI_MASKED])
            return -1;
        period = wraps ? plan->lengths[axis] : period;
        const qi_map *before = &plan->maps[plan->steps[step->inputs[0]].map];
        *distance += before->offset;
        axis = only_axis(plan, before);
    }
    return axis >= 0 && (!period || period == plan->lengths[axis]) ? axis : -1;
}

/* The distances, down and across, at which a load reads an array of the plan's own shape. */
static bool find_distances(const qi_plan *plan, const qi_map *map, int64_t distances[2])
{
    int last = plan->shaping.rank - 1, found = 0;
    int64_t across = plan->lengths[last];
    distances[0] = map->offset / across;
    distances[1] = map->offset % across;
    for (int axis = 0; axis < plan->shaping.axis_count; axis++) {
        int64_t distance = 0;
        if (!map->strides[axis])
            continue;
        int source = shifted_axis(plan, axis, &distance);
        if (source < 0 || found >> source & 1 ||
            map->strides[axis] != (source == last ? 1 : across))
            return false;
        found |= 1 << source;
        distances[source == last] += distance;
    }
    return found == (2 << last) - 1 && llabs(distances[0]) <= MOST_REACH &&
           llabs(distances[1]) <= MOST_REACH;
}

/* Turns the loads of a field into reads of its tile, and adds the load that fills the tile. */
static bool take_field(qi_plan *plan, qi_field field, int number, int step_count)
{
    qi_step fill = {
        .kind = QI_STEP_LOAD, .slot = (int16_t)field.input, .space = (int16_t)(number + 1)};
    for (qi_step *step = plan->steps; step < plan->steps + step_count; step++) {
        if (step->kind == QI_STEP_STORE && step->slot == field.output) {
            step->space = fill.space;
            fill.map = step->map;
            fill.dtype = step->dtype;
        }
        if ((step->kind != QI_STEP_LOAD && step->kind != QI_STEP_FETCH) ||
            step->slot != field.input)
            continue;
        int64_t distances[2];
        if (step->kind == QI_STEP_FETCH || !find_distances(plan, &plan->maps[step->map], distances))
            return false;
        *step = (qi_step){.axes = qi_outer_axes(plan),
                          .kind = QI_STEP_GIVEN,
                          .dtype = step->dtype,
                          .slot = (int16_t)number,
                          .inputs = {(int16_t)distances[0], (int16_t)distances[1]}};
        for (int i = 0; i < 2; i++)
            plan->shaping.reach[i] = (int)qi_max(plan->shaping.reach[i], llabs(distances[i]));
    }
    qi_step_derive(plan, &fill);
    plan->steps[plan->step_count++] = fill;
    return true;
}

static bool is_cheap(const qi_plan *plan)
{
    int cost = 0;
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->kind == QI_STEP_OP && !qi_is_integer((qn_dtype)step->dtype))
            cost += (int)qi_max(step->op->cost, 1);
    return cost <= MOST_COST;
}

/* A vector never lies across the end of a row. */
static bool choose_cpu_tile(qi_plan *plan, const qi_device *device, int cell_bytes, int widest)
{
    qi_shaping *shaping = &plan->shaping;
    int64_t across = plan->lengths[shaping->rank - 1];
    int64_t cells =
        qi_min(CPU_TILE_BYTES, (int64_t)device->info.local_memory_bytes * 3 / 4) / (2 * cell_bytes);
    shaping->group = 1;
    shaping->width =
        (int)qi_min(qi_min(across & -across, 16), qi_max(device->tuning.vector_bytes / widest, 1));
    shaping->tile_height = shaping->rank == 1 ? 1 : cells >= 1 << 15 ? 80 : 32;
    /* A power of two, with room for the halo beside it, divides the usual lengths. */
    int64_t inside =
        qi_min(qi_power_below(cells / shaping->tile_height - 32), shaping->rank == 1 ? 8192 : 512);
    shaping->tile = (int)inside + 32;
    return shaping->width >= FEWEST_LANES && inside >= 16;
}

static bool choose_gpu_tile(qi_plan *plan, const qi_device *device, int cell_bytes)
{
    qi_shaping *shaping = &plan->shaping;
    int64_t group = device->tuning.group_size, size = qi_plan_size(plan, qi_outer_axes(plan));
    int64_t cells =
        qi_min(group * CELLS_AN_ITEM * 4, (int64_t)device->info.local_memory_bytes * 3 / 4) /
        cell_bytes;
    cells = qi_power_below(qi_min(cells, group * CELLS_AN_ITEM));
    /* Smaller tiles spread a small array over more of the device. */
    if (size < cells * device->info.compute_units && cells > 16 * group)
        cells /= 2;
    if (!device->has_fast_local_memory || group < 32 || cells < 1024 || cells < group)
        return false;
    shaping->group = (int)group;
    shaping->width = 1;
    shaping->tile = (int)(shaping->rank == 1 ? cells
                                             : qi_min(group, cells >= 8192   ? 128
                                                             : cells >= 2048 ? 64
                                                                             : 32));
    shaping->tile_height = (int)(cells / shaping->tile);
    return true;
}

static int64_t halo_across(const qi_shaping *shaping, int64_t steps)
{
    return qi_divide_up(steps * shaping->reach[1], shaping->width) * shaping->width;
}

/* 0 if the halo of that many steps would leave less than a quarter of the tile's width or height.
 */
static int64_t count_tiles(const qi_plan *plan, int64_t steps)
{
    const qi_shaping *shaping = &plan->shaping;
    int64_t across = shaping->tile - 2 * halo_across(shaping, steps);
    int64_t down = shaping->tile_height - 2 * steps * shaping->reach[0];
    if (4 * across < shaping->tile || 4 * down < shaping->tile_height)
        return 0;
    return qi_divide_up(plan->lengths[shaping->rank - 1], across) *
           (shaping->rank == 1 ? 1 : qi_divide_up(plan->lengths[0], down));
}

bool qi_arrange_stencil(qi_plan *plan, const qi_field *fields, int count, const qi_device *device)
{
    qi_shaping *shaping = &plan->shaping;
    shaping->rank = __builtin_popcount(qi_outer_axes(plan));
    if (count < 1 || shaping->rank < 1 || shaping->rank > 2 || shaping->space_count > 1 ||
        shaping->wide || plan->faults || plan->step_count + count > QI_MAX_STEPS || !is_cheap(plan))
        return false;
    int widest = 1, step_count = plan->step_count;
    for (int i = 0; i < count; i++) {
        if (!take_field(plan, fields[i], i, step_count))
            return false;
        widest = (int)qi_max(
            widest,
            qi_types[qi_computed_as((qn_dtype)plan->buffer_classes[fields[i].output].dtype)].size);
    }
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (qi_is_complex((qn_dtype)step->dtype) && device->tuning.chunks)
            widest = (int)qi_max(widest, 8);
    qi_note_device(plan, device);
    shaping->form = QI_FORM_STENCIL;
    if (!(shaping->chunks ? choose_cpu_tile(plan, device, count * widest, widest)
                          : choose_gpu_tile(plan, device, count * widest)))
        return false;
    /* A CPU steps from one tile into another. A GPU holds the new values in registers meanwhile. */
    plan->local_bytes =
        (int64_t)qi_tile_cells(shaping) * count * widest * (shaping->chunks ? 2 : 1);
    qi_classify_maps(plan);
    return count_tiles(plan, 2) > 0 &&
           (uint64_t)plan->local_bytes <= device->info.local_memory_bytes;
}

int64_t qi_stencil_launch(qi_plan *plan, const qi_device *device, int64_t steps)
{
    enum { MOST_STEPS = 256 };
    int64_t best = 1;
    double least = 0;
    for (int64_t taken = 1; taken <= qi_min(steps, MOST_STEPS) && count_tiles(plan, taken);
         taken++) {
        double waves = (double)count_tiles(plan, taken) / device->info.compute_units;
        double time = ((waves > 1 ? waves : 1) * (double)(taken + MEMORY_STEPS) + LAUNCH_STEPS) /
                      (double)taken;
        if (taken == 1 || time < least) {
            best = taken;
            least = time;
        }
    }
    best = qi_divide_up(steps, qi_divide_up(steps, best));
    plan->groups = count_tiles(plan, best);
    return best;
}
