/* Writes the Chrome trace that QUERN_TRACE asks for: one file for the process, with a track for
 * each context. The file is whole JSON after every command, so a program that dies still leaves
 * one. */
#include "runtime/timing.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char HEAD[] = "{\"otherData\": {\"format\": \"quern-trace\", \"version\": 1}, "
                           "\"traceEvents\": [";
static const char TAIL[] = "\n]}\n";

/* The environment is the process's, so this is too. */
static struct {
    pthread_mutex_t lock;
    char path[4096];
    long process;
    off_t length; /* without the tail */
    int tracks;
} file = {PTHREAD_MUTEX_INITIALIZER};

typedef struct track {
    qi_listener listener;
    qn_context *ctx;
    int descriptor;
    int number;
    bool is_aligned;
    uint64_t shift; /* from the device's clock to the host's */
} track;

/* The bytes of the UTF-8 character at `text`, or 0 if it is none. */
static int character_length(const unsigned char *text)
{
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    int length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    uint32_t code = *text & (0xffu >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fu);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return *text >= 0xc0 && code >= SMALLEST[length] && code <= 0x10ffff && !is_surrogate ? length
                                                                                          : 0;
}

/* The core has no JSON library, so that a small board builds it. A byte that is not UTF-8, as in a
 * name that was cut short, becomes U+FFFD. */
static void add_json_string(qi_text *text, const char *string)
{
    qi_text_put(text, "\"");
    while (*string) {
        int length = character_length((const unsigned char *)string);
        if (!length)
            qi_text_put(text, "\\ufffd");
        else if ((unsigned char)*string < ' ' || *string == '"' || *string == '\\')
            qi_text_add(text, "\\u%04x", (unsigned)*string);
        else
            qi_text_append(text, string, (size_t)length);
        string += length ? length : 1;
    }
    qi_text_put(text, "\"");
}

static void begin_entry(qi_text *text, const track *self, const char *phase, const char *name)
{
    qi_text_add(text, "\n{\"ph\": \"%s\", \"pid\": %ld, \"tid\": %d, \"name\": ", phase,
                self->ctx->process, self->number);
    add_json_string(text, name);
}

/* Frees the entry. */
static bool append(const track *self, qi_text *entry)
{
    qi_text text = {0};
    pthread_mutex_lock(&file.lock);
    qi_text_put(&text, file.length ? "," : HEAD);
    qi_text_absorb(&text, entry);
    qi_text_put(&text, TAIL);
    errno = ENOSPC;
    bool written = !text.failed && pwrite(self->descriptor, text.data, text.length, file.length) ==
                                       (ssize_t)text.length;
    int reason = text.failed ? ENOMEM : errno;
    if (written)
        file.length += (off_t)(text.length - strlen(TAIL));
    pthread_mutex_unlock(&file.lock);
    qi_text_free(&text);
    return written || qi_fail(self->ctx, QN_ERROR_FILE, "QUERN_TRACE: cannot write the trace: %s",
                              strerror(reason));
}

static void hear(qi_listener *listener, const qi_timed_command *command)
{
    track *self = (track *)listener;
    if (!self->is_aligned)
        self->shift = command->queued_at - command->queued;
    self->is_aligned = true;
    qi_text entry = {0};
    begin_entry(&entry, self, "X", command->name);
    qi_text_add(&entry,
                ", \"ts\": %.3f, \"dur\": %.3f, \"args\": {\"bytes\": %" PRIu64
                ", \"program\": \"%08" PRIx32 "\"}}",
                (double)(command->started + self->shift) / 1e3, (double)command->nanoseconds / 1e3,
                command->bytes, command->program);
    append(self, &entry);
}

static void end_track(void *state)
{
    track *self = state;
    qi_listen_stop(self->ctx, &self->listener);
    if (self->descriptor >= 0)
        close(self->descriptor);
}

/* "%p" in the name stands for the process, so that the ranks of a cluster get a file each. */
static int open_file(const char *name, int *number)
{
    char path[sizeof file.path];
    const char *mark = strstr(name, "%p");
    if (mark)
        qi_print(path, sizeof path, "%.*s%ld%s", (int)(mark - name), name, (long)getpid(),
                 mark + 2);
    else
        qi_print(path, sizeof path, "%s", name);
    pthread_mutex_lock(&file.lock);
    bool is_new = file.process != getpid() || strcmp(file.path, path) != 0;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (is_new ? O_TRUNC : 0), 0666);
    if (is_new && descriptor >= 0) {
        memcpy(file.path, path, strlen(path) + 1);
        file.process = getpid();
        file.length = 0;
    }
    *number = ++file.tracks;
    pthread_mutex_unlock(&file.lock);
    return descriptor;
}

bool qi_trace_start(qn_context *ctx)
{
    const char *name = getenv("QUERN_TRACE");
    /* A user's own queue may take no times, and the program should run all the same. */
    if (!name || !*name || !(ctx->queue_properties & QI_CL_TIMED))
        return true;
    track *self = qi_attached(ctx, &file, sizeof *self, end_track);
    if (!self)
        return false;
    *self = (track){{.hear = hear}, ctx};
    self->descriptor = open_file(name, &self->number);
    if (self->descriptor < 0)
        return qi_fail(ctx, QN_ERROR_FILE, "QUERN_TRACE: cannot write %s: %s", name,
                       strerror(errno));
    qi_text entry = {0};
    begin_entry(&entry, self, "M", "thread_name");
    qi_text_put(&entry, ", \"args\": {\"name\": ");
    add_json_string(&entry, ctx->device.info.name);
    qi_text_put(&entry, "}}");
    return append(self, &entry) && qi_listen(ctx, &self->listener);
}
