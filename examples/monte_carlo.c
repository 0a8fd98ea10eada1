/* Prices a call option from millions of random outcomes that are never stored, and counts them. */
#include <math.h>
#include <quern/quern.h>
#include <stdio.h>

static double chance_below(double x)
{
    return erfc(-x / sqrt(2)) / 2;
}

int main(void)
{
    const int64_t paths = 4000000;
    const double strike = 1.1, volatility = 0.2;
    qn_context *ctx = qn_open(NULL);
    qn_array z = qn_normal(ctx, QN_F32, QN_SHAPE(paths), qn_philox(2024, 0));
    qn_array price = QN_EXPR("exp(volatility * z - volatility**2 / 2)", z, volatility);
    double estimate = qn_item(QN_EXPR("mean(maximum(price - strike, 0))", price, strike));

    double d = -log(strike) / volatility + volatility / 2;
    double exact = chance_below(d) - strike * chance_below(d - volatility);
    printf("Monte Carlo %.4f, Black-Scholes %.4f\nprices from 0.5 to 1.5: ", estimate, exact);
    qn_histogram_options options = {sizeof options, QN_HISTOGRAM_RANGE, .low = 0.5, .high = 1.5};
    qn_print(qn_histogram(price, 5, &options, NULL));

    bool right = fabs(estimate - exact) < 2e-4;
    return qn_close(ctx) != QN_OK || !right;
}
