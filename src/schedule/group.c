/* Follows a leader's inputs down, and turns the nodes that it fuses into steps. */
#include "schedule/locate.h"

#include <string.h>

enum {
    MOST_UNROLLED = 16,    /* copies of the leader's steps */
    SHORTEST_LOOPED = 16,  /* a shorter loop would narrow the vectors of the reductions beside it */
    TRIVIAL_WORK = 1 << 10 /* elements, which cost less than a launch however often repeated */
};

/* Leaves room to add a grid's size to any index. */
#define MOST_NARROW_SIZE (((int64_t)1 << 31) - ((int64_t)1 << 29))

/* The loop of a fold that is being lowered. */
typedef struct scope {
    uint32_t axes;
    uint32_t within; /* the axes of all the loops around it, and of space 0 */
    const struct scope *outer;
    qi_node *reduction;
} scope;

typedef struct site {
    qi_locator locator;
    const scope *loops;
    /* The highest node on the way here that has the same anchor. If the anchor is not fused, this
     * is what is stored, so that the work between them ends the anchor's kernel. */
    qi_node *crest;
} site;

static int lower_at(qi_group *group, qi_node *node, site at);

void qi_add_need(qi_group *group, qi_node *node, const char *reason)
{
    for (int i = 0; i < group->need_count; i++)
        if (group->needs[i] == node)
            return;
    if (group->need_count < QI_MAX_NEEDS) {
        group->needs[group->need_count++] = node;
        node->reason = node->reason ? node->reason : reason;
    }
}

/* Lowering goes on with a stand-in, so that one pass finds all that is needed. */
static int need(qi_group *group, qi_node *node, const char *reason)
{
    qi_add_need(group, node, reason);
    return qi_add_step(group, (qi_step){.kind = QI_STEP_GIVEN, .dtype = (int16_t)node->dtype});
}

/* A leader cannot wait for itself, unless others have joined it. */
static qi_node *with_its_work(const qi_group *group, qi_node *anchor, qi_node *crest)
{
    bool leads = group->request.purpose == QI_TO_STORE && crest == group->request.roots[0];
    return leads && group->member_count == 1 ? anchor : crest;
}

/* The axes of all the loops around a value that depends on `axes`, and of space 0. */
static uint32_t enclosure(const qi_group *group, const scope *loops, uint32_t axes)
{
    for (; loops; loops = loops->outer)
        if (loops->axes & axes)
            return loops->within | loops->axes;
    return qi_outer_axes(&group->plan) | (axes & group->looped ? group->looped : 0);
}

/* A value inside a loop is repeated along short axes of the leader, as the force between two points
 * is for x, y and z. Giving each of their indices its own steps lets them share it. */
static bool try_unrolling(qi_group *group, uint32_t within, uint32_t axes)
{
    uint32_t repeated = within & ~axes;
    if (!group->may_unroll || group->looped || group->unrolled || !(within & ~group->leader_axes) ||
        !repeated || repeated & ~group->leader_axes ||
        qi_plan_size(&group->plan, repeated) > MOST_UNROLLED)
        return false;
    group->unrolled = repeated;
    return group->restarts = true;
}

/* A leader that is itself a reduction would become an inner loop. If that were refused, the leader
 * would have to wait for itself. */
static bool leader_allows_looping(const qi_group *group)
{
    const qi_node *leader = group->request.roots[0];
    if (group->request.purpose != QI_TO_STORE || leader->kind != QI_NODE_REDUCE)
        return true;
    return qi_is_written_out(leader) || qi_suits_inner_loop(group->costs, leader, 1);
}

/* A reduction is repeated along axes of the leader, as a row's sum is along the row. If those
 * become a loop, it runs once before that loop. */
