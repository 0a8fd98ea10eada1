/* Handles, scopes and the sticky error. */
#include "support.h"

#include <math.h>
#include <string.h>

static void released_handle_is_an_error(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2);
    qn_free(a);
    qn_array reuser = FLOATS(ctx, 3);
    assert_int_equal(reuser.slot, a.slot);
    qn_array result = qn_add(a, reuser);
    assert_int_equal(result.generation, 0);
    assert_ptr_equal(qn_context_of(result), ctx);
    assert_error(ctx, QN_ERROR_HANDLE, "qn_add: the array was released");
    qn_free(a);
    assert_error(ctx, QN_ERROR_HANDLE, "released");
    qn_free(result);
    assert_values(reuser, 3);
}

static void empty_and_forged_handles(void **state)
{
    qn_context *ctx = *state;
    qn_array nothing = {0}, a = FLOATS(ctx, 1);
    assert_null(qn_sum(qn_sqrt(qn_transpose(nothing))).context);
    assert_true(isnan(qn_item(nothing)));
    assert_string_equal(qn_format(nothing, NULL), "");
    assert_null(qn_zeros(NULL, QN_F32, QN_SHAPE(1)).context);
    qn_add(nothing, a);
    assert_error(ctx, QN_ERROR_HANDLE, "empty");
    qn_matmul(nothing, a);
    assert_error(ctx, QN_ERROR_HANDLE, "empty");
    qn_sum((qn_array){ctx, 4000000000U, 7});
    assert_error(ctx, QN_ERROR_HANDLE, "qn_sum");
}

static void foreign_handle_is_an_error(void **state)
{
    qn_context *ctx = *state, *other = qn_open_sibling(ctx);
    qn_add(FLOATS(ctx, 1), FLOATS(other, 2));
    assert_error(ctx, QN_ERROR_HANDLE, "qn_share");
    assert_int_equal(qn_close(other), QN_OK);
}

static void scopes_release_what_they_hold(void **state)
{
    qn_context *ctx = *state;
    qn_scope outer = qn_scope_begin(ctx);
    qn_array dropped = FLOATS(ctx, 1), kept = qn_keep(FLOATS(ctx, 2));
    qn_scope inner = qn_scope_begin(ctx);
    qn_array sum = qn_scope_return(outer, qn_add(dropped, kept));
    assert_int_equal(stats_of(ctx).live_handles, 2);
    assert_values(sum, 3);
    assert_values(kept, 2);
    qn_size(dropped);
    assert_error(ctx, QN_ERROR_HANDLE, "released");
    qn_scope_reset(inner);
    assert_error(ctx, QN_ERROR_HANDLE, "the scope has ended");
}

static void count_errors(qn_status status, const char *message, void *user)
{
    *(int *)user += status == QN_ERROR_SHAPE && strstr(message, "broadcast");
}

static void first_error_sticks(void **state)
{
    qn_context *ctx = *state;
    int seen = 0;
    qn_error_observe(ctx, count_errors, &seen);
    qn_array a = qn_ones(ctx, QN_F32, QN_SHAPE(3, 4)), b = qn_ones(ctx, QN_F32, QN_SHAPE(5));
    qn_add(a, b);
    assert_int_equal(qn_index(a, 0, 99).generation, 0);
    assert_true(isnan(qn_item(qn_sum(a))));
    qn_free(b);
    assert_int_equal(stats_of(ctx).live_handles, 1);
    assert_int_equal(seen, 1);
    assert_error(ctx, QN_ERROR_SHAPE, "qn_add: shapes (3, 4) and (5,) do not broadcast");
    assert_int_equal(qn_dim(a, -1), 4);
}

static void skipped_write_invalidates_its_target(void **state)
{
    qn_context *ctx = *state;
    qn_array x = FLOATS(ctx, 1, 2), y = FLOATS(ctx, 3, 4);
    qn_assign(x, FLOATS(ctx, 1, 2, 3));
    assert_error(ctx, QN_ERROR_SHAPE, "does not fit");
    assert_values(x, 1, 2);
    qn_assign(x, qn_add(x, FLOATS(ctx, 1, 2, 3)));
    assert_error(ctx, QN_ERROR_SHAPE, "qn_add");
    qn_negative(x);
    assert_error(ctx, QN_ERROR_HANDLE, "invalid");
    qn_assign(x, y);
    assert_values(x, 3, 4);
}

