/* Writes and reads the JSON form of `quern bench`. */
#include "bench_report.h"
#include "json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT "quern-bench"
/* New members, figures and states leave the version alone, since readers pass over them. */
enum { VERSION = 1, LARGEST_FILE = 1 << 20 };

static const char *const STATES[] = {"measured", "skipped", "unmeasured", "failed"};

static void write_figure(FILE *out, const figure *f)
{
    print_json_member(out, "{", "group", f->group);
    print_json_member(out, ", ", "name", f->name);
    print_json_member(out, ", ", "unit", f->unit);
    print_json_member(out, ", ", "state", STATES[f->state]);
    if (f->state == QN_FIGURE_MEASURED)
        fprintf(out, ", \"value\": %.6g", f->value);
    else
        fputs(", \"value\": null", out);
    if (f->share > 0)
        fprintf(out, ", \"share_of_peak\": %.4g", f->share);
    if (*f->note)
        print_json_member(out, ", ", "note", f->note);
    fputc('}', out);
}

void write_report(FILE *out, const report *r)
{
    fprintf(out, "{\n  \"format\": \"" FORMAT "\",\n  \"version\": %d", VERSION);
    print_json_member(out, ",\n  ", "platform", r->platform);
    print_json_member(out, ",\n  ", "driver", r->driver);
    end_report(out, r);
}

void end_report(FILE *out, const report *r)
{
    print_json_member(out, ",\n  ", "device", r->device);
    print_json_member(out, ",\n  ", "quern", qn_version());
    fprintf(out, ",\n  \"quick\": %s,\n  \"figures\": [", r->quick ? "true" : "false");
    for (size_t i = 0; i < r->count; i++) {
        fputs(i ? ",\n    " : "\n    ", out);
        write_figure(out, &r->figures[i]);
    }
    fputs("\n  ]\n}\n", out);
}

static void read_figure(json_reader *json, figure *f)
{
    char key[32], state[32] = "";
    for (size_t i = 0; json_member(json, i, key, sizeof key); i++) {
        if (strcmp(key, "group") == 0)
            json_string(json, f->group, sizeof f->group);
        else if (strcmp(key, "name") == 0)
            json_string(json, f->name, sizeof f->name);
        else if (strcmp(key, "unit") == 0)
            json_string(json, f->unit, sizeof f->unit);
        else if (strcmp(key, "state") == 0)
            json_string(json, state, sizeof state);
        else if (strcmp(key, "value") == 0)
            f->value = json_number(json);
        else
            json_skip(json);
    }
    if (!json->expected && !(*f->group && *f->name && *f->unit && *state))
        json->expected = "a figure with a group, a name, a unit and a state";
    f->state = QN_FIGURE_UNMEASURED; /* also for a state of a later release */
    for (size_t i = f->value > 0 ? 0 : 1; i < COUNT(STATES); i++)
        if (strcmp(state, STATES[i]) == 0)
            f->state = (qn_figure_state)i;
    if (f->state != QN_FIGURE_MEASURED)
        f->value = 0;
}

static void read_figures(json_reader *json, report *r)
{
    for (size_t i = 0; json_item(json, i); i++) {
        if (r->count == MOST_FIGURES)
            json->expected = "fewer figures";
        else
            read_figure(json, &r->figures[r->count++]);
    }
}

static int parse_report(const char *path, const char *text, report *r)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    json_reader json = {strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? text + 3 : text};
    char key[32], format[32] = "";
    double version = 0;
    for (size_t i = 0; json_member(&json, i, key, sizeof key); i++) {
        if (strcmp(key, "format") == 0)
            json_string(&json, format, sizeof format);
        else if (strcmp(key, "version") == 0)
            version = json_number(&json);
        else if (strcmp(key, "device") == 0)
            json_string(&json, r->device, sizeof r->device);
        else if (strcmp(key, "driver") == 0)
            json_string(&json, r->driver, sizeof r->driver);
        else if (strcmp(key, "quick") == 0)
            r->quick = json_boolean(&json);
        else if (strcmp(key, "figures") == 0)
            read_figures(&json, r);
        else
            json_skip(&json);
    }
    json_end(&json);
    bool ours = strcmp(format, FORMAT) == 0 || strcmp(format, "quern-mpi-bench") == 0;
    if (ours && version > VERSION)
        return fail("%s has format version %g, and this Quern reads version %d; use a newer one",
                    path, version, VERSION);
    if (json.expected) {
        int line = 1;
        for (const char *at = text; at < json.at; at++)
            line += *at == '\n';
        return fail("%s:%d: expected %s; --compare takes the UTF-8 output of 'quern bench --json'",
                    path, line, json.expected);
    }
    if (!ours || version < 1 || !r->count)
        return fail("%s holds no figures from 'quern bench --json'", path);
    return EXIT_DONE;
}

int read_report(const char *path, report *r)
{
    FILE *in = fopen(path, "rb");
    char *text = in ? calloc(LARGEST_FILE + 1, 1) : NULL;
    size_t length = text ? fread(text, 1, LARGEST_FILE, in) : 0;
    int status = !text || ferror(in)      ? fail("cannot read %s: %s", path, strerror(errno))
                 : length == LARGEST_FILE ? fail("%s is too large to be from 'quern bench'", path)
                                          : parse_report(path, text, r);
    free(text);
    if (in)
        fclose(in);
    return status;
}