static bool try_looping(qi_group *group, const qi_node *node, uint32_t axes)
{
    uint32_t repeated = group->leader_axes & ~axes;
    int64_t rows = qi_plan_size(&group->plan, axes), length = qi_plan_size(&group->plan, repeated);
    int64_t count = qi_reduced_count(node);
    if (group->looped || group->unrolled || rows > node->size ||
        length < qi_min(count, SHORTEST_LOOPED) || !leader_allows_looping(group) ||
        !qi_suits_passes(group->costs, node, rows, qi_max(length, count)))
        return false;
    group->looped = repeated;
    return group->restarts = true;
}

/* NULL if the reduction is to be fused here, or the forming starts again. */
static const char *refusal_of_fold(qi_group *group, qi_node *node, site at, uint32_t axes)
{
    const qi_plan *plan = &group->plan;
    if (group->request.purpose == QI_TO_READ)
        return "a reduction does not run inside the kernel that reads it";
    uint32_t outer = qi_outer_axes(plan), within = enclosure(group, at.loops, axes);
    int64_t runs = qi_plan_size(plan, within);
    node->visit.runs += qi_min(runs, QI_MAX_SIZE);
    if (node->visit.runs > node->size) {
        if (within == outer ? within != axes && try_looping(group, node, axes)
                            : try_unrolling(group, within, axes))
            return NULL;
        if (runs > TRIVIAL_WORK / qi_reduced_count(node))
            return "each element of the reduction is used many times, by more than one team";
    }
    if (within != outer && !qi_suits_inner_loop(group->costs, node, 1))
        return "one work-item would read a long row alone";
    return NULL;
}

static bool has_lengths(const qi_plan *plan, uint32_t axes, const qn_shape *shape, uint32_t reduced)
{
    for (int j = 0; j < shape->rank; j++) {
        if (!(reduced >> j & 1) || shape->dims[j] == 1)
            continue;
        if (!axes || plan->lengths[qi_first_axis(axes)] != shape->dims[j])
            return false;
        axes &= axes - 1;
    }
    return !axes;
}

/* Reductions over the same lengths share a space, and so the values in it, unless one loop is
 * inside the other. */
static int space_for(qi_group *group, const qi_node *node, uint32_t within)
{
    qi_shaping *shaping = &group->plan.shaping;
    const qn_shape *shape = &qi_node_input(node, 0)->layout.shape;
    for (int space = 1; space < shaping->space_count; space++)
        if (!(shaping->spaces[space].axes & within) &&
            has_lengths(&group->plan, shaping->spaces[space].axes, shape, node->axes))
            return space;
    int space = qi_claim(group, &shaping->space_count, QI_MAX_SPACES);
    for (int j = 0; !group->overflowed && j < shape->rank; j++)
        if (node->axes >> j & 1 && shape->dims[j] > 1)
            shaping->spaces[space].axes |= 1U << qi_add_axis(group, shape->dims[j]);
    return space;
}

/* Where the first element behind each of a reduction's results lies in its input. */
static qi_layout firsts_of(const qi_node *node)
{
    qi_layout layout;
    qi_layout_dense(&layout, &qi_node_input(node, 0)->layout.shape);
    layout.shape = qi_shape_reduce(&layout.shape, node->axes, true);
    return layout;
}

/* Adds the strides of the reduced axes to a map: those in the input, or those of a count. */
static int along_space(qi_group *group, qi_map map, const qi_node *node, int space, bool counts)
{
    const qn_shape *shape = &qi_node_input(node, 0)->layout.shape;
    uint32_t axes = group->plan.shaping.spaces[space].axes;
    int64_t stride = 1;
    for (int j = shape->rank - 1; j >= 0 && axes; j--) {
        bool is_reduced = node->axes >> j & 1;
        if (is_reduced && shape->dims[j] > 1) {
            map.strides[qi_last_axis(axes)] = stride;
            axes &= ~(1U << qi_last_axis(axes));
        }
        stride *= is_reduced || !counts ? shape->dims[j] : 1;
    }
    return qi_add_map(group, &map);
}

static void add_frame(qi_group *group, const qi_node *node, int map)
{
    if (group->frame_count < QI_MAX_FRAMES && !group->unrolled)
        group->frames[group->frame_count++] = (qi_frame){&node->layout.shape, map};
}

