/* The options, types and edges that the image operations share. */
#include "topics/ndimage/common.h"

#include "topics/common/kernels.h"

#include <math.h>
#include <quern/elementwise.h>
#include <quern/rearrange.h>
#include <quern/view.h>
#include <stdlib.h>

bool qi_read_image_options(qn_context *ctx, void *ours, size_t size, const void *theirs,
                           const char *name)
{
    if (qi_options_read(ours, size, theirs))
        return true;
    return qi_fail(ctx, QN_ERROR_ARGUMENT, "set the options' size to sizeof(%s)", name);
}

bool qi_check_extend_mode(qn_context *ctx, qn_extend_mode mode)
{
    if ((unsigned)mode <= QN_EXTEND_GRID_WRAP)
        return true;
    return qi_fail(ctx, QN_ERROR_ARGUMENT, "%d is no qn_extend_mode", (int)mode);
}

int qi_list_axes(qn_context *ctx, const qn_axes *axes, int rank, bool may_repeat, int *list)
{
    uint32_t mask;
    bool is_countable = axes->count >= 0 && axes->count <= QN_MAX_RANK;
    if ((!may_repeat || !is_countable) && !qi_check_axes(ctx, axes, rank, &mask))
        return -1;
    bool is_all = axes->count == 0 && !(axes->flags & QN_AXES_LISTED);
    int count = is_all ? rank : axes->count;
    for (int i = 0; i < count; i++) {
        list[i] = is_all ? i : axes->axis[i];
        if (!qi_check_axis(ctx, &list[i], rank))
            return -1;
    }
    return count;
}

qn_dtype qi_summing_type(qn_context *ctx, qn_dtype dtype)
{
    if (qi_is_inexact(dtype))
        return qi_computed_as(qi_types[dtype].component);
    return qi_types[dtype].size < 4 ? QN_F32 : qi_dtype_fit(QN_F64, ctx->device.info.features);
}

qn_array qi_from_sums(qn_array sums, qn_dtype dtype)
{
    qn_context *ctx = sums.context;
    if (!qi_is_integer(dtype))
        return qn_astype(sums, dtype == QN_BOOL ? QN_F32 : dtype);
    /* The greatest value that still truncates to a value of the type. */
    double beyond = ldexp(1, 8 * qi_types[dtype].size - qi_is_signed(dtype));
    double high = qn_dtype_of(sums) == QN_F32 ? nextafterf((float)beyond, 0) : nextafter(beyond, 0);
    double low = qi_is_signed(dtype) ? -beyond : 0;
    qn_array half = qi_literal(ctx, qi_scalar_real(0.5));
    qn_array moved = qn_add(sums, qi_is_signed(dtype) ? qn_copysign(half, sums) : half);
    return qn_astype(qn_clip(moved, qn_scalar(ctx, low), qn_scalar(ctx, high)), dtype);
}

qi_scalar qi_nearest_value(double value, qn_dtype dtype)
{
    if (qi_is_float(dtype))
        return qi_scalar_cast(qi_scalar_real(value), dtype);
    qi_scalar least = qi_integer_limit(dtype, false), greatest = qi_integer_limit(dtype, true);
    if (value >= qi_scalar_to_double(greatest))
        return greatest;
    if (value <= qi_scalar_to_double(least))
        return least;
    return qi_scalar_cast(qi_scalar_real(isnan(value) ? 0 : round(value)), dtype);
}

qn_array qi_upload_reals(qn_context *ctx, qn_dtype dtype, qn_shape shape, const double *values)
{
    size_t count = (size_t)qi_shape_size(&shape);
    void *converted = qi_scope_own(ctx, calloc(count, qi_types[dtype].size));
    if (!converted)
        return qi_no_array(ctx);
    qi_convert_elements(converted, dtype, values, QN_F64, count);
    return qn_from_host(ctx, dtype, shape, converted, count * qi_types[dtype].size);
}

