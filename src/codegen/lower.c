/* Turns surveyed nodes into the steps of one kernel, and decides what that kernel keeps. */
#include "codegen/lower.h"

#include <string.h>

enum {
    COSTLY = QI_COST_FUNCTION,
    /* Generated values can be made again from nothing, so only small ones are worth memory. */
    GENERATED_KEEP_BYTES = 16 << 20,
    /* Repeating a costly value this often, in a kernel this large, outweighs one more launch. */
    MANY_REPEATS = 4,
    LARGE_KERNEL = 1 << 16
};

/* Where lowering stands. Below a value that is kept, nothing is kept merely for being old. */
typedef struct site {
    qi_locator locator;
    qi_stage stage;
    bool under_kept;
} site;

/* Claims the next of `limit` places. Past the limit it gives place 0, in a plan that is void. */
static int claim(qi_lowering *lowering, int *count, int limit)
{
    if (*count < limit)
        return (*count)++;
    lowering->overflowed = true;
    return 0;
}

static int add_step(qi_lowering *lowering, qi_step step)
{
    int index = claim(lowering, &lowering->plan.step_count, QI_MAX_STEPS);
    lowering->plan.steps[index] = step;
    return index;
}

static qi_step step_of(qi_step_kind kind, qi_stage stage, qn_dtype dtype, int map, int slot)
{
    return (qi_step){NULL,           (int16_t)kind, (int16_t)stage,
                     (int16_t)dtype, (int16_t)map,  (int16_t)slot};
}

static qi_step with_input(qi_step step, int input)
{
    step.inputs[step.input_count++] = (int16_t)input;
    return step;
}

/* Strides along axes of length 1 must be 0, so that equal maps look equal. */
static int add_map(qi_lowering *lowering, const qi_map *map)
{
    qi_plan *plan = &lowering->plan;
    size_t bytes = offsetof(qi_map, strides) + (size_t)lowering->shape.rank * sizeof(int64_t);
    for (int i = 0; i < plan->map_count; i++)
        if (memcmp(&plan->maps[i], map, bytes) == 0)
            return i;
    int index = claim(lowering, &plan->map_count, QI_MAX_MAPS);
    memcpy(&plan->maps[index], map, bytes);
    return index;
}

/* The map that counts in row order over the axes in `mask`. */
static int add_dense_map(qi_lowering *lowering, uint32_t mask, int64_t *size)
{
    qi_map map;
    map.offset = 0;
    *size = 1;
    for (int axis = lowering->shape.rank - 1; axis >= 0; axis--) {
        int64_t length = mask >> axis & 1 ? lowering->shape.dims[axis] : 1;
        map.strides[axis] = length > 1 ? *size : 0;
        *size *= length;
    }
    return add_map(lowering, &map);
}

static int add_buffer(qi_lowering *lowering, qi_counted *data, qn_dtype dtype, bool written)
{
    qi_plan *plan = &lowering->plan;
    for (int i = 0; !written && i < plan->buffer_count; i++)
        if (plan->buffers[i] == data && plan->buffer_classes[i].dtype == dtype)
            return i;
    int index = claim(lowering, &plan->buffer_count, QI_MAX_BUFFERS);
    plan->buffers[index] = data;
    plan->buffer_classes[index] = (qi_slot_class){(uint8_t)dtype, written, false};
    lowering->outputs[index] = NULL;
    return index;
}

static int add_scalar(qi_lowering *lowering, qi_stage stage, qi_scalar value, bool literal)
{
    int slot = claim(lowering, &lowering->plan.scalar_count, QI_MAX_SCALARS);
    lowering->plan.scalars[slot] = value;
    return add_step(lowering, step_of(literal ? QI_STEP_CONSTANT : QI_STEP_ARGUMENT, stage,
                                      value.dtype, 0, slot));
}

static int add_cast(qi_lowering *lowering, qi_stage stage, int input, qn_dtype dtype)
{
    if (lowering->plan.steps[input].dtype == (int16_t)dtype)
        return input;
    return add_step(lowering, with_input(step_of(QI_STEP_CAST, stage, dtype, 0, 0), input));
}

