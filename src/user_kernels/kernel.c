/* Users' kernels and their signatures. */
#include "user_kernels/kernel.h"

#include "runtime/launch.h"

#include <stdlib.h>
#include <string.h>

static void destroy_kernel(qn_context *ctx, void *object)
{
    qi_user_kernel *self = object;
    qi_kernel_destroy(ctx, self->kernel);
    qi_text_free(&self->signature);
    qi_text_free(&self->log);
    free(self->parameters);
    free(self);
}

const qi_handle_kind qi_user_kernel_kind = {"kernel", destroy_kernel};

static qn_parameter_kind kind_of(const qi_declaration *declaration, qi_type_form form)
{
    return form == QI_TYPE_IMAGE_2D                    ? QN_PARAMETER_IMAGE_2D
           : form == QI_TYPE_IMAGE_3D                  ? QN_PARAMETER_IMAGE_3D
           : form == QI_TYPE_SAMPLER                   ? QN_PARAMETER_SAMPLER
           : declaration->stars && !declaration->space ? QN_PARAMETER_GLOBAL
                                                       : declaration->space;
}

static const char *qualifiers_of(const qi_user_parameter *parameter)
{
    switch (parameter->kind) {
    case QN_PARAMETER_GLOBAL:
        return parameter->is_written ? "global " : "global const ";
    case QN_PARAMETER_CONSTANT:
        return "constant ";
    case QN_PARAMETER_LOCAL:
        return "local ";
    case QN_PARAMETER_IMAGE_2D:
    case QN_PARAMETER_IMAGE_3D:
        return parameter->is_written ? "write_only " : "read_only ";
    default:
        return "";
    }
}

static bool describe(qn_context *ctx, const qi_type_table *table, const qi_declaration *declaration,
                     qi_user_parameter *parameter)
{
    if (!qi_find_type(table, declaration->type, &parameter->type) && qi_is_name(declaration->type))
        return qi_fail(ctx, QN_ERROR_TYPE,
                       "the type '%s' is unknown; write the type that it stands for, or "
                       "'struct %s'",
                       declaration->type, declaration->type);
    qi_print(parameter->name, sizeof parameter->name, "%.*s", (int)declaration->name.length,
             declaration->name.start);
    parameter->kind = kind_of(declaration, parameter->type.form);
    parameter->dtype = qi_common_dtype(table, &parameter->type);
    parameter->is_written =
        parameter->kind == QN_PARAMETER_GLOBAL ? !declaration->is_const : declaration->is_writable;
    qi_print(parameter->declaration, sizeof parameter->declaration, "%s%s %s%s",
             qualifiers_of(parameter), declaration->type, declaration->stars ? "*" : "",
             parameter->name);
    return true;
}

bool qi_user_kernel_expose(qn_context *ctx, qi_user_kernel *self, size_t count)
{
    self->count = count;
    qi_text_free(&self->signature);
    for (size_t i = 0; i < count; i++)
        qi_text_add(&self->signature, "%s%s", i ? ", " : "", self->parameters[i].declaration);
    return !self->signature.failed || qi_fail_memory(ctx);
}

static bool declare(qn_context *ctx, qi_user_kernel *self, const char *text)
{
    int count = qi_count_parameters(text);
    if (count < 0)
        return qi_fail(ctx, QN_ERROR_ARGUMENT,
                       "'%s' is no list of parameters such as 'global float *v, uint n'", text);
    if ((unsigned)count != self->facts.parameter_count)
        return qi_fail(ctx, QN_ERROR_ARGUMENT, "'%s' has %u parameters, but %d were declared",
                       self->kernel->name, self->facts.parameter_count, count);
    if (count > QI_MAX_ARGUMENTS)
        return qi_fail(ctx, QN_ERROR_LIMIT, "'%s' has %d parameters, and the most is %d",
                       self->kernel->name, count, QI_MAX_ARGUMENTS);
    qi_user_parameter *parameters = calloc((size_t)count + 1, sizeof *parameters);
    bool ok = parameters || qi_fail_memory(ctx);
    qi_word word = qi_first_parameter(text);
    qi_declaration declaration;
    for (int i = 0; ok && qi_read_parameter(&word, &declaration); i++)
        ok = describe(ctx, &self->notes.table, &declaration, &parameters[i]);
    if (!ok) {
        free(parameters);
        return false;
    }
    free(self->parameters);
    self->parameters = parameters;
    return qi_user_kernel_expose(ctx, self, (size_t)count);
}

static bool find_note(qn_context *ctx, const qi_notes *notes, const char *name,
                      qi_kernel_note *note)
{
    for (size_t i = 0; i < notes->kernel_count; i++) {
        *note = qi_notes_kernel(notes, i);
        if (name ? strcmp(note->name, name) == 0 : notes->kernel_count == 1)
            return true;
    }
    qi_text names = {0};
    for (size_t i = 0; i < notes->kernel_count; i++)
        qi_text_add(&names, "%s%s", i ? ", " : "", qi_notes_kernel(notes, i).name);
    if (!notes->kernel_count)
        qi_raise(ctx, QN_ERROR_ARGUMENT,
                 "the program has no kernel; a kernel starts with 'kernel void'");
    else if (name)
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the program has no kernel '%s'; it has %s", name,
                 qi_text_string(&names));
    else
        qi_raise(ctx, QN_ERROR_ARGUMENT, "the program has several kernels; name one of %s",
                 qi_text_string(&names));
    qi_text_free(&names);
    return false;
}

