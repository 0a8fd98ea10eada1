/* Masked arrays: the value of a[mask] while nobody has asked for its length.
 *
 * The storage of such an array holds all of `a`, selected or not, and the mask beside it.
 * Elementwise work on arrays of one mask gives another, and writing one through its own mask is a
 * `where`. So z[m] = z[m]**2 + c[m] neither scans nor waits. Any other use compacts the array,
 * which qi_array_get does unseen. */
#ifndef QI_ARRAY_MASKED_H
#define QI_ARRAY_MASKED_H

#include "array/array.h"

typedef struct qi_mask qi_mask;

/* Gives the elements of `all` that the mask selects, and keeps the mask's scan in it. */
typedef qn_array (*qi_compactor)(qi_mask *mask, qn_array all);

struct qi_mask {
    qi_counted counted;
    qi_node *node;
    const struct qi_schedule *recording; /* in which it was made */
    qi_compactor compact;
    qi_node *words, *ends; /* its qi_selection; NULL until the first compaction */
    int64_t count;
};

typedef struct qi_masked {
    qi_mask *mask;
    qi_storage *storage;
    uint64_t live_bytes; /* the context's, when it or an older one was made */
    struct qi_masked *older, **back;
} qi_masked;

/* a[mask], for a bool mask that has the shape of the first axes of `a`. */
qn_array qi_select_lazily(qn_array a, qn_array mask, qi_compactor compact);
/* A masked array of this node, whose reference it takes over. */
qn_array qi_wrap_masked(qn_context *ctx, qi_node *all, qi_mask *mask);

/* NULL unless `a` is a masked array of `ctx` that may stay one. Raises nothing. */
const qi_masked *qi_masked_of(const qn_context *ctx, qn_array a);
/* The number of axes that it will have. */
int qi_masked_rank(const qi_masked *masked);
/* Whether this node is known to have the mask's value. */
bool qi_is_mask(const qi_mask *mask, const qi_node *node);

/* Makes the array an ordinary one. */
bool qi_compact(qn_context *ctx, qi_array *array);
/* Lets go of the storage's mask, or of the one that was made from it. */
void qi_drop_masks(qi_storage *storage);

#endif
