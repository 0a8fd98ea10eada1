/* Scans, sorts and selection from C: known faults, templates, bad arguments and memory. */
#include "support.h"

#include <math.h>
#include <stdlib.h>

static qn_array computed(qn_context *ctx, const float *values, int64_t count)
{
    return qn_from_host(ctx, QN_F32, QN_SHAPE(count), values, (size_t)count * sizeof(float));
}

/* The caller frees it. */
static float *on_host(qn_array a)
{
    size_t bytes = (size_t)qn_size(a) * sizeof(float);
    float *values = malloc(bytes + 1);
    assert_non_null(values);
    assert_int_equal(qn_to_host(a, QN_F32, values, bytes), QN_OK);
    return values;
}

static void long_running_sums_stay_exact(void **state)
{
    const int64_t count = 1 << 25;
    qn_device_info device = {sizeof device};
    qn_context_device(*state, &device);
    if (device.max_buffer_bytes < 8 * (uint64_t)count ||
        device.memory_bytes < 16 * (uint64_t)count) {
        print_message("the device has too little memory\n");
        skip();
    }
    qn_array ones = qn_ones(*state, QN_F32, QN_SHAPE(count));
    assert_values(qn_index(qn_cumsum(ones), 0, -1), 33554432);
    qn_array columns = qn_cumsum_axis(qn_ones(*state, QN_F32, QN_SHAPE(count, 2)), 0);
    assert_values(qn_index(columns, 0, -1), 33554432, 33554432);
}

static void an_exclusive_sum_counts(void **state)
{
    const qn_scan_options options = {sizeof options, QN_SCAN_EXCLUSIVE};
    float *sums =
        on_host(qn_scan(qn_ones(*state, QN_F32, QN_SHAPE(100001)), QN_COMBINE_SUM, 0, &options));
    for (int i = 0; i < 100001; i++)
        assert_true(sums[i] == (float)i);
    assert_false(signbit(sums[0]));
    free(sums);
}

static void narrow_integers_accumulate_wide(void **state)
{
    const uint8_t bytes[] = {200, 200, 200};
    assert_values(qn_cumsum(qn_from_host(*state, QN_U8, QN_SHAPE(3), bytes, 3)), 200, 400, 600);
}

/* Formulas take the general forms, and so reach none of these. */
static void short_forms_take_their_operators_and_axes(void **state)
{
    qn_array a = qn_reshape(FLOATS(*state, 3, 1, 2, 4), QN_SHAPE(2, 2));
    assert_values(qn_cumprod(a), 3, 3, 6, 24);
    assert_values(qn_cumprod_axis(a, 0), 3, 1, 6, 4);
    assert_values(qn_cummin(a), 3, 1, 1, 1);
    assert_values(qn_cummin_axis(a, 0), 3, 1, 2, 1);
    assert_values(qn_cummax(a), 3, 3, 3, 4);
    assert_values(qn_cummax_axis(a, -1), 3, 3, 2, 4);
    qn_array holed = FLOATS(*state, 4, NAN, 0, 2);
    assert_values(qn_quantile(holed, 0.25), NAN);
    assert_values(qn_nanquantile(holed, 0.25), 1);
}

static void a_repeatable_sum_fuses_and_keeps_its_bits(void **state)
{
    qn_context *ctx = *state;
    enum { COUNT = 300000 };
    const qn_scan_options options = {sizeof options, QN_SCAN_REPEATABLE};
    qn_array terms = qn_reciprocal(qn_arange(ctx, QN_F32, 1, COUNT + 1, 1));
    float *first = on_host(qn_scan(terms, QN_COMBINE_SUM, 0, &options));
    assert_true(stats_of(ctx).peak_bytes < 3 * sizeof(float) * COUNT / 2);
    assert_true(fabs(first[COUNT - 1] - (log(COUNT) + 0.5772173)) < 1e-4);
    for (int run = 0; run < 100; run++) {
        qn_array again = qn_scan(terms, QN_COMBINE_SUM, 0, &options);
        float *values = on_host(again);
        assert_memory_equal(values, first, COUNT * sizeof(float));
        free(values);
        qn_free(again);
    }
    free(first);
}

