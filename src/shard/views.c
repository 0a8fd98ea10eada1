/* Views of sharded arrays, and writes to them.
 *
 * Call a place along the split axis a row. A view is split along its axis that steps over the most
 * rows, and each slab of that axis goes to the rank that has its first element. That one rule
 * serves slices, transposes, diagonals and reshapes. */
#include "shard/views.h"

#include <quern/view.h>
#include <stdlib.h>

static void index_of(int64_t position, const qn_shape *shape, int64_t *index)
{
    for (int axis = shape->rank - 1; axis > 0; axis--) {
        index[axis] = position % shape->dims[axis];
        position /= shape->dims[axis];
    }
    index[0] = position;
}

bool qi_layout_through(qi_layout *layout, const qi_layout *base)
{
    if (qi_layout_is_dense(base)) {
        layout->offset += base->offset;
        return true;
    }
    const qn_shape *shape = &base->shape;
    int64_t start[QN_MAX_RANK], low[QN_MAX_RANK], high[QN_MAX_RANK], next[QN_MAX_RANK];
    index_of(layout->offset, shape, start);
    qi_layout result = {layout->shape, base->offset};
    for (int i = 0; i < shape->rank; i++) {
        low[i] = high[i] = start[i];
        result.offset += start[i] * base->strides[i];
    }
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t steps = layout->shape.dims[axis] - 1;
        index_of(layout->offset + (steps ? layout->strides[axis] : 0), shape, next);
        for (int i = 0; i < shape->rank; i++) {
            int64_t step = next[i] - start[i];
            result.strides[axis] += step * base->strides[i];
            *(step < 0 ? &low[i] : &high[i]) += step * steps;
        }
    }
    for (int i = 0; i < shape->rank; i++)
        if (low[i] < 0 || high[i] >= shape->dims[i])
            return false;
    *layout = result;
    return true;
}

/* The shape as three axes: those before `axis`, that one, and those after it. */
static qn_shape around(const qn_shape *shape, int axis)
{
    qn_shape three = {3, {1, shape->dims[axis], 1}};
    for (int i = 0; i < shape->rank; i++)
        if (i != axis)
            three.dims[i < axis ? 0 : 2] *= shape->dims[i];
    return three;
}

/* A view in the positions that the array would have with its split axis first. */
typedef struct row_map {
    qi_layout layout;
    int64_t row;    /* the elements of one */
    int axis;       /* along which the view is split, or -1 if it lies within a row */
    int64_t lowest; /* of the positions at the first place along that axis */
    int64_t span;   /* from there to the highest */
} row_map;

static void measure(row_map *map)
{
    map->lowest = map->layout.offset;
    map->span = 0;
    for (int axis = 0; axis < map->layout.shape.rank; axis++) {
        int64_t reach = map->layout.strides[axis] * (map->layout.shape.dims[axis] - 1);
        if (axis != map->axis) {
            map->lowest += qi_min(reach, 0);
            map->span += llabs(reach);
        }
    }
}

/* Within one row, A[:1] still has the split axis and A[0] has not. */
static int choose_axis(const row_map *map, int array_rank)
{
    const qi_layout *layout = &map->layout;
    bool is_one_row = map->lowest / map->row == (map->lowest + map->span) / map->row;
    if (is_one_row && map->row == 1 && layout->shape.rank < array_rank)
        return -1;
    int best = -1;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t stride = llabs(layout->strides[axis]);
        bool is_long = layout->shape.dims[axis] > 1;
        bool suits = stride && (is_one_row ? !is_long && stride >= map->row : is_long);
        if (suits && (best < 0 || stride > llabs(layout->strides[best])))
            best = axis;
    }
    return best;
}

static bool map_rows(const qi_layout *layout, const qn_shape *shape, int axis, row_map *map)
{
    qn_shape three = around(shape, axis);
    *map = (row_map){*layout, three.dims[0] * three.dims[2], -1};
    if (!qi_layout_through(&map->layout, &(qi_layout){three, 0, {three.dims[2], map->row, 1}}))
        return false;
    measure(map);
    map->axis = choose_axis(map, shape->rank);
    measure(map);
    return true;
}

