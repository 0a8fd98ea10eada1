/* The C forms of functions that are shorthand for others, and formulas with several results. */
#include "support.h"

#include <math.h>

static qn_array matrix(qn_context *ctx)
{
    return qn_reshape(FLOATS(ctx, 4, 1, 2, 3), QN_SHAPE(2, 2));
}

static void joins_and_flips(void **state)
{
    qn_array m = matrix(*state), v = FLOATS(*state, 8, 9);
    assert_values(qn_hstack((const qn_array[]){m, m}, 2), 4, 1, 4, 1, 2, 3, 2, 3);
    assert_values(qn_vstack((const qn_array[]){m, v}, 2), 4, 1, 2, 3, 8, 9);
    assert_values(qn_column_stack((const qn_array[]){m, v}, 2), 4, 1, 8, 2, 3, 9);
    assert_values(qn_append(v, m), 8, 9, 4, 1, 2, 3);
    assert_values(qn_append_axis(m, m, 1), 4, 1, 4, 1, 2, 3, 2, 3);
    assert_values(qn_flipud(m), 2, 3, 4, 1);
    assert_values(qn_matrix_transpose(m), 4, 2, 1, 3);
    qn_fill(qn_index(qn_fliplr(m), 1, 0), 0);
    assert_values(m, 4, 0, 2, 0);
    qn_hstack((const qn_array[]){m, v}, 2);
    assert_error(*state, QN_ERROR_SHAPE, "qn_hstack");
}

static void splits_and_blocks(void **state)
{
    qn_array m = matrix(*state), parts[3];
    uint64_t handles = stats_of(*state).live_handles;
    assert_int_equal(qn_hsplit(m, parts, 2), QN_OK);
    assert_int_equal(stats_of(*state).live_handles, handles + 2);
    parts[2] = FLOATS(*state, 8, 9);
    assert_values(qn_block(parts, (const size_t[]){2, 1}, 2), 4, 1, 2, 3, 8, 9);
    qn_fill(parts[1], 0);
    assert_values(m, 4, 0, 2, 0);
    qn_vsplit(m, parts, 2);
    assert_values(parts[1], 2, 0);
    qn_dsplit(m, parts, 2);
    assert_error(*state, QN_ERROR_SHAPE, "qn_dsplit");
    assert_int_equal(parts[0].generation, 0);
    qn_unstack(m, 0, parts, 3);
    assert_error(*state, QN_ERROR_SHAPE, "2 slices, and there is room for 3");
}

static void writes_through_views(void **state)
{
    qn_array m = matrix(*state), places = qn_astype(FLOATS(*state, 1, -1, 0), QN_I32);
    qn_scatter_reduce(qn_index(m, 1, 0), &places, 1, FLOATS(*state, 5, 3, 2), 0, QN_COMBINE_PROD);
    assert_values(m, 8, 1, 30, 3);
    qn_fill_diagonal(qn_fliplr(m), qn_scalar(*state, 7), 0);
    assert_values(m, 8, 7, 7, 3);
}

static void hermitian_transforms(void **state)
{
    assert_near(qn_hfft(qn_ihfft(FLOATS(*state, 1, 2, 4)), 3), 1e-6, 1, 2, 4);
}

static void generators_and_reductions(void **state)
{
    qn_context *ctx = *state;
    qn_array m = matrix(ctx), gaps = FLOATS(ctx, 2, NAN, 3);
    assert_near(qn_logspace(ctx, QN_F32, 0, 2, 3, 10), 1e-6, 1, 10, 100);
    assert_values(qn_identity(ctx, QN_F32, 2), 1, 0, 0, 1);
    assert_int_equal(qn_len(gaps), 3);
    assert_values(qn_ptp(m), 3);
    assert_values(qn_trace(m), 7);
    assert_values(qn_vector_norm(m, 1), 10);
    assert_values(qn_nancumsum(gaps), 2, 2, 5);
    assert_values(qn_nancumprod(gaps), 2, 2, 6);
    assert_values(qn_nancumsum_axis(m, 0), 4, 1, 6, 4);
    assert_values(qn_nancumprod_axis(m, 0), 4, 1, 8, 3);
    assert_values(qn_cumulative_sum(m, -1, QN_DEFAULT_DTYPE, QN_CUMULATIVE_INITIAL), 0, 4, 5, 0, 2,
                  5);
    const qn_nan_to_num_options options = {sizeof options, .nan = qn_scalar(ctx, -1)};
    assert_values(qn_nan_to_num_with(gaps, &options), 2, -1, 3);
}

