/* Splits a piece of host work over threads. */
#ifndef QI_BASE_PARALLEL_H
#define QI_BASE_PARALLEL_H

#include <quern/types.h>

enum { QI_MAX_PARTS = 16 };

/* How many parts suit `amount` of work, if one is worth a thread from `least` on: at least one, and
 * no more than the processors that this thread may use. */
int qi_parts_for(int64_t amount, int64_t least);

/* Runs work(0, user) to work(parts - 1, user) side by side, and waits for them. A part whose thread
 * cannot start runs on the caller's. */
void qi_in_parallel(int parts, void (*work)(int part, void *user), void *user);

#endif
