/* Plans the schedule of a captured graph, in a form that serves any graph of the same structure. */
#ifndef QI_SCHEDULE_PLANNED_H
#define QI_SCHEDULE_PLANNED_H

#include "runtime/schedule.h"
#include "transform/capture.h"

/* The schedule's inputs are the captured data, in their order. */
typedef struct qi_planned {
    qi_schedule *schedule;
    int *result_slots;     /* for each captured node, the slot that it is left in, or -1 */
    int *variable_sources; /* for each of the schedule's variables, the captured scalar */
} qi_planned;

/* What a schedule may assume of an input's buffer: a bit for each fact. */
uint64_t qi_buffer_facts(const qi_node *data);

bool qi_plan_capture(qn_context *ctx, const qi_capture *capture, qi_planned *planned);
void qi_planned_free(qn_context *ctx, qi_planned *planned);

#endif
