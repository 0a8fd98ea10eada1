/* Moves arrays to and from the host. */
#include "array/storage.h"
#include "runtime/schedule.h"
#include "runtime/transfer.h"
#include "runtime/wait.h"
#include "schedule/orphans.h"

#include <math.h>
#include <string.h>

enum { VECTOR_ALIGNMENT = 128 };

static bool check_host_data(qn_context *ctx, qn_dtype dtype, const qn_shape *shape,
                            const void *data, size_t bytes)
{
    if (!qi_check_dtype(ctx, dtype) || !qi_check_new(ctx, &dtype, shape))
        return false;
    uint64_t needed = (uint64_t)qi_shape_size(shape) * qi_types[dtype].size;
    if (needed != bytes)
        return qi_fail(
            ctx, QN_ERROR_ARGUMENT, "shape %s of %s takes %llu bytes, but %zu were given",
            qi_shape_show(shape).text, qi_types[dtype].name, (unsigned long long)needed, bytes);
    return data || !bytes || qi_fail(ctx, QN_ERROR_ARGUMENT, "the data is NULL");
}

/* Kernels count on a bool being 0 or 1. */
static bool take_bools(void *piece, size_t bytes, void *user)
{
    const unsigned char **next = user;
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)piece)[i] = (*next)[i] != 0;
    *next += bytes;
    return true;
}

qn_array qn_from_host(qn_context *ctx, qn_dtype dtype, qn_shape shape, const void *data,
                      size_t bytes)
{
    if (!qi_enter(ctx, __func__) || !check_host_data(ctx, dtype, &shape, data, bytes))
        return qi_no_array(ctx);
    /* In the body of a routine it becomes a constant, which no run may change. */
    qi_buffer *buffer =
        qi_make_room(ctx) ? qi_buffer_create_lasting(ctx, bytes, ctx->place.operation) : NULL;
    if (buffer && ctx->recording)
        buffer->frozen = true;
    if (buffer && dtype == QN_BOOL)
        qi_upload_stream(ctx, buffer, 0, bytes, take_bools, &data);
    else if (buffer)
        qi_upload_in_turn(ctx, buffer, 0, data, bytes);
    return qi_wrap_buffer(ctx, dtype, &shape, buffer);
}

qn_array qn_wrap_host(qn_context *ctx, qn_dtype dtype, qn_shape shape, void *data, size_t bytes)
{
    if (!qi_enter(ctx, __func__) || !check_host_data(ctx, dtype, &shape, data, bytes))
        return qi_no_array(ctx);
    if (!bytes)
        return qi_wrap_buffer(ctx, dtype, &shape, qi_buffer_for(ctx, dtype, 0));
    qi_cl_memory memory;
    if ((uintptr_t)data % qi_types[dtype].size)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the memory is not aligned to the %d bytes of a %s; copy it with qn_from_host",
                 qi_types[dtype].size, qi_types[dtype].name);
    if (ctx->status ||
        !qi_check_memory(ctx, qi_cl_buffer_wrap(ctx->family->context, data, bytes, &memory),
                         "wrapping host memory"))
        return qi_no_array(ctx);
    qi_buffer *buffer = qi_buffer_adopt(ctx, memory, bytes, ctx->place.operation);
    if (buffer) {
        buffer->pinned = buffer->borrowed = true;
        buffer->unaligned = (uintptr_t)data % VECTOR_ALIGNMENT != 0;
    }
    return qi_wrap_buffer(ctx, dtype, &shape, buffer);
}

typedef struct conversion {
    char *next;
    qn_dtype to, from;
} conversion;

static bool give_converted(void *piece, size_t bytes, void *user)
{
    conversion *state = user;
    size_t count = bytes / qi_types[state->from].size;
    qi_convert_elements(state->next, state->to, piece, state->from, count);
    state->next += count * qi_types[state->to].size;
    return true;
}

