/* quern check: verifies a device against the host. */
#include "command.h"
#include "json.h"

#include <math.h>
#include <string.h>

enum { MOST_FAMILIES = 32, NAME_COLUMNS = 42 };

typedef struct tally {
    bool json, all;
    const char *family;            /* the one under way */
    int in_family[4], in_total[4]; /* by outcome */
    json_t *checks;                /* the results so far, with --json */
} tally;

static const char *const OUTCOMES[] = {"passed", "skipped", "wrong", "failed"};

static void print_counts(const char *label, const int counts[4])
{
    printf("%-11s %d passed", label, counts[QN_CHECK_PASSED]);
    for (size_t i = 1; i < COUNT(OUTCOMES); i++)
        if (counts[i])
            printf(", %d %s", counts[i], OUTCOMES[i]);
    putchar('\n');
    fflush(stdout);
}

static void end_family(tally *t)
{
    show_progress(NULL, NULL);
    if (t->family && !t->json)
        print_counts(t->family, t->in_family);
    memset(t->in_family, 0, sizeof t->in_family);
}

static void on_start(const char *family, const char *name, void *user)
{
    tally *t = user;
    for (size_t i = 0; qn_check_family(i); i++) {
        if (strcmp(family, qn_check_family(i)) == 0 && t->family != qn_check_family(i)) {
            end_family(t);
            t->family = qn_check_family(i);
        }
    }
    show_progress(family, name);
}

static json_t *result_to_json(const qn_check_result *result)
{
    json_t *object =
        json_pack("{ss, ss, ss, ss}", "family", result->family, "name", result->name, "dtype",
                  qn_dtype_name(result->dtype), "outcome", OUTCOMES[result->outcome]);
    if (result->worst_ulp >= 0) {
        json_object_set_new(object, "worst_ulp", json_real(fmin(result->worst_ulp, 1e300)));
        json_object_set_new(object, "allowed_ulp", json_from_double(result->allowed_ulp));
    }
    if (*result->note)
        json_object_set_new(object, "note", json_from_text(result->note));
    return object;
}

static void print_result(const qn_check_result *result)
{
    static const char *const VERDICTS[] = {"ok", "skipped", "WRONG", "FAILED"};
    const bool measured = result->worst_ulp >= 0;
    fputs("  ", stdout);
    print_plain(stdout, result->name, measured ? 9 : NAME_COLUMNS);
    printf(" %-8s ", qn_dtype_name(result->dtype));
    if (measured)
        printf(result->worst_ulp < 1000 ? "%8.2f ULP of %-4g " : "%8.2g ULP of %-4g ",
               result->worst_ulp, result->allowed_ulp);
    printf("%s%s", VERDICTS[result->outcome], *result->note ? ": " : "");
    print_plain(stdout, result->note, 0);
    putchar('\n');
    fflush(stdout);
}

static void on_result(const qn_check_result *result, void *user)
{
    tally *t = user;
    t->in_family[result->outcome]++;
    t->in_total[result->outcome]++;
    show_progress(NULL, NULL);
    if (t->json)
        json_array_append_new(t->checks, result_to_json(result));
    else if (t->all || result->outcome >= QN_CHECK_WRONG || result->worst_ulp >= 0)
        print_result(result);
}

static void check(qn_context *ctx, const qn_device_info *info, uint32_t families, tally *t)
{
    if (t->json)
        t->checks = json_array();
    else
        print_device_heading(info);
    const qn_check_options options = {sizeof options, families, on_start, on_result, t};
    bool correct = qn_check(ctx, &options) == QN_OK;
    end_family(t);
    if (t->json) {
        json_t *object =
            json_pack("{ss, si, so, so, so, sb}", "format", "quern-check", "version", 1, "device",
                      json_from_text(info->name), "driver", json_from_text(info->driver_version),
                      "checks", t->checks, "correct", correct);
        print_json(stdout, object, JSON_REPORT);
    } else {
        print_counts("In all:", t->in_total);
    }
    fflush(stdout);
}

static int run(const command *self, int argc, char **argv)
{
    const char *selector = NULL, *only = NULL, *names[MOST_FAMILIES];
    tally t = {0};
    const option options[] = {{"--device", .text = &selector},
                              {"--only", .text = &only},
                              {"--all", .flag = &t.all},
                              {"--json", .flag = &t.json}};
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc)
        return fail_usage(self, "unexpected '%s'", argv[0]);
    size_t count = 0;
    for (; count < MOST_FAMILIES && qn_check_family(count); count++)
        names[count] = qn_check_family(count);
    uint32_t families = 0;
    status = parse_names(self, only, names, count, &families);
    if (status)
        return status;
    qn_context *ctx = qn_open(selector);
    qn_device_info info = {.size = sizeof info};
    if (qn_context_device(ctx, &info) == QN_OK)
        check(ctx, &info, families, &t);
    return finish(ctx, EXIT_DONE);
}

const command check_command = {
    "check", "Verify that a device computes correctly",
    "Usage: quern check [OPTION]...\n"
    "\n"
    "Runs each family of operations on the device and on the host, and compares. It shows the\n"
    "worst error of each mathematical function in units in the last place (ULP), beside what\n"
    "OpenCL allows. The status is 1 if anything is wrong.\n"
    "\n"
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n"
    "  --only FAMILY,...    memory, arithmetic, functions, reductions, scan, sort, indexing,\n"
    "                       random, products, sparse, solvers, fft or kernels\n"
    "  --all                list the checks that pass or are skipped too\n"
    "  --json               print one JSON object\n"
    "\n"
    "Examples:\n"
    "  quern check\n"
    "  quern check --device gpu --only functions,sort\n",
    run};
