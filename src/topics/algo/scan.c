/* The public scans: their checks, types and operators. */
#include "topics/algo/scan.h"

#include "codegen/values.h"
#include "graph/promote.h"

#include <quern/view.h>
#include <string.h>

enum {
    KNOWN_FLAGS = QN_SCAN_EXCLUSIVE | QN_SCAN_REVERSE | QN_SCAN_REPEATABLE,
    DEFAULT_TYPE_BYTES = 16,
    MOST_TYPE_BYTES = 256
};

/* The reducer is one with the same identity. */
static const struct {
    qi_op_id combine;
    qi_reducer_id reducer;
} OPERATORS[] = {[QN_COMBINE_SUM] = {QI_ADD, QI_REDUCE_SUM},
                 [QN_COMBINE_PROD] = {QI_MULTIPLY, QI_REDUCE_PROD},
                 [QN_COMBINE_MIN] = {QI_MINIMUM, QI_REDUCE_MIN},
                 [QN_COMBINE_MAX] = {QI_MAXIMUM, QI_REDUCE_MAX},
                 [QN_COMBINE_AND] = {QI_BITWISE_AND, QI_REDUCE_AND},
                 [QN_COMBINE_OR] = {QI_BITWISE_OR, QI_REDUCE_OR},
                 [QN_COMBINE_XOR] = {QI_BITWISE_XOR, QI_REDUCE_XOR}};

static bool read_options(qn_context *ctx, qn_scan_options *options, const qn_scan_options *theirs)
{
    if (!qi_read_options(ctx, options, sizeof *options, theirs))
        return false;
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the flags %#x are not all qn_scan_flags",
                       options->flags);
    return !options->dtype || qi_check_dtype(ctx, options->dtype);
}

/* Brings the inputs to one shape, puts any segment starts after them, and describes the scan. */
static bool prepare(qn_context *ctx, qn_array *inputs, int count, int axis,
                    const qn_scan_options *options, qi_scan_parameters *how)
{
    qn_shape shape = {0};
    for (int i = 0; i < count; i++) {
        qn_shape other = qi_array_get(ctx, inputs[i]) ? qn_shape_of(inputs[i]) : shape;
        if (!qi_shape_broadcast(&shape, &other))
            qi_raise(ctx, QN_ERROR_SHAPE, "shapes %s and %s do not broadcast",
                     qi_shape_show(&shape).text, qi_shape_show(&other).text);
    }
    if (!shape.rank)
        shape = QN_SHAPE(1);
    if (ctx->status || !qi_check_axis(ctx, &axis, shape.rank))
        return false;
    *how = (qi_scan_parameters){0, axis, options->flags, options->starts.context != NULL};
    if (ctx->flags & QN_REPEATABLE)
        how->flags |= QN_SCAN_REPEATABLE;
    if (how->segmented && qi_array_get(ctx, options->starts))
        inputs[count++] = qn_astype(options->starts, QN_BOOL);
    for (int i = 0; i < count; i++)
        inputs[i] = qn_broadcast_to(inputs[i], shape);
    return !ctx->status;
}

const qi_op *qi_scan_operator(qn_combiner op)
{
    return &qi_ops[OPERATORS[op].combine];
}

static const char *usual_output(uint32_t flags)
{
    return flags & QN_SCAN_EXCLUSIVE ? "previous" : "item";
}

static qi_scalar identity_of(const qn_context *ctx, qn_combiner op, qn_dtype dtype, uint32_t flags)
{
    /* Only -0 leaves -0 as it is, but an exclusive sum should start with the usual zero. */
    if (op == QN_COMBINE_SUM && qi_is_inexact(dtype) && !(flags & QN_SCAN_EXCLUSIVE))
        return (qi_scalar){.dtype = dtype, .real = -0.0, .imag = -0.0};
    return qi_reducer_identity(&qi_reducers[OPERATORS[op].reducer], dtype,
                               ctx->device.info.features);
}

