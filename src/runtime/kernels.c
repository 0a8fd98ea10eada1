/* Builds the library's own kernels, and keeps those last used. */
#include "driver/workarounds.h"
#include "runtime/schedule.h"
#include "runtime/units.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_KERNELS = 1024, MOST_TOGETHER = 32 };

qi_kernel *qi_kernel_find(qn_context *ctx, qi_hash key)
{
    qi_kernel *kernel = ctx->kernels.buckets[key.low % QI_KERNEL_BUCKETS];
    while (kernel && !qi_hash_equal(kernel->key, key))
        kernel = kernel->next;
    if (kernel)
        kernel->last_use = ++ctx->kernels.clock;
    return kernel;
}

static void drop(qn_context *ctx, qi_kernel **link)
{
    qi_kernel *kernel = *link;
    *link = kernel->next;
    ctx->kernels.count--;
    qi_kernel_destroy(ctx, kernel);
}

static void drop_longest_unused(qn_context *ctx)
{
    qi_kernel **oldest = NULL;
    for (int i = 0; i < QI_KERNEL_BUCKETS; i++)
        for (qi_kernel **link = &ctx->kernels.buckets[i]; *link; link = &(*link)->next)
            if (!oldest || (*link)->last_use < (*oldest)->last_use)
                oldest = link;
    if (oldest)
        drop(ctx, oldest);
}

void qi_kernels_end(qn_context *ctx)
{
    for (int i = 0; i < QI_KERNEL_BUCKETS; i++)
        while (ctx->kernels.buckets[i])
            drop(ctx, &ctx->kernels.buckets[i]);
}

