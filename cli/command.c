/* What the subcommands share: messages and small printers. */
#include "command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void say(const char *format, va_list values)
{
    fprintf(stderr, "%s: ", PROGRAM_NAME);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
}

int fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    return EXIT_FAILED;
}

void tell(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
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

/* A formula that is run again, as for --repeat, is warned about once. */
static void warn_once(const char *message, void *user)
{
    static char last[256];
    (void)user;
    if (strncmp(message, last, sizeof last - 1) != 0)
        tell("warning: %s", message);
    snprintf(last, sizeof last, "%s", message);
}

size_t engine_results(qn_context *ctx, const char *formula, const char *const *names,
                      const qn_arg *args, size_t count, uint32_t flags, qn_arg *results,
                      size_t room)
{
    const qn_formula_options options = {sizeof options, .names = names, .notice = warn_once,
                                        .flags = flags};
    return engine_formula_all(ctx, formula, args, count, &options, results, room);
}

qn_arg engine_formula(qn_context *ctx, const char *formula, const char *const *names,
                      const qn_arg *args, size_t count)
{
    qn_arg result;
    engine_results(ctx, formula, names, args, count, QN_FORMULA_STACK, &result, 1);
    return result;
}

bool has_format(const char *path, const char *format, const char *wanted)
{
    const char *name = format ? format : path, *dot = strrchr(name, '.');
    return (dot || format) && strcasecmp(dot ? dot + 1 : name, wanted) == 0;
}

qn_format_options format_with_precision(long precision)
{
    qn_format_options options = {sizeof options};
    if (precision == 0)
        options.precision = -1;
    else if (precision > 0)
        options.precision = precision > 99 ? 99 : (int32_t)precision;
    return options;
}

void *allocate_or_exit(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        exit(fail("out of memory"));
    return memory;
}

bool write_whole(const char *path, void (*write)(FILE *out, const void *user), const void *user)
{
    /* A file is made beside its place and renamed, so that it is whole. A pipe cannot be. */
    struct stat present;
    const bool direct = stat(path, &present) == 0 && !S_ISREG(present.st_mode);
    char *resolved = direct ? NULL : realpath(path, NULL), temporary[4200];
    const char *place = resolved ? resolved : path;
    snprintf(temporary, sizeof temporary, "%s.%ld.part", place, (long)getpid());
    FILE *out = direct ? fopen(path, "w") : fopen(temporary, "wx");
    bool written = out != NULL;
    if (out) {
        write(out, user);
        written = !ferror(out);
        written = fclose(out) == 0 && written && (direct || rename(temporary, place) == 0);
    }
    int reason = errno;
    if (out && !written && !direct)
        remove(temporary);
    free(resolved);
    errno = reason;
    return written;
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

static void show_build(const char *what, void *user)
{
    (void)user;
    show_progress(what ? "compiling" : NULL, what);
}

qn_context *showing_builds(qn_context *ctx)
{
    qn_build_observe(ctx, show_build, NULL);
    return ctx;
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
