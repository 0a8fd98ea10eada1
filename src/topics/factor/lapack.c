/* The arguments of LAPACK's routines. LAPACK goes column by column, so it takes and gives the
 * transposes of our matrices. */
#include "topics/factor/lapack_call.h"

enum { BY_COLUMNS = 102 };

static qn_array room_for(qn_array like, qn_dtype dtype, int64_t rows, int64_t columns)
{
    return qn_zeros(like.context, dtype, QN_SHAPE(qn_dim(like, 0), rows, columns));
}

static qn_dtype real_type(qn_array a)
{
    return qi_types[qn_dtype_of(a)].component;
}

static int invoke_getrf(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*getrf)(int, int, int, void *, int, void *);
    return ((getrf)function)(BY_COLUMNS, call->m, call->n, at[0], call->m, at[1]);
}

void qi_lapack_lu(qn_array a, qn_array *lu, qn_array *pivots)
{
    int m = (int)qn_dim(a, 1), n = (int)qn_dim(a, 2);
    qi_lapack_call call = {QI_GETRF,
                           invoke_getrf,
                           m,
                           n,
                           .operand_count = 2,
                           .operands = {qi_transposed(a), room_for(a, QN_I32, 1, qi_min(m, n))}};
    qi_lapack_run(&call);
    *lu = qi_transposed(call.operands[0]);
    *pivots = qn_subtract(qn_index(call.operands[1], 1, 0), qn_scalar_int(a.context, 1));
}

static int invoke_gesv(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*gesv)(int, int, int, void *, int, void *, void *, int);
    return ((gesv)function)(BY_COLUMNS, call->n, call->k, at[0], call->n, at[1], at[2], call->n);
}

qn_array qi_lapack_solve(qn_array a, qn_array b, qn_array *lu)
{
    int n = (int)qn_dim(a, 1);
    qi_lapack_call call = {
        QI_GESV,
        invoke_gesv,
        n,
        n,
        (int)qn_dim(b, 2),
        .operand_count = 3,
        .operands = {qi_transposed(a), room_for(a, QN_I32, 1, n), qi_transposed(b)}};
    qi_lapack_run(&call);
    *lu = qi_transposed(call.operands[0]);
    return qi_transposed(call.operands[2]);
}

static int invoke_trtrs(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*trtrs)(int, char, char, char, int, int, const void *, int, void *, int);
    return ((trtrs)function)(BY_COLUMNS, call->letters[0], call->letters[1], call->letters[2],
                             call->n, call->k, at[0], call->n, at[1], call->n);
}

/* The triangle is not copied: LAPACK is told to undo the transposition that it sees. */
qn_array qi_lapack_solve_triangle(qn_array a, qn_array b, uint32_t flags)
{
    int n = (int)qn_dim(a, 1);
    bool is_conjugate = flags & QN_MATRIX_CONJUGATE;
    qi_lapack_call call = {QI_TRTRS,
                           invoke_trtrs,
                           n,
                           n,
                           (int)qn_dim(b, 2),
                           .letters = {flags & QN_MATRIX_UPPER ? 'L' : 'U',
                                       flags & QN_MATRIX_TRANSPOSE ? 'N' : 'T',
                                       flags & QN_MATRIX_UNIT_DIAGONAL ? 'U' : 'N'},
                           .fault = QI_FAULT_SINGULAR,
                           .operand_count = 2,
                           .operands = {a, is_conjugate ? qi_adjoint(b) : qi_transposed(b)},
                           .keeps_first = true};
    qi_lapack_run(&call);
    return is_conjugate ? qi_adjoint(call.operands[1]) : qi_transposed(call.operands[1]);
}

static int invoke_potrf(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*potrf)(int, char, int, void *, int);
    return ((potrf)function)(BY_COLUMNS, 'U', call->n, at[0], call->n);
}

/* The upper factor of the transpose is the transpose of the lower factor. */
qn_array qi_lapack_cholesky(qn_array a)
{
    int n = (int)qn_dim(a, 1);
    qi_lapack_call call = {QI_POTRF,
                           invoke_potrf,
                           n,
                           n,
                           .fault = QI_FAULT_INDEFINITE,
                           .operand_count = 1,
                           .operands = {qn_tril(a, 0)}};
    qi_lapack_run(&call);
    return call.operands[0];
}

static int invoke_geqrf(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*geqrf)(int, int, int, void *, int, void *);
    return ((geqrf)function)(BY_COLUMNS, call->m, call->n, at[0], call->m, at[1]);
}

static int invoke_orgqr(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*orgqr)(int, int, int, int, void *, int, const void *);
    return ((orgqr)function)(BY_COLUMNS, call->m, call->n, call->k, at[0], call->m, at[1]);
}

/* Its operands are then the transposes of the packed factors, and the taus. */
static qi_lapack_call run_geqrf(qn_array a)
{
    int m = (int)qn_dim(a, 1), n = (int)qn_dim(a, 2), steps = (int)qi_min(m, n);
    qi_lapack_call call = {QI_GEQRF,
                           invoke_geqrf,
                           m,
                           n,
                           steps,
                           .operand_count = 2,
                           .operands = {qi_transposed(a), room_for(a, qn_dtype_of(a), 1, steps)}};
    qi_lapack_run(&call);
    return call;
}

qn_array qi_lapack_packed_qr(qn_array a, qn_array *taus)
{
    qi_lapack_call call = run_geqrf(a);
    *taus = qn_index(call.operands[1], 1, 0);
    return qi_transposed(call.operands[0]);
}