qn_array qi_map_parts(qi_linear_map map, qn_array a, double cval, const void *settings)
{
    if (!qi_is_complex(qn_dtype_of(a)))
        return map(a, cval, settings);
    qn_array real = map(qn_real(a), cval, settings);
    return qn_complex(real, map(qn_imag(a), 0, settings));
}

qn_array qi_extend(qn_array a, const int64_t *widths, qn_extend_mode mode, double cval)
{
    static const qn_pad_mode PADS[] = {[QN_EXTEND_REFLECT] = QN_PAD_SYMMETRIC,
                                       [QN_EXTEND_NEAREST] = QN_PAD_EDGE,
                                       [QN_EXTEND_MIRROR] = QN_PAD_REFLECT,
                                       [QN_EXTEND_WRAP] = QN_PAD_WRAP};
    qn_context *ctx = a.context;
    qn_dtype dtype = qn_dtype_of(a);
    size_t count = 2 * (size_t)qn_ndim(a);
    if (ctx->status)
        return qi_no_array(ctx);
    if (mode != QN_EXTEND_CONSTANT)
        return qn_pad(a, widths, count, PADS[mode]);
    qi_node *fill = qi_node_scalar(qi_nearest_value(cval, dtype), &(qn_shape){0});
    return qn_pad_constant(a, widths, count, qi_wrap(ctx, fill));
}

void qi_image_launch_begin(qi_image_launch *run, qn_dtype dtype, int lanes, bool wide)
{
    run->preamble = (qi_text){0};
    run->args.count = 0;
    qi_text *source = &run->preamble;
    const char *element = qi_types[dtype].value;
    qi_text_add(source, "typedef %s index_t;\ntypedef %s element;\n", wide ? "long" : "int",
                element);
    qi_text_add(source, "#define LANES %d\n#define IS_FLOAT %d\n", lanes, qi_is_float(dtype));
    if (lanes == 1)
        qi_text_put(source, "typedef element vector;\n#define LOAD(at) (*(at))\n"
                            "#define STORE(value, at) (*(at) = (value))\n");
    else
        qi_text_add(source,
                    "typedef %s%d vector;\n#define LOAD(at) vload%d(0, at)\n"
                    "#define STORE(value, at) vstore%d(value, 0, at)\n",
                    element, lanes, lanes, lanes);
}

qn_array qi_image_launch_run(qi_image_launch *run, const char *file, const char *name, qn_array a,
                             const qn_shape *result, int64_t items)
{
    qn_context *ctx = a.context;
    qn_dtype dtype = qn_dtype_of(a);
    qi_buffer *in = qi_elements_of(a);
    int group = ctx->device.tuning.group_size;
    qi_kernel *kernel = qi_kernel_for_group(ctx, file, name, &run->preamble, &group);
    qi_text_free(&run->preamble);
    qi_buffer *out = kernel ? qi_buffer_for(ctx, dtype, qi_shape_size(result)) : NULL;
    if (out) {
        qi_arg_input(&run->args, in);
        qi_arg_buffer(&run->args, out);
        qi_launch_groups(ctx, kernel, qi_divide_up(items, group), group, &run->args);
    }
    qi_buffer_release(in);
    return out ? qi_wrap_buffer(ctx, dtype, result, out) : qi_no_array(ctx);
}

int qi_image_lanes(const qn_context *ctx, qn_dtype dtype)
{
    const qi_tuning *tuning = &ctx->device.tuning;
    int lanes = tuning->vector_bytes / qi_types[dtype].size;
    return tuning->chunks ? (int)qi_max(1, qi_min(lanes, 16)) : 1;
}

bool qi_check_turns(qn_context *ctx, int64_t turns)
{
    /* llvmpipe ends a kernel's loops after 65535 turns in all. */
    if (ctx->device.driver != QI_DRIVER_RUSTICL || turns < 60000)
        return true;
    return qi_fail(ctx, QN_ERROR_LIMIT,
                   "the window is too large for Rusticl, which cuts long loops short; use a "
                   "smaller one, or another device");
}
