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
    take_step(s, PARTIALS, step, count, scratch);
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
#define ONLY_SUMS QI_CHUNKS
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

#if ONLY_SUMS
/* A CPU adds four chains as fast as one. Gives the first element that it has left to the caller. */
int sum_in_chains(sink *out, global const number *x, int first, int end)
{
    const number zero = 0;
    number products[4] = {zero, zero, zero, zero}, squares[4] = {zero, zero, zero, zero};
    for (; first + 4 <= end; first += 4) {
#pragma unroll
        for (int chain = 0; chain < 4; chain++) {
            products[chain] += conjugate_times(out->against[first + chain], x[first + chain]);
            squares[chain] += squared(x[first + chain]);
        }
    }
    out->product = (products[0] + products[1]) + (products[2] + products[3]);
    out->square = (squares[0] + squares[1]) + (squares[2] + squares[3]);
    return first;
}
#endif

/* For a product that was computed elsewhere, or with `factors`, by a diagonal matrix. */
kernel void solver_given(SOLVER_PARAMETERS, SINK_PARAMETERS, global const number *x,
                         global const number *restrict factors)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    sink out = OPEN_SINK;
#if ONLY_SUMS
    if (against && !y && !z && !factors && !blends) {
        const int end = SHARE_END(count);
        for (int i = sum_in_chains(&out, x, SHARE_START(count), end); i < end; i++)
            emit(&out, i, x[i]);
        FINISH(out.product, out.square);
        return;
    }
#endif
    FOR_ITEM_SHARE(i, count)
        emit(&out, i, factors ? times(factors[i], x[i]) : x[i]);
    FINISH(out.product, out.square);
}
