/* Checks a call of a user's kernel against its signature, and launches it. */
#include "user_kernels/call.h"

#include "array/storage.h"
#include "driver/images.h"
#include "runtime/schedule.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void qi_call_raise(const qi_call *call, qn_status status, const char *format, ...)
{
    char rest[768];
    va_list values;
    va_start(values, format);
    qi_vprint(rest, sizeof rest, format, values);
    va_end(values);
    qi_raise(call->ctx, status, "argument %zu of '%s' is '%s', but %s", call->index + 1,
             call->self->kernel->name, call->self->parameters[call->index].declaration, rest);
}

bool qi_refuse_kind(const qi_call *call, const char *wanted)
{
    static const char *const KINDS[] = {[QN_ARG_NONE] = "nothing",
                                        [QN_ARG_ARRAY] = "an array",
                                        [QN_ARG_CONTEXT] = "a context",
                                        [QN_ARG_BOOL] = "a number",
                                        [QN_ARG_INT] = "a number",
                                        [QN_ARG_UINT] = "a number",
                                        [QN_ARG_REAL] = "a number",
                                        [QN_ARG_COMPLEX] = "a complex number",
                                        [QN_ARG_NULL] = "a null pointer",
                                        [QN_ARG_BYTES] = "bytes",
                                        [QN_ARG_VECTOR] = "a list of numbers",
                                        [QN_ARG_STRUCT] = "a struct",
                                        [QN_ARG_LOCAL] = "local memory",
                                        [QN_ARG_BUFFER] = "a buffer",
                                        [QN_ARG_IMAGE] = "an image",
                                        [QN_ARG_SAMPLER] = "a sampler",
                                        [QN_ARG_SVM] = "shared virtual memory"};
    size_t kind = (size_t)call->given[call->index].kind;
    return qi_refuse(call, QN_ERROR_TYPE, "got %s; pass %s",
                     KINDS[kind < QI_COUNT(KINDS) ? kind : 0], wanted);
}

void *qi_call_room(qi_call *call, size_t bytes)
{
    if (bytes > sizeof call->values - call->values_used) {
        qi_call_raise(call, QN_ERROR_LIMIT, "a call's values may take %zu bytes; pass a buffer",
                      sizeof call->values);
        return NULL;
    }
    void *room = memset(call->values + call->values_used, 0, bytes);
    call->values_used += (bytes + 15) / 16 * 16;
    return room;
}

static bool take_local(qi_call *call, const qi_user_parameter *parameter, const qn_arg *arg)
{
    if (arg->kind != QN_ARG_LOCAL)
        return qi_refuse_kind(call, "qn_arg_local(count)");
    if (arg->integer < 1)
        return qi_refuse(call, QN_ERROR_ARGUMENT,
                         "got room for %" PRId64 " elements; the least is 1", arg->integer);
    uint64_t size = parameter->type.size ? parameter->type.size : 1;
    uint64_t limit = call->ctx->device.info.local_memory_bytes;
    if ((uint64_t)arg->integer > limit || call->local_bytes + (uint64_t)arg->integer * size > limit)
        return qi_refuse(call, QN_ERROR_LIMIT,
                         "%" PRId64 " elements of %" PRIu64 " bytes, beside the %" PRIu64
                         " bytes in use, exceed the %" PRIu64 " bytes of local memory on %s",
                         arg->integer, size, call->local_bytes, limit, call->ctx->device.info.name);
    call->local_bytes += (uint64_t)arg->integer * size;
    qi_arg_local(&call->args, (size_t)((uint64_t)arg->integer * size));
    return true;
}

static bool take_image(qi_call *call, const qi_user_parameter *parameter, const qn_arg *arg)
{
    if (arg->kind != QN_ARG_IMAGE)
        return qi_refuse_kind(call, "an image, such as qn_image_from_array gives");
    const qi_image *image = qi_handle_get(call->ctx, QI_HANDLE(*arg), &qi_image_kind);
    if (!image)
        return false;
    if (image->rank != (parameter->kind == QN_PARAMETER_IMAGE_2D ? 2 : 3))
        return qi_refuse(call, QN_ERROR_TYPE, "got a %d-D image", image->rank);
    for (size_t i = 0; i < call->index; i++) {
        const qi_user_parameter *other = &call->self->parameters[i];
        if (call->given[i].kind == QN_ARG_IMAGE && call->given[i].slot == arg->slot &&
            (other->is_written || parameter->is_written))
            return qi_refuse(call, QN_ERROR_ARGUMENT,
                             "got the same image as '%s'; a kernel writes to an image of its own",
                             other->name);
    }
    qi_arg_buffer(&call->args, image->buffer);
    return true;
}

typedef struct kept_sampler {
    qi_counted counted;
    qi_cl_sampler sampler;
} kept_sampler;

static void release_sampler(qi_counted *counted)
{
    qi_cl_sampler_release(((kept_sampler *)counted)->sampler);
    free(counted);
}

/* A routine may outlive the sampler's handle. */
static bool keep_for_replays(qn_context *ctx, qi_cl_sampler sampler)
{
    kept_sampler *kept = malloc(sizeof *kept);
    if (!(kept || qi_fail_memory(ctx)) ||
        !qi_check_cl(ctx, qi_cl_sampler_retain(sampler), "keeping a sampler")) {
        free(kept);
        return false;
    }
    *kept = (kept_sampler){{1, release_sampler}, sampler};
    return qi_record_keep(ctx, &kept->counted);
}

