/* A chain of RGBA float32 filters, which stays on the device: blur, sharpen and tint. It takes a
 * picture's path, or paints one, and writes filtered.png. */
#include "example.h"
#include "photo.h"

#include <stdlib.h>

enum { RADIUS = 3 };
static const double AMOUNT = 1.5, GAIN[] = {1.1, 1, 0.8, 1};

static int64_t within(int64_t place, int64_t length)
{
    return place < 0 ? 0 : place < length ? place : length - 1;
}

/* The same chain on the host, for one channel of one pixel. */
static double filter(const float *pixels, const qn_image_info *size, int64_t index)
{
    int64_t x = index / 4 % size->width, y = index / 4 / size->width, channel = index % 4;
    double sum = 0;
    for (int64_t row = y - RADIUS; row <= y + RADIUS; row++)
        for (int64_t column = x - RADIUS; column <= x + RADIUS; column++)
            sum +=
                pixels[(within(row, size->height) * size->width + within(column, size->width)) * 4 +
                       channel];
    double blurred = sum / (2 * RADIUS + 1) / (2 * RADIUS + 1);
    return GAIN[channel] * (pixels[index] + AMOUNT * (pixels[index] - blurred));
}

static bool check(qn_array original, qn_array result, const qn_image_info *size)
{
    size_t count = (size_t)qn_size(result), close = 0;
    float *pixels = calloc(2 * count + 1, sizeof *pixels);
    if (pixels && qn_to_host(original, QN_F32, pixels, count * sizeof *pixels) == QN_OK &&
        qn_to_host(result, QN_F32, pixels + count, count * sizeof *pixels) == QN_OK)
        for (size_t i = 0; i < count; i++)
            close += fabs(pixels[count + i] - filter(pixels, size, (int64_t)i)) < 1e-5;
    free(pixels);
    return count && close == count;
}

int main(int argc, char **argv)
{
    qn_context *ctx = qn_open(NULL);
    /* Padded to a multiple of 8, any picture divides into groups of 8 x 8, where the device has
     * them. */
    qn_image_options options = {sizeof options, QN_PIXEL_FLOAT32, .channels = 4, .multiple = 8};
    qn_image source = qn_image_from_array(load_or_paint(ctx, argc > 1 ? argv[1] : NULL), &options);
    qn_image first = qn_image_like(source), second = qn_image_like(source);
    qn_image_info size = {.size = sizeof size};
    qn_image_describe(source, &size);

    qn_program program = qn_program_from_file(ctx, EXAMPLES_DIR "/kernels/filters.cl", NULL);
    qn_kernel blur = qn_program_kernel(program, "blur");
    qn_kernel_info limits = {.size = sizeof limits};
    qn_kernel_describe(blur, &limits);
    qn_grid grid =
        qn_grid_group(qn_image_grid(source), QN_GRID(8, limits.max_group_size < 64 ? 1 : 8));
    const qn_int2 last = {(int32_t)size.width - 1, (int32_t)size.height - 1};

    qn_profile_begin(ctx);
    QN_LAUNCH(blur, grid, source, first, QN_VECTOR(1, 0), RADIUS, QN_BYTES(last));
    QN_LAUNCH(blur, grid, first, second, QN_VECTOR(0, 1), RADIUS, QN_BYTES(last));
    QN_LAUNCH(qn_program_kernel(program, "sharpen"), grid, source, second, first, AMOUNT);
    QN_LAUNCH(qn_program_kernel(program, "tint"), grid, first, second, qn_arg_vector(GAIN, 4));
    fputs(qn_profile_end(ctx), stdout);

    qn_array result = qn_image_to_array(second, QN_F32); /* without the padding */
    qn_save(result, "filtered.png");
    return end_example(ctx, check(qn_image_to_array(source, QN_F32), result, &size));
}
