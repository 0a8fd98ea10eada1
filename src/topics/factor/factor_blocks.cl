/* The steps between panels. Each job is a piece of one matrix. */

#ifdef KERNEL_subtract_block
QI_KERNEL(GROUP) subtract_block(QI_TASK TEAM_PARAMETERS, BLOCK(target), const global number *products,
                           int rows, int columns, int piece, int pieces)
{
    EACH_JOB(job)
    {
        block target = MATRIX_OF(target, job / pieces);
        const global number *product = products + (size_t)(job / pieces) * (size_t)(rows * columns);
        int first = job % pieces * piece, end = min(first + piece, rows * columns);
#if TEAM == 1
        FOR(i, first / columns, (end + columns - 1) / columns)
            FOR(j, max(first - i * columns, 0), min(end - i * columns, columns))
                AT(target, i, j) -= product[i * columns + j];
#else
        EACH(at, first, end) AT(target, at / columns, at % columns) -= product[at];
#endif
    }
}
#endif

#ifdef KERNEL_report_false
QI_KERNEL(GROUP) report_false(QI_TASK TEAM_PARAMETERS, const global uchar *holds, int piece, int cause)
{
    EACH_JOB(job)
    {
        EACH(matrix, job * piece, min(job * piece + piece, matrices))
            if (!holds[matrix])
                REPORT(cause, matrix);
    }
}
#endif