/* Notes it if a refused reduction runs along the very rows that the loop around it sums. */
static void consider_totals(qi_group *group, const qi_node *refused, site at)
{
    const scope *loop = at.loops;
    qi_node *sum = loop && !loop->outer ? loop->reduction : NULL;
    if (!sum || !refused || refused->kind != QI_NODE_REDUCE ||
        qi_locator_axes(group, at.locator) != loop->axes)
        return;
    if (sum->reducer == &qi_reducers[QI_REDUCE_SUM] && !(sum->marks & QI_MARK_PREPARED) &&
        sum->size == qi_plan_size(&group->plan, loop->within) &&
        sum->size == qi_reduced_count(refused) && qi_suits_totals(group->costs, sum))
        group->could_total = sum;
}

static int lower_fold(qi_group *group, qi_node *node, site at)
{
    qi_plan *plan = &group->plan;
    qi_node *input = qi_node_input(node, 0);
    qi_layout firsts = firsts_of(node);
    qi_locator first = qi_through_layout(group, &firsts, at.locator);
    uint32_t axes = qi_locator_axes(group, first), within = enclosure(group, at.loops, axes);
    const char *refusal = first.map < 0 ? "the reduction is read at computed positions"
                                        : refusal_of_fold(group, node, at, axes);
    if (refusal) {
        consider_totals(group, node, at);
        return need(group, with_its_work(group, node, at.crest), refusal);
    }
    int space = space_for(group, node, within);
    if (group->restarts || group->overflowed)
        return 0;

    const scope loop = {plan->shaping.spaces[space].axes, within, at.loops, node};
    int map = along_space(group, plan->maps[first.map], node, space, false);
    qi_step fold = {.kind = QI_STEP_FOLD,
                    .dtype = (int16_t)input->dtype,
                    .slot = (int16_t)(node->reducer - qi_reducers),
                    .space = (int16_t)space};
    fold.inputs[fold.input_count++] = (int16_t)lower_at(group, input, (site){{map, -1}, &loop});
    if (node->reducer->gives_place) {
        qi_locator count = {along_space(group, (qi_map){0}, node, space, true), -1};
        fold.inputs[fold.input_count++] = (int16_t)qi_position_at(group, count);
        fold.dtype = (int16_t)qi_index_type(plan);
    }
    int step = qi_add_step(group, fold);
    group->largest = qi_max(group->largest, qi_reduced_count(node));
    group->folds[qi_claim(group, &group->fold_count, (int)QI_COUNT(group->folds))] =
        (qi_shared_fold){step, node, at.crest};
    if (within == qi_outer_axes(plan)) {
        add_frame(group, input, map);
        add_frame(group, node, at.locator.map);
    }
    return qi_add_cast(group, step, node->dtype);
}

/* The offset of element `number` of the axes in `mask`, counted in row order. */
static int64_t offset_of(const qn_shape *shape, const int64_t *strides, uint32_t mask,
                         int64_t number)
{
    int64_t offset = 0;
    for (int j = shape->rank; j-- > 0;) {
        if (!(mask >> j & 1))
            continue;
        offset += number % shape->dims[j] * strides[j];
        number /= shape->dims[j];
    }
    return offset;
}

static int write_out_reduction(qi_group *group, qi_node *node, site at)
{
    qi_node *input = qi_node_input(node, 0);
    qi_layout layout = firsts_of(node);
    int total = 0;
    for (int64_t i = 0; i < qi_reduced_count(node); i++) {
        layout.offset = offset_of(&input->layout.shape, layout.strides, node->axes, i);
        int term =
            lower_at(group, input, (site){qi_through_layout(group, &layout, at.locator), at.loops});
        total = i ? qi_add_binary(group, node->reducer->combine, total, term) : term;
    }
    return total;
}

