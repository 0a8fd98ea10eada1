/* What bindings for other languages build on: calls by name, aliases, literals and callbacks. */
#include "support.h"

#include <string.h>

static qn_value number(qn_context *ctx, int64_t value, const char *keyword)
{
    return (qn_value){QN_TERM_ARRAY, .array = qn_scalar_int(ctx, value), .keyword = keyword};
}

static qn_value call(qn_context *ctx, const char *name, const qn_value *arguments, size_t count)
{
    qn_value result;
    qn_function_call(ctx, (size_t)qn_function_find(name), arguments, count, &result);
    return result;
}

static void every_name_is_found_at_its_index(void **state)
{
    (void)state;
    qn_function_info info = {sizeof info};
    size_t count = 0;
    for (; qn_function_describe(count, &info); count++)
        assert_int_equal(qn_function_find(info.name), count);
    for (size_t i = 0; qn_function_alias(i); i++)
        assert_in_range(qn_function_find(qn_function_alias(i)), 0, count - 1);
    assert_int_equal(qn_function_find("absolute"), qn_function_find("abs"));
    assert_int_equal(qn_function_find("no such"), -1);
    assert_int_equal(qn_function_find(""), -1);
    assert_int_equal(qn_function_find(NULL), -1);
}

static void calls_take_lists_and_keywords_and_give_tuples(void **state)
{
    qn_context *ctx = *state;
    const qn_value items[] = {number(ctx, 3, NULL), number(ctx, 1, NULL), number(ctx, 2, NULL)};
    const qn_value arguments[] = {{QN_TERM_LIST, .items = items, .count = 3},
                                  number(ctx, 2, "k"),
                                  {QN_TERM_STRING, .text = "smallest", .keyword = "mode"}};
    const uint64_t handles = stats_of(ctx).live_handles;
    qn_scope scope = qn_scope_begin(ctx);
    const qn_value result = call(ctx, "top_k", arguments, 3);
    assert_int_equal(result.kind, QN_TERM_TUPLE);
    assert_int_equal(result.count, 2);
    assert_values(result.items[0].array, 1, 2);
    assert_values(result.items[1].array, 1, 2);
    qn_scope_end(scope);
    assert_int_equal(stats_of(ctx).live_handles, handles);
}

static void a_result_has_a_handle_of_its_own(void **state)
{
    qn_context *ctx = *state;
    const qn_value a = {QN_TERM_ARRAY, .array = FLOATS(ctx, 1, 2)};
    qn_free(call(ctx, "array", &a, 1).array);
    assert_values(a.array, 1, 2);
}

static void bad_calls_are_refused(void **state)
{
    qn_context *ctx = *state;
    qn_value circle = {QN_TERM_LIST, .items = &circle, .count = 1};
    assert_int_equal(call(ctx, "array", &circle, 1).kind, QN_TERM_NONE);
    assert_error(ctx, QN_ERROR_LIMIT, "levels");
    call(ctx, "no such", NULL, 0);
    assert_error(ctx, QN_ERROR_ARGUMENT, "no function");
    call(ctx, "sin", NULL, 1);
    assert_error(ctx, QN_ERROR_ARGUMENT, "NULL");
    call(ctx, "sin", &(qn_value){(qn_term_kind)99}, 1);
    assert_error(ctx, QN_ERROR_ARGUMENT, "kind");
    call(ctx, "sin", &(qn_value){QN_TERM_ARRAY}, 1);
    assert_error(ctx, QN_ERROR_HANDLE, "empty");
    call(ctx, "sin", (qn_value[]){number(ctx, 1, "angle")}, 1);
    assert_error(ctx, QN_ERROR_FORMULA, "sin: there is no parameter 'angle'");
}

static void an_alias_shares_storage_and_outlives_the_first_handle(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2), alias = qn_alias(a);
    assert_true(qn_shares_storage(alias, qn_index(a, 0, 1)));
    assert_false(qn_shares_storage(alias, qn_copy(a)));
    qn_fill(a, 7);
    qn_free(a);
    assert_values(alias, 7, 7);
}

static void a_literal_exponent_is_a_product(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 3, -2);
    qn_explain_begin(ctx);
    assert_values(qn_power(a, qn_literal(qn_scalar(ctx, 2))), 9, 4);
    assert_non_null(strstr(qn_explain_end(ctx), "fuses square"));
    assert_true(qn_shares_storage(a, qn_literal(a)));
}

static void square(qn_context *ctx, const qn_array *inputs, qn_array *outputs, void *is_released)
{
    (void)ctx;
    assert_false(*(bool *)is_released);
    outputs[0] = qn_square(inputs[0]);
}

static void note_release(void *is_released)
{
    *(bool *)is_released = true;
}

static void a_body_is_released_after_the_last_gradient_through_it(void **state)
{
    qn_context *ctx = *state;
    bool is_released = false;
    qn_scope scope = qn_scope_begin(ctx);
    qn_routine routine = qn_compile(ctx, square, 1, 1, &is_released);
    qn_routine_on_release(routine, note_release);
    qn_array x = qn_watch(FLOATS(ctx, 2)), y;
    qn_routine_repeat(routine, 2, &x, &y);
    qn_routine_on_release(routine, note_release);
    assert_error(ctx, QN_ERROR_ARGUMENT, "one function");
    qn_routine_free(routine);
    qn_array slope = qn_grad(y, x);
    qn_free(y);
    assert_values(qn_grad(slope, x), 48);
    qn_scope_end(scope);
    assert_true(is_released);
}

static bool count_and_give_up(qn_wait_phase phase, void *counts)
{
    ((int *)counts)[phase]++;
    return false;
}

static void a_wait_can_be_given_up(void **state)
{
    qn_context *ctx = *state;
    int counts[3] = {0};
    qn_array peak = {ctx};
    qn_wait_observe(ctx, count_and_give_up, counts);
    /* The work grows until it takes the device long enough for the callback to be asked. */
    for (int64_t n = 1 << 12; !qn_error(ctx) && n < INT64_C(1) << 40; n *= 4) {
        peak = qn_eval(qn_max(qn_sin(qn_linspace(ctx, QN_F32, 0, 4, n))));
        qn_finish(ctx);
    }
    qn_wait_observe(ctx, NULL, NULL);
    assert_error(ctx, QN_ERROR_INTERRUPTED, "given up");
    assert_int_equal(counts[QN_WAIT_CONTINUE], 1);
    assert_int_equal(counts[QN_WAIT_BEGIN], counts[QN_WAIT_END]);
    assert_near(peak, 1e-5, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_is_found_at_its_index),
        CONTEXT_TEST(calls_take_lists_and_keywords_and_give_tuples),
        CONTEXT_TEST(a_result_has_a_handle_of_its_own),
        CONTEXT_TEST(bad_calls_are_refused),
        CONTEXT_TEST(an_alias_shares_storage_and_outlives_the_first_handle),
        CONTEXT_TEST(a_literal_exponent_is_a_product),
        CONTEXT_TEST(a_body_is_released_after_the_last_gradient_through_it),
        CONTEXT_TEST(a_wait_can_be_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
