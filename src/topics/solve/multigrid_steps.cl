/* The kernels of a multigrid cycle. They follow multigrid_sink.cl and sparse_rows.cl. */

kernel void multigrid_step(SINK_PARAMETERS, global const number *restrict x, MATRIX_PARAMETERS)
{
    local number scratch[MATRIX_SCRATCH];
    sink out = {y, plus, inverse, b, weight};
    multiply_rows(MATRIX_ARGUMENTS, x, scratch, &out);
}

/* The same where x is zero, which needs no matrix. */
kernel void multigrid_start(SINK_PARAMETERS, int rows)
{
    FOR_ITEM_SHARE(row, rows)
        y[row] = weight * times(inverse[row], b[row]);
}
