/* Runs each stop of the tour under faults: fault_tour MODE... [STOP]...
 *
 *   memory    fails each of the library's allocations in turn: alone, and with all that follow
 *   opencl    fails each OpenCL call in turn; run it through scripts/emulate.sh
 *   threads   runs the stops in several threads at once, with no faults
 *
 * A fault must give an error with a message, or the right answer. Once the error is cleared the
 * context must work, and once it is closed nothing may be left. */
#include "layer/control.h"
#include "runtime/context.h"
#include "tour.h"

#include <dlfcn.h>
#include <ftw.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_VALUES = 64, THREADS = 4, CL_NO_MEMORY = -4, CL_NO_RESOURCES = -5 };

typedef struct answer {
    int64_t size;
    double values[MOST_VALUES];
} answer;

typedef enum fault_kind { ONE_ALLOCATION, ALL_ALLOCATIONS, CALL, CALL_FOR_MEMORY } fault_kind;
static const char *const KIND_NAMES[] = {"allocation", "every allocation from", "OpenCL call",
                                         "OpenCL call (out of memory)"};

static struct {
    __typeof__(&quern_layer_fail_at) fail_at;
    __typeof__(&quern_layer_failed) failed;
    __typeof__(&quern_layer_live_objects) live_objects;
} layer;

static qn_context *parent;
static char scratch[256], doing[160];
static atomic_int complaints;

static void complain(const char *what, const char *detail)
{
    fprintf(stderr, "%s: %s%s\n", doing, what, detail);
    complaints++;
}

static void report_crash(int number)
{
    (void)!write(STDERR_FILENO, doing, strlen(doing));
    (void)!write(STDERR_FILENO, ": crashed\n", 10);
    _exit(128 + number);
}

static bool find_layer(void)
{
    const char *path = getenv("OPENCL_LAYERS");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library)
        return false;
    *(void **)&layer.fail_at = dlsym(library, "quern_layer_fail_at");
    *(void **)&layer.failed = dlsym(library, "quern_layer_failed");
    *(void **)&layer.live_objects = dlsym(library, "quern_layer_live_objects");
    return layer.fail_at && layer.failed && layer.live_objects;
}

static answer answer_of(const stop *job, qn_context *ctx, const char *folder)
{
    qn_array result = run_stop(job, ctx, folder);
    answer out = {qn_size(result)};
    qn_to_host(result, QN_F64, out.values, sizeof out.values);
    return out;
}

static void expect_answer(qn_context *ctx, const answer *found, const answer *right,
                          const char *when)
{
    bool same = found->size == right->size;
    for (int64_t i = 0; same && i < right->size; i++)
        same = fabs(found->values[i] - right->values[i]) <= 1e-5 * (1 + fabs(right->values[i]));
    if (qn_error(ctx))
        complain(when, qn_error_message(ctx));
    else if (!same)
        complain(when, "the answer is wrong");
}

static qn_context *open_for(const stop *job)
{
    qn_context *ctx = job->start == OPENED_AFRESH ? qn_open(NULL) : qn_open_sibling(parent);
    if (ctx && job->library)
        ctx->device.tuning.libraries = QI_LIBRARIES_ALWAYS;
    return ctx;
}

/* The answer without faults. Quern's own kernels take over from a library that fails, so they are
 * built too. */
static answer first_answer(const stop *job, qn_context *ctx)
{
    if (!job->library)
        return answer_of(job, ctx, scratch);
    qn_explain_begin(ctx);
    answer found = answer_of(job, ctx, scratch);
    const char *plan = qn_explain_end(ctx);
    if (strstr(plan, "CLBlast is passed over"))
        qn_error_raise(ctx, QN_ERROR_UNSUPPORTED, "the library is not installed");
    else if (!strstr(plan, "CLBlast multiplies"))
        qn_error_raise(ctx, QN_ERROR_DEVICE, "the library failed, or was not called");
    ctx->device.tuning.libraries = QI_LIBRARIES_NEVER;
    answer own = answer_of(job, ctx, scratch);
    if (!qn_error(ctx))
        expect_answer(ctx, &found, &own, "through the library: ");
    return own;
}

static void arm(fault_kind kind, long number)
{
    if (kind == CALL || kind == CALL_FOR_MEMORY)
        layer.fail_at(number, kind == CALL ? CL_NO_RESOURCES : CL_NO_MEMORY);
    else
        fail_allocation_at(number, kind == ALL_ALLOCATIONS);
}

