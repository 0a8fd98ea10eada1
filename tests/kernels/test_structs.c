/* Structs: their description, their layout, and their way to kernels and back. */
#include "support.h"

#include <string.h>

typedef struct particle {
    qn_float3 place;
    uint32_t hits;
} particle;

static qn_struct describe_particle(qn_context *ctx)
{
    const qn_field fields[] = {QN_FIELD(particle, place, "float3"),
                               QN_FIELD(particle, hits, "uint")};
    return qn_struct_create(ctx, "particle", sizeof(particle), fields, 2);
}

static void a_wrong_layout_names_its_field(void **state)
{
    qn_context *ctx = *state;
    typedef struct {
        float place[3];
        uint32_t hits;
    } tight;
    qn_struct_create(ctx, "tight", sizeof(tight),
                     (qn_field[]){QN_FIELD(tight, place, "float3"), QN_FIELD(tight, hits, "uint")},
                     2);
    assert_error(ctx, QN_ERROR_TYPE,
                 "field 'hits' of 'tight' is at offset 12 on the host and 16 on the device");
    typedef struct {
        int32_t key;
        float pair[2];
    } loose;
    qn_struct_create(ctx, "loose", sizeof(loose),
                     (qn_field[]){QN_FIELD(loose, key, "int"), QN_FIELD(loose, pair, "float2")}, 2);
    assert_error(ctx, QN_ERROR_TYPE, "field 'pair' of 'loose' is at offset 4 on the host and 8");
    qn_struct_create(ctx, "loose", sizeof(loose), &(qn_field)QN_FIELD(loose, key, "int"), 1);
    assert_error(ctx, QN_ERROR_TYPE,
                 "12 bytes on the host and 4 on the device, which differ after field 'key'");
    qn_struct_create(ctx, "loose", sizeof(loose), &(qn_field)QN_FIELD(loose, key, "float2"), 1);
    assert_error(ctx, QN_ERROR_TYPE, "field 'key' has 4 bytes on the host, and a float2 has 8");
    qn_struct_create(ctx, "loose", sizeof(loose), &(qn_field)QN_FIELD(loose, key, "int; int x"), 1);
    assert_error(ctx, QN_ERROR_TYPE, "no OpenCL scalar or vector");
    qn_struct_create(ctx, "a b", sizeof(loose), &(qn_field)QN_FIELD(loose, key, "int"), 1);
    assert_error(ctx, QN_ERROR_ARGUMENT, "is no name for a struct");
}

static void vectors_pad_a_struct(void **state)
{
    qn_context *ctx = *state;
    qn_kernel kernel = qn_kernel_from_source(ctx,
                                             "typedef struct { float3 v; uint n; } first;\n"
                                             "typedef struct { int n; float2 v; } second;\n"
                                             "kernel void f(global first *a, global second *b) {}",
                                             NULL);
    const struct {
        size_t bytes, number, offset; /* the last two of the second field */
    } cases[] = {{32, 3, 16}, {16, 1, 8}};
    for (size_t i = 0; i < 2; i++) {
        qn_parameter_info info = {.size = sizeof info};
        size_t offset = 0;
        qn_dtype dtype;
        qn_kernel_parameter(kernel, i, &info);
        qn_kernel_number(kernel, i, cases[i].number, &offset, &dtype);
        assert_int_equal(info.element_bytes, cases[i].bytes);
        assert_int_equal(offset, cases[i].offset);
    }
}

