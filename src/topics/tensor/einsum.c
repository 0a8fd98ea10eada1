/* Reads the subscripts of einsum. */
#include "topics/tensor/contraction.h"

#include <quern/tensor.h>
#include <string.h>

/* A label's name is its letter. The axes under "..." are named 1, 2, ... from the last. */
enum { NAMES = 128 };

typedef struct reader {
    qn_context *ctx;
    const char *text, *at;
    qi_contraction *sum;
    int label_count;
    int labels[NAMES];
    int uses[NAMES];
    int dotted; /* the most axes under "..." */
} reader;

/* One operand's subscripts, or the result's. */
typedef struct word {
    int count;
    int dots; /* the number of letters before "...", or -1 */
    char letters[QN_MAX_RANK];
} word;

static bool refuse(const reader *r, const char *reason)
{
    return qi_fail(r->ctx, QN_ERROR_ARGUMENT, "%s, at character %d of the subscripts '%s'", reason,
                   (int)(r->at - r->text) + 1, r->text);
}

static bool read_word(reader *r, word *w)
{
    *w = (word){.dots = -1};
    for (; *r->at && *r->at != ',' && *r->at != '-'; r->at++) {
        char c = *r->at;
        if (strncmp(r->at, "...", 3) == 0 && w->dots < 0) {
            w->dots = w->count;
            r->at += 2;
        } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
            if (w->count == QN_MAX_RANK)
                return refuse(r, "there are more letters than an array has axes");
            w->letters[w->count++] = c;
        } else if (c != ' ') {
            return refuse(r, "only letters and one '...' can name axes");
        }
    }
    return true;
}

static int name_at(const word *w, int rank, int axis)
{
    int dotted = rank - w->count;
    if (w->dots < 0 || axis < w->dots)
        return w->letters[axis];
    return axis < w->dots + dotted ? w->dots + dotted - axis : w->letters[axis - dotted];
}

static bool add_axis(reader *r, int operand, int axis, int name, int64_t length)
{
    if (!r->uses[name]++) {
        if (r->label_count == QI_MAX_LABELS)
            return refuse(r, "there are too many different axes");
        r->labels[name] = r->label_count++;
        r->sum->lengths[r->labels[name]] = length;
    }
    qi_term *term = &r->sum->terms[operand];
    int label = term->labels[axis] = r->labels[name];
    int64_t *known = &r->sum->lengths[label];
    /* A diagonal is not broadcast. */
    bool fits = length == *known || length == 1 || *known == 1;
    for (int other = 0; other < axis; other++)
        fits &= term->labels[other] != label || qn_dim(term->array, other) == length;
    if (!fits)
        return qi_fail(r->ctx, QN_ERROR_SHAPE,
                       "axis %d of operand %d has length %lld, but another axis with its place in "
                       "'%s' has %lld",
                       axis, operand, (long long)length, r->text, (long long)*known);
    *known = *known == 1 ? length : *known;
    return true;
}

static bool read_operand(reader *r, int operand, qn_array array)
{
    word w;
    if (!qi_array_get(r->ctx, array) || !read_word(r, &w))
        return false;
    qn_shape shape = qn_shape_of(array);
    if (w.dots < 0 ? w.count != shape.rank : w.count > shape.rank)
        return qi_fail(r->ctx, QN_ERROR_SHAPE, "operand %d has shape %s, but %d letters in '%s'",
                       operand, qi_shape_show(&shape).text, w.count, r->text);
    r->dotted = (int)qi_max(r->dotted, shape.rank - w.count);
    r->sum->terms[operand] = (qi_term){array, shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        if (!add_axis(r, operand, axis, name_at(&w, shape.rank, axis), shape.dims[axis]))
            return false;
    return true;
}

static bool add_to_result(reader *r, int name)
{
    qi_term *result = &r->sum->result;
    if (!r->uses[name] || qi_labels_of(result) >> r->labels[name] & 1)
        return qi_fail(r->ctx, QN_ERROR_ARGUMENT, "the result's '%c' in '%s' %s", name, r->text,
                       r->uses[name] ? "is there twice" : "is in no operand");
    if (result->rank == QN_MAX_RANK)
        return qi_fail(r->ctx, QN_ERROR_LIMIT, "the result has more than %d axes", QN_MAX_RANK);
    result->labels[result->rank++] = r->labels[name];
    return true;
}

/* Without "->", the result has the axes under "...", and then the letters that are used once. */
static bool imply_result(reader *r)
{
    bool ok = true;
    for (int name = r->dotted; ok && name > 0; name--)
        ok = add_to_result(r, name);
    for (int name = 'A'; ok && name <= 'z'; name++)
        ok = r->uses[name] != 1 || add_to_result(r, name);
    return ok;
}

static bool read_result(reader *r)
{
    word w;
    if (strncmp(r->at, "->", 2) != 0)
        return refuse(r, *r->at == ',' ? "there are too few operands" : "'->' is expected");
    r->at += 2;
    if (!read_word(r, &w))
        return false;
    if (*r->at)
        return refuse(r, "there can be only one result");
    if (r->dotted && w.dots < 0)
        return refuse(r, "the result needs '...' for the axes that have no letter");
    bool ok = true;
    for (int axis = 0; ok && axis < w.count + r->dotted; axis++)
        ok = add_to_result(r, name_at(&w, w.count + r->dotted, axis));
    return ok;
}

static bool read_subscripts(reader *r, const qn_array *operands)
{
    for (int i = 0; i < r->sum->count; i++) {
        if (i > 0 && *r->at != ',')
            return refuse(r, "there are too many operands");
        r->at += i > 0;
        if (!read_operand(r, i, operands[i]))
            return false;
    }
    return *r->at ? read_result(r) : imply_result(r);
}

qn_array qn_einsum(const char *subscripts, const qn_array *operands, size_t count)
{
    qn_context *ctx = qi_first_context(operands, count);
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    if (!subscripts)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the subscripts are NULL");
    if (count > QI_MAX_TERMS)
        qi_raise(ctx, QN_ERROR_LIMIT, "there are %zu operands, and at most %d are taken", count,
                 QI_MAX_TERMS);
    qi_contraction sum = {.count = (int)count};
    reader r = {.ctx = ctx, .text = subscripts, .at = subscripts, .sum = &sum};
    if (ctx->status || !read_subscripts(&r, operands))
        return qi_end(&call, qi_no_array(ctx));
    return qi_end(&call, qi_contract(&sum));
}
