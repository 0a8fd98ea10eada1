/* The quern-mpi command: starts MPI, and runs a subcommand on every rank. Only rank 0 speaks. */
#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const command eval_command;
extern const command solve_command;
extern const command ranks_command;
extern const command cluster_bench_command;

/* The text of --weights, and a number for each rank to read it into. */
static const char *weights_text;
static double *weights;

/* Every subcommand takes the first, and `solve` takes all. */
static const option CLUSTER_OPTIONS[] = {
    {"--weights", .text = &weights_text},
    {"--checkpoint", .text = &this_job.checkpoint},
    {"--checkpoint-interval", .count = &this_job.checkpoint_interval},
};

static int read_weights(const command *self, const char *text)
{
    qn_cluster_options *options = &this_job.options;
    if (strcmp(text, "even") == 0 || strcmp(text, "measured") == 0) {
        options->shares = *text == 'e' ? QN_SHARES_EVEN : QN_SHARES_MEASURED;
        return EXIT_DONE;
    }
    const char *at = text;
    for (int rank = 0; rank < this_job.size; rank++) {
        char *end;
        weights[rank] = strtod(at, &end);
        if (end == at || *end != (rank + 1 < this_job.size ? ',' : '\0') || weights[rank] < 0 ||
            !isfinite(weights[rank]))
            return fail_usage(self,
                              "--weights takes 'even', 'measured' or a number from 0 up for each "
                              "of the %d ranks, not '%s'",
                              this_job.size, text);
        at = end + 1;
    }
    options->weights = weights;
    return EXIT_DONE;
}

/* A subcommand with the cluster's own options, and the one that it stands for. */
typedef struct wrapper {
    command outer;
    const command *inner;
    const char *more_help;
} wrapper;

static int check_cluster_options(const command *self)
{
    long interval = this_job.checkpoint_interval;
    if (interval == 0 || (interval > 0 && !this_job.checkpoint))
        return fail_usage(self, "--checkpoint-interval takes 1 or more, and needs --checkpoint");
    this_job.checkpoint_interval = interval < 0 ? 0 : interval;
    return weights_text ? read_weights(self, weights_text) : EXIT_DONE;
}

static int run_wrapped(const command *self, int argc, char **argv)
{
    const wrapper *wrapped = (const wrapper *)self;
    char *help;
    if (asprintf(&help, "%s\n%s" WEIGHTS_HELP, wrapped->inner->help, wrapped->more_help) < 0)
        return fail("out of memory");
    command shown = *self;
    shown.help = help;
    shown.shared_options = CLUSTER_OPTIONS;
    shown.shared_option_count = wrapped->inner == &solve_command ? COUNT(CLUSTER_OPTIONS) : 1;
    shown.check_shared_options = check_cluster_options;
    this_job.checkpoint_interval = -1;
    weights = calloc((size_t)this_job.size, sizeof *weights);
    int status = weights ? wrapped->inner->run(&shown, argc, argv) : fail("out of memory");
    free(weights);
    free(help);
    return status;
}

static wrapper wrap(const command *inner, const char *more_help)
{
    return (wrapper){{inner->name, inner->summary, NULL, run_wrapped}, inner, more_help};
}

static void fall_silent(void)
{
#ifdef __GLIBC__
    /* The descriptor stays, for what MPI or a driver says as it fails. */
    FILE *nowhere = fopen("/dev/null", "we");
    if (nowhere)
        stdout = stderr = nowhere;
#else
    if (freopen("/dev/null", "w", stdout))
        (void)freopen("/dev/null", "w", stderr);
#endif
}

int main(int argc, char **argv)
{
    /* Drivers and transfers have threads, and none of them calls MPI. */
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &this_job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &this_job.size);
    if (this_job.rank)
        fall_silent();
    const wrapper wrappers[] = {
        wrap(&eval_command,
             "Under 'mpirun -n N quern-mpi', files and generators are split by rows over the "
             "ranks,\n"
             "and --stats gives the largest figures of any rank. A function that is not "
             "distributed\n"
             "is refused; replicate(a) gives every rank all of a, and shard(a) splits it again.\n"),
        wrap(&solve_command,
             "Under 'mpirun -n N quern-mpi', the rows of A are split over the ranks.\n"
             "  --checkpoint FILE    save x to this .npy file as the solve goes, and start from it "
             "if\n"
             "                       it exists, with any number of ranks\n"
             "  --checkpoint-interval N   iterations between saves (default 1000)\n"),
        wrap(&ranks_command, ""),
        wrap(&cluster_bench_command, ""),
    };
    const command *commands[COUNT(wrappers)];
    for (size_t i = 0; i < COUNT(wrappers); i++)
        commands[i] = &wrappers[i].outer;
    int status = run_program("Array computing across a cluster. Start it with mpirun.", commands,
                             COUNT(commands), argc, argv);
    if (!this_job.asked_to_open)
        agree_to_open(false);
    /* Rank 0 has said everything before any rank's exit lets mpirun end the job. */
    MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Finalize();
    return status;
}
