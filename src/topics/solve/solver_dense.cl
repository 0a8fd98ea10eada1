/* The solvers' product with a dense matrix in row order, with up to `lanes` work-items a row. */

kernel void solver_dense(SOLVER_PARAMETERS, SINK_PARAMETERS, global const number *restrict x,
                         global const number *restrict matrix, int columns, int lanes)
{
    local number scratch[GROUP];
    if (s->run.halt)
        return;
    sink out = OPEN_SINK;
    lanes = min(lanes, ITEMS);
    int lane = ITEM & (lanes - 1), height = ITEMS / lanes;
    for (int base = THIS_GROUP * height; base < count; base += GROUPS * height) {
        int row = base + ITEM / lanes;
        global const number *entries = matrix + (size_t)min(row, count - 1) * columns;
        number sum = 0;
#pragma unroll 8
        for (int column = lane; column < columns; column += lanes)
            sum += times(entries[column], x[column]);
        sum = group_reduce(scratch, sum, lanes);
        if (row < count && lane == 0)
            emit(&out, row, sum);
    }
    FINISH(out.product, out.square);
}
