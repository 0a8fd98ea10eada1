/* Builds the kernel of a stencil. Cell (y, x) of a tile is at place y * tile + x. */
#include "codegen/stencil.h"

#include "codegen/steps.h"

typedef enum visit { FILL, COMPUTE, KEEP, STORE } visit;

static bool is_field_step(const qi_step *step, qi_step_kind kind)
{
    return step->kind == (int16_t)kind && step->space > 0;
}

/* The vector of a field at `distance` from the present cell, in the tile that starts at `start`. */
static qi_operand tile_value(const qi_ir *ir, const qi_step *step, int field, const char *start,
                             int distance)
{
    qn_dtype dtype = (qn_dtype)step->dtype;
    int width = ir->lanes, reals = width << qi_is_complex(dtype);
    if (width == 1)
        return qi_operand_named(dtype, 1, "tile%d[%s + place + %d]", field, start, distance);
    if (distance % width == 0)
        return qi_operand_named(dtype, width, "*(local %s *)(tile%d + %s + place + %d)",
                                qi_vector_type(dtype, width).text, field, start, distance);
    if (ir->plan->shaping.loose)
        return qi_operand_named(dtype, width, QI_LOOSE("local") "(tile%d + %s + place + %d))->v",
                                qi_vector_type(dtype, width).text, field, start, distance);
    return qi_operand_named(dtype, width, "vload%d(0, (local %s *)(tile%d + %s + place + %d))",
                            reals, qi_vector_type(qi_types[dtype].component, 1).text, field, start,
                            distance);
}

static void read_fields(qi_ir *ir)
{
    const qi_plan *plan = ir->plan;
    for (int i = 0; i < plan->step_count; i++) {
        const qi_step *step = &plan->steps[i];
        if (step->kind != QI_STEP_GIVEN)
            continue;
        int distance = step->inputs[0] * plan->shaping.tile + step->inputs[1];
        qi_ir_copy(ir, QI_VARIABLE, qi_ir_value(ir, i),
                   tile_value(ir, step, step->slot, "now", distance));
        ir->known[i] = (uint8_t)ir->depth;
    }
}

static void visit_field(qi_ir *ir, int index, visit what)
{
    const qi_step *step = &ir->plan->steps[index];
    int field = step->space - 1, value = what == FILL ? index : step->inputs[0];
    qi_operand next = qi_operand_named((qn_dtype)step->dtype, 1, "next%d[turn]", field);
    qi_operand cell = tile_value(ir, step, field, "now", 0);
    if (what == KEEP) {
        qi_ir_copy(ir, QI_ASSIGN, cell, next);
    } else if (what == STORE) {
        qi_ir_bare(ir, QI_BLOCK);
        qi_ir_copy(ir, QI_VARIABLE, qi_ir_value(ir, value), cell);
        ir->known[value] = (uint8_t)ir->depth;
        qi_need(ir, index);
        qi_ir_end(ir);
    } else {
        qi_need(ir, value);
        if (what == COMPUTE)
            cell = ir->plan->shaping.chunks ? tile_value(ir, step, field, "then", 0) : next;
        qi_ir_copy(ir, QI_ASSIGN, cell, qi_ir_value(ir, value));
    }
}

/* Declares an index of the array from one that may lie beyond its ends, by any distance. */
static void declare_wrapped(qi_ir *ir, int axis, const char *index)
{
    qi_ir_index(ir, "i%d = %s", axis, index);
    qi_ir_if(ir, "(uindex_t)i%d >= (uindex_t)n%d", axis, axis);
    qi_ir_set(ir, "i%d = (i%d %% n%d + n%d) %% n%d", axis, axis, axis, axis, axis);
    qi_ir_end(ir);
}

/* A CPU leaves out the rows and vectors that no later step needs. */
static int open_cpu_cells(qi_ir *ir, visit what)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    qi_ir_index(ir, "spent = %s * %d",
                what == FILL    ? "0"
                : what == STORE ? "steps"
                                : "(step + 1)",
                shaping->reach[0]);
    qi_ir_for(ir, 0, "index_t y = spent; y < high + 2 * halo_down - spent; y++");
    if (shaping->rank > 1)
        declare_wrapped(ir, 0, "top + y");
    const char *rim = what == STORE ? "halo_across" : "0";
    qi_ir_for(ir, 0, "index_t x = %s; x < wide + 2 * halo_across - %s; x += %d", rim, rim,
              shaping->width);
    return 2;
}

