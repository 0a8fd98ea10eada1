/* Ties a rank's part of a view of a sharded array to its part of that array.
 *
 * Where the view moves rows between ranks, its part is a copy. Only a collective can carry a write
 * from there to the array. So any other write makes the array unreadable, and is not lost unseen.
 */
#ifndef QI_ARRAY_ORIGIN_H
#define QI_ARRAY_ORIGIN_H

#include "array/array.h"
#include "graph/shards.h"

typedef struct qi_origin {
    qi_counted counted;
    qn_context *ctx;
    qi_array array; /* this rank's rows of the sharded array; it holds a reference to the storage */
    qi_split *split;
    qi_layout layout; /* of the view, in the whole array */
    qi_part part;
    uint64_t starts; /* a hash of where the ranks' rows of the view start */
    bool moves;      /* some rows change rank */

    /* These are for a copy. */
    qi_node *copied;  /* its contents when it was made; a reference */
    uint64_t writes;  /* the array's, at that time */
    bool was_written; /* so it counts among the array's `lost_writes` */
} qi_origin;

/* For all of `array`, or NULL after an error. */
qi_origin *qi_origin_create(qn_context *ctx, const qi_array *array, const qi_split *split);

/* Call it before each write to a storage. */
void qi_note_write(qi_storage *storage);
/* Takes that back if the storage is a copy and still has its contents, as it has after a kernel
 * that left `const` off an input. It then waits for the device. */
void qi_review_write(qn_context *ctx, qi_storage *storage);

#endif
