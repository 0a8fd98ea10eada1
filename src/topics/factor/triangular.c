/* Triangular solves: halves that are joined by a product, down to blocks that one team solves. */
#include "topics/factor/factor.h"

#include "topics/factor/lapack.h"
#include "topics/factor/team.h"

extern const char qi_cl_factor_triangles[];

enum { SIDES_A_JOB = 32 };

static int64_t workspace_for(int64_t order, int64_t sides)
{
    return order * (order + 1) / 2 + qi_staged_size(sides, order);
}

/* The same block from its far end. */
static qi_block reversed(qi_block block, bool columns_too)
{
    block.offset += (block.rows - 1) * block.down;
    block.down = -block.down;
    return columns_too ? qi_block_transposed(reversed(qi_block_transposed(block), false)) : block;
}

static void substitute_block(qi_block triangle, qi_block sides, uint32_t flags)
{
    if (flags & QN_MATRIX_UPPER) {
        triangle = reversed(triangle, true);
        sides = reversed(sides, false);
    }
    int64_t order = triangle.rows, piece = qi_min(sides.columns, SIDES_A_JOB);
    int64_t pieces = qi_divide_up(sides.columns, piece);
    /* Few shapes of team, so that there are few kernels to compile. */
    int64_t down = piece > 1 ? SIDES_A_JOB : 1;
    qi_team team = {.like = &sides,
                    .jobs = sides.count * pieces,
                    .size = order > 16 ? 256 : 32,
                    .down = down,
                    .workspace = workspace_for(order, piece),
                    .sides = {(int)order, (int)piece},
                    .is_quiet = flags & QI_MATRIX_QUIET};
    if (!qi_team_open(&team, qi_cl_factor_triangles, "substitute"))
        return;
    qi_team_block(&team, &triangle);
    qi_team_block(&team, &sides);
    qi_team_ints(&team, QI_INTS(order, sides.columns, piece, pieces,
                                flags & QN_MATRIX_UNIT_DIAGONAL, flags & QN_MATRIX_CONJUGATE));
    qi_team_launch(&team);
}

void qi_substitute(qi_block triangle, qi_block sides, uint32_t flags)
{
    if (sides.ctx->status)
        return;
    if (flags & QN_MATRIX_TRANSPOSE) {
        triangle = qi_block_transposed(triangle);
        flags ^= QN_MATRIX_TRANSPOSE | QN_MATRIX_UPPER;
    }
    int64_t order = triangle.rows, leaf = QI_WHOLE_SIDE;
    if (!qi_fits_locally(&sides, workspace_for(leaf, SIDES_A_JOB)))
        leaf /= 2;
    if (order <= leaf) {
        substitute_block(triangle, sides, flags);
        return;
    }

    /* An upper triangle is solved from its last rows up. */
    int64_t middle = qi_split(order, leaf);
    const int64_t ends[] = {0, middle, order};
    const int64_t *first = ends + !!(flags & QN_MATRIX_UPPER);
    const int64_t *second = ends + !(flags & QN_MATRIX_UPPER);
    qi_block known = qi_block_part(sides, first[0], first[1], 0, sides.columns);
    qi_block rest = qi_block_part(sides, second[0], second[1], 0, sides.columns);
    qi_substitute(qi_block_part(triangle, first[0], first[1], first[0], first[1]), known, flags);
    qn_scope scope = qn_scope_begin(sides.ctx);
    qn_array between =
        qi_block_array(qi_block_part(triangle, second[0], second[1], first[0], first[1]));
    qi_block_subtract_product(rest, flags & QN_MATRIX_CONJUGATE ? qi_conjugated(between) : between,
                              qi_block_array(known));
    qn_scope_end(scope);
    qi_substitute(qi_block_part(triangle, second[0], second[1], second[0], second[1]), rest, flags);
}

static void solve_triangle_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                                qn_array *outputs)
{
    (void)ctx;
    const qi_factor_options *options = parameters;
    if (!(options->flags & QI_MATRIX_TRUSTED))
        qi_require_finite(qi_triangle(inputs[0], options->flags));
    if (options->by_lapack) {
        outputs[0] = qi_lapack_solve_triangle(inputs[0], inputs[1], options->flags);
        return;
    }
    qi_block x = qi_block_copy(inputs[1]);
    qi_substitute(qi_block_of(inputs[0]), x, options->flags);
    outputs[0] = qi_block_array(x);
}

qn_array qi_triangle(qn_array a, uint32_t flags)
{
    int64_t gap = !!(flags & QN_MATRIX_UNIT_DIAGONAL);
    return flags & QN_MATRIX_UPPER ? qn_triu(a, gap) : qn_tril(a, -gap);
}

qn_array qi_solve_triangle(qn_array a, qn_array b, uint32_t flags)
{
    static const qi_primitive SOLVE[] =
        QI_FACTORISATION("solve_triangular", solve_triangle_body, .vjp = qi_solve_triangle_vjp);
    qi_factor_options options = qi_factor_options_for(a, flags);
    const qi_spec spec = {qn_dtype_of(b), qn_shape_of(b)};
    qn_array x;
    qi_factorise(SOLVE, &options, (const qn_array[]){a, b}, 2, &spec, &x, 1);
    return x;
}

qn_array qn_solve_triangular(qn_array a, qn_array b, uint32_t flags)
{
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ONLY_SQUARE))
        return qi_no_array(a.context);
    qi_check_matrix_flags(call.ctx, flags,
                          QN_MATRIX_UPPER | QN_MATRIX_UNIT_DIAGONAL | QI_MATRIX_ADJOINT);
    qi_take_sides(&call, b);
    qn_array x = qi_solve_triangle(call.a, call.b, flags);
    return qi_end(&call.compound, qi_unstack_solution(&call, x));
}
