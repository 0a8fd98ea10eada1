/* Allreduce and exchange, as primitives that wait, so that a routine can replay them. */
#include "shard/collectives.h"

#include "array/primitive.h"
#include "base/hash.h"

#include <quern/view.h>
#include <stdlib.h>
#include <string.h>

static const char NO_VJP[] = "a gradient crosses ranks only within one formula or routine; take it "
                             "there, with grad or qn_grad";

typedef struct allreduce_parameters {
    int32_t count;
    struct {
        int32_t op, is_absent;
    } partials[QI_MOST_PARTIALS];
} allreduce_parameters;

/* The host combines in 64 bits. */
static qn_dtype widest(qn_dtype dtype)
{
    if (qi_is_inexact(dtype))
        return qi_is_complex(dtype) ? QN_C128 : QN_F64;
    return qi_is_signed(dtype) ? QN_I64 : QN_U64;
}

static void *host_memory(qn_context *ctx, int64_t count, qn_dtype dtype)
{
    bool fits = (uint64_t)count < SIZE_MAX / qi_types[dtype].size;
    return qi_scope_own(ctx, fits ? calloc((size_t)count + 1, qi_types[dtype].size) : NULL);
}

static qn_array narrowed(qn_array model, const char *values)
{
    qn_context *ctx = model.context;
    qn_dtype dtype = qn_dtype_of(model);
    size_t size = (size_t)qn_size(model);
    void *data = ctx->status ? NULL : host_memory(ctx, (int64_t)size, dtype);
    if (!data)
        return qi_no_array(ctx);
    qi_convert_elements(data, dtype, values, widest(dtype), size);
    return qn_from_host(ctx, dtype, qn_shape_of(model), data, size * qi_types[dtype].size);
}

/* Combines `count` partials of one type and operation in one message. */
static void combine(qn_context *ctx, int op, bool is_absent, const qn_array *inputs, int count,
                    qn_array *outputs)
{
    qn_dtype wide = widest(qn_dtype_of(inputs[0]));
    int64_t total = 0;
    qi_hash tag = {0};
    for (int i = 0; i < count; i++) {
        qn_shape shape = qn_shape_of(inputs[i]);
        total += qi_shape_size(&shape);
        tag = qi_hash_bytes(tag, shape.dims, (size_t)shape.rank * sizeof *shape.dims);
    }
    char *values = host_memory(ctx, total, wide), *at = values;
    for (int i = 0; values && !is_absent && i < count; i++) {
        size_t bytes = (size_t)qn_size(inputs[i]) * qi_types[wide].size;
        qn_to_host(inputs[i], wide, at, bytes);
        at += bytes;
    }
    if (!values || ctx->status)
        return;
    const qn_communicator *ranks = qi_communicator(ctx);
    ranks->allreduce(tag.low, (qn_allreduce_op)op, wide, values, (size_t)total, !is_absent,
                     ranks->user);
    for (int i = 0; i < count; i++) {
        outputs[i] = narrowed(inputs[i], values);
        values += (size_t)qn_size(inputs[i]) * qi_types[wide].size;
    }
}

/* Whether a rank has values differs between partials of different splits, so an operation without
 * an identity takes a message of its own. A sum that is absent is given as zeros. */
static void allreduce_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                           qn_array *outputs)
{
    const allreduce_parameters *p = parameters;
    for (int first = 0, end; first < p->count && !ctx->status; first = end) {
        int op = p->partials[first].op;
        for (end = first + 1; end < p->count && op == QN_ALLREDUCE_SUM; end++)
            if (p->partials[end].op != op || qn_dtype_of(inputs[end]) != qn_dtype_of(inputs[first]))
                break;
        bool is_absent = true;
        for (int i = first; i < end; i++)
            is_absent &= p->partials[i].is_absent;
        combine(ctx, op, is_absent, inputs + first, end - first, outputs + first);
    }
}

static const qi_primitive ALLREDUCE = {"allreduce", QI_FUSION_OPAQUE, allreduce_body,
                                       QI_PRIMITIVE_WAITS, .no_vjp = NO_VJP};

/* Without a default, so that the compiler asks for a case for each new reducer. */
static qn_allreduce_op op_for(qi_reducer_id reducer)
{
    switch (reducer) {
    case QI_REDUCE_PROD:
        return QN_ALLREDUCE_PROD;
    case QI_REDUCE_MIN:
        return QN_ALLREDUCE_MIN;
    case QI_REDUCE_MAX:
        return QN_ALLREDUCE_MAX;
    case QI_REDUCE_NANMIN:
        return QN_ALLREDUCE_NANMIN;
    case QI_REDUCE_NANMAX:
        return QN_ALLREDUCE_NANMAX;
    case QI_REDUCE_AND:
        return QN_ALLREDUCE_AND;
    case QI_REDUCE_OR:
        return QN_ALLREDUCE_OR;
    case QI_REDUCE_XOR:
        return QN_ALLREDUCE_XOR;
    case QI_REDUCE_SUM:
    case QI_REDUCE_ARGMIN: /* the ranks combine these two as extremes; see reductions.c */
    case QI_REDUCE_ARGMAX:
    case QI_REDUCER_END:
        break;
    }
    return QN_ALLREDUCE_SUM;
}

