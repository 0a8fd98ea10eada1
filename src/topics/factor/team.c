/* Chooses a team's size and memory, and builds its kernel. */
#include "topics/factor/team.h"

extern const char qi_cl_factor_team[];

enum {
    TINY_GROUP = 64,
    LEAST_TEAM = 32,
    WIDEST = 64 /* the most columns for which a kernel keeps a few numbers each */
};

typedef enum storage { IN_REGISTERS, IN_LOCAL_MEMORY, IN_GLOBAL_MEMORY } storage;

bool qi_is_tiny_batch(int64_t count, int64_t longest_side)
{
    return count >= QI_LARGE_BATCH && longest_side <= QI_TINY_SIDE;
}

/* The elements through which a team's work-items tell each other their results. */
static int64_t exchange_size(int64_t team_size)
{
    return 4 * WIDEST + qi_max(2 * team_size, 8 * WIDEST);
}

bool qi_fits_locally(const qi_block *like, int64_t workspace)
{
    const qi_device *device = &like->ctx->device;
    int64_t elements = workspace + exchange_size(device->tuning.group_size);
    /* Drivers keep a little for themselves. */
    return (uint64_t)(elements * qi_types[like->dtype].size) + 256 <=
           device->info.local_memory_bytes;
}

static storage choose_storage(const qi_team *team)
{
    const int *sides = team->sides;
    if (sides[0] && qi_is_tiny_batch(team->jobs, qi_max(sides[0], qi_max(sides[1], sides[2]))))
        return IN_REGISTERS;
    return qi_fits_locally(team->like, team->workspace) ? IN_LOCAL_MEMORY : IN_GLOBAL_MEMORY;
}

static int64_t largest_team(const qi_team *team, storage where)
{
    const qi_device *device = &team->like->ctx->device;
    /* A few large jobs wait on global memory, and the more work-items ask at once the better. */
    bool is_starved = where == IN_GLOBAL_MEMORY && team->jobs <= device->info.compute_units;
    if (is_starved && device->driver == QI_DRIVER_NVIDIA && !device->tuning.chunks)
        return 1024;
    return device->tuning.group_size;
}

static qi_kernel *build(const qi_team *team, storage where, int64_t group, const char *file,
                        const char *name)
{
    static const char *const SPACES[] = {"private", "local", "global"};
    qn_dtype dtype = team->like->dtype;
    bool is_tiny = where == IN_REGISTERS;
    int64_t size = is_tiny ? 1 : group;
    int64_t down = team->down ? qi_min(qi_power_above(team->down), size) : size;
    qi_text text = {0};
    qi_text_add(&text, "typedef %s real;\ntypedef %s number;\n#define COMPLEX %d\n",
                qi_types[qi_types[dtype].component].value, qi_types[dtype].value,
                qi_is_complex(dtype));
    bool is_double = qi_types[dtype].component == QN_F64;
    qi_text_add(&text, "#define EPSILON %s_EPSILON\n#define REAL_BYTES %d\n",
                is_double ? "DBL" : "FLT", is_double ? 8 : 4);
    qi_text_add(&text, "#define GROUP %d\n#define TEAM %d\n#define DOWN %d\n", (int)group,
                (int)size, (int)down);
    qi_text_add(&text, "#define WIDEST %d\n#define EXCHANGE %d\n", is_tiny ? QI_TINY_SIDE : WIDEST,
                (int)exchange_size(size));
    qi_text_add(&text, "#define SPACE %s\n#define TINY %d\n#define IN_GLOBAL_MEMORY %d\n",
                SPACES[where], is_tiny, where == IN_GLOBAL_MEMORY);
    if (is_tiny)
        qi_text_add(&text,
                    "#define WORKSPACE %d\n#define SIDE_0 %d\n#define SIDE_1 %d\n"
                    "#define SIDE_2 %d\n",
                    (int)team->workspace, team->sides[0], team->sides[1], team->sides[2]);
    qi_text_add(&text,
                "#define FAULT_BITS %d\n#define NOT_FINITE %d\n#define SINGULAR %d\n"
                "#define INDEFINITE %d\n#define NO_CONVERGENCE %d\n",
                QI_FAULT_BITS, QI_FAULT_NOT_FINITE, QI_FAULT_SINGULAR, QI_FAULT_INDEFINITE,
                QI_FAULT_NO_CONVERGENCE);
    /* Leaving out the file's other kernels spares the compiler their work. */
    qi_text_add(&text, "#define KERNEL_%s\n", name);
    qi_text_put(&text, qi_cl_factor_team);
    qi_kernel *kernel = qi_kernel_get(team->like->ctx, file, name, &text);
    qi_text_free(&text);
    return kernel;
}

