/* The QR factorisation: the choice of method, and the quick one for tall, thin matrices. */
#include "topics/factor/factor.h"

#include "topics/factor/lapack.h"

enum { TALL_ROWS = 8192, TALL_RATIO = 16 };

bool qi_is_tall_and_thin(qn_array a, uint32_t flags)
{
    int64_t rows = qn_dim(a, 1);
    return !(flags & QN_MATRIX_FULL) && rows >= TALL_ROWS && rows >= TALL_RATIO * qn_dim(a, 2);
}

static qn_array gram_of(qi_block a)
{
    qn_array columns = qi_block_array(a);
    return qn_eval(qn_matmul(qi_adjoint(columns), columns));
}

/* The upper triangular R with R^H R = gram. */
static qi_block root_of(qn_array gram)
{
    qi_block factor = qi_block_copy(gram);
    qi_cholesky_in_place(factor, true);
    return qi_block_of(qn_triu(qi_adjoint(qi_block_array(factor)), 0));
}

static void divide_from_right(qi_block a, qi_block triangle)
{
    qi_substitute(triangle, qi_block_transposed(a),
                  QN_MATRIX_UPPER | QN_MATRIX_TRANSPOSE | QI_MATRIX_QUIET);
}

/* Cholesky QR, twice: a few passes over memory. If the first leaves the columns nearly orthonormal,
 * the second makes them as good as reflections would. That holds for condition numbers up to about
 * the root of 1 / epsilon; otherwise this gives up. */
static bool try_cholesky_qr(qn_array a, bool has_q, qn_array *q, qn_array *r)
{
    int64_t columns = qn_dim(a, 2);
    qi_block basis = qi_block_copy(a);
    qi_block first = root_of(gram_of(basis));
    divide_from_right(basis, first);
    qn_array gram = gram_of(basis);
    qn_array error = qn_abs(qn_subtract(gram, qi_identities(a, columns, columns)));
    /* A device without NaN shows a breakdown as a large error. */
    if (!(qn_item(qn_max(qn_sum_axes(error, QN_AXES(-1)))) < 0.25))
        return false;
    qi_block second = root_of(gram);
    *r = qn_matmul(qi_block_array(second), qi_block_array(first));
    /* This triangle is so near the identity that its inverse is safe to multiply by. */
    qi_block inverse = qi_block_copy(qi_identities(a, columns, columns));
    qi_substitute(second, inverse, QN_MATRIX_UPPER);
    if (has_q)
        *q = qn_matmul(qi_block_array(basis), qi_block_array(inverse));
    return true;
}

void qi_qr_now(qn_array a, const qi_factor_options *options, qn_array *q, qn_array *r)
{
    int64_t rows = qn_dim(a, 1), steps = qi_min(rows, qn_dim(a, 2));
    int64_t q_columns = options->flags & QN_MATRIX_FULL ? rows : steps;
    q_columns = options->has_vectors ? q_columns : 0;
    /* Scaling a column by a power of two scales that column of R, and changes nothing else. */
    qn_array scales = qi_scales(a, QN_AXES(1));
    qi_require_finite(scales);
    qn_array scaled = qn_multiply(a, qn_reciprocal(scales));
    bool is_done = options->waits && qi_is_tall_and_thin(a, options->flags) &&
                   try_cholesky_qr(scaled, options->has_vectors, q, r);
    if (!is_done)
        (options->by_lapack ? qi_lapack_qr : qi_householder_qr)(scaled, q_columns, q, r);
    *r = qn_multiply(*r, scales);
}

static void qr_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                    qn_array *outputs)
{
    const qi_factor_options *options = parameters;
    qn_array q = qi_no_array(ctx);
    qi_qr_now(inputs[0], options, &q, &outputs[0]);
    if (options->has_vectors)
        outputs[1] = q;
}

void qi_qr(qn_array a, uint32_t flags, qn_array *q, qn_array *r)
{
    static const qi_primitive QR[] = QI_FACTORISATION("qr", qr_body, .vjp = qi_qr_vjp);
    int64_t count = qn_dim(a, 0), rows = qn_dim(a, 1), columns = qn_dim(a, 2);
    int64_t inner = flags & QN_MATRIX_FULL ? rows : qi_min(rows, columns);
    qi_factor_options options = qi_factor_options_for(a, flags);
    options.has_vectors = q != NULL;
    options.waits |= qi_is_tall_and_thin(a, flags);
    const qi_spec specs[] = {{qn_dtype_of(a), QN_SHAPE(count, inner, columns)},
                             {qn_dtype_of(a), QN_SHAPE(count, rows, inner)}};
    qn_array outputs[2];
    qi_factorise(QR, &options, &a, 1, specs, outputs, q ? 2 : 1);
    *r = outputs[0];
    if (q)
        *q = outputs[1];
}

qn_status qn_qr(qn_array a, uint32_t flags, qn_array *q, qn_array *r)
{
    qn_array *const targets[] = {q, r};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_end_several(a.context, NULL, NULL, targets, 2);
    qi_check_matrix_flags(call.ctx, flags, QN_MATRIX_FULL);
    qn_array results[2];
    qi_qr(call.a, q ? flags : 0, q ? &results[0] : NULL, &results[1]);
    if (q) {
        results[0] = qi_unstack(&call, results[0]);
    } else if (flags & QN_MATRIX_FULL) {
        const int64_t widths[] = {0, 0, 0, qn_dim(call.a, 1) - qn_dim(results[1], 1), 0, 0};
        results[1] = qn_pad(results[1], widths, QI_COUNT(widths), QN_PAD_ZERO);
    }
    results[1] = qi_unstack(&call, results[1]);
    return qi_end_several(call.ctx, &call.compound, results, targets, 2);
}

static void raw_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                     qn_array *outputs)
{
    (void)ctx;
    const qi_factor_options *options = parameters;
    /* The scales of the columns pass into R, and leave the reflectors as they are. */
    qn_array scales = qi_scales(inputs[0], QN_AXES(1));
    qi_require_finite(scales);
    qn_array scaled = qn_multiply(inputs[0], qn_reciprocal(scales));
    qn_array packed =
        (options->by_lapack ? qi_lapack_packed_qr : qi_householder_packed)(scaled, &outputs[1]);
    qn_array r = qn_multiply(qn_triu(packed, 0), scales);
    outputs[0] = qi_transposed(qn_add(r, qn_tril(packed, -1)));
}

qn_status qn_qr_raw(qn_array a, qn_array *h, qn_array *tau)
{
    static const qi_primitive RAW[] = QI_FACTORISATION(
        "qr_raw", raw_body, .no_vjp = "it gives reflectors; use the mode 'reduced' of qr");
    qn_array *const targets[] = {h, tau};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, __func__, a, QI_ANY_SHAPE))
        return qi_end_several(a.context, NULL, NULL, targets, 2);
    int64_t count = qn_dim(call.a, 0), rows = qn_dim(call.a, 1), columns = qn_dim(call.a, 2);
    const qi_factor_options options = qi_factor_options_for(call.a, 0);
    const qi_spec specs[] = {{qn_dtype_of(call.a), QN_SHAPE(count, columns, rows)},
                             {qn_dtype_of(call.a), QN_SHAPE(count, qi_min(rows, columns))}};
    qn_array results[2];
    qi_factorise(RAW, &options, &call.a, 1, specs, results, 2);
    for (int i = 0; i < 2; i++)
        results[i] = qi_unstack(&call, results[i]);
    return qi_end_several(call.ctx, &call.compound, results, targets, 2);
}
