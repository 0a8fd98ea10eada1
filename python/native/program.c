/* Users' programs, kernels, templates and structs: making them, and asking about them. */
#include "binding.h"

typedef struct build {
    qn_program_options options;
    qp_texts defines, folders;
    qn_struct *structs;
} build;

static void release_build(build *self)
{
    PyMem_Free(self->defines.items);
    PyMem_Free(self->folders.items);
    PyMem_Free(self->structs);
}

/* Reads (name, options, defines, folders, structs). After a success, call release_build. */
static bool read_build(PyObject *tuple, build *self)
{
    PyObject *structs;
    qn_program_options *options = &self->options;
    *options = (qn_program_options){.size = sizeof *options};
    if (!PyArg_ParseTuple(tuple, "zsO&O&O!", &options->name, &options->build_options, qp_read_texts,
                          &self->defines, qp_read_texts, &self->folders, &PyTuple_Type, &structs))
        return false;
    options->defines = self->defines.items;
    options->define_count = self->defines.count;
    options->include_dirs = self->folders.items;
    options->include_dir_count = self->folders.count;
    options->struct_count = (size_t)PyTuple_Size(structs);
    options->structs = self->structs = PyMem_Calloc(options->struct_count + 1, sizeof(qn_struct));
    bool ok = self->structs || PyErr_NoMemory();
    for (size_t i = 0; ok && i < options->struct_count; i++)
        ok = qp_read_handle(PyTuple_GetItem(structs, (Py_ssize_t)i), &self->structs[i]);
    if (!ok)
        release_build(self);
    return ok;
}

static void release_program(qn_array handle)
{
    qn_program_free(QP_AS(qn_program, handle));
}

static void release_kernel(qn_array handle)
{
    qn_kernel_free(QP_AS(qn_kernel, handle));
}

static void release_struct(qn_array handle)
{
    qn_struct_free(QP_AS(qn_struct, handle));
}

/* Gives (handle, kernel names, log, source). */
static PyObject *wrap_program(qp_device *device, qn_program program)
{
    if (!qn_program_keep(program).generation)
        return NULL;
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && i < qn_program_kernel_count(program); i++)
        qp_append(&names, qp_text(qn_program_kernel_name(program, i)));
    PyObject *log = qp_text(qn_program_log(program)), *source = qp_text(qn_program_source(program));
    return Py_BuildValue(
        "NNNN", qp_handle_new(qp_handle_type, device, QP_AS(qn_array, program), release_program),
        names, log, source);
}

static PyObject *build_program(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    const char *text;
    int is_path;
    PyObject *options, *result = NULL;
    build how;
    if (!PyArg_ParseTuple(args, "O!ypO!", qp_device_type, &device, &text, &is_path, &PyTuple_Type,
                          &options) ||
        !read_build(options, &how))
        return NULL;
    if (qp_enter(device)) {
        const qn_program program = is_path
                                       ? qn_program_from_file(device->ctx, text, &how.options)
                                       : qn_program_from_source(device->ctx, text, &how.options);
        result = qp_leave_with(device, wrap_program(device, program));
    }
    release_build(&how);
    return result;
}

static PyObject *wrap_kernel(qp_device *device, qn_kernel kernel)
{
    qn_kernel_keep(kernel);
    return qp_handle_new(qp_handle_type, device, QP_AS(qn_array, kernel), release_kernel);
}

static PyObject *program_kernel(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *program;
    const char *name, *parameters;
    if (!PyArg_ParseTuple(args, "O!zz", qp_handle_type, &program, &name, &parameters) ||
        !qp_enter(program->device))
        return NULL;
    const qn_kernel kernel = qn_program_kernel(QP_AS(qn_program, program->handle), name);
    if (parameters)
        qn_kernel_declare(kernel, parameters);
    return qp_leave_with(program->device, wrap_kernel(program->device, kernel));
}

