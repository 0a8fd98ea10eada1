/* Building programs: includes, defines, logs, the cache and signatures. */
#include "driver/opencl.h"
#include "files.h"

#include <string.h>
#include <sys/stat.h>

static const char STORE_K[] = "kernel void store(global int *out) { *out = K; }\n";

static double stored_by(qn_program program)
{
    qn_array out = qn_empty(program.context, QN_I32, QN_SHAPE(1));
    QN_LAUNCH(qn_program_kernel(program, NULL), QN_GRID(1), out);
    return qn_item(out);
}

static qn_context *open_with_cache(void)
{
    setenv("QUERN_CACHE_LIMIT", "100000000", 1);
    return qn_open_with(&(qn_context_options){sizeof(qn_context_options), .cache_dir = "cache"});
}

static void an_edited_header_is_seen(void **state)
{
    (void)state;
    assert_int_equal(mkdir("a b", 0700), 0);
    write_file("a b/main.cl",
               "\xef\xbb\xbf#include \"k.h\"\r\nkernel void store(global int *out) { *out = K; }");
    const int values[] = {1, 2, 1}, compiles[] = {1, 1, 0};
    for (int i = 0; i < 3; i++) {
        write_file("a b/k.h", values[i] == 1 ? "#define K 1" : "#define K 2");
        qn_context *ctx = open_with_cache();
        assert_true(stored_by(qn_program_from_file(ctx, "a b/main.cl", NULL)) == values[i]);
        assert_int_equal(stats_of(ctx).compiles, compiles[i]);
        assert_int_equal(qn_close(ctx), QN_OK);
    }
}

static void a_cached_program_keeps_its_signature(void **state)
{
    (void)state;
    for (int run = 0; run < 2; run++) {
        qn_context *ctx = open_with_cache();
        qn_kernel kernel = qn_kernel_from_source(
            ctx,
            "#define T short\ntypedef T word;\nkernel void f(global word *w, word v) { *w = v; }",
            "f");
        qn_array out = qn_empty(ctx, QN_I16, QN_SHAPE(1));
        QN_LAUNCH(kernel, QN_GRID(1), out, 40000);
        assert_error(ctx, QN_ERROR_TYPE, "'word v', but got 40000, which int16 cannot hold");
        QN_LAUNCH(kernel, QN_GRID(1), out, -7);
        assert_values(out, -7);
        assert_int_equal(stats_of(ctx).disk_hits, run);
        assert_int_equal(qn_close(ctx), QN_OK);
    }
}

static void includes_follow_the_rules_of_c(void **state)
{
    qn_context *ctx = *state;
    assert_int_equal(mkdir("first dir", 0700) | mkdir("second dir", 0700), 0);
    write_file("first dir/once.h", "#pragma once\nconstant int ONE = 1;\n#include <guarded.h>\n");
    write_file("second dir/guarded.h",
               "#ifndef G\n#define G\n#include \"once.h\"\n#define TEN 10\n#endif\n");
    write_file("named.h", "#define K (ONE + TEN + WORDS + FLAG + OTHER + (int)sizeof(qn_index))");
    const char *folders[] = {"first dir"},
               *defines[] = {"WORDS=50 + 50", "FLAG", "NAME=\"named.h\""};
    qn_program_options options = {
        sizeof options, NULL, "-I \"second dir\" -D OTHER=1000", defines, 3, folders, 1};
    qn_program program = qn_program_from_source(
        ctx,
        "#include <once.h>\n  #  include \"once.h\" // again\n/*\n#include \"commented.h\"\n*/\n"
        "#if 0\n#include \"absent.h\"\n#endif\n#include NAME\n#include <quern/real.h>\n"
        "#include <quern/real.h>\nkernel void store(global int *out) { *out = K; }",
        &options);
    double found = stored_by(program);
    assert_ok(ctx);
    assert_true(found == 1112 + (qn_context_has_dtype(ctx, QN_I64) ? 8 : 4));
}

