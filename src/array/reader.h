/* Fuses pending work into a hand-written kernel, such as a scan, which reads it through functions.
 *
 * Put `source` before the kernel's text, as the start of qi_kernel_get's preamble. It defines:
 *
 *   index_t, uindex_t     int, or long where `wide` is set
 *   READER_PARAMETERS     to begin the kernel's parameter list with
 *   read0(READER_ARGUMENTS, at), read1(...), ...
 *                         element `at`, in row order, of each node, in the type it is computed in
 *   read0_wide(READER_ARGUMENTS, at), ...
 *                         a vector of `width` elements, all in range; `at` is a multiple of `width`
 *
 * The parameters' names are in, scalar, n, offset and stride with numbers, and `faults`. */
#ifndef QI_ARRAY_READER_H
#define QI_ARRAY_READER_H

#include "array/schedule.h"
#include "runtime/launch.h"

typedef struct qi_reader {
    qi_text source;
    bool wide;
    qi_arguments args; /* those of READER_PARAMETERS; add the kernel's own after them */
    int buffer_count;
    qi_buffer *buffers[QI_MAX_BUFFERS];
} qi_reader;

/* Borrows up to QI_MAX_READ nodes of one size, which is not 0. `width` is a power of two, at most
 * 16, or 8 for complex values. `spare_bytes` is the size of the kernel's own arguments. Close the
 * reader whether or not this succeeds. */
bool qi_reader_open(qn_context *ctx, qi_reader *reader, qi_node *const *nodes, int count, int width,
                    int spare_bytes);
void qi_reader_close(qi_reader *reader);

#endif
