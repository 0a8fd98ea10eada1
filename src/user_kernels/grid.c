/* Grids: making them, and fitting them to a kernel and its device. */
#include "user_kernels/call.h"

#include <inttypes.h>

enum { AUTOMATIC_GROUP = 256, AUTOMATIC_WIDTH = 32, RANKS_DIFFER = -1 };

qn_grid qn_grid_from(int rank, const int64_t *items)
{
    rank = items ? rank : 0;
    return (qn_grid){
        rank, 0, {rank > 0 ? items[0] : 0, rank > 1 ? items[1] : 0, rank > 2 ? items[2] : 0}};
}

qn_grid qn_grid_for(qn_array a)
{
    const qi_array *array = qi_array_enter(__func__, a);
    qn_grid grid = {1, 0, {array != NULL, 1, 1}};
    for (int i = 0; array && i < array->layout.shape.rank; i++) {
        grid.rank = (int32_t)qi_min(i + 1, 3);
        grid.items[grid.rank - 1] *= array->layout.shape.dims[array->layout.shape.rank - 1 - i];
    }
    return grid;
}

qn_grid qn_grid_group(qn_grid grid, qn_grid group)
{
    for (int i = 0; i < 3; i++)
        grid.group[i] = i < group.rank ? group.items[i] : 1;
    grid.rank = group.rank > grid.rank ? RANKS_DIFFER : grid.rank;
    return grid;
}

qn_grid qn_grid_offset(qn_grid grid, qn_grid offset)
{
    for (int i = 0; i < 3; i++)
        grid.offset[i] = i < offset.rank ? offset.items[i] : 0;
    grid.rank = offset.rank > grid.rank ? RANKS_DIFFER : grid.rank;
    return grid;
}

qn_grid qn_grid_round_up(qn_grid grid)
{
    grid.flags |= QN_GRID_ROUND_UP;
    return grid;
}

typedef struct sizes_text {
    char text[72];
} sizes_text;

static sizes_text show(const int64_t *sizes, int rank)
{
    sizes_text out = {""};
    for (int i = 0, used = 0; i < rank; i++)
        used += qi_print(out.text + used, sizeof out.text - (size_t)used, "%s%" PRId64,
                         i ? " x " : "", sizes[i]);
    return out;
}

static bool check_extent(qn_context *ctx, const qn_grid *grid)
{
    if (grid->rank == RANKS_DIFFER)
        return qi_fail(ctx, QN_ERROR_SHAPE,
                       "the group or offset has more dimensions than the grid");
    if (grid->rank < 1 || grid->rank > 3)
        return qi_fail(ctx, QN_ERROR_SHAPE, "a grid has 1 to 3 dimensions, not %d", grid->rank);
    if (grid->flags & ~(uint32_t)QN_GRID_ROUND_UP)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the grid has unknown flags 0x%x", grid->flags);
    int64_t most = ctx->device.address_bits < 64 || sizeof(size_t) < 8 ? UINT32_MAX : QI_MAX_SIZE;
    for (int i = 0; i < grid->rank; i++)
        if (grid->items[i] < 0 || grid->offset[i] < 0 || grid->items[i] > most - grid->offset[i])
            return qi_fail(ctx, QN_ERROR_SHAPE,
                           "a grid of %s at offset %s does not lie between 0 and %" PRId64,
                           show(grid->items, grid->rank).text, show(grid->offset, grid->rank).text,
                           most);
    return true;
}

static bool has_group(const qn_grid *grid)
{
    return grid->group[0] || grid->group[1] || grid->group[2];
}

static bool take_required_group(qn_context *ctx, const qi_user_kernel *self, qn_grid *grid)
{
    const size_t *sizes = self->facts.required_group;
    const int64_t required[] = {(int64_t)sizes[0], (int64_t)sizes[1], (int64_t)sizes[2]};
    bool is_given = has_group(grid);
    for (int i = 0; i < 3; i++) {
        if (i >= grid->rank ? required[i] != 1 : is_given && grid->group[i] != required[i])
            return qi_fail(ctx, QN_ERROR_ARGUMENT, "'%s' requires groups of %s, but got %s of %s",
                           self->kernel->name, show(required, 3).text,
                           is_given ? "groups" : "a grid",
                           show(is_given ? grid->group : grid->items, grid->rank).text);
    }
    for (int i = 0; i < 3; i++)
        grid->group[i] = required[i];
    return true;
}

