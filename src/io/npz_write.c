/* Writes NumPy's .npz archives. */
#include "io/npz.h"
#include "schedule/evaluate.h"

#include <quern/sparse.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 4 << 20, WRITE_BYTES = 512 << 10 };

/* A member while it is written. libzip asks for a few kilobytes at a time, so an array's elements
 * come from the device a block at a time. An array is computed only when its turn comes. */
typedef struct reader {
    qn_array array;
    qi_buffer *buffer;
    size_t offset, left; /* of the elements that are still on the device, in bytes */
    char *block;         /* all members share it */
    const char *ready;   /* the bytes to pass on next, which at first are the header */
    size_t ready_bytes;
} reader;

static bool compute(reader *self)
{
    qn_context *ctx = self->array.context;
    int64_t first = 0;
    qi_node *node = qi_read(ctx, self->array);
    if (!node)
        return false;
    self->buffer = qi_computed(ctx, node, &first);
    self->offset = (size_t)first * qi_types[node->dtype].size;
    qi_node_release(node);
    return self->buffer != NULL;
}

static bool fetch_block(reader *self)
{
    if (!self->buffer && !compute(self))
        return false;
    size_t bytes = self->left < BLOCK_BYTES ? self->left : BLOCK_BYTES;
    if (!qi_download(self->array.context, self->block, self->buffer, self->offset, bytes))
        return false;
    self->ready = self->block;
    self->ready_bytes = bytes;
    self->offset += bytes;
    self->left -= bytes;
    if (!self->left) {
        qi_buffer_release(self->buffer);
        self->buffer = NULL;
    }
    return true;
}

static bool read_member(void *state, void *data, size_t bytes, qi_error *error)
{
    reader *self = state;
    for (size_t at = 0, now; at < bytes; at += now) {
        /* The context has the true error by then, and keeps it. */
        if (!self->ready_bytes && !fetch_block(self))
            return qi_error_set(error, QN_ERROR_DEVICE, "the array could not be read");
        now = bytes - at < self->ready_bytes ? bytes - at : self->ready_bytes;
        memcpy((char *)data + at, self->ready, now);
        self->ready += now;
        self->ready_bytes -= now;
    }
    return true;
}

/* Sets up the reader of a member, and gives the member's length. */
static int64_t prepare(qn_context *ctx, const qi_npz_member *member, reader *self)
{
    qi_text start = {0};
    int64_t element_bytes = 0;
    if (member->string) {
        qi_npy_write_string(&start, member->string);
    } else if (member->pair) {
        const qn_shape two = QN_SHAPE(2);
        qi_npy_write_header(&start, QN_I64, &two);
        qi_text_append(&start, (const char *)member->pair, 2 * sizeof *member->pair);
    } else {
        qi_node *node = qi_read(ctx, member->array);
        if (!node)
            return 0;
        qi_npy_write_header(&start, node->dtype, &node->layout.shape);
        element_bytes = node->size * qi_types[node->dtype].size;
        qi_node_release(node);
    }
    *self = (reader){member->array, .left = (size_t)element_bytes, .ready_bytes = start.length};
    self->ready = qi_scope_own_text(ctx, &start);
    return (int64_t)self->ready_bytes + element_bytes;
}

void qi_npz_write(const qi_saving *saving, const qi_npz_member *members, size_t count)
{
    qn_context *ctx = saving->ctx;
    reader *readers = qi_scope_own(ctx, calloc(count, sizeof *readers));
    qi_zip_member *files = qi_scope_own(ctx, calloc(count, sizeof *files));
    char *block = qi_scope_own(ctx, malloc(BLOCK_BYTES));
    char *pending = qi_scope_own(ctx, malloc(WRITE_BYTES));
    if (!readers || !files || !block || !pending)
        return;
    /* libzip writes 8 KB at a time, and a system call for each would take most of the time. The
     * stream is closed before the scope ends. */
    (void)setvbuf(saving->stream, pending, _IOFBF, WRITE_BYTES);
    for (size_t i = 0; i < count && !ctx->status; i++) {
        qi_text name = {0};
        if (members[i].name)
            qi_text_add(&name, "%s.npy", members[i].name);
        else
            qi_text_add(&name, "arr_%zu.npy", i);
        files[i].name = qi_scope_own_text(ctx, &name);
        files[i].contents =
            (qi_source){read_member, &readers[i], prepare(ctx, &members[i], &readers[i])};
        readers[i].block = block;
    }
    qi_error error;
    bool compress = saving->options.flags & QN_SAVE_COMPRESSED;
    if (!ctx->status && !qi_zip_write(saving->stream, files, count, compress, &error))
        (void)qi_fail_in(saving, &error);
    for (size_t i = 0; i < count; i++)
        qi_buffer_release(readers[i].buffer);
}

void qi_npz_save(const qi_saving *saving)
{
    if (saving->count == 1 && !saving->names && qn_is_sparse(saving->arrays[0])) {
        qi_npz_write_sparse(saving, saving->arrays[0]);
        return;
    }
    qi_npz_member *members = qi_scope_own(saving->ctx, calloc(saving->count, sizeof *members));
    if (!members)
        return;
    for (size_t i = 0; i < saving->count; i++)
        members[i] = (qi_npz_member){saving->names ? saving->names[i] : NULL, saving->arrays[i]};
    qi_npz_write(saving, members, saving->count);
}
