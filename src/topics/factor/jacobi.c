/* Launches Jacobi's methods for small matrices, and builds the blocked methods on them. */
#include "topics/factor/jacobi.h"

#include "topics/factor/team.h"

#include <float.h>
#include <math.h>
#include <quern/index.h>
#include <quern/sort.h>
#include <stdlib.h>

extern const char qi_cl_factor_jacobi[];

enum { MOST_SWEEPS = 60 };

/* When a pair is left alone: see factor_jacobi.cl. */
typedef struct limits {
    double tolerance, least_between, least_diagonal;
} limits;

/* Each element that a product of `terms` terms makes is uncertain by about the root of that number
 * of roundings. A tighter tolerance would chase noise. */
static limits limits_for_eigenvalues(qn_dtype dtype, int64_t terms)
{
    double epsilon = qi_epsilon(dtype);
    return (limits){sqrt((double)terms) * epsilon, terms > 1 ? epsilon : epsilon / 16, -FLT_MAX};
}

static limits limits_for_rows(qn_dtype dtype, int64_t terms)
{
    double epsilon = qi_epsilon(dtype);
    return (limits){sqrt((double)terms + 2) * epsilon, 0, epsilon * epsilon / 256};
}

static qi_team team_for(const qi_block *a)
{
    return (qi_team){.like = a,
                     .jobs = a->count,
                     .size = a->rows <= 16 ? 64 : 1024,
                     .down = a->rows <= 16 ? 8 : 16,
                     .workspace = qi_staged_size(a->rows, 2 * a->rows),
                     .sides = {(int)a->rows}};
}

static qi_block block_like(const qi_block *a, bool is_wanted)
{
    return is_wanted ? qi_block_new(a->ctx, a->dtype, a->count, a->rows, a->rows) : (qi_block){0};
}

static qi_block values_for(const qi_block *a)
{
    return qi_block_new(a->ctx, qi_types[a->dtype].component, a->count, 1, a->rows);
}

static void rotate_two_sided(qi_block a, qi_block vectors, qi_buffer *values, qi_buffer *moved,
                             limits until)
{
    qi_team team = team_for(&a);
    if (!qi_team_open(&team, qi_cl_factor_jacobi, "jacobi_two_sided"))
        return;
    qi_team_block(&team, &a);
    qi_team_block(&team, &vectors);
    qi_arg_buffer(&team.args, values);
    qi_arg_buffer(&team.args, moved);
    qi_team_ints(&team, QI_INTS(a.rows, moved ? 1 : MOST_SWEEPS));
    qi_team_real(&team, until.tolerance);
    qi_team_real(&team, until.least_between);
    qi_team_real(&team, until.least_diagonal);
    qi_team_launch(&team);
}

static qn_array eigh_whole(qn_array matrices, qn_array *vectors)
{
    qi_block a = qi_block_of(matrices), values = values_for(&a);
    qi_block basis = block_like(&a, vectors);
    rotate_two_sided(a, basis, values.buffer, NULL, limits_for_eigenvalues(a.dtype, 1));
    if (vectors)
        *vectors = qi_block_array(basis);
    return qn_index(qi_block_array(values), 1, 0);
}

/* The kernel rotates columns, so it is given the transposes. */
static qn_array rows_whole(qn_array matrices, qn_array *rows, qn_array *rotation)
{
    qi_block a = qi_block_of(matrices), lengths = values_for(&a);
    const qi_block blocks[] = {a, block_like(&a, rows), block_like(&a, rows)};
    limits until = limits_for_rows(a.dtype, a.rows);
    qi_team team = team_for(&a);
    if (qi_team_open(&team, qi_cl_factor_jacobi, "jacobi_one_sided")) {
        for (size_t i = 0; i < QI_COUNT(blocks); i++) {
            qi_block transposed = qi_block_transposed(blocks[i]);
            qi_team_block(&team, &transposed);
        }
        qi_arg_buffer(&team.args, lengths.buffer);
        qi_team_ints(&team, QI_INTS(a.rows, MOST_SWEEPS));
        qi_team_real(&team, until.tolerance);
        qi_team_real(&team, until.least_diagonal);
        qi_team_launch(&team);
    }
    if (rows) {
        *rows = qi_block_array(blocks[1]);
        *rotation = qi_block_array(blocks[2]);
    }
    return qn_index(qi_block_array(lengths), 1, 0);
}

