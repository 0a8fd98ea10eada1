/* Runs qn_check in child processes, so that a driver that crashes or hangs costs only one check. */
#include "check_process.h"

#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum message_kind {
    MESSAGE_NONE,
    MESSAGE_DEVICE,
    MESSAGE_PENDING,
    MESSAGE_RESULT,
    MESSAGE_END /* the child has closed the device, and has printed any error of its own */
} message_kind;

/* What a child sends. The pointers of `check` mean nothing to the parent, so its texts follow. */
typedef struct message {
    message_kind kind;
    qn_device_info device;
    qn_check_result check;
    char family[32], name[256], inputs[64], note[512];
} message;

_Static_assert(sizeof(message) <= PIPE_BUF, "a pipe passes a message whole, or not at all");

typedef struct child {
    int pipe;
    bool found_fault;
} child;

static void post(const child *self, const message *sent)
{
    if (write(self->pipe, sent, sizeof *sent) != (ssize_t)sizeof *sent)
        _exit(EXIT_FAILED);
}

static void post_check(const child *self, message_kind kind, const qn_check_result *check)
{
    message sent = {kind, .check = *check};
    snprintf(sent.family, sizeof sent.family, "%s", check->family);
    snprintf(sent.name, sizeof sent.name, "%s", check->name);
    snprintf(sent.inputs, sizeof sent.inputs, "%s", check->inputs);
    snprintf(sent.note, sizeof sent.note, "%s", check->note);
    post(self, &sent);
}

static void post_pending(const qn_check_result *check, void *user)
{
    post_check(user, MESSAGE_PENDING, check);
}

static void post_result(const qn_check_result *result, void *user)
{
    child *self = user;
    self->found_fault |= result->outcome >= QN_CHECK_WRONG;
    post_check(self, MESSAGE_RESULT, result);
}

static int run_child(const check_job *job, size_t first, int pipe)
{
    child self = {pipe};
    /* What a driver prints must stay out of the report. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    qn_context *ctx = qn_open(job->selector);
    message opened = {MESSAGE_DEVICE, {sizeof opened.device}};
    if (qn_context_device(ctx, &opened.device) == QN_OK) {
        post(&self, &opened);
        const qn_check_options options = {sizeof options,
                                          job->families,
                                          .on_result = post_result,
                                          .user = &self,
                                          .on_pending = post_pending,
                                          .first = first};
        qn_check(ctx, &options);
    }
    /* The parent sums up the faults, since it alone has seen those of earlier children. */
    if (self.found_fault)
        qn_error_clear(ctx);
    const int status = finish(ctx, EXIT_DONE);
    post(&self, &(message){MESSAGE_END});
    return status;
}

typedef struct parent {
    const check_job *job;
    size_t reported; /* the number of checks that have a result */
    bool knows_device;
    message last; /* from the latest child */
} parent;

static void pass_on(parent *self)
{
    const check_job *job = self->job;
    message *last = &self->last;
    last->check.family = last->family;
    last->check.name = last->name;
    last->check.inputs = last->inputs;
    last->check.note = last->note;
    if (last->kind == MESSAGE_DEVICE && !self->knows_device) {
        self->knows_device = true;
        job->on_device(&last->device, job->user);
    } else if (last->kind == MESSAGE_PENDING) {
        job->on_pending(&last->check, job->user);
    } else if (last->kind == MESSAGE_RESULT) {
        self->reported++;
        job->on_result(&last->check, job->user);
    }
}

/* Passes on a child's messages until it ends. False if it falls silent instead. */
static bool follow(parent *self, int pipe)
{
    const long seconds = self->job->timeout;
    const int milliseconds = seconds > 0 && seconds < INT_MAX / 1000 ? (int)seconds * 1000 : -1;
    self->last.kind = MESSAGE_NONE;
    for (message received;;) {
        const int ready = poll(&(struct pollfd){pipe, POLLIN}, 1, milliseconds);
        if (ready < 0 && errno == EINTR)
            continue;
        if (ready <= 0)
            return false;
        if (read(pipe, &received, sizeof received) != (ssize_t)sizeof received)
            return true;
        self->last = received;
        pass_on(self);
    }
}

/* Runs one child to its end, and gives its exit status. If that end came early or by a signal, it
 * gives -1 and writes the cause into the note of the last message. */
static int supervise_child(parent *self)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail("cannot make a pipe: %s", strerror(errno));
    fflush(NULL);
    const pid_t process = fork();
    if (process == 0) {
        close(ends[0]);
        exit(run_child(self->job, self->reported, ends[1]));
    }
    if (process < 0) {
        const int status = fail("cannot start a process: %s", strerror(errno));
        close(ends[0]);
        close(ends[1]);
        return status;
    }
    close(ends[1]);
    const bool answered = follow(self, ends[0]);
    close(ends[0]);
    if (!answered)
        kill(process, SIGKILL);
    int end = 0;
    waitpid(process, &end, 0);

    char *note = self->last.note;
    const size_t room = sizeof self->last.note;
    if (!answered)
        snprintf(note, room, "the driver gave no answer in %ld s", self->job->timeout);
    else if (WIFSIGNALED(end))
        snprintf(note, room, "the process crashed (%s)", strsignal(WTERMSIG(end)));
    else if (self->last.kind != MESSAGE_END)
        snprintf(note, room, "the driver ended the process with status %d", WEXITSTATUS(end));
    else
        return WEXITSTATUS(end);
    return -1;
}

int check_in_child_processes(const check_job *job)
{
    parent self = {job};
    /* If whoever started this program ignores the signal, a child would leave no exit status. */
    (void)signal(SIGCHLD, SIG_DFL);
    for (;;) {
        const int status = supervise_child(&self);
        if (status >= 0)
            return status;
        if (self.last.kind != MESSAGE_PENDING) {
            show_progress(NULL, NULL);
            const bool opened = self.last.kind != MESSAGE_NONE;
            return fail("%s %s", self.last.note,
                        opened ? "outside any check" : "while opening the device");
        }
        self.last.kind = MESSAGE_RESULT;
        self.last.check.outcome = QN_CHECK_FAILED;
        pass_on(&self);
    }
}
