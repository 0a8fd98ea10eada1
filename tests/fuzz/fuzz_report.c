/* Fuzzes the reader of benchmark reports, and all that is then printed from one. */
#include "bench_report.h"
#include "support.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static report read;
    memset(&read, 0, sizeof read);
    if (read_report(as_file(data, size, ".json"), &read) == EXIT_DONE) {
        print_figures(&read, 0);
        print_comparison(&read, &read);
        write_report(stdout, &read);
        REQUIRE(write_chart("/dev/null", &read, &read) == EXIT_DONE);
    }
    return 0;
}
