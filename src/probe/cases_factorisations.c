/* Checks of factorisations. Factors are not unique, so each formula puts `a` together again. */
#include "probe/cases.h"

/* Its largest entries lie off the diagonal, so that rows must be exchanged. */
#define REGULAR "m = b + 4000 * eye(b.shape[-1], dtype=b.dtype)[::-1]; "
#define DEFINITE "m = b + swapaxes(b, -1, -2) + 4000 * eye(b.shape[-1], dtype=b.dtype); "
#define BY_QR "q, r = qr(a); q @ r"
#define BY_SVD "u, s, vh = svd(a, full_matrices=False); u * s[..., None, :] @ vh"
#define BY_EIGH \
    "t = swapaxes(a, -1, -2); w, v = eigh(a + t); v * w[..., None, :] @ swapaxes(v, -1, -2) - t"
#define STACKED "a = a.reshape(-1, 4, 4); b = b.reshape(-1, 4, 4); "

/* One group takes a matrix with sides up to 64 whole, and larger ones go in panels. These copy
 * their inputs before they start, so one case is enough to try the other forms. */
const qi_case qi_factorisation_cases[] = {
    {REGULAR "solve(m, m @ a)", qi_first_input, {QN_F32, QN_F64}, 13, 13, 1e-4},
    {REGULAR "solve(m, m @ a)", qi_first_input, {QN_F32}, 67, 67, 1e-4, .forms = QI_INPUT_DENSE},
    {"p, l, u = lu(a); p @ l @ u", qi_first_input, {QN_F32}, 19, 13, 1e-4, .forms = QI_INPUT_DENSE},
    /* On NVIDIA's cards, several groups share each panel of this one. */
    {"p, l, u = lu(a); p @ l @ u",
     qi_first_input,
     {QN_F32},
     301,
     131,
     1e-4,
     .forms = QI_INPUT_DENSE,
     .large = true},
    {DEFINITE "cho_solve(cho_factor(m), m @ a)",
     qi_first_input,
     {QN_F32},
     13,
     13,
     1e-4,
     .forms = QI_INPUT_DENSE},
    {DEFINITE "cho_solve(cho_factor(m), m @ a)",
     qi_first_input,
     {QN_F32},
     67,
     67,
     1e-4,
     .forms = QI_INPUT_DENSE},
    {BY_QR, qi_first_input, {QN_F32}, 19, 13, 1e-4, .forms = QI_INPUT_DENSE},
    {BY_QR, qi_first_input, {QN_F32}, 71, 67, 1e-4, .forms = QI_INPUT_DENSE},
    /* A tall matrix is factored in pieces. */
    {BY_QR, qi_first_input, {QN_F32}, 20011, 13, 1e-3, .forms = QI_INPUT_DENSE, .large = true},
    {BY_SVD, qi_first_input, {QN_F32}, 19, 13, 1e-3, .forms = QI_INPUT_DENSE},
    {BY_SVD, qi_first_input, {QN_F32}, 301, 131, 1e-3, .forms = QI_INPUT_DENSE, .large = true},
    {BY_EIGH, qi_first_input, {QN_F32}, 13, 13, 1e-3, .forms = QI_INPUT_DENSE},
    {BY_EIGH, qi_first_input, {QN_F32}, 65, 65, 1e-3, .forms = QI_INPUT_DENSE},
    {BY_EIGH, qi_first_input, {QN_F32}, 131, 131, 1e-3, .forms = QI_INPUT_DENSE, .large = true},
    /* Many tiny matrices, for which a CPU too takes kernels and not LAPACK. */
    {STACKED REGULAR "solve(m, m @ a)",
     qi_first_input,
     {QN_F32},
     67,
     16,
     1e-3,
     .forms = QI_INPUT_DENSE},
    {STACKED DEFINITE "cho_solve(cho_factor(m), m @ a)",
     qi_first_input,
     {QN_F32},
     67,
     16,
     1e-3,
     .forms = QI_INPUT_DENSE},
    {STACKED BY_QR, qi_first_input, {QN_F32}, 67, 16, 1e-3, .forms = QI_INPUT_DENSE},
    {STACKED BY_SVD, qi_first_input, {QN_F32}, 67, 16, 1e-3, .forms = QI_INPUT_DENSE},
    {STACKED BY_EIGH, qi_first_input, {QN_F32}, 67, 16, 1e-3, .forms = QI_INPUT_DENSE},
    {NULL},
};
