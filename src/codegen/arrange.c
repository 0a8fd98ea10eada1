/* Chooses a plan's form and the width of its vectors. */
#include "codegen/arrange.h"

#include "codegen/axes.h"
#include "codegen/values.h"

enum {
    SMALLEST_TILED_LENGTH = 16,
    TILE_BYTES = 20 << 10,
    GATHERED_LANES = 4,
    TILED_LANES = 4,
    FULL_VECTOR = 16,       /* lanes, on a CPU */
    MOST_UNROLLED = 64,     /* turns of an inner loop whose operands stay in a GPU's registers */
    REGISTER_BYTES = 256,   /* of those operands */
    MOST_HELD_TURNS = 4096, /* of an inner loop whose operands are held at all */
    MOST_HELD_BYTES = 256 << 10
};

int qi_main_space(const qi_plan *plan)
{
    const qi_space *spaces = plan->shaping.spaces;
    int best = 0;
    for (int space = 1; space < plan->shaping.space_count; space++)
        if (spaces[space].is_shared && (!best || qi_plan_size(plan, spaces[space].axes) >
                                                     qi_plan_size(plan, spaces[best].axes)))
            best = space;
    return best;
}

bool qi_is_all_pairs(const qi_plan *plan)
{
    uint32_t outer = qi_outer_axes(plan), shared = plan->shaping.spaces[qi_main_space(plan)].axes;
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        bool moves = step->kind == QI_STEP_LOAD || step->kind == QI_STEP_FETCH ||
                     step->kind == QI_STEP_STORE;
        if (moves && step->axes & outer && step->axes & shared)
            return false;
    }
    return outer && qi_leading_map(plan, QI_STEP_LOAD, outer);
}

static bool is_scattered(const qi_plan *plan, const qi_step *step, uint32_t lanes)
{
    if (step->kind == QI_STEP_FETCH)
        return true;
    if (step->kind != QI_STEP_LOAD && step->kind != QI_STEP_STORE)
        return false;
    for (lanes &= step->axes; lanes; lanes &= lanes - 1)
        if (qi_map_distance(plan, &plan->maps[step->map], qi_first_axis(lanes)) != 1)
            return true;
    return false;
}

/* The most lanes that a step allows on a GPU. Scattered reads gain from several in flight, which a
 * reduction's loop has anyway. Scattered writes would each cover only part of a line. */
static int scattered_lanes(const qi_plan *plan, const qi_step *step)
{
    return plan->shaping.loop_count || step->kind == QI_STEP_STORE ? 1 : GATHERED_LANES;
}

/* The most lanes that the lengths and the held values allow. */
static int fitting_width(const qi_plan *plan, int width)
{
    const qi_shaping *shaping = &plan->shaping;
    for (uint32_t lanes = qi_lane_axes(plan); lanes; lanes &= lanes - 1) {
        int64_t length = plan->lengths[qi_first_axis(lanes)];
        /* Short rows would leave all the work to the scalar tail. */
        if (shaping->rank > 1 && length < width)
            return 1;
        /* A GPU holds a row in registers only if it has no tail. */
        if (!shaping->chunks && shaping->loop_count > 1 && shaping->form == QI_FORM_ROWS &&
            length % width)
            return 1;
    }
    for (int space = 1; !shaping->chunks && space < shaping->space_count; space++)
        if (shaping->spaces[space].turns)
            width =
                (int)qi_min(width, qi_max(1, REGISTER_BYTES / 4 / shaping->spaces[space].turns));
    return width;
}

/* CPUs fill their registers with the widest value; GPUs size their loads and stores. */
static int choose_width(const qi_plan *plan, const qi_tuning *tuning)
{
    int widest = 1, widest_moved = 0, least = 1, most = 16;
    uint32_t lanes = qi_lane_axes(plan);
    bool all_pairs = plan->shaping.form == QI_FORM_COLUMNS && qi_is_all_pairs(plan);
    for (int i = 0; i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        bool is_rare = plan->shaping.loop_count && qi_step_is_outer(plan, step);
        if (is_rare && plan->shaping.form == QI_FORM_ROWS)
            continue;
        qn_dtype dtype = (qn_dtype)step->dtype;
        if (!is_rare)
            widest = (int)qi_max(widest, qi_types[qi_computed_as(dtype)].size);
        if (!is_rare && (step->kind == QI_STEP_LOAD || step->kind == QI_STEP_STORE))
            widest_moved = (int)qi_max(widest_moved, qi_types[dtype].size);
        if (qi_is_complex(dtype))
            most = (int)qi_min(most, 8);
        if (!tuning->chunks && !is_rare && !all_pairs && is_scattered(plan, step, lanes))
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
    return fitting_width(plan, (int)qi_min(qi_max(least, tuning->vector_bytes / size), most));
}

/* Whether an inner loop has a load that vectors along `axis` would have to gather. */
static bool gathers_in_inner_loop(const qi_plan *plan, int axis)
{
    uint32_t inner = 0;
    for (int space = 1; space < plan->shaping.space_count; space++)
        inner |= plan->shaping.spaces[space].is_shared ? 0 : plan->shaping.spaces[space].axes;
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->axes & inner && !(step->axes & qi_outer_axes(plan)) &&
            is_scattered(plan, step, 1U << axis))
            return true;
    return false;
}

