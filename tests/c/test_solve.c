/* Solvers on operators: callbacks, progress, memory, and a system that several contexts share. */
#include "support.h"

#include <pthread.h>
#include <string.h>

enum { SIZE = 24, PROCESSES = 3, MOST_SUMS = 64 };

static const qn_solve_method METHODS[] = {QN_METHOD_JACOBI, QN_METHOD_CG, QN_METHOD_BICGSTAB,
                                          QN_METHOD_GMRES, QN_METHOD_LSQR};
enum { METHOD_COUNT = sizeof METHODS / sizeof METHODS[0] };

/* A symmetric tridiagonal matrix. The callbacks work on the host, and so compile nothing. */
static float diagonal_at(int row)
{
    return 3 + (float)(row % 4);
}

static float row_times(int row, const float *x)
{
    return diagonal_at(row) * x[row] - (row > 0 ? x[row - 1] : 0) -
           (row + 1 < SIZE ? x[row + 1] : 0);
}

static qn_array vector_of(qn_context *ctx, const float *values, int count)
{
    return qn_from_host(ctx, QN_F32, QN_SHAPE(count), values, (size_t)count * sizeof *values);
}

typedef struct meeting {
    pthread_barrier_t barrier;
    float x[SIZE];
    double sums[PROCESSES][MOST_SUMS];
} meeting;

/* The rows from `first` up to `end`, alone or with others at a meeting. */
typedef struct process {
    qn_context *ctx;
    meeting *others;
    int rank, first, end;
    int products, failing_product;
    int64_t stop_at;
    bool preconditions;
    qn_solve_options options;
    qn_solve_result result;
    qn_array kept;
    float x[SIZE], seen[SIZE];
} process;

static void meet(const process *self)
{
    if (self->others)
        pthread_barrier_wait(&self->others->barrier);
}

static qn_array apply(qn_array x, void *user)
{
    process *self = user;
    float own[SIZE] = {0}, y[SIZE], *whole = self->others ? self->others->x : own;
    if (++self->products == self->failing_product)
        qn_error_raise(self->ctx, QN_ERROR_FILE, "the operator gave up");
    qn_to_host(x, QN_F32, whole + self->first, (size_t)(self->end - self->first) * sizeof *whole);
    meet(self);
    for (int row = self->first; row < self->end; row++)
        y[row] = row_times(row, whole);
    meet(self);
    if (self->products == 2) {
        self->kept = qn_keep(qn_copy(x));
        memcpy(self->seen, own, sizeof own);
    }
    return vector_of(self->ctx, y + self->first, self->end - self->first);
}

static qn_array precondition(qn_array r, void *user)
{
    const process *self = user;
    float z[SIZE] = {0};
    qn_to_host(r, QN_F32, z, sizeof z);
    for (int row = self->first; row < self->end; row++)
        z[row - self->first] /= diagonal_at(row);
    return vector_of(self->ctx, z, self->end - self->first);
}

static void combine(double *sums, size_t count, void *user)
{
    const process *self = user;
    memcpy(self->others->sums[self->rank], sums, count * sizeof *sums);
    meet(self);
    for (size_t i = 0; i < count; i++) {
        sums[i] = 0;
        for (int rank = 0; rank < PROCESSES; rank++)
            sums[i] += self->others->sums[rank][i];
    }
    meet(self);
}

static bool watch(const qn_solve_progress *progress, void *user)
{
    process *self = user;
    qn_to_host(qn_solve_iterate(progress), QN_F32, self->seen, sizeof self->seen);
    return progress->iterations != self->stop_at;
}

