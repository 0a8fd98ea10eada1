/* Spline interpolation as lazy operations, which fuse into one kernel with the making of the
 * coordinates and the use of the result. */
#include "topics/ndimage/interpolate.h"

#include "array/elementwise.h"
#include "gradient/rules.h"
#include "topics/common/kernels.h"
#include "topics/ndimage/spline.h"

#include <quern/elementwise.h>
#include <quern/view.h>
#include <string.h>

/* For the modes whose prefilter has no closed form, SciPy extends the array by this much. */
enum { PREFILTER_MARGIN = 12 };

/* The taps of the points along one axis. */
typedef struct axis_taps {
    qn_array offsets[QI_HIGHEST_SPLINE + 1]; /* in the flattened array, and always in range */
    qn_array weights[QI_HIGHEST_SPLINE + 1];
    qn_array inside[QI_HIGHEST_SPLINE + 1]; /* for grid-constant: whether the tap is in the array */
} axis_taps;

typedef struct sampling {
    const qi_interpolation *work;
    qn_array elements; /* flattened */
    qn_array fill;
    qn_dtype dtype, index_type;
    axis_taps taps[QN_MAX_RANK];
} sampling;

static qn_array constant(qn_context *ctx, double value)
{
    return qi_literal(ctx, qi_scalar_real(value));
}

/* `x` less the whole periods that lie between `start` and it. */
static qn_array within_period(qn_array x, double start, double period)
{
    qn_context *ctx = x.context;
    qn_array length = qn_scalar(ctx, period);
    qn_array from_start = start == 0 ? x : qn_subtract(x, constant(ctx, start));
    return qn_subtract(x, qn_multiply(qn_floor(qn_divide(from_start, length)), length));
}

/* Brings coordinates to within an element of the axis, or for grid-constant to where the taps just
 * miss it. Those that have no place there become NaN. */
static qn_array fold_coordinates(qn_array x, int64_t length, qn_extend_mode mode, int order)
{
    qn_context *ctx = x.context;
    double last = (double)(length - 1);
    if (mode == QN_EXTEND_CONSTANT)
        return x;
    if (mode == QN_EXTEND_GRID_CONSTANT || mode == QN_EXTEND_NEAREST)
        return qn_clip(x, constant(ctx, -order - 1), qn_scalar(ctx, last + order + 1));
    if (length == 1)
        return qn_multiply(x, constant(ctx, 0));
    if (mode == QN_EXTEND_GRID_WRAP)
        return within_period(x, 0, (double)length);
    if (mode == QN_EXTEND_WRAP) {
        qn_array end = qn_scalar(ctx, last);
        return qn_where(qn_equal(x, end), end, within_period(x, 0, last));
    }
    double start = mode == QN_EXTEND_REFLECT ? -0.5 : 0, end = last - start;
    x = within_period(x, start, 2 * (end - start));
    /* Short of a whole element past the end, folding the taps is enough. Leaving those coordinates
     * alone rounds a half to the same side as SciPy. */
    qn_array is_beyond = qn_greater_equal(x, qn_scalar(ctx, (double)length));
    return qn_where(is_beyond, qn_subtract(qn_scalar(ctx, 2 * end), x), x);
}

/* How the spline's coefficients continue past the ends. */
static qn_extend_mode spline_mode(qn_extend_mode mode)
{
    if (mode == QN_EXTEND_REFLECT || mode == QN_EXTEND_NEAREST)
        return QN_EXTEND_REFLECT;
    return mode == QN_EXTEND_GRID_WRAP ? QN_EXTEND_WRAP : QN_EXTEND_MIRROR;
}

/* Takes the indices of taps, which are at most a few places outside the axis, to their elements.
 * Each form ends in a clamp, so that even the index that is made of a NaN reads within the array.
 */