/* Unlike Oclgrind's, a real driver's groups run at once, and show any memory that they share. */
static void small_groups_keep_their_bits_too(void **state)
{
    (void)state;
    setenv("QUERN_TUNE", "chunks=0,vector_bytes=16,group_size=12", 1);
    void *ctx = qn_open(NULL);
    unsetenv("QUERN_TUNE");
    a_repeatable_sum_fuses_and_keeps_its_bits(&ctx);
    assert_int_equal(qn_close(ctx), QN_OK);
}

/* y[i] = slope[i] * y[i - 1] + step[i], whose operator does not commute. */
static void a_template_solves_a_recurrence(void **state)
{
    enum { COUNT = 70001 };
    static float slopes[COUNT], steps[COUNT];
    for (int i = 0; i < COUNT; i++) {
        slopes[i] = i % 7 == 3 || i % 11 == 0 ? -1 : 1;
        steps[i] = (float)(i % 5);
    }
    const qn_scan_template scan = {
        sizeof scan,
        .preamble = "typedef struct { float slope, step; uint count; } line;\n"
                    "static line make(float slope, float step, uint count)\n"
                    "{ line made = {slope, step, count}; return made; }",
        .type = "line",
        .input = "make(slope, step, 1) // comments are harmless",
        .combine = "make(a.slope * b.slope, a.step * b.slope + b.step, a.count + b.count)",
        .identity = "make(1, 0, 0)",
        .output = "item.step + (previous.count != i)"};
    const qn_array inputs[] = {computed(*state, slopes, COUNT), computed(*state, steps, COUNT)};
    float *found =
        on_host(qn_scan_with(&scan, (const char *const[]){"slope", "step"}, inputs, 2, 0, NULL));
    float y = 0;
    for (int i = 0; i < COUNT; i++) {
        y = slopes[i] * y + steps[i];
        assert_true(found[i] == y);
    }
    free(found);
}

static void a_template_places_its_results(void **state)
{
    qn_context *ctx = *state;
    const qn_scan_template scan = {sizeof scan,
                                   .type = "int",
                                   .input = "x > 0",
                                   .combine = "a + b",
                                   .identity = "0",
                                   .output = "x",
                                   .place = "x > 8 ? 4 : x > 0 ? previous : -1"};
    const char *const names[] = {"x"};
    qn_array rows = qn_reshape(FLOATS(ctx, 0, 5, -1, 7, 1, 0, 0, 0), QN_SHAPE(2, 4));
    assert_values(qn_scan_with(&scan, names, &rows, 1, 1, NULL), 5, 7, 0, 0, 1, 0, 0, 0);
    qn_array beyond = FLOATS(ctx, 1, 9, 1, 1);
    qn_eval(qn_scan_with(&scan, names, &beyond, 1, 0, NULL));
    qn_finish(ctx);
    assert_error(ctx, QN_ERROR_INDEX, "out of range");
}

static void bad_scans_are_refused(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2, 3), pair[] = {a, FLOATS(ctx, 1, 2)};
    qn_cumsum_axis(a, 1);
    assert_error(ctx, QN_ERROR_SHAPE, "qn_cumsum_axis");
    qn_scan(a, QN_COMBINE_XOR, 0, NULL);
    assert_error(ctx, QN_ERROR_TYPE, "integers and bools");
    qn_scan(a, (qn_combiner)7, 0, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "7 is no qn_combiner");
    qn_scan(a, QN_COMBINE_SUM, 0, &(qn_scan_options){sizeof(qn_scan_options), 8});
    assert_error(ctx, QN_ERROR_ARGUMENT, "flags");
    qn_scan(a, QN_COMBINE_SUM, 0, &(qn_scan_options){sizeof(qn_scan_options), .starts = pair[1]});
    assert_error(ctx, QN_ERROR_SHAPE, "(2,)");

    qn_scan_template scan = {sizeof scan, .combine = "a + b"};
    qn_scan_with(&scan, (const char *const[]){"x"}, &a, 1, 0, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "identity");
    scan.identity = "0";
    qn_scan_with(&scan, (const char *const[]){"x y"}, &a, 1, 0, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "no C identifier");
    qn_scan_with(&scan, (const char *const[]){"x", "x"}, pair, 2, 0, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "is taken");
    qn_scan_with(&scan, (const char *const[]){"x", "y"}, pair, 2, 0, NULL);
    assert_error(ctx, QN_ERROR_SHAPE, "do not broadcast");
    qn_scan_with(&scan, (const char *const[]){"x"}, &a, 1, 0,
                 &(qn_scan_options){sizeof(qn_scan_options), .dtype = QN_C64});
    assert_error(ctx, QN_ERROR_TYPE, "not complex64");
    scan.type = "float8";
    scan.output = "item.s0";
    qn_scan_with(&scan, (const char *const[]){"x"}, &a, 1, 0, NULL);
    assert_error(ctx, QN_ERROR_BUILD, "type_bytes");
}

