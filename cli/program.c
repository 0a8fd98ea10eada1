/* Picks the subcommand. */
#include "command.h"
#include "json.h"

#include <errno.h>
#include <string.h>

static void print_usage(FILE *out, const char *summary, const command *const *commands,
                        size_t count)
{
    fprintf(out, "Usage: %s COMMAND [ARGUMENT]...\n\n%s\n\n", PROGRAM_NAME, summary);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "  %-7s%s\n", commands[i]->name, commands[i]->summary);
    fprintf(out, "\n'%s COMMAND --help' gives a command's options, with examples.\n", PROGRAM_NAME);
}

static int dispatch(const char *summary, const command *const *commands, size_t count, int argc,
                    char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, commands[i]->name) == 0)
            return commands[i]->run(commands[i], argc - 2, argv + 2);
    if (strcmp(word, "--version") == 0) {
        printf("%s %s\n", PROGRAM_NAME, qn_version());
        return EXIT_DONE;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout, summary, commands, count);
        return EXIT_DONE;
    }
    if (argc > 1)
        fail("unknown command '%s'", word);
    print_usage(stderr, summary, commands, count);
    return EXIT_USAGE;
}

int run_program(const char *summary, const command *const *commands, size_t count, int argc,
                char **argv)
{
    start_json();
    int status = dispatch(summary, commands, count, argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
