/* Trains a network with one hidden layer to tell a ring from what lies inside and around it, and
 * then classifies points that it has not seen. The loss is half the squared error. */
#include <quern/quern.h>
#include <stdio.h>

enum { POINTS = 1024, HIDDEN = 32, CLASSES = 2, STEPS = 600 };
enum { FIRST_WEIGHTS, FIRST_BIAS, SECOND_WEIGHTS, SECOND_BIAS, PARAMETERS, STATE = 2 * PARAMETERS };

typedef struct samples {
    qn_array points;  /* (POINTS, 2) */
    qn_array targets; /* (POINTS, CLASSES), with a 1 for the right class */
} samples;

static samples generate(qn_context *ctx, uint32_t stream)
{
    qn_array p =
        qn_eval(qn_uniform_between(ctx, QN_F32, QN_SHAPE(POINTS, 2), -2, 2, qn_philox(7, stream)));
    qn_array on_ring = QN_EXPR("abs(hypot(p[:, :1], p[:, 1:]) - 1.3) < 0.45", p);
    return (samples){p, qn_eval(QN_EXPR("float32(on_ring == [False, True])", on_ring))};
}

static qn_array forward(const qn_array *net, qn_array points)
{
    qn_array hidden =
        QN_EXPR("tanh(points @ $2 + $3)", points, net[FIRST_WEIGHTS], net[FIRST_BIAS]);
    return QN_EXPR("1 / (1 + exp(-(hidden @ $2 + $3)))", hidden, net[SECOND_WEIGHTS],
                   net[SECOND_BIAS]);
}

static qn_array loss(const qn_array *net, const samples *data)
{
    return QN_EXPR("sum(($1 - $2)**2) / (2 * len($2))", forward(net, data->points), data->targets);
}

/* One step of descent with momentum. The state is the parameters, and then their velocities. */
static void train(qn_context *ctx, const qn_array *state, qn_array *next, void *data)
{
    (void)ctx;
    qn_array gradients[PARAMETERS];
    qn_grad_all(loss(state, data), state, PARAMETERS, gradients);
    for (int i = 0; i < PARAMETERS; i++) {
        next[PARAMETERS + i] = QN_EXPR("0.9 * $1 - $2", state[PARAMETERS + i], gradients[i]);
        next[i] = qn_add(state[i], next[PARAMETERS + i]);
    }
}

int main(void)
{
    qn_context *ctx = qn_open(NULL);
    samples known = generate(ctx, 0), unseen = generate(ctx, 1);
    const qn_shape shapes[PARAMETERS] = {QN_SHAPE(2, HIDDEN), QN_SHAPE(HIDDEN),
                                         QN_SHAPE(HIDDEN, CLASSES), QN_SHAPE(CLASSES)};
    qn_array net[STATE];
    for (uint32_t i = 0; i < PARAMETERS; i++) {
        double spread = i < SECOND_WEIGHTS ? 2 : 0.2;
        net[i] =
            qn_eval(qn_uniform_between(ctx, QN_F32, shapes[i], -spread, spread, qn_philox(8, i)));
        net[PARAMETERS + i] = qn_zeros_like(net[i]);
    }

    double before = qn_item(loss(net, &known));
    qn_routine_repeat(qn_compile(ctx, train, STATE, STATE, &known), STEPS, net, net);
    double after = qn_item(loss(net, &known));
    qn_array output = forward(net, unseen.points);
    double accuracy =
        qn_item(QN_EXPR("mean((output[:, 1] > output[:, 0]) == $2[:, 1])", output, unseen.targets));
    printf("loss %.4f before, %.4f after %d steps; %.1f%% of unseen points are classified right\n",
           before, after, STEPS, 100 * accuracy);

    bool right = after < before / 4 && accuracy > 0.95;
    return qn_close(ctx) != QN_OK || !right;
}
