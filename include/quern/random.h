/* Random arrays, which are pure functions of a seed and a stream.
 *
 * An element depends only on those two and on its position in row order, so a slice has the same
 * values whether or not the rest is computed. The arrays are lazy, and take no memory where they
 * fuse. Uniforms and integers have the same bits on every device. */
#ifndef QUERN_RANDOM_H
#define QUERN_RANDOM_H

#include <quern/types.h>

typedef enum qn_generator {
    QN_PHILOX = 0,  /* Philox4x32-10 */
    QN_THREEFRY = 1 /* Threefry4x32-20, which needs no multiplier */
} qn_generator;

/* Names a sequence. It holds no state: the same value gives the same numbers again, and another
 * seed or stream gives independent ones. So do different distributions from one value. */
typedef struct qn_seed {
    uint64_t seed;
    uint32_t stream;
    qn_generator generator;
} qn_seed;

QN_API qn_seed qn_philox(uint64_t seed, uint32_t stream);
QN_API qn_seed qn_threefry(uint64_t seed, uint32_t stream);
/* The same sequence for a seed and a stream that are single integers in arrays, which are not read
 * on the host. So they may be inputs of a routine, with other values at each run. A negative one
 * wraps round. The result lasts as long as the innermost scope, and its fields have no meaning. */
QN_API qn_seed qn_seed_from(qn_array seed, qn_array stream, qn_generator generator);

/* These take a float type, and QN_DEFAULT_DTYPE means float32. */

/* Even steps from 0 up to and without 1. */
QN_API qn_array qn_uniform(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed);
/* From `low` up to and without `high`, both rounded to the type. */
QN_API qn_array qn_uniform_between(qn_context *ctx, qn_dtype dtype, qn_shape shape, double low,
                                   double high, qn_seed seed);
/* Mean 0 and deviation 1; always finite. Devices may differ in the last bits. */
QN_API qn_array qn_normal(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed);
/* Mean 1; always finite. Devices may differ in the last bits. */
QN_API qn_array qn_exponential(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed);

/* From `low` up to and without `high`, each exactly as likely. The values do not depend on the
 * type, which is an integer type or bool; QN_DEFAULT_DTYPE means int64. */
QN_API qn_array qn_integers(qn_context *ctx, qn_dtype dtype, qn_shape shape, int64_t low,
                            int64_t high, qn_seed seed);
/* Random bits in an integer type. As uint32, which QN_DEFAULT_DTYPE means, they are the
 * generator's own words, from which qn_uniform is made. */
QN_API qn_array qn_random_bits(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed);

/* 0 up to `count` in a random order, as int64. It sorts 64-bit keys, at the call. */
QN_API qn_array qn_permutation(qn_context *ctx, int64_t count, qn_seed seed);
/* The slices of `a` along `axis` in that order. */
QN_API qn_array qn_shuffled(qn_array a, int axis, qn_seed seed);

typedef enum qn_choice_flags {
    QN_CHOICE_DISTINCT = 1 /* without replacement, which sorts a key for each slice */
} qn_choice_flags;

/* Slices of `a` along `axis`, drawn at random; the axes of `shape` take that one's place. Each is
 * as likely as the others, unless `chances` is a vector of probabilities and not an empty handle.
 * The device checks those. The draws are made from those of the functions above for the same seed.
 */
QN_API qn_array qn_choice(qn_array a, int axis, qn_shape shape, qn_array chances, uint32_t flags,
                          qn_seed seed);

#endif
