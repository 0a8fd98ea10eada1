/* The complex arithmetic of the transform kernels. A `vector` holds LANES elements, each as its
 * real part and then its imaginary part. */

#if LANES == 1
#define SWAPPED(a) (a).yx
#define ALTERNATING(re, im) (vector)(re, im)
#elif LANES == 4
#define SWAPPED(a) (a).s10325476
#define REALS(a) (a).s00224466
#define EVEN_OF(a, b) (vector)((a).s0145, (b).s0145)
#define ODD_OF(a, b) (vector)((a).s2367, (b).s2367)
#define ALTERNATING(re, im) (vector)(re, im, re, im, re, im, re, im)
#else
#define SWAPPED(a) (a).s1032547698badcfe
#define REALS(a) (a).s0022446688aaccee
#define EVEN_OF(a, b) (vector)((a).s014589cd, (b).s014589cd)
#define ODD_OF(a, b) (vector)((a).s2367abef, (b).s2367abef)
#define ALTERNATING(re, im) (vector)(re, im, re, im, re, im, re, im, re, im, re, im, re, im, re, im)
#endif

static inline element product(element a, element b)
{
    return (element)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

static inline vector times(vector a, element factor)
{
#if LANES == 1
    return product(a, factor);
#else
    return a * factor.x + SWAPPED(a) * (ALTERNATING(-1, 1) * factor.y);
#endif
}

static inline vector times_minus_i(vector a)
{
#if LANES == 1
    return (vector)(a.y, -a.x);
#else
    return SWAPPED(a) * ALTERNATING(1, -1);
#endif
}

#if LANES > 1
static inline vector times_each(vector a, vector factors)
{
    return a * REALS(factors) + SWAPPED(a) * (ALTERNATING(-1, 1) * REALS(SWAPPED(factors)));
}

/* Swaps element j of v[i] with element i of v[j]. */
static inline __attribute__((always_inline)) void transpose(vector v[LANES])
{
#pragma unroll
    for (int reach = 1; reach < LANES; reach *= 2) {
        vector dealt[LANES];
#pragma unroll
        for (int i = 0; i < LANES / 2; i++) {
            dealt[i] = EVEN_OF(v[2 * i], v[2 * i + 1]);
            dealt[i + LANES / 2] = ODD_OF(v[2 * i], v[2 * i + 1]);
        }
#pragma unroll
        for (int i = 0; i < LANES; i++)
            v[i] = dealt[i];
    }
}
#endif

/* The power of the table's root; see qi_roots. */
static inline element root_at(global const element *roots, uindex_t power)
{
    element fine = roots[power % FINE_ROOTS];
    return power < FINE_ROOTS ? fine : product(fine, roots[FINE_ROOTS + power / FINE_ROOTS]);
}

