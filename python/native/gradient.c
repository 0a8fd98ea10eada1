/* What gradients need beyond the functions of the table: history, and rules written in Python. */
#include "binding.h"

static PyObject *watch(PyObject *Py_UNUSED(module), PyObject *args)
{
    qp_handle *array;
    if (!PyArg_ParseTuple(args, "O!", qp_array_type, &array) || !qp_enter(array->device))
        return NULL;
    return qp_leave_with(array->device, qp_wrap(array->device, qn_watch(array->handle)));
}

static PyObject *pull_back(qp_device *device, PyObject *ys, PyObject *cotangents, PyObject *xs)
{
    const size_t y_count = (size_t)PyTuple_Size(ys), x_count = (size_t)PyTuple_Size(xs);
    qn_array *y = qp_operands(device, ys, 0);
    qn_array *cotangent = y ? qp_operands(device, cotangents, y_count) : NULL;
    qn_array *x = cotangent ? qp_operands(device, xs, x_count) : NULL;
    PyObject *gradients = NULL;
    if (x && qn_vjp_all(y, cotangent, y_count, x, x_count, x + x_count) == QN_OK)
        gradients = qp_wrap_aliases(device, x + x_count, x_count);
    PyMem_Free(y);
    PyMem_Free(cotangent);
    PyMem_Free(x);
    return gradients;
}

static void apply_rule(qn_context *ctx, const qn_array *inputs, const qn_array *outputs,
                       const qn_array *cotangents, qn_array *gradients, void *number)
{
    PyObject *rule = PyObject_CallFunction(qp_hook.rule, "N", PyLong_FromVoidPtr(number));
    if (!rule) {
        qn_error_raise(ctx, QN_ERROR_UNSUPPORTED, "the gradient rule is gone");
        return;
    }
    qp_device *device = (qp_device *)PyTuple_GetItem(rule, 0);
    const size_t input_count = PyLong_AsSize_t(PyTuple_GetItem(rule, 2)),
                 output_count = PyLong_AsSize_t(PyTuple_GetItem(rule, 3));
    PyObject *given = PyObject_CallFunction(PyTuple_GetItem(rule, 1), "NNN",
                                            qp_wrap_aliases(device, inputs, input_count),
                                            qp_wrap_aliases(device, outputs, output_count),
                                            qp_wrap_aliases(device, cotangents, output_count));
    for (size_t i = 0; given && i < input_count && !PyErr_Occurred(); i++) {
        PyObject *gradient = PyTuple_GetItem(given, (Py_ssize_t)i);
        if (gradient && gradient != Py_None)
            gradients[i] = qp_operand(device, gradient);
    }
    Py_XDECREF(given);
    qp_end_callback(device);
    Py_DECREF(rule);
}

/* `rule` holds the rule's number alone. */
static PyObject *attach_rule(qp_device *device, PyObject *outputs, PyObject *inputs, PyObject *rule)
{
    PyObject *item = PyTuple_GetItem(rule, 0);
    void *number = item ? PyLong_AsVoidPtr(item) : NULL;
    if (PyErr_Occurred())
        return NULL;
    const size_t count = (size_t)PyTuple_Size(outputs);
    qn_array *y = qp_operands(device, outputs, count);
    qn_array *x = y ? qp_operands(device, inputs, 0) : NULL;
    PyObject *results = NULL;
    if (x &&
        !qn_with_gradient(y, count, x, (size_t)PyTuple_Size(inputs), apply_rule, number, y + count))
        results = qp_wrap_aliases(device, y + count, count);
    PyMem_Free(y);
    PyMem_Free(x);
    return results;
}

/* Both functions take a device and three tuples. */
static PyObject *call_with_tuples(PyObject *args, PyObject *(*function)(qp_device *, PyObject *,
                                                                        PyObject *, PyObject *))
{
    qp_device *device;
    PyObject *first, *second, *third;
    if (!PyArg_ParseTuple(args, "O!O!O!O!", qp_device_type, &device, &PyTuple_Type, &first,
                          &PyTuple_Type, &second, &PyTuple_Type, &third) ||
        !qp_enter(device))
        return NULL;
    const qn_scope scope = qn_scope_begin(device->ctx);
    PyObject *result = function(device, first, second, third);
    qn_scope_end(scope);
    return qp_leave_with(device, result);
}

static PyObject *vjp(PyObject *Py_UNUSED(module), PyObject *args)
{
    return call_with_tuples(args, pull_back);
}

static PyObject *with_gradient(PyObject *Py_UNUSED(module), PyObject *args)
{
    return call_with_tuples(args, attach_rule);
}

bool qp_add_gradients(PyObject *module)
{
    static PyMethodDef FUNCTIONS[] = {{"watch", watch, METH_VARARGS},
                                      {"vjp", vjp, METH_VARARGS},
                                      {"with_gradient", with_gradient, METH_VARARGS},
                                      {NULL}};
    return PyModule_AddFunctions(module, FUNCTIONS) == 0;
}
