/* An orphan is data that only pending work holds, such as the old contents of an array whose sum
 * has not been read yet. Computing that work frees it, so laziness never makes memory grow. */
#ifndef QI_SCHEDULE_ORPHANS_H
#define QI_SCHEDULE_ORPHANS_H

#include "graph/node.h"
#include "runtime/context.h"
#include "transform/capture.h"

/* Call it when a node is about to lose the last reference that is not from a user, or has. */
void qi_note_orphan(qn_context *ctx, qi_node *node);

/* Once there are enough new orphans, or at once if memory `is_short`, computes the results that are
 * smaller than the orphans that they hold. False after an error. */
bool qi_free_orphans(qn_context *ctx, bool is_short);

/* Each evaluation ends with that. A public function that makes an array with none, such as an
 * upload or a routine's run, starts with this instead. False after an error. */
bool qi_make_room(qn_context *ctx);

/* A long chain of pending steps may have a small result hanging on each, such as a loop's unread
 * losses. Computing the chain would make orphans of all its steps at once. If the capture, which
 * has the present stamp, is such a chain, this computes those results in turn and is true. */
bool qi_forestall_orphans(qn_context *ctx, const qi_capture *capture);

enum { QI_MOST_READERS = 31 };

/* The pending nodes above `data` that are held by more than pending users. Computing them frees it
 * of its users, apart from `except`, which may be NULL. -1 if they are too many, if that would not
 * free it, or if one needs the result of a primitive whose body is running. */
int qi_find_readers(qn_context *ctx, qi_node *data, const qi_node *except,
                    qi_node *readers[QI_MOST_READERS]);

#endif
