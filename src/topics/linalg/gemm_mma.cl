/* Multiplies a staged slice on NVIDIA's tensor cores, with PTX's mma.sync, for gemm_tiles.cl.
 *
 * The cores take float64 as it is, and float32 with 11 significant bits (TF32), which hold any
 * float16.
 *
 * In the instruction, lane 4g + t holds rows g and g + 8 at depths t and t + 4, column g at those
 * depths, and the sums of those rows in columns 2t and 2t + 1. Which lines and depths of the slice
 * stand behind those numbers is free, and is chosen so that a lane reads whole runs and ends with
 * the same results that it has without the cores. */

#if RUN * PARTS == 2 /* float64 */

INLINE void add_on_cores(double *sums, const double *a, const double *b)
{
#pragma unroll
    for (int k = 0; k < 2; k++)
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                     : "d"(a[2 * k]), "d"(a[2 * k + 1]), "d"(b[k]));
}

#else

INLINE uint to_tf32(float value)
{
    uint bits = as_uint(value);
#if !HALVES
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#endif
    return bits;
}

INLINE void add_on_cores(float *sums, const float *a, const float *b)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(to_tf32(a[0])), "r"(to_tf32(a[1])), "r"(to_tf32(a[2])), "r"(to_tf32(a[3])),
                   "r"(to_tf32(b[0])), "r"(to_tf32(b[1])));
}

#endif

/* Adds to two sums in each of two rows. */
INLINE void add_fragment(element *upper, element *lower, const element *a, const element *b)
{
#if PARTS == 1
    real sums[4] = {upper[0], upper[RUN], lower[0], lower[RUN]};
    add_on_cores(sums, a, b);
#else
    real x[4] = {upper[0].x, upper[RUN].x, lower[0].x, lower[RUN].x};
    real y[4] = {upper[0].y, upper[RUN].y, lower[0].y, lower[RUN].y};
    const real a_x[4] = {a[0].x, a[1].x, a[2].x, a[3].x}, a_y[4] = {a[0].y, a[1].y, a[2].y, a[3].y};
    const real b_x[2] = {b[0].x, b[1].x}, b_y[2] = {b[0].y, b[1].y}, minus[2] = {-b[0].y, -b[1].y};
    add_on_cores(x, a_x, b_x);
    add_on_cores(y, a_x, b_y);
    add_on_cores(x, a_y, minus);
    add_on_cores(y, a_y, b_x);
    element sums[4] = {(element)(x[0], y[0]), (element)(x[1], y[1]), (element)(x[2], y[2]),
                       (element)(x[3], y[3])};
#endif
    upper[0] = sums[0];
    upper[RUN] = sums[1];
    lower[0] = sums[2];
    lower[RUN] = sums[3];
}

INLINE void multiply_on_cores(element sums[ROWS][COLUMNS], local const run *left,
                              local const run *right)
{
    uint g = ITEM / 4 % 8, t = ITEM % 4;
#pragma unroll
    for (int step = 0; step < SLICE / 4; step += 2) {
        run a[2][ROWS / RUN], b[2][COLUMNS / RUN / 2];
#pragma unroll
        for (int h = 0; h < 2; h++) {
            uint k = ((step + h) / RUN * 4 + t) * RUN + (step + h) % RUN;
#pragma unroll
            for (int i = 0; i < ROWS / RUN; i++)
                a[h][i].whole = left[cell_of(true, k, row_run(i))].whole;
#pragma unroll
            for (int j = 0; j < COLUMNS / RUN / 2; j++)
                b[h][j].whole =
                    right[cell_of(false, k, column_run(2 * j) - t + g / 2 + g % 2 * 4)].whole;
        }
#pragma unroll
        for (int i = 0; i < ROWS; i += 2) {
            const element rows[4] = {
                a[0][i / RUN].at[i % RUN], a[0][(i + 1) / RUN].at[(i + 1) % RUN],
                a[1][i / RUN].at[i % RUN], a[1][(i + 1) / RUN].at[(i + 1) % RUN]};
#pragma unroll
            for (int j = 0; j < COLUMNS / 2; j++) {
                const element column[2] = {b[0][j / RUN].at[j % RUN], b[1][j / RUN].at[j % RUN]};
                int first = j / RUN * 2 * RUN + j % RUN;
                add_fragment(&sums[i][first], &sums[i + 1][first], rows, column);
            }
        }
    }
}

