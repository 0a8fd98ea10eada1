/* Trains a network with one hidden layer to tell a ring from what lies inside and around it, and
 * then classifies points that it has not seen. The loss is half the squared error. */
#include <quern/quern.h>
#include <stdio.h>

enum { POINTS = 1024, HIDDEN = 32, CLASSES = 2, STEPS = 600 };
enum { FIRST_WEIGHTS, FIRST_BIAS, SECOND_WEIGHTS, SECOND_BIAS, PARAMETERS };

typedef struct samples {
    qn_array points;  /* (POINTS, 2) */
    qn_array targets; /* (POINTS, CLASSES), with a 1 for the right class */
} samples;

typedef struct activity {
    qn_array hidden, output;
} activity;

static samples generate(qn_context *ctx, uint32_t stream)
{
    qn_array p =
        qn_eval(qn_uniform_between(ctx, QN_F32, QN_SHAPE(POINTS, 2), -2, 2, qn_philox(7, stream)));
    qn_array on_ring = QN_EXPR("abs(hypot(p[:, :1], p[:, 1:]) - 1.3) < 0.45", p);
    return (samples){p, qn_eval(QN_EXPR("float32(on_ring == [False, True])", on_ring))};
}

static activity forward(const qn_array *net, qn_array points)
{
    qn_array hidden =
        qn_eval(QN_EXPR("tanh(points @ $2 + $3)", points, net[FIRST_WEIGHTS], net[FIRST_BIAS]));
    qn_array output = qn_eval(QN_EXPR("1 / (1 + exp(-(hidden @ $2 + $3)))", hidden,
                                      net[SECOND_WEIGHTS], net[SECOND_BIAS]));
    return (activity){hidden, output};
}

static double loss(const qn_array *net, samples data)
{
    qn_array output = forward(net, data.points).output;
    return qn_item(QN_EXPR("sum((output - $2)**2) / 2", output, data.targets)) / POINTS;
}

/* Back-propagates the loss, summed over the points. */
static void backward(const qn_array *net, samples data, qn_array *gradients)
{
    activity seen = forward(net, data.points);
    qn_array hidden = seen.hidden, output = seen.output;
    qn_array outer =
        qn_eval(QN_EXPR("(output - $2) * output * (1 - output)", output, data.targets));
    qn_array inner =
        qn_eval(QN_EXPR("outer @ $2.T * (1 - hidden**2)", outer, net[SECOND_WEIGHTS], hidden));
    gradients[FIRST_WEIGHTS] = qn_matmul(qn_transpose(data.points), inner);
    gradients[FIRST_BIAS] = qn_sum_axes(inner, QN_AXES(0));
    gradients[SECOND_WEIGHTS] = qn_matmul(qn_transpose(hidden), outer);
    gradients[SECOND_BIAS] = qn_sum_axes(outer, QN_AXES(0));
}

/* Descent with momentum. Nothing is read back, so the device never waits for the host. */
static void train(qn_context *ctx, const qn_array *net, samples data)
{
    const double rate = 1.0 / POINTS;
    qn_array velocities[PARAMETERS], gradients[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++)
        velocities[i] = qn_eval(qn_zeros_like(net[i]));
    qn_scope scope = qn_scope_begin(ctx);
    for (int step = 0; step < STEPS; step++) {
        backward(net, data, gradients);
        qn_eval_all(gradients, PARAMETERS);
        for (int i = 0; i < PARAMETERS; i++) {
            qn_assign(velocities[i],
                      QN_EXPR("0.9 * $1 - rate * $3", velocities[i], rate, gradients[i]));
            qn_assign(net[i], qn_add(net[i], velocities[i]));
        }
        qn_scope_reset(scope);
    }
    qn_scope_end(scope);
}

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    samples known = generate(ctx, 0), unseen = generate(ctx, 1);
    const qn_shape shapes[PARAMETERS] = {QN_SHAPE(2, HIDDEN), QN_SHAPE(HIDDEN),
                                         QN_SHAPE(HIDDEN, CLASSES), QN_SHAPE(CLASSES)};
    qn_array net[PARAMETERS];
    for (uint32_t i = 0; i < PARAMETERS; i++) {
        double spread = i < SECOND_WEIGHTS ? 2 : 0.2;
        net[i] =
            qn_eval(qn_uniform_between(ctx, QN_F32, shapes[i], -spread, spread, qn_philox(8, i)));
    }

    double before = loss(net, known);
    train(ctx, net, known);
    double after = loss(net, known);
    qn_array output = forward(net, unseen.points).output;
    double accuracy =
        qn_item(QN_EXPR("mean((output[:, 1] > output[:, 0]) == $2[:, 1])", output, unseen.targets));
    printf("loss %.4f before, %.4f after %d steps; %.1f%% of unseen points are classified right\n",
           before, after, STEPS, 100 * accuracy);

    bool right = after < before / 4 && accuracy > 0.95;
    return qn_close(ctx) != QN_OK || !right;
}
