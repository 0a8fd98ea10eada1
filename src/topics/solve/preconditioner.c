/* The handles of preconditioners. */
#include "topics/solve/preconditioner.h"

#include <quern/elementwise.h>
#include <quern/view.h>

static const struct {
    qn_solve_flags kind;
    const char *name;
} NAMES[] = {
    {QN_PRECONDITION_DIAGONAL, "diagonal"},
    {QN_PRECONDITION_MULTIGRID, "multigrid"},
    {QN_PRECONDITION_ILU, "ilu"},
    {QN_PRECONDITION_IC, "ic"},
};

const char *qn_preconditioner_name(uint32_t kind)
{
    for (size_t i = 0; i < QI_COUNT(NAMES); i++)
        if (kind == NAMES[i].kind)
            return NAMES[i].name;
    return kind ? "unknown" : "none";
}

uint32_t qn_preconditioner_from_name(const char *name)
{
    for (size_t i = 0; name && i < QI_COUNT(NAMES); i++)
        if (qi_equal_folded(name, NAMES[i].name))
            return NAMES[i].kind;
    return 0;
}

static void destroy(qn_context *ctx, void *object)
{
    (void)ctx;
    qi_counted_release(object);
}

static const qi_handle_kind KIND = {"preconditioner", destroy};

qi_preconditioner *qi_preconditioner_get(qn_context *ctx, qn_preconditioner handle)
{
    return ctx->status ? NULL : qi_handle_get(ctx, QI_HANDLE(handle), &KIND);
}

qi_buffer *qi_upload_numbers(qn_context *ctx, const void *numbers, int64_t count, int parts,
                             qn_dtype dtype)
{
    qn_array array = qi_upload_doubles(ctx, numbers, count, parts, dtype);
    qi_node *node = qi_read(ctx, array);
    qi_buffer *buffer = node ? qi_computed(ctx, node, NULL) : NULL;
    qi_node_release(node);
    qn_free(array);
    return buffer;
}

static qi_preconditioner *build(qn_context *ctx, qn_array a, qn_solve_flags kind,
                                const qn_preconditioner_options *given)
{
    qn_preconditioner_options options;
    if (!qi_read_options(ctx, &options, sizeof options, given) || !qi_array_get_any(ctx, a))
        return NULL;
    qn_shape shape = qn_shape_of(a);
    bool is_incomplete = kind == QN_PRECONDITION_ILU || kind == QN_PRECONDITION_IC;
    if (!is_incomplete && kind != QN_PRECONDITION_MULTIGRID)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the kind is %d, and must be QN_PRECONDITION_MULTIGRID, _ILU or _IC", (int)kind);
    else if (shape.rank != 2 || shape.dims[0] != shape.dims[1])
        qi_raise(ctx, QN_ERROR_SHAPE, "a preconditioner needs a square matrix, not shape %s",
                 qi_shape_show(&shape).text);
    else if (is_incomplete && options.near_null.context)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "only multigrid takes a near-null vector");
    qn_dtype dtype = qn_dtype_of(a);
    a = qn_astype(qn_tosparse(a), qi_solve_type(ctx, dtype));
    if (ctx->status)
        return NULL;
    return is_incomplete ? qi_incomplete_build(ctx, a, kind)
                         : qi_multigrid_build(ctx, a, options.near_null);
}

qn_preconditioner qn_preconditioner_create(qn_array a, qn_solve_flags kind,
                                           const qn_preconditioner_options *options)
{
    qn_context *ctx = a.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return (qn_preconditioner){ctx};
    qi_preconditioner *built = build(ctx, a, kind, options);
    qi_end(&call, qi_no_array(ctx));
    if (ctx->status) {
        qi_counted_release((qi_counted *)built);
        return (qn_preconditioner){ctx};
    }
    qi_handle handle = qi_handle_create(ctx, &KIND, built);
    return (qn_preconditioner){handle.context, handle.slot, handle.generation};
}

/* For a vector that is complex only if the preconditioner is. */
static qn_array apply(qn_context *ctx, qi_preconditioner *self, qn_array r)
{
    qi_node *node = qi_read(ctx, qn_astype(r, self->dtype));
    qi_buffer *in = node ? qi_computed(ctx, node, NULL) : NULL;
    qi_buffer *out = in ? qi_buffer_for(ctx, self->dtype, self->rows) : NULL;
    if (out && self->rows)
        self->apply(ctx, self, in, out);
    qi_buffer_release(in);
    qi_node_release(node);
    return qi_wrap_buffer(ctx, self->dtype, &(qn_shape){1, {self->rows}}, out);
}

qn_array qn_preconditioner_apply(qn_preconditioner m, qn_array r)
{
    qn_context *ctx = m.context ? m.context : r.context;
    qi_compound call;
    if (!qi_begin(&call, ctx, __func__))
        return qi_no_array(ctx);
    qi_preconditioner *self = qi_preconditioner_get(ctx, m);
    if (!self || !qi_array_get(ctx, r))
        return qi_end(&call, qi_no_array(ctx));
    qn_shape shape = qn_shape_of(r);
    if (shape.rank != 1 || shape.dims[0] != self->rows)
        qi_raise(ctx, QN_ERROR_SHAPE, "the preconditioner takes a vector of %d, not shape %s",
                 self->rows, qi_shape_show(&shape).text);
    if (!qi_is_complex(qn_dtype_of(r)) || qi_is_complex(self->dtype))
        return qi_end(&call, apply(ctx, self, r));
    qn_array real = apply(ctx, self, qn_real(r));
    return qi_end(&call, qn_complex(real, apply(ctx, self, qn_imag(r))));
}

qn_status qn_preconditioner_describe(qn_preconditioner m, qn_preconditioner_info *info)
{
    const qi_preconditioner *self =
        qi_enter(m.context, __func__) ? qi_preconditioner_get(m.context, m) : NULL;
    if (self)
        qi_write_result(m.context, info, &self->info, sizeof self->info);
    return qn_error(m.context);
}

qn_preconditioner qn_preconditioner_keep(qn_preconditioner m)
{
    qi_handle_keep(__func__, QI_HANDLE(m), &KIND);
    return m;
}

void qn_preconditioner_free(qn_preconditioner m)
{
    qi_handle_free(__func__, QI_HANDLE(m), &KIND);
}
