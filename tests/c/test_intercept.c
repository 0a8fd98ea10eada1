/* Formulas whose calls pass through an interceptor. */
#include "support.h"

#include <stdio.h>
#include <string.h>

typedef struct trace {
    char text[200];
} trace;

static void note(qn_call *call, void *user)
{
    trace *seen = user;
    size_t used = strlen(seen->text);
    (void)snprintf(seen->text + used, sizeof seen->text - used, "%s/%d ", qn_call_name(call),
                   qn_call_count(call));
}

static void sees_every_kind_of_call(void **state)
{
    trace seen = {""};
    qn_formula_options options = {sizeof options, .intercept = note, .user = &seen};
    qn_array result = qn_formula_with(*state, "float32(absolute(-ones((2, 3)).T[0, 1:])).sum()",
                                      NULL, 0, &options);
    assert_string_equal(seen.text, "ones/2 transpose/2 []/3 negative/1 abs/1 astype/2 sum/6 ");
    assert_int_equal(qn_dtype_of(result), QN_F32);
}

static const char METRES = 0;

/* Adds `twice`, passes a mark through negation, and changes a marked list. */
static void extend(qn_call *call, void *user)
{
    qn_term *first = qn_call_argument(call, 0);
    if (strcmp(qn_call_name(call), "twice") == 0) {
        assert_null(qn_call_topic(call));
        qn_array a = qn_term_array(call, qn_call_keyword(call, "of"));
        qn_term_set(qn_call_result(call), qn_add(a, a), NULL);
    } else if (strcmp(qn_call_name(call), "negative") == 0) {
        qn_term_set(qn_call_result(call), qn_term_array(call, qn_call_run(call)),
                    qn_term_mark(first));
    } else if (strcmp(qn_call_name(call), "array") == 0 && qn_term_mark(first)) {
        qn_term_set(qn_term_item(first, 0), qn_scalar_int(user, 7), NULL);
    }
}

static qn_array extended(qn_context *ctx, const char *formula, const void **mark)
{
    qn_formula_options options = {sizeof options, .intercept = extend, .user = ctx,
                                  .marks = (const void *[]){&METRES}, .result_mark = mark};
    return qn_formula_with(ctx, formula, (qn_arg[]){qn_arg_int(3)}, 1, &options);
}

static void adds_a_function(void **state)
{
    assert_values(extended(*state, "twice(of=$1) + 1", NULL), 7);
    extended(*state, "thrice($1)", NULL);
    assert_error(*state, QN_ERROR_FORMULA, "unknown function 'thrice'");
}

static void marks_follow_values(void **state)
{
    const void *mark = NULL;
    assert_values(extended(*state, "b = (1, -$1); b[1]", &mark), -3);
    assert_ptr_equal(mark, &METRES);
    assert_values(extended(*state, "$1 + 1", &mark), 4);
    assert_null(mark);
}

static void changed_items_stay_within_the_call(void **state)
{
    assert_values(extended(*state, "[1, $1]", NULL), 7, 3);
    assert_values(extended(*state, "b = [1, $1]; array(b); b[0]", NULL), 1);
}

static void a_context_can_do_without_wide_types(void **state)
{
    (void)state;
    qn_context_options options = {sizeof options, .without = QN_HAS_FLOAT64 | QN_HAS_INT64};
    qn_context *ctx = qn_open_with(&options);
    assert_int_equal(qn_dtype_of(QN_EXPR("arange(3)", ctx)), QN_I32);
    assert_int_equal(qn_dtype_of(QN_EXPR("arange(3) / 2", ctx)), QN_F32);
    assert_int_equal(qn_close(ctx), QN_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(sees_every_kind_of_call),
        CONTEXT_TEST(adds_a_function),
        CONTEXT_TEST(marks_follow_values),
        CONTEXT_TEST(changed_items_stay_within_the_call),
        cmocka_unit_test(a_context_can_do_without_wide_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
