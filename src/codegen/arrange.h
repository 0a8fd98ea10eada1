/* Fits a plan to a device: the order of its axes, its form, its vectors and its launch. */
#ifndef QI_CODEGEN_ARRANGE_H
#define QI_CODEGEN_ARRANGE_H

#include "codegen/plan.h"
#include "driver/device.h"

/* The most groups of results that one launch can hand out tickets for. */
enum { QI_TICKETS = 1 << 14 };

/* The loops must be in order, and the buffers' `unaligned` marks set. */
void qi_arrange(qi_plan *plan, const qi_device *device);

/* Keeps the order of the indices, for functions that read or write `width` of them at once. */
void qi_arrange_functions(qi_plan *plan, const qi_device *device, int width);

/* Notes in the plan what its source must know of the device and of its maps. */
void qi_note_device(qi_plan *plan, const qi_device *device);
void qi_classify_maps(qi_plan *plan);

/* Sets the group size of an arranged plan to at most `limit`, and works out its launch. */
void qi_arrange_launch(qi_plan *plan, const qi_device *device, int64_t limit);

/* The shared space with the most indices. */
int qi_main_space(const qi_plan *plan);
/* Whether nothing that the kernel loads depends both on space 0 and on the main space, as when
 * each of some points meets each of some others. Arithmetic bounds such a kernel, not memory. */
bool qi_is_all_pairs(const qi_plan *plan);

/* Whether an arranged plan that is to total its rows can hold a row of sums, with no tail. */
bool qi_can_total(const qi_plan *plan);

/* The groups in a reduction's second launch. */
int64_t qi_merging_groups(const qi_plan *plan);

#endif
