/* Parts of .npy files, for arrays that are too large for one device or are shared by processes. */
#ifndef QUERN_NPY_H
#define QUERN_NPY_H

#include <quern/file.h>
#include <quern/types.h>

/* The shape of the array in the file. Only the header is read. */
QN_API qn_shape qn_npy_shape(qn_context *ctx, const char *path);

/* Reads `count` rows from row `first` on, and no others. `options` may be NULL. */
QN_API qn_array qn_npy_load_rows(qn_context *ctx, const char *path, int64_t first, int64_t count,
                                 const qn_load_options *options);

/* The header of a .npy file for an array of this type and shape; `*bytes` gets its length. To make
 * the file, write the header and then the elements as qn_to_host gives them. The innermost scope
 * owns the result, which is NULL after an error. */
QN_API const void *qn_npy_header(qn_context *ctx, qn_dtype dtype, qn_shape shape, size_t *bytes);

#endif