static qn_array fold_taps(qn_array index, qn_array last, int64_t length, qn_extend_mode mode,
                          int order)
{
    static const qi_op CLAMPED = {"clamped", 2, .integer = "clamp($0, ($V)0, $1)"};
    static const qi_op REFLECTED = {
        "reflected", 2, .integer = "$0 < ($V)0 ? ~$0 : $0 > $1 ? $1 - ($0 - $1 - 1) : $0"};
    static const qi_op MIRRORED = {"mirrored", 2,
                                   .integer = "$0 < ($V)0 ? -$0 : $0 > $1 ? $1 - ($0 - $1) : $0"};
    static const qi_op WRAPPED = {
        "wrapped", 2, .integer = "$0 < ($V)0 ? $0 + $1 + 1 : $0 > $1 ? $0 - $1 - 1 : $0"};
    qn_array operands[] = {index, last};
    bool clamps = mode == QN_EXTEND_GRID_CONSTANT || mode == QN_EXTEND_NEAREST;
    /* Up to order 1, the other modes' tap past an end repeats that end, or has no weight. */
    clamps |= order <= 1 && mode != QN_EXTEND_MIRROR && mode != QN_EXTEND_GRID_WRAP;
    if (!clamps) {
        mode = spline_mode(mode);
        const qi_op *fold = mode == QN_EXTEND_REFLECT  ? &REFLECTED
                            : mode == QN_EXTEND_MIRROR ? &MIRRORED
                                                       : &WRAPPED;
        /* On a very short axis, a tap can pass an end more than once. */
        int folds = length > 4 ? 1 : 4;
        for (int i = 0; i < folds; i++)
            operands[0] = qi_elementwise(NULL, fold, operands);
    }
    return qi_elementwise(NULL, &CLAMPED, operands);
}

/* Finds the taps along one axis, and gives whether each point has a place on it. */
static qn_array find_taps(sampling *self, int axis, qn_array x, int64_t length, int64_t stride)
{
    static const qi_op WITHIN = {"within", 2, QI_RULE_COMPARE, .result = QI_RESULT_BOOL,
                                 .real = "($0 >= K(0.0)) & ($0 <= $1)"};
    qn_context *ctx = x.context;
    qn_extend_mode mode = self->work->options.mode;
    int order = self->work->order;
    x = fold_coordinates(x, length, mode, order);
    qn_array has_place;
    if (mode == QN_EXTEND_CONSTANT)
        has_place =
            qi_elementwise(NULL, &WITHIN, (qn_array[]){x, qn_scalar(ctx, (double)(length - 1))});
    else
        has_place = qn_equal(x, x);

    /* The pieces of a spline of even order begin halfway between elements. */
    if (order % 2 == 0)
        x = qn_add(x, constant(ctx, 0.5));
    qn_array piece = qn_floor(x);
    qn_array fraction = order > 0 ? qi_converted(qn_subtract(x, piece), self->dtype) : x;
    qn_array centre = qn_astype(piece, self->index_type);
    qn_array last = qn_scalar_int(ctx, length - 1);
    qn_array step = stride > 1 ? qn_scalar_int(ctx, stride) : qi_no_array(ctx);
    axis_taps *taps = &self->taps[axis];
    for (int tap = 0; tap <= order; tap++) {
        int shift = tap - order / 2;
        qn_array index = shift ? qn_add(centre, qi_literal(ctx, qi_scalar_int(shift))) : centre;
        qn_array place = fold_taps(index, last, length, mode, order);
        taps->offsets[tap] = stride > 1 ? qn_multiply(place, step) : place;
        if (order > 0)
            taps->weights[tap] = qi_spline_weight(fraction, order, tap);
        if (mode == QN_EXTEND_GRID_CONSTANT)
            taps->inside[tap] = qn_equal(place, index);
    }
    return has_place;
}

static qn_array elements_at(const sampling *self, qn_array positions)
{
    qn_context *ctx = self->elements.context;
    qi_node *source = qi_read(ctx, self->elements);
    qn_array values = qi_wrap(ctx, qi_node_gather(source, qi_read(ctx, positions)));
    return qi_converted(values, self->dtype);
}

/* The interpolation along the axes from `axis` on. `base` is what the others add to the position,
 * or an empty handle. */
static qn_array sum_taps(const sampling *self, int axis, qn_array base)
{
    const qi_interpolation *work = self->work;
    if (axis == work->count)
        return elements_at(self, base);
    const axis_taps *taps = &self->taps[axis];
    qn_array sum = qi_no_array(self->elements.context);
    for (int tap = 0; tap <= work->order; tap++) {
        qn_array position = base.generation ? qn_add(base, taps->offsets[tap]) : taps->offsets[tap];
        qn_array term = sum_taps(self, axis + 1, position);
        if (work->options.mode == QN_EXTEND_GRID_CONSTANT)
            term = qn_where(taps->inside[tap], term, self->fill);
        if (work->order > 0)
            term = qn_multiply(term, taps->weights[tap]);
        sum = tap ? qn_add(sum, term) : term;
    }
    return sum;
}

