/* The buffer behind an array, for kernels that read or write it where it lies. */
#ifndef QI_ARRAY_STORAGE_H
#define QI_ARRAY_STORAGE_H

#include "array/array.h"

/* These give the storage's buffer, borrowed until the array is next written or released, and the
 * array's `layout` in it, counted in elements of the array's type, unless that is NULL. */

/* Computes the storage, for reading. */
qi_buffer *qi_strided(qn_context *ctx, const qi_array *array, qi_layout *layout);

/* Makes the storage safe to change in place: no pending result, copy or other context sees the
 * buffer any more. So take any node that is to be read by the same kernel first. With
 * `overwrites`, the caller will write all of the array's elements. Refuses a read-only array. */
qi_buffer *qi_writable(qn_context *ctx, const qi_array *array, bool overwrites, qi_layout *layout);

/* Only the layout, without computing anything. */
void qi_place_in_storage(const qi_array *array, qi_layout *layout);
/* Gives the storage a new version, and takes over the reference to it, which may be NULL. */
bool qi_replace_node(qn_context *ctx, qi_storage *storage, qi_node *node);

/* Refuses an array that is mapped or read-only. */
bool qi_check_writable(qn_context *ctx, const qi_array *array);
/* A value, which is borrowed, in a target's type and shape, by the rules of qn_assign. */
qi_node *qi_conform(qn_context *ctx, qi_node *value, qn_dtype dtype, const qn_shape *wanted);

/* Marks the target of a write that an error kept from happening. Any handle will do. */
void qi_invalidate(qn_array target);

#endif
