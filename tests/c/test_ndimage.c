/* The short C forms of the image operations, and the checks of their options. */
#include "support.h"

static void short_forms_take_the_defaults(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 3, 0, 9, 6), count;
    assert_values(qn_sliding_window_view(a, QN_SHAPE(3)), 3, 0, 9, 0, 9, 6);
    assert_near(qn_uniform_filter(a, 3), 1e-6, 2, 4, 5, 7);
    assert_near(qn_gaussian_filter(a, 1), 1e-5, 2.476749, 3.418578, 5.581422, 6.523251);
    assert_values(qn_minimum_filter(a, 3), 0, 0, 0, 6);
    assert_values(qn_maximum_filter(a, 3), 3, 9, 9, 9);
    assert_values(qn_median_filter(a, 3), 3, 3, 6, 6);
    qn_array ends = FLOATS(ctx, 1, 0, 1);
    const qn_filter_options wrapped = {sizeof wrapped, .modes = {QN_EXTEND_WRAP}};
    assert_values(qn_minimum_filter_footprint(a, ends, NULL), 0, 3, 0, 6);
    assert_values(qn_maximum_filter_footprint(a, ends, &wrapped), 6, 9, 6, 9);
    assert_values(qn_median_filter_footprint(a, ends, NULL), 3, 9, 6, 9);
    assert_values(qn_resize_image(a, QN_SHAPE(2), QN_RESIZE_NEAREST), 0, 6);
    assert_values(qn_map_coordinates(a, qn_expand_dims(FLOATS(ctx, 1.5, 3.5), 0), 1), 4.5, 0);
    assert_values(qn_affine_transform(a, FLOATS(ctx, -1), qn_scalar(ctx, 3), 0), 6, 9, 0, 3);
    assert_values(qn_label(a, &count), 1, 0, 2, 2);
    assert_values(count, 2);
}

static void bad_options_are_refused(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 3, 0, 9, 6), count;
    qn_median_filter_with(a, QN_SHAPE(3), &(qn_filter_options){.mode = QN_EXTEND_WRAP});
    assert_error(ctx, QN_ERROR_ARGUMENT, "sizeof(qn_filter_options)");
    qn_uniform_filter_with(a, QN_SHAPE(3),
                           &(qn_filter_options){sizeof(qn_filter_options), .mode = 8});
    assert_error(ctx, QN_ERROR_ARGUMENT, "8 is no qn_extend_mode");
    qn_gaussian_filter_with(a, NULL, 1, NULL);
    assert_error(ctx, QN_ERROR_SHAPE, "give one sigma");
    qn_resize_image(a, QN_SHAPE(2), 4);
    assert_error(ctx, QN_ERROR_ARGUMENT, "4 is no qn_resize_method");
    qn_affine_transform_with(a, FLOATS(ctx, 1), qn_scalar(ctx, 0), 1,
                             &(qn_warp_options){sizeof(qn_warp_options), .flags = 2});
    assert_error(ctx, QN_ERROR_ARGUMENT, "flags");
    qn_free(a);
    assert_int_equal(qn_label(a, &count).generation, 0);
    assert_int_equal(count.generation, 0);
    assert_error(ctx, QN_ERROR_HANDLE, "qn_label");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(short_forms_take_the_defaults),
        CONTEXT_TEST(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
