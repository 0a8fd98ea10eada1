/* How the partial results of two ranks become one. */
#include "rules.h"

#include <math.h>
#include <string.h>

int qc_element_words(qc_kind kind)
{
    return 1 + (kind == QC_COMPLEX);
}

static bool is_nan(qc_kind kind, const qc_word *a)
{
    return kind >= QC_REAL && (isnan(a[0].real) || (kind == QC_COMPLEX && isnan(a[1].real)));
}

static bool is_less(qc_kind kind, const qc_word *a, const qc_word *b)
{
    if (kind < QC_REAL)
        return kind == QC_SIGNED ? a->integer < b->integer : a->bits < b->bits;
    return a->real < b->real || (kind == QC_COMPLEX && a->real == b->real && a[1].real < b[1].real);
}

static bool beats(qc_rule rule, qc_kind kind, const qc_word *a, const qc_word *b)
{
    if (is_nan(kind, a) != is_nan(kind, b))
        return is_nan(kind, rule == QC_NANMIN || rule == QC_NANMAX ? b : a);
    if (is_nan(kind, a))
        return false;
    return rule == QC_MIN || rule == QC_NANMIN ? is_less(kind, a, b) : is_less(kind, b, a);
}

static void multiply(qc_kind kind, const qc_word *a, qc_word *b)
{
    if (kind == QC_COMPLEX) {
        double real = a[0].real * b[0].real - a[1].real * b[1].real;
        b[1].real = a[0].real * b[1].real + a[1].real * b[0].real;
        b[0].real = real;
    } else if (kind == QC_REAL) {
        b->real *= a->real;
    } else {
        b->bits *= a->bits;
    }
}

void qc_apply_rule(qc_rule rule, qc_kind kind, const qc_word *earlier, qc_word *later, int count)
{
    int width = qc_element_words(kind);
    for (int i = 0; i < count * width; i += rule == QC_SUM ? 1 : width) {
        const qc_word *a = earlier + i;
        qc_word *b = later + i;
        if (rule == QC_SUM && kind < QC_REAL)
            b->bits += a->bits;
        else if (rule == QC_SUM)
            b->real += a->real;
        else if (rule == QC_PROD)
            multiply(kind, a, b);
        else if (rule == QC_AND)
            b->bits &= a->bits;
        else if (rule == QC_OR)
            b->bits |= a->bits;
        else if (rule == QC_XOR)
            b->bits ^= a->bits;
        else if (rule == QC_HYPOT)
            b->real = isnan(a->real) || isnan(b->real) ? NAN : hypot(a->real, b->real);
        else if (!beats(rule, kind, b, a))
            memcpy(b, a, (size_t)width * sizeof *b);
    }
}

qc_kind qc_kind_of(qn_dtype dtype)
{
    char kind = qn_dtype_kind(dtype);
    return kind == 'c' ? QC_COMPLEX : kind == 'f' ? QC_REAL : kind == 'i' ? QC_SIGNED : QC_UNSIGNED;
}

qn_dtype qc_common_type(qn_cluster *cluster, qn_array a, qn_array b)
{
    return qn_dtype_of(qn_add(qn_zeros(cluster->ctx, qn_dtype_of(a), QN_SHAPE()),
                              qn_zeros(cluster->ctx, qn_dtype_of(b), QN_SHAPE())));
}

qn_dtype qc_working_type(qn_cluster *cluster, qn_dtype dtype)
{
    if (qc_kind_of(dtype) >= QC_REAL)
        return dtype == QN_F16 ? QN_F32 : dtype;
    return qn_context_has_dtype(cluster->ctx, QN_F64) ? QN_F64 : QN_F32;
}
