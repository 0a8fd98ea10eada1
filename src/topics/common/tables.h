/* Tables that the host computes, and that a context keeps on the device from one call to the next.
 */
#ifndef QI_COMMON_TABLES_H
#define QI_COMMON_TABLES_H

#include "array/array.h"

typedef struct qi_table_key {
    /* Writes the table's bytes, which start as zeros, from nothing but the key. */
    void (*fill)(char *at, const struct qi_table_key *key);
    qn_dtype dtype;
    int64_t length;
    uint64_t variant; /* whatever else the table depends on */
} qi_table_key;

/* A reference to the table, for reading only; NULL after an error. */
qi_buffer *qi_kept_table(qn_context *ctx, qi_table_key key, uint64_t bytes);

#endif
