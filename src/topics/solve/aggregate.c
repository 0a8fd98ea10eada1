/* Finds the strong connections of a matrix, and groups its rows into aggregates along them. */
#include "topics/solve/coarsen.h"

#include <stdlib.h>

/* A connection is strong from this share of the strongest one of either of its rows. A threshold
 * that is relative to the row suits any number of neighbours. */
static const double STRONG_SHARE = 0.25;
/* Smoothing alone solves a row whose connections add up to less than this share of its diagonal. */
static const double NEGLIGIBLE_SUM = 0.2;

enum { UNAGGREGATED = -1 };

static double strength(const qi_host_level *level, const qi_host_csr *a, int32_t row, int32_t at)
{
    int32_t column = a->indices[at];
    if (column == row)
        return 0;
    return qi_magnitude(qi_host_value(a, at)) * level->scale[row] * level->scale[column];
}

/* The strength of each row's strongest connection, or 0 for a row that needs no aggregate. */
static void find_strongest(const qi_host_level *level, double *strongest)
{
    for (int32_t row = 0; row < level->a.rows; row++) {
        double sum = 0, most = 0;
        QI_FOR_ENTRIES (at, &level->a, row) {
            double value = strength(level, &level->a, row, at);
            sum += value;
            most = value > most ? value : most;
        }
        strongest[row] = sum > NEGLIGIBLE_SUM ? most : 0;
    }
}

bool qi_strong_part(qn_context *ctx, const qi_host_level *level, qi_host_csr *strong)
{
    const qi_host_csr *a = &level->a;
    const double complex *near_null = level->near_null;
    qi_host_create(ctx, strong, a->rows, a->rows, a->parts, qi_host_count(a));
    double *strongest = qi_host_list(ctx, a->rows, sizeof *strongest);
    if (!strongest)
        return false;
    find_strongest(level, strongest);
    for (int32_t row = 0, count = 0; row < a->rows; row++) {
        int32_t diagonal = -1;
        double complex dropped = 0;
        QI_FOR_ENTRIES (at, a, row) {
            int32_t column = a->indices[at];
            double least = STRONG_SHARE * (strongest[row] < strongest[column] ? strongest[row]
                                                                              : strongest[column]);
            if (column == row) {
                diagonal = count;
            } else if (least == 0 || strength(level, a, row, at) < least) {
                dropped += qi_host_value(a, at) * near_null[column];
                continue;
            }
            strong->indices[count] = column;
            qi_host_set(strong, count++, qi_host_value(a, at));
        }
        /* The diagonal takes up the weak entries, so that the near-null vector stays one. */
        if (diagonal >= 0 && near_null[row] != 0)
            qi_host_set(strong, diagonal,
                        qi_host_value(strong, diagonal) + dropped * qi_reciprocal(near_null[row]));
        strong->offsets[row + 1] = count;
    }
    free(strongest);
    return true;
}

/* Whether the row has neighbours, and neither it nor any of them is in an aggregate yet. */
static bool can_be_root(const qi_host_csr *strong, const int32_t *aggregates, int32_t row)
{
    QI_FOR_ENTRIES (at, strong, row)
        if (aggregates[strong->indices[at]] != UNAGGREGATED)
            return false;
    return strong->offsets[row + 1] - strong->offsets[row] > 1;
}

static int32_t nearest_aggregate(const qi_host_level *level, const qi_host_csr *strong,
                                 const int32_t *aggregates, int32_t row)
{
    int32_t nearest = UNAGGREGATED;
    double most = 0;
    QI_FOR_ENTRIES (at, strong, row) {
        double value = strength(level, strong, row, at);
        if (aggregates[strong->indices[at]] >= 0 && value > most) {
            most = value;
            nearest = aggregates[strong->indices[at]];
        }
    }
    return nearest;
}

/* Turns an aggregate's number into one below UNAGGREGATED, and back. */
static int32_t flipped(int32_t aggregate)
{
    return -2 - aggregate;
}

int32_t qi_aggregate(const qi_host_level *level, const qi_host_csr *strong, int32_t *aggregates)
{
    int32_t count = 0;
    for (int32_t row = 0; row < strong->rows; row++)
        aggregates[row] = UNAGGREGATED;
    for (int32_t row = 0; row < strong->rows; row++) {
        if (!can_be_root(strong, aggregates, row))
            continue;
        QI_FOR_ENTRIES (at, strong, row)
            aggregates[strong->indices[at]] = count;
        count++;
    }
    /* The rest join a neighbour. They stay flipped until all have, so that no chains grow. */
    for (int32_t row = 0; row < strong->rows; row++)
        if (aggregates[row] == UNAGGREGATED)
            aggregates[row] = flipped(nearest_aggregate(level, strong, aggregates, row));
    for (int32_t row = 0; row < strong->rows; row++)
        if (aggregates[row] < 0)
            aggregates[row] = flipped(aggregates[row]);
    return count;
}
