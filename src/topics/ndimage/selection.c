/* The primitive that picks one element of each window. A median takes a selection network in a
 * small window, and bisection in a large one. */
#include "topics/ndimage/selection.h"

#include "array/primitive.h"
#include "topics/common/kernels.h"
#include "topics/ndimage/selection_gradient.h"

#include <math.h>

extern const char qi_cl_ndimage_selection[];

enum {
    LARGEST_NETWORK = 49,  /* elements; a larger one leaves the registers, and compiles slowly */
    CHUNK_ELEMENTS = 4096, /* of a row, for a work-item on a CPU */
    MOST_WINDOW_AXES = 8   /* longer than 1; each costs the kernel two arguments */
};

/* A window as the kernel sees it: only its axes that are longer than 1. */
typedef struct window_axes {
    int count;
    int64_t lengths[MOST_WINDOW_AXES], strides[MOST_WINDOW_AXES];
    int64_t size;
} window_axes;

static window_axes axes_of(const int64_t *window, const qi_layout *source)
{
    window_axes axes = {.size = 1};
    for (int axis = 0; axis < source->shape.rank; axis++) {
        if (window[axis] == 1)
            continue;
        axes.lengths[axes.count] = window[axis];
        axes.strides[axes.count++] = source->strides[axis];
        axes.size *= window[axis];
    }
    return axes;
}

/* Defines the parameters that place rows and windows, and the macros that use them. */
static void write_places(qi_text *source, int row_axes, const window_axes *window)
{
    qi_text_put(source, "#define PLACE_PARAMETERS");
    for (int i = 0; i < row_axes; i++)
        qi_text_add(source, " index_t rows%d, index_t pitch%d,", i, i);
    for (int i = 0; i < window->count; i++)
        qi_text_add(source, " int length%d, index_t stride%d,", i, i);
    qi_text_put(source, "\n#define MOVE_TO_ROW(from, row)");
    for (int i = row_axes - 1; i > 0; i--)
        qi_text_add(source, " from += row %% rows%d * pitch%d; row /= rows%d;", i, i, i);
    if (row_axes > 0)
        qi_text_put(source, " from += row * pitch0;");
    qi_text_put(source, "\n#define FOR_EACH_TAP");
    for (int i = 0; i < window->count; i++)
        qi_text_add(source, " for (int tap%d = 0; tap%d < length%d; tap%d++)", i, i, i, i);
    qi_text_put(source, "\n#define TAP_OFFSET (0");
    for (int i = 0; i < window->count; i++)
        qi_text_add(source, " + tap%d * stride%d", i, i);
    qi_text_put(source, ")\n#define TAP_NUMBER ");
    for (int i = 0; i < window->count; i++)
        qi_text_put(source, "(");
    qi_text_put(source, "0");
    for (int i = 0; i < window->count; i++)
        qi_text_add(source, " * length%d + tap%d)", i, i);
    qi_text_put(source, "\n");
}

typedef struct comparator {
    uint8_t low, high;
    bool is_needed;
} comparator;

/* Batcher's odd-even merge sort, for any count. Gives the number of comparators. */
static int sorting_network(int count, comparator *network)
{
    int total = 0;
    for (int run = 1; run < count; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int start = gap % run; start + gap < count; start += 2 * gap)
                for (int i = start; i < start + gap && i + gap < count; i++)
                    if (i / (2 * run) == (i + gap) / (2 * run))
                        network[total++] = (comparator){(uint8_t)i, (uint8_t)(i + gap), false};
    return total;
}

/* Defines NETWORK, which reads a window into v0, v1, ... and orders as much of it as decides
 * MEDIAN. */
static void write_network(qi_text *source, const window_axes *window)
{
    int count = (int)window->size;
    qi_text_add(source, "#define MEDIAN v%d\n#define NETWORK", count / 2);
    for (int tap = 0; tap < count; tap++) {
        qi_text_add(source, " \\\n    READ(v%d, %d, 0", tap, tap);
        for (int i = window->count - 1, rest = tap; i >= 0; rest /= (int)window->lengths[i--])
            qi_text_add(source, " + %d * stride%d", rest % (int)window->lengths[i], i);
        qi_text_put(source, ");");
    }
    comparator network[LARGEST_NETWORK * LARGEST_NETWORK / 2];
    bool matters[LARGEST_NETWORK] = {false};
    int total = sorting_network(count, network);
    matters[count / 2] = true;
    for (int i = total - 1; i >= 0; i--) {
        comparator *pair = &network[i];
        pair->is_needed = matters[pair->low] || matters[pair->high];
        matters[pair->low] = matters[pair->high] = pair->is_needed;
    }
    for (int i = 0; i < total; i++)
        if (network[i].is_needed)
            qi_text_add(source, " \\\n    ORDER(v%d, v%d);", network[i].low, network[i].high);
    qi_text_put(source, "\n");
}

/* Defines what bisection needs: the unsigned keys that are as wide as the elements. */
static void write_keys(qi_text *source, qn_dtype dtype, int lanes)
{
    const char *key = qi_types[qi_dtype_find('u', qi_types[dtype].size)].value;
    int width = lanes > 1 ? lanes : 0;
    qi_text_add(source, "typedef %s key;\ntypedef %s%.0d keys;\ntypedef int%.0d counts;\n", key,
                key, width, width);
    qi_text_add(source, "#define AS_VECTOR as_%s%.0d\n#define TO_KEYS convert_%s%.0d\n",
                qi_types[dtype].value, width, key, width);
    qi_text_add(source, "#define TO_COUNTS convert_int%.0d\n#define IS_SIGNED %d\n", width,
                qi_is_signed(dtype));
}

