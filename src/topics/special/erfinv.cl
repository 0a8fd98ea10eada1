/* The inverse error function. See codegen/library.h for the words T and V.
 *
 * As in Giles, "Approximating the erfinv function" (2011), erfinv(x) / x is a polynomial in
 * w = -log(1 - x * x) near the middle, and in its root in the tails. The coefficients are truncated
 * Chebyshev series. They hold until 1 - |x| is 2^-32 in float, and 2^-64 in double. */

/* Takes w less half of the edge at which the tails begin. */
static V erfinv_middle_V(V centred)
{
#pragma OPENCL FP_CONTRACT ON
#if T_BITS == 32
    const T terms[] = {
        -8.73983097e-09f, 2.32858445e-08f, 4.65428730e-07f, -3.46335617e-06f,
        -4.95974350e-06f, 2.18346915e-04f, -1.25274842e-03f, -4.17738976e-03f,
        2.46640289e-01f, 1.50140936e+00f};
    V scale = terms[0];
#pragma unroll
    for (int i = 1; i < 10; i++)
        scale = scale * centred + terms[i];
#else
    const T terms[] = {
        3.1905586173417536e-21, -1.0626610459603730e-21, -3.4715307676023003e-19,
        1.1472892499658116e-18, 1.5506009496679205e-17, -1.3010580908757690e-16,
        -3.9335086411995217e-17, 6.5955746141136816e-15, -4.0020617748552674e-14,
        -8.1177203635106670e-14, 2.6305301926231066e-12, -1.2976921089952883e-11,
        -5.4143045472080583e-11, 1.0512182736096884e-09, -4.1126604066482585e-09,
        -2.9070382513851824e-08, 4.2347881677716927e-07, -1.3654691847532339e-06,
        -1.3882523393920442e-05, 1.8673420802445552e-04, -7.4070253415465723e-04,
        -6.0336708714278028e-03, 2.4015818242558834e-01, 1.6536545626831027e+00};
    V scale = terms[0];
#pragma unroll
    for (int i = 1; i < 24; i++)
        scale = scale * centred + terms[i];
#endif
    return scale;
}

static V erfinv_tail_V(V root)
{
#pragma OPENCL FP_CONTRACT ON
#if T_BITS == 32
    const T terms[] = {
        -2.16947180e-05f, 2.47241790e-05f, 9.29610079e-05f, -2.63677302e-04f,
        4.17691141e-04f, -6.57401552e-04f, 1.09881524e-03f, -2.06864022e-03f,
        3.27607529e-03f, 1.00736919e+00f, 3.33548574e+00f};
    V scale = terms[0];
#pragma unroll
    for (int i = 1; i < 11; i++)
        scale = scale * (root - K(3.5)) + terms[i];
    return scale;
#else
    const T terms[] = {
        -1.5294532436152358e-08, 6.8549064300269058e-10, 1.3155760748321638e-07,
        -2.7131624527580294e-07, -2.7584506876359507e-08, 1.4986827255819009e-06,
        -3.9857260343822431e-06, 2.9257463940130682e-06, 1.2465035568283125e-05,
        -4.7318989799941197e-05, 6.8287115769852626e-05, 2.4031258115822879e-05,
        -3.5503781357464992e-04, 9.5328936362384670e-04, -1.6882755354636595e-03,
        2.4914420969882754e-03, -3.7512085082242611e-03, 5.3709145535715437e-03,
        1.0052589676941655e+00, 3.0838856104922208e+00};
    V scale = terms[0];
#pragma unroll
    for (int i = 1; i < 20; i++)
        scale = scale * (root - K(3.25)) + terms[i];
    const T far_terms[] = {
        1.4890439864629382e-12, -4.4566009860985399e-12, -8.6504056653409874e-12,
        6.0430477699735605e-11, -1.5042974613847809e-10, 3.4212283115359874e-10,
        -8.0745991809198526e-10, 1.6650366723776735e-09, -3.2267156422259098e-09,
        7.7956859219699402e-09, -2.8139706446416864e-08, 1.3092851267257878e-07,
        -6.4735376045694941e-07, 3.1187966562726470e-06, -1.4023131707815975e-05,
        5.5148726808804955e-05, -1.5004600207401610e-04, -2.7432268761815167e-04,
        1.0101951772794857e+00, 5.1024697665054211e+00};
    V far = far_terms[0];
#pragma unroll
    for (int i = 1; i < 20; i++)
        far = far * (root - K(5.25)) + far_terms[i];
    return root < (V)4 ? scale : far;
#endif
}

