/* Described structs: their OpenCL declaration, and the check of their layout on the device. */
#include "runtime/transfer.h"
#include "user_kernels/notes.h"
#include "user_kernels/objects.h"

#include <quern/struct.h>
#include <stdlib.h>

static void destroy(qi_counted *counted)
{
    qi_struct *self = (qi_struct *)counted;
    qi_program_release(self->context, self->program);
    qi_text_free(&self->declaration);
    free(self);
}

static bool check_name(qn_context *ctx, const char *name, const char *what)
{
    return (qi_is_name(name) && qi_word_at(name).length < QI_NAME_ROOM - sizeof "struct ") ||
           qi_fail(ctx, QN_ERROR_ARGUMENT, "'%s' is no name for a %s", name ? name : "(null)",
                   what);
}

/* A nested struct's declaration goes to `earlier`. */
static bool read_type(qn_context *ctx, const qn_field *field, qi_kernel_type *type,
                      qi_text *earlier)
{
    if (field->type)
        return (qi_is_name(field->type) && qi_builtin_type(field->type, type) &&
                type->form == QI_TYPE_NUMBER)
                   ? type->dtype == QN_F16 || qi_check_dtype(ctx, type->dtype)
                   : qi_fail(ctx, QN_ERROR_TYPE,
                             "field '%s' has the type '%s', which is no OpenCL scalar or vector "
                             "such as uint or float4",
                             field->name, field->type);
    const qi_struct *nested = qi_handle_get(ctx, QI_HANDLE(field->nested), &qi_struct_kind);
    if (!nested)
        return false;
    *type = nested->type;
    qi_text_put(earlier, qi_text_string(&nested->declaration));
    return true;
}

static bool declare_field(qn_context *ctx, const qn_field *field, qi_text *members,
                          qi_text *earlier)
{
    qi_kernel_type type;
    if (!check_name(ctx, field->name, "field") || !read_type(ctx, field, &type, earlier))
        return false;
    bool is_bare_triple = type.width == 3 && field->bytes == type.size / 4 * 3;
    if (!is_bare_triple && (!field->bytes || field->bytes % type.size))
        return qi_fail(ctx, QN_ERROR_TYPE, "field '%s' has %zu bytes on the host, and a %s has %u",
                       field->name, field->bytes, type.name, type.size);
    qi_text_add(members, "    %s %s", type.name, field->name);
    if (field->bytes > type.size)
        qi_text_add(members, "[%zu]", field->bytes / type.size);
    qi_text_put(members, ";\n");
    return true;
}

/* The guard lets a struct come both by itself and inside others. */
static bool declare(qi_struct *self, const char *name, const qn_field *fields, size_t count)
{
    qi_text members = {0}, *text = &self->declaration;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = declare_field(self->context, &fields[i], &members, text);
    qi_text_add(text, "#ifndef QN_STRUCT_%s\n#define QN_STRUCT_%s\ntypedef struct %s {\n", name,
                name, name);
    qi_text_absorb(text, &members);
    qi_text_add(text, "} %s;\n#endif\n", name);
    return ok && (!text->failed || qi_fail_memory(self->context));
}

/* The notes on a program that takes the struct hold its layout, and are cached with it. */
static bool measure(qi_struct *self, const char *name, size_t count)
{
    qn_context *ctx = self->context;
    qi_text source = {0};
    qi_text_add(&source, "%skernel void qi_take(global %s *qi_first) {}\n", self->declaration.data,
                name);
    if (!source.failed || qi_fail_memory(ctx))
        self->program = qi_noted_program(ctx, source.data, "", "the struct");
    qi_text_free(&source);
    if (!self->program)
        return false;
    qi_kernel_destroy(ctx, qi_kernel_create(ctx, self->program, "qi_take"));
    self->table = qi_notes_of(self->program).table;
    /* A struct is entered after the types inside it. A driver may have called it by its tag. */
    if (self->table.type_count)
        self->type = self->table.types[self->table.type_count - 1];
    qi_print(self->type.name, sizeof self->type.name, "%s", name);
    return !ctx->status &&
           (self->type.member_count == count ||
            qi_fail(ctx, QN_ERROR_LIMIT,
                    "the layout of '%s' could not be measured; a struct may have 256 fields, and "
                    "lie 16 deep",
                    name));
}

static bool compare(const qi_struct *self, size_t bytes, const qn_field *fields)
{
    const qi_kernel_type *type = &self->type;
    for (uint32_t i = 0; i < type->member_count; i++) {
        const qi_member *member = &self->table.members[type->first_member + i];
        if (member->offset != fields[i].offset)
            return qi_fail(self->context, QN_ERROR_TYPE,
                           "field '%s' of '%s' is at offset %zu on the host and %u on the device; "
                           "list every field in order, and align vectors as qn_float4 is",
                           member->name, type->name, fields[i].offset, member->offset);
    }
    return bytes == type->size ||
           qi_fail(self->context, QN_ERROR_TYPE,
                   "'%s' has %zu bytes on the host and %u on the device, which differ after field "
                   "'%s'; list every field, and align vectors as qn_float4 is",
                   type->name, bytes, type->size, fields[type->member_count - 1].name);
}

qn_struct qn_struct_create(qn_context *ctx, const char *name, size_t bytes, const qn_field *fields,
                           size_t count)
{
    if (!qi_enter(ctx, __func__) || !check_name(ctx, name, "struct") ||
        !((fields && count) || qi_fail(ctx, QN_ERROR_ARGUMENT, "'%s' has no fields", name)))
        return (qn_struct){ctx};
    qi_struct *self = malloc(sizeof *self);
    if (!self) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return (qn_struct){ctx};
    }
    *self = (qi_struct){{1, destroy}, ctx};
    if (!declare(self, name, fields, count) || !measure(self, name, count) ||
        !compare(self, bytes, fields)) {
        destroy(&self->counted);
        return (qn_struct){ctx};
    }
    qi_handle handle = qi_handle_create(ctx, &qi_struct_kind, self);
    return QI_PUBLIC(qn_struct, handle);
}

const char *qn_struct_declaration(qn_struct type)
{
    const qi_struct *self = qi_handle_enter(__func__, QI_HANDLE(type), &qi_struct_kind);
    return self ? self->declaration.data : "";
}

qn_buffer qn_buffer_of_structs(qn_struct type, const void *data, size_t count)
{
    qn_context *ctx = type.context;
    qi_struct *self = qi_handle_enter(__func__, QI_HANDLE(type), &qi_struct_kind);
    if (!self)
        return (qn_buffer){ctx};
    size_t bytes = count <= SIZE_MAX / self->type.size ? count * self->type.size : SIZE_MAX;
    qi_buffer *buffer = qi_buffer_create(ctx, bytes, __func__);
    if (buffer && data)
        qi_upload(ctx, buffer, 0, data, bytes);
    return qi_raw_buffer_create(ctx, buffer, bytes, self);
}

qn_arg qn_arg_structs(qn_struct type, qn_array bytes)
{
    qn_arg arg = qn_arg_array(bytes);
    /* The struct's context, slot and generation take the fields that an array leaves free. */
    arg.data = type.context;
    arg.bytes = type.slot;
    arg.integer = (int64_t)type.generation + 1;
    return arg;
}

qn_struct qn_struct_keep(qn_struct type)
{
    qi_handle_keep(__func__, QI_HANDLE(type), &qi_struct_kind);
    return type;
}

void qn_struct_free(qn_struct type)
{
    qi_handle_free(__func__, QI_HANDLE(type), &qi_struct_kind);
}
