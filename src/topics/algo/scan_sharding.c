/* The sharding rule of scans: each rank scans its part, and takes in the totals of those before. */
#include "array/elementwise.h"
#include "shard/rules.h"
#include "topics/algo/scan.h"

#include <quern/view.h>

/* The split of an array that has a place for each rank with elements, in the elements' order. */
static const qi_split *split_of_totals(qn_context *ctx, const qi_split *split)
{
    qi_split *totals = qi_new_split(ctx, split->axis, 0);
    for (int rank = 0; rank < split->count; rank++) {
        if (!qi_range_length(split->ranges[rank]))
            continue;
        int64_t place = 0;
        for (int other = 0; other < split->count; other++)
            place += qi_range_length(split->ranges[other]) &&
                     split->ranges[other].first < split->ranges[rank].first;
        totals->ranges[rank] = (qi_range){place, place + 1};
        totals->length++;
    }
    return totals;
}

static qn_array scanned(qn_array a, const qi_scan_parameters *how, uint32_t flags)
{
    const qn_scan_options options = {sizeof options, .dtype = qn_dtype_of(a), .flags = flags};
    return qn_scan(a, (qn_combiner)how->combiner, how->axis, &options);
}

static qn_array joined(qn_array before, qn_array after, const qi_scan_parameters *how)
{
    return qi_elementwise(NULL, qi_scan_operator((qn_combiner)how->combiner),
                          (const qn_array[]){before, after});
}

static qn_array last_of(qn_array a, const qi_scan_parameters *how)
{
    bool is_reverse = how->flags & QN_SCAN_REVERSE;
    return qn_slice(a, how->axis, is_reverse ? 0 : -1, is_reverse ? 1 : QN_NONE, 1);
}

static qn_array scan_across(qn_context *ctx, const qi_sharded *a, const qi_scan_parameters *how)
{
    /* One device keeps the running value of halves in float32. */
    qn_dtype dtype = qn_dtype_of(a->local);
    qn_array values = qn_astype(a->local, qi_computed_as(dtype));
    qn_array own = qn_eval(scanned(values, how, how->flags)), total = last_of(own, how);
    if (how->flags & QN_SCAN_EXCLUSIVE)
        total = joined(total, last_of(values, how), how);
    const qi_split *split = split_of_totals(ctx, a->split);
    qn_array totals = qi_whole(&(qi_sharded){total, split});
    qi_range place = qi_own_range(ctx, split);
    int64_t before = place.first + (how->flags & QN_SCAN_REVERSE ? 1 : -1);
    if (qi_range_length(place) && before >= 0 && before < split->length) {
        totals = scanned(totals, how, how->flags & ~(uint32_t)QN_SCAN_EXCLUSIVE);
        own = joined(qn_slice(totals, how->axis, before, before + 1, 1), own, how);
    }
    return qn_astype(own, dtype);
}

void qi_scan_shard(qn_context *ctx, qi_shard_call *call)
{
    const qi_scan_parameters *how = call->parameters;
    qi_sharded a = call->inputs[0];
    const qi_sharded *leader = qi_heaviest(call->inputs, call->input_count);
    const qi_split *split =
        leader ? leader->split : qi_fair_split_of(ctx, &call->node->layout.shape);
    if (split->axis != how->axis) {
        qi_shard_along_others(ctx, call, how->axis);
    } else if (how->segmented) {
        qi_shard_nothing(ctx, call, " with starts along the axis that is split over the ranks");
    } else {
        a = qi_resplit(&a, split);
        if (split->count == 1)
            qi_apply_locally(ctx, call, &a.local, split);
        else
            call->outputs[0] = (qi_sharded){scan_across(ctx, &a, how), split};
    }
}
