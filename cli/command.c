/* What the subcommands share: messages, option parsing and small printers. */
#include "command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fprintf(stderr, "%s: ", PROGRAM_NAME);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    return EXIT_FAILED;
}

int fail_usage(const command *self, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fprintf(stderr, "%s %s: ", PROGRAM_NAME, self->name);
    vfprintf(stderr, format, values);
    fprintf(stderr, "\nTry '%s %s --help'.\n", PROGRAM_NAME, self->name);
    va_end(values);
    return EXIT_USAGE;
}

/* The library names its own function, first or after a rank, which means nothing in a shell. */
static int fail_as_library(const char *message)
{
    const char *rank_end = strncmp(message, "rank ", 5) == 0 ? strstr(message, ": ") : NULL;
    const char *name = rank_end ? rank_end + 2 : message;
    const char *end = name + strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (strncmp(name, "qn_", 3) != 0 || strncmp(end, ": ", 2) != 0)
        return fail("%s", message);
    return fail("%.*s%s", (int)(name - message), message, end + 2);
}

int finish(qn_context *ctx, int status)
{
    if (engine_finish(ctx) != QN_OK)
        status = fail_as_library(qn_error_message(ctx));
    engine_close(ctx);
    return status;
}

/* The option that `word` names, with any value that is joined to it. */
static const option *match(const option *options, size_t count, const char *word,
                           const char **value)
{
    for (size_t i = 0; i < count; i++) {
        const option *candidate = &options[i];
        size_t length = strlen(candidate->name);
        bool is_long =
            strncmp(word, candidate->name, length) == 0 && (!word[length] || word[length] == '=');
        /* Only a repeatable option joins its value to a short form, as in -DN=4. */
        bool is_short = candidate->alias && strncmp(word, candidate->alias, 2) == 0 &&
                        (!word[2] || (candidate->list && word[1] < 'a'));
        if (is_long || is_short) {
            *value = is_long   ? (word[length] ? word + length + 1 : NULL)
                     : word[2] ? word + 2
                               : NULL;
            return candidate;
        }
    }
    return NULL;
}

static int store(const command *self, const option *chosen, const char *value)
{
    if (chosen->flag) {
        *chosen->flag = true;
        return value ? fail_usage(self, "%s takes no value", chosen->name) : EXIT_DONE;
    }
    if (!value)
        return fail_usage(self, "%s needs a value", chosen->name);
    if (chosen->text) {
        *chosen->text = value;
    } else if (chosen->list) {
        if (chosen->list->count == (int)COUNT(chosen->list->words))
            return fail_usage(self, "%s is given too often", chosen->name);
        chosen->list->words[chosen->list->count++] = value;
    } else {
        char *end;
        errno = 0;
        *chosen->count = strtol(value, &end, 10);
        if (errno || end == value || *end || *chosen->count < 0)
            return fail_usage(self, "%s takes a whole number, not '%s'", chosen->name, value);
    }
    return EXIT_DONE;
}

/* Stores the option that argv[*at] names, if it names one, and passes over its value. */
static bool take_option(const command *self, const option *options, size_t count, int argc,
                        char **argv, int *at, int *status)
{
    const char *value = NULL;
    const option *chosen = match(options, count, argv[*at], &value);
    if (chosen && !chosen->flag && !value && *at + 1 < argc)
        value = argv[++*at];
    if (chosen)
        *status = store(self, chosen, value);
    return chosen != NULL;
}

int take_options(const command *self, const option *options, size_t count, int *argc, char **argv)
{
    int kept = 0, status = EXIT_DONE;
    bool ended = false;
    for (int i = 0; i < *argc && status == EXIT_DONE; i++) {
        ended |= strcmp(argv[i], "--") == 0;
        if (ended || !take_option(self, options, count, *argc, argv, &i, &status))
            argv[kept++] = argv[i];
    }
    *argc = kept;
    return status;
}

bool parse_options(const command *self, const option *options, size_t count, int *argc, char **argv,
                   int *status)
{
    int kept = 0;
    bool ended = false;
    *status = EXIT_DONE;
    for (int i = 0; i < *argc && *status == EXIT_DONE; i++) {
        const char *word = argv[i];
        if (!ended && take_option(self, options, count, *argc, argv, &i, status))
            continue;
        if (!ended && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)) {
            fputs(self->help, stdout);
            return false;
        } else if (!ended && strncmp(word, "--", 2) == 0) {
            ended = !word[2];
            *status = ended ? EXIT_DONE : fail_usage(self, "unknown option '%s'", word);
        } else {
            argv[kept++] = argv[i];
        }
    }
    *argc = kept;
    return *status == EXIT_DONE;
}

int parse_names(const command *self, const char *list, const char *const *names, size_t count,
                uint32_t *bits)
{
    for (const char *at = list; at;) {
        size_t length = strcspn(at, ","), i = 0;
        while (i < count && (strlen(names[i]) != length || memcmp(names[i], at, length) != 0))
            i++;
        if (i == count)
            return fail_usage(self, "there is no part '%.*s'", (int)length, at);
        *bits |= 1u << i;
        at = at[length] ? at + length + 1 : NULL;
    }
    return EXIT_DONE;
}

const char *device_kind_name(qn_device_kind kind)
{
    static const char *const KINDS[] = {"other", "cpu", "gpu", "accelerator"};
    return KINDS[kind];
}

size_text show_size(uint64_t bytes)
{
    static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_text out;
    size_t unit = 0;
    double value = (double)bytes;
    for (; value >= 1024 && unit + 1 < COUNT(UNITS); unit++)
        value /= 1024;
    snprintf(out.text, sizeof out.text, "%.*f %s", value < 100 && value != (double)(int)value,
             value, UNITS[unit]);
    return out;
}

int character_length(const unsigned char *text)
{
    int length = *text < 0x80   ? 1
                 : *text < 0xc2 ? 0
                 : *text < 0xe0 ? 2
                 : *text < 0xf0 ? 3
                 : *text < 0xf5 ? 4
                                : 0;
    for (int i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    bool out_of_range =
        length > 2 && ((*text == 0xe0 && text[1] < 0xa0) || (*text == 0xed && text[1] > 0x9f) ||
                       (*text == 0xf0 && text[1] < 0x90) || (*text == 0xf4 && text[1] > 0x8f));
    return out_of_range ? 0 : length;
}

void print_json_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = character_length(at);
        if (!length || *at < ' ')
            fprintf(out, "\\u%04x", length ? *at : 0xfffd);
        else
            fprintf(out, "%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", length, (const char *)at);
        at += length ? length : 1;
    }
    fputc('"', out);
}

void print_json_member(FILE *out, const char *before, const char *name, const char *text)
{
    fprintf(out, "%s\"%s\": ", before, name);
    print_json_string(out, text);
}

void print_plain(FILE *out, const char *text, int width)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; width--) {
        int length = character_length(at);
        if (!length || *at < ' ' || *at == 0x7f)
            fputc('?', out);
        else
            fwrite(at, 1, (size_t)length, out);
        at += length ? length : 1;
    }
    fprintf(out, "%*s", width > 0 ? width : 0, "");
}

void print_device_heading(const qn_device_info *info)
{
    print_plain(stdout, info->name, 0);
    fputs(" (", stdout);
    print_plain(stdout, info->platform, 0);
    fputs("), driver ", stdout);
    print_plain(stdout, info->driver_version, 0);
    putchar('\n');
    fflush(stdout);
}

void show_progress(const char *group, const char *name)
{
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (group)
        fprintf(stderr, "%s: %s...", group, name);
}

double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
