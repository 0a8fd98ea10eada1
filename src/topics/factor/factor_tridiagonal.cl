/* The Hermitian eigenproblem by way of a real tridiagonal matrix, which has `diagonals` and, one
 * place after each, `couplings`. The matrices are scaled so that their largest magnitude is near 1.
 *
 * Row j of `reflectors` is 0 before place j and 1 there. Reflection 0 is the identity. Reflection j
 * changes A by -v w^H - w v^H, and that change is made only while A is multiplied by the next v. */

#define VECTOR_OF(all, matrix) (all + (size_t)(matrix) * (size_t)order)
#define ROW_OF(all, matrix, i) (all + ((size_t)(matrix) * (size_t)order + (i)) * (size_t)order)

#ifdef KERNEL_next_reflection
INLINE number team_sum(local number *exchange, number share)
{
#if TEAM > 1
    const int fan = TEAM > 32 ? 16 : 1;
    exchange[MEMBER] = share;
    SYNC();
    if (MEMBER < fan) {
        for (int other = MEMBER + fan; other < TEAM; other += fan)
            share += exchange[other];
        exchange[TEAM + MEMBER] = share;
    }
    SYNC();
    share = ZERO;
    FOR(other, 0, fan) share += exchange[TEAM + other];
#endif
    return share;
}

/* From `products`, which is A v for reflection j, finds its w, and then reflection j + 1. */
QI_KERNEL(GROUP) next_reflection(QI_TASK TEAM_PARAMETERS, const global number *all,
                                 global number *reflectors, global number *all_changes,
                                 const global number *all_products, global number *all_taus,
                                 global real *diagonals, global real *couplings, int order, int j)
{
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        const global number *row = ROW_OF(all, job, j), *products = VECTOR_OF(all_products, job);
        global number *v = ROW_OF(reflectors, job, j), *next = v + order;
        global number *w = VECTOR_OF(all_changes, job), *taus = VECTOR_OF(all_taus, job);
        const number tau = taus[j];
        number share = ZERO;
        EACH(i, j, order) share += times(CONJUGATE(times(tau, products[i])), v[i]);
        const number overlap = times(tau, team_sum(exchange, share)) / 2;
        const number first_v = v[j], first_w = times(tau, products[j]) - times(overlap, first_v);

        real below = 0;
        EACH(i, j, order)
        {
            number change = times(tau, products[i]) - times(overlap, v[i]);
            number x = CONJUGATE(row[i]) - times(v[i], CONJUGATE(first_w)) -
                       times(change, CONJUGATE(first_v));
            w[i] = change;
            if (i == j) {
                VECTOR_OF(diagonals, job)[j] = REAL_PART(x);
            } else if (i == j + 1) {
                exchange[EXCHANGE - 1] = x;
            } else {
                next[i] = x;
                below += SQUARED(x);
            }
        }
        below = REAL_PART(team_sum(exchange, FROM_REAL(below)));
        reflection h = reflection_for(j + 1 < order ? exchange[EXCHANGE - 1] : ZERO, below);
        EACH(i, j, order)
        {
            if (i == j) {
                VECTOR_OF(couplings, job)[j] = h.diagonal;
            } else if (i == j + 1) {
                next[i] = ONE;
                taus[i] = h.tau;
            } else {
                next[i] = times(next[i], h.scale);
            }
        }
    }
}
#endif

#ifdef KERNEL_update_and_multiply
/* Applies reflection j to the rows and columns after j, and multiplies them by the next v. A job is
 * `piece` rows. */
QI_KERNEL(GROUP) update_and_multiply(QI_TASK TEAM_PARAMETERS, global number *all,
                                     const global number *reflectors,
                                     const global number *all_changes, global number *products,
                                     int piece, int pieces, int order, int j)
{
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        const int matrix = job / pieces, top = j + 1 + job % pieces * piece;
        const global number *v = ROW_OF(reflectors, matrix, j), *next = v + order;
        const global number *w = VECTOR_OF(all_changes, matrix);
        EACH_COLUMN(i, top, min(top + piece, order))
        {
            global number *row = ROW_OF(all, matrix, i);
            const number own_v = v[i], own_w = w[i];
            number sum = ZERO;
            for (int c = j + 1 + MEMBER % DOWN; c < order; c += BATCH * DOWN) {
                number values[BATCH];
                BATCHED(k)
                {
                    const int at = c + k * DOWN < order ? c + k * DOWN : c;
                    values[k] =
                        row[at] - times(own_v, CONJUGATE(w[at])) - times(own_w, CONJUGATE(v[at]));
                    sum += times(values[k], c + k * DOWN < order ? next[at] : ZERO);
                }
                BATCHED(k) if (c + k * DOWN < order) row[c + k * DOWN] = values[k];
            }
            exchange[(i - top) * DOWN + MEMBER % DOWN] = sum;
        }
        SYNC();
        EACH(i, top, min(top + piece, order))
        {
            number sum = ZERO;
            FOR(lane, 0, DOWN) sum += exchange[(i - top) * DOWN + lane];
            VECTOR_OF(products, matrix)[i] = sum;
        }
    }
}
#endif