static void failed_open_holds_its_reason(void **state)
{
    (void)state;
    qn_context *ctx = qn_open("no such device");
    assert_int_equal(qn_ones(ctx, QN_F32, QN_SHAPE(2)).generation, 0);
    qn_error_clear(ctx);
    assert_error(ctx, QN_ERROR_NO_DEVICE, "no such device");
    assert_int_equal(qn_close(ctx), QN_ERROR_NO_DEVICE);
}

static void items_are_exact_or_refused(void **state)
{
    qn_context *ctx = *state;
    qn_array odd = qn_scalar_int(ctx, ((int64_t)1 << 53) + 1), pair = qn_scalar_complex(ctx, 1, 2);
    assert_true(isnan(qn_item(odd)));
    assert_error(ctx, QN_ERROR_TYPE, "qn_item_int");
    assert_int_equal(qn_item_int(odd), ((int64_t)1 << 53) + 1);
    assert_true(qn_item_uint(qn_scalar_uint(ctx, UINT64_MAX)) == UINT64_MAX);
    qn_item(pair);
    assert_error(ctx, QN_ERROR_TYPE, "qn_item_complex");
    double real, imag;
    qn_item_complex(pair, &real, &imag);
    assert_true(real == 1 && imag == 2);
    qn_item_int(qn_scalar(ctx, 1.5));
    assert_error(ctx, QN_ERROR_TYPE, "1.5");
    qn_item(FLOATS(ctx, 1, 2));
    assert_error(ctx, QN_ERROR_SHAPE, "(2,)");
}

static void bad_shapes_and_sizes_are_refused(void **state)
{
    qn_context *ctx = *state;
    float data[2] = {0};
    qn_zeros(ctx, QN_F32, QN_SHAPE(-1, -1));
    assert_error(ctx, QN_ERROR_SHAPE, "(-1, -1)");
    qn_zeros(ctx, QN_F32, QN_SHAPE((int64_t)1 << 40, (int64_t)1 << 40));
    assert_error(ctx, QN_ERROR_SHAPE, "1099511627776");
    qn_zeros(ctx, QN_F32, QN_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1));
    assert_error(ctx, QN_ERROR_SHAPE, "16");
    qn_zeros(ctx, (qn_dtype)99, QN_SHAPE(1));
    assert_error(ctx, QN_ERROR_TYPE, "99");
    qn_from_host(ctx, QN_F32, QN_SHAPE(3), data, sizeof data);
    assert_error(ctx, QN_ERROR_ARGUMENT, "12 bytes");
    qn_to_host(FLOATS(ctx, 1, 2, 3), QN_F32, data, sizeof data);
    assert_error(ctx, QN_ERROR_ARGUMENT, "room for 8");
}

static void formulas_take_names_from_their_arguments(void **state)
{
    qn_context *ctx = *state;
    struct {
        qn_array u;
    } self = {FLOATS(ctx, 5)};
    qn_array b = FLOATS(ctx, 1), r = b;
    int calls = 0, pi = 3;
    assert_values(QN_EXPR("$1", self.u), 5);
    assert_values(QN_EXPR("$2 + pi", ctx, ++calls, pi), 4);
    assert_int_equal(calls, 1);
    QN_EXPR("b + rr", b, r);
    assert_non_null(strstr(qn_error_message(ctx), "test_handles.c:"));
    assert_error(ctx, QN_ERROR_FORMULA,
                 ": unknown name 'rr' at column 5 of \"b + rr\" (passed: b, r)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(released_handle_is_an_error),
        CONTEXT_TEST(empty_and_forged_handles),
        CONTEXT_TEST(foreign_handle_is_an_error),
        CONTEXT_TEST(scopes_release_what_they_hold),
        CONTEXT_TEST(first_error_sticks),
        CONTEXT_TEST(skipped_write_invalidates_its_target),
        cmocka_unit_test(failed_open_holds_its_reason),
        CONTEXT_TEST(items_are_exact_or_refused),
        CONTEXT_TEST(bad_shapes_and_sizes_are_refused),
        CONTEXT_TEST(formulas_take_names_from_their_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
