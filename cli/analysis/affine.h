/* What is known of an integer in a kernel: a sum of multiples of the work-item's ids, plus an
 * offset that is the same for all work-items. In `y * width + x` with a width of 640, the stride of
 * the first global id is 1, that of the second is 640, and the offset is 0. */
#ifndef QUERN_CLI_ANALYSIS_AFFINE_H
#define QUERN_CLI_ANALYSIS_AFFINE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum id_kind { GLOBAL_ID, LOCAL_ID, GROUP_ID, ID_KINDS } id_kind;

typedef struct stride {
    int64_t factor; /* 0 if the id has no part in the sum */
    /* How many numbers of unknown value multiply the factor, and how many of those are sizes of
     * the grid. */
    int unknowns, grid_sizes;
    int products; /* the multiplications so far, which order two strides of one value */
} stride;

typedef enum offset_kind {
    OFFSET_KNOWN,
    OFFSET_UNKNOWN,
    OFFSET_GRID_SIZE,   /* get_global_size */
    OFFSET_GROUP_COUNT, /* get_num_groups */
    OFFSET_GROUP_SIZE   /* get_local_size(offset), where no group size is given */
} offset_kind;

typedef struct affine {
    bool is_irregular; /* it depends on the ids in some other way, and the rest means nothing */
    offset_kind kind;
    int64_t offset;
    stride strides[ID_KINDS][3];
} affine;

static inline affine known_number(int64_t number)
{
    return (affine){.offset = number};
}

static inline affine unknown_number(void)
{
    return (affine){.kind = OFFSET_UNKNOWN};
}

static inline affine irregular_number(void)
{
    return (affine){.is_irregular = true};
}

/* Whether it is the same for all work-items. */
bool is_uniform(const affine *a);
bool is_known(const affine *a);
bool affine_equal(const affine *a, const affine *b);

/* Applies one of C's binary operators, such as "<<". */
affine affine_apply(const char *symbol, affine a, affine b);
/* The result of any function of the two that is not followed. */
affine affine_mix(affine a, affine b);
/* What is known of a number that may be either. */
affine affine_join(affine a, affine b);

#endif
