/* Large Hermitian eigenproblems on the device. Reflections make the matrix tridiagonal, bisection
 * finds its eigenvalues, and inverse iteration its eigenvectors, all at once. QR then makes those
 * orthogonal, and where clusters of eigenvalues leave them inexact, Jacobi's method mends them. */
#include "topics/factor/jacobi.h"
#include "topics/factor/team.h"

#include <math.h>

extern const char qi_cl_factor_tridiagonal[];

enum { ROWS_A_JOB = 4, VALUES_A_JOB = 32 };

typedef struct tridiagonal {
    qi_block diagonals, couplings, bounds; /* the last coupling is 0 */
    qi_block reflectors, taus;
} tridiagonal;

static qi_block zeros(const qi_block *like, int64_t rows, int64_t columns)
{
    return qi_block_copy(qn_zeros(like->ctx, like->dtype, QN_SHAPE(like->count, rows, columns)));
}

static void add_buffers(qi_team *team, const qi_block *const *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        qi_arg_buffer(&team->args, blocks[i]->buffer);
}

/* Launches a team, which needs no scratch buffer, with the step as its last argument. */
static void launch_step(qi_team *team, int64_t step)
{
    qi_team_ints(team, QI_INTS(step));
    qi_team_launch(team);
    team->args.count--;
}

static void reduce(const qi_block *a, const tridiagonal *t)
{
    int64_t order = a->rows, pieces = qi_divide_up(order, ROWS_A_JOB);
    qi_block changes = zeros(a, 1, order), products = zeros(a, 1, order);
    qi_team next = {.like = a, .jobs = a->count, .size = 256};
    qi_team update = {.like = a, .jobs = a->count * pieces, .size = 256, .down = 256 / ROWS_A_JOB};
    if (!qi_team_open(&next, qi_cl_factor_tridiagonal, "next_reflection") ||
        !qi_team_open(&update, qi_cl_factor_tridiagonal, "update_and_multiply"))
        return;
    const qi_block *const blocks[] = {a,        &t->reflectors, &changes,     &products,
                                      &t->taus, &t->diagonals,  &t->couplings};
    add_buffers(&next, blocks, QI_COUNT(blocks));
    qi_team_ints(&next, QI_INTS(order));
    add_buffers(&update, blocks, 4);
    qi_team_ints(&update, QI_INTS(ROWS_A_JOB, pieces, order));
    for (int64_t j = 0; j < order && !a->ctx->status; j++) {
        launch_step(&next, j);
        if (j + 1 < order)
            launch_step(&update, j);
    }
}

static tridiagonal tridiagonalise(qn_array matrices)
{
    qi_block a = qi_block_copy(matrices);
    qn_dtype real = qi_types[a.dtype].component;
    tridiagonal t = {.diagonals = qi_block_new(a.ctx, real, a.count, a.rows, 1),
                     .couplings = qi_block_new(a.ctx, real, a.count, a.rows, 1),
                     .reflectors = zeros(&a, a.rows, a.rows),
                     .taus = zeros(&a, a.rows, 1)};
    reduce(&a, &t);
    /* Gershgorin's discs. */
    qn_array radii = qn_abs(qi_block_array(t.couplings));
    radii = qn_add(radii, qn_roll_axis(radii, 1, 1));
    qn_array reaches = qn_add(qn_abs(qi_block_array(t.diagonals)), radii);
    t.bounds = qi_block_of(qn_max_axes(reaches, qn_keepdims(QN_AXES(1))));
    return t;
}

static void for_each_eigenvalue(const tridiagonal *t, const char *name,
                                const qi_block *const *blocks, size_t count)
{
    int64_t order = t->diagonals.rows, pieces = qi_divide_up(order, VALUES_A_JOB);
    qi_team team = {
        .like = &t->diagonals, .jobs = t->diagonals.count * pieces, .size = VALUES_A_JOB};
    if (!qi_team_open(&team, qi_cl_factor_tridiagonal, name))
        return;
    add_buffers(&team, (const qi_block *[]){&t->diagonals, &t->couplings, &t->bounds}, 3);
    qi_team_ints(&team, QI_INTS(order, VALUES_A_JOB, pieces));
    add_buffers(&team, blocks, count);
    qi_team_launch(&team);
}

/* Orthonormal columns that are eigenvectors, unless eigenvalues lie very close together. */
static qn_array first_vectors(const tridiagonal *t, const qi_block *values)
{
    qi_block squares[3];
    for (size_t i = 0; i < QI_COUNT(squares); i++)
        squares[i] = qi_block_new(values->ctx, values->dtype, values->count, values->columns,
                                  values->columns);
    for_each_eigenvalue(t, "iterate_inverse",
                        (const qi_block *[]){values, &squares[0], &squares[1], &squares[2]}, 4);
    qn_array rough = qi_block_array(squares[0]), q, r;
    rough = qn_where(qn_isfinite(rough), rough, qn_scalar(values->ctx, 0));
    qi_householder_qr(qn_divide(rough, qi_scales(rough, QN_AXES(1))), values->columns, &q, &r);
    return q;
}

static qn_array multiply(const tridiagonal *t, qn_array x)
{
    qn_array couplings = qi_block_array(t->couplings);
    qn_array from_below = qn_multiply(couplings, qn_roll_axis(x, -1, 1));
    qn_array from_above = qn_roll_axis(qn_multiply(couplings, x), 1, 1);
    return qn_add(qn_multiply(qi_block_array(t->diagonals), x), qn_add(from_below, from_above));
}

static qn_array mended(const tridiagonal *t, qn_array values, qn_array vectors)
{
    double tolerance = 4 * sqrt((double)t->diagonals.rows) * qi_epsilon(t->diagonals.dtype);
    qn_array bounds = qi_block_array(t->bounds), product = multiply(t, vectors);
    qn_array residuals = qn_norm_axes(qn_subtract(product, qn_multiply(vectors, values)),
                                      qn_keepdims(QN_AXES(1)), 2);
    if (qn_item(qn_all(qn_less_equal(residuals, qi_times(bounds, tolerance)))) == 1)
        return vectors;
    qn_array nearly_diagonal = qn_matmul(qi_transposed(vectors), product), rotation;
    qi_jacobi_eigh(qn_divide(nearly_diagonal, qi_scales(bounds, QN_AXES(1))), &rotation);
    return qn_matmul(vectors, rotation);
}

qn_array qi_tridiagonal_eigh(qn_array a, qn_array *vectors)
{
    tridiagonal t = tridiagonalise(a);
    qi_block values = qi_block_new(a.context, t.diagonals.dtype, qn_dim(a, 0), 1, qn_dim(a, 1));
    for_each_eigenvalue(&t, "bisect", (const qi_block *[]){&values}, 1);
    if (vectors) {
        qn_array of_tridiagonal = mended(&t, qi_block_array(values), first_vectors(&t, &values));
        qi_block basis = qi_block_copy(qn_astype(of_tridiagonal, qn_dtype_of(a)));
        qi_apply_reflections(qi_block_transposed(t.reflectors), t.taus, basis);
        *vectors = qi_block_array(basis);
    }
    return qn_index(qi_block_array(values), 1, 0);
}
