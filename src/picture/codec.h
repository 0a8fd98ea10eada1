/* Pixels to and from PNG and JPEG streams. Nothing here needs a device. */
#ifndef QI_PICTURE_CODEC_H
#define QI_PICTURE_CODEC_H

#include "base/error.h"

#include <stdio.h>

/* Rows from the top, without gaps. The channels are grey, grey and alpha, RGB or RGBA. */
typedef struct qi_picture {
    size_t width, height;
    int channels;
    int sample_bytes;      /* 1, or 2 in the host's byte order */
    unsigned char *pixels; /* free it whether or not reading succeeds */
} qi_picture;

static inline size_t qi_picture_row_bytes(const qi_picture *picture)
{
    return picture->width * (size_t)picture->channels * (size_t)picture->sample_bytes;
}

/* Where a picture is read from. */
typedef struct qi_picture_source {
    FILE *stream;
    int64_t bytes;  /* of the stream, or -1 where that is unknown */
    uint64_t limit; /* on the bytes of the pixels */
} qi_picture_source;

/* Refuses a header whose pixels, packed as tightly as the format can, take `least_bytes` and so
 * cannot be in the source. */
bool qi_picture_check_claim(const qi_picture_source *from, const qi_picture *picture,
                            double least_bytes, qi_error *error);
/* Makes room for the pixels, unless they take more than `limit` bytes. */
bool qi_picture_allocate(qi_picture *picture, uint64_t limit, qi_error *error);

bool qi_png_read(const qi_picture_source *from, qi_picture *picture, qi_error *error);
bool qi_png_write(FILE *stream, const qi_picture *picture, qi_error *error);

bool qi_jpeg_read(const qi_picture_source *from, qi_picture *picture, qi_error *error);
/* Takes one or three channels of one byte. */
bool qi_jpeg_write(FILE *stream, const qi_picture *picture, int quality, qi_error *error);

#endif
