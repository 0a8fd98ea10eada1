/* Lesson 1: look at the devices, and see which one a program gets. */
#include <quern/quern.h>
#include <stdio.h>

int main(void)
{
    qn_context *ctx = qn_open(NULL); /* or "gpu", "cpu", an index, or part of a name */
    qn_device_info chosen = {.size = sizeof chosen};
    qn_context_device(ctx, &chosen);

    int marked = 0;
    for (int index = 0; index < qn_device_count(); index++) {
        qn_device_info info = {.size = sizeof info};
        if (qn_device_describe(index, &info) != QN_OK)
            continue;
        marked += index == chosen.index;
        printf("%c %d: %s, on %s\n", index == chosen.index ? '*' : ' ', index, info.name,
               info.platform);
        printf("     %u compute units, %.1f GB, groups of up to %d, %s float64\n",
               info.compute_units, (double)info.memory_bytes / 1e9, (int)info.max_group_size,
               info.features & QN_HAS_FLOAT64 ? "with" : "without");
    }
    /* With no device at all, qn_close prints the reason. */
    return qn_close(ctx) != QN_OK || marked != 1;
}
