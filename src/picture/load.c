/* Loads a picture as an array. */
#include "io/npy.h"
#include "picture/codec.h"

#include <stdlib.h>
#include <string.h>

static bool choose_page(const qi_loading *loading, int64_t *page, qi_error *error)
{
    const char *part = loading->options.part;
    if (!part)
        return true;
    if (!*part || part[strspn(part, "0123456789")])
        return qi_error_set(error, QN_ERROR_ARGUMENT,
                            "a page is chosen by its number, from 0, and not as '%s'", part);
    *page = strtoll(part, NULL, 10);
    return true;
}

static bool read_picture(const qi_loading *loading, qi_picture *picture, qi_error *error)
{
    qi_picture_source from = {loading->stream, loading->bytes,
                              loading->ctx->device.info.max_buffer_bytes};
    if (!choose_page(loading, &from.page, error) || !qi_picture_read(&from, picture, error))
        return false;
    if (from.page && !picture->pages)
        return qi_error_set(error, QN_ERROR_ARGUMENT, "the file is no TIFF, and has only page 0");
    return !(loading->options.flags & QN_LOAD_UPRIGHT) || qi_picture_turn_upright(picture, error);
}

static void give_notices(const qi_loading *loading, const qi_picture *picture)
{
    if (picture->orientation > 1)
        qi_notify(loading,
                  "%s: read as it is stored, though its EXIF orientation turns or mirrors it; "
                  "--upright applies that",
                  loading->path);
    if (picture->spare_bytes)
        qi_notify(loading,
                  "%s: passed over %ld spare bytes; webcams write such padding, but damage can "
                  "leave it too",
                  loading->path, picture->spare_bytes);
    if (picture->pages > 1 && !loading->options.part)
        qi_notify(loading, "%s: read the first of %lld pages; choose another as in %s:1",
                  loading->path, (long long)picture->pages, loading->path);
}

static qn_array upload(const qi_loading *loading, const qi_picture *picture)
{
    size_t count = picture->height * picture->width * (size_t)picture->channels;
    qn_shape shape = QN_SHAPE((int64_t)picture->height, (int64_t)picture->width);
    if (picture->channels > 1)
        shape.dims[shape.rank++] = picture->channels;
    qn_dtype dtype = qi_loaded_type(loading, picture->dtype);
    if (dtype && dtype != picture->dtype)
        qi_narrow_elements(loading, picture->pixels, dtype, picture->pixels, picture->dtype, count);
    return qn_from_host(loading->ctx, dtype, shape, picture->pixels, count * qi_types[dtype].size);
}

qn_array qi_picture_load(qi_loading *loading)
{
    qn_array result = qi_no_array(loading->ctx);
    qi_picture picture = {0};
    qi_error error;
    if (read_picture(loading, &picture, &error) || qi_fail_in(loading, &error)) {
        give_notices(loading, &picture);
        result = upload(loading, &picture);
    }
    free(picture.pixels);
    return result;
}
