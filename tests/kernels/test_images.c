/* Images, samplers, and host data with a row pitch. */
#include "driver/opencl.h"
#include "runtime/context.h"
#include "support.h"

#define OPTIONS(...) (&(qn_image_options){sizeof(qn_image_options), __VA_ARGS__})
#define BYTES(ctx, shape, ...)                                      \
    qn_from_host(ctx, QN_U8, shape, (const uint8_t[]){__VA_ARGS__}, \
                 sizeof((const uint8_t[]){__VA_ARGS__}))

static const char SOURCE[] =
    "kernel void look(global float4 *out, read_only image2d_t image, sampler_t sampler, float2 at) "
    "{\n"
    "    *out = read_imagef(image, sampler, at); }\n"
    "kernel void look_3d(global float4 *out, read_only image3d_t image, sampler_t sampler, float4 "
    "at) {\n"
    "    *out = read_imagef(image, sampler, at); }\n"
    "kernel void invert(read_only image2d_t source, write_only image2d_t target) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    write_imagef(target, at, 1 - read_imagef(source, at)); }\n";

static qn_context *with_images(void **state)
{
    if (!qn_image_formats(*state, 2, NULL, 0))
        skip();
    return *state;
}

static qn_array look(qn_image image, uint32_t flags, double x, double y)
{
    qn_context *ctx = image.context;
    qn_array out = qn_empty(ctx, QN_F32, QN_SHAPE(4));
    QN_LAUNCH(qn_kernel_from_source(ctx, SOURCE, "look"), QN_GRID(1), out, image,
              qn_sampler_create(ctx, flags), QN_VECTOR(x, y));
    return out;
}

static void missing_channels_are_widened(void **state)
{
    qn_context *ctx = with_images(state);
    qn_image rgb = qn_image_from_array(BYTES(ctx, QN_SHAPE(1, 1, 3), 10, 20, 30), NULL);
    assert_values(qn_image_to_array(rgb, QN_DEFAULT_DTYPE), 10, 20, 30);
    assert_near(qn_image_to_array(rgb, QN_F32), 1e-6, 10 / 255.0, 20 / 255.0, 30 / 255.0);
    assert_values(qn_image_to_array(rgb, QN_U16), 2570, 5140, 7710);
    assert_values(qn_image_to_array(rgb, QN_I32), 10, 20, 30);
    assert_near(look(rgb, 0, 0, 0), 1e-5, 10 / 255.0, 20 / 255.0, 30 / 255.0, 1);
    qn_array grey = BYTES(ctx, QN_SHAPE(1, 1), 51), veiled = BYTES(ctx, QN_SHAPE(1, 1, 2), 51, 102);
    assert_int_equal(qn_ndim(qn_image_to_array(qn_image_from_array(grey, NULL), QN_U8)), 2);
    assert_near(look(qn_image_from_array(grey, NULL), 0, 0, 0), 1e-5, 0.2, 0, 0, 1);
    assert_near(look(qn_image_from_array(veiled, NULL), 0, 0, 0), 1e-5, 0.2, 0.4, 0, 1);
    assert_near(look(qn_image_from_array(grey, OPTIONS(.channels = 4)), 0, 0, 0), 1e-5, 0.2, 0.2,
                0.2, 1);
    assert_near(look(qn_image_from_array(veiled, OPTIONS(QN_PIXEL_FLOAT32, 4)), 0, 0, 0), 1e-5, 0.2,
                0.2, 0.2, 0.4);
    assert_values(qn_image_to_array(qn_image_from_array(grey, OPTIONS(QN_PIXEL_UINT8, 2)), QN_U8),
                  51, 255);
}

static void every_listed_format_keeps_its_values(void **state)
{
    qn_context *ctx = with_images(state);
    qn_image_format formats[64];
    size_t count = qn_image_formats(ctx, 2, formats, 64), required = 0;
    qn_array values = qn_reshape(FLOATS(ctx, 0, 1, 1, 0, 1, 1), QN_SHAPE(2, 3));
    for (size_t i = 0; i < count; i++) {
        required += formats[i].channels == 4 &&
                    (formats[i].type == QN_PIXEL_FLOAT32 || formats[i].type == QN_PIXEL_UNORM8);
        qn_image image = qn_image_from_array(values, OPTIONS(formats[i].type, formats[i].channels));
        qn_array back = qn_reshape(qn_image_to_array(image, QN_F32), QN_SHAPE(6, -1));
        assert_near(qn_index(back, 1, 0), 1e-6, 0, 1, 1, 0, 1, 1);
    }
    assert_int_equal(required, 2);
    qn_array wild = qn_reshape(FLOATS(ctx, -1, 0.5F, 2), QN_SHAPE(1, 3));
    assert_values(qn_image_to_array(qn_image_from_array(wild, OPTIONS(QN_PIXEL_UNORM8)), QN_U8), 0,
                  128, 255);
    const uint32_t large = 4000000001;
    qn_array exact = qn_from_host(ctx, QN_U32, QN_SHAPE(1, 1), &large, sizeof large);
    assert_values(qn_image_to_array(qn_image_from_array(exact, OPTIONS(.multiple = 2)), QN_U32),
                  large);
}

