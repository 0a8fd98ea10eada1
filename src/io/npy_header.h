/* The header of NumPy's .npy format, versions 1 to 3. Needs no device. */
#ifndef QI_IO_NPY_HEADER_H
#define QI_IO_NPY_HEADER_H

#include "base/shape.h"
#include "base/text.h"
#include "io/stream.h"

enum { QI_NPY_MAX_HEADER = 1 << 20 };

typedef struct qi_npy_header {
    qn_dtype dtype;
    qn_shape shape;
    bool swapped; /* its byte order is not the host's */
    bool column_order;
    char code[24]; /* NumPy's, such as "<f4". It is set for a type that is refused too. */
} qi_npy_header;

/* Reads up to the elements, and checks that the source has room for them all. */
bool qi_npy_read_header(qi_source *source, qi_npy_header *header, qi_error *error);
/* Reads the next `bytes` of elements, in the host's byte order. */
bool qi_npy_read_elements(qi_source *source, const qi_npy_header *header, void *data, size_t bytes,
                          qi_error *error);

/* Adds everything that comes before the elements of a row-ordered array. */
void qi_npy_write_header(qi_text *out, qn_dtype dtype, const qn_shape *shape);
/* Adds a whole file that holds one byte string. */
void qi_npy_write_string(qi_text *out, const char *string);

#endif
