/* The windows of formulas. The spaced sequences are in formula/core/creation.c. */
#include "formula/function.h"

#include <quern/sequence.h>

enum { HANNING, HAMMING, BLACKMAN, BARTLETT };

static qn_array run_window(qi_call *call)
{
    static qn_array (*const WINDOWS[])(qn_context *, qn_dtype, int64_t) = {
        qn_hanning, qn_hamming, qn_blackman, qn_bartlett};
    return WINDOWS[call->function->variant](call->ctx, qi_dtype_at(call, 1), qi_int_at(call, 0));
}

static qn_array run_kaiser(qi_call *call)
{
    return qn_kaiser(call->ctx, qi_dtype_at(call, 2), qi_int_at(call, 0), qi_real_at(call, 1));
}

#define POINTS "M, *, dtype=None"

static const qi_function FUNCTIONS[] = {
    {"hanning", POINTS, "Hann's window, a raised cosine", run_window, .variant = HANNING},
    {"hamming", POINTS, "Hamming's window", run_window, .variant = HAMMING},
    {"blackman", POINTS, "Blackman's window", run_window, .variant = BLACKMAN},
    {"bartlett", POINTS, "the triangular window", run_window, .variant = BARTLETT},
    {"kaiser", "M, beta, *, dtype=None", "Kaiser's window, which narrows as beta grows",
     run_kaiser},
};

const qi_topic qi_topic_windows = {"Windows", FUNCTIONS, QI_COUNT(FUNCTIONS)};
