/* An array in the .npy format, whether it is a file or a member of an archive. */
#ifndef QI_IO_NPY_H
#define QI_IO_NPY_H

#include "io/format.h"
#include "io/npy_header.h"
#include "runtime/transfer.h"

qn_array qi_npy_read(const qi_loading *loading, qi_source *source);
/* The same, where the header has been read. */
qn_array qi_npy_read_body(const qi_loading *loading, qi_source *source,
                          const qi_npy_header *header);

/* Stores elements as `to_dtype`, which is their own type or its stand-in on the device. A value
 * that the stand-in cannot hold is an error. `to` may be `from`. */
bool qi_narrow_elements(const qi_loading *loading, void *to, qn_dtype to_dtype, const void *from,
                        qn_dtype from_dtype, size_t count);

#endif
