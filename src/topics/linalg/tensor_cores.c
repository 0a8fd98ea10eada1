/* Which of NVIDIA's tensor cores serve a product, and whether they work with this driver. */
#include "topics/linalg/tensor_cores.h"

#include "schedule/planner.h"

#include <math.h>
#include <quern/linalg.h>
#include <stdlib.h>
#include <string.h>

/* A trial has partial tiles, and is deep enough to go round the ring of gemm_ring.cl. */
enum { ROWS = 132, DEPTH = 328, COLUMNS = 136, VALUES = 2 * DEPTH * (ROWS + COLUMNS) };

typedef struct outcome {
    bool known;
    char failure[160]; /* empty if the path works */
} outcome;

typedef struct trials {
    outcome of[3][QI_DTYPE_END]; /* by path, and by the factors' type */
} trials;

static void replace_all(qi_text *text, const char *old, const char *replacement)
{
    qi_text result = {.failed = text->failed};
    const char *rest = qi_text_string(text);
    for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old)) {
        qi_text_append(&result, rest, (size_t)(at - rest));
        qi_text_put(&result, replacement);
    }
    qi_text_put(&result, rest);
    qi_text_free(text);
    *text = result;
}

/* NVIDIA's binary is PTX text. Built again for the target sm_90a, it may use wgmma and nearly all
 * of a compute unit's local memory. */
static void retarget(qi_text *ptx)
{
    char mark[32], size[32];
    qi_print(mark, sizeof mark, "ring[%d]", QI_RING_MARK);
    qi_print(size, sizeof size, "ring[%d]", QI_RING_BYTES + 128);
    replace_all(ptx, ".target sm_90", ".target sm_90a");
    replace_all(ptx, "//HOPPER ", "");
    replace_all(ptx, mark, size);
}

qi_kernel *qi_wgmma_kernel(qn_context *ctx, const char *file, const char *name, qi_text *preamble)
{
    qi_text_put(preamble, qi_cl_gemm_wgmma);
    return qi_kernel_get_edited(ctx, file, name, preamble, retarget);
}

/* Tuning that asks for a path tries it on any device, as if on Hopper. */
static int capability_of(const qi_device *device)
{
    if (!device->tuning.fast_paths || !device->tuning.tensor_cores || device->tuning.chunks)
        return 0;
    bool is_forced = device->tuning.tensor_cores != QI_CORES_WHERE_FASTER;
    return is_forced && !device->nvidia_capability ? 90 : device->nvidia_capability;
}

bool qi_has_mma(const qn_context *ctx, const qi_gemm *gemm)
{
    int capability = capability_of(&ctx->device);
    if (qi_types[gemm->dtype].component == QN_F64)
        return capability == 90 || capability == 100; /* the cards with fast float64 */
    bool may_round = ctx->flags & QN_COARSE_PRODUCTS && qi_is_inexact(gemm->dtype);
    return capability >= 80 && (gemm->halves || may_round);
}

bool qi_has_wgmma(const qn_context *ctx, const qi_gemm *gemm)
{
    return capability_of(&ctx->device) == 90 && qi_types[gemm->dtype].component == QN_F32;
}

/* Uploads numbers with full mantissas, and leaves them in `values` as the device holds them. */
static qn_array make_factor(qn_context *ctx, qn_dtype dtype, qn_shape shape, double *values,
                            void *scratch)
{
    qn_dtype part = qi_types[dtype].component;
    size_t bytes = (size_t)qi_shape_size(&shape) * qi_types[dtype].size;
    size_t count = bytes / qi_types[part].size;
    for (size_t i = 0; i < count; i++)
        values[i] = sin((double)i * (double)i + (double)shape.dims[0]);
    qi_convert_elements(scratch, part, values, QN_F64, count);
    qi_convert_elements(values, QN_F64, scratch, part, count);
    return qn_from_host(ctx, dtype, shape, scratch, bytes);
}

