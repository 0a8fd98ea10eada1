/* quern info: lists the devices. */
#include "command.h"

static const char *const KINDS[] = {"other", "cpu", "gpu", "accelerator"};

static void print_row(const qn_device_info *info, bool is_default)
{
    printf("%c %-2d %-11s %5u %10s  %-7s  ", is_default ? '*' : ' ', info->index, KINDS[info->kind],
           info->compute_units, show_size(info->memory_bytes).text,
           info->features & QN_HAS_FLOAT64 ? "yes" : "no");
    print_plain(stdout, info->name, 0);
    fputs(" (", stdout);
    print_plain(stdout, info->platform, 0);
    puts(")");
}

static int run(const command *self, int argc, char **argv)
{
    const char *selector = NULL;
    const option options[] = {{"--device", .text = &selector}};
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc)
        return fail_usage(self, "unexpected '%s'", argv[0]);
    int count = qn_device_count(), chosen = qn_device_find(selector);
    if (chosen < 0)
        return finish(qn_open(selector), EXIT_FAILED);
    puts("  #  kind        units     memory  float64  name (platform)");
    for (int i = 0; i < count; i++) {
        qn_device_info info = {.size = sizeof info};
        if (qn_device_describe(i, &info) == QN_OK)
            print_row(&info, i == chosen);
    }
    return EXIT_DONE;
}

const command info_command = {
    "info", "List the OpenCL devices",
    "Usage: quern info [--device SELECTOR]\n"
    "\n"
    "Lists the devices of all platforms. A star marks the one that would be used.\n",
    run};
