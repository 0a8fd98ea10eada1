/* Jacobi's methods, on matrices scaled so that the largest magnitude is near 1. A sweep meets every
 * pair of indices once, in rounds of pairs that share no index and so can rotate together. */

typedef struct rotation {
    real cosine;
    number sine;
    real shift; /* what moves from the first diagonal element to the second */
} rotation;

/* The rotation that makes [[first, between], [conj(between), second]] diagonal, by at most 45
 * degrees. `between` is not 0. */
INLINE rotation diagonalise(real first, real second, number between)
{
    real gap = (second - first) / 2, size = fabs(gap) + MAGNITUDE(between);
    real shrink = 1 / size;
    gap *= shrink;
    between *= shrink;
    real square = SQUARED(between);
    real ratio = 1 / (gap + copysign(sqrt(gap * gap + square), gap));
    real cosine = 1 / sqrt(1 + ratio * ratio * square);
    return (rotation){cosine, between * (cosine * ratio), ratio * square * size};
}

INLINE void rotate_pair(SPACE number *x, SPACE number *y, real cosine, number sine)
{
    number old_x = *x, old_y = *y;
    *x = old_x * cosine - times(CONJUGATE(sine), old_y);
    *y = old_y * cosine + times(sine, old_x);
}

/* A round-robin tournament. For an odd order, pair 0 has an index past the end and sits out. */
#define PAIRS ((order + 1) / 2)
#define ROUNDS (2 * PAIRS - 1)
#define WRAPPED(index) ((index) < ROUNDS ? (index) : (index) - ROUNDS)
#define FIRST_OF(pair) WRAPPED(round + (pair))
#define SECOND_OF(pair) ((pair) ? WRAPPED(round + ROUNDS - (pair)) : ROUNDS)
#define FIRST_PAIR (order % 2)

#define A(i, j) STAGED(workspace, order, i, j)
#define V(i, j) STAGED(workspace, order, i, order + (j))
#define COSINE(pair) exchange[pair]
#define SINE(pair) exchange[WIDEST / 2 + (pair)]

INLINE void rotate_columns(SPACE number *workspace, int order, int round, bool has_vectors,
                           NEAR number *exchange)
{
    EACH_COLUMN(pair, FIRST_PAIR, PAIRS)
    {
        const int p = FIRST_OF(pair), q = SECOND_OF(pair);
        real cosine = REAL_PART(COSINE(pair));
        number sine = SINE(pair);
        if (MAGNITUDE(sine) > 0) {
            EACH_ROW(i, 0, order) rotate_pair(&A(i, p), &A(i, q), cosine, sine);
            if (has_vectors)
                EACH_ROW(i, 0, order) rotate_pair(&V(i, p), &V(i, q), cosine, sine);
        }
    }
    SYNC();
}

INLINE bool any_member(NEAR number *exchange, bool holds)
{
    bool result = place_of_largest(exchange, holds, holds);
    SYNC();
    return result;
}

/* Where element j of the exchange comes in ascending order. */
INLINE int rank_of(int j, int order, const NEAR number *exchange)
{
    int rank = 0;
    FOR(other, 0, order)
    {
        real mine = REAL_PART(exchange[j]), theirs = REAL_PART(exchange[other]);
        rank += theirs < mine || (theirs == mine && other < j);
    }
    return rank;
}

/* An element is left alone if it is within `tolerance` of the geometric mean of its two diagonal
 * elements, if it is at most `least_between`, or if one of those is at most `least_diagonal`. */
typedef struct limits {
    real tolerance, least_between, least_diagonal;
} limits;

/* Each method defines this. It gives whether this member found a pair to rotate. */
INLINE bool rotate_round(SPACE number *workspace, NEAR number *exchange, int order, int round,
                         bool has_vectors, limits until);

/* Stages a matrix as A and the identity as V, and sweeps until nothing rotates. Gives whether the
 * last sweep still did. */
