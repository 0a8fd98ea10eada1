/* Matrix Market files: what the header says, and the reader of the lines after it. */
#ifndef QI_IO_MTX_H
#define QI_IO_MTX_H

#include "io/format.h"
#include "topics/sparse/entries.h"

typedef enum qi_mtx_symmetry {
    QI_MTX_GENERAL,
    QI_MTX_SYMMETRIC,
    QI_MTX_SKEW,
    QI_MTX_HERMITIAN
} qi_mtx_symmetry;

typedef struct qi_mtx_header {
    bool is_vector, has_coordinates, is_pattern;
    qn_dtype dtype; /* int64, uint64, float64 or complex128 */
    qi_mtx_symmetry symmetry;
    int64_t rows, columns;
    int64_t count; /* of entries in the file */
    int64_t lines; /* that the header takes */
} qi_mtx_header;

static inline bool qi_mtx_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v';
}

/* Raises the error of a read that has just failed, if one has. */
bool qi_mtx_check_stream(const qi_loading *loading);

/* Adds the rest of the file to an empty list of the header's type, in the file's order. An array
 * file leaves the rows and columns unset. */
bool qi_mtx_read_entries(const qi_loading *loading, const qi_mtx_header *header,
                         qi_entries *entries);

#endif
