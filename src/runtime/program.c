/* Finds a compiled program in memory or on disk, or builds it. */
#include "runtime/context.h"
#include "runtime/disk_cache.h"
#include "runtime/wait.h"

#include <stdlib.h>
#include <string.h>

bool qi_family_start(qn_context *ctx, qi_cl_context context, const char *cache_directory)
{
    qi_family *family = calloc(1, sizeof *family);
    if (!family) {
        qi_cl_context_release(context);
        return qi_fail_memory(ctx);
    }
    pthread_mutex_init(&family->lock, NULL);
    family->members = 1;
    family->context = context;
    if (!(ctx->flags & QN_NO_DISK_CACHE) && qi_cache_limit())
        family->cache_directory = qi_cache_directory(cache_directory);
    ctx->family = family;
    return true;
}

qi_family *qi_family_join(qi_family *family)
{
    pthread_mutex_lock(&family->lock);
    family->members++;
    pthread_mutex_unlock(&family->lock);
    return family;
}

void qi_family_leave(qi_family *family)
{
    if (!family)
        return;
    pthread_mutex_lock(&family->lock);
    bool last = --family->members == 0;
    pthread_mutex_unlock(&family->lock);
    if (!last)
        return;
    if (family->at_end)
        family->at_end();
    qi_cl_context_release(family->context);
    pthread_mutex_destroy(&family->lock);
    free(family->cache_directory);
    free(family);
}

void qi_family_at_end(qi_family *family, void (*function)(void))
{
    pthread_mutex_lock(&family->lock);
    family->at_end = function;
    pthread_mutex_unlock(&family->lock);
}

static qi_hash key_of(const qn_device_info *info, const qi_recipe *recipe)
{
    const char *const parts[] = {recipe->source,       recipe->options, info->name,
                                 info->vendor,         info->platform,  info->version,
                                 info->driver_version, qn_version()};
    qi_hash key = recipe->extra;
    for (size_t i = 0; i < QI_COUNT(parts); i++)
        key = qi_hash_string(key, parts[i]);
    return key;
}

void qn_build_observe(qn_context *ctx, qn_build_callback callback, void *user)
{
    if (!ctx)
        return;
    ctx->build_observer = callback;
    ctx->build_observer_user = user;
}

static void announce(qn_context *ctx, const char *what)
{
    if (what)
        qi_wait_begin(ctx);
    else
        qi_wait_end(ctx);
    if (ctx->build_observer)
        ctx->build_observer(what, ctx->build_observer_user);
}

static void destroy(qi_program *program)
{
    qi_cl_program_release(program->handle);
    qi_text_free(&program->notes);
    free(program->source);
    free(program);
}

/* To give a binary, PoCL compiles every kernel a second time, for any group size. With several
 * kernels, that is most of the wait for a first result. It keeps what it compiled in a cache of its
 * own, so such a program is saved as this mark, and loaded by its source. */
static const char KEPT_BY_DRIVER[] = "in the driver's cache";

static bool driver_keeps(const qn_context *ctx, const qi_recipe *recipe)
{
    const char *cache = getenv("POCL_KERNEL_CACHE");
    return recipe->several_kernels && ctx->device.driver == QI_DRIVER_POCL &&
           !(cache && *cache == '0');
}

static int load_entry(qn_context *ctx, qi_program *program, const qi_recipe *recipe,
                      const qi_cache_entry *entry)
{
    if (entry->binary_bytes != sizeof KEPT_BY_DRIVER ||
        memcmp(entry->binary, KEPT_BY_DRIVER, sizeof KEPT_BY_DRIVER) != 0)
        return qi_cl_program_load(ctx->family->context, ctx->device.id, entry->binary,
                                  entry->binary_bytes, recipe->options, &program->handle);
    if (!program->driver_kept)
        return QI_CL_BUILD_FAILURE;
    qi_text log = {0};
    int code = qi_cl_program_build(ctx->family->context, ctx->device.id, recipe->source,
                                   recipe->options, &log, &program->handle);
    qi_text_free(&log);
    return code;
}

static bool load(qn_context *ctx, qi_program *program, const qi_recipe *recipe)
{
    const qi_family *family = ctx->family;
    qi_text contents = {0};
    qi_cache_entry entry;
    bool loaded = family->cache_directory &&
                  qi_cache_load(family->cache_directory, program->key, &contents, &entry) &&
                  load_entry(ctx, program, recipe, &entry) == 0;
    if (loaded) {
        qi_text_append(&program->notes, entry.notes, entry.notes_bytes);
        ctx->stats.disk_hits++;
    }
    qi_text_free(&contents);
    return loaded;
}

static int rebuild_edited(qn_context *ctx, qi_program *program, const qi_recipe *recipe)
{
    qi_text binary = {0};
    int code = qi_cl_program_binary(program->handle, ctx->device.id, &binary);
    if (!code)
        recipe->edit_binary(&binary);
    if (!code && (!binary.failed || qi_fail_memory(ctx))) {
        qi_cl_program_release(program->handle);
        code = qi_cl_program_load(ctx->family->context, ctx->device.id, binary.data, binary.length,
                                  recipe->options, &program->handle);
    }
    qi_text_free(&binary);
    return code;
}

