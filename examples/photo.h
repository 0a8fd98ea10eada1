/* The picture that the image examples work on: a file of yours, or a landscape painted here. */
#ifndef QUERN_EXAMPLE_PHOTO_H
#define QUERN_EXAMPLE_PHOTO_H

#include <math.h>
#include <quern/quern.h>

enum { PHOTO_WIDTH = 301, PHOTO_HEIGHT = 203 }; /* no multiples of 8 */

static inline void paint_pixel(double x, double y, uint8_t *pixel)
{
    double colour[] = {70 + 230 * y, 120 + 110 * y, 220 - 90 * y};
    if (hypot(x - 1.05, y - 0.3) < 0.12) {
        colour[0] = 255;
        colour[1] = 235;
        colour[2] = 160;
    }
    for (int hill = 0; hill < 3; hill++) {
        if (y > 0.52 + 0.14 * hill + 0.06 * sin((5 - hill) * x + 2 * hill) + 0.01 * sin(31 * x)) {
            colour[0] = 100 - 35 * hill;
            colour[1] = 135 - 25 * hill + 12 * sin(90 * y + 25 * x);
            colour[2] = 130 - 45 * hill;
        }
    }
    for (int channel = 0; channel < 3; channel++)
        pixel[channel] = (uint8_t)fmin(colour[channel], 255);
}

/* `path` may be NULL. */
static inline qn_array load_or_paint(qn_context *ctx, const char *path)
{
    static uint8_t pixels[PHOTO_HEIGHT][PHOTO_WIDTH][3];
    if (path)
        return qn_load(ctx, path);
    for (int y = 0; y < PHOTO_HEIGHT; y++)
        for (int x = 0; x < PHOTO_WIDTH; x++)
            paint_pixel((double)x / PHOTO_HEIGHT, (double)y / PHOTO_HEIGHT, pixels[y][x]);
    return qn_from_host(ctx, QN_U8, QN_SHAPE(PHOTO_HEIGHT, PHOTO_WIDTH, 3), pixels, sizeof pixels);
}

#endif
