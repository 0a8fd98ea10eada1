/* quern-mpi info: lists every rank's host and device. */
#include "job.h"

#include <inttypes.h>
#include <string.h>

static const char *const KINDS[] = {"other", "cpu", "gpu", "accelerator"};

static void print_table(qn_context *ctx)
{
    int width = (int)strlen("host");
    for (int rank = 0; rank < this_job.size; rank++) {
        int length = (int)strlen(rank_info(rank).host);
        width = length > width ? length : width;
    }
    printf("rank  %-*s   share  #  kind        units     memory  float64  name (platform)\n", width,
           "host");
    for (int rank = 0; rank < this_job.size; rank++) {
        qn_rank_info info = rank_info(rank);
        const qn_device_info *device = &info.device;
        printf("%4d  ", rank);
        print_plain(stdout, info.host, width);
        printf("  %5.1f%%  %-2d %-11s %5u %10s  %-7s  ", 100 * info.share, device->index,
               KINDS[device->kind], device->compute_units, show_size(device->memory_bytes).text,
               device->features & QN_HAS_FLOAT64 ? "yes" : "no");
        print_plain(stdout, device->name, 0);
        fputs(" (", stdout);
        print_plain(stdout, device->platform, 0);
        puts(")");
    }
    printf("\nThe widest types that all ranks have are %s and %s.\n",
           qn_context_has_dtype(ctx, QN_F64) ? "float64" : "float32",
           qn_context_has_dtype(ctx, QN_I64) ? "int64" : "int32");
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

void print_rank_json(int rank)
{
    qn_rank_info info = rank_info(rank);
    const qn_device_info *device = &info.device;
    printf("\"rank\": %d, \"host\": ", rank);
    print_json_string(stdout, info.host);
    fputs(", \"device\": ", stdout);
    print_json_string(stdout, device->name);
    fputs(", \"platform\": ", stdout);
    print_json_string(stdout, device->platform);
    printf(", \"index\": %d, \"kind\": \"%s\", \"compute_units\": %u, \"memory_bytes\": %" PRIu64
           ", \"float64\": %s, \"int64\": %s, \"share\": %.6g",
           device->index, KINDS[device->kind], device->compute_units, device->memory_bytes,
           truth(device->features & QN_HAS_FLOAT64), truth(device->features & QN_HAS_INT64),
           info.share);
}

static void print_json(qn_context *ctx)
{
    printf("{\n  \"format\": \"quern-mpi-info\",\n  \"version\": 1,\n  \"float64\": %s,\n"
           "  \"int64\": %s,\n  \"ranks\": [",
           truth(qn_context_has_dtype(ctx, QN_F64)), truth(qn_context_has_dtype(ctx, QN_I64)));
    for (int rank = 0; rank < this_job.size; rank++) {
        printf("%s\n    {", rank ? "," : "");
        print_rank_json(rank);
        putchar('}');
    }
    puts("\n  ]\n}");
}

static int run(const command *self, int argc, char **argv)
{
    const char *selector = NULL;
    bool json = false;
    const option options[] = {{"--device", .text = &selector}, {"--json", .flag = &json}};
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc)
        return fail_usage(self, "unexpected '%s'", argv[0]);
    qn_context *ctx = engine_open(selector);
    if (qn_error(ctx) == QN_OK)
        (json ? print_json : print_table)(ctx);
    return finish(ctx, EXIT_DONE);
}

const command ranks_command = {
    "info", "List every rank's host and device",
    "Usage: mpirun -n N quern-mpi info [OPTION]...\n"
    "\n"
    "Lists the host and the device of each rank, and its share of the rows.\n"
    "\n"
    "  --json               print JSON\n" DEVICE_HELP,
    run};