static bool build(qn_context *ctx, qi_program *program, const qi_recipe *recipe)
{
    qi_text log = {0};
    announce(ctx, recipe->title);
    int code = qi_cl_program_build(ctx->family->context, ctx->device.id, recipe->source,
                                   recipe->options, &log, &program->handle);
    if (!code && recipe->edit_binary)
        code = rebuild_edited(ctx, program, recipe);
    announce(ctx, NULL);
    ctx->stats.compiles++;
    if (recipe->tidy_log)
        recipe->tidy_log(&log, recipe->user);
    program->unsaved = ctx->family->cache_directory != NULL;
    if (!code && recipe->annotate)
        recipe->annotate(program->handle, qi_text_string(&log), &program->notes, recipe->user);
    const char *problem = ctx->device.problem;
    if (code && (log.length || code == QI_CL_BUILD_FAILURE))
        qi_raise(ctx, QN_ERROR_BUILD, "%s does not compile on %s:%s%s\n%s", recipe->title,
                 ctx->device.info.name, problem ? " " : "", problem ? problem : "",
                 qi_text_string(&log));
    qi_text_free(&log);
    return qi_check_cl(ctx, code, "building a program") && !ctx->status;
}

static qi_program *create(qn_context *ctx, qi_hash key, const qi_recipe *recipe)
{
    qi_program *program = calloc(1, sizeof *program);
    if (!program) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    program->key = key;
    program->driver_kept = driver_keeps(ctx, recipe);
    program->source = strdup(recipe->source);
    if ((load(ctx, program, recipe) || build(ctx, program, recipe)) &&
        ((program->source && !program->notes.failed) || qi_fail_memory(ctx)))
        return program;
    destroy(program);
    return NULL;
}

qi_program *qi_program_get(qn_context *ctx, const qi_recipe *recipe)
{
    qi_family *family = ctx->family;
    qi_hash key = key_of(&ctx->device.info, recipe);
    /* Held through the build, so that siblings that want one program compile it once. */
    pthread_mutex_lock(&family->lock);
    qi_program *program = family->programs;
    while (program && !qi_hash_equal(program->key, key))
        program = program->next;
    if (!program && (program = create(ctx, key, recipe))) {
        program->next = family->programs;
        family->programs = program;
    }
    if (program)
        program->references++;
    pthread_mutex_unlock(&family->lock);
    return program;
}

void qi_program_release(qn_context *ctx, qi_program *program)
{
    if (!program)
        return;
    pthread_mutex_lock(&ctx->family->lock);
    if (--program->references == 0) {
        qi_program **link = &ctx->family->programs;
        while (*link != program)
            link = &(*link)->next;
        *link = program->next;
        destroy(program);
    }
    pthread_mutex_unlock(&ctx->family->lock);
}

static void save(qn_context *ctx, qi_program *program)
{
    qi_text binary = {0};
    program->unsaved = false;
    int code = 0;
    if (program->driver_kept) {
        qi_text_append(&binary, KEPT_BY_DRIVER, sizeof KEPT_BY_DRIVER);
    } else {
        /* PoCL makes machine code only when it is asked for the binary. */
        announce(ctx, "a binary for the cache");
        code = qi_cl_program_binary(program->handle, ctx->device.id, &binary);
        announce(ctx, NULL);
    }
    if (code == 0 && !binary.failed)
        qi_cache_store(ctx->family->cache_directory, program->key,
                       &(qi_cache_entry){qi_text_string(&program->notes), program->notes.length,
                                         binary.data, binary.length});
    qi_text_free(&binary);
}

bool qi_kernel_attach(qn_context *ctx, qi_kernel *kernel, qi_program *program, const char *symbol)
{
    qi_cl_kernel handle = NULL;
    pthread_mutex_lock(&ctx->family->lock);
    int code = qi_cl_kernel_create(program->handle, ctx->device.id, symbol, &handle,
                                   &kernel->max_group_size);
    if (code) {
        qi_cl_kernel_release(handle);
    } else {
        /* Mali compiles when a kernel is created, so only now is the binary worth keeping. */
        if (program->unsaved)
            save(ctx, program);
        program->references++;
        kernel->program = program;
        kernel->handle = handle;
    }
    pthread_mutex_unlock(&ctx->family->lock);
    return qi_check_cl(ctx, code, "creating a kernel");
}

qi_kernel *qi_kernel_create(qn_context *ctx, qi_program *program, const char *name)
{
    qi_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel || !(kernel->name = strdup(name))) {
        free(kernel);
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    kernel->references = 1;
    if (!program || qi_kernel_attach(ctx, kernel, program, name))
        return kernel;
    qi_kernel_destroy(ctx, kernel);
    return NULL;
}

void qi_kernel_destroy(qn_context *ctx, qi_kernel *kernel)
{
    if (!kernel || --kernel->references > 0)
        return;
    qi_cl_kernel_release(kernel->handle);
    qi_program_release(ctx, kernel->program);
    free(kernel->bound);
    free(kernel->name);
    free(kernel->unit);
    free(kernel);
}