/* The solution is 1, 2, 3, ... */
static void *solve(void *user)
{
    process *self = user;
    float truth[SIZE], b[SIZE], diagonal[SIZE];
    for (int row = 0; row < SIZE; row++)
        truth[row] = (float)row + 1;
    for (int row = 0; row < SIZE; row++) {
        b[row] = row_times(row, truth);
        diagonal[row] = diagonal_at(row);
    }
    int count = self->end - self->first;
    const qn_linear_operator a = {sizeof a,
                                  count,
                                  count,
                                  QN_F32,
                                  apply,
                                  apply,
                                  vector_of(self->ctx, diagonal + self->first, count),
                                  self->others ? combine : NULL,
                                  self};
    self->options.size = sizeof self->options;
    self->options.precondition = self->preconditions ? precondition : NULL;
    self->options.precondition_user = self->options.progress_user = self;
    self->result.size = sizeof self->result;
    qn_array x = qn_solve_operator(&a, vector_of(self->ctx, b + self->first, count), &self->options,
                                   &self->result);
    qn_to_host(x, QN_F32, self->x, sizeof self->x);
    return NULL;
}

static void assert_solved(const process *self)
{
    assert_ok(self->ctx);
    assert_int_equal(self->result.reason, QN_SOLVE_CONVERGED);
    for (int row = self->first; row < self->end; row++)
        assert_float_equal(self->x[row - self->first], row + 1, 4e-3);
}

static bool takes_preconditioner(qn_solve_method method)
{
    return method != QN_METHOD_JACOBI && method != QN_METHOD_LSQR;
}

static void an_argument_that_a_callback_keeps_does_not_change(void **state)
{
    for (int i = 0; i < METHOD_COUNT; i++) {
        process alone = {*state, .end = SIZE, .options.method = METHODS[i]};
        float kept[SIZE];
        solve(&alone);
        assert_solved(&alone);
        qn_to_host(alone.kept, QN_F32, kept, sizeof kept);
        assert_memory_equal(kept, alone.seen, sizeof kept);
    }
}

static void progress_sees_the_iterate_and_can_stop(void **state)
{
    for (int i = 0; i < METHOD_COUNT; i++) {
        const process start = {*state, .end = SIZE,
                               .preconditions = takes_preconditioner(METHODS[i]),
                               .options.method = METHODS[i]};
        process unwatched = start, watched = start, stopped = start, resumed = start;
        watched.options.progress = stopped.options.progress = watch;
        stopped.options.progress_interval = stopped.stop_at = 2;
        solve(&unwatched);
        solve(&watched);
        assert_memory_equal(watched.x, unwatched.x, sizeof watched.x);
        solve(&stopped);
        assert_int_equal(stopped.result.reason, QN_SOLVE_STOPPED);
        assert_int_equal(stopped.result.iterations, 2);
        assert_memory_equal(stopped.x, stopped.seen, sizeof stopped.x);
        resumed.options.guess = vector_of(*state, stopped.seen, SIZE);
        solve(&resumed);
        assert_solved(&resumed);
        assert_float_equal(resumed.result.history[0], stopped.result.relative_residual, 1e-6);
    }
}

static void iterations_allocate_nothing(void **state)
{
    qn_context *ctx = *state;
    qn_array a = QN_EXPR("diags([-1, 2, -1], [-1, 0, 1], shape=(500, 500), dtype=float32)", ctx);
    qn_array b = qn_eval(qn_ones(ctx, QN_F32, QN_SHAPE(500)));
    uint64_t requests[3], launches = 0;
    for (int i = 0; i < 3; i++) {
        const qn_solve_options options = {sizeof options, QN_METHOD_CG,
                                          .max_iterations = i == 2 ? 200 : 2};
        qn_context_reset_stats(ctx);
        qn_solve(a, b, &options, NULL);
        requests[i] = stats_of(ctx).allocations + stats_of(ctx).pool_hits;
        launches = stats_of(ctx).launches;
    }
    assert_int_equal(requests[2], requests[1]);
    assert_in_range(launches, 3 * 200, 5 * 200 + 20);
}

