/* Draws the figures of one or two runs of `quern bench` as an SVG bar chart, a panel a group. */
#include "bench_report.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MARGIN = 24,
    PANEL = 470,
    LABEL = 140,
    BAR = 200,
    HEADING = 28,
    LINE = 16,
    WIDTH = 2 * MARGIN + 2 * PANEL
};

static const char *const COLOURS[] = {"#2a6fb0", "#e08a1e"};

typedef struct chart {
    FILE *out;
    const report *runs[2];
    int run_count;
    const figure *rows[2 * MOST_FIGURES]; /* of either run, with each group's side by side */
    size_t row_count;
} chart;

static void write_escaped(FILE *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = character_length(at);
        bool not_in_xml = length == 3 && at[0] == 0xef && at[1] == 0xbf && at[2] > 0xbd;
        if (!length || *at < ' ' || not_in_xml)
            fputc('?', out);
        else if (strchr("<>&", *at))
            fprintf(out, "&#%d;", *at);
        else
            fwrite(at, 1, (size_t)length, out);
        at += length ? length : 1;
    }
}

static void write_text(FILE *out, double x, int y, const char *style, const char *text)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%d\" %s>", x, y, style);
    write_escaped(out, text);
    fputs("</text>\n", out);
}

static void write_box(FILE *out, int x, int y, double width, const char *colour)
{
    fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"%s\"/>\n", x,
            y - 11, width, LINE - 3, colour);
}

static void add_row(chart *c, const figure *f)
{
    size_t place = c->row_count;
    for (size_t i = 0; i < c->row_count; i++)
        if (strcmp(c->rows[i]->group, f->group) == 0)
            place = i + 1;
    for (size_t i = c->row_count++; i > place; i--)
        c->rows[i] = c->rows[i - 1];
    c->rows[place] = f;
}

static void draw_bar(const chart *c, int run, const figure *row, int x, int y)
{
    static const char *const STATES[] = {"", "skipped", "unmeasured", "failed"};
    const figure *f = find_figure(c->runs[run], row);
    if (!f || f->state) {
        write_text(c->out, x, y, "fill=\"#777\"", f ? STATES[f->state] : "not run");
        return;
    }
    double largest =
        fmax(largest_like(c->runs[0], row), largest_like(c->runs[c->run_count - 1], row));
    double width = fmax(1, f->value / largest * BAR);
    char label[96];
    int length = snprintf(label, sizeof label, "%s %s", show_figure(f->value).text, f->unit);
    if (f->share > 0)
        snprintf(label + length, sizeof label - (size_t)length, ", %.*f%%", f->share < 0.1,
                 100 * f->share);
    if (c->run_count == 1 && !has_rival(c->runs[0], f)) {
        write_text(c->out, x, y, "", label);
        return;
    }
    if (f->share > 0)
        write_box(c->out, x, y, BAR, "#e8edf2");
    write_box(c->out, x, y, width, COLOURS[run]);
    write_text(c->out, x + 6 + (f->share > 0 ? BAR : width), y, "", label);
}

static int row_height(const chart *c)
{
    return LINE * c->run_count + 2 * c->run_count;
}

static void draw_panel(const chart *c, size_t first, size_t end, int x, int y)
{
    const figure *head = c->rows[first];
    char title[80];
    snprintf(title, sizeof title, "%s%s", head->group,
             is_time(head)     ? " (shorter is better)"
             : head->share > 0 ? " (share of peak bandwidth)"
                               : "");
    write_text(c->out, x, y + HEADING - 8, "font-weight=\"bold\" font-size=\"13\"", title);
    y += HEADING + 10;
    for (size_t i = first; i < end; i++, y += row_height(c)) {
        write_text(c->out, x + LABEL - 8, y, "text-anchor=\"end\"", c->rows[i]->name);
        for (int run = 0; run < c->run_count; run++)
            draw_bar(c, run, c->rows[i], x + LABEL, y + run * LINE);
    }
}

/* Puts each panel in the shorter of two columns, and gives the height. Draws only with `out`. */
static int lay_out(const chart *c)
{
    const int top = MARGIN + 22 * c->run_count;
    int bottoms[2] = {top, top};
    for (size_t first = 0, end = 0; first < c->row_count; first = end) {
        while (end < c->row_count && strcmp(c->rows[end]->group, c->rows[first]->group) == 0)
            end++;
        int column = bottoms[1] < bottoms[0];
        if (c->out)
            draw_panel(c, first, end, MARGIN + column * PANEL, bottoms[column]);
        bottoms[column] += HEADING + 4 + (int)(end - first) * row_height(c);
    }
    return MARGIN + (bottoms[0] > bottoms[1] ? bottoms[0] : bottoms[1]);
}

static void draw(FILE *out, const report *r, const report *other)
{
    chart c = {NULL, {r, other}, other ? 2 : 1};
    for (size_t i = 0; i < r->count; i++)
        add_row(&c, &r->figures[i]);
    for (size_t i = 0; other && i < other->count; i++)
        if (!find_figure(r, &other->figures[i]))
            add_row(&c, &other->figures[i]);
    int height = lay_out(&c);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
            "<title>quern bench</title>\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH, height, WIDTH, height);
    for (int run = 0; run < c.run_count; run++) {
        char title[400];
        const report *each = c.runs[run];
        snprintf(title, sizeof title, "%s%s%s", each->device, *each->driver ? ", driver " : "",
                 each->driver);
        write_box(out, MARGIN, MARGIN + 10 + 22 * run, LINE - 3, COLOURS[run]);
        write_text(out, MARGIN + 20, MARGIN + 11 + 22 * run, "font-size=\"16\"", title);
    }
    c.out = out;
    lay_out(&c);
    fputs("</svg>\n", out);
}

static void draw_pair(FILE *out, const void *pair)
{
    const report *const *runs = pair;
    draw(out, runs[0], runs[1]);
}

int write_chart(const char *path, const report *r, const report *other)
{
    const report *runs[] = {r, other};
    if (!write_whole(path, draw_pair, runs))
        return fail("cannot write %s: %s", path, strerror(errno));
    return EXIT_DONE;
}
