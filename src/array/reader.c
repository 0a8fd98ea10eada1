/* Fuses pending work into a hand-written kernel. */
#include "array/reader.h"

#include "codegen/source.h"
#include "schedule/planner.h"

enum { KEPT_SOURCES = 32, NAME_ROOM = 32 };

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

static const qi_text *source_of(qn_context *ctx, const qi_group *group, const qi_naming *naming,
                                int count)
{
    static const char KEY = 0;
    sources *kept = qi_attached(ctx, &KEY, sizeof *kept, release_sources);
    if (!kept)
        return NULL;
    qi_hash key =
        qi_hash_bytes(qi_plan_key(&group->plan), group->steps, (size_t)count * sizeof(int));
    key = qi_hash_string(key, naming->macros);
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
    qi_write_functions(&group->plan, naming, group->steps, count, text);
    if (!text->failed)
        return text;
    qi_text_free(text);
    qi_fail_memory(ctx);
    return NULL;
}

static void start(qi_reader *reader)
{
    reader->source = (qi_text){0};
    reader->buffer_count = reader->args.count = 0;
}

/* Takes the source and the arguments from the planner's group. */
static bool take_group(qn_context *ctx, qi_reader *reader, const qi_naming *naming, int count)
{
    qi_planner *planner = qi_planner_of(ctx);
    qi_group *group = &planner->group;
    if (planner->note) {
        qi_describe_group(group, planner->note);
        ctx->note = planner->note->data;
    }
    /* Outside a schedule, nothing else notes that this work has been done once. */
    for (int i = 0; !planner->is_planning && i < group->memo_count; i++)
        group->memos[i].node->was_fused = true;
    reader->wide = group->plan.shaping.wide;
    reader->row_length = count ? 0 : qi_writer_row_length(&group->plan);
    reader->buffer_count = 1;
    if (!qi_bind_outputs(ctx, group, NULL, false, &reader->operands))
        return false;
    const qi_text *source = source_of(ctx, group, naming, count);
    if (!source)
        return false;
    qi_text_append(&reader->source, source->data, source->length);
    return (!reader->source.failed || qi_fail_memory(ctx)) &&
           qi_add_plan_arguments(ctx, &group->plan, 0, &reader->args);
}

bool qi_reader_open(qn_context *ctx, qi_reader *reader, qi_node *const *nodes, int count, int width,
                    int spare_bytes)
{
    start(reader);
    return qi_plan_reads(ctx, nodes, count, width, spare_bytes) &&
           take_group(ctx, reader, &(qi_naming){"READER", "read", ""}, count);
}

bool qi_reader_open_as(qn_context *ctx, qi_reader *reader, const char *name, qi_node *const *nodes,
                       int count, int width, int spare_bytes)
{
    char macros[NAME_ROOM] = "", prefix[NAME_ROOM];
    for (size_t i = 0; name[i] && i + 1 < sizeof macros; i++)
        macros[i] = (char)(name[i] >= 'a' && name[i] <= 'z' ? name[i] - 'a' + 'A' : name[i]);
    qi_print(prefix, sizeof prefix, "%s_", name);
    start(reader);
    return qi_plan_reads(ctx, nodes, count, width, spare_bytes) &&
           take_group(ctx, reader, &(qi_naming){macros, name, prefix}, count);
}

bool qi_epilogue_open(qn_context *ctx, qi_epilogue *epilogue, int width, int spare_bytes)
{
    start(epilogue);
    return !ctx->status && qi_plan_epilogue(ctx, width, spare_bytes) &&
           take_group(ctx, epilogue, &(qi_naming){"WRITER", "write", "writer_"}, 0);
}

void qi_reader_close(qi_reader *reader)
{
    if (reader->buffer_count)
        qi_release_operands(&reader->operands);
    reader->buffer_count = 0;
    qi_text_free(&reader->source);
}

void qi_arg_fused(qi_arguments *args, const qi_reader *fused)
{
    for (int i = 0; i < fused->args.count; i++, args->count++)
        if (args->count < QI_MAX_ARGUMENTS)
            args->list[args->count] = fused->args.list[i];
}

int qi_fused_bytes(const qi_reader *fused)
{
    int bytes = 0;
    for (int i = 0; i < fused->args.count; i++) {
        int size = (int)qi_max(4, fused->args.list[i].bound.bytes);
        bytes = ((bytes + size - 1) & -size) + size;
    }
    return (bytes + 7) & -8;
}
