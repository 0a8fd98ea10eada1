/* The sticky error: the one place that raises it, and the functions that read it. */
#include "base/memory.h"
#include "runtime/context.h"

#include <string.h>

enum { FORMULA_EXCERPT = 120 };

static bool continues_character(char c)
{
    return ((unsigned char)c & 0xc0) == 0x80;
}

static void add_formula_place(qi_text *text, const char *formula, int offset)
{
    int line = 1, column = 1, start = 0;
    for (int i = 0; i < offset; i++) {
        column += !continues_character(formula[i]);
        if (formula[i] == '\n') {
            line++;
            column = 1;
            start = i + 1;
        }
    }
    int end = offset + (int)strcspn(formula + offset, "\r\n");
    int from = start, to = end;
    if (end - start > FORMULA_EXCERPT) {
        from = (int)qi_max(start, offset - FORMULA_EXCERPT / 2);
        to = (int)qi_min(end, from + FORMULA_EXCERPT);
        while (from < offset && continues_character(formula[from]))
            from++;
        while (to < end && continues_character(formula[to]))
            to++;
    }
    qi_text_put(text, " at ");
    if (strchr(formula, '\n'))
        qi_text_add(text, "line %d, ", line);
    qi_text_add(text, "column %d of \"%s%.*s%s\"", column, from > start ? "..." : "", to - from,
                formula + from, to < end ? "..." : "");
}

/* In a formula, its place goes before the message's closing advice: "...; cure" or "... (note)". */
static void add_body(qi_text *text, const qi_place *place, const char *body)
{
    size_t cause = strlen(body);
    if (place->formula) {
        const char *advice = strstr(body, " (passed:");
        advice = advice ? advice : strstr(body, "; ");
        cause = strcspn(body, "\n");
        if (advice && (size_t)(advice - body) < cause)
            cause = (size_t)(advice - body);
    }
    qi_text_append(text, body, cause);
    if (place->formula)
        add_formula_place(text, place->formula, place->offset);
    qi_text_put(text, body + cause);
}

static const char *message_of(const qn_context *ctx)
{
    return ctx->message.failed ? "out of host memory" : qi_text_string(&ctx->message);
}

void qi_raise(qn_context *ctx, qn_status status, const char *format, ...)
{
    if (!ctx || ctx->status)
        return;
    qi_text body = {0};
    va_list values;
    va_start(values, format);
    qi_text_vadd(&body, format, values);
    va_end(values);

    const qi_place *place = &ctx->place;
    qi_text_free(&ctx->message);
    if (place->file) {
        const char *slash = strrchr(place->file, '/');
        qi_text_add(&ctx->message, "%s:%d: ", slash ? slash + 1 : place->file, place->line);
    }
    if (place->operation)
        qi_text_add(&ctx->message, "%s: ", place->operation);
    add_body(&ctx->message, place, qi_text_string(&body));
    ctx->message.failed |= body.failed;
    qi_text_free(&body);

    ctx->status = status;
    ctx->error_read = ctx->observer != NULL;
    if (ctx->observer)
        ctx->observer(status, message_of(ctx), ctx->observer_user);
}

bool qi_check_cl(qn_context *ctx, int code, const char *doing)
{
    return code == 0 ||
           qi_fail(ctx, qi_cl_is_out_of_memory(code) ? QN_ERROR_MEMORY : QN_ERROR_DEVICE,
                   "%s failed on %s: %s (%d)", doing, ctx->device.info.name, qi_cl_code_name(code),
                   code);
}

bool qi_fail_forked(qn_context *ctx)
{
    return qi_fail(ctx, QN_ERROR_DEVICE,
                   "OpenCL was started before a fork, and does not work in the child; fork before "
                   "any device is listed or opened, or start a new program with exec");
}

bool qi_enter(qn_context *ctx, const char *operation)
{
    if (!ctx || ctx->status)
        return false;
    if (!ctx->place.pinned)
        ctx->place.operation = operation;
    return qi_is_own_process(ctx) || qi_fail_forked(ctx);
}

static bool fail_size(qn_context *ctx)
{
    return qi_fail(ctx, QN_ERROR_ARGUMENT,
                   "the struct's `size` is not set, or it uses a field that Quern %s lacks; start "
                   "from {.size = sizeof the_struct}",
                   qn_version());
}

bool qi_read_options(qn_context *ctx, void *ours, size_t our_size, const void *theirs)
{
    return qi_options_read(ours, our_size, theirs) || fail_size(ctx);
}

bool qi_write_result(qn_context *ctx, void *theirs, const void *ours, size_t our_size)
{
    return qi_result_write(theirs, ours, our_size) || fail_size(ctx);
}

qn_status qn_error(qn_context *ctx)
{
    if (!ctx)
        return QN_ERROR_HANDLE;
    ctx->error_read = true;
    return ctx->status;
}

const char *qn_error_message(qn_context *ctx)
{
    if (!ctx)
        return "there is no context: the pointer is NULL";
    ctx->error_read = true;
    return ctx->status ? message_of(ctx) : "";
}

void qn_error_clear(qn_context *ctx)
{
    if (!ctx)
        return;
    ctx->error_read = true;
    if (ctx->opened)
        ctx->status = QN_OK;
}

void qn_error_raise(qn_context *ctx, qn_status status, const char *message)
{
    if (status != QN_OK && qi_enter(ctx, NULL))
        qi_raise(ctx, status, "%s", message ? message : "");
}

void qn_error_observe(qn_context *ctx, qn_error_callback callback, void *user)
{
    if (!ctx)
        return;
    ctx->observer = callback;
    ctx->observer_user = user;
}
