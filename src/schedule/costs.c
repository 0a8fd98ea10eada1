/* The rules of the cost model, and their thresholds. */
#include "schedule/costs.h"

enum {
    /* Generated values can be made again from nothing, so only small ones are worth memory. */
    GENERATED_BYTES = 16 << 20,
    /* Repeating a costly value this often, in a kernel this large, outweighs one more launch. */
    MANY_REPEATS = 4,
    LARGE_KERNEL = 1 << 16,

    SHORT_ROW = 1 << 14, /* one team passes over it in about the time of a launch */
    ROWS_A_UNIT = 4,
    SHORT_COLUMN = 256, /* a vector of columns this long stays in a cache between passes */
    COLUMN = 1024,
    COLUMNS_A_UNIT = 64,

    STREAMED = 1 << 16, /* elements */
    ROWS_FOR_TOTALS = 64,

    SHORT_LOOP = 16, /* neighbours' elements share cache lines, so they need not be read in step */
    LONG_LOOP = 1 << 12,
    LEAST_REUSE = 4,
    SMALL_WORK = 1 << 20,
    SMALL_LOOP = 512
};

qi_costs qi_costs_of(const qi_device *device, uint64_t memory_limit)
{
    /* Rusticl's CPU device silently ends a work-item's loops after 65535 turns in all. */
    return (qi_costs){device->tuning.fusion, device->tuning.chunks, device->info.compute_units,
                      device->driver == QI_DRIVER_RUSTICL ? 1 << 10 : QI_MAX_SIZE,
                      qi_min((int64_t)(memory_limit / 8), (int64_t)device->info.max_buffer_bytes)};
}

bool qi_is_worth_storing(const qi_costs *costs, const qi_node *node)
{
    int64_t bytes = qi_node_bytes(node);
    return node->visit.cost >= QI_COSTLY && node->kind != QI_NODE_VIEW &&
           bytes <= costs->storable_bytes && (node->visit.footprint || bytes <= GENERATED_BYTES);
}

bool qi_repeats_too_often(const qi_node *node, int64_t runs)
{
    bool at_several_places = node->visit.memo >= 0 && runs - node->size > node->size / 2;
    return at_several_places || (runs >= LARGE_KERNEL && runs / MANY_REPEATS >= node->size);
}

/* Whether the elements of one result lie apart, with those of other results between them. */
static bool reduces_columns(const qi_node *reduction)
{
    const qn_shape *shape = &qi_node_input(reduction, 0)->layout.shape;
    int last = shape->rank - 1;
    while (last > 0 && shape->dims[last] == 1)
        last--;
    return !(reduction->axes >> last & 1);
}

bool qi_suits_passes(const qi_costs *costs, const qi_node *reduction, int64_t rows, int64_t length)
{
    if (length > costs->longest_loop)
        return false;
    if (!reduces_columns(reduction))
        return length <= SHORT_ROW || rows >= ROWS_A_UNIT * costs->units;
    return length <= SHORT_COLUMN ||
           (!costs->chunks && length <= COLUMN && rows >= COLUMNS_A_UNIT * costs->units);
}

/* A work-item that loops alone reads memory out of step with its neighbours. That costs little only
 * if the loop is short, or its operands are broadcast and so come from a cache. */
bool qi_suits_inner_loop(const qi_costs *costs, const qi_node *reduction, int64_t turns)
{
    int64_t count = qi_reduced_count(reduction), work = qi_node_input(reduction, 0)->size;
    int64_t footprint = reduction->visit.footprint;
    if (count > LONG_LOOP || count > costs->longest_loop / turns)
        return false;
    if (count <= SHORT_LOOP)
        return true;
    bool is_small = work <= SMALL_WORK && count <= SMALL_LOOP;
    bool is_mostly_result = footprint / SHORT_LOOP <= reduction->size && reduction->size >= count;
    return work / LEAST_REUSE >= footprint && (is_small || is_mostly_result);
}

/* Small operands come from a cache the second time. Each group leaves a whole row of partial sums.
 */
bool qi_suits_totals(const qi_costs *costs, const qi_node *sum)
{
    int64_t rows = qi_reduced_count(sum);
    return sum->visit.footprint >= STREAMED && rows >= ROWS_FOR_TOTALS * costs->units &&
           costs->longest_loop > rows && (qi_is_float(sum->dtype) || qi_is_integer(sum->dtype));
}