static int add_index(qi_lowering *lowering, qi_stage stage, int64_t value)
{
    return add_scalar(lowering, stage, (qi_scalar){qi_index_type(&lowering->plan), value}, false);
}

static int add_index_op(qi_lowering *lowering, qi_stage stage, qi_op_id id, int a, int b)
{
    qi_step step = step_of(QI_STEP_OP, stage, qi_index_type(&lowering->plan), 0, 0);
    step.op = &qi_ops[id];
    return add_step(lowering, with_input(with_input(step, a), b));
}

static int position_at(qi_lowering *lowering, site at)
{
    if (at.locator.map < 0)
        return at.locator.step;
    return add_step(lowering, step_of(QI_STEP_POSITION, at.stage, qi_index_type(&lowering->plan),
                                      at.locator.map, 0));
}

static void split_position(int64_t position, const qn_shape *shape, int64_t *digits)
{
    for (int i = shape->rank - 1; i > 0; i--) {
        digits[i] = position % shape->dims[i];
        position /= shape->dims[i];
    }
    digits[0] = position;
}

/* A map into a view is one into its input, provided no step carries from one of the view's axes
 * into the next. */
static bool compose(const qn_shape *space, const qi_map *outer, const qi_layout *view,
                    qi_map *inner)
{
    int64_t start[QN_MAX_RANK], next[QN_MAX_RANK], least[QN_MAX_RANK], most[QN_MAX_RANK];
    split_position(outer->offset, &view->shape, start);
    inner->offset = view->offset;
    for (int j = 0; j < view->shape.rank; j++) {
        inner->offset += start[j] * view->strides[j];
        least[j] = most[j] = start[j];
    }
    for (int axis = 0; axis < space->rank; axis++) {
        inner->strides[axis] = 0;
        if (!outer->strides[axis])
            continue;
        split_position(outer->offset + outer->strides[axis], &view->shape, next);
        for (int j = 0; j < view->shape.rank; j++) {
            int64_t move = next[j] - start[j], reach;
            if (__builtin_mul_overflow(move, space->dims[axis] - 1, &reach) || reach < -least[j] ||
                reach >= view->shape.dims[j] - most[j])
                return false;
            *(move < 0 ? &least[j] : &most[j]) += reach;
            inner->strides[axis] += move * view->strides[j];
        }
    }
    return true;
}

static qi_locator through_view(qi_lowering *lowering, const qi_node *node, site at)
{
    if (qi_node_is_reshape(node))
        return at.locator;
    qi_layout view = node->layout;
    qi_layout_simplify(&view);
    qi_map map = {.offset = view.offset};
    if (view.shape.rank == 0 || (view.shape.rank == 1 && view.strides[0] == 0) ||
        (at.locator.map >= 0 &&
         compose(&lowering->shape, &lowering->plan.maps[at.locator.map], &view, &map)))
        return (qi_locator){add_map(lowering, &map), -1};

    int rest = position_at(lowering, at), sum = add_index(lowering, at.stage, view.offset);
    for (int j = view.shape.rank - 1; j >= 0; j--) {
        int digit = rest;
        if (j > 0) {
            int length = add_index(lowering, at.stage, view.shape.dims[j]);
            digit = add_index_op(lowering, at.stage, QI_MODULO, rest, length);
            rest = add_index_op(lowering, at.stage, QI_QUOTIENT, rest, length);
        }
        if (view.strides[j] != 0 && view.strides[j] != 1)
            digit = add_index_op(lowering, at.stage, QI_MULTIPLY, digit,
                                 add_index(lowering, at.stage, view.strides[j]));
        if (view.strides[j] != 0)
            sum = add_index_op(lowering, at.stage, QI_ADD, sum, digit);
    }
    return (qi_locator){-1, sum};
}

/* Lowering goes on with a stand-in, so that one pass finds all that is needed. */
static int need(qi_lowering *lowering, qi_node *node, qi_stage stage)
{
    int i = 0;
    while (i < lowering->need_count && lowering->needs[i] != node)
        i++;
    if (i == lowering->need_count && i < QI_MAX_NEEDS)
        lowering->needs[lowering->need_count++] = node;
    return add_step(lowering, step_of(QI_STEP_RESULT, stage, node->dtype, 0, 0));
}

