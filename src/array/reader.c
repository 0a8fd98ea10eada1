/* Fuses pending work into a hand-written kernel. */
#include "array/reader.h"

#include "array/fused.h"
#include "codegen/source.h"

enum { KEPT_SOURCES = 32 };

/* The sources of the latest readers. Writing one takes as long as a dozen launches. */
typedef struct sources {
    qi_hash keys[KEPT_SOURCES];
    qi_text texts[KEPT_SOURCES];
    int oldest;
} sources;

static void release_sources(void *state)
{
    for (int i = 0; i < KEPT_SOURCES; i++)
        qi_text_free(&((sources *)state)->texts[i]);
}

static const qi_text *source_of(qn_context *ctx, const qi_plan *plan, const int *steps, int count)
{
    static const char KEY = 0;
    sources *kept = qi_attached(ctx, &KEY, sizeof *kept, release_sources);
    if (!kept)
        return NULL;
    qi_hash key = qi_hash_bytes(qi_plan_key(plan), steps, (size_t)count * sizeof *steps);
    for (int i = 0; i < KEPT_SOURCES; i++)
        if (kept->texts[i].length && qi_hash_equal(kept->keys[i], key))
            return &kept->texts[i];
    qi_text *text = &kept->texts[kept->oldest];
    kept->keys[kept->oldest] = key;
    kept->oldest = (kept->oldest + 1) % KEPT_SOURCES;
    qi_text_free(text);
    /* Oclgrind cannot run the mark that LLVM leaves where it inlines a restrict parameter. */
    if (ctx->device.driver == QI_DRIVER_OCLGRIND)
        qi_text_put(text, "#define restrict\n");
    qi_write_reader(plan, steps, count, text);
    if (!text->failed)
        return text;
    qi_text_free(text);
    qi_fail_memory(ctx);
    return NULL;
}

bool qi_reader_open(qn_context *ctx, qi_reader *reader, qi_node *const *nodes, int count, int width,
                    int spare_bytes)
{
    int steps[QI_MAX_READ];
    reader->source = (qi_text){0};
    reader->buffer_count = 0;
    const qi_plan *plan = qi_plan_reader(ctx, nodes, count, width, spare_bytes, steps);
    if (!plan)
        return false;
    reader->wide = plan->shaping.wide;
    for (int i = 0; i < plan->buffer_count; i++)
        reader->buffers[reader->buffer_count++] = qi_buffer_retain((qi_buffer *)plan->buffers[i]);
    const qi_text *source = source_of(ctx, plan, steps, count);
    if (!source)
        return false;
    qi_text_append(&reader->source, source->data, source->length);
    return (!reader->source.failed || qi_fail_memory(ctx)) &&
           qi_fused_arguments(ctx, plan, &reader->args);
}

void qi_reader_close(qi_reader *reader)
{
    for (int i = 0; i < reader->buffer_count; i++)
        qi_buffer_release(reader->buffers[i]);
    reader->buffer_count = 0;
    qi_text_free(&reader->source);
}
