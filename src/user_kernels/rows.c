/* Writes host data with gaps between its rows into arrays and images. */
#include "array/storage.h"
#include "runtime/transfer.h"
#include "user_kernels/image.h"

#include <string.h>

typedef struct rows {
    const unsigned char *data;
    size_t row_bytes, pitch;
    size_t taken;
    bool are_bools;
} rows;

static bool gather(void *piece, size_t bytes, void *user)
{
    rows *from = user;
    for (unsigned char *next = piece, *end = next + bytes; next < end;) {
        size_t within = from->taken % from->row_bytes, count = from->row_bytes - within;
        count = count < (size_t)(end - next) ? count : (size_t)(end - next);
        memcpy(next, from->data + from->taken / from->row_bytes * from->pitch + within, count);
        for (size_t i = 0; from->are_bools && i < count; i++)
            next[i] = next[i] != 0;
        next += count;
        from->taken += count;
    }
    return true;
}

/* A new array of the data, whose shape divides into `count` rows. */
static qn_array upload(qn_context *ctx, qn_dtype dtype, const qn_shape *shape, size_t count,
                       const void *data, size_t bytes, size_t pitch)
{
    /* Once the buffer exists, every length fits a size_t. */
    qi_buffer *buffer = qi_buffer_for(ctx, dtype, qi_shape_size(shape));
    size_t total = (size_t)qi_shape_size(shape) * qi_types[dtype].size;
    size_t row_bytes = count ? total / count : 0;
    rows from = {data, row_bytes, pitch ? pitch : row_bytes, 0, dtype == QN_BOOL};
    if (from.pitch < row_bytes)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "a row has %zu bytes, more than the pitch of %zu",
                 row_bytes, pitch);
    else if (row_bytes &&
             (!data || bytes < row_bytes || (bytes - row_bytes) / from.pitch < count - 1))
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "%zu rows of %zu bytes, which start %zu apart, do not lie in the %zu bytes given",
                 count, row_bytes, from.pitch, data ? bytes : 0);
    if (!ctx->status)
        qi_upload_stream(ctx, buffer, 0, total, gather, &from);
    return qi_wrap_buffer(ctx, dtype, shape, buffer);
}

qn_status qn_assign_rows(qn_array target, const void *data, size_t bytes, size_t row_pitch)
{
    qn_context *ctx = target.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__)) {
        qi_invalidate(target);
        return qi_status(ctx);
    }
    qn_shape shape = qn_shape_of(target);
    qn_dtype dtype = qn_dtype_of(target);
    qn_array value = ctx->status
                         ? qi_no_array(ctx)
                         : upload(ctx, dtype, &shape, shape.rank ? (size_t)shape.dims[0] : 1, data,
                                  bytes, row_pitch);
    if (!ctx->status)
        qn_assign(target, value);
    qi_end(&call, qi_no_array(ctx));
    return ctx->status;
}

qn_status qn_image_write(qn_image image, const void *data, size_t bytes, size_t row_pitch)
{
    qn_context *ctx = image.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_status(ctx);
    const qi_image *self = qi_handle_get(ctx, QI_HANDLE(image), &qi_image_kind);
    if (self) {
        qn_shape shape = qi_image_shape(self);
        qn_image_assign(image, upload(ctx, qi_pixels[self->pixel_type].dtype, &shape,
                                      (size_t)(self->extent[1] * self->extent[2]), data, bytes,
                                      row_pitch));
    }
    qi_end(&call, qi_no_array(ctx));
    return ctx->status;
}
