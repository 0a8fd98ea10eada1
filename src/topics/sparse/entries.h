/* A sparse matrix on the host, as a list of entries in any order. */
#ifndef QI_SPARSE_ENTRIES_H
#define QI_SPARSE_ENTRIES_H

#include "topics/sparse/matrix.h"

typedef struct qi_entries {
    qn_context *ctx;
    qn_dtype dtype;
    int32_t height, width;
    int64_t count, capacity;
    int32_t *rows, *columns; /* all in range */
    char *values;
} qi_entries;

/* Starts an empty list, and refuses a shape that no sparse matrix can have on this device. The
 * other functions do nothing after an error, so they need no check between them. */
bool qi_entries_start(qi_entries *entries, qn_context *ctx, qn_dtype dtype, const qn_shape *shape);
/* Makes room for this many entries in all. */
bool qi_entries_reserve(qi_entries *entries, int64_t count);
void qi_entries_add(qi_entries *entries, int64_t row, int64_t column, const void *value);
/* The same, unless the value is zero. */
void qi_entries_add_nonzero(qi_entries *entries, int64_t row, int64_t column, const void *value);
/* Adds all entries of a pattern, with these values in its order. */
void qi_entries_add_pattern(qi_entries *entries, const qi_pattern *pattern, qn_array values);
/* Adds the entries that `offsets` gives to each row, leaving their columns and values to be set. */
bool qi_entries_add_rows(qi_entries *entries, const int32_t *offsets);

/* The matrix, with duplicates added in the order of the list. It frees the list, also on failure.
 */
qn_array qi_entries_finish(qi_entries *entries);
/* The same for an empty list whose columns and values have been set, in the rows of `offsets`. */
qn_array qi_entries_finish_rows(qi_entries *entries, const int32_t *offsets);
void qi_entries_free(qi_entries *entries);

/* Refuses more entries than a matrix can store. */
bool qi_check_entry_count(qn_context *ctx, int64_t count);
bool qi_check_sparse_shape(qn_context *ctx, const qn_shape *shape);

#endif
