/* Equilibration: scales rows and columns so that their sums of magnitudes are all near 1.
 *
 * It needs only products with |A|, so it serves dense, sparse and distributed matrices alike. */
#include "topics/solve/problem.h"

#include <quern/elementwise.h>
#include <quern/sparse.h>
#include <quern/view.h>
#include <stdlib.h>

enum {
    /* Sums within this many binary orders of their mean count as alike, */
    ALIKE_ORDERS = 4,
    /* and a mean within this many of 1 leaves room for squares, even in float32. */
    SAFE_ORDERS = 20,
    /* Each round of Ruiz's method about halves the exponents, of which a double has 2^11. */
    ROUNDS = 12
};

static qn_array as_column(qn_array scale, qn_array a)
{
    return qn_ndim(a) == 2 ? qn_expand_dims(scale, 1) : scale;
}

qn_array qi_times_scale(qn_array a, qn_array scale)
{
    return a.context && scale.context ? qn_multiply(a, as_column(scale, a)) : a;
}

qn_array qi_over_scale(qn_array a, qn_array scale)
{
    return a.context && scale.context ? qn_divide(a, as_column(scale, a)) : a;
}

void qi_leave_unscaled(const qi_problem *problem, qi_scaled *scaled)
{
    *scaled = (qi_scaled){problem, problem->system};
}

/* The rows or the columns, on the host. The lists are NULL after an error. */
typedef struct side {
    qi_direction direction; /* of the product that sums along them */
    int64_t length;
    double *scale;
    double complex *sums; /* of the magnitudes, with only the other side's scale */
} side;

static side open_side(const qi_problem *problem, qi_direction direction, int64_t length)
{
    side s = {direction, length, qi_host_list(problem->ctx, length, sizeof *s.scale)};
    for (int64_t i = 0; s.scale && i < length; i++)
        s.scale[i] = 1;
    return s;
}

static qn_array uploaded_scale(const qi_problem *problem, const side *s)
{
    return qi_upload_doubles(problem->ctx, s->scale, s->length, QI_REAL_VALUES,
                             qi_types[problem->dtype].component);
}

static void take_sums(const qi_problem *problem, const qi_system *magnitudes, side *s,
                      const side *other)
{
    qn_scope scope = qn_scope_begin(problem->ctx);
    qn_array sums =
        qi_system_apply(problem, magnitudes, s->direction, uploaded_scale(problem, other));
    free(s->sums);
    s->sums = qi_read_numbers(problem->ctx, sums, s->length);
    qn_scope_end(scope);
}

/* Whether the line has a sum that a scale can be taken from. An empty line has none. */
static bool has_sum(const side *s, int64_t i)
{
    return s->sums && creal(s->sums[i]) > 0 && isfinite(creal(s->sums[i]));
}

static bool needs_scaling(qi_problem *problem, const side *s)
{
    double totals[QI_SHARED_SUMS] = {0}, unlike[QI_SHARED_SUMS] = {0};
    for (int64_t i = 0; i < s->length; i++) {
        totals[0] += has_sum(s, i) ? ilogb(creal(s->sums[i])) : 0;
        totals[1] += has_sum(s, i);
    }
    qi_problem_combine(problem, totals);
    double mean = totals[0] / fmax(totals[1], 1);
    for (int64_t i = 0; i < s->length; i++)
        unlike[0] += has_sum(s, i) && fabs(ilogb(creal(s->sums[i])) - mean) > ALIKE_ORDERS;
    return qi_problem_combine(problem, unlike) && (unlike[0] > 0 || fabs(mean) > SAFE_ORDERS);
}

/* Moves the scale towards the one that makes the sums 1, by this share of the way in exponents. */
static void improve(const qi_problem *problem, side *s, double share)
{
    double largest = qi_types[problem->dtype].component == QN_F32 ? 0x1p126 : 0x1p1022;
    for (int64_t i = 0; i < s->length; i++) {
        if (!has_sum(s, i))
            continue;
        double scale = pow(s->scale[i], 1 - share) / pow(creal(s->sums[i]), share);
        s->scale[i] = fmin(fmax(scale, 1 / largest), largest);
    }
}

/* Multiplying by a power of two adds no rounding error. */
static qn_array final_scale(const qi_problem *problem, const side *s)
{
    for (int64_t i = 0; s->scale && i < s->length; i++)
        s->scale[i] = ldexp(1, (int)lrint(log2(s->scale[i])));
    return uploaded_scale(problem, s);
}

