/* Prints the figures of `quern bench` for people. */
#include "bench_report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BAR_COLUMNS = 24, NAME_COLUMNS = 22 };

static const char *const STATES[] = {"", "skipped", "unmeasured", "FAILED"};

size_text show_figure(double value)
{
    size_text out;
    int decimals = value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3;
    if (value < 0.01 || value >= 1e9)
        snprintf(out.text, sizeof out.text, "%.2g", value);
    else
        snprintf(out.text, sizeof out.text, "%.*f", decimals, value);
    return out;
}

bool is_time(const figure *f)
{
    return strcmp(f->unit, "us") == 0 || strcmp(f->unit, "ms") == 0;
}

static bool shares_scale(const figure *a, const figure *b)
{
    return strcmp(a->group, b->group) == 0 && strcmp(a->unit, b->unit) == 0;
}

const figure *find_figure(const report *r, const figure *like)
{
    for (const figure *f = r->figures; f < r->figures + r->count; f++)
        if (shares_scale(f, like) && strcmp(f->name, like->name) == 0)
            return f;
    return NULL;
}

double largest_like(const report *r, const figure *like)
{
    double largest = 0;
    for (size_t i = 0; i < r->count; i++) {
        const figure *f = &r->figures[i];
        if (shares_scale(f, like)) /* a share is drawn against its whole */
            largest = fmax(largest, f->share > 0 ? f->value / fmin(f->share, 1) : f->value);
    }
    return largest;
}

bool has_rival(const report *r, const figure *f)
{
    for (size_t i = 0; i < r->count; i++)
        if (&r->figures[i] != f && shares_scale(&r->figures[i], f))
            return true;
    return f->share > 0;
}

static bool locale_is_utf8(void)
{
    static const char *const VARIABLES[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT(VARIABLES); i++) {
        const char *value = getenv(VARIABLES[i]);
        if (value && *value)
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
    }
    return false;
}

static void print_bar(double fraction, bool padded)
{
    static const char *const EIGHTHS[] = {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    const bool fine = locale_is_utf8();
    int eighths = (int)fmax(1, round(fraction * 8 * BAR_COLUMNS)), columns = 0;
    for (; eighths > 0; eighths -= 8, columns++)
        fputs(fine ? EIGHTHS[eighths > 8 ? 7 : eighths - 1] : "#", stdout);
    printf("%*s", padded ? BAR_COLUMNS - columns : 0, "");
}

static void print_label(const figure *f, const figure *previous)
{
    bool starts_group = !previous || strcmp(previous->group, f->group) != 0;
    fputs(starts_group ? "\n" : "", stdout);
    print_plain(stdout, starts_group ? f->group : "", 10);
    putchar(' ');
    print_plain(stdout, f->name, NAME_COLUMNS);
}

void print_figures(const report *r, size_t first)
{
    for (size_t i = first; i < r->count; i++) {
        const figure *f = &r->figures[i];
        print_label(f, i ? f - 1 : NULL);
        if (f->state == QN_FIGURE_MEASURED) {
            printf("%8s %-6s ", show_figure(f->value).text, f->unit);
            if (has_rival(r, f))
                print_bar(f->value / largest_like(r, f), f->share > 0 || *f->note);
        } else {
            printf("%s:", STATES[f->state]);
        }
        if (f->share > 0)
            printf(" %.*f%% of peak%s", f->share < 0.1, 100 * f->share, *f->note ? ";" : "");
        fputs(*f->note ? " " : "", stdout);
        print_plain(stdout, f->note, 0);
        putchar('\n');
    }
    fflush(stdout);
}

static void print_cell(const figure *f)
{
    printf(" %10s", !f ? "-" : f->state ? STATES[f->state] : show_figure(f->value).text);
}

static void print_pair(const figure *a, const figure *b, const figure **previous)
{
    const figure *either = a ? a : b;
    print_label(either, *previous);
    *previous = either;
    print_cell(a);
    print_cell(b);
    putchar(' ');
    bool comparable = a && b && !a->state && !b->state && strcmp(a->unit, "ratio") != 0;
    print_plain(stdout, either->unit, comparable ? 6 : 0);
    double speed = !comparable ? 0 : is_time(a) ? a->value / b->value : b->value / a->value;
    if (comparable && isfinite(speed))
        printf(" %8sx", show_figure(speed).text);
    putchar('\n');
}

static void print_device(const char *letter, const report *r)
{
    printf("%s: ", letter);
    print_plain(stdout, r->device, 0);
    fputs(*r->driver ? ", driver " : "", stdout);
    print_plain(stdout, r->driver, 0);
    puts(r->quick ? " (quick run)" : "");
}

void print_comparison(const report *a, const report *b)
{
    print_device("A", a);
    print_device("B", b);
    printf("\n%*s %10s %10s %16s", NAME_COLUMNS + 11, "", "A", "B", "speed of B");
    const figure *previous = NULL;
    for (size_t i = 0; i < a->count; i++)
        print_pair(&a->figures[i], find_figure(b, &a->figures[i]), &previous);
    for (size_t i = 0; i < b->count; i++)
        if (!find_figure(a, &b->figures[i]))
            print_pair(NULL, &b->figures[i], &previous);
}