static int lower_template(qi_group *group, qi_node *node, site at)
{
    bool in_order =
        at.locator.map == group->leader_map && node->size == group->request.roots[0]->size;
    if (!in_order || group->template_node || group->request.purpose != QI_TO_STORE)
        return need(group, with_its_work(group, node, at.crest),
                    "its users need it in another order than its kernel writes it");
    group->template_node = node;
    group->template_crest = at.crest;
    qi_step given = {.kind = QI_STEP_GIVEN, .dtype = (int16_t)qi_computed_as(node->dtype)};
    return qi_add_cast(group, qi_add_step(group, given), node->dtype);
}

static int lower_data(qi_group *group, const qi_node *node, qi_locator at)
{
    qi_step step = {.kind = QI_STEP_LOAD,
                    .dtype = (int16_t)node->dtype,
                    .map = (int16_t)qi_max(at.map, 0),
                    .slot = (int16_t)qi_add_buffer(group, node->data, node->dtype)};
    if (at.map < 0) {
        step.kind = QI_STEP_FETCH;
        step.inputs[step.input_count++] = (int16_t)at.step;
    }
    group->largest = qi_max(group->largest, node->size);
    return qi_add_step(group, step);
}

static int lower_op(qi_group *group, qi_node *node, site at)
{
    qi_step step = {node->op, .kind = QI_STEP_OP, .dtype = (int16_t)node->dtype};
    group->plan.faults |= (node->op->flags & QI_OP_FAULTS) != 0;
    for (int i = 0; i < node->input_count; i++)
        step.inputs[step.input_count++] = (int16_t)lower_at(group, qi_node_input(node, i), at);
    return qi_add_step(group, step);
}

static int compute(qi_group *group, qi_node *node, site at)
{
    switch (node->kind) {
    case QI_NODE_DATA:
        return lower_data(group, node, at.locator);
    case QI_NODE_SCALAR:
        return qi_add_scalar(group, node);
    case QI_NODE_POSITION:
        group->largest = qi_max(group->largest, node->size);
        return qi_add_cast(group, qi_position_at(group, at.locator), node->dtype);
    case QI_NODE_OP:
        return lower_op(group, node, at);
    case QI_NODE_CAST:
        return qi_add_cast(group, lower_at(group, qi_node_input(node, 0), at), node->dtype);
    case QI_NODE_VIEW:
        if (!qi_node_is_reshape(node))
            at.locator = qi_through_layout(group, &node->layout, at.locator);
        return lower_at(group, qi_node_input(node, 0), at);
    case QI_NODE_SHIFT:
        at.locator = qi_through_shift(group, node, at.locator);
        return lower_at(group, qi_node_input(node, 0), at);
    case QI_NODE_GATHER: {
        int positions = lower_at(group, qi_node_input(node, 1), at);
        at.locator = (qi_locator){-1, qi_add_cast(group, positions, qi_index_type(&group->plan))};
        return lower_at(group, qi_node_input(node, 0), at);
    }
    case QI_NODE_REDUCE:
        return (qi_is_written_out(node) ? write_out_reduction : lower_fold)(group, node, at);
    default:
        if (qi_is_template(node))
            return lower_template(group, node, at);
        return need(group, node, "it has kernels of its own");
    }
}

/* Whether a costly node would be computed so often here that it should be stored. */
static bool is_repeated(qi_group *group, qi_node *node, site at)
{
    if (node->visit.cost < QI_COSTLY || node->kind == QI_NODE_VIEW)
        return false;
    uint32_t axes = qi_locator_axes(group, at.locator), within = enclosure(group, at.loops, axes);
    int64_t runs = qi_min(qi_plan_size(&group->plan, within), QI_MAX_SIZE);
    node->visit.runs = qi_min(node->visit.runs + runs, QI_MAX_SIZE);
    if (runs > node->size && try_unrolling(group, within, axes))
        return false;
    /* A reduction below it may yet turn the repetition into a loop that it stays outside of. */
    if (node->visit.has_anchors && node->visit.memo < 0 && !at.loops && !group->looped)
        return false;
    return qi_is_worth_storing(group->costs, node) && qi_repeats_too_often(node, node->visit.runs);
}

