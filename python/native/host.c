/* Copies between the host and a device, and between devices. */
#include "binding.h"

static PyObject *upload(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    Py_buffer data;
    const char *dtype;
    PyObject *lengths, *result = NULL;
    if (!PyArg_ParseTuple(args, "O!y*sO!", qp_device_type, &device, &data, &dtype, &PyTuple_Type,
                          &lengths))
        return NULL;
    qn_shape shape;
    if (qp_read_shape(lengths, &shape) && qp_enter(device)) {
        result = qp_wrap(device, qn_from_host(device->ctx, qn_dtype_from_name(dtype), shape,
                                              data.buf, (size_t)data.len));
        if (result)
            ((qp_array *)result)->is_container = true;
        result = qp_leave_with(device, result);
    }
    PyBuffer_Release(&data);
    return result;
}

static PyObject *download(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *array;
    Py_buffer room;
    if (!PyArg_ParseTuple(args, "O!w*", qp_array_type, &array, &room))
        return NULL;
    PyObject *result = NULL;
    if (qp_enter(array->device)) {
        qn_to_host(array->handle, qn_dtype_of(array->handle), room.buf, (size_t)room.len);
        result = qp_leave_with_none(array->device);
    }
    PyBuffer_Release(&room);
    return result;
}

static PyObject *read_element(qn_array a)
{
    double real = 0, imag = 0;
    switch (qn_dtype_kind(qn_dtype_of(a))) {
    case 'b':
        return PyBool_FromLong(qn_item_int(a) != 0);
    case 'i':
        return PyLong_FromLongLong(qn_item_int(a));
    case 'u':
        return PyLong_FromUnsignedLongLong(qn_item_uint(a));
    case 'f':
        return PyFloat_FromDouble(qn_item(a));
    default:
        qn_item_complex(a, &real, &imag);
        return PyComplex_FromDoubles(real, imag);
    }
}

static PyObject *item(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *array;
    if (!PyArg_ParseTuple(args, "O!", qp_array_type, &array) || !qp_enter(array->device))
        return NULL;
    return qp_leave_with(array->device, read_element(array->handle));
}

static PyObject *share(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *array;
    qp_device *to;
    if (!PyArg_ParseTuple(args, "O!O!", qp_array_type, &array, qp_device_type, &to))
        return NULL;
    /* Locks are taken in one order, so that two threads that copy in opposite ways both go on. */
    const bool is_ascending = (uintptr_t)array->device < (uintptr_t)to;
    qp_device *first = is_ascending ? array->device : to,
              *second = is_ascending ? to : array->device;
    if (!qp_enter(first))
        return NULL;
    PyObject *result = NULL;
    if (qp_enter(second))
        result = qp_leave_with(second, qp_wrap(to, qn_share(array->handle, to->ctx)));
    return qp_leave_with(first, result);
}

bool qp_add_host_copies(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"upload", upload, METH_VARARGS},
                                      {"download", download, METH_VARARGS},
                                      {"item", item, METH_VARARGS},
                                      {"share", share, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
