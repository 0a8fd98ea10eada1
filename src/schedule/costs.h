/* The cost model: when computing a node inside a kernel beats storing it.
 *
 * Storing costs a launch and two passes over memory. Fusing costs whatever is then computed more
 * than once, or by too few work-items. Nodes must have been surveyed. */
#ifndef QI_SCHEDULE_COSTS_H
#define QI_SCHEDULE_COSTS_H

#include "driver/device.h"
#include "schedule/survey.h"

typedef struct qi_costs {
    bool fuses;
    bool chunks;
    int64_t units;
    int64_t longest_loop;   /* turns that one work-item may take */
    int64_t storable_bytes; /* of the largest value that is stored merely to save work */
} qi_costs;

qi_costs qi_costs_of(const qi_device *device, uint64_t memory_limit);

/* Whether the node's elements cost more to compute again than to store and load. */
bool qi_is_worth_storing(const qi_costs *costs, const qi_node *node);
/* Whether computing it `runs` times in all is that much more than it has elements. */
bool qi_repeats_too_often(const qi_node *node, int64_t runs);

/* Whether teams that each pass several times over one of `rows` rows keep the device busy. The
 * rows are those of the reduction, and have at most `length` elements. */
bool qi_suits_passes(const qi_costs *costs, const qi_node *reduction, int64_t rows, int64_t length);
/* Whether one work-item should loop over a reduction alone, inside loops of `turns` turns. */
bool qi_suits_inner_loop(const qi_costs *costs, const qi_node *reduction, int64_t turns);

/* Whether a sum over rows is large enough to be worth a pass that it shares with other reductions.
 */
bool qi_suits_totals(const qi_costs *costs, const qi_node *sum);

#endif
