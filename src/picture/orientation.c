/* Finds the orientation that a camera recorded, and applies it. */
#include "picture/codec.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, ORIENTATION_TAG = 0x112, SHORT_TYPE = 3 };

static uint32_t number_at(const unsigned char *at, int bytes, bool big_endian)
{
    uint32_t value = 0;
    for (int i = 0; i < bytes; i++)
        value = value << 8 | at[big_endian ? i : bytes - 1 - i];
    return value;
}

/* The header points to a list of entries, each with a tag, a type, a count and a value. */
int qi_exif_orientation(const unsigned char *data, size_t bytes)
{
    if (bytes < HEADER_BYTES)
        return 0;
    bool big_endian = *data == 'M';
    size_t at = number_at(data + 4, 4, big_endian);
    if (at > bytes - 2)
        return 0;
    uint32_t entries = number_at(data + at, 2, big_endian);
    for (at += 2; entries && bytes - at >= ENTRY_BYTES; entries--, at += ENTRY_BYTES) {
        if (number_at(data + at, 2, big_endian) != ORIENTATION_TAG)
            continue;
        bool is_short = number_at(data + at + 2, 2, big_endian) == SHORT_TYPE;
        uint32_t code = number_at(data + at + 8, is_short ? 2 : 4, big_endian);
        return code <= 8 ? (int)code : 0;
    }
    return 0;
}

bool qi_picture_turn_upright(qi_picture *picture, qi_error *error)
{
    /* For each code, the stored axes that run backwards, and whether they then change places. */
    static const struct {
        bool mirrors_x, mirrors_y, transposes;
    } MOVES[] = {[2] = {true, false, false}, [3] = {true, true, false}, [4] = {false, true, false},
                 [5] = {false, false, true}, [6] = {false, true, true}, [7] = {true, true, true},
                 [8] = {true, false, true}};
    int code = picture->orientation;
    if (code < 2 || code >= (int)QI_COUNT(MOVES))
        return true;
    qi_picture upright = *picture;
    if (MOVES[code].transposes) {
        upright.width = picture->height;
        upright.height = picture->width;
    }
    if (!qi_picture_allocate(&upright, UINT64_MAX, error))
        return false;
    size_t size = qi_picture_pixel_bytes(picture);
    unsigned char *to = upright.pixels;
    for (size_t row = 0; row < upright.height; row++) {
        for (size_t column = 0; column < upright.width; column++, to += size) {
            size_t x = MOVES[code].transposes ? row : column;
            size_t y = MOVES[code].transposes ? column : row;
            if (MOVES[code].mirrors_x)
                x = picture->width - 1 - x;
            if (MOVES[code].mirrors_y)
                y = picture->height - 1 - y;
            memcpy(to, picture->pixels + (y * picture->width + x) * size, size);
        }
    }
    free(picture->pixels);
    *picture = upright;
    picture->orientation = 1;
    return true;
}
