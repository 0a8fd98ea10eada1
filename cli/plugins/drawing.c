/* Draws labelled boxes and a legend on a picture, with cairo. */
#include "plugins.h"

#include <cairo.h>
#include <math.h>
#include <stdio.h>

/* cairo holds a pixel as one word, 0x00RRGGBB. */
static void exchange_pixels(cairo_surface_t *surface, picture *canvas, bool into_surface)
{
    cairo_surface_flush(surface);
    uint8_t *rgb = canvas->pixels, *row = cairo_image_surface_get_data(surface);
    for (int y = 0; y < canvas->height; y++, row += cairo_image_surface_get_stride(surface)) {
        uint32_t *words = (uint32_t *)(void *)row;
        for (int x = 0; x < canvas->width; x++, rgb += 3) {
            if (into_surface)
                words[x] = (uint32_t)rgb[0] << 16 | (uint32_t)rgb[1] << 8 | rgb[2];
            else
                for (int channel = 0; channel < 3; channel++)
                    rgb[channel] = (uint8_t)(words[x] >> (16 - 8 * channel));
        }
    }
    cairo_surface_mark_dirty(surface);
}

static void use_colour(cairo_t *pen, const uint8_t *colour)
{
    cairo_set_source_rgb(pen, colour[0] / 255.0, colour[1] / 255.0, colour[2] / 255.0);
}

/* Dark text on a plate of the mark's colour, which is moved left if it would leave the picture. */
static void draw_label(cairo_t *pen, const mark *item, double left, double top, double height,
                       const picture *canvas)
{
    cairo_text_extents_t extents;
    cairo_text_extents(pen, item->text, &extents);
    double width = extents.x_advance + height / 2;
    left = fmax(0, fmin(left, canvas->width - width));
    use_colour(pen, item->colour);
    cairo_rectangle(pen, round(left), round(top), round(width), height);
    cairo_fill(pen);
    cairo_set_source_rgb(pen, 0.05, 0.05, 0.05);
    cairo_move_to(pen, left + height / 4, top + 0.75 * height);
    cairo_show_text(pen, item->text);
}

static double within(double fraction, double length, double margin)
{
    return fmax(margin, fmin(round(fraction * length), length - margin));
}

static void draw_box(cairo_t *pen, const mark *item, double label_height, const picture *canvas)
{
    double half = cairo_get_line_width(pen) / 2;
    double top = within(item->box[0], canvas->height, half);
    double left = within(item->box[1], canvas->width, half);
    double bottom = within(item->box[2], canvas->height, half);
    double right = within(item->box[3], canvas->width, half);
    use_colour(pen, item->colour);
    cairo_rectangle(pen, left, top, right - left, bottom - top);
    cairo_stroke(pen);
    double label_top = top >= label_height ? top - label_height : top;
    draw_label(pen, item, left - half, label_top, label_height, canvas);
}

static void draw_marks(cairo_t *pen, const mark *marks, size_t count, const picture *canvas)
{
    double size = fmax(11, sqrt((double)canvas->width * canvas->height) / 36);
    double height = round(1.45 * size), margin = round(size / 3);
    cairo_select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(pen, size);
    cairo_set_line_width(pen, 2 * round(size / 12));
    /* The best mark comes first, and is drawn last so that it lies on top. */
    for (size_t i = count; i-- > 0;) {
        if (marks[i].box)
            draw_box(pen, &marks[i], height, canvas);
        else
            draw_label(pen, &marks[i], margin, margin + (double)i * (height + 2), height, canvas);
    }
}

static bool draw(picture *canvas, const mark *marks, size_t count, plugin_error *error)
{
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, canvas->width, canvas->height);
    cairo_t *pen = cairo_create(surface);
    if (cairo_status(pen) == CAIRO_STATUS_SUCCESS) {
        exchange_pixels(surface, canvas, true);
        draw_marks(pen, marks, count, canvas);
        exchange_pixels(surface, canvas, false);
    }
    cairo_status_t status = cairo_status(pen);
    snprintf(error->message, sizeof error->message, "cannot draw: %s",
             cairo_status_to_string(status));
    cairo_destroy(pen);
    cairo_surface_destroy(surface);
    return status == CAIRO_STATUS_SUCCESS;
}

const drawing_plugin quern_plugin = {draw};
