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

/* The end of the line at `line`, which a backslash continues. */
static const char *end_of_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    while (*end && end > line && end[-1] == '\\')
        end = strchrnul(end + 1, '\n');
    return end;
}

/* The brace that opens the next kernel's body, or NULL. */
static const char *find_kernel_body(const char *source)
{
    static const char *const HEADS[] = {"kernel void", "QI_KERNEL("};
    for (const char *line = source, *end; *line; line = end + (*end != '\0')) {
        end = end_of_line(line);
        if (line[strspn(line, " ")] == '#')
            continue;
        for (size_t i = 0; i < QI_COUNT(HEADS); i++)
            if (memmem(line, (size_t)(end - line), HEADS[i], strlen(HEADS[i])))
                return strchr(line, '{');
    }
    return NULL;
}

static void remove_barriers(qi_text *source)
{
    qi_text result = {.failed = source->failed};
    qi_text_put(&result,
                "/* For PoCL 7, which runs a group of one twice around a barrier. */\n"
                "#undef barrier\n#define barrier(flags) \\\n"
                "    (get_local_size(0) * get_local_size(1) > 1 ? __builtin_trap() : (void)0)\n");
    const char *rest = qi_text_string(source);
    for (const char *body; (body = find_kernel_body(rest));) {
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