/* It is a reduction if it has a type, and `work` is then the map. */
static PyObject *template_kernel(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    const char *parameters, *work, *type = NULL, *neutral = NULL, *combine = NULL;
    PyObject *options, *result = NULL;
    build how;
    qn_template_options parts = {.size = sizeof parts, .program = &how.options};
    if (!PyArg_ParseTuple(args, "O!O!sssszz|sss", qp_device_type, &device, &PyTuple_Type, &options,
                          &parts.name, &parts.preamble, &parameters, &work, &parts.before,
                          &parts.after, &type, &neutral, &combine) ||
        !read_build(options, &how))
        return NULL;
    if (qp_enter(device)) {
        const qn_kernel kernel =
            type
                ? qn_kernel_reduction(device->ctx, parameters, type, neutral, work, combine, &parts)
                : qn_kernel_elementwise(device->ctx, parameters, work, &parts);
        result = qp_leave_with(device, wrap_kernel(device, kernel));
    }
    release_build(&how);
    return result;
}

static PyObject *parameters_of(qn_kernel kernel, size_t count)
{
    PyObject *list = PyList_New(0);
    qn_parameter_info info = {.size = sizeof info};
    for (size_t i = 0; list && i < count && !qn_kernel_parameter(kernel, i, &info); i++)
        qp_append(&list,
                  Py_BuildValue("NNinNN", qp_text(info.name), qp_text(info.declaration),
                                (int)info.kind, (Py_ssize_t)info.element_bytes,
                                PyBool_FromLong(info.is_struct), PyBool_FromLong(info.is_written)));
    return list;
}

static PyObject *describe_kernel(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *self;
    if (!PyArg_ParseTuple(args, "O!", qp_handle_type, &self) || !qp_enter(self->device))
        return NULL;
    const qn_kernel kernel = QP_AS(qn_kernel, self->handle);
    qn_kernel_info info = {.size = sizeof info};
    qn_kernel_describe(kernel, &info);
    return qp_leave_with(
        self->device,
        Py_BuildValue("NNNnn(nnn)n", qp_text(info.name),
                      parameters_of(kernel, info.parameter_count), qp_text(info.log),
                      (Py_ssize_t)info.max_group_size, (Py_ssize_t)info.preferred_group_multiple,
                      (Py_ssize_t)info.required_group[0], (Py_ssize_t)info.required_group[1],
                      (Py_ssize_t)info.required_group[2], (Py_ssize_t)info.local_memory_bytes));
}

/* Each is (name, offset, bytes, type or None, nested struct or None). */
static bool read_fields(PyObject *tuple, qn_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Py_ssize_t offset, bytes;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)i), "snnzO&", &fields[i].name,
                              &offset, &bytes, &fields[i].type, qp_read_handle, &fields[i].nested))
            return false;
        fields[i].offset = (size_t)offset;
        fields[i].bytes = (size_t)bytes;
    }
    return true;
}

/* Gives (handle, declaration). */
static PyObject *create_struct(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    const char *name;
    Py_ssize_t bytes;
    PyObject *tuple, *result = NULL;
    if (!PyArg_ParseTuple(args, "O!snO!", qp_device_type, &device, &name, &bytes, &PyTuple_Type,
                          &tuple))
        return NULL;
    const size_t count = (size_t)PyTuple_Size(tuple);
    qn_field *fields = PyMem_Calloc(count + 1, sizeof *fields);
    if (!fields)
        return PyErr_NoMemory();
    if (read_fields(tuple, fields, count) && qp_enter(device)) {
        const qn_struct made =
            qn_struct_keep(qn_struct_create(device->ctx, name, (size_t)bytes, fields, count));
        PyObject *handle =
            qp_handle_new(qp_handle_type, device, QP_AS(qn_array, made), release_struct);
        if (handle)
            result = Py_BuildValue("NN", handle, qp_text(qn_struct_declaration(made)));
        result = qp_leave_with(device, result);
    }
    PyMem_Free(fields);
    return result;
}

bool qp_add_programs(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"build_program", build_program, METH_VARARGS},
                                      {"program_kernel", program_kernel, METH_VARARGS},
                                      {"template_kernel", template_kernel, METH_VARARGS},
                                      {"describe_kernel", describe_kernel, METH_VARARGS},
                                      {"create_struct", create_struct, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