/* In the next two, each member has an eigenvalue of its own, and no eigenvalue is farther from 0
 * than its matrix's bound. */
#define EIGENVALUE_PARAMETERS                                                           \
    TEAM_PARAMETERS, const global real *diagonals, const global real *couplings,        \
        const global real *bounds, int order, int piece, int pieces

#ifdef KERNEL_bisect
/* The negative pivots of T - x count the eigenvalues below x. */
QI_KERNEL(GROUP) bisect(QI_TASK EIGENVALUE_PARAMETERS, global real *values)
{
    EACH_JOB(job)
    {
        const int matrix = job / pieces, first = job % pieces * piece;
        const global real *d = VECTOR_OF(diagonals, matrix), *e = VECTOR_OF(couplings, matrix);
        EACH(k, first, min(first + piece, order))
        {
            real high = bounds[matrix], low = -high;
            for (real width = 16; width > EPSILON; width /= 2) {
                real middle = (low + high) / 2, carried = 0;
                int below = 0;
                FOR(i, 0, order)
                {
                    real pivot = d[i] - middle - carried;
                    pivot = fabs(pivot) < EPSILON * EPSILON ? -EPSILON * EPSILON : pivot;
                    below += pivot < 0;
                    carried = e[i] * e[i] / pivot;
                }
                high = below > k ? middle : high;
                low = below > k ? low : middle;
            }
            VECTOR_OF(values, matrix)[k] = high;
        }
    }
}
#endif

#ifdef KERNEL_iterate_inverse
/* A fixed number between -1 and 1 that looks random. */
INLINE real start_for(uint place)
{
    place = (place ^ place >> 16) * 0x9e3779b1u;
    place = (place ^ place >> 13) * 0x85ebca77u;
    return (real)((place ^ place >> 16) >> 8) / 0x800000 - 1;
}

#define X(i) ROW_OF(vectors, matrix, i)[k]

/* Solves (T - value) x = b twice, by elimination with row swaps. Each eigenvalue starts from its
 * own b, so that equal ones find different vectors. `firsts` and `seconds` are room for the two
 * diagonals above that of U. */
QI_KERNEL(GROUP) iterate_inverse(QI_TASK EIGENVALUE_PARAMETERS, const global real *values,
                                 global real *vectors, global real *firsts, global real *seconds)
{
    EACH_JOB(job)
    {
        const int matrix = job / pieces, first = job % pieces * piece;
        const global real *d = VECTOR_OF(diagonals, matrix), *e = VECTOR_OF(couplings, matrix);
        const real least = EPSILON * fmax(bounds[matrix], (real)1);
        EACH(k, first, min(first + piece, order))
        {
            const real value = VECTOR_OF(values, matrix)[k];
            FOR(i, 0, order) X(i) = start_for(i * order + k + 1);
            real largest = 1;
            FOR(pass, 0, 2)
            {
                const real scale = least / largest;
                real pivot = d[0] - value, beside = e[0], side = X(0) * scale;
                FOR(i, 0, order)
                {
                    const int below = min(i + 1, order - 1);
                    const real upper[] = {pivot, beside, 0, side};
                    const real lower[] = {e[i], d[below] - value, e[below], X(below) * scale};
                    const bool swaps = fabs(e[i]) > fabs(pivot);
                    real used[4], other[4];
                    FOR(c, 0, 4) used[c] = swaps ? lower[c] : upper[c];
                    FOR(c, 0, 4) other[c] = swaps ? upper[c] : lower[c];
                    const real reciprocal = 1 / copysign(fmax(fabs(used[0]), least), used[0]);
                    FOR(c, 1, 4) used[c] *= reciprocal;
                    ROW_OF(firsts, matrix, i)[k] = used[1];
                    ROW_OF(seconds, matrix, i)[k] = used[2];
                    X(i) = used[3];
                    pivot = other[1] - other[0] * used[1];
                    beside = other[2] - other[0] * used[2];
                    side = other[3] - other[0] * used[3];
                }
                real next = 0, after = 0;
                largest = 0;
                for (int i = order - 1; i >= 0; i--) {
                    real x = X(i) - ROW_OF(firsts, matrix, i)[k] * next -
                             ROW_OF(seconds, matrix, i)[k] * after;
                    X(i) = x;
                    largest = fmax(largest, fabs(x));
                    after = next;
                    next = x;
                }
            }
        }
    }
}
#endif