static int lower_at(qi_lowering *lowering, qi_node *node, site at);

static int lower_fold(qi_lowering *lowering, qi_node *node)
{
    qi_plan *plan = &lowering->plan;
    site body = {{lowering->dense[QI_STAGE_BODY], -1}, QI_STAGE_BODY, false};
    qi_fold_step fold = {(int16_t)(node->reducer - qi_reducers),
                         (int16_t)lower_at(lowering, qi_node_input(node, 0), body), -1};
    qn_dtype dtype = node->dtype;
    if (node->reducer->gives_place) {
        int64_t size;
        body.locator.map = add_dense_map(lowering, plan->reduced, &size);
        fold.place = (int16_t)position_at(lowering, body);
        dtype = qi_index_type(plan);
    }
    int slot = claim(lowering, &plan->fold_count, QI_MAX_FOLDS);
    plan->folds[slot] = fold;
    int result = add_step(lowering, step_of(QI_STEP_RESULT, QI_STAGE_FINISH, dtype, 0, slot));
    return add_cast(lowering, QI_STAGE_FINISH, result, node->dtype);
}

static int lower_op(qi_lowering *lowering, qi_node *node, site at)
{
    qi_step step = step_of(QI_STEP_OP, at.stage, node->dtype, 0, 0);
    step.op = node->op;
    lowering->plan.faults |= (node->op->flags & QI_OP_FAULTS) != 0;
    for (int i = 0; i < node->input_count; i++)
        step = with_input(step, lower_at(lowering, qi_node_input(node, i), at));
    return add_step(lowering, step);
}

static int compute(qi_lowering *lowering, qi_node *node, site at)
{
    switch (node->kind) {
    case QI_NODE_DATA: {
        int slot = add_buffer(lowering, node->data, node->dtype, false);
        if (at.locator.map >= 0)
            return add_step(lowering,
                            step_of(QI_STEP_LOAD, at.stage, node->dtype, at.locator.map, slot));
        return add_step(lowering, with_input(step_of(QI_STEP_FETCH, at.stage, node->dtype, 0, slot),
                                             at.locator.step));
    }
    case QI_NODE_SCALAR:
        return add_scalar(lowering, at.stage, node->value, node->literal);
    case QI_NODE_POSITION:
        return add_cast(lowering, at.stage, position_at(lowering, at), node->dtype);
    case QI_NODE_OP:
        return lower_op(lowering, node, at);
    case QI_NODE_CAST:
        return add_cast(lowering, at.stage, lower_at(lowering, qi_node_input(node, 0), at),
                        node->dtype);
    case QI_NODE_VIEW:
        at.locator = through_view(lowering, node, at);
        return lower_at(lowering, qi_node_input(node, 0), at);
    case QI_NODE_GATHER: {
        int positions = lower_at(lowering, qi_node_input(node, 1), at);
        at.locator = (qi_locator){
            -1, add_cast(lowering, at.stage, positions, qi_index_type(&lowering->plan))};
        return lower_at(lowering, qi_node_input(node, 0), at);
    }
    default:
        return lower_fold(lowering, node);
    }
}

/* Whether a pending node should end up in a buffer, though nobody asked for it. */
static bool is_worth_keeping(const qi_lowering *lowering, const qi_node *node, site at)
{
    const qi_visit *visit = &node->visit;
    if (node->kind == QI_NODE_REDUCE)
        return node->references > visit->edges;
    uint64_t bytes = (uint64_t)node->size * qi_types[node->dtype].size;
    int64_t runs = lowering->sizes[at.stage];
    if (visit->cost < COSTLY || node->kind == QI_NODE_VIEW || node->size / 2 > runs ||
        bytes > lowering->keep_bytes || (!visit->reads && bytes > GENERATED_KEEP_BYTES))
        return false;
    return node->user_count > visit->edges || visit->memo >= 0 ||
           (node->times_fused > 0 && !at.under_kept) ||
           (runs >= LARGE_KERNEL && runs / MANY_REPEATS >= node->size);
}