static void sorts_are_stable_with_nan_last(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 0.75f, 0, NAN, 0.5f, 0.875f), keys, values;
    assert_values(qn_sort(a), 0, 0.5, 0.75, 0.875, NAN);
    assert_values(qn_sort_axis(a, 0, QN_DESCENDING), 0.875, 0.75, 0.5, 0, NAN);
    assert_values(a, 0.75, 0, NAN, 0.5, 0.875);
    qn_array ties = FLOATS(ctx, 2, 1, 2, 1), zeros = FLOATS(ctx, 0, -0.0f, 0, -1);
    assert_values(qn_argsort_axis(ties, 0, QN_DESCENDING), 0, 2, 1, 3);
    assert_values(qn_argsort(zeros), 3, 0, 1, 2);
    qn_sort_by_key(ties, FLOATS(ctx, 5, 6, 7, 8), 0, QN_ASCENDING, &keys, &values);
    assert_values(keys, 1, 1, 2, 2);
    assert_values(values, 6, 8, 5, 7);
}

/* The rows hold a permutation of 0 to length - 1, times `scale`. */
static void check_long_rows(qn_context *ctx, int rows, int length, float scale)
{
    int64_t count = (int64_t)rows * length;
    float *keys = malloc((size_t)count * sizeof(float));
    assert_non_null(keys);
    for (int64_t i = 0; i < count; i++)
        keys[i] = (float)(i * 7919 % length) * scale;
    qn_scope scope = qn_scope_begin(ctx);
    qn_array a = qn_reshape(computed(ctx, keys, count), QN_SHAPE(rows, length)), moved;
    qn_context_reset_stats(ctx);
    uint64_t before = stats_of(ctx).live_bytes;
    float *sorted = on_host(qn_sort(a));
    assert_true((double)(stats_of(ctx).peak_bytes - before) <= 2.2 * (double)count * sizeof(float));
    qn_sort_by_key(a, a, -1, QN_ASCENDING, NULL, &moved);
    float *carried = on_host(moved);
    for (int64_t i = 0; i < count; i++)
        assert_true(sorted[i] == (float)(i % length) * scale && carried[i] == sorted[i]);
    qn_scope_end(scope);
    free(keys);
    free(sorted);
    free(carried);
}

static void long_and_many_rows_sort_in_little_memory(void **state)
{
    check_long_rows(*state, 1, 1 << 20, 0.5f);
    check_long_rows(*state, 1, (1 << 20) + 1, 0.5f); /* the pool rounds this up the most */
    check_long_rows(*state, 1, 1 << 19, 0);          /* every pass could be left out */
    check_long_rows(*state, 2, 1 << 18, 1);
    check_long_rows(*state, 64, 1 << 13, 1);
    check_long_rows(*state, 1 << 12, 1 << 7, 1); /* the low digits never vary */
    check_long_rows(*state, 1 << 20, 4, 1);
}

static void the_top_of_a_long_vector_is_sifted(void **state)
{
    qn_context *ctx = *state;
    enum { COUNT = 1 << 20 };
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i % 100000 == 0 ? NAN : (float)(i % 400000);
    qn_array a = computed(ctx, values, COUNT), top, places;
    qn_top_k(a, 3, 0, QN_DESCENDING, &top, &places);
    assert_true(stats_of(ctx).peak_bytes < 2 * sizeof values);
    assert_values(top, 399999, 399999, 399998);
    assert_values(places, 399999, 799999, 399998);

    /* Too few numbers for a bound. */
    for (int i = 0; i < COUNT; i++)
        values[i] = i == 777 ? 1 : NAN;
    qn_top_k(computed(ctx, values, COUNT), 3, 0, QN_DESCENDING, NULL, &places);
    assert_values(places, 777, 0, 1);
}

