/* Inverts the last level of multigrid, by Gauss-Jordan elimination with complete pivoting.
 *
 * The elimination stops where only rounding errors are left, so a singular matrix, such as that of
 * a problem with no fixed boundary, gets an inverse on its range. */
#include "topics/solve/coarsen.h"

#include <stdlib.h>

typedef struct elimination {
    int32_t size;
    double complex *rows; /* [A I], with 2 * size numbers a row */
    int32_t *pivot_rows;  /* for each column, one more than the row of its pivot, or 0 */
    bool *row_is_used;
} elimination;

static double complex *row_of(const elimination *e, int32_t row)
{
    return e->rows + (size_t)row * 2 * (size_t)e->size;
}

/* False if no entry that is left is above `noise`. */
static bool find_pivot(const elimination *e, double noise, int32_t *row, int32_t *column)
{
    double largest = noise;
    for (int32_t i = 0; i < e->size; i++) {
        for (int32_t j = 0; j < e->size && !e->row_is_used[i]; j++) {
            double size = e->pivot_rows[j] ? 0 : qi_magnitude(row_of(e, i)[j]);
            if (size > largest) {
                largest = size;
                *row = i;
                *column = j;
            }
        }
    }
    return largest > noise;
}

static void eliminate(const elimination *e, int32_t row, int32_t column)
{
    double complex *pivot_row = row_of(e, row), inverse = qi_reciprocal(pivot_row[column]);
    for (int32_t j = 0; j < 2 * e->size; j++)
        pivot_row[j] *= inverse;
    for (int32_t i = 0; i < e->size; i++) {
        double complex *other = row_of(e, i), factor = other[column];
        if (i != row && factor != 0)
            for (int32_t j = 0; j < 2 * e->size; j++)
                other[j] -= factor * pivot_row[j];
    }
    e->row_is_used[row] = true;
    e->pivot_rows[column] = row + 1;
}

/* The pivots are compared with the noise after scaling by these. */
static double unit_of(const qi_host_level *level, int32_t row)
{
    return level->uncancelled[row] > 0 ? 1 / sqrt(level->uncancelled[row]) : 0;
}

static void invert(const qi_host_level *level, const elimination *e, qi_host_csr *inverse)
{
    const qi_host_csr *a = &level->a;
    for (int32_t row = 0; row < e->size; row++) {
        QI_FOR_ENTRIES (at, a, row)
            row_of(e, row)[a->indices[at]] =
                qi_host_value(a, at) * unit_of(level, row) * unit_of(level, a->indices[at]);
        row_of(e, row)[e->size + row] = unit_of(level, row);
    }
    for (int32_t row = 0, column = 0; find_pivot(e, level->noise, &row, &column);)
        eliminate(e, row, column);
    for (int32_t row = 0, at = 0; row < e->size; row++) {
        const double complex *solved =
            e->pivot_rows[row] ? row_of(e, e->pivot_rows[row] - 1) : NULL;
        for (int32_t column = 0; column < e->size; column++, at++) {
            inverse->indices[at] = column;
            qi_host_set(inverse, at, solved ? solved[e->size + column] * unit_of(level, row) : 0);
        }
        inverse->offsets[row + 1] = at;
    }
}

bool qi_invert_level(qn_context *ctx, const qi_host_level *level, qi_host_csr *inverse)
{
    int32_t size = level->a.rows;
    qi_host_create(ctx, inverse, size, size, level->a.parts, (int64_t)size * size);
    elimination e = {size};
    e.rows = qi_host_list(ctx, 2 * (int64_t)size * size, sizeof *e.rows);
    e.pivot_rows = qi_host_list(ctx, size, sizeof *e.pivot_rows);
    e.row_is_used = qi_host_list(ctx, size, sizeof *e.row_is_used);
    if (e.rows && e.pivot_rows && e.row_is_used)
        invert(level, &e, inverse);
    free(e.rows);
    free(e.pivot_rows);
    free(e.row_is_used);
    return !ctx->status;
}
