/* Chooses the grid and the group size of `quern run` from what the kernel reads and writes. */
#include "analysis/coverage.h"
#include "run.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_CHOSEN_GROUP = 256 };

size_text show_sizes(const int64_t *sizes, int rank)
{
    size_text out = {""};
    for (int i = 0; i < rank; i++) {
        size_t used = strlen(out.text);
        snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64, i ? "," : "", sizes[i]);
    }
    return out;
}

static int refuse_sizes(const command *self, const size_option *given)
{
    return fail_usage(self, "%s takes X, X,Y or X,Y,Z in whole numbers or formulas, not '%s'",
                      given->name, given->text);
}

int parse_sizes(const command *self, size_option *given)
{
    const char *at = given->text;
    if (at && (*at == 'x' || at[strspn(at, "0123456789,x -")]))
        return EXIT_DONE;
    while (at) {
        char *end;
        errno = 0;
        long long size = strtoll(at, &end, 10);
        if (errno || end == at || size < 0 || given->sizes.rank == 3 ||
            (*end && !strchr(",x", *end)))
            return refuse_sizes(self, given);
        given->sizes.items[given->sizes.rank++] = size;
        at = *end ? end + 1 : NULL;
    }
    return EXIT_DONE;
}

int compute_sizes(const command *self, invocation *s, size_option *given)
{
    if (!given->text || given->sizes.rank || qn_error(s->ctx) != QN_OK)
        return EXIT_DONE;
    qn_array list = read_list(s, given->text, s->words.count);
    double sizes[3];
    int64_t count = qn_size(list);
    if (qn_error(s->ctx) != QN_OK)
        return EXIT_FAILED;
    if (count < 1 || count > 3)
        return refuse_sizes(self, given);
    if (qn_to_host(list, QN_F64, sizes, sizeof sizes) != QN_OK)
        return EXIT_FAILED;
    for (int i = 0; i < count; i++) {
        if (!(sizes[i] >= 0 && sizes[i] < 0x1p53) || sizes[i] != floor(sizes[i]))
            return refuse_sizes(self, given);
        given->sizes.items[given->sizes.rank++] = (int64_t)sizes[i];
    }
    return EXIT_DONE;
}

/* Only integers can be part of an index that is followed. */
static void read_lanes(const binding *b, affine *lanes)
{
    char kind = qn_dtype_kind(b->parameter.dtype);
    if (b->parameter.kind != QN_PARAMETER_VALUE || b->parameter.is_struct ||
        (kind != 'i' && kind != 'u'))
        return;
    double numbers[16] = {0};
    int64_t count = b->parameter.width;
    if (b->argument.kind == QN_ARG_VECTOR)
        memcpy(numbers, b->numbers, sizeof numbers);
    else if (qn_size(b->array) != count || qn_dtype_kind(qn_dtype_of(b->array)) == 'c' ||
             qn_to_host(b->array, QN_F64, numbers, sizeof numbers) != QN_OK)
        return;
    for (int i = 0; i < 3; i++) {
        double number = numbers[count == 1 ? 0 : i];
        if (fabs(number) < 0x1p53)
            lanes[i] = known_number((int64_t)number);
    }
}

/* The group size that the user or the kernel has fixed, or zeros. */
static void read_fixed_group(const request *r, const invocation *s, int64_t *group)
{
    const qn_grid *local = &r->local.sizes;
    for (int d = 0; d < 3; d++) {
        group[d] = (int64_t)s->info.required_group[d];
        if (local->rank)
            group[d] = d < local->rank ? local->items[d] : 1;
    }
}

kernel_usage study_kernel(invocation *s, const request *r, bool has_values)
{
    argument_facts *facts = arena_allocate(&s->memory, (s->count + 1) * sizeof *facts);
    bool has_local_parameter = false;
    for (size_t i = 0; i < s->count; i++) {
        const binding *b = &s->bindings[i];
        facts[i] = (argument_facts){is_pointer(b) || is_image(b),
                                    (int64_t)b->parameter.element_bytes,
                                    {unknown_number(), unknown_number(), unknown_number()}};
        if (has_values)
            read_lanes(b, facts[i].lanes);
        has_local_parameter |= b->parameter.kind == QN_PARAMETER_LOCAL;
    }
    int64_t group[3];
    read_fixed_group(r, s, group);
    kernel_usage usage = find_usage(&s->memory, &s->source, s->info.name, facts, s->count, group);
    usage.uses_groups |= has_local_parameter;
    return usage;
}

static int64_t bytes_of(qn_array a)
{
    return qn_size(a) * (int64_t)qn_dtype_size(qn_dtype_of(a));
}

