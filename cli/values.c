/* Reads the NAME=VALUE words of a command line. */
#include "values.h"

#include "json.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LETTERS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *delimiter_from(const char *word)
{
    return !word                                                  ? NULL
           : strcmp(word, "tab") == 0 || strcmp(word, "\\t") == 0 ? "\t"
           : strcmp(word, "space") == 0                           ? " "
                                                                  : word;
}

static bool read_range(const char *text, double *low, double *high)
{
    char *comma, *end;
    *low = strtod(text, &comma);
    if (comma == text || *comma != ',')
        return false;
    *high = strtod(comma + 1, &end);
    return end > comma + 1 && !*end && *low != *high;
}

static int check_picture_flags(const command *self, const file_flags *files)
{
    double low, high;
    if (files->range && !read_range(files->range, &low, &high))
        return fail_usage(self, "--range takes two different numbers, as in -1,1, not '%s'",
                          files->range);
    if (files->bits && files->bits != 8 && files->bits != 16 && files->bits != 32)
        return fail_usage(self, "--bits takes 8, 16 or 32, not %ld", files->bits);
    return files->quality > 100
               ? fail_usage(self, "--quality takes 1 to 100, not %ld", files->quality)
               : EXIT_DONE;
}

static int check_file_flags(const command *self, const file_flags *files)
{
    const char *const delimiters[] = {files->delimiter, files->output_delimiter};
    const char *const decimals[] = {files->decimal, files->output_decimal};
    for (size_t i = 0; i < COUNT(delimiters); i++) {
        if (delimiters[i] && strlen(delimiter_from(delimiters[i])) != 1)
            return fail_usage(self, "a delimiter is one character, 'tab' or 'space', not '%s'",
                              delimiters[i]);
        if (decimals[i] && strcmp(decimals[i], ".") != 0 && strcmp(decimals[i], ",") != 0)
            return fail_usage(self, "the decimal mark is '.' or ',', not '%s'", decimals[i]);
    }
    if (files->dtype && !qn_dtype_from_name(files->dtype))
        return fail_usage(self, "--table-dtype takes a type such as float32, not '%s'",
                          files->dtype);
    return files->header && files->no_header
               ? fail_usage(self, "--header and --no-header exclude each other")
               : check_picture_flags(self, files);
}

/* Whether the text is FILE or FILE:PART, for a file that exists. */
static bool names_file(const char *text)
{
    char name[PATH_MAX];
    struct stat facts;
    for (size_t length = strnlen(text, sizeof name - 1); length; length--) {
        if (text[length] && text[length] != ':')
            continue;
        memcpy(name, text, length);
        name[length] = '\0';
        if (stat(name, &facts) == 0 && !S_ISDIR(facts.st_mode))
            return true;
    }
    return false;
}

void expect_value(values *list, const char *text)
{
    list->has_bare_file |= text && !qn_can_load(text) && names_file(text);
}

int split_values(const command *self, int count, char **words, values *list)
{
    list->names = calloc((size_t)count + 1, sizeof *list->names);
    list->args = calloc((size_t)count + 1, sizeof *list->args);
    if (!list->names || !list->args)
        return fail("out of memory");
    for (int i = 0; i < count; i++) {
        size_t length = strspn(words[i], LETTERS "0123456789");
        if (!strspn(words[i], LETTERS) || words[i][length] != '=')
            return fail_usage(self,
                              "'%s' is not of the form NAME=VALUE; quote a formula that has spaces",
                              words[i]);
        words[i][length] = '\0';
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(words[earlier], words[i]) == 0)
                return fail_usage(self, "'%s' is given twice", words[i]);
        list->names[list->count++] = words[i];
        expect_value(list, words[i] + length + 1);
    }
    return check_file_flags(self, &list->files);
}

const char *value_text(const values *list, size_t index)
{
    return list->names[index] + strlen(list->names[index]) + 1;
}

static void print_notice(const char *message, void *user)
{
    (void)user;
    fprintf(stderr, "%s: %s\n", PROGRAM_NAME, message);
}

