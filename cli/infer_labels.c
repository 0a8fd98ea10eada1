/* The names of a model's classes: one a line, or on every line a class's number and its name. */
#include "infer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LABELS = 1 << 20, MOST_BYTES = 16 << 20 };

/* The file's text; free it. NULL after an error. */
static char *read_text(qn_context *ctx, const char *path)
{
    char *text = allocate_or_exit(MOST_BYTES + 1);
    FILE *file = fopen(path, "rb");
    size_t bytes = file ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        infer_raise(ctx, QN_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    else if (bytes > MOST_BYTES || memchr(text, 0, bytes))
        infer_raise(ctx, QN_ERROR_FORMAT,
                    "%s is no list of labels: that is UTF-8 of at most %d MiB", path,
                    MOST_BYTES >> 20);
    if (file)
        fclose(file);
    if (qn_error(ctx) != QN_OK) {
        free(text);
        return NULL;
    }
    text[bytes] = 0;
    return text;
}

/* A copy without the space around it, and with '?' for what is not printable UTF-8. */
static char *clean_copy(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    char *copy = allocate_or_exit((size_t)(end - start) + 1);
    memcpy(copy, start, (size_t)(end - start));
    copy[end - start] = 0;
    for (unsigned char *at = (unsigned char *)copy; *at;) {
        int length = character_length(at);
        if (!length || iscntrl(*at) || (*at == 0xC2 && at[1] < 0xA0))
            *at++ = '?';
        else
            at += length;
    }
    return copy;
}

/* Where the name starts in a line such as "17  dog" or "17: dog"; NULL in any other line. */
static const char *after_number(const char *line, int64_t *number)
{
    size_t digits = strspn(line, "0123456789"), gap = strspn(line + digits, ": \t");
    if (!digits || digits > 7 || !gap || strchr("\r\n", line[digits + gap]))
        return NULL;
    *number = strtol(line, NULL, 10);
    return line + digits + gap;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static bool is_blank(const char *line)
{
    return strchr("\n", line[strspn(line, " \t\r")]) != NULL;
}

/* The count of classes that the text speaks of, and whether all its lines are numbered. */
static int64_t count_labels(const char *text, int64_t classes, bool *is_numbered)
{
    int64_t lines = 0, last_line = 0, past_numbers = 0;
    *is_numbered = true;
    for (const char *line = text; *line; line = next_line(line)) {
        int64_t number = 0;
        lines++;
        /* A blank line after the last class ends the list, and any remarks follow it. */
        if (is_blank(line) && !*is_numbered && classes && lines > classes)
            break;
        if (is_blank(line))
            continue;
        last_line = lines;
        *is_numbered &= after_number(line, &number) != NULL;
        past_numbers = number < past_numbers ? past_numbers : number + 1;
    }
    return *is_numbered ? past_numbers : last_line;
}

static void parse_labels(inference *self, const char *text, const char *origin)
{
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    bool is_numbered;
    int64_t classes = self->class_count, count = count_labels(text, classes, &is_numbered);
    /* A list that lacks the background, or belongs to another model, would misname every class. */
    bool fits = !classes || count == classes || (is_numbered && count < classes);
    if (!count || count > MOST_LABELS || !fits) {
        infer_raise(self->ctx, QN_ERROR_FORMAT,
                    "%s has labels for %lld classes, which does not fit the model's %lld; give "
                    "the right list with --labels, or start each line with its class's number",
                    origin, (long long)count, (long long)classes);
        return;
    }
    self->labels = allocate_or_exit((size_t)count * sizeof *self->labels);
    memset(self->labels, 0, (size_t)count * sizeof *self->labels);
    self->label_count = count;
    int64_t index = 0;
    for (const char *line = text; *line && (is_numbered || index < count);
         line = next_line(line), index++) {
        if (is_blank(line))
            continue;
        const char *name = is_numbered ? after_number(line, &index) : line;
        free(self->labels[index]);
        self->labels[index] = clean_copy(name, next_line(line));
    }
}

void read_labels(inference *self)
{
    const char *path = self->request->labels;
    if (path) {
        char *text = read_text(self->ctx, path);
        if (text)
            parse_labels(self, text, path);
        free(text);
        return;
    }
    const char *inside = self->task == TASK_OTHER ? "" : qn_model_labels(self->model);
    if (*inside)
        parse_labels(self, inside, "the archive in the model");
}

const char *label_of(const inference *self, int64_t index)
{
    return index >= 0 && index < self->label_count ? self->labels[index] : NULL;
}

void free_labels(inference *self)
{
    for (int64_t i = 0; i < self->label_count; i++)
        free(self->labels[i]);
    free(self->labels);
}
