/* quern cache: shows or clears the disk cache of compiled kernels. */
#include "command.h"
#include "json.h"

#include <inttypes.h>
#include <string.h>

static int run(const command *self, int argc, char **argv)
{
    bool clear = false, json = false;
    const option options[] = {{"--clear", .flag = &clear}, {"--json", .flag = &json}};
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc == 1 && strcmp(argv[0], "clear") == 0)
        clear = true;
    else if (argc)
        return fail_usage(self, "unexpected '%s'", argv[0]);

    qn_cache_info info = {.size = sizeof info};
    bool cleared = !clear || qn_cache_clear(NULL) == QN_OK;
    if (qn_cache_describe(NULL, &info) != QN_OK)
        return fail("cannot read the cache folder '%s'; set QUERN_CACHE_DIR to another",
                    info.directory);
    if (!cleared)
        return fail("cannot remove the entries in %s", info.directory);
    if (json) {
        json_t *object =
            json_pack("{so, so, so, so}", "directory", json_from_text(info.directory), "entries",
                      json_from_count(info.entries), "bytes", json_from_count(info.bytes),
                      "limit_bytes", json_from_count(info.limit_bytes));
        print_json(stdout, object, JSON_ONE_LINE);
    } else {
        print_plain(stdout, info.directory, 0);
        printf(": %" PRIu64 " programs, %s of at most %s\n", info.entries,
               show_size(info.bytes).text, show_size(info.limit_bytes).text);
    }
    return EXIT_DONE;
}

const command cache_command = {
    "cache", "Show or clear the cache of compiled kernels",
    "Usage: quern cache [--clear] [--json]\n"
    "\n"
    "Shows the cache's folder and size. QUERN_CACHE_DIR moves it, and QUERN_CACHE_LIMIT\n"
    "sets its size in MiB.\n"
    "\n"
    "  --clear    remove every compiled kernel; 'quern cache clear' does the same\n"
    "  --json     print one JSON object\n"
    "\n"
    "Example:\n"
    "  QUERN_CACHE_DIR=/tmp/kernels quern cache --clear\n",
    run};
