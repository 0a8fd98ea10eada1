/* Turns a formula's last value into the arrays that its caller gets. */
#include "formula/results.h"

#include "formula/intercept.h"

/* A list that holds an interceptor's arrays is for the interceptor to join. */
static qi_value as_array(qn_context *ctx, const qn_formula_options *options, qi_value value)
{
    if (qi_is_sequence(&value) && value.mark)
        value = qi_intercept_unary(ctx, options, "array", &value);
    if (value.kind == QI_VALUE_ARRAY)
        return value;
    qi_value array = qi_array_value(qi_value_array(ctx, &value, "the result"));
    array.temporary = true;
    return array;
}

/* Only the interceptor knows the whole shape of an array that it has marked. */
static qn_shape shape_of(qn_context *ctx, const qn_formula_options *options, const qi_value *member)
{
    const qi_value array = as_array(ctx, options, *member);
    if (!array.mark)
        return qn_shape_of(array.array);
    const qi_value lengths = qi_intercept_unary(ctx, options, "shape", &array);
    ctx->place.operation = NULL;
    qn_shape shape = {(int32_t)qi_min(lengths.count, QN_MAX_RANK)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = qi_value_int(ctx, &lengths.items[axis], "a length");
    return shape;
}

static bool has_one_shape(qn_context *ctx, const qn_formula_options *options, const qi_value *tuple)
{
    qn_shape first = {0};
    for (int i = 0; i < tuple->count && !ctx->status; i++) {
        const qn_shape shape = shape_of(ctx, options, &tuple->items[i]);
        if (i == 0)
            first = shape;
        else if (!qi_shape_equal(&shape, &first))
            return false;
    }
    return true;
}

size_t qi_formula_results(qn_context *ctx, const qn_formula_options *options, const qi_value *value,
                          qn_array *results, size_t room)
{
    bool stacks = options->flags & QN_FORMULA_STACK;
    bool is_split =
        value->kind == QI_VALUE_TUPLE && !(stacks && has_one_shape(ctx, options, value));
    const qi_value *members = is_split ? value->items : value;
    size_t count = is_split ? (size_t)value->count : 1;
    if (count > room && stacks && room == 1)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "the result is a tuple of %zu arrays of different shapes; pick one with an index, "
                 "such as [0]",
                 count);
    else if (count > room)
        qi_raise(ctx, QN_ERROR_LIMIT, "there are %zu results, and room for %zu", count, room);
    for (size_t i = 0; i < count && !ctx->status; i++) {
        const qi_value array = as_array(ctx, options, members[i]);
        results[i] = array.temporary ? array.array : qi_own_handle(array.array);
        if (options->result_mark)
            options->result_mark[i] = array.mark;
    }
    return ctx->status ? 0 : count;
}
