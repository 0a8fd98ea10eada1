/* The loader layer enforces VideoCore's limits. These tests go below Quern's own checks. */
#include "support.h"

#include "runtime/context.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OUT_OF_RESOURCES = -5, INVALID_WORK_GROUP_SIZE = -54, INVALID_BUFFER_SIZE = -61 };

static int build(qn_context *ctx, const char *parameter, const char *body, qi_text *log,
                 qi_cl_program *program)
{
    char source[512];
    qi_print(source, sizeof source, "kernel void work(global float *x, %s)\n{\n%s\n}\n", parameter,
             body);
    return qi_cl_program_build(ctx->family->context, ctx->device.id, source, "-w", log, program);
}

static void source_is_refused(void **state)
{
    static const char BODY[] = "#define JOIN(a, b) a##b\n"
                               "JOIN(dou, ble4) a;\n"
                               "half2 b;\n"
                               "x[0] = (ulong)x[1];\n"
                               "x[0] = i * 3UL;\n"
                               "printf(\"a\");";
    static const char *const LACKING[] = {"no_double", "no_half", "no_ulong", "no_long",
                                          "no_printf"};
    qi_text log = {0};
    qi_cl_program program;
    assert_int_equal(build(*state, "int i", BODY, &log, &program), QI_CL_BUILD_FAILURE);
    for (size_t i = 0; i < QI_COUNT(LACKING); i++)
        assert_non_null(strstr(qi_text_string(&log), LACKING[i]));
    assert_int_equal(build(*state, "int i", "#if 0\ndouble a = 1L;\n#endif", &log, &program), 0);
    qi_cl_program_release(program);
    qi_text_free(&log);
}

/* Launches 48 work-items of a kernel whose second argument has that many bytes. */
static int launch(qn_context *ctx, const char *parameter, size_t bytes, size_t group)
{
    static const float VALUES[64];
    const size_t items = 48;
    qi_text log = {0};
    qi_cl_program program;
    qi_cl_kernel kernel;
    size_t limit;
    qi_buffer *buffer = qi_buffer_create(ctx, 4, "the test");
    assert_int_equal(build(ctx, parameter, "", &log, &program), 0);
    assert_int_equal(qi_cl_kernel_create(program, ctx->device.id, "work", &kernel, &limit), 0);
    assert_int_equal(limit, 12);
    assert_int_equal(qi_cl_set_argument(kernel, 0, sizeof(qi_cl_memory), &buffer->memory), 0);
    assert_int_equal(qi_cl_set_argument(kernel, 1, bytes, strchr(parameter, '*') ? NULL : VALUES),
                     0);
    int code = qi_cl_launch(ctx->queue, kernel, 1, NULL, &items, &group, NULL);
    assert_int_equal(qi_cl_finish(ctx->queue), 0);
    qi_cl_kernel_release(kernel);
    qi_cl_program_release(program);
    qi_buffer_release(buffer);
    qi_text_free(&log);
    return code;
}

static void launches_are_limited(void **state)
{
    assert_int_equal(launch(*state, "local int *room", 1024, 12), 0);
    assert_int_equal(launch(*state, "local int *room", 1024, 16), INVALID_WORK_GROUP_SIZE);
    assert_int_equal(launch(*state, "local int *room", 20000, 12), OUT_OF_RESOURCES);
    assert_int_equal(launch(*state, "struct wide { float v[64]; } w", 256, 12), OUT_OF_RESOURCES);
}

static void memory_is_limited(void **state)
{
    qi_cl_context context = ((qn_context *)*state)->family->context;
    qi_cl_memory first, second;
    assert_int_equal(qi_cl_buffer_create(context, QI_CL_ON_DEVICE, 80 << 20, &first),
                     INVALID_BUFFER_SIZE);
    assert_int_equal(qi_cl_buffer_create(context, QI_CL_ON_DEVICE, 40 << 20, &first), 0);
    assert_int_equal(qi_cl_buffer_create(context, QI_CL_ON_DEVICE, 40 << 20, &second),
                     OUT_OF_RESOURCES);
    qi_cl_memory_release(first);
    assert_int_equal(qi_cl_buffer_create(context, QI_CL_ON_DEVICE, 40 << 20, &second), 0);
    qi_cl_memory_release(second);
}

int main(void)
{
    const char *folder = getenv("QUERN_BUILD_DIR");
    char layer[4096];
    qi_print(layer, sizeof layer, "%s/lib/libquern_layer.so", folder ? folder : "build");
    if (access(layer, R_OK) != 0) {
        print_message("Skipped: there is no %s\n", layer);
        return 77;
    }
    setenv("OPENCL_LAYERS", layer, 1);
    setenv("QUERN_LAYER_PROFILE", "videocore", 1);
    unsetenv("QUERN_DEVICE");
    if (qn_device_count() > 0 && !dlopen(layer, RTLD_LAZY | RTLD_NOLOAD)) {
        print_message("Skipped: this machine's OpenCL loader takes no layers\n");
        return 77;
    }
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(source_is_refused),
        CONTEXT_TEST(launches_are_limited),
        CONTEXT_TEST(memory_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
