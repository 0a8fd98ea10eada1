/* The singular value decomposition. QR makes the matrix square, and the square is decomposed by
 * Jacobi's one-sided method or by LAPACK. */
#include "topics/factor/jacobi.h"
#include "topics/factor/lapack.h"

/* The results are s, u and vh, as the primitive gives them. */
enum { VALUES, LEFT, RIGHT };

/* Dividing the rotated rows by their lengths would fail for those that are 0 or mere noise. QR
 * gives the same directions for the others, up to their signs, and completes the basis. */
static qn_array orthonormal_rows(qn_array rows)
{
    qn_array q, r;
    qi_householder_qr(qi_transposed(rows), qn_dim(rows, 1), &q, &r);
    qn_array diagonal = qn_expand_dims(qn_real(qi_diagonals(r)), 1);
    qn_array is_flipped = qn_less(diagonal, qn_scalar(rows.context, 0));
    return qi_transposed(qn_where(is_flipped, qn_negative(q), q));
}

static void decompose_square(qn_array a, const qi_factor_options *options, qn_array *results)
{
    if (options->by_lapack) {
        qi_require_finite(a);
        qi_lapack_svd(a, 0, options->has_vectors, results);
        return;
    }
    qn_array scales = qi_scales(a, QN_AXES(1, 2)), rows, rotation;
    qi_require_finite(scales);
    qn_array lengths = qi_jacobi_rows(qn_multiply(a, qn_reciprocal(scales)),
                                      options->has_vectors ? &rows : NULL, &rotation);
    results[VALUES] = qn_multiply(lengths, qn_index(scales, 2, 0));
    if (options->has_vectors) {
        results[LEFT] = qi_adjoint(rotation);
        results[RIGHT] = orthonormal_rows(rows);
    }
}

/* For at least as many rows as columns. */
static void decompose_tall(qn_array a, const qi_factor_options *options, qn_array *results)
{
    int64_t rows = qn_dim(a, 1), columns = qn_dim(a, 2);
    if (options->by_lapack && !qi_is_tall_and_thin(a, options->flags)) {
        qi_require_finite(a);
        qi_lapack_svd(a, options->flags, options->has_vectors, results);
        return;
    }
    /* A large square matrix goes through QR too, because the rows of R need fewer sweeps. */
    if (rows == columns && rows <= QI_WHOLE_SIDE) {
        decompose_square(a, options, results);
        return;
    }
    qn_array q, r;
    qi_qr_now(a, options, &q, &r);
    decompose_square(qn_slice(r, 1, 0, columns, 1), options, results);
    if (!options->has_vectors)
        return;
    results[LEFT] = qn_matmul(qn_slice(q, 2, 0, columns, 1), results[LEFT]);
    if (qn_dim(q, 2) > columns) {
        const qn_array parts[] = {results[LEFT], qn_slice(q, 2, columns, rows, 1)};
        results[LEFT] = qn_concatenate(parts, 2, 2);
    }
}

static void svd_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                     qn_array *outputs)
{
    (void)ctx;
    decompose_tall(inputs[0], parameters, outputs);
}

void qi_svd(qn_array a, uint32_t flags, qn_array *u, qn_array *s, qn_array *vh)
{
    static const qi_primitive SVD[] = QI_FACTORISATION("svd", svd_body, .vjp = qi_svd_vjp);
    int64_t count = qn_dim(a, 0), rows = qn_dim(a, 1), columns = qn_dim(a, 2);
    if (rows < columns) {
        qi_svd(qi_transposed(a), flags, vh, s, u);
        if (u) {
            *u = qi_transposed(*u);
            *vh = qi_transposed(*vh);
        }
        return;
    }
    flags = u && rows > columns ? flags : 0;
    qi_factor_options options = qi_spectral_options_for(a, flags, u);
    options.waits |= qi_is_tall_and_thin(a, flags);
    qn_dtype dtype = qn_dtype_of(a);
    const qi_spec specs[] = {
        [VALUES] = {qi_types[dtype].component, QN_SHAPE(count, columns)},
        [LEFT] = {dtype, QN_SHAPE(count, rows, flags & QN_MATRIX_FULL ? rows : columns)},
        [RIGHT] = {dtype, QN_SHAPE(count, columns, columns)}};
    qn_array outputs[3];
    qi_factorise(SVD, &options, &a, 1, specs, outputs, u ? 3 : 1);
    *s = outputs[VALUES];
    if (u) {
        *u = outputs[LEFT];
        *vh = outputs[RIGHT];
    }
}

static qn_status svd(const char *operation, qn_array a, uint32_t flags, qn_array *u, qn_array *s,
                     qn_array *vh)
{
    qn_array *const targets[] = {s, u, vh};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, operation, a, QI_ANY_SHAPE))
        return qi_end_several(a.context, NULL, NULL, targets, 3);
    qi_check_matrix_flags(call.ctx, flags, QN_MATRIX_FULL);
    bool has_vectors = u || vh;
    qn_array results[3];
    qi_svd(call.a, flags, has_vectors ? &results[LEFT] : NULL, &results[VALUES],
           has_vectors ? &results[RIGHT] : NULL);
    for (int i = 0; i < (has_vectors ? 3 : 1); i++)
        results[i] = qi_unstack(&call, results[i]);
    return qi_end_several(call.ctx, &call.compound, results, targets, 3);
}

qn_status qn_svd(qn_array a, uint32_t flags, qn_array *u, qn_array *s, qn_array *vh)
{
    return svd(__func__, a, flags, u, s, vh);
}

qn_array qn_svdvals(qn_array a)
{
    qn_array s;
    svd(__func__, a, 0, NULL, &s, NULL);
    return s;
}
