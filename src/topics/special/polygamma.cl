/* The derivatives of log(gamma(x)). See codegen/library.h for the word T. */

/* For x > 0: the recurrence up to 20, and then the asymptotic series in Bernoulli's numbers. */
static T positive_polygamma_T(int n, T x)
{
    const T bernoulli[] = {K(1.0) / 6, K(-1.0) / 30, K(1.0) / 42, K(-1.0) / 30, K(5.0) / 66,
                           K(-691.0) / 2730, K(7.0) / 6};
    T factorial = 1, total = 0;
    for (int i = 2; i <= n; i++)
        factorial *= i;
    for (; x < 20; x += 1)
        total += pown(x, -n - 1);
    T term = pown(x, -n) / max(n, 1), step = 1 / (x * x);
    total += (n ? term : -log(x)) + pown(x, -n - 1) / 2;
    term = pown(x, -n - 2) * (n + 1) / 2;
    for (int k = 1; k <= 7; k++) {
        total += bernoulli[k - 1] * term;
        term *= step * (2 * k + n) * (2 * k + n + 1) / ((2 * k + 1) * (2 * k + 2));
    }
    return (n % 2 ? factorial : -factorial) * total;
}

/* A negative x is reflected, which is written out for the orders up to 2. */
static T polygamma_T(T order, T x)
{
    if (!(order >= 0 && order <= 20 && order == trunc(order)) || isnan(x) || (x < 0 && order > 2))
        return NAN;
    int n = (int)order;
    if (x >= 0)
        return positive_polygamma_T(n, x);
    T cotangent = T_PI * cospi(x) / sinpi(x), square = T_PI * T_PI + cotangent * cotangent;
    T mirrored = positive_polygamma_T(n, 1 - x);
    return n == 0 ? mirrored - cotangent : n == 1 ? square - mirrored : mirrored - 2 * cotangent * square;
}
