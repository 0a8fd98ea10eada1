/* quern-mpi bench: each device's figures side by side, and those of the links. */
#include "bench_report.h"
#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_LINKS = 16 };

typedef struct link_figures {
    int rank; /* the other end is rank 0 */
    double latency, bandwidth;
} link_figures;

static const struct {
    const char *key, *title, *unit;
    size_t offset;
} FIGURES[] = {
    {"bandwidth_gbps", "memory", "GB/s", offsetof(qn_bench_peaks, bandwidth_gbps)},
    {"float32_gflops", "float32", "GFLOPS", offsetof(qn_bench_peaks, float32_gflops)},
    {"float64_gflops", "float64", "GFLOPS", offsetof(qn_bench_peaks, float64_gflops)},
    {"upload_gbps", "upload", "GB/s", offsetof(qn_bench_peaks, upload_gbps)},
    {"download_gbps", "download", "GB/s", offsetof(qn_bench_peaks, download_gbps)},
    {"launch_us", "launch", "us", offsetof(qn_bench_peaks, launch_us)},
};

/* 0 for a figure that was not measured. */
static double figure_of(const qn_bench_peaks *peaks, size_t index)
{
    double value;
    memcpy(&value, (const char *)peaks + FIGURES[index].offset, sizeof value);
    return value;
}

/* How many ranks before this one are on its host. */
static int turn_of(int rank)
{
    qn_rank_info own = rank_info(rank);
    int turn = 0;
    for (int earlier = 0; earlier < rank; earlier++)
        turn += strcmp(rank_info(earlier).host, own.host) == 0;
    return turn;
}

