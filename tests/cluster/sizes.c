/* Writes to views, and files that are read by rows, on one, two and three ranks. */
#include "cluster_tests.h"

#include <stdio.h>

static void assert_same(qn_array a, qn_array b, const char *what)
{
    double ours[2 * 49] = {0}, theirs[2 * 49] = {0};
    size_t bytes = (size_t)qn_size(b) * 2 * sizeof *ours;
    assert_true(bytes <= sizeof ours);
    assert_int_equal(qn_size(a), qn_size(b));
    qn_to_host(a, QN_C128, ours, bytes);
    qn_to_host(b, QN_C128, theirs, bytes);
    assert_ok(a.context);
    for (size_t i = 0; i < bytes / sizeof *ours; i++)
        if (ours[i] != theirs[i])
            fail_msg("%s: element %zu is %g, not %g", what, i / 2, ours[i], theirs[i]);
}

static qn_array numbers(qn_context *ctx)
{
    float values[24];
    for (int i = 0; i < 24; i++)
        values[i] = (float)i;
    return qn_from_host(ctx, QN_F32, QN_SHAPE(6, 4), values, sizeof values);
}

static const char *const NAMES[] = {"u"};

/* Takes a view in one formula, and a view of that in another. */
static qn_sharded view_of(qn_sharded u, const char *const *formulas)
{
    for (int i = 0; i < 2 && formulas[i]; i++)
        u = qn_cluster_formula(u.cluster, formulas[i], NAMES, (const qn_arg[]){qn_arg_sharded(u)},
                               1);
    assert_ok(u.local.context);
    return u;
}

static qn_array plain_view_of(qn_array u, const char *const *formulas)
{
    for (int i = 0; i < 2 && formulas[i]; i++)
        u = qn_formula(u.context, formulas[i], NAMES, (const qn_arg[]){qn_arg_array(u)}, 1);
    return u;
}

/* The last few are not views, so they take the write and leave `u` alone. */
static void check_writes(qn_cluster *cluster)
{
    static const char *const VIEWS[][2] = {{"u"},
                                           {"u[:1]"},
                                           {"u[-1:]"},
                                           {"u[1::2]", "u[1:, 2]"},
                                           {"fliplr(u)[:, 0]"},
                                           {"u.T.T"},
                                           {"u.ravel()", "u[5:14]"},
                                           {"u.reshape(12, 2)[3:]"},
                                           {"u[:, :2]", "u.reshape(6, 2, 1)"},
                                           {"squeeze(u[:, None])"},
                                           {"diagonal(u)"},
                                           {"real(u)"},
                                           {"u[0]"},
                                           {"u[-1]", "u[1:]"},
                                           {"u[2, 1]"},
                                           {"u[::-1]"},
                                           {"flipud(u)", "u[1:3]"},
                                           {"u[::-1][0]"},
                                           {"u.reshape(2, 12)"},
                                           {"u.reshape(8, 3)[1::2, 1:]"},
                                           {"u.T"},
                                           {"u.T", "u[1]"},
                                           {"u[None]"},
                                           {"squeeze(u[:1])"},
                                           {"diagonal(u.T)"},
                                           {"u[:, ::2]", "u.ravel()"},
                                           {"u[::2]", "u.ravel()"},
                                           {"u[:, :2].ravel()"},
                                           {"(u + u)[::-1]"},
                                           {"copy(u).T"},
                                           {"u.flatten()[::-1]"},
                                           {"u[::2].flatten()"},
                                           {"copy(u[0])"},
                                           {"u[:, [0, 2]].T"}};
    qn_context *ctx = qn_cluster_context(cluster);
    for (size_t i = 0; i < sizeof VIEWS / sizeof *VIEWS; i++) {
        qn_array expected = numbers(ctx);
        qn_sharded u = qn_shard(cluster, expected), view = view_of(u, VIEWS[i]);
        qn_array plain_view = plain_view_of(expected, VIEWS[i]);
        qn_array value = qn_negative(plain_view);
        qn_sharded_assign(view,
                          view.split ? qn_shard(cluster, value) : (qn_sharded){cluster, value});
        qn_assign(plain_view, value);
        assert_same(whole_of(u), expected, VIEWS[i][0]);
        assert_same(whole_of(view), plain_view, VIEWS[i][0]);
    }
}

static void check_later_writes(qn_cluster *cluster)
{
    static const char *const VIEWS[][2] = {
        {"u[-1]"}, {"u[::-1]"}, {"u.reshape(2, 12)"}, {"u.T", "u[1:]"}};
    qn_context *ctx = qn_cluster_context(cluster);
    for (size_t i = 0; i < sizeof VIEWS / sizeof *VIEWS; i++) {
        qn_array expected = numbers(ctx), plain_view = plain_view_of(expected, VIEWS[i]);
        qn_sharded u = qn_shard(cluster, expected), view = view_of(u, VIEWS[i]);
        qn_assign(u.local, qn_negative(u.local));
        qn_assign(expected, qn_negative(expected));
        assert_same(whole_of(view), plain_view, VIEWS[i][0]);
    }
    qn_sharded u = qn_shard(cluster, numbers(ctx));
    qn_sharded element = QN_CLUSTER_EXPR(cluster, "u[5, 3]", u);
    qn_sharded_assign(QN_CLUSTER_EXPR(cluster, "broadcast_to(u[:1], (3, 4))", u), element);
    assert_error(ctx, QN_ERROR_ARGUMENT, "read-only");
    qn_fill(u.local, 7);
    assert_true(qn_sharded_item(element) == 23);
}

