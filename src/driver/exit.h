/* Lets queued work finish when a program exits without closing its contexts. */
#ifndef QI_DRIVER_EXIT_H
#define QI_DRIVER_EXIT_H

#include "driver/calls.h"

/* Notes one reference to a queue, if its driver needs that. False if there is no memory for that.
 */
bool qi_cl_exit_watch(qi_cl_queue queue);
/* Forgets one such reference, before it is released. */
void qi_cl_exit_forget(qi_cl_queue queue);

#endif
