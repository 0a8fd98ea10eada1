/* Sorts the rows of a triangular matrix into levels, and launches the substitution over them. */
#include "topics/solve/triangle.h"

#include "topics/sparse/product.h"

#include <stdlib.h>

extern const char qi_cl_sparse_triangle[];

enum {
    NARROW_PASSES = 2,     /* a group takes this many over a level in the time of one launch */
    LEVELS_A_LAUNCH = 4096 /* which keeps a launch far from a display driver's time limit */
};

/* The row that substitution takes as its i-th. */
static int32_t row_in_turn(const qi_host_csr *entries, qi_triangle_side side, int32_t i)
{
    return side == QI_LOWER_TRIANGLE ? i : entries->rows - 1 - i;
}

/* Sets each row's level, and counts the levels. */
static int32_t find_levels(const qi_host_csr *entries, qi_triangle_side side, int32_t *levels)
{
    int32_t count = 1;
    for (int32_t i = 0; i < entries->rows; i++) {
        int32_t row = row_in_turn(entries, side, i);
        QI_FOR_ENTRIES (at, entries, row)
            levels[row] = (int32_t)qi_max(levels[row], levels[entries->indices[at]] + 1);
        count = (int32_t)qi_max(count, levels[row] + 1);
    }
    return count;
}

/* Sets the levels' starts, and gives the order in memory from malloc. */
static int32_t *sort_rows(qn_context *ctx, qi_triangle *triangle, const qi_host_csr *entries,
                          qi_triangle_side side)
{
    int32_t *levels = qi_host_list(ctx, entries->rows, sizeof *levels);
    if (!levels)
        return NULL;
    triangle->level_count = ctx->device.tuning.chunks ? 1 : find_levels(entries, side, levels);
    int32_t *starts = qi_host_list(ctx, triangle->level_count, sizeof *starts);
    int32_t *order = qi_host_list(ctx, entries->rows, sizeof *order);
    triangle->level_starts = starts;
    if (starts && order) {
        for (int32_t row = 0; row < entries->rows; row++)
            starts[levels[row]]++;
        for (int32_t level = 0; level < triangle->level_count; level++)
            starts[level + 1] += starts[level];
        for (int32_t i = entries->rows; i-- > 0;) {
            int32_t row = row_in_turn(entries, side, i);
            order[--starts[levels[row]]] = row;
        }
    }
    free(levels);
    return order;
}

static void copy_rows(const qi_host_csr *from, const int32_t *order, qi_host_csr *to)
{
    for (int32_t i = 0, count = 0; i < from->rows; i++) {
        QI_FOR_ENTRIES (at, from, order[i]) {
            to->indices[count] = from->indices[at];
            qi_host_set(to, count++, qi_host_value(from, at));
        }
        to->offsets[i + 1] = count;
    }
}

bool qi_triangle_open(qn_context *ctx, qi_triangle *triangle, const qi_host_csr *entries,
                      qi_triangle_side side, qn_dtype dtype)
{
    *triangle = (qi_triangle){0};
    int32_t rows = entries->rows, count = qi_host_count(entries);
    int32_t *order = sort_rows(ctx, triangle, entries, side);
    qi_host_csr sorted;
    if (qi_host_create(ctx, &sorted, rows, rows, entries->parts, count) && order) {
        copy_rows(entries, order, &sorted);
        triangle->starts =
            qi_upload_indices(ctx, triangle->level_starts, triangle->level_count + 1);
        triangle->order = qi_upload_indices(ctx, order, rows);
        triangle->offsets = qi_upload_indices(ctx, sorted.offsets, (int64_t)rows + 1);
        triangle->indices = qi_upload_indices(ctx, sorted.indices, count);
        triangle->values = qi_upload_numbers(ctx, sorted.values, count, sorted.parts, dtype);
    }
    qi_host_free(&sorted);
    free(order);
    qi_add_numbers_source(&triangle->preamble, ctx, dtype);
    return (!triangle->preamble.failed || qi_fail_memory(ctx)) && !ctx->status;
}

void qi_triangle_close(qi_triangle *triangle)
{
    qi_buffer *buffers[] = {triangle->starts, triangle->order, triangle->offsets, triangle->indices,
                            triangle->values};
    for (size_t i = 0; i < QI_COUNT(buffers); i++)
        qi_buffer_release(buffers[i]);
    free(triangle->level_starts);
    qi_text_free(&triangle->preamble);
}

static int32_t width_of(const qi_triangle *triangle, int32_t level)
{
    return triangle->level_starts[level + 1] - triangle->level_starts[level];
}

static bool is_narrow(const qn_context *ctx, const qi_triangle *triangle, int32_t level)
{
    const qi_tuning *tuning = &ctx->device.tuning;
    return tuning->chunks || width_of(triangle, level) <= NARROW_PASSES * tuning->group_size;
}

/* The level after the last that one launch takes, from `first` on. */
static int32_t end_of_launch(const qn_context *ctx, const qi_triangle *triangle, int32_t first)
{
    int64_t limit = qi_min(triangle->level_count, (int64_t)first + LEVELS_A_LAUNCH);
    int32_t end = first;
    while (end < limit && is_narrow(ctx, triangle, end))
        end++;
    return end > first ? end : first + 1;
}

void qi_triangle_solve(qn_context *ctx, const qi_triangle *triangle, const qi_buffer *scale,
                       const qi_buffer *b, const qi_buffer *x)
{
    const qi_buffer *buffers[] = {triangle->starts,
                                  triangle->order,
                                  triangle->offsets,
                                  triangle->indices,
                                  triangle->values,
                                  scale,
                                  b,
                                  x};
    if (ctx->status)
        return;
    qi_kernel *kernel =
        qi_kernel_get(ctx, qi_cl_sparse_triangle, "triangle_levels", &triangle->preamble);
    for (int32_t first = 0, end; !ctx->status && first < triangle->level_count; first = end) {
        end = end_of_launch(ctx, triangle, first);
        qi_arguments args;
        args.count = 0;
        for (size_t i = 0; i < QI_COUNT(buffers); i++)
            qi_arg_buffer(&args, buffers[i]);
        qi_arg_int(&args, first);
        qi_arg_int(&args, end);
        int64_t groups =
            is_narrow(ctx, triangle, first) ? 1 : qi_groups_for(ctx, width_of(triangle, first));
        qi_grid grid = qi_looping_grid(ctx, kernel, groups);
        qi_launch(ctx, kernel, &grid, &args);
    }
}
