/* Applies the matrix, its adjoint or the preconditioner to a solve's vectors. */
#include "schedule/evaluate.h"
#include "topics/solve/solver.h"

#include <quern/linalg.h>

extern const char qi_cl_solver_state[], qi_cl_solver_products[], qi_cl_solver_sparse[],
    qi_cl_solver_dense[];

enum {
    LANE_COLUMNS = 32, /* of a dense row, for each work-item */
    WIDEST_DENSE = 8   /* columns for each row; a wider matrix has too few rows to fill a device */
};

static qn_array multiply(qn_array x, void *matrix)
{
    return qn_matmul(*(qn_array *)matrix, x);
}

/* Other dense products go through qn_matmul, which has kernels for every layout and for CPUs. */
static bool suits_dense_kernel(qn_solver *solver, const qi_solver_map *map)
{
    const qi_array *array = qi_array_get(solver->ctx, map->matrix);
    return array && map == &solver->forward && !solver->ctx->device.tuning.chunks &&
           qi_array_dtype(array) == solver->dtype && qi_layout_is_dense(&array->layout) &&
           solver->columns > 0 && solver->columns <= WIDEST_DENSE * solver->rows;
}

static void take_matrix(qn_solver *solver, qi_solver_map *map)
{
    qn_context *ctx = solver->ctx;
    qi_text *source = &map->source;
    if (qn_is_sparse(map->matrix)) {
        map->kind = QI_MAP_SPARSE;
        if (qi_multiplier_open(ctx, &map->sparse, map->matrix, solver->dtype, 1))
            qi_multiplier_source(&map->sparse, source);
        qi_text_put(source, qi_cl_solver_sparse);
    } else if (suits_dense_kernel(solver, map)) {
        qi_node *node = qi_read(ctx, map->matrix);
        map->kind = QI_MAP_DENSE;
        map->dense = node ? qi_computed(ctx, node, NULL) : NULL;
        qi_node_release(node);
        qi_text_put(source, qi_cl_solver_dense);
    } else {
        map->callback = multiply;
        map->user = &map->matrix;
    }
}

void qi_open_map(qn_solver *solver, qi_solver_map *map, const char *name)
{
    qn_context *ctx = solver->ctx;
    qi_text *source = &map->source;
    map->name = name;
    map->kind = QI_MAP_CALLBACK;
    qi_add_numbers_source(source, ctx, solver->dtype);
    qi_text_add(source, "#define HISTORY %d\n#define EPSILON %s\n", QI_HISTORY,
                qi_types[solver->dtype].component == QN_F32 ? "FLT_EPSILON" : "DBL_EPSILON");
    qi_text_put(source, qi_cl_solver_state);
    qi_text_put(source, solver->method->source);
    qi_text_put(source, qi_cl_solver_products);
    if (map->matrix.generation && !ctx->status)
        take_matrix(solver, map);
    if (!source->failed || qi_fail_memory(ctx))
        map->key = qi_hash_string((qi_hash){0}, source->data);
}

void qi_close_map(qi_solver_map *map)
{
    qi_multiplier_close(&map->sparse);
    qi_buffer_release(map->dense);
    qi_text_free(&map->source);
}

void qi_check_given(qn_context *ctx, const char *name, qn_array y, int64_t length, qn_dtype dtype)
{
    if (!qi_array_get(ctx, y))
        return;
    qn_shape given = qn_shape_of(y), needed = QN_SHAPE(length);
    if (!qi_shape_equal(&given, &needed))
        qi_raise(ctx, QN_ERROR_SHAPE, "the %s gave shape %s, where %s is needed", name,
                 qi_shape_show(&given).text, qi_shape_show(&needed).text);
    else if (qi_is_complex(qn_dtype_of(y)) && !qi_is_complex(dtype))
        qi_raise(ctx, QN_ERROR_TYPE,
                 "the %s gave %s for a real system; make b or the operator's dtype complex", name,
                 qi_types[qn_dtype_of(y)].name);
}

/* A reference to a buffer with what the callback makes of x. */
static qi_buffer *call(qn_solver *solver, const qi_solver_map *map, const qi_product *product)
{
    qn_context *ctx = solver->ctx;
    qn_array x = qi_lend(solver, product->x);
    const qi_place place = ctx->place;
    ctx->place.pinned = map->callback == multiply;
    qn_array y = map->callback(x, map->user);
    ctx->place = place;

    qi_check_given(ctx, map->name, y, qi_vector_length(solver, product->y), solver->dtype);
    qi_node *node = qi_node_cast(qi_read(ctx, y), solver->dtype);
    qi_buffer *result =
        !ctx->status && (node || qi_fail_memory(ctx)) ? qi_computed(ctx, node, NULL) : NULL;
    qi_node_release(node);
    qn_scope_reset(solver->scratch);
    qi_reclaim(solver, product->x);
    return result;
}

