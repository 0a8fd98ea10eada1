/* The quern command: picks the subcommand. */
#include "command.h"

#include <errno.h>
#include <string.h>

extern const command eval_command;
extern const command info_command;
extern const command bench_command;
extern const command cache_command;

/* clang-format off */
static const command *const COMMANDS[] = {
    &eval_command,
    &info_command,
    &bench_command,
    &cache_command,
};
/* clang-format on */

static void print_usage(FILE *out)
{
    fputs("Usage: quern COMMAND [ARGUMENT]...\n\nArray computing on any OpenCL device.\n\n", out);
    for (size_t i = 0; i < COUNT(COMMANDS); i++)
        fprintf(out, "  %-7s%s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\n'quern COMMAND --help' gives a command's options, with examples.\n", out);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < COUNT(COMMANDS); i++)
        if (strcmp(word, COMMANDS[i]->name) == 0)
            return COMMANDS[i]->run(COMMANDS[i], argc - 2, argv + 2);
    if (strcmp(word, "--version") == 0) {
        printf("quern %s\n", qn_version());
        return EXIT_DONE;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout);
        return EXIT_DONE;
    }
    if (argc > 1)
        fail("unknown command '%s'", word);
    print_usage(stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