static void fill(char *data, size_t count, qi_scalar value)
{
    size_t size = qi_types[value.dtype].size, bytes = count * size;
    if (count)
        qi_scalar_store(value, data);
    for (size_t done = size; done < bytes; done *= 2)
        memcpy(data + done, data, done < bytes - done ? done : bytes - done);
}

/* Converts on the host, so that any type can be read from any device. */
static bool download(qn_context *ctx, qi_node *node, qn_dtype dtype, void *data)
{
    bool is_known = node->kind == QI_NODE_SCALAR && !node->variable;
    if ((!is_known && !qi_check_not_recording(ctx)) || !qi_evaluate_for_host(ctx, node))
        return false;
    if (node->kind == QI_NODE_SCALAR) {
        fill(data, (size_t)node->size, qi_scalar_cast(node->value, dtype));
        return true;
    }
    int64_t offset;
    size_t size = qi_types[node->dtype].size, bytes = (size_t)node->size * size;
    qi_buffer *buffer = qi_computed(ctx, node, &offset);
    bool ok = buffer &&
              (dtype == node->dtype
                   ? qi_download(ctx, data, buffer, (size_t)offset * size, bytes)
                   : qi_download_stream(ctx, buffer, (size_t)offset * size, bytes, give_converted,
                                        &(conversion){data, dtype, node->dtype}));
    qi_buffer_release(buffer);
    return ok;
}

static bool check_room(qn_context *ctx, const qi_node *node, qn_dtype dtype, const void *data,
                       size_t bytes)
{
    if (!qi_is_dtype(dtype))
        return qi_check_dtype(ctx, dtype);
    if (qi_is_complex(node->dtype) && !qi_is_complex(dtype))
        return qi_fail(ctx, QN_ERROR_TYPE,
                       "%s does not convert to %s; take qn_real or qn_abs first",
                       qi_types[node->dtype].name, qi_types[dtype].name);
    uint64_t needed = (uint64_t)node->size * qi_types[dtype].size;
    if (needed > bytes)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "shape %s as %s takes %llu bytes, but there is room for %zu",
                       qi_shape_show(&node->layout.shape).text, qi_types[dtype].name,
                       (unsigned long long)needed, bytes);
    return data || !needed || qi_fail(ctx, QN_ERROR_ARGUMENT, "the destination is NULL");
}

qn_status qn_to_host(qn_array a, qn_dtype dtype, void *data, size_t bytes)
{
    qn_context *ctx = a.context;
    qi_node *node = qi_enter(ctx, __func__) ? qi_read_weak(ctx, a) : NULL;
    if (node && check_room(ctx, node, dtype, data, bytes))
        download(ctx, node, dtype, data);
    qi_node_release(node);
    return qi_status(ctx);
}

static bool read_item(const char *operation, qn_array a, bool takes_complex, qi_scalar *value)
{
    qn_context *ctx = a.context;
    qi_node *node = qi_enter(ctx, operation) ? qi_read_weak(ctx, a) : NULL;
    if (!node)
        return false;
    char element[16];
    if (node->size != 1)
        qi_raise(ctx, QN_ERROR_SHAPE,
                 "the array has shape %s, not one element; index or reduce it first",
                 qi_shape_show(&node->layout.shape).text);
    else if (qi_is_complex(node->dtype) && !takes_complex)
        qi_raise(ctx, QN_ERROR_TYPE, "the value is complex; read it with qn_item_complex");
    bool ok = !ctx->status && download(ctx, node, node->dtype, element);
    if (ok)
        *value = qi_scalar_load(node->dtype, element);
    qi_node_release(node);
    return ok;
}