/* The rows that a range of the view reads. Without an axis, the view has one place. */
static qi_range rows_of(const row_map *map, qi_range places)
{
    if (!qi_range_length(places))
        return places;
    int64_t stride = map->axis < 0 ? 0 : map->layout.strides[map->axis];
    int64_t first = places.first * stride, last = (places.end - 1) * stride;
    return (qi_range){(map->lowest + qi_min(first, last)) / map->row,
                      (map->lowest + qi_max(first, last) + map->span) / map->row + 1};
}

static int64_t length_of(const row_map *map)
{
    return map->axis < 0 ? 1 : map->layout.shape.dims[map->axis];
}

/* The places of the view whose lowest position is in these rows, or at most `slack` before them. */
static qi_range places_in(const row_map *map, qi_range rows, int64_t slack)
{
    if (!qi_range_length(rows))
        return rows;
    int64_t stride = map->axis < 0 ? 1 : map->layout.strides[map->axis];
    int64_t low = rows.first * map->row - slack - map->lowest;
    int64_t high = rows.end * map->row - 1 - map->lowest;
    int64_t first = -qi_divide_down(stride > 0 ? -low : high, llabs(stride));
    int64_t last = qi_divide_down(stride > 0 ? high : -low, llabs(stride));
    return qi_overlap((qi_range){first, last + 1}, (qi_range){0, length_of(map)});
}

qi_range qi_range_read(const qi_layout *layout, const qn_shape *shape, int axis)
{
    row_map map;
    if (!map_rows(layout, shape, axis, &map))
        return (qi_range){0, shape->dims[axis]};
    return rows_of(&map, (qi_range){0, length_of(&map)});
}

bool qi_layout_in_range(qi_layout *layout, const qn_shape *shape, int axis, qi_range range)
{
    qn_shape three = around(shape, axis);
    int64_t inner = three.dims[2];
    const qi_layout part = {
        three, -range.first * inner, {qi_range_length(range) * inner, inner, 1}};
    return qi_layout_through(layout, &part);
}

/* The layout of some places of the view, in an array that holds only `rows`. */
static qi_layout local_layout(qi_layout layout, const row_map *map, qi_range places,
                              const qn_shape *shape, int axis, qi_range rows)
{
    if (map->axis >= 0) {
        layout.shape.dims[map->axis] = qi_range_length(places);
        layout.offset += places.first * layout.strides[map->axis];
    }
    if (qi_range_length(places))
        qi_layout_in_range(&layout, shape, axis, rows);
    else
        qi_layout_dense(&layout, &(qn_shape){layout.shape.rank});
    return layout;
}

/* The split of a view, and the rows that each rank needs for its part. */
typedef struct plan {
    qi_split *places;
    const qi_split *rows;
} plan;

static plan plan_reading(qn_context *ctx, const row_map *map, const qi_split *split)
{
    qi_split *places = qi_new_split(ctx, map->axis, length_of(map));
    qi_split *rows = qi_new_split(ctx, split->axis, split->length);
    for (int rank = 0; rank < split->count; rank++) {
        qi_range own = map->axis < 0 ? (qi_range){0, 1} : places_in(map, split->ranges[rank], 0);
        places->ranges[rank] = own;
        rows->ranges[rank] = rows_of(map, own);
    }
    return (plan){places, qi_split_contains(split, rows) ? split : rows};
}

const qi_split *qi_view_in_place(qn_context *ctx, const qn_shape *shape, const qi_split *split,
                                 qi_layout *layout)
{
    row_map map;
    if (qi_shape_size(&layout->shape) == 0 || !map_rows(layout, shape, 0, &map) || map.axis < 0)
        return NULL;
    plan p = plan_reading(ctx, &map, split);
    if (p.rows != split || ctx->status)
        return NULL;
    qn_shape local = qi_local_shape(ctx, layout->shape, p.places);
    *layout = local_layout(*layout, &map, qi_own_range(ctx, p.places), shape, 0,
                           qi_own_range(ctx, split));
    layout->shape = local;
    return p.places;
}

