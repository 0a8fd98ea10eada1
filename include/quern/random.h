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

/* Names a sequence of random numbers. It holds no state, so two calls with the same qn_seed give
 * the same numbers. For fresh numbers, change the stream: qn_philox(seed, step) in a loop.
 * Different seeds, streams and distributions are all independent. */
typedef struct qn_seed {
    uint64_t seed;
    uint32_t stream;
    qn_generator generator;
} qn_seed;

QN_API qn_seed qn_philox(uint64_t seed, uint32_t stream);
QN_API qn_seed qn_threefry(uint64_t seed, uint32_t stream);
/* Like qn_philox or qn_threefry, where the seed and the stream are each an array of one integer.
 * They are not read on the host, so they may be inputs of a routine, with other values at each run.
 * Negative values wrap round. The result lasts as long as the innermost scope; do not read or set
 * its fields. */
QN_API qn_seed qn_seed_from(qn_array seed, qn_array stream, qn_generator generator);

/* The next four take a float type, and QN_DEFAULT_DTYPE means float32. */

/* Uniform from 0 up to but not including 1. */
QN_API qn_array qn_uniform(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed);
/* Uniform from `low` up to but not including `high`, both of which are rounded to the type. */
QN_API qn_array qn_uniform_between(qn_context *ctx, qn_dtype dtype, qn_shape shape, double low,
                                   double high, qn_seed seed);
/* Normal, with mean 0 and standard deviation 1; always finite. Devices may differ in the last
 * bits. */
QN_API qn_array qn_normal(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed);
/* Exponential, with mean 1; always finite. Devices may differ in the last bits. */
QN_API qn_array qn_exponential(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed);

/* Integers from `low` up to but not including `high`, all exactly equally likely. The values do not
 * depend on `dtype`, which is an integer type or bool; QN_DEFAULT_DTYPE means int64. */
QN_API qn_array qn_integers(qn_context *ctx, qn_dtype dtype, qn_shape shape, int64_t low,
                            int64_t high, qn_seed seed);
/* Random bits in an integer type. As uint32, which QN_DEFAULT_DTYPE means, they are the
 * generator's own words, from which qn_uniform is made. */
QN_API qn_array qn_random_bits(qn_context *ctx, qn_dtype dtype, qn_shape shape, qn_seed seed);

/* The parameters of the next three are broadcast to `shape`, and cannot be negative. An array that
 * breaks a limit is an error at the next read. A rate or a number of trials may be up to 1e15,
 * but only 2e9 on a device without int64, and 1e7 on one without float64. They use rejection
 * sampling, in which rounding can decide whether a sample is accepted. So two devices may differ in
 * a few draws, or in all of them if only one has float64. */

/* The gamma distribution with the shape parameter `a` and scale 1. QN_DEFAULT_DTYPE means float32.
 */
QN_API qn_array qn_standard_gamma(qn_array a, qn_dtype dtype, qn_shape shape, qn_seed seed);
/* Poisson's counts with the mean `rate`, as int64. */
QN_API qn_array qn_poisson(qn_array rate, qn_shape shape, qn_seed seed);
/* How many of the trials succeed, each with this chance, as int64. */
QN_API qn_array qn_binomial(qn_array trials, qn_array chance, qn_shape shape, qn_seed seed);

/* The integers 0 to `count` - 1 in a random order, as int64. It costs a sort of 64-bit keys. */
QN_API qn_array qn_permutation(qn_context *ctx, int64_t count, qn_seed seed);
/* A copy of `a` with its slices along `axis` in the order that qn_permutation gives. */
QN_API qn_array qn_shuffled(qn_array a, int axis, qn_seed seed);

typedef enum qn_choice_flags {
    QN_CHOICE_DISTINCT = 1 /* without replacement, which sorts a key for each slice */
} qn_choice_flags;

/* Draws slices of `a` along `axis` at random. In the result, the axes of `shape` replace that axis.
 * `chances` is a vector with each slice's probability, or an empty handle for equal chances. Bad
 * probabilities are an error at the next read. The draws are not independent of those that the
 * functions above make from the same seed. */
QN_API qn_array qn_choice(qn_array a, int axis, qn_shape shape, qn_array chances, uint32_t flags,
                          qn_seed seed);

#endif