/* `y` is the vector to write, if any. */
static void start_arguments(qn_solver *solver, const qi_product *product, int y, const qi_buffer *x,
                            qi_arguments *args)
{
    qi_solver_arguments(solver, args, product->step, qi_vector_length(solver, product->y));
    qi_arg_buffer(args, qi_vector(solver, y));
    qi_arg_buffer(args, qi_vector(solver, product->plus));
    qi_arg_buffer(args, qi_vector(solver, product->against));
    qi_arg_int(args, product->blends);
    for (int i = 0; i < solver->method->own_vectors; i++)
        qi_arg_buffer(args, product->own ? qi_vector(solver, product->own[i]) : NULL);
    qi_arg_buffer(args, x);
}

static void take_given(qn_solver *solver, const qi_product *product, int y, const qi_buffer *x,
                       int factors)
{
    qi_arguments args;
    start_arguments(solver, product, y, x, &args);
    qi_arg_buffer(&args, qi_vector(solver, factors));
    qi_solver_launch(solver, &solver->forward, "solver_given",
                     qi_groups_for(solver->ctx, qi_vector_length(solver, product->y)),
                     product->step, &args);
}

/* A result that nothing else holds becomes the vector, which saves writing it again. Kernels read
 * it only until the device halts, after which it may be anything. */
static void take_callback(qn_solver *solver, const qi_solver_map *map, const qi_product *product)
{
    qi_buffer *result = call(solver, map, product);
    bool adopts = result && !product->blends && result->counted.references == 1 &&
                  !result->frozen && !result->pinned && !result->borrowed;
    if (adopts) {
        qi_buffer_release(solver->vectors[product->y]);
        solver->vectors[product->y] = qi_buffer_retain(result);
    }
    if (!adopts || product->step)
        take_given(solver, product, adopts ? QI_NO_VECTOR : product->y, result, QI_NO_VECTOR);
    qi_buffer_release(result);
}

static void take_sparse(qn_solver *solver, const qi_solver_map *map, const qi_product *product)
{
    qn_context *ctx = solver->ctx;
    qi_buffer *x = qi_vector(solver, product->x);
    qi_arguments args;
    start_arguments(solver, product, product->y, x, &args);
    if (!ctx->status && qi_multiplier_begin(ctx, &map->sparse, x, &args))
        qi_solver_launch(solver, map, "solver_sparse", qi_multiplier_groups(ctx, &map->sparse),
                         product->step, &args);
}

static void take_dense(qn_solver *solver, const qi_solver_map *map, const qi_product *product)
{
    int64_t lanes = qi_min(solver->ctx->device.tuning.group_size,
                           qi_max(qi_power_below(solver->columns / LANE_COLUMNS),
                                  qi_min(qi_power_below(solver->columns), 16)));
    qi_arguments args;
    start_arguments(solver, product, product->y, qi_vector(solver, product->x), &args);
    qi_arg_buffer(&args, map->dense);
    qi_arg_int(&args, (int32_t)solver->columns);
    qi_arg_int(&args, (int32_t)lanes);
    qi_solver_launch(solver, map, "solver_dense", qi_groups_for(solver->ctx, solver->rows * lanes),
                     product->step, &args);
}

void qi_apply_map(qn_solver *solver, const qi_solver_map *map, qi_product product)
{
    if (qi_is_idle(solver))
        return;
    if (!map || map->kind == QI_MAP_DIAGONAL)
        take_given(solver, &product, product.y, qi_vector(solver, product.x),
                   map ? QI_INVERSE : QI_NO_VECTOR);
    else if (map->kind == QI_MAP_CALLBACK)
        take_callback(solver, map, &product);
    else if (map->kind == QI_MAP_SPARSE)
        take_sparse(solver, map, &product);
    else
        take_dense(solver, map, &product);
}

int qi_precondition(qn_solver *solver, qi_product product)
{
    if (!solver->preconditioner.kind)
        return product.x;
    qi_apply_map(solver, &solver->preconditioner, product);
    return product.y;
}