static void bad_sorts_are_refused(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2, 3), pair[] = {a, FLOATS(ctx, 1, 2)}, result = a;
    qn_sort(qn_scalar(ctx, 1));
    assert_error(ctx, QN_ERROR_SHAPE, "qn_sort");
    qn_sort_axis(a, 0, (qn_order)2);
    assert_error(ctx, QN_ERROR_ARGUMENT, "QN_DESCENDING");
    assert_int_equal(qn_top_k(a, 4, 0, QN_ASCENDING, &result, NULL), QN_ERROR_ARGUMENT);
    assert_int_equal(result.generation, 0);
    assert_error(ctx, QN_ERROR_ARGUMENT, "k is 4");
    qn_sort_by_key(a, pair[1], 0, QN_ASCENDING, NULL, &result);
    assert_error(ctx, QN_ERROR_SHAPE, "qn_sort_by_key");
    qn_lexsort(pair, 2, 0);
    assert_error(ctx, QN_ERROR_SHAPE, "(3,) and (2,)");
    qn_reduce_by_key(a, pair[1], QN_COMBINE_SUM, NULL, &result);
    assert_error(ctx, QN_ERROR_SHAPE, "one key for each");
    qn_searchsorted(qn_reshape(a, QN_SHAPE(3, 1)), a, QN_SIDE_LEFT);
    assert_error(ctx, QN_ERROR_SHAPE, "must be a vector");
    qn_quantile(a, 1.5);
    assert_error(ctx, QN_ERROR_ARGUMENT, "the quantile 1.5");
    qn_quantile(qn_astype(a, QN_C64), 0.5);
    assert_error(ctx, QN_ERROR_TYPE, "complex");
}

static void a_mask_fuses(void **state)
{
    qn_context *ctx = *state;
    enum { COUNT = 1 << 20 };
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i % 1021 == 5 ? i : -i);
    qn_array a = computed(ctx, values, COUNT), mask = qn_greater(a, qn_scalar(ctx, 0));
    qn_array kept = qn_masked(a, mask);
    /* A mask of bools would take a byte for each element. */
    assert_true(stats_of(ctx).peak_bytes < sizeof values + COUNT / 2);
    assert_int_equal(qn_size(kept), COUNT / 1021 + (COUNT % 1021 > 5));
    float *found = on_host(kept);
    for (int i = 0; i < COUNT / 1021; i++)
        assert_true(found[i] == (float)(i * 1021 + 5));
    free(found);

    int64_t selected;
    a = FLOATS(ctx, -1, 2, -3, 4, 5);
    assert_values(qn_stable_partition(a, qn_greater(a, qn_scalar(ctx, 0)), &selected), 2, 4, 5, -1,
                  -3);
    assert_int_equal(selected, 3);
}

static void bad_masks_are_refused(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2, 3), two = qn_ones(ctx, QN_BOOL, QN_SHAPE(2)), indices[1];
    qn_masked(a, a);
    assert_error(ctx, QN_ERROR_TYPE, "must be bool");
    qn_masked(a, two);
    assert_error(ctx, QN_ERROR_SHAPE, "(2,) does not fit");
    qn_stable_partition(a, two, NULL);
    assert_error(ctx, QN_ERROR_SHAPE, "the condition (2,)");
    qn_nonzero(qn_reshape(a, QN_SHAPE(3, 1)), indices, 1);
    assert_error(ctx, QN_ERROR_ARGUMENT, "room for 1");
    qn_nonzero(qn_scalar(ctx, 1), indices, 1);
    assert_error(ctx, QN_ERROR_SHAPE, "single value");
}

static void released_handles_are_errors(void **state)
{
    qn_context *ctx = *state;
    qn_array (*const functions[])(qn_array) = {qn_cumsum,   qn_sort,     qn_argsort,
                                               qn_unique,   qn_median,   qn_flatnonzero,
                                               qn_argwhere, qn_nanmedian};
    qn_array gone = FLOATS(ctx, 1, 2);
    qn_free(gone);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        assert_int_equal(functions[i]((qn_array){0}).generation, 0);
        assert_int_equal(functions[i](gone).generation, 0);
        assert_error(ctx, QN_ERROR_HANDLE, "released");
    }
}

