/* Lays an array out as NumPy's print does. */
#include "array/array.h"
#include "array/numerals.h"
#include "array/sparse_hooks.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct printer {
    qn_format_options options;
    qn_shape shape;
    qn_shape shown; /* shorter along an axis that is elided */
    qi_numerals numerals;
    const qi_scalar *next;
    qi_text text;
    size_t line_start;
} printer;

static void new_line(printer *p, int blank_lines, int indent)
{
    while (p->text.length && p->text.data[p->text.length - 1] == ' ')
        qi_text_truncate(&p->text, p->text.length - 1);
    qi_text_repeat(&p->text, '\n', (size_t)blank_lines + 1);
    p->line_start = p->text.length;
    qi_text_repeat(&p->text, ' ', (size_t)indent);
}

/* Takes over `word`. Each bracket that may close on the line keeps a place free. */
static void add_word(printer *p, qi_text *word, bool first)
{
    int rank = p->shape.rank;
    if (!first &&
        (int64_t)(p->text.length - p->line_start + 1 + word->length) > p->options.line_width - rank)
        new_line(p, 0, rank);
    else if (!first)
        qi_text_put(&p->text, " ");
    qi_text_absorb(&p->text, word);
}

static void add_axis(printer *p, int axis)
{
    int below = p->shape.rank - 1 - axis;
    bool elided = p->shown.dims[axis] < p->shape.dims[axis];
    qi_text_put(&p->text, "[");
    for (int64_t i = 0; i < p->shown.dims[axis] + elided; i++) {
        bool gap = elided && i == p->options.edge_items;
        qi_text word = {0};
        if (below && i)
            new_line(p, below - 1, axis + 1);
        if (gap)
            qi_text_put(below ? &p->text : &word, "...");
        else if (below)
            add_axis(p, axis + 1);
        else
            qi_add_element(&word, &p->numerals, *p->next++);
        if (!below)
            add_word(p, &word, i == 0);
    }
    qi_text_put(&p->text, "]");
}

static void *scoped_list(qn_context *ctx, int64_t count, size_t size)
{
    return qi_scope_own(ctx,
                        (uint64_t)count <= SIZE_MAX / size ? calloc((size_t)count, size) : NULL);
}

/* The elements that are shown, so that no others are computed. */
static qn_array edges_of(const printer *p, qn_array a)
{
    qn_context *ctx = a.context;
    int64_t count = qi_shape_size(&p->shown);
    qn_dtype dtype = qi_fit(ctx, QN_I64);
    size_t size = qi_types[dtype].size;
    char *places = scoped_list(ctx, count, size);
    for (int64_t i = 0; places && i < count; i++) {
        int64_t rest = i, place = 0, stride = 1;
        for (int axis = p->shape.rank - 1; axis >= 0; axis--) {
            int64_t index = rest % p->shown.dims[axis];
            index += index >= p->options.edge_items ? p->shape.dims[axis] - p->shown.dims[axis] : 0;
            place += index * stride;
            stride *= p->shape.dims[axis];
            rest /= p->shown.dims[axis];
        }
        qi_scalar_store((qi_scalar){dtype, place}, places + (size_t)i * size);
    }
    qn_array positions = qn_from_host(ctx, dtype, QN_SHAPE(count), places, (size_t)count * size);
    return qi_wrap(ctx, qi_node_gather(qi_read(ctx, a), qi_read(ctx, positions)));
}

static void add_array(printer *p, qn_array a)
{
    qn_context *ctx = a.context;
    p->shown = p->shape = qn_shape_of(a);
    int64_t size = qi_shape_size(&p->shape);
    if (size == 0) {
        qi_text_put(&p->text, "[]");
        return;
    }
    for (int axis = 0; size > p->options.threshold && axis < p->shape.rank; axis++)
        p->shown.dims[axis] = qi_min(p->shape.dims[axis], 2 * (int64_t)p->options.edge_items);
    int64_t count = qi_shape_size(&p->shown);
    qi_scalar weak;
    qn_dtype dtype = qi_weak_value(a, &weak) ? weak.dtype : qn_dtype_of(a);
    size_t bytes = qi_types[dtype].size;
    char *elements = ctx->status ? NULL : scoped_list(ctx, count, bytes);
    qi_scalar *values = elements ? scoped_list(ctx, count, sizeof *values) : NULL;
    if (!values ||
        qn_to_host(count < size ? edges_of(p, a) : a, dtype, elements, (size_t)count * bytes))
        return;
    for (int64_t i = 0; i < count; i++)
        values[i] = qi_scalar_load(dtype, elements + (size_t)i * bytes);

    int precision = p->options.precision ? (int)qi_max(p->options.precision, 0)
                    : p->shape.rank      ? 8
                                         : INT_MAX;
    if (p->shape.rank == 0) {
        qi_add_single(&p->text, values[0], precision);
        return;
    }
    p->numerals = qi_numerals_for(values, (size_t)count, precision);
    p->next = values;
    add_axis(p, 0);
}

static bool format(const char *operation, qn_array a, const qn_format_options *options,
                   qi_text *text)
{
    qn_context *ctx = a.context;
    printer p = {.next = NULL};
    qi_compound call;
    if (!qi_begin(&call, ctx, operation))
        return false;
    if (qi_read_options(ctx, &p.options, sizeof p.options, options)) {
        p.options.line_width = p.options.line_width > 0 ? p.options.line_width : 75;
        p.options.edge_items = p.options.edge_items > 0 ? p.options.edge_items : 3;
        p.options.threshold = p.options.threshold > 0 ? p.options.threshold : 1000;
        const qi_sparse_hooks *sparse = qi_sparse_hooks_of(a);
        int digits = p.options.precision ? (int)qi_max(p.options.precision, 0) : INT_MAX;
        if (sparse)
            sparse->format(a, digits, &p.text);
        else
            add_array(&p, a);
    }
    if (p.text.failed)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    qi_end(&call, qi_no_array(ctx));
    if (ctx->status)
        qi_text_free(&p.text);
    *text = p.text;
    return !ctx->status;
}

const char *qn_format(qn_array a, const qn_format_options *options)
{
    qi_text text;
    return format(__func__, a, options, &text) ? qi_scope_own_text(a.context, &text) : "";
}

qn_status qn_print(qn_array a)
{
    qi_text text;
    if (format(__func__, a, NULL, &text)) {
        if (puts(qi_text_string(&text)) < 0)
            qi_raise(a.context, QN_ERROR_FILE, "cannot write to standard output");
        qi_text_free(&text);
    }
    return qi_status(a.context);
}