INLINE bool rotate_sweeps(SPACE number *workspace, NEAR number *exchange, block matrix, int order,
                          bool has_vectors, int most_sweeps, limits until)
{
    stage(workspace, matrix, order, order);
    stage_identity(&V(0, 0), order, order);
    SYNC();
    bool has_rotated = true;
    for (int sweep = 0; sweep < most_sweeps && has_rotated; sweep++) {
        has_rotated = false;
        FOR(round, 0, ROUNDS)
            has_rotated |= rotate_round(workspace, exchange, order, round, has_vectors, until);
        has_rotated = any_member(exchange, has_rotated);
    }
    return has_rotated;
}

#ifdef KERNEL_jacobi_two_sided
#define NEW_FIRST(pair) exchange[WIDEST + (pair)]
#define NEW_SECOND(pair) exchange[WIDEST + WIDEST / 2 + (pair)]

INLINE bool rotate_round(SPACE number *workspace, NEAR number *exchange, int order, int round,
                         bool has_vectors, limits until)
{
    bool has_rotated = false;
    EACH(pair, FIRST_PAIR, PAIRS)
    {
        const int p = FIRST_OF(pair), q = SECOND_OF(pair);
        real first = REAL_PART(A(p, p)), second = REAL_PART(A(q, q));
        real small = until.tolerance * sqrt(fabs(first)) * sqrt(fabs(second));
        rotation turn = {1, ZERO, 0};
        if (MAGNITUDE(A(p, q)) > fmax(small, until.least_between) &&
            fmin(first, second) > until.least_diagonal) {
            turn = diagonalise(first, second, A(p, q));
            has_rotated = true;
        }
        COSINE(pair) = FROM_REAL(turn.cosine);
        SINE(pair) = turn.sine;
        NEW_FIRST(pair) = FROM_REAL(first - turn.shift);
        NEW_SECOND(pair) = FROM_REAL(second + turn.shift);
    }
    SYNC();
    rotate_columns(workspace, order, round, has_vectors, exchange);
    EACH_COLUMN(pair, FIRST_PAIR, PAIRS)
    {
        const int p = FIRST_OF(pair), q = SECOND_OF(pair);
        real cosine = REAL_PART(COSINE(pair));
        number sine = CONJUGATE(SINE(pair));
        if (MAGNITUDE(sine) > 0) {
            EACH_ROW(c, 0, order)
            {
                rotate_pair(&A(p, c), &A(q, c), cosine, sine);
                /* Where the pair's rows and columns cross, the result is known. */
                if (c == p || c == q) {
                    A(p, c) = c == p ? NEW_FIRST(pair) : ZERO;
                    A(q, c) = c == q ? NEW_SECOND(pair) : ZERO;
                }
            }
        }
    }
    SYNC();
    return has_rotated;
}

/* With `moved`, the job is one step of a blocked method: it sets moved[job] if anything rotated,
 * and leaves the vectors in their order. Otherwise it sorts them, and must converge. */
QI_KERNEL(GROUP) jacobi_two_sided(QI_TASK TEAM_PARAMETERS, BLOCK(matrix), BLOCK(vectors), global real *values,
                             global int *moved, int size, int most_sweeps, real tolerance,
                             real least_between, real least_diagonal)
{
    const limits until = {tolerance, least_between, least_diagonal};
    const int order = SIDE(0, size);
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        const bool has_rotated = rotate_sweeps(workspace, exchange, MATRIX_OF(matrix, job), order,
                                               vectors_all != 0, most_sweeps, until);
        EACH(j, 0, order) exchange[j] = A(j, j);
        SYNC();
        EACH_COLUMN(j, 0, order)
        {
            int place = moved ? j : rank_of(j, order, exchange);
            if (values && MEMBER % DOWN == 0)
                values[(size_t)job * (size_t)order + place] = REAL_PART(exchange[j]);
            if (vectors_all)
                EACH_ROW(i, 0, order) AT(MATRIX_OF(vectors, job), i, place) = V(i, j);
        }
        /* PoCL 7.1 miscompiles this branch if no barrier lies between it and the sweeps. */
        if (has_rotated && MEMBER == 0) {
            if (moved)
                moved[job] = 1;
            else
                REPORT(NO_CONVERGENCE, job);
        }
    }
}
#endif

