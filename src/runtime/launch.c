/* The one path by which kernels get their arguments and are launched. */
#include "runtime/launch.h"

#include "driver/svm.h"
#include "runtime/explain.h"
#include "runtime/schedule.h"
#include "runtime/timing.h"

#include <string.h>

static void add(qi_arguments *args, qi_argument argument)
{
    if (args->count < QI_MAX_ARGUMENTS)
        args->list[args->count] = argument;
    args->count++;
}

static void add_buffer(qi_arguments *args, const qi_buffer *buffer, bool is_input)
{
    qi_argument argument = {
        {QI_ARGUMENT_BUFFER, sizeof(qi_cl_memory)}, buffer, .is_input = is_input};
    if (buffer) {
        argument.bound.words[0] = buffer->serial;
        argument.bound.words[1] = buffer->used;
    }
    add(args, argument);
}

void qi_arg_buffer(qi_arguments *args, const qi_buffer *buffer)
{
    add_buffer(args, buffer, false);
}

void qi_arg_input(qi_arguments *args, const qi_buffer *buffer)
{
    add_buffer(args, buffer, true);
}

void qi_arg_local(qi_arguments *args, size_t bytes)
{
    add(args, (qi_argument){{QI_ARGUMENT_LOCAL, (uint32_t)bytes}});
}

void qi_arg_handle(qi_arguments *args, const void *handle, size_t bytes)
{
    add(args, (qi_argument){{QI_ARGUMENT_BORROWED, (uint32_t)bytes}, handle});
}

void qi_arg_svm(qi_arguments *args, const void *pointer)
{
    add(args, (qi_argument){{QI_ARGUMENT_SVM}, pointer});
}

void qi_arg_value(qi_arguments *args, const void *value, size_t bytes)
{
    qi_argument argument = {{QI_ARGUMENT_VALUE, (uint32_t)bytes}};
    if (bytes > sizeof argument.bound.words) {
        qi_arg_handle(args, value, bytes);
        return;
    }
    memcpy(argument.bound.words, value, bytes);
    add(args, argument);
}

static void add_number(qi_arguments *args, qi_scalar value, const qi_node *variable)
{
    value.dtype = qi_computed_as(value.dtype);
    qi_argument argument = {
        {QI_ARGUMENT_VALUE, qi_types[value.dtype].size}, variable, (uint8_t)value.dtype};
    qi_scalar_store(value, argument.bound.words);
    add(args, argument);
}

void qi_arg_scalar(qi_arguments *args, qi_scalar value)
{
    add_number(args, value, NULL);
}

void qi_arg_node(qi_arguments *args, const qi_node *scalar)
{
    add_number(args, scalar->value, scalar->variable ? scalar : NULL);
}

void qi_arg_int(qi_arguments *args, int32_t value)
{
    uint64_t word = 0;
    memcpy(&word, &value, sizeof value);
    add(args, (qi_argument){{QI_ARGUMENT_VALUE, sizeof value, {word}}, .dtype = QN_I32});
}

void qi_arg_index(qi_arguments *args, int64_t value, bool wide)
{
    if (wide)
        qi_arg_scalar(args, qi_scalar_int(value));
    else
        qi_arg_int(args, (int32_t)value);
}

/* Sets the arguments that differ from those of the kernel's last launch. */
static bool bind(qn_context *ctx, qi_kernel *kernel, const qi_arguments *args)
{
    size_t count = (size_t)args->count;
    if (kernel->bound_count < count) {
        qi_bound *bound = qi_grow(kernel->bound, &kernel->bound_capacity, count, sizeof *bound);
        if (!bound)
            return qi_fail_memory(ctx);
        memset(bound, 0, count * sizeof *bound);
        kernel->bound = bound;
        kernel->bound_count = count;
    }
    for (unsigned i = 0; i < count; i++) {
        const qi_bound *next = &args->list[i].bound;
        if (!kernel->is_shared && next->kind != QI_ARGUMENT_BORROWED &&
            next->kind != QI_ARGUMENT_SVM && memcmp(next, &kernel->bound[i], sizeof *next) == 0)
            continue;
        const void *value = next->kind == QI_ARGUMENT_VALUE ? next->words : args->list[i].data;
        if (next->kind == QI_ARGUMENT_BUFFER && value) {
            const qi_buffer *buffer = value;
            if (!buffer->memory)
                return qi_check_contents(ctx, buffer);
            value = &buffer->memory;
        }
        int code = next->kind == QI_ARGUMENT_SVM
                       ? qi_cl_svm_set_argument(kernel->handle, i, value)
                       : qi_cl_set_argument(kernel->handle, i, next->bytes, value);
        kernel->bound[i] = code ? (qi_bound){QI_ARGUMENT_UNSET} : *next;
        if (code) {
            char doing[160];
            qi_print(doing, sizeof doing, "setting argument %u of '%s'", i + 1, kernel->name);
            return qi_check_cl(ctx, code, doing);
        }
    }
    return true;
}

static uint64_t bytes_passed(const qi_arguments *args)
{
    uint64_t bytes = 0;
    for (int i = 0; i < args->count; i++)
        if (args->list[i].bound.kind == QI_ARGUMENT_BUFFER)
            bytes += args->list[i].bound.words[1];
    return bytes;
}

bool qi_launch(qn_context *ctx, qi_kernel *kernel, const qi_grid *grid, const qi_arguments *args)
{
    bool shifted = false;
    for (unsigned i = 0; i < grid->rank; i++) {
        if (!grid->items[i])
            return true;
        shifted |= grid->offset[i] != 0;
    }
    if (args->count > QI_MAX_ARGUMENTS)
        return qi_fail(ctx, QN_ERROR_LIMIT, "kernel '%s' has more than %d arguments", kernel->name,
                       QI_MAX_ARGUMENTS);
    if (ctx->recording)
        return qi_record_command(
            ctx, (qi_command){QI_COMMAND_LAUNCH, .kernel = kernel, .grid = *grid}, args);
    if ((!kernel->handle && !qi_kernels_build(ctx, kernel)) || !bind(ctx, kernel, args))
        return false;
    int code;
    do
        code = qi_cl_launch(ctx->queue, kernel->handle, grid->rank, shifted ? grid->offset : NULL,
                            grid->items, grid->group[0] ? grid->group : NULL, qi_next_event(ctx));
    while (qi_pool_drained_for(ctx, code));
    size_t group = 1;
    for (unsigned i = 0; code && i < grid->rank; i++)
        group *= grid->group[i];
    /* Only the launch can tell whether NVIDIA runs a group above what it reports for the kernel. */
    if (code && group > kernel->max_group_size)
        return qi_fail(
            ctx, QN_ERROR_LIMIT,
            "a group of %zu is too large (%s): '%s' is sure to take %zu work-items on %s", group,
            qi_cl_code_name(code), kernel->name, kernel->max_group_size, ctx->device.info.name);
    if (code) {
        char doing[160];
        qi_print(doing, sizeof doing, "launching '%s'", kernel->name);
        return qi_check_memory(ctx, code, doing);
    }
    ctx->stats.launches++;
    if (ctx->explaining)
        qi_explain_launch(ctx, kernel, grid, args);
    return qi_command_queued(ctx, kernel->name, (uint32_t)kernel->program->key.high,
                             ctx->next_event ? bytes_passed(args) : 0);
}