/* Strides can always say where a view is among rows that come first. */
static qi_sharded mapped(const qi_sharded *a, const qi_layout *layout, const qn_shape *shape,
                         row_map *map)
{
    if (map_rows(layout, shape, a->split->axis, map))
        return *a;
    map_rows(layout, shape, 0, map);
    return qi_resplit(a, qi_fair_split(a->local.context, 0, shape->dims[0]));
}

qi_sharded qi_sharded_view(const qi_sharded *a, const qi_layout *layout)
{
    qn_context *ctx = a->local.context;
    qn_shape shape = qi_whole_shape(a);
    if (ctx->status)
        return *a;
    row_map map;
    const qi_sharded source = mapped(a, layout, &shape, &map);
    plan p = plan_reading(ctx, &map, source.split);
    qn_array rows = qi_part_for(&source, p.rows);
    qi_sharded view = {qi_no_array(ctx), map.axis < 0 ? NULL : p.places};
    if (ctx->status)
        return view;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        view.repeats |= (uint32_t)(!layout->strides[axis] && layout->shape.dims[axis] > 1) << axis;
    qi_range own = qi_own_range(ctx, p.places);
    if (!qi_range_length(own)) {
        view.local =
            qn_zeros(ctx, qn_dtype_of(rows), qi_local_shape(ctx, layout->shape, view.split));
        return view;
    }
    const qi_layout local =
        local_layout(*layout, &map, own, &shape, source.split->axis, qi_own_range(ctx, p.rows));
    view.local = qi_wrap_as_it_is(ctx, qi_node_view(qi_read(ctx, rows), &local));
    return view;
}

/* A rank writes every place of the view that touches its rows. One that also touches another rank's
 * is written on both, each time to a few more rows than are kept. */
static plan plan_writing(qn_context *ctx, const row_map *map, const qi_split *split)
{
    qi_split *places = qi_new_split(ctx, map->axis, length_of(map));
    qi_split *rows = qi_split_along(ctx, split, split->axis);
    for (int rank = 0; rank < split->count; rank++) {
        qi_range own = split->ranges[rank];
        places->ranges[rank] = places_in(map, own, map->span);
        qi_range touched = rows_of(map, places->ranges[rank]);
        if (qi_range_length(touched))
            rows->ranges[rank] =
                (qi_range){qi_min(own.first, touched.first), qi_max(own.end, touched.end)};
    }
    return (plan){places, rows};
}

qi_sharded qi_sharded_update(const qi_sharded *a, const qi_sharded *value, qi_layout layout)
{
    qn_context *ctx = a->local.context;
    qn_shape shape = qi_whole_shape(a);
    /* The layout counts the two parts of each complex element. */
    if (qn_dtype_of(a->local) != qn_dtype_of(value->local)) {
        if (shape.rank < QN_MAX_RANK)
            shape.dims[shape.rank++] = 2;
        else
            qi_raise(ctx, QN_ERROR_LIMIT, "a sharded complex array has too many axes for this");
    }
    if (ctx->status)
        return *a;
    row_map map;
    const qi_sharded target = mapped(a, &layout, &shape, &map);
    int axis = target.split->axis;
    plan p = plan_writing(ctx, &map, target.split);
    qn_array values = map.axis < 0 ? qi_whole(value) : qi_part_for(value, p.places);
    qn_array rows = qi_part_for(&target, p.rows);
    qi_range places = qi_own_range(ctx, p.places), held = qi_own_range(ctx, p.rows);
    if (ctx->status || !qi_range_length(places))
        return (qi_sharded){rows, target.split};
    layout = local_layout(layout, &map, places, &shape, axis, held);
    qi_node *base = qi_read(ctx, rows);
    if (base && base->kind == QI_NODE_SCALAR)
        base = qi_node_copy(base);
    rows = qi_wrap_as_it_is(ctx, qi_node_update(base, qi_read(ctx, values), &layout, false));
    qi_range own = qi_own_range(ctx, target.split);
    return (qi_sharded){qn_slice(rows, axis, own.first - held.first, own.end - held.first, 1),
                        target.split};
}