/* NaN if any result is. */
static double worst_error(const double *a, const double *b, const double *found, size_t parts)
{
    double worst = 0;
    for (size_t at = 0; at < (size_t)ROWS * COLUMNS; at++) {
        double real = 0, imag = 0;
        for (size_t k = 0; k < DEPTH; k++) {
            const double *x = a + parts * (at / COLUMNS * DEPTH + k);
            const double *y = b + parts * (k * COLUMNS + at % COLUMNS);
            real += x[0] * y[0] - (parts == 2 ? x[1] * y[1] : 0);
            imag += parts == 2 ? x[0] * y[1] + x[1] * y[0] : 0;
        }
        double error = hypot(found[parts * at] - real, parts == 2 ? found[2 * at + 1] - imag : 0);
        if (isnan(error))
            return error;
        worst = fmax(worst, error);
    }
    return worst;
}

static void multiply_and_compare(qn_context *sibling, qn_dtype dtype, double *a, outcome *result)
{
    qn_dtype part = qi_types[dtype].component;
    size_t parts = 1 + qi_is_complex(dtype), count = parts * ROWS * COLUMNS;
    double *b = a + parts * ROWS * DEPTH, *scratch = a + VALUES, *found = scratch + count;
    qn_array left = make_factor(sibling, dtype, QN_SHAPE(ROWS, DEPTH), a, scratch);
    qn_array right = make_factor(sibling, dtype, QN_SHAPE(DEPTH, COLUMNS), b, scratch);
    if (qn_to_host(qn_matmul(left, right), dtype, scratch, count * qi_types[part].size)) {
        const char *message = qn_error_message(sibling);
        qi_print(result->failure, sizeof result->failure, "%.*s", (int)strcspn(message, "\n"),
                 message);
        return;
    }
    qi_convert_elements(found, QN_F64, scratch, part, count);
    bool is_rounded = part == QN_F16 || (part == QN_F32 && sibling->flags & QN_COARSE_PRODUCTS);
    double allowed = is_rounded ? 0.1 : part == QN_F32 ? 2e-4 : 1e-11;
    double error = worst_error(a, b, found, parts);
    if (!(error <= allowed))
        qi_print(result->failure, sizeof result->failure, "a trial product is off by %g", error);
}

static trials *trials_of(qn_context *ctx)
{
    static const char KEY = 0;
    return qi_attached(ctx, &KEY, sizeof(trials), NULL);
}

/* A sibling has a queue and an error of its own, so a failure leaves `ctx` as it was. A lack of
 * memory says nothing about the path, which is then tried again next time. */
static void run_trial(qn_context *ctx, qn_dtype dtype, qi_core_use path, outcome *result)
{
    qn_context *sibling = qn_open_sibling(ctx);
    double *values = malloc(2 * sizeof(double) * VALUES);
    trials *trusted = values && !qn_error(sibling) ? trials_of(sibling) : NULL;
    *result = (outcome){0};
    if (trusted) {
        sibling->device.tuning.tensor_cores = (int)path;
        sibling->device.tuning.libraries = QI_LIBRARIES_NEVER;
        trusted->of[path - QI_CORES_TILES][dtype].known = true;
        multiply_and_compare(sibling, dtype, values, result);
        result->known = qn_error(sibling) != QN_ERROR_MEMORY;
    } else {
        qi_print(result->failure, sizeof result->failure, "there is no memory for a trial");
    }
    qn_error_clear(sibling);
    qn_close(sibling);
    free(values);
}

bool qi_cores_work(qn_context *ctx, const qi_gemm *gemm, qi_core_use path)
{
    trials *all = trials_of(ctx);
    if (!all)
        return false;
    qn_dtype dtype = gemm->halves ? QN_F16 : gemm->dtype;
    outcome *result = &all->of[path - QI_CORES_TILES][dtype];
    if (!result->known)
        run_trial(ctx, dtype, path, result);
    static const char *const NAMES[] = {"mma", "wgmma on panels", "wgmma on terms"};
    const char *name = NAMES[path - QI_CORES_TILES];
    qi_text *note = qi_planner_of(ctx)->note;
    if (note && *result->failure)
        qi_text_add(note, "tensor cores (%s) are passed over: %s\n", name, result->failure);
    else if (note)
        qi_text_add(note, "tensor cores (%s) multiply\n", name);
    if (note)
        ctx->note = note->data;
    return !*result->failure;
}
