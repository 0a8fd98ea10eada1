/* Turns a crash of the process into a message that names the kernel. A signal handler would not do:
 * drivers replace handlers, and none runs on a thread whose stack has overflowed. */
#include "run.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared by the two processes. The name is empty until the launch. */
static struct launch_note {
    char kernel[256];
    qn_grid grid;
} * note;

static bool is_crash(int signal_number)
{
    return signal_number == SIGSEGV || signal_number == SIGBUS || signal_number == SIGILL ||
           signal_number == SIGFPE || signal_number == SIGABRT || signal_number == SIGTRAP;
}

static int explain(int signal_number)
{
    if (!is_crash(signal_number)) {
        raise(signal_number); /* so that the shell sees an interrupt or a closed pipe as such */
        return 128 + signal_number;
    }
    if (!*note->kernel)
        return fail("the process crashed (%s) before the launch, most likely in the driver's "
                    "compiler; try another --device",
                    strsignal(signal_number));
    return fail("the kernel '%s' crashed the process (%s) on a grid of %s. It may reach outside an "
                "array: check the grid and the arrays' sizes, or put 'oclgrind' before this "
                "command to find the line",
                note->kernel, strsignal(signal_number),
                show_sizes(note->grid.items, note->grid.rank).text);
}

bool start_guarded(int *status)
{
    note = mmap(NULL, sizeof *note, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, the child would leave no status. */
    pid_t child = note == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        /* A kernel that never ends must not outlive a command that is killed. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return true;
    }
    int outcome;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &outcome, 0)) < 0)
        *status = fail("cannot run a process for the kernel: %s", strerror(errno));
    else
        *status = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : explain(WTERMSIG(outcome));
    return false;
}

void guard_kernel(const char *name, qn_grid grid)
{
    snprintf(note->kernel, sizeof note->kernel, "%s", name);
    note->grid = grid;
}
