/* quern-mpi info: lists every rank's host and device. */
#include "job.h"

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

json_t *rank_to_json(int rank)
{
    qn_rank_info info = rank_info(rank);
    const qn_device_info *device = &info.device;
    json_t *object = json_pack("{si}", "rank", rank);
    json_object_set_new(object, "host", json_from_text(info.host));
    json_object_set_new(object, "device", json_from_text(device->name));
    json_object_set_new(object, "platform", json_from_text(device->platform));
    json_object_set_new(object, "index", json_integer(device->index));
    json_object_set_new(object, "kind", json_string(device_kind_name(device->kind)));
    json_object_set_new(object, "compute_units", json_from_count(device->compute_units));
    json_object_set_new(object, "memory_bytes", json_from_count(device->memory_bytes));
    json_object_set_new(object, "float64", json_boolean(device->features & QN_HAS_FLOAT64));
    json_object_set_new(object, "int64", json_boolean(device->features & QN_HAS_INT64));
    json_object_set_new(object, "share", json_from_double(info.share));
    return object;
}

static void print_ranks_json(qn_context *ctx)
{
    json_t *ranks = json_array();
    for (int rank = 0; rank < this_job.size; rank++)
        json_array_append_new(ranks, rank_to_json(rank));
    json_t *object = json_pack("{ss, si, sb, sb, so}", "format", "quern-mpi-info", "version", 1,
                               "float64", qn_context_has_dtype(ctx, QN_F64), "int64",
                               qn_context_has_dtype(ctx, QN_I64), "ranks", ranks);
    print_json(stdout, object, JSON_REPORT);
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
        (json ? print_ranks_json : print_table)(ctx);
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
