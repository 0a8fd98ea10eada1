/* quern check: verifies a device against the host. */
#include "check_process.h"
#include "command.h"
#include "json.h"

#include <math.h>
#include <string.h>

enum { MOST_FAMILIES = 32, NAME_COLUMNS = 42, INPUTS_COLUMNS = 20, DEFAULT_TIMEOUT = 600 };

typedef struct tally {
    bool json, all;
    const char *family;            /* the one under way */
    int in_family[4], in_total[4]; /* by outcome */
    json_t *checks;                /* the results so far, with --json */
    qn_device_info device;         /* its size is 0 until it has opened */
    char first_failure[1024];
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

static void on_device(const qn_device_info *device, void *user)
{
    tally *t = user;
    t->device = *device;
    if (t->json)
        t->checks = json_array();
    else
        print_device_heading(device);
}

static void on_pending(const qn_check_result *check, void *user)
{
    tally *t = user;
    for (size_t i = 0; qn_check_family(i); i++) {
        if (strcmp(check->family, qn_check_family(i)) == 0 && t->family != qn_check_family(i)) {
            end_family(t);
            t->family = qn_check_family(i);
        }
    }
    show_progress(check->family, check->name);
}

static json_t *result_to_json(const qn_check_result *result)
{
    json_t *object = json_pack("{ss, ss, ss, ss, ss}", "family", result->family, "name",
                               result->name, "dtype", qn_dtype_name(result->dtype), "inputs",
                               result->inputs, "outcome", OUTCOMES[result->outcome]);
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
    else
        printf("%-*s ", INPUTS_COLUMNS, result->inputs);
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
    if (result->outcome >= QN_CHECK_WRONG && !*t->first_failure)
        snprintf(t->first_failure, sizeof t->first_failure, "%s in %s (%s): %s", result->name,
                 qn_dtype_name(result->dtype), result->inputs, result->note);
    show_progress(NULL, NULL);
    if (t->json)
        json_array_append_new(t->checks, result_to_json(result));
    else if (t->all || result->outcome >= QN_CHECK_WRONG || result->worst_ulp >= 0)
        print_result(result);
}

/* Ends the report. `status` is that of the run itself, whatever the checks found. */
static int conclude(tally *t, int status)
{
    const int bad = t->in_total[QN_CHECK_WRONG] + t->in_total[QN_CHECK_FAILED];
    end_family(t);
    if (t->json) {
        json_t *object = json_pack("{ss, si, so, so, so, sb}", "format", "quern-check", "version",
                                   1, "device", json_from_text(t->device.name), "driver",
                                   json_from_text(t->device.driver_version), "checks", t->checks,
                                   "correct", !bad && status == EXIT_DONE);
        print_json(stdout, object, JSON_REPORT);
    } else {
        print_counts("In all:", t->in_total);
    }
    fflush(stdout);
    if (!bad)
        return status;
    return fail("%d of %d checks went wrong on %s, first %s", bad,
                bad + t->in_total[QN_CHECK_PASSED], t->device.name, t->first_failure);
}

static int run(const command *self, int argc, char **argv)
{
    const char *only = NULL, *names[MOST_FAMILIES];
    tally t = {0};
    check_job job = {.timeout = DEFAULT_TIMEOUT,
                     .on_device = on_device,
                     .on_pending = on_pending,
                     .on_result = on_result,
                     .user = &t};
    const option options[] = {{"--device", .text = &job.selector},
                              {"--timeout", .count = &job.timeout},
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
    status = parse_names(self, only, names, count, &job.families);
    if (status)
        return status;
    status = check_in_child_processes(&job);
    return t.device.size ? conclude(&t, status) : status;
}

const command check_command = {
    "check", "Verify that a device computes correctly",
    "Usage: quern check [OPTION]...\n"
    "\n"
    "Runs each family of operations on the device and on the host, and compares. It shows the\n"
    "worst error of each mathematical function in units in the last place (ULP), beside what\n"
    "OpenCL allows. A check on which the driver crashes or hangs is reported as failed, and the\n"
    "others still run. The status is 1 if anything is wrong.\n"
    "\n"
    "  --device SELECTOR    an index, 'gpu', 'cpu' or part of a name\n"
    "  --only FAMILY,...    memory, arithmetic, functions, reductions, scan, sort, indexing,\n"
    "                       random, products, sparse, solvers, fft, neural, kernels, factors,\n"
    "                       programs or ndimage\n"
    "  --all                list the checks that pass or are skipped too\n"
    "  --timeout SECONDS    give up on a check after this long; 600 by default, 0 for never\n"
    "  --json               print one JSON object\n"
    "\n"
    "Examples:\n"
    "  quern check\n"
    "  quern check --device gpu --only functions,sort\n",
    run};
