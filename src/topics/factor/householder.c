/* QR by Householder reflections on the device: whole, in blocks of columns, or as a tree over
 * blocks of rows. */
#include "topics/factor/factor.h"

#include "topics/factor/slabs.h"
#include "topics/factor/team.h"

extern const char qi_cl_factor_qr[];

enum {
    PANEL = 16,
    BLOCK = 128,     /* the most reflections that are applied together */
    LEAF_ROWS = 1024 /* of a tall matrix, the fewest that are factorised apart */
};

static void qr_whole(qn_array matrices, int64_t q_columns, qn_array *q, qn_array *r)
{
    qi_block a = qi_block_of(matrices), basis = {0};
    int64_t r_rows = qi_max(q_columns, qi_min(a.rows, a.columns));
    qi_block triangle = qi_block_new(a.ctx, a.dtype, a.count, r_rows, a.columns);
    if (q_columns)
        basis = qi_block_new(a.ctx, a.dtype, a.count, a.rows, q_columns);
    qi_team team = {.like = &a,
                    .jobs = a.count,
                    .size = a.columns <= 16 && a.rows <= 32 ? 64 : 256,
                    .down = a.rows <= 32 ? 4 : 8,
                    .workspace = qi_staged_size(a.rows, a.columns + q_columns),
                    .sides = {(int)a.rows, (int)a.columns, (int)q_columns}};
    if (qi_team_open(&team, qi_cl_factor_qr, "qr_whole")) {
        qi_team_block(&team, &a);
        qi_team_block(&team, &basis);
        qi_team_block(&team, &triangle);
        qi_team_ints(&team, QI_INTS(a.rows, a.columns, q_columns, r_rows));
        qi_team_launch(&team);
    }
    *r = qi_block_array(triangle);
    if (q_columns)
        *q = qi_block_array(basis);
}

/* Reflection j is I - taus[j] v v^H, where v is column j of `vectors`. */
typedef struct reflections {
    qi_block vectors, taus;
} reflections;

static void factor_panel(qi_block a, const reflections *all, int64_t first, int64_t end)
{
    qi_block panel = qi_block_part(a, first, a.rows, first, end);
    qi_block vectors = qi_block_part(all->vectors, first, a.rows, first, end);
    qi_block taus = qi_block_part(all->taus, first, end, 0, 1);
    if (qi_suits_slabs(panel)) {
        qi_qr_by_slabs(panel, vectors, taus);
        return;
    }
    qi_team team = {.like = &a,
                    .jobs = a.count,
                    .size = 1024,
                    .down = a.rows > LEAF_ROWS ? 64 : 16,
                    .workspace = qi_staged_size(panel.rows, panel.columns)};
    if (!qi_team_open(&team, qi_cl_factor_qr, "qr_panel"))
        return;
    qi_team_block(&team, &panel);
    qi_team_block(&team, &vectors);
    qi_team_block(&team, &taus);
    qi_team_ints(&team, QI_INTS(panel.rows, panel.columns));
    qi_team_launch(&team);
}

/* Multiplies `target`, which starts at row `first`, by the product of reflections `first` to `end`,
 * or by its adjoint. That product is I - V T V^H, where the inverse of T is the strict upper
 * triangle of V^H V with 1 / tau on the diagonal. Multiplied through by tau, that allows for 0. */
static void reflect(const reflections *all, int64_t first, int64_t end, bool is_adjoint,
                    qi_block target)
{
    qn_scope scope = qn_scope_begin(target.ctx);
    qn_array v = qi_block_array(qi_block_part(all->vectors, first, all->vectors.rows, first, end));
    qn_array taus = qi_block_array(qi_block_part(all->taus, first, end, 0, 1));
    taus = is_adjoint ? qi_conjugated(taus) : taus;
    qn_array adjoint = qi_adjoint(v);
    qi_block gram = qi_block_of(qn_multiply(taus, qn_matmul(adjoint, v)));
    qi_block weights = qi_block_copy(qn_multiply(taus, qn_matmul(adjoint, qi_block_array(target))));
    qi_substitute(gram, weights, QN_MATRIX_UNIT_DIAGONAL | (is_adjoint ? 0 : QN_MATRIX_UPPER));
    qi_block_subtract_product(target, v, qi_block_array(weights));
    qn_scope_end(scope);
}

/* Triangulates columns `first` to `end`, and applies their reflections up to column `reach`. */
static void factor_columns(qi_block a, const reflections *all, int64_t first, int64_t end,
                           int64_t reach)
{
    qi_block widest = qi_block_part(a, first, a.rows, first, first + QI_SLAB_WIDTH);
    int64_t leaf = qi_suits_slabs(widest) ? QI_SLAB_WIDTH : PANEL;
    if (end - first <= leaf) {
        factor_panel(a, all, first, end);
    } else {
        int64_t middle = first + qi_split(end - first, leaf);
        factor_columns(a, all, first, middle, end);
        factor_columns(a, all, middle, end, end);
    }
    if (reach > end)
        reflect(all, first, end, true, qi_block_part(a, first, a.rows, end, reach));
}

