/* Cholesky's factorisation, and solves with its factor. */
#include "topics/factor/factor.h"

#include "topics/factor/lapack.h"
#include "topics/factor/team.h"

extern const char qi_cl_factor_triangles[];

static void factor_diagonal(qi_block a, bool is_quiet)
{
    qi_team team = {.like = &a,
                    .jobs = a.count,
                    .size = a.rows > 16 ? 256 : 32,
                    .down = 32,
                    .workspace = qi_staged_size(a.rows, a.rows),
                    .sides = {(int)a.rows},
                    .is_quiet = is_quiet};
    if (!qi_team_open(&team, qi_cl_factor_triangles, "cholesky_block"))
        return;
    qi_team_block(&team, &a);
    qi_team_ints(&team, QI_INTS(a.rows));
    qi_team_launch(&team);
}

/* `a` is some columns of the matrix, from their diagonal down. What lies above the diagonal is
 * updated along with the rest, and never used. */
void qi_cholesky_in_place(qi_block a, bool is_quiet)
{
    if (a.ctx->status)
        return;
    int64_t rows = a.rows, width = a.columns, leaf = QI_WHOLE_SIDE;
    if (!qi_fits_locally(&a, qi_staged_size(leaf, leaf)))
        leaf /= 2;
    if (width <= leaf) {
        qi_block top = qi_block_part(a, 0, width, 0, width);
        factor_diagonal(top, is_quiet);
        if (rows > width)
            qi_substitute(top, qi_block_transposed(qi_block_part(a, width, rows, 0, width)),
                          QN_MATRIX_CONJUGATE | QI_MATRIX_QUIET);
        return;
    }
    int64_t middle = qi_split(width, leaf);
    qi_block rest = qi_block_part(a, middle, rows, middle, width);
    qi_cholesky_in_place(qi_block_part(a, 0, rows, 0, middle), is_quiet);
    qn_scope scope = qn_scope_begin(a.ctx);
    qn_array below = qi_block_array(qi_block_part(a, middle, rows, 0, middle));
    qi_block_subtract_product(rest, below, qi_adjoint(qn_slice(below, 1, 0, width - middle, 1)));
    qn_scope_end(scope);
    qi_cholesky_in_place(rest, is_quiet);
}

static void cholesky_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                          qn_array *outputs)
{
    (void)ctx;
    const qi_factor_options *options = parameters;
    if (options->by_lapack) {
        qi_require_finite(qn_tril(inputs[0], 0));
        outputs[0] = qi_lapack_cholesky(inputs[0]);
        return;
    }
    qi_block a = qi_block_copy(qn_tril(inputs[0], 0));
    qi_require_finite(qi_block_array(a));
    qi_cholesky_in_place(a, false);
    outputs[0] = qn_tril(qi_block_array(a), 0);
}

qn_array qi_cholesky(qn_array a)
{
    static const qi_primitive CHOLESKY[] =
        QI_FACTORISATION("cholesky", cholesky_body, .vjp = qi_cholesky_vjp);
    qi_factor_options options = qi_factor_options_for(a, 0);
    const qi_spec spec = {qn_dtype_of(a), qn_shape_of(a)};
    qn_array factor;
    qi_factorise(CHOLESKY, &options, &a, 1, &spec, &factor, 1);
    return factor;
}

qn_array qn_cholesky(qn_array a, uint32_t flags)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ONLY_SQUARE))
        return qi_no_array(a.context);
    qi_check_matrix_flags(call.ctx, flags, QN_MATRIX_UPPER);
    qn_array factor = flags & QN_MATRIX_UPPER ? qi_transposed(qi_cholesky(qi_transposed(call.a)))
                                              : qi_cholesky(call.a);
    return qi_end(&call.compound, qi_unstack(&call, factor));
}

qn_array qn_cholesky_solve(qn_array factor, qn_array b, uint32_t flags)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, factor, QI_ONLY_SQUARE))
        return qi_no_array(factor.context);
    qi_check_matrix_flags(call.ctx, flags, QN_MATRIX_UPPER);
    qi_take_sides(&call, b);
    uint32_t lower = flags & QN_MATRIX_UPPER ? flags | QI_MATRIX_ADJOINT : flags;
    qn_array half = qi_solve_triangle(call.a, call.b, lower);
    qn_array x = qi_solve_triangle(call.a, half, (lower ^ QI_MATRIX_ADJOINT) | QI_MATRIX_TRUSTED);
    return qi_end(&call.compound, qi_unstack_solution(&call, x));
}

qn_array qn_cho_factor(qn_array a, uint32_t flags)
{
    return qn_cholesky(a, flags);
}

qn_array qn_cho_solve(qn_array factor, qn_array b, uint32_t flags)
{
    return qn_cholesky_solve(factor, b, flags);
}
