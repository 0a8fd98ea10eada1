/* Hands a fuzzer's input to parsers that take strings, streams or paths. */
#include "support.h"

#include "base/dtype.h"
#include "io/npy_header.h"

#include <quern/context.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void broken_promise(const char *condition)
{
    fprintf(stderr, "this does not hold: %s\n", condition);
    abort();
}

void require_reason(const qi_error *error)
{
    REQUIRE(error->status != QN_OK && *error->message);
}

char *as_string(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    REQUIRE(text);
    return memcpy(text, data, size);
}

FILE *as_stream(const uint8_t *data, size_t size)
{
    FILE *stream = size ? fmemopen((void *)data, size, "rb") : fopen("/dev/null", "rb");
    REQUIRE(stream);
    return stream;
}

static char link_path[64];

static void remove_link(void)
{
    unlink(link_path);
}

const char *as_file(const uint8_t *data, size_t size, const char *extension)
{
    static int file = -1;
    if (file < 0) {
        char target[40];
        file = memfd_create("input", 0);
        snprintf(target, sizeof target, "/proc/self/fd/%d", file);
        snprintf(link_path, sizeof link_path, "input-%ld%s", (long)getpid(), extension);
        REQUIRE(symlink(target, link_path) == 0 && atexit(remove_link) == 0);
    }
    REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    return link_path;
}

qn_context *fuzz_context(uint64_t memory_limit)
{
    static qn_context *ctx;
    if (!ctx)
        ctx = qn_open_with(&(qn_context_options){
            sizeof(qn_context_options), .memory_limit = memory_limit, .flags = QN_NO_DISK_CACHE});
    REQUIRE(qn_error(ctx) == QN_OK);
    return ctx;
}

void end_run(qn_scope scope)
{
    qn_status status = qn_error(scope.context);
    if (status == QN_ERROR_BUILD || status == QN_ERROR_DEVICE || status == QN_ERROR_HANDLE)
        broken_promise(qn_error_message(scope.context));
    REQUIRE(!status || *qn_error_message(scope.context));
    qn_error_clear(scope.context);
    qn_scope_end(scope);
}

void read_npy(qi_source *source)
{
    qi_npy_header header;
    qi_error error = {0};
    if (!qi_npy_read_header(source, &header, &error)) {
        require_reason(&error);
        return;
    }
    int64_t bytes = qi_shape_size(&header.shape) * qi_types[header.dtype].size;
    REQUIRE(bytes <= source->left);
    void *elements = malloc((size_t)bytes + 1);
    REQUIRE(elements);
    if (!qi_npy_read_elements(source, &header, elements, (size_t)bytes, &error))
        require_reason(&error);
    free(elements);
}
