/* Large floating-point products by CLBlast, which is loaded when the first of them comes up. */
#include "base/library.h"
#include "runtime/timing.h"
#include "topics/linalg/gemm.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* From CLBlast's C interface, which is stable throughout libclblast.so.1. */
enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 };
typedef struct float_pair {
    float parts[2];
} float_pair;
typedef struct double_pair {
    double parts[2];
} double_pair;
#define GEMM_TYPE(number)                                                                      \
    int (*)(int, int, int, size_t, size_t, size_t, number, qi_cl_memory, size_t, size_t,       \
            qi_cl_memory, size_t, size_t, number, qi_cl_memory, size_t, size_t, qi_cl_queue *, \
            qi_cl_event *)

/* CLBlast takes seconds to compile, which a product of fewer multiply-adds never earns back. */
static const double LEAST_WORK = 0x1p30;
enum { LEAST_SIDE = 128, LONGEST_SUM = 1 << 16 };

typedef void (*function)(void);

/* Filled once, and constant from then on. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static function gemms[QI_DTYPE_END], clear_cache;
static char refusal[256]; /* why there are no functions */

/* CLBlast fills its tables without a lock, and first calls from two threads corrupt them. A call
 * only queues work, so taking turns costs little. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

typedef struct history {
    bool used;
    bool failed[QI_DTYPE_END];
} history;

/* CLBlast has no call that gives its version, but the name of its file ends with it. */
static bool read_version(void *library, long parts[3])
{
    static const char STEM[] = "libclblast.so.";
    Dl_info place;
    char path[PATH_MAX];
    if (!dladdr(dlsym(library, "CLBlastSgemm"), &place) || !realpath(place.dli_fname, path))
        return false;
    char *at = strstr(strrchr(path, '/'), STEM);
    if (!at)
        return false;
    at += strlen(STEM) - 1;
    for (int i = 0; i < 3; i++) {
        if (at[0] != '.' || !qi_is_digit(at[1]))
            return false;
        parts[i] = strtol(at + 1, &at, 10);
    }
    return true;
}

/* Before 1.6.3, CLBlast launches a wrong grid for the parameters that it holds for some of AMD's
 * and Intel's GPUs, and reports success with half of the product missing. */
static bool is_sound(const long version[3])
{
    static const long FIRST_SOUND[3] = {1, 6, 3};
    for (int i = 0; i < 3; i++)
        if (version[i] != FIRST_SOUND[i])
            return version[i] > FIRST_SOUND[i];
    return true;
}

static void load(void)
{
    long version[3];
    qi_library library = {"libclblast.so.1", "CLBlast", "libclblast1"};
    qi_error error;
    if (!qi_library_load(&library, &error))
        qi_print(refusal, sizeof refusal, "%s", error.message);
    else if (!read_version(library.handle, version))
        qi_print(refusal, sizeof refusal, "the name of its file does not give its version");
    else if (!is_sound(version))
        qi_print(refusal, sizeof refusal,
                 "version %ld.%ld.%ld gives wrong products on some GPUs; install 1.6.3 or later",
                 version[0], version[1], version[2]);
    if (*refusal)
        return;
    qi_library_find(&library, "CLBlastSgemm", &gemms[QN_F32]);
    qi_library_find(&library, "CLBlastDgemm", &gemms[QN_F64]);
    qi_library_find(&library, "CLBlastCgemm", &gemms[QN_C64]);
    qi_library_find(&library, "CLBlastZgemm", &gemms[QN_C128]);
    qi_library_find(&library, "CLBlastClearCache", &clear_cache);
}

/* CLBlast's cached programs would keep the OpenCL context alive until the process ends. They take
 * seconds to build, so they stay for as long as any sibling does. */
static void release_programs(void)
{
    pthread_mutex_lock(&turn);
    if (clear_cache)
        ((int (*)(void))clear_cache)();
    pthread_mutex_unlock(&turn);
}

static bool can_run(const qi_device *device, const qi_gemm *gemm)
{
    /* Its kernels assume groups of up to 256, aligned buffers and places that fit an int. */
    uint64_t most_bytes = (uint64_t)INT32_MAX / 2 * qi_types[gemm->dtype].size;
    return qi_is_inexact(gemm->dtype) && device->info.max_group_size >= 256 &&
           device->info.local_memory_bytes >= 16 << 10 && !gemm->left.buffer->unaligned &&
           !gemm->right.buffer->unaligned && gemm->left.buffer->bytes <= most_bytes &&
           gemm->right.buffer->bytes <= most_bytes && gemm->depth <= LONGEST_SUM &&
           gemm->batches[0] * gemm->batches[1] * gemm->left.lines * gemm->right.lines <=
               INT32_MAX / 2;
}

