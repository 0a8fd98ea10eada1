/* QR by Householder reflections, with LAPACK's signs. The columns come scaled, so that the largest
 * magnitude in each is near 1 and sums of squares are safe. */

/* Where the exchange holds, for each column, its factor tau, the number that turns what is left of
 * it into its reflector, its element in the current row, and its sum of products. */
#define TAU(j) exchange[j]
#define SCALE(j) exchange[WIDEST + (j)]
#define TOP(c) exchange[2 * WIDEST + (c)]
#define TOTAL(c) exchange[3 * WIDEST + (c)]
#define PARTIAL(c) exchange[4 * WIDEST + MEMBER - MEMBER % DOWN + (c)]

/* Sets TOP and TOTAL for the columns of `y` from `first` on, against `x` below row j. */
INLINE void measure(const SPACE number *x, const SPACE number *y, int rows, int first, int columns,
                    int j, NEAR number *exchange)
{
#if TEAM == 1
    FOR(c, first, columns)
    {
        TOTAL(c) = sum_of_products(x, &STAGED(y, rows, 0, c), j + 1, rows);
        TOP(c) = STAGED(y, rows, j, c);
    }
#else
    for (int start = first; start < columns; start += TEAM / DOWN) {
        int c = start + MEMBER / DOWN, lane = MEMBER % DOWN;
        PARTIAL(lane) = c < columns ? sum_of_products(x, &STAGED(y, rows, 0, c), j + 1, rows) : ZERO;
        SYNC();
        if (c < columns && lane == 0) {
            number total = ZERO;
            FOR(other, 0, DOWN) total += PARTIAL(other);
            TOTAL(c) = total;
            TOP(c) = STAGED(y, rows, j, c);
        }
        SYNC();
    }
#endif
}

/* Applies I - tau v v^H to those columns, where v is 1 in row j and scale * x below it. */
INLINE void reflect(const SPACE number *x, SPACE number *y, int rows, int first, int columns, int j,
                    number tau, number scale, NEAR number *exchange)
{
    EACH_COLUMN(c, first, columns)
    {
        number weight = times(tau, TOP(c) + times(CONJUGATE(scale), TOTAL(c)));
        subtract_multiple(&STAGED(y, rows, 0, c), x, times(scale, weight), j + 1, rows);
        if (MEMBER % DOWN == 0)
            STAGED(y, rows, j, c) = TOP(c) - weight;
    }
    SYNC();
}

#define A(i, j) STAGED(a, rows, i, j)

/* Leaves R in the upper triangle, and below it the reflectors, each still to be scaled. */
INLINE void triangulate(SPACE number *a, int rows, int columns, int steps, NEAR number *exchange)
{
    FOR(j, 0, steps)
    {
        measure(&A(0, j), a, rows, j, columns, j, exchange);
        reflection h = reflection_for(TOP(j), REAL_PART(TOTAL(j)));
        if (MEMBER == 0) {
            TAU(j) = h.tau;
            SCALE(j) = h.scale;
            A(j, j) = FROM_REAL(h.diagonal);
        }
        reflect(&A(0, j), a, rows, j + 1, columns, j, CONJUGATE(h.tau), h.scale, exchange);
    }
}

#ifdef KERNEL_qr_whole
/* Gives `r_rows` rows of R, and as many columns of Q unless `q_columns` is 0. */
QI_KERNEL(GROUP) qr_whole(QI_TASK TEAM_PARAMETERS, BLOCK(matrix), BLOCK(q), BLOCK(r), int height, int width,
                     int q_width, int r_rows)
{
    const int rows = SIDE(0, height), columns = SIDE(1, width), q_columns = SIDE(2, q_width);
    const int steps = rows < columns ? rows : columns;
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        SPACE number *a = workspace, *basis = &A(0, columns);
        stage(a, MATRIX_OF(matrix, job), rows, columns);
        stage_identity(basis, rows, q_columns);
        SYNC();
        triangulate(a, rows, columns, steps, exchange);
        block r = MATRIX_OF(r, job);
        MOVE(r, TINY ? rows : r_rows, columns, i <= j ? A(i, j) : ZERO,
             if (i < r_rows) AT(r, i, j) = value)
        FOR(back, 0, q_columns ? steps : 0)
        {
            const int j = steps - 1 - back;
            measure(&A(0, j), basis, rows, j, q_columns, j, exchange);
            reflect(&A(0, j), basis, rows, j, q_columns, j, TAU(j), SCALE(j), exchange);
        }
        if (q_columns)
            unstage(MATRIX_OF(q, job), basis, rows, q_columns);
    }
}
#endif

#ifdef KERNEL_qr_panel
/* Leaves R in the panel, which is no wider than tall, and writes the reflectors out in full. */
QI_KERNEL(GROUP) qr_panel(QI_TASK TEAM_PARAMETERS, BLOCK(panel), BLOCK(reflectors), BLOCK(taus), int rows,
                     int columns)
{
    TEAM_MEMORY;
    EACH_JOB(job)
    {
        SPACE number *a = workspace;
        block panel = MATRIX_OF(panel, job), reflectors = MATRIX_OF(reflectors, job);
        stage(a, panel, rows, columns);
        SYNC();
        triangulate(a, rows, columns, columns, exchange);
        MOVE(panel, columns, columns, A(i, j), AT(panel, i, j) = value)
        MOVE(reflectors, rows, columns, i == j ? ONE : times(A(i, j), SCALE(j)),
             if (i >= j) AT(reflectors, i, j) = value)
        EACH(j, 0, columns) AT(MATRIX_OF(taus, job), j, 0) = TAU(j);
    }
}
#endif
