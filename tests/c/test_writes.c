/* Writes, and what earlier expressions, copies and the host see of them. */
#include "support.h"

static void expressions_see_old_contents(void **state)
{
    qn_context *ctx = *state;
    qn_array x = FLOATS(ctx, 1, 2, 3), negated = qn_negative(x), copy = qn_copy(x),
             tail = qn_slice(x, 0, 1, QN_NONE, 1);
    qn_fill(tail, 9);
    assert_values(negated, -1, -2, -3);
    assert_values(copy, 1, 2, 3);
    assert_values(x, 1, 9, 9);
    qn_assign(x, negated);
    assert_values(tail, -2, -3);
    qn_fill(qn_index(negated, 0, 0), 7);
    assert_values(x, -1, -2, -3);
}

static void overlap_is_safe(void **state)
{
    qn_context *ctx = *state;
    qn_array x = qn_reshape(FLOATS(ctx, 1, 2, 3, 4), QN_SHAPE(2, 2)), a = qn_copy(x),
             row = FLOATS(ctx, 1, 2, 3, 4);
    qn_assign(x, qn_add(x, qn_transpose(x)));
    assert_values(x, 2, 5, 5, 8);
    qn_assign(a, qn_matmul(a, a));
    assert_values(a, 7, 10, 15, 22);
    qn_assign(qn_slice(row, 0, 1, QN_NONE, 1), qn_slice(row, 0, QN_NONE, -1, 1));
    assert_values(row, 1, 1, 2, 3);
}

static void broadcast_view_refuses_writes(void **state)
{
    qn_context *ctx = *state;
    qn_array one = FLOATS(ctx, 1), many = qn_broadcast_to(one, QN_SHAPE(1000));
    qn_assign(many, qn_add(many, qn_scalar(ctx, 1)));
    assert_error(ctx, QN_ERROR_ARGUMENT, "read-only");
    assert_values(one, 1);
}

static void whole_assignment_moves_nothing(void **state)
{
    qn_context *ctx = *state;
    qn_array x = FLOATS(ctx, 1, 2), y = FLOATS(ctx, 3, 4);
    qn_context_reset_stats(ctx);
    qn_assign(x, y);
    assert_int_equal(stats_of(ctx).launches + stats_of(ctx).allocations, 0);
    assert_values(x, 3, 4);
}

static void dead_temporaries_cost_no_launches(void **state)
{
    qn_context *ctx = *state;
    qn_array x = FLOATS(ctx, 1, 2, 3);
    for (int i = 0; i < 5; i++)
        qn_multiply(x, qn_scalar(ctx, i));
    qn_fill(qn_slice(x, 0, 1, 3, 1), 0);
    assert_int_equal(stats_of(ctx).launches, 1);
}

static void small_reader_saves_the_copy(void **state)
{
    qn_context *ctx = *state;
    qn_array x = qn_eval(qn_ones(ctx, QN_F32, QN_SHAPE(1 << 20)));
    qn_context_reset_stats(ctx);
    qn_assign(qn_index(x, 0, 1), qn_negative(qn_index(x, 0, 0)));
    assert_in_range(stats_of(ctx).peak_bytes, 4 << 20, 5 << 20);
    assert_values(qn_slice(x, 0, 0, 3, 1), 1, -1, 1);
}

static void host_memory_is_free_after_upload(void **state)
{
    float data[] = {1, 2, 3};
    qn_array a = qn_from_host(*state, QN_F32, QN_SHAPE(3), data, sizeof data);
    data[0] = data[1] = data[2] = 0;
    assert_values(a, 1, 2, 3);
}

static void wrapped_memory_is_written_in_place(void **state)
{
    qn_context *ctx = *state;
    float data[5] = {0, 1, 2, 3, 4};
    qn_array a = qn_wrap_host(ctx, QN_F32, QN_SHAPE(4), data + 1, 4 * sizeof(float));
    qn_array before = qn_copy(a), pending = qn_negative(a);
    qn_assign(a, qn_add(a, a));
    assert_ptr_equal(qn_map(a, QN_MAP_READ | QN_MAP_WRITE), data + 1);
    assert_true(data[1] == 2 && data[4] == 8);
    data[1] = 5;
    qn_negative(a);
    assert_error(ctx, QN_ERROR_HANDLE, "mapped");
    qn_unmap(a);
    assert_values(a, 5, 4, 6, 8);
    assert_values(before, 1, 2, 3, 4);
    assert_values(pending, -1, -2, -3, -4);
    qn_free(a);
}

static void mapping_for_writing_spares_copies(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2, 3), copy = qn_copy(a), tail = qn_slice(a, 0, 1, 3, 1);
    float *values = qn_map(tail, QN_MAP_WRITE);
    for (int i = 0; values && i < 2; i++)
        values[i] = 7;
    qn_unmap(tail);
    assert_values(a, 1, 7, 7);
    assert_values(copy, 1, 2, 3);
    assert_null(qn_map(qn_flip(a), QN_MAP_READ));
    assert_error(ctx, QN_ERROR_ARGUMENT, "row order");
}

static void value_that_was_read_stays_usable(void **state)
{
    qn_context *ctx = *state;
    qn_array total = qn_sum(FLOATS(ctx, 1, 2)),
             pending = qn_copy(qn_reshape(total, QN_SHAPE(1, 1)));
    assert_values(total, 3);
    assert_values(qn_sum(FLOATS(ctx, 5, 6)), 11);
    assert_values(qn_eval(pending), 3);
    assert_values(total, 3);
    assert_false(qn_is_weak(total));
}

static void shared_arrays_are_snapshots(void **state)
{
    qn_context *ctx = *state, *others[] = {qn_open_sibling(ctx), qn_open(NULL)};
    for (int i = 0; i < 2; i++) {
        qn_array a = FLOATS(ctx, 1, 2), there = qn_share(a, others[i]);
        if (i == 0)
            assert_int_equal(stats_of(others[i]).allocations, 0);
        qn_fill(qn_index(a, 0, 0), 9);
        assert_values(a, 9, 2);
        qn_free(a);
        FLOATS(ctx, 0, 0);
        assert_values(there, 1, 2);
        qn_array back = qn_share(there, ctx);
        assert_int_equal(qn_close(others[i]), QN_OK);
        assert_values(back, 1, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(expressions_see_old_contents),
        CONTEXT_TEST(overlap_is_safe),
        CONTEXT_TEST(broadcast_view_refuses_writes),
        CONTEXT_TEST(whole_assignment_moves_nothing),
        CONTEXT_TEST(dead_temporaries_cost_no_launches),
        CONTEXT_TEST(small_reader_saves_the_copy),
        CONTEXT_TEST(host_memory_is_free_after_upload),
        CONTEXT_TEST(wrapped_memory_is_written_in_place),
        CONTEXT_TEST(mapping_for_writing_spares_copies),
        CONTEXT_TEST(value_that_was_read_stays_usable),
        CONTEXT_TEST(shared_arrays_are_snapshots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