static void a_log_names_the_users_files_and_lines(void **state)
{
    qn_context *ctx = *state;
    if (getenv("QUERN_LAYER_PROFILE"))
        skip(); /* the layer puts lines before the source, and Oclgrind counts them */
    write_file("long.h", "\n\n\n\n\n\n\n\n");
    write_file("bad.h", "\n\nint broken(void) { return nothing; }\n");
    write_file("main.cl",
               "#if 0\n#include \"long.h\"\n#else\nint f(void) { return missing; }\n#endif\n"
               "#include \"bad.h\"\nint g(void) { return absent; }\n");
    qn_program_from_file(ctx, "main.cl", NULL);
    const char *const places[] = {"main.cl:4:", "bad.h:3:", "main.cl:7:"};
    for (size_t i = 0; i < 3; i++)
        if (!strstr(qn_error_message(ctx), places[i]))
            fail_msg("no %s in %s", places[i], qn_error_message(ctx));
    assert_error(ctx, QN_ERROR_BUILD, "main.cl does not compile");
    qn_program_from_source(ctx, "\n#include \"gone.h\"", NULL);
    assert_non_null(strstr(qn_error_message(ctx), "source:2:"));
    assert_error(ctx, QN_ERROR_BUILD, "\"gone.h\" is not in the folder");
}

static void warnings_can_be_read(void **state)
{
    qn_context *ctx = *state;
    qn_device_info device = {.size = sizeof device};
    qn_context_device(ctx, &device);
    if (strstr(device.platform, "rusticl") || getenv("QUERN_LAYER_PROFILE"))
        skip(); /* the first drops the log of a good build, and the second moves its lines */
    /* NVIDIA's own cache drops it too, so the source is new each time. */
    char source[128];
    snprintf(source, sizeof source,
             "\n#warning mind this\nkernel void f(global int *p) { *p = %d; }", getpid());
    const char *log = qn_program_log(qn_program_from_source(
        ctx, source, &(qn_program_options){sizeof(qn_program_options), .name = "mine.cl"}));
    assert_non_null(strstr(log, "mine.cl:2:"));
    assert_non_null(strstr(log, "mind this"));
    assert_string_equal(qn_program_log(qn_program_from_source(ctx, "kernel void f() {}", NULL)),
                        "");
}

static void kernels_are_listed_and_named(void **state)
{
    qn_context *ctx = *state;
    qn_program program =
        qn_program_from_source(ctx, "kernel void up(void) {}\nkernel void down(void) {}", NULL);
    assert_int_equal(qn_program_kernel_count(program), 2);
    assert_int_equal(
        strlen(qn_program_kernel_name(program, 0)) + strlen(qn_program_kernel_name(program, 1)), 6);
    qn_program_kernel_name(program, 2);
    assert_error(ctx, QN_ERROR_INDEX, "the program has 2");
    qn_program_kernel(program, "left");
    assert_error(ctx, QN_ERROR_ARGUMENT, "no kernel 'left'; it has ");
    qn_program_kernel(program, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "several kernels");
    qn_kernel up = qn_program_kernel(program, "up");
    qn_program_free(program);
    assert_int_equal(QN_LAUNCH(up, QN_GRID(1)), QN_OK);
    qn_kernel_free(up);
    QN_LAUNCH(up, QN_GRID(1));
    assert_error(ctx, QN_ERROR_HANDLE, "the kernel was released");
}

static void a_kernel_may_have_no_parameters(void **state)
{
    qn_context *ctx = *state;
    qn_program program = qn_program_from_source(
        ctx, "kernel void idle() {}\nkernel void set(global float *v, float x) { *v = x; }", NULL);
    qn_array v = FLOATS(ctx, 0);
    QN_LAUNCH(qn_program_kernel(program, "idle"), QN_GRID(1));
    QN_LAUNCH(qn_program_kernel(program, "set"), QN_GRID(1), v, 3);
    assert_values(v, 3);
}

