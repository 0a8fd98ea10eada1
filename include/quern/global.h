/* Global arrays: arrays whose rows are split over the contexts of several ranks. This is the layer
 * that quern/cluster.h is built on, and it knows nothing of MPI. Use it only to bring a transport
 * of your own.
 *
 * A global array is an ordinary handle with the shape of the whole. Lazy operations, gradients and
 * routines take it, and every rank must do the same with it, in the same order. Whatever computes
 * one is collective. An operation that would need all of it on one rank is refused by name. */
#ifndef QUERN_GLOBAL_H
#define QUERN_GLOBAL_H

#include <quern/types.h>

typedef struct qn_message {
    int32_t rank;
    bool outgoing;
    void *data;
    size_t bytes;
} qn_message;

/* The first four give NaN if any value is NaN. Complex values are ordered by real part first.
 * The last three are bitwise, and get only integers. */
typedef enum qn_allreduce_op {
    QN_ALLREDUCE_SUM = 0,
    QN_ALLREDUCE_PROD = 1,
    QN_ALLREDUCE_MIN = 2,
    QN_ALLREDUCE_MAX = 3,
    QN_ALLREDUCE_NANMIN = 4,
    QN_ALLREDUCE_NANMAX = 5,
    QN_ALLREDUCE_AND = 6,
    QN_ALLREDUCE_OR = 7,
    QN_ALLREDUCE_XOR = 8
} qn_allreduce_op;

/* How a context reaches the other ranks. Set `size` to sizeof(qn_communicator).
 *
 * Every rank calls the two functions in the same order, unless it has an error. `tag` is a hash of
 * what the call is for, so ranks with different tags are out of step. To fail, raise an error on
 * the context. */
typedef struct qn_communicator {
    size_t size;
    int32_t rank, rank_count;
    const double *shares; /* of the rows of a new array, for each rank; they add up to 1 */
    /* Sends and receives. Between two ranks, messages match in their order. */
    void (*exchange)(uint64_t tag, const qn_message *messages, size_t count, void *user);
    /* Replaces `count` values by their combination over the ranks that have values, with the same
     * bits on each. The type is int64, uint64, float64 or complex128. */
    void (*allreduce)(uint64_t tag, qn_allreduce_op op, qn_dtype dtype, void *values, size_t count,
                      bool has_values, void *user);
    void *user;
} qn_communicator;

/* Call it once, before the functions below. It copies the struct and the shares. */
QN_API qn_status qn_context_set_communicator(qn_context *ctx, const qn_communicator *communicator);

/* Collective. The global array of which rank r has the rows from starts[r] up to starts[r + 1] as
 * `local`, dense or sparse. If `starts` is NULL, every rank has all of it. */
QN_API qn_array qn_global_from_local(qn_array local, const int64_t *starts);

/* Collective. The reverse, for `count` arrays. Their messages are sent now, and the work within the
 * rank stays lazy. `starts` receives rank_count + 1 numbers for each, of which the first is -1 if
 * every rank has all of it. `locals` may be the list `arrays`.
 *
 * A view of an array from qn_global_from_local gives a view of its `local` if no row changes rank.
 * Otherwise it gives a copy, which qn_global_from_local brings up to date and qn_global_assign
 * writes through. Any other write to that copy makes the array that it shows invalid. */
QN_API qn_status qn_global_to_local(const qn_array *arrays, size_t count, qn_array *locals,
                                    int64_t *starts);

/* Collective. Gives rank r a copy of the rows from bounds[2 * r] up to bounds[2 * r + 1] of a dense
 * array. Rows outside the array are those at its other end. */
QN_API qn_array qn_global_rows(qn_array a, const int64_t *bounds);

/* Collective. qn_assign to the array that `local` and `starts` make. */
QN_API qn_status qn_global_assign(qn_array local, const int64_t *starts, qn_array value);

#endif