static void an_empty_handle_beside_a_good_one_is_an_error(void **state)
{
    qn_context *ctx = *state;
    qn_array none = {0}, a = qn_zeros(ctx, QN_I32, QN_SHAPE(2));
    qn_lexsort((const qn_array[]){none, a}, 2, 0);
    assert_error(ctx, QN_ERROR_HANDLE, "empty");
    qn_sparse_from_coo(QN_SHAPE(1, 1), a, a, none);
    assert_error(ctx, QN_ERROR_HANDLE, "empty");
    qn_sparse_from_csr(QN_SHAPE(1, 1), a, a, none);
    assert_error(ctx, QN_ERROR_HANDLE, "empty");
    qn_sparse_with_values(none, a);
    assert_error(ctx, QN_ERROR_HANDLE, "empty");
}

static qn_array gradient_of(qn_array a, qn_array spacing)
{
    return qn_gradient(a, spacing, 0, 1);
}

static qn_array trapezoid_of(qn_array a, qn_array spacing)
{
    return qn_trapezoid(a, spacing, 0);
}

static qn_array take_along(qn_array a, qn_array indices)
{
    return qn_take_along_axis(a, indices, 0);
}

static qn_array pad_with(qn_array a, qn_array value)
{
    return qn_pad_constant(a, (const int64_t[]){1}, 1, value);
}

static qn_array bincount_with(qn_array a, qn_array weights)
{
    return qn_bincount_weighted(a, weights, 0);
}

static qn_array histogram_between(qn_array a, qn_array edges)
{
    return qn_histogram_between(a, edges, NULL);
}

static qn_array interp_on(qn_array x, qn_array known_y)
{
    return qn_interp(x, x, known_y);
}

static void one_context_hears_of_a_bad_partner(void **state)
{
    qn_context *ctx = *state, *other = qn_open_sibling(ctx);
    qn_array (*const functions[])(qn_array, qn_array) = {
        qn_take,    qn_repeat, qn_average,    qn_outer,          gradient_of, trapezoid_of,
        take_along, pad_with,  bincount_with, histogram_between, interp_on};
    qn_array none = {0}, a = qn_ones(ctx, QN_I32, QN_SHAPE(2));
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        functions[i](a, none);
        assert_error(ctx, QN_ERROR_HANDLE, "empty");
        functions[i](none, a);
        assert_error(ctx, QN_ERROR_HANDLE, "empty");
        functions[i](a, qn_ones(other, QN_I32, QN_SHAPE(2)));
        assert_error(ctx, QN_ERROR_HANDLE, "another context");
        assert_int_equal(qn_error(other), QN_OK);
    }
    qn_close(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(long_running_sums_stay_exact),
        CONTEXT_TEST(an_exclusive_sum_counts),
        CONTEXT_TEST(narrow_integers_accumulate_wide),
        CONTEXT_TEST(short_forms_take_their_operators_and_axes),
        CONTEXT_TEST(a_repeatable_sum_fuses_and_keeps_its_bits),
        CONTEXT_TEST(a_template_solves_a_recurrence),
        CONTEXT_TEST(a_template_places_its_results),
        CONTEXT_TEST(bad_scans_are_refused),
        CONTEXT_TEST(sorts_are_stable_with_nan_last),
        CONTEXT_TEST(long_and_many_rows_sort_in_little_memory),
        CONTEXT_TEST(the_top_of_a_long_vector_is_sifted),
        CONTEXT_TEST(bad_sorts_are_refused),
        CONTEXT_TEST(a_mask_fuses),
        CONTEXT_TEST(bad_masks_are_refused),
        CONTEXT_TEST(released_handles_are_errors),
        CONTEXT_TEST(an_empty_handle_beside_a_good_one_is_an_error),
        CONTEXT_TEST(one_context_hears_of_a_bad_partner),
        /* Last, since it clears QUERN_TUNE. */
        cmocka_unit_test(small_groups_keep_their_bits_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