static bool is_root(const qi_group *group, const qi_node *node)
{
    return group->request.purpose == QI_TO_STORE && node == group->request.roots[0];
}

static int lower_afresh(qi_group *group, qi_node *node, site at)
{
    if (!qi_node_is_pending(node))
        return compute(group, node, at);
    if (!at.crest || at.crest->visit.anchor != node->visit.anchor)
        at.crest = node->visit.anchor ? node : NULL;
    if (!group->costs->fuses && node->kind != QI_NODE_VIEW && !is_root(group, node))
        return need(group, node, "fusion is off");
    if (!is_repeated(group, node, at))
        return compute(group, node, at);
    consider_totals(group, node->visit.anchor, at);
    return need(group, node, "it is costly, and each element is used several times");
}

static int lower_at(qi_group *group, qi_node *node, site at)
{
    if (group->overflowed || group->restarts)
        return 0;
    if (node->kind == QI_NODE_SCALAR)
        at.locator = (qi_locator){0, -1};
    for (int i = node->visit.memo; i >= 0; i = group->memos[i].earlier) {
        const qi_memo *memo = &group->memos[i];
        if (memo->locator.map == at.locator.map && memo->locator.step == at.locator.step)
            return memo->step;
    }
    int step = lower_afresh(group, node, at);
    int index = qi_claim(group, &group->memo_count, QI_MAX_MEMOS);
    group->memos[index] = (qi_memo){node, at.locator, step, node->visit.memo};
    node->visit.memo = index;
    return step;
}

static void add_store_step(qi_group *group, int step, int map, int slot)
{
    qi_add_step(group, (qi_step){.kind = QI_STEP_STORE,
                                 .dtype = group->plan.steps[step].dtype,
                                 .map = (int16_t)map,
                                 .slot = (int16_t)slot,
                                 .input_count = 1,
                                 .inputs = {(int16_t)step}});
}

int qi_add_store(qi_group *group, qi_node *node, int step, int map, int slot)
{
    if (slot < 0) {
        slot = qi_add_buffer(group, NULL, (qn_dtype)group->plan.steps[step].dtype);
        group->outputs[slot] = node;
        node->visit.is_stored = true;
    }
    add_store_step(group, step, map, slot);
    return slot;
}

/* The map for a layout of the leader's shape, at the index `number` of its unrolled axes. */
static int leader_map(qi_group *group, const qn_shape *shape, int64_t offset,
                      const int64_t *strides, int64_t number)
{
    qi_map map = {offset};
    uint32_t unrolled = 0;
    for (int j = 0, axis = 0; j < shape->rank; j++) {
        if (shape->dims[j] == 1)
            continue;
        if (group->unrolled >> axis & 1)
            unrolled |= 1U << j;
        else
            map.strides[axis] = strides[j];
        axis++;
    }
    map.offset += offset_of(shape, strides, unrolled, number);
    return qi_add_map(group, &map);
}

/* Stores a root that has as many elements as the leader's shape, or writes an update's value. */
static int store_whole(qi_group *group, qi_node *root, const qn_shape *shape)
{
    const qi_region *region = root->kind == QI_NODE_UPDATE ? root->parameters : NULL;
    qi_layout dense;
    qi_layout_dense(&dense, shape);
    int slot = -1;
    for (int64_t i = 0; i < qi_plan_size(&group->plan, group->unrolled); i++) {
        int map = leader_map(group, shape, 0, dense.strides, i);
        int step = lower_at(group, region ? qi_node_input(root, 1) : root, (site){{map, -1}});
        if (region)
            map = leader_map(group, shape, region->offset, region->strides, i);
        slot = qi_add_store(group, root, step, map, slot);
    }
    return slot;
}

