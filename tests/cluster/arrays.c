/* Making, moving and using sharded arrays. */
#include "cluster_tests.h"

#include <math.h>
#include <string.h>

static qn_sharded six(qn_cluster *cluster)
{
    return qn_shard(cluster, FLOATS(qn_cluster_context(cluster), 1, 2, 3, 4, 5, 6));
}

static void shares_follow_the_weights(void **state)
{
    int64_t offset, count = qn_cluster_share(*state, 3000000000000, &offset);
    assert_int_equal(count, ((const int64_t[]){1000000000000, 0, 2000000000000})[own_rank()]);
    assert_int_equal(offset, own_rank() ? 1000000000000 : 0);
    qn_rank_info info = {.size = sizeof info};
    assert_int_equal(qn_cluster_describe(*state, 2, &info), QN_OK);
    assert_true(fabs(info.share - 2.0 / 3) < 1e-15 && *info.host && *info.device.name);
    assert_int_equal(qn_cluster_describe(*state, RANKS, &info), QN_ERROR_ARGUMENT);
}

static void scatters_and_gathers(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_array given = own_rank() == 1 ? qn_reshape(FLOATS(ctx, 1, 2, 3, 4, 5, 6), QN_SHAPE(3, 2))
                                     : (qn_array){NULL};
    qn_sharded a = qn_cluster_scatter(*state, given, 1);
    assert_int_equal(qn_dim(a.local, 0), ((const int[]){1, 0, 2})[own_rank()]);
    assert_int_equal(qn_sharded_shape(a).dims[0], 3);
    qn_array gathered = qn_sharded_gather(a, 2);
    if (own_rank() == 2)
        assert_values(gathered, 1, 2, 3, 4, 5, 6);
    else
        assert_int_equal(qn_size(gathered), 0);
    assert_values(qn_cluster_broadcast(*state, given, 1), 1, 2, 3, 4, 5, 6);
    assert_values(qn_cluster_broadcast(*state, qn_sum(FLOATS(ctx, (float)own_rank())), 2), 2);
    qn_sharded_gather(a, RANKS);
    assert_error(ctx, QN_ERROR_ARGUMENT, "there is no rank 3 among 3");
}

static void joins_and_assigns_other_splits(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded own = qn_sharded_from_local(
        *state, qn_full(ctx, QN_F32, QN_SHAPE(3 - own_rank()), 10 * own_rank()));
    qn_sharded a = six(*state);
    assert_values(whole_of(QN_CLUSTER_EXPR(*state, "a + own", a, own)), 1, 2, 3, 14, 15, 26);
    qn_sharded_assign(a, own);
    assert_values(whole_of(a), 0, 0, 0, 10, 10, 20);
    qn_sharded_assign(a, QN_CLUSTER_EXPR(*state, "a[:2]", a));
    assert_error(ctx, QN_ERROR_SHAPE, "(2,) does not broadcast to (6,)");
    qn_sharded_like(a, qn_zeros(ctx, QN_F32, QN_SHAPE(5)));
    assert_error(ctx, QN_ERROR_SHAPE, "this rank's share is");
    QN_EXPR("sum(a)", a);
    assert_error(ctx, QN_ERROR_ARGUMENT, "neither an array nor a number");
}

/* Every width and edge, against the rule for one place. */
static void halos_hold_the_neighbours_rows(void **state)
{
    qn_sharded a = six(*state);
    int64_t rows = qn_size(a.local);
    for (qn_halo_mode edge = QN_HALO_ZERO; edge <= QN_HALO_WRAP; edge++) {
        for (int64_t width = 0; width <= 6; width++) {
            float padded[18], sides[2][6];
            qn_array before, after;
            qn_to_host(qn_sharded_with_halo(a, width, edge), QN_F32, padded, sizeof padded);
            qn_sharded_halo(a, width, edge, &before, &after);
            qn_to_host(before, QN_F32, sides[0], sizeof sides[0]);
            qn_to_host(after, QN_F32, sides[1], sizeof sides[1]);
            assert_ok(a.local.context);
            for (int64_t i = 0; i < rows + 2 * width; i++) {
                int64_t at = a.offset - width + i;
                bool inside = (at >= 0 && at < 6) || edge == QN_HALO_WRAP;
                int64_t beyond = edge == QN_HALO_ZERO ? 0 : at < 0 ? 1 : 6;
                assert_int_equal(padded[i], inside ? (at + 6) % 6 + 1 : beyond);
            }
            assert_memory_equal(sides[0], padded, (size_t)width * sizeof(float));
            assert_memory_equal(sides[1], padded + width + rows, (size_t)width * sizeof(float));
        }
    }
    qn_sharded_with_halo(a, 7, QN_HALO_WRAP);
    assert_error(a.local.context, QN_ERROR_ARGUMENT, "a halo of 7 rows does not fit");
}