static void launch_by_operator(qn_context *ctx, const void *parameters, const qn_array *inputs,
                               qn_array *outputs)
{
    const qi_scan_parameters *how = parameters;
    qn_dtype dtype = qn_dtype_of(inputs[0]), running = qi_computed_as(dtype);
    qi_operand identity =
        qi_operand_literal(identity_of(ctx, (qn_combiner)how->combiner, running, how->flags));
    const qi_scan scan = {.text = {.type = qi_types[running].value,
                                   .type_bytes = qi_types[running].size,
                                   .input = "element",
                                   .identity = identity.name,
                                   .output = usual_output(how->flags)},
                          .op = &qi_ops[OPERATORS[how->combiner].combine],
                          .names = (const char *const[]){"element"},
                          .input_count = 1,
                          .input_types = {dtype, QN_BOOL},
                          .how = *how,
                          .dtype = dtype};
    outputs[0] = qi_scan_launch(ctx, &scan, inputs);
}

const qi_primitive qi_scan_primitive = {"scan", QI_FUSION_OPAQUE, .body = launch_by_operator,
                                        .vjp = qi_scan_vjp, .shard = qi_scan_shard};

static qn_array scan_by_operator(qn_array a, qn_combiner op, int axis,
                                 const qn_scan_options *theirs)
{
    qn_context *ctx = a.context;
    qn_scan_options options;
    qn_dtype dtype = qn_dtype_of(a);
    if ((unsigned)op >= QI_COUNT(OPERATORS))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "%d is no qn_combiner that a scan takes", (int)op);
    if (ctx->status || !read_options(ctx, &options, theirs))
        return qi_no_array(ctx);
    bool rounds = op == QN_COMBINE_SUM || op == QN_COMBINE_PROD;
    dtype = options.dtype ? options.dtype : rounds ? qi_fit(ctx, qi_sum_type(dtype)) : dtype;
    const qi_op *row = &qi_ops[OPERATORS[op].combine];
    if (!qi_op_form(row, dtype)) {
        qi_raise(ctx, QN_ERROR_TYPE, "%s takes integers and bools, not %s", row->name,
                 qi_types[dtype].name);
        return qi_no_array(ctx);
    }
    qn_array inputs[2] = {qn_astype(a, dtype)};
    qi_scan_parameters how;
    if (!prepare(ctx, inputs, 1, axis, &options, &how))
        return qi_no_array(ctx);
    how.combiner = op;
    /* Everything else gives the same bits in any order. */
    if (!rounds || !qi_is_inexact(dtype))
        how.flags &= ~(uint32_t)QN_SCAN_REPEATABLE;
    return qi_apply_for_one(&qi_scan_primitive, &how, sizeof how, inputs, 1 + how.segmented,
                            (qi_spec){dtype, qn_shape_of(inputs[0])});
}

typedef enum extent { ALONG_AXIS, FLATTENED } extent;

static qn_array scan_as(const char *operation, qn_array a, qn_combiner op, extent over, int axis,
                        const qn_scan_options *options)
{
    qi_compound call;
    if (!qi_begin(&call, a.context, operation))
        return qi_no_array(a.context);
    return qi_end(&call, scan_by_operator(over == FLATTENED ? qn_ravel(a) : a, op, axis, options));
}

qn_array qn_scan(qn_array a, qn_combiner op, int axis, const qn_scan_options *options)
{
    return scan_as(__func__, a, op, ALONG_AXIS, axis, options);
}

qn_array qn_cumsum(qn_array a)
{
    return scan_as(__func__, a, QN_COMBINE_SUM, FLATTENED, 0, NULL);
}

qn_array qn_cumsum_axis(qn_array a, int axis)
{
    return scan_as(__func__, a, QN_COMBINE_SUM, ALONG_AXIS, axis, NULL);
}

qn_array qn_cumprod(qn_array a)
{
    return scan_as(__func__, a, QN_COMBINE_PROD, FLATTENED, 0, NULL);
}

qn_array qn_cumprod_axis(qn_array a, int axis)
{
    return scan_as(__func__, a, QN_COMBINE_PROD, ALONG_AXIS, axis, NULL);
}

qn_array qn_cummin(qn_array a)
{
    return scan_as(__func__, a, QN_COMBINE_MIN, FLATTENED, 0, NULL);
}

