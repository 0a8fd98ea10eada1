/* The quern command: its subcommands. */
#include "command.h"

extern const command eval_command;
extern const command run_command;
extern const command solve_command;
extern const command infer_command;
extern const command info_command;
extern const command bench_command;
extern const command check_command;
extern const command cache_command;

/* clang-format off */
static const command *const COMMANDS[] = {
    &eval_command,
    &run_command,
    &solve_command,
    &infer_command,
    &info_command,
    &bench_command,
    &check_command,
    &cache_command,
};
/* clang-format on */

int main(int argc, char **argv)
{
    return run_program("Array computing on any OpenCL device.", COMMANDS, COUNT(COMMANDS), argc,
                       argv);
}
