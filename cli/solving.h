/* The options and the report of `quern solve`, which `quern-mpi solve` has too. */
#ifndef QUERN_CLI_SOLVING_H
#define QUERN_CLI_SOLVING_H

#include "command.h"

/* Starts as SOLVE_FLAGS_START. */
typedef struct solve_flags {
    const char *method, *tolerance, *relaxation, *damping, *preconditioner, *guess;
    long max_iterations, restart;
    bool json;
    double shown_at; /* when the progress line was last written */
} solve_flags;

/* Rows for a subcommand's list of options, and their help. */
/* clang-format off */
#define SOLVE_FLAGS_START {.max_iterations = -1, .restart = -1}
#define SOLVE_OPTIONS(flags)                                    \
    {"--method", .text = &(flags)->method},                     \
    {"--tol", .text = &(flags)->tolerance},                     \
    {"--max-iterations", .count = &(flags)->max_iterations},    \
    {"--guess", .text = &(flags)->guess},                       \
    {"--precondition", .text = &(flags)->preconditioner},       \
    {"--relaxation", .text = &(flags)->relaxation},             \
    {"--damping", .text = &(flags)->damping},                   \
    {"--restart", .count = &(flags)->restart},                  \
    {"--json", .flag = &(flags)->json}
/* clang-format on */
#define SOLVE_HELP                                                                              \
    "  --method NAME        lu, lstsq, cg, gmres, bicgstab, lsqr or jacobi (default: by the "   \
    "matrix)\n"                                                                                 \
    "  --tol T              stop at this |B - A x|/|B| (default 1e-8; 1e-5 in float32)\n"       \
    "  --max-iterations N   the limit (default ten for each unknown, and at least 10000)\n"     \
    "  --guess VALUE        where to start (default zeros)\n"                                   \
    "  --precondition NAME  multigrid, ilu, ic, diagonal or none; for cg, gmres and bicgstab\n" \
    "  --relaxation W       Jacobi's first factor (default 1)\n"                                \
    "  --damping D          lsqr minimises |B - A x|^2 + D^2 |x|^2\n"                           \
    "  --restart N          gmres restarts after N iterations (default 30)\n"                   \
    "  --json               print the outcome as JSON, instead of x\n"

/* Checks the flags and fills in all the options but the guess and the progress callback. Gives an
 * exit status. Needs no device. */
int read_solve_flags(const command *self, const solve_flags *flags, qn_solve_options *options);

enum { PROGRESS_INTERVAL = 50 };

/* A progress callback, whose `flags` are the solve_flags, for a line on a terminal. */
bool show_solve_progress(const qn_solve_progress *progress, void *flags);

/* Prints the outcome of a solve that raised no error, and gives the exit status. */
int report_solve(const solve_flags *flags, const qn_solve_result *result);

#endif
