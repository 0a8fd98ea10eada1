/* Integer division and powers that never trap. See library.h for the words T and U. */

static T udivide_T(T a, T b)
{
    return b ? a / b : 0;
}

static T uremainder_T(T a, T b)
{
    return b ? a % b : 0;
}

static T ifmod_T(T a, T b)
{
    return b == 0 || b == -1 ? 0 : a % b;
}

static T iremainder_T(T a, T b)
{
    const T rest = ifmod_T(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static T ifloor_divide_T(T a, T b)
{
    if (b == 0 || b == -1)
        return b ? (T)(0U - (U)a) : 0;
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static T ipower_T(T base, T exponent)
{
    U result = 1, square = (U)base;
    for (U bits = (U)exponent; bits; bits >>= 1) {
        if (bits & 1)
            result = 1U * result * square;
        square = 1U * square * square;
    }
    return (T)result;
}