/* Ruiz's method. With one side for both, it keeps a Hermitian matrix so. */
static void scale_both(qi_problem *problem, const qi_system *magnitudes, side *rows, side *columns,
                       qi_scaled *scaled)
{
    for (int round = 0; round < ROUNDS; round++) {
        take_sums(problem, magnitudes, rows, columns);
        if (columns != rows)
            take_sums(problem, magnitudes, columns, rows);
        if (round == 0 && !needs_scaling(problem, rows) && !needs_scaling(problem, columns))
            return;
        improve(problem, rows, 0.5);
        if (columns != rows)
            improve(problem, columns, 0.5);
    }
    scaled->rows = final_scale(problem, rows);
    scaled->columns = final_scale(problem, columns);
}

/* The scale of one side alone, or an empty handle if it needs none. */
static qn_array scale_one(qi_problem *problem, const qi_system *magnitudes, side *s,
                          const side *other)
{
    take_sums(problem, magnitudes, s, other);
    if (!needs_scaling(problem, s))
        return (qn_array){0};
    improve(problem, s, 1);
    return final_scale(problem, s);
}

/* Scaling the rows of a tall system would change which x has the least residual, and scaling the
 * columns of a wide one, which x is the shortest. */
static void find_scales(qi_problem *problem, const qi_system *magnitudes, bool is_hermitian,
                        qi_scaled *scaled)
{
    side rows = open_side(problem, QI_FORWARD, magnitudes->op.rows);
    side columns = open_side(problem, QI_ADJOINT, magnitudes->op.columns);
    if (problem->equations > problem->unknowns)
        scaled->columns = scale_one(problem, magnitudes, &columns, &rows);
    else if (problem->equations < problem->unknowns)
        scaled->rows = scale_one(problem, magnitudes, &rows, &columns);
    else
        scale_both(problem, magnitudes, &rows, is_hermitian ? &rows : &columns, scaled);
    scaled->flags = (scaled->rows.context ? QN_SCALED_ROWS : 0) |
                    (scaled->columns.context ? QN_SCALED_COLUMNS : 0);
    free(rows.scale);
    free(rows.sums);
    free(columns.scale);
    free(columns.sums);
}

static qn_array scaled_matrix(const qi_scaled *scaled, qn_array a)
{
    a = qi_times_scale(a, scaled->rows);
    return qn_eval(scaled->columns.context ? qn_multiply(a, scaled->columns) : a);
}

static qn_array apply_scaled(qn_array x, void *user)
{
    const qi_scaled *scaled = user;
    const qn_linear_operator *op = &scaled->problem->system.op;
    return qi_times_scale(op->apply(qi_times_scale(x, scaled->columns), op->user), scaled->rows);
}

static qn_array adjoint_scaled(qn_array y, void *user)
{
    const qi_scaled *scaled = user;
    const qn_linear_operator *op = &scaled->problem->system.op;
    return qi_times_scale(op->adjoint(qi_times_scale(y, scaled->rows), op->user), scaled->columns);
}

static void combine_scaled(double *sums, size_t count, void *user)
{
    const qn_linear_operator *op = &((const qi_scaled *)user)->problem->system.op;
    op->combine(sums, count, op->user);
}

static void scale_operator(qi_scaled *scaled)
{
    qn_linear_operator *op = &scaled->system.op;
    op->apply = apply_scaled;
    op->adjoint = op->adjoint ? adjoint_scaled : NULL;
    op->combine = op->combine ? combine_scaled : NULL;
    op->user = scaled;
    op->norm = 0;
    if (!scaled->problem->parts_are_square)
        return;
    op->diagonal = qi_times_scale(qi_times_scale(op->diagonal, scaled->rows), scaled->columns);
    if (op->approximation.context)
        op->approximation = scaled_matrix(scaled, op->approximation);
}

/* False for an operator that does not give them. */
static bool find_magnitudes(const qi_problem *problem, qi_system *magnitudes)
{
    const qi_system *system = &problem->system;
    *magnitudes = *system;
    magnitudes->op.apply = system->op.apply_magnitudes;
    magnitudes->op.adjoint = system->op.adjoint_magnitudes;
    if (system->matrix.generation)
        magnitudes->matrix = qn_eval(qn_abs(qn_astype(system->matrix, problem->dtype)));
    return system->matrix.generation || (magnitudes->op.apply && magnitudes->op.adjoint);
}

void qi_equilibrate(qi_problem *problem, bool is_hermitian, qi_scaled *scaled)
{
    qi_system magnitudes;
    qi_leave_unscaled(problem, scaled);
    if (!find_magnitudes(problem, &magnitudes))
        return;
    find_scales(problem, &magnitudes, is_hermitian, scaled);
    qn_free(magnitudes.matrix);
    if (scaled->flags && problem->system.matrix.generation)
        scaled->system.matrix = scaled_matrix(scaled, problem->system.matrix);
    else if (scaled->flags)
        scale_operator(scaled);
}