static qn_arg load(qn_context *ctx, const char *path, values *list)
{
    qn_dtype stored = QN_DEFAULT_DTYPE;
    const file_flags *files = &list->files;
    qn_load_options options = {
        .size = sizeof options,
        .flags = QN_LOAD_NARROW | (files->header ? QN_LOAD_HEADER : 0) |
                 (files->no_header ? QN_LOAD_NO_HEADER : 0) |
                 (files->no_footer ? QN_LOAD_NO_FOOTER : 0) |
                 (files->upright ? QN_LOAD_UPRIGHT : 0),
        .stored_dtype = &stored,
        .delimiter = delimiter_from(files->delimiter),
        .decimal = files->decimal,
        .comment = files->comment,
        .missing = files->missing,
        .skip_lines = files->skip_lines,
        .table_dtype = files->dtype ? qn_dtype_from_name(files->dtype) : QN_DEFAULT_DTYPE,
        .skip_footer = files->skip_footer,
        .skip_units = files->skip_units,
        .encoding = files->encoding,
        .format = list->has_bare_file && qn_can_load(path) ? NULL : files->format,
        .notice = print_notice,
    };
    qn_arg value = engine_load(ctx, path, &options);
    qn_dtype held = qn_dtype_of(array_of(value));
    if (held && stored && held != stored && !list->told_of_narrowing) {
        fprintf(stderr, "%s: the device lacks %s, so %s is read as %s\n", PROGRAM_NAME,
                qn_dtype_name(stored), path, qn_dtype_name(held));
        list->told_of_narrowing = true;
    }
    return value;
}

qn_arg read_arg(qn_context *ctx, const char *text, values *list, size_t known)
{
    if (qn_error(ctx) != QN_OK || qn_can_load(text) || (list->files.format && names_file(text)))
        return load(ctx, text, list);
    qn_arg value = engine_formula(ctx, text, list->names, list->args, known);
    if (qn_error(ctx) == QN_ERROR_FORMULA && names_file(text)) {
        qn_error_clear(ctx);
        return load(ctx, text, list); /* which says what the formats are */
    }
    return value;
}

qn_array read_value(qn_context *ctx, const char *text, values *list, size_t known)
{
    return array_of(read_arg(ctx, text, list, known));
}

void read_values(qn_context *ctx, values *list)
{
    for (size_t i = 0; i < list->count; i++) {
        qn_arg value = read_arg(ctx, value_text(list, i), list, i);
        list->args[i] = with_array(value, qn_eval(array_of(value)));
    }
}

qn_status save_arg(qn_arg value, const char *path, const values *list)
{
    const file_flags *files = &list->files;
    qn_save_options options = {sizeof options, files->compress ? QN_SAVE_COMPRESSED : 0,
                               delimiter_from(files->output_delimiter), files->output_decimal};
    options.format = files->output_format;
    options.notice = print_notice;
    options.bits = (int32_t)files->bits;
    options.quality = (int32_t)files->quality;
    if (files->range)
        read_range(files->range, &options.low, &options.high);
    return engine_save(value, path, &options);
}

qn_status save_value(qn_array a, const char *path, const values *list)
{
    return save_arg(qn_arg_array(a), path, list);
}

void free_values(values *list)
{
    free(list->names);
    free(list->args);
}

work_done work_since(qn_context *ctx, work_done before)
{
    qn_stats stats = {.size = sizeof stats};
    qn_context_stats(ctx, &stats);
    return (work_done){stats.launches - before.launches, stats.copies - before.copies};
}

void print_stats(qn_context *ctx, work_done work, double median_ms)
{
    qn_stats stats = {.size = sizeof stats};
    qn_context_stats(ctx, &stats);
    uint64_t counts[] = {work.launches, stats.compiles, stats.peak_bytes, work.copies};
    engine_largest(counts, COUNT(counts));
    fflush(stdout);
    json_t *object =
        json_pack("{so, so, so, so, so}", "launches", json_from_count(counts[0]), "compiles",
                  json_from_count(counts[1]), "peak_device_bytes", json_from_count(counts[2]),
                  "median_ms", json_from_double(median_ms), "copies", json_from_count(counts[3]));
    print_json(stderr, object, JSON_ONE_LINE | JSON_REAL_PRECISION(9));
}