void qi_lapack_qr(qn_array a, int64_t q_columns, qn_array *q, qn_array *r)
{
    qi_lapack_call call = run_geqrf(a);
    int steps = call.k;
    qn_array packed = call.operands[0];
    *r = qn_triu(qn_slice(qi_transposed(packed), 1, 0, qi_max(steps, q_columns), 1), 0);
    if (!q_columns)
        return;
    const int64_t widths[] = {0, 0, 0, q_columns - steps, 0, 0};
    call.routine = QI_ORGQR;
    call.invoke = invoke_orgqr;
    call.n = (int)q_columns;
    call.operands[0] = qn_slice(packed, 1, 0, steps, 1);
    if (q_columns > steps)
        call.operands[0] = qn_pad(call.operands[0], widths, QI_COUNT(widths), QN_PAD_ZERO);
    qi_lapack_run(&call);
    *q = qi_transposed(call.operands[0]);
}

static int invoke_gesdd(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*gesdd)(int, char, int, int, void *, int, void *, void *, int, void *, int);
    return ((gesdd)function)(BY_COLUMNS, call->letters[0], call->m, call->n, at[0], call->m, at[1],
                             at[2], call->m, at[3], call->k);
}

void qi_lapack_svd(qn_array a, uint32_t flags, bool has_vectors, qn_array *results)
{
    int m = (int)qn_dim(a, 1), n = (int)qn_dim(a, 2), steps = (int)qi_min(m, n);
    bool is_full = flags & QN_MATRIX_FULL;
    int job = is_full ? 'A' : 'S';
    qn_dtype dtype = qn_dtype_of(a);
    qi_lapack_call call = {QI_GESDD,
                           invoke_gesdd,
                           m,
                           n,
                           is_full ? n : steps,
                           .letters = {(char)(has_vectors ? job : 'N')},
                           .fault = QI_FAULT_NO_CONVERGENCE,
                           .operand_count = has_vectors ? 4 : 2,
                           .operands = {qi_transposed(a), room_for(a, real_type(a), 1, steps),
                                        room_for(a, dtype, is_full ? m : steps, m),
                                        room_for(a, dtype, n, is_full ? n : steps)}};
    qi_lapack_run(&call);
    results[0] = qn_index(call.operands[1], 1, 0);
    for (int i = 1; has_vectors && i < 3; i++)
        results[i] = qi_transposed(call.operands[i + 1]);
}

static int invoke_syevd(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*syevd)(int, char, char, int, void *, int, void *);
    return ((syevd)function)(BY_COLUMNS, call->letters[0], 'L', call->n, at[0], call->n, at[1]);
}

void qi_lapack_eigh(qn_array a, bool has_vectors, qn_array *results)
{
    int n = (int)qn_dim(a, 1);
    qi_lapack_call call = {QI_SYEVD,
                           invoke_syevd,
                           n,
                           n,
                           .letters = {has_vectors ? 'V' : 'N'},
                           .fault = QI_FAULT_NO_CONVERGENCE,
                           .operand_count = 2,
                           .operands = {qi_transposed(a), room_for(a, real_type(a), 1, n)}};
    qi_lapack_run(&call);
    results[0] = qn_index(call.operands[1], 1, 0);
    if (has_vectors)
        results[1] = qi_transposed(call.operands[0]);
}

static int invoke_complex_geev(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*geev)(int, char, char, int, void *, int, void *, void *, int, void *, int);
    return ((geev)function)(BY_COLUMNS, 'N', call->letters[0], call->n, at[0], call->n, at[1], NULL,
                            1, at[2], call->n);
}

static int invoke_real_geev(const qi_lapack_call *call, qi_lapack_function function, void **at)
{
    typedef int (*geev)(int, char, char, int, void *, int, void *, void *, void *, int, void *,
                        int);
    return ((geev)function)(BY_COLUMNS, 'N', call->letters[0], call->n, at[0], call->n, at[1],
                            at[3], NULL, 1, at[2], call->n);
}

/* For a conjugate pair, LAPACK gives the real and the imaginary part of the first one's vector in
 * neighbouring columns. The first has the positive imaginary part. */
static qn_array unpack_pairs(qn_array packed, qn_array imaginary)
{
    qn_array zero = qn_scalar(packed.context, 0);
    qn_array is_first = qn_greater(imaginary, zero), is_second = qn_less(imaginary, zero);
    qn_array real = qn_where(is_second, qn_roll_axis(packed, 1, 2), packed);
    qn_array of_others = qn_where(is_second, qn_negative(packed), zero);
    return qn_complex(real, qn_where(is_first, qn_roll_axis(packed, -1, 2), of_others));
}

void qi_lapack_eig(qn_array a, bool has_vectors, qn_array *results)
{
    int n = (int)qn_dim(a, 1);
    qn_dtype dtype = qn_dtype_of(a);
    bool is_complex = qi_is_complex(dtype);
    qi_lapack_call call = {QI_GEEV,
                           is_complex ? invoke_complex_geev : invoke_real_geev,
                           n,
                           n,
                           .letters = {has_vectors ? 'V' : 'N'},
                           .fault = QI_FAULT_NO_CONVERGENCE,
                           .operand_count = is_complex ? 3 : 4,
                           .operands = {qi_transposed(a), room_for(a, dtype, 1, n),
                                        room_for(a, dtype, has_vectors ? n : 1, n),
                                        room_for(a, dtype, 1, n)}};
    qi_lapack_run(&call);
    qn_array values = call.operands[1], imaginary = call.operands[3];
    qn_array vectors = qi_transposed(call.operands[2]);
    results[0] = qn_index(is_complex ? values : qn_complex(values, imaginary), 1, 0);
    if (has_vectors)
        results[1] = is_complex ? vectors : unpack_pairs(vectors, imaginary);
}
