/* Joins a reader and an epilogue into the start of a kernel's source and arguments. */
#include "topics/common/template.h"

enum { LEAST_EPILOGUE_BYTES = 24 };

bool qi_template_open(qi_template *kernel, qn_array input, int read_width, int64_t result_size,
                      int write_width)
{
    qn_context *ctx = input.context;
    kernel->source = kernel->reader.source = kernel->epilogue.source = (qi_text){0};
    kernel->args.count = kernel->reader.buffer_count = kernel->epilogue.buffer_count = 0;
    qi_node *node = qi_read(ctx, input);
    if (!node)
        return false;
    kernel->wide = qi_is_wide(qi_max(node->size, result_size));
    /* The reader leaves room for an epilogue that only stores. */
    bool ok = qi_reader_open_as(ctx, &kernel->reader, "read", &node, 1, read_width,
                                QI_OWN_ARGUMENT_BYTES + LEAST_EPILOGUE_BYTES);
    qi_node_release(node);
    if (!ok || !qi_epilogue_open(ctx, &kernel->epilogue, write_width,
                                 QI_OWN_ARGUMENT_BYTES + qi_fused_bytes(&kernel->reader)))
        return false;
    qi_text_put(&kernel->source, "#define READER_PARAMETERS READ_PARAMETERS\n"
                                 "#define READER_ARGUMENTS READ_ARGUMENTS\n");
    qi_text_absorb(&kernel->source, &kernel->reader.source);
    qi_text_absorb(&kernel->source, &kernel->epilogue.source);
    qi_add_index_types(&kernel->source, kernel->wide);
    qi_arg_fused(&kernel->args, &kernel->reader);
    qi_arg_fused(&kernel->args, &kernel->epilogue);
    return true;
}

void qi_template_close(qi_template *kernel)
{
    qi_reader_close(&kernel->epilogue);
    qi_reader_close(&kernel->reader);
    qi_text_free(&kernel->source);
}