bool qi_team_open(qi_team *team, const char *file, const char *name)
{
    qn_context *ctx = team->like->ctx;
    if (ctx->status)
        return false;
    if (qi_max(team->jobs, team->like->count) > INT32_MAX / 2)
        return qi_fail(ctx, QN_ERROR_LIMIT, "a batch of %lld matrices is too large; split it",
                       (long long)team->like->count);
    storage where = choose_storage(team);
    int64_t wanted = where == IN_REGISTERS ? TINY_GROUP : qi_max(team->size, LEAST_TEAM);
    int64_t group = qi_min(qi_power_above(wanted), largest_team(team, where));
    while ((team->kernel = build(team, where, group, file, name)) && !team->is_exact &&
           team->kernel->max_group_size < (size_t)group)
        group /= 2;
    if (!team->kernel)
        return false;

    /* A CPU's work-item takes a run of jobs, with one workspace for all of them. */
    const qi_device *device = &ctx->device;
    int64_t enough = (int64_t)device->info.compute_units * device->tuning.groups_per_unit;
    int64_t run = group == 1 ? qi_divide_up(team->jobs, enough) : 1;
    int64_t groups = qi_divide_up(team->jobs, where == IN_REGISTERS ? run * group : run);
    team->grid = qi_grid_of_groups(groups, group);
    team->scratch = NULL;
    if (where == IN_GLOBAL_MEMORY)
        team->scratch = qi_buffer_for(ctx, team->like->dtype, groups * team->workspace);
    qi_buffer *faults = ctx->status || team->is_quiet ? NULL : qi_fault_buffer(ctx);
    if (ctx->status) {
        qi_buffer_release(team->scratch);
        return false;
    }

    int64_t shared = where == IN_LOCAL_MEMORY ? team->workspace : 0;
    shared += where == IN_REGISTERS ? 1 : exchange_size(group);
    team->args.count = 0;
    qi_arg_local(&team->args, (size_t)shared * qi_types[team->like->dtype].size);
    qi_arg_buffer(&team->args, team->scratch);
    qi_arg_buffer(&team->args, faults);
    qi_team_ints(team, QI_INTS(team->workspace, team->jobs, run, team->like->count));
    return true;
}

void qi_team_block(qi_team *team, const qi_block *block)
{
    (block->is_read_only ? qi_arg_input : qi_arg_buffer)(&team->args, block->buffer);
    qi_team_ints(team, QI_INTS(block->offset, block->step, block->down, block->across));
}

void qi_team_ints(qi_team *team, const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        qi_arg_int(&team->args, (int32_t)values[i]);
}

void qi_team_real(qi_team *team, double value)
{
    float narrow = (float)value;
    if (qi_types[team->like->dtype].component == QN_F64)
        qi_arg_value(&team->args, &value, sizeof value);
    else
        qi_arg_value(&team->args, &narrow, sizeof narrow);
}

void qi_team_launch(qi_team *team)
{
    qi_launch(team->like->ctx, team->kernel, &team->grid, &team->args);
    qi_buffer_release(team->scratch);
}