static int lower_afresh(qi_lowering *lowering, qi_node *node, site at)
{
    if (node->kind == QI_NODE_DATA || node->kind == QI_NODE_SCALAR)
        return compute(lowering, node, at);
    bool in_order =
        at.locator.map == lowering->dense[at.stage] && node->size == lowering->sizes[at.stage];
    bool finishes = in_order && at.stage == QI_STAGE_FINISH;
    bool kept = node->visit.wanted || is_worth_keeping(lowering, node, at);
    /* A reduction that this kernel cannot do is computed first. The work on it goes along if it is
     * to be kept, or would otherwise be repeated. */
    if (node->kind == QI_NODE_REDUCE       ? !finishes || !qi_lower_can_fold(lowering, node)
        : node->visit.reduces && !finishes ? kept || !in_order
                                           : kept && !in_order)
        return need(lowering, node, at.stage);
    at.under_kept |= kept;
    int step = compute(lowering, node, at);
    if (kept && !node->visit.stored) {
        int slot = add_buffer(lowering, NULL, node->dtype, true);
        lowering->outputs[slot] = node;
        node->visit.stored = true;
        add_step(
            lowering,
            with_input(step_of(QI_STEP_STORE, at.stage, node->dtype, at.locator.map, slot), step));
    }
    return step;
}

static int lower_at(qi_lowering *lowering, qi_node *node, site at)
{
    if (lowering->overflowed)
        return 0;
    if (node->kind == QI_NODE_SCALAR)
        at.locator = (qi_locator){0, -1};
    for (int i = node->visit.memo; i >= 0; i = lowering->memos[i].earlier) {
        const qi_memo *memo = &lowering->memos[i];
        if (memo->stage == (int)at.stage && memo->locator.map == at.locator.map &&
            memo->locator.step == at.locator.step)
            return memo->step;
    }
    int step = lower_afresh(lowering, node, at);
    int index = claim(lowering, &lowering->memo_count, QI_MAX_MEMOS);
    lowering->memos[index] = (qi_memo){node, at.locator, at.stage, step, node->visit.memo};
    node->visit.memo = index;
    return step;
}

void qi_lower_start(qi_lowering *lowering, const qn_shape *shape, uint32_t reduced, bool wide,
                    uint64_t keep_bytes)
{
    qi_plan *plan = &lowering->plan;
    memset(plan, 0, offsetof(qi_plan, steps));
    plan->shaping.rank = shape->rank;
    plan->shaping.wide = wide;
    plan->reduced = reduced;
    memcpy(plan->lengths, shape->dims, (size_t)shape->rank * sizeof(int64_t));
    lowering->shape = *shape;
    lowering->keep_bytes = keep_bytes;
    lowering->overflowed = false;
    lowering->need_count = lowering->memo_count = 0;
    lowering->dense[QI_STAGE_BODY] =
        add_dense_map(lowering, UINT32_MAX, &lowering->sizes[QI_STAGE_BODY]);
    lowering->dense[QI_STAGE_FINISH] =
        add_dense_map(lowering, ~reduced, &lowering->sizes[QI_STAGE_FINISH]);
}

int qi_lower(qi_lowering *lowering, qi_node *node, qi_stage stage)
{
    return lower_at(lowering, node, (site){{lowering->dense[stage], -1}, stage, false});
}

void qi_lower_store(qi_lowering *lowering, int step, qi_counted *buffer, const qi_layout *layout)
{
    qi_map map = {.offset = layout->offset};
    for (int axis = 0; axis < layout->shape.rank; axis++)
        map.strides[axis] = layout->shape.dims[axis] > 1 ? layout->strides[axis] : 0;
    qn_dtype dtype = (qn_dtype)lowering->plan.steps[step].dtype;
    int slot = add_buffer(lowering, buffer, dtype, true);
    add_step(lowering,
             with_input(step_of(QI_STEP_STORE, QI_STAGE_BODY, dtype, add_map(lowering, &map), slot),
                        step));
}

bool qi_lower_can_fold(const qi_lowering *lowering, const qi_node *reduction)
{
    return reduction->axes == lowering->plan.reduced &&
           qi_shape_equal(&qi_node_input(reduction, 0)->layout.shape, &lowering->shape);
}
