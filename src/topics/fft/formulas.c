/* The Fourier transforms of formulas. */
#include "formula/function.h"

#include <quern/fft.h>

enum { FFT, IFFT, RFFT, IRFFT, HFFT, IHFFT };

/* The arguments are the array, the lengths, the axes and the norm. */
static qn_array transform(qi_call *call, qn_axes axes, bool keeps_on_minus_one)
{
    static qn_array (*const FORMS[])(qn_array, const qn_fft_options *) = {
        qn_fftn_with, qn_ifftn_with, qn_rfftn_with, qn_irfftn_with, qn_hfftn_with, qn_ihfftn_with};
    qn_array a = qi_array_at(call, 0);
    qn_fft_options options = {sizeof options, axes};
    if (qi_given(call, 1))
        options.lengths = qi_shape_at(call, 1);
    if (qi_given(call, 3))
        options.norm = (qn_fft_norm)qi_choice_at(call, 3, "backward|ortho|forward");
    int count = (int)qi_min(options.lengths.rank, QN_MAX_RANK);
    for (int i = 0; i < count; i++) {
        int64_t *length = &options.lengths.dims[i];
        if (*length == -1 && keeps_on_minus_one)
            *length = qn_dim(a, i < axes.count ? axes.axis[i] : i - count);
        if (*length == 0)
            qi_raise(call->ctx, QN_ERROR_SHAPE,
                     "a transform of length 0 has no points; give a length of at least 1");
    }
    return FORMS[call->function->variant](a, &options);
}

static qn_array run_one_axis(qi_call *call)
{
    return transform(call, QN_AXES(qi_axis_at(call, 2)), false);
}

/* The signature has no way to write the default of (-2, -1). */
static qn_array run_two_axes(qi_call *call)
{
    return transform(call, qi_given(call, 2) ? qi_axes_at(call, 2) : QN_AXES(-2, -1), true);
}

static qn_array run_all_axes(qi_call *call)
{
    return transform(call, qi_axes_at(call, 2), true);
}

static qn_array run_shift(qi_call *call)
{
    return call->function->over_axes(qi_array_at(call, 0), qi_axes_at(call, 1));
}

static qn_array run_frequencies(qi_call *call)
{
    return (call->function->variant == RFFT ? qn_rfftfreq : qn_fftfreq)(
        call->ctx, qi_dtype_at(call, 2), qi_int_at(call, 0), qi_real_at(call, 1));
}

#define ONE "a, n=None, axis=-1, norm=None"
#define MANY "a, s=None, axes=None, norm=None"
#define SPACED "n, d=1.0, *, dtype=None"

static const qi_function FUNCTIONS[] = {
    {"fft", ONE, "the discrete Fourier transform along an axis", run_one_axis, .variant = FFT},
    {"ifft", ONE, "the inverse of fft", run_one_axis, .variant = IFFT},
    {"rfft", ONE, "the first n // 2 + 1 bins of a real signal", run_one_axis, .variant = RFFT},
    {"irfft", ONE, "the inverse of rfft, with n results", run_one_axis, .variant = IRFFT},
    {"hfft", ONE, "the real spectrum of a Hermitian signal, from its first half", run_one_axis,
     .variant = HFFT},
    {"ihfft", ONE, "the inverse of hfft", run_one_axis, .variant = IHFFT},
    {"fft2", MANY, "fft along the last two axes", run_two_axes, .variant = FFT},
    {"ifft2", MANY, "the inverse of fft2", run_two_axes, .variant = IFFT},
    {"rfft2", MANY, "fft2 of real values, with half the last axis", run_two_axes, .variant = RFFT},
    {"irfft2", MANY, "the inverse of rfft2", run_two_axes, .variant = IRFFT},
    {"fftn", MANY, "fft along every axis", run_all_axes, .variant = FFT},
    {"ifftn", MANY, "the inverse of fftn", run_all_axes, .variant = IFFT},
    {"rfftn", MANY, "fftn of real values, with half the last axis", run_all_axes, .variant = RFFT},
    {"irfftn", MANY, "the inverse of rfftn", run_all_axes, .variant = IRFFT},
    {"fftshift", "x, axes=None", "moves frequency 0 to the middle", run_shift,
     .over_axes = qn_fftshift_axes},
    {"ifftshift", "x, axes=None", "the inverse of fftshift", run_shift,
     .over_axes = qn_ifftshift_axes},
    {"fftfreq", SPACED, "the frequencies of fft's bins", run_frequencies, .variant = FFT},
    {"rfftfreq", SPACED, "the frequencies of rfft's bins", run_frequencies, .variant = RFFT},
};

const qi_topic qi_topic_fft = {"Fourier transforms", FUNCTIONS, QI_COUNT(FUNCTIONS)};
