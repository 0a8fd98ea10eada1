/* The members of a .npz archive, for layouts that spread one object over several of them. Names
 * are without ".npy". These raise their errors, and what they return belongs to the scope. */
#ifndef QI_IO_NPZ_H
#define QI_IO_NPZ_H

#include "io/npy.h"
#include "io/zip.h"

/* The member's index, or -1. Raises nothing. */
ptrdiff_t qi_npz_find(const qi_zip *zip, const char *name);

qn_array qi_npz_read_array(const qi_loading *loading, const qi_zip *zip, const char *name);
/* The elements on the host, in the type and order that `header` receives; NULL after an error. */
void *qi_npz_read_host(const qi_loading *loading, const qi_zip *zip, const char *name,
                       qi_npy_header *header);
/* A member that holds one short ASCII string, as bytes or as Unicode; NULL after an error. */
const char *qi_npz_read_string(const qi_loading *loading, const qi_zip *zip, const char *name);

/* A member to write. Without a name it is called arr_N, after its place. */
typedef struct qi_npz_member {
    const char *name;
    qn_array array;
    const char *string;  /* if not NULL, the member holds these bytes in place of an array */
    const int64_t *pair; /* or these two numbers, which need not fit the device's types */
} qi_npz_member;

void qi_npz_write(const qi_saving *saving, const qi_npz_member *members, size_t count);

/* A sparse matrix that has the archive to itself, as SciPy saves one. */
bool qi_npz_is_sparse(const qi_zip *zip);
qn_array qi_npz_read_sparse(const qi_loading *loading, const qi_zip *zip);
void qi_npz_write_sparse(const qi_saving *saving, qn_array a);

#endif
