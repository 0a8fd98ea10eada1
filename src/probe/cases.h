/* What `qn_check` runs: operations on the device, each beside a plain loop on the host. */
#ifndef QI_PROBE_CASES_H
#define QI_PROBE_CASES_H

#include "runtime/context.h"

#include <quern/check.h>

/* Two inputs of one shape, in row order. They hold whole numbers from -50 to 50, or from 0 to 100
 * in an unsigned type, so that most results are exact in every type and in any order of sums. */
typedef struct qi_sample {
    int64_t rows, columns, count;
    const double *a, *b;
} qi_sample;

/* The `rows` of a vector, and the `columns` of one that is as long as suits the device. */
enum { QI_VECTOR = 0, QI_LONG = 0 };

/* How the inputs reach the operation, since each way may compile to another kernel. */
typedef enum qi_input_form {
    QI_INPUT_DENSE = 1,
    QI_INPUT_STRIDED = 2, /* every second element of a buffer, backwards along the rows */
    QI_INPUT_LAZY = 4     /* arithmetic that is still pending */
} qi_input_form;

/* To check another kernel, or another path to one, add a row with a size that selects it to the
 * table of its family, and a function that gives the right result. A row without a formula ends a
 * table. */
typedef struct qi_case {
    const char *formula; /* over a, b and their size n */
    /* Writes the result in row order, a complex one in pairs, and gives the number of doubles.
     * They start as zeros, with room for four times the sample's count, or `room` if that is more.
     */
    int64_t (*reference)(const qi_sample *in, double *out);
    /* Of the inputs. The first runs in each of the forms, and the others dense. */
    qn_dtype dtypes[5];
    int rows, columns;
    double tolerance; /* as a share of the largest value, in float32; float64 must do far better */
    qn_array (*run)(qn_array a, qn_array b); /* for what no formula can say; that is then a name */
    uint32_t needs;                          /* qn_device_features */
    uint32_t forms;                          /* qi_input_form bits; all of them by default */
    int room;
    bool large; /* too much work for a small board or a simulator, which skip it */
    bool vital; /* if this is wrong, so is all else, and later checks could follow a wild index */
} qi_case;

extern const qi_case qi_memory_cases[], qi_arithmetic_cases[], qi_reduction_cases[],
    qi_scan_cases[], qi_sort_cases[], qi_index_cases[], qi_random_cases[], qi_product_cases[],
    qi_sparse_cases[], qi_solver_cases[], qi_fft_cases[], qi_kernel_cases[],
    qi_factorisation_cases[], qi_neural_cases[], qi_program_cases[], qi_ndimage_cases[];

/* The reference of a case whose result is `a`. */
int64_t qi_first_input(const qi_sample *in, double *out);

/* A check under way. */
typedef struct qi_checker {
    qn_context *ctx;
    qn_check_options options;
    qn_check_result result;
    qn_scope scope;
    char note[256];
    size_t reached; /* the checks so far, with those that options.first passes over */
    int count, bad_count;
    bool hopeless; /* a vital case was wrong */
    qi_error first_failure;
} qi_checker;

/* What a check is, and what it asks of the device. Its texts must last until qi_check_end. */
typedef struct qi_check {
    const char *name, *inputs;
    qn_dtype dtype;
    uint32_t needs; /* qn_device_features */
    bool large;
} qi_check;

/* A board's GPU, or a simulator. Its kernels have small tiles, and it is slow. */
bool qi_is_small_device(const qn_context *ctx);
/* False for a check that is not to run. If the device cannot run it, it is reported as skipped. */
bool qi_check_start(qi_checker *checker, qi_check check);
void qi_check_wrong(qi_checker *checker, const char *format, ...) QI_PRINTF(2, 3);
/* Reports the check. An error on the context makes it a failure, and is cleared. */
void qi_check_end(qi_checker *checker);

void qi_check_cases(qi_checker *checker, const qi_case *cases);
void qi_check_functions(qi_checker *checker);

/* The same sequence on every host. */
static inline uint32_t qi_next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 32);
}

#endif
