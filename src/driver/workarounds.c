/* Changes to Quern's own kernel source that steer it past faults in drivers' compilers. */
#include "driver/workarounds.h"

#include <string.h>

/* PoCL puts barriers of its own into each loop that all work-items take alike. Where a barrier lies
 * under a branch, it runs the first work-item apart to learn which way the branch goes, and then
 * the others. From version 7.0 on, a group of one still runs that second copy, so its work-item
 * does everything twice. The same pass crashes on some unrolled loops.
 *
 * A kernel without barriers is safe. A group of one needs none, and PoCL adds none to a kernel
 * whose whole body lies behind a test of the work-item's index, even one that never fails. */
static bool repeats_lone_work_items(const qi_device *device)
{
    return device->driver == QI_DRIVER_POCL && qi_parse_version(device->info.driver_version) >= 700;
}

static void remove_barriers(qi_text *source)
{
    qi_text result = {.failed = source->failed};
    qi_text_put(&result,
                "/* For PoCL 7, which runs a group of one twice around a barrier. */\n"
                "#undef barrier\n#define barrier(flags) \\\n"
                "    (get_local_size(0) * get_local_size(1) > 1 ? __builtin_trap() : (void)0)\n");
    const char *rest = qi_text_string(source);
    for (;;) {
        const char *kernel = strstr(rest, "kernel void");
        const char *body = kernel ? strchr(kernel, '{') : NULL;
        if (!body)
            break;
        qi_text_append(&result, rest, (size_t)(body + 1 - rest));
        qi_text_put(&result, "\n    if (get_local_id(0) == (size_t)-1)\n        return;");
        rest = body + 1;
    }
    qi_text_put(&result, rest);
    qi_text_free(source);
    *source = result;
}

void qi_work_around_compiler(const qi_device *device, qi_text *source)
{
    if (device->tuning.group_size == 1 && repeats_lone_work_items(device))
        remove_barriers(source);
}