static bool suits_columns(const qi_plan *plan, const qi_tuning *tuning)
{
    uint32_t outer = qi_outer_axes(plan), shared = plan->shaping.spaces[qi_main_space(plan)].axes;
    if (!outer)
        return false;
    int kept = qi_last_axis(outer), reduced = qi_last_axis(shared);
    /* With a lane for each point, the others are loaded once for all lanes. */
    if (plan->lengths[kept] >= FULL_VECTOR &&
        (qi_is_all_pairs(plan) || gathers_in_inner_loop(plan, reduced)))
        return true;
    const qi_map *leader = qi_leading_map(plan, QI_STEP_LOAD, shared);
    leader = leader ? leader : qi_leading_map(plan, QI_STEP_STORE, shared);
    bool columns =
        leader && qi_map_distance(plan, leader, kept) < qi_map_distance(plan, leader, reduced);
    /* A CPU gains more from full vectors than from the order of memory. */
    if (tuning->chunks && plan->lengths[columns ? kept : reduced] < FULL_VECTOR)
        return plan->lengths[kept] > plan->lengths[reduced];
    return columns;
}

/* In columns, an inner loop reads the same operands at every turn of the shared loop around it. So
 * they are loaded once, into an array of the work-item's own: registers if it is short. */
static void choose_held_operands(qi_plan *plan)
{
    qi_shaping *shaping = &plan->shaping;
    uint32_t outer = qi_outer_axes(plan);
    for (qi_space *space = shaping->spaces + 1; space < shaping->spaces + shaping->space_count;
         space++) {
        int64_t length = qi_plan_size(plan, space->axes), bytes = 0;
        for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
            if (step->kind == QI_STEP_LOAD && step->axes & outer && step->axes & space->axes &&
                !(step->axes & ~(outer | space->axes)))
                bytes += qi_types[qi_computed_as((qn_dtype)step->dtype)].size;
        if (space->is_shared || !bytes || space->axes & (space->axes - 1) ||
            length > MOST_HELD_TURNS ||
            qi_power_above(length) * bytes * FULL_VECTOR > MOST_HELD_BYTES)
            continue;
        bool in_registers = !shaping->chunks && length <= MOST_UNROLLED;
        space->turns = (int)qi_power_above(qi_max(length, in_registers ? 1 : 2 * MOST_UNROLLED));
        space->is_exact = in_registers && space->turns == length;
    }
}

/* On NVIDIA, a cheap formula of several arrays is up to 5% faster unrolled than as the compiler
 * leaves it. A single array is slower so. */
