/* The functions of formulas that make and convert arrays of indices. */
#include "formula/core/arguments.h"

#include <quern/index_arrays.h>
#include <quern/rearrange.h>

static qn_array run_unravel_index(qi_call *call)
{
    qn_array indices[QN_MAX_RANK];
    const qn_shape shape = qi_shape_at(call, 1);
    qn_unravel_index(qi_array_at(call, 0), shape, indices);
    return qi_give_tuple(call, indices, shape.rank);
}

static qn_array run_ravel_multi_index(qi_call *call)
{
    size_t count;
    const qn_array *indices = qi_rows_at(call, 0, &count);
    const qn_shape shape = qi_shape_at(call, 1);
    qn_index_mode mode = (qn_index_mode)qi_choice_at(call, 2, "raise|wrap|clip");
    if (count != (size_t)shape.rank)
        qi_raise(call->ctx, QN_ERROR_SHAPE, "%zu arrays of indices do not fit %d axes", count,
                 shape.rank);
    return call->ctx->status ? qi_no_array(call->ctx) : qn_ravel_multi_index(indices, shape, mode);
}

static qn_array run_indices(qi_call *call)
{
    const qn_shape shape = qi_shape_at(call, 0);
    qn_dtype dtype = qi_dtype_at(call, 1);
    if (!qi_flag_at(call, 2))
        return qn_indices(call->ctx, dtype, shape);
    qn_array grids[QN_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        grids[axis] = qn_arange_int(call->ctx, dtype, 0, shape.dims[axis], 1);
    qn_meshgrid(grids, (size_t)shape.rank, QN_MESHGRID_IJ | QN_MESHGRID_SPARSE, grids);
    return qi_give_tuple(call, grids, shape.rank);
}

static qn_array run_ix(qi_call *call)
{
    size_t count;
    qn_array *vectors = qi_arrays_at(call, 0, &count);
    qn_ix_(vectors, count, vectors);
    return qi_give_tuple(call, vectors, (int)count);
}

static qn_array run_tri(qi_call *call)
{
    return qn_tri(call->ctx, qi_dtype_at(call, 3), qi_int_at(call, 0),
                  qi_int_at(call, qi_given(call, 1)), qi_int_at(call, 2));
}

enum { LOWER, UPPER };

static qn_array run_triangle(qi_call *call)
{
    qn_array indices[2];
    (call->function->variant == UPPER ? qn_triu_indices : qn_tril_indices)(
        call->ctx, qi_int_at(call, 0), qi_int_at(call, qi_given(call, 2) ? 2 : 0),
        qi_int_at(call, 1), indices);
    return qi_give_tuple(call, indices, 2);
}

static qn_array run_diag_indices(qi_call *call)
{
    qn_array indices[QN_MAX_RANK];
    int count = qi_axis_at(call, 1);
    if (count < 0 || count > QN_MAX_RANK) {
        qi_raise(call->ctx, QN_ERROR_LIMIT, "an array has from 0 to %d axes", QN_MAX_RANK);
        return qi_no_array(call->ctx);
    }
    qn_diag_indices(call->ctx, qi_int_at(call, 0), indices, (size_t)count);
    return qi_give_tuple(call, indices, count);
}

static const qi_function FUNCTIONS[] = {
    {"unravel_index", "indices, shape", "the tuple of indices for places in row order",
     run_unravel_index},
    {"ravel_multi_index", "multi_index, dims, mode='raise'",
     "the places in row order for a tuple of indices", run_ravel_multi_index},
    {"indices", "dimensions, dtype=None, sparse=False", "each element's index along each axis",
     run_indices},
    {"ix_", "*args", "the tuple that indexes the crossings of the vectors", run_ix},
    {"tri", "N, M=None, k=0, dtype=None", "ones on and below diagonal k", run_tri},
    {"tril_indices", "n, k=0, m=None", "the rows and the columns that tril keeps", run_triangle,
     .variant = LOWER},
    {"triu_indices", "n, k=0, m=None", "the rows and the columns that triu keeps", run_triangle,
     .variant = UPPER},
    {"diag_indices", "n, ndim=2", "the tuple that indexes the diagonal", run_diag_indices},
};

const qi_topic qi_topic_index_arrays = {"Arrays of indices", FUNCTIONS, QI_COUNT(FUNCTIONS)};
