/* bench_cluster_programs heat|logistic [plain]: times a program of bench/workloads/programs.py, at
 * its size for a CPU, as a routine on sharded arrays. With `plain`, one process runs the same
 * routine without the cluster. Prints one JSON object. */
#include <jansson.h>
#include <quern/cluster.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 9, MOST_INPUTS = 3 };

typedef struct program {
    const char *name, *step;
    int64_t steps;
    size_t count;
    const char *names[MOST_INPUTS], *inputs[MOST_INPUTS];
    /* Of the first input before and after the steps. Any element that is wrong changes it. */
    const char *check;
} program;

static const program PROGRAMS[] = {
    {"heat",
     "u + 0.2 * (roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u)",
     100,
     1,
     {"u"},
     {"uniform((1024, 1024), seed=1, dtype=float32)"},
     "sum(float64(after - 0.5) * (before - 0.5))"},
    {"logistic",
     "w - 1e-6 * (X.T @ (1 / (1 + exp(-(X @ w))) - t))",
     20,
     3,
     {"w", "X", "t"},
     {"replicate(0.1 * normal(64, seed=1, dtype=float32))",
      "normal((100000, 64), seed=2, dtype=float32)", "uniform(100000, seed=3, dtype=float32)"},
     "norm(float64(after) - before)"},
};

static void step(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *user)
{
    const program *p = user;
    qn_arg args[MOST_INPUTS];
    for (size_t i = 0; i < p->count; i++)
        args[i] = qn_arg_array(inputs[i]);
    outputs[0] = qn_formula(ctx, p->step, p->names, args, p->count);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(qn_cluster *cluster, const program *p, bool is_plain)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_routine routine = qn_compile(ctx, step, p->count, 1, (void *)p);
    qn_sharded inputs[MOST_INPUTS] = {{cluster}}, after;
    qn_array locals[MOST_INPUTS];
    for (size_t i = 0; i < p->count; i++) {
        inputs[i] = qn_cluster_formula(cluster, p->inputs[i], NULL, NULL, 0);
        locals[i] = qn_eval(inputs[i].local);
    }
    double seconds[1 + RUNS];
    qn_scope scope = qn_scope_begin(ctx);
    for (int run = 0; run <= RUNS; run++) {
        qn_scope_reset(scope);
        after = inputs[0];
        qn_cluster_finish(cluster);
        double start = MPI_Wtime();
        if (is_plain)
            qn_routine_repeat(routine, p->steps, locals, &after.local);
        else
            qn_cluster_repeat(cluster, routine, p->steps, inputs, &after);
        qn_eval(after.local);
        qn_cluster_finish(cluster);
        seconds[run] = MPI_Wtime() - start;
    }
    qsort(seconds + 1, RUNS, sizeof *seconds, ascending);
    const qn_arg ends[] = {qn_arg_sharded(inputs[0]), qn_arg_sharded(after)};
    double value = qn_sharded_item(
        qn_cluster_formula(cluster, p->check, (const char *const[]){"before", "after"}, ends, 2));
    if (qn_cluster_rank(cluster) == 0) {
        json_t *figures =
            json_pack("{sf, sf}", "median_ms", seconds[1 + RUNS / 2] * 1e3, "value", value);
        json_dumpf(figures, stdout, 0);
        json_decref(figures);
    }
}

int main(int argc, char **argv)
{
    const program *p = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof PROGRAMS / sizeof *PROGRAMS; i++)
        p = strcmp(argv[1], PROGRAMS[i].name) == 0 ? &PROGRAMS[i] : p;
    if (!p)
        return 2;
    MPI_Init(&argc, &argv);
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, NULL);
    measure(cluster, p, argc > 2);
    qn_status status = qn_cluster_close(cluster);
    MPI_Finalize();
    return status != QN_OK;
}