static void a_preconditioner_serves_many_solves(void **state)
{
    qn_context *ctx = *state;
    qn_scope scope = qn_scope_begin(ctx);
    qn_array a = QN_EXPR("diags([-1, 2, -1], [-1, 0, 1], shape=(200, 200), dtype=float32)", ctx);
    qn_array b = qn_keep(QN_EXPR("a @ ones(200, float32)", a)), kept = qn_keep(qn_copy(a));
    qn_preconditioner m =
        qn_preconditioner_keep(qn_preconditioner_create(a, QN_PRECONDITION_MULTIGRID, NULL));
    qn_scope_end(scope);
    qn_preconditioner_info info = {sizeof info};
    qn_preconditioner_describe(m, &info);
    assert_int_equal(info.levels, 2);

    const qn_solve_options options = {sizeof options, QN_METHOD_CG, .preconditioner = m};
    qn_solve_result result = {sizeof result};
    for (int i = 0; i < 2; i++) {
        qn_context_reset_stats(ctx);
        qn_solve(kept, b, &options, &result);
        assert_true(result.converged && result.preconditioner == QN_PRECONDITION_MULTIGRID);
        assert_in_range(result.iterations, 1, 8);
        assert_in_range(stats_of(ctx).uploaded_bytes, 0, 4096);
    }
    qn_preconditioner_apply(m, FLOATS(ctx, 1, 2));
    assert_error(ctx, QN_ERROR_SHAPE, "takes a vector of 200");
    qn_preconditioner_free(m);
    qn_solve(kept, b, &options, &result);
    assert_error(ctx, QN_ERROR_HANDLE, "preconditioner");
    qn_preconditioner_create(kept, QN_PRECONDITION_DIAGONAL, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "must be QN_PRECONDITION_MULTIGRID");
}

static bool keep_iterate(const qn_solve_progress *progress, void *kept)
{
    *(qn_array *)kept = qn_keep(qn_solve_iterate(progress));
    return false;
}

static void progress_sees_x_in_its_own_units(void **state)
{
    qn_context *ctx = *state;
    qn_array a = QN_EXPR("csr_array(array([[4e8, 1e4], [1e4, 4]], float32))", ctx), seen;
    qn_solve_options options = {sizeof options, .progress = keep_iterate, .progress_user = &seen};
    qn_solve_result result = {sizeof result};
    qn_array x = qn_solve(a, FLOATS(ctx, 1e4F, 3), &options, &result);
    assert_true(result.reason == QN_SOLVE_STOPPED && result.scaling);
    assert_true(qn_item(QN_EXPR("all(x == seen)", x, seen)) == 1);
    options.flags = QN_SOLVE_PROGRESS_OPTIONAL;
    qn_solve(a, FLOATS(ctx, 1e4F, 3), &options, &result);
    assert_true(result.converged && result.method == QN_METHOD_LU);
}

static qn_array too_short(qn_array x, void *user)
{
    (void)user;
    return qn_slice(x, 0, 1, QN_NONE, 1);
}

static void bad_operators_are_named(void **state)
{
    qn_context *ctx = *state;
    qn_array b = FLOATS(ctx, 1, 2, 3);
    qn_linear_operator a = {sizeof a, 3, 3, .apply = too_short};
    qn_solve_options options = {sizeof options, QN_METHOD_CG};
    qn_solve_result result = {sizeof result, .converged = true};
    qn_solve_operator(&a, b, &options, &result);
    assert_error(ctx, QN_ERROR_SHAPE, "qn_solve_operator: the operator gave shape (2,)");
    assert_false(result.converged);
    options.method = QN_METHOD_LSQR;
    qn_solve_operator(&a, b, &options, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "lsqr needs the operator's adjoint");
    options.method = QN_METHOD_JACOBI;
    qn_solve_operator(&a, b, &options, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "jacobi needs the operator's diagonal");
    qn_solve_operator(NULL, b, NULL, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "the operator is NULL");
}

static void a_sparse_matrix_cannot_be_changed(void **state)
{
    qn_context *ctx = *state, *sibling = qn_open_sibling(ctx);
    qn_array values = FLOATS(ctx, 1, 2);
    qn_array a = QN_EXPR("csr_array((values, ([1, 3], [0, 2])), shape=(4, 4))", values);
    qn_fill(a, 1);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "qn_fill: a sparse matrix does not take");
    qn_array b = qn_sparse_with_values(a, values);
    qn_fill(values, 7);
    qn_fill(qn_sparse_values(b), 7);
    qn_fill(qn_sparse_columns(b), 0);
    qn_array shared = qn_share(b, sibling);
    assert_values(qn_matmul(shared, FLOATS(sibling, 1, 1, 3, 1)), 0, 1, 0, 6);
    assert_int_equal(qn_close(sibling), QN_OK);
}