/* A work-item has a piece of a column, so that it reads the cells above and below only once. */
static int open_gpu_cells(qi_ir *ir, visit what)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    int turns = shaping->tile * shaping->tile_height / shaping->group;
    qi_ir_for(ir, -1, "int turn = 0; turn < %d; turn++", turns);
    if (shaping->rank == 1)
        qi_ir_index(ir, "y = 0, x = turn * %d + item", shaping->group);
    else
        qi_ir_index(ir, "y = (uint)item / %d * %d + turn, x = (uint)item %% %d", shaping->tile,
                    turns, shaping->tile);
    if (what == STORE)
        qi_ir_if(ir, "(uindex_t)(y - halo_down) < (uindex_t)high && (uindex_t)(x - halo_across) < "
                     "(uindex_t)wide");
    if (shaping->rank > 1 && what == STORE)
        qi_ir_index(ir, "i0 = top + y");
    else if (shaping->rank > 1)
        declare_wrapped(ir, 0, "top + y");
    return 1 + (what == STORE);
}

static void visit_cells(qi_ir *ir, visit what)
{
    const qi_plan *plan = ir->plan;
    int last = plan->shaping.rank - 1;
    qi_ir_bare(ir, QI_BLOCK);
    int opened = 1 + (plan->shaping.chunks ? open_cpu_cells : open_gpu_cells)(ir, what);
    if (what == STORE)
        qi_ir_index(ir, "i%d = left + x", last);
    else
        declare_wrapped(ir, last, "left + x");
    qi_ir_index(ir, "place = y * %d + x", plan->shaping.tile);
    if (what == COMPUTE)
        read_fields(ir);
    for (int i = 0; i < plan->step_count; i++)
        if (is_field_step(&plan->steps[i], what == FILL ? QI_STEP_LOAD : QI_STEP_STORE))
            visit_field(ir, i, what);
    while (opened-- > 0)
        qi_ir_end(ir);
}

static void declare_tiles(qi_ir *ir)
{
    const qi_plan *plan = ir->plan;
    const qi_shaping *shaping = &plan->shaping;
    int count = 0;
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        count += is_field_step(step, QI_STEP_STORE);
    for (const qi_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!is_field_step(step, QI_STEP_STORE))
            continue;
        int field = step->space - 1;
        qi_ir_add(ir, QI_LOCAL_ARRAY, "%d", (int)plan->local_bytes / count * field)->to[0] =
            qi_operand_named((qn_dtype)step->dtype, 1, "tile%d", field);
        if (shaping->chunks)
            continue;
        qi_statement *next = qi_ir_bare(ir, QI_ARRAY);
        next->to[0] = qi_operand_named((qn_dtype)step->dtype, 1, "next%d", field);
        next->number = shaping->tile * shaping->tile_height / shaping->group;
    }
    qi_ir_index(ir, "now = %d, then = now + %d", qi_tile_margin(shaping), qi_tile_cells(shaping));
}

/* `wide` by `high` cells inside the halo are the tile's own. */
static void place_tile(qi_ir *ir)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    int last = shaping->rank - 1, width = shaping->width;
    qi_ir_index(ir, "item = get_local_id(0), halo_down = steps * %d", shaping->reach[0]);
    qi_ir_index(ir, "halo_across = (steps * %d + %d) / %d * %d", shaping->reach[1], width - 1,
                width, width);
    qi_ir_index(ir, "wide = %d - 2 * halo_across, high = %d - 2 * halo_down", shaping->tile,
                shaping->tile_height);
    qi_ir_index(ir, "across = (n%d + wide - 1) / wide, band = (index_t)QI_GROUP / across", last);
    qi_ir_index(
        ir,
        "left = (QI_GROUP - band * across) * wide - halo_across, top = band * high - halo_down");
    qi_ir_set(ir, "wide = min(wide, n%d - left - halo_across)", last);
    if (shaping->rank > 1)
        qi_ir_set(ir, "high = min(high, n0 - top - halo_down)");
}

void qi_build_stencil(qi_ir *ir)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    ir->lanes = shaping->width;
    ir->lane_axis = shaping->rank - 1;
    declare_tiles(ir);
    place_tile(ir);
    visit_cells(ir, FILL);
    qi_ir_for(ir, 1, "index_t step = 0; step < steps; step++");
    if (!shaping->chunks)
        qi_ir_bare(ir, QI_BARRIER);
    visit_cells(ir, COMPUTE);
    if (shaping->chunks) {
        qi_ir_index(ir, "before = now");
        qi_ir_set(ir, "now = then, then = before");
    } else {
        qi_ir_bare(ir, QI_BARRIER);
        visit_cells(ir, KEEP);
    }
    qi_ir_end(ir);
    visit_cells(ir, STORE);
}
