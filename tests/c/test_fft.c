/* Transforms and convolutions through their C interface. */
#include "support.h"

#include <math.h>

static qn_array counting(qn_context *ctx, int count)
{
    float values[64];
    for (int i = 0; i < count; i++)
        values[i] = (float)i;
    return qn_from_host(ctx, QN_F32, QN_SHAPE(count), values, (size_t)count * sizeof *values);
}

static void assert_bin(qn_array bins, int64_t index, double real, double imag)
{
    double found[2];
    qn_item_complex(qn_index(bins, 0, index), &found[0], &found[1]);
    assert_ok(bins.context);
    assert_true(hypot(found[0] - real, found[1] - imag) <= 1e-6 * hypot(real, imag));
}

static void transforms_a_prime_length(void **state)
{
    qn_array bins = qn_fft(counting(*state, 17));
    assert_bin(bins, 0, 136, 0);
    assert_bin(bins, 1, -8.5, 45.470984);
}

static void real_transforms_leave_their_inputs(void **state)
{
    qn_array signal = counting(*state, 34), bins = qn_rfft(signal);
    float back[34], kept[34];
    qn_to_host(qn_irfft(bins, 0), QN_F32, back, sizeof back);
    qn_to_host(signal, QN_F32, kept, sizeof kept);
    assert_int_equal(qn_size(bins), 18);
    assert_bin(bins, 1, -17, 183.459217);
    for (int i = 0; i < 34; i++)
        assert_true(fabsf(back[i] - (float)i) < 2e-5F && kept[i] == (float)i);
}

static void short_forms_take_their_axes(void **state)
{
    qn_array a = qn_reshape(counting(*state, 24), QN_SHAPE(2, 3, 4));
    const qn_array spectra[] = {qn_rfft(a), qn_rfft2(a), qn_rfftn(a),
                                qn_fft(a),  qn_fft2(a),  qn_fftn(a)};
    const qn_array returns[] = {qn_irfft(spectra[0], 4),  qn_irfft2(spectra[1], 0),
                                qn_irfftn(spectra[2], 4), qn_ifft(spectra[3]),
                                qn_ifft2(spectra[4]),     qn_ifftn(spectra[5])};
    const double sums[] = {6, 66, 276};
    for (int i = 0; i < 6; i++) {
        assert_bin(qn_ravel(spectra[i]), 0, sums[i % 3], 0);
        assert_bin(qn_ravel(returns[i]), 23, 23, 0);
    }
    assert_int_equal(qn_dim(qn_irfftn(spectra[2], 5), -1), 5);
    qn_array odd = qn_reshape(counting(*state, 6), QN_SHAPE(2, 3));
    assert_values(qn_fftshift(odd), 5, 3, 4, 2, 0, 1);
    assert_values(qn_ifftshift(odd), 4, 5, 3, 1, 2, 0);
}

static void options_pick_axes_lengths_and_norm(void **state)
{
    qn_array a = qn_reshape(counting(*state, 24), QN_SHAPE(6, 4));
    qn_fft_options options = {sizeof options, QN_AXES(0, 1), QN_SHAPE(4, 0), QN_FFT_ORTHO};
    qn_array bins = qn_fftn_with(a, &options);
    assert_int_equal(qn_size(bins), 16);
    assert_bin(qn_ravel(bins), 0, 30, 0);
    assert_bin(qn_ravel(qn_fftn_with(a, NULL)), 0, 276, 0);

    options.norm = (qn_fft_norm)3;
    qn_ifftn_with(a, &options);
    assert_error(*state, QN_ERROR_ARGUMENT, "qn_ifftn_with: 3 is no qn_fft_norm");
    options.size = 0;
    qn_rfftn_with(a, &options);
    assert_error(*state, QN_ERROR_ARGUMENT, "`size` is not set");
    qn_free(a);
    qn_fft2(a);
    assert_error(*state, QN_ERROR_HANDLE, "qn_fft2");
}

static void a_repeated_transform_prepares_nothing(void **state)
{
    qn_context *ctx = *state;
    qn_array signal = counting(ctx, 60);
    qn_stats after[2];
    for (int i = 0; i < 2; i++) {
        qn_scope scope = qn_scope_begin(ctx);
        qn_eval(qn_irfft(qn_rfft(signal), 60));
        qn_scope_end(scope);
        after[i] = stats_of(ctx);
    }
    assert_int_equal(after[1].launches, 2 * after[0].launches);
    assert_int_equal(after[1].compiles, after[0].compiles);
    assert_int_equal(after[1].uploaded_bytes, after[0].uploaded_bytes);
    assert_int_equal(after[1].live_bytes, after[0].live_bytes);
}

static void old_plans_make_room(void **state)
{
    qn_context *ctx = *state;
    static const float silence[2 * 900];
    qn_array signal = qn_from_host(ctx, QN_C64, QN_SHAPE(900), silence, sizeof silence);
    uint64_t before = stats_of(ctx).live_bytes, tables = 0;
    /* Descending products of two factors below 31, each of which is a table of its own. */
    for (int64_t first = 30; first > 0; first--) {
        for (int64_t second = first; second > 0; second -= 3) {
            qn_scope scope = qn_scope_begin(ctx);
            qn_eval(qn_fft(qn_slice(signal, 0, 0, first * second, 1)));
            qn_scope_end(scope);
            tables += 8 * (uint64_t)(first * second);
        }
    }
    assert_in_range(stats_of(ctx).live_bytes - before, 1, tables / 2);
}

static void convolutions_have_their_default_modes(void **state)
{
    qn_context *ctx = *state;
    qn_array a = FLOATS(ctx, 1, 2, 3), v = FLOATS(ctx, 0, 1, 0.5F);
    assert_values(qn_convolve(a, v, QN_CONVOLVE_DEFAULT), 0, 1, 2.5, 4, 1.5);
    assert_values(qn_correlate(a, v, QN_CONVOLVE_DEFAULT), 3.5);
    assert_values(qn_correlate_with(a, v, NULL), 3.5);
    a = qn_expand_dims(a, 0);
    v = qn_expand_dims(v, 0);
    assert_values(qn_convolve2d(a, v, QN_CONVOLVE_SAME), 1, 2.5, 4);
    assert_values(qn_correlate2d(a, v, QN_CONVOLVE_DEFAULT), 0.5, 2, 3.5, 3, 0);

    qn_convolve_options options = {sizeof options, QN_CONVOLVE_SAME, .fill_value = 10};
    assert_values(qn_convolve2d_with(a, v, &options), 6, 2.5, 4);
    options.boundary = (qn_boundary)7;
    qn_correlate2d_with(a, v, &options);
    assert_error(ctx, QN_ERROR_ARGUMENT, "boundary 7");
}

static int forget_stats(void **state)
{
    qn_context_reset_stats(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_plans_make_room),
        cmocka_unit_test(transforms_a_prime_length),
        cmocka_unit_test(real_transforms_leave_their_inputs),
        cmocka_unit_test(short_forms_take_their_axes),
        cmocka_unit_test(options_pick_axes_lengths_and_norm),
        cmocka_unit_test_setup(a_repeated_transform_prepares_nothing, forget_stats),
        cmocka_unit_test(convolutions_have_their_default_modes),
    };
    /* They share one context, so that each kernel is compiled once. */
    return cmocka_run_group_tests(tests, open_context, close_context);
}
