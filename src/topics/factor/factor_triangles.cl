/* Triangular solves and Cholesky's factorisation, for blocks on the diagonal. */

#ifdef KERNEL_substitute
/* The lower triangle lies row by row without gaps, and the right-hand sides transposed, so that
 * neighbours in the team share an element of the one and are neighbours in the other. */
#define T(i, j) workspace[(i) * ((i) + 1) / 2 + (j)]
#define X(i, c) STAGED(&T(rows, 0), columns, c, i)

/* Forward substitution in place. A job is `piece` of the right-hand sides of one matrix. */
QI_KERNEL(GROUP) substitute(QI_TASK TEAM_PARAMETERS, BLOCK(triangle), BLOCK(sides), int order, int side_count,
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
        MOVE(triangle, rows, rows, AT(triangle, max(i, j), j),
             is_singular |= i == j && !is_unit && MAGNITUDE(value) == 0;
             if (j <= i) T(i, j) = is_conjugate ? CONJUGATE(value) : value)
        if (is_singular)
            REPORT(SINGULAR, matrix);
        MOVE(sides, rows, columns, AT(sides, i, j), X(i, j) = value)
        SYNC();
        /* A band of rows is solved in registers, and then taken from all the rows below. */
        for (int top = 0; top < rows; top += BATCH) {
            EACH(c, 0, columns)
            {
                number x[BATCH];
                BATCHED(k) x[k] = X(min(top + k, rows - 1), c);
                BATCHED(k)
                {
                    const int i = min(top + k, rows - 1);
                    BATCHED(l) if (l < k) x[k] -= times(T(i, min(top + l, i)), x[l]);
                    x[k] = is_unit ? x[k] : over(x[k], T(i, i));
                }
                BATCHED(k) if (top + k < rows) X(top + k, c) = x[k];
            }
            SYNC();
            EACH_COLUMN(i, top + BATCH, rows)
            {
                EACH_ROW(c, 0, columns)
                {
                    number value = X(i, c);
                    BATCHED(l) value -= times(T(i, top + l), X(top + l, c));
                    X(i, c) = value;
                }
            }
            SYNC();
        }
        MOVE(sides, rows, columns, X(i, j), AT(sides, i, j) = value)
    }
}
#endif

#ifdef KERNEL_cholesky_block
#define A(i, j) STAGED(workspace, rows, i, j)

/* In place, from the lower triangle, a band of columns at a time. Every member factorises the top
 * of the band for itself, in registers, so that the chain of square roots has no barriers in it. */
QI_KERNEL(GROUP) cholesky_block(QI_TASK TEAM_PARAMETERS, BLOCK(matrix), int order)
{
    const int rows = SIDE(0, order);
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        block matrix = MATRIX_OF(matrix, job);
        stage(workspace, matrix, rows, rows);
        SYNC();
        bool is_definite = true;
        for (int left = 0; left < rows; left += BATCH) {
            const int width = min(BATCH, rows - left);
            EACH_COLUMN(j, left, left + width)
            {
                EACH_ROW(i, j, rows)
                {
                    number value = A(i, j);
                    for (int done = 0; done < left; done += BATCH)
                        BATCHED(k) value -= times(A(i, done + k), CONJUGATE(A(j, done + k)));
                    A(i, j) = value;
                }
            }
            SYNC();

            number top[BATCH][BATCH];
            real roots[BATCH], reciprocals[BATCH];
            BATCHED(j)
            {
                BATCHED(i) if (i >= j)
                {
                    top[i][j] = i < width ? A(left + i, left + j) : i == j ? ONE : ZERO;
                    BATCHED(k) if (k < j) top[i][j] -= times(top[i][k], CONJUGATE(top[j][k]));
                }
                is_definite &= REAL_PART(top[j][j]) > 0;
                roots[j] = sqrt(REAL_PART(top[j][j]));
                reciprocals[j] = 1 / roots[j];
                BATCHED(i) if (i > j) top[i][j] *= reciprocals[j];
            }
            SYNC();

            EACH(i, left, rows)
            {
                number row[BATCH];
                BATCHED(j)
                {
                    row[j] = j < width ? A(i, left + j) : ZERO;
                    BATCHED(k) if (k < j) row[j] -= times(row[k], CONJUGATE(top[j][k]));
                    row[j] = i == left + j ? FROM_REAL(roots[j]) : row[j] * reciprocals[j];
                }
                BATCHED(j) if (left + j <= i) A(i, left + j) = row[j];
            }
            SYNC();
        }
        if (!is_definite && MEMBER == 0)
            REPORT(INDEFINITE, job);
        unstage(matrix, workspace, rows, rows);
    }
}
#endif
