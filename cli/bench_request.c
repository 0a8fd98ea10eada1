/* The options of `quern bench` and `quern-mpi bench`, and their --compare. */
#include "bench_report.h"

#include <stdlib.h>

static int compare(char **paths, const char *chart)
{
    report *runs = calloc(2, sizeof *runs);
    if (!runs)
        return fail("out of memory");
    int status = EXIT_FAILED;
    if (!read_report(paths[0], &runs[0]) && !read_report(paths[1], &runs[1])) {
        print_comparison(&runs[0], &runs[1]);
        status = chart ? write_chart(chart, &runs[0], &runs[1]) : EXIT_DONE;
    }
    free(runs);
    return status;
}

static int settle(const command *self, bench_request *r, int argc, char **argv)
{
    static const char *const PARTS[] = {"bandwidth", "compute", "local",
                                        "transfer",  "latency", "arrays"};
    if (r->compare + r->tune + r->forget > 1)
        return fail_usage(self, "give only one of --compare, --tune and --forget-tuning");
    if (r->compare && (r->json || r->only || r->quick || r->device))
        return fail_usage(self, "--compare takes --svg and no other option");
    if ((r->tune || r->forget) && (r->chart || r->only))
        return fail_usage(self, "--svg and --only do not apply to tuning");
    if (r->compare)
        return argc == 2 ? compare(argv, r->chart)
                         : fail_usage(self, "--compare takes two JSON files");
    if (argc)
        return fail_usage(self, "unexpected '%s'", argv[0]);
    return parse_names(self, r->only, PARTS, COUNT(PARTS), &r->parts);
}

bool read_bench_request(const command *self, const option *extra, int argc, char **argv,
                        bench_request *r, int *status)
{
    const option options[] = {
        {"--device", .text = &r->device},    {"--quick", .flag = &r->quick},
        {"--only", .text = &r->only},        {"--json", .flag = &r->json},
        {"--svg", .text = &r->chart},        {"--compare", .flag = &r->compare},
        {"--tune", .flag = &r->tune},        {"--forget-tuning", .flag = &r->forget},
        {"--tune-shapes", .flag = &r->tune}, /* since Open MPI takes --tune for its own */
        extra ? *extra : (option){""},
    };
    if (!parse_options(self, options, COUNT(options) - !extra, &argc, argv, status))
        return false;
    *status = settle(self, r, argc, argv);
    return *status == EXIT_DONE && !r->compare;
}