/* A blocked method pairs off blocks of rows. One team sweeps over each pair's small Hermitian
 * matrix, products apply its rotations to the whole rows, and the blocks move on to new partners.
 * The matrices are padded with zeros, which never rotate. */
typedef struct tournament {
    bool is_two_sided;
    int64_t count, pairs, width; /* a pair has `width` rows */
    limits until;
    qn_array seats;   /* for each block, where it sat in the round before */
    qn_array state;   /* the matrices as rotated so far */
    qn_array product; /* all rotations so far */
} tournament;

/* Block 0 stays, and the others go round: after a sweep each is back in its own place. */
static qn_array seats_for(qn_context *ctx, int64_t pairs)
{
    int32_t blocks = (int32_t)(2 * pairs);
    int32_t *seats = qi_scope_own(ctx, malloc((size_t)blocks * sizeof *seats));
    if (!seats)
        return qi_no_array(ctx);
    for (int32_t i = 0; i < blocks; i++)
        seats[i] = i % 2 ? i + 2 : i - 2;
    seats[0] = 0;
    seats[2] = 1;
    seats[blocks - 1] = blocks - 2;
    return qn_from_host(ctx, QN_I32, QN_SHAPE(blocks), seats, (size_t)blocks * sizeof *seats);
}

static tournament begin_tournament(qn_array a, bool is_two_sided)
{
    const qi_block like = {.ctx = a.context, .dtype = qn_dtype_of(a)};
    int64_t order = qn_dim(a, 1), width = QI_WHOLE_SIDE;
    while (width > 32 && !qi_fits_locally(&like, qi_staged_size(width, 2 * width)))
        width -= 16;
    int64_t pairs = qi_divide_up(order, width), padding = pairs * width - order;
    const int64_t widths[] = {0, 0, 0, padding, 0, is_two_sided ? padding : 0};
    return (tournament){.is_two_sided = is_two_sided,
                        .count = qn_dim(a, 0),
                        .pairs = pairs,
                        .width = width,
                        .until = is_two_sided ? limits_for_eigenvalues(like.dtype, width / 4)
                                              : limits_for_rows(like.dtype, order),
                        .seats = seats_for(a.context, pairs),
                        .state = qn_eval(qn_pad(a, widths, QI_COUNT(widths), QN_PAD_ZERO)),
                        .product = qn_eval(qn_copy(qi_identities(a, pairs * width, order)))};
}

static qn_array by_pairs(const tournament *t, qn_array a)
{
    return qn_reshape(a, QN_SHAPE(t->count * t->pairs, t->width, -1));
}

static qn_array rotate_and_move(const tournament *t, qn_array rotations, qn_array a)
{
    qn_array rotated = qn_matmul(rotations, by_pairs(t, a));
    qn_array blocks = qn_reshape(rotated, QN_SHAPE(t->count, 2 * t->pairs, t->width / 2, -1));
    return qn_reshape(qn_take_axis(blocks, t->seats, 1, QN_INDEX_CLIP), qn_shape_of(a));
}

static qn_array small_matrices(const tournament *t)
{
    qn_array rows = by_pairs(t, t->state);
    if (!t->is_two_sided)
        return qn_matmul(rows, qi_adjoint(rows));
    qn_array tiles =
        qn_reshape(t->state, QN_SHAPE(t->count, t->pairs, t->width, t->pairs, t->width));
    tiles = qn_moveaxis(qn_diagonal_axes(tiles, 0, 1, 3), -1, 1);
    /* Rounding leaves a part that is not Hermitian, which no rotation could remove. */
    return by_pairs(t, qi_times(qn_add(tiles, qi_adjoint(tiles)), 0.5));
}