void qi_allreduce(qn_context *ctx, qi_partial *partials, int count)
{
    if (qi_communicator(ctx)->rank_count == 1)
        return;
    allreduce_parameters p = {count};
    qn_array arrays[QI_MOST_PARTIALS] = {{ctx}}, present[QI_MOST_PARTIALS] = {{ctx}};
    qi_spec specs[QI_MOST_PARTIALS];
    size_t present_count = 0;
    for (int i = 0; i < count; i++) {
        const qi_partial *partial = &partials[i];
        p.partials[i].op = (int32_t)op_for((qi_reducer_id)(partial->reducer - qi_reducers));
        p.partials[i].is_absent = partial->is_absent;
        specs[i] = (qi_spec){qn_dtype_of(partial->values), qn_shape_of(partial->values)};
        arrays[i] = partial->values;
        if (partial->is_absent)
            arrays[i] = qn_zeros(ctx, specs[i].dtype, specs[i].shape);
        else
            present[present_count++] = arrays[i];
    }
    qn_eval_all(present, present_count);
    qi_apply_primitive(ctx, &ALLREDUCE, &p, sizeof p, arrays, count, specs, arrays, count);
    qn_eval_all(arrays, (size_t)count);
    for (int i = 0; i < count; i++)
        partials[i].values = arrays[i];
}

qn_array qi_allreduced(qn_array values, qi_reducer_id reducer, bool is_absent)
{
    qi_partial partial = {values, &qi_reducers[reducer], is_absent};
    qi_allreduce(values.context, &partial, 1);
    return partial.values;
}

typedef struct exchange_parameters {
    uint64_t tag;
    int64_t count, received;
    qi_transfer transfers[];
} exchange_parameters;

static void exchange_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                          qn_array *outputs)
{
    const exchange_parameters *p = parameters;
    qn_dtype dtype = qn_dtype_of(inputs[0]);
    size_t size = qi_types[dtype].size;
    char *sent = host_memory(ctx, qn_size(inputs[0]), dtype);
    char *received = host_memory(ctx, p->received, dtype);
    qn_rank_message *messages = qi_scope_own(ctx, calloc((size_t)p->count + 1, sizeof *messages));
    if (!sent || !received || !messages ||
        qn_to_host(inputs[0], dtype, sent, (size_t)qn_size(inputs[0]) * size))
        return;
    for (int i = 0; i < p->count; i++) {
        const qi_transfer *transfer = &p->transfers[i];
        char *data = (transfer->is_outgoing ? sent : received) + (size_t)transfer->offset * size;
        messages[i] = (qn_rank_message){transfer->rank, transfer->is_outgoing, data,
                                        (size_t)transfer->size * size};
    }
    const qn_communicator *ranks = qi_communicator(ctx);
    ranks->exchange(p->tag, messages, (size_t)p->count, ranks->user);
    outputs[0] =
        qn_from_host(ctx, dtype, QN_SHAPE(p->received), received, (size_t)p->received * size);
}

static const qi_primitive EXCHANGE = {"exchange", QI_FUSION_OPAQUE, exchange_body,
                                      QI_PRIMITIVE_WAITS, .no_vjp = NO_VJP};

qn_array qi_exchange(qn_array sent, uint64_t tag, const qi_transfer *transfers, int count)
{
    qn_context *ctx = sent.context;
    size_t bytes = sizeof(exchange_parameters) + (size_t)count * sizeof *transfers;
    exchange_parameters *p = ctx->status ? NULL : qi_scope_own(ctx, malloc(bytes));
    if (!p)
        return qi_no_array(ctx);
    /* A call whose result is empty would never run, and the other ranks wait for this one. */
    *p = (exchange_parameters){tag, count, 1};
    for (int i = 0; i < count; i++) {
        p->transfers[i] = transfers[i];
        if (!transfers[i].is_outgoing)
            p->received = qi_max(p->received, transfers[i].offset + transfers[i].size);
    }
    const qi_spec spec = {qn_dtype_of(sent), QN_SHAPE(p->received)};
    qn_array received;
    qi_apply_primitive(ctx, &EXCHANGE, p, bytes, &sent, 1, &spec, &received, 1);
    return qn_eval(received);
}
