/* The record of launches between qn_explain_begin and qn_explain_end. */
#include "runtime/explain.h"

#include <inttypes.h>
#include <string.h>

static void add_sizes(qi_text *text, const size_t *sizes, unsigned rank)
{
    for (unsigned i = 0; i < rank; i++)
        qi_text_add(text, "%s%zu", i ? " x " : "", sizes[i]);
}

void qi_explain_launch(qn_context *ctx, const qi_kernel *kernel, const qi_grid *grid)
{
    qi_text *launches = &ctx->explained_launches;
    char heading[64];
    uint32_t id = (uint32_t)kernel->program->key.high;
    qi_text_add(launches, "launch '%s' of program %08" PRIx32 ": ", kernel->name, id);
    add_sizes(launches, grid->items, grid->rank);
    qi_text_put(launches, " work-items");
    if (grid->group[0]) {
        qi_text_put(launches, " in groups of ");
        add_sizes(launches, grid->group, grid->rank);
    }
    qi_text_put(launches, "\n");
    qi_print(heading, sizeof heading, "\n/* ---- program %08" PRIx32 " ---- */\n", id);
    if (!strstr(qi_text_string(&ctx->explained_sources), heading))
        qi_text_add(&ctx->explained_sources, "%s%s", heading, kernel->program->source);
}

void qn_explain_begin(qn_context *ctx)
{
    if (!qi_enter(ctx, __func__))
        return;
    qi_text_free(&ctx->explained_launches);
    qi_text_free(&ctx->explained_sources);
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
