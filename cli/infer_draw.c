/* Draws what a model found on its picture: labelled boxes, a tinted mask, or the best classes. */
#include "infer.h"

#include <stdlib.h>

/* Light, so that dark text reads on each. */
static const uint8_t PALETTE[][3] = {{255, 214, 10},  {76, 201, 240},  {255, 133, 161},
                                     {128, 237, 153}, {255, 159, 67},  {199, 160, 255},
                                     {0, 229, 204},   {255, 112, 102}, {196, 230, 60},
                                     {144, 178, 255}, {240, 200, 160}};
static const uint8_t PLAIN[3] = {240, 240, 240};

/* In a mask, class 0 is the background, which is left as it is. */
static const uint8_t *colour_of(const inference *self, int64_t index)
{
    if (self->task == TASK_CLASSIFY || (self->task == TASK_SEGMENT && index == 0))
        return PLAIN;
    return PALETTE[(uint64_t)index % COUNT(PALETTE)];
}

static void tint_mask(const inference *self, picture *canvas)
{
    int64_t rows = self->outputs[0].shape.dims[1], columns = self->outputs[0].shape.dims[2];
    uint8_t *pixel = canvas->pixels;
    for (int64_t y = 0; y < canvas->height; y++) {
        const int32_t *row = self->mask + (2 * y + 1) * rows / 2 / canvas->height * columns;
        for (int64_t x = 0; x < canvas->width; x++, pixel += 3) {
            int32_t index = row[(2 * x + 1) * columns / 2 / canvas->width];
            for (int channel = 0; index && channel < 3; channel++)
                pixel[channel] = (uint8_t)((pixel[channel] + colour_of(self, index)[channel]) / 2);
        }
    }
}

static mark mark_of(const inference *self, const finding *found)
{
    enum { LONGEST = 120 };
    mark item = {.colour = colour_of(self, found->index), .box = found->box};
    char number[32];
    snprintf(number, sizeof number, "class %lld", (long long)found->index);
    const char *label = label_of(self, found->index);
    if (!label)
        label = number;
    int length = 0;
    while (label[length] && length < LONGEST)
        length += character_length((const unsigned char *)label + length);
    if (self->task == TASK_SEGMENT)
        snprintf(item.text, sizeof item.text, "%.*s %.1f%%", length, label, 100 * found->score);
    else
        snprintf(item.text, sizeof item.text, "%.*s %.2f", length, label, found->score);
    return item;
}

void draw_findings(const inference *self, picture *canvas)
{
    if (self->task == TASK_OTHER)
        infer_raise(self->ctx, QN_ERROR_UNSUPPORTED,
                    "the model's outputs are neither classes, boxes nor a mask, so there is "
                    "nothing to draw; save them with -o FILE.npz");
    const drawing_plugin *plugin = load_plugin(self->ctx, "drawing", "libcairo2-dev");
    if (!plugin)
        return;
    if (self->task == TASK_SEGMENT)
        tint_mask(self, canvas);
    mark *marks = allocate_or_exit((self->finding_count + 1) * sizeof *marks);
    for (size_t i = 0; i < self->finding_count; i++)
        marks[i] = mark_of(self, &self->findings[i]);
    plugin_error error;
    if (!plugin->draw(canvas, marks, self->finding_count, &error))
        qn_error_raise(self->ctx, QN_ERROR_UNSUPPORTED, error.message);
    free(marks);
}
