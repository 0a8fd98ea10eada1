/* What the kernels of the factorisations share: arithmetic, the division of loops among a team,
 * and the moves between blocks and the workspace. team.c defines the names that this uses. */
#pragma OPENCL FP_CONTRACT ON

#define INLINE __attribute__((always_inline))

#if COMPLEX
#define FROM_REAL(x) ((number)((x), (real)0))
#define REAL_PART(z) ((z).x)
#define CONJUGATE(z) ((number)((z).x, -(z).y))
#define SQUARED(z) ((z).x * (z).x + (z).y * (z).y)
/* Within a factor of 1.5 of the modulus, and what LAPACK compares pivots by. */
#define MAGNITUDE(z) (fabs((z).x) + fabs((z).y))
#define IS_FINITE(z) (isfinite((z).x) && isfinite((z).y))

INLINE number times(number a, number b)
{
    return (number)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

/* Smith's method, which squares nothing and so does not overflow early. */
INLINE number over(number a, number b)
{
    if (fabs(b.x) < fabs(b.y)) {
        a = (number)(a.y, -a.x);
        b = (number)(b.y, -b.x);
    }
    real ratio = b.y / b.x;
    return (number)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
}
#else
#define FROM_REAL(x) (x)
#define REAL_PART(z) (z)
#define CONJUGATE(z) (z)
#define SQUARED(z) ((z) * (z))
#define MAGNITUDE(z) fabs(z)
#define IS_FINITE(z) isfinite(z)

INLINE number times(number a, number b)
{
    return a * b;
}

INLINE number over(number a, number b)
{
    return a / b;
}
#endif

#define ZERO FROM_REAL((real)0)
#define ONE FROM_REAL((real)1)

#if TINY
#define SIDE(which, argument) SIDE_##which
#define NEAR private
#else
#define SIDE(which, argument) (argument)
#define NEAR local
#endif

/* A tiny matrix stays in a GPU's registers only if the compiler knows every index into it. A CPU
 * has too few registers for that, and would only compile for longer. */
#define UNROLLED (TINY && GROUP > 1)
#if UNROLLED
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif

#if TEAM == 1
#define MEMBER 0
#define SYNC()
#define EACH_JOB(job)                                                             \
    for (int job = (int)(QI_GROUP * GROUP + get_local_id(0)) * run,        \
             last_job = min(job + run, jobs);                                     \
         job < last_job; job++)
#else
#define MEMBER ((int)get_local_id(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | (IN_GLOBAL_MEMORY ? CLK_GLOBAL_MEM_FENCE : 0))
#define EACH_JOB(job) const int job = (int)QI_GROUP;
#endif

/* A loop that every member runs whole; one that they share; and two that they share when nested. */
#if UNROLLED
/* A fixed count lets an inner loop unroll before the loop that sets its bounds has. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#ifdef KERNEL_solve_whole
#define LONGEST_LOOP (SIDE_0 + SIDE_1)
#else
#define LONGEST_LOOP LARGER(SIDE_0, LARGER(SIDE_1, SIDE_2))
#endif
#define FOR(i, from, to) UNROLL for (int i = 0; i < LONGEST_LOOP; i++) if (i >= (from) && i < (to))
#define EACH FOR
#define EACH_COLUMN FOR
#define EACH_ROW FOR
#else
#define FOR(i, from, to) for (int i = (from); i < (to); i++)
#define EACH(i, from, to) for (int i = (from) + MEMBER; i < (to); i += TEAM)
#define EACH_COLUMN(j, from, to) for (int j = (from) + MEMBER / DOWN; j < (to); j += TEAM / DOWN)
#define EACH_ROW(i, from, to) for (int i = (from) + MEMBER % DOWN; i < (to); i += DOWN)
#endif

#define TEAM_PARAMETERS                                                                    \
    local number *shared, global number *scratch, global int *faults, int workspace_size, \
        int jobs, int run, int matrices

/* Declares `workspace`, and `exchange` with EXCHANGE elements. */
#if TINY
#define TEAM_MEMORY number workspace[WORKSPACE], exchange[6 * WIDEST]
#elif IN_GLOBAL_MEMORY
#define TEAM_MEMORY                  \
    local number *exchange = shared; \
    global number *workspace = scratch + QI_GROUP * (size_t)workspace_size
#else
#define TEAM_MEMORY local number *exchange = shared, *workspace = shared + EXCHANGE
#endif

/* A matrix of a qi_block. */
typedef struct block {
    global number *start;
    int down, across;
} block;

#define BLOCK(name) \
    global number *name##_all, int name##_offset, int name##_step, int name##_down, int name##_across
#define MATRIX_OF(name, index)                                                            \
    ((block){name##_all + (size_t)(index) * (size_t)name##_step + name##_offset, name##_down, \
             name##_across})
#define AT(matrix, i, j) (matrix).start[(i) * (matrix).down + (j) * (matrix).across]

/* A matrix in the workspace lies column by column. The odd distance between columns keeps the
 * elements of a row in different banks. */
#define PITCH(rows) ((rows) | 1)
#define STAGED(a, rows, i, j) (a)[(i) + (j) * PITCH(rows)]

/* A load cannot pass a store that might touch it, and a team has little else to do while it waits.
 * So loops on the critical path go in steps of this many loads, and then as many stores. */
#define BATCH 8
#define BATCHED(k) _Pragma("unroll") for (int k = 0; k < BATCH; k++)

/* For each element (i, j) of a block, sets `value` by the expression `load` and runs the statement
 * `store`. Neighbours in the team take neighbours in the block's memory. */
#if TEAM == 1
#define MOVE(matrix, rows, columns, load, store) \
    FOR(i, 0, rows) FOR(j, 0, columns)           \
    {                                            \
        const number value = load;               \
        store;                                   \
    }
#else
#define LINES (TEAM > 16 ? TEAM / 16 : 1)
#define MOVE(matrix, rows, columns, load, store)                                                \
    {                                                                                           \
        const bool by_rows = abs((matrix).across) <= abs((matrix).down);                        \
        const int lines = by_rows ? (rows) : (columns), length = by_rows ? (columns) : (rows);  \
        for (int along = MEMBER % (TEAM / LINES); along < length; along += TEAM / LINES) {      \
            for (int line = MEMBER / (TEAM / LINES); line < lines; line += BATCH * LINES) {     \
                number values[BATCH];                                                           \
                BATCHED(k)                                                                      \
                {                                                                               \
                    const int at = line + k * LINES < lines ? line + k * LINES : line;          \
                    const int i = by_rows ? at : along, j = by_rows ? along : at;               \
                    values[k] = load;                                                           \
                }                                                                               \
                BATCHED(k)                                                                      \
                {                                                                               \
                    const int at = line + k * LINES;                                            \
                    const int i = by_rows ? at : along, j = by_rows ? along : at;               \
                    const number value = values[k];                                             \
                    if (at < lines) {                                                           \
                        store;                                                                  \
                    }                                                                           \
                }                                                                               \
            }                                                                                   \
        }                                                                                       \
    }
#endif

/* The first cause to be reported stays, with the lowest place at which it was found. */
void report(global int *faults, int cause, int matrix, int matrices)
{
    int place = matrices > 1 && matrix < (INT_MAX >> FAULT_BITS) ? matrix + 1 : 0;
    int mine = cause | place << FAULT_BITS, expected = 0;
    while (faults) {
        int found = atomic_cmpxchg(faults, expected, mine);
        if (found == expected || found % (1 << FAULT_BITS) != cause || found <= mine)
            return;
        expected = found;
    }
}

#define REPORT(cause, matrix) report(faults, cause, matrix, matrices)

/* Whether this member's share of the elements was finite. */
INLINE bool stage(SPACE number *to, block from, int rows, int columns)
{
    bool is_finite = true;
    MOVE(from, rows, columns, AT(from, i, j),
         is_finite &= IS_FINITE(value); STAGED(to, rows, i, j) = value)
    return is_finite;
}

INLINE void unstage(block to, const SPACE number *from, int rows, int columns)
{
    MOVE(to, rows, columns, STAGED(from, rows, i, j), AT(to, i, j) = value)
}

INLINE void stage_identity(SPACE number *to, int rows, int columns)
{
    EACH_COLUMN(j, 0, columns) EACH_ROW(i, 0, rows) STAGED(to, rows, i, j) = i == j ? ONE : ZERO;
}

#if TEAM > 1
typedef struct candidate {
    real size;
    int place;
} candidate;

INLINE candidate larger_of(candidate a, candidate b)
{
    const bool is_larger = (b.size > a.size) | ((b.size == a.size) & (b.place < a.place));
    return (candidate){is_larger ? b.size : a.size, is_larger ? b.place : a.place};
}

/* Of every `step`-th candidate from `first`. Each batch is a tournament, whose comparisons overlap
 * where those of a chain would wait for each other. */
INLINE candidate largest_of(const local real *sizes, const local int *places, int first, int step,
                            int count)
{
    candidate best = {sizes[first], places[first]};
    for (int done = 0; done < count; done += BATCH) {
        candidate batch[BATCH];
        BATCHED(k)
        {
            const int at = first + min(done + k, count - 1) * step;
            batch[k] = (candidate){sizes[at < TEAM ? at : first], places[at < TEAM ? at : first]};
        }
        BATCHED(k) if (k < BATCH / 2) batch[k] = larger_of(batch[k], batch[k + BATCH / 2]);
        BATCHED(k) if (k < BATCH / 4) batch[k] = larger_of(batch[k], batch[k + BATCH / 4]);
        best = larger_of(best, larger_of(batch[0], batch[1]));
    }
    return best;
}
#endif

/* The `place` that came with the team's largest `size`, and the lowest among equals. Synchronise
 * before `exchange` is written again. */
INLINE int place_of_largest(NEAR number *exchange, real size, int place)
{
#if TEAM > 1
    enum { FAN = TEAM > 256 ? 32 : TEAM > 32 ? 16 : 1 };
    local real *sizes = (local real *)exchange;
    local int *places = (local int *)(exchange + TEAM);
    sizes[MEMBER] = size;
    places[MEMBER] = place;
    SYNC();
    if (MEMBER < FAN) {
        const candidate best = largest_of(sizes, places, MEMBER, FAN, (TEAM + FAN - 1) / FAN);
        sizes[MEMBER] = best.size;
        places[MEMBER] = best.place;
    }
    SYNC();
    place = largest_of(sizes, places, 0, 1, FAN).place;
#endif
    return place;
}

/* This member's share of the sum of conj(x[i]) * y[i]. */
INLINE number sum_of_products(const SPACE number *x, const SPACE number *y, int from, int to)
{
    number sum = ZERO;
    EACH_ROW(i, from, to) sum += times(CONJUGATE(x[i]), y[i]);
    return sum;
}

/* This member's share of y -= x * factor. */
INLINE void subtract_multiple(SPACE number *y, const SPACE number *x, number factor, int from,
                              int to)
{
#if TEAM > 1
    for (int i = from + MEMBER % DOWN; i < to; i += BATCH * DOWN) {
        number values[BATCH];
        BATCHED(k)
        {
            const int at = i + k * DOWN < to ? i + k * DOWN : i;
            values[k] = y[at] - times(x[at], factor);
        }
        BATCHED(k) if (i + k * DOWN < to) y[i + k * DOWN] = values[k];
    }
#else
    FOR(i, from, to) y[i] -= times(x[i], factor);
#endif
}

/* Householder's I - tau v v^H, where v is 1 and then `scale` times the rest of a column. */
typedef struct reflection {
    number tau, scale;
    real diagonal; /* what its adjoint leaves of the column */
} reflection;

/* For a column that starts with `head`, and whose rest has the squared length `below`. It had a
 * magnitude near 1 before the steps that led here. The signs are LAPACK's. */
INLINE reflection reflection_for(number head, real below)
{
    reflection result = {ZERO, ZERO, REAL_PART(head)};
    /* What is this small is far below the column's rounding error, and its square inexact. */
    if (below + SQUARED(head - FROM_REAL(REAL_PART(head))) > EPSILON * EPSILON * EPSILON * EPSILON) {
        result.diagonal = -copysign(sqrt(SQUARED(head) + below), REAL_PART(head));
        result.tau = (FROM_REAL(result.diagonal) - head) / result.diagonal;
        result.scale = over(ONE, head - FROM_REAL(result.diagonal));
    }
    return result;
}
