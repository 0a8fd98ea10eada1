/* Sparse arrays: making their handles, and getting at their parts. */
#include "topics/sparse/matrix.h"

#include "runtime/schedule.h"
#include "topics/sparse/entries.h"
#include "topics/sparse/sharded.h"

#include <quern/view.h>
#include <stdlib.h>

typedef struct matrix {
    qi_sparse head;
    qi_pattern *pattern;
    qi_node *transposed_values; /* made at first use */
    uint64_t transposed_in;     /* the serial of the recording that they belong to, or 0 */
} matrix;

static void destroy(qi_counted *counted)
{
    matrix *stored = (matrix *)counted;
    qi_pattern_release(stored->pattern);
    qi_node_release(stored->transposed_values);
    free(stored);
}

/* Blocks are dealt for one device, so the other context builds its own pattern. */
static qn_array share(qn_array a, qn_context *to)
{
    qi_compound call;
    if (a.context == to)
        return qi_own_handle(a);
    if (!qi_begin(&call, to, to->place.operation))
        return qi_no_array(to);
    qn_scope borrowed = qn_scope_begin(a.context);
    qn_array offsets = qn_share(qn_sparse_offsets(a), to);
    qn_array columns = qn_share(qn_sparse_columns(a), to);
    qn_array values = qn_share(qn_sparse_values(a), to);
    qn_scope_end(borrowed);
    return qi_end(&call, qn_sparse_from_csr(qn_shape_of(a), offsets, columns, values));
}

static const qi_sparse_hooks HOOKS = {
    qi_sparse_elementwise, qi_sparse_convert,     qi_sparse_diagonal, share,
    qi_sparse_format,      qi_sparse_slice,       qi_sparse_index,    qi_sparse_pick,
    qi_sparse_band,        qi_sparse_partial_sums};

qn_array qi_sparse_wrap(qn_context *ctx, qi_pattern *pattern, qn_array values)
{
    qi_node *node = pattern ? qi_read(ctx, values) : NULL;
    if (!node)
        return qi_no_array(ctx);
    qn_shape shape = QN_SHAPE(pattern->count);
    if (node->layout.shape.rank && !qi_shape_equal(&node->layout.shape, &shape)) {
        qi_raise(ctx, QN_ERROR_SHAPE, "the values have shape %s, and the matrix stores %d entries",
                 qi_shape_show(&node->layout.shape).text, pattern->count);
        qi_node_release(node);
        return qi_no_array(ctx);
    }
    /* Products read the values from a buffer of their own, which scalars and views never get. */
    node = qi_node_broadcast(node, &shape);
    if (node && (node->kind == QI_NODE_SCALAR || node->kind == QI_NODE_VIEW))
        node = qi_node_copy(node);
    qn_array result = qi_wrap(ctx, node);
    qi_array *array = qi_array_get(ctx, result);
    matrix *stored = array ? qi_host_list(ctx, 0, sizeof *stored) : NULL;
    if (!stored) {
        qn_free(result);
        return qi_no_array(ctx);
    }
    *stored = (matrix){{{1, destroy}, &HOOKS}, qi_pattern_retain(pattern)};
    array->storage->sparse = &stored->head;
    array->layout = (qi_layout){QN_SHAPE(pattern->rows, pattern->columns), .strides = {1, 0}};
    array->read_only = true;
    return result;
}

static matrix *stored_matrix(qn_context *ctx, qn_array a, qi_csr *csr, bool *transposed)
{
    const qi_array *array = qi_array_get_any(ctx, a);
    if (!array)
        return NULL;
    matrix *stored = (matrix *)array->storage->sparse;
    if (!stored) {
        qi_raise(ctx, QN_ERROR_TYPE, "the array is dense; qn_tosparse makes a sparse matrix of it");
        return NULL;
    }
    if (array->storage->split) {
        qi_refuse_sharded(ctx, " for a sparse matrix");
        return NULL;
    }
    *csr = (qi_csr){stored->pattern, array->storage->node};
    *transposed = array->layout.strides[1];
    return stored;
}

bool qi_stored_csr_of(qn_context *ctx, qn_array a, qi_csr *csr, bool *transposed)
{
    return stored_matrix(ctx, a, csr, transposed) != NULL;
}