static void add_prelude(qi_text *text, const qn_context *ctx)
{
    const qi_device *device = &ctx->device;
    uint32_t features = device->info.features;
    qi_text_add(text, "#pragma OPENCL FP_CONTRACT %s\n", ctx->flags & QN_CONTRACT ? "ON" : "OFF");
    if (features & QN_HAS_FLOAT64)
        qi_text_put(text, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    qi_text_add(text,
                "#define QI_FLOAT64 %d\n#define QI_INT64 %d\n#define QI_INF_NAN %d\n"
                "#define QI_CHUNKS %d\n#define QI_PTX %d\n\n",
                !!(features & QN_HAS_FLOAT64), !!(features & QN_HAS_INT64),
                !!(features & QN_HAS_INF_NAN), device->tuning.chunks, qi_device_has_ptx(device));
}

/* How a kernel is declared when it is launched itself. routine/loop_source.c has the other way. */
static const char AS_KERNEL[] =
    "#define QI_KERNEL(size) __attribute__((reqd_work_group_size(size, 1, 1))) kernel void\n"
    "#define QI_TASK\n"
    "#define QI_GROUP get_group_id(0)\n"
    "#define QI_GROUPS get_num_groups(0)\n\n";

/* Builds the kernels as one program. A single one has the `source`; several have their units. */
static bool build_together(qn_context *ctx, qi_kernel **kernels, int count, const char *source,
                           void (*edit)(qi_text *binary))
{
    qi_text text = {0};
    add_prelude(&text, ctx);
    qi_text_put(&text, kernels[0]->unit ? AS_KERNEL : "");
    qi_text_put(&text, count == 1 ? source : "");
    for (int i = 0; count > 1 && i < count; i++)
        qi_add_unit(&text, kernels[i]->unit, i, ctx->flags & QN_CONTRACT);
    qi_work_around_compiler(&ctx->device, &text);
    char name[128];
    qi_print(name, sizeof name, "Quern's kernel '%s'", kernels[0]->name);
    /* Without -w, PoCL prints a count of warnings to the program's standard error. */
    const qi_recipe recipe = {.source = text.data,
                              .options = ctx->device.has_exact_division
                                             ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
                                             : "-w",
                              .title = count == 1 ? name : "a program of Quern's kernels",
                              .edit_binary = edit,
                              .several_kernels = count > 1};
    qi_program *program = !text.failed || qi_fail_memory(ctx) ? qi_program_get(ctx, &recipe) : NULL;
    bool ok = program != NULL;
    for (int i = 0; ok && i < count; i++) {
        qi_print(name, sizeof name, count == 1 ? "%s" : "%s" QI_UNIT_SUFFIX, kernels[i]->name, i);
        ok = qi_kernel_attach(ctx, kernels[i], program, name);
    }
    qi_program_release(ctx, program);
    qi_text_free(&text);
    return ok;
}

static int by_source(const void *a, const void *b)
{
    return strcmp((*(qi_kernel *const *)a)->unit, (*(qi_kernel *const *)b)->unit);
}

bool qi_kernels_build(qn_context *ctx, qi_kernel *wanted)
{
    qi_kernel *waiting[MOST_TOGETHER] = {wanted};
    int count = 1;
    for (int i = 0; i < QI_KERNEL_BUCKETS; i++) {
        /* One that no schedule holds may never be launched. */
        for (qi_kernel *kernel = ctx->kernels.buckets[i]; kernel; kernel = kernel->next)
            if (!kernel->handle && kernel != wanted && kernel->references > 1 &&
                kernel->waits_with == wanted->waits_with && count < MOST_TOGETHER)
                waiting[count++] = kernel;
    }
    /* Keys hold addresses, so their order would give each process a program of its own. */
    qsort(waiting, (size_t)count, sizeof(qi_kernel *), by_source);
    return build_together(ctx, waiting, count, wanted->unit, NULL);
}

/* Whether a kernel is sure to take the group size that it declares, so that it need not be built
 * to find out. NVIDIA's compiler limits its registers to that end. */
static bool takes_declared_group(const qi_device *device)
{
    return device->tuning.group_size == 1 ||
           (device->driver == QI_DRIVER_NVIDIA && device->tuning.fast_paths) ||
           (device->driver == QI_DRIVER_POCL && device->info.kind == QN_DEVICE_CPU);
}

static qi_kernel *build(qn_context *ctx, qi_hash key, const char *preamble, const char *source,
                        const char *name, void (*edit)(qi_text *binary))
{
    qi_text text = {0};
    qi_text_put(&text, preamble);
    qi_text_put(&text, source);
    qi_kernel *kernel =
        !text.failed || qi_fail_memory(ctx) ? qi_kernel_create(ctx, NULL, name) : NULL;
    bool is_unit = kernel && strstr(source, "QI_KERNEL(") && !strstr(source, "#define QI_KERNEL(");
    if (is_unit)
        kernel->unit = text.data;
    if (is_unit && ctx->recording && takes_declared_group(&ctx->device)) {
        const qi_schedule *outermost = ctx->recording;
        while (outermost->outer)
            outermost = outermost->outer;
        kernel->waits_with = outermost->serial;
        kernel->max_group_size = ctx->device.info.max_group_size;
    } else if (kernel && !build_together(ctx, &kernel, 1, text.data, edit)) {
        qi_kernel_destroy(ctx, kernel);
        kernel = NULL;
    }
    if (!is_unit)
        qi_text_free(&text);
    if (!kernel)
        return NULL;

    if (ctx->kernels.count >= MOST_KERNELS)
        drop_longest_unused(ctx);
    qi_kernel **bucket = &ctx->kernels.buckets[key.low % QI_KERNEL_BUCKETS];
    kernel->key = key;
    kernel->last_use = ++ctx->kernels.clock;
    kernel->next = *bucket;
    *bucket = kernel;
    ctx->kernels.count++;
    return kernel;
}

qi_kernel *qi_kernel_add(qn_context *ctx, qi_hash key, const char *source, const char *name)
{
    return build(ctx, key, "", source, name, NULL);
}

qi_kernel *qi_kernel_get(qn_context *ctx, const char *file, const char *name,
                         const qi_text *preamble)
{
    return qi_kernel_get_edited(ctx, file, name, preamble, NULL);
}

qi_kernel *qi_kernel_get_edited(qn_context *ctx, const char *file, const char *name,
                                const qi_text *preamble, void (*edit)(qi_text *binary))
{
    if (preamble && preamble->failed) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    const char *before = preamble ? qi_text_string(preamble) : "";
    qi_hash key = qi_hash_string(qi_hash_string((qi_hash){(uintptr_t)file, 0}, name), before);
    qi_kernel *kernel = qi_kernel_find(ctx, key);
    return kernel ? kernel : build(ctx, key, before, file, name, edit);
}