#ifdef KERNEL_jacobi_one_sided
#if TEAM == 1
#define LANES 1
#else
#define LANES 4
#endif
/* Each lane's share of the two squared lengths of a pair, and of the product of its columns. */
#define SHARE(pair, lane, which) exchange[WIDEST + ((pair) * LANES + (lane)) * 3 + (which)]

INLINE bool rotate_round(SPACE number *workspace, NEAR number *exchange, int order, int round,
                         bool has_vectors, limits until)
{
    bool has_rotated = false;
    EACH(share, FIRST_PAIR * LANES, PAIRS * LANES)
    {
        const int pair = share / LANES, lane = share % LANES;
        const int p = FIRST_OF(pair), q = SECOND_OF(pair);
        real first = 0, second = 0;
        number between = ZERO;
        UNROLL for (int i = lane; i < order; i += LANES) {
            first += SQUARED(A(i, p));
            second += SQUARED(A(i, q));
            between += times(CONJUGATE(A(i, p)), A(i, q));
        }
        SHARE(pair, lane, 0) = FROM_REAL(first);
        SHARE(pair, lane, 1) = FROM_REAL(second);
        SHARE(pair, lane, 2) = between;
    }
    SYNC();
    EACH(pair, FIRST_PAIR, PAIRS)
    {
        real first = 0, second = 0;
        number between = ZERO;
        FOR(lane, 0, LANES)
        {
            first += REAL_PART(SHARE(pair, lane, 0));
            second += REAL_PART(SHARE(pair, lane, 1));
            between += SHARE(pair, lane, 2);
        }
        rotation turn = {1, ZERO, 0};
        if (fmin(first, second) > until.least_diagonal &&
            MAGNITUDE(between) > until.tolerance * sqrt(first * second)) {
            turn = diagonalise(first, second, between);
            has_rotated = true;
        }
        COSINE(pair) = FROM_REAL(turn.cosine);
        SINE(pair) = turn.sine;
    }
    SYNC();
    rotate_columns(workspace, order, round, has_vectors, exchange);
    return has_rotated;
}

/* The length of a column, which may be too short to square. */
INLINE real length_of(const SPACE number *column, int order)
{
    real largest = 0, sum = 0;
    FOR(i, 0, order) largest = fmax(largest, MAGNITUDE(column[i]));
    FOR(i, 0, order)
    {
        number scaled = column[i] / (largest > 0 ? largest : 1);
        sum += SQUARED(scaled);
    }
    return largest * sqrt(sum);
}

/* Finds the unitary V that makes the columns of A V orthogonal, and gives both, by descending
 * length. The limits hold for the products of the columns. */
QI_KERNEL(GROUP) jacobi_one_sided(QI_TASK TEAM_PARAMETERS, BLOCK(matrix), BLOCK(columns), BLOCK(vectors),
                             global real *lengths, int size, int most_sweeps, real tolerance,
                             real least_diagonal)
{
    const limits until = {tolerance, 0, least_diagonal};
    const int order = SIDE(0, size);
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        const bool has_rotated = rotate_sweeps(workspace, exchange, MATRIX_OF(matrix, job), order,
                                               vectors_all != 0, most_sweeps, until);
        EACH(j, 0, order) exchange[j] = FROM_REAL(-length_of(&A(0, j), order));
        SYNC();
        EACH_COLUMN(j, 0, order)
        {
            int place = rank_of(j, order, exchange);
            if (MEMBER % DOWN == 0)
                lengths[(size_t)job * (size_t)order + place] = -REAL_PART(exchange[j]);
            if (vectors_all) {
                EACH_ROW(i, 0, order)
                {
                    AT(MATRIX_OF(columns, job), i, place) = A(i, j);
                    AT(MATRIX_OF(vectors, job), i, place) = V(i, j);
                }
            }
        }
        if (has_rotated && MEMBER == 0)
            REPORT(NO_CONVERGENCE, job);
    }
}
#endif
