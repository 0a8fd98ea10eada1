/* Keeps a context's most recently used tables. */
#include "topics/common/tables.h"

#include "runtime/transfer.h"

#include <stdlib.h>

enum { MOST_TABLES = 64, SHARE_OF_MEMORY = 16 };

typedef struct entry {
    qi_table_key key;
    qi_counted *table;
    size_t bytes;
} entry;

/* The most recently used comes last. */
typedef struct shelf {
    entry entries[MOST_TABLES];
    int count;
    uint64_t bytes;
} shelf;

static void release_tables(void *attached)
{
    const shelf *tables = attached;
    for (int i = 0; i < tables->count; i++)
        qi_counted_release(tables->entries[i].table);
}

static shelf *shelf_of(qn_context *ctx)
{
    static const char key;
    return qi_attached(ctx, &key, sizeof(shelf), release_tables);
}

static entry take_out(shelf *tables, int index)
{
    entry taken = tables->entries[index];
    tables->count--;
    tables->bytes -= taken.bytes;
    for (int i = index; i < tables->count; i++)
        tables->entries[i] = tables->entries[i + 1];
    return taken;
}

static qi_counted *put_last(shelf *tables, entry added)
{
    tables->entries[tables->count++] = added;
    tables->bytes += added.bytes;
    added.table->references++;
    return added.table;
}

static bool is_same(const qi_table_key *a, const qi_table_key *b)
{
    return a->fill == b->fill && a->dtype == b->dtype && a->length == b->length &&
           a->variant == b->variant;
}

/* A reference to what is kept under this key, or NULL with no error. */
static qi_counted *find(qn_context *ctx, qi_table_key key)
{
    shelf *tables = shelf_of(ctx);
    for (int i = tables ? tables->count - 1 : -1; i >= 0; i--)
        if (is_same(&tables->entries[i].key, &key))
            return put_last(tables, take_out(tables, i));
    return NULL;
}

/* Keeps a reference of its own. The tables longest unused make room. */
static bool keep(qn_context *ctx, qi_table_key key, qi_counted *table, size_t bytes)
{
    shelf *tables = shelf_of(ctx);
    uint64_t room = ctx->pool.memory_limit / SHARE_OF_MEMORY;
    if (!tables || bytes > room)
        return tables != NULL;
    while (tables->count == MOST_TABLES || tables->bytes + bytes > room) {
        qi_counted *oldest = take_out(tables, 0).table;
        /* A cached schedule would keep its memory. */
        if (oldest->references > 1)
            qi_forget_schedules(ctx);
        qi_counted_release(oldest);
    }
    put_last(tables, (entry){key, table, bytes});
    return true;
}

static qi_buffer *upload(qn_context *ctx, const qi_table_key *key, uint64_t bytes)
{
    qi_buffer *buffer = qi_buffer_create_lasting(ctx, bytes, "tables");
    char *contents = buffer ? calloc(1, (size_t)bytes) : NULL;
    if (contents) {
        key->fill(contents, key);
        qi_upload(ctx, buffer, 0, contents, (size_t)bytes);
        free(contents);
    } else if (buffer) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    }
    if (!ctx->status)
        return buffer;
    qi_buffer_release(buffer);
    return NULL;
}

qi_buffer *qi_kept_table(qn_context *ctx, qi_table_key key, uint64_t bytes)
{
    qi_buffer *buffer = (qi_buffer *)find(ctx, key);
    if (buffer || ctx->status)
        return buffer;
    buffer = upload(ctx, &key, bytes);
    if (!buffer || keep(ctx, key, &buffer->counted, buffer->bytes))
        return buffer;
    qi_buffer_release(buffer);
    return NULL;
}
