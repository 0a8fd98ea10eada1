/* The record of commands between qn_explain_begin and qn_explain_end, as a list and as a graph. */
#include "runtime/explain.h"

#include <inttypes.h>
#include <string.h>

enum { WRITERS = 1024 };

/* The command that last wrote each buffer, for as many of the latest buffers as there is room. */
typedef struct writers {
    int commands;
    uint64_t serials[WRITERS];
    int numbers[WRITERS];
} writers;

static writers *writers_of(qn_context *ctx)
{
    static const char KEY = 0;
    return qi_attached(ctx, &KEY, sizeof(writers), NULL);
}

void qi_add_bytes(qi_text *text, double bytes)
{
    static const char *const UNITS[] = {"bytes", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < QI_COUNT(UNITS); unit++)
        bytes /= 1000;
    qi_text_add(text, "%.3g %s", bytes, UNITS[unit]);
}

/* Adds lines to a quoted label of Graphviz's. */
static void add_label(qi_text *graph, const char *lines)
{
    for (; *lines; lines++) {
        if (*lines == '"' || *lines == '\\')
            qi_text_put(graph, "\\");
        qi_text_append(graph, *lines == '\n' ? "\\l" : lines, *lines == '\n' ? 2 : 1);
    }
}

static void add_edges(qi_text *graph, writers *last, const qi_arguments *args)
{
    for (int i = 0; i < args->count; i++) {
        const qi_argument *argument = &args->list[i];
        if (argument->bound.kind != QI_ARGUMENT_BUFFER || !argument->data)
            continue;
        uint64_t serial = qi_argument_buffer(argument)->serial;
        size_t at = (size_t)(serial % WRITERS);
        if (!argument->is_input) {
            last->serials[at] = serial;
            last->numbers[at] = last->commands;
            continue;
        }
        if (last->serials[at] == serial)
            qi_text_add(graph, "    command%d", last->numbers[at]);
        else
            qi_text_add(graph,
                        "    array%" PRIu64 " [shape=ellipse, label=\"array\"];\n    array%" PRIu64,
                        serial, serial);
        qi_text_add(graph, " -> command%d [label=\"", last->commands);
        qi_add_bytes(graph, (double)qi_argument_buffer(argument)->used);
        qi_text_put(graph, "\"];\n");
    }
}

/* Takes over `heading`, which is one line without its end. */
static void add_command(qn_context *ctx, qi_text *heading, const qi_arguments *args)
{
    qi_text *list = &ctx->explained_launches, *graph = &ctx->explained_graph;
    writers *last = writers_of(ctx);
    const char *note = ctx->note ? ctx->note : "";
    qi_text_put(heading, "\n");
    if (last) {
        qi_text_add(graph, "    command%d [label=\"", ++last->commands);
        add_label(graph, qi_text_string(heading));
        add_label(graph, note);
        qi_text_put(graph, "\"];\n");
    }
    if (last && args)
        add_edges(graph, last, args);
    qi_text_absorb(list, heading);
    while (*note) {
        size_t length = strcspn(note, "\n");
        qi_text_add(list, "    %.*s\n", (int)length, note);
        note += length + (note[length] == '\n');
    }
}

static void add_sizes(qi_text *text, const size_t *sizes, unsigned rank)
{
    for (unsigned i = 0; i < rank; i++)
        qi_text_add(text, "%s%zu", i ? " x " : "", sizes[i]);
}

void qi_explain_launch(qn_context *ctx, const qi_kernel *kernel, const qi_grid *grid,
                       const qi_arguments *args)
{
    qi_text line = {0};
    char heading[64];
    uint32_t id = (uint32_t)kernel->program->key.high;
    qi_text_add(&line, "launch '%s' of program %08" PRIx32 ": ", kernel->name, id);
    add_sizes(&line, grid->items, grid->rank);
    qi_text_put(&line, " work-items");
    if (grid->group[0]) {
        qi_text_put(&line, " in groups of ");
        add_sizes(&line, grid->group, grid->rank);
    }
    add_command(ctx, &line, args);
    qi_print(heading, sizeof heading, "\n/* ---- program %08" PRIx32 " ---- */\n", id);
    if (!strstr(qi_text_string(&ctx->explained_sources), heading))
        qi_text_add(&ctx->explained_sources, "%s%s", heading, kernel->program->source);
}

void qi_explain_copy(qn_context *ctx, const qi_buffer *to, const qi_buffer *from, size_t bytes)
{
    qi_text line = {0};
    qi_arguments args;
    args.count = 0;
    qi_arg_input(&args, from);
    qi_arg_buffer(&args, to);
    qi_text_put(&line, "copy ");
    qi_add_bytes(&line, (double)bytes);
    add_command(ctx, &line, &args);
}

void qi_explain_host_call(qn_context *ctx, const char *name)
{
    qi_text line = {0};
    qi_text_add(&line, "run %s, which the host directs", name);
    add_command(ctx, &line, NULL);
}

void qn_explain_begin(qn_context *ctx)
{
    writers *last = qi_enter(ctx, __func__) ? writers_of(ctx) : NULL;
    if (!last)
        return;
    memset(last, 0, sizeof *last);
    qi_text_free(&ctx->explained_launches);
    qi_text_free(&ctx->explained_sources);
    qi_text_free(&ctx->explained_graph);
    ctx->explaining = true;
}

const char *qn_explain_end(qn_context *ctx)
{
    if (ctx)
        ctx->explaining = false;
    if (!qi_enter(ctx, __func__))
        return "";
    qi_text_absorb(&ctx->explained_launches, &ctx->explained_sources);
    return qi_scope_own_text(ctx, &ctx->explained_launches);
}

const char *qn_explain_graph(qn_context *ctx)
{
    if (!qi_enter(ctx, __func__))
        return "";
    qi_text text = {.failed = ctx->explained_graph.failed};
    qi_text_add(&text, "digraph schedule {\n    node [shape=box];\n%s}\n",
                qi_text_string(&ctx->explained_graph));
    return qi_scope_own_text(ctx, &text);
}
