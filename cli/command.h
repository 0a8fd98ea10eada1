/* What the subcommands share: exit statuses, messages and option parsing. */
#ifndef QUERN_CLI_COMMAND_H
#define QUERN_CLI_COMMAND_H

#include "engine.h"

#include <stdio.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

#define COUNT(list) (sizeof(list) / sizeof((list)[0]))

/* Every value of an option that may be repeated. */
typedef struct word_list {
    int count;
    const char *words[256];
} word_list;

/* One of the last four fields is set. An `alias` is a short form, such as "-o". */
typedef struct option_row {
    const char *name;
    const char *alias;
    bool *flag;
    const char **text;
    long *count; /* a whole number, 0 or more */
    word_list *list;
} option;

typedef struct command {
    const char *name;
    const char *summary;
    const char *help; /* usage, options, examples, and last the file flags */
    /* argv[0] is the first word after the subcommand's name, which is argv[-1]. */
    int (*run)(const struct command *self, int argc, char **argv);
    /* Options that the program adds to the subcommand's own, as quern-mpi adds --weights, and a
     * check of them after parsing that gives an exit status. These may be left at zero. */
    const option *shared_options;
    size_t shared_option_count;
    int (*check_shared_options)(const struct command *self);
} command;

/* The whole program: runs the subcommand that argv[1] names, and gives the exit status. */
int run_program(const char *summary, const command *const *commands, size_t count, int argc,
                char **argv);

/* Takes the options out of argv and leaves the other words at its front, counted by *argc. A word
 * such as "-x + 1" is no option. False means that the command is over, with exit *status: after
 * --help, or wrong usage. */
bool parse_options(const command *self, const option *options, size_t count, int *argc, char **argv,
                   int *status);

/* Turns a list such as "a,c", which may be NULL, into a bit for each name. Gives an exit status. */
int parse_names(const command *self, const char *list, const char *const *names, size_t count,
                uint32_t *bits);

/* These print "quern: ..." to standard error, and give the exit status. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int fail_usage(const command *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same for a choice that was made, or a warning. */
void tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Closes the context, reporting its error if it has one. Gives `status` otherwise. */
int finish(qn_context *ctx, int status);

/* Whether a file is to have a format such as "npz": by `format`, or if that is NULL by its name. */
bool has_format(const char *path, const char *format, const char *wanted);
/* How to print with --precision, which is negative if it was not given. */
qn_format_options format_with_precision(long precision);

/* malloc, but the program ends with a message where that fails. */
void *allocate_or_exit(size_t bytes);
/* Writes a file whole or not at all. After false, errno has the reason. */
bool write_whole(const char *path, void (*write)(FILE *out, const void *user), const void *user);

/* Such as "1.5 GiB". */
typedef struct size_text {
    char text[64];
} size_text;
size_text show_size(uint64_t bytes);
/* Such as "gpu". */
const char *device_kind_name(qn_device_kind kind);

/* The bytes of the UTF-8 character at `text`, or 0 if it is none. */
int character_length(const unsigned char *text);
/* Text from a driver or a file, with control characters made harmless for a terminal. */
void print_plain(FILE *out, const char *text, int width);
/* The first line of a report about a device. */
void print_device_heading(const qn_device_info *info);
/* Shows what is under way on one line of standard error, if that is a terminal. NULL erases it. */
void show_progress(const char *group, const char *name);
/* Has the context show in that way when it is compiling. Returns it. */
qn_context *showing_builds(qn_context *ctx);

double now_ms(void);
/* Sorts the list. */
double median_of(double *values, size_t count);

#endif
