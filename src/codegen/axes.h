/* Puts a plan's axes in the order of its spaces and of memory, and joins those that step as one. */
#ifndef QI_CODEGEN_AXES_H
#define QI_CODEGEN_AXES_H

#include "codegen/plan.h"

/* The distance in memory between neighbours along an axis, where a stride of 0 is the farthest. */
int64_t qi_map_distance(const qi_plan *plan, const qi_map *map, int axis);

/* The load or store, as `kind` says, that has the most elements among those that depend on `axes`;
 * NULL if there is none. */
const qi_map *qi_leading_map(const qi_plan *plan, qi_step_kind kind, uint32_t axes);

/* With `follows_memory`, each space gets the axis along which its leading map is closest as its
 * last. Space 0 is left with at least one axis, unless there are loops. */
void qi_order_axes(qi_plan *plan, bool follows_memory);

/* Makes `axis` the last but one of space 0. */
void qi_move_axis(qi_plan *plan, int axis);

#endif
