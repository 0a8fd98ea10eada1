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

/* One send or receive between this rank and another. */
typedef struct qn_rank_message {
    int32_t rank;  /* the other one */
    bool outgoing; /* true to send the bytes at `data`, and false to receive into them */
    void *data;
    size_t bytes;
} qn_rank_message;

/* How an allreduce combines the ranks' values. SUM, PROD, MIN and MAX give NaN if any value is NaN,
 * while NANMIN and NANMAX leave NaN out. Complex values are ordered by real part first. AND, OR and
 * XOR are bitwise, and get only integers. */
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
    const double *shares; /* each rank's fraction of a new array's rows; they add up to 1 */
    /* Sends and receives all the messages, and returns when they are done. The nth message that
     * one rank sends to another is the nth that the other receives from it. */
    void (*exchange)(uint64_t tag, const qn_rank_message *messages, size_t count, void *user);
    /* Replaces each of `count` values by its combination over the ranks, with the same bits on
     * every rank. A rank whose `has_values` is false contributes nothing, but gets the result. The
     * type is int64, uint64, float64 or complex128. */
    void (*allreduce)(uint64_t tag, qn_allreduce_op op, qn_dtype dtype, void *values, size_t count,
                      bool has_values, void *user);
    void *user;
} qn_communicator;

/* Connects a context to the other ranks. Call it once, before the functions below. It copies the
 * struct and the shares. */
QN_API qn_status qn_context_set_communicator(qn_context *ctx, const qn_communicator *communicator);

/* Below, `starts` is a list of rank_count + 1 numbers that says how an array is split: rank r has
 * the rows from starts[r] up to but not including starts[r + 1]. */

/* Fills `starts` with the split that the ranks' shares give a new array of that many rows. */
QN_API qn_status qn_global_starts(qn_context *ctx, int64_t rows, int64_t *starts);

/* Collective. Makes a global array from each rank's rows, `local`, which may be dense or sparse. If
 * `starts` is NULL, the array is replicated, and `local` is all of it on every rank. */
QN_API qn_array qn_global_from_local(qn_array local, const int64_t *starts);

/* Collective. Stores this rank's rows of `count` global arrays in `locals`, which may be the list
 * `arrays`. The messages that they need are sent now, and the work within the rank stays lazy.
 * `starts` receives one split after another. That of a replicated array begins with -1.
 *
 * A view of an array from qn_global_from_local gives a view of its `local` if no row changes rank.
 * Otherwise it gives a copy, which qn_global_from_local brings up to date and qn_global_assign
 * writes through. Any other write to that copy makes the array that it shows invalid. */
QN_API qn_status qn_global_to_local(const qn_array *arrays, size_t count, qn_array *locals,
                                    int64_t *starts);

/* Collective. Gives rank r a copy of the rows from bounds[2 * r] up to bounds[2 * r + 1] of a dense
 * array. The bounds may lie beyond the array, which then wraps round, as a periodic halo needs. */
QN_API qn_array qn_global_fetch_rows(qn_array a, const int64_t *bounds);

/* Collective. Like qn_assign, where the target is the global array that qn_global_from_local would
 * make of `local` and `starts`. */
QN_API qn_status qn_global_assign(qn_array local, const int64_t *starts, qn_array value);

#endif
