/* How the partial results of two ranks become one. */
#include "rules.h"

#include "split.h"

#include <math.h>
#include <string.h>

int qc_element_words(qc_rule rule, qc_kind kind)
{
    return 1 + (kind == QC_COMPLEX) + (rule == QC_ARGMIN || rule == QC_ARGMAX);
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
    return rule == QC_MIN || rule == QC_NANMIN || rule == QC_ARGMIN ? is_less(kind, a, b)
                                                                    : is_less(kind, b, a);
}

static void choose(qc_rule rule, qc_kind kind, const qc_word *earlier, qc_word *later)
{
    int width = qc_element_words(rule, kind);
    bool later_is_first =
        rule >= QC_ARGMIN && later[width - 1].integer < earlier[width - 1].integer;
    if (later_is_first ? beats(rule, kind, earlier, later) : !beats(rule, kind, later, earlier))
        memcpy(later, earlier, (size_t)width * sizeof *later);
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
    int width = qc_element_words(rule, kind);
    for (int i = 0; i < count * width; i += rule == QC_SUM ? 1 : width) {
        const qc_word *a = earlier + i;
        qc_word *b = later + i;
        if (rule == QC_SUM && kind < QC_REAL)
            b->bits += a->bits;
        else if (rule == QC_SUM)
            b->real += a->real;
        else if (rule == QC_PROD)
            multiply(kind, a, b);
        else if (rule == QC_HYPOT)
            b->real = isnan(a->real) || isnan(b->real) ? NAN : hypot(a->real, b->real);
        else
            choose(rule, kind, a, b);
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

void qc_read_words(qn_array a, qc_word *words)
{
    static const qn_dtype WIDE[] = {QN_I64, QN_U64, QN_F64, QN_C128};
    qn_dtype wide = WIDE[qc_kind_of(qn_dtype_of(a))];
    qn_to_host(a, wide, words, (size_t)qn_size(a) * qn_dtype_size(wide));
}

qn_array qc_array_of_words(qn_cluster *cluster, qn_dtype dtype, qn_shape shape, qc_word *words)
{
    if (!qc_ok(cluster))
        return qc_no_array(cluster);
    qn_dtype sent = dtype == QN_F16 ? QN_F32 : dtype;
    qc_kind kind = qc_kind_of(sent);
    int64_t count = qc_shape_size(&shape) << (kind == QC_COMPLEX);
    size_t size = qn_dtype_size(sent) >> (kind == QC_COMPLEX);
    for (int64_t i = 0; i < count && size < sizeof *words; i++) {
        union {
            float real;
            uint8_t byte;
            uint16_t half;
            uint32_t word;
        } narrow;
        if (kind >= QC_REAL)
            narrow.real = (float)words[i].real;
        else if (size == 1)
            narrow.byte = sent == QN_BOOL ? words[i].bits != 0 : (uint8_t)words[i].bits;
        else if (size == 2)
            narrow.half = (uint16_t)words[i].bits;
        else
            narrow.word = (uint32_t)words[i].bits;
        memcpy((char *)words + (size_t)i * size, &narrow, size);
    }
    qn_array array = qn_from_host(cluster->ctx, sent, shape, words, (size_t)count * size);
    return sent == dtype ? array : qn_astype(array, dtype);
}
