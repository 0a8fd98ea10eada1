/* The checks of convolution over channels and of non-maximum suppression. */
#include "probe/cases.h"

#include <math.h>

/* Both samples hold 192 values: an image of this shape, filters, or 48 boxes. */
enum { ROWS = 4, COLUMNS = 6, CHANNELS = 8, TAPS_DOWN = 2, TAPS_ACROSS = 3 };
enum { BOXES = 48, PICKS = 40 };

/* With padding 'same', which is one column before the image and no row above it. */
static int64_t convolve(const qi_sample *in, double *out, int depth, int outputs)
{
    int64_t count = (int64_t)ROWS * COLUMNS * outputs;
    for (int64_t at = 0; at < count; at++) {
        int64_t output = at % outputs, pixel = at / outputs;
        int64_t first_channel = output * (CHANNELS / depth) / outputs * depth;
        for (int64_t tap = 0; tap < (int64_t)TAPS_DOWN * TAPS_ACROSS; tap++) {
            int64_t y = pixel / COLUMNS + tap / TAPS_ACROSS;
            int64_t x = pixel % COLUMNS + tap % TAPS_ACROSS - 1;
            for (int c = 0; y < ROWS && x >= 0 && x < COLUMNS && c < depth; c++)
                out[at] += in->a[(y * COLUMNS + x) * CHANNELS + first_channel + c] *
                           in->b[(tap * depth + c) * outputs + output];
        }
    }
    return count;
}

static int64_t dense(const qi_sample *in, double *out)
{
    return convolve(in, out, CHANNELS, 4);
}

static int64_t depthwise(const qi_sample *in, double *out)
{
    return convolve(in, out, 1, CHANNELS);
}

static bool intersect(const double *p, const double *q)
{
    return fmin(p[2], q[2]) > fmax(p[0], q[0]) && fmin(p[3], q[3]) > fmax(p[1], q[1]);
}

static int64_t suppressed(const qi_sample *in, double *out)
{
    bool is_out[BOXES] = {false};
    for (int round = 0; round < PICKS; round++) {
        int64_t best = -1;
        for (int64_t i = 0; i < BOXES; i++)
            if (!is_out[i] && (best < 0 || in->b[i] > in->b[best]))
                best = i;
        for (int64_t i = 0; best >= 0 && i < BOXES; i++)
            is_out[i] |= i == best || intersect(in->a + 4 * i, in->a + 4 * best);
        out[round] = (double)best;
    }
    return PICKS;
}

const qi_case qi_neural_cases[] = {
    {"conv2d(a.reshape(4, 6, 8), b.reshape(2, 3, 8, 4), padding='same')",
     dense,
     {QN_F32, QN_U8},
     12,
     16,
     .forms = QI_INPUT_DENSE},
    {"conv2d(a.reshape(4, 6, 8), b[:3].reshape(2, 3, 1, 8), padding='same', groups=8)",
     depthwise,
     {QN_I8},
     12,
     16,
     .forms = QI_INPUT_DENSE},
    {"non_max_suppression(a.reshape(48, 4), b[:3].ravel(), 40, 0)",
     suppressed,
     {QN_F32},
     12,
     16,
     .forms = QI_INPUT_DENSE},
    {0}};
