/* The history of arrays: watching them, and what becomes of history outside the graph.
 *
 * A storage's node is a source of history (graph/history.h) while one of its handles `watches`.
 *
 * No operation may lose history in silence. So when one that has called qi_begin reads the buffer
 * of a watched node, that node has escaped, and is noted in ctx->escaped. Whatever the operation
 * makes, writes or returns from then on is a cut. */
#ifndef QI_ARRAY_HISTORY_H
#define QI_ARRAY_HISTORY_H

#include "array/array.h"
#include "graph/history.h"

/* Makes this handle, of a float or complex array, one that watches. */
bool qi_watch(qn_context *ctx, qn_array a);
/* Whether the array is watched or follows from one that is. Raises nothing. */
bool qi_is_watched(qn_array a);

/* Notes that a storage which qi_writable has prepared now also depends on `causes`. It takes over
 * that reference, which may be NULL. */
bool qi_cut_storage(qn_context *ctx, qi_storage *storage, qi_node *causes);
/* The result of an operation in which something has escaped. */
qn_array qi_after_escape(qn_array result);
void qi_forget_escapes(qn_context *ctx);

/* Gives values that were worked out elsewhere the history of a call of `call->primitive`, which
 * needs no body. The inputs are borrowed. Each of the `values` is a reference, which is computed
 * and replaced; those that are NULL, weak or integers stay as they are. */
bool qi_give_history(qn_context *ctx, const qi_application *call, qi_node *const *inputs,
                     qi_node **values);
/* The same for dense arrays. `results` may be the list `values`. */
bool qi_with_history(qn_context *ctx, const qi_application *call, const qn_array *inputs,
                     const qn_array *values, qn_array *results);

#endif