static V erfinv_scale_V(V w)
{
    const V edge = T_BITS == 32 ? K(5.0) : K(6.25), middle = erfinv_middle_V(w - edge / (V)2);
#if V_LANES == 1
    if (w < edge)
#else
    if (all(w < edge))
#endif
        return middle;
    return w < edge ? middle : erfinv_tail_V(sqrt(w));
}

static V erfinv_V(V x)
{
    const V size = fabs(x), inner = x * erfinv_scale_V(-log(((V)1 - size) * ((V)1 + size)));
    return size < (V)1 ? inner : size == (V)1 ? x * (V)INFINITY : (V)NAN;
}

/* For positive normal floats alone, and so several times as fast as a CPU driver's logarithm. With
 * the mantissa m between the roots of 1/2 and 2, it sums the series of 2 atanh((m - 1) / (m + 1)). */
static V plain_log_V(V x)
{
#pragma OPENCL FP_CONTRACT ON
#if T_BITS == 32
    const int_N exponent = (as_int_N(x) - 0x3F3504F3) >> 23;
    const V m = as_float_N(as_int_N(x) - (exponent << 23)), power = convert_float_N(exponent);
#else
    const long_N exponent = (as_long_N(x) - 0x3FE6A09E667F3BCDL) >> 52;
    const V m = as_double_N(as_long_N(x) - (exponent << 52));
    const V power = convert_double_N(convert_int_N(exponent));
#endif
    const V s = (m - (V)1) / (m + (V)1);
    V sum = 0;
#pragma unroll
    for (int k = T_BITS == 32 ? 9 : 21; k > 0; k -= 2)
        sum = sum * (s * s) + (T)2 / k;
    return power * T_LN2 + sum * s;
}

/* `volatile` keeps the compiler from running this ahead of the test that guards it. */
static T quick_tail_T(T w)
{
#if QI_PTX && T_BITS == 32
    asm volatile("sqrt.approx.ftz.f32 %0, %0;" : "+f"(w));
    return erfinv_tail_V(w);
#else
    return erfinv_tail_V(sqrt(w));
#endif
}

/* The normal value with half of `chance` below it, or if that is negative, above it. */
static V normal_quantile_V(V chance)
{
#pragma OPENCL FP_CONTRACT ON
    V both = fabs(chance) * ((V)2 - fabs(chance));
#if QI_PTX && T_BITS == 32
    /* NVIDIA's own logarithm and root are off by 2^-22 at most. A warp that meets a tail computes
     * it only for the lanes of the vector that have one. */
    T *const logs = (T *)&both, least = 0;
#pragma unroll
    for (int lane = 0; lane < V_LANES; lane++) {
        asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(logs[lane]));
        least = fmin(least, logs[lane]);
    }
    V scale = erfinv_middle_V(both * -T_LN2 - K(2.5));
    if (least < -5 / T_LN2) {
#pragma unroll
        for (int lane = 0; lane < V_LANES; lane++)
            if (logs[lane] < -5 / T_LN2)
                ((T *)&scale)[lane] = quick_tail_T(logs[lane] * -T_LN2);
    }
#elif QI_CHUNKS
    const V scale = erfinv_scale_V(-plain_log_V(both));
#else
    const V scale = erfinv_scale_V(-log(both));
#endif
    const V root_two = K(1.4142135623730951);
    return (chance * root_two - copysign(root_two, chance)) * scale;
}
