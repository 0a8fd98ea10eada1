/* Runs qn_check in child processes, so that a driver that crashes or hangs costs only one check. */
#ifndef QUERN_CLI_CHECK_PROCESS_H
#define QUERN_CLI_CHECK_PROCESS_H

#include <quern/quern.h>

typedef struct check_job {
    const char *selector;
    uint32_t families;
    long timeout; /* in seconds, for one check; 0 for none */
    /* These are called in the parent: the first once, and the others for each check. */
    void (*on_device)(const qn_device_info *device, void *user);
    void (*on_pending)(const qn_check_result *check, void *user);
    void (*on_result)(const qn_check_result *result, void *user);
    void *user;
} check_job;

/* Gives an exit status, after a message if the checks could not all be tried. What they found goes
 * only to `on_result`. A driver does not survive a fork, so the caller must not have used OpenCL.
 */
int check_in_child_processes(const check_job *job);

#endif
