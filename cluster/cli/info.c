/* quern-mpi info: lists every rank's host and device. */
#include "job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
               device_kind_name(device->kind), device->compute_units,
               show_size(device->memory_bytes).text,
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
           device->index, device_kind_name(device->kind), device->compute_units,
           device->memory_bytes, truth(device->features & QN_HAS_FLOAT64),
           truth(device->features & QN_HAS_INT64), info.share);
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

static void write_property(const qn_property *property, void *out)
{
    fprintf(out, "    %-49s %s", property->name,
            property->kind == QN_PROPERTY_FAILED ? "the query failed: " : "");
    print_plain(out, *property->text ? property->text : "none", 0);
    fputc('\n', out);
}

/* Each rank sends its text to the first, in pieces that end with a short one. */
static void print_properties(qn_context *ctx)
{
    char *text = NULL, piece[4096];
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    qn_status status =
        out ? qn_device_properties(rank_info(this_job.rank).device.index, NULL, write_property, out)
            : QN_ERROR_MEMORY;
    if ((out && fclose(out) != 0) || status != QN_OK)
        qn_error_raise(ctx, QN_ERROR_DEVICE, "the device's properties cannot be read");
    bool ok = engine_finish(ctx) == QN_OK;
    for (size_t sent = 0; ok && this_job.rank > 0 && sent <= length; sent += sizeof piece)
        MPI_Send(text + sent, (int)(length - sent < sizeof piece ? length - sent : sizeof piece),
                 MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    for (int rank = 0; ok && this_job.rank == 0 && rank < this_job.size; rank++) {
        printf("\nRank %d\n%s", rank, rank == 0 && text ? text : "");
        for (int count = sizeof piece; rank > 0 && count == sizeof piece;) {
            MPI_Status received;
            MPI_Recv(piece, sizeof piece, MPI_CHAR, rank, 0, MPI_COMM_WORLD, &received);
            MPI_Get_count(&received, MPI_CHAR, &count);
            fwrite(piece, 1, (size_t)count, stdout);
        }
    }
    free(text);
}

static int run(const command *self, int argc, char **argv)
{
    const char *selector = NULL;
    bool json = false, all = false;
    const option options[] = {
        {"--device", .text = &selector}, {"--json", .flag = &json}, {"--all", .flag = &all}};
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc)
        return fail_usage(self, "unexpected '%s'", argv[0]);
    if (all && json)
        return fail_usage(
            self, "--all prints text; 'quern info --json' gives a host's properties as JSON");
    qn_context *ctx = engine_open(selector);
    if (qn_error(ctx) == QN_OK)
        (json ? print_json : print_table)(ctx);
    if (all && engine_finish(ctx) == QN_OK)
        print_properties(ctx);
    return finish(ctx, EXIT_DONE);
}

const command ranks_command = {
    "info", "List every rank's host and device",
    "Usage: mpirun -n N quern-mpi info [OPTION]...\n"
    "\n"
    "Lists the host and the device of each rank, and its share of the rows.\n"
    "\n"
    "  --all                also show every property of each rank's device\n"
    "  --json               print JSON\n" DEVICE_HELP,
    run};
