/* Builds the kernels that have no loop of their own: plain ones, and those that transpose tiles. */
#include "codegen/steps.h"

static void visit(qi_ir *ir, const qi_walker *walker)
{
    (void)walker;
    qi_store_results(ir);
}

void qi_build_elementwise(qi_ir *ir)
{
    int group = ir->plan->shaping.group;
    qi_ir_index(ir, "worker = QI_GROUP * %d + get_local_id(0), workers = QI_GROUPS * %d", group,
                group);
    qi_walk(ir, &(qi_walker){.visit = visit});
}

/* Opens a loop over the tile, in which neighbouring work-items differ in `fast`. */
static void open_tile_loop(qi_ir *ir, const char *fast, const char *slow)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    int tile = shaping->tile;
    qi_ir_for(ir, !shaping->chunks && shaping->group >= 64 ? -1 : 0,
              "uint pass = 0; pass < %d; pass++", tile * tile / shaping->width / shaping->group);
    qi_ir_index(ir, "cell = (pass * %d + (uint)get_local_id(0)) * %d", shaping->group,
                shaping->width);
    qi_ir_index(ir, "%s = (uint)cell %% %d, %s = (uint)cell / %d", fast, tile, slow, tile);
}

/* Moves each tiled value between its vector and the tile. One more column than rows spreads each
 * column over the banks. */
static void move_tiled(qi_ir *ir, bool fills)
{
    const qi_plan *plan = ir->plan;
    for (int i = 0; i < plan->step_count; i++) {
        if (!qi_step_is_tiled(plan, &plan->steps[i]))
            continue;
        qi_operand value = qi_ir_value(ir, i);
        if (fills)
            qi_need(ir, i);
        else
            qi_ir_copy(ir, QI_VARIABLE, value, (qi_operand){.width = 1});
        ir->known[i] = (uint8_t)ir->depth;
        for (int lane = 0; lane < value.width; lane++) {
            qi_operand cell =
                qi_operand_named(value.dtype, 1, "tile%d[(x + %d) * %d + y + %d]", i,
                                 fills ? 0 : lane, plan->shaping.tile + 1, fills ? lane : 0);
            qi_operand element = qi_operand_lane(&value, lane);
            qi_ir_copy(ir, QI_ASSIGN, fills ? cell : element, fills ? element : cell);
        }
    }
}

static void declare_tiles(qi_ir *ir)
{
    const qi_plan *plan = ir->plan;
    int count = 0;
    for (int i = 0; i < plan->step_count; i++)
        count += qi_step_is_tiled(plan, &plan->steps[i]);
    for (int i = 0, number = 0; count && i < plan->step_count; i++)
        if (qi_step_is_tiled(plan, &plan->steps[i]))
            qi_ir_add(ir, QI_LOCAL_ARRAY, "%d", (int)plan->local_bytes / count * number++)->to[0] =
                qi_operand_named((qn_dtype)plan->steps[i].dtype, 1, "tile%d", i);
}

void qi_build_tiled(qi_ir *ir)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    int x = shaping->rank - 1, y = x - 1, tile = shaping->tile;
    declare_tiles(ir);
    qi_ir_index(ir, "wide = (n%d + %d) / %d, high = (n%d + %d) / %d", x, tile - 1, tile, y,
                tile - 1, tile);
    qi_ir_index(
        ir, "band = (uindex_t)QI_GROUP / (uindex_t)wide, plane = (uindex_t)band / (uindex_t)high");
    qi_ir_index(ir, "left = (QI_GROUP - band * wide) * %d, top = (band - plane * high) * %d", tile,
                tile);
    qi_ir_indices(ir, qi_outer_axes(ir->plan) >> 2, "plane",
                  qi_operand_named(QN_I32, 1, "n%d", y - 1).name, "");
    ir->lanes = shaping->width;

    ir->lane_axis = y;
    open_tile_loop(ir, "y", "x");
    qi_ir_index(ir, "i%d = min(top + y, n%d - %d), i%d = min(left + x, n%d - 1)", y, y,
                shaping->width, x, x);
    move_tiled(ir, true);
    qi_ir_end(ir);
    qi_ir_bare(ir, QI_BARRIER);

    ir->lane_axis = x;
    open_tile_loop(ir, "x", "y");
    qi_ir_index(ir, "i%d = top + y, i%d = left + x", y, x);
    qi_ir_if(ir, "i%d < n%d && i%d < n%d", y, y, x, x);
    move_tiled(ir, false);
    qi_store_results(ir);
    qi_ir_end(ir);
    qi_ir_end(ir);
}
