/* What every method keeps on the device. solve/solver.h has the host's view of it.
 *
 * A method's file follows this one. It defines `state`, which starts with `common run`, and
 * advance(state, step, first, second), which one work-item calls with the two sums that a kernel
 * left. Once `halt` is set, kernels do nothing, so the host may queue iterations ahead. */

enum { RUNNING, REACHED, REACHED_LEAST_SQUARES, BREAKDOWN, NOT_FINITE, DIVERGED };
enum { NO_STEP, START, FIRST_STEP };

typedef struct {
    int halt;
    int done;    /* iterations since START */
    int arrived; /* groups that have left their sums */
    int patience;
    /* The method works on the residual times a power of two that brings its norm near 1. */
    real goal, unscale;
    real weight, keep; /* a blended product is weight * (A x) + keep * z */
    real given[4];     /* from the host, and back to it */
    real history[HISTORY];
} common;

/* The groups' sums lie behind the state, since each buffer adds to the cost of a launch. */
#define SOLVER_PARAMETERS global state *s, int first_partial, int step, int iteration, int count
#define PARTIALS ((global number *)s + first_partial)
#define FINISH(first, second) finish(s, PARTIALS, step, first, second, scratch)

#if IS_COMPLEX
#define real_part(a) ((a).x)
#define from_real(a) ((number)((a), (real)0))
#define conjugate(a) ((number)((a).x, -(a).y))
#define magnitude(a) hypot((a).x, (a).y)
#else
#define real_part(a) (a)
#define from_real(a) (a)
#define conjugate(a) (a)
#define magnitude(a) fabs(a)
#endif

number conjugate_times(number a, number b)
{
    return times(conjugate(a), b);
}

number squared(number a)
{
    return from_real(real_part(conjugate_times(a, a)));
}

number quotient(number a, number b)
{
#if IS_COMPLEX
    real size = magnitude(b);
    return conjugate_times(b / size, a) / size;
#else
    return a / b;
#endif
}

/* Halts unless a method can divide by this. */
bool is_divisor(global common *run, number value)
{
    real size = magnitude(value);
    if (!isfinite(size) || size == 0)
        run->halt = size == 0 ? BREAKDOWN : NOT_FINITE;
    return !run->halt;
}

/* Ends an iteration. */
void note(global common *run, real residual)
{
    run->history[run->done++ % HISTORY] = residual;
    if (residual <= run->goal)
        run->halt = REACHED;
}

/* The same for a method that cannot come back from a rise that has swamped every digit. */
void record(global common *run, real residual)
{
    note(run, residual);
    if (!isfinite(residual))
        run->halt = NOT_FINITE;
    else if (residual > 1 / EPSILON)
        run->halt = DIVERGED;
}

#if QI_PTX
#define SHUFFLED(bits, reach)                                                                   \
    ({                                                                                          \
        uint moved;                                                                             \
        asm volatile("shfl.sync.down.b32 %0, %1, %2, 31, -1;" : "=r"(moved) : "r"(bits), "r"(reach)); \
        moved;                                                                                  \
    })

number sum_of_warp(number value)
{
#pragma unroll
    for (int reach = 16; reach > 0; reach /= 2) {
        union {
            number whole;
            uint words[sizeof(number) / 4];
        } other = {value};
#pragma unroll
        for (int i = 0; i < sizeof(number) / 4; i++)
            other.words[i] = SHUFFLED(other.words[i], reach);
        value += other.whole;
    }
    return value;
}
#endif

/* The sum over a group, for its first work-item. */
number sum_of_group(number value, local number *scratch)
{
#if QI_PTX
    if (ITEMS >= 32) {
        value = sum_of_warp(value);
        BARRIER();
        if (ITEM % 32 == 0)
            scratch[ITEM / 32] = value;
        BARRIER();
        return ITEM < 32 ? sum_of_warp(ITEM < ITEMS / 32 ? scratch[ITEM] : (number)0) : value;
    }
#endif
    return group_reduce(scratch, value, ITEMS);
}

/* Adds up what `groups` groups left. The order is fixed, so results repeat. */
number sum_of_partials(global const number *partials, int groups, local number *scratch)
{
    number sum = 0;
#pragma unroll 4
    for (int group = ITEM; group < groups; group += ITEMS)
        sum += partials[group];
    return sum_of_group(sum, scratch);
}

struct state;
void finish(global struct state *s, global number *partials, int step, number first, number second,
            local number *scratch);