qn_kernel qi_user_kernel_create(qn_context *ctx, qi_program *program, const char *name)
{
    qi_user_kernel *self = calloc(1, sizeof *self);
    if (!self) {
        qi_raise(ctx, QN_ERROR_MEMORY, "out of host memory");
        return (qn_kernel){ctx};
    }
    qi_kernel_note note = {"", ""};
    self->notes = qi_notes_of(program);
    qi_text_put(&self->log, self->notes.log);
    if ((!self->log.failed || qi_fail_memory(ctx)) && find_note(ctx, &self->notes, name, &note))
        self->kernel = qi_kernel_create(ctx, program, note.symbol);
    if (self->kernel) /* the symbol ends with the name, so there is room */
        memcpy(self->kernel->name, note.name, strlen(note.name) + 1);
    if (!self->kernel ||
        !qi_check_cl(ctx, qi_cl_kernel_read(self->kernel->handle, ctx->device.id, &self->facts),
                     "asking about a kernel") ||
        (note.parameters && !declare(ctx, self, note.parameters))) {
        destroy_kernel(ctx, self);
        return (qn_kernel){ctx};
    }
    qi_handle handle = qi_handle_create(ctx, &qi_user_kernel_kind, self);
    return QI_PUBLIC(qn_kernel, handle);
}

static qi_user_kernel *enter(const char *operation, qn_kernel kernel)
{
    return qi_handle_enter(operation, QI_HANDLE(kernel), &qi_user_kernel_kind);
}

qn_status qn_kernel_declare(qn_kernel kernel, const char *parameters)
{
    qi_user_kernel *self = enter(__func__, kernel);
    if (self && self->use != QI_USE_LAUNCH)
        qi_raise(kernel.context, QN_ERROR_ARGUMENT, "a template's parameters are declared already");
    else if (self)
        declare(kernel.context, self, parameters ? parameters : "");
    return qi_status(kernel.context);
}

qn_status qn_kernel_describe(qn_kernel kernel, qn_kernel_info *info)
{
    const qi_user_kernel *self = enter(__func__, kernel);
    if (self) {
        const size_t *required = self->facts.required_group;
        qn_kernel_info ours = {
            .size = sizeof ours,
            .name = self->kernel->name,
            .parameters = self->parameters ? qi_text_string(&self->signature) : NULL,
            .log = qi_text_string(&self->log),
            .parameter_count = self->parameters ? self->count : self->facts.parameter_count,
            .max_group_size = self->kernel->max_group_size,
            .preferred_group_multiple = self->facts.preferred_multiple,
            .required_group = {required[0], required[1], required[2]},
            .local_memory_bytes = self->facts.local_bytes};
        qi_write_result(kernel.context, info, &ours, sizeof ours);
    }
    return qi_status(kernel.context);
}

qn_status qn_kernel_parameter(qn_kernel kernel, size_t index, qn_parameter_info *info)
{
    const qi_user_kernel *self = enter(__func__, kernel);
    if (self && index >= self->count) {
        qi_raise(kernel.context, QN_ERROR_INDEX,
                 "there is no parameter at index %zu: %zu of '%s' are known", index, self->count,
                 self->kernel->name);
    } else if (self) {
        const qi_user_parameter *parameter = &self->parameters[index];
        const qi_kernel_type *type = &parameter->type;
        qn_parameter_info ours = {.size = sizeof ours,
                                  .name = parameter->name,
                                  .declaration = parameter->declaration,
                                  .kind = parameter->kind,
                                  .dtype = parameter->dtype,
                                  .width = type->form == QI_TYPE_NUMBER ? type->width : 0,
                                  .element_bytes = type->size,
                                  .number_count = qi_count_numbers(&self->notes.table, type),
                                  .is_struct = type->form == QI_TYPE_STRUCT,
                                  .is_written = parameter->is_written};
        qi_write_result(kernel.context, info, &ours, sizeof ours);
    }
    return qi_status(kernel.context);
}

qn_status qn_kernel_number(qn_kernel kernel, size_t index, size_t number, size_t *offset,
                           qn_dtype *dtype)
{
    const qi_user_kernel *self = enter(__func__, kernel);
    if (!self)
        return qi_status(kernel.context);
    const qi_type_table *table = &self->notes.table;
    if (index >= self->count || number >= qi_count_numbers(table, &self->parameters[index].type))
        qi_raise(kernel.context, QN_ERROR_INDEX, "'%s' has no number %zu in a parameter %zu",
                 self->kernel->name, number, index);
    else if (!offset || !dtype)
        qi_raise(kernel.context, QN_ERROR_ARGUMENT, "a place for the answer is NULL");
    else
        *offset = qi_locate_number(table, &self->parameters[index].type, number, dtype);
    return kernel.context->status;
}

qn_kernel qn_kernel_keep(qn_kernel kernel)
{
    qi_handle_keep(__func__, QI_HANDLE(kernel), &qi_user_kernel_kind);
    return kernel;
}

void qn_kernel_free(qn_kernel kernel)
{
    qi_handle_free(__func__, QI_HANDLE(kernel), &qi_user_kernel_kind);
}