static qi_node *index_node(qi_buffer *buffer, int64_t count)
{
    qn_shape shape = QN_SHAPE(count);
    return qi_node_data(QN_I32, &shape, &qi_buffer_retain(buffer)->counted);
}

qn_array qi_entry_rows(qn_context *ctx, qi_pattern *pattern)
{
    struct qi_schedule *recording = ctx->recording;
    ctx->recording = NULL;
    bool ok = qi_pattern_list_rows(ctx, pattern);
    ctx->recording = recording;
    return ok ? qi_wrap(ctx, index_node(pattern->entry_rows, pattern->count)) : qi_no_array(ctx);
}

qn_array qi_entry_columns(qn_context *ctx, const qi_pattern *pattern)
{
    return qi_wrap(ctx, index_node(pattern->indices, pattern->count));
}

static bool transpose_values(qn_context *ctx, matrix *stored, qi_node *values, uint64_t serial)
{
    const qi_pattern *pattern = stored->pattern;
    if (stored->transposed_values && stored->transposed_in == serial)
        return true;
    qi_node_release(stored->transposed_values);
    stored->transposed_in = serial;
    qi_node_retain(values);
    stored->transposed_values =
        pattern->count ? qi_node_gather(values, index_node(pattern->order, pattern->count))
                       : values;
    return stored->transposed_values || qi_fail_memory(ctx);
}

bool qi_csr_of(qn_context *ctx, qn_array a, qi_csr *csr)
{
    bool transposed;
    matrix *stored = stored_matrix(ctx, a, csr, &transposed);
    if (!stored || !transposed)
        return stored != NULL;
    qi_pattern *pattern = stored->pattern;
    if (!qi_check_sparse_shape(ctx, &(qn_shape){2, {pattern->columns, pattern->rows}}))
        return false;
    /* The transpose outlives a routine that first asks for it, so it is made for good. Values from
     * a routine's body cannot be, and each routine inside that body moves them for itself. */
    struct qi_schedule *recording = ctx->recording;
    bool is_lasting = csr->values->kind == QI_NODE_DATA && !qi_buffer_of(csr->values)->recorded_in;
    uint64_t serial = recording && !is_lasting ? recording->serial : 0;
    ctx->recording = NULL;
    bool ok = qi_pattern_transpose(ctx, pattern) &&
              transpose_values(ctx, stored, csr->values, serial) &&
              (!recording || !is_lasting || qi_evaluate(ctx, &stored->transposed_values, 1));
    ctx->recording = recording;
    *csr = (qi_csr){pattern->transposed, stored->transposed_values};
    return ok;
}

bool qn_is_sparse(qn_array a)
{
    return qi_enter(a.context, __func__) && qi_array_get_as_it_is(a.context, a) &&
           qi_sparse_hooks_of(a);
}

int64_t qn_sparse_count(qn_array a)
{
    qi_csr csr;
    bool transposed;
    if (qi_is_global_sparse(a))
        return qi_global_sparse_count(a);
    return qi_enter(a.context, __func__) && qi_stored_csr_of(a.context, a, &csr, &transposed)
               ? csr.pattern->count
               : 0;
}

static bool enter_rows(const char *operation, qn_array a, qi_csr *csr)
{
    return qi_enter(a.context, operation) && qi_csr_of(a.context, a, csr);
}

qn_array qn_sparse_offsets(qn_array a)
{
    qi_csr csr;
    return enter_rows(__func__, a, &csr)
               ? qi_wrap(a.context, index_node(csr.pattern->offsets, csr.pattern->rows + 1))
               : qi_no_array(a.context);
}

qn_array qn_sparse_columns(qn_array a)
{
    qi_csr csr;
    return enter_rows(__func__, a, &csr) ? qi_entry_columns(a.context, csr.pattern)
                                         : qi_no_array(a.context);
}

qn_array qn_sparse_values(qn_array a)
{
    qi_csr csr;
    return enter_rows(__func__, a, &csr) ? qi_csr_values(a.context, &csr) : qi_no_array(a.context);
}

qn_array qn_sparse_with_values(qn_array a, qn_array values)
{
    qn_context *ctx = qi_either_context(a, values);
    qi_csr csr;
    return qi_enter(ctx, __func__) && qi_csr_of(ctx, a, &csr)
               ? qi_sparse_wrap(ctx, csr.pattern, values)
               : qi_no_array(ctx);
}
