/* Graph nodes that draw words and bounded integers from a generator. */
#include "topics/random/draw.h"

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

bool qi_draw_check(const qi_draw *draw, qn_dtype dtype)
{
    qn_generator generator = draw->seed.generator;
    return qi_check_new(draw->ctx, &dtype, &draw->shape) &&
           (generator == QN_PHILOX || generator == QN_THREEFRY ||
            qi_fail(draw->ctx, QN_ERROR_ARGUMENT,
                    "%d is no generator; make the seed with qn_philox or qn_threefry",
                    (int)generator));
}

static qi_node *argument(qn_dtype dtype, uint64_t value)
{
    return qi_node_argument(qi_scalar_uint(value), dtype);
}

static qn_array drawn(const qi_draw *draw, const qi_op *rows, qn_dtype dtype, int number,
                      uint64_t range)
{
    if (draw->ctx->status)
        return qi_no_array(draw->ctx);
    const qi_op *op = &rows[draw->seed.generator];
    qi_node *inputs[QI_MAX_OPERANDS] = {
        argument(QN_U32, draw->seed.seed), argument(QN_U32, draw->seed.seed >> 32),
        argument(QN_U32, draw->seed.stream), argument(QN_U32, (uint64_t)draw->purpose + number),
        range ? argument(dtype, range) : NULL};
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
