/* Builds the reduction of a team's totals: a tree in local memory, or on NVIDIA shuffles. */
#include "codegen/pass.h"

enum { WARP = 32 };

static void add_tree(qi_ir *ir, const qi_pass *pass, bool for_all)
{
    bool columns = ir->plan->shaping.form == QI_FORM_COLUMNS;
    const qi_channels own = {"shared", "[item]"};
    /* Without this one, PoCL 7.1 miscompiles a kernel that has a second tree. */
    qi_ir_bare(ir, QI_BARRIER);
    qi_copy_channels(ir, pass, own, QI_TOTALS);
    qi_ir_for(ir, 0, "int reach = team / 2; reach > 0; reach /= 2");
    qi_ir_bare(ir, QI_BARRIER);
    qi_ir_if(ir, "member < reach");
    qi_add_to_totals(
        ir, pass, (qi_channels){"shared", columns ? "[item + reach * across]" : "[item + reach]"});
    qi_copy_channels(ir, pass, own, QI_TOTALS);
    qi_ir_end(ir);
    qi_ir_end(ir);
    if (!for_all)
        return;
    qi_ir_bare(ir, QI_BARRIER);
    qi_copy_channels(
        ir, pass, QI_TOTALS,
        (qi_channels){"shared", columns ? "[item - member * across]" : "[item - member]"});
    qi_ir_bare(ir, QI_BARRIER);
}

/* Leaves the total of the team's members in this warp with each of them. */
static void add_shuffles(qi_ir *ir, const qi_pass *pass)
{
    qi_ir_for(ir, 0, "int reach = min(team, (index_t)%d) / 2; reach > 0; reach /= 2", WARP);
    for (int i = 0; i < pass->fold_count; i++) {
        qi_operand own[2], other[2];
        qi_running_values(ir, pass->steps[i], "other", "", 1, other);
        for (int j = 0, count = qi_running_values(ir, pass->steps[i], "total", "", 1, own);
             j < count; j++) {
            qi_statement *shuffle = qi_ir_add(ir, QI_SHUFFLE, "reach");
            shuffle->to[0] = other[j];
            shuffle->from[0] = own[j];
        }
    }
    qi_add_to_totals(ir, pass, (qi_channels){"other", ""});
    qi_ir_end(ir);
}

static void add_warps(qi_ir *ir, const qi_pass *pass, bool for_all)
{
    add_shuffles(ir, pass);
    qi_ir_if(ir, "team > %d", WARP);
    qi_ir_if(ir, "item %% %d == 0", WARP);
    qi_copy_channels(ir, pass, (qi_channels){"shared", "[item / 32]"}, QI_TOTALS);
    qi_ir_end(ir);
    qi_ir_bare(ir, QI_BARRIER);
    qi_ir_index(ir, "first = (item - member) / %d", WARP);
    qi_copy_channels(ir, pass, QI_TOTALS, (qi_channels){"shared", "[first]"});
    qi_ir_for(ir, 1, "int warp = first + 1; warp < first + team / %d; warp++", WARP);
    qi_add_to_totals(ir, pass, (qi_channels){"shared", "[warp]"});
    qi_ir_end(ir);
    if (for_all)
        qi_ir_bare(ir, QI_BARRIER);
    qi_ir_end(ir);
}

void qi_reduce_team(qi_ir *ir, const qi_pass *pass, bool for_all)
{
    const qi_shaping *shaping = &ir->plan->shaping;
    char pitch[16];
    qi_print(pitch, sizeof pitch, "%d", shaping->group * qi_channel_bytes(ir->plan));
    qi_ir_bare(ir, QI_BLOCK);
    qi_declare_channels(ir, pass, QI_LOCAL_ARRAY, "shared", pitch);
    if (shaping->ptx && shaping->form == QI_FORM_ROWS && shaping->group >= WARP)
        add_warps(ir, pass, for_all);
    else
        add_tree(ir, pass, for_all);
    qi_ir_end(ir);
}