/* Leaves R in the upper triangle of `a`. */
static reflections triangulate(qi_block a)
{
    qn_context *ctx = a.ctx;
    int64_t steps = qi_min(a.rows, a.columns);
    const reflections all = {
        qi_block_copy(qn_zeros(ctx, a.dtype, QN_SHAPE(a.count, a.rows, steps))),
        qi_block_new(ctx, a.dtype, a.count, steps, 1)};
    for (int64_t first = 0; first < steps && !ctx->status; first += BLOCK)
        factor_columns(a, &all, first, qi_min(first + BLOCK, steps), a.columns);
    return all;
}

qn_array qi_householder_packed(qn_array matrices, qn_array *taus)
{
    qi_block a = qi_block_copy(matrices);
    const reflections all = triangulate(a);
    *taus = qn_index(qi_block_array(all.taus), 2, 0);
    const int64_t widths[] = {0, 0, 0, 0, 0, a.columns - all.vectors.columns};
    qn_array vectors = qn_pad(qi_block_array(all.vectors), widths, QI_COUNT(widths), QN_PAD_ZERO);
    return qn_add(qn_triu(qi_block_array(a), 0), qn_tril(vectors, -1));
}

static void qr_blocked(qn_array matrices, int64_t q_columns, qn_array *q, qn_array *r)
{
    qi_block a = qi_block_copy(matrices);
    qn_context *ctx = a.ctx;
    int64_t steps = qi_min(a.rows, a.columns);
    const reflections all = triangulate(a);
    *r = qn_triu(qi_block_array(qi_block_part(a, 0, qi_max(steps, q_columns), 0, a.columns)), 0);
    if (!q_columns)
        return;
    qi_block basis = qi_block_copy(qi_identities(matrices, a.rows, q_columns));
    for (int64_t first = (steps - 1) / BLOCK * BLOCK; first >= 0 && !ctx->status; first -= BLOCK)
        reflect(&all, first, qi_min(first + BLOCK, steps), false,
                qi_block_part(basis, first, a.rows, first, q_columns));
    *q = qi_block_array(basis);
}

void qi_apply_reflections(qi_block vectors, qi_block taus, qi_block target)
{
    const reflections all = {vectors, taus};
    for (int64_t first = (taus.rows - 1) / BLOCK * BLOCK; first >= 0; first -= BLOCK)
        reflect(&all, first, qi_min(first + BLOCK, taus.rows), false,
                qi_block_part(target, first, target.rows, 0, target.columns));
}

/* One team would take long over a very tall panel. So blocks of rows are factorised as a batch, and
 * then their triangles one above the other. Rows of zeros at the end stay zeros in Q. */
static void qr_tree(qn_array a, int64_t leaves, bool has_q, qn_array *q, qn_array *r)
{
    int64_t count = qn_dim(a, 0), rows = qn_dim(a, 1), columns = qn_dim(a, 2);
    int64_t leaf_rows = qi_divide_up(rows, leaves), q_columns = has_q ? columns : 0;
    const int64_t widths[] = {0, 0, 0, leaves * leaf_rows - rows, 0, 0};
    qn_array padded = qn_pad(a, widths, QI_COUNT(widths), QN_PAD_ZERO);
    qn_array leaf_q, leaf_r, root_q;
    qi_householder_qr(qn_reshape(padded, QN_SHAPE(count * leaves, leaf_rows, columns)), q_columns,
                      &leaf_q, &leaf_r);
    qi_householder_qr(qn_reshape(leaf_r, QN_SHAPE(count, leaves * columns, columns)), q_columns,
                      &root_q, r);
    if (!has_q)
        return;
    qn_array joined = qn_matmul(leaf_q, qn_reshape(root_q, QN_SHAPE(-1, columns, columns)));
    *q = qn_slice(qn_reshape(joined, QN_SHAPE(count, -1, columns)), 1, 0, rows, 1);
}

void qi_householder_qr(qn_array a, int64_t q_columns, qn_array *q, qn_array *r)
{
    int64_t rows = qn_dim(a, 1), columns = qn_dim(a, 2);
    int64_t leaves = rows / qi_max(LEAF_ROWS, 4 * columns);
    *q = *r = qi_no_array(a.context);
    if (a.context->status)
        return;
    if (leaves >= 4 && q_columns <= columns)
        qr_tree(a, leaves, q_columns > 0, q, r);
    else if (qi_max(columns, q_columns) <= QI_WHOLE_SIDE && rows * columns <= 8 * LEAF_ROWS)
        qr_whole(a, q_columns, q, r);
    else
        qr_blocked(a, q_columns, q, r);
}
