/* Smoothed-aggregation multigrid on the device: its levels, and one V-cycle over them. */
#include "topics/solve/coarsen.h"
#include "topics/sparse/product.h"

#include <stdlib.h>

extern const char qi_cl_multigrid_sink[], qi_cl_multigrid_steps[];

enum {
    COARSEST_ROWS = 128, /* a level up to this size is inverted */
    MOST_LEVELS = 32     /* each has at most half the rows of the one before */
};

/* The smoother is two l1-Jacobi sweeps with these weights: the inverse roots of the Chebyshev
 * polynomial for the eigenvalues from 1/8 to 1. The same sweeps come before and after the coarse
 * correction, so the cycle is Hermitian if the matrix is, as CG needs. */
static const double WEIGHTS[] = {1.1470, 3.9504};

typedef struct level_matrix {
    qi_multiplier multiplier;
    qi_text preamble;
} level_matrix;

typedef struct level {
    level_matrix a; /* or its inverse, where the level has no smoother */
    level_matrix restriction, prolongation;
    qi_buffer *inverse; /* of the smoother's diagonal */
    qi_buffer *spare;
    qi_buffer *b, *x; /* except on the first level, which has the caller's */
} level;

typedef struct multigrid {
    qi_preconditioner head;
    level levels[MOST_LEVELS];
} multigrid;

/* The operands of multigrid_sink.cl. A NULL `x` is zero. */
typedef struct step {
    qi_buffer *y, *plus, *inverse, *b, *x;
    double weight;
} step;

static void queue_step(qn_context *ctx, const level_matrix *matrix, step s)
{
    const qi_multiplier *multiplier = &matrix->multiplier;
    qn_dtype real = qi_types[multiplier->dtype].component;
    int32_t rows = multiplier->pattern->rows;
    qi_arguments args;
    args.count = 0;
    qi_arg_buffer(&args, s.y);
    qi_arg_buffer(&args, s.plus);
    qi_arg_buffer(&args, s.inverse);
    qi_arg_buffer(&args, s.b);
    qi_arg_scalar(&args, qi_scalar_cast(qi_scalar_real(s.weight), real));
    if (s.x) {
        qi_arg_buffer(&args, s.x);
        qi_multiplier_begin(ctx, multiplier, s.x, &args);
    } else {
        qi_arg_int(&args, rows);
    }
    const char *name = s.x ? "multigrid_step" : "multigrid_start";
    qi_kernel *kernel =
        ctx->status ? NULL : qi_kernel_get(ctx, qi_cl_multigrid_steps, name, &matrix->preamble);
    if (!kernel)
        return;
    int64_t groups = s.x ? qi_multiplier_groups(ctx, multiplier) : qi_groups_for(ctx, rows);
    qi_grid grid = qi_looping_grid(ctx, kernel, groups);
    qi_launch(ctx, kernel, &grid, &args);
}

/* Improves x, or with `from_zero`, sets it. */
static void smooth(qn_context *ctx, const level *here, qi_buffer *b, qi_buffer *x, bool from_zero)
{
    qi_buffer *start = from_zero ? NULL : x, *between = here->spare;
    queue_step(ctx, &here->a, (step){between, start, here->inverse, b, start, WEIGHTS[0]});
    queue_step(ctx, &here->a, (step){x, between, here->inverse, b, between, WEIGHTS[1]});
}

static void cycle(qn_context *ctx, const level *here, const level *end, qi_buffer *b, qi_buffer *x)
{
    if (!here->inverse) {
        queue_step(ctx, &here->a, (step){x, .x = b, .weight = -1});
        return;
    }
    const level *next = here + 1;
    smooth(ctx, here, b, x, true);
    if (next == end)
        return;
    qi_buffer *residual = here->spare;
    queue_step(ctx, &here->a, (step){residual, .b = b, .x = x, .weight = 1});
    queue_step(ctx, &here->restriction, (step){next->b, .x = residual, .weight = -1});
    cycle(ctx, next, end, next->b, next->x);
    queue_step(ctx, &here->prolongation, (step){x, .plus = x, .x = next->x, .weight = -1});
    smooth(ctx, here, b, x, false);
}

