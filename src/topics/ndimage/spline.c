/* The weights of B-splines as polynomials, and their prefilter as a correlation. */
#include "topics/ndimage/spline.h"

#include "topics/ndimage/lines.h"

#include <float.h>
#include <math.h>
#include <quern/elementwise.h>

/* Enough for the slowest pole, 0.43 at order 5, to fall below float64's precision. */
enum { LONGEST_RADIUS = 48 };

static double binomial(int n, int k)
{
    double result = 1;
    for (int i = 1; i <= k; i++)
        result = result * (n - k + i) / i;
    return result;
}

/* The factor of t^power in a tap's weight. With n the order, that weight is the sum over j of
 * (-1)^j C(n + 1, j) (t + n - tap - j)^n / n!, for as long as n - tap - j is not negative. */
static double weight_factor(int order, int tap, int power)
{
    double sum = 0;
    for (int j = 0; j <= order - tap; j++)
        sum += (j % 2 ? -1 : 1) * binomial(order + 1, j) * pow(order - tap - j, order - power);
    sum *= binomial(order, power);
    for (int i = 2; i <= order; i++)
        sum /= i;
    return sum;
}

qn_array qi_spline_weight(qn_array fraction, int order, int tap)
{
    qn_context *ctx = fraction.context;
    if (order == 1)
        return tap ? fraction : qn_subtract(qi_literal(ctx, qi_scalar_real(1)), fraction);
    qn_array weight = qi_literal(ctx, qi_scalar_real(weight_factor(order, tap, order)));
    for (int power = order - 1; power >= 0; power--) {
        double factor = weight_factor(order, tap, power);
        weight = qn_multiply(weight, fraction);
        if (factor != 0)
            weight = qn_add(weight, qi_literal(ctx, qi_scalar_real(factor)));
    }
    return weight;
}

/* The poles of the inverse of a sampled B-spline, slowest first; 0 where there is no second.
 * The samples are 1 6 1, 1 4 1, 1 76 230 76 1 and 1 26 66 26 1, which are polynomials in z + 1/z.
 */
static void find_poles(int order, double poles[2])
{
    const double roots[][2] = {
        {-6, 0}, {-4, 0}, {sqrt(1216) - 38, -sqrt(1216) - 38}, {sqrt(105) - 13, -sqrt(105) - 13}};
    for (int i = 0; i < 2; i++) {
        double root = roots[order - 2][i];
        poles[i] = root == 0 ? 0 : 2 / (root - sqrt(root * root - 4));
    }
}

/* The exact prefilter is recursive, and so serial. Its response to an impulse falls off so quickly
 * that a short correlation equals it to the type's precision, and that runs in parallel. */
qn_array qi_spline_coefficients(qn_array a, int count, int order, qn_extend_mode mode)
{
    double poles[2], weights[2 * LONGEST_RADIUS + 1] = {0}, total = 0;
    find_poles(order, poles);
    double precision = qn_dtype_of(a) == QN_F32 ? FLT_EPSILON : DBL_EPSILON;
    int radius = (int)qi_min((int64_t)ceil(log(precision) / log(-poles[0])), LONGEST_RADIUS);
    for (int tap = 0; tap <= 2 * radius; tap++) {
        double distance = fabs((double)(tap - radius));
        weights[tap] = pow(poles[0], distance) / (poles[0] - 1 / poles[0]);
        if (poles[1] != 0)
            weights[tap] -= pow(poles[1], distance) / (poles[1] - 1 / poles[1]);
        total += weights[tap];
    }
    for (int tap = 0; tap <= 2 * radius; tap++)
        weights[tap] /= total;
    for (int axis = 0; axis < count; axis++) {
        const qi_line_filter filter = {0, axis, 2 * radius + 1, radius, (int32_t)mode};
        a = qi_correlate_lines(a, &filter, weights);
    }
    return a;
}