/* The spline's coefficients. They begin *margin elements before the array. */
static qn_array prefiltered(qn_array a, double cval, const qi_interpolation *work, int *margin)
{
    qn_extend_mode mode = work->options.mode;
    a = qn_astype(a, qi_summing_type(a.context, qn_dtype_of(a)));
    if (mode == QN_EXTEND_NEAREST || mode == QN_EXTEND_GRID_CONSTANT) {
        int64_t widths[2 * QN_MAX_RANK] = {0};
        *margin = PREFILTER_MARGIN;
        for (int i = 0; i < 2 * work->count; i++)
            widths[i] = PREFILTER_MARGIN;
        a = qi_extend(a, widths, mode == QN_EXTEND_NEAREST ? mode : QN_EXTEND_CONSTANT, cval);
    }
    return qi_spline_coefficients(a, work->count, work->order, spline_mode(mode));
}

static qn_array interpolate_real(qn_array a, double cval, const void *settings)
{
    const qi_interpolation *work = settings;
    qn_context *ctx = a.context;
    int margin = 0;
    if (work->order > 1 && !(work->options.flags & QN_WARP_NO_PREFILTER))
        a = prefiltered(a, cval, work, &margin);
    qn_shape shape = qn_shape_of(a);
    sampling self = {work, qn_ravel(a), .dtype = qn_dtype_of(a)};
    if (ctx->status)
        return qi_no_array(ctx);
    if (work->order > 0)
        self.dtype = qi_summing_type(ctx, self.dtype);
    self.index_type = qi_place_type(qi_shape_size(&shape));
    self.fill = qi_wrap(ctx, qi_node_scalar(qi_nearest_value(cval, self.dtype), &(qn_shape){0}));

    qi_layout layout;
    qi_layout_dense(&layout, &shape);
    qn_array has_place = qi_no_array(ctx);
    for (int axis = 0; axis < work->count; axis++) {
        qn_array x = work->coordinates[axis];
        if (margin)
            x = qn_add(x, constant(ctx, margin));
        qn_array holds = find_taps(&self, axis, x, shape.dims[axis], layout.strides[axis]);
        has_place = axis ? qn_logical_and(has_place, holds) : holds;
    }
    qn_array channel = qi_no_array(ctx);
    if (work->count < shape.rank) {
        int64_t channels = layout.strides[work->count - 1];
        channel = qn_reshape(qn_arange_int(ctx, self.index_type, 0, channels, 1),
                             qn_shape_from(shape.rank - work->count, shape.dims + work->count));
    }
    return qn_where(has_place, sum_taps(&self, 0, channel), self.fill);
}

/* The inputs are the array, and then the coordinates along each axis. */
typedef struct parameters {
    double cval;
    int32_t mode, order, count;
    uint32_t flags;
} parameters;

static qn_array by_taps(const void *given, const qn_array *inputs)
{
    const parameters *p = given;
    qi_interpolation work = {
        {.mode = (qn_extend_mode)p->mode, .flags = p->flags}, p->order, p->count};
    memcpy(work.coordinates, inputs + 1, (size_t)p->count * sizeof *inputs);
    qn_array result = qi_map_parts(interpolate_real, inputs[0], p->cval, &work);
    return p->order > 0 ? qi_from_sums(result, qn_dtype_of(inputs[0])) : result;
}

static void expand(qn_context *ctx, const void *given, const qn_array *inputs, qn_array *outputs)
{
    (void)ctx;
    outputs[0] = by_taps(given, inputs);
}

static void interpolate_vjp(qn_context *ctx, const qi_vjp *call)
{
    qi_vjp_through(ctx, call, by_taps);
}

/* As a primitive, its dozens of nodes are built when a schedule is planned, and not at each call.
 */
qn_array qi_interpolate(qn_array a, const qi_interpolation *work, qi_spec result)
{
    static const qi_primitive INTERPOLATE = {"interpolate", QI_FUSION_OPAQUE, .body = expand,
                                             .vjp = interpolate_vjp};
    const parameters p = {work->options.cval, (int32_t)work->options.mode, work->order, work->count,
                          work->options.flags};
    qn_array inputs[QN_MAX_RANK + 1] = {a};
    memcpy(inputs + 1, work->coordinates, (size_t)work->count * sizeof *inputs);
    return qi_apply_for_one(&INTERPOLATE, &p, sizeof p, inputs, work->count + 1, result);
}