static void bad_sources_and_options_are_refused(void **state)
{
    qn_context *ctx = *state;
    qn_program_from_file(ctx, "absent.cl", NULL);
    assert_error(ctx, QN_ERROR_FILE, "absent.cl");
    qn_program_from_source(ctx, NULL, NULL);
    assert_error(ctx, QN_ERROR_ARGUMENT, "NULL");
    qn_kernel_from_source(ctx, "int f(void) { return 1; }", "f");
    assert_error(ctx, QN_ERROR_ARGUMENT, "has no kernel");
    const char *defines[] = {"K=1\n#error injected", "1K", "", "K 1", "K=\\"};
    for (size_t i = 0; i < 5; i++) {
        qn_program_from_source(
            ctx, STORE_K,
            &(qn_program_options){sizeof(qn_program_options), .defines = defines + i, 1});
        assert_error(ctx, QN_ERROR_ARGUMENT, "is not NAME or NAME=VALUE");
    }
    qn_program_from_source(ctx, STORE_K,
                           &(qn_program_options){sizeof(qn_program_options), NULL, "-DK=1 -D "});
    assert_error(ctx, QN_ERROR_ARGUMENT, "needs a macro's name");
}

static void a_failed_build_says_what_the_device_lacks(void **state)
{
    (void)state;
    qn_context *ctx =
        qn_open_with(&(qn_context_options){sizeof(qn_context_options), .without = QN_HAS_FLOAT64});
    qn_program_from_source(ctx, "kernel void f(global double *v) { broken }", NULL);
    assert_error(ctx, QN_ERROR_BUILD, "the device has no double");
    assert_int_equal(qn_close(ctx), QN_OK);
    ctx = qn_open_with(&(qn_context_options){sizeof(qn_context_options), .without = QN_HAS_IMAGES});
    assert_error(ctx, QN_ERROR_ARGUMENT, "`without` takes");
    qn_close(ctx);
}

static void typedefs_are_resolved(void **state)
{
    qn_context *ctx = *state;
    qn_kernel kernel = qn_kernel_from_source(
        ctx,
        "#if 1\ntypedef unsigned short chosen;\n#else\ntypedef float chosen;\n#endif\n"
        "#if 0\ntypedef int2 pair;\n#else\ntypedef float2 pair;\n#endif\n"
        "#define MAKE(t) typedef t made\nMAKE(char);\n"
        "typedef float3 point; typedef point place, other; typedef global const int *ints;\n"
        "typedef enum { A, B } choice; typedef struct { float3 v; uint n; } padded;\n"
        "kernel void f(global chosen *a, pair b, made c, local other *d, ints e, choice g,\n"
        "              constant padded *h, global void *i) {}",
        NULL);
    static const qn_parameter_info EXPECTED[] = {
        {0, "a", "", 2, 1, QN_PARAMETER_GLOBAL, QN_U16, 1, false, true},
        {0, "b", "", 8, 2, QN_PARAMETER_VALUE, QN_F32, 2},
        {0, "c", "", 1, 1, QN_PARAMETER_VALUE, QN_I8, 1},
        {0, "d", "", 16, 3, QN_PARAMETER_LOCAL, QN_F32, 3},
        {0, "e", "", 4, 1, QN_PARAMETER_GLOBAL, QN_I32, 1},
        {0, "g", "", 4, 1, QN_PARAMETER_VALUE, QN_I32, 1},
        {0, "h", "", 32, 4, QN_PARAMETER_CONSTANT, QN_DEFAULT_DTYPE, 0, true},
        {0, "i", "", 0, 0, QN_PARAMETER_GLOBAL, QN_DEFAULT_DTYPE, 0, false, true}};
    for (size_t i = 0; i < 8; i++) {
        qn_parameter_info found = {.size = sizeof found};
        qn_kernel_parameter(kernel, i, &found);
        assert_ok(ctx);
        assert_string_equal(found.name, EXPECTED[i].name);
        assert_int_equal(found.kind, EXPECTED[i].kind);
        assert_int_equal(found.dtype, EXPECTED[i].dtype);
        assert_int_equal(found.width, EXPECTED[i].width);
        assert_int_equal(found.element_bytes, EXPECTED[i].element_bytes);
        assert_int_equal(found.number_count, EXPECTED[i].number_count);
        assert_int_equal(found.is_struct, EXPECTED[i].is_struct);
        assert_int_equal(found.is_written, EXPECTED[i].is_written);
    }
}