static void padding_repeats_the_edge_and_is_cropped(void **state)
{
    qn_context *ctx = with_images(state);
    qn_array values = qn_transpose(qn_reshape(FLOATS(ctx, 1, 2, 3, 4, 5, 6), QN_SHAPE(3, 2)));
    qn_stats before = stats_of(ctx);
    qn_image source = qn_image_from_array(values, OPTIONS(.multiple = 8)),
             target = qn_image_like(source);
    qn_grid grid = qn_image_grid(target);
    assert_true(grid.items[0] == 8 && grid.items[1] == 8);
    qn_kernel invert = qn_kernel_from_source(ctx, SOURCE, "invert");
    QN_LAUNCH(invert, qn_grid_group(grid, QN_GRID(8, 1)), source, target);
    qn_array result = qn_eval(qn_image_to_array(target, QN_DEFAULT_DTYPE));
    assert_int_equal(stats_of(ctx).uploaded_bytes + stats_of(ctx).downloaded_bytes,
                     before.uploaded_bytes + before.downloaded_bytes);
    assert_true(qn_dim(result, 0) == 2 && qn_dim(result, 1) == 3);
    assert_values(result, 0, -2, -4, -1, -3, -5);
    assert_values(look(source, QN_SAMPLER_CLAMP, 7.5, 7.5), 6, 0, 0, 1);
    QN_LAUNCH(invert, grid, source, source);
    assert_error(ctx, QN_ERROR_ARGUMENT, "the same image as 'source'");
    QN_LAUNCH(invert, grid, source, 1);
    assert_error(ctx, QN_ERROR_TYPE,
                 "argument 2 of 'invert' is 'write_only image2d_t target', but got a number");
}

static void samplers_filter_and_address(void **state)
{
    qn_context *ctx = with_images(state);
    qn_image image = qn_image_from_array(qn_reshape(FLOATS(ctx, 10, 20), QN_SHAPE(1, 2)),
                                         OPTIONS(.channels = 4));
    const struct {
        uint32_t flags;
        double x, expected;
    } cases[] = {{0, 5, 20},
                 {QN_SAMPLER_LINEAR, 1, 15},
                 {QN_SAMPLER_CLAMP, 5, 0},
                 {QN_SAMPLER_NORMALIZED, 0.75, 20},
                 {QN_SAMPLER_NORMALIZED | QN_SAMPLER_REPEAT, 1.25, 10},
                 {QN_SAMPLER_NORMALIZED | QN_SAMPLER_MIRRORED_REPEAT, 1.25, 20}};
    for (size_t i = 0; i < 6; i++)
        assert_near(qn_index(look(image, cases[i].flags, cases[i].x, 0.5), 0, 0), 1e-2,
                    cases[i].expected);
    qn_sampler_create(ctx, QN_SAMPLER_REPEAT);
    assert_error(ctx, QN_ERROR_ARGUMENT, "needs normalized coordinates");
    qn_sampler_create(ctx, QN_SAMPLER_CLAMP | QN_SAMPLER_REPEAT);
    assert_error(ctx, QN_ERROR_ARGUMENT, "one of clamp");
}