static bool take_sampler(qi_call *call, const qn_arg *arg)
{
    if (arg->kind != QN_ARG_SAMPLER)
        return qi_refuse_kind(call, "a sampler from qn_sampler_create");
    void *sampler = qi_handle_get(call->ctx, QI_HANDLE(*arg), &qi_sampler_kind);
    if (!sampler || (call->ctx->recording && !keep_for_replays(call->ctx, sampler)))
        return false;
    /* A new sampler may get the address of a released one, so it is set at every launch. */
    void *kept = qi_call_room(call, sizeof sampler);
    if (!kept)
        return false;
    memcpy(kept, &sampler, sizeof sampler);
    qi_arg_handle(&call->args, kept, sizeof sampler);
    return true;
}

static bool take(qi_call *call, qi_user_parameter *parameter, const qn_arg *arg)
{
    call->lengths[call->index] = -1;
    switch (parameter->kind) {
    case QN_PARAMETER_VALUE:
        return qi_take_value(call, parameter, arg);
    case QN_PARAMETER_GLOBAL:
    case QN_PARAMETER_CONSTANT:
        return qi_take_pointer(call, parameter, arg);
    case QN_PARAMETER_LOCAL:
        return take_local(call, parameter, arg);
    case QN_PARAMETER_SAMPLER:
        return take_sampler(call, arg);
    default:
        return take_image(call, parameter, arg);
    }
}

static bool check_signature(const qi_call *call, qi_kernel_use use, size_t count)
{
    static const char *const CALLERS[] = {"QN_LAUNCH", "QN_APPLY", "QN_REDUCE"};
    const qi_user_kernel *self = call->self;
    const char *name = self->kernel->name;
    if (self->use != use)
        return qi_fail(call->ctx, QN_ERROR_ARGUMENT, "'%s' is run with %s, not %s", name,
                       CALLERS[self->use], CALLERS[use]);
    if (!self->parameters)
        return qi_fail(call->ctx, QN_ERROR_UNSUPPORTED,
                       "the driver does not tell the parameters of '%s'; give them with "
                       "qn_kernel_declare",
                       name);
    return count == self->count ||
           qi_fail(call->ctx, QN_ERROR_ARGUMENT, "'%s' takes %zu argument%s (%s), but got %zu",
                   name, self->count, self->count == 1 ? "" : "s", qi_text_string(&self->signature),
                   count);
}

/* A launch that an earlier error skips must not leave old contents to pass as its results. */
static void invalidate_targets(qn_kernel kernel, const qn_arg *args, size_t count)
{
    const qi_user_kernel *self = qi_handle_peek(QI_HANDLE(kernel), &qi_user_kernel_kind);
    for (size_t i = 0; self && i < count && i < self->count; i++)
        if (args[i].kind == QN_ARG_ARRAY && args[i].context == kernel.context &&
            self->parameters[i].is_written)
            qi_invalidate((qn_array){args[i].context, args[i].slot, args[i].generation});
}

bool qi_call_begin(qi_call *call, const char *operation, qn_site site, qn_kernel kernel,
                   qi_kernel_use use, const qn_arg *args, size_t count)
{
    qn_context *ctx = kernel.context;
    count = args ? count : 0;
    for (size_t i = 0; !ctx && i < count; i++)
        ctx = args[i].context;
    call->ctx = ctx;
    call->given = args;
    call->passed_count = call->values_used = 0;
    call->args.count = 0;
    call->uses_svm = false;
    if (!ctx)
        return false;
    bool entered = qi_enter(ctx, operation);
    call->place = ctx->place;
    if (!entered) {
        invalidate_targets(kernel, args, count);
        return false;
    }
    ctx->place.pinned = true;
    if (site.file) {
        ctx->place.operation = NULL;
        ctx->place.file = site.file;
        ctx->place.line = site.line;
    }
    call->self = qi_handle_get(ctx, QI_HANDLE(kernel), &qi_user_kernel_kind);
    if (!call->self || !check_signature(call, use, count))
        return false;
    call->local_bytes = call->self->facts.local_bytes;
    for (call->index = 0; call->index < count; call->index++)
        if (!take(call, &call->self->parameters[call->index], &args[call->index]))
            return false;
    return !call->uses_svm || qi_svm_expose(ctx, call->self->kernel);
}

qn_status qi_call_end(qi_call *call)
{
    for (size_t i = 0; i < call->passed_count; i++)
        qi_buffer_release(call->passed[i].packed);
    if (call->ctx)
        call->ctx->place = call->place;
    return qi_status(call->ctx);
}

static qn_status launch(const char *operation, qn_site site, qn_kernel kernel, const qn_grid *given,
                        const qn_arg *args, size_t count)
{
    qi_call call;
    qi_grid grid;
    if (qi_call_begin(&call, operation, site, kernel, QI_USE_LAUNCH, args, count) &&
        qi_settle_grid(call.ctx, call.self, given, &grid) && qi_call_place_arrays(&call)) {
        qi_launch(call.ctx, call.self->kernel, &grid, &call.args);
        qi_call_return_arrays(&call);
    }
    return qi_call_end(&call);
}

qn_status qn_launch(qn_kernel kernel, qn_grid grid, const qn_arg *args, size_t count)
{
    return launch(__func__, (qn_site){0}, kernel, &grid, args, count);
}

qn_status qn_launch_at(qn_site site, qn_kernel kernel, qn_grid grid, const qn_arg *args,
                       size_t count)
{
    return launch("qn_launch", site, kernel, &grid, args, count);
}
