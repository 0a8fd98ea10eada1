/* Incomplete factorisations without fill: ILU(0), A ~ L D U, and IC(0), A ~ L D L^H. The triangles
 * have ones on their diagonals, and entries only where A has. */
#include "topics/solve/triangle.h"

#include <stdlib.h>

/* IC tries this shift first after a failure, and then four times as much each time. */
static const double FIRST_SHIFT = 1e-3;
static const double LAST_SHIFT = 1e10;

typedef struct factors {
    qi_host_csr lower, upper;
    double complex *pivots;
    double complex *row; /* the one being eliminated, by column */
    int32_t *stored_in;  /* for each column, one more than the latest row that has an entry there */
    double least_share;  /* a pivot below this share of its terms has cancelled to rounding error */
} factors;

typedef struct incomplete {
    qi_preconditioner head;
    qi_triangle lower, upper;
    qi_buffer *inverse_pivots;
} incomplete;

/* The pattern of the entries on one side of the diagonal. */
static void lay_out(qn_context *ctx, const qi_host_csr *a, qi_triangle_side side, qi_host_csr *part)
{
    if (!qi_host_create(ctx, part, a->rows, a->rows, a->parts, qi_host_count(a)))
        return;
    for (int32_t row = 0, count = 0; row < a->rows; row++) {
        QI_FOR_ENTRIES (at, a, row)
            if (side == QI_LOWER_TRIANGLE ? a->indices[at] < row : a->indices[at] > row)
                part->indices[count++] = a->indices[at];
        part->offsets[row + 1] = count;
    }
}

/* Spreads a row of A out by column, and gives its largest entry. */
static double load_row(const qi_host_csr *a, int32_t row, const factors *f)
{
    double largest = 0;
    f->row[row] = 0;
    f->stored_in[row] = row + 1;
    QI_FOR_ENTRIES (at, a, row) {
        f->row[a->indices[at]] = qi_host_value(a, at);
        f->stored_in[a->indices[at]] = row + 1;
        largest = fmax(largest, qi_magnitude(qi_host_value(a, at)));
    }
    return largest;
}

/* A pivot that vanishes is replaced with a small one. That changes the factors by a matrix of low
 * rank, which costs a Krylov method only a few iterations. */
static void factorise_lu(const qi_host_csr *a, factors *f)
{
    for (int32_t row = 0; row < a->rows; row++) {
        double largest = load_row(a, row, f), first = qi_magnitude(f->row[row]);
        QI_FOR_ENTRIES (at, &f->lower, row) {
            int32_t above = f->lower.indices[at];
            double complex entry = f->row[above];
            qi_host_set(&f->lower, at, entry * qi_reciprocal(f->pivots[above]));
            QI_FOR_ENTRIES (other, &f->upper, above)
                if (f->stored_in[f->upper.indices[other]] == row + 1)
                    f->row[f->upper.indices[other]] -= entry * qi_host_value(&f->upper, other);
        }
        f->pivots[row] = f->row[row];
        if (qi_magnitude(f->pivots[row]) <= f->least_share * first)
            f->pivots[row] = largest > 0 ? sqrt(f->least_share) * largest : 1;
        double complex inverse = qi_reciprocal(f->pivots[row]);
        QI_FOR_ENTRIES (at, &f->upper, row)
            qi_host_set(&f->upper, at, f->row[f->upper.indices[at]] * inverse);
    }
}

/* Factorises A with its diagonal times 1 + shift. False if a pivot loses the diagonal's sign. */
static bool try_cholesky(const qi_host_csr *a, factors *f, double shift)
{
    for (int32_t row = 0; row < a->rows; row++) {
        load_row(a, row, f);
        double diagonal = creal(f->row[row]), pivot = (1 + shift) * diagonal;
        QI_FOR_ENTRIES (at, &f->lower, row) {
            int32_t above = f->lower.indices[at];
            QI_FOR_ENTRIES (other, &f->lower, above)
                if (f->stored_in[f->lower.indices[other]] == row + 1)
                    f->row[above] -=
                        f->row[f->lower.indices[other]] * conj(qi_host_value(&f->lower, other));
            double complex entry = f->row[above] / creal(f->pivots[above]);
            qi_host_set(&f->lower, at, entry);
            pivot -= creal(f->row[above] * conj(entry));
        }
        if (!(pivot / diagonal > f->least_share))
            return false;
        f->pivots[row] = pivot;
    }
    return true;
}

