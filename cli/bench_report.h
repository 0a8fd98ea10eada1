/* The figures of one run of `quern bench`, as a table, a JSON file and a chart. */
#ifndef QUERN_CLI_BENCH_REPORT_H
#define QUERN_CLI_BENCH_REPORT_H

#include "command.h"
#include "json.h"

enum { MOST_FIGURES = 512 };

typedef struct figure {
    char group[32], name[48], unit[16], note[256];
    qn_figure_state state;
    double value, share;
} figure;

typedef struct report {
    char device[256], platform[128], driver[128];
    bool quick;
    size_t count;
    figure figures[MOST_FIGURES];
} report;

/* Such as "4512" or "0.113". */
size_text show_figure(double value);
bool is_time(const figure *f);
/* The figure of that group, name and unit, or NULL. */
const figure *find_figure(const report *r, const figure *like);
/* The largest value among the figures whose bars share a scale with this one's. */
double largest_like(const report *r, const figure *like);
/* A bar says nothing without another, or a whole, to hold it against. */
bool has_rival(const report *r, const figure *f);

/* Prints the figures from `first` on, which make up whole groups. */
void print_figures(const report *r, size_t first);
void print_comparison(const report *a, const report *b);

void write_report(FILE *out, const report *r);
/* The same after the members of the object `head`, which it releases. */
void write_report_after(FILE *out, json_t *head, const report *r);
/* These give an exit status. `other` may be NULL. */
int read_report(const char *path, report *r);
int write_chart(const char *path, const report *r, const report *other);

/* The options that `quern bench` and `quern-mpi bench` share. */
typedef struct bench_request {
    const char *device, *chart, *only;
    bool quick, json, compare, tune, forget;
    uint32_t parts;
} bench_request;

/* Reads them, and `extra` unless that is NULL; and does all of --compare, which needs no device.
 * False means that the command is over, with exit *status. */
bool read_bench_request(const command *self, const option *extra, int argc, char **argv,
                        bench_request *r, int *status);

#define BENCH_HELP                                                                                \
    "  --quick              take fewer and shorter runs\n"                                        \
    "  --only PART,...      bandwidth, compute, local, transfer, latency or arrays\n"             \
    "  --json               print one JSON object\n"                                              \
    "  --svg FILE           also draw a chart\n"                                                  \
    "  --compare A B        show two saved runs side by side\n"                                   \
    "  --tune               find the fastest kernel shapes, and store them in the cache folder\n" \
    "  --forget-tuning      go back to the default shapes\n"

#endif
