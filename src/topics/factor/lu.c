/* LU with partial pivoting, and the solve that uses it. */
#include "topics/factor/factor.h"

#include "topics/factor/lapack.h"
#include "topics/factor/slabs.h"
#include "topics/factor/team.h"

#include <quern/index.h>

extern const char qi_cl_factor_lu[];

enum { NARROW_PANEL = 16, WIDE_PANEL = QI_SLAB_WIDTH, PIECE = 256, SWAPPED_COLUMNS = 32 };

/* Columns `first` to `end` of the matrices, from row `first` down. */
static void factor_panel(qi_block a, qi_block pivots, int64_t first, int64_t end)
{
    qi_block panel = qi_block_part(a, first, a.rows, first, end);
    if (qi_suits_slabs(panel)) {
        qi_lu_by_slabs(panel, pivots, first);
        return;
    }
    bool is_whole = end - first == a.columns;
    qi_team team = {.like = &a,
                    .jobs = a.count,
                    .size = a.rows,
                    .workspace = qi_staged_size(panel.rows, panel.columns),
                    .sides = {is_whole ? (int)a.rows : 0, (int)a.columns}};
    if (!qi_team_open(&team, qi_cl_factor_lu, "lu_panel"))
        return;
    qi_team_block(&team, &panel);
    qi_arg_buffer(&team.args, pivots.buffer);
    qi_team_ints(&team, QI_INTS(panel.rows, panel.columns, first, pivots.columns));
    qi_team_launch(&team);
}

static void swap_rows(qi_block a, qi_block pivots, int64_t first, int64_t end)
{
    int64_t pieces = qi_divide_up(a.columns, SWAPPED_COLUMNS);
    qi_team team = {.like = &a,
                    .jobs = a.count * pieces,
                    .size = 256,
                    .workspace = 2 * (end - first) * SWAPPED_COLUMNS};
    if (!qi_team_open(&team, qi_cl_factor_lu, "swap_rows"))
        return;
    qi_team_block(&team, &a);
    qi_arg_input(&team.args, pivots.buffer);
    qi_team_ints(&team, QI_INTS(a.columns, first, end, pivots.columns, SWAPPED_COLUMNS, pieces));
    qi_team_launch(&team);
}

/* Brings columns `middle` to `end` up to date with the factors of those from `first`. */
static void update_columns(qi_block a, int64_t first, int64_t middle, int64_t end)
{
    qi_block upper = qi_block_part(a, first, middle, middle, end);
    qi_substitute(qi_block_part(a, first, middle, first, middle), upper, QN_MATRIX_UNIT_DIAGONAL);
    if (middle == a.rows)
        return;
    qn_scope scope = qn_scope_begin(a.ctx);
    qi_block_subtract_product(qi_block_part(a, middle, a.rows, middle, end),
                              qi_block_array(qi_block_part(a, middle, a.rows, first, middle)),
                              qi_block_array(upper));
    qn_scope_end(scope);
}

/* Halving the columns puts nearly all of the arithmetic into a few large products. */
static void factor_columns(qi_block a, qi_block pivots, int64_t first, int64_t end)
{
    if (a.ctx->status)
        return;
    bool is_short = qi_fits_locally(&a, qi_staged_size(a.rows - first, WIDE_PANEL));
    qi_block widest = qi_block_part(a, first, a.rows, first, first + WIDE_PANEL);
    int64_t leaf = is_short || qi_suits_slabs(widest) ? WIDE_PANEL : NARROW_PANEL;
    if (end - first <= leaf) {
        factor_panel(a, pivots, first, end);
        if (end - first < a.columns)
            swap_rows(a, pivots, first, end);
        return;
    }
    int64_t middle = first + qi_split(end - first, leaf);
    factor_columns(a, pivots, first, middle);
    update_columns(a, first, middle, end);
    factor_columns(a, pivots, middle, end);
}

/* The panels report what is not finite, since it reaches one of them from anywhere but the columns
 * past the last pivot. */
static void factor_by_kernels(qn_array matrices, qi_block *a, qi_block *pivots)
{
    *a = qi_block_copy(matrices);
    int64_t steps = qi_min(a->rows, a->columns);
    *pivots = qi_block_new(a->ctx, QN_I32, a->count, 1, steps);
    if (qi_max(a->rows, a->columns) <= QI_WHOLE_SIDE) {
        factor_panel(*a, *pivots, 0, a->columns);
        return;
    }
    factor_columns(*a, *pivots, 0, steps);
    if (a->columns > steps) {
        qi_require_finite(matrices);
        update_columns(*a, 0, steps, a->columns);
    }
}

static void lu_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                    qn_array *outputs)
{
    (void)ctx;
    const qi_factor_options *options = parameters;
    if (options->by_lapack) {
        qi_require_finite(inputs[0]);
        qi_lapack_lu(inputs[0], &outputs[0], &outputs[1]);
        return;
    }
    qi_block lu, pivots;
    factor_by_kernels(inputs[0], &lu, &pivots);
    outputs[0] = qi_block_array(lu);
    outputs[1] = qn_index(qi_block_array(pivots), 1, 0);
}

