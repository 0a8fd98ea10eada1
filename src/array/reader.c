/* Fuses pending work into a hand-written kernel. */
#include "array/reader.h"

#include "array/fused.h"
#include "codegen/source.h"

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
    /* Oclgrind cannot run the mark that LLVM leaves where it inlines a restrict parameter. */
    if (ctx->device.driver == QI_DRIVER_OCLGRIND)
        qi_text_put(&reader->source, "#define restrict\n");
    qi_write_reader(plan, steps, count, &reader->source);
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