static coverage cover(const memory_access *access, const binding *b, uint32_t dimensions,
                      qn_grid *grid)
{
    if (is_image(b))
        return cover_image(access, dimensions, qn_image_grid(b->image), grid);
    return cover_array(access, dimensions, qn_shape_of(b->array),
                       (int64_t)qn_dtype_size(qn_dtype_of(b->array)), grid);
}

static bool same_items(const qn_grid *a, const qn_grid *b)
{
    return memcmp(a->items, b->items, sizeof a->items) == 0;
}

/* Whether the group size that an index implies is the fixed one, where there are both. */
static bool suits_group(const qn_grid *grid, const int64_t *fixed)
{
    for (int d = 0; d < 3; d++)
        if (grid->group[d] && fixed[d] && grid->group[d] != fixed[d])
            return false;
    return true;
}

/* A grid, and the parameter that it is taken from. */
typedef struct evidence {
    const binding *source; /* NULL for none */
    qn_grid grid;
} evidence;

/* A parameter gives a grid if all its reads, or all its writes, that follow the ids agree on one.
 */
static evidence evidence_of(const invocation *s, const kernel_usage *usage, size_t parameter,
                            bool of_writes, const int64_t *fixed_group)
{
    evidence found = {0};
    for (size_t i = 0; i < usage->access_count; i++) {
        const memory_access *access = &usage->accesses[i];
        if ((size_t)access->parameter != parameter || access->is_write != of_writes)
            continue;
        qn_grid grid;
        coverage result = cover(access, &s->bindings[parameter], usage->dimensions, &grid);
        if (result == COVERAGE_NONE)
            continue;
        if (result == COVERAGE_DOUBTFUL || !suits_group(&grid, fixed_group) ||
            (found.source && !same_items(&grid, &found.grid)))
            return (evidence){0};
        found = (evidence){&s->bindings[parameter], grid};
    }
    return found;
}

/* The outputs decide. The inputs do where no output can, as for a histogram. A kernel whose
 * work-items cooperate may write less than it reads, so there both must agree. */
static int infer_items(const command *self, const invocation *s, const kernel_usage *usage,
                       const int64_t *fixed_group, evidence *chosen)
{
    for (int of_writes = 1; of_writes >= 0; of_writes--) {
        for (size_t i = 0; i < s->count; i++) {
            const evidence found = evidence_of(s, usage, i, of_writes, fixed_group);
            if (!chosen->source)
                *chosen = found;
            if (!found.source || same_items(&found.grid, &chosen->grid))
                continue;
            return fail_usage(self, "'%s' suggests a grid of %s, and '%s' one of %s; give --global",
                              chosen->source->parameter.name,
                              show_sizes(chosen->grid.items, chosen->grid.rank).text,
                              found.source->parameter.name,
                              show_sizes(found.grid.items, found.grid.rank).text);
        }
        if (chosen->source && !usage->uses_groups)
            break;
    }
    if (chosen->source)
        return EXIT_DONE;
    static const char *const FORMS[] = {"X", "X,Y", "X,Y,Z"};
    return fail_usage(self,
                      "the indices of '%s' do not tell how many work-items it needs; give "
                      "--global %s, in numbers or formulas",
                      s->info.name, FORMS[usage->dimensions & 4 ? 2 : usage->dimensions >> 1]);
}

static int choose_items(const command *self, const invocation *s, const kernel_usage *usage,
                        const int64_t *fixed_group, qn_grid *grid)
{
    if (!usage->is_known)
        return fail_usage(self,
                          "the source of '%s' cannot be followed to find its grid; give --global",
                          s->info.name);
    if (usage->has_doubtful_dimensions)
        return fail_usage(self, "it is not clear which dimensions '%s' uses; give --global",
                          s->info.name);
    if (!usage->dimensions) {
        /* One work-item, or the one group that is asked for. */
        *grid = fixed_group[0] ? qn_grid_from(3, fixed_group) : QN_GRID(1);
        while (grid->rank > 1 && grid->items[grid->rank - 1] == 1)
            grid->rank--;
        tell("the grid is %s, since '%s' asks for no id; --global sets another",
             show_sizes(grid->items, grid->rank).text, s->info.name);
        return EXIT_DONE;
    }
    evidence chosen = {0};
    int status = infer_items(self, s, usage, fixed_group, &chosen);
    if (status != EXIT_DONE || !chosen.source)
        return status;
    *grid = qn_grid_from(chosen.grid.rank, chosen.grid.items);
    tell("the grid is %s, to cover '%s'; --global sets another",
         show_sizes(grid->items, grid->rank).text, chosen.source->parameter.name);
    return EXIT_DONE;
}

/* The elements of the smallest local array, on the view that each work-item has one; or 0. */
static int64_t local_room(const invocation *s, const kernel_usage *usage)
{
    int64_t room = usage->smallest_local_array;
    for (const binding *b = s->bindings; b < s->bindings + s->count; b++)
        if (b->parameter.kind == QN_PARAMETER_LOCAL && (!room || b->argument.integer < room))
            room = b->argument.integer;
    return room;
}