/* Whether the shapes differ only in axes of length 1. */
static bool is_same_space(const qn_shape *a, const qn_shape *b)
{
    for (int i = 0, j = 0;; i++, j++) {
        while (i < a->rank && a->dims[i] == 1)
            i++;
        while (j < b->rank && b->dims[j] == 1)
            j++;
        if (i == a->rank || j == b->rank || a->dims[i] != b->dims[j])
            return i == a->rank && j == b->rank;
    }
}

static void try_joining(qi_group *group, qi_node *root, const qn_shape *shape)
{
    if (root->visit.is_stored || qi_is_separate(root) || !group->costs->fuses)
        return;
    if (is_same_space(&root->layout.shape, shape)) {
        group->member_count++;
        store_whole(group, root, shape);
        return;
    }
    for (const qi_frame *frame = group->frames; frame < group->frames + group->frame_count;
         frame++) {
        if (frame->map < 0 || !is_same_space(&root->layout.shape, frame->shape) ||
            !qi_covers_once(group, root, frame->map))
            continue;
        uint32_t outer = qi_outer_axes(&group->plan);
        const scope loop = {qi_locator_axes(group, (qi_locator){frame->map, -1}) & ~outer, outer};
        group->member_count++;
        qi_add_store(group, root, lower_at(group, root, (site){{frame->map, -1}, &loop}),
                     frame->map, -1);
        return;
    }
}

static void start_plan(qi_group *group, const qn_shape *shape)
{
    qi_plan *plan = &group->plan;
    memset(plan, 0, offsetof(qi_plan, steps));
    memset(plan->shaping.derived, -1, sizeof plan->shaping.derived);
    plan->steps[0] = (qi_step){.dtype = QN_I32};
    group->overflowed = group->restarts = false;
    group->need_count = group->memo_count = group->frame_count = group->fold_count = 0;
    group->template_node = group->could_total = NULL;
    group->member_count = 1;
    group->largest = qi_shape_size(shape);
    group->leader_axes = 0;
    for (int j = 0; j < shape->rank; j++)
        if (shape->dims[j] > 1)
            group->leader_axes |= 1U << qi_add_axis(group, shape->dims[j]);
    plan->shaping.wide = group->is_wide;
    plan->shaping.is_nested = group->unrolled != 0;
    plan->shaping.spaces[plan->shaping.space_count++].axes =
        group->leader_axes & ~group->looped & ~group->unrolled;
    if (group->looped)
        plan->shaping.spaces[plan->shaping.space_count++].axes = group->looped;
    qi_layout dense;
    qi_layout_dense(&dense, shape);
    group->leader_map = leader_map(group, shape, 0, dense.strides, 0);
}

/* The axis that a sum keeps becomes the loop, and its rows space 0. */
static void lower_total(qi_group *group)
{
    const qi_node *sum = group->request.roots[0];
    qi_node *terms = qi_node_input(sum, 0);
    const qn_shape *shape = &terms->layout.shape;
    int64_t strides[QN_MAX_RANK] = {0}, stride = sum->size;
    uint32_t axis = 1;
    group->looped = 0;
    for (int j = 0; j < shape->rank; j++) {
        group->looped |= shape->dims[j] > 1 && !(sum->axes >> j & 1) ? axis : 0;
        axis <<= shape->dims[j] > 1;
    }
    for (int j = shape->rank - 1; j >= 0; j--) {
        strides[j] = sum->axes >> j & 1 ? stride : 1;
        stride *= sum->axes >> j & 1 ? shape->dims[j] : 1;
    }
    qi_survey(terms, group->stamp);
    start_plan(group, shape);
    int step = lower_at(group, terms, (site){{group->leader_map, -1}});
    group->target = qi_add_buffer(group, NULL, sum->dtype);
    add_store_step(group, step, leader_map(group, shape, 0, strides, 0), group->target);
    group->plan.shaping.totalled = group->plan.step_count;
}