/* False if the job ended before that fault's turn. */
static bool try_fault(const stop *job, const answer *right, fault_kind kind, long number)
{
    long blocks = live_allocations(), objects = layer.live_objects ? layer.live_objects() : 0;
    snprintf(doing, sizeof doing, "%s, failing %s %ld", job->name, KIND_NAMES[kind], number);
    qn_context *ctx = job->start == OPENED_AFRESH ? NULL : open_for(job);
    arm(kind, number);
    ctx = ctx ? ctx : open_for(job);
    bool opened = !qn_error(ctx);
    answer found = answer_of(job, ctx, scratch);
    const char *failed = kind >= CALL ? layer.failed() : failed_allocation();
    arm(kind, 0);
    snprintf(doing + strlen(doing), sizeof doing - strlen(doing), " (%s)",
             failed ? failed : "none");

    if (!failed || !qn_error(ctx)) {
        expect_answer(ctx, &found, right, "");
    } else if (!*qn_error_message(ctx)) {
        complain("the error has no message", "");
    } else if (opened && kind != ALL_ALLOCATIONS) {
        qn_error_clear(ctx);
        found = answer_of(job, ctx, scratch);
        expect_answer(ctx, &found, right, "after the error was cleared: ");
    }
    qn_close(ctx);
    if (live_allocations() != blocks)
        complain("host memory or a file has leaked", "");
    if (layer.live_objects && layer.live_objects() != objects)
        complain("an OpenCL object has leaked", "");
    return failed;
}

static void sweep(const stop *job, const answer *right, fault_kind kind)
{
    long number = 1;
    while (try_fault(job, right, kind, number))
        number++;
    if (number == 1 && job->formula)
        complain("nothing could be failed", "");
    printf(" %ld", number - 1);
}

typedef struct worker {
    pthread_t thread;
    const stop *job;
    answer found;
    qn_context *ctx;
    char folder[sizeof scratch + 16];
} worker;

static void *work(void *argument)
{
    worker *self = argument;
    self->ctx = open_for(self->job);
    self->found = answer_of(self->job, self->ctx, self->folder);
    return NULL;
}

/* It comes before the stop's programs are built, so that the threads race to build them. */
static void run_in_threads(const stop *job, worker *workers)
{
    for (int i = 0; i < THREADS; i++) {
        workers[i].job = job;
        snprintf(workers[i].folder, sizeof workers[i].folder, "%s/%d", scratch, i);
        mkdir(workers[i].folder, 0700);
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            abort();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
}

static bool is_listed(const char *word, char **argv)
{
    while (*++argv)
        if (strcmp(*argv, word) == 0)
            return true;
    return false;
}

static void visit(const stop *job, char **argv)
{
    worker workers[THREADS];
    bool threads = is_listed("threads", argv);
    snprintf(doing, sizeof doing, "%s", job->name);
    printf("%s:", job->name);
    if (threads)
        run_in_threads(job, workers);
    qn_context *ctx = open_for(job);
    answer right = first_answer(job, ctx);
    qn_status status = qn_error(ctx);
    if (status == QN_ERROR_UNSUPPORTED)
        printf(" skipped: %s", qn_error_message(ctx));
    else if (status)
        complain("", qn_error_message(ctx));
    if (job->start != BUILT_ALREADY)
        qn_close(ctx);
    bool lacks_library = job->library && status == QN_ERROR_UNSUPPORTED;
    for (int i = 0; threads && i < THREADS; i++) {
        if (!lacks_library && (qn_error(workers[i].ctx) != status || !status))
            expect_answer(workers[i].ctx, &workers[i].found, &right, "in a thread: ");
        qn_close(workers[i].ctx);
    }
    /* CLBlast throws when a call fails, which the address sanitizer of a C program cannot pass on.
     */
    bool throws = job->library && strcmp(job->library, "CLBlast") == 0 && getenv("ASAN_OPTIONS");
    if (throws && is_listed("opencl", argv))
        printf(" (no OpenCL faults under the sanitizer)");
    for (fault_kind kind = ONE_ALLOCATION; !status && kind <= CALL_FOR_MEMORY; kind++)
        if (is_listed(kind < CALL ? "memory" : "opencl", argv) && (kind < CALL || !throws) &&
            (job->start != BUILT_AFRESH || kind == ONE_ALLOCATION || kind == CALL)) /* slow */
            sweep(job, &right, kind);
    if (job->start == BUILT_ALREADY)
        qn_close(ctx);
    putchar('\n');
    fflush(stdout);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind;
    if (strncmp(path + place->base, ".quern-part-", strlen(".quern-part-")) == 0)
        complain("a half-written file was left: ", path);
    return remove(path);
}

int main(int argc, char **argv)
{
    int modes = is_listed("memory", argv) + is_listed("opencl", argv) + is_listed("threads", argv);
    if (!modes || (!find_layer() && is_listed("opencl", argv))) {
        fputs("Usage: scripts/emulate.sh plain DRIVER fault_tour memory|opencl|threads... "
              "[STOP]...\n",
              stderr);
        return 2;
    }
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/quern-tour-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch))
        return 1;
    setenv("QUERN_CACHE_DIR", scratch, 1);
    parent =
        qn_open_with(&(qn_context_options){sizeof(qn_context_options), .flags = QN_NO_DISK_CACHE});
    unsetenv("QUERN_CACHE_LIMIT");
    if (!getenv("ASAN_OPTIONS")) /* the sanitizer says more, and then aborts */
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash}, NULL);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = report_crash}, NULL);
    int visited = 0;
    for (size_t i = 0; i < STOP_COUNT; i++) {
        if (argc == modes + 1 || is_listed(STOPS[i].name, argv)) {
            visit(&STOPS[i], argv);
            visited++;
        }
    }
    snprintf(doing, sizeof doing, "at the end");
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return qn_close(parent) != QN_OK || complaints || !visited;
}