/* The same for any grid of a rank, since PoCL compiles again for each new group size. */
static void choose_group(const qi_device *device, const qi_user_kernel *self, qn_grid *grid)
{
    int64_t left = qi_power_below(qi_min(AUTOMATIC_GROUP, (int64_t)self->kernel->max_group_size));
    for (int i = 0; i < grid->rank; i++) {
        int64_t most = i == 0 && grid->rank > 1 ? AUTOMATIC_WIDTH : left;
        most = qi_min(most, qi_min(left, (int64_t)device->max_item_sizes[i]));
        grid->group[i] = qi_power_below(most);
        left /= grid->group[i];
    }
}

static bool check_group(qn_context *ctx, const qi_user_kernel *self, const qn_grid *grid)
{
    const qi_device *device = &ctx->device;
    /* NVIDIA reports 256 for every kernel, and runs larger groups where registers allow. */
    bool trusts_kernel = device->driver != QI_DRIVER_NVIDIA && !self->facts.required_group[0];
    uint64_t most = trusts_kernel ? self->kernel->max_group_size : device->info.max_group_size;
    double total = 1;
    for (int i = 0; i < grid->rank; i++) {
        if (grid->group[i] < 1)
            return qi_fail(ctx, QN_ERROR_SHAPE, "a group of %s is empty",
                           show(grid->group, grid->rank).text);
        total *= (double)grid->group[i];
    }
    if (total > (double)most)
        return qi_fail(
            ctx, QN_ERROR_LIMIT,
            "a group of %s is too large: '%s' takes at most %" PRIu64 " work-items on %s",
            show(grid->group, grid->rank).text, self->kernel->name, most, device->info.name);
    for (int i = 0; i < grid->rank; i++) {
        if ((uint64_t)grid->group[i] > device->max_item_sizes[i])
            return qi_fail(ctx, QN_ERROR_LIMIT,
                           "a group of %s is too large: %s takes at most %zu along %c",
                           show(grid->group, grid->rank).text, device->info.name,
                           device->max_item_sizes[i], "xyz"[i]);
        if (!(grid->flags & QN_GRID_ROUND_UP) && grid->items[i] % grid->group[i])
            return qi_fail(ctx, QN_ERROR_SHAPE,
                           "a grid of %s does not divide into groups of %s; round it up, and have "
                           "the kernel skip the work-items past the end",
                           show(grid->items, grid->rank).text, show(grid->group, grid->rank).text);
    }
    return true;
}

bool qi_settle_grid(qn_context *ctx, const qi_user_kernel *self, const qn_grid *given,
                    qi_grid *grid)
{
    qn_grid wanted = *given;
    if (!check_extent(ctx, &wanted) ||
        (self->facts.required_group[0] && !take_required_group(ctx, self, &wanted)))
        return false;
    if (!has_group(&wanted) && (wanted.flags & QN_GRID_ROUND_UP))
        choose_group(&ctx->device, self, &wanted);
    if (has_group(&wanted) && !check_group(ctx, self, &wanted))
        return false;
    *grid = (qi_grid){.rank = (unsigned)wanted.rank};
    for (int i = 0; i < wanted.rank; i++) {
        if (wanted.flags & QN_GRID_ROUND_UP)
            wanted.items[i] = qi_divide_up(wanted.items[i], wanted.group[i]) * wanted.group[i];
        grid->items[i] = (size_t)wanted.items[i];
        grid->group[i] = (size_t)wanted.group[i];
        grid->offset[i] = (size_t)wanted.offset[i];
    }
    return !(wanted.flags & QN_GRID_ROUND_UP) || check_extent(ctx, &wanted);
}
