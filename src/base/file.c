/* Files that are written whole or not at all, and small files read at once. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 100 };

typedef struct descriptor_path {
    char text[40];
} descriptor_path;

static descriptor_path path_of(int descriptor)
{
    descriptor_path out;
    qi_print(out.text, sizeof out.text, "/proc/self/fd/%d", descriptor);
    return out;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Gives an unused name in the folder of output->path to the file `nameless`, or with -1 to a new
 * one. Returns the file's descriptor, or -1. */
static int name_temporary(qi_output *output, int nameless)
{
    size_t room = strlen(output->path) + 80;
    char *name = malloc(room);
    int descriptor = -1;
    for (int attempt = 0; name && descriptor < 0 && attempt < NAME_ATTEMPTS; attempt++) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        qi_print(name, room, "%.*s" QI_TEMPORARY_PREFIX "%ld-%ld-%d", folder_length(output->path),
                 output->path, (long)getpid(), (long)now.tv_nsec, attempt);
        if (nameless < 0)
            descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        else if (linkat(AT_FDCWD, path_of(nameless).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
            descriptor = nameless;
        if (descriptor < 0 && errno != EEXIST)
            break;
    }
    if (descriptor >= 0)
        output->temporary = name;
    else
        free(name);
    return descriptor;
}

/* Where the system can, the file has no name until it is whole, so that a process that is killed
 * leaves nothing behind. */
static int create_temporary(qi_output *output)
{
#ifdef O_TMPFILE
    char folder[PATH_MAX + 2];
    qi_print(folder, sizeof folder, "%.*s.", folder_length(output->path), output->path);
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor >= 0 && access(path_of(descriptor).text, F_OK) == 0)
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
#endif
    return name_temporary(output, -1);
}

static bool fail_writing(qi_output *output, const char *path, qi_error *error)
{
    qi_error_write(error, errno == ENOMEM ? QN_ERROR_MEMORY : QN_ERROR_FILE, "cannot write %s: %s",
                   path, strerror(errno ? errno : EIO));
    qi_output_discard(output);
    return false;
}

bool qi_output_open(qi_output *output, const char *path, qi_error *error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    bool special = exists && !S_ISREG(old.st_mode);
    *output = (qi_output){.path = exists && !special ? realpath(path, NULL) : strdup(path),
                          .direct = special};
    if (!output->path || (exists && access(path, W_OK) != 0))
        return fail_writing(output, path, error);
    int descriptor = special ? open(path, O_WRONLY | O_CLOEXEC) : create_temporary(output);
    if (descriptor < 0)
        return fail_writing(output, path, error);
    if (exists && !special)
        (void)fchmod(descriptor, old.st_mode & 0777);
    output->stream = fdopen(descriptor, "wb");
    if (!output->stream) {
        close(descriptor);
        return fail_writing(output, path, error);
    }
    return true;
}

bool qi_output_commit(qi_output *output, bool durable, qi_error *error)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream);
    if (written && durable && !output->direct && access(output->path, F_OK) == 0)
        written = fsync(fileno(output->stream)) == 0;
    if (written && !output->direct && !output->temporary)
        written = name_temporary(output, fileno(output->stream)) >= 0;
    if (written) {
        written = fclose(output->stream) == 0;
        output->stream = NULL;
    }
    if (!written || (output->temporary && rename(output->temporary, output->path) != 0))
        return fail_writing(output, output->path, error);
    free(output->temporary);
    free(output->path);
    *output = (qi_output){0};
    return true;
}

void qi_output_discard(qi_output *output)
{
    if (output->stream)
        (void)fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    *output = (qi_output){0};
}

bool qi_file_read(const char *path, size_t limit, qi_text *contents, qi_error *error)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return qi_error_set(error, QN_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    char piece[16384];
    size_t total = 0, count;
    while (total <= limit && (count = fread(piece, 1, sizeof piece, stream)) > 0) {
        qi_text_append(contents, piece, count);
        total += count;
    }
    int reason = ferror(stream) ? errno : 0;
    (void)fclose(stream);
    if (reason)
        return qi_error_set(error, QN_ERROR_FILE, "cannot read %s: %s", path, strerror(reason));
    if (total > limit)
        return qi_error_set(error, QN_ERROR_LIMIT, "%s is longer than %zu bytes", path, limit);
    return !contents->failed || qi_error_set(error, QN_ERROR_MEMORY, "no memory to read %s", path);
}

bool qi_make_folders(const char *path)
{
    char *copy = *path ? strdup(path) : NULL;
    if (!copy)
        return false;
    for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(copy, 0700);
        *slash = '/';
    }
    free(copy);
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}
