/* What every step of a multigrid cycle does with a row's product:
 *
 *     y = plus + weight * inverse * (b - M x)
 *
 * Any of the three vectors may be null, and `plus` may be `y`. */

typedef struct {
    global number *y;
    global const number *plus, *inverse, *b;
    real weight;
} sink;

#define SINK_PARAMETERS                                                                \
    global number *y, global const number *plus, global const number *inverse, \
        global const number *b, real weight

void emit(sink *out, int row, number product)
{
    number value = out->b ? out->b[row] - product : -product;
    if (out->inverse)
        value = times(out->inverse[row], value);
    value *= out->weight;
    out->y[row] = out->plus ? out->plus[row] + value : value;
}
