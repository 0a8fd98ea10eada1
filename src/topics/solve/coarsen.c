/* Makes the levels of multigrid: their smoothers, the prolongations and the Galerkin products. */
#include "topics/solve/coarsen.h"

#include <quern/view.h>
#include <stdlib.h>

/* The weight of the Jacobi step that smooths the prolongation. The usual 4/3 assumes the true
 * spectral radius, and the l1 diagonal overestimates that. */
static const double SMOOTHING_WEIGHT = 1.5;
/* Multiplications that a Galerkin product may take for each entry of the matrix. Meshes need under
 * ten, but a graph with hubs or without locality would make the next level dense. */
enum { MOST_WORK = 32 };

void qi_host_level_free(qi_host_level *level)
{
    qi_host_free(&level->a);
    free(level->near_null);
    free(level->uncancelled);
    free(level->scale);
    free(level->inverse);
    *level = (qi_host_level){{0}};
}

static bool allocate_vectors(qn_context *ctx, qi_host_level *level, int32_t rows)
{
    level->near_null = qi_host_list(ctx, rows, sizeof *level->near_null);
    level->uncancelled = qi_host_list(ctx, rows, sizeof *level->uncancelled);
    level->scale = qi_host_list(ctx, rows, sizeof *level->scale);
    level->inverse = qi_host_list(ctx, rows, sizeof *level->inverse);
    return !ctx->status;
}

/* Sets `scale` and `inverse`. The row sums are those of the matrix scaled to a unit diagonal, so
 * the smoother does not depend on the units of the unknowns. */
static void prepare_smoother(qi_host_level *level)
{
    const qi_host_csr *a = &level->a;
    for (int32_t row = 0; row < a->rows; row++) {
        level->inverse[row] = qi_host_diagonal(a, row);
        double size = qi_magnitude(level->inverse[row]);
        level->scale[row] = size > level->noise * level->uncancelled[row] ? 1 / sqrt(size) : 0;
    }
    for (int32_t row = 0; row < a->rows; row++) {
        double sum = 0;
        QI_FOR_ENTRIES (at, a, row)
            sum += qi_magnitude(qi_host_value(a, at)) * level->scale[a->indices[at]];
        sum *= level->scale[row];
        level->inverse[row] = sum > 0 ? qi_reciprocal(level->inverse[row] * sum) : 0;
    }
}

/* |v^H A v| over v^H |diagonal| v, which is small for a near-null vector. */
static double energy_of(const qi_host_level *level, const double complex *v)
{
    double complex energy = 0;
    double size = 0;
    for (int32_t row = 0; row < level->a.rows; row++) {
        double complex product = 0;
        QI_FOR_ENTRIES (at, &level->a, row)
            product += qi_host_value(&level->a, at) * v[level->a.indices[at]];
        energy += conj(v[row]) * product;
        size += level->uncancelled[row] * creal(conj(v[row]) * v[row]);
    }
    return qi_magnitude(energy) / size;
}

/* If the unknowns have mixed units, the vector that is constant once the diagonal is scaled to 1
 * may serve better than the one that the level has. */
static void try_scaled_constant(qn_context *ctx, qi_host_level *level)
{
    double complex *other = qi_host_list(ctx, level->a.rows, sizeof *other);
    for (int32_t row = 0; other && row < level->a.rows; row++)
        other[row] = level->scale[row];
    if (other && !(energy_of(level, level->near_null) <= energy_of(level, other))) {
        double complex *worse = level->near_null;
        level->near_null = other;
        other = worse;
    }
    free(other);
}

static void read_near_null(qn_context *ctx, qn_array given, qi_host_level *level)
{
    int32_t rows = level->a.rows;
    if (!given.context) {
        for (int32_t row = 0; row < rows; row++)
            level->near_null[row] = 1;
        return;
    }
    qn_shape shape = qi_array_get(ctx, given) ? qn_shape_of(given) : QN_SHAPE();
    if (shape.rank != 1 || shape.dims[0] != rows)
        qi_raise(ctx, QN_ERROR_SHAPE, "the near-null vector has shape %s, and the matrix %d rows",
                 qi_shape_show(&shape).text, rows);
    else if (qi_is_complex(qn_dtype_of(given)) && level->a.parts == QI_REAL_VALUES)
        qi_raise(ctx, QN_ERROR_TYPE, "the near-null vector is complex, and the matrix is real");
    qn_to_host(given, QN_C128, level->near_null, (size_t)rows * sizeof *level->near_null);
}

bool qi_finest_level(qn_context *ctx, qn_array a, qn_array near_null, qi_host_level *level)
{
    *level = (qi_host_level){.noise = qi_types[qn_dtype_of(a)].component == QN_F32 ? 1e-6 : 1e-13};
    if (!qi_host_read(ctx, a, &level->a) || !allocate_vectors(ctx, level, level->a.rows))
        return false;
    for (int32_t row = 0; row < level->a.rows; row++) {
        level->uncancelled[row] = qi_magnitude(qi_host_diagonal(&level->a, row));
        if (level->uncancelled[row] == 0)
            return qi_fail(ctx, QN_ERROR_ARGUMENT,
                           "multigrid divides by the diagonal, which is zero in row %d; use ilu",
                           row);
    }
    prepare_smoother(level);
    read_near_null(ctx, near_null, level);
    try_scaled_constant(ctx, level);
    return !ctx->status;
}

