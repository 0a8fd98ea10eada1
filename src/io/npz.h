/* The members of a .npz archive, for layouts that spread one object over several of them. Names
 * are without ".npy". These raise their errors, and what they return belongs to the scope. */
#ifndef QI_IO_NPZ_H
#define QI_IO_NPZ_H

#include "io/npy.h"
#include "io/zip.h"

/* NULL if there is none. Raises nothing. */
const qi_zip_entry *qi_npz_find(const qi_zip *zip, const char *name);

qn_array qi_npz_read_array(const qi_loading *loading, const qi_zip *zip, const char *name);
/* The elements on the host, in the type and order that `header` receives; NULL after an error. */
void *qi_npz_read_host(const qi_loading *loading, const qi_zip *zip, const char *name,
                       qi_npy_header *header);
/* A member that holds one short ASCII string, as bytes or as Unicode; NULL after an error. */
const char *qi_npz_read_string(const qi_loading *loading, const qi_zip *zip, const char *name);

bool qi_npz_write_array(const qi_saving *saving, qi_zip_writer *writer, const char *name,
                        qn_array a);
bool qi_npz_write_host(const qi_saving *saving, qi_zip_writer *writer, const char *name,
                       qn_dtype dtype, const qn_shape *shape, const void *data);
bool qi_npz_write_string(const qi_saving *saving, qi_zip_writer *writer, const char *name,
                         const char *string);

/* A sparse matrix that has the archive to itself, as SciPy saves one. */
bool qi_npz_is_sparse(const qi_zip *zip);
qn_array qi_npz_read_sparse(const qi_loading *loading, const qi_zip *zip);
bool qi_npz_write_sparse(const qi_saving *saving, qi_zip_writer *writer, qn_array a);

#endif