static int choose_unrolling(const qi_plan *plan, const qi_device *device)
{
    enum { TURNS = 4, MOST_LOADS = 3, MOST_OPERATIONS = 8 };
    if (device->driver != QI_DRIVER_NVIDIA || plan->shaping.form != QI_FORM_ROWS ||
        plan->shaping.is_nested)
        return 0;
    int loads = 0, operations = 0;
    for (int i = 0; i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        if (qi_step_is_outer(plan, step))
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
    int count = 0, widest = 0;
    for (int i = 0; i < plan->step_count; i++) {
        if (!qi_step_is_tiled(plan, &plan->steps[i]))
            continue;
        count++;
        widest = (int)qi_max(widest, qi_types[qi_computed_as((qn_dtype)plan->steps[i].dtype)].size);
    }
    return count * widest;
}

/* An axis along which some load is contiguous, though it is scattered along the last; or -1. */
static int transposed_axis(const qi_plan *plan)
{
    int last = plan->shaping.rank - 1;
    for (int i = 0; plan->lengths[last] >= SMALLEST_TILED_LENGTH && i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        for (int axis = 0; step->kind == QI_STEP_LOAD && axis < last; axis++)
            if (is_scattered(plan, step, 1U << last) && plan->maps[step->map].strides[axis] == 1 &&
                plan->lengths[axis] >= SMALLEST_TILED_LENGTH)
                return axis;
    }
    return -1;
}

static void choose_tiling(qi_plan *plan, const qi_device *device)
{
    int rank = plan->shaping.rank, axis = transposed_axis(plan);
    if (axis < 0 || !(device->has_fast_local_memory || device->tuning.chunks))
        return;
    qi_move_axis(plan, axis);
    int64_t room = qi_min(TILE_BYTES, (int64_t)device->info.local_memory_bytes * 3 / 4);
    int64_t tile = qi_min(device->tuning.tile,
                          qi_power_above(qi_min(plan->lengths[rank - 1], plan->lengths[rank - 2])));
    int64_t bytes = bytes_per_tile_element(plan);
    while (tile >= 4 && tile * (tile + 1) * bytes > room)
        tile /= 2;
    if (tile >= 4 && bytes) {
        plan->shaping.form = QI_FORM_TILED;
        plan->shaping.tile = (int)tile;
        plan->local_bytes = tile * (tile + 1) * bytes;
    }
}

/* A tile is read in vectors along one axis and written in vectors along the other. */
static int choose_tiled_width(const qi_plan *plan, const qi_tuning *tuning)
{
    const int64_t *lengths = plan->lengths + plan->shaping.rank - 2;
    int width = (int)qi_min(choose_width(plan, tuning), TILED_LANES);
    return tuning->chunks || (lengths[0] | lengths[1]) % width ? 1 : width;
}

static qi_map_class classify(const qi_plan *plan, const qi_map *map, uint32_t lanes)
{
    qi_map_class class = {0};
    int64_t starts = map->offset;
    for (int axis = 0; axis < plan->shaping.axis_count; axis++) {
        class.zero |= (uint32_t)(map->strides[axis] == 0) << axis;
        class.unit |= (uint32_t)(map->strides[axis] == 1) << axis;
        starts |= lanes >> axis & 1 ? 0 : map->strides[axis];
    }
    /* CPUs load as fast from anywhere, so there the kernel need not know. */
    class.aligned = !plan->shaping.chunks && __builtin_popcount(lanes & ~class.zero) <= 1 &&
                    (starts & (plan->shaping.width - 1)) == 0;
    return class;
}

void qi_classify_maps(qi_plan *plan)
{
    const qi_shaping *shaping = &plan->shaping;
    uint32_t lanes = qi_lane_axes(plan);
    /* The last vector of columns, and a function's, may start anywhere in a row of uneven length.
     */
    bool may_be_uneven = shaping->form == QI_FORM_COLUMNS || shaping->form == QI_FORM_STENCIL ||
                         (shaping->form == QI_FORM_FUNCTIONS && shaping->rank > 1);
    bool is_even = !may_be_uneven || plan->lengths[qi_first_axis(lanes)] % shaping->width == 0;
    for (int m = 0; m < plan->map_count; m++)
        plan->map_classes[m] = (qi_map_class){0};
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!qi_step_has_map(step))
            continue;
        bool is_tiled = shaping->form == QI_FORM_TILED && qi_step_is_tiled(plan, step);
        qi_map_class *class = &plan->map_classes[step->map];
        *class = classify(plan, &plan->maps[step->map], lanes >> is_tiled);
        class->aligned &= is_even;
    }
}

void qi_note_device(qi_plan *plan, const qi_device *device)
{
    qi_shaping *shaping = &plan->shaping;
    shaping->chunks = device->tuning.chunks;
    shaping->features = (int)device->info.features;
    /* PoCL's vstoreN stores narrow elements one by one, and its sin and pow are slow. */
    shaping->loose = device->driver == QI_DRIVER_POCL;
    shaping->quick = device->driver == QI_DRIVER_POCL && device->info.kind == QN_DEVICE_CPU;
}

void qi_arrange(qi_plan *plan, const qi_device *device)
{
    qi_shaping *shaping = &plan->shaping;
    qi_note_device(plan, device);
    qi_order_axes(plan, true);
    if (shaping->loop_count) {
        shaping->ptx = !shaping->chunks && qi_device_has_ptx(device);
        shaping->form = suits_columns(plan, &device->tuning) ? QI_FORM_COLUMNS : QI_FORM_ROWS;
        shaping->unroll = choose_unrolling(plan, device);
        if (shaping->form == QI_FORM_COLUMNS)
            choose_held_operands(plan);
    } else {
        choose_tiling(plan, device);
    }
    shaping->width = shaping->form == QI_FORM_TILED ? choose_tiled_width(plan, &device->tuning)
                                                    : choose_width(plan, &device->tuning);
    qi_classify_maps(plan);
    qi_arrange_launch(plan, device, device->tuning.group_size);
}

void qi_arrange_functions(qi_plan *plan, const qi_device *device, int width)
{
    qi_note_device(plan, device);
    plan->shaping.form = QI_FORM_FUNCTIONS;
    plan->shaping.width = width;
    qi_order_axes(plan, false);
    int last = plan->shaping.rank - 1;
    plan->shaping.has_whole_vectors = last > 0 && plan->lengths[last] % width == 0;
    qi_classify_maps(plan);
}
