/* Fits a line to a million points, with formulas that run as a few fused kernels. */
#include <math.h>
#include <quern/quern.h>
#include <stdio.h>

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    qn_array x = qn_linspace(ctx, QN_F32, 0, 10, 1000000);
    qn_array y = QN_EXPR("3 * x + 2 + sin(1000 * x) / 10", x);

    double slope = qn_item(QN_EXPR("d = x - mean(x); sum(d * y) / sum(d**2)", x, y));
    double intercept = qn_item(QN_EXPR("mean(y - slope * x)", x, y, slope));
    printf("y = %.3f x + %.3f\n", slope, intercept);

    bool right = fabs(slope - 3) < 1e-3 && fabs(intercept - 2) < 1e-3;
    return qn_close(ctx) != QN_OK || !right;
}