static void check_kernels(qn_cluster *cluster)
{
    qn_context *ctx = qn_cluster_context(cluster);
    qn_kernel add = qn_kernel_from_source(
        ctx, "kernel void add(global float *a, float b) { a[get_global_id(0)] += b; }", "add");
    qn_sharded u = qn_shard(cluster, qn_ravel(numbers(ctx)));
    qn_sharded view = QN_CLUSTER_EXPR(cluster, "u[::-1]", u);
    QN_LAUNCH(add, qn_grid_for(view.local), view.local, 0.0F);
    assert_same(whole_of(u), numbers(ctx), "after a kernel that changes nothing");
    QN_LAUNCH(add, qn_grid_for(view.local), view.local, 100.0F);
    assert_true(qn_sharded_item(QN_CLUSTER_EXPR(cluster, "view[0]", view)) == 123);
    double last = qn_sharded_item(QN_CLUSTER_EXPR(cluster, "u[-1]", u));
    if (qn_cluster_size(cluster) == 1)
        assert_true(last == 123);
    else
        assert_error(ctx, QN_ERROR_HANDLE, "has missed a write");
}

static void writes_reach_the_array(void **state)
{
    (void)state;
    on_each_size(check_writes);
}

static void views_that_move_rows_see_later_writes(void **state)
{
    (void)state;
    on_each_size(check_later_writes);
}

static void a_kernels_write_to_moved_rows_is_not_lost_unseen(void **state)
{
    (void)state;
    on_each_size(check_kernels);
}

/* Each rank has a copy of its own. The caller closes it, which removes it. */
static FILE *matrix_file(const char *text, char *path, size_t room)
{
    FILE *file = tmpfile();
    assert_non_null(file);
    assert_true(fprintf(file, "%%%%MatrixMarket matrix %s", text) > 0 && fflush(file) == 0);
    (void)snprintf(path, room, "/proc/self/fd/%d", fileno(file));
    return file;
}

static const qn_load_options AS_MTX = {sizeof AS_MTX, .format = "mtx"};

static void check_matrix_files(qn_cluster *cluster)
{
    static const char *const TEXTS[] = {
        "coordinate real general\n4 3 5\n4 1 1\n1 3 2\n2 2 3\n4 1 4\n3 3 5\n",
        "coordinate real symmetric\n4 4 5\n4 1 1\n1 3 2\n2 2 3\n3 1 4\n4 3 5\n",
        "coordinate real skew-symmetric\n3 3 2\n3 1 1\n2 1 2\n",
        "coordinate complex hermitian\n3 3 2\n3 1 1 2\n2 2 3 0\n",
        "coordinate pattern general\n1 2 1\n1 2\n",
        "array real general\n3 2\n1\n2\n3\n4\n5\n6\n",
        "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n",
        "array integer skew-symmetric\n4 4\n1\n2\n3\n4\n5\n6\n"};
    qn_context *ctx = qn_cluster_context(cluster);
    char path[40];
    for (size_t i = 0; i < sizeof TEXTS / sizeof *TEXTS; i++) {
        FILE *file = matrix_file(TEXTS[i], path, sizeof path);
        qn_sharded a = qn_sharded_load(cluster, path, &AS_MTX);
        qn_array whole = qn_todense(qn_load_with(ctx, path, &AS_MTX));
        assert_same(whole_of(qn_sharded_like(a, qn_todense(a.local))), whole, TEXTS[i]);
        (void)fclose(file);
    }
    FILE *file = matrix_file("coordinate real general\n3 3 3\n1 1 1\n3 3 1\n", path, sizeof path);
    qn_sharded_load(cluster, path, &AS_MTX);
    assert_error(ctx, QN_ERROR_FORMAT, "it has 2 of its 3 entries");
    (void)fclose(file);
}

static void matrix_files_load_as_on_one_device(void **state)
{
    (void)state;
    on_each_size(check_matrix_files);
}

static void a_rank_keeps_only_its_rows_of_a_matrix_file(void **state)
{
    enum { ROWS = 30000, ROW_BYTES = 16 };
    char path[40];
    FILE *file = matrix_file("coordinate real general\n30000 30000 30000\n", path, sizeof path);
    for (int row = ROWS; row > 0; row--)
        assert_true(fprintf(file, "%d %d 1\n", row, row) > 0);
    assert_int_equal(fflush(file), 0);
    qn_sharded a = qn_sharded_load(*state, path, &AS_MTX);
    (void)fclose(file);
    qn_eval(qn_sparse_values(a.local));
    uint64_t share = (uint64_t)qn_len(a.local) * ROW_BYTES;
    assert_int_equal(qn_sharded_shape(a).dims[0], ROWS);
    assert_in_range(stats_of(qn_cluster_context(*state)).peak_bytes, share, share * 5 / 4 + 4096);
}

int run_size_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_reach_the_array),
        cmocka_unit_test(views_that_move_rows_see_later_writes),
        cmocka_unit_test(a_kernels_write_to_moved_rows_is_not_lost_unseen),
        cmocka_unit_test(matrix_files_load_as_on_one_device),
        CLUSTER_TEST(a_rank_keeps_only_its_rows_of_a_matrix_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
