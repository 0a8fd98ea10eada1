/* Triangular solves and Cholesky's factorisation, for blocks on the diagonal. */

#ifdef KERNEL_substitute
/* The lower triangle lies row by row without gaps, and the right-hand sides transposed, so that
 * neighbours in the team share an element of the one and are neighbours in the other. */
#define T(i, j) workspace[(i) * ((i) + 1) / 2 + (j)]
#define X(i, c) STAGED(&T(rows, 0), columns, c, i)

/* Forward substitution in place. A job is `piece` of the right-hand sides of one matrix. */
TEAM_KERNEL substitute(TEAM_PARAMETERS, BLOCK(triangle), BLOCK(sides), int order, int side_count,
                       int piece, int pieces, int is_unit, int is_conjugate)
{
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        const int matrix = job / pieces, first = job % pieces * piece;
        const int rows = SIDE(0, order), columns = SIDE(1, min(piece, side_count - first));
        block triangle = MATRIX_OF(triangle, matrix), sides = MATRIX_OF(sides, matrix);
        sides.start += first * sides.across;
        bool is_singular = false;
        EACH_ELEMENT(triangle, rows, rows, i, j)
        {
            if (j <= i) {
                number value = i == j && is_unit ? ONE : AT(triangle, i, j);
                is_singular |= i == j && MAGNITUDE(value) == 0;
                T(i, j) = is_conjugate ? CONJUGATE(value) : value;
            }
        }
        if (is_singular)
            REPORT(SINGULAR, matrix);
        EACH_ELEMENT(sides, rows, columns, i, c) X(i, c) = AT(sides, i, c);
        SYNC();
        EACH(c, 0, columns) X(0, c) = over(X(0, c), T(0, 0));
        SYNC();
        FOR(j, 0, rows - 1)
        {
            EACH_COLUMN(i, j + 1, rows)
            {
                EACH_ROW(c, 0, columns) X(i, c) -= times(T(i, j), X(j, c));
                if (i == j + 1 && !is_unit)
                    EACH_ROW(c, 0, columns) X(i, c) = over(X(i, c), T(i, i));
            }
            SYNC();
        }
        EACH_ELEMENT(sides, rows, columns, i, c) AT(sides, i, c) = X(i, c);
    }
}
#endif

#ifdef KERNEL_cholesky_block
#define A(i, j) STAGED(workspace, rows, i, j)

/* In place, from the lower triangle. The diagonal keeps its squares until the end. */
TEAM_KERNEL cholesky_block(TEAM_PARAMETERS, BLOCK(matrix), int order)
{
    const int rows = SIDE(0, order);
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        block matrix = MATRIX_OF(matrix, job);
        stage(workspace, matrix, rows, rows);
        SYNC();
        bool is_definite = true;
        FOR(j, 0, rows)
        {
            EACH(i, j, rows)
            {
                number value = A(i, j);
                FOR(k, 0, j) value -= times(A(i, k), CONJUGATE(A(j, k)));
                A(i, j) = value;
            }
            SYNC();
            real square = REAL_PART(A(j, j));
            is_definite &= square > 0;
            EACH(i, j + 1, rows) A(i, j) /= sqrt(square);
            SYNC();
        }
        if (!is_definite && MEMBER == 0)
            REPORT(INDEFINITE, job);
        EACH_ELEMENT(matrix, rows, rows, i, j)
            if (j <= i)
                AT(matrix, i, j) = i == j ? FROM_REAL(sqrt(REAL_PART(A(i, i)))) : A(i, j);
    }
}
#endif
