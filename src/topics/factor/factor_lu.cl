/* LU with partial pivoting. */

#define A(i, j) STAGED(a, rows, i, j)

/* Crout's order: each element is finished by one sum, so the long loops only read. Columns past
 * `steps` come out multiplied by the inverse of L. Step j's pivot goes to pivots[j], plus `base`.
 * A pivot of 0 leaves zeros below it. */
INLINE void eliminate(SPACE number *a, int rows, int columns, int steps, NEAR number *exchange,
                      global int *pivots, int base)
{
    FOR(j, 0, steps)
    {
        real largest = -1;
        int row = j;
        EACH(i, j, rows)
        {
            number value = A(i, j);
            FOR(k, 0, j) value -= times(A(i, k), A(k, j));
            A(i, j) = value;
            row = MAGNITUDE(value) > largest ? i : row;
            largest = fmax(largest, MAGNITUDE(value));
        }
        row = place_of_largest(exchange, largest, row);
        if (pivots && MEMBER == 0)
            pivots[j] = base + row;
        EACH(c, 0, columns)
        {
            number old = A(j, c);
#if UNROLLED
            FOR(i, j + 1, rows)
            {
                A(j, c) = i == row ? A(i, c) : A(j, c);
                A(i, c) = i == row ? old : A(i, c);
            }
#else
            A(j, c) = A(row, c);
            A(row, c) = old;
#endif
        }
        SYNC();
        EACH(c, j + 1, columns)
        {
            number value = A(j, c);
            FOR(k, 0, j) value -= times(A(j, k), A(k, c));
            A(j, c) = value;
        }
        number pivot = MAGNITUDE(A(j, j)) == 0 ? ONE : A(j, j);
        EACH(i, j + 1, rows) A(i, j) = over(A(i, j), pivot);
        SYNC();
    }
}

#ifdef KERNEL_lu_panel
/* In place. The panel starts at row and column `first` of a matrix with `all_steps` pivots. */
QI_KERNEL(GROUP) lu_panel(QI_TASK TEAM_PARAMETERS, BLOCK(panel), global int *pivots, int height, int width,
                     int first, int all_steps)
{
    const int rows = SIDE(0, height), columns = SIDE(1, width);
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        if (!stage(workspace, MATRIX_OF(panel, job), rows, columns))
            REPORT(NOT_FINITE, job);
        SYNC();
        eliminate(workspace, rows, columns, rows < columns ? rows : columns, exchange,
                  pivots + (size_t)job * (size_t)all_steps + first, first);
        unstage(MATRIX_OF(panel, job), workspace, rows, columns);
    }
}
#endif

#ifdef KERNEL_solve_whole
/* Solves a system from start to end, with the right-hand sides as further columns. */
QI_KERNEL(GROUP) solve_whole(QI_TASK TEAM_PARAMETERS, BLOCK(matrix), BLOCK(sides), BLOCK(solution), int order,
                        int side_count)
{
    const int rows = SIDE(0, order), count = SIDE(1, side_count);
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        SPACE number *a = workspace;
        if (!stage(a, MATRIX_OF(matrix, job), rows, rows))
            REPORT(NOT_FINITE, job);
        stage(&A(0, rows), MATRIX_OF(sides, job), rows, count);
        SYNC();
        eliminate(a, rows, rows + count, rows, exchange, 0, 0);

        bool is_singular = false;
        EACH(j, 0, rows)
        {
            real noise = 0;
            FOR(k, 0, j) noise += MAGNITUDE(A(j, k)) * (EPSILON * MAGNITUDE(A(k, j)));
            is_singular |= MAGNITUDE(A(j, j)) <= noise && isfinite(noise);
        }
        if (is_singular)
            REPORT(SINGULAR, job);

        FOR(back, 0, rows)
        {
            const int j = rows - 1 - back;
            EACH(c, rows, rows + count) A(j, c) = over(A(j, c), A(j, j));
            SYNC();
            FOR(c, rows, rows + count) EACH(i, 0, j) A(i, c) -= times(A(i, j), A(j, c));
            SYNC();
        }
        unstage(MATRIX_OF(solution, job), &A(0, rows), rows, count);
    }
}
#endif

#ifdef KERNEL_swap_rows
/* Makes the swaps of the panel from column `first` to `end` in all the other columns. They move
 * the panel's top rows and as many others at most, which are all read before any is written. */
QI_KERNEL(GROUP) swap_rows(QI_TASK TEAM_PARAMETERS, BLOCK(matrix), const global int *all_pivots,
                           int columns, int first, int end, int all_steps, int piece, int pieces)
{
    TEAM_MEMORY;
    local int *sources = (local int *)exchange, *targets = sources + 2 * WIDEST;
    const int width = end - first;
    EACH_JOB(job)
    {
        const global int *pivots = all_pivots + (size_t)(job / pieces) * (size_t)all_steps + first;
        EACH(move, 0, 2 * width)
        {
            const int target = move < width ? first + move : pivots[move - width];
            bool is_repeated = move >= width && target < end;
            int row = target;
            for (int j = width - 1; j >= 0; j--) {
                row = row == first + j ? pivots[j] : row == pivots[j] ? first + j : row;
                is_repeated |= j < move - width && pivots[j] == target;
            }
            sources[move] = row;
            targets[move] = is_repeated ? row : target;
        }
        SYNC();
        block matrix = MATRIX_OF(matrix, job / pieces);
        const int left = job % pieces * piece, count = min(piece, columns - left);
        MOVE(matrix, 2 * width, count, AT(matrix, sources[i], left + j),
             workspace[i * piece + j] = value)
#if TEAM > 1
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
        MOVE(matrix, 2 * width, count, workspace[i * piece + j],
             if (targets[i] != sources[i] && (left + j < first || left + j >= end))
                 AT(matrix, targets[i], left + j) = value)
    }
}
#endif

#ifdef KERNEL_order_rows
/* Follows each row through the swaps: forwards to where it goes, or backwards to where it came
 * from. Pivots are only compared, so a bad one reaches no memory. */
QI_KERNEL(GROUP) order_rows(QI_TASK TEAM_PARAMETERS, const global int *all_pivots, global int *order, int rows,
                       int steps, int is_forwards, int piece, int pieces)
{
    EACH_JOB(job)
    {
        const global int *pivots = all_pivots + (size_t)(job / pieces) * (size_t)steps;
        int top = job % pieces * piece;
        EACH(i, top, min(top + piece, rows))
        {
            int row = i;
            FOR(step, 0, steps)
            {
                int j = is_forwards ? step : steps - 1 - step, other = pivots[j];
                row = row == j ? other : row == other ? j : row;
            }
            order[(size_t)(job / pieces) * (size_t)rows + i] = row;
        }
    }
}
#endif
