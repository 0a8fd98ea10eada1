/* Parses a subcommand's options with getopt_long. */
#include "command.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* getopt_long gives a long option as FIRST_LONG plus its row, and a short one as its letter. */
enum { MOST_OPTIONS = 96, FIRST_LONG = 256 };

/* A subcommand's options, and the same in the forms that getopt_long takes. */
typedef struct option_table {
    size_t count;
    const option *rows[MOST_OPTIONS];
    struct option longs[MOST_OPTIONS + 1];
    char letters[2 * MOST_OPTIONS + sizeof "+:"];
} option_table;

static void add_rows(option_table *table, const option *rows, size_t count)
{
    for (const option *row = rows; count--; row++) {
        size_t index = table->count++;
        table->rows[index] = row;
        table->longs[index] =
            (struct option){row->name + strlen("--"), row->flag ? no_argument : required_argument,
                            NULL, FIRST_LONG + (int)index};
        if (!row->alias)
            continue;
        char *end = table->letters + strlen(table->letters);
        end[0] = row->alias[1];
        end[1] = row->flag ? '\0' : ':';
    }
}

static const option *find_row(const option_table *table, int code)
{
    if (code >= FIRST_LONG)
        return table->rows[code - FIRST_LONG];
    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i]->alias && table->rows[i]->alias[1] == code)
            return table->rows[i];
    return NULL;
}

/* A formula may start with a minus sign, as "-ones(3)" does. So a short option is a word of its
 * own, and only a repeatable one with a capital letter may have its value joined, as in -DN=4. */
static bool is_option(const option_table *table, const char *word)
{
    if (word[0] != '-')
        return false;
    if (word[1] == '-')
        return true;
    const option *row = find_row(table, (unsigned char)word[1]);
    return row && (!word[2] || (row->list && isupper((unsigned char)word[1])));
}

/* Abbreviations are refused, since a later release's new option could make one ambiguous. */
static bool is_abbreviated(const option *row, const char *word)
{
    return word[1] == '-' && strcspn(word, "=") != strlen(row->name);
}

static int store(const command *self, const option *row, const char *value)
{
    if (row->flag) {
        *row->flag = true;
    } else if (row->text) {
        *row->text = value;
    } else if (row->list) {
        if (row->list->count == (int)COUNT(row->list->words))
            return fail_usage(self, "%s is given too often", row->name);
        row->list->words[row->list->count++] = value;
    } else if (row->count) {
        char *end;
        errno = 0;
        *row->count = strtol(value, &end, 10);
        if (errno || end == value || *end || *row->count < 0)
            return fail_usage(self, "%s takes a whole number, not '%s'", row->name, value);
    }
    return EXIT_DONE;
}

/* Takes the option at words[optind], and its value. */
static int take_option(const command *self, const option_table *table, int count, char **words)
{
    const char *word = words[optind];
    int code = getopt_long(count, words, table->letters, table->longs, NULL);
    bool is_wrong = code == '?' || code == ':';
    const option *row = find_row(table, is_wrong ? optopt : code);
    if (!row || is_abbreviated(row, word))
        return fail_usage(self, "unknown option '%s'", word);
    if (is_wrong)
        return fail_usage(self, code == ':' ? "%s needs a value" : "%s takes no value", row->name);
    return store(self, row, optarg);
}

bool parse_options(const command *self, const option *options, size_t count, int *argc, char **argv,
                   int *status)
{
    if (1 + count + self->shared_option_count > MOST_OPTIONS) {
        *status = fail("'%s' has more options than the parser has room for", self->name);
        return false;
    }
    bool wants_help = false;
    const option help = {"--help", "-h", .flag = &wants_help};
    /* The plus keeps getopt_long from moving words, and the colon keeps it from printing. */
    option_table table = {.letters = "+:"};
    add_rows(&table, &help, 1);
    add_rows(&table, options, count);
    add_rows(&table, self->shared_options, self->shared_option_count);

    /* getopt_long passes over its first word, which here is the subcommand's name. */
    char **words = argv - 1;
    int word_count = *argc + 1, kept = 0;
    bool has_ended = false;
    *status = EXIT_DONE;
    for (optind = 1; optind < word_count && *status == EXIT_DONE && !wants_help;) {
        if (has_ended || !is_option(&table, words[optind])) {
            argv[kept++] = words[optind++];
        } else if (strcmp(words[optind], "--") == 0) {
            has_ended = true;
            optind++;
        } else {
            *status = take_option(self, &table, word_count, words);
        }
    }
    *argc = kept;
    if (wants_help)
        fputs(self->help, stdout);
    else if (*status == EXIT_DONE && self->check_shared_options)
        *status = self->check_shared_options(self);
    return *status == EXIT_DONE && !wants_help;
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