/* The middle process has no rows. */
static void share_out(process *all, qn_context *ctx, meeting *others, const process *model)
{
    static const int STARTS[] = {0, 7, 7, SIZE};
    for (int rank = 0; rank < PROCESSES; rank++) {
        all[rank] = *model;
        all[rank].ctx = qn_open_sibling(ctx);
        all[rank].others = others;
        all[rank].rank = rank;
        all[rank].first = STARTS[rank];
        all[rank].end = STARTS[rank + 1];
    }
}

static void solve_together(process *all)
{
    pthread_t threads[PROCESSES];
    pthread_barrier_init(&all->others->barrier, NULL, PROCESSES);
    for (int rank = 0; rank < PROCESSES; rank++)
        assert_int_equal(pthread_create(&threads[rank], NULL, solve, &all[rank]), 0);
    for (int rank = 0; rank < PROCESSES; rank++)
        pthread_join(threads[rank], NULL);
    pthread_barrier_destroy(&all->others->barrier);
}

static void processes_reach_the_result_of_one(void **state)
{
    for (int i = 0; i < 2 * METHOD_COUNT; i++) {
        process all[PROCESSES],
            alone = {*state, .end = SIZE, .preconditions = i % 2, .options.method = METHODS[i / 2]};
        meeting others;
        if (alone.preconditions && !takes_preconditioner(alone.options.method))
            continue;
        share_out(all, *state, &others, &alone);
        solve(&alone);
        solve_together(all);
        for (int rank = 0; rank < PROCESSES; rank++) {
            assert_solved(&all[rank]);
            assert_int_equal(all[rank].result.iterations, alone.result.iterations);
            assert_true(all[rank].result.relative_residual == all[0].result.relative_residual);
            qn_close(all[rank].ctx);
        }
    }
}

/* The error comes before the solve, or in one of its first products. The last method is AUTO. */
static void one_process_stops_or_fails_them_all(void **state)
{
    for (int i = 0; i < 4 * (METHOD_COUNT + 1); i++) {
        qn_solve_method method = i / 4 < METHOD_COUNT ? METHODS[i / 4] : QN_METHOD_AUTO;
        process all[PROCESSES], model = {.options = {.method = method, .progress = watch}};
        meeting others;
        int failing = i % 4;
        share_out(all, *state, &others, &model);
        all[2].stop_at = 3;
        all[1].failing_product = failing < 3 ? failing : 0;
        if (!failing)
            qn_error_raise(all[1].ctx, QN_ERROR_FILE, "the operator gave up");
        solve_together(all);
        for (int rank = 0; rank < PROCESSES; rank++) {
            assert_int_equal(all[rank].result.reason,
                             failing == 3 ? QN_SOLVE_STOPPED : QN_SOLVE_FAILED);
            if (failing < 3)
                assert_error(all[rank].ctx, rank == 1 ? QN_ERROR_FILE : QN_ERROR_DEVICE,
                             rank == 1 ? "gave up" : "another process");
            assert_int_equal(qn_close(all[rank].ctx), QN_OK);
        }
    }
}

/* One context serves all the tests, so that each kernel is built once. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_argument_that_a_callback_keeps_does_not_change),
        cmocka_unit_test(progress_sees_the_iterate_and_can_stop),
        cmocka_unit_test(iterations_allocate_nothing),
        cmocka_unit_test(a_preconditioner_serves_many_solves),
        cmocka_unit_test(progress_sees_x_in_its_own_units),
        cmocka_unit_test(bad_operators_are_named),
        cmocka_unit_test(a_sparse_matrix_cannot_be_changed),
        cmocka_unit_test(processes_reach_the_result_of_one),
        cmocka_unit_test(one_process_stops_or_fails_them_all),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
