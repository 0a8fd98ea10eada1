/* Builds the library's own kernels, and keeps those last used. */
#include "driver/workarounds.h"
#include "runtime/context.h"

enum { MOST_KERNELS = 1024 };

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

static qi_kernel *build(qn_context *ctx, qi_hash key, const char *preamble, const char *source,
                        const char *name)
{
    qi_text text = {0};
    add_prelude(&text, ctx);
    qi_text_put(&text, preamble);
    qi_text_put(&text, source);
    qi_work_around_compiler(&ctx->device, &text);
    char title[128];
    qi_print(title, sizeof title, "Quern's kernel '%s'", name);
    /* Without -w, PoCL prints a count of warnings to the program's standard error. */
    const qi_recipe recipe = {.source = text.data,
                              .options = ctx->device.has_exact_division
                                             ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
                                             : "-w",
                              .title = title};
    qi_program *program = !text.failed || qi_fail_memory(ctx) ? qi_program_get(ctx, &recipe) : NULL;
    qi_kernel *kernel = program ? qi_kernel_create(ctx, program, name) : NULL;
    qi_program_release(ctx, program);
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
    return build(ctx, key, "", source, name);
}

qi_kernel *qi_kernel_get(qn_context *ctx, const char *file, const char *name,
                         const qi_text *preamble)
{
    if (preamble && preamble->failed) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    const char *before = preamble ? qi_text_string(preamble) : "";
    qi_hash key = qi_hash_string(qi_hash_string((qi_hash){(uintptr_t)file, 0}, name), before);
    qi_kernel *kernel = qi_kernel_find(ctx, key);
    return kernel ? kernel : build(ctx, key, before, file, name);
}
