/* Scalars, and arrays whose values follow from a rule. */
#include "array/array.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/view.h>

static qn_array weak(qn_context *ctx, const char *operation, qi_scalar value)
{
    return qi_enter(ctx, operation) ? qi_wrap(ctx, qi_node_weak(value, false)) : qi_no_array(ctx);
}

qn_array qn_scalar(qn_context *ctx, double value)
{
    return weak(ctx, __func__, qi_scalar_real(value));
}

qn_array qn_literal(qn_array scalar)
{
    qi_scalar value;
    if (!qi_enter(scalar.context, __func__))
        return qi_no_array(scalar.context);
    return qi_weak_value(scalar, &value) ? qi_literal(scalar.context, value)
                                         : qi_own_handle(scalar);
}

qn_array qn_scalar_bool(qn_context *ctx, bool value)
{
    return weak(ctx, __func__, qi_scalar_bool(value));
}

qn_array qn_scalar_int(qn_context *ctx, int64_t value)
{
    return weak(ctx, __func__, qi_scalar_int(value));
}

qn_array qn_scalar_uint(qn_context *ctx, uint64_t value)
{
    return weak(ctx, __func__, qi_scalar_uint(value));
}

qn_array qn_scalar_complex(qn_context *ctx, double real, double imag)
{
    return weak(ctx, __func__, qi_scalar_complex(real, imag));
}

static qn_array filled(qn_context *ctx, const char *operation, qn_dtype dtype, qn_shape shape,
                       double value)
{
    qi_scalar scalar = qi_scalar_real(value);
    if (!qi_enter(ctx, operation) || !qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    if (!qi_scalar_fits(scalar, dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "%s does not fit %s", qi_scalar_show(scalar).text,
                 qi_types[dtype].name);
    return qi_wrap(ctx, qi_node_scalar(qi_scalar_cast(scalar, dtype), &shape));
}

static qn_array filled_like(const char *operation, qn_array a, double value)
{
    const qi_array *array = qi_array_enter(operation, a);
    if (!array)
        return qi_no_array(a.context);
    qn_array result = filled(a.context, operation, qi_fit(a.context, qi_array_dtype(array)),
                             array->layout.shape, value);
    return qi_split_like(result, a);
}

static qn_array allocated(qn_context *ctx, qn_dtype dtype, const qn_shape *shape)
{
    if (!qi_check_new(ctx, &dtype, shape))
        return qi_no_array(ctx);
    return qi_wrap_buffer(ctx, dtype, shape, qi_buffer_for(ctx, dtype, qi_shape_size(shape)));
}

qn_array qn_empty(qn_context *ctx, qn_dtype dtype, qn_shape shape)
{
    return qi_enter(ctx, __func__) ? allocated(ctx, dtype, &shape) : qi_no_array(ctx);
}

qn_array qn_zeros(qn_context *ctx, qn_dtype dtype, qn_shape shape)
{
    return filled(ctx, __func__, dtype, shape, 0);
}

qn_array qn_ones(qn_context *ctx, qn_dtype dtype, qn_shape shape)
{
    return filled(ctx, __func__, dtype, shape, 1);
}

qn_array qn_full(qn_context *ctx, qn_dtype dtype, qn_shape shape, double value)
{
    return filled(ctx, __func__, dtype, shape, value);
}

qn_array qn_empty_like(qn_array a)
{
    const qi_array *array = qi_array_enter(__func__, a);
    if (!array)
        return qi_no_array(a.context);
    if (array->storage->node->is_global)
        return filled_like(__func__, a, 0);
    return allocated(a.context, qi_fit(a.context, qi_array_dtype(array)), &array->layout.shape);
}

qn_array qn_zeros_like(qn_array a)
{
    return filled_like(__func__, a, 0);
}

qn_array qn_ones_like(qn_array a)
{
    return filled_like(__func__, a, 1);
}

qn_array qn_full_like(qn_array a, double value)
{
    return filled_like(__func__, a, value);
}

static qn_array positions(qn_context *ctx, qn_dtype dtype, int64_t count)
{
    qn_shape shape = QN_SHAPE(count);
    if (ctx->status || !qi_check_new(ctx, &dtype, &shape))
        return qi_no_array(ctx);
    return qi_wrap(ctx, qi_node_position(dtype, &shape));
}

/* first + i * step, computed in `dtype`. */
static qn_array progression(qn_context *ctx, qn_dtype dtype, qi_scalar first, qi_scalar step,
                            int64_t count)
{
    qn_array values = positions(ctx, dtype, count);
    if (qi_scalar_to_double(step) != 1)
        values = qn_multiply(values, qi_wrap(ctx, qi_node_argument(step, dtype)));
    if (qi_scalar_to_double(first) != 0 || qi_scalar_to_double(step) < 0)
        values = qn_add(values, qi_wrap(ctx, qi_node_argument(first, dtype)));
    return values;
}

/* As in NumPy, the first two values are rounded to the type, and their difference is the step. */
static qn_array range(qn_context *ctx, qn_dtype dtype, qi_scalar first, qi_scalar second,
                      int64_t count)
{
    if (dtype == QN_BOOL)
        qi_raise(ctx, QN_ERROR_TYPE, "a range cannot be of bool; compare a range of integers");
    else if (count > 0 && !qi_scalar_fits(first, dtype))
        qi_raise(ctx, QN_ERROR_TYPE, "the start %s does not fit %s", qi_scalar_show(first).text,
                 qi_types[dtype].name);
    qn_dtype real = qi_types[dtype].component;
    first = qi_scalar_cast(first, real);
    second = qi_scalar_cast(second, real);
    qi_scalar step =
        qi_is_float(real)
            ? qi_scalar_real(count > 1 ? second.real - first.real : 1)
            : qi_scalar_int((int64_t)((uint64_t)second.integer - (uint64_t)first.integer));
    return qn_astype(progression(ctx, qi_computed_as(real), first, step, count), dtype);
}

qn_array qn_arange(qn_context *ctx, qn_dtype dtype, double start, double stop, double step)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    double steps = (stop - start) / step;
    if (step == 0 || isnan(steps) || steps > (double)QI_MAX_SIZE)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "a range from %g to %g in steps of %g has no usable length", start, stop, step);
    if (ctx->status || !qi_check_new(ctx, &dtype, &(qn_shape){0}))
        return qi_end(&call, qi_no_array(ctx));
    int64_t count =
        steps > 0 ? (int64_t)ceil(steps) : steps == 0 && stop != start && !signbit(steps);
    return qi_end(&call,
                  range(ctx, dtype, qi_scalar_real(start), qi_scalar_real(start + step), count));
}