static void images_have_three_dimensions(void **state)
{
    qn_context *ctx = with_images(state);
    qn_array volume = qn_reshape(qn_arange(ctx, QN_F32, 0, 12, 1), QN_SHAPE(2, 3, 2));
    qn_image image = qn_image_from_array(volume, OPTIONS(.rank = 3, .multiple = 4));
    qn_array out = qn_empty(ctx, QN_F32, QN_SHAPE(4));
    QN_LAUNCH(qn_kernel_from_source(ctx, SOURCE, "look_3d"), QN_GRID(1), out, image,
              qn_sampler_create(ctx, 0), QN_VECTOR(0.5, 2.5, 1.5, 0));
    assert_values(out, 10, 0, 0, 1);
    assert_values(qn_image_to_array(image, QN_F32), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    look(image, 0, 0, 0);
    assert_error(ctx, QN_ERROR_TYPE, "got a 3-D image");
}

static void rows_may_have_gaps(void **state)
{
    qn_context *ctx = *state;
    const uint8_t data[] = {1, 2, 3, 99, 4, 5, 6};
    qn_array a = BYTES(ctx, QN_SHAPE(3, 2), 0, 0, 0, 0, 0, 0);
    qn_assign_rows(qn_transpose(a), data, sizeof data, 4);
    assert_values(a, 1, 4, 2, 5, 3, 6);
    qn_assign_rows(a, data, sizeof data, 3);
    assert_error(ctx, QN_ERROR_ARGUMENT, "do not lie in the 7 bytes given");
    qn_assign_rows(a, data, sizeof data, 1);
    assert_error(ctx, QN_ERROR_ARGUMENT, "more than the pitch");
    assert_values(a, 1, 4, 2, 5, 3, 6);
    qn_image image =
        qn_image_create(with_images(state), QN_GRID(1, 2), OPTIONS(QN_PIXEL_UNORM8, 3));
    qn_image_write(image, data, sizeof data, 4);
    assert_values(qn_image_to_array(image, QN_U8), 1, 2, 3, 4, 5, 6);
}

static void bad_images_are_refused(void **state)
{
    qn_context *ctx = with_images(state);
    qn_image_create(ctx, QN_GRID(1 << 30, 1), NULL);
    assert_error(ctx, QN_ERROR_LIMIT, "runs from 1 to");
    qn_image_create(ctx, QN_GRID(4, 0), NULL);
    assert_error(ctx, QN_ERROR_SHAPE, "the height");
    qn_image_create(ctx, QN_GRID(4), NULL);
    assert_error(ctx, QN_ERROR_SHAPE, "2 or 3 dimensions");
    qn_image_create(ctx, QN_GRID(4, 4), OPTIONS((qn_pixel_type)99));
    assert_error(ctx, QN_ERROR_TYPE, "not a pixel type");
    qn_image_from_array(qn_zeros(ctx, QN_F32, QN_SHAPE(2, 2, 5)), NULL);
    assert_error(ctx, QN_ERROR_SHAPE, "not (2, 2, 5)");
    qn_image_from_array(qn_zeros(ctx, QN_C64, QN_SHAPE(2, 2)), NULL);
    assert_error(ctx, QN_ERROR_TYPE, "complex");
    qn_image_assign(qn_image_create(ctx, QN_GRID(3, 2), NULL),
                    qn_zeros(ctx, QN_F32, QN_SHAPE(3, 2)));
    assert_error(ctx, QN_ERROR_SHAPE, "shape (3, 2) does not fit an image of shape (2, 3, 4)");
}

static void the_pool_makes_room_for_an_image(void **state)
{
    enum { LIMIT = 1 << 20 };
    with_images(state);
    qn_context *ctx =
        qn_open_with(&(qn_context_options){sizeof(qn_context_options), .memory_limit = LIMIT});
    ctx->device.driver = QI_DRIVER_OTHER; /* there is no pool under Oclgrind */
    qn_buffer_free(qn_buffer_create(ctx, LIMIT));
    assert_int_equal(stats_of(ctx).pooled_bytes, LIMIT);
    qn_image_create(ctx, QN_GRID(128, 128), NULL);
    assert_in_range(stats_of(ctx).live_bytes + stats_of(ctx).pooled_bytes, 1, LIMIT);
    assert_int_equal(qn_close(ctx), QN_OK);
}

static cl_int only_rgba_bytes(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                              cl_uint room, cl_image_format *formats, cl_uint *count)
{
    (void)context, (void)flags, (void)type;
    if (room)
        *formats = (cl_image_format){CL_RGBA, CL_UNORM_INT8};
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static void a_device_may_lack_formats_or_images(void **state)
{
    qn_context *ctx = qn_open_sibling(with_images(state));
    __typeof__(qi_cl.clGetSupportedImageFormats) real_formats = qi_cl.clGetSupportedImageFormats;
    qi_cl.clGetSupportedImageFormats = only_rgba_bytes;
    size_t count = qn_image_formats(ctx, 2, NULL, 0);
    qi_cl.clGetSupportedImageFormats = real_formats;
    assert_int_equal(count, 1);
    qn_image grey = qn_image_from_array(BYTES(ctx, QN_SHAPE(1, 1), 51), NULL);
    assert_near(look(grey, 0, 0, 0), 1e-5, 0.2, 0, 0, 1);
    assert_values(qn_image_to_array(grey, QN_U8), 51);
    qn_image_create(ctx, QN_GRID(1, 1), NULL);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "has no 2-D images of float32; it has unorm8");
    ctx->device.info.features &= ~(uint32_t)QN_HAS_IMAGES;
    assert_int_equal(qn_image_formats(ctx, 3, NULL, 0), 0);
    qn_image_create(ctx, QN_GRID(1, 1), NULL);
    assert_error(ctx, QN_ERROR_UNSUPPORTED, "has no images");
    assert_int_equal(qn_close(ctx), QN_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(missing_channels_are_widened),
        CONTEXT_TEST(every_listed_format_keeps_its_values),
        CONTEXT_TEST(padding_repeats_the_edge_and_is_cropped),
        CONTEXT_TEST(samplers_filter_and_address),
        CONTEXT_TEST(images_have_three_dimensions),
        CONTEXT_TEST(rows_may_have_gaps),
        CONTEXT_TEST(bad_images_are_refused),
        CONTEXT_TEST(the_pool_makes_room_for_an_image),
        CONTEXT_TEST(a_device_may_lack_formats_or_images),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    close_first_context();
    return failures;
}
