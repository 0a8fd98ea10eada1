/* Fits a lowered plan to a device: the order of its axes, its form, its vectors and its launch. */
#ifndef QI_CODEGEN_ARRANGE_H
#define QI_CODEGEN_ARRANGE_H

#include "codegen/plan.h"
#include "driver/device.h"

/* The most groups of results that one launch can hand out tickets for. */
enum { QI_TICKETS = 1 << 14 };

/* The buffers' `unaligned` marks must be set. */
void qi_arrange(qi_plan *plan, const qi_device *device);

/* Keeps the order of the indices, for functions that read `width` of them at once. */
void qi_arrange_reader(qi_plan *plan, const qi_device *device, int width);

/* Sets the group size of an arranged plan to at most `limit`, and works out its launch. */
void qi_arrange_launch(qi_plan *plan, const qi_device *device, int64_t limit);

/* The groups in a reduction's second launch. */
int64_t qi_merging_groups(const qi_plan *plan);

#endif