static void macros_and_attributes_may_change_a_type(void **state)
{
    qn_context *ctx = *state;
    qn_program program = qn_program_from_source(
        ctx,
        "#define double float\ntypedef double real;\n"
        "#ifndef WHOLE\ntypedef short WHOLE;\n#endif\ntypedef WHOLE count;\n"
        "typedef float four __attribute__((ext_vector_type(4)));\n"
        "typedef struct { double x; count n; } both;\n"
        "kernel void f(global four *out, real r, count n, both b) {\n"
        "    *out = (four)(r, (float)n, b.x, (float)b.n); }",
        &(qn_program_options){sizeof(qn_program_options), NULL, "-D WHOLE=int"});
    qn_array out = qn_empty(ctx, QN_F32, QN_SHAPE(4));
    QN_LAUNCH(qn_program_kernel(program, "f"), QN_GRID(1), out, 0.5, 2, QN_VECTOR(3, 4));
    assert_values(out, 0.5, 2, 3, 4);
    QN_LAUNCH(qn_program_kernel(program, "f"), QN_GRID(1), FLOATS(ctx, 0), 0, 0, QN_VECTOR(0, 0));
    assert_error(ctx, QN_ERROR_SHAPE, "do not divide by 4");
}

static cl_int tell_nothing(cl_kernel kernel, cl_uint index, cl_kernel_arg_info what, size_t room,
                           void *answer, size_t *size)
{
    (void)kernel, (void)index, (void)what, (void)room, (void)answer, (void)size;
    return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
}

static void a_silent_driver_leaves_the_source_or_the_user(void **state)
{
    qn_context *ctx = *state;
    __typeof__(qi_cl.clGetKernelArgInfo) real = qi_cl.clGetKernelArgInfo;
    qi_cl.clGetKernelArgInfo = tell_nothing;
    qn_program program = qn_program_from_source(
        ctx,
        "__kernel void plain(__global float *const restrict v, /* a, b */ const unsigned n) { *v = "
        "n; }\n"
        "#define PARAMETERS global float *v, uint n\nkernel void hidden(PARAMETERS) { *v = n; }",
        NULL);
    qi_cl.clGetKernelArgInfo = real;
    qn_array v = FLOATS(ctx, 0);
    QN_LAUNCH(qn_program_kernel(program, "plain"), QN_GRID(1), v, 5.0);
    assert_values(v, 5);
    qn_kernel hidden = qn_program_kernel(program, "hidden");
    QN_LAUNCH(hidden, QN_GRID(1), v, 6);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "qn_kernel_declare");
    qn_kernel_declare(hidden, "global float *v");
    assert_error(ctx, QN_ERROR_ARGUMENT, "has 2 parameters, but 1 were declared");
    qn_kernel_declare(hidden, "global float *v, count n");
    assert_error(ctx, QN_ERROR_TYPE, "'count' is unknown");
    qn_kernel_declare(hidden, "global float *v, uint n,");
    assert_error(ctx, QN_ERROR_ARGUMENT, "is no list of parameters");
    qn_kernel_declare(hidden, "global float *v, uint n");
    QN_LAUNCH(hidden, QN_GRID(1), v, 6);
    assert_values(v, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(includes_follow_the_rules_of_c),
        CONTEXT_TEST(a_log_names_the_users_files_and_lines),
        CONTEXT_TEST(warnings_can_be_read),
        CONTEXT_TEST(kernels_are_listed_and_named),
        CONTEXT_TEST(a_kernel_may_have_no_parameters),
        CONTEXT_TEST(bad_sources_and_options_are_refused),
        CONTEXT_TEST(typedefs_are_resolved),
        CONTEXT_TEST(macros_and_attributes_may_change_a_type),
        CONTEXT_TEST(a_silent_driver_leaves_the_source_or_the_user),
        cmocka_unit_test(a_failed_build_says_what_the_device_lacks),
        cmocka_unit_test(an_edited_header_is_seen),
        cmocka_unit_test(a_cached_program_keeps_its_signature),
    };
    setenv("QUERN_CACHE_LIMIT", "0", 1);
    int failures = cmocka_run_group_tests(tests, enter_folder, leave_folder);
    close_first_context();
    return failures;
}
