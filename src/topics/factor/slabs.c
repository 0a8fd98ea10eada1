/* Cuts a panel into slabs, and launches the kernels that share it. */
#include "topics/factor/slabs.h"

#include "topics/factor/team.h"

extern const char qi_cl_factor_slabs[];

enum { SLAB_BYTES = 32 << 10, MOST_ROWS = 128 };

static int64_t slab_rows(const qi_block *panel)
{
    return qi_min(SLAB_BYTES / QI_SLAB_WIDTH / qi_types[panel->dtype].size, MOST_ROWS);
}

/* The most groups that are sure to run at once. */
static int64_t resident_groups(const qi_device *device)
{
    if (qi_device_has_ptx(device))
        return device->info.compute_units;
    /* For tests. Given as many groups as it has threads, PoCL deals two to the first thread. */
    bool is_forced = device->driver == QI_DRIVER_POCL && device->tuning.fast_paths > 1;
    return is_forced ? device->info.compute_units - 1 : 0;
}

bool qi_suits_slabs(qi_block panel)
{
    const qi_device *device = &panel.ctx->device;
    if (panel.ctx->status || device->tuning.group_size < 256)
        return false;
    int64_t rows = slab_rows(&panel), slabs = qi_divide_up(panel.rows, rows);
    bool is_tall = slabs > 1 && panel.columns <= QI_SLAB_WIDTH;
    /* In LU, each work-item of a group listens to one slab. */
    return is_tall && slabs <= rows && slabs * panel.count <= resident_groups(device) &&
           qi_fits_locally(&panel, qi_staged_size(rows, QI_SLAB_WIDTH));
}

/* Adds the arguments that both kernels start with. */
static bool open_slabs(qi_team *team, const qi_block *panel, const char *name)
{
    qn_context *ctx = panel->ctx;
    int64_t rows = slab_rows(panel), slabs = qi_divide_up(panel->rows, rows);
    /* Room for a message from each slab and one more at each step, with every bit set. */
    int64_t step = panel->columns * (slabs + 1) * (QI_SLAB_WIDTH + 2);
    int64_t words = panel->count * step * qi_types[panel->dtype].size / 4;
    qi_block board = qi_block_copy(qn_full(ctx, QN_I32, QN_SHAPE(1, 1, words), -1));
    team->like = panel;
    team->jobs = panel->count * slabs;
    team->workspace = qi_staged_size(rows, QI_SLAB_WIDTH);
    if (!qi_team_open(team, qi_cl_factor_slabs, name))
        return false;
    qi_arg_buffer(&team->args, board.buffer);
    qi_team_block(team, panel);
    qi_team_ints(team, QI_INTS(step, panel->rows, panel->columns, rows, slabs));
    return true;
}

void qi_lu_by_slabs(qi_block panel, qi_block pivots, int64_t first)
{
    qn_scope scope = qn_scope_begin(panel.ctx);
    qi_team team = {.size = slab_rows(&panel), .is_exact = true};
    if (open_slabs(&team, &panel, "lu_slabs")) {
        qi_arg_buffer(&team.args, pivots.buffer);
        qi_team_ints(&team, QI_INTS(first, pivots.columns));
        qi_team_launch(&team);
    }
    qn_scope_end(scope);
}

void qi_qr_by_slabs(qi_block panel, qi_block reflectors, qi_block taus)
{
    qn_scope scope = qn_scope_begin(panel.ctx);
    qi_team team = {.size = 256, .down = 256 / QI_SLAB_WIDTH, .is_exact = true};
    if (open_slabs(&team, &panel, "qr_slabs")) {
        qi_team_block(&team, &reflectors);
        qi_team_block(&team, &taus);
        qi_team_launch(&team);
    }
    qn_scope_end(scope);
}
