/* History across users' kernels, and history that is very deep. */
#include "support.h"

#include <string.h>

static qn_array doubled(qn_kernel twice, qn_array x)
{
    qn_array y = qn_zeros_like(x);
    QN_LAUNCH(twice, QN_GRID(1), x, y);
    return y;
}

static void doubling_rule(qn_context *ctx, const qn_array *inputs, const qn_array *outputs,
                          const qn_array *cotangents, qn_array *gradients, void *twice)
{
    (void)ctx, (void)inputs, (void)outputs;
    gradients[0] = doubled(*(qn_kernel *)twice, cotangents[0]);
}

static void a_kernel_is_refused_until_it_has_a_rule(void **state)
{
    (void)state;
    qn_context *ctx = qn_open(NULL);
    qn_kernel twice = qn_kernel_from_source(
        ctx, "kernel void twice(global const float *x, global float *y) { *y = 2 * *x; }", "twice");
    qn_array x = qn_watch(qn_full(ctx, QN_F32, QN_SHAPE(1), 3));
    qn_array y = doubled(twice, doubled(twice, x));
    assert_int_equal(qn_error(ctx), QN_OK);
    qn_grad(qn_multiply(y, x), x);
    assert_non_null(strstr(qn_error_message(ctx), "qn_with_gradient"));
    qn_error_clear(ctx);

    y = doubled(twice, x);
    qn_with_gradient(&y, 1, &x, 1, doubling_rule, &twice, &y);
    qn_array slope;
    assert_true(qn_item(qn_value_and_grad(qn_multiply(y, x), &x, 1, &slope)) == 18);
    assert_true(qn_item(slope) == 12);
    assert_int_equal(qn_close(ctx), QN_OK);
}

static void deep_history_is_walked_and_then_freed(void **state)
{
    (void)state;
    qn_context *ctx = qn_open(NULL);
    qn_array start = qn_full(ctx, QN_F32, QN_SHAPE(1), 3), x = qn_watch(start), y = qn_copy(x);
    for (int i = 0; i < 50000; i++) {
        qn_array next = qn_negative(y);
        qn_free(y);
        y = next;
    }
    assert_true(qn_item(qn_grad(y, x)) == 1);
    qn_free(x);
    qn_grad(y, start);
    assert_non_null(strstr(qn_error_message(ctx), "qn_watch"));
    qn_error_clear(ctx);
    assert_int_equal(qn_close(ctx), QN_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_is_refused_until_it_has_a_rule),
        cmocka_unit_test(deep_history_is_walked_and_then_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