/* Even a definite matrix may have no IC(0), but one with a large enough diagonal has (Manteuffel).
 * Gives the shift that it took. */
static double factorise_cholesky(qn_context *ctx, const qi_host_csr *a, factors *f)
{
    for (int32_t row = 0; row < a->rows; row++) {
        double diagonal = creal(qi_host_diagonal(a, row));
        if (!(diagonal / creal(qi_host_diagonal(a, 0)) > 0)) {
            qi_raise(ctx, QN_ERROR_ARGUMENT,
                     "ic needs a definite matrix, but row %d has %g on the diagonal; use ilu", row,
                     diagonal);
            return 0;
        }
    }
    double shift = 0;
    while (!try_cholesky(a, f, shift)) {
        shift = fmax(4 * shift, FIRST_SHIFT);
        if (shift > LAST_SHIFT) {
            qi_raise(ctx, QN_ERROR_ARGUMENT,
                     "ic found no factor: the matrix is far from definite, or holds NaN; use ilu");
            return 0;
        }
    }
    qi_host_adjoint(ctx, &f->lower, &f->upper);
    return shift;
}

static void factorise(qn_context *ctx, const qi_host_csr *a, incomplete *self, factors *f)
{
    bool is_lu = self->head.info.kind == QN_PRECONDITION_ILU;
    f->least_share = qi_types[self->head.dtype].component == QN_F32 ? 1e-6 : 1e-12;
    f->pivots = qi_host_list(ctx, a->rows, sizeof *f->pivots);
    f->row = qi_host_list(ctx, a->rows, sizeof *f->row);
    f->stored_in = qi_host_list(ctx, a->rows, sizeof *f->stored_in);
    lay_out(ctx, a, QI_LOWER_TRIANGLE, &f->lower);
    if (is_lu)
        lay_out(ctx, a, QI_UPPER_TRIANGLE, &f->upper);
    if (ctx->status)
        return;
    if (is_lu)
        factorise_lu(a, f);
    else
        self->head.info.shift = factorise_cholesky(ctx, a, f);
}

static void upload(qn_context *ctx, incomplete *self, factors *f)
{
    qi_preconditioner *head = &self->head;
    for (int32_t row = 0; row < head->rows; row++)
        f->pivots[row] = qi_reciprocal(f->pivots[row]);
    self->inverse_pivots =
        qi_upload_numbers(ctx, f->pivots, head->rows, QI_COMPLEX_VALUES, head->dtype);
    qi_triangle_open(ctx, &self->lower, &f->lower, QI_LOWER_TRIANGLE, head->dtype);
    qi_triangle_open(ctx, &self->upper, &f->upper, QI_UPPER_TRIANGLE, head->dtype);
    head->info.levels = (int32_t)qi_max(self->lower.level_count, self->upper.level_count);
    head->info.entries = (int64_t)qi_host_count(&f->lower) + head->rows + qi_host_count(&f->upper);
}

static void apply(qn_context *ctx, qi_preconditioner *head, qi_buffer *r, qi_buffer *z)
{
    const incomplete *self = (incomplete *)head;
    qi_triangle_solve(ctx, &self->lower, NULL, r, z);
    qi_triangle_solve(ctx, &self->upper, self->inverse_pivots, z, z);
}

static void destroy(qi_counted *counted)
{
    incomplete *self = (incomplete *)counted;
    qi_triangle_close(&self->lower);
    qi_triangle_close(&self->upper);
    qi_buffer_release(self->inverse_pivots);
    free(self);
}

qi_preconditioner *qi_incomplete_build(qn_context *ctx, qn_array a, qn_solve_flags kind)
{
    incomplete *self = qi_host_list(ctx, 0, sizeof *self);
    if (!self)
        return NULL;
    self->head = (qi_preconditioner){{1, destroy}, apply, qn_dtype_of(a), (int32_t)qn_dim(a, 0)};
    self->head.info = (qn_preconditioner_info){sizeof self->head.info, kind};
    qi_host_csr host;
    factors f = {{0}};
    if (qi_host_read(ctx, a, &host))
        factorise(ctx, &host, self, &f);
    qi_host_free(&host);
    if (f.pivots && !ctx->status)
        upload(ctx, self, &f);
    qi_host_free(&f.lower);
    qi_host_free(&f.upper);
    free(f.pivots);
    free(f.row);
    free(f.stored_in);
    return &self->head;
}
