/* Making and converting arrays of indices. They are lazy, and int64 where the device has it. A
 * function that sets a list of results leaves empty handles in it after an error. */
#ifndef QUERN_INDEX_ARRAYS_H
#define QUERN_INDEX_ARRAYS_H

#include <quern/index.h>
#include <quern/types.h>

/* Converts flat indices, which count the elements of `shape` in row order, to an array of indices
 * for each axis. For the shape (3, 4), 7 becomes 1 and 3. `indices` must have room for shape.rank
 * arrays. A flat index that is negative or too large is an error at the next read. */
QN_API qn_status qn_unravel_index(qn_array places, qn_shape shape, qn_array *indices);
/* The inverse of qn_unravel_index, from shape.rank arrays that are broadcast together. Here
 * QN_INDEX_RAISE refuses negative indices too. */
QN_API qn_array qn_ravel_multi_index(const qn_array *indices, qn_shape shape, qn_index_mode mode);

/* Slice i of the result has `shape`, and holds each element's index along axis i. */
QN_API qn_array qn_indices(qn_context *ctx, qn_dtype dtype, qn_shape shape);
/* NumPy's ix_: from `count` vectors of indices, makes arrays with which qn_gather picks every
 * combination of them, such as some rows and some columns of a matrix. A vector of bool stands for
 * the indices at which it is true, and the call waits for it. `grids` may be the list `vectors`. */
QN_API qn_status qn_ix_(const qn_array *vectors, size_t count, qn_array *grids);

/* Ones on and below the diagonal that is `offset` above the main one, and zeros elsewhere.
 * QN_DEFAULT_DTYPE means the device's widest float. */
QN_API qn_array qn_tri(qn_context *ctx, qn_dtype dtype, int64_t rows, int64_t columns,
                       int64_t offset);
/* indices[0] gets the rows, and indices[1] the columns, of the elements that qn_tril or qn_triu
 * keeps. */
QN_API qn_status qn_tril_indices(qn_context *ctx, int64_t rows, int64_t columns, int64_t offset,
                                 qn_array indices[2]);
QN_API qn_status qn_triu_indices(qn_context *ctx, int64_t rows, int64_t columns, int64_t offset,
                                 qn_array indices[2]);
/* Stores the `count` vectors that index the main diagonal of an array with `count` axes of this
 * `length`. */
QN_API qn_status qn_diag_indices(qn_context *ctx, int64_t length, qn_array *indices, size_t count);

#endif
