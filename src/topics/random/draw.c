/* Graph nodes that draw words and bounded integers from a generator. */
#include "topics/random/draw.h"

#include <quern/elementwise.h>
#include <stdlib.h>

#include <quern/elementwise.h>

extern const char qi_cl_generators[];

/* A row for each qn_generator. The operands are the seed's halves, the stream, the purpose, any
 * range, and the positions. */
#define ROWS(name, arity, flag, function, last)                            \
    {                                                                      \
        {"philox_" name,                                                   \
         arity,                                                            \
         .cost = QI_COST_FUNCTION,                                         \
         .flags = (flag),                                                  \
         .integer = function "(0, (uint2)($0, $1), $2, $3, " last ")",     \
         .library = qi_cl_generators},                                     \
            {"threefry_" name,                                             \
             arity,                                                        \
             .cost = QI_COST_FUNCTION,                                     \
             .flags = (flag),                                              \
             .integer = function "(1, (uint2)($0, $1), $2, $3, " last ")", \
             .library = qi_cl_generators},                                 \
    }

static const qi_op WORDS[] = ROWS("words", 5, QI_OP_BATCHED, "words_V", "$4");
static const qi_op BELOW[] = ROWS("below", 6, QI_OP_BATCHED, "below_V", "$4, $5");
static const qi_op BELOW_WIDE[] = ROWS("below_wide", 6, 0, "below_wide_T", "$4, $5");

qn_seed qn_philox(uint64_t seed, uint32_t stream)
{
    return (qn_seed){seed, stream, QN_PHILOX};
}

qn_seed qn_threefry(uint64_t seed, uint32_t stream)
{
    return (qn_seed){seed, stream, QN_THREEFRY};
}

/* Marks the generator of a seed whose `seed` is the slot and generation of its words' handle. */
enum { IN_ARRAYS = 1 << 16 };

/* The low and high halves of the seed, and the stream, as uint32. */
typedef struct seed_words {
    qi_node *nodes[3];
} seed_words;

static void destroy_words(qn_context *ctx, void *object)
{
    (void)ctx;
    for (int i = 0; i < 3; i++)
        qi_node_release(((seed_words *)object)->nodes[i]);
    free(object);
}

static const qi_handle_kind SEED_KIND = {"seed", destroy_words};

static qi_node *word_of(qn_array number, bool is_high)
{
    qn_context *ctx = number.context;
    if (!qi_status(ctx) && (!qi_is_integer(qn_dtype_of(number)) || qn_size(number) != 1))
        qi_raise(ctx, QN_ERROR_TYPE, "a seed and a stream must each be a single integer");
    bool is_weak = qn_is_weak(number);
    if (is_high && !is_weak && qi_types[qn_dtype_of(number)].size < 8)
        return qi_node_argument(qi_scalar_int(0), QN_U32);
    if (is_high)
        number = qn_right_shift(number, qi_literal(ctx, qi_scalar_int(32)));
    if (is_weak)
        number = qn_bitwise_and(number, qi_literal(ctx, qi_scalar_int(UINT32_MAX)));
    return qi_node_reshape(qi_node_cast(qi_read_weak(ctx, number), QN_U32), &(qn_shape){0});
}

qn_seed qn_seed_from(qn_array seed, qn_array stream, qn_generator generator)
{
    qn_context *ctx = qi_either_context(seed, stream);
    qi_compound call;
    if (!qi_begin_with(&call, ctx, __func__, seed, stream))
        return (qn_seed){0};
    seed_words *words = malloc(sizeof *words);
    if (words)
        *words = (seed_words){{word_of(seed, false), word_of(seed, true), word_of(stream, false)}};
    if (!words || !words->nodes[0] || !words->nodes[1] || !words->nodes[2])
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    qi_end(&call, qi_no_array(ctx));
    qi_handle handle = words ? qi_handle_create(ctx, &SEED_KIND, words) : (qi_handle){0};
    return (qn_seed){(uint64_t)handle.slot << 32 | handle.generation, 0,
                     (qn_generator)(generator | IN_ARRAYS)};
}

bool qi_draw_check(const qi_draw *draw, qn_dtype dtype)
{
    int generator = (int)draw->seed.generator & ~IN_ARRAYS;
    return qi_check_new(draw->ctx, &dtype, &draw->shape) &&
           (generator == QN_PHILOX || generator == QN_THREEFRY ||
            qi_fail(draw->ctx, QN_ERROR_ARGUMENT,
                    "%d is no generator; make the seed with qn_philox or qn_threefry", generator));
}

static qi_node *argument(qn_dtype dtype, uint64_t value)
{
    return qi_node_argument(qi_scalar_uint(value), dtype);
}

static qn_array drawn(const qi_draw *draw, const qi_op *rows, qn_dtype dtype, int number,
                      uint64_t range)
{
    const qn_seed *seed = &draw->seed;
    const qi_handle handle = {draw->ctx, (uint32_t)(seed->seed >> 32), (uint32_t)seed->seed};
    const seed_words *words =
        seed->generator & IN_ARRAYS ? qi_handle_get(draw->ctx, handle, &SEED_KIND) : NULL;
    if (draw->ctx->status)
        return qi_no_array(draw->ctx);
    const qi_op *op = &rows[seed->generator & ~IN_ARRAYS];
    const uint64_t values[] = {seed->seed, seed->seed >> 32, seed->stream};
    qi_node *inputs[QI_MAX_OPERANDS] = {[3] = argument(QN_U32, (uint64_t)draw->purpose + number),
                                        range ? argument(dtype, range) : NULL};
    for (int i = 0; i < 3; i++)
        inputs[i] = words ? qi_node_broadcast(qi_node_retain(words->nodes[i]), &draw->shape)
                          : argument(QN_U32, values[i]);
    inputs[op->arity - 1] =
        qi_node_position(qi_shape_size(&draw->shape) > INT32_MAX ? QN_I64 : QN_I32, &draw->shape);
    return qi_wrap(draw->ctx, qi_node_op(op, dtype, &draw->shape, inputs));
}

qn_array qi_draw_words(const qi_draw *draw, int number)
{
    return drawn(draw, WORDS, QN_U32, number, 0);
}

qn_array qi_draw_wide_words(const qi_draw *draw)
{
    qn_array high = qn_left_shift(qn_astype(qi_draw_words(draw, 0), QN_U64),
                                  qi_literal(draw->ctx, qi_scalar_int(32)));
    return qn_bitwise_or(high, qi_draw_words(draw, 1));
}

qn_array qi_draw_below(const qi_draw *draw, uint64_t range)
{
    if (range <= UINT32_MAX)
        return drawn(draw, BELOW, QN_U32, 0, range);
    return range - 1 == UINT32_MAX ? qi_draw_words(draw, 0)
                                   : drawn(draw, BELOW_WIDE, QN_U64, 0, range);
}
