/* Writes and reads the JSON form of `quern bench`. */
#include "bench_report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT "quern-bench"
/* New members, figures and states leave the version alone, since readers pass over them. */
enum { VERSION = 1, LARGEST_FILE = 1 << 20 };

static const char *const STATES[] = {"measured", "skipped", "unmeasured", "failed"};

static json_t *figure_to_json(const figure *f)
{
    json_t *value = f->state == QN_FIGURE_MEASURED ? json_from_double(f->value) : json_null();
    json_t *object = json_pack("{so, so, so, ss, so}", "group", json_from_text(f->group), "name",
                               json_from_text(f->name), "unit", json_from_text(f->unit), "state",
                               STATES[f->state], "value", value);
    if (f->share > 0)
        json_object_set_new(object, "share_of_peak", json_from_double(f->share));
    if (*f->note)
        json_object_set_new(object, "note", json_from_text(f->note));
    return object;
}

void write_report(FILE *out, const report *r)
{
    json_t *head = json_pack("{ss, si, so, so}", "format", FORMAT, "version", VERSION, "platform",
                             json_from_text(r->platform), "driver", json_from_text(r->driver));
    write_report_after(out, head, r);
}

void write_report_after(FILE *out, json_t *head, const report *r)
{
    json_t *figures = json_array();
    for (size_t i = 0; i < r->count; i++)
        json_array_append_new(figures, figure_to_json(&r->figures[i]));
    json_object_set_new(head, "device", json_from_text(r->device));
    json_object_set_new(head, "quern", json_string(qn_version()));
    json_object_set_new(head, "quick", json_boolean(r->quick));
    json_object_set_new(head, "figures", figures);
    print_json(out, head, JSON_REPORT);
}

/* The member's text, or "" if it is absent or no string. */
static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool read_figure(const json_t *object, figure *f)
{
    const char *state = text_of(object, "state");
    const json_t *value = json_object_get(object, "value");
    snprintf(f->group, sizeof f->group, "%s", text_of(object, "group"));
    snprintf(f->name, sizeof f->name, "%s", text_of(object, "name"));
    snprintf(f->unit, sizeof f->unit, "%s", text_of(object, "unit"));
    if (!*f->group || !*f->name || !*f->unit || !*state)
        return false;
    if (value && !json_is_number(value) && !json_is_null(value))
        return false;
    f->state = QN_FIGURE_UNMEASURED; /* also for a state of a later release */
    for (size_t i = json_number_value(value) > 0 ? 0 : 1; i < COUNT(STATES); i++)
        if (strcmp(state, STATES[i]) == 0)
            f->state = (qn_figure_state)i;
    f->value = f->state == QN_FIGURE_MEASURED ? json_number_value(value) : 0;
    return true;
}

static int read_members(const char *path, const json_t *root, report *r)
{
    const char *format = text_of(root, "format");
    double version = json_number_value(json_object_get(root, "version"));
    const json_t *figures = json_object_get(root, "figures");
    size_t count = json_array_size(figures);
    bool is_ours = strcmp(format, FORMAT) == 0 || strcmp(format, "quern-mpi-bench") == 0;
    if (is_ours && version > VERSION)
        return fail("%s has format version %g, and this Quern reads version %d; use a newer one",
                    path, version, VERSION);
    if (!is_ours || version < 1 || !count)
        return fail("%s holds no figures from 'quern bench --json'", path);
    if (count > MOST_FIGURES)
        return fail("%s holds %zu figures, and at most %d can be shown", path, count, MOST_FIGURES);
    snprintf(r->device, sizeof r->device, "%s", text_of(root, "device"));
    snprintf(r->driver, sizeof r->driver, "%s", text_of(root, "driver"));
    r->quick = json_is_true(json_object_get(root, "quick"));
    for (r->count = 0; r->count < count; r->count++)
        if (!read_figure(json_array_get(figures, r->count), &r->figures[r->count]))
            return fail("%s: figure %zu needs a group, a name, a unit and a state, and a value "
                        "that is a number or null",
                        path, r->count + 1);
    return EXIT_DONE;
}

static int parse_report(const char *path, const char *text, report *r)
{
    /* Windows editors and shells put this before UTF-8, and Jansson refuses it. */
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    json_error_t error;
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    if (!root) {
        fprintf(stderr, "%s: %s:%d: ", PROGRAM_NAME, path, error.line);
        print_plain(stderr, error.text, 0); /* which quotes the file */
        fputs("; --compare takes the UTF-8 output of 'quern bench --json'\n", stderr);
        return EXIT_FAILED;
    }
    int status = read_members(path, root, r);
    json_decref(root);
    return status;
}

int read_report(const char *path, report *r)
{
    FILE *in = fopen(path, "rb");
    char *text = in ? calloc(LARGEST_FILE + 1, 1) : NULL;
    size_t length = text ? fread(text, 1, LARGEST_FILE, in) : 0;
    int status;
    if (!text || ferror(in))
        status = fail("cannot read %s: %s", path, strerror(errno));
    else if (length == LARGEST_FILE)
        status = fail("%s is too large to be from 'quern bench'", path);
    else
        status = parse_report(path, text, r);
    free(text);
    if (in)
        fclose(in);
    return status;
}
