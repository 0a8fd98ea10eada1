/* Making and converting arrays of indices. They are lazy, and int64 where the device has it. A
 * function that sets a list of results leaves empty handles in it after an error. */
#ifndef QUERN_INDEX_ARRAYS_H
#define QUERN_INDEX_ARRAYS_H

#include <quern/index.h>
#include <quern/types.h>

/* The indices along each axis of `shape`, one array for each, of places in row order. A place that
 * is negative or too large is an error at the next read. */
QN_API qn_status qn_unravel_index(qn_array places, qn_shape shape, qn_array *indices);
/* The reverse, from shape.rank arrays that are broadcast together. QN_INDEX_RAISE refuses negative
 * indices too. */
QN_API qn_array qn_ravel_multi_index(const qn_array *indices, qn_shape shape, qn_index_mode mode);

/* Slice i of the result has `shape`, and holds each element's index along axis i. */
QN_API qn_array qn_indices(qn_context *ctx, qn_dtype dtype, qn_shape shape);
/* Sets `count` arrays that index the crossings of the vectors, as qn_gather takes them. A vector of
 * bool stands for the places where it holds, and the call waits for it. `grids` may be `vectors`.
 */
QN_API qn_status qn_ix_(const qn_array *vectors, size_t count, qn_array *grids);

/* Ones on and below the diagonal that is `offset` above the main one, and zeros elsewhere.
 * QN_DEFAULT_DTYPE means the device's widest float. */
QN_API qn_array qn_tri(qn_context *ctx, qn_dtype dtype, int64_t rows, int64_t columns,
                       int64_t offset);
/* Sets the rows, and then the columns, of the elements that qn_tril or qn_triu keeps. */
QN_API qn_status qn_tril_indices(qn_context *ctx, int64_t rows, int64_t columns, int64_t offset,
                                 qn_array indices[2]);
QN_API qn_status qn_triu_indices(qn_context *ctx, int64_t rows, int64_t columns, int64_t offset,
                                 qn_array indices[2]);
/* Sets the `count` vectors that index the diagonal of an array of that many axes. */
QN_API qn_status qn_diag_indices(qn_context *ctx, int64_t length, qn_array *indices, size_t count);

#endif