/* The group size that the kernel's indices imply along a dimension, or 0. */
static int64_t implied_group(const invocation *s, const kernel_usage *usage, int dimension)
{
    for (size_t i = 0; i < usage->access_count; i++) {
        const memory_access *access = &usage->accesses[i];
        qn_grid grid;
        coverage result = cover(access, &s->bindings[access->parameter], usage->dimensions, &grid);
        if (result == COVERAGE_FOUND && grid.group[dimension])
            return grid.group[dimension];
    }
    return 0;
}

/* The output that has a place for each group, as a reduction's partial sums do; or NULL. */
static const binding *find_group_slots(const invocation *s, const kernel_usage *usage,
                                       int64_t *slots)
{
    for (size_t i = 0; i < usage->access_count; i++) {
        const memory_access *access = &usage->accesses[i];
        const binding *b = &s->bindings[access->parameter];
        if (access->is_write && is_pointer(b) &&
            (*slots = count_group_slots(access, bytes_of(b->array))))
            return b;
    }
    return NULL;
}

/* The largest size up to `most` that divides the items. It is a power of two, which reductions in
 * local memory need, unless `most` itself is meant and fits. */
static int64_t fit_group(int64_t items, int64_t most, bool is_meant, bool rounds_up)
{
    if (is_meant && (rounds_up || items % most == 0))
        return most;
    int64_t size = 1;
    while (2 * size <= most && (rounds_up || items % (2 * size) == 0))
        size *= 2;
    return size;
}

/* A kernel that leaves one result for each group is most often a reduction by halves, which is
 * wrong unless the size is a power of two. */
static int64_t fit_group_to_slots(int64_t items, int64_t slots, int64_t most, bool rounds_up)
{
    int64_t size = 1;
    while (size * slots < items)
        size *= 2;
    if (size <= most && (rounds_up || items % size == 0))
        return size;
    return fit_group(items, most, false, rounds_up);
}

static int choose_group(const command *self, const request *r, const invocation *s,
                        const kernel_usage *usage, qn_grid *grid)
{
    int64_t room = local_room(s, usage), limit = (int64_t)s->info.max_group_size;
    bool fills_room = room > 0 && room <= limit;
    int64_t most = fills_room ? room : limit < LARGEST_CHOSEN_GROUP ? limit : LARGEST_CHOSEN_GROUP;
    int64_t side = (int64_t)(pow((double)most, 1.0 / grid->rank) + 1e-9);
    int64_t slots = 0, items = grid->items[0];
    const binding *output = grid->rank == 1 ? find_group_slots(s, usage, &slots) : NULL;
    for (int d = 0; d < grid->rank; d++) {
        int64_t implied = implied_group(s, usage, d);
        if (implied)
            grid->group[d] = implied;
        else if (output)
            grid->group[d] =
                fit_group_to_slots(items, slots, fills_room ? room : limit, r->round_up);
        else
            grid->group[d] = fit_group(grid->items[d], side, fills_room, r->round_up);
    }
    int64_t groups = output ? (items + grid->group[0] - 1) / grid->group[0] : 0;
    if (groups > slots)
        return fail_usage(self,
                          "groups of %" PRId64 " would write %" PRId64 " results to '%s', which "
                          "has room for %" PRId64
                          "; give --local, and --round-up if it does not divide the grid",
                          grid->group[0], groups, output->parameter.name, slots);
    tell("the group size is %s, which the result may depend on; --local sets another",
         show_sizes(grid->group, grid->rank).text);
    return EXIT_DONE;
}

int choose_grid(const command *self, const request *r, invocation *s, qn_grid *grid)
{
    const kernel_usage usage = study_kernel(s, r, true);
    const qn_grid *local = &r->local.sizes, *offset = &r->offset.sizes;
    int64_t fixed_group[3];
    read_fixed_group(r, s, fixed_group);
    int status = qn_error(s->ctx) == QN_OK ? EXIT_DONE : EXIT_FAILED;
    *grid = r->global.sizes;
    if (status == EXIT_DONE && !grid->rank) {
        status = choose_items(self, s, &usage, fixed_group, grid);
        while (grid->rank < local->rank || grid->rank < offset->rank)
            grid->items[grid->rank++] = 1;
    }
    if (status == EXIT_DONE && !fixed_group[0] && !local->rank &&
        (usage.uses_groups || !usage.is_known))
        status = choose_group(self, r, s, &usage, grid);
    if (local->rank)
        *grid = qn_grid_group(*grid, *local);
    if (offset->rank)
        *grid = qn_grid_offset(*grid, *offset);
    if (r->round_up)
        *grid = qn_grid_round_up(*grid);
    return status;
}
