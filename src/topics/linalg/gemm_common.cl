/* What the kernels of matrix products share: reading the factors and writing the result.
 *
 * The preamble says how each factor lies in memory:
 *   LEFT_ALONG_DEPTH   neighbours in depth are closer than neighbouring lines
 *   LEFT_RUNS          RUN of those neighbours can be read as one vector
 *   LEFT_FUSED         it is pending work, which a reader computes
 * and the same for RIGHT. With HALVES, the buffers hold float16. Each function that takes `is_left`
 * is inlined with a constant there. */

#pragma OPENCL FP_CONTRACT ON

#define RUN LANES /* elements in a vector */
#define INLINE static inline __attribute__((always_inline))

#if HALVES
typedef half datum;
#else
typedef real datum;
#endif

#if !LEFT_FUSED
#define LEFT_PARAMETERS global const datum *left_data
#define LEFT_ARGUMENTS left_data
#endif
#if !RIGHT_FUSED
#define RIGHT_PARAMETERS global const datum *right_data
#define RIGHT_ARGUMENTS right_data
#endif
#define SOURCE_PARAMETERS LEFT_PARAMETERS, RIGHT_PARAMETERS
#define SOURCES LEFT_ARGUMENTS, RIGHT_ARGUMENTS

#if WRITES_PARTIALS
#define WRITER_PARAMETERS global element *partials
#define WRITER_ARGUMENTS partials
#define WRITE_ELEMENT(at, value) (partials[at] = (value))
#define WRITE_VECTOR(at, values) (*(global vector *)(partials + (at)) = (values))
#else
#define WRITE_ELEMENT(at, value) write0(WRITER_ARGUMENTS, at, AS_RESULT(value))
#define WRITE_VECTOR(at, values) write0_wide(WRITER_ARGUMENTS, at, AS_RESULTS(values))
#endif

/* Both factors, and how their product is cut along its depth. */
#define PRODUCT_PARAMETERS                                                                     \
    index_t left_offset, index_t rows, index_t row_stride, index_t left_step,                  \
        index_t left_outer, index_t left_inner, index_t right_offset, index_t columns,         \
        index_t column_stride, index_t right_step, index_t right_outer, index_t right_inner,   \
        index_t depth, index_t batches, index_t inner_batches, int span
#define PRODUCT_ARGUMENTS                                                                       \
    left_offset, rows, row_stride, left_step, left_outer, left_inner, right_offset, columns,     \
        column_stride, right_step, right_outer, right_inner, depth, batches, inner_batches, span

/* A vector at the address of any real. PoCL compiles vload and vstore several times as slowly. */
typedef vector __attribute__((aligned(sizeof(real)))) loose_vector;

typedef union {
    vector whole;
    element at[RUN];
} run;

/* A matrix, counted in elements. A line is a row on the left and a column on the right. */
typedef struct {
    index_t start, line_stride, depth_stride;
} factor;

INLINE bool lies_along_depth(bool is_left)
{
    return is_left ? LEFT_ALONG_DEPTH : RIGHT_ALONG_DEPTH;
}

INLINE bool has_runs(bool is_left)
{
    return is_left ? LEFT_RUNS : RIGHT_RUNS;
}

INLINE index_t position_in(factor matrix, bool is_left, index_t line, index_t k)
{
    if (!has_runs(is_left))
        return matrix.start + line * matrix.line_stride + k * matrix.depth_stride;
    if (lies_along_depth(is_left))
        return matrix.start + line * matrix.line_stride + k;
    return matrix.start + line + k * matrix.depth_stride;
}

/* NULL for a factor that is fused. */
INLINE global const datum *data_of(SOURCE_PARAMETERS, bool is_left)
{
#if !LEFT_FUSED
    if (is_left)
        return left_data;
#endif
#if !RIGHT_FUSED
    if (!is_left)
        return right_data;
#endif
    return 0;
}

INLINE element read_element(SOURCE_PARAMETERS, bool is_left, index_t at)
{
#if LEFT_FUSED
    if (is_left)
        return AS_ELEMENT(left0(LEFT_ARGUMENTS, at));
#endif
#if RIGHT_FUSED
    if (!is_left)
        return AS_ELEMENT(right0(RIGHT_ARGUMENTS, at));
#endif
    global const datum *data = data_of(SOURCES, is_left);
#if HALVES
    return vload_half(0, data + at);
#elif PARTS == 2
    return vload2(0, data + 2 * at);
#else
    return data[at];
#endif
}

INLINE float4 from_halves(uint2 bits)
{
    return vload_half4(0, (private const half *)&bits);
}

/* Only CPUs read a run of a buffer at any position. Otherwise `at` is a multiple of RUN. */
INLINE vector read_run(SOURCE_PARAMETERS, bool is_left, index_t at)
{
#if LEFT_FUSED
    if (is_left)
        return AS_VECTOR(left0_wide(LEFT_ARGUMENTS, at));
#endif
#if RIGHT_FUSED
    if (!is_left)
        return AS_VECTOR(right0_wide(RIGHT_ARGUMENTS, at));
#endif
    global const datum *data = data_of(SOURCES, is_left) + PARTS * at;
#if HALVES && QI_CHUNKS
    return vload_half16(0, data);
#elif HALVES
    return from_halves(*(global const uint2 *)data);
#elif QI_CHUNKS
    return *(global const loose_vector *)data;
#else
    return *(global const vector *)data;
#endif
}

/* Divides `*number`, and gives the remainder. Division is slow, and most quotients here are 0. */
INLINE index_t take_digit(index_t *number, index_t base)
{
    index_t whole = *number;
    *number = whole < base ? 0 : (index_t)((uindex_t)whole / (uindex_t)base);
    return whole - *number * base;
}

/* One tile of one result, over one part of the depth. */
typedef struct {
    factor left, right;
    index_t matrix, first_row, first_column;
    index_t corner; /* its first position in the result */
    int height, width, length;
} task;

/* Past the last task, `length` is 0. */
INLINE task task_at(index_t number, int tile_rows, int tile_columns, PRODUCT_PARAMETERS)
{
    task at;
    at.first_column =
        take_digit(&number, (columns + tile_columns - 1) / tile_columns) * tile_columns;
    at.first_row = take_digit(&number, (rows + tile_rows - 1) / tile_rows) * tile_rows;
    at.matrix = number;
    index_t outer = take_digit(&number, batches), inner = take_digit(&outer, inner_batches);
    index_t start = number * span;
    at.left = (factor){left_offset + outer * left_outer + inner * left_inner +
                           at.first_row * row_stride + start * left_step,
                       row_stride, left_step};
    at.right = (factor){right_offset + outer * right_outer + inner * right_inner +
                            at.first_column * column_stride + start * right_step,
                        column_stride, right_step};
    at.corner = (at.matrix * rows + at.first_row) * columns + at.first_column;
    at.height = min(rows - at.first_row, (index_t)tile_rows);
    at.width = min(columns - at.first_column, (index_t)tile_columns);
    at.length = max(min(depth - start, (index_t)span), (index_t)0);
    return at;
}

/* Writes the first `count` of a run, or all of it. With WHOLE_RUNS, rows are made of whole runs. */
#define WRITE_RUN(position, values, count)                            \
    do {                                                              \
        if (WHOLE_RUNS) {                                             \
            WRITE_VECTOR(position, (values).whole);                   \
        } else {                                                      \
            for (int lane = 0; lane < RUN; lane++)                    \
                if (lane < (count))                                   \
                    WRITE_ELEMENT((position) + lane, (values).at[lane]); \
        }                                                             \
    } while (0)