static bool check_exact_double(qn_context *ctx, qi_scalar value)
{
    uint64_t bits = qi_is_signed(value.dtype) && value.integer < 0 ? -(uint64_t)value.integer
                                                                   : (uint64_t)value.integer;
    if (!qi_is_integer(value.dtype) || !bits || bits >> __builtin_ctzll(bits) >> 53 == 0)
        return true;
    return qi_fail(ctx, QN_ERROR_TYPE, "a double cannot hold %s; read it with qn_item_%s",
                   qi_scalar_show(value).text, qi_is_signed(value.dtype) ? "int" : "uint");
}

double qn_item(qn_array a)
{
    qi_scalar value;
    return read_item(__func__, a, false, &value) && check_exact_double(a.context, value)
               ? qi_scalar_to_double(value)
               : NAN;
}

static int64_t integer_item(const char *operation, qn_array a, qn_dtype dtype)
{
    qi_scalar value;
    if (!read_item(operation, a, false, &value))
        return 0;
    if (qi_scalar_fits(value, dtype) &&
        (!qi_is_float(value.dtype) || value.real == trunc(value.real)))
        return qi_scalar_cast(value, dtype).integer;
    qi_raise(a.context, QN_ERROR_TYPE, "%s cannot hold %s", qi_types[dtype].name,
             qi_scalar_show(value).text);
    return 0;
}

int64_t qn_item_int(qn_array a)
{
    return integer_item(__func__, a, QN_I64);
}

uint64_t qn_item_uint(qn_array a)
{
    return (uint64_t)integer_item(__func__, a, QN_U64);
}

qn_status qn_item_complex(qn_array a, double *real, double *imag)
{
    qi_scalar value;
    bool ok = read_item(__func__, a, true, &value) && check_exact_double(a.context, value);
    value = ok ? qi_scalar_cast(value, QN_C128) : qi_scalar_complex(NAN, NAN);
    if (real)
        *real = value.real;
    if (imag)
        *imag = value.imag;
    return qi_status(a.context);
}

void *qn_map(qn_array a, uint32_t flags)
{
    qn_context *ctx = a.context;
    qi_array *array = qi_array_enter(__func__, a);
    if (!array)
        return NULL;
    if (!flags || flags > (QN_MAP_READ | QN_MAP_WRITE))
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the flags must be QN_MAP_READ, QN_MAP_WRITE or both");
    else if (array->part != QI_PART_WHOLE || !qi_layout_is_dense(&array->layout))
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the view has gaps or is not in row order; map a copy of it");
    if (ctx->status || !qi_check_not_recording(ctx))
        return NULL;
    qi_layout layout;
    qi_buffer *buffer = flags & QN_MAP_WRITE
                            ? qi_writable(ctx, array, flags == QN_MAP_WRITE, &layout)
                            : qi_strided(ctx, array, &layout);
    size_t size = qi_types[qi_array_dtype(array)].size,
           bytes = (size_t)qi_shape_size(&array->layout.shape) * size;
    void *address;
    if (!buffer || !qi_await_queue(ctx) || !qi_check_faults(ctx) ||
        !qi_check_memory(ctx,
                         qi_cl_map(ctx->queue, buffer->memory,
                                   bytes ? (size_t)layout.offset * size : 0, bytes ? bytes : 1,
                                   bytes ? flags : QN_MAP_READ, &address),
                         "mapping an array"))
        return NULL;
    array->maps = true;
    array->storage->mapped = address;
    return address;
}

qn_status qn_unmap(qn_array a)
{
    qn_context *ctx = a.context;
    qi_array_enter(__func__, a);
    qi_array *array = qi_handle_peek(QI_HANDLE(a), &qi_array_kind);
    if (!array || !qi_is_own_process(ctx))
        return qi_status(ctx);
    if (!array->maps) {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "this handle was not mapped with qn_map");
        return ctx->status;
    }
    int code =
        qi_cl_unmap(ctx->queue, qi_storage_buffer(array->storage)->memory, array->storage->mapped);
    array->maps = false;
    array->storage->mapped = NULL;
    qi_check_cl(ctx, code, "unmapping an array");
    return ctx->status;
}