/* Each column is the near-null vector on one aggregate, over its norm there. The norms are the
 * next level's near-null vector. */
static bool make_tentative(qn_context *ctx, const qi_host_level *fine, const int32_t *aggregates,
                           int32_t count, qi_host_level *coarse, qi_host_csr *tentative)
{
    int32_t rows = fine->a.rows;
    if (!qi_host_create(ctx, tentative, rows, count, fine->a.parts, rows) ||
        !allocate_vectors(ctx, coarse, count))
        return false;
    double complex *norms = coarse->near_null;
    for (int32_t row = 0; row < rows; row++)
        if (aggregates[row] >= 0)
            norms[aggregates[row]] += creal(conj(fine->near_null[row]) * fine->near_null[row]);
    for (int32_t aggregate = 0; aggregate < count; aggregate++)
        norms[aggregate] = sqrt(creal(norms[aggregate]));
    for (int32_t row = 0, at = 0; row < rows; row++) {
        if (aggregates[row] >= 0 && norms[aggregates[row]] != 0) {
            tentative->indices[at] = aggregates[row];
            qi_host_set(tentative, at++, fine->near_null[row] / creal(norms[aggregates[row]]));
        }
        tentative->offsets[row + 1] = at;
    }
    return true;
}

/* Turns the strong part of A into I - SMOOTHING_WEIGHT A / D. */
static void make_jacobi_step(const qi_host_level *level, qi_host_csr *strong)
{
    for (int32_t row = 0; row < strong->rows; row++) {
        double complex factor = SMOOTHING_WEIGHT * level->inverse[row];
        QI_FOR_ENTRIES (at, strong, row)
            qi_host_set(strong, at,
                        (strong->indices[at] == row) - factor * qi_host_value(strong, at));
    }
}

/* Sets the restriction P^H and the product P^H A P, unless that takes more than `most_work`. */
static bool galerkin(qn_context *ctx, const qi_host_csr *a, const qi_host_csr *prolongation,
                     int64_t most_work, qi_host_csr *restriction, qi_host_csr *product)
{
    if (ctx->status || qi_host_product_work(a, prolongation) > most_work)
        return false;
    qi_host_csr half;
    qi_host_product(ctx, a, prolongation, &half);
    bool affordable = qi_host_adjoint(ctx, prolongation, restriction) &&
                      qi_host_product_work(restriction, &half) <= most_work;
    if (affordable)
        qi_host_product(ctx, restriction, &half, product);
    else
        qi_host_free(restriction);
    qi_host_free(&half);
    return affordable;
}

static void sum_uncancelled(const qi_host_level *fine, const qi_host_csr *prolongation,
                            qi_host_level *coarse)
{
    for (int32_t row = 0; row < prolongation->rows; row++) {
        QI_FOR_ENTRIES (at, prolongation, row) {
            double weight = qi_magnitude(qi_host_value(prolongation, at));
            coarse->uncancelled[prolongation->indices[at]] +=
                weight * weight * fine->uncancelled[row];
        }
    }
}

bool qi_coarsen(qn_context *ctx, const qi_host_level *fine, qi_host_csr *prolongation,
                qi_host_csr *restriction, qi_host_level *coarse)
{
    qi_host_csr strong, tentative = {0};
    *prolongation = *restriction = tentative;
    *coarse = (qi_host_level){.noise = fine->noise};
    qi_strong_part(ctx, fine, &strong);
    int32_t *aggregates = qi_host_list(ctx, fine->a.rows, sizeof *aggregates);
    int32_t count = aggregates ? qi_aggregate(fine, &strong, aggregates) : 0;
    if (count && make_tentative(ctx, fine, aggregates, count, coarse, &tentative)) {
        make_jacobi_step(fine, &strong);
        qi_host_product(ctx, &strong, &tentative, prolongation);
    }
    free(aggregates);
    qi_host_free(&strong);

    int64_t most_work = (int64_t)MOST_WORK * qi_host_count(&fine->a);
    if (count && !galerkin(ctx, &fine->a, prolongation, most_work, restriction, &coarse->a)) {
        qi_host_free(prolongation);
        *prolongation = tentative;
        tentative = (qi_host_csr){0};
        galerkin(ctx, &fine->a, prolongation, INT64_MAX, restriction, &coarse->a);
    }
    qi_host_free(&tentative);
    if (count && !ctx->status) {
        sum_uncancelled(fine, prolongation, coarse);
        prepare_smoother(coarse);
    }
    return !ctx->status;
}
