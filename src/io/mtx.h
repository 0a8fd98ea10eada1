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
    int64_t count;            /* of entries in the file */
    int64_t lines;            /* that the header takes */
    int64_t first_kept, kept; /* the rows that the caller wants */
} qi_mtx_header;

static inline bool qi_mtx_keeps_row(const qi_mtx_header *header, int64_t row)
{
    return row >= header->first_kept && row < header->first_kept + header->kept;
}

/* Whether an entry of the file, or its mirror image, lies in a row that is kept. */
static inline bool qi_mtx_needs_entry(const qi_mtx_header *header, int64_t row, int64_t column)
{
    bool is_mirrored = header->symmetry != QI_MTX_GENERAL;
    return qi_mtx_keeps_row(header, row) || (is_mirrored && qi_mtx_keeps_row(header, column));
}

/* An array file lists columns, and with a symmetry only their parts from the diagonal down. */
static inline int64_t qi_mtx_first_listed_row(const qi_mtx_header *header, int64_t column)
{
    return header->symmetry == QI_MTX_GENERAL ? 0 : column + (header->symmetry == QI_MTX_SKEW);
}

static inline bool qi_mtx_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v';
}

/* Raises the error of a read that has just failed, if one has. */
bool qi_mtx_check_stream(const qi_loading *loading);

/* Adds the needed entries of the rest of the file to an empty list of the header's type, in the
 * file's order and with the file's row numbers. An array file leaves the rows and columns unset. */
bool qi_mtx_read_entries(const qi_loading *loading, const qi_mtx_header *header,
                         qi_entries *entries);

#endif
