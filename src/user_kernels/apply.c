/* Runs kernel templates over a range of indices. */
#include "user_kernels/call.h"

#include <inttypes.h>
#include <quern/template.h>
#include <quern/view.h>

enum {
    SHORTEST_RUN = 1024,
    LONGEST_SUMMED_RUN = 1 << 16,
    ELEMENTS_AN_ITEM = 4,
    MOST_GROUPS = 1 << 20,
    RESULTS_AFTER = 5 /* qi_results, among the parameters that follow the user's */
};

typedef struct indices {
    int64_t first, step, count;
} indices;

/* How the indices are dealt to work-items. */
typedef struct split {
    int64_t groups, group_size, run;
} split;

qn_range qn_range_from(int64_t start, int64_t stop, int64_t step)
{
    return (qn_range){start, stop, step};
}

qn_range qn_range_all(void)
{
    return (qn_range){0, QN_NONE, 1};
}

static bool has_long(const qn_context *ctx)
{
    return ctx->device.info.features & QN_HAS_INT64;
}

static bool read_range(const qi_call *call, qn_range range, indices *out)
{
    qn_context *ctx = call->ctx;
    for (size_t i = 0; range.stop == QN_NONE && i < call->self->count; i++)
        if (call->lengths[i] >= 0)
            range.stop = call->lengths[i];
    if (range.stop == QN_NONE)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "'%s' got no array to take its length from; give a range",
                       call->self->kernel->name);
    int64_t most = has_long(ctx) ? QI_MAX_SIZE : INT32_MAX / 2;
    if (!range.step || qi_max(qi_max(range.start, range.stop), range.step) > most ||
        qi_min(qi_min(range.start, range.stop), range.step) < -most)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "the range (%" PRId64 ", %" PRId64 ", %" PRId64
                       ") has a step of 0, or a number past %" PRId64,
                       range.start, range.stop, range.step, most);
    int64_t sign = range.step < 0 ? -1 : 1, distance = qi_max(0, (range.stop - range.start) * sign);
    *out = (indices){range.start, range.step, qi_divide_up(distance, range.step * sign)};
    return true;
}

static bool check_indexed(qi_call *call, const indices *range)
{
    int64_t last = range->first + (range->count - 1) * range->step;
    for (call->index = 0; range->count && call->index < call->self->count; call->index++) {
        int64_t length = call->lengths[call->index];
        if (call->self->parameters[call->index].is_indexed && length >= 0 &&
            (qi_min(range->first, last) < 0 || qi_max(range->first, last) >= length))
            return qi_refuse(call, QN_ERROR_INDEX,
                             "got %" PRId64 " elements, and i runs from %" PRId64 " to %" PRId64,
                             length, range->first, last);
    }
    return true;
}

/* Groups are a power of two of at most `largest_group`. With `loops` they are few. */
static split split_for(const qi_call *call, int64_t count, int64_t largest_group, bool loops)
{
    const qi_device *device = &call->ctx->device;
    int64_t few = (int64_t)device->info.compute_units * device->tuning.groups_per_unit;
    if (device->tuning.chunks) {
        int64_t run = qi_max(SHORTEST_RUN, qi_divide_up(count, few));
        if (call->self->use == QI_USE_REDUCTION)
            run = qi_max(qi_min(run, LONGEST_SUMMED_RUN), qi_divide_up(count, LONGEST_SUMMED_RUN));
        return (split){qi_max(1, qi_divide_up(count, run)), 1, run};
    }
    int64_t size = qi_power_below(qi_min(qi_min(device->tuning.group_size, largest_group),
                                         (int64_t)call->self->kernel->max_group_size));
    int64_t groups = qi_max(qi_min(few, qi_divide_up(count, size)),
                            qi_divide_up(count, size * ELEMENTS_AN_ITEM));
    return (split){qi_max(1, qi_min(groups, loops ? few : MOST_GROUPS)), size};
}

static void add_indices(qi_call *call, const indices *range, const split *work)
{
    const int64_t values[] = {range->first, range->step, range->count, work->run};
    call->args.count = (int)call->self->count;
    for (size_t i = 0; i < QI_COUNT(values); i++)
        qi_arg_index(&call->args, values[i], has_long(call->ctx));
}

