/* Fuses pending work into a hand-written kernel: before it as a reader, after it as an epilogue.
 *
 * Put a reader's `source` before the kernel's text, as the start of qi_kernel_get's preamble. It
 * defines:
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

#include "array/array.h"
#include "schedule/emit.h"

enum { QI_MAX_READ = 8 };

typedef struct qi_reader {
    qi_text source;
    bool wide;
    int64_t row_length; /* of an epilogue that has write0_in_row; otherwise 0 */
    qi_arguments args;  /* those of READER_PARAMETERS; add the kernel's own after them */
    int buffer_count;   /* 0 if there is nothing to release */
    qi_operands operands;
} qi_reader;

/* Borrows up to QI_MAX_READ nodes of one size, which is not 0. `width` is a power of two, at most
 * 16, or 8 for complex values. `spare_bytes` is the size of the kernel's other arguments. Close the
 * reader whether or not this succeeds. */
bool qi_reader_open(qn_context *ctx, qi_reader *reader, qi_node *const *nodes, int count, int width,
                    int spare_bytes);
/* For a kernel with several readers. With the name "left", the source defines LEFT_PARAMETERS,
 * LEFT_ARGUMENTS, left0 and left0_wide, and no index_t. */
bool qi_reader_open_as(qn_context *ctx, qi_reader *reader, const char *name, qi_node *const *nodes,
                       int count, int width, int spare_bytes);
void qi_reader_close(qi_reader *reader);

/* The work after a template, which its kernel runs in place of storing its result. The source
 * defines these, and no index_t:
 *
 *   WRITER_PARAMETERS, WRITER_ARGUMENTS
 *   write0(WRITER_ARGUMENTS, at, value)        for element `at`, in row order, of the result
 *   write0_wide(WRITER_ARGUMENTS, at, vector)  as for a reader
 *   write0_in_row(WRITER_ARGUMENTS, row, column, vector)
 *       the same for `at` = row * row_length + column, if `row_length` is set. It divides nothing,
 *       and a loop down the rows loads what depends on the column alone just once.
 *
 * Values have the type that the result is computed in, and a float16 is rounded here. The kernel
 * calls one of them just once for each element, with its final value.
 *
 * A template's body opens it at most once, after its readers and for its last launch, and then
 * leaves its output empty. A body that does not open it gives its output as any other does. Close
 * it with qi_reader_close, whether or not this succeeds. */
typedef qi_reader qi_epilogue;
bool qi_epilogue_open(qn_context *ctx, qi_epilogue *epilogue, int width, int spare_bytes);

/* Appends a reader's or an epilogue's arguments to a kernel's. */
void qi_arg_fused(qi_arguments *args, const qi_reader *fused);
/* Their size, for the `spare_bytes` of the next. */
int qi_fused_bytes(const qi_reader *fused);

#endif
