/* run_formulas WEIGHTS NAME...: loads each NAME.npy, and computes each line of formulas.txt across
 * the cluster. Line i leaves i.npy, and in i.txt its printed form or its error. */
#include <quern/cluster.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 32 };

static void run_line(qn_cluster *cluster, int number, const char *formula, char **names,
                     const qn_arg *args, int count)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_scope scope = qn_scope_begin(ctx);
    char path[32];
    qn_sharded result =
        qn_cluster_formula(cluster, formula, (const char *const *)names, args, (size_t)count);
    (void)snprintf(path, sizeof path, "%d.npy", number);
    qn_sharded_save(result, path);
    const char *text = qn_sharded_format(result, NULL);
    (void)snprintf(path, sizeof path, "%d.txt", number);
    FILE *out = qn_cluster_rank(cluster) == 0 ? fopen(path, "w") : NULL;
    if (out) {
        (void)fputs(qn_error(ctx) ? qn_error_message(ctx) : text, out);
        (void)fclose(out);
    }
    qn_error_clear(ctx);
    qn_scope_end(scope);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double weights[MOST] = {0};
    char *at = argv[1], line[1000];
    for (int rank = 0; rank < MOST && *at; rank++)
        weights[rank] = strtod(at + (*at == ','), &at);
    qn_cluster_options options = {sizeof options, .weights = weights};
    qn_cluster *cluster = qn_cluster_open(MPI_COMM_WORLD, &options);
    qn_arg args[MOST];
    int count = 0;
    for (; count < MOST && count + 2 < argc; count++) {
        (void)snprintf(line, sizeof line, "%s.npy", argv[count + 2]);
        args[count] = qn_arg_sharded(qn_sharded_load(cluster, line, NULL));
    }
    FILE *formulas = qn_cluster_finish(cluster) == QN_OK ? fopen("formulas.txt", "r") : NULL;
    for (int number = 0; formulas && fscanf(formulas, " %999[^\n]", line) == 1; number++)
        run_line(cluster, number, line, argv + 2, args, count);
    if (formulas)
        (void)fclose(formulas);
    qn_status status = qn_cluster_close(cluster);
    MPI_Finalize();
    return status != QN_OK;
}
