/* Moves bytes between the host and buffers. Offsets and lengths are in bytes, and may be 0. */
#ifndef QI_RUNTIME_TRANSFER_H
#define QI_RUNTIME_TRANSFER_H

#include "runtime/context.h"

/* Both return when the host memory is free again. A download also reports kernels' faults. */
bool qi_upload(qn_context *ctx, qi_buffer *to, size_t offset, const void *data, size_t bytes);
bool qi_download(qn_context *ctx, void *data, qi_buffer *from, size_t offset, size_t bytes);
/* Like qi_upload, but a few bytes are set aside and queued, so that the host need not wait for the
 * work before them. */
bool qi_upload_in_turn(qn_context *ctx, qi_buffer *to, size_t offset, const void *data,
                       size_t bytes);
/* Queues a copy between regions that do not overlap. */
bool qi_copy(qn_context *ctx, qi_buffer *to, size_t to_offset, qi_buffer *from, size_t from_offset,
             size_t bytes);

/* Fills or takes the next piece of a stream. Pieces are multiples of 16 bytes, except the last.
 * It raises its own error. */
typedef bool (*qi_piece_function)(void *piece, size_t bytes, void *user);

/* These pass a region through `function` in order, with at most 24 MiB of host memory, and with no
 * copy where host and device share memory. */
bool qi_upload_stream(qn_context *ctx, qi_buffer *to, size_t offset, size_t bytes,
                      qi_piece_function function, void *user);
bool qi_download_stream(qn_context *ctx, qi_buffer *from, size_t offset, size_t bytes,
                        qi_piece_function function, void *user);

#endif
