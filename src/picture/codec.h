/* Pixels to and from streams, in each picture format. Nothing here needs a device. */
#ifndef QI_PICTURE_CODEC_H
#define QI_PICTURE_CODEC_H

#include "base/dtype.h"
#include "io/stream.h"

#include <stdio.h>

/* Rows from the top, without gaps. The channels are grey, grey and alpha, RGB or RGBA, and a
 * TIFF may have more. */
typedef struct qi_picture {
    size_t width, height;
    int channels;
    qn_dtype dtype;        /* in the host's byte order; uint8 or uint16, except in a TIFF */
    unsigned char *pixels; /* free it whether or not reading succeeds */

    /* What else a reader found. Each is 0 where there is nothing to say. */
    int orientation;  /* EXIF's code, from 1 to 8 */
    long spare_bytes; /* that a JPEG has after the data of its pixels */
    int64_t pages;
} qi_picture;

static inline size_t qi_picture_pixel_bytes(const qi_picture *picture)
{
    return (size_t)picture->channels * qi_types[picture->dtype].size;
}

static inline size_t qi_picture_row_bytes(const qi_picture *picture)
{
    return picture->width * qi_picture_pixel_bytes(picture);
}

/* Where a picture is read from. */
typedef struct qi_picture_source {
    FILE *stream;
    int64_t bytes;  /* of the stream, or -1 where that is unknown */
    uint64_t limit; /* on the bytes of the pixels */
    int64_t page;   /* of a TIFF, from 0 */
} qi_picture_source;

/* Refuses a header whose pixels, packed as tightly as the format can, take `least_bytes` and so
 * cannot be in the source. */
bool qi_picture_check_claim(const qi_picture_source *from, const qi_picture *picture,
                            double least_bytes, qi_error *error);
/* Makes room for the pixels, unless they take more than `limit` bytes. */
bool qi_picture_allocate(qi_picture *picture, uint64_t limit, qi_error *error);

/* Reads any of the formats below. The contents pick it, since a picture's extension is often wrong.
 */
bool qi_picture_read(const qi_picture_source *from, qi_picture *picture, qi_error *error);

/* The orientation in EXIF data, which starts with a TIFF header, or 0 if it has none. */
int qi_exif_orientation(const unsigned char *data, size_t bytes);
/* Moves the pixels as the picture's orientation says. */
bool qi_picture_turn_upright(qi_picture *picture, qi_error *error);

/* A writer leaves errors of its stream to the caller. Only JPEG has a use for `quality`. */

bool qi_png_read(const qi_picture_source *from, qi_picture *picture, qi_error *error);
bool qi_png_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error);

bool qi_jpeg_read(const qi_picture_source *from, qi_picture *picture, qi_error *error);
/* Takes one or three channels of uint8. */
bool qi_jpeg_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error);

bool qi_tiff_read(const qi_picture_source *from, qi_picture *picture, qi_error *error);
bool qi_tiff_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error);

bool qi_bmp_read(const qi_picture_source *from, qi_picture *picture, qi_error *error);
/* Takes one or three channels of uint8. */
bool qi_bmp_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error);

bool qi_pnm_read(const qi_picture_source *from, qi_picture *picture, qi_error *error);
/* Takes one or three channels. */
bool qi_pnm_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error);

#endif
