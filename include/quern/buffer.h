/* Device memory that you move yourself: raw buffers and shared virtual memory. Nothing here is
 * lazy, and commands take effect in the order of the calls. Offsets and lengths are in bytes. */
#ifndef QUERN_BUFFER_H
#define QUERN_BUFFER_H

#include <quern/array.h>
#include <quern/profile.h>

/* Makes a buffer, which a kernel can take for a global or constant pointer of any type. Its
 * contents are unspecified, or with qn_buffer_from_host a copy of `data`. */
QN_API qn_buffer qn_buffer_create(qn_context *ctx, size_t bytes);
QN_API qn_buffer qn_buffer_from_host(qn_context *ctx, const void *data, size_t bytes);
/* These copy on the device, between a buffer and an array in row order. qn_buffer_to_array reads
 * from the start of the buffer, which may be longer than the array. */
QN_API qn_buffer qn_buffer_from_array(qn_array a);
QN_API qn_array qn_buffer_to_array(qn_buffer buffer, qn_dtype dtype, qn_shape shape);
/* The size of the buffer; 0 after an error. */
QN_API size_t qn_buffer_bytes(qn_buffer buffer);
QN_API qn_buffer qn_buffer_keep(qn_buffer buffer);
QN_API void qn_buffer_free(qn_buffer buffer);

/* These copy between host memory and the buffer, and return when the host memory is yours again. */
QN_API qn_status qn_buffer_write(qn_buffer buffer, size_t offset, const void *data, size_t bytes);
QN_API qn_status qn_buffer_read(qn_buffer buffer, size_t offset, void *data, size_t bytes);
/* These start such a copy and return at once. Leave the host memory alone until the event is
 * done. */
QN_API qn_event qn_buffer_write_async(qn_buffer buffer, size_t offset, const void *data,
                                      size_t bytes);
QN_API qn_event qn_buffer_read_async(qn_buffer buffer, size_t offset, void *data, size_t bytes);

/* These queue their work and return. The regions of a copy must not overlap. A pattern's length is
 * a power of two up to 128, which divides `offset` and `bytes`. */
QN_API qn_status qn_buffer_copy(qn_buffer to, size_t to_offset, qn_buffer from, size_t from_offset,
                                size_t bytes);
QN_API qn_status qn_buffer_fill(qn_buffer buffer, size_t offset, size_t bytes, const void *pattern,
                                size_t pattern_bytes);

/* The host address of a region, or NULL after an error. `flags` are qn_map_flags. The buffer cannot
 * be used until it is unmapped. */
QN_API void *qn_buffer_map(qn_buffer buffer, size_t offset, size_t bytes, uint32_t flags);
/* Like qn_buffer_map, but does not wait. Use *address only once the event is done. */
QN_API qn_event qn_buffer_map_async(qn_buffer buffer, size_t offset, size_t bytes, uint32_t flags,
                                    void **address);
QN_API qn_status qn_buffer_unmap(qn_buffer buffer);

/* Shared virtual memory has one address on the host and the device, so it can hold pointers into
 * itself and into the context's other such memory. */
typedef enum qn_svm_flags {
    QN_SVM_COARSE = 1, /* the host touches it only while it is mapped; the default */
    QN_SVM_FINE = 2,   /* the host may touch it at any time, and sees results after a wait */
    QN_SVM_ATOMICS = 4 /* fine, and atomic operations work between host and device */
} qn_svm_flags;

/* The qn_svm_flags that the device has; 0 if it has no shared virtual memory. */
QN_API uint32_t qn_svm_support(qn_context *ctx);
QN_API qn_svm qn_svm_create(qn_context *ctx, size_t bytes, uint32_t flags);
/* The memory's address, without mapping it; NULL after an error. */
QN_API void *qn_svm_address(qn_svm memory);
/* Waits for the device, and gives the address. `flags` are qn_map_flags. */
QN_API void *qn_svm_map(qn_svm memory, uint32_t flags);
QN_API qn_status qn_svm_unmap(qn_svm memory);
QN_API qn_svm qn_svm_keep(qn_svm memory);
QN_API void qn_svm_free(qn_svm memory);

#endif
