/* Waiting for the device, and the faults that kernels report. */
#include "base/fault.h"
#include "runtime/schedule.h"
#include "runtime/timing.h"
#include "runtime/wait.h"

enum { FLUSH_EVERY = 32, MOST_UNFINISHED = 4096 };

static const struct {
    qn_status status;
    const char *message;
} FAULTS[QI_FAULT_END] = {
    [QI_FAULT_NONE] = {QN_ERROR_DEVICE, "an unknown fault"},
    [QI_FAULT_INDEX] = {QN_ERROR_INDEX, "an index out of range"},
    [QI_FAULT_NEGATIVE_POWER] = {QN_ERROR_ARGUMENT,
                                 "an integer raised to a negative power; convert it to a float"},
    [QI_FAULT_ALL_NAN] = {QN_ERROR_ARGUMENT, "nothing but NaN where nanargmin or nanargmax looked"},
    [QI_FAULT_NOT_FINITE] = {QN_ERROR_LINALG, "NaN or infinity in a matrix to be factorised"},
    [QI_FAULT_EDGES] = {QN_ERROR_ARGUMENT,
                        "bad edges of bins: they must never fall, nor be NaN; sort them"},
    [QI_FAULT_QUANTILE] = {QN_ERROR_ARGUMENT,
                           "a quantile that is not from 0 to 1, or a percentile not from 0 to 100"},
    [QI_FAULT_WEIGHTS] = {QN_ERROR_ARGUMENT, "weights that are negative, not finite or all zero"},
    [QI_FAULT_SINGULAR] = {QN_ERROR_LINALG,
                           "a singular matrix, for which only lstsq or pinv serve"},
    [QI_FAULT_INDEFINITE] = {QN_ERROR_LINALG, "a matrix that is not positive definite"},
    [QI_FAULT_NO_CONVERGENCE] = {QN_ERROR_LINALG, "a matrix whose iteration does not converge"},
    [QI_FAULT_CHANCES] =
        {QN_ERROR_ARGUMENT,
         "probabilities that are negative, do not sum to 1, or are 0 for too many choices"},
    [QI_FAULT_DISTRIBUTION] = {QN_ERROR_ARGUMENT,
                               "a distribution's parameter that is negative, too large or NaN"},
    [QI_FAULT_NULL_SPACE] = {QN_ERROR_UNSUPPORTED,
                             "a loss for which svd has no gradient: it depends on the basis that "
                             "full_matrices chose for the null space; ask for the reduced vectors"},
    [QI_FAULT_EMPTY_FOOTPRINT] = {QN_ERROR_ARGUMENT, "a filter's footprint that is all zero"},
    [QI_FAULT_OVERWRITTEN] = {QN_ERROR_HANDLE, "an error while it was updating an input in place"},
};

static bool clear_faults(qn_context *ctx)
{
    const int32_t none = QI_FAULT_NONE;
    return qi_check_cl(ctx,
                       qi_cl_write(ctx->queue, ctx->faults->memory, 0, sizeof none, &none, NULL),
                       "writing to the device");
}

qi_buffer *qi_fault_buffer(qn_context *ctx)
{
    if (!ctx->faults) {
        ctx->faults = qi_buffer_create_lasting(ctx, sizeof(int32_t), "the context");
        if (ctx->faults && !clear_faults(ctx)) {
            qi_buffer_release(ctx->faults);
            ctx->faults = NULL;
        }
    }
    if (ctx->recording)
        ctx->recording->faults = true;
    else
        ctx->faults_armed = ctx->faults != NULL;
    return ctx->faults;
}

bool qi_fail_fault(qn_context *ctx, const char *finder, int fault, int64_t place)
{
    int row = fault < QI_FAULT_END ? fault : QI_FAULT_NONE;
    if (place < 0)
        return qi_fail(ctx, FAULTS[row].status, "%s found %s", finder, FAULTS[row].message);
    return qi_fail(ctx, FAULTS[row].status,
                   "%s found %s: matrix %lld of the batch, counting from 0 in row order", finder,
                   FAULTS[row].message, (long long)place);
}

static bool fail_reported(qn_context *ctx, const char *finder, int32_t report)
{
    return qi_fail_fault(ctx, finder, report & ((1 << QI_FAULT_BITS) - 1),
                         (report >> QI_FAULT_BITS) - 1);
}

bool qi_check_faults(qn_context *ctx)
{
    int32_t fault = QI_FAULT_NONE;
    if (!ctx->faults_armed)
        return true;
    if (!qi_await_queue(ctx) ||
        !qi_check_cl(ctx,
                     qi_cl_read(ctx->queue, ctx->faults->memory, 0, sizeof fault, &fault, NULL),
                     "reading from the device") ||
        (fault && !clear_faults(ctx)))
        return false;
    ctx->faults_armed = false;
    for (qi_buffer *buffer = ctx->pool.live; fault && buffer; buffer = buffer->next)
        if (qi_is_doubted(ctx, buffer))
            buffer->fault = fault;
    ctx->fault_round++;
    return !fault || fail_reported(ctx, "the device", fault);
}

bool qi_check_contents(qn_context *ctx, const qi_buffer *buffer)
{
    if (buffer->fault)
        return fail_reported(ctx, "the array is invalid, because the device", buffer->fault);
    const qi_schedule *open = ctx->recording;
    while (open && open->serial != buffer->recorded_in)
        open = open->outer;
    return !buffer->recorded_in || open ||
           qi_fail(
               ctx, QN_ERROR_HANDLE,
               "the array was made in the body of a routine, and has no values outside it; make "
               "it one of the outputs");
}

static bool wait_for_queue(qn_context *ctx)
{
    if (!qi_await_queue(ctx))
        return false;
    ctx->unfinished = 0;
    return qi_check_cl(ctx, qi_cl_finish(ctx->queue), "waiting for queued work") &&
           (!ctx->timing || qi_collect_times(ctx, UINT64_MAX));
}

bool qi_finish(qn_context *ctx)
{
    return wait_for_queue(ctx) && qi_check_faults(ctx);
}

bool qi_flush(qn_context *ctx)
{
    int code = qi_cl_flush(ctx->queue);
    /* In Mesa 22, Rusticl's clFinish waits only for what has been queued since the last flush. */
    if (!code && ctx->device.driver == QI_DRIVER_RUSTICL)
        code = qi_cl_mark(ctx->queue);
    return qi_check_cl(ctx, code, "starting queued work");
}

bool qi_count_command(qn_context *ctx)
{
    if ((ctx->queue_properties & QI_CL_OUT_OF_ORDER) &&
        !qi_check_cl(ctx, qi_cl_barrier(ctx->queue, NULL), "ordering the queue"))
        return false;
    if (++ctx->unfinished >= MOST_UNFINISHED)
        return wait_for_queue(ctx);
    /* A driver may sit on commands until a flush, though NVIDIA's and PoCL start them at once. */
    bool eager = ctx->device.driver == QI_DRIVER_NVIDIA || ctx->device.driver == QI_DRIVER_POCL;
    return eager || ctx->unfinished % FLUSH_EVERY != 1 || qi_flush(ctx);
}

qn_status qn_finish(qn_context *ctx)
{
    if (qi_enter(ctx, __func__))
        qi_finish(ctx);
    return qi_status(ctx);
}
