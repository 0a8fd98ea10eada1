/* The fraction u, from 0 to 1, that a random word stands for. See codegen/library.h for the word V:
 * here it holds uints. A float comes from one word, and a double from a high and a low one.
 *
 * All but the first two take the middle of the word's step, and so avoid both ends. */

static float_N uniform_V(V word)
{
    return convert_float_N(as_int_N(word >> 8)) * 0x1p-24f;
}

static double_N wide_uniform_V(V high, V low)
{
    return convert_double_N(high) * 0x1p-32 + convert_double_N(low >> 11) * 0x1p-53;
}

/* u, in full precision near 0. */
static float_N inner_V(V word)
{
    return convert_float_N(word) * 0x1p-32f + 0x1p-33f;
}

static double_N wide_inner_V(V high, V low)
{
    return convert_double_N(high) * 0x1p-32 + (convert_double_N(low) + 0.5) * 0x1p-64;
}

/* 2u, or 2u - 2 in the upper half: in full precision near both ends. */
static float_N outer_V(V word)
{
#pragma OPENCL FP_CONTRACT ON
    return convert_float_N(as_int_N(word)) * 0x1p-31f + 0x1p-32f;
}

static double_N wide_outer_V(V high, V low)
{
    return convert_double_N(as_int_N(high)) * 0x1p-31 + (convert_double_N(low) + 0.5) * 0x1p-63;
}
