/* History across users' kernels and operators, and history that is very deep. */
#include "gradient/backward.h"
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

/* The operator's matrix is exp(*user), which its callbacks work out anew at each call. */
static qn_array times_matrix(qn_array x, void *user)
{
    return qn_matmul(qn_exp(*(qn_array *)user), x);
}

static qn_array times_adjoint(qn_array y, void *user)
{
    return qn_matmul(y, qn_exp(*(qn_array *)user));
}

static void compare_with_matrix(qn_context *ctx, qn_solve_method method, int rows, int columns)
{
    qn_array logs = qn_watch(
        QN_EXPR("array([[1, 0, -1], [0.5, 1.5, 0], [0, -2, 1]], float32)[:rows, :columns].copy()",
                ctx, rows, columns));
    qn_array b = qn_watch(qn_linspace(ctx, QN_F32, 1, 2, rows));
    const qn_linear_operator a = {sizeof a,     rows,          columns,      QN_F32,
                                  times_matrix, times_adjoint, .user = &logs};
    const qn_solve_options options = {sizeof options, method};
    qn_array x = qn_solve_operator(&a, b, &options, NULL);
    qn_array xs[] = {logs, b}, found[2], expected[2];
    qn_grad_all(QN_EXPR("x[0] * x[1]", x), xs, 2, found);
    qn_grad_all(QN_EXPR("x = pinv(exp(logs)) @ b; x[0] * x[1]", logs, b), xs, 2, expected);
    for (int i = 0; i < 2; i++)
        assert_true(qn_item(QN_EXPR("norm($1 - $2) / norm($2)", found[i], expected[i])) < 1e-3);
    qn_grad(qn_sum(found[0]), logs);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "second gradients");
}

static void a_solve_reaches_the_arrays_of_its_operator(void **state)
{
    (void)state;
    qn_context *ctx = qn_open(NULL);
    compare_with_matrix(ctx, QN_METHOD_BICGSTAB, 3, 3);
    compare_with_matrix(ctx, QN_METHOD_LSQR, 3, 2);
    compare_with_matrix(ctx, QN_METHOD_LSQR, 2, 3);

    qn_array logs = QN_EXPR("eye(3, dtype=float32)", ctx);
    qn_array b = qn_watch(qn_linspace(ctx, QN_F32, 1, 2, 3));
    const qn_linear_operator a = {sizeof a, 3, 3, QN_F32, times_matrix, .user = &logs};
    qn_solve_options options = {sizeof options, QN_METHOD_CG};
    qn_array slope = qn_grad(qn_sum(qn_solve_operator(&a, b, &options, NULL)), b);
    assert_true(qn_item(QN_EXPR("norm(exp(logs) @ slope - 1)", logs, slope)) < 1e-4);
    options.method = QN_METHOD_BICGSTAB;
    qn_grad(qn_sum(qn_solve_operator(&a, b, &options, NULL)), b);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "adjoint is set");
    assert_int_equal(qn_close(ctx), QN_OK);
}

static void every_operation_on_floats_has_a_rule(void **state)
{
    (void)state;
    for (const qi_op *op = qi_ops; op < qi_ops + QI_OP_END; op++) {
        bool gives_floats = (op->real || op->pair) && op->result != QI_RESULT_BOOL;
        for (int i = 0; gives_floats && i < op->arity; i++)
            if (!qi_gradient_formula(op, i))
                fail_msg("%s has no rule for operand %d", op->name, i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_is_refused_until_it_has_a_rule),
        cmocka_unit_test(a_solve_reaches_the_arrays_of_its_operator),
        cmocka_unit_test(every_operation_on_floats_has_a_rule),
        cmocka_unit_test(deep_history_is_walked_and_then_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
