/* Out-of-order queues, OpenCL's own handles, and shared virtual memory, on a real driver. */
#include "driver/opencl.h"
#include "support.h"

#include <quern/opencl.h>

enum { COUNT = 1000000 };

static const char SOURCE[] =
    "kernel void bump(global float *v, float by) { v[get_global_id(0)] += by; }\n"
    "typedef struct node { global struct node *next; int value; } node;\n"
    "kernel void walk(global node *first) {\n"
    "    for (global node *n = first->next; n; n = n->next) first->value += n->value; }\n";

/* Each step reads what the one before it wrote, and the pool hands their buffers round. */
static void check_answers(qn_context *ctx)
{
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i % 2) - 1;
    values[COUNT - 4] = 9;
    qn_kernel bump = qn_kernel_from_source(ctx, SOURCE, "bump");
    qn_scope scope = qn_scope_begin(ctx);
    for (int round = 0; round < 5; round++, qn_scope_reset(scope)) {
        qn_array a = qn_empty(ctx, QN_F32, QN_SHAPE(COUNT));
        float *mapped = qn_map(a, QN_MAP_WRITE);
        for (int i = 0; mapped && i < COUNT; i++)
            mapped[i] = values[i];
        qn_unmap(a);
        QN_LAUNCH(bump, QN_GRID(COUNT), a, 3);
        a = qn_buffer_to_array(qn_buffer_from_array(a), QN_F32, QN_SHAPE(COUNT));
        QN_LAUNCH(bump, QN_GRID(COUNT), a, -2);
        assert_values(QN_EXPR("sum(a)", a), 500010);
        assert_values(QN_EXPR("dot(a, 3 - a)", a), 1000000 - 70);
        assert_values(QN_EXPR("all(a < 5)", a), 0);
    }
    qn_scope_end(scope);
}

static void an_out_of_order_queue_gives_the_same_answers(void **state)
{
    qn_context *ctx =
        qn_open_with(&(qn_context_options){sizeof(qn_context_options), .flags = QN_OUT_OF_ORDER});
    check_answers(ctx);
    qn_event event = qn_event_begin(ctx);
    check_answers(ctx);
    assert_true(qn_event_ms(qn_event_end(event)) >= 0);
    assert_int_equal(qn_close(ctx), QN_OK);

    cl_int code;
    cl_command_queue queue = qi_cl.clCreateCommandQueue(
        qn_cl_context(*state), qn_cl_device(*state), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &code);
    if (code)
        skip(); /* the device has none to adopt */
    ctx = qn_open_cl_queue(queue, NULL);
    qi_cl.clReleaseCommandQueue(queue);
    assert_ptr_equal(qn_cl_queue(ctx), queue);
    check_answers(ctx);
    qn_event_begin(ctx);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "CL_QUEUE_PROFILING_ENABLE");
    assert_int_equal(qn_close(ctx), QN_OK);
}