static void apply(qn_context *ctx, qi_preconditioner *head, qi_buffer *r, qi_buffer *z)
{
    const level *levels = ((multigrid *)head)->levels;
    cycle(ctx, levels, levels + head->info.levels, r, z);
}

static void close_matrix(level_matrix *matrix)
{
    qi_multiplier_close(&matrix->multiplier);
    qi_text_free(&matrix->preamble);
}

static void destroy(qi_counted *counted)
{
    multigrid *self = (multigrid *)counted;
    for (level *here = self->levels; here < self->levels + self->head.info.levels; here++) {
        close_matrix(&here->a);
        close_matrix(&here->restriction);
        close_matrix(&here->prolongation);
        qi_buffer_release(here->inverse);
        qi_buffer_release(here->spare);
        qi_buffer_release(here->b);
        qi_buffer_release(here->x);
    }
    free(self);
}

static void open_matrix(qn_context *ctx, multigrid *self, level_matrix *matrix, qn_array a)
{
    if (!qi_multiplier_open(ctx, &matrix->multiplier, a, self->head.dtype, 1))
        return;
    qi_add_numbers_source(&matrix->preamble, ctx, self->head.dtype);
    qi_text_put(&matrix->preamble, qi_cl_multigrid_sink);
    qi_multiplier_source(&matrix->multiplier, &matrix->preamble);
    if (matrix->preamble.failed)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    self->head.info.entries += matrix->multiplier.pattern->count;
}

/* Uploads a matrix, and frees it on the host. */
static void take_matrix(qn_context *ctx, multigrid *self, level_matrix *matrix, qi_host_csr *host)
{
    if (host->rows)
        open_matrix(ctx, self, matrix, qi_host_upload(ctx, host, self->head.dtype));
    qi_host_free(host);
}

static qi_buffer *new_vector(qn_context *ctx, const multigrid *self, int32_t rows)
{
    return ctx->status ? NULL : qi_buffer_for(ctx, self->head.dtype, rows);
}

/* Adds the level, and replaces `host` with the next one, which has no rows after the last. */
static void add_level(qn_context *ctx, multigrid *self, qn_array finest, qi_host_level *host)
{
    level *here = &self->levels[self->head.info.levels++];
    bool is_finest = here == self->levels;
    int32_t rows = host->a.rows;
    qi_host_level next = {{0}};
    if (!is_finest) {
        here->b = new_vector(ctx, self, rows);
        here->x = new_vector(ctx, self, rows);
    }
    if (rows <= COARSEST_ROWS) {
        qi_host_csr inverse;
        qi_invert_level(ctx, host, &inverse);
        take_matrix(ctx, self, &here->a, &inverse);
    } else {
        qi_host_csr prolongation, restriction;
        qi_coarsen(ctx, host, &prolongation, &restriction, &next);
        take_matrix(ctx, self, &here->prolongation, &prolongation);
        take_matrix(ctx, self, &here->restriction, &restriction);
        if (is_finest)
            open_matrix(ctx, self, &here->a, finest);
        else
            take_matrix(ctx, self, &here->a, &host->a);
        here->inverse =
            qi_upload_numbers(ctx, host->inverse, rows, QI_COMPLEX_VALUES, self->head.dtype);
        here->spare = new_vector(ctx, self, rows);
    }
    qi_host_level_free(host);
    *host = next;
}

qi_preconditioner *qi_multigrid_build(qn_context *ctx, qn_array a, qn_array near_null)
{
    multigrid *self = qi_host_list(ctx, 0, sizeof *self);
    if (!self)
        return NULL;
    self->head = (qi_preconditioner){{1, destroy}, apply, qn_dtype_of(a), (int32_t)qn_dim(a, 0)};
    self->head.info = (qn_preconditioner_info){sizeof self->head.info, QN_PRECONDITION_MULTIGRID};
    qi_host_level host;
    qi_finest_level(ctx, a, near_null, &host);
    while (!ctx->status && host.a.rows > 0 && self->head.info.levels < MOST_LEVELS)
        add_level(ctx, self, a, &host);
    qi_host_level_free(&host);
    return &self->head;
}
