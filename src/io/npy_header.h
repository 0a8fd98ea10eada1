/* The header of NumPy's .npy format, versions 1 to 3. Needs no device. */
#ifndef QI_IO_NPY_HEADER_H
#define QI_IO_NPY_HEADER_H

#include "base/shape.h"
#include "base/text.h"

enum { QI_NPY_PREFIX = 12, QI_NPY_MAX_HEADER = 1 << 20 };

typedef struct qi_npy_header {
    qn_dtype dtype;
    qn_shape shape;
    bool swapped; /* its byte order is not the host's */
    bool column_order;
} qi_npy_header;

/* From a file's first QI_NPY_PREFIX bytes: where the header's text starts, and where it ends. */
bool qi_npy_read_prefix(const unsigned char *prefix, size_t *start, size_t *end, qi_error *error);
/* Reads that text, which a NUL must follow. */
bool qi_npy_parse_header(const char *text, qi_npy_header *header, qi_error *error);

/* Adds everything that comes before the elements of a row-ordered array. */
void qi_npy_write_header(qi_text *out, qn_dtype dtype, const qn_shape *shape);

#endif
