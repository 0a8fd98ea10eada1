/* Works out the grid whose work-items, through one access, reach each part of an array once. */
#include "coverage.h"

#include <stdlib.h>

/* How far an index moves from one work-item to the next along a dimension. */
typedef struct step {
    int dimension;
    stride by;
} step;

/* Gives the number of dimensions along which the index moves, or -1 if it does so unevenly. */
static int find_steps(const affine *index, step *steps, qn_grid *grid)
{
    int count = 0;
    if (index->is_irregular)
        return -1;
    for (int d = 0; d < 3; d++) {
        stride global = index->strides[GLOBAL_ID][d], local = index->strides[LOCAL_ID][d];
        stride group = index->strides[GROUP_ID][d];
        if (local.factor || group.factor) {
            if (global.factor || !local.factor || local.unknowns != group.unknowns)
                return -1;
            if (group.factor % local.factor || group.factor / local.factor < 1)
                return -1;
            grid->group[d] = group.factor / local.factor;
            global = local;
        }
        if (global.factor)
            steps[count++] = (step){d, global};
    }
    return count;
}

static int compare_steps(const void *left, const void *right)
{
    const stride *a = &((const step *)left)->by, *b = &((const step *)right)->by;
    if (a->unknowns != b->unknowns)
        return a->unknowns - b->unknowns;
    if (llabs(a->factor) != llabs(b->factor))
        return llabs(a->factor) < llabs(b->factor) ? -1 : 1;
    return a->products - b->products;
}

static qn_grid grid_of_ones(uint32_t dimensions)
{
    return (qn_grid){dimensions & 4 ? 3 : dimensions & 2 ? 2 : 1, .items = {1, 1, 1}};
}

/* An array's axes from the last to the first, for an index whose row length is not known. */
typedef struct axis_cursor {
    qn_shape shape; /* the axes that are left */
    int64_t bytes;  /* of a slice over those that have been passed */
} axis_cursor;

/* The bytes of the next slice that holds runs of `run` bytes, where `wanted` more axes will be
 * asked for. It is 0 if the array has too few axes. */
static int64_t next_slice(axis_cursor *cursor, int64_t run, int wanted)
{
    while (cursor->shape.rank > wanted) {
        cursor->bytes *= cursor->shape.dims[--cursor->shape.rank];
        if (cursor->bytes > run || cursor->shape.rank == wanted)
            return cursor->bytes;
    }
    return 0;
}

/* The bytes that the work-items along steps[index] cover together, or 0 if that cannot be told.
 * Each of them has `run` bytes. */
static int64_t span_of(const step *steps, int index, int count, int64_t run, int64_t total,
                       axis_cursor *cursor)
{
    if (index + 1 == count)
        return total;
    const stride *own = &steps[index].by, *next = &steps[index + 1].by;
    if (next->unknowns == own->unknowns) {
        int64_t span, ratio = llabs(next->factor / own->factor);
        return next->factor % own->factor || __builtin_mul_overflow(run, ratio, &span) ? 0 : span;
    }
    int64_t slice = next_slice(cursor, run, count - index - 1);
    /* An index that takes its row length from the grid fits a flat array as one row. */
    return !slice && next->grid_sizes == next->unknowns ? total : slice;
}

coverage cover_array(const memory_access *access, uint32_t dimensions, qn_shape shape,
                     int64_t item_bytes, qn_grid *grid)
{
    step steps[3];
    *grid = grid_of_ones(dimensions);
    const affine *address = &access->at[0];
    int count = find_steps(address, steps, grid);
    if (count < 1 || count != __builtin_popcount(dimensions))
        return COVERAGE_NONE;
    qsort(steps, (size_t)count, sizeof *steps, compare_steps);
    int64_t total = item_bytes;
    for (int axis = 0; axis < shape.rank; axis++)
        total *= shape.dims[axis];
    if (!total) {
        grid->items[steps[0].dimension] = 0;
        return COVERAGE_FOUND;
    }
    if (steps[0].by.unknowns)
        return COVERAGE_DOUBTFUL;

    axis_cursor cursor = {shape, item_bytes};
    const int64_t own_bytes = llabs(steps[0].by.factor);
    int64_t run = own_bytes, backwards = 0;
    for (int i = 0; i < count; i++) {
        int64_t span = span_of(steps, i, count, run, total, &cursor);
        if (!span || span % run || span > total)
            return COVERAGE_DOUBTFUL;
        grid->items[steps[i].dimension] = span / run;
        backwards += steps[i].by.factor < 0 ? span - run : 0;
        run = span;
    }
    /* An unknown offset, such as a loop's counter, can only pick among a work-item's own bytes if
     * those are more than one access moves. */
    if (address->kind != OFFSET_KNOWN)
        return own_bytes > access->bytes ? COVERAGE_FOUND : COVERAGE_DOUBTFUL;
    bool stays_inside = address->offset >= backwards && address->offset - backwards < own_bytes;
    return stays_inside ? COVERAGE_FOUND : COVERAGE_DOUBTFUL;
}

coverage cover_image(const memory_access *access, uint32_t dimensions, qn_grid extent,
                     qn_grid *grid)
{
    uint32_t covered = 0;
    *grid = grid_of_ones(dimensions);
    for (int axis = 0; axis < extent.rank; axis++) {
        step steps[3];
        int count = find_steps(&access->at[axis], steps, grid);
        if (count == 0)
            continue; /* The work-item loops along this axis, or keeps to one place. */
        if (count != 1 || covered >> steps->dimension & 1)
            return COVERAGE_NONE;
        int64_t pixels = llabs(steps->by.factor);
        if (steps->by.unknowns || extent.items[axis] % pixels)
            return COVERAGE_DOUBTFUL;
        grid->items[steps->dimension] = extent.items[axis] / pixels;
        covered |= 1u << steps->dimension;
    }
    return covered == dimensions ? COVERAGE_FOUND : COVERAGE_NONE;
}

int64_t count_group_slots(const memory_access *access, int64_t array_bytes)
{
    affine rest = access->at[0];
    const stride by = rest.strides[GROUP_ID][0];
    rest.strides[GROUP_ID][0].factor = 0;
    return by.factor > 0 && !by.unknowns && is_uniform(&rest) ? array_bytes / by.factor : 0;
}