static qn_array launch(qn_array a, const qi_window_selection *selection, const qi_buffer *footprint)
{
    const int64_t *lengths = selection->window;
    qn_context *ctx = a.context;
    qn_dtype dtype = qn_dtype_of(a);
    qn_shape shape = qn_shape_of(a);
    bool wide = qi_is_wide(2 * qi_shape_size(&shape));
    qi_layout rows;
    qi_layout_dense(&rows, &shape);
    window_axes window = axes_of(lengths, &rows);

    /* The windows' first elements lie in rows without gaps, as long as the axes allow. */
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] -= lengths[axis] - 1;
    rows.shape = shape;
    qi_layout_simplify(&rows);
    int row_axes = rows.shape.rank;
    int64_t size = qi_shape_size(&shape), row_length = 1;
    if (row_axes > 0 && rows.strides[row_axes - 1] == 1)
        row_length = rows.shape.dims[--row_axes];
    int lanes = qi_image_lanes(ctx, dtype);
    lanes = row_length < lanes ? 1 : lanes;
    int span = ctx->device.tuning.chunks ? CHUNK_ELEMENTS : 1;
    int64_t pieces = qi_max(1, row_length / span), items = size / row_length * pieces;

    qi_image_launch run;
    qi_image_launch_begin(&run, dtype, lanes, wide);
    qi_text_add(&run.preamble, "#define SPAN %d\n#define STATISTIC %d\n#define HAS_FOOTPRINT %d\n",
                span, (int)selection->statistic, footprint != NULL);
    write_places(&run.preamble, row_axes, &window);
    if (selection->statistic == QI_WINDOW_MEDIAN && window.size <= LARGEST_NETWORK)
        write_network(&run.preamble, &window);
    else if (selection->statistic == QI_WINDOW_MEDIAN)
        write_keys(&run.preamble, dtype, lanes);

    for (int i = 0; i < row_axes; i++) {
        qi_arg_index(&run.args, rows.shape.dims[i], wide);
        qi_arg_index(&run.args, rows.strides[i], wide);
    }
    for (int i = 0; i < window.count; i++) {
        qi_arg_int(&run.args, (int32_t)window.lengths[i]);
        qi_arg_index(&run.args, window.strides[i], wide);
    }
    qi_arg_index(&run.args, items, wide);
    qi_arg_index(&run.args, pieces, wide);
    qi_arg_index(&run.args, row_length, wide);
    qi_arg_int(&run.args, (int32_t)window.size);
    if (footprint) {
        qi_arg_input(&run.args, footprint);
        qi_arg_scalar(&run.args, qi_nearest_value(-INFINITY, dtype));
        qi_arg_scalar(&run.args, qi_nearest_value(INFINITY, dtype));
    }
    return qi_image_launch_run(&run, qi_cl_ndimage_selection, "select_in_windows", a, &shape,
                               items);
}

static void box_body(qn_context *ctx, const void *selection, const qn_array *inputs,
                     qn_array *outputs)
{
    (void)ctx;
    outputs[0] = launch(inputs[0], selection, NULL);
}

static void footprint_body(qn_context *ctx, const void *selection, const qn_array *inputs,
                           qn_array *outputs)
{
    qi_buffer *footprint = qi_elements_of(inputs[1]);
    outputs[0] = footprint ? launch(inputs[0], selection, footprint) : qi_no_array(ctx);
    qi_buffer_release(footprint);
}

static const qi_primitive IN_BOX = {"median_filter", QI_FUSION_OPAQUE, .body = box_body,
                                    .vjp = qi_select_in_windows_vjp};
static const qi_primitive IN_FOOTPRINT = {"footprint_filter", QI_FUSION_OPAQUE,
                                          .body = footprint_body, .vjp = qi_select_in_windows_vjp};

qn_array qi_select_in_windows(qn_array a, const qi_window_selection *selection,
                              const qn_array *footprint)
{
    qn_context *ctx = a.context;
    qi_spec spec = {qn_dtype_of(a), qn_shape_of(a)};
    if (ctx->status)
        return qi_no_array(ctx);
    int long_axes = 0;
    int64_t size = 1;
    for (int axis = 0; axis < spec.shape.rank; axis++) {
        spec.shape.dims[axis] -= selection->window[axis] - 1;
        long_axes += selection->window[axis] > 1;
        size *= selection->window[axis];
    }
    if (long_axes > MOST_WINDOW_AXES)
        qi_raise(ctx, QN_ERROR_LIMIT,
                 "a median's window, or a footprint, spans at most %d axes, not %d",
                 MOST_WINDOW_AXES, long_axes);
    /* Bisection walks the window once for each bit, and its outer loops count too. */
    int64_t walks = selection->statistic == QI_WINDOW_MEDIAN ? 8 * qi_types[spec.dtype].size : 0;
    if (!ctx->status)
        qi_check_turns(ctx, 2 * size * (walks + 1 + (footprint != NULL)));
    const qn_array inputs[] = {a, footprint ? *footprint : a};
    return qi_apply_for_one(footprint ? &IN_FOOTPRINT : &IN_BOX, selection, sizeof *selection,
                            inputs, footprint ? 2 : 1, spec);
}