static void random_numbers_are_those_of_one_device(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_array alone = qn_random_bits(ctx, QN_U32, QN_SHAPE(7, 3), qn_philox(5, 0));
    uint32_t expected[21], found[21];
    qn_to_host(whole_of(QN_CLUSTER_EXPR(*state, "random_bits((7, 3), seed=5)")), QN_U32, found,
               sizeof found);
    qn_to_host(alone, QN_U32, expected, sizeof expected);
    assert_ok(ctx);
    assert_memory_equal(found, expected, sizeof found);
}

static void kernels_see_their_offset(void **state)
{
    qn_sharded a = six(*state);
    qn_kernel stamp =
        qn_kernel_from_source(a.local.context,
                              "kernel void stamp(global float *v, uint offset) {\n"
                              "    v[get_global_id(0)] += 10 * (offset + get_global_id(0));\n"
                              "}\n",
                              "stamp");
    QN_LAUNCH(stamp, qn_grid_for(a.local), a.local, a.offset);
    assert_values(whole_of(a), 1, 12, 23, 34, 45, 56);
}

static void work_on_a_rank_stays_fused(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_sharded a = six(*state);
    qn_context_reset_stats(ctx);
    qn_sharded b = QN_CLUSTER_EXPR(*state, "2 * a + arange(6, dtype=float32)", a);
    assert_int_equal(stats_of(ctx).launches, 0);
    assert_true(qn_sharded_item(QN_CLUSTER_EXPR(*state, "sum((a - b)**2)", a, b)) == 286);
    assert_int_equal(stats_of(ctx).launches, own_rank() != 1);
    qn_sharded huge =
        QN_CLUSTER_EXPR(*state, "(arange(10**9, dtype=int32) + 1)[:, None] * ones(9)");
    assert_int_equal(qn_sharded_shape(huge).dims[0], 1000000000);
    assert_true(stats_of(ctx).peak_bytes < 100000);
}

static void a_rank_stores_only_its_share(void **state)
{
    qn_context *ctx = qn_cluster_context(*state);
    qn_eval(QN_CLUSTER_EXPR(*state, "arange(3000, dtype=int32) * 2").local);
    qn_eval(qn_shard(*state, qn_arange_int(ctx, QN_I32, 0, 3000, 1)).local);
    uint64_t share = ((const uint64_t[]){8000, 0, 16000})[own_rank()];
    assert_in_range(stats_of(ctx).peak_bytes, share, share + 3000);
}

static void eager_work_on_a_generator_is_shared(void **state)
{
    const char *const formulas[] = {
        "x = arange(6000, dtype=int32); x[x >= 0]",
        "x = uniform((3000, 2), seed=1, dtype=float32); x.T @ x",
    };
    qn_context *ctx = qn_cluster_context(*state);
    for (size_t i = 0; i < sizeof formulas / sizeof *formulas; i++) {
        qn_eval(qn_cluster_formula(*state, formulas[i], NULL, NULL, 0).local);
        assert_ok(ctx);
        assert_true(own_rank() != 1 || stats_of(ctx).peak_bytes < 1000);
    }
}

static void ranks_keep_to_the_types_that_all_have(void **state)
{
    (void)state;
    qn_context_options context = {sizeof context, .without = own_rank() == 1 ? QN_HAS_FLOAT64 : 0};
    qn_cluster *cluster = qn_cluster_open(
        MPI_COMM_WORLD, &(qn_cluster_options){sizeof(qn_cluster_options), &context});
    qn_dtype dtype = qn_dtype_of(QN_CLUSTER_EXPR(cluster, "linspace(0, 1, 5)").local);
    assert_int_equal(qn_cluster_close(cluster), QN_OK);
    assert_int_equal(dtype, QN_F32);
}

static void works_on_part_of_the_world(void **state)
{
    (void)state;
    MPI_Comm group;
    MPI_Comm_split(MPI_COMM_WORLD, own_rank() == 1, -own_rank(), &group);
    qn_cluster *cluster = qn_cluster_open(group, NULL);
    MPI_Comm_free(&group);
    qn_array own = FLOATS(qn_cluster_context(cluster), (float)own_rank());
    double first =
        qn_sharded_item(QN_CLUSTER_EXPR(cluster, "$1[0]", qn_sharded_from_local(cluster, own)));
    assert_int_equal(qn_cluster_close(cluster), QN_OK);
    assert_true(first == (own_rank() == 1 ? 1 : 2));
}

int run_array_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(shares_follow_the_weights),
        CLUSTER_TEST(scatters_and_gathers),
        CLUSTER_TEST(joins_and_assigns_other_splits),
        CLUSTER_TEST(halos_hold_the_neighbours_rows),
        CLUSTER_TEST(random_numbers_are_those_of_one_device),
        CLUSTER_TEST(kernels_see_their_offset),
        CLUSTER_TEST(work_on_a_rank_stays_fused),
        CLUSTER_TEST(a_rank_stores_only_its_share),
        CLUSTER_TEST(eager_work_on_a_generator_is_shared),
        cmocka_unit_test(ranks_keep_to_the_types_that_all_have),
        cmocka_unit_test(works_on_part_of_the_world),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
