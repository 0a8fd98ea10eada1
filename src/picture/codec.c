/* What the picture formats share: the choice among them, and the checks of a header's claims. */
#include "picture/codec.h"

#include <stdlib.h>

bool qi_picture_check_claim(const qi_picture_source *from, const qi_picture *picture,
                            double least_bytes, qi_error *error)
{
    return from->bytes < 0 || least_bytes <= (double)from->bytes ||
           qi_error_set(error, QN_ERROR_FORMAT,
                        "the picture is damaged or cut short: its header claims %zu x %zu pixels, "
                        "and the file has only %lld bytes",
                        picture->width, picture->height, (long long)from->bytes);
}

bool qi_picture_allocate(qi_picture *picture, uint64_t limit, qi_error *error)
{
    double bytes =
        (double)picture->width * (double)picture->height * (double)qi_picture_pixel_bytes(picture);
    if (bytes == 0)
        return qi_error_set(error, QN_ERROR_FORMAT, "the picture is damaged: it has no pixels");
    if (bytes > (double)limit || bytes > (double)(SIZE_MAX / 2))
        return qi_error_set(error, QN_ERROR_MEMORY,
                            "%zu x %zu pixels take %.1f MB, and the device's largest buffer is "
                            "%.1f MB",
                            picture->width, picture->height, bytes / 1e6, (double)limit / 1e6);
    picture->pixels = calloc(picture->height, qi_picture_row_bytes(picture));
    return picture->pixels || qi_error_memory(error);
}

bool qi_picture_read(const qi_picture_source *from, qi_picture *picture, qi_error *error)
{
    switch (ungetc(getc(from->stream), from->stream)) {
    case 0x89:
        return qi_png_read(from, picture, error);
    case 0xff:
        return qi_jpeg_read(from, picture, error);
    case 'I':
    case 'M':
        return qi_tiff_read(from, picture, error);
    case 'B':
        return qi_bmp_read(from, picture, error);
    case 'P':
        return qi_pnm_read(from, picture, error);
    case EOF:
        return qi_error_set(error, QN_ERROR_FORMAT, "the file is empty");
    default:
        return qi_error_set(error, QN_ERROR_FORMAT, "the file is no PNG, JPEG, TIFF, BMP or PNM");
    }
}
