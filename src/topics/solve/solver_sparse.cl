/* The solvers' product with a sparse matrix. */

kernel void solver_sparse(SOLVER_PARAMETERS, SINK_PARAMETERS, global const number *restrict x,
                          MATRIX_PARAMETERS)
{
    local number scratch[MATRIX_SCRATCH > GROUP ? MATRIX_SCRATCH : GROUP];
    if (s->run.halt)
        return;
    sink out = OPEN_SINK;
    multiply_rows(MATRIX_ARGUMENTS, x, scratch, &out);
    FINISH(out.product, out.square);
}
