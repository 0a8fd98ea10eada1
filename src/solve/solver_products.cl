/* The kernels that all methods share: the step between kernels, and products that go on to blend
 * their result with another vector and to take its sums. */

void take_step(global state *s, global const number *partials, int step, int groups,
               local number *scratch)
{
    number first = sum_of_partials(partials, groups, scratch);
    number second = sum_of_partials(partials + groups, groups, scratch);
    if (ITEM == 0 && !s->run.halt)
        advance(s, step, first, second);
}

/* One group, after `count` groups have left their sums. */
kernel void solver_step(SOLVER_PARAMETERS)
{
    local number scratch[GROUP];
    take_step(s, partials, step, count, scratch);
}

/* Leaves the group's two sums. Where one group can see what another wrote, the host may pass a
 * step, which the last group to arrive then takes in place of a launch. */
void finish(global state *s, global number *partials, int step, number first, number second,
            local number *scratch)
{
    first = sum_of_group(first, scratch);
    second = sum_of_group(second, scratch);
    if (ITEM == 0) {
        partials[THIS_GROUP] = first;
        partials[GROUPS + THIS_GROUP] = second;
    }
#if QI_PTX
    if (step == NO_STEP)
        return;
    local int *is_last = (local int *)scratch;
    BARRIER();
    if (ITEM == 0) {
        asm volatile("fence.acq_rel.gpu;" ::: "memory");
        *is_last = atomic_inc(&s->run.arrived) == GROUPS - 1;
        if (*is_last) {
            asm volatile("fence.acq_rel.gpu;" ::: "memory");
            s->run.arrived = 0;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (*is_last)
        take_step(s, partials, step, GROUPS, scratch);
#endif
}

/* A method may do more with each element of a product, and take its own vectors for that. */
#ifndef OWN_PARAMETERS
#define OWN_PARAMETERS
#define OWN_ROW_WORK 0
#define do_row_work(work, row, value)
typedef int row_work;
#endif

/* Takes the elements of A x. Any of the three vectors may be null, and `z` may be `y`. */
typedef struct {
    global number *y;
    global const number *z, *against;
    real weight, keep;
    number product, square; /* the sums of conj(against) * y and |y|^2 */
    row_work work;
} sink;

#define SINK_PARAMETERS \
    global number *y, global const number *z, global const number *against, int blends OWN_PARAMETERS
#define OPEN_SINK {y, z, against, blends ? s->run.weight : 1, s->run.keep, 0, 0, OWN_ROW_WORK}

void emit(sink *out, int row, number value)
{
    value *= out->weight;
    if (out->z)
        value += out->keep * out->z[row];
    if (out->against)
        out->product += conjugate_times(out->against[row], value);
    out->square += squared(value);
    if (out->y)
        out->y[row] = value;
    do_row_work(&out->work, row, value);
}

/* For a product that was computed elsewhere, or with `factors`, by a diagonal matrix. */
kernel void solver_given(SOLVER_PARAMETERS, SINK_PARAMETERS, global const number *x,
                         global const number *restrict factors)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    sink out = OPEN_SINK;
    FOR_ITEM_SHARE(i, count)
        emit(&out, i, factors ? times(factors[i], x[i]) : x[i]);
    FINISH(out.product, out.square);
}
