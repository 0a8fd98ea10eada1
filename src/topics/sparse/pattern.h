/* Where a sparse matrix has entries, on the device, and how its rows are dealt out to groups. */
#ifndef QI_SPARSE_PATTERN_H
#define QI_SPARSE_PATTERN_H

#include "graph/node.h"
#include "runtime/context.h"

typedef enum qi_list {
    QI_LIST_OFFSETS,
    QI_LIST_INDICES,
    QI_LIST_BLOCKS,
    QI_LIST_PIECES,
    QI_LISTS
} qi_list;

/* Matrices that differ only in their values share one. All indices are int32. */
typedef struct qi_pattern {
    qi_counted counted;
    int32_t rows, columns, count;
    int32_t longest; /* row */
    qi_buffer *offsets, *indices;

    /* A block is a run of rows with at most `tile` entries, or one longer row, which is cut into
     * pieces that a launch of its own sums first. */
    int32_t tile, block_count, piece_count;
    qi_buffer *blocks; /* int4: first row, first entry, first piece, 0; one more ends the list */
    qi_buffer *pieces; /* int2: first entry, and the one past the last */

    /* Made at first use. A symmetric pattern is its own transpose, and does not count that. */
    struct qi_pattern *transposed;
    qi_buffer *order;      /* the place here of each entry of the transpose */
    qi_buffer *entry_rows; /* the row of each entry; also made at first use */
    /* The lists as inputs of primitives. Each is one node, so that equal products are seen to be.
     */
    qi_node *nodes[QI_LISTS];
} qi_pattern;

/* The lists are trusted: within a row the indices ascend, and none repeats. */
qi_pattern *qi_pattern_create(qn_context *ctx, int32_t rows, int32_t columns,
                              const int32_t *offsets, const int32_t *indices);

static inline qi_pattern *qi_pattern_retain(qi_pattern *pattern)
{
    pattern->counted.references++;
    return pattern;
}

static inline void qi_pattern_release(qi_pattern *pattern)
{
    qi_counted_release((qi_counted *)pattern);
}

/* Sets `transposed` and `order`, unless they are there. */
bool qi_pattern_transpose(qn_context *ctx, qi_pattern *pattern);

/* Sets `entry_rows`, unless it is there. */
bool qi_pattern_list_rows(qn_context *ctx, qi_pattern *pattern);

/* Gives both lists in memory from malloc, which the caller frees even after a failure. */
bool qi_pattern_download(qn_context *ctx, const qi_pattern *pattern, int32_t **offsets,
                         int32_t **indices);

/* A buffer with the list, or NULL after an error. */
qi_buffer *qi_upload_indices(qn_context *ctx, const int32_t *list, int64_t count);

/* Zeroed memory for `count` items and one more, or the error. */
void *qi_host_list(qn_context *ctx, int64_t count, size_t size);

#endif