static void lower_roots(qi_group *group)
{
    const qi_request *request = &group->request;
    for (int i = 0; i < request->count; i++)
        qi_survey(request->roots[i], group->stamp);
    qi_node *leader = request->roots[0];
    if (request->purpose == QI_TO_UPDATE) {
        leader = qi_node_input(leader, 1);
        qi_survey(leader, group->stamp);
    }
    /* A reshape of a reduction goes by the axes of that reduction. */
    bool follows_anchor = request->purpose == QI_TO_STORE && leader->visit.anchor &&
                          leader->visit.anchor->kind == QI_NODE_REDUCE;
    const qn_shape *shape = &(follows_anchor ? leader->visit.anchor : leader)->layout.shape;
    start_plan(group, shape);
    if (request->purpose == QI_TO_READ) {
        for (int i = 0; i < request->count; i++)
            group->steps[i] = lower_at(group, request->roots[i], (site){{group->leader_map, -1}});
        return;
    }
    group->target = store_whole(group, request->roots[0], shape);
    for (int i = 1; i < request->count && !group->need_count; i++)
        try_joining(group, request->roots[i], shape);
}

/* Several passes cannot be split among groups, so they need many rows or short ones. Otherwise the
 * folds that come first, apart from those of the leader's own loop, become needs. */
static void check_passes(qi_group *group)
{
    qi_plan *plan = &group->plan;
    int most_folds = qi_plan_order_loops(plan);
    group->overflowed |= most_folds > QI_MAX_FOLDS;
    if (plan->shaping.loop_count < 2)
        return;
    int64_t rows = qi_plan_size(plan, qi_outer_axes(plan));
    bool suits = true;
    int last_pass = 0;
    for (const qi_shared_fold *fold = group->folds; fold < group->folds + group->fold_count;
         fold++) {
        bool is_shared = qi_step_is_outer(plan, &plan->steps[fold->step]);
        int64_t length = qi_reduced_count(fold->node);
        suits &= is_shared ? qi_suits_passes(group->costs, fold->node, rows, length)
                           : qi_suits_inner_loop(group->costs, fold->node,
                                                 qi_plan_size(plan, plan->steps[fold->step].axes &
                                                                        ~qi_outer_axes(plan)));
    }
    qi_loop loop;
    for (int i = 0; i < plan->step_count; i++)
        if (qi_step_loop(plan, &plan->steps[i], &loop))
            last_pass = (int)qi_max(last_pass, loop.pass);
    int spared = -1;
    for (const qi_shared_fold *fold = group->folds;
         !suits && fold < group->folds + group->fold_count; fold++) {
        if (!qi_step_loop(plan, &plan->steps[fold->step], &loop) || loop.pass > 0)
            continue;
        spared = spared < 0 && last_pass == 0 ? loop.space : spared;
        if (loop.space != spared)
            qi_add_need(group, with_its_work(group, fold->node, fold->crest),
                        "its rows are too few and too long for one team each");
    }
}

static void conclude(qi_group *group)
{
    if (group->template_node && group->fold_count)
        qi_add_need(group, with_its_work(group, group->template_node, group->template_crest),
                    "a reduction does not run inside the kernel that writes it");
    if (!group->need_count)
        qi_choose_stores(group);
    if (!group->need_count && !group->overflowed)
        check_passes(group);
}

void qi_form_group(qi_group *group, const qi_request *request, const qi_costs *costs,
                   uint64_t *stamps)
{
    group->request = *request;
    group->costs = costs;
    group->looped = group->unrolled = 0;
    group->is_wide = false;
    group->may_unroll = request->purpose != QI_TO_READ;
    do {
        group->stamp = ++*stamps;
        (request->purpose == QI_TO_TOTAL ? lower_total : lower_roots)(group);
        if (!group->restarts && !group->overflowed)
            conclude(group);
        if (group->restarts || group->need_count)
            continue;
        if (group->overflowed && group->unrolled) {
            group->unrolled = 0;
            group->may_unroll = false;
            group->restarts = true;
        } else if (group->largest > MOST_NARROW_SIZE && !group->is_wide) {
            group->is_wide = group->restarts = true;
        }
    } while (group->restarts);
}
