/* OpenCL's queues and buffers, to and from other libraries, as the integers that they go by. */
#include "binding.h"

#include <quern/opencl.h>

bool qp_export(qp_handle *array, qn_cl_view *view)
{
    if (!qp_enter(array->device))
        return false;
    *view = (qn_cl_view){.size = sizeof *view};
    array->device->shares_memory = true;
    qn_array_export_cl(qp_unwrap(array->device, (PyObject *)array), view);
    return qp_leave(array->device);
}

static PyObject *export_memory(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *array;
    qn_cl_view view;
    if (!PyArg_ParseTuple(args, "O!", qp_array_type, &array) || !qp_export(array, &view))
        return NULL;
    return Py_BuildValue("NLN", PyLong_FromVoidPtr(view.memory), (long long)view.offset,
                         qp_tuple_of_integers(view.strides, view.shape.rank));
}

typedef struct loan {
    qp_device *device; /* its context owns this */
    PyObject *owner;   /* while it lives, a memory pool hands the buffer to no one else */
} loan;

static void end_loan(void *user)
{
    loan *self = user;
    qp_discard_later(self->device, self->owner);
    PyMem_Free(self);
}

static int read_address(PyObject *integer, void *address)
{
    *(void **)address = PyLong_AsVoidPtr(integer);
    return !PyErr_Occurred();
}

static PyObject *import_memory(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    PyObject *owner, *lengths, *steps;
    void *memory;
    const char *dtype;
    long long offset;
    qn_cl_view view = {.size = sizeof view, .release = end_loan};
    qn_shape strides = {0};
    if (!PyArg_ParseTuple(args, "O!OO&sO!LO!", qp_device_type, &device, &owner, read_address,
                          &memory, &dtype, &PyTuple_Type, &lengths, &offset, &PyTuple_Type,
                          &steps) ||
        !qp_read_shape(lengths, &view.shape) || !qp_read_shape(steps, &strides) ||
        !qp_enter(device))
        return NULL;
    loan *user = PyMem_Malloc(sizeof *user);
    if (!user)
        return qp_leave_with(device, PyErr_NoMemory());
    *user = (loan){device, Py_NewRef(owner)};
    view.memory = memory;
    view.dtype = qn_dtype_from_name(dtype);
    view.offset = offset;
    view.user = user;
    memcpy(view.strides, strides.dims, sizeof view.strides);
    device->shares_memory = true;
    PyObject *result = qp_wrap(device, qn_array_import_cl(device->ctx, &view));
    if (result)
        ((qp_array *)result)->is_container = true;
    return qp_leave_with(device, result);
}

static PyObject *open_queue(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyTypeObject *type;
    void *queue;
    if (!PyArg_ParseTuple(args, "O!O&", &PyType_Type, &type, read_address, &queue))
        return NULL;
    return qp_device_new(type, qn_open_cl_queue(queue, NULL));
}

static PyObject *queue_of(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_device *device;
    if (!PyArg_ParseTuple(args, "O!", qp_device_type, &device) || !qp_enter(device))
        return NULL;
    /* An event turns the queue's timing on, which cannot be done once others hold it. */
    qn_event_free(qn_event_end(qn_event_begin(device->ctx)));
    return qp_leave_with(device, PyLong_FromVoidPtr(qn_cl_queue(device->ctx)));
}

bool qp_add_interop(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"export_memory", export_memory, METH_VARARGS},
                                      {"import_memory", import_memory, METH_VARARGS},
                                      {"open_queue", open_queue, METH_VARARGS},
                                      {"queue_of", queue_of, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