static void handles_pass_both_ways(void **state)
{
    qn_context *ctx = qn_open_cl_context(qn_cl_context(*state), qn_cl_device(*state), NULL);
    float values[] = {1, 2, 3};
    cl_mem memory =
        qi_cl.clCreateBuffer(qn_cl_context(ctx), CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    qn_array a = qn_array_from_cl(ctx, memory, QN_F32, QN_SHAPE(3)), before = qn_copy(a);
    qn_kernel bump = qn_kernel_from_source(ctx, SOURCE, "bump");
    QN_LAUNCH(bump, QN_GRID(3), a, 10);
    cl_event read = NULL;
    qi_cl.clEnqueueReadBuffer(qn_cl_queue(ctx), memory, CL_FALSE, 0, sizeof values, values, 0, NULL,
                              &read);
    qi_cl.clFlush(qn_cl_queue(ctx));
    qn_event_await(*state, qn_event_from_cl(ctx, read));
    qi_cl.clReleaseEvent(read);
    qn_event_wait(qn_event_mark(*state));
    assert_true(values[2] == 13);
    assert_values(before, 1, 2, 3);

    /* A launch by hand writes to an exported array, and does not confuse the next checked one. */
    cl_mem exported = qn_array_cl(before);
    const size_t items = 3;
    qi_cl.clSetKernelArg(qn_kernel_cl(bump), 0, sizeof(cl_mem), &exported);
    qi_cl.clEnqueueNDRangeKernel(qn_cl_queue(ctx), qn_kernel_cl(bump), 1, NULL, &items, NULL, 0,
                                 NULL, NULL);
    QN_LAUNCH(bump, QN_GRID(3), a, 10);
    assert_values(before, 11, 12, 13);
    assert_values(a, 21, 22, 23);
    qn_assign(before, a);
    assert_ptr_equal(qn_array_cl(before), exported);
    assert_ptr_equal(qn_buffer_cl(qn_buffer_from_cl(ctx, memory)), memory);

    qn_array_from_cl(ctx, memory, QN_F32, QN_SHAPE(4));
    assert_error(ctx, QN_ERROR_SHAPE, "the buffer has 12");
    assert_null(qn_array_cl(qn_flip(a)));
    assert_error(ctx, QN_ERROR_ARGUMENT, "take a copy");
    qn_context *stranger = qn_open(NULL), *nothing = qn_open_cl_queue(NULL, NULL);
    qn_buffer_from_cl(stranger, memory);
    assert_error(stranger, QN_ERROR_HANDLE, "another OpenCL context");
    assert_error(nothing, QN_ERROR_ARGUMENT, "NULL");
    qn_close(nothing);
    qi_cl.clReleaseMemObject(memory);
    assert_int_equal(qn_close(stranger) | qn_close(ctx), QN_OK);
}

/* Both calls flush the queue, after which Rusticl's own wait returns at once. */
static void finishing_waits_for_work_that_has_started(void **state)
{
    static float values[COUNT];
    const float one = 1;
    qn_context *ctx = *state;
    qn_kernel bump = qn_kernel_from_source(ctx, SOURCE, "bump");
    qn_buffer buffer = qn_buffer_create(ctx, sizeof values);
    qn_buffer_fill(buffer, 0, sizeof values, &one, sizeof one);
    QN_LAUNCH(bump, QN_GRID(COUNT), buffer, 1);
    qn_buffer_read_async(buffer, 0, values, sizeof values);
    qn_finish(ctx);
    assert_true(values[COUNT - 1] == 2);
    QN_LAUNCH(bump, QN_GRID(COUNT), buffer, 1);
    qn_event mark = qn_event_mark(ctx);
    qn_finish(ctx);
    assert_true(qn_event_is_done(mark));
}

/* PoCL renames these inside. */
static void names_of_built_in_functions_stay_as_written(void **state)
{
    qn_context *ctx = *state;
    qn_kernel_info info = {.size = sizeof info};
    qn_kernel_describe(
        qn_kernel_from_source(ctx, "kernel void f(float step, int _cl_min) {}", NULL), &info);
    assert_string_equal(info.parameters, "float step, int _cl_min");
    qn_kernel turn = qn_kernel_from_source(ctx, "kernel void rotate(global int *v) {}", "rotate");
    if (qn_error(ctx) == QN_ERROR_BUILD) {
        qn_error_clear(ctx);
        skip(); /* this driver keeps the name for itself */
    }
    qn_kernel_describe(turn, &info);
    assert_string_equal(info.name, "rotate");
}

static void shared_memory_holds_pointers(void **state)
{
    typedef struct node {
        struct node *next;
        int32_t value;
    } node;
    qn_context *ctx = *state;
    uint32_t support = qn_svm_support(ctx);
    if (!support) {
        qn_svm_create(ctx, 16, 0);
        assert_error(ctx, QN_ERROR_UNSUPPORTED, "has no shared virtual memory");
        skip();
    }
    qn_kernel walk = qn_kernel_from_source(ctx, SOURCE, "walk");
    qn_svm head = qn_svm_create(ctx, 2 * sizeof(node), 0);
    qn_svm tail = qn_svm_create(ctx, sizeof(node), support & QN_SVM_FINE);
    node *first = qn_svm_map(head, QN_MAP_WRITE), *last = qn_svm_map(tail, QN_MAP_WRITE);
    assert_ok(ctx);
    assert_ptr_equal(first, qn_svm_address(head));
    first[1] = (node){first, 1};
    first[0] = (node){last, 10};
    *last = (node){NULL, 100};
    QN_LAUNCH(walk, QN_GRID(1), head);
    assert_error(ctx, QN_ERROR_HANDLE, "the memory is mapped");
    qn_svm_unmap(head);
    qn_svm_unmap(tail);
    QN_LAUNCH(walk, QN_GRID(1), qn_arg_svm_at(head, sizeof(node)));
    assert_non_null(qn_svm_map(head, QN_MAP_READ));
    assert_int_equal(first[1].value, 111);
}

/* An argument is a pattern for the tests to run. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(an_out_of_order_queue_gives_the_same_answers),
        CONTEXT_TEST(handles_pass_both_ways),
        CONTEXT_TEST(finishing_waits_for_work_that_has_started),
        CONTEXT_TEST(names_of_built_in_functions_stay_as_written),
        CONTEXT_TEST(shared_memory_holds_pointers),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
