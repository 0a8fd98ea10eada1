/* The convolutions and correlations of formulas. */
#include "formula/function.h"

#include <quern/convolve.h>

static qn_convolve_mode mode_of(const qi_call *call)
{
    return (qn_convolve_mode)(QN_CONVOLVE_FULL + qi_choice_at(call, 2, "full|same|valid"));
}

static qn_array run(qi_call *call)
{
    static qn_array (*const FORMS[])(qn_array, qn_array, const qn_convolve_options *) = {
        qn_convolve_with, qn_correlate_with, qn_convolve2d_with, qn_correlate2d_with};
    qn_array a = qi_array_at(call, 0), b = qi_array_at(call, 1);
    qn_convolve_options options = {sizeof options};
    options.mode = mode_of(call);
    options.boundary = (qn_boundary)qi_choice_at(call, 3, "fill|wrap|symm");
    options.fill_value = qi_real_at(call, 4);
    options.method = (qn_convolve_method)qi_choice_at(call, 5, "auto|direct|fft");
    return FORMS[call->function->variant](a, b, &options);
}

static qn_array run_fftconvolve(qi_call *call)
{
    qn_array a = qi_array_at(call, 0), b = qi_array_at(call, 1);
    return qn_fftconvolve_axes(a, b, mode_of(call), qi_axes_at(call, 3));
}

#define OPTIONS "boundary='fill', fillvalue=0, method='auto'"

static const qi_function FUNCTIONS[] = {
    {"convolve", "a, v, mode='full', " OPTIONS, "the convolution of two vectors", run,
     .variant = 0},
    {"correlate", "a, v, mode='valid', " OPTIONS, "the sums of a[n + k] * conj(v[n])", run,
     .variant = 1},
    {"convolve2d", "in1, in2, mode='full', " OPTIONS,
     "the convolution of an image, or of each of its channels, with a filter", run, .variant = 2},
    {"correlate2d", "in1, in2, mode='full', " OPTIONS,
     "the correlation of an image, or of each of its channels, with a filter", run, .variant = 3},
    {"fftconvolve", "in1, in2, mode='full', axes=None",
     "the convolution by transforms, with errors relative to the largest result", run_fftconvolve},
};

const qi_topic qi_topic_convolution = {"Convolution", FUNCTIONS, QI_COUNT(FUNCTIONS)};