static void structs_go_up_and_down(void **state)
{
    qn_context *ctx = *state;
    typedef struct {
        int32_t key;
        qn_float2 pair;
        particle members[2];
        uint8_t tags[16];
    } crowd;
    qn_struct types[2] = {describe_particle(ctx)};
    assert_non_null(
        strstr(qn_struct_declaration(types[0]),
               "typedef struct particle {\n    float3 place;\n    uint hits;\n} particle;"));
    const qn_field fields[] = {QN_FIELD(crowd, key, "int"), QN_FIELD(crowd, pair, "float2"),
                               QN_NESTED_FIELD(crowd, members, types[0]),
                               QN_FIELD(crowd, tags, "uchar")};
    types[1] = qn_struct_create(ctx, "crowd", sizeof(crowd), fields, 4);
    qn_program program = qn_program_from_source(
        ctx,
        "kernel void join(global crowd *c, particle p) { c += get_global_id(0);\n"
        "    c->members[1] = p; c->members[1].hits += c->key + c->pair.y + c->tags[2]; }",
        &(qn_program_options){sizeof(qn_program_options), .structs = types, 2});
    qn_kernel join = qn_program_kernel(program, NULL);
    crowd crowds[2] = {{1, {0, 10}, .tags = {0, 0, 100}}, {2}};
    qn_buffer buffer = qn_buffer_of_structs(types[1], crowds, 2);
    qn_struct_free(types[1]);
    const particle p = {{1, 2, 3}, 1000};
    QN_LAUNCH(join, QN_GRID(2), buffer, qn_arg_struct(types[0], &p));
    qn_buffer_read(buffer, 0, crowds, sizeof crowds);
    assert_ok(ctx);
    assert_true(crowds[0].members[1].hits == 1111 && crowds[1].members[1].hits == 1002 &&
                crowds[1].members[1].place.z == 3);
    QN_LAUNCH(join, QN_GRID(1), buffer, QN_VECTOR(4, 5, 6, 7));
    qn_buffer_read(buffer, 0, crowds, sizeof crowds);
    assert_true(crowds[0].members[1].hits == 118 && crowds[0].members[1].place.y == 5);
    QN_LAUNCH(join, QN_GRID(1), buffer, QN_VECTOR(4, 5, 6, -7));
    assert_error(ctx, QN_ERROR_TYPE, "'particle p', but got -7, which uint32 cannot hold");
    QN_LAUNCH(join, QN_GRID(1), qn_buffer_of_structs(types[0], NULL, 3), QN_BYTES(p));
    assert_error(ctx, QN_ERROR_TYPE, "got a 'particle', whose field 'place'");
    QN_LAUNCH(join, QN_GRID(1), FLOATS(ctx, 1), QN_BYTES(p));
    assert_error(ctx, QN_ERROR_TYPE, "pass a buffer of structs");
}

static void a_kernels_own_declaration_is_compared(void **state)
{
    qn_context *ctx = *state;
    qn_program program = qn_program_from_source(
        ctx,
        "struct renamed { float3 where; uint count; };\n"
        "typedef struct { uint hits; float3 place; } swapped;\n"
        "typedef struct { float3 place; float hits; } retyped;\n"
        "typedef struct { float3 place;\n#if 1\nuint hits;\n#endif\nfloat4 more; } unread;\n"
        "typedef struct { float x, y; } point;\n"
        "kernel void fits(global struct renamed *p) { p->count++; }\n"
        "kernel void swaps(global swapped *p) {}\nkernel void retypes(global retyped *p) {}\n"
        "kernel void grows(global unread *p) {}\nkernel void floats(global float *p) {}\n"
        "kernel void points(global point *p) { p[1].x = p[0].y; }",
        NULL);
    particle p = {.hits = 1};
    qn_buffer buffer = qn_buffer_of_structs(describe_particle(ctx), &p, 1);
    QN_LAUNCH(qn_program_kernel(program, "fits"), QN_GRID(1), buffer);
    qn_buffer_read(buffer, 0, &p, sizeof p);
    assert_int_equal(p.hits, 2);
    const char *const cases[][2] = {{"swaps", "field 'place' is 16 bytes of float3 at offset 0; in "
                                              "the kernel it is 16 bytes of float3 at offset 16"},
                                    {"retypes", "field 'hits' is 4 bytes of uint"},
                                    {"grows", "of 32 bytes, and the kernel's 'unread' has 48"},
                                    {"floats", "got the struct 'particle'"}};
    for (size_t i = 0; i < 4; i++) {
        QN_LAUNCH(qn_program_kernel(program, cases[i][0]), QN_GRID(1), buffer);
        assert_error(ctx, QN_ERROR_TYPE, cases[i][1]);
    }
    qn_array points = FLOATS(ctx, 1, 2, 3, 4);
    QN_LAUNCH(qn_program_kernel(program, "points"), QN_GRID(1), points);
    assert_values(points, 1, 2, 2, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_wrong_layout_names_its_field),
        CONTEXT_TEST(vectors_pad_a_struct),
        CONTEXT_TEST(structs_go_up_and_down),
        CONTEXT_TEST(a_kernels_own_declaration_is_compared),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    close_first_context();
    return failures;
}
