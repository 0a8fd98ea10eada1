/* Adds steps, maps and axes to a group's plan, and follows a locator through views and shifts.
 *
 * When the plan has no more room, these give its first item and mark the group as overflowed. */
#ifndef QI_SCHEDULE_LOCATE_H
#define QI_SCHEDULE_LOCATE_H

#include "schedule/group.h"

int qi_claim(qi_group *group, int *count, int limit);
int qi_add_step(qi_group *group, qi_step step);
int qi_add_map(qi_group *group, const qi_map *map);
/* An axis that is in no space yet. */
int qi_add_axis(qi_group *group, int64_t length);
/* `data` is NULL for a buffer that is written. */
int qi_add_buffer(qi_group *group, qi_counted *data, qn_dtype dtype);
int qi_add_scalar(qi_group *group, const qi_node *scalar);
int qi_add_cast(qi_group *group, int input, qn_dtype dtype);
int qi_add_binary(qi_group *group, qi_op_id id, int a, int b);

/* The axes that a locator depends on. */
uint32_t qi_locator_axes(const qi_group *group, qi_locator at);
/* The step that gives its position. */
int qi_position_at(qi_group *group, qi_locator at);
/* Where the element at a locator lies, if the elements there have this layout. */
qi_locator qi_through_layout(qi_group *group, const qi_layout *layout, qi_locator at);
/* Where it lies in the input of a shift. */
qi_locator qi_through_shift(qi_group *group, const qi_node *node, qi_locator at);

#endif