qn_array qn_cummin_axis(qn_array a, int axis)
{
    return scan_as(__func__, a, QN_COMBINE_MIN, ALONG_AXIS, axis, NULL);
}

qn_array qn_cummax(qn_array a)
{
    return scan_as(__func__, a, QN_COMBINE_MAX, FLATTENED, 0, NULL);
}

qn_array qn_cummax_axis(qn_array a, int axis)
{
    return scan_as(__func__, a, QN_COMBINE_MAX, ALONG_AXIS, axis, NULL);
}

static bool check_name(qn_context *ctx, const char *const *names, size_t index)
{
    static const char *const TAKEN[] = {"i", "item", "previous"};
    const char *name = names[index] ? names[index] : "", *end = name;
    while (qi_is_word(*end))
        end++;
    if (*end || !*name || qi_is_digit(*name))
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the name '%.80s' of input %zu is no C identifier",
                       name, index + 1);
    for (size_t i = 0; i < index + QI_COUNT(TAKEN); i++)
        if (strcmp(name, i < index ? names[i] : TAKEN[i - index]) == 0)
            return qi_fail(ctx, QN_ERROR_ARGUMENT,
                           "the name '%.80s' of input %zu is taken; choose another", name,
                           index + 1);
    return true;
}

static bool read_template(qn_context *ctx, qn_scan_template *text, const qn_scan_template *theirs,
                          const char *const *names, size_t count)
{
    if (!qi_read_options(ctx, text, sizeof *text, theirs))
        return false;
    if (!text->combine || !text->identity)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the template needs `combine` and `identity`");
    if (text->type_bytes > MOST_TYPE_BYTES)
        return qi_fail(ctx, QN_ERROR_LIMIT, "type_bytes is %zu, and may be at most %d",
                       text->type_bytes, MOST_TYPE_BYTES);
    if (count > QN_MAX_SCAN_INPUTS)
        return qi_fail(ctx, QN_ERROR_LIMIT, "there are %zu inputs, and a scan takes at most %d",
                       count, QN_MAX_SCAN_INPUTS);
    if (!names)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "the inputs need names");
    for (size_t i = 0; i < count; i++)
        if (!check_name(ctx, names, i))
            return false;
    return true;
}

qn_array qn_scan_with(const qn_scan_template *scan, const char *const *names,
                      const qn_array *inputs, size_t count, int axis,
                      const qn_scan_options *options)
{
    qn_context *ctx = qi_first_context(inputs, count);
    qi_compound call;
    if (!ctx || !qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qn_scan_options ours;
    qn_scan_template text;
    qn_dtype dtype = qn_dtype_of(inputs[0]);
    if (ctx->status || !read_template(ctx, &text, scan, names, count) ||
        !read_options(ctx, &ours, options))
        return qi_end(&call, qi_no_array(ctx));
    dtype = ours.dtype ? ours.dtype : dtype;
    /* OpenCL C would copy a real number to both parts. */
    if (!text.type && !text.input && qi_is_complex(dtype) && qn_dtype_of(inputs[0]) != dtype)
        qi_raise(ctx, QN_ERROR_TYPE,
                 "the first input is not %s, as the result is; convert it, or set `input`",
                 qi_types[dtype].name);
    if (!text.type) {
        text.type = qi_types[dtype].value;
        text.type_bytes = qi_types[qi_computed_as(dtype)].size;
    }
    text.type_bytes = text.type_bytes ? text.type_bytes : DEFAULT_TYPE_BYTES;
    text.input = text.input ? text.input : names[0];
    text.output = text.output ? text.output : usual_output(ours.flags);
    qn_array arrays[QN_MAX_SCAN_INPUTS + 1];
    qi_scan_parameters how;
    memcpy(arrays, inputs, count * sizeof *inputs);
    if (!prepare(ctx, arrays, (int)count, axis, &ours, &how))
        return qi_end(&call, qi_no_array(ctx));
    return qi_end(&call, qi_scan_by_template(&text, names, arrays, (int)count, how, dtype));
}