void qi_lu(qn_array a, qn_array *lu, qn_array *pivots)
{
    static const qi_primitive LU[] = QI_FACTORISATION("lu_factor", lu_body, .vjp = qi_lu_vjp);
    qi_factor_options options = qi_factor_options_for(a, 0);
    const qi_spec specs[] = {{qn_dtype_of(a), qn_shape_of(a)},
                             {QN_I32, QN_SHAPE(qn_dim(a, 0), qi_min(qn_dim(a, 1), qn_dim(a, 2)))}};
    qn_array outputs[2];
    qi_factorise(LU, &options, &a, 1, specs, outputs, 2);
    *lu = outputs[0];
    *pivots = outputs[1];
}

/* For each row after the swaps, the row that it was. Forwards, the other way about. */
static qn_array order_rows(qi_block pivots, int64_t rows, bool is_forwards)
{
    qi_block order = qi_block_new(pivots.ctx, QN_I32, pivots.count, rows, 1);
    pivots.dtype = QN_F32; /* one kernel serves every type */
    int64_t pieces = qi_divide_up(rows, PIECE);
    qi_team team = {.like = &pivots, .jobs = pivots.count * pieces, .size = qi_min(rows, PIECE)};
    if (qi_team_open(&team, qi_cl_factor_lu, "order_rows")) {
        qi_arg_input(&team.args, pivots.buffer);
        qi_arg_buffer(&team.args, order.buffer);
        qi_team_ints(&team, QI_INTS(rows, pivots.columns, is_forwards, PIECE, pieces));
        qi_team_launch(&team);
    }
    return qi_block_array(order);
}

static void order_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                       qn_array *outputs)
{
    (void)ctx;
    const qi_factor_options *options = parameters;
    outputs[0] = order_rows(qi_block_of(qn_expand_dims(inputs[0], 1)), options->rows,
                            options->flags & QN_MATRIX_TRANSPOSE);
}

qn_array qi_permute_rows(qn_array a, qn_array pivots, uint32_t flags)
{
    static const qi_primitive ORDER[] =
        QI_FACTORISATION("order_rows", order_body, .no_vjp = "it gives integers");
    if (!qn_size(pivots) || !qn_size(a))
        return a;
    qi_factor_options options = {.flags = flags & QN_MATRIX_TRANSPOSE, .rows = qn_dim(a, 1)};
    const qi_spec spec = {QN_I32, QN_SHAPE(qn_dim(a, 0), options.rows, 1)};
    qn_array order;
    qi_factorise(ORDER, &options, &pivots, 1, &spec, &order, 1);
    return qn_take_along_axis(a, order, 1);
}

qn_array qi_sound_pivots(qn_array lu)
{
    qn_array upper = qi_times(qn_abs(qi_transposed(lu)), qi_epsilon(qn_dtype_of(lu)));
    qn_array noise = qn_sum_axes(qn_tril(qn_multiply(qn_abs(lu), upper), -1), QN_AXES(-1));
    return qn_greater(qn_abs(qi_diagonals(lu)), noise);
}

static qn_array solve_whole(qn_array matrices, qn_array sides)
{
    qi_block a = qi_block_of(matrices), b = qi_block_of(sides);
    qi_block x = qi_block_new(a.ctx, b.dtype, b.count, b.rows, b.columns);
    qi_team team = {.like = &a,
                    .jobs = a.count,
                    .size = a.rows + b.columns,
                    .workspace = qi_staged_size(a.rows, a.rows + b.columns),
                    .sides = {(int)a.rows, (int)b.columns}};
    if (qi_team_open(&team, qi_cl_factor_lu, "solve_whole")) {
        qi_team_block(&team, &a);
        qi_team_block(&team, &b);
        qi_team_block(&team, &x);
        qi_team_ints(&team, QI_INTS(a.rows, b.columns));
        qi_team_launch(&team);
    }
    return qi_block_array(x);
}

static qn_array solve_blocked(qn_array matrices, qn_array sides)
{
    qi_block lu, pivots;
    factor_by_kernels(matrices, &lu, &pivots);
    qi_require(qi_sound_pivots(qi_block_array(lu)), QI_FAULT_SINGULAR);
    qi_block x = qi_block_copy(qn_take_along_axis(sides, order_rows(pivots, lu.rows, false), 1));
    qi_substitute(lu, x, QN_MATRIX_UNIT_DIAGONAL);
    qi_substitute(lu, x, QN_MATRIX_UPPER);
    return qi_block_array(x);
}

static void solve_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                       qn_array *outputs)
{
    (void)ctx;
    const qi_factor_options *options = parameters;
    qn_array a = inputs[0], b = inputs[1], lu;
    if (options->by_lapack) {
        qi_require_finite(a);
        outputs[0] = qi_lapack_solve(a, b, &lu);
        qi_require(qi_sound_pivots(lu), QI_FAULT_SINGULAR);
    } else if (qi_max(qn_dim(b, 1), qn_dim(b, 2)) <= QI_WHOLE_SIDE) {
        outputs[0] = solve_whole(a, b);
    } else {
        outputs[0] = solve_blocked(a, b);
    }
}

qn_array qi_solve_square(qn_array a, qn_array b)
{
    static const qi_primitive SOLVE[] = QI_FACTORISATION("solve", solve_body, .vjp = qi_solve_vjp);
    qi_factor_options options = qi_factor_options_for(a, 0);
    const qi_spec spec = {qn_dtype_of(b), qn_shape_of(b)};
    qn_array x;
    qi_factorise(SOLVE, &options, (const qn_array[]){a, b}, 2, &spec, &x, 1);
    return x;
}
