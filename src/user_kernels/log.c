/* Makes a compiler's log speak of the user's own files and lines. Some drivers ignore #line, and
 * count the lines of the whole text under a name of their own. */
#include "user_kernels/log.h"

#include "user_kernels/tokens.h"

#include <stdlib.h>
#include <string.h>

static const char MARK[] = "#line ";

/* The length of the driver's name for the whole text, with its colon, if `line` starts with it. */
static size_t own_name_length(const qi_device *device, const char *line)
{
    static const char *const NAMES[] = {"<kernel>:", "<source>:", "<program source>:", "<stdin>:"};
    static const char OCLGRIND[] = "input.cl:";
    if (device->driver == QI_DRIVER_OCLGRIND && strncmp(line, OCLGRIND, strlen(OCLGRIND)) == 0)
        return strlen(OCLGRIND);
    for (size_t i = 0; i < QI_COUNT(NAMES); i++)
        if (strncmp(line, NAMES[i], strlen(NAMES[i])) == 0)
            return strlen(NAMES[i]);
    return 0;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* Adds "name:line" for line `wanted` of the whole text. */
static void add_place(qi_text *out, const char *source, long wanted)
{
    const char *name = "source\"";
    long number = wanted;
    for (long line = 1; line < wanted && *source; line++, source = next_line(source)) {
        if (strncmp(source, MARK, strlen(MARK)) != 0)
            continue;
        char *end;
        number = (int)strtol(source + strlen(MARK), &end, 10) + wanted - line - 1;
        name = end[0] == ' ' && end[1] == '"' ? end + 2 : name;
    }
    for (; *name && *name != '"' && *name != '\n'; name++) {
        name += *name == '\\' && name[1];
        qi_text_append(out, name, 1);
    }
    qi_text_add(out, ":%ld", number);
}

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* Some logs are never empty. NVIDIA's holds blank lines and a remark on every kernel, and Intel's
 * tells each stage of the build and what it vectorised. */
static bool is_noise(const char *line)
{
    static const char *const REMARKS[] = {
        "(): Warning: Function ", "remark: <unknown>:0:0:", "Options used by backend compiler:"};
    static const char *const STAGES[] = {"Compilation started",
                                         "Compilation done",
                                         "Linking started",
                                         "Linking done",
                                         "Device build started",
                                         "Device build done",
                                         "Done."};
    size_t length = strcspn(line, "\r\n");
    if (strspn(line, " ") == length)
        return true;
    for (size_t i = 0; i < QI_COUNT(REMARKS); i++)
        if (starts_with(line, REMARKS[i]))
            return true;
    for (size_t i = 0; i < QI_COUNT(STAGES); i++)
        if (length == strlen(STAGES[i]) && starts_with(line, STAGES[i]))
            return true;
    const char *verdict = strstr(line, " vectorized");
    return starts_with(line, "Kernel ") && verdict && verdict < line + length;
}

/* A compiler's own words for a missing feature seldom say that the device is the cause. */
static void add_missing_features(const qi_device *device, const char *source, qi_text *log)
{
    static const struct {
        uint32_t feature;
        const char *type, *name;
    } NEEDS[] = {{QN_HAS_IMAGES, "image2d_t", "images"},
                 {QN_HAS_IMAGES, "image3d_t", "images"},
                 {QN_HAS_FLOAT64, "double", "double"},
                 {QN_HAS_INT64, "long", "64-bit integers"}};
    for (size_t i = 0; i < QI_COUNT(NEEDS) && qi_contains_folded(qi_text_string(log), "error"); i++)
        if (!(device->info.features & NEEDS[i].feature) && qi_holds_words(source, NEEDS[i].type))
            qi_text_add(log, "note: the source mentions %s, and the device has no %s\n",
                        NEEDS[i].type, NEEDS[i].name);
}

void qi_tidy_log(const qi_device *device, const char *source, qi_text *log)
{
    qi_text out = {.failed = log->failed};
    for (const char *line = qi_text_string(log); *line; line = next_line(line)) {
        if (is_noise(line))
            continue;
        size_t name = own_name_length(device, line);
        const char *rest = line;
        if (name && qi_is_digit(line[name])) {
            add_place(&out, source, (int)strtol(line + name, NULL, 10));
            rest += name + strspn(line + name, "0123456789");
        }
        qi_text_append(&out, rest, (size_t)(next_line(line) - rest));
    }
    if (out.length && !out.failed && out.data[out.length - 1] != '\n')
        qi_text_put(&out, "\n");
    add_missing_features(device, source, &out);
    qi_text_free(log);
    *log = out;
}
