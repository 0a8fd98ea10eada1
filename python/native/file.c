/* Arrays in files. Each function appends the library's notices to a list that it is given. */
#include "binding.h"

static void add_notice(const char *message, void *list)
{
    PyObject *text = PyErr_Occurred() ? NULL : qp_text(message);
    if (text)
        PyList_Append(list, text);
    Py_XDECREF(text);
}

static bool read_load_options(PyObject *tuple, qn_load_options *options)
{
    const char *dtype;
    long long lines, footer, units;
    if (!PyArg_ParseTuple(tuple, "IzzzzzzzsLLL", &options->flags, &options->part, &options->format,
                          &options->delimiter, &options->decimal, &options->comment,
                          &options->missing, &options->encoding, &dtype, &lines, &footer, &units))
        return false;
    options->table_dtype = qn_dtype_from_name(dtype);
    options->skip_lines = lines;
    options->skip_footer = footer;
    options->skip_units = units;
    return true;
}

static PyObject *array_in(qp_device *device, const char *path, const qn_load_options *options)
{
    PyObject *array = qp_wrap(device, qn_load_with(device->ctx, path, options));
    if (array)
        ((qp_array *)array)->is_container = true;
    return array;
}

static PyObject *parts_in(qp_device *device, const char *path, const qn_load_options *options)
{
    const char *const *names = qn_file_parts(device->ctx, path, options);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && names[i]; i++)
        qp_append(&list, qp_text(names[i]));
    return list;
}

static PyObject *read_file(PyObject *args,
                           PyObject *(*reader)(qp_device *, const char *, const qn_load_options *))
{
    qp_device *device;
    const char *path;
    PyObject *settings;
    qn_load_options options = {.size = sizeof options, .notice = add_notice};
    qn_scope scope;
    if (!PyArg_ParseTuple(args, "O!O!yO!", &PyList_Type, &options.notice_user, qp_device_type,
                          &device, &path, &PyTuple_Type, &settings) ||
        !read_load_options(settings, &options) || !qp_begin(device, &scope))
        return NULL;
    return qp_end(device, scope, reader(device, path, &options));
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *args)
{
    return read_file(args, array_in);
}

static PyObject *file_parts(PyObject *Py_UNUSED(module), PyObject *args)
{
    return read_file(args, parts_in);
}

/* It saves one array, or else a tuple of them with their names. */
static void write_file(qp_device *device, const char *path, PyObject *content,
                       const qp_texts *names, const qn_save_options *options)
{
    if (!PyTuple_Check(content)) {
        qn_save_with(qp_unwrap(device, content), path, options);
        return;
    }
    qn_array *arrays = qp_operands(device, content, 0);
    if (arrays)
        qn_save_all(arrays, names->items, names->count, path, options);
    PyMem_Free(arrays);
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    const char *path;
    PyObject *content, *result = NULL;
    qp_texts names;
    qn_save_options options = {.size = sizeof options, .notice = add_notice};
    qn_scope scope;
    if (!PyArg_ParseTuple(args, "O!O!yOO&(Izzzddii)", &PyList_Type, &options.notice_user,
                          qp_device_type, &device, &path, &content, qp_read_texts, &names,
                          &options.flags, &options.format, &options.delimiter, &options.decimal,
                          &options.low, &options.high, &options.bits, &options.quality))
        return NULL;
    if (qp_begin(device, &scope)) {
        write_file(device, path, content, &names, &options);
        result = qp_end(device, scope, Py_NewRef(Py_None));
    }
    PyMem_Free(names.items);
    return result;
}

bool qp_add_files(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"load", load, METH_VARARGS},
                                      {"file_parts", file_parts, METH_VARARGS},
                                      {"save", save, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
