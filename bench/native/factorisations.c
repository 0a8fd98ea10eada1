/* Quern's side of the factorisations. Each computes all of its results, and gives the first. */
#include <quern/quern.h>

static qn_array finished(const qn_array *results, size_t count)
{
    qn_eval_all(results, count);
    qn_finish(results[0].context);
    return results[0];
}

QN_API qn_array bench_dense_solve(qn_array a, qn_array b)
{
    qn_array x = qn_linalg_solve(a, b);
    return finished(&x, 1);
}

QN_API qn_array bench_dense_cholesky(qn_array a)
{
    qn_array factor = qn_cholesky(a, 0);
    return finished(&factor, 1);
}

QN_API qn_array bench_dense_qr(qn_array a)
{
    qn_array results[2];
    qn_qr(a, 0, &results[0], &results[1]);
    return finished(results, 2);
}

QN_API qn_array bench_dense_svd(qn_array a)
{
    qn_array results[3];
    qn_svd(a, 0, &results[0], &results[1], &results[2]);
    return finished(results, 3);
}

QN_API qn_array bench_dense_eigh(qn_array a)
{
    qn_array results[2];
    qn_eigh(a, 0, &results[1], &results[0]);
    return finished(results, 2);
}
