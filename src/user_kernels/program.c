/* Builds users' programs. */
#include "user_kernels/kernel.h"

#include <string.h>

static void destroy_program(qn_context *ctx, void *program)
{
    qi_program_release(ctx, program);
}

const qi_handle_kind qi_program_kind = {"program", destroy_program};

static bool check_list(qn_context *ctx, const char *const *list, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!list || !list[i])
            return qi_fail(ctx, QN_ERROR_ARGUMENT, "item %zu of the %zu %s is NULL", i + 1, count,
                           name);
    return true;
}

static bool add_define(qi_expansion *expansion, const char *define)
{
    size_t length = strcspn(define, "=");
    qi_word name = qi_word_at(define);
    if (!qi_word_is_name(name) || name.start != define ||
        (name.length != length && define[name.length] != '(') || strpbrk(define, "\r\n") ||
        define[strlen(define) - 1] == '\\')
        return qi_fail(expansion->ctx, QN_ERROR_ARGUMENT,
                       "the define '%s' is not NAME or NAME=VALUE on one line", define);
    qi_text_add(&expansion->out, "#define %.*s %s\n", (int)length, define,
                define[length] ? define + length + 1 : "1");
    return true;
}

/* Adds an option's value without its quotes and with a zero after it, and gives its end. */
static const char *read_value(const char *at, qi_text *value)
{
    char quote = 0;
    for (at += strspn(at, " \t\n"); *at && (quote || !strchr(" \t\n", *at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            qi_text_append(value, at, 1);
    }
    qi_text_append(value, "", 1);
    return at;
}

/* Takes the -I options for the resolver, and passes the others on. */
static bool split_options(qi_build *build, const char *at)
{
    qi_text_put(&build->build_options, "");
    while (*(at += strspn(at, " \t\n"))) {
        size_t length = strcspn(at, " \t\n");
        /* PoCL crashes on a -D that is followed by nothing, or by the next option. */
        if (strncmp(at, "-D", 2) == 0 && strchr("-", *qi_word_at(at + 2).start))
            return qi_fail(build->expansion.ctx, QN_ERROR_ARGUMENT,
                           "-D among the build options needs a macro's name after it");
        if (strncmp(at, "-I", 2) == 0) {
            at = read_value(at + 2, &build->expansion.folders);
        } else {
            qi_text_add(&build->build_options, " %.*s", (int)length, at);
            at += length;
        }
    }
    return true;
}

static bool add_structs(qi_expansion *expansion, const qn_program_options *options)
{
    if (options->struct_count && !options->structs)
        return qi_fail(expansion->ctx, QN_ERROR_ARGUMENT, "the list of structs is NULL");
    for (size_t i = 0; i < options->struct_count; i++) {
        const qi_struct *type =
            qi_handle_get(expansion->ctx, QI_HANDLE(options->structs[i]), &qi_struct_kind);
        if (!type)
            return false;
        qi_text_put(&expansion->out, qi_text_string(&type->declaration));
    }
    return true;
}

bool qi_build_begin(qi_build *build, qn_context *ctx, const qn_program_options *given)
{
    const qn_program_options *options = &build->options;
    qi_expansion *expansion = &build->expansion;
    *build = (qi_build){.expansion = {ctx}};
    if (!qi_read_options(ctx, &build->options, sizeof build->options, given) ||
        !check_list(ctx, options->defines, options->define_count, "defines") ||
        !check_list(ctx, options->include_dirs, options->include_dir_count, "include folders"))
        return false;
    for (size_t i = 0; i < options->include_dir_count; i++)
        qi_text_append(&expansion->folders, options->include_dirs[i],
                       strlen(options->include_dirs[i]) + 1);
    if (!split_options(build, options->build_options ? options->build_options : ""))
        return false;
    qi_mark_line(&expansion->out, 1, "defines");
    uint32_t features = ctx->device.info.features;
    qi_text_add(&expansion->out, "#define QN_HAS_FLOAT64 %d\n#define QN_HAS_INT64 %d\n",
                !!(features & QN_HAS_FLOAT64), !!(features & QN_HAS_INT64));
    for (size_t i = 0; i < options->define_count; i++)
        if (!add_define(expansion, options->defines[i]))
            return false;
    return add_structs(expansion, options) && (!expansion->folders.failed || qi_fail_memory(ctx));
}

qi_program *qi_build_end(qi_build *build, const char *title)
{
    qi_expansion *expansion = &build->expansion;
    qn_context *ctx = expansion->ctx;
    if (expansion->out.failed || build->build_options.failed)
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
    qi_program *program =
        ctx->status ? NULL
                    : qi_noted_program(ctx, expansion->out.data, build->build_options.data, title);
    qi_text_free(&expansion->out);
    qi_text_free(&expansion->folders);
    qi_text_free(&build->build_options);
    return program;
}

static qi_program *build_program(const char *operation, qn_context *ctx, const char *text,
                                 bool is_path, const qn_program_options *options)
{
    qi_build build;
    if (!qi_enter(ctx, operation))
        return NULL;
    if (!text) {
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the %s is NULL", is_path ? "path" : "source");
        return NULL;
    }
    bool begun = qi_build_begin(&build, ctx, options);
    const char *name = is_path ? text : build.options.name;
    if (begun && is_path)
        qi_expand_file(&build.expansion, text);
    else if (begun)
        qi_expand_text(&build.expansion, text, name ? name : "source");
    return qi_build_end(&build, name ? name : "the source");
}

static qn_program program_handle(qn_context *ctx, qi_program *program)
{
    qi_handle handle =
        program ? qi_handle_create(ctx, &qi_program_kind, program) : (qi_handle){ctx};
    return QI_PUBLIC(qn_program, handle);
}

qn_program qn_program_from_source(qn_context *ctx, const char *source,
                                  const qn_program_options *options)
{
    return program_handle(ctx, build_program(__func__, ctx, source, false, options));
}

qn_program qn_program_from_file(qn_context *ctx, const char *path,
                                const qn_program_options *options)
{
    return program_handle(ctx, build_program(__func__, ctx, path, true, options));
}

static qn_kernel build_kernel(const char *operation, qn_context *ctx, const char *text,
                              bool is_path, const char *name)
{
    qi_program *program = build_program(operation, ctx, text, is_path, NULL);
    qn_kernel kernel = program ? qi_user_kernel_create(ctx, program, name) : (qn_kernel){ctx};
    qi_program_release(ctx, program);
    return kernel;
}

qn_kernel qn_kernel_from_source(qn_context *ctx, const char *source, const char *name)
{
    return build_kernel(__func__, ctx, source, false, name);
}

qn_kernel qn_kernel_from_file(qn_context *ctx, const char *path, const char *name)
{
    return build_kernel(__func__, ctx, path, true, name);
}

static qi_program *enter(const char *operation, qn_program program)
{
    return qi_handle_enter(operation, QI_HANDLE(program), &qi_program_kind);
}

const char *qn_program_log(qn_program program)
{
    const qi_program *self = enter(__func__, program);
    return self ? qi_notes_of(self).log : "";
}

const char *qn_program_source(qn_program program)
{
    const qi_program *self = enter(__func__, program);
    return self ? self->source : "";
}

size_t qn_program_kernel_count(qn_program program)
{
    const qi_program *self = enter(__func__, program);
    return self ? qi_notes_of(self).kernel_count : 0;
}

const char *qn_program_kernel_name(qn_program program, size_t index)
{
    const qi_program *self = enter(__func__, program);
    if (!self)
        return "";
    qi_notes notes = qi_notes_of(self);
    if (index < notes.kernel_count)
        return qi_notes_kernel(&notes, index).name;
    qi_raise(program.context, QN_ERROR_INDEX, "there is no kernel at index %zu: the program has %u",
             index, notes.kernel_count);
    return "";
}

qn_kernel qn_program_kernel(qn_program program, const char *name)
{
    qi_program *self = enter(__func__, program);
    return self ? qi_user_kernel_create(program.context, self, name) : (qn_kernel){program.context};
}

qn_program qn_program_keep(qn_program program)
{
    qi_handle_keep(__func__, QI_HANDLE(program), &qi_program_kind);
    return program;
}

void qn_program_free(qn_program program)
{
    qi_handle_free(__func__, QI_HANDLE(program), &qi_program_kind);
}
