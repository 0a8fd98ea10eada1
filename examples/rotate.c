/* Rotates a photo through a sampler, at several angles from one upload. It takes a picture's path,
 * or paints one, and writes rotated_30.png and so on. */
#include "example.h"
#include "photo.h"

#include <stdlib.h>

/* Half a turn lists the same pixels backwards. Both arrays hold 8-bit RGBA. */
static bool is_half_turn(qn_array turned, qn_array original)
{
    size_t bytes = (size_t)qn_size(original), same = 0;
    uint8_t *before = calloc(2 * bytes + 1, 1);
    if (before && qn_to_host(original, QN_U8, before, bytes) == QN_OK &&
        qn_to_host(turned, QN_U8, before + bytes, bytes) == QN_OK)
        for (size_t i = 0; i < bytes; i++)
            same += abs(before[i] - before[2 * bytes - 4 - i / 4 * 4 + i % 4]) <= 1;
    free(before);
    return bytes && same == bytes;
}

int main(int argc, char **argv)
{
    qn_context *ctx = qn_open(NULL);
    qn_image_options rgba = {.size = sizeof rgba, .type = QN_PIXEL_UNORM8, .channels = 4};
    qn_image source = qn_image_from_array(load_or_paint(ctx, argc > 1 ? argv[1] : NULL), &rgba);
    qn_image target = qn_image_like(source);
    qn_sampler sampler = qn_sampler_create(ctx, QN_SAMPLER_LINEAR | QN_SAMPLER_CLAMP);
    qn_kernel turn = qn_kernel_from_file(ctx, EXAMPLES_DIR "/kernels/rotate.cl", "turn");

    static const int ANGLES[] = {30, 45, 90, 180};
    qn_array turned = {0};
    for (size_t i = 0; i < sizeof ANGLES / sizeof ANGLES[0]; i++) {
        char name[32];
        snprintf(name, sizeof name, "rotated_%d.png", ANGLES[i]);
        QN_LAUNCH(turn, qn_image_grid(target), source, target, sampler, ANGLES[i]);
        turned = qn_image_to_array(target, QN_U8);
        qn_save(turned, name);
    }
    return end_example(ctx, is_half_turn(turned, qn_image_to_array(source, QN_U8)));
}
