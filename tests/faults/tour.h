/* The parts of the program that fails each allocation and each OpenCL call in turn. */
#ifndef QUERN_FAULTS_TOUR_H
#define QUERN_FAULTS_TOUR_H

#include <quern/quern.h>

/* A small job in one module: a formula over the inputs in stops.c, or a function. */
typedef struct stop {
    const char *name;
    const char *formula;
    qn_array (*function)(qn_context *ctx, const char *folder);
    enum {
        BUILT_ALREADY, /* it runs in a sibling of a context that holds its programs */
        BUILT_AFRESH,  /* in a sibling that must compile them */
        OPENED_AFRESH  /* in a context of its own, with a disk cache */
    } start;
    const char *library; /* one that the job is sent through, as qn_explain_end names it */
} stop;

extern const stop STOPS[];
extern const size_t STOP_COUNT;

/* `folder` is for its files. */
qn_array run_stop(const stop *job, qn_context *ctx, const char *folder);

/* Starts counting afresh, and fails the library's Nth allocation from now. 0 fails none. With
 * `lasting`, all that follow fail too. */
void fail_allocation_at(long number, bool lasting);
/* The function that has failed since then, or NULL. */
const char *failed_allocation(void);
/* The blocks and streams that the library holds. */
long live_allocations(void);

#endif