static void play_round(tournament *t, qi_buffer *moved)
{
    qn_scope scope = qn_scope_begin(t->state.context);
    qi_block small = qi_block_of(small_matrices(t)), vectors = block_like(&small, true);
    rotate_two_sided(small, vectors, NULL, moved, t->until);
    qn_array rotations = qi_adjoint(qi_block_array(vectors));
    qn_array state = rotate_and_move(t, rotations, t->state);
    if (t->is_two_sided)
        state = rotate_and_move(t, rotations, qn_eval(qn_copy(qi_adjoint(state))));
    qn_assign(t->state, qn_eval(state));
    qn_assign(t->product, qn_eval(rotate_and_move(t, rotations, t->product)));
    qn_scope_end(scope);
}

static void play(tournament *t)
{
    qn_context *ctx = t->state.context;
    bool is_done = false;
    for (int sweep = 1; !is_done && !ctx->status; sweep++) {
        qn_scope scope = qn_scope_begin(ctx);
        qi_block moved = qi_block_copy(qn_zeros(ctx, QN_I32, QN_SHAPE(t->count, 1, t->pairs)));
        for (int64_t round = 0; round < 2 * t->pairs - 1 && !ctx->status; round++)
            play_round(t, moved.buffer);
        qn_array rested = qn_logical_not(qi_block_array(moved));
        if (sweep == MOST_SWEEPS)
            qi_require(rested, QI_FAULT_NO_CONVERGENCE);
        is_done = qn_item(qn_all(rested)) == 1 || sweep == MOST_SWEEPS;
        qn_scope_end(scope);
    }
}

/* Thousands of rotations leave their product a little off unitary. One Newton-Schulz step mends
 * that, and the results are then made afresh from the matrices that came in. */
static qn_array blocked_rotation(qn_array a, bool is_two_sided)
{
    tournament t = begin_tournament(a, is_two_sided);
    play(&t);
    qn_array rough = qn_slice(t.product, 1, 0, qn_dim(a, 1), 1);
    qn_array cubed = qn_matmul(qn_matmul(rough, qi_adjoint(rough)), rough);
    return qn_eval(qn_add(rough, qi_times(qn_subtract(rough, cubed), 0.5)));
}

static qn_array rows_in_order(qn_array a, qn_array order)
{
    return qn_take_along_axis(a, qn_expand_dims(order, -1), 1);
}

qn_array qi_jacobi_eigh(qn_array a, qn_array *vectors)
{
    if (qn_dim(a, 1) <= QI_WHOLE_SIDE)
        return eigh_whole(a, vectors);
    qn_array rotation = blocked_rotation(a, true);
    qn_array terms = qn_multiply(qn_matmul(rotation, a), qi_conjugated(rotation));
    qn_array values = qn_sum_axes(qn_real(terms), QN_AXES(-1));
    qn_array order = qn_argsort_axis(values, 1, QN_ASCENDING);
    if (vectors)
        *vectors = qi_adjoint(rows_in_order(rotation, order));
    return qn_take_along_axis(values, order, 1);
}

qn_array qi_jacobi_rows(qn_array a, qn_array *rows, qn_array *rotation)
{
    if (qn_dim(a, 1) <= QI_WHOLE_SIDE)
        return rows_whole(a, rows, rotation);
    qn_array unsorted = blocked_rotation(a, false), rotated = qn_matmul(unsorted, a);
    qn_array lengths = qn_norm_axes(rotated, QN_AXES(-1), 2);
    qn_array order = qn_argsort_axis(lengths, 1, QN_DESCENDING);
    if (rows) {
        *rows = rows_in_order(rotated, order);
        *rotation = rows_in_order(unsorted, order);
    }
    return qn_take_along_axis(lengths, order, 1);
}
