/* Calls of users' kernels and templates. */
#include "binding.h"

static qn_arg integer_argument(PyObject *number)
{
    int overflow;
    const long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
    return overflow ? qn_arg_uint(PyLong_AsUnsignedLongLong(number)) : qn_arg_int(value);
}

/* A tuple of a qn_arg_kind, a handle or None, and an Array, a count, bytes or None. */
static qn_arg tagged_argument(qp_device *device, PyObject *tuple)
{
    int kind;
    qn_array handle;
    PyObject *value;
    char *data = NULL;
    Py_ssize_t bytes = 0;
    if (!PyArg_ParseTuple(tuple, "iO&O", &kind, qp_read_handle, &handle, &value))
        return qn_arg_null();
    if (PyBytes_Check(value))
        PyBytes_AsStringAndSize(value, &data, &bytes);
    switch (kind) {
    case QN_ARG_ARRAY:
        return qn_arg_structs(QP_AS(qn_struct, handle), qp_unwrap(device, value));
    case QN_ARG_VECTOR:
        return qn_arg_vector((const void *)data, (size_t)bytes / sizeof(double));
    case QN_ARG_STRUCT:
        return qn_arg_struct(QP_AS(qn_struct, handle), data);
    case QN_ARG_LOCAL:
        return qn_arg_local(PyLong_AsLongLong(value));
    case QN_ARG_IMAGE:
        return qn_arg_image(QP_AS(qn_image, handle));
    case QN_ARG_SAMPLER:
        return qn_arg_sampler(QP_AS(qn_sampler, handle));
    default:
        return qn_arg_bytes(data, (size_t)bytes);
    }
}

static qn_arg argument_of(qp_device *device, PyObject *object)
{
    if (object == Py_None)
        return qn_arg_null();
    if (PyFloat_Check(object))
        return qn_arg_real(PyFloat_AsDouble(object));
    if (PyLong_Check(object))
        return integer_argument(object);
    if (PyComplex_Check(object))
        return qn_arg_complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
    if (PyTuple_Check(object))
        return tagged_argument(device, object);
    return qn_arg_array(qp_unwrap(device, object));
}

static bool check_write(qn_kernel kernel, size_t index, PyObject *object)
{
    if (!qp_is_array(object) || !((qp_array *)object)->is_gathered)
        return true;
    qn_parameter_info info = {.size = sizeof info};
    qn_kernel_parameter(kernel, index, &info);
    return !info.is_written || qp_check_writable((qp_array *)object);
}

typedef enum use { LAUNCH, APPLY, REDUCE } use;

static PyObject *run(const qp_handle *self, PyObject *tuple, use how, const qn_grid *grid,
                     qn_range range)
{
    const qn_kernel kernel = QP_AS(qn_kernel, self->handle);
    const size_t count = (size_t)PyTuple_Size(tuple);
    qn_scope scope;
    if (!qp_begin(self->device, &scope))
        return NULL;
    qn_arg *args = PyMem_Calloc(count + 1, sizeof *args);
    if (!args)
        return qp_end(self->device, scope, PyErr_NoMemory());
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, (Py_ssize_t)i);
        args[i] = argument_of(self->device, item);
        ok = !PyErr_Occurred() && check_write(kernel, i, item);
    }
    PyObject *result = NULL;
    if (ok && how == REDUCE)
        result = qp_wrap(self->device, qn_reduce(kernel, range, args, count));
    else if (ok && !(how == APPLY ? qn_apply(kernel, range, args, count)
                                  : qn_launch(kernel, *grid, args, count)))
        result = Py_NewRef(Py_None);
    PyMem_Free(args);
    return qp_end(self->device, scope, result);
}

static int read_three(PyObject *tuple, void *address)
{
    int64_t *sizes = address;
    for (Py_ssize_t i = 0; i < 3 && i < PyTuple_Size(tuple) && !PyErr_Occurred(); i++)
        sizes[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    return !PyErr_Occurred();
}

static PyObject *launch(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *kernel;
    PyObject *tuple;
    qn_grid grid = {0};
    if (!PyArg_ParseTuple(args, "O!O!iIO&O&O&", qp_handle_type, &kernel, &PyTuple_Type, &tuple,
                          &grid.rank, &grid.flags, read_three, grid.items, read_three, grid.group,
                          read_three, grid.offset))
        return NULL;
    return run(kernel, tuple, LAUNCH, &grid, qn_range_all());
}

/* The range is (start, stop, step), or () for all elements. */
static PyObject *apply_template(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *kernel;
    PyObject *tuple;
    int reduces;
    const qn_range all = qn_range_all();
    int64_t range[] = {all.start, all.stop, all.step};
    if (!PyArg_ParseTuple(args, "O!O!pO&", qp_handle_type, &kernel, &PyTuple_Type, &tuple, &reduces,
                          read_three, range))
        return NULL;
    return run(kernel, tuple, reduces ? REDUCE : APPLY, NULL,
               qn_range_from(range[0], range[1], range[2]));
}

static PyObject *scan_with(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    qn_scan_template scan = {.size = sizeof scan};
    qn_scan_options options = {.size = sizeof options};
    Py_ssize_t type_bytes;
    qp_texts names;
    PyObject *inputs, *starts, *result = NULL;
    const char *dtype;
    int axis;
    if (!PyArg_ParseTuple(args, "O!(sznzsszz)O&O!iIsO", qp_device_type, &device, &scan.preamble,
                          &scan.type, &type_bytes, &scan.input, &scan.combine, &scan.identity,
                          &scan.output, &scan.place, qp_read_texts, &names, &PyTuple_Type, &inputs,
                          &axis, &options.flags, &dtype, &starts))
        return NULL;
    scan.type_bytes = (size_t)type_bytes;
    options.dtype = qn_dtype_from_name(dtype);
    qn_scope scope;
    if (names.count != (size_t)PyTuple_Size(inputs)) {
        PyErr_Format(PyExc_TypeError, "the scan takes %zu arrays, and got %zd", names.count,
                     PyTuple_Size(inputs));
    } else if (qp_begin(device, &scope)) {
        qn_array *arrays = qp_operands(device, inputs, 0);
        if (arrays && starts != Py_None)
            options.starts = qp_operand(device, starts);
        if (arrays && !PyErr_Occurred())
            result = qp_wrap(device,
                             qn_scan_with(&scan, names.items, arrays, names.count, axis, &options));
        PyMem_Free(arrays);
        result = qp_end(device, scope, result);
    }
    PyMem_Free(names.items);
    return result;
}

bool qp_add_launches(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"launch", launch, METH_VARARGS},
                                      {"apply_template", apply_template, METH_VARARGS},
                                      {"scan_with", scan_with, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
