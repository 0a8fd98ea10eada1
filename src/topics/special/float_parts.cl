/* The parts of a float. See codegen/library.h for the words T and V. */

static V mantissa_V(V x)
{
    int_N exponent;
    const V mantissa = frexp(x, &exponent);
    return isfinite(x) ? mantissa : x;
}

static int_N exponent_V(V x)
{
    int_N exponent;
    frexp(isfinite(x) ? x : (V)0, &exponent);
    return exponent;
}
