/* A solve's vectors and state on the device, and the launches that work on them. */
#include "runtime/transfer.h"
#include "topics/solve/solver.h"

#include <string.h>

/* The state starts with four ints, then these reals. The method's own scalars follow. */
enum { HALT, DONE, ARRIVED, PATIENCE, INTS };
enum {
    GOAL,
    UNSCALE,
    WEIGHT,
    KEEP,
    GIVEN,
    HISTORY = GIVEN + QI_GIVEN,
    REALS = HISTORY + QI_HISTORY
};
enum { STATE_BYTES = 1024 };

typedef struct state_image {
    int32_t ints[INTS];
    char reals[STATE_BYTES - INTS * sizeof(int32_t)];
} state_image;

qi_buffer *qi_vector(qn_solver *solver, int vector)
{
    if (vector && !solver->vectors[vector] && !solver->ctx->status)
        solver->vectors[vector] =
            qi_buffer_for(solver->ctx, solver->dtype, qi_vector_length(solver, vector));
    return solver->vectors[vector];
}

qn_array qi_lend(qn_solver *solver, int vector)
{
    qi_buffer *buffer = qi_vector(solver, vector);
    qn_shape shape = QN_SHAPE(qi_vector_length(solver, vector));
    return solver->ctx->status
               ? qi_no_array(solver->ctx)
               : qi_wrap_buffer(solver->ctx, solver->dtype, &shape, qi_buffer_retain(buffer));
}

static void copy(qn_solver *solver, int to, qi_buffer *from)
{
    qi_buffer *target = qi_vector(solver, to);
    if (!solver->ctx->status)
        qi_copy(solver->ctx, target, 0, from, 0,
                (size_t)qi_vector_length(solver, to) * qi_types[solver->dtype].size);
}

/* A callback may have kept the array, whose value must then stay. */
void qi_reclaim(qn_solver *solver, int vector)
{
    qi_buffer *lent = solver->vectors[vector];
    if (solver->ctx->status || (lent->counted.references == 1 && !lent->frozen && !lent->pinned))
        return;
    solver->vectors[vector] = NULL;
    copy(solver, vector, lent);
    qi_buffer_release(lent);
}

void qi_swap_vectors(qn_solver *solver, int first, int second)
{
    qi_buffer *held = solver->vectors[first];
    solver->vectors[first] = solver->vectors[second];
    solver->vectors[second] = held;
}

void qi_copy_vector(qn_solver *solver, int to, int from)
{
    if (!qi_is_idle(solver))
        copy(solver, to, qi_vector(solver, from));
}

void qi_open_state(qn_solver *solver)
{
    qn_context *ctx = solver->ctx;
    int64_t size = qi_types[solver->dtype].size;
    int64_t partials = qi_groups_for(ctx, INT64_MAX) * solver->most_sums + 1; /* for a halt */
    if (solver->system.combine)
        solver->host_partials = qi_host_list(ctx, partials, (size_t)size);
    int64_t offset = STATE_BYTES + solver->state_numbers * size;
    solver->partials_offset = (size_t)offset;
    if (!ctx->status)
        solver->state = qi_buffer_for(ctx, QN_U8, offset + partials * size);
}

void qi_reset_state(qn_solver *solver, double weight, double keep)
{
    state_image image = {.ints[PATIENCE] = (int32_t)solver->patience};
    double goal =
        solver->options.tolerance * solver->strictness * (solver->b_norm / solver->unscale);
    double reals[HISTORY] = {
        [GOAL] = goal, [UNSCALE] = solver->unscale, [WEIGHT] = weight, [KEEP] = keep};
    memcpy(reals + GIVEN, solver->given, sizeof solver->given);
    qi_convert_elements(image.reals, qi_types[solver->dtype].component, reals, QN_F64, HISTORY);
    if (!solver->ctx->status)
        qi_upload_in_turn(solver->ctx, solver->state, 0, &image, sizeof image);
}

int32_t qi_read_state(qn_solver *solver, double history[QI_HISTORY])
{
    state_image image = {{0}};
    double reals[REALS];
    if (!solver->ctx->status)
        qi_download(solver->ctx, &image, solver->state, 0, sizeof image);
    qi_convert_elements(reals, QN_F64, image.reals, qi_types[solver->dtype].component, REALS);
    memcpy(solver->reported, reals + GIVEN, sizeof solver->reported);
    memcpy(history, reals + HISTORY, QI_HISTORY * sizeof *history);
    solver->halt = (qi_halt)image.ints[HALT];
    return image.ints[DONE];
}

bool qi_read_partials(qn_solver *solver, size_t bytes)
{
    qn_context *ctx = solver->ctx;
    size_t start = solver->partials_offset;
    int32_t halt;
    /* The halt travels behind the sums, which saves a second wait for the device. */
    if (ctx->status ||
        !qi_copy(ctx, solver->state, start + bytes, solver->state, HALT * sizeof halt,
                 sizeof halt) ||
        !qi_download(ctx, solver->host_partials, solver->state, start, bytes + sizeof halt))
        return false;
    memcpy(&halt, (char *)solver->host_partials + bytes, sizeof halt);
    solver->halt = (qi_halt)halt;
    return true;
}

static bool steps_in_place(const qn_solver *solver)
{
    return qi_device_has_ptx(&solver->ctx->device) && !solver->system.combine;
}

static void add_parameters(const qn_solver *solver, qi_arguments *args, int step, int64_t count)
{
    args->count = 0;
    qi_arg_buffer(args, solver->state);
    qi_arg_int(args, (int32_t)(solver->partials_offset / qi_types[solver->dtype].size));
    qi_arg_int(args, step);
    qi_arg_int(args, solver->queued);
    qi_arg_int(args, (int32_t)count);
}

void qi_solver_arguments(const qn_solver *solver, qi_arguments *args, int step, int64_t count)
{
    add_parameters(solver, args, steps_in_place(solver) ? step : QI_NO_STEP, count);
}

static void launch(qn_solver *solver, const qi_solver_map *map, const char *name, int64_t groups,
                   const qi_arguments *args)
{
    qn_context *ctx = solver->ctx;
    if (ctx->status || qi_is_idle(solver))
        return;
    qi_hash key = qi_hash_string(map->key, name);
    qi_kernel *kernel = qi_kernel_find(ctx, key);
    kernel = kernel ? kernel : qi_kernel_add(ctx, key, map->source.data, name);
    if (kernel) {
        qi_grid grid = qi_looping_grid(ctx, kernel, groups);
        qi_launch(ctx, kernel, &grid, args);
    }
}

void qi_scalar_kernel(qn_solver *solver, const char *name, int step, int64_t groups)
{
    qi_arguments args;
    add_parameters(solver, &args, step, solver->groups);
    launch(solver, &solver->forward, name, groups, &args);
}

void qi_solver_launch(qn_solver *solver, const qi_solver_map *map, const char *name, int64_t groups,
                      int step, const qi_arguments *args)
{
    launch(solver, map, name, groups, args);
    solver->groups = groups;
    if (step == QI_NO_STEP || steps_in_place(solver))
        return;
    qi_share_sums(solver, 2);
    qi_scalar_kernel(solver, "solver_step", step, 1);
}

void qi_update(qn_solver *solver, const char *name, int step, const int *vectors)
{
    qi_arguments args;
    qi_solver_arguments(solver, &args, step, solver->columns);
    for (; *vectors; vectors++)
        qi_arg_buffer(&args, qi_vector(solver, *vectors));
    qi_solver_launch(solver, &solver->forward, name, qi_groups_for(solver->ctx, solver->columns),
                     step, &args);
}
