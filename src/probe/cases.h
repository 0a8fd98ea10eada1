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

/* A row without a formula ends a table. */
typedef struct qi_case {
    const char *formula; /* over a, b and their size n */
    /* Writes the result in row order, a complex one in pairs, and gives the number of doubles.
     * They start as zeros, with room for four times the sample's count, or its rows squared. */
    int64_t (*reference)(const qi_sample *in, double *out);
    qn_dtype dtypes[5]; /* of the inputs; the case runs once for each */
    int rows, columns;
    double tolerance; /* as a share of the largest value, in float32; float64 must do far better */
    qn_array (*run)(qn_array a, qn_array b); /* for what no formula can say; that is then a name */
    uint32_t needs;                          /* qn_device_features */
    bool vital; /* if this is wrong, so is all else, and later checks could follow a wild index */
} qi_case;

extern const qi_case qi_memory_cases[], qi_arithmetic_cases[], qi_reduction_cases[],
    qi_scan_cases[], qi_sort_cases[], qi_index_cases[], qi_random_cases[], qi_product_cases[],
    qi_sparse_cases[], qi_solver_cases[], qi_fft_cases[], qi_kernel_cases[];

/* A check under way. */
typedef struct qi_checker {
    qn_context *ctx;
    qn_check_options options;
    qn_check_result result;
    qn_scope scope;
    char note[256];
    int count, bad_count;
    bool hopeless; /* a vital case was wrong */
    qi_error first_failure;
} qi_checker;

/* False, with the check reported as skipped, where the device lacks the type or the features. */
bool qi_check_start(qi_checker *checker, const char *name, qn_dtype dtype, uint32_t needs);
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
