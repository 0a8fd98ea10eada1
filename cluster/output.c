/* One output file that several ranks write, whole or not at all. */
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* What the other ranks need to find the file. It starts with the token, which tells it from any
 * other that a host has under that name. */
typedef struct invitation {
    uint64_t token;
    char name[sizeof((qc_output *)NULL)->name];
} invitation;

static void fail(qc_output *output)
{
    qc_raise(output->cluster, errno == ENOMEM ? QN_ERROR_MEMORY : QN_ERROR_FILE,
             "cannot write %s: %s", output->path, strerror(errno ? errno : EIO));
}

static bool on_one_host(const qn_cluster *cluster)
{
    for (int rank = 1; rank < cluster->size; rank++)
        if (strcmp(cluster->ranks[rank].host, cluster->ranks[0].host) != 0)
            return false;
    return true;
}

/* A file without a name leaves nothing behind when the job is killed. Only the ranks of this host
 * can open it, through the table of descriptors. */
static int create_nameless(const char *folder, invitation *invited)
{
#ifdef O_TMPFILE
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    (void)snprintf(invited->name, sizeof invited->name, "/proc/%ld/fd/%d", (long)getpid(),
                   descriptor);
    if (descriptor < 0 || access(invited->name, W_OK) == 0)
        return descriptor;
    close(descriptor);
#else
    (void)folder, (void)invited;
#endif
    return -1;
}

static bool resolve(qc_output *output, bool exists)
{
    if (exists)
        return access(output->path, W_OK) == 0 && realpath(output->path, output->place);
    char here[PATH_MAX] = "";
    if (*output->path != '/' && !getcwd(here, sizeof here))
        return false;
    errno = ENAMETOOLONG;
    return (size_t)snprintf(output->place, sizeof output->place, "%s%s%s", here, *here ? "/" : "",
                            output->path) < sizeof output->place;
}

static bool create(qc_output *output, invitation *invited)
{
    struct stat old;
    bool exists = stat(output->path, &old) == 0;
    output->is_stream = exists && !S_ISREG(old.st_mode);
    if (output->is_stream)
        output->descriptor = open(output->path, O_WRONLY | O_CLOEXEC);
    if (output->is_stream || !resolve(output, exists))
        return output->descriptor >= 0;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    invited->token =
        qc_step_add(qc_step_add((uint64_t)now.tv_sec, (uint64_t)now.tv_nsec), (uint64_t)getpid());
    int folder = (int)(strrchr(output->place, '/') - output->place) + 1;
    (void)snprintf(output->name, sizeof output->name, "%.*s", folder, output->place);
    if (on_one_host(output->cluster))
        output->descriptor = create_nameless(output->name, invited);
    (void)snprintf(output->name + folder, sizeof output->name - (size_t)folder,
                   ".quern-part-%016llx", (unsigned long long)invited->token);
    if (output->descriptor < 0) {
        output->descriptor = open(output->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        output->is_named = output->descriptor >= 0;
        memcpy(invited->name, output->name, sizeof invited->name);
    }
    if (output->descriptor < 0)
        return false;
    if (exists)
        (void)fchmod(output->descriptor, old.st_mode & 0777);
    qc_output_write(output, 0, &invited->token, sizeof invited->token);
    return !output->is_named || fsync(output->descriptor) == 0;
}

static void join(qc_output *output, const invitation *invited)
{
    struct stat facts;
    if (stat(invited->name, &facts) != 0 || !S_ISREG(facts.st_mode))
        return;
    int descriptor = open(invited->name, O_RDWR | O_CLOEXEC);
    uint64_t token;
    if (descriptor >= 0 && pread(descriptor, &token, sizeof token, 0) == sizeof token &&
        token == invited->token)
        output->descriptor = descriptor;
    else if (descriptor >= 0)
        close(descriptor);
}

bool qc_output_open(qc_output *output, qn_cluster *cluster, const char *path)
{
    *output = (qc_output){cluster, path, -1};
    invitation invited = {0};
    if (cluster->rank == 0 && qc_ok(cluster) && !create(output, &invited))
        fail(output);
    if (!qc_meet(cluster, qc_step("create", 0)))
        return false;
    MPI_Bcast(&invited, sizeof invited, MPI_BYTE, 0, cluster->communicator);
    if (cluster->rank)
        join(output, &invited);
    /* The token stays until all have read it. */
    return qc_meet(cluster, qc_step("join", 0));
}

void qc_output_write(qc_output *output, int64_t offset, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes && qc_ok(output->cluster);) {
        const char *rest = (const char *)data + done;
        ssize_t written = output->is_stream ? write(output->descriptor, rest, bytes - done)
                                            : pwrite(output->descriptor, rest, bytes - done,
                                                     offset + (int64_t)done);
        if (written > 0)
            done += (size_t)written;
        else if (errno != EINTR)
            fail(output);
    }
}

static bool put_in_place(qc_output *output)
{
    if (access(output->place, F_OK) == 0 && fsync(output->descriptor) != 0)
        return false;
    if (!output->is_named) {
        char link[40];
        (void)snprintf(link, sizeof link, "/proc/self/fd/%d", output->descriptor);
        if (linkat(AT_FDCWD, link, AT_FDCWD, output->name, AT_SYMLINK_FOLLOW) != 0)
            return false;
        output->is_named = true;
    }
    int closed = close(output->descriptor);
    output->descriptor = -1;
    if (closed != 0 || rename(output->name, output->place) != 0)
        return false;
    output->is_named = false;
    return true;
}

void qc_output_close(qc_output *output)
{
    qn_cluster *cluster = output->cluster;
    /* Closing is what sends the data to a file server, and reports a full one. */
    if (cluster->rank && output->descriptor >= 0 && close(output->descriptor) != 0)
        fail(output);
    bool whole = qc_meet(cluster, qc_step("written", 0));
    if (cluster->rank)
        return;
    if (whole && !output->is_stream && !put_in_place(output))
        fail(output);
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->is_named)
        unlink(output->name);
}
