/* What every function of the library shares: errors, host memory, and the start and end of a call.
 */
#include "meeting.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct qc_block {
    qc_block *earlier;
    max_align_t data[];
};

qn_status qc_status(const qn_cluster *cluster)
{
    qn_device_info info;
    info.size = sizeof info;
    return qn_context_device(qn_cluster_context(cluster), &info);
}

void qc_raise(qn_cluster *cluster, qn_status status, const char *format, ...)
{
    char text[QC_MESSAGE_BYTES];
    int used = cluster->operation ? snprintf(text, sizeof text, "%s: ", cluster->operation) : 0;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text + used, sizeof text - (size_t)used, format, values);
    va_end(values);
    qn_error_raise(cluster->ctx, status, text);
}

void *qc_allocate(qn_cluster *cluster, int64_t count, size_t size)
{
    if (!qc_ok(cluster))
        return NULL;
    bool fits = !size || (uint64_t)count <= (SIZE_MAX - sizeof(qc_block)) / size;
    qc_block *block = fits ? calloc(1, sizeof *block + (size_t)count * size) : NULL;
    if (!block) {
        qc_raise(cluster, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    block->earlier = cluster->blocks;
    cluster->blocks = block;
    return block->data;
}

void qc_release(qn_cluster *cluster, const qc_block *mark)
{
    while (cluster->blocks != mark) {
        qc_block *block = cluster->blocks;
        cluster->blocks = block->earlier;
        free(block);
    }
}

bool qc_enter(qc_call *call, qn_cluster *cluster, const char *operation)
{
    if (!cluster)
        return false;
    *call = (qc_call){cluster, qn_scope_begin(cluster->ctx), cluster->blocks, cluster->operation};
    cluster->operation = operation;
    return true;
}

qn_array qc_leave_alone(qc_call *call, qn_array result)
{
    qn_cluster *cluster = call->cluster;
    qc_release(cluster, call->blocks);
    cluster->operation = call->outer_operation;
    result = qc_ok(cluster) && result.generation ? result : qc_no_array(cluster);
    qn_scope_return(call->scope, result);
    return result;
}

qn_array qc_leave(qc_call *call, qn_array result)
{
    qn_cluster *cluster = call->cluster;
    qc_meet(cluster, qc_step(cluster->operation ? cluster->operation : "formula", 0));
    /* A solver's callback may call collectives. Only the outermost call forgets a failure. */
    if (call->outer_operation)
        return qc_leave_alone(call, result);
    /* A formula has added its own place to the message, which has one already. */
    if (cluster->told && !cluster->operation) {
        qn_error_clear(cluster->ctx);
        qn_error_raise(cluster->ctx, cluster->told, cluster->message);
    }
    cluster->told = QN_OK;
    cluster->given_up = false;
    return qc_leave_alone(call, result);
}

qn_status qc_leave_status(qc_call *call)
{
    qc_leave(call, qc_no_array(call->cluster));
    return qc_status(call->cluster);
}

bool qc_read_options(void *ours, size_t our_size, const void *theirs)
{
    memset(ours, 0, our_size);
    size_t size = theirs ? *(const size_t *)theirs : our_size;
    bool known = size >= sizeof size;
    for (size_t i = our_size; theirs && i < size && known; i++)
        known = ((const char *)theirs)[i] == 0;
    if (theirs && known)
        memcpy(ours, theirs, size < our_size ? size : our_size);
    *(size_t *)ours = our_size;
    return known;
}

static void fail_size(qn_cluster *cluster)
{
    qc_raise(cluster, QN_ERROR_ARGUMENT,
             "the struct's `size` is not set, or it uses a field that Quern %s lacks; start "
             "from {.size = sizeof the_struct}",
             qn_version());
}

bool qc_check_options(qn_cluster *cluster, void *ours, size_t our_size, const void *theirs)
{
    if (!qc_read_options(ours, our_size, theirs))
        fail_size(cluster);
    return qc_ok(cluster);
}

bool qc_write_result(void *theirs, const void *ours, size_t our_size)
{
    size_t size = theirs ? *(const size_t *)theirs : 0;
    if (size < sizeof size)
        return false;
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    *(size_t *)theirs = size;
    return true;
}

void qc_check_result(qn_cluster *cluster, const void *theirs)
{
    if (theirs && *(const size_t *)theirs < sizeof(size_t))
        fail_size(cluster);
}

bool qc_check_rank(qn_cluster *cluster, int rank)
{
    if (rank < 0 || rank >= cluster->size)
        qc_raise(cluster, QN_ERROR_ARGUMENT, "there is no rank %d among %d", rank, cluster->size);
    return qc_ok(cluster);
}
