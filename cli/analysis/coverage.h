/* Works out the grid whose work-items, through one access, reach each part of an array once. */
#ifndef QUERN_CLI_ANALYSIS_COVERAGE_H
#define QUERN_CLI_ANALYSIS_COVERAGE_H

#include "usage.h"

#include <quern/kernel.h>

typedef enum coverage {
    /* The access does not follow the ids, as in `bins[data[i]]`, or not all of them. */
    COVERAGE_NONE,
    /* It follows them, but no grid fits: `v[i + 1]` leaves the array, `v[k * n + i]` may. */
    COVERAGE_DOUBTFUL,
    COVERAGE_FOUND
} coverage;

/* These set grid->items for a kernel that uses the ids in `dimensions`. They set grid->group where
 * the access implies one, as `get_group_id(0) * 16 + get_local_id(0)` does. */
coverage cover_array(const memory_access *access, uint32_t dimensions, qn_shape shape,
                     int64_t item_bytes, qn_grid *grid);
coverage cover_image(const memory_access *access, uint32_t dimensions, qn_grid extent,
                     qn_grid *grid);

/* For an access such as `sums[get_group_id(0)]`, how many groups there is room for; otherwise 0. */
int64_t count_group_slots(const memory_access *access, int64_t array_bytes);

#endif