/* The ranks of a host would slow each other down, so they take turns, and wait asleep. */
static void use_device(qn_context *ctx, const bench_request *r, qn_bench_peaks *peaks,
                       qn_tune_result *tuned)
{
    int own = turn_of(this_job.rank), last = own;
    MPI_Allreduce(MPI_IN_PLACE, &last, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    uint32_t flags = r->quick ? QN_BENCH_QUICK : 0;
    for (int turn = 0; turn <= last; turn++) {
        if (turn == own && r->forget)
            qn_tune_forget(ctx);
        else if (turn == own && r->tune)
            qn_tune(ctx, &(qn_tune_options){sizeof(qn_tune_options), flags}, tuned);
        else if (turn == own)
            qn_bench(ctx,
                     &(qn_bench_options){sizeof(qn_bench_options), r->parts,
                                         flags | QN_BENCH_PEAKS_ONLY},
                     peaks);
        MPI_Request waiting;
        int done;
        MPI_Ibarrier(MPI_COMM_WORLD, &waiting);
        while (MPI_Test(&waiting, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
            nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
}

/* From rank 0 to the others, or in a large cluster to an even sample of them. */
static int measure_links(link_figures *links)
{
    int others = this_job.size - 1, count = others < MOST_LINKS ? others : MOST_LINKS;
    for (int i = 0; i < count; i++) {
        links[i].rank = 1 + (count > 1 ? (int)((int64_t)i * (others - 1) / (count - 1)) : 0);
        qn_cluster_measure_link(this_job.cluster, 0, links[i].rank, &links[i].latency,
                                &links[i].bandwidth);
    }
    return count;
}

static void print_devices(const qn_bench_peaks *peaks)
{
    fputs("rank", stdout);
    for (size_t i = 0; i < COUNT(FIGURES); i++)
        printf("%10s", FIGURES[i].title);
    fputs("  host: device\n    ", stdout);
    for (size_t i = 0; i < COUNT(FIGURES); i++)
        printf("%10s", FIGURES[i].unit);
    putchar('\n');
    for (int rank = 0; rank < this_job.size; rank++) {
        qn_rank_info info = rank_info(rank);
        printf("%4d", rank);
        for (size_t i = 0; i < COUNT(FIGURES); i++) {
            double value = figure_of(&peaks[rank], i);
            if (value > 0)
                printf("%10.*f", value < 10 ? 2 : value < 1000, value);
            else
                printf("%10s", "-");
        }
        fputs("  ", stdout);
        print_plain(stdout, info.host, 0);
        fputs(": ", stdout);
        print_plain(stdout, info.device.name, 0);
        putchar('\n');
    }
}

static void print_tables(const qn_bench_peaks *peaks, const link_figures *links, int count)
{
    if (peaks)
        print_devices(peaks);
    printf("%s%s\n", peaks ? "\n" : "",
           count ? "link        latency, us  bandwidth, MB/s" : "One rank has no links.");
    for (int i = 0; i < count; i++)
        printf("0 to %-6d %11.2f %16.1f\n", links[i].rank, links[i].latency * 1e6,
               links[i].bandwidth / 1e6);
}

/* Null stands for a figure that was not measured. */
static void set_figure(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, value > 0 ? json_from_double(value) : json_null());
}

static void add_figure(report *run, const char *group, int rank, const char *unit, double value)
{
    if (run->count == MOST_FIGURES || !(value > 0) || !isfinite(value))
        return;
    figure *f = &run->figures[run->count++];
    *f = (figure){.state = QN_FIGURE_MEASURED, .value = value};
    snprintf(f->group, sizeof f->group, "%s", group);
    snprintf(f->name, sizeof f->name, "rank %d", rank);
    snprintf(f->unit, sizeof f->unit, "%s", unit);
}

/* The figures of the first ranks and of the links, for charts and comparisons. */
static void summarise(report *run, const qn_bench_peaks *peaks, const link_figures *links,
                      int count)
{
    snprintf(run->device, sizeof run->device, "A cluster of %d", this_job.size);
    for (size_t i = 0; peaks && i < COUNT(FIGURES); i++)
        for (int rank = 0; rank < this_job.size && rank < MOST_LINKS; rank++)
            add_figure(run, FIGURES[i].title, rank, FIGURES[i].unit, figure_of(&peaks[rank], i));
    for (int i = 0; i < count; i++)
        add_figure(run, "link latency", links[i].rank, "us", links[i].latency * 1e6);
    for (int i = 0; i < count; i++)
        add_figure(run, "link bandwidth", links[i].rank, "GB/s", links[i].bandwidth / 1e9);
}

static void print_report(const qn_bench_peaks *peaks, const link_figures *links, int count,
                         const report *run)
{
    json_t *ranks = json_array(), *measured = json_array();
    for (int rank = 0; rank < this_job.size; rank++) {
        json_t *object = rank_to_json(rank);
        for (size_t i = 0; peaks && i < COUNT(FIGURES); i++)
            set_figure(object, FIGURES[i].key, figure_of(&peaks[rank], i));
        json_array_append_new(ranks, object);
    }
    for (int i = 0; i < count; i++) {
        json_t *object = json_pack("{si, si}", "from", 0, "to", links[i].rank);
        set_figure(object, "latency_us", links[i].latency * 1e6);
        set_figure(object, "bandwidth_gbps", links[i].bandwidth / 1e9);
        json_array_append_new(measured, object);
    }
    json_t *head = json_pack("{ss, si, so, so}", "format", "quern-mpi-bench", "version", 1, "ranks",
                             ranks, "links", measured);
    write_report_after(stdout, head, run);
}

static int measure(const bench_request *r, bool only_links)
{
    qn_bench_peaks own = {.size = sizeof own},
                   *peaks = calloc((size_t)this_job.size, sizeof *peaks);
    report *run = calloc(1, sizeof *run);
    if (!peaks || !run) {
        free(peaks);
        free(run);
        return fail("out of memory");
    }
    qn_context *ctx = engine_open(r->device);
    if (engine_finish(ctx) == QN_OK && !only_links) {
        use_device(ctx, r, &own, NULL);
        MPI_Gather(&own, sizeof own, MPI_BYTE, peaks, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
    link_figures links[MOST_LINKS];
    int count = measure_links(links), status = EXIT_DONE;
    if (engine_finish(ctx) == QN_OK && this_job.rank == 0) {
        run->quick = r->quick;
        summarise(run, only_links ? NULL : peaks, links, count);
        if (r->json)
            print_report(only_links ? NULL : peaks, links, count, run);
        else
            print_tables(only_links ? NULL : peaks, links, count);
        status = r->chart && run->count ? write_chart(r->chart, run, NULL) : EXIT_DONE;
    }
    free(peaks);
    free(run);
    return finish(ctx, status);
}

static void print_tunings(const qn_tune_result *results)
{
    for (int rank = 0; rank < this_job.size; rank++)
        printf("rank %d: %.2f times as fast as the defaults: %s\n", rank, results[rank].speedup,
               results[rank].settings);
}

static void print_tunings_json(const qn_tune_result *results)
{
    json_t *ranks = json_array();
    for (int rank = 0; rank < this_job.size; rank++) {
        json_t *object = rank_to_json(rank);
        json_object_set_new(object, "settings", json_from_text(results[rank].settings));
        json_object_set_new(object, "speedup", json_from_double(results[rank].speedup));
        json_array_append_new(ranks, object);
    }
    json_t *object =
        json_pack("{ss, si, so}", "format", "quern-mpi-tune", "version", 1, "ranks", ranks);
    print_json(stdout, object, JSON_REPORT);
}

static int tune(const bench_request *r)
{
    qn_tune_result own = {.size = sizeof own},
                   *results = calloc((size_t)this_job.size, sizeof *results);
    if (!results)
        return fail("out of memory");
    qn_context *ctx = engine_open(r->device);
    if (engine_finish(ctx) == QN_OK) {
        use_device(ctx, r, NULL, &own);
        MPI_Gather(&own, sizeof own, MPI_BYTE, results, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
    if (engine_finish(ctx) == QN_OK && r->tune && this_job.rank == 0)
        (r->json ? print_tunings_json : print_tunings)(results);
    free(results);
    return finish(ctx, EXIT_DONE);
}

static int run(const command *self, int argc, char **argv)
{
    bench_request r = {0};
    bool only_links = false;
    int status;
    /* The saved runs are on the first host. */
    for (int i = 0; i < argc; i++)
        if (this_job.rank > 0 && strcmp(argv[i], "--compare") == 0)
            return EXIT_DONE;
    if (!read_bench_request(self, &(option){"--links", .flag = &only_links}, argc, argv, &r,
                            &status))
        return status;
    return r.tune || r.forget ? tune(&r) : measure(&r, only_links);
}

const command cluster_bench_command = {
    "bench", "Measure every rank's device, and the links between ranks",
    "Usage: mpirun -n N quern-mpi bench [OPTION]...\n"
    "\n"
    "Measures the peaks of each rank's device, and the latency and bandwidth of the links from\n"
    "rank 0 to up to 16 others. 'quern bench' gives one device's figures in full.\n"
    "\n"
    "  --links              measure only the links\n" BENCH_HELP
    "  --tune-shapes        the same as --tune, which Open MPI takes for an option of its "
    "own\n" DEVICE_HELP,
    run};