static bool launch(qi_call *call, const split *work)
{
    qi_grid grid = qi_grid_of_groups(work->groups, work->group_size);
    return qi_launch(call->ctx, call->self->kernel, &grid, &call->args);
}

qn_status qn_apply_at(qn_site site, qn_kernel kernel, qn_range range, const qn_arg *args,
                      size_t count)
{
    qi_call call;
    indices all;
    if (qi_call_begin(&call, "qn_apply", site, kernel, QI_USE_ELEMENTWISE, args, count) &&
        read_range(&call, range, &all) && check_indexed(&call, &all) && all.count &&
        qi_call_place_arrays(&call)) {
        split work = split_for(&call, all.count, INT32_MAX, call.self->loops);
        add_indices(&call, &all, &work);
        launch(&call, &work);
        qi_call_return_arrays(&call);
    }
    return qi_call_end(&call);
}

qn_status qn_apply(qn_kernel kernel, qn_range range, const qn_arg *args, size_t count)
{
    return qn_apply_at((qn_site){0}, kernel, range, args, count);
}

/* A buffer with each group's total: of the mapped values, or else of `partials`. */
static qi_buffer *reduce_groups(qi_call *call, const indices *range, const split *work, size_t size,
                                const qi_buffer *partials)
{
    qi_buffer *results = qi_buffer_create(call->ctx, (uint64_t)work->groups * size, "qn_reduce");
    add_indices(call, range, work);
    qi_arg_buffer(&call->args, partials);
    qi_arg_buffer(&call->args, results);
    qi_arg_local(&call->args, (size_t)work->group_size * size);
    qi_arg_int(&call->args, partials != NULL);
    if (results)
        launch(call, work);
    return results;
}

/* The second pass does not read the user's buffers, so a profile should not count them. */
static void drop_buffers(qi_call *call)
{
    for (size_t i = 0; i < call->self->count; i++) {
        call->args.count = (int)i;
        if (call->self->parameters[i].kind == QN_PARAMETER_GLOBAL)
            qi_arg_buffer(&call->args, NULL);
    }
}

static qn_array reduce(qi_call *call, const indices *all, const qi_kernel_type *type)
{
    qn_context *ctx = call->ctx;
    int64_t room = (int64_t)(ctx->device.info.local_memory_bytes - call->local_bytes) / 2;
    split work = split_for(call, all->count, room / type->size, true);
    qi_buffer *totals = reduce_groups(call, all, &work, type->size, NULL);
    if (!ctx->status && work.groups > 1) {
        qi_buffer *partials = totals;
        drop_buffers(call);
        totals = reduce_groups(call, &(indices){0, 1, work.groups},
                               &(split){1, work.group_size, work.groups}, type->size, partials);
        qi_buffer_release(partials);
    }
    qi_call_return_arrays(call);
    bool is_number = type->form == QI_TYPE_NUMBER;
    int64_t length = is_number ? type->width : (int64_t)type->size;
    qn_shape shape = qn_shape_from(!is_number || length > 1, &length);
    return qi_wrap_buffer(ctx, is_number ? type->dtype : QN_U8, &shape, totals);
}

qn_array qn_reduce_at(qn_site site, qn_kernel kernel, qn_range range, const qn_arg *args,
                      size_t count)
{
    qi_call call;
    indices all;
    bool ready = qi_call_begin(&call, "qn_reduce", site, kernel, QI_USE_REDUCTION, args, count) &&
                 read_range(&call, range, &all) && check_indexed(&call, &all);
    const qi_kernel_type *type = ready ? &call.self->parameters[count + RESULTS_AFTER].type : NULL;
    if (type && !type->size)
        qi_raise(call.ctx, QN_ERROR_TYPE, "the size of '%s' could not be measured", type->name);
    qn_array result = type && type->size && qi_call_place_arrays(&call) ? reduce(&call, &all, type)
                                                                        : qi_no_array(call.ctx);
    qi_call_end(&call);
    return result;
}

qn_array qn_reduce(qn_kernel kernel, qn_range range, const qn_arg *args, size_t count)
{
    return qn_reduce_at((qn_site){0}, kernel, range, args, count);
}
