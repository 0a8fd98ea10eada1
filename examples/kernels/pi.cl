/* Sums 4 / (1 + x * x) at the midpoints of one slice of [0, 1], eight points at a time. */
#if QN_HAS_FLOAT64
typedef double real;
typedef double8 real8;
#else
typedef float real;
typedef float8 real8;
#endif

kernel void sum_slices(global real *sums, uint points_a_slice, real step)
{
    const uint first = get_global_id(0) * points_a_slice;
    const real8 midpoints = (real8)(0.5f, 1.5f, 2.5f, 3.5f, 4.5f, 5.5f, 6.5f, 7.5f);
    /* Kahan's summation: `lost` carries what each addition rounds away, which float needs. */
    real8 sum = 0, lost = 0;
    for (uint point = 0; point < points_a_slice; point += 8) {
        const real8 x = first * step + ((real)point + midpoints) * step;
        const real8 term = 4 / (1 + x * x) - lost;
        const real8 next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    sums[get_global_id(0)] = sum.s0 + sum.s1 + sum.s2 + sum.s3 + sum.s4 + sum.s5 + sum.s6 + sum.s7;
}