static void order_statistics(void **state)
{
    qn_array a = FLOATS(*state, 5, 1, 5), values, other;
    assert_values(qn_percentile(a, 25), 3);
    assert_values(qn_nanpercentile(FLOATS(*state, 1, NAN, 5), 25), 2);
    assert_values(qn_index(qn_partition(a, (const int64_t[]){0}, 1, 0), 0, 0), 1);
    assert_values(qn_unique_values(a), 1, 5);
    qn_unique_counts(a, &values, &other);
    assert_values(other, 1, 2);
    qn_unique_inverse(a, &values, &other);
    assert_values(other, 1, 0, 1);
    qn_argpartition(a, (const int64_t[]){3}, 1, 0);
    assert_error(*state, QN_ERROR_INDEX, "kth 3");
}

static void sparse_matrices_and_solvers(void **state)
{
    qn_context *ctx = *state;
    qn_array shift = qn_eye_array(ctx, QN_F32, 2, 3, 1);
    assert_true(qn_issparse(shift));
    assert_int_equal(qn_dtype_of(shift), QN_F32);
    assert_int_equal(qn_nnz(shift), 2);
    assert_values(qn_column_indices(shift), 1, 2);
    assert_values(qn_indptr(shift), 0, 1, 2);
    assert_values(qn_data(qn_with_data(shift, FLOATS(ctx, 6, 7))), 6, 7);

    qn_array a = qn_reshape(FLOATS(ctx, 4, 1, 1, 3), QN_SHAPE(2, 2)), b = FLOATS(ctx, 6, 7);
    qn_solve_result result = {sizeof result};
    assert_near(qn_jacobi(qn_csr_array(a), b, NULL, &result), 1e-4, 1, 2);
    assert_int_equal(result.method, QN_METHOD_JACOBI);
    qn_cg(a, b, &(qn_solve_options){sizeof(qn_solve_options), QN_METHOD_LSQR}, &result);
    assert_false(result.converged);
    assert_error(ctx, QN_ERROR_ARGUMENT, "lsqr");
}

static void a_formula_gives_several_results(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2, 3), results[4];
    uint64_t handles = stats_of(ctx).live_handles;
    assert_int_equal(QN_EXPR_ALL(results, 4, "(a[1:], len(a), a)", a), 3);
    assert_int_equal(stats_of(ctx).live_handles, handles + 3);
    assert_true(qn_is_weak(results[1]));
    assert_int_equal(results[3].generation, 0);
    qn_free(results[2]);
    qn_fill(results[0], 0);
    assert_values(a, 1, 0, 0);
    assert_int_equal(QN_EXPR_ALL(results, 4, "[1, 2]", a), 1);
    assert_values(results[0], 1, 2);
    assert_int_equal(QN_EXPR_ALL(results, 1, "(a, a)", a), 0);
    assert_int_equal(results[0].generation, 0);
    assert_error(ctx, QN_ERROR_LIMIT, "2 results, and room for 1");
}

static void an_unnamed_argument_is_hinted_at(void **state)
{
    const struct {
        qn_array w;
    } net = {FLOATS(*state, 1)};
    QN_EXPR("w * 2", net.w);
    assert_error(*state, QN_ERROR_FORMULA,
                 "(passed: $1); argument 1 is not a plain name, so write $1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(joins_and_flips),
        CONTEXT_TEST(splits_and_blocks),
        CONTEXT_TEST(writes_through_views),
        CONTEXT_TEST(hermitian_transforms),
        CONTEXT_TEST(generators_and_reductions),
        CONTEXT_TEST(order_statistics),
        CONTEXT_TEST(sparse_matrices_and_solvers),
        CONTEXT_TEST(a_formula_gives_several_results),
        CONTEXT_TEST(an_unnamed_argument_is_hinted_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