qn_array qn_arange_int(qn_context *ctx, qn_dtype dtype, int64_t start, int64_t stop, int64_t step)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    uint64_t count = 0;
    if (step > 0 && stop > start)
        count = ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step + 1;
    else if (step < 0 && stop < start)
        count = ((uint64_t)start - (uint64_t)stop - 1) / -(uint64_t)step + 1;
    if (step == 0 || count > (uint64_t)QI_MAX_SIZE)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "a range from %lld to %lld in steps of %lld has no usable length",
                 (long long)start, (long long)stop, (long long)step);
    qi_scalar last = qi_scalar_int((int64_t)((uint64_t)start + (count - 1) * (uint64_t)step));
    if (dtype == QN_DEFAULT_DTYPE) {
        dtype = qi_fit(ctx, QN_I64);
        if (count && !qi_scalar_fits(last, dtype))
            dtype = QN_I64;
    }
    if (ctx->status || !qi_check_dtype(ctx, dtype))
        return qi_end(&call, qi_no_array(ctx));
    qi_scalar second = qi_scalar_int((int64_t)((uint64_t)start + (uint64_t)step));
    return qi_end(&call, range(ctx, dtype, qi_scalar_int(start), second, (int64_t)count));
}

static qn_array spaced(qn_context *ctx, const char *operation, qn_dtype dtype, double start,
                       double stop, int64_t count, bool with_stop)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return qi_no_array(ctx);
    qn_shape shape = QN_SHAPE(count);
    if (!qi_check_new(ctx, &dtype, &shape))
        return qi_end(&call, qi_no_array(ctx));
    int64_t steps = count - with_stop;
    qi_scalar step = qi_scalar_real((stop - start) / (double)qi_max(steps, 1));
    qn_array values = progression(ctx, qi_fit(ctx, QN_F64), qi_scalar_real(start), step, count);
    if (with_stop && count > 1) {
        qn_array place = positions(ctx, count > INT32_MAX ? QN_I64 : QN_I32, count);
        values = qn_where(qn_equal(place, qn_scalar_int(ctx, steps)), qn_scalar(ctx, stop), values);
    }
    return qi_end(&call, qn_astype(qi_is_integer(dtype) ? qn_floor(values) : values, dtype));
}

qn_array qn_linspace(qn_context *ctx, qn_dtype dtype, double start, double stop, int64_t count)
{
    return spaced(ctx, __func__, dtype, start, stop, count, true);
}

qn_array qn_linspace_open(qn_context *ctx, qn_dtype dtype, double start, double stop, int64_t count)
{
    return spaced(ctx, __func__, dtype, start, stop, count, false);
}

qn_array qn_eye(qn_context *ctx, qn_dtype dtype, int64_t rows, int64_t columns, int64_t offset)
{
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_shape shape = QN_SHAPE(rows, columns);
    if (!qi_check_new(ctx, &dtype, &shape))
        return qi_end(&call, qi_no_array(ctx));
    qn_dtype index = qi_max(rows, columns) > INT32_MAX ? QN_I64 : QN_I32;
    qn_array above =
        qn_subtract(positions(ctx, index, columns), qn_expand_dims(positions(ctx, index, rows), 1));
    return qi_end(&call, qn_astype(qn_equal(above, qn_scalar_int(ctx, offset)), dtype));
}
