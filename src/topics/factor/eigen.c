/* Eigenvalues and eigenvectors. */
#include "topics/factor/jacobi.h"
#include "topics/factor/lapack.h"

static void eigh_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                      qn_array *outputs)
{
    (void)ctx;
    const qi_factor_options *options = parameters;
    if (options->by_lapack) {
        qi_require_finite(qn_tril(inputs[0], 0));
        qi_lapack_eigh(inputs[0], options->has_vectors, outputs);
        return;
    }
    qn_array scales = qi_scales(qn_tril(inputs[0], 0), QN_AXES(1, 2));
    qi_require_finite(scales);
    qn_array scaled = qn_multiply(qi_hermitian(inputs[0]), qn_reciprocal(scales));
    qn_array *vectors = options->has_vectors ? &outputs[1] : NULL;
    bool is_small = qn_dim(scaled, 1) <= QI_WHOLE_SIDE;
    qn_array values = (is_small ? qi_jacobi_eigh : qi_tridiagonal_eigh)(scaled, vectors);
    outputs[0] = qn_multiply(values, qn_index(scales, 2, 0));
}

void qi_eigh(qn_array a, qn_array *values, qn_array *vectors)
{
    static const qi_primitive EIGH[] = QI_FACTORISATION("eigh", eigh_body, .vjp = qi_eigh_vjp);
    qi_factor_options options = qi_spectral_options_for(a, 0, vectors);
    qn_dtype dtype = qn_dtype_of(a);
    const qi_spec specs[] = {{qi_types[dtype].component, QN_SHAPE(qn_dim(a, 0), qn_dim(a, 1))},
                             {dtype, qn_shape_of(a)}};
    qn_array outputs[2];
    qi_factorise(EIGH, &options, &a, 1, specs, outputs, vectors ? 2 : 1);
    *values = outputs[0];
    if (vectors)
        *vectors = outputs[1];
}

static void eig_body(qn_context *ctx, const void *parameters, const qn_array *inputs,
                     qn_array *outputs)
{
    (void)ctx;
    const qi_factor_options *options = parameters;
    qi_require_finite(inputs[0]);
    qi_lapack_eig(inputs[0], options->has_vectors, outputs);
}

void qi_eig(qn_array a, qn_array *values, qn_array *vectors)
{
    static const qi_primitive EIG[] = QI_FACTORISATION("eig", eig_body, .vjp = qi_eig_vjp);
    if (!qi_has_lapack())
        qi_raise(a.context, QN_ERROR_UNSUPPORTED,
                 "the eigenvalues of a general matrix need LAPACK, and liblapacke.so.3 does not "
                 "load; on Debian or Ubuntu: apt install liblapacke libopenblas0. For a Hermitian "
                 "matrix, use eigh");
    const qi_factor_options options = {.by_lapack = true, .has_vectors = !!vectors, .waits = true};
    qn_dtype dtype = qi_types[qn_dtype_of(a)].component == QN_F64 ? QN_C128 : QN_C64;
    const qi_spec specs[] = {{dtype, QN_SHAPE(qn_dim(a, 0), qn_dim(a, 1))},
                             {dtype, qn_shape_of(a)}};
    qn_array outputs[2];
    qi_factorise(EIG, &options, &a, 1, specs, outputs, vectors ? 2 : 1);
    *values = outputs[0];
    if (vectors)
        *vectors = outputs[1];
}

static qn_status decompose(const char *operation, void (*method)(qn_array, qn_array *, qn_array *),
                           qn_array a, uint32_t flags, qn_array *values, qn_array *vectors)
{
    qn_array *const targets[] = {values, vectors};
    qi_matrix_call call;
    if (!qi_begin_matrices(&call, operation, a, QI_ONLY_SQUARE))
        return qi_end_several(a.context, NULL, NULL, targets, 2);
    qi_check_matrix_flags(call.ctx, flags, QN_MATRIX_UPPER);
    qn_array results[2];
    method(flags & QN_MATRIX_UPPER ? qi_adjoint(call.a) : call.a, &results[0],
           vectors ? &results[1] : NULL);
    for (int i = 0; i < (vectors ? 2 : 1); i++)
        results[i] = qi_unstack(&call, results[i]);
    return qi_end_several(call.ctx, &call.compound, results, targets, 2);
}

qn_status qn_eigh(qn_array a, uint32_t flags, qn_array *values, qn_array *vectors)
{
    return decompose(__func__, qi_eigh, a, flags, values, vectors);
}

qn_array qn_eigvalsh(qn_array a, uint32_t flags)
{
    qn_array values;
    decompose(__func__, qi_eigh, a, flags, &values, NULL);
    return values;
}

qn_status qn_eig(qn_array a, qn_array *values, qn_array *vectors)
{
    return decompose(__func__, qi_eig, a, 0, values, vectors);
}

qn_array qn_eigvals(qn_array a)
{
    qn_array values;
    decompose(__func__, qi_eig, a, 0, &values, NULL);
    return values;
}
