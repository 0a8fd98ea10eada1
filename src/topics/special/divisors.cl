/* Common divisors and multiples. See codegen/library.h for the words T and U. */

static T gcd_T(T a, T b)
{
    U left = abs(a), right = abs(b);
    while (right != 0) {
        const U rest = left % right;
        left = right;
        right = rest;
    }
    return (T)left;
}

static T lcm_T(T a, T b)
{
    const U divisor = (U)gcd_T(a, b), factor = divisor ? abs(a) / divisor : 0;
    /* The 1u keeps narrow types from being multiplied as signed ints, which must not overflow. */
    return (T)(1u * factor * abs(b));
}
