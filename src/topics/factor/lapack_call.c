/* LAPACK is loaded at its first use, because OpenBLAS starts threads as it loads, which a program
 * that factorises nothing should not pay for. */
#include "topics/factor/lapack_call.h"

#include "base/library.h"
#include "base/parallel.h"
#include "runtime/wait.h"
#include "topics/factor/block.h"

#include <string.h>

/* LAPACKE's forms that end in _work allocate nothing, and do not search their input for NaN. */
static const struct {
    const char *real, *complex;
} NAMES[QI_LAPACK_ROUTINES] = {
    [QI_GETRF] = {"getrf_work", "getrf_work"},
    [QI_GESV] = {"gesv_work", "gesv_work"},
    [QI_TRTRS] = {"trtrs_work", "trtrs_work"},
    [QI_POTRF] = {"potrf_work", "potrf_work"},
    [QI_GEQRF] = {"geqrf", "geqrf"},
    [QI_ORGQR] = {"orgqr", "ungqr"},
    [QI_GESDD] = {"gesdd", "gesdd"},
    [QI_SYEVD] = {"syevd", "heevd"},
    [QI_GEEV] = {"geev", "geev"},
};

enum {
    OUT_OF_MEMORY = -1010,
    THREADED_SIDE = 96, /* from about here on, OpenBLAS shares one matrix among its own threads */
    ELEMENTS_A_THREAD = 1 << 14
};

/* Filled once, and constant from then on. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static qi_lapack_function functions[QI_LAPACK_ROUTINES][QI_DTYPE_END];
static bool is_loaded;

static void load(void)
{
    qi_library library = {"liblapacke.so.3", "LAPACK", "liblapacke"};
    qi_error error;
    is_loaded = qi_library_load(&library, &error);
    for (int routine = 0; is_loaded && routine < QI_LAPACK_ROUTINES; routine++) {
        for (int dtype = QN_F32; dtype <= QN_C128; dtype++) {
            char name[32];
            qi_print(name, sizeof name, "LAPACKE_%c%s", "sdcz"[dtype - QN_F32],
                     dtype >= QN_C64 ? NAMES[routine].complex : NAMES[routine].real);
            is_loaded &= qi_library_find(&library, name, &functions[routine][dtype]);
        }
    }
}

bool qi_has_lapack(void)
{
    pthread_once(&once, load);
    return is_loaded;
}

typedef struct batch {
    const qi_lapack_call *call;
    qi_lapack_function function;
    int64_t count;
    int parts;
    char *starts[QI_LAPACK_OPERANDS];
    size_t steps[QI_LAPACK_OPERANDS];
    int infos[QI_MAX_PARTS]; /* each part's first failure, and where it was */
    int64_t places[QI_MAX_PARTS];
} batch;

static void run_part(int part, void *user)
{
    batch *work = user;
    const qi_lapack_call *call = work->call;
    int64_t end = work->count * (part + 1) / work->parts;
    for (int64_t matrix = work->count * part / work->parts; matrix < end; matrix++) {
        void *operands[QI_LAPACK_OPERANDS] = {0};
        for (int i = 0; i < call->operand_count; i++)
            operands[i] = work->starts[i] + (size_t)matrix * work->steps[i];
        int info = call->invoke(call, work->function, operands);
        if (info < 0 || (info > 0 && call->fault)) {
            work->infos[part] = info;
            work->places[part] = matrix;
            return;
        }
    }
}

static void run_batch(qn_context *ctx, batch *work)
{
    const qi_lapack_call *call = work->call;
    bool is_threaded = qi_max(call->m, call->n) >= THREADED_SIDE;
    int parts = qi_parts_for(qn_size(call->operands[0]), ELEMENTS_A_THREAD);
    work->parts = is_threaded ? 1 : (int)qi_min(parts, work->count);
    qi_wait_begin(ctx);
    qi_in_parallel(work->parts, run_part, work);
    qi_wait_end(ctx);
    for (int part = 0; part < work->parts; part++) {
        int info = work->infos[part];
        if (info > 0)
            qi_fail_fault(ctx, "LAPACK", (int)call->fault,
                          work->count > 1 ? work->places[part] : -1);
        else if (info == OUT_OF_MEMORY)
            qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory for LAPACK's workspace");
        else if (info < 0)
            qi_raise(ctx, QN_ERROR_LINALG, "LAPACK's %s refused its argument %d",
                     NAMES[call->routine].real, -info);
    }
}

void qi_lapack_run(qi_lapack_call *call)
{
    qn_context *ctx = call->operands[0].context;
    batch work = {.call = call,
                  .function = functions[call->routine][qn_dtype_of(call->operands[0])],
                  .count = qn_dim(call->operands[0], 0)};
    qi_block blocks[QI_LAPACK_OPERANDS] = {{0}};
    for (int i = 0; i < call->operand_count; i++) {
        qn_array flat = qn_reshape(call->operands[i], QN_SHAPE(work.count, 1, -1));
        blocks[i] = i == 0 && call->keeps_first ? qi_block_of(flat) : qi_block_copy(flat);
    }

    int mapped = 0;
    while (mapped < call->operand_count && !ctx->status && qi_await_queue(ctx) &&
           qi_check_faults(ctx)) {
        const qi_block *block = &blocks[mapped];
        uint32_t flags = QN_MAP_READ | (mapped == 0 && call->keeps_first ? 0 : QN_MAP_WRITE);
        void *address;
        work.steps[mapped] = (size_t)block->step * qi_types[block->dtype].size;
        int code = qi_cl_map(ctx->queue, block->buffer->memory, 0,
                             (size_t)work.count * work.steps[mapped], flags, &address);
        if (qi_check_memory(ctx, code, "mapping a matrix for LAPACK"))
            work.starts[mapped++] = address;
    }
    if (!ctx->status)
        run_batch(ctx, &work);
    for (int i = 0; i < mapped; i++) {
        int code = qi_cl_unmap(ctx->queue, blocks[i].buffer->memory, work.starts[i]);
        if (qi_check_cl(ctx, code, "unmapping a matrix"))
            qi_count_command(ctx);
    }
    for (int i = 0; i < call->operand_count; i++)
        call->operands[i] = qn_reshape(qi_block_array(blocks[i]), qn_shape_of(call->operands[i]));
}
