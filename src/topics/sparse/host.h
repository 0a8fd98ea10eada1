/* A matrix by rows (CSR) in host memory, for work on patterns and for building preconditioners.
 *
 * These functions do nothing after an error, so they need no check between them. Free a matrix
 * whether or not the function that made it succeeded. */
#ifndef QI_SPARSE_HOST_H
#define QI_SPARSE_HOST_H

#include "topics/sparse/matrix.h"

#include <complex.h>

/* How many doubles each stored entry has. */
enum { QI_PATTERN_ONLY, QI_REAL_VALUES, QI_COMPLEX_VALUES };

typedef struct qi_host_csr {
    int32_t rows, columns;
    int32_t *offsets, *indices; /* within a row the indices ascend */
    int parts;
    double *values;
} qi_host_csr;

/* A loop over the positions of one row's entries. */
#define QI_FOR_ENTRIES(at, matrix, row) \
    for (int32_t at = (matrix)->offsets[row]; (at) < (matrix)->offsets[(row) + 1]; (at)++)

static inline int32_t qi_host_count(const qi_host_csr *a)
{
    return a->offsets ? a->offsets[a->rows] : 0;
}

static inline double complex qi_host_value(const qi_host_csr *a, int32_t at)
{
    return a->parts == QI_COMPLEX_VALUES ? ((const double complex *)a->values)[at] : a->values[at];
}

/* A real matrix keeps the real part. */
static inline void qi_host_set(qi_host_csr *a, int32_t at, double complex value)
{
    if (a->parts == QI_COMPLEX_VALUES)
        ((double complex *)a->values)[at] = value;
    else
        a->values[at] = creal(value);
}

/* Makes a matrix with offsets of zero, and room for `count` entries. */
bool qi_host_create(qn_context *ctx, qi_host_csr *a, int32_t rows, int32_t columns, int parts,
                    int64_t count);
void qi_host_free(qi_host_csr *a);

bool qi_host_read_pattern(qn_context *ctx, const qi_pattern *pattern, qi_host_csr *a);
/* The pattern and the values of a sparse array. */
bool qi_host_read(qn_context *ctx, qn_array matrix, qi_host_csr *a);
/* A sparse array with the pattern of `a`, and these values on the device. */
qn_array qi_host_wrap(qn_context *ctx, const qi_host_csr *a, qn_array values);
/* A sparse array with its pattern and its values, in a float or complex type. */
qn_array qi_host_upload(qn_context *ctx, const qi_host_csr *a, qn_dtype dtype);
/* A vector in a float or complex type from `parts` doubles for each element, which may be more
 * precise than the device. */
qn_array qi_upload_doubles(qn_context *ctx, const void *values, int64_t count, int parts,
                           qn_dtype dtype);

/* The position of the entry at (row, column), or -1. */
int32_t qi_host_find(const qi_host_csr *a, int32_t row, int32_t column);
bool qi_host_adjoint(qn_context *ctx, const qi_host_csr *a, qi_host_csr *adjoint);

/* host_product.c */

/* The multiplications that a @ b takes. */
int64_t qi_host_product_work(const qi_host_csr *a, const qi_host_csr *b);
/* a @ b, for matrices with the same `parts`. */
bool qi_host_product(qn_context *ctx, const qi_host_csr *a, const qi_host_csr *b,
                     qi_host_csr *product);

#endif