static bool is_wanted(const qi_device *device, const qi_gemm *gemm)
{
    if (device->tuning.libraries != QI_LIBRARIES_WHERE_FASTER)
        return device->tuning.libraries == QI_LIBRARIES_ALWAYS;
    double work = (double)gemm->left.lines * (double)gemm->right.lines * (double)gemm->depth;
    /* On CPUs and on NVIDIA's cards, Quern's own kernels are the faster ones. */
    return device->info.kind != QN_DEVICE_CPU && device->driver != QI_DRIVER_NVIDIA &&
           work >= LEAST_WORK &&
           qi_min(qi_min(gemm->left.lines, gemm->right.lines), gemm->depth) >= LEAST_SIDE;
}

/* A matrix as BLAS takes it. */
typedef struct matrix {
    int form;
    size_t pitch;
} matrix;

static bool describe(int64_t rows, int64_t row_stride, int64_t columns, int64_t column_stride,
                     matrix *result)
{
    bool in_rows = column_stride == 1 && row_stride >= columns;
    *result =
        (matrix){in_rows ? AS_IT_IS : TRANSPOSED, (size_t)(in_rows ? row_stride : column_stride)};
    return in_rows || (row_stride == 1 && column_stride >= rows);
}

static size_t offset_in(const qi_gemm *gemm, const qi_factor *factor, int64_t batch)
{
    return (size_t)(factor->offset + batch / gemm->batches[1] * factor->batch_strides[0] +
                    batch % gemm->batches[1] * factor->batch_strides[1]);
}

static int multiply(qi_cl_queue queue, const qi_gemm *gemm, matrix a, matrix b, qi_buffer *result,
                    int64_t batch)
{
    size_t rows = (size_t)gemm->left.lines, columns = (size_t)gemm->right.lines;
#define CALL(number, one)                                                                       \
    ((GEMM_TYPE(number))gemms[gemm->dtype])(                                                    \
        ROW_MAJOR, a.form, b.form, rows, columns, (size_t)gemm->depth, one,                     \
        gemm->left.buffer->memory, offset_in(gemm, &gemm->left, batch), a.pitch,                \
        gemm->right.buffer->memory, offset_in(gemm, &gemm->right, batch), b.pitch, (number){0}, \
        result->memory, (size_t)batch * rows * columns, columns, &queue, NULL)
    switch (gemm->dtype) {
    case QN_F32:
        return CALL(float, 1);
    case QN_F64:
        return CALL(double, 1);
    case QN_C64:
        return CALL(float_pair, (float_pair){{1}});
    default:
        return CALL(double_pair, (double_pair){{1}});
    }
}

bool qi_clblast_suits(qn_context *ctx, const qi_gemm *gemm)
{
    if (!qi_is_inexact(gemm->dtype) || !is_wanted(&ctx->device, gemm))
        return false;
    pthread_once(&once, load);
    if (*refusal && ctx->explaining)
        qi_text_add(&ctx->explained_launches, "CLBlast is passed over: %s\n", refusal);
    return gemms[gemm->dtype] != NULL;
}

qi_buffer *qi_gemm_clblast(qn_context *ctx, const qi_gemm *gemm)
{
    const qi_factor *left = &gemm->left, *right = &gemm->right;
    matrix a, b;
    if (!can_run(&ctx->device, gemm) ||
        !describe(left->lines, left->line_stride, gemm->depth, left->depth_stride, &a) ||
        !describe(gemm->depth, right->depth_stride, right->lines, right->line_stride, &b))
        return NULL;
    history *state = qi_attached(ctx, &once, sizeof *state, NULL);
    if (!state || state->failed[gemm->dtype])
        return NULL;
    if (!state->used)
        qi_family_at_end(ctx->family, release_programs);
    state->used = true;

    int64_t batches = gemm->batches[0] * gemm->batches[1];
    qi_buffer *result = qi_buffer_for(ctx, gemm->dtype, batches * left->lines * right->lines);
    int code = 0;
    for (int64_t batch = 0; batch < batches && !code && !ctx->status; batch++) {
        qi_span span;
        if (!qi_span_begin(ctx, &span))
            break;
        pthread_mutex_lock(&turn);
        code = multiply(span.queue, gemm, a, b, result, batch);
        pthread_mutex_unlock(&turn);
        int64_t elements = (left->lines + right->lines) * gemm->depth + left->lines * right->lines;
        qi_span_end(ctx, &span, "CLBlast", (uint64_t)elements * qi_types[gemm->dtype].size);
        if (code)
            break;
        ctx->stats.launches++;
        if (ctx->explaining)
            qi_text_add(&ctx->explained_launches, "CLBlast multiplies %lld x %lld by %lld x %lld\n",
                        (long long)left->lines, (long long)gemm->depth, (long long)gemm->depth,
                        (long long)right->lines);
    }
    if (!code && !ctx->status)
        return result;
    /* Quern's own kernel takes over: for good, unless memory for CLBlast's copies was short. */
    if (code && ctx->explaining)
        qi_text_add(&ctx->explained_launches, "CLBlast failed with status %d\n", code);
    state->failed[gemm->dtype] = code && !qi_cl_is_out_of_memory(code);
    qi_buffer_release(result);
    return NULL;
}
